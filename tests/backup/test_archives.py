"""Archives of records: packing, handing off, and getting back."""

import json
import shutil
from pathlib import Path

import pytest
from support.governed import SEALER, Store, entry, label, lowering, scope
from support.rotulus import files_holding
from support.servers import Served

from rotulus import Memory, RotulusError
from rotulus.core.engine import OWNER
from rotulus.core.values.time import DAY

ADVERTISEMENT = {
    "schema/v": 1,
    "advertisement/id": "ad-1",
    "created-at": "2026-03-02T10:00:00Z",
    "archivist/node-id": "node:north",
    "accepted/scopes": ["public-vault"],
    "accepted/artifact-types": ["knowledge-artifact"],
    "retrieval/mode": "direct-only",
    "settlement/required": False,
}
OUTCOME = {
    "schema/v": 1,
    "learning-outcome/id": "outcome-1",
    "question/id": "q-1",
    "room/id": "room-1",
    "subject/ref": "refund-policy",
    "outcome/status": "confirmed",
    "decided-at": "2026-03-02T10:00:00Z",
    "decider/ref": "role:secretary",
    "supporting/refs": ["message-4"],
    "provenance/refs": ["room-1"],
    "human-linked/input": True,
}
ARTIFACT = {
    "schema/v": 1,
    "knowledge-artifact/id": "artifact-1",
    "question/id": "q-1",
    "source/learning-outcome-id": "outcome-1",
    "artifact/class": "trusted-local-retrieval",
    "target/kind": "indexed-file",
    "created-at": "2026-03-02T11:00:00Z",
    "content/ref": "notes/refunds.md",
    "provenance/refs": ["outcome-1"],
    "trust/status": "confirmed",
}


@pytest.fixture
def store(database):
    opened = Store()
    yield opened
    opened.engine.close()


def steps(store):
    found = store.do("query_facts", space="community", query={"order_by": "created-at-asc"})["facts"]
    return [
        (one["fact_kind"].removeprefix("archival-"), one["fields"]) for one in found if "archival" in one["fact_kind"]
    ]


def status_of(act):
    with pytest.raises(RotulusError) as raised:
        act()
    return getattr(raised.value, "status", raised.value.code)


@pytest.mark.both_stores
def test_what_expired_comes_back_through_http_and_what_was_forgotten_does_not(store, tmp_path):
    ids = [store.do("write_entry", entry("community", body))["entry_id"] for body in ("Kept.", "Forgotten.")]
    store.do("write_entry", entry("personal"))
    with Served() as server:
        key = server.key("root", (), operator=True)

        def ask(method, path, body=None):
            return server.call(key, method, f"/v1/memarium/{path}", body, workspace="shop")

        made = ask("POST", "backups", {"scope": "federation-vault"})
        assert [one["artifact/id"] for one in made["packages"]] == ids and ask(
            "GET", f"backups/{made['backup_id']}"
        ) == made
        assert made["manifest"]["left_out"] == {"declassification_required": 1}
        sent = ask(
            "POST", "archival/handoffs", {"backup_id": made["backup_id"], "destination": str(tmp_path / "vault")}
        )
        shutil.rmtree(made["place"])
        store.do("forget", id=ids[1])
        told = [kind for kind, _ in steps(store)]
        assert told == ["package-prepared", "handoff-requested", "handoff-accepted"]
        store.set("spaces.community.keep-days", "1")
        store.ahead = 3 * DAY
        store.do("sweep")
        store.set("spaces.community.keep-days", "forever")
        assert status_of(lambda: store.do("get_entry", id=ids[0])) == "not_found"

        def retrieve(place, **more):
            return ask(
                "POST",
                "archival/retrievals",
                {"package_id": sent["submitted"][place], "source": sent["destination"]} | more,
            )

        found, gone = retrieve(0), retrieve(1)
        assert (found["source"], found["response"]["status"], gone["response"]["status"]) == (
            "archive",
            "found",
            "tombstoned",
        )
        assert SEALER.open(store.do("get_entry", id=ids[0])["entry"]["payload"]) == "Kept."
        shutil.rmtree(tmp_path / "vault")
        assert (retrieve(0)["source"], retrieve(1)["response"]["status"]) == ("cache", "unavailable")
        member = server.request(server.key("ana"), "POST", "/v1/memarium/backups", {})
        assert (member.status_code, member.json()["status"]) == (403, "operator_only")
    answers = [kind.removeprefix("retrieval-") for kind, _ in steps(store) if kind.startswith("retrieval")]
    assert answers == ["requested", "found", "requested", "tombstoned", "requested", "unavailable"]
    assert not store.engine.gate.verify(OWNER).projection_faults


def test_a_public_archive_needs_a_declassification_and_uses_it_up(store, store_folder):
    named = store.do("write_entry", entry("community", classification=label("Community", ["ana"])))["entry_id"]
    held = store.do("write_entry", entry("public", classification=None))["entry_id"]
    record = store.do("write_entry", entry("community"))["entry_id"]

    def archive(*ids):
        return store.do("archive", ids=list(ids), scope="public-vault")

    assert status_of(lambda: archive(record)) == "declassification_required"
    for one in (record, named):
        store.do("declassify", lowering(one))
    assert [status_of(lambda other=other: archive(record, other)) for other in (named, held)] == [
        "bound_subjects_not_public",
        "quarantined",
    ]
    assert not (store_folder / "backups").exists()
    [package] = archive(record)["packages"]
    assert [package["classification"][f"{name}_tier"] for name in ("source", "effective")] == ["Community", "Public"]
    assert status_of(lambda: archive(record)) == "declassification_scope_expired"


