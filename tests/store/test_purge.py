import random
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from support.rotulus import files_holding

from rotulus import Memory, Turn
from rotulus.core.store.sqlite import files, purge, scrub
from rotulus.people.background_learning import CLOSING_WORKSPACES_MAX, BackgroundLearning


def connect(path):
    connection = files.connect(str(path), None, 30)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = OFF")
    return connection


def run_scrub(path, seconds=5):
    return subprocess.run([sys.executable, "-I", "-S", scrub.__file__, path, str(seconds)], check=False).returncode


def insert_rows(connection, chance, count):
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for _ in range(count):
            word = f"{chance.random()}{chance.choice(['secret', 'public'])}" * chance.choice([1, 2, 9, 300])
            connection.execute("INSERT INTO notes VALUES (?, ?)", (chance.getrandbits(60), word))


@pytest.fixture
def with_leftovers(tmp_path):
    """A database whose file still has deleted words, although `secure_delete` is on."""
    path = tmp_path / "plain" / "notes.db"
    path.parent.mkdir()
    with closing(connect(path)) as connection:
        connection.execute("CREATE TABLE notes (number INTEGER PRIMARY KEY, word TEXT UNIQUE)")
        insert_rows(connection, random.Random(1), 2000)
        connection.execute("DELETE FROM notes WHERE word LIKE '%secret%'")
    assert files_holding("secret", path.parent)
    return path


def test_scrubbing_removes_old_copies_while_another_connection_writes(with_leftovers):
    with closing(connect(with_leftovers)) as connection:
        expected, stop = set(connection.execute("SELECT word FROM notes")), threading.Event()

        def write():
            chance = random.Random(2)
            while not stop.wait(0.001):
                word = f"{chance.random()}later" * chance.choice([1, 9])
                connection.execute("INSERT INTO notes VALUES (?, ?)", (chance.getrandbits(60), word))
                expected.add((word,))

        writer = threading.Thread(target=write)
        writer.start()
        outcome = run_scrub(with_leftovers)
        stop.set()
        writer.join()
        assert outcome == scrub.DONE
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert set(connection.execute("SELECT word FROM notes")) == expected
    assert files_holding("secret", with_leftovers.parent) == []


def test_scrubbing_waits_for_a_reader_of_an_older_state(with_leftovers):
    with closing(connect(with_leftovers)) as reader, closing(connect(with_leftovers)) as writer:
        reader.execute("BEGIN")
        before = reader.execute("SELECT count(*) FROM notes").fetchall()
        insert_rows(writer, random.Random(3), 10)
        assert run_scrub(with_leftovers, 0.1) == scrub.BLOCKED
        assert reader.execute("SELECT count(*) FROM notes").fetchall() == before


def test_a_file_with_other_kinds_of_page_is_not_scrubbed(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; CREATE TABLE notes (word)")
    assert run_scrub(tmp_path / "a.db") == scrub.UNSUITABLE


def test_a_large_store_forgets_without_being_rewritten(memory, cli, store_folder, monkeypatch):
    monkeypatch.setattr(purge, "REWRITTEN_BYTES_MAX", 0)
    monkeypatch.setattr(purge, "_MERGED_PAGES_PER_STEP", 1)
    statements, connect_to_store = [], files.connect

    def traced(*arguments):
        connection = connect_to_store(*arguments)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(files, "connect", traced)
    fact = memory.remember("The vault is called zanzibar.")
    for part in range(6):
        texts = [" ".join(f"w{part}x{number}x{word}" for word in range(30)) for number in range(20)]
        memory.add_conversation(f"c{part}", [Turn(id=text[:9], speaker="Ana", text=text) for text in texts])
    assert cli.json("forget", fact.id, "--yes", "--workspace", "support")["purged"]
    assert sum("'merge'" in statement for statement in statements) > 2
    assert "VACUUM" not in statements
    assert files_holding("anzibar", store_folder) == []
    assert memory.search("w3x4x5")
    assert cli.json("verify")["ok"]


def test_closing_leaves_most_users_turns_queued_and_they_are_learned_later(cli, store_folder, monkeypatch):
    monkeypatch.setattr(BackgroundLearning, "soon", lambda *_: None)
    with Memory.open(store_folder, workspace="app") as memory:
        for user in range(CLOSING_WORKSPACES_MAX + 3):
            said = Turn(id="1", speaker="user", text="I am allergic to peanuts.")
            memory.in_workspace(f"user-{user}").add_conversation("chat", [said])
    with closing(sqlite3.connect(store_folder / "rotulus.db")) as store:
        assert store.execute("SELECT count(*) FROM jobs").fetchone() == (3,)
    with Memory.open(store_folder, workspace="user-0") as memory:
        assert "peanuts" in memory.facts()[0].text
