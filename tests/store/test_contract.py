"""What every backend must do. A new backend joins by adding itself to the `backend` fixture."""

import threading

import pytest

from rotulus.core.access.gate import Gate
from rotulus.core.access.rules import OWNER
from rotulus.core.store import projections
from rotulus.core.store.postgres.backend import PostgresBackend
from rotulus.core.store.sqlite.backend import SqliteBackend
from rotulus.core.values import time
from rotulus.core.values.claims import Evidence, FactKind, Source
from rotulus.core.values.errors import InvalidInput, NotFound, Refused, StoreError
from rotulus.core.values.records import FACTS, PROJECT, FactDetail, Filter, Period, Record, RecordKind, State, new_id
from rotulus.core.values.steps import Voice
from rotulus.core.values.workspaces import Principal

ANY = Filter()
pytestmark = pytest.mark.both_stores


@pytest.fixture
def backend(tmp_path, database):
    opened = PostgresBackend(database) if database else SqliteBackend(str(tmp_path / "store" / "test.db"))
    yield opened
    opened.close()


@pytest.fixture
def gate(backend):
    return Gate(backend, time.now)


@pytest.fixture
def space(gate):
    return gate.workspace(OWNER, "a", create=True)


def fact(text, visibility="workspace", periods=(Period(100),), **detail):  # noqa: B008
    label, detail = PROJECT._replace(visibility=visibility), FactDetail(FactKind.NOTE, "a", "states", "", **detail)
    return Record(new_id(), RecordKind.FACT, text, text, label, State.ACTIVE, "", periods, 0, detail)


def said(quote):
    return Evidence(Source.TURN, "t1", quote, 100, Voice.HUMAN)


def texts(gate, space, only=ANY, principal=OWNER):
    with gate.read(principal, space) as reading:
        return [record.text for record in reading.records.all(only)]


def matching(gate, space, term, principal=OWNER, limit=100):
    with gate.read(principal, space) as reading:
        return sorted(
            r.text for r in reading.records.numbered(list(reading.index.matching([[term]], ANY, limit))).values()
        )


def dump(backend, space):
    with backend.read() as session:
        return sorted(map(repr, projections.dump(session, space.number)))


def busy_history(gate, space):
    with gate.write(OWNER, space) as writing:
        one, two, three = (writing.add(fact(t, entities=("x",)), [said(t)]) for t in ("kiwi", "mango", "quince"))
        writing.link(one.id, {two.id: 0.7, three.id: 0.8})
    with gate.write(OWNER, space) as writing:
        writing.revise(one._replace(state=State.SUPERSEDED, successor=two.id), "replaced")
        writing.change_evidence(two.id, [said("lychee")], list(writing.records.evidence([two.id])[two.id]))
        writing.rewrite_evidence(two.id, lambda item: item._replace(quote=item.quote.replace("lychee", "…")))
        writing.erase(three.id)
        writing.add_tombstone(three.id, three.label, {"key": "k", "gist": None})
        writing.finish_run(1)


def test_a_record_comes_back_as_it_was_written(gate, space):
    with gate.write(OWNER, space) as writing:
        written = writing.add(fact("naïve 订单 'q' \"d\" %s ?")._replace(metadata={"n": [1, None]}), [said("x")])
    with gate.read(OWNER, space) as reading:
        assert reading.records.get(written.id) == written
        assert list(reading.records.evidence([written.id])[written.id].values()) == [said("x")]


def test_a_failed_transaction_leaves_no_event_and_no_record(gate, space):
    with pytest.raises(ZeroDivisionError), gate.write(OWNER, space) as writing:
        writing.add(fact("kiwi"))
        raise ZeroDivisionError
    assert texts(gate, space) == []
    assert gate.verify(OWNER) == (1, 1, [], [])


def test_a_reader_keeps_its_snapshot_while_another_writes(gate, space):
    with gate.read(OWNER, space) as reading:
        assert reading.records.all(ANY) == []
        with gate.write(OWNER, space) as writing:
            writing.add(fact("kiwi"))
        assert reading.records.all(ANY) == []
    assert texts(gate, space) == ["kiwi"]


def test_a_replay_gives_the_same_projections(backend, gate, space):
    busy_history(gate, space)
    live = dump(backend, space)
    gate.rebuild(OWNER)
    assert dump(backend, space) == live
    assert matching(gate, space, "kiwi") == ["kiwi"]
    assert matching(gate, space, "quinc") == []
    assert gate.verify(OWNER)[2:] == ([], [])


@pytest.mark.parametrize(
    ("damage", "fault"),
    [
        ("UPDATE events SET actor = 'mallory' WHERE sequence = 3", "event 3 was changed"),
        ("UPDATE payloads SET body = replace(body, 'kiwi', 'lime')", "payload of event 2 was changed"),
        ("DELETE FROM events WHERE sequence = 3", "event 3 is missing"),
        ("DELETE FROM events WHERE sequence = (SELECT max(sequence) FROM events)", "the chain ends at"),
        ("DELETE FROM payloads WHERE number = 2", "payload of event 2 is missing"),
        ("UPDATE events SET sequence = 1000 WHERE sequence = 2", "event 2 is missing"),
    ],
)
def test_damage_to_the_ledger_is_found_and_never_replayed(backend, gate, space, damage, fault):
    busy_history(gate, space)
    with backend.write(0) as session:
        session.run(damage)
    assert fault in " ".join(gate.verify(OWNER).ledger_faults)
    with pytest.raises(StoreError, match="damaged"):
        gate.rebuild(OWNER)
    assert texts(gate, space) == ["kiwi", "mango"]


