import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest
from support.rotulus import files_holding

from rotulus import Memory
from rotulus.core.store.sqlite.backend import SqliteBackend
from rotulus.core.store.sqlite.migrations import STEPS
from rotulus.core.values.errors import StoreError

WRITER = """
import sys
from rotulus import Memory
with Memory.open(workspace="busy") as memory:
    for number in range(100):
        memory.remember(f"Worker {sys.argv[1]} handled ticket {number}.")
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_files_are_private_whatever_the_umask(cli, store_folder):
    before = os.umask(0)
    try:
        with Memory.open(workspace="a") as memory:
            memory.remember("Refunds need approval.")
            memory.search("refunds")
            cli.run("config", "set", "context.files", "agents")
            paths = [store_folder, *store_folder.rglob("*")]
            assert {"rotulus.db", "rotulus.db-wal", "config.toml"} <= {path.name for path in paths}
            assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    finally:
        os.umask(before)


def test_eight_processes_write_to_a_new_store_during_a_long_read(store_folder):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(n)], stderr=subprocess.PIPE) for n in range(8)]
    with closing(SqliteBackend(str(store_folder / "rotulus.db"))) as backend, backend.read() as session:
        session.rows("SELECT count(*) FROM records")
        assert [(writer.communicate()[1], writer.returncode) for writer in writers] == [(b"", 0)] * 8
    with Memory.open(workspace="busy") as memory:
        assert len(memory.facts()) == 800


def test_a_newer_store_is_refused_untouched(cli, store_folder):
    path = store_folder / "rotulus.db"
    SqliteBackend(str(path), steps=(*STEPS, "CREATE TABLE later (x)")).close()
    before = path.read_bytes()
    assert "newer Rotulus" in cli.run("remember", "Refunds need approval.", code=1).stderr
    assert path.read_bytes() == before
    assert list(store_folder.iterdir()) == [path]


def test_a_later_step_is_applied_once_and_a_failed_one_not_at_all(memory, store_folder):
    memory.remember("Refunds need approval.")
    path = str(store_folder / "rotulus.db")
    with pytest.raises(StoreError):
        SqliteBackend(path, steps=(*STEPS, "CREATE TABLE later (x);\nNONSENSE"))
    for _ in range(2):
        with (
            closing(SqliteBackend(path, steps=(*STEPS, "CREATE TABLE later (x)"))) as backend,
            backend.read() as session,
        ):
            assert session.rows("SELECT count(*) FROM records") == [(1,)]


def test_another_programs_database_and_a_damaged_file_are_left_alone(cli, store_folder):
    store_folder.mkdir()
    path = store_folder / "rotulus.db"
    with closing(sqlite3.connect(path)) as other:
        other.execute("CREATE TABLE theirs (x)")
    assert "another program" in cli.run("facts", code=1).stderr
    path.write_bytes(b"not a database" * 100)
    assert "rotulus restore" in cli.run("facts", code=1).stderr
    assert path.read_bytes() == b"not a database" * 100


def test_a_purge_that_a_reader_blocks_is_finished_later(cli, store_folder):
    fact = cli.json("remember", "The vault is called zanzibar.")
    backend = SqliteBackend(str(store_folder / "rotulus.db"))
    with backend.read() as session:
        session.rows("SELECT count(*) FROM records")
        assert cli.json("forget", fact["id"], "--yes")["purged"] is False
    cli.run("verify")
    backend.close()
    assert files_holding("zanzibar", store_folder) == []


def test_a_store_with_metadata_verifies(memory, cli):
    memory.remember("Prices are in cents.", metadata={"team": "billing"})
    assert cli.json("verify")["ok"]
