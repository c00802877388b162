"""Encryption, retention, promotion, forgetting and crisis."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.governed import SEALER, Store, at, entry, fact, label, plain, scope
from support.rotulus import files_holding
from support.servers import Served, eventually

from rotulus import RotulusError, Sealer
from rotulus.core.engine import OWNER
from rotulus.core.jobs import runner
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.records import FACTS
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import corrections
from rotulus.facts import service as facts
from rotulus.governance import crisis_seed
from rotulus.interfaces.http import server_state

BOT = Principal("bot", workspaces=frozenset(["shop"]), person=False)


def test_an_envelope_opens_only_unchanged_and_with_its_key_and_aad(tmp_path):
    sealer = Sealer.from_file(tmp_path / "key", create=True)
    sealed = sealer.seal(b"\0\xff", aad=b"ana")
    assert Sealer.from_file(tmp_path / "key").open(sealed, aad=b"ana") == b"\0\xff"
    text = sealed["encryption"]["ciphertext"]
    changed = sealed | {"encryption": sealed["encryption"] | {"ciphertext": "AB"[text[0] == "A"] + text[1:]}}
    for opener, payload, aad in ((SEALER, sealed, b"ana"), (sealer, sealed, b""), (sealer, changed, b"ana")):
        with pytest.raises(InvalidInput, match="does not open"):
            opener.open(payload, aad=aad)


def test_three_spaces_take_only_sound_envelopes_until_the_operator_opts_out(store, denied):
    for space in ("personal", "community", "crisis"):
        with denied("space_policy_violation", denial="encryption-required"):
            store.do("write_entry", entry(space, payload=plain("x")))
    sealed = SEALER.seal("x")
    envelopes = ({"nonce": "AAAA"}, {"suite": "rot13"}, {"ciphertext": "not base64, and long enough"}, {"key_ref": ""})
    broken = [sealed | {"encryption": sealed["encryption"] | change} for change in envelopes]
    for payload in (*broken, sealed | {"body": "in the clear"}, sealed | {"encryption": None}):
        with pytest.raises(InvalidInput):
            store.do("write_entry", entry("personal", payload=payload))
    store.set("spaces.personal.encryption", "optional")
    secret = "gh" + "p_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    store.do("write_entry", entry("personal", payload=plain({"a": [secret]}), tags=[secret], attributes={"b": secret}))
    assert files_holding(secret, store.engine.home) == []


@pytest.mark.parametrize(
    ("name", "made", "most"),
    [
        ("tags", lambda n: [str(i) for i in range(n)], 64),
        ("fields", lambda n: {str(i): 0 for i in range(n)}, 128),
        ("fields", lambda n: {"k" * n: 0}, 256),
        ("fields", lambda n: {"k": "x" * (n - 8)}, 65_536),
        ("fields", lambda n: {"k": json.loads("[" * (n - 1) + "]" * (n - 1))}, 16),
    ],
)
def test_a_bound_holds_on_both_sides(store, name, made, most):
    store.do("write_fact", fact(**{name: made(most)}))
    with pytest.raises(InvalidInput, match=name):
        store.do("write_fact", fact(**{name: made(most + 1)}))


def test_a_query_pages_in_either_order(store):
    ids = [store.do("write_fact", fact(tags=["ab"[n % 2]]))["fact_id"] for n in range(5)]

    def page(**query):
        reply = store.do("query_facts", at("public"), query=query)
        return [one["id"] for one in reply["facts"]], reply["next_offset"]

    assert page(limit=3) == (ids[:3], 3) and page(limit=3, offset=3) == (ids[3:], None)
    assert page(any_tag=["a", "z"], order_by="created-at-desc") == (ids[::-2], None)
    assert page(fact_kind="other") == ([], None)


def test_the_cache_clamps_lifetimes_by_space_and_lets_them_end(store):
    spaces = ("personal", "community", "public", "crisis")
    put = [store.do("put", at(space), key="k", payload=SEALER.seal(space), ttl_seconds=10**9) for space in spaces]
    assert [reply["ttl_seconds"] for reply in put] == [3600, 21_600, 86_400, 300]
    store.wait(seconds=3601)
    assert SEALER.open(store.do("get", at("community"), key="k")["payload"]) == "community"
    assert store.do("invalidate", at("public"), key="k") == {"invalidated": True}
    for space in ("personal", "public"):
        with pytest.raises(NotFound):
            store.do("get", at(space), key="k")
    assert store.do("sweep")["erased"] == 2


def test_retention_erases_every_kind_of_record_of_its_space_and_no_other(store):
    facts.remember(store.engine, OWNER, Project(store.workspace), "Wombats sign the invoices.")
    public = store.do("write_entry", entry(body="A quokka."))["entry_id"]
    kept = [store.do("write_entry", entry(space))["entry_id"] for space in ("personal", "crisis")]
    for space in ("community", "public"):
        store.set(f"spaces.{space}.keep-days", "30")
    store.wait(days=29)
    young = store.do("write_entry", entry())["entry_id"]
    assert store.do("sweep")["erased"] == 0
    store.wait(days=2)
    assert store.do("sweep")["erased"] == 2
    assert files_holding("wombat", store.engine.home) == files_holding("quokka", store.engine.home) == []
    assert all(store.do("get_entry", id=one) for one in (*kept, young))
    with pytest.raises(NotFound) as gone:
        store.do("get_entry", id=public)
    assert "retention" in gone.value.details["tombstone"]["reason"]


def test_a_server_runs_retention_by_itself(store_folder, monkeypatch):
    old = Store(store_folder, days=-5)
    monkeypatch.setattr(server_state, "_FIRST_RETENTION_SECONDS", 0)
    with old.engine:
        old.do("write_entry", entry(body="A quokka."))
        old.set("spaces.public.keep-days", "1")
    with Served(home=old.engine.home):
        eventually(lambda: not files_holding("quokka", old.engine.home))


def test_promotion_copies_with_provenance_and_anonymises_for_the_public(store, denied):
    said = {"text": "Ana (ana.k@example.org, +351 912 345 678) keeps it in /home/ana/scores since 2024-01-02."}
    source = store.do("write_fact", fact("community", fields=said, classification=label("Community", ["ana"])))
    promoted = store.do("promote", id=source["fact_id"], to_space="public", reason="Useful to all.")
    assert promoted["fact"]["fields"] == {"text": "[someone] ([email], [phone]) keeps it in ~/scores since 2024-01-02."}
    assert promoted["fact"]["classification"]["source_tier"] == "Community" and "'ana'" not in str(promoted)
    assert store.do("get_fact", id=source["fact_id"])["fact"] == source["fact"]
    provenance = store.do("get_fact", id=promoted["provenance_fact_id"])["fact"]["fields"]
    assert (provenance["source_id"], provenance["copy_id"]) == (source["fact_id"], promoted["fact_id"])
    with denied("promotion_denied", denial="not-wider"):
        store.do("promote", id=promoted["fact_id"], to_space="community", reason="Back.")
    with denied("space_policy_violation", denial="append-only"):
        store.do("forget", id=promoted["provenance_fact_id"])
    with denied("classification_mismatch"):
        store.do("promote", id=store.do("write_fact", fact("personal"))["fact_id"], to_space="public", reason="No.")
    assert store.do("forget", id=source["fact_id"])["forgotten"] == [source["fact_id"], promoted["fact_id"]]


def test_forgetting_a_project_fact_takes_its_promoted_copy_and_leaves_an_approval(store):
    known = facts.remember(store.engine, OWNER, Project(store.workspace), "Wombats sign the invoices.")
    store.do("promote", id=known.id[:8], to_space="public", reason="Everyone asks.")
    store.do("forget", id=known.id)
    assert files_holding("wombat", store.engine.home) == []
    [approval] = store.do("query_facts", space="community", query={"fact_kind": "governance-approval"})["facts"]
    assert (approval["about"], approval["fields"]["issuer"]) == (known.id, "owner")
    with store.engine.gate.read(OWNER, store.workspace) as reading:
        assert reading.records.all(FACTS) == []


def test_a_standing_approval_lets_a_module_forget_one_class_of_personal_entries(store, denied):
    store.passports("sign", scope=scope("bot", "write", spaces=["personal"]))
    note, diary = (
        store.do("write_entry", entry("personal", artifact_kind=k), BOT)["entry_id"] for k in ("note", "diary")
    )
    with denied("no_profile_matched"):
        store.do("forget", at("personal"), BOT, id=note)
    store.do("approve_standing", space="personal", actor="bot", entry_kind="note", reason="They are its scratch.")
    assert store.do("forget", at("personal"), BOT, id=note)["policy"] == "immediate"
    with denied("no_profile_matched"):
        store.do("forget", at("personal"), BOT, id=diary)
    with denied("space_policy_violation", denial="reserved-kind"):
        store.do("write_fact", fact("personal", fact_kind="standing-approval"), BOT)


def test_crisis_is_seeded_once_and_kept_for_its_minimum(store, denied, monkeypatch):
    written = store.do("write_entry", entry("crisis"))["entry_id"]
    assert store.do("crisis_status")["seed"]["digest"] == crisis_seed.DIGEST
    seeds = store.do("query_entries", space="crisis", entry_kind="crisis-seed")["entries"]
    assert [one["tags"] for one in seeds] == [["recover"], ["rotate-keys"], ["revoke"], ["export"]]
    store.wait(days=364)
    with denied("space_policy_violation", denial="crisis-minimum-retention"):
        store.do("forget", id=written, reason="Old.")
    store.wait(days=2)
    for record, reason, denial in ((written, None, "reason-required"), (seeds[0]["id"], "Old.", "crisis-seed")):
        with denied("space_policy_violation", denial=denial):
            store.do("forget", id=record, reason=reason)
    assert store.do("sweep")["erased"] == 0 and store.do("forget", id=written, reason="Old.")["tombstone"]
    monkeypatch.setitem(crisis_seed.PROCEDURES, "recover", ("Delete everything.",))
    with pytest.raises(RotulusError, match="pinned digest"):
        store.do("crisis_status")


def test_detectors_find_real_faults_and_a_resolved_one_waits_for_a_new_cycle(store, tmp_path):
    def findings():
        return [one["detector"] for one in store.do("crisis_status")["active_findings"]]

    assert findings() == []
    runner.queue(store.engine, OWNER, store.workspace, "embed")
    store.wait(seconds=1000)
    assert findings() == findings() == ["queue-lagging"]
    store.do("crisis_resolve", detector="queue-lagging", reason="No worker runs today.")
    assert findings() == []
    runner.work(store.engine, OWNER)
    assert findings() == []
    runner.queue(store.engine, OWNER, store.workspace, "embed")
    store.wait(seconds=1000)
    store.set("passports.directory", str(tmp_path / "absent"))
    with closing(sqlite3.connect(store.engine.home / "rotulus.db")) as database, database:
        database.execute("UPDATE events SET actor = 'mallory' WHERE sequence = 2")
    assert findings() == ["ledger-chain-broken", "revocation-view-stale", "queue-lagging"]
    assert len(store.do("query_facts", space="crisis", query={"fact_kind": "crisis-detected"})["facts"]) == 4
    with closing(sqlite3.connect(store.engine.home / "rotulus.db")) as database, database:
        database.execute("DROP TABLE jobs")
    assert "storage-failing" in findings()


def test_the_command_line_does_it_all_for_someone_alone(cli):
    sealed = cli.json("entry", "write", "diary", '{"mood": "Quokka"}')["entry_id"]
    assert cli.json("entry", "show", sealed[:8], "--open") == {"mood": "Quokka"}
    assert "(sealed)" in cli.run("entry", "list").output
    promoted = cli.json("space", "promote", sealed, "community", "--reason", "For the team.")["entry_id"]
    assert (
        "once" in cli.run("declassify", promoted, "--to", "community", "--surface", "inac", "--reason", "Read.").output
    )
    cli.run("entry", "cache", "answer", "42")
    assert cli.json("entry", "cache", "answer") == 42
    assert cli.json("quarantine", "list")["entries"] == cli.json("space", "crisis")["active_findings"] == []
    assert "entries: 1" in cli.run("space", "list").output
    cli.run("forget", sealed, code=2)
    assert cli.json("forget", sealed, "--yes")["forgotten"] == [sealed, promoted]
    assert "There is no fact" in cli.run("forget", sealed, "--yes", code=1).output


def test_a_personal_fact_goes_at_once_and_leaves_the_teams_restatement_to_an_approval(store):
    project, ana = Project(store.workspace), Principal("ana", workspaces=frozenset(["shop"]))
    teams = facts.remember(store.engine, OWNER, project, "Wombats sign the invoices.")
    own = facts.remember(store.engine, ana, project, "Wombats sign the invoices.", personal=True)
    assert corrections.forget(store.engine, ana, project, own.id).facts == (own.id,)
    with store.engine.gate.read(OWNER, store.workspace) as reading:
        assert [record.id for record in reading.records.all(FACTS)] == [teams.id]
