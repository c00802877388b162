"""Passports and revocations from a source that the operator trusts, signed lists, and signed templates."""

import json

import pytest
from support.governed import Store, at, fact, scope
from support.services import Service

from rotulus import Memory
from rotulus.core.access.signing import Signer
from rotulus.core.engine import OWNER
from rotulus.core.values.workspaces import Principal
from rotulus.governance import passport_source

BOT = Principal("bot", workspaces=frozenset(["shop"]), person=False)


class Directory(Service):
    """Pages by cursor, as a Seed Directory serves them."""

    pages = None

    def answer(self, request):
        return 200, self.pages[request.query.get("since")]


@pytest.fixture
def directory():
    with Directory() as service:
        yield service


@pytest.fixture
def issuer(tmp_path, store):
    """Another store, whose passports this one takes."""
    other = Store(tmp_path / "issuer")
    other.did, node = other.passports("list")["issuer"], f"node:{store.passports('list')['issuer']}"
    other.issue = lambda caller, *grants: other.passports("issue", scope=scope(caller, *grants), node_id=node)
    other.signer = Signer(other.engine.gate.passports.issuer_seed(OWNER))
    store.set("passports.issuers", other.did)
    yield other
    other.engine.close()


@pytest.fixture
def trusting(store, directory, issuer):
    store.set("passports.source", f"{directory.url}/cap?capability=memarium-space-access")
    store.set("passports.source-grants", "read:public")
    return store


def reads(store, actor="bot"):
    return store.do("query_facts", at("public"), BOT._replace(actor=actor))["facts"] == []


def problems(store):
    return " ".join(f.text for f in passport_source.findings(store.engine, OWNER, None) if f.status == "problem")


def test_passports_come_in_pages_and_give_no_more_than_local_policy_names(trusting, issuer, directory, denied):
    good, forged = issuer.issue("bot", "read", "write"), issuer.issue("liar", "read") | {"expires_at": None, "x": 1}
    directory.pages = {
        None: {"items": [{"passport": forged}], "next": "a"},
        "a": {"items": [], "next": "b"},
        "b": {"items": [{"passport": good}], "next": "b"},
    }
    assert reads(trusting)
    assert trusting.passports("list")["fetched"][good["passport_id"]] == {"callers": ["bot"], "standing": "valid"}
    with denied("policy_denied"):
        trusting.do("write_fact", fact(), BOT)
    for status, actor in (("passport_invalid", "liar"), ("passport_lookup_failed", "stranger")):
        with denied(status):
            reads(trusting, actor)
    directory.pages = {None: {"items": []}}
    trusting.wait(seconds=31)
    with denied("passport_lookup_failed"):
        reads(trusting)


def test_local_denial_wins_over_the_source(trusting, issuer, directory, denied):
    directory.pages = {None: [passport := issuer.issue("bot", "read")]}
    for name, value in (("deny", "bot"), ("issuers", "none")):
        assert reads(trusting)
        before = trusting.engine.settings.get(f"passports.{name}")
        trusting.set(f"passports.{name}", value)
        with denied("policy_denied"):
            reads(trusting)
        trusting.set(f"passports.{name}", before)
    trusting.passports("revoke", id=passport["passport_id"])
    with denied("revoked"):
        reads(trusting)


def test_a_rate_limited_source_is_left_alone_and_closes_access_when_stale(trusting, issuer, directory, denied):
    directory.pages = {None: [issuer.issue("bot", "read")]}
    trusting.passports("sign", scope=scope("local", "read"))
    assert reads(trusting)
    directory.trouble = [(429, {}, {"Retry-After": "200"}), (200, b"")]
    for _ in range(2):
        trusting.wait(seconds=100)
        assert reads(trusting)
    assert len(directory.asked) == 2 and "limits the rate" in problems(trusting)
    trusting.wait(seconds=101)
    with denied("revocation_stale"):
        reads(trusting)
    assert reads(trusting, "local") and "not JSON" in problems(trusting)
    trusting.wait(seconds=2)
    assert reads(trusting) and not problems(trusting)