def test_preflight_sends_nothing_if_one_package_may_not_go(store, tmp_path):
    ids = [store.do("write_entry", entry("public", body))["entry_id"] for body in ("One.", "The Quokka.")]
    made = store.do("archive", scope="federation-vault")
    store.do("accept_document", space="public", classification=label(), document=ADVERTISEMENT)

    def hand_off(**more):
        return status_of(
            lambda: store.do(
                "archive_handoff", backup_id=made["backup_id"], destination=str(tmp_path / "vault"), **more
            )
        )

    assert [hand_off(archivist=node) for node in ("node:north", "node:south")] == ["policy_denied", "not_found"]
    payload = Path(made["place"], "payloads/000002")
    whole = payload.read_bytes()
    payload.write_bytes(whole.replace(b"Quokka", b"Wombat"))
    assert hand_off() == "invalid_input"
    payload.write_bytes(whole)
    store.do("forget", id=ids[1])
    assert hand_off() == "space_policy_violation" and not (tmp_path / "vault").exists()
    assert {fields["step"] for kind, fields in steps(store) if kind == "handoff-failed"} == {"preflight"}


def test_a_hand_off_that_fails_half_way_says_how_far_it_came_and_can_be_run_again(store, tmp_path):
    for body in ("One.", "Two.", "Three."):
        store.do("write_entry", entry("public", body))
    asked = {"backup_id": store.do("archive")["backup_id"], "destination": str(tmp_path)}
    (in_the_way := tmp_path / asked["backup_id"] / "payloads/000002").mkdir(parents=True)
    with pytest.raises(RotulusError) as raised:
        store.do("archive_handoff", asked)
    assert (len(raised.value.details["submitted"]), raised.value.details["remaining"]) == (1, 2)
    assert steps(store)[-1][1]["submitted"] == 1 and not (tmp_path / asked["backup_id"] / "manifest.json").exists()
    in_the_way.rmdir()
    assert len(store.do("archive_handoff", asked)["submitted"]) == 3


def test_archives_and_backups_go_to_a_real_s3_server_and_come_back(cli, bucket, tmp_path, monkeypatch):
    cli.run("remember", "Refunds need a manager.")
    with Memory.open(project=cli.folder) as memory:
        memory.add_document("# Contract\n\nThe Numbat clause holds.")
        memory.settle()
    archive = cli.json("archive", "create")["backup_id"]
    packages = cli.json("archive", "handoff", archive, bucket)["submitted"]
    backup = cli.json("backup", bucket)["place"]
    monkeypatch.setenv("ROTULUS_HOME", str(tmp_path / "second"))
    for package in packages:
        cli.run("archive", "retrieve", package, "--from", bucket)
    assert "Refunds need a manager." in cli.believed() and "Numbat" in cli.json("search", "Numbat clause")[0]["text"]
    monkeypatch.setenv("ROTULUS_HOME", str(tmp_path / "third"))
    cli.run("restore", backup)
    assert "Refunds need a manager." in cli.believed()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "denied" in cli.run("archive", "retrieve", packages[0], "--from", bucket, code=1).stderr
    assert "refuses the keys" in cli.run("backup", bucket, code=1).stderr
    assert files_holding("numbat", tmp_path / "third" / "backups") == []


def test_advertisements_artifacts_and_outcomes_are_checked_and_kept_once(cli, tmp_path):
    def accept(document, *options, code=0):
        (file := tmp_path / "sent.json").write_text(json.dumps(document), "utf-16")
        return cli.run("archive", "accept", file, *options, code=code)

    newer = ADVERTISEMENT | {"advertisement/id": "ad-2", "created-at": "2026-04-01T00:00:00Z"}
    for document in (newer, ADVERTISEMENT, OUTCOME, ARTIFACT):
        assert accept(document).stdout == accept(document).stdout
    assert cli.json("archive", "archivists") == {"archivists": [newer]}
    assert [hit["kind"] for hit in cli.json("search", "notes/refunds.md")][:1] == ["entry"]
    for document, cause in (
        (ARTIFACT | {"trust/status": "unresolved"}, "review-only"),
        (OUTCOME | {"outcome/status": "corrected"}, "summary/ref"),
        (ADVERTISEMENT | {"accepted/scopes": []}, "accepted/scopes"),
        ({"schema/v": 1}, "no known kind"),
    ):
        assert cause in accept(document, code=1).stderr
    assert "community or the public" in accept(ADVERTISEMENT, "--space", "personal", code=1).stderr


def test_a_module_needs_a_passport_to_hand_in_an_artifact(store):
    asked = {"space": "public", "classification": label(), "document": ARTIFACT}
    with Served() as server:
        key = server.key("learner", agent=True)
        assert (
            server.request(key, "POST", "/v1/memarium/archival/documents", asked).json()["status"]
            == "passport_lookup_failed"
        )
        store.passports("sign", scope=scope("learner", "write"))
        assert server.call(key, "POST", "/v1/memarium/archival/documents", asked)["fact"]["fields"] == ARTIFACT