def test_a_projection_that_strays_is_found_and_mended(backend, gate, space):
    busy_history(gate, space)
    with backend.write(0) as session:
        session.run("UPDATE records SET state = 'verified'")
    assert gate.verify(OWNER).projection_faults == ["a: the table records differs from the ledger"]
    gate.rebuild(OWNER)
    assert gate.verify(OWNER).projection_faults == []


def test_both_time_axes(gate, space):
    with gate.write(OWNER, space) as writing:
        first = writing.add(fact("kiwi"))
    with gate.write(OWNER, space) as writing:
        writing.revise(first._replace(state=State.STALE, periods=(Period(100, 200), Period(300, 400))), "gone")
    held = {at: texts(gate, space, Filter(as_of=at)) for at in (99, 100, 200, 300, 400)}
    assert held == {99: [], 100: ["kiwi"], 200: [], 300: ["kiwi"], 400: []}
    assert texts(gate, space, Filter(known_at=first.recorded_at - 1)) == []
    with gate.read(OWNER, space) as reading:
        assert reading.records.all(Filter(states=(State.ACTIVE,), as_of=250, known_at=first.recorded_at)) == [first]


@pytest.mark.parametrize("visibility", ["agent:ana", "private:ana", "role:ops", "council:c1", "task:t1"])
def test_a_hidden_record_looks_absent(gate, space, visibility):
    groups = {"roles": frozenset({"ops"}), "councils": frozenset({"c1"}), "tasks": frozenset({"t1"})}
    ana, bo = (
        Principal("ana", workspaces=frozenset("a"), **groups),
        Principal("bo", workspaces=frozenset("a"), roles=frozenset({"c1", "t1"})),
    )
    with gate.write(ana, space) as writing:
        shared = writing.add(fact("kiwi shared", entities=("kiwi",)))
        hidden, *_ = [writing.add(fact(f"kiwi {n}", visibility, entities=("kiwi",)), [said("q")]) for n in range(20)]
        writing.link(shared.id, {hidden.id: 0.9})
    assert len(matching(gate, space, "kiwi", ana)) == 21
    assert matching(gate, space, "kiwi", bo, limit=1) == ["kiwi shared"]
    with gate.read(bo, space) as reading:
        records = reading.records
        assert (records.get(hidden.id), records.revisions(hidden.id), records.links(shared, 5)) == (None, [], [])
        assert records.evidence([hidden.id]) == {hidden.id: {}}
        assert records.counts(FACTS) == {State.ACTIVE: 1}
    with gate.write(bo, space) as writing:
        with pytest.raises(NotFound):
            writing.revise(hidden._replace(label=PROJECT), "taken over")
        with pytest.raises(NotFound):
            writing.erase(hidden.id)
        with pytest.raises(Refused):
            writing.add(fact("planted", visibility))
    assert len(texts(gate, space, principal=ana)) == 21


@pytest.mark.parametrize("visibility", ["", "everyone", "role:", "Workspace", "workspace:x"])
def test_an_unknown_visibility_is_refused_even_for_the_owner(gate, space, visibility):
    with pytest.raises(InvalidInput), gate.write(OWNER, space) as writing:
        writing.add(fact("kiwi", visibility))


def test_a_principal_stays_within_its_credential(gate, space):
    outsider, reader = (
        Principal("bo", workspaces=frozenset("b")),
        Principal("bo", workspaces=frozenset("a"), read_only=True),
    )
    assert gate.workspaces(outsider) == []
    assert gate.workspaces(reader) == [space]
    with pytest.raises(NotFound):
        texts(gate, space, principal=outsider)
    with pytest.raises(Refused), gate.write(reader, space):
        pass
    with pytest.raises(Refused):
        gate.verify(reader)


def test_interleaved_writes_never_cross_workspaces(gate):
    spaces = [gate.workspace(OWNER, name, create=True) for name in ("a", "ab")]

    def write(thread):
        for number in range(25):
            space = spaces[(thread + number) % 2]
            with gate.write(OWNER, space) as writing:
                writing.add(fact(f"kiwi {space.name} {thread} {number}"))

    threads = [threading.Thread(target=write, args=(thread,)) for thread in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for space in spaces:
        assert [text.split()[1] for text in matching(gate, space, "kiwi", limit=500)] == [space.name] * 100
    assert gate.verify(OWNER) == (2, 202, [], [])


def test_a_rehearsal_sees_the_data_and_changes_none(gate, space):
    busy_history(gate, space)
    rehearsal = gate.rehearsal()
    with rehearsal.write(OWNER, space) as writing:
        writing.add(fact("lime"))
    assert texts(rehearsal, space) == ["kiwi", "mango", "lime"]
    rehearsal.close()
    assert texts(gate, space) == ["kiwi", "mango"]