@pytest.mark.parametrize(
    ("tampered", "cause"),
    [
        (lambda signed, other: signed | {"items": []}, "signature is wrong"),
        (lambda signed, other: {"items": []}, "not a signed list"),
        (lambda signed, other: other.passports("publish", passports=[]), "not a signed list of revocations"),
        (lambda signed, other: Signer(bytes(32)).signed(signed | {"signer": Signer(bytes(32)).did}), "its signer"),
        (lambda signed, other: other.signer.signed(signed | {"since": "a"}), "another page"),
        (lambda signed, other: signed, "signed more than 300 seconds ago"),
    ],
)
def test_a_list_of_revocations_cannot_be_forged_or_replayed(store, issuer, directory, denied, tampered, cause):
    lost = store.passports("sign", scope=scope("lost", "read"))["passport_id"]
    store.passports("sign", scope=scope("bot", "read"))
    issuer.passports("revoke", id=lost)
    directory.pages = {None: (signed := issuer.passports("publish"))}
    store.set("passports.directory", directory.url)
    store.set("passports.source-signers", issuer.did)
    assert reads(store)
    directory.pages = {None: tampered(signed, issuer)}
    for one in (store, issuer):
        one.wait(seconds=302)
    for status, actor in (("revocation_stale", "bot"), ("revoked", "lost")):
        with denied(status):
            reads(store, actor)
    assert cause in problems(store)
    directory.pages = {None: issuer.passports("publish")}
    store.wait(seconds=31)
    assert reads(store)


def test_a_seed_directorys_revocations_are_read_and_their_signatures_checked(store, issuer, directory, denied):
    lost = store.passports("install", passport=issuer.issue("lost", "read"))["passport_id"]
    store.passports("sign", scope=scope("bot", "read"))
    told = {"schema": "capability-passport-revocation.v1", "passport_id": lost, "signed_by": "issuer"}
    artifact = issuer.signer.signed(told | {"issuer/participant_id": f"participant:{issuer.did}"})
    other = {"artifact_family": "federation-service-endorsement", "artifact": {"endorsement_id": "e"}}
    directory.pages = {None: {"items": [other, {"artifact_family": "capability-passport", "artifact": artifact}]}}
    store.set("passports.directory", directory.url)
    assert reads(store)
    with denied("revoked"):
        reads(store, "lost")
    directory.pages = {None: {"items": [artifact | {"passport_id": "passport:capability:other"}]}}
    store.wait(seconds=301)
    with denied("revocation_stale"):
        reads(store)
    assert "wrong signature" in problems(store)


def test_a_template_counts_only_as_its_publisher_signed_it(plugin, store, issuer, denied):
    profiles = scope("", "write")["profiles"]
    signed = issuer.passports("template", module="honest", profiles=profiles)
    widened = issuer.passports("template", module="widened", profiles=scope("", "read")["profiles"])
    templates = {"honest": signed, "copied": signed, "widened": widened | {"profiles": profiles}, "plain": profiles}
    for name, template in templates.items():
        plugin(name, f"PASSPORT_TEMPLATE = {template!r}")
    store.set("passports.publishers", issuer.did)
    with Memory.open(workspace="shop") as memory:
        with denied("passport_lookup_failed", publisher=issuer.did):
            memory.govern("write_fact", fact(), plugin="honest")
        store.set("passports.auto-issue", ",".join(templates))
        assert memory.govern("write_fact", fact(), plugin="honest")["fact_id"]
        for name, status in {
            "copied": "passport_invalid",
            "widened": "passport_invalid",
            "plain": "policy_denied",
        }.items():
            with denied(status):
                memory.govern("write_fact", fact(), plugin=name)


def test_the_command_line_publishes_a_source_that_another_store_takes(cli, store, tmp_path, monkeypatch):
    passport, listed = tmp_path / "passport.json", tmp_path / "list.json"
    own = store.passports("list")["issuer"]
    with monkeypatch.context() as patch:
        patch.setenv("ROTULUS_HOME", str(tmp_path / "issuer"))
        signed = cli.json("passport", "issue", "bot", "--grant", "read", "--space", "public", "--for-store", own)
        passport.write_text(json.dumps(signed))
        listed.write_text(cli.run("passport", "publish", "--passport", passport).stdout, "utf-16")
        theirs = cli.json("passport", "list")["issuer"]
    settings = {"source": listed, "source-grants": "read:public", "source-signers": theirs, "issuers": theirs}
    for name, value in settings.items():
        cli.run("config", "set", f"passports.{name}", value)
    assert reads(store)
    assert "valid, for bot, from the source" in cli.run("passport", "list").stdout
    assert "A source of passports lists 1" in cli.run("doctor", code=(0, 1)).stdout
