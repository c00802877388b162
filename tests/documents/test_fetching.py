"""Every name here resolves, by a stand-in, to the test's own server. Other addresses are only ever classified."""

import gzip
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.files import Site
from support.rotulus import files_holding

from rotulus.core.io import web
from rotulus.core.jobs import runner
from rotulus.core.settings.config import Settings
from rotulus.core.values.documents import Unreadable
from rotulus.core.values.errors import Conflict, InvalidInput, Refused, Unreachable

PAGE = (200, {"Content-Type": "text/html"}, b"<title>Prices</title><p>A quokka costs nine coins.")


@pytest.fixture
def resolved(monkeypatch):
    names = []
    monkeypatch.setattr(web, "resolve", lambda host, port: names.append(host) or ["127.0.0.1"])
    return names


@pytest.fixture
def site(resolved, store_folder):
    with Site() as running:
        running.url, running.other = (f"http://{name}.test:{running.port}" for name in ("wiki", "other"))
        running.pages["/"] = PAGE
        Settings(store_folder).set("documents.allow-hosts", f"wiki.test:{running.port}")
        yield running


def test_only_public_addresses_are_public():
    hidden = (
        "127.0.0.1 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 255.255.255.255 192.0.0.99"
    )
    hidden += " ::1 :: fe80::1%eth0 fd00::1 ff0e::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1:: ::7f00:1"
    assert [address for address in hidden.split() if web.is_public(address)] == []
    assert all(map(web.is_public, ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"]))


def test_a_host_that_is_not_allowed_gets_no_request(memory, site):
    for url in (site.other, f"http://127.0.0.1:{site.port}/", f"http://wiki.test@other.test:{site.port}/"):
        found = memory.add_document(url=url)
        assert found.status == "failed" and "not at a public address" in found.error
    assert site.asked == []
    for url in ("file:///notes.txt", "ftp://wiki.test/", "http://"):
        with pytest.raises(InvalidInput):
            memory.add_document(url=url)


def test_the_connection_goes_to_the_address_that_was_checked(site, resolved, monkeypatch):
    monkeypatch.setattr(web, "is_public", lambda address: address == "127.0.0.1")
    assert web.Fetcher().fetch(site.other).body == PAGE[2]
    assert resolved == ["other.test"] and site.asked[0][1]["Host"] == f"other.test:{site.port}"
    monkeypatch.setattr(web, "resolve", lambda host, port: ["127.0.0.1", "::1"])
    with pytest.raises(Refused):
        web.Fetcher().fetch(site.other)


def test_each_redirect_is_checked_and_carries_no_header_to_another_origin(site):
    site.pages |= {"/away": (302, {"Location": site.other}, b""), "/ring": (301, {"Location": "/ring"}, b"")}
    with pytest.raises(Refused):
        web.Fetcher(["wiki.test"]).fetch(f"{site.url}/away")
    assert [path for path, _ in site.asked] == ["/away"]
    web.Fetcher(["wiki.test", "other.test"]).fetch(f"{site.url}/away", headers={"Authorization": "mine"})
    assert [headers.get("Authorization") for _, headers in site.asked[1:]] == ["mine", None]
    with pytest.raises(Unreadable, match="redirects"):
        web.Fetcher(["wiki.test"]).fetch(f"{site.url}/ring")


def test_an_answer_is_bounded_after_unpacking(site):
    packed = {"Content-Encoding": "gzip"}
    site.pages |= {
        "/fits": (200, packed, gzip.compress(b"a" * 9000)),
        "/bomb": (200, packed, gzip.compress(bytes(9001))),
    }
    fetcher = web.Fetcher(["wiki.test"], bytes_max=9000)
    assert fetcher.fetch(f"{site.url}/fits").body == b"a" * 9000
    with pytest.raises(Unreadable, match="more than 9,000 bytes"):
        fetcher.fetch(f"{site.url}/bomb")


def test_a_page_is_fetched_again_when_it_is_sent_again(memory, site, monkeypatch):
    monkeypatch.setattr(runner, "RETRY_SECONDS", (0, 0, 0))
    assert memory.add_document(url=site.url, wait=False).status == "queued"
    memory.settle()
    [first] = memory.documents()
    assert (first.status, first.title, first.learn) == ("done", "Prices", False)
    site.pages["/"] = (503, {}, b"")
    failed = memory.add_document(url=site.url)
    assert (failed.id, failed.status, len(site.asked)) == (first.id, "failed", 5) and "503" in failed.error
    assert "nine" in memory.document(first.id).content
    site.pages["/"] = (200, {"Content-Type": "text/plain"}, b"A quokka costs ten coins.")
    assert memory.add_document(url=site.url).error is None
    assert [hit.text for hit in memory.search("quokka")] == ["A quokka costs ten coins."]


def test_a_secret_in_a_url_is_used_and_not_stored(memory, site, store_folder):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    site.pages[f"/?token={token}"] = PAGE
    assert memory.add_document(url=f"{site.url}/?token={token}").status == "done"
    assert files_holding(token, store_folder) == []


def test_a_certificate_is_checked_against_the_name_and_not_the_address(resolved, tmp_path, monkeypatch):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=wiki"),
        datetime.now(UTC),
    )
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    made = made.add_extension(x509.SubjectAlternativeName([x509.DNSName("wiki.test")]), critical=False)
    pem, private = serialization.Encoding.PEM, (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (file := tmp_path / "site.pem").write_bytes(
        made.sign(key, hashes.SHA256()).public_bytes(pem) + key.private_bytes(pem, *private)
    )
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(file)
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    with Site(tls) as site:
        site.pages["/"], fetcher = PAGE, web.Fetcher(["wiki.test", "other.test"])
        assert fetcher.fetch(f"https://wiki.test:{site.port}/").body == PAGE[2]
        with pytest.raises(Unreachable, match=r"(?i)certificate"):
            fetcher.fetch(f"https://other.test:{site.port}/")


def test_a_page_that_waits_to_be_appended_is_not_lost(memory, site):
    memory.add_document("Our notes.", ref="n")
    memory.add_document(url=site.url, ref="n", append=True, wait=False)
    with pytest.raises(Conflict):
        memory.add_document("More.", ref="n", append=True)
    memory.add_document(ref="n", metadata={"a": 1})
    assert memory.document("n").content == "Our notes.\n\nA quokka costs nine coins."
