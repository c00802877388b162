"""An acknowledged write is on the disk, a lost one is noticed, and what is copied or restored lacks nothing."""

import os
import shutil
import sqlite3
import stat
from contextlib import closing
from http.client import HTTPConnection
from unittest import mock

import pytest
from support.machines import Machine
from support.rotulus import files_holding
from support.servers import Served

from rotulus import Memory
from rotulus.core.engine import OWNER, Engine
from rotulus.core.home import write_private


@pytest.mark.both_stores
def test_a_write_is_flushed_unless_it_is_derived(database, monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c synchronous_commit=off")
    asking, levels = ("SHOW synchronous_commit", ["on", "off", "on"]) if database else ("PRAGMA synchronous", [2, 1, 2])
    with Engine.open() as engine:
        workspace = engine.gate.workspace(OWNER, "shop", create=True)
        for options, level in zip(({}, {"flush": False}, {}), levels, strict=True):
            with engine.gate.write(OWNER, workspace, **options) as writing:
                assert writing._session.rows(asking) == [(level,)]


@pytest.mark.skipif(os.name == "nt", reason="Windows does not open a folder.")
def test_a_file_is_flushed_and_then_its_name(tmp_path):
    flushed, file = [], tmp_path / "new" / "settings"
    with mock.patch("os.fsync", lambda opened: flushed.append((stat.S_ISDIR(os.fstat(opened).st_mode), file.exists()))):
        write_private(file, "text")
    assert flushed == [(True, False), (False, False), (True, True)]


def test_an_older_copy_is_noticed_until_the_loss_is_accepted_or_restored(cli, store_folder, tmp_path):
    cli.run("remember", "The sky is blue.")
    older = (store_folder / "rotulus.db").read_bytes()
    cli.run("remember", "The grass is green.")
    cli.run("backup", tmp_path / "backups")
    for remedy in (["doctor", "--accept-loss"], ["restore", tmp_path / "backups", "--yes"]):
        (store_folder / "rotulus.db").write_bytes(older)
        assert "acknowledged write" in cli.run("verify", code=1).output
        for colour in ("red", "black", "white", "yellow", "brown"):
            cli.run("remember", f"The {colour} queue is drained nightly.")
        assert "--accept-loss" in cli.run("doctor", code=1).output
        cli.run(*remedy)
        cli.run("verify")


def test_a_store_that_lost_everything_is_noticed_and_one_begun_anew_is_not(cli, store_folder):
    cli.run("remember", "The sky is blue.")
    (store_folder / "rotulus.db").write_bytes(b"")
    cli.run("verify", code=1)
    (store_folder / "rotulus.db").rename(store_folder / "old.db")
    cli.run("remember", "The sky is blue.")
    cli.run("verify")


def test_our_own_maintenance_raises_no_alarm(cli, store_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("ROTULUS_PASSPHRASE", "correct horse battery staple")
    cli.run("remember", "The sky is blue.")
    cli.run("backup", tmp_path / "backups")
    cli.run("export", tmp_path / "export")
    cli.run("remember", "The grass is green.")
    steps = ["restore", tmp_path / "backups", "--yes"], ["import", tmp_path / "export"], ["rebuild"]
    for step in (*steps, ["encrypt", "--passphrase"], ["encrypt", "--off"]):
        cli.run(*step)
        cli.run("verify")
    monkeypatch.setenv("ROTULUS_HOME", str(shutil.copytree(store_folder, tmp_path / "copy")))
    cli.run("verify")


@pytest.mark.parametrize("change", ["records SET kind = 'fct'", "bodies SET body = '[]'", "events SET hash = 'x'"])
def test_a_changed_row_in_a_large_store_gives_no_traceback(cli, store_folder, monkeypatch, change):
    monkeypatch.setattr("rotulus.core.store.maintenance.REPLAYED_EVENTS_MAX", 0)
    cli.run("remember", "The sky is blue.")
    with closing(sqlite3.connect(store_folder / "rotulus.db")) as store, store:
        store.execute(f"UPDATE {change}")
    assert "damaged" in cli.run("verify", code=1).output
    for command in (["facts", "--all"], ["search", "sky"], ["doctor"], ["stats"]):
        cli.run(*command, code=(0, 1))


def test_a_write_whose_reply_is_lost_succeeds_once(store_folder):
    getresponse, losses = HTTPConnection.getresponse, []

    def losing(connection):
        response = getresponse(connection)
        if losses:
            response.read()
            raise losses.pop()
        return response

    with Served() as server, Memory.connect(server.url, server.key()) as memory:
        fact, home = memory.remember("The sky is blue."), memory.add_memory("I live in Lyon.")
        with mock.patch.object(HTTPConnection, "getresponse", losing):
            losses.append(ConnectionResetError())
            moved = memory.update_memory(home.id, "I live in Quimper.")
            assert [one.id for one in memory.memories()] == [moved.id]
            for doomed in (fact, moved):
                losses.append(ConnectionResetError())
                memory.forget(doomed.id)
        assert not losses and not files_holding("Quimper", store_folder)


@pytest.mark.parametrize("is_same_home", [True, False])
def test_a_restore_into_an_empty_store_revives_no_key(cli, store_folder, tmp_path, monkeypatch, is_same_home):
    for name in ("shop", "depot"):
        cli.run("remember", "The sky is blue.", "--workspace", name)
    kept, gone = (cli.json("token", "create", "--actor", name, "--workspace", "shop") for name in ("ana", "bo"))
    cli.run("grant", "add", "shop", "depot")
    cli.run("backup", place := tmp_path / "backups")
    if is_same_home:  # then even a copy that the revocation cannot reach is safe
        place = shutil.copytree(place, tmp_path / "elsewhere")
    cli.run("token", "revoke", gone["id"])
    cli.run("grant", "revoke", "shop", "depot")
    (store_folder / "rotulus.db").unlink() if is_same_home else shutil.rmtree(store_folder)
    cli.run("restore", place)
    with Served() as server:
        server.call(kept["key"], "GET", "facts")
        server.call(kept["key"], "GET", "facts", workspace="depot", status=404)
        server.call(gone["key"], "GET", "facts", status=401)


def test_an_export_carries_the_history_of_a_page(tmp_path):
    ana, bo, file = Machine(tmp_path, "ana"), Machine(tmp_path, "bo"), tmp_path / "export"
    for texts in (["One.", "Two.", "One."], ["Four.", "Five."]):
        for text in texts:
            ana.page("guide", f"# Guide\n\n{text}")
        ana.run("export", file)
        for _ in range(2):
            bo.run("import", file)
    versions = [[(one["version"], one["at"]) for one in who.json("wiki", "versions", "guide")] for who in (ana, bo)]
    assert versions[0] == versions[1] and len(versions[0]) == 5
    assert "Two." in bo.run("wiki", "load", "guide", "--version", "2").output
    bo.run("verify")


def test_an_export_carries_entries_or_says_that_it_does_not(cli, tmp_path):
    cli.run("entry", "write", "note", '{"text": "Quokka"}', "--fact")
    assert "stay out: 1" in cli.run("export", tmp_path / "export").output
    assert "Entries" not in cli.run("export", tmp_path / "export", "--personal").output
    with Memory.open(project=cli.folder) as memory:
        assert "Quokka" in (tmp_path / "export").read_text() and "Quokka" in str(memory.export())


def test_episodes_are_back_after_an_import_and_a_restore(learned, store_folder, tmp_path):
    def episodes():
        return [hit["text"] for hit in learned.json("search", "CI Jenkins Buildkite tests", "--kind", "episode")]

    learned.run("backup", tmp_path / "backups")
    learned.run("forget", learned.fact("write tests first")["id"], "--yes")
    learned.run("export", tmp_path / "export", "--personal")
    before = sorted(episodes())
    learned.run("restore", tmp_path / "backups", "--yes")
    assert before and sorted(episodes()) == before
    shutil.rmtree(store_folder)
    learned.run("import", tmp_path / "export")
    assert sorted(episodes()) == before
