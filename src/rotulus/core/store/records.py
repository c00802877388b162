"""Reading records, their evidence and their history, within a scope."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rotulus.core.store import codec, index_entries, ledger
from rotulus.core.store.backend import Clause, Session
from rotulus.core.store.scope import Scope, batches, by_metadata, condition, marks
from rotulus.core.text.terms import is_within
from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.events import Event, EventType, LinkKind, Payload
from rotulus.core.values.kinds import KINDS
from rotulus.core.values.records import FACTS, TURNS, Filter, Order, Record, RecordKind, Space, State
from rotulus.core.values.time import Instant

ANY = Filter()
_SORTED_BY = {"created": "r.recorded_at", "updated": "r.changed", "position": "r.position"}


class Revision(NamedTuple):
    at: Instant
    actor: str
    record: Record
    reason: str


class Link(NamedTuple):
    kind: LinkKind
    record: Record
    weight: float


def _audience(record: Record) -> str:
    private_to = record.fact.private_to if record.kind is RecordKind.FACT else ()
    return index_entries.audience(record.label.visibility, private_to)


class Records:
    def __init__(self, session: Session, scope: Scope) -> None:
        self._session, self._scope = session, scope

    def all(self, only: Filter) -> list[Record]:
        """Oldest first."""
        return self._select(only, Clause("TRUE"))

    def get(self, record_id: str, only: Filter = ANY) -> Record | None:
        named = Clause("r.workspace = ? AND r.id = ?", (self._scope.workspace.number, record_id))
        return next(iter(self._numbered(only, named, by_number=True).values()), None)

    def window(self, only: Filter, limit: int = 1 << 62, offset: int = 0, *, newest: bool = False) -> list[Record]:
        """A page of records in the order of insertion, or its reverse, found by the filter's first metadata."""
        allowed = by_metadata(self._scope, only)
        rows = self._session.rows(
            f"SELECT b.body FROM records r JOIN bodies b ON b.number = r.number WHERE {allowed.sql}"
            f" ORDER BY r.number {'DESC' if newest else 'ASC'} LIMIT {limit:d} OFFSET {offset:d}",
            allowed.values,
        )
        return [codec.record_from_json(codec.loads(body)) for (body,) in rows]

    def starting_with(self, prefix: str) -> list[Record]:
        return self._select(ANY, Clause("r.id >= ? AND r.id < ?", (prefix, prefix + "~")), limit=10)

    def numbered(self, numbers: Sequence[int], only: Filter = ANY) -> dict[int, Record]:
        found: dict[int, Record] = {}
        for batch in batches(numbers):
            found |= self._numbered(only, self._session.among("r.number", batch), by_number=True)
        return found

    def with_key(self, kind: RecordKind, key: str, visibility: str) -> Record | None:
        only = Filter(kinds=(kind,), visibility=visibility)
        return next(iter(self._select(only, Clause("r.key = ?", (key,)))), None)

    def keyed(self, only: Filter, key: str) -> list[Record]:
        return self._select(only, Clause("r.key = ?", (key,)))

    def keyed_from(self, kind: RecordKind, prefix: str, visibility: str) -> list[Record]:
        only = Filter(kinds=(kind,), visibility=visibility)
        return self._select(only, Clause("r.key >= ? AND r.key < ?", (prefix, prefix + "\U0010ffff")))

    def keys_held(self, only: Filter, keys: Sequence[str]) -> set[str]:
        allowed, held = condition(self._scope, only), set[str]()
        for batch in batches(keys):
            sql = f"SELECT r.key FROM records r WHERE {allowed.sql} AND r.key IN ({marks(batch)})"
            held.update(key for (key,) in self._session.rows(sql, (*allowed.values, *batch)))
        return held

    def in_slot(self, slot: str, visibility: str, around: Instant, limit: int) -> list[Record]:
        """The facts of a slot that began nearest to a time: up to `limit` before it, and as many after."""
        allowed = condition(self._scope, Filter(visibility=visibility), lead=False)
        sql = f"SELECT r.number FROM records r WHERE r.workspace = ? AND r.slot = ? AND r.slot <> '' AND {allowed.sql}"
        sides = (
            f"SELECT * FROM ({sql} AND r.valid_from {side} ? ORDER BY r.valid_from {order} LIMIT {limit:d}) side"
            for side, order in (("<=", "DESC"), (">", "ASC"))
        )
        values = (self._scope.workspace.number, slot, *allowed.values, around)
        return list(self.numbered([n for (n,) in self._session.rows(" UNION ALL ".join(sides), values * 2)]).values())

    def mentioning(self, entity: str, only: Filter, limit: int) -> list[Record]:
        """The newest records that are listed under this key in `mentions`."""
        allowed = condition(self._scope, only, lead=False)
        sql = (
            "SELECT m.record FROM mentions m CROSS JOIN records r WHERE m.workspace = ? AND m.entity = ?"
            f" AND r.number = m.record AND {allowed.sql} ORDER BY m.record DESC LIMIT {limit:d}"
        )
        numbers = [
            number for (number,) in self._session.rows(sql, (self._scope.workspace.number, entity, *allowed.values))
        ]
        return list(self.numbered(numbers, only).values())

    def latest_mentioning(self, entity: str, only: Filter, limit: int) -> list[int]:
        """The numbers of those that happened last, whenever they were stored."""
        allowed = condition(self._scope, only, lead=False)
        sql = (
            "SELECT m.record FROM mentions m CROSS JOIN records r WHERE m.workspace = ? AND m.entity = ?"
            f" AND r.number = m.record AND {allowed.sql} ORDER BY r.valid_from DESC, m.record DESC LIMIT {limit:d}"
        )
        return [
            number for (number,) in self._session.rows(sql, (self._scope.workspace.number, entity, *allowed.values))
        ]

    def conversations_changed(self, after: int) -> list[str]:
        """The conversations with a turn that was added or revised since the index's `last_change` was `after`."""
        allowed = condition(self._scope, Filter(kinds=(RecordKind.TURN,)), lead=False)
        sql = f"SELECT DISTINCT r.parent FROM records r WHERE r.workspace = ? AND r.changed > ? AND {allowed.sql}"
        rows = self._session.rows(sql, (self._scope.workspace.number, after, *allowed.values))
        return sorted(parent for (parent,) in rows if parent)

    def derived_from(self, source_id: str) -> list[Record]:
        """The records of derived kinds that name this one among their sources."""
        return self.mentioning(index_entries.derived_from(source_id), ANY, 1 << 62)

    def older_than(self, only: Filter, at: Instant) -> list[Record]:
        return self._select(only, Clause("r.valid_from < ?", (at,)))

    def unchanged_since(self, space: Space, at: Instant) -> list[Record]:
        untouched = "r.space = ? AND NOT EXISTS (SELECT 1 FROM events e WHERE e.number = r.changed AND e.at >= ?)"
        return self._select(ANY, Clause(untouched, (space.value, at)))

    def children(self, parent: str, first: int = 0, last: int = 1 << 30) -> list[Record]:
        """A document's chunks, in their order."""
        found = self._select(Filter(parent=parent), Clause("r.position BETWEEN ? AND ?", (first, last)))
        return sorted((record for record in found if record.kind is RecordKind.CHUNK), key=lambda chunk: chunk.position)

    def around(self, record: Record, count: int) -> list[Record]:
        """A turn or a chunk in its place among its neighbours, up to `count` positions away."""
        only = Filter(kinds=(record.kind,), parent=record.parent, visibility=record.label.visibility)
        near = Clause("r.position BETWEEN ? AND ?", (record.position - count, record.position + count))
        return sorted(self._select(only, near), key=lambda one: one.position)

    def ordered(self, only: Filter, order: Order) -> list[Record]:
        allowed, way = condition(self._scope, only), "DESC" if order.descending else "ASC"
        rows = self._session.rows(
            f"SELECT r.number FROM records r WHERE {allowed.sql} AND r.recorded_at > ?"
            f" ORDER BY {_SORTED_BY[order.by]} {way}, r.number {way} LIMIT {order.limit:d} OFFSET {order.offset:d}",
            (*allowed.values, order.after),
        )
        found = self.numbered([number for (number,) in rows])
        return [found[number] for (number,) in rows]

    def next_position(self, parent: str, visibility: str) -> int:
        allowed = condition(self._scope, Filter(parent=parent, visibility=visibility))
        sql = f"SELECT r.position FROM records r WHERE {allowed.sql} ORDER BY r.position DESC LIMIT 1"
        return next((position + 1 for (position,) in self._session.rows(sql, allowed.values)), 0)

    def counts(self, only: Filter) -> Counter[State]:
        allowed = condition(self._scope, only)
        sql = f"SELECT r.state, count(*) FROM records r WHERE {allowed.sql} GROUP BY r.state"
        return Counter({State(state): count for state, count in self._session.rows(sql, allowed.values)})

    def evidence(self, record_ids: Sequence[str]) -> dict[str, dict[str, Evidence]]:
        """For each record, its evidence by the id of the event that added it, in the order that it happened.

        A quote from someone else's private conversation is left empty if it says more than its fact.
        """
        allowed, found = condition(self._scope, ANY), list[tuple[str, str, Evidence]]()
        for batch in batches(record_ids):
            rows = self._session.rows(
                "SELECT r.id, e.event, e.body, e.number FROM records r JOIN evidence e ON e.record = r.number"
                f" WHERE {allowed.sql} AND r.id IN ({marks(batch)}) ORDER BY e.number",
                (*allowed.values, *batch),
            )
            for record, event, body, number in rows:
                item = codec.evidence_from_json(codec.loads(body))
                found.append((record, event, item._replace(quote="") if self._is_private(item, number) else item))
        result: dict[str, dict[str, Evidence]] = {record_id: {} for record_id in record_ids}
        for record, event, evidence in sorted(found, key=lambda item: item[2].at):
            result[record][event] = evidence
        return result

    def _is_private(self, item: Evidence, number: int) -> bool:
        """Whether the quote of the evidence with this number must be kept from the reader."""
        if self._scope.actor is None or item.source is not Source.TURN or not item.quote:
            return False
        sql = (
            "SELECT v.actor, b.body FROM evidence e JOIN events v ON v.number = e.number"
            " JOIN bodies b ON b.number = e.record WHERE e.number = ?"
        )
        [(actor, body)] = self._session.rows(sql, (number,))
        if actor == self._scope.actor:
            return False
        record = codec.loads(body)
        if "about" in record["detail"] or is_within(item.quote, record["text"]):
            return False
        return not self.has_conversation(item.origin, actor)

    def has_conversation(self, conversation: str, actor: str, visibility: str = "") -> bool:
        """Whether the reader may see a turn that this actor stored in this conversation."""
        allowed = condition(self._scope, TURNS._replace(visibility=visibility), lead=False)
        sql = (
            "SELECT 1 FROM records r CROSS JOIN events v WHERE r.workspace = ? AND r.parent = ? AND r.parent <> ''"
            f" AND {allowed.sql} AND v.number = r.number AND v.actor = ? LIMIT 1"
        )
        return bool(self._session.rows(sql, (self._scope.workspace.number, conversation, *allowed.values, actor)))

    def evidence_ever(self, record_id: str) -> dict[str, Evidence]:
        """All evidence that a record has had, including what was withdrawn."""
        added = (event for event in self.events(record_id) if event.type == EventType.EVIDENCE_ADDED)
        return {event.id: codec.evidence_from_json(event.payload["evidence"]) for event in added if event.payload}

    def events(self, record_id: str) -> list[Event]:
        return ledger.of_record(self._session, self._scope.workspace, record_id) if self.get(record_id) else []

    def revisions(self, record_id: str) -> list[Revision]:
        """A record's versions, oldest first, without those that this reader may not see."""
        found = [
            Revision(event.at, event.actor, codec.record_from_json(event.payload["record"]), event.payload["reason"])
            for event in self.events(record_id)
            if event.payload and event.type in (EventType.RECORD_ADDED, EventType.RECORD_REVISED)
        ]
        return [revision for revision in found if self._scope.sees(_audience(revision.record))]

    def links(self, record: Record, limit: int, only: Filter = ANY) -> list[Link]:
        """What it replaced and what replaced it, then up to `limit` each of similar facts and those on its entities."""
        successor = self.get(record.successor, only) if record.successor else None
        found = [Link(LinkKind.SUCCESSOR, successor, 1.0)] if successor else []
        earlier = self._select(ANY, Clause("r.successor = ? AND r.successor <> ''", (record.id,)))
        earlier = [other for other in earlier if only == ANY or self.get(other.id, only)]
        found += [Link(LinkKind.PREDECESSOR, other, 1.0) for other in earlier]
        sql = "SELECT other, weight FROM links JOIN records ON number = record WHERE workspace = ? AND id = ?"
        weights = dict[int, float](self._session.rows(sql, (self._scope.workspace.number, record.id)))
        similar = [Link(LinkKind.SIMILAR, other, weights[n]) for n, other in self.numbered(list(weights), only).items()]
        found += sorted(similar, key=lambda link: -link.weight)[:limit]
        entities = record.fact.entities if record.kind is RecordKind.FACT else ()
        sharing = [other for entity in entities for other in self.mentioning(entity, only, limit + 1)]
        found += [Link(LinkKind.ENTITY, other, 1.0) for other in sharing if other.id != record.id][:limit]
        return list({link.record.id: link for link in reversed(found)}.values())[::-1]

    def tombstones(self) -> dict[str, Payload]:
        sql = "SELECT id, visibility, body FROM tombstones WHERE workspace = ?"
        rows = self._session.rows(sql, (self._scope.workspace.number,))
        return {record: codec.loads(body) for record, visibility, body in rows if self._scope.sees(visibility)}

    def runs(self) -> list[tuple[Instant, Instant]]:
        """When each run of `crystallize` that changed something started and ended, oldest first."""
        sql = "SELECT started, at FROM runs WHERE workspace = ? ORDER BY number"
        return [(started, at) for started, at in self._session.rows(sql, (self._scope.workspace.number,))]

    def facts_changed_since(self, at: Instant, after: int) -> list[Record]:
        """Those whose state or period changed. `after` is the index's `last_change` at that time."""
        sql = (
            "SELECT r.number FROM records r WHERE r.workspace = ? AND r.changed > ?"
            " AND EXISTS (SELECT 1 FROM spans c WHERE c.record = r.number AND c.known_from > ?)"
        )
        rows = self._session.rows(sql, (self._scope.workspace.number, after, at))
        return list(self.numbered(sorted(number for (number,) in rows), FACTS).values())

    def _select(self, only: Filter, also: Clause, limit: int | None = None) -> list[Record]:
        return list(self._numbered(only, also, limit).values())

    def _numbered(
        self, only: Filter, also: Clause, limit: int | None = None, *, by_number: bool = False
    ) -> dict[int, Record]:
        allowed = condition(self._scope, only, lead=not by_number)
        rows = self._session.rows(
            "SELECT r.number, b.body FROM records r JOIN bodies b ON b.number = r.number"
            f" WHERE {allowed.sql} AND {also.sql}" + (f" LIMIT {limit:d}" if limit else ""),
            allowed.values + also.values,
        )
        found = {number: codec.record_from_json(codec.loads(body)) for number, body in sorted(rows)}
        if only.known_at is None:
            return found
        rewound = {number: self._as_known(record, only.known_at) for number, record in found.items()}
        return {number: record for number, record in rewound.items() if record}

    def _as_known(self, record: Record, at: Instant) -> Record | None:
        if not KINDS[record.kind].has_history:
            return record
        return next((revision.record for revision in reversed(self.revisions(record.id)) if revision.at <= at), None)
