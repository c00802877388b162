"""The machine is against it. Each error names its cause and the next step, hooks end with 0, and nothing is lost."""

import json
import sqlite3
import stat
import threading
from contextlib import closing, contextmanager

import click
import pytest
from support.faulty import FROM_THE_START, FULL_DISK
from support.rotulus import Cli, files_holding

from rotulus.core.store.backend import EVERY_WORKSPACE
from rotulus.core.store.postgres.backend import PostgresBackend
from rotulus.core.store.sqlite.backend import SqliteBackend

WRITING = (["remember", "The sky is blue."], ["crystallize"], ["rebuild"])
READING = (["facts"], ["search", "quokka"], ["verify"])
EVENTS = ("SessionStart", "UserPromptSubmit")


@pytest.fixture
def meets(runner, repo):
    """Runs each command, which must fail with these words, and then the hooks."""

    def meet(commands, *words, **options):
        for command in commands:
            ended = runner.run(repo.path, *command, **options)
            assert (ended.code, "Traceback" in ended.output) == (1, False), (command, ended.output)
            assert all(word in ended.output for word in words), (command, ended.output)
        for name in EVENTS:
            event = {"hook_event_name": name, "cwd": str(repo.path), "prompt": "Is Quokka slow?", "session_id": "s"}
            ended = runner.run(repo.path, "hook", "run", "--agent", "codex", stdin=json.dumps(event), **options)
            assert (ended.code, "Traceback" in ended.output) == (0, False), ended.output

    return meet


@contextmanager
def losing_nothing(cli):
    before = cli.json("facts", "--all"), cli.block()
    yield
    assert (cli.json("facts", "--all"), cli.block()) == before
    cli.run("verify")


@contextmanager
def read_only(folder):
    modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def test_a_disk_that_is_full_from_the_start(learned, meets):
    with losing_nothing(learned):
        meets([*WRITING, ["doctor"]], "free space", fault=FULL_DISK, at=FROM_THE_START)


def test_a_read_only_store(learned, meets, store_folder):
    with losing_nothing(learned), read_only(store_folder):
        meets([*WRITING, ["doctor"]], str(store_folder), "writable")


def test_a_home_folder_that_cannot_be_made(history, meets, tmp_path):
    (tmp_path / "closed").mkdir()
    with read_only(tmp_path / "closed"):
        variables = {"ROTULUS_HOME": str(tmp_path / "closed" / "store")}
        meets(WRITING[:2], "Permission denied", "ROTULUS_HOME", variables=variables)


def test_a_read_only_project_does_not_keep_forgotten_text_in_the_store(learned, meets, store_folder):
    forget = ["forget", learned.fact("Quokka")["id"], "--yes"]
    with read_only(learned.folder):
        meets([WRITING[0], forget], "The store has the change", "AGENTS.md", "Permission denied", "crystallize")
    assert files_holding("quokka", store_folder) == []
    learned.run("crystallize")
    assert "Quokka" not in learned.block() and "sky" in learned.block()


def test_a_read_only_place_for_a_backup_or_an_export(learned, meets, tmp_path):
    (closed := tmp_path / "closed").mkdir()
    with losing_nothing(learned), read_only(closed):
        meets([["backup", closed], ["export", closed / "shop.jsonl"]], str(closed), "Permission denied")


def test_a_locked_store_is_still_read_and_backed_up(learned, meets, runner, store_folder, tmp_path):
    with losing_nothing(learned), closing(sqlite3.connect(store_folder / "rotulus.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        meets([WRITING[0], WRITING[2]], "locked", "Another process", wait=0.05)
        for command in (*READING, ["backup", tmp_path / "backups"]):
            assert runner.run(learned.folder, *command, wait=0.05).code == 0, command


@pytest.mark.both_stores
@pytest.mark.only_on("postgres")
def test_a_database_that_is_locked_or_read_only(learned, meets, database):
    with losing_nothing(learned), closing(PostgresBackend(database)) as other, other.write(EVERY_WORKSPACE):
        meets([WRITING[0]], "lock timeout", "Another process", wait=0.05)
    with losing_nothing(learned):
        meets([WRITING[0]], "read-only", "primary", variables={"PGOPTIONS": "-c default_transaction_read_only=on"})


def test_a_repository_is_not_read_without_git(learned, meets, runner, repo, tmp_path):
    without = {"variables": {"PATH": str(tmp_path / "nothing")}}
    repo.commit("Drop the tests", {"package.json": "{}"})
    with losing_nothing(learned):
        meets([["crystallize"], ["doctor"], ["sync", "--remote", tmp_path]], "git", "Install git", **without)
        assert [runner.run(repo.path, *command, **without).code for command in READING] == [0, 0, 0]


def test_a_plain_folder_needs_no_git(runner, tmp_path):
    (folder := tmp_path / "plain").mkdir()
    (folder / "package.json").write_text('{"scripts": {"test": "jest"}, "dependencies": {"fastify": "5"}}')
    without = {"variables": {"PATH": str(tmp_path / "nothing")}}
    for command in (["crystallize"], ["remember", "Always run `npm test` in src/api."], ["check"], ["doctor"]):
        ended = runner.run(folder, *command, **without)
        assert (ended.code, "git could not" in ended.output) == (0, False), ended.output
    assert "Fastify" in Cli(folder).block()
    ended = runner.run(folder, "sync", "--remote", tmp_path, **without)
    assert (ended.code, "Install git" in ended.output) == (1, True), ended.output


@pytest.mark.both_stores
def test_a_command_says_that_it_waits_for_a_lock_and_then_goes_on(cli, database, store_folder, monkeypatch):
    assert "Waiting" not in cli.run("remember", "The grass is green.").stderr
    monkeypatch.setattr("rotulus.core.store.backend.SILENT_WAIT_SECONDS", 0.05)
    other = PostgresBackend(database) if database else SqliteBackend(str(store_folder / "rotulus.db"))
    held, told, echo = threading.Event(), threading.Event(), click.echo

    def hold():
        with closing(other), other.write(EVERY_WORKSPACE):
            held.set()
            told.wait(30)

    def overheard(message=None, **options):
        echo(message, **options)
        told.set()

    monkeypatch.setattr(click, "echo", overheard)
    holder = threading.Thread(target=hold)
    holder.start()
    held.wait()
    assert "Another process is writing" in cli.run("remember", "The sky is blue.").stderr
    holder.join()
    assert "The sky is blue." in cli.believed()
