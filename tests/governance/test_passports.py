"""Passports: their signatures, delegation, the sources of revocation, and plugins."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from nacl.signing import VerifyKey
from support.governed import Store, at, fact, scope

from rotulus import Memory
from rotulus.core.access.signing import Signer
from rotulus.core.engine import OWNER
from rotulus.core.values.errors import InvalidInput, Refused
from rotulus.core.values.workspaces import Principal

BOT = Principal("bot", workspaces=frozenset(["shop"]), person=False)


def reads(store, by=BOT):
    return store.do("query_facts", at("public"), by)["facts"] == []


@pytest.fixture
def other(tmp_path):
    opened = Store(tmp_path / "other")
    yield opened
    opened.engine.close()


def test_another_library_verifies_a_passport_by_the_published_recipe(store):
    signed = store.passports("issue", scope=scope("żuk", "read"))
    value = signed.pop("signature")["value"]
    key = Signer(store.engine.gate.passports.issuer_seed(OWNER))._key.public_key().public_bytes_raw()
    text = json.dumps(signed, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert VerifyKey(key).verify(text.encode(), base64.urlsafe_b64decode(value + "==")) == text.encode()
    assert store.passports("list")["passports"] == []


def test_unknown_profiles_and_malformed_scopes_grant_nothing(store, denied):
    for more in ({"entry_kinds": "note"}, {"max_revocation_staleness_seconds": "300"}, {"grants": []}):
        with pytest.raises(InvalidInput, match="no passport"):
            store.passports("sign", scope=scope("bot", "read", **more))
    store.passports("sign", scope=scope("bot", "read", profile="everything@v9"))
    with denied("no_profile_matched"):
        reads(store)
    store.do("write_fact", fact())
    store.passports("sign", scope=scope("bot", "read", "write", entry_kinds=[]))
    assert reads(store)
    store.passports("sign", scope=scope("bot", "write"))
    with pytest.raises(Refused, match="may only read"):
        store.do("write_fact", fact(), BOT._replace(read_only=True))
    with pytest.raises(Refused, match="grant"):
        reads(store, Principal("bot", granted=frozenset(["shop"])))


def test_another_issuer_counts_only_if_named_and_only_for_this_store(store, other, denied):
    theirs, ours = (one.passports("list")["issuer"] for one in (other, store))
    elsewhere = other.passports("issue", scope=scope("bot", "read"))
    with denied("policy_denied"):
        store.passports("install", passport=elsewhere)
    store.set("passports.issuers", theirs)
    store.passports("install", passport=elsewhere)
    with denied("binding_mismatch"):
        reads(store)
    store.passports("install", passport=other.passports("issue", scope=scope("bot", "read"), node_id=f"node:{ours}"))
    assert reads(store)
    store.set("passports.issuers", None)
    with denied("policy_denied"):
        reads(store)


def test_a_proxy_signs_within_its_delegation_and_at_a_lower_level(store, other, denied):
    proof = store.passports("delegate", proxy_key=other.passports("list")["issuer"], expires_at="2999-01-01T00:00:00Z")
    wanted = {"scope": scope("bot", "read", "crisis-status", spaces=["public", "crisis"])}
    signed = other.passports("issue", **wanted, **proof)
    longer = proof["issuer_delegation"] | {"expires_at": "3000-01-01T00:00:00Z"}
    for forged in (signed | {"issuer_delegation": longer}, signed | {"issuer_delegation": None}):
        with denied("passport_invalid"):
            store.passports("install", passport=forged)
    store.passports("install", passport=signed)
    assert reads(store)
    for by, op in ((BOT, "crisis_status"), (BOT._replace(actor="bot/helper"), "query_facts")):
        with denied("no_profile_matched"):
            store.do(op, at("public"), by)
    assert store.passports("revoke", id=proof["issuer_delegation"]["delegation_id"])["passports"] == [
        signed["passport_id"]
    ]
    with denied("revoked"):
        reads(store)
    store.passports("sign", **wanted)
    assert store.do("crisis_status", {}, BOT)["active_findings"] == [] and reads(
        store, BOT._replace(actor="bot/helper")
    )


@pytest.mark.parametrize(
    "written",
    [
        lambda revoked: f"# Lost on a train\r\n{revoked}\r\n".encode("utf-16"),
        lambda revoked: json.dumps([revoked]).encode("utf-8-sig"),
        lambda revoked: json.dumps({"revocations": [{"passport_id": revoked}]}, indent=2).encode(),
        lambda revoked: (json.dumps({"passport_id": revoked}) + "\n").encode() * 2,
    ],
)
def test_a_file_or_folder_revokes_in_any_spelling(store, denied, tmp_path, written):
    passport_id = store.passports("sign", scope=scope("bot", "read"))["passport_id"]
    (folder := tmp_path / "revoked").mkdir()
    (file := folder / "list").write_text("")
    for setting, source in (("passports.revocations-file", file), ("passports.directory", folder)):
        file.write_text("")
        store.set(setting, str(source))
        assert reads(store)
        file.write_bytes(written(passport_id))
        store.wait(seconds=2)
        with denied("revoked"):
            reads(store)
        file.write_text("")  # as it is while being written anew
        store.wait(seconds=2)
        with denied("revoked"):
            reads(store)
        store.set(setting, None)


def test_a_directory_that_goes_away_is_trusted_for_the_freshness_budget(store, denied):
    lost = store.passports("sign", scope=scope("lost", "read"))["passport_id"]
    store.passports("sign", scope=scope("bot", "read", max_revocation_staleness_seconds=100))
    pages = {"/": {"items": ["passport:capability:x"], "next": "1"}, "/?since=1": {"items": [{"passport_id": lost}]}}

    class Directory(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if pages else 503)
            self.end_headers()
            self.wfile.write(json.dumps(pages.get(self.path)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Directory) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        store.set("passports.directory", f"http://127.0.0.1:{http.server_port}/")
        assert reads(store)
        pages.clear()
        store.wait(seconds=90)
        assert reads(store)
        store.wait(seconds=20)
        for status, by in (("revocation_stale", BOT), ("revoked", BOT._replace(actor="lost"))):
            with denied(status):
                reads(store, by)
        http.shutdown()


def test_a_plugins_template_grants_nothing_by_itself_and_a_deny_wins(plugin, store, denied):
    plugin("courier", f"PASSPORT_TEMPLATE = {scope('', 'write')['profiles']!r}")
    with Memory.open(workspace="shop") as memory:
        with denied("passport_lookup_failed"):
            memory.govern("write_fact", fact(), plugin="courier")
        store.set("passports.auto-issue", "courier")
        store.set("passports.deny", "courier")
        with denied("policy_denied"):
            memory.govern("write_fact", fact(), plugin="courier")
        store.set("passports.deny", None)
        assert memory.govern("write_fact", fact(), plugin="courier")["fact"]["author"] == "module:courier"
        with denied("allowed_callers_mismatch"):
            store.do("write_fact", fact(), BOT._replace(actor="courier"))
        store.passports("revoke", id=store.passports("list")["passports"][0]["passport_id"])
        with denied("revoked"):
            memory.govern("write_fact", fact(), plugin="courier")


def test_the_command_line_delegates_issues_installs_and_revokes(cli, tmp_path, monkeypatch, store_folder):
    def as_proxy(*words):
        with monkeypatch.context() as patch:
            patch.setenv("ROTULUS_HOME", str(tmp_path / "proxy"))
            return cli.json(*words)

    proof, passport = tmp_path / "proof.json", tmp_path / "passport.json"
    proof.write_text(cli.run("passport", "delegate", as_proxy("passport", "list")["issuer"]).stdout)
    signed = as_proxy("passport", "issue", "bot", "--grant", "read", "--space", "public", "--delegation", proof)
    passport.write_text(json.dumps(signed))
    cli.run("passport", "install", passport)
    assert "valid, for bot: read in public" in cli.run("passport", "list").output
    cli.run("passport", "revoke", signed["passport_id"])
    assert "revoked, for bot" in cli.run("passport", "list").output
