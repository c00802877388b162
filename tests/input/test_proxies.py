"""With HTTP_PROXY set, a request for this machine goes straight there, and one for another host goes to the proxy."""

import os
from contextlib import closing, suppress

import pytest
from support.services import Service

from rotulus.core.access import oauth, sources
from rotulus.core.io import proxies
from rotulus.core.io.s3 import Bucket, Keys
from rotulus.core.server_client import Server
from rotulus.core.values.errors import RotulusError
from rotulus.documents.connectors import registry
from rotulus.llm import providers
from rotulus.search.embedders import Choice, remote


class Refusing(Service):
    def answer(self, request):
        return 403, {"error": {"message": "No."}}


@pytest.fixture
def proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Refusing() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "https_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        yield proxy


def model(provider):
    def ask(url):
        if provider != "openai":
            pytest.importorskip("pydantic_ai")
        providers.connect(providers.Access(provider, "small", url=url)).ask(providers.Request("Say.", "Hello."))

    return ask


def bucket(url):
    pytest.importorskip("botocore")
    Bucket("shop", keys=Keys("a", "b"), endpoint=url).get("a")


def server(url):
    with closing(Server(url, "key", None)) as client:
        client.call("GET", "/me")


CLIENTS = {
    **{provider: model(provider) for provider in ("openai", "anthropic", "gemini")},
    "embedder": lambda url: remote.OllamaEmbedder(Choice("small", url=url)).embed(["Hello."]),
    "s3": bucket,
    "server": server,
    "git": lambda url: registry.create_source("git", {"repository": f"{url}/shop.git"}).mark(None),
    "revocations": lambda url: list(sources._pages_at_url(sources.Source(url, sources.REVOCATIONS))),
    "oauth": lambda url: oauth.Issuer(url, url, "")._published(),
}


@pytest.mark.parametrize("name", CLIENTS)
def test_a_local_service_is_reached_directly(proxy, name):
    with Refusing() as local, suppress(RotulusError, OSError, ValueError, LookupError):
        CLIENTS[name](local.url)
    assert local.asked and not proxy.asked


def test_an_sdks_own_variable_can_name_the_local_service(proxy, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    with Refusing() as local, suppress(RotulusError):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", local.url)
        CLIENTS["anthropic"]("")
    assert local.asked and not proxy.asked


@pytest.mark.parametrize("name", ["openai", "anthropic", "embedder", "s3"])
def test_another_host_is_reached_through_the_proxy(proxy, name):
    with suppress(RotulusError):
        CLIENTS[name]("http://models.invalid")
    assert proxy.asked


def test_which_urls_name_this_machine():
    here = ["localhost", "LOCALHOST.:1", "127.0.0.2", "[::1]:1", "[::ffff:127.0.0.1]", "0.0.0.0:11434"]
    elsewhere = ["localhost.invalid", "127.0.0.1.invalid", "localhost@host.invalid", "192.0.2.1", "[", ""]
    assert [host for host in here + elsewhere if proxies.is_local(f"http://{host}/v1")] == here
