"""Any URL, connector option or multipart body is used, or refused with an error of ours."""

import logging
import socket
from contextlib import closing, suppress

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support.servers import Served

from rotulus.backup import locations
from rotulus.core.engine import Engine
from rotulus.core.io import web
from rotulus.core.server_client import Server
from rotulus.core.values.errors import RotulusError
from rotulus.documents.connectors import registry
from rotulus.llm import providers
from rotulus.search.embedders import Choice, remote

PIECES = [
    *":/@?#[]%\\. \t\0=&,*~",
    "",
    "..",
    "%00",
    "%zz",
    "%ff",
    "é",
    "℀",
    "１",
    "\udcff",
    "xn--",
    "a" * 70,
    "-1",
    "99999",
]
PIECES += ["host.invalid", "[::g]", ":80", "user:word@", "?port=x", "?connect_timeout=x", "?host=a,b&port=1,2,3"]
junk = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=4).map("".join)


def urls(*schemes):
    hosts = st.sampled_from(["host.invalid", "host.invalid:81", ""])
    return st.tuples(st.sampled_from([*schemes, *schemes, ""]), st.just("") | junk, hosts, junk).map("".join)


web_urls = urls("http://", "https://")


@pytest.fixture
def fuzz(effort):
    def run(check, values, count=40, known=()):
        def attempt(value):
            with suppress(RotulusError):
                check(value)

        test = given(values)(attempt)
        for value in known:
            test = example(value)(test)
        quiet = {"derandomize": True, "database": None, "deadline": None, "suppress_health_check": list(HealthCheck)}
        settings(max_examples=count * effort, **quiet)(test)()

    return run


@pytest.fixture
def no_network(monkeypatch):
    """Nothing is looked up or connected to. A name is encoded first, as the real look-up does."""

    def look_up(host, *_, **__):
        if isinstance(host, str):
            host.encode("idna")
        raise socket.gaierror(socket.EAI_NONAME, "No such host")

    def connect(*_):
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(socket.socket, "connect", connect)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    monkeypatch.setattr("httpx2._transports.default.create_ssl_context", lambda **_: None)  # it is slow to make


def test_a_documents_url(fuzz, no_network, memory):
    fuzz(web.Fetcher().fetch, web_urls, 100)
    fuzz(lambda url: web.parsed(url, web.parsed("https://host.invalid/a")), web_urls)
    fuzz(lambda url: memory.add_document(url=url, learn=False), web_urls, 10)


def test_a_servers_url(fuzz, no_network):
    def call(url):
        with closing(Server(url, "key", None)) as server:
            server.call("GET", "/me")

    fuzz(call, web_urls, 100, ["http://a b", "http://a..b", "http://host.invalid/é"])


def test_a_models_or_an_embedders_url(fuzz, no_network):
    def ask(url):
        providers.connect(providers.Access("ollama", "small", url=url or "?")).ask(providers.Request("Say.", "Hello."))

    def embed(url):
        remote.OpenAiEmbedder(Choice("small", url=url or "?")).embed(["Hello."], query=True)

    fuzz(ask, web_urls, known=["http://[", "http://a..b"])
    fuzz(embed, web_urls)


def test_a_databases_url(fuzz, no_network, monkeypatch):
    psycopg = pytest.importorskip("psycopg")

    def refuse(url, **options):
        """It reads the URL as the driver does, but stops before libpq, which has sockets of its own."""
        given = psycopg.conninfo.conninfo_to_dict(url, **options)
        psycopg.conninfo.timeout_from_conninfo(given)
        psycopg.conninfo.conninfo_attempts(given)
        raise psycopg.OperationalError("connection failed")

    def connect(url):
        monkeypatch.setenv("ROTULUS_DATABASE_URL", url.replace("\0", ""))
        Engine.open().close()

    monkeypatch.setattr(psycopg, "connect", refuse)
    known = ["postgresql://a..b", "postgresql://host.invalid/%ff", "postgresql://\udcff"]
    fuzz(connect, urls("postgresql://", "postgres://").filter(lambda url: url.strip("\0 \t")), 100, known)


def test_a_place_for_backups(fuzz, no_network, monkeypatch):
    pytest.importorskip("botocore")
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "EC2_METADATA_DISABLED"):
        monkeypatch.setenv(f"AWS_{name}", "true")
    fuzz(locations.at, urls("s3://", "~"), known=["~nobody-at-all/bundles"])
    fuzz(lambda rest: locations.at(f"s3://shop{rest}").get("a"), junk, 3)


@pytest.mark.parametrize("provider", ["folder", "git", "github", "website", "s3", "notion", "google-drive"])
def test_a_connectors_options(fuzz, no_network, provider):
    def create(config):
        source = registry.create_source(provider, config)
        registry.require_allowed(engine, source, "shop")

    usual = st.sampled_from(["shop", "/srv/shop", "https://host.invalid/a", "3"])
    values, options = usual | usual | junk | web_urls | junk.map("/".__add__), registry.named(provider).options
    required = {name: values for name in options if options[name].required}
    with Engine.open() as engine:
        fuzz(create, st.fixed_dictionaries(required, optional=dict.fromkeys(options.keys() - required, values)))


def test_an_s3_endpoint(fuzz, no_network):
    def listed(endpoint):
        config = {"bucket": "shop", "access-key-id": "a", "secret-access-key": "b", "endpoint": endpoint}
        list(registry.create_source("s3", config).items(None))

    pytest.importorskip("botocore")
    fuzz(listed, web_urls, 6)


# The first line is the request's Content-Type. A bar separates the pieces that may be replaced.
FORM = (
    b"multipart/form-data|; boundary=|b|; charset=|utf-8|\n|"
    b'--b|\r\n|Content-Disposition|: |form-data|; name=|"|containerTag|"|\r\n\r\n|shop|\r\n|'
    b'--b|\r\n|Content-Disposition: form-data|; name="|file|"|; filename|="|a|.txt|"|\r\n|'
    b"Content-Type: |text/plain|\r\n\r\n|Quokkas nap.|\r\n--b|--"
).split(b"|")
FORM_JUNK = [b"", b"\xff", b"\0", b'"', b";", b"*", b"*0*", b"*=x''%ff", b"\r\n", b"--b", b"a" * 300, b"../", b"{"]
FORM_JUNK += [b"idna", b"hex", b"utf-16", b"undefined", b"unicode_escape", b"\\ud800", b"metadata", b"file", b"text"]


@pytest.mark.parametrize("path", ["/v3/documents/file", "/memory/documents"])
def test_a_multipart_body(fuzz, path, caplog):
    def send(changes):
        kind, body = b"".join(changes.get(place, piece) for place, piece in enumerate(FORM)).partition(b"\n")[::2]
        kind = bytes(byte for byte in kind[:1000] if byte >= 32).strip()
        response = server.request(key, "POST", path, headers={"Content-Type": kind}, content=body)
        assert response.status_code < 500 and not [one for one in caplog.records if one.levelno >= logging.ERROR]
        return response

    with Served(rate=1e9) as server:
        key = server.key()
        server.call(key, "POST", "facts", {"text": "The workspace exists."})
        whole = send({})
        assert whole.is_success or "outcome=" in whole.headers["location"]
        edits = st.dictionaries(st.integers(1, len(FORM) - 1), st.sampled_from(FORM_JUNK), min_size=1, max_size=3)
        fuzz(send, edits, 20, [{4: b"undefined"}, {4: b"idna", 16: b"\xff"}, {4: b"unicode_escape", 26: b"\\ud800"}])
