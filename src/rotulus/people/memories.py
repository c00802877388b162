"""Memories about a person: facts like any other, read with their versions and relations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rotulus.core.access.transactions import ReadTransaction, group_keys
from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.people import About
from rotulus.core.values.records import BELIEVED, FACTS, RETIRED, Filter, Record, State
from rotulus.core.values.time import Instant, to_datetime
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts import service as facts

VERSIONS_MAX = 1000
RELATED_MAX = 100
_SHOWN = (*BELIEVED, *RETIRED, State.DISPUTED)


@dataclass(frozen=True, kw_only=True)
class Remembered:
    id: str
    text: str
    aspect: str  # attribute, preference, relationship, plan, event or note
    subject: str
    state: str
    static: bool
    inferred: bool
    latest: bool  # nothing has replaced it
    expired: bool  # its time has passed, or it was forgotten without being erased
    expires: datetime | None
    reason: str  # why it expires, if a caller said
    version: int
    parent: str | None  # the version before it
    root: str | None  # the first version, if that is another
    at: datetime  # when it was said
    created_at: datetime
    updated_at: datetime
    sources: tuple[str, ...]  # the documents and conversations that state it
    metadata: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Related:
    relation: str  # updates, extends or derives
    place: str  # parent: what this one came from; child: what came from it; sibling: what shares its parent
    memory: Remembered


def get(engine: Engine, principal: Principal, workspace: Workspace, memory_id: str) -> Remembered:
    with engine.gate.read(principal, workspace) as reading:
        return view_memories(reading, [find(reading, memory_id)], engine.clock())[0]


def get_many(engine: Engine, principal: Principal, workspace: Workspace, ids: Sequence[str]) -> dict[str, Remembered]:
    """The memories with these ids. Ids of other records are ignored."""
    with engine.gate.read(principal, workspace) as reading:
        records = [
            record for record in (reading.records.get(one, FACTS) for one in ids) if record and record.fact.about
        ]
        return {one.id: one for one in view_memories(reading, records, engine.clock())}


def list_memories(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    *,
    limit: int,
    offset: int = 0,
    only: Filter = FACTS,
    source: str = "",
    expired_too: bool = False,
    replaced_too: bool = False,
    by_update: bool = False,
    oldest_first: bool = False,
) -> tuple[list[Remembered], int]:
    """One page, newest first, and how many there are in all. `only` narrows by metadata."""
    if limit < 0 or offset < 0:
        raise InvalidInput("A limit or an offset cannot be negative.", hint="Count from 0.")
    only = only._replace(
        states=(*BELIEVED, *[State.STALE] * expired_too, *[State.SUPERSEDED, State.DISPUTED] * replaced_too)
    )
    group_key, now = group_keys.from_source(source) if source else group_keys.ALL, engine.clock()
    live = None if expired_too else now
    with engine.gate.read(principal, workspace) as reading:
        numbers = reading.memories.numbers(
            group_key, only, live, limit=limit, offset=offset, by_change=by_update, oldest_first=oldest_first
        )
        records = reading.records.numbered(numbers)
        return view_memories(reading, [records[n] for n in numbers], now), reading.memories.count(group_key, only, live)


def counts(engine: Engine, principal: Principal, workspace: Workspace, sources: Sequence[str]) -> dict[str, int]:
    """How many current memories each document or conversation states. The empty name counts the workspace's."""
    only, now = Filter(states=BELIEVED), engine.clock()
    with engine.gate.read(principal, workspace) as reading:
        return {
            source: reading.memories.count(group_keys.from_source(source) if source else group_keys.ALL, only, now)
            for source in sources
        }


def related(
    engine: Engine, principal: Principal, workspace: Workspace, memory_id: str, limit: int = RELATED_MAX
) -> list[Related]:
    """Up to `limit` each of its parents, children and siblings, nearest first."""
    with engine.gate.read(principal, workspace) as reading:
        record = find(reading, memory_id)
        basis = reading.records.get(_about(record).basis) if _about(record).basis else None
        successor = reading.records.get(record.successor) if record.successor else None
        parents = [("updates", one) for one in _earlier(reading, [record])[record.id]]
        places = {
            "parent": parents + ([(_relation(record), basis)] if basis else []),
            "child": ([("updates", successor)] if successor else []) + _built_on(reading, record, limit),
            "sibling": [one for one in _built_on(reading, basis, limit + 1) if one[1].id != record.id] if basis else [],
        }
        found = [(place, *one) for place, ones in places.items() for one in ones[:limit] if one[1].fact.about]
        shown = view_memories(reading, [other for _, _, other in found], engine.clock())
    return [Related(relation=how, place=place, memory=one) for (place, how, _), one in zip(found, shown, strict=True)]


def find(reading: ReadTransaction, memory_id: str) -> Record:
    try:
        record = facts.find(reading, memory_id)
    except NotFound:
        record = None
    if record is None or record.fact.about is None:
        raise NotFound(f"There is no memory {memory_id[:40]!r} here.", hint="`rotulus memories list` shows the ids.")
    return record


def view_memories(reading: ReadTransaction, records: Sequence[Record], now: Instant) -> list[Remembered]:
    earlier, changed = _earlier(reading, records), reading.memories.changed_at([record.id for record in records])
    return [_view(record, earlier[record.id], changed[record.id], now) for record in records]


def _view(record: Record, earlier: Sequence[Record], changed: Instant, now: Instant) -> Remembered:
    about, expires = _about(record), record.fact.expires
    expired = expires is not None and expires <= now
    return Remembered(
        id=record.id,
        text=record.text,
        aspect=about.aspect.value,
        subject=record.fact.subject,
        state=(State.STALE if expired and record.state in BELIEVED else record.state).value,
        static=about.static,
        inferred=about.inferred,
        latest=record.state is not State.SUPERSEDED,
        expired=expired,
        expires=None if expires is None else to_datetime(expires),
        reason=about.reason,
        version=len(record.periods) + sum(len(one.periods) for one in earlier),
        parent=earlier[0].id if earlier else None,
        root=earlier[-1].id if earlier else None,
        at=to_datetime(record.valid_from),
        created_at=to_datetime(record.recorded_at),
        updated_at=to_datetime(changed),
        sources=about.sources,
        metadata=dict(record.metadata),
    )


def _earlier(reading: ReadTransaction, records: Sequence[Record]) -> dict[str, list[Record]]:
    """For each, the versions before it, nearest first."""
    before, asked, front = dict[str, Record](), set[str](), [record.id for record in records]
    for _ in range(VERSIONS_MAX):
        asked.update(front)
        found = reading.records.numbered(reading.memories.replaced_by(front)).values()
        before |= {one.successor: one for one in sorted(found, key=lambda one: one.valid_from)}
        if not (front := [one.id for one in found if one.id not in asked]):
            break
    chains: dict[str, list[Record]] = {}
    for record in records:
        chain, step = dict[str, Record](), before.get(record.id)
        while step and step.id not in chain and step.id != record.id:
            chain[step.id], step = step, before.get(step.id)
        chains[record.id] = list(chain.values())
    return chains


def _built_on(reading: ReadTransaction, record: Record, limit: int) -> list[tuple[str, Record]]:
    numbers = reading.memories.numbers(group_keys.based_on(record.id), Filter(states=_SHOWN), limit=limit)
    return [(_relation(one), one) for one in reading.records.numbered(numbers).values()]


def _relation(record: Record) -> str:
    return "derives" if _about(record).inferred else "extends"


def _about(record: Record) -> About:
    if record.fact.about is None:
        raise TypeError(f"{record.id} is not a memory")
    return record.fact.about
