import fnmatch
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import psycopg
import pytest

from rotulus import Memory, Turn
from rotulus.core.engine import OWNER, Engine
from rotulus.core.store.backend import Allowed, Clause
from rotulus.core.store.index_entries import partition
from rotulus.core.store.postgres import lexical, migrations, purge, selections
from rotulus.core.store.postgres import session as postgres_session
from rotulus.core.store.postgres.backend import PostgresBackend
from rotulus.core.store.postgres.rewrite import Blocked, Rewriter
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
    for name, conversation, count, side in (("big", "c", 2000, 1), ("big", "few", 40, -1), ("small", "c", 40, -1)):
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
        for name, only in (
            ("big", TURNS),
            ("big", TURNS._replace(parent="few")),
            ("small", TURNS),
        ) * 2:  # the second time, a process has kept what it learned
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


def test_the_lexical_index_follows_any_changes_across_its_chunks(postgres, monkeypatch):
    monkeypatch.setattr(lexical, "CHUNK_NUMBERS_MAX", 4)
    chance, held = random.Random(0), {}
    numbers = [*range(1, 60), *range(2**32 - 3, 2**32 + 9), 2**40]

    def check(session):
        for words in (["ab"], ["ab", "c"], ["a*"], ["a*", "c"], ["absent"]):
            wanted = [n for n in sorted(held) if all(fnmatch.filter(held[n].split(), word) for word in words)]
            assert lexical.Lexical(session).matching([["1t" + word for word in words]]).tolist() == wanted

    with closing(PostgresBackend(postgres)) as backend:
        for _ in range(12):
            with backend.write(1) as session:
                for number in chance.choices(numbers, k=25):
                    session.unindex(number, "1t", held.pop(number, ""))
                    if chance.random() < 0.7:
                        held[number] = " ".join(chance.choices(["ab", "ac", "c"], k=2))
                        session.index(number, "1t", held[number])
                many = ["ab", *map(str, range(20))]
                assert session.frequencies(["1t"], many, None)[0] == sum("ab" in terms for terms in held.values())
                session.index(99, "1t", "kept")
                session.run("SAVEPOINT tried")
                session.index(98, "1t", "ab")
                session.run("ROLLBACK TO SAVEPOINT tried")
                assert session.frequencies(["1t"], ["kept"], None) == [1]
            with backend.read() as session:
                check(session)


def allowing(test):
    return Allowed(1, Clause(test), Clause(test), None)


def test_a_count_that_is_taken_from_a_sample_misses_no_rare_reader(postgres, store_folder, monkeypatch):
    monkeypatch.setenv("ROTULUS_DATABASE_URL", postgres)
    monkeypatch.setattr(postgres_session, "_COUNTED_RECORDS_MAX", 10)
    monkeypatch.setattr(postgres_session, "_SAMPLED_RECORDS", 40)
    with Memory.open(store_folder, workspace="shop") as memory:
        memory.add_conversation("c", [Turn(id=str(n), speaker="a", text=f"crate {n}") for n in range(120)])
    with closing(PostgresBackend(postgres)) as backend, backend.read() as session:
        [one], [half] = (
            session.frequencies([partition(1, "turn")], ["crate"], allowing(test))
            for test in ("r.position = 7", "r.position < 60")
        )
        assert one == 1 and 54 <= half <= 66
        oldest = session.matching([partition(1, "turn")], [["crate"]], "r.position", allowing("r.position < 3"), 2)
        assert oldest == [(2,), (1,)]


@pytest.fixture
def copied(postgres, store_folder, monkeypatch):
    """A store whose `bodies` and `jobs` count as too large to be locked while they are rewritten."""
    monkeypatch.setenv("ROTULUS_DATABASE_URL", postgres)
    monkeypatch.setattr(purge, "VACUUMED_BYTES_MAX", 0)
    monkeypatch.setattr(purge, "_TABLES", ("bodies", "jobs"))
    with Memory.open(store_folder, workspace="shop") as memory:
        yield memory


def test_others_read_and_write_while_a_table_is_rewritten(copied, postgres, cli, monkeypatch):
    old, doomed = copied.remember("CI is Jenkins"), copied.remember("The vault is called Quokka.")
    sql(postgres, "GRANT SELECT ON rotulus.bodies TO PUBLIC")
    described = """SELECT array_agg(indexdef ORDER BY indexdef),
        has_table_privilege('public', 'rotulus.bodies', 'SELECT') FROM pg_indexes WHERE schemaname LIKE 'rotulus%'"""
    before, catch_up, written = sql(postgres, described), Rewriter._catch_up, []

    def after_each_catch_up(rewriter, table, *given):
        changed = catch_up(rewriter, table, *given)
        if table == "bodies" and len(written) < 2:  # the second write is left for the exchange itself
            written.append(copied.remember(["CI is now Buildkite", "Refunds need approval."][len(written)]))
            assert copied.search("Buildkite")
        return changed

    monkeypatch.setattr(Rewriter, "_catch_up", after_each_catch_up)
    copied.forget(doomed.id)
    assert {fact.id for fact in copied.facts()} == {fact.id for fact in written} != {old.id}
    assert len(written) == 2 and sql(postgres, described) == before and cli.json("verify")["ok"]


def test_a_purge_that_was_cut_off_is_finished_by_the_next(copied, postgres, monkeypatch):
    fact, leftovers = copied.remember("The vault is called Quokka."), "FROM pg_namespace WHERE nspname ~ 'rotulus_'"
    with monkeypatch.context() as patch:
        patch.setattr(Rewriter, "_catch_up", Mock(side_effect=Blocked))
        copied.forget(fact.id)
    kept = copied.remember("Refunds need approval.")
    assert sql(postgres, f"SELECT count(*) {leftovers}") == [(1,)]
    with Engine.open() as engine:
        assert engine.gate.purge()
    assert sql(postgres, f"SELECT count(*) {leftovers}") == [(0,)] and [one.id for one in copied.facts()] == [kept.id]


def test_a_table_with_an_operators_view_keeps_it(copied, postgres):
    sql(postgres, "CREATE VIEW rotulus.report AS SELECT count(*) FROM rotulus.bodies")
    copied.forget(copied.remember("The vault is called Quokka.").id)
    assert sql(postgres, "SELECT * FROM rotulus.report")
    assert sql(postgres, "SELECT 1 FROM rotulus.meta WHERE name = 'purge-due'") == []


def test_a_kept_selection_takes_in_later_records_and_is_dropped_with_its_history(postgres, store_folder, monkeypatch):
    monkeypatch.setenv("ROTULUS_DATABASE_URL", postgres)
    cache, condition = {}, Clause("r.workspace = 1 AND r.parent = ?", ("few",))

    def selected_and_meeting():
        with backend.read() as session:
            found = selections.selected(session, cache, 1, condition), selections.numbers_where(session, condition)
        return [numbers.tolist() for numbers in found]

    with Memory.open(store_folder, workspace="shop") as memory, closing(PostgresBackend(postgres)) as backend:
        for name, ref in (("many", "1"), ("few", "2"), ("few", "3")):
            memory.add_conversation(name, [Turn(id=ref, speaker="a", text="crate")])
            selected, meeting = selected_and_meeting()
            assert selected == meeting
        assert len(meeting) == 2
        sql(postgres, "UPDATE rotulus.events SET id = 'restored'; UPDATE rotulus.records SET parent = 'few'")
        selected, meeting = selected_and_meeting()
        assert selected == meeting and len(meeting) == 3
