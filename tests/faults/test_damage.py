"""A store is damaged. `verify` notices, `doctor` says what to do, and doing just that works."""

import os
import random
import shutil
import sqlite3
from contextlib import closing
from itertools import chain

import pytest
from click.testing import CliRunner
from support.databases import emptied_database
from support.rotulus import files_holding

from rotulus.core.store import maintenance
from rotulus.core.store.postgres.backend import PostgresBackend
from rotulus.core.store.sqlite.backend import SqliteBackend
from rotulus.interfaces.cli.app import app

STATED = "The Wombat queue drains at night."
LAST = "(SELECT max(number) FROM events)"
MOVE = "UPDATE events SET sequence = {1} WHERE sequence = {0}".format
TAMPERINGS = {
    "changed header": (["UPDATE events SET actor = 'eve' WHERE sequence = 5"], "event 5 was changed"),
    "changed payload": (["UPDATE payloads SET body = replace(body, 'night', 'noon')"], "was changed"),
    "broken payload": (["UPDATE payloads SET body = '{' WHERE number IN (1, 5)"], "payload of event 1 was changed"),
    "missing payload": (["DELETE FROM payloads WHERE number = 5"], "payload of event 5 is missing"),
    "missing first": (["DELETE FROM events WHERE sequence = 1"], "event 1 is missing"),
    "missing": (["DELETE FROM events WHERE sequence = 5"], "event 5 is missing"),
    "missing last": ([f"DELETE FROM events WHERE number > {LAST} - 2"], "the chain ends at"),
    "missing all": (["DELETE FROM events"], "the chain ends at event 0"),
    "reordered": ([MOVE(5, 999), MOVE(6, 5), MOVE(999, 6)], "event 5 was changed or moved"),
    "missing workspace": (["DELETE FROM workspaces"], "workspace"),
}
FILE_DAMAGE = {
    "header": lambda data: b"x" * 100 + data[100:],
    "page": lambda data: data[: (at := data.index(b"Wombat") // 4096 * 4096)] + b"\7" * 4096 + data[at + 4096 :],
    "cut short": lambda data: data[: len(data) // 2],
}
FLIPS = int(os.environ.get("FAULT_FLIPS", "0"))  # of random bits, beside those in these words
FLIPPED = (b'"state":"verified"', b'"source":"direct"', b"CREATE TABLE spans", b"attempts ", b'"position":')


@pytest.fixture
def kept(learned, tmp_path):
    """What is known, of which there is a backup."""
    learned.run("remember", STATED)
    learned.run("wiki", "write", "Runbook", "Restart the queue.", "--page-type", "hub")
    learned.run("backup", tmp_path / "backups")
    return known(learned)


@pytest.fixture
def tamper(database, store_folder):
    def run(statements):
        backend = PostgresBackend(database) if database else SqliteBackend(str(store_folder / "rotulus.db"))
        with closing(backend), backend.write(0) as session:
            for statement in statements:
                session.run(statement)

    return run


def known(cli):
    return sorted((fact["text"], fact["state"]) for fact in cli.json("facts", "--all"))


def advice(cli):
    return next(line for line in cli.run("doctor", code=1).stdout.splitlines() if "rotulus re" in line)


@pytest.mark.both_stores
def test_each_tampering_is_noticed_and_a_restore_mends_it(kept, cli, tamper, tmp_path):
    for name, (statements, told) in TAMPERINGS.items():
        tamper(statements)
        assert told in cli.run("verify", code=1).stderr, name
        assert "rotulus restore FOLDER" in advice(cli), name
        assert "The ledger is damaged" in cli.run("rebuild", code=1).stderr, name
        cli.run("restore", tmp_path / "backups", "--yes")
        assert known(cli) == kept, name
    cli.run("doctor")


def test_a_large_store_has_its_chains_checked_too(kept, cli, tamper, monkeypatch):
    monkeypatch.setattr(maintenance, "REPLAYED_EVENTS_MAX", 5)
    assert "`rotulus verify` also" in cli.run("doctor").stdout
    tamper(TAMPERINGS["reordered"][0])
    assert "rotulus restore FOLDER" in advice(cli)


def test_a_restore_over_a_broken_ledger_undoes_no_forgetting(kept, cli, tamper, tmp_path, store_folder):
    cli.run("forget", cli.fact("Quokka")["id"], "--yes")
    tamper(TAMPERINGS["missing"][0])
    cli.run("restore", tmp_path / "backups", "--yes")
    assert files_holding("quokka", store_folder) == []


@pytest.mark.parametrize(
    ("name", "database"),
    [*((name, "sqlite") for name in ("changed header", "broken payload", "missing")), ("reordered", "postgres")],
    indirect=["database"],
)
def test_with_no_backup_an_export_saves_what_was_stated(name, kept, cli, tamper, tmp_path, store_folder, database):
    block = cli.block()
    tamper(TAMPERINGS[name][0])
    assert "`rotulus export --personal FILE`" in advice(cli)
    cli.run("export", "--personal", tmp_path / "saved.jsonl")
    if database:
        emptied_database(os.environ["TEST_DATABASE_URL"], os.environ.get("PYTEST_XDIST_WORKER", "main"))
    else:
        (store_folder / "rotulus.db").rename(store_folder / "old.db")
    cli.run("import", tmp_path / "saved.jsonl")
    cli.run("crystallize")
    assert (known(cli), cli.block()) == (kept, block)
    assert cli.json("wiki", "load", "Runbook")["content"] == "Restart the queue."
    cli.run("doctor")


@pytest.mark.both_stores
def test_a_rebuild_mends_tables_that_differ_from_the_ledger(kept, cli, tamper):
    for statement in ("UPDATE bodies SET body = replace(body, 'night', 'noon')", "UPDATE bodies SET body = '{'"):
        tamper([statement])
        assert "differs from the ledger" in cli.run("verify", code=1).stderr
        assert advice(cli).strip() == "Run: rotulus rebuild"
        cli.run("rebuild")
        assert known(cli) == kept


@pytest.mark.both_stores
def test_a_row_that_is_changed_and_still_well_formed_gives_no_traceback(kept, cli, tamper):
    for old, new in (('"periods":[[', '"periods":[[99999'), ('"recorded_at":', '"recorded_at":99999')):
        tamper([f"UPDATE bodies SET body = replace(body, '{old}', '{new}')"])
        assert "The store is damaged" in cli.run("facts", "--all", code=1).stderr
        cli.run("rebuild")


def test_a_fault_of_the_program_is_not_blamed_on_a_sound_store(kept, cli, monkeypatch):
    monkeypatch.setattr("rotulus.core.views.fact", lambda *_: 1 / 0)
    assert isinstance(CliRunner().invoke(app, ["facts", "--project", str(cli.folder)]).exception, ZeroDivisionError)


def test_a_damaged_file_is_restored_or_learned_anew(kept, cli, tmp_path, store_folder):
    file = store_folder / "rotulus.db"
    for name, damage in FILE_DAMAGE.items():
        file.write_bytes(damaged := damage(file.read_bytes()))
        for command in (["verify"], ["backup", tmp_path / "backups"]):
            assert "is damaged" in (said := cli.run(*command, code=1).stderr) and "draft" not in said, name
        assert "rotulus restore FOLDER" in advice(cli) and file.read_bytes() == damaged, name
        assert "damaged store is at" in cli.run("restore", tmp_path / "backups", "--yes").stdout
        assert known(cli) == kept, name
    file.write_bytes(FILE_DAMAGE["header"](file.read_bytes()))
    assert "rename the file" in advice(cli)
    file.rename(store_folder / "old.db")
    cli.run("crystallize")
    cli.run("review", "--accept", cli.fact("Quokka")["id"])  # a person's approval is in no transcript
    assert known(cli) == [fact for fact in kept if fact[0] != STATED]


def test_a_damaged_log_costs_only_later_writes_and_is_noticed(kept, cli, store_folder, tmp_path, monkeypatch):
    with closing(sqlite3.connect(store_folder / "rotulus.db")) as reader:  # it keeps the log from being folded in
        reader.execute("SELECT count(*) FROM events").fetchall()
        cli.run("remember", "The sky is blue.")
        whole = (store_folder / "rotulus.db-wal").stat().st_size
        cli.run("remember", "The grass is green.")
        shutil.copytree(store_folder, copy := tmp_path / "copy", ignore=shutil.ignore_patterns("*-shm"))
    with open(copy / "rotulus.db-wal", "r+b") as log:
        log.seek(whole + 100)
        log.write(b"rubbish")
    monkeypatch.setenv("ROTULUS_HOME", str(copy))
    assert "acknowledged write" in cli.run("verify", code=1).output
    assert set(known(cli)) - set(kept) == {("The sky is blue.", "active")}


def test_a_changed_bit_gives_no_traceback_and_a_restore_mends_it(kept, cli, store_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(cli.folder)
    file, chance = store_folder / "rotulus.db", random.Random(os.environ.get("FAULT_SEED", "1"))
    data, failures = file.read_bytes(), []
    damaged = [data.replace(words, _flipped(words, len(words) - 2, 1)) for words in FLIPPED]
    damaged.append(data.replace(b"CREATE TABLE grants", b"CREAT\xc5 TABLE grants"))
    used = [at for at, byte in enumerate(data) if byte and at >= 100]
    assert data not in damaged
    for content in chain(damaged, (_flipped(data, at, chance.randrange(8)) for at in chance.sample(used, FLIPS))):
        file.write_bytes(content)
        restore = ["restore", str(tmp_path / "backups"), "--yes"]
        for command in (["facts", "--all"], ["search", "queue"], ["context"], ["verify"], ["doctor"], restore):
            ended = CliRunner().invoke(app, command)
            if not isinstance(ended.exception, SystemExit | None):
                failures.append(f"{command[0]}: {ended.exception!r}")
        if ended.exit_code or known(cli) != kept:
            failures.append(ended.output)
    assert not failures, "\n".join(failures)


def _flipped(data, at, bit):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]
