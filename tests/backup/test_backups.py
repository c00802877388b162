"""`backup` and `restore`, on stores that are in use."""

import shutil
import threading
from pathlib import Path

import pytest
from support.rotulus import files_holding
from support.servers import Served

from rotulus import Memory, Turn
from rotulus.backup import backups, erasures
from rotulus.core.engine import OWNER, Engine
from rotulus.core.jobs import runner

RULE = "Never edit the ledger tables by hand."
SECRET = "Never mention Quokkaburg in commit messages."


@pytest.fixture
def kept(tmp_path):
    return tmp_path / "kept"


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(backups, "PART_BYTES", 100_000)


@pytest.mark.both_stores
def test_a_backup_of_a_busy_store_restores_whole_into_an_empty_one(cli, kept, tmp_path, monkeypatch):
    cli.run("remember", RULE)
    key, stop = cli.json("token", "create", "--actor", "ana", "--workspace", "shop")["key"], threading.Event()
    with Memory.open(workspace="busy") as memory:

        def write():
            for number in range(10_000):
                memory.remember(f"Shelf {number} is full.")
                if stop.wait(0.005):
                    return

        writer = threading.Thread(target=write)
        writer.start()
        made = cli.json("backup", kept)
        stop.set()
        writer.join()
    assert made["packages"] > 1 and [one["id"] for one in cli.json("archive", "list")] == [made["id"]]
    facts = cli.json("facts")
    monkeypatch.setenv("ROTULUS_HOME", str(tmp_path / "new"))
    monkeypatch.delenv("ROTULUS_DATABASE_URL", raising=False)
    assert cli.json("restore", kept)["events"] == made["events"] and cli.json("facts") == facts
    with Served() as server:
        assert server.call(key, "POST", "search", {"query": "ledger"})[0]["text"] == RULE


@pytest.mark.both_stores
def test_a_restore_undoes_what_is_newer_and_none_of_the_forgetting(cli, kept, store_folder):
    with Memory.open(project=cli.folder) as memory, Served() as server:
        said = f"Good morning. {SECRET}"
        memory.add_conversation("c", [Turn(id="1", speaker="user", text=said)])
        memory.remember(RULE)
        document = memory.add_document("The Numbat contract.")
        cli.run("wiki", "write", "Style", f"Be brief. {SECRET}", "--page-type", "hub")
        cli.run("remember", "The Bilby is ours.", "--workspace", "gone")
        key = server.key("ana")
        cli.run("backup", kept)

        memory.forget(cli.fact("Quokkaburg")["id"])
        memory.delete_document(document.id)
        memory.reject(cli.fact("ledger")["id"])
        memory.remember("CI is Buildkite")
        cli.run("workspace", "delete", "gone", "--yes")
        cli.run("remember", "The Emu is new.", "--workspace", "newer")
        cli.run("token", "revoke", key.split("_")[1])
        assert "--yes" in cli.run("restore", kept, code=2).stderr and len(memory.facts()) == 1
        for _ in range(2):
            cli.run("restore", kept, "--yes")
            assert [fact.text for fact in memory.facts(all=True)] == cli.believed() == [RULE]
            assert (
                memory.search("Quokkaburg Numbat") == []
                and memory.search("morning")[0].text == "Good morning. [forgotten]"
            )
            assert cli.json("wiki", "load", "Style")["content"] == "Be brief. [forgotten]"
            assert [one["name"] for one in cli.json("workspace", "list")] == ["newer", "shop"]
            server.call(key, "GET", "facts", status=401)
            cli.run("remember", SECRET, code=1)
    assert [word for word in ("quokka", "numbat", "bilby") if files_holding(word, store_folder)] == []


def test_forgetting_outlasts_a_restore_of_an_older_backup(cli, kept, store_folder):
    cli.run("remember", RULE)
    older = cli.json("backup", kept)["place"]
    cli.run("remember", SECRET)
    cli.run("wiki", "write", "Pay", "The Emu band.", "--page-type", "hub")
    cli.run("backup", kept)
    cli.run("forget", cli.fact("Quokkaburg")["id"], "--yes")
    cli.run("wiki", "curate", "delete", "--page-id", "Pay")
    for place in (older, kept):
        cli.run("restore", place, "--yes")
    assert (
        cli.believed() == [RULE]
        and files_holding("quokka", store_folder) == files_holding("emu band", store_folder) == []
    )


def test_what_is_forgotten_during_a_restore_stays_forgotten(cli, kept, monkeypatch):
    fact = cli.json("remember", SECRET)["id"]
    cli.run("backup", kept)
    repeat_erasures, waiting = erasures.repeat_erasures, [fact]

    def and_then_forget(*stores):
        repeat_erasures(*stores)
        with Memory.open(project=cli.folder) as memory:
            while waiting:
                memory.forget(waiting.pop())

    monkeypatch.setattr(erasures, "repeat_erasures", and_then_forget)
    cli.run("restore", kept, "--yes")
    assert cli.believed() == []


def test_a_job_that_always_fails_is_restored_as_failed(cli, kept, monkeypatch):
    cli.run("remember", RULE)
    monkeypatch.setattr(runner, "RETRY_SECONDS", (0, 0, 0))
    with Engine.open() as engine:
        runner.queue(engine, OWNER, engine.gate.workspaces(OWNER)[0], "read")
        cli.run("backup", kept)
        cli.run("restore", kept, "--yes")
        runner.work(engine, OWNER)
        assert [job.state for job in runner.list_jobs(engine, OWNER)] == ["failed"]


@pytest.mark.parametrize("damage", ["payloads/000002", "packages/000001.json", "manifest.json", "missing"])
def test_a_damaged_backup_changes_nothing(cli, kept, damage):
    cli.run("remember", RULE)
    bundle = Path(cli.json("backup", kept)["place"])
    cli.run("remember", SECRET)
    if damage == "missing":
        (bundle / "payloads/000001").unlink()
    else:
        (bundle / damage).write_bytes((bundle / damage).read_bytes()[:-5] + b"12345")
    assert "is damaged" in cli.run("restore", bundle, "--yes", code=1).stderr and len(cli.believed()) == 2


def test_a_store_that_cannot_be_read_is_set_aside_and_another_store_is_left_alone(cli, kept, store_folder):
    cli.run("remember", RULE)
    cli.run("backup", kept)
    (store_folder / "rotulus.db").write_bytes(b"not a database" * 500)
    cli.run("backup", kept, code=1)
    assert len(list(kept.iterdir())) == 1
    assert Path(cli.json("restore", kept, "--yes")["set_aside"]).exists() and cli.believed() == [RULE]
    shutil.rmtree(store_folder)
    cli.run("remember", SECRET)
    assert "another store" in cli.run("restore", kept, "--yes", code=1).stderr and cli.believed() == [SECRET]


def test_a_sqlite_backup_restores_into_postgresql(cli, kept, postgres, monkeypatch):
    cli.run("remember", RULE)
    cli.run("backup", kept)
    monkeypatch.setenv("ROTULUS_DATABASE_URL", postgres)
    cli.run("restore", kept)
    cli.run("remember", SECRET)
    assert len(cli.believed()) == 2 and cli.json("search", "ledger") and cli.json("verify")["ok"]
