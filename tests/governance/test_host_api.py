"""The host API, over real HTTP."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.governed import SEALER, Host, at, entry, fact, label, lowering, plain, scope
from support.rotulus import files_holding
from support.servers import Served

from rotulus.core.engine import OWNER, Engine
from rotulus.governance import calls
from rotulus.governance.statuses import STATUSES

# Status, HTTP code, audit decision and whether to retry, as the protocol fixes them.
TABLE = """
invalid_request 400 - no; unsupported_op 400 - no; invalid_operator_reason 422 - no
passport_lookup_failed 403 passport-lookup-failed no; passport_invalid 403 passport-invalid-signature no
passport_expired 403 passport-expired no; binding_mismatch 403 binding-mismatch no
allowed_callers_mismatch 403 allowed-callers-mismatch no; no_profile_matched 403 no-profile-matched no
policy_denied 403 policy-denied no; revocation_stale 503 revocation-stale yes; revoked 410 revoked no
operator_only 403 operator-only no; classification_missing 400 - no; classification_mismatch 403 - no
declassification_required 403 - no; declassification_scope_expired 403 - no; bound_subjects_not_public 400 - no
quarantined 409 - no; source_tier_immutable 400 - no; space_policy_violation 422 - no; promotion_denied 403 - no
not_found 404 - no; unknown_detector 422 - no; memarium_unavailable 503 - yes; storage_unavailable 503 - yes
storage_error 500 - no; internal_error 500 - no
"""
ROWS = {name: row for name, *row in map(str.split, TABLE.strip().replace("\n", ";").split(";"))}
PUBLIC_EXPORT = {"egress": {"surface": "export", "tier": "Public"}}
OTHER_KEY = "did:key:z6MkhaXgBZDvotDkL5257faiztiGiC2QtKLGpbnnEGta2doK"


@pytest.fixture
def server(database):
    served = Served()
    served.engine.close()
    served.engine = Engine.open(wait=0.2)
    with served:
        yield served


@pytest.fixture
def operator(server):
    return Host(server, server.key("root", (), operator=True), "X-Orbiplex-Authtok")


def module(server, name, **rights):
    return Host(server, server.key(name, ["default"], **rights))


def refusals_of_passports(server, operator):
    def reads(name):
        return module(server, name).send("query_entries", at("public"))

    yield "passport_lookup_failed", reads("nobody")
    signed = operator.post("capability.passport.issue", {"scope": scope("forged", "cache")}).json()
    signed["scope"]["profiles"][0]["grants"]["memarium/read"] = ["public"]
    yield "passport_invalid", operator.post("capability.passport.install", {"passport": signed})
    server.engine.gate.passports.install(OWNER, ["forged"], signed)
    yield "passport_invalid", reads("forged")
    operator.sign(scope("late", "read"), expires_at="2020-01-01T00:00:00Z")
    yield "passport_expired", reads("late")
    operator.sign(scope("bound", "read"))
    server.engine.settings.set("passports.subjects", f"bound={OTHER_KEY}")
    yield "binding_mismatch", reads("bound")
    operator.sign(scope("inside", "read", kind="in-process-module"))
    yield "allowed_callers_mismatch", reads("inside")
    operator.sign(scope("writer", "write"))
    yield "no_profile_matched", reads("writer")
    operator.post("capability.passport.revoke", {"passport_id": operator.sign(scope("gone", "read"))["passport_id"]})
    yield "revoked", reads("gone")
    operator.sign(scope("reader", "read", "promote"))
    assert reads("reader").status_code == 200
    yield "operator_only", module(server, "reader").send("promote", {})
    server.engine.settings.set("passports.revocations-file", str(server.engine.home / "absent"))
    yield "revocation_stale", reads("reader")
    server.engine.settings.set("passports.revocations-file", None)
    server.engine.settings.set("passports.deny", "reader")
    yield "policy_denied", reads("reader")


def refusals_of_requests(server, operator):
    send, settings = operator.send, server.engine.settings
    yield "invalid_request", send("write_entry", entry("public") | {"space": "Public"})
    yield "invalid_request", send("query_facts", {"space": "community"})
    yield "invalid_request", operator.post("memarium.read", {"op": "query_facts", "request": at("public"), "more": 1})
    yield (
        "invalid_request",
        server.request(None, "POST", "/v1/host/capabilities/memarium.read", content=b"{", headers=operator.headers),
    )
    yield "unsupported_op", operator.post("memarium.read", {"op": "write_entry", "request": entry()})
    yield "invalid_operator_reason", send("crisis_resolve", {"detector": "queue-lagging", "reason": "a\x07"})
    yield "unknown_detector", send("crisis_resolve", {"detector": "weather", "reason": "Sunny."})
    yield "not_found", send("get_entry", at("public") | {"entry_id": "0" * 16})
    yield "space_policy_violation", send("write_entry", entry("personal", payload=plain("x")))
    named = label("Public", bound_subjects=label("Personal", ["ana"])["bound_subjects"])
    yield "bound_subjects_not_public", send("write_fact", fact(classification=named))
    yield (
        "source_tier_immutable",
        send("write_fact", fact(classification=label("Personal", effective_tier="Community"))),
    )
    mine, ours = (operator.ok("write_fact", fact(space))["fact_id"] for space in ("personal", "community"))
    yield "source_tier_immutable", send("declassify", at("personal") | lowering(mine, "Personal", "Public"))
    yield "classification_mismatch", send("get_fact", at("personal") | {"fact_id": mine} | PUBLIC_EXPORT)
    yield "promotion_denied", send("promote", at("personal") | {"id": mine, "to_space": "crisis", "reason": "Why not."})
    leaving = at("community") | {"fact_id": ours} | PUBLIC_EXPORT
    yield "declassification_required", send("get_fact", leaving)
    operator.ok("declassify", at("community") | lowering(ours))
    assert operator.ok("get_fact", leaving)["fact"]["classification"]["effective_tier"] == "Public"
    yield "declassification_scope_expired", send("get_fact", leaving)
    settings.set("labels.mode", "strict-required")
    settings.set("labels.strict-not-before", "2020-01-01")
    yield "classification_missing", send("write_fact", fact(classification=None))
    settings.set("labels.mode", None)
    held = operator.ok("write_fact", fact(classification=None))["fact_id"]
    yield "quarantined", send("declassify", at("public") | lowering(held, "Personal", "Community"))
    settings.set("host-api", "off")
    yield "memarium_unavailable", send("query_facts", at("public"))
    settings.set("host-api", None)


def failures(server, operator):
    written = operator.ok("write_entry", entry())["entry_id"]
    with closing(sqlite3.connect(server.engine.home / "rotulus.db", isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield "storage_unavailable", operator.send("write_entry", entry())
        database.execute("UPDATE bodies SET body = 'not JSON'")
        database.execute("COMMIT")
        yield "storage_error", operator.send("get_entry", at("public") | {"entry_id": written})
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(calls, "run", lambda *arguments, **options: 1 / 0)
            yield "internal_error", operator.send("get_entry", at("public") | {"entry_id": written})
        database.execute("DROP TABLE tags")
        yield "storage_error", operator.send("write_entry", entry())


def test_every_status_of_the_table_is_produced(server, operator):
    produced = set()
    for produce in (refusals_of_passports, refusals_of_requests, failures):
        for status, response in produce(server, operator):
            told, (code, decision, retry) = response.json(), ROWS[status]
            assert (told["status"], response.status_code, told["retryable"]) == (status, int(code), retry == "yes"), (
                told
            )
            assert told.get("audit_decision", "denied:-") == f"denied:{decision}"
            assert told["reason"] and told.keys() <= {"status", "reason", "retryable", "audit_decision", "details"}
            assert "Traceback" not in response.text
            produced.add(status)
    assert produced == set(ROWS) == set(STATUSES)
    noted = server.call(operator.headers["X-Orbiplex-Authtok"], "GET", "audit", actor="writer")["items"]
    assert [(one["action"], one["outcome"], one["subject"]) for one in noted] == [
        ("memarium.read", "denied:no-profile-matched", "memarium/read memarium:space:public")
    ]


@pytest.mark.both_stores
def test_a_module_does_what_its_passport_allows_and_no_other_interface_shows_entries(server, operator):
    grants, spaces = ("read", "write", "index", "cache", "forget"), ("personal", "community", "public")
    operator.sign(scope("bot", *grants, spaces=spaces, community_ids=["choir"], entry_kinds=["note"]))
    bot = module(server, "bot")
    sealed = entry("community", {"who": "Quokka"}, tags=["alto"])
    written = bot.ok("write_entry", sealed)["entry_id"]
    other_kind = operator.ok("write_entry", entry("community", artifact_kind="diary"))["entry_id"]
    operator.ok("write_entry", entry("community", community_id="band"))

    got = bot.ok("get_entry", at("community") | {"entry_id": written})["entry"]
    assert got["payload"] == sealed["payload"] and SEALER.open(got["payload"]) == {"who": "Quokka"}
    assert got["classification"] == sealed["classification"]
    assert [one["id"] for one in bot.ok("query_entries", at("community"))["entries"]] == [written]
    assert bot.send("get_entry", at("community") | {"entry_id": other_kind}).status_code == 404
    assert bot.send("get_entry", at("public") | {"entry_id": written}).status_code == 404
    assert (
        bot.send("query_entries", at("community") | {"community_id": "band"}).json()["status"] == "no_profile_matched"
    )
    assert bot.ok("space_projection", at("community"))["projection"]["kinds"] == {"note": 1}
    assert [one["space"] for one in bot.ok("all_projections", {})["projections"]] == ["personal", "public"]
    assert bot.ok("get", at("community") | {"key": "alto"})["source"] == "index"

    public = bot.ok("write_entry", entry(body="The wombat sings."))["entry_id"]
    asked = ("POST", "search", {"query": "wombat"})
    assert server.call(*bot.headers.values(), *asked) == []
    assert [hit["id"] for hit in server.call(*operator.headers.values(), *asked, workspace="default")] == [public]
    assert Host(server, server.key("bot", ["yard"])).ok("query_entries", at("public"))["entries"] == []

    assert bot.send("forget", at("public") | {"entry_id": public}).json()["status"] == "operator_only"
    refused = bot.send("forget", at("community") | {"entry_id": written}).json()
    assert refused["details"] == {"denial": "governance-ref-required", "space": "community"}
    approving = {"op": "approve", "request": {"id": written, "reason": "The choir voted."}}
    approval = server.call(*operator.headers.values(), "POST", "governed", approving, workspace="default")
    bot.ok("forget", at("community") | {"entry_id": written, "governance_ref": approval["governance_ref"]})
    operator.ok("forget", at("public") | {"entry_id": public, "reason": "Untrue."})
    assert (
        bot.send("get_entry", at("public") | {"entry_id": public}).json()["details"]["tombstone"]["reason"] == "Untrue."
    )
    assert files_holding("wombat", server.engine.home) == files_holding("quokka", server.engine.home) == []


def test_no_other_key_is_taken_for_the_operators(server, operator):
    everything = ("read", "write", "promote", "declassify", "quarantine", "crisis-resolve")
    operator.sign(scope("owner", *everything, spaces=("public", "crisis"), kind="operator"))
    operator.sign(scope("owner", *everything, spaces=("public", "crisis")))
    pretender = Host(server, server.key("owner", ["default"]), "X-Orbiplex-Authtok")
    agent = Host(server, server.key("helper", (), operator=True, agent=True))
    asked = {"promote": {}, "crisis_resolve": {}, "quarantine_list": at("public"), "write_entry": entry("crisis")}
    for caller in (pretender, agent):
        assert {caller.send(op, request).json()["status"] for op, request in asked.items()} == {"operator_only"}
        assert caller.post("capability.passport.sign", {"scope": scope("x", "read")}).status_code == 403
    assert Host(server, "").send("query_facts", at("public")).status_code == 401


@pytest.mark.both_stores
def test_a_one_shot_declassification_is_used_once_under_a_race(server, operator):
    record = operator.ok("write_fact", fact("community", classification=label("Community", ["ana"])))["fact_id"]
    operator.ok("declassify", at("community") | lowering(record))
    with ThreadPoolExecutor(8) as threads:
        leaving = at("community") | {"fact_id": record} | PUBLIC_EXPORT
        replies = list(threads.map(lambda _: operator.send("get_fact", leaving).json(), range(8)))
    [shown] = [reply["fact"]["classification"] for reply in replies if reply["status"] == "ok"]
    assert shown["bound_subjects"]["public_projection"]["count"] == 1 and "ana" not in str(shown)
    kept = operator.ok("get_fact", at("community") | {"fact_id": record})["fact"]["classification"]
    assert kept["effective_tier"] == "Community" and "consumed_at" in kept["declassify_trail"][0]["mode"]


def test_a_member_forgets_their_own_fact_and_needs_an_approval_for_anothers(server, operator):
    ana, bo, root = server.key("ana"), server.key("bo"), operator.headers["X-Orbiplex-Authtok"]
    texts = ("Refunds need a manager's approval.", "Invoices are numbered by year.", "Parcels leave before noon.")
    first, second, third = (server.call(ana, "POST", "facts", {"text": text})["id"] for text in texts)
    copy = server.call(bo, "POST", "facts", {"text": texts[0], "visibility": "private:bo"})["id"]
    for fact_id in (first, copy):  # forgetting a private copy would take the team's fact with it
        refused = server.call(bo, "DELETE", f"facts/{fact_id}", status=403)["error"]
        assert refused["details"]["denial"] == "governance-ref-required"
    server.call(ana, "DELETE", f"facts/{first}")

    def govern(op, **request):
        return server.call(root, "POST", "governed", {"op": op, "request": request}, workspace="shop")

    standing = govern("approve_standing", space="community", actor="bo", entry_kind="fact", reason="Bo tidies.")
    assert (standing["issuer"], standing["scope"]["actor"]) == ("root", "bo")
    server.call(bo, "DELETE", f"facts/{second}")
    govern("revoke_approval", id=standing["governance_ref"], reason="Done.")
    server.call(bo, "DELETE", f"facts/{third}", status=403)
    govern("approve", id=third, reason="It is wrong.")
    server.call(bo, "DELETE", f"facts/{third}")
    assert len(govern("query_facts", space="community", query={"fact_kind": "forgotten"})["facts"]) == 2


def test_a_refusal_is_audited_with_its_correlation_id_and_unlabelled_writes_are_counted(server, operator):
    root, stranger = operator.headers["X-Orbiplex-Authtok"], Host(server, server.key("stranger"))
    for given in ("order:17", "My Wombat is ill"):
        stranger.send("query_facts", {"space": "public", "correlation_id": given})
    noted = [one["subject"] for one in server.call(root, "GET", "audit", actor="stranger")["items"]]
    assert noted == [f"memarium/read memarium:space:public{end}" for end in ("", " correlation:order:17")]
    operator.ok("write_fact", fact(classification=None))
    assert 'rotulus_unlabelled_writes_total{space="public"} 1.0' in server.request(root, "GET", "/metrics").text
