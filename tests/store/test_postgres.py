from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import psycopg
import pytest

from rotulus import Memory, Turn
from rotulus.core.engine import OWNER, Engine
from rotulus.core.store.postgres import migrations
from rotulus.core.store.postgres.backend import PostgresBackend
from rotulus.core.store.postgres.session import PostgresSession
from rotulus.core.values.errors import StoreError
from rotulus.core.values.records import TURNS


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_one_command_moves_a_store(postgres, embeddings, cli, monkeypatch):
    key = cli.json("token", "create", "--actor", "ana", "--workspace", "yard")["key"]
    for text in ("My puppy chewed the sofa.", "CI is Jenkins", "CI is now Buildkite", "The vault is called Quokka."):
        cli.run("remember", text)
    cli.run("forget", cli.fact("Quokka")["id"], "--yes")
    asked = (["facts", "--all"], ["search", "What did the dog destroy?"], ["search", "Jenkins"], ["audit"])
    before = [cli.json(*words) for words in asked]
    assert "ROTULUS_DATABASE_URL" in cli.run("move", code=1).stderr
    monkeypatch.setenv("ROTULUS_DATABASE_URL", postgres)
    cli.run("move")
    assert [cli.json(*words) for words in asked] == before and all(before)
    cli.run("remember", "The vault is called Quokka.", code=1)
    cli.run("remember", "Refunds need approval.", "--workspace", "new")
    assert cli.json("verify")["ok"] and "already holds" in cli.run("move", code=1).stderr
    with Engine.open() as engine:
        assert engine.gate.credentials().principal(key).actor == "ana"


def test_processes_that_start_together_make_one_schema(postgres):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: PostgresBackend(postgres).close(), range(4)))
    assert sql(postgres, "SELECT version FROM rotulus.format") == [(len(migrations.STEPS),)]


def test_a_later_step_is_applied_whole_or_not_at_all_and_a_newer_store_is_refused(postgres):
    with pytest.raises(StoreError):
        PostgresBackend(postgres, steps=[*migrations.STEPS, "CREATE TABLE later (a TEXT); SELECT nonsense"])
    PostgresBackend(postgres, steps=[*migrations.STEPS, "CREATE TABLE later (a TEXT)"]).close()
    with pytest.raises(StoreError, match="newer Rotulus"):
        PostgresBackend(postgres)


def test_connections_that_died_are_replaced_unnoticed(postgres):
    with closing(PostgresBackend(postgres)) as backend:
        with backend.read(), backend.read(), backend.read():
            pass
        others = "datname = current_database() AND pid <> pg_backend_pid()"
        sql(postgres, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
        with backend.write(0) as session:
            assert session.rows("SELECT 1") == [(1,)]


def test_a_database_that_cannot_be_reached_is_named_without_its_password(cli, tmp_path, monkeypatch):
    for url in (
        f"postgresql://ana:hunter2@/shop?host={tmp_path}",
        "postgresql://ana:hunter2@[/shop",
        "mysql://hunter2",
    ):
        monkeypatch.setenv("ROTULUS_DATABASE_URL", url)
        assert "hunter2" not in cli.run("facts", code=1).stderr


@pytest.mark.both_stores
def test_a_filtered_vector_search_fills_its_limit_in_a_large_table(database, store_folder):
    """The allowed vectors all lie on the far side of the query, behind those of another reader and workspace."""
    chance, query = np.random.default_rng(0), np.full(16, 60, np.int8)
    for name, conversation, count, side in (("big", "c", 1800, 1), ("big", "few", 40, -1), ("small", "c", 40, -1)):
        with Memory.open(store_folder, workspace=name) as memory:
            memory.add_conversation(conversation, [Turn(id=str(n), speaker="a", text=f"{n}") for n in range(count)])
        with Engine.open(store_folder) as engine:
            workspace = engine.gate.workspace(OWNER, name, create=False)
            with engine.gate.write(OWNER, workspace) as writing:
                records = writing.records.numbered(writing.index.unembedded("m", TURNS))
                noise = chance.integers(-50, 50, (count, 16), np.int8)
                vectors = zip(records.items(), noise + side * query, strict=True)
                writing.put_vectors("m", {n: (record.text, vector.tobytes()) for (n, record), vector in vectors})
    with Engine.open(store_folder) as engine:
        for name, only in (("big", TURNS), ("big", TURNS._replace(parent="few")), ("small", TURNS)):
            with engine.gate.read(OWNER, engine.gate.workspace(OWNER, name, create=False)) as reading:
                found = reading.index.near("m", query.tobytes(), only, 30)
            sides = {bool(np.frombuffer(vector, np.int8)[0] > 0) for _, _, vector in found}
            assert len(found) >= 30 and sides == {name == "big" and not only.parent}


def test_a_writer_waits_only_for_its_own_workspace_and_not_for_ever(postgres):
    def write(workspace):
        with backend.write(workspace) as session:
            return session.rows("SELECT 1")

    with closing(PostgresBackend(postgres, wait=0.5)) as backend, ThreadPoolExecutor(1) as pool, backend.write(1):
        assert all(pool.submit(write, other).result(30) for other in range(2, 130))
        with pytest.raises(StoreError, match="busy"):
            pool.submit(write, 1).result(30)


def test_a_write_whose_connection_dies_is_made_again_once(postgres, store_folder, monkeypatch):
    monkeypatch.setenv("ROTULUS_DATABASE_URL", postgres)
    index, others = PostgresSession.index, "datname = current_database() AND pid <> pg_backend_pid()"

    def dying(*given):
        monkeypatch.setattr(PostgresSession, "index", index)
        sql(postgres, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
        index(*given)

    with Memory.open(store_folder, workspace="shop") as memory:
        monkeypatch.setattr(PostgresSession, "index", dying)
        memory.remember("Refunds need approval.")
        assert PostgresSession.index is index and [len(fact.evidence) for fact in memory.facts()] == [1]
