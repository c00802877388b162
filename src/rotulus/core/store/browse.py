"""Reads for people who look through a workspace. Each costs what it returns, however much the workspace holds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from zlib import crc32

from rotulus.core.store.backend import Clause, Session
from rotulus.core.store.index_entries import KIND
from rotulus.core.store.records import Records
from rotulus.core.store.scope import Scope, condition
from rotulus.core.values.claims import FactKind
from rotulus.core.values.records import (
    BELIEVED,
    FACTS,
    RETIRED,
    Classification,
    Filter,
    Record,
    RecordKind,
    Space,
    State,
)
from rotulus.core.values.time import Instant

# Groups of facts, as keys in `mentions`. A ranked group's key ends with the fact's rank, so a range reads the best.
STACK, COMMANDS, SAID, REPLACED = "rank stack ", "rank command ", "rank said ", "rank replaced "
HELD = "held for approval"
AWAITING = "awaiting approval"  # the held facts that approval would publish
_LAPSES = "candidate lapses "  # followed by the time from which it needs no review
_RETURNED = "periods several"
_END = 1 << 62


def group_keys(record: Mapping[str, Any]) -> Iterator[str]:
    """The keys of the groups that a fact is listed in, from its stored JSON. They are the same in every store."""
    detail, (space, visibility, classification) = record["detail"], record["label"]
    if len(record["periods"]) > 1:
        yield _RETURNED
    yield from lapse_keys(record)
    if visibility != "workspace" or classification == Classification.PERSONAL:
        return
    if detail.get("held") or detail.get("unmerged"):
        if record["state"] in BELIEVED:
            yield HELD
            if space in (Space.COMMUNITY, Space.PUBLIC) and not has_private_text(record["text"]):
                yield AWAITING
        return
    group, worth = {"stack": STACK, "command": COMMANDS}.get(detail["kind"], SAID), detail.get("salience", 0.5)
    if record["state"] in BELIEVED:
        worth = 2 if detail.get("pinned") else worth * (detail.get("confidence", 0) if group == SAID else 1)
        age = _END - detail.get("affirmed_at", 0)
        yield f"{group}{max(2000 - round(worth * 1000), 0):04}{age >> 36:07x}{crc32(record['key'].encode()):08x}"
    elif record["state"] == State.SUPERSEDED and group == STACK:
        yield f"{REPLACED}{_END - (record['periods'][-1][1] or 0):016x}{crc32(record['key'].encode()):08x}"


def has_private_text(text: str) -> bool:
    """Whether it has a path in a home folder, or had a secret. No approval shares such a fact."""
    from rotulus.core.text import home_paths
    from rotulus.core.text.secrets import REDACTED

    return REDACTED in text or bool(home_paths.HOME.search(text))


def lapse_keys(record: Mapping[str, Any]) -> list[str]:
    """A candidate needs no review once it has expired, has lost its anchor, or is only in a teammate's code."""
    detail = record["detail"]
    if (record["kind"], record["state"]) != (RecordKind.FACT, State.CANDIDATE):
        return []
    if not detail.get("confidence") or any(holds is False for _, holds, *_ in detail.get("checks", ())):
        return [f"{_LAPSES}{0:016x}"]
    return [f"{_LAPSES}{max(detail['expires'], 0):016x}"] if detail.get("expires") else []


class BrowseQueries:
    def __init__(self, session: Session, scope: Scope) -> None:
        self._session, self._scope, self._records = session, scope, Records(session, scope)
        self._here = scope.workspace.number

    def totals(self) -> Counter[tuple[RecordKind, State]]:
        found = Counter[tuple[RecordKind, State]]()
        values: Sequence[object]
        if self._scope.leased:
            sql, values = "SELECT kind, state, visibility, records FROM totals WHERE workspace = ?", (self._here,)
        else:
            allowed = condition(self._scope, Filter())
            sql = f"SELECT r.kind, r.state, r.visibility, count(*) FROM records r WHERE {allowed.sql}"
            sql, values = f"{sql} GROUP BY r.kind, r.state, r.visibility", allowed.values
        for kind, state, visibility, count in self._session.rows(sql, values):
            if self._scope.sees(visibility):
                found[RecordKind(kind), State(state)] += count
        return found

    def latest(self, only: Filter, limit: int, offset: int = 0, fact_kind: FactKind | None = None) -> list[Record]:
        """Records by the start of their valid time, newest first."""
        allowed, most = condition(self._scope, only, lead=False), limit + offset
        if fact_kind:
            of_kind = "EXISTS (SELECT 1 FROM mentions k WHERE k.workspace = ? AND k.entity = ? AND k.record = r.number)"
            if len(few := self._on(KIND + fact_kind, allowed, 20 * most)) < 20 * most:
                return self._in_order([number for _, number in sorted(few, reverse=True)[offset:most]])
            allowed = Clause(f"{allowed.sql} AND {of_kind}", (*allowed.values, self._here, KIND + fact_kind))
        sql = (
            "SELECT r.valid_from, r.number FROM records r WHERE r.workspace = ? AND r.kind = ? AND r.state = ?"
            f" AND r.valid_from <= ? AND {allowed.sql} ORDER BY r.valid_from DESC, r.number DESC LIMIT {most:d}"
        )
        until = _END if only.as_of is None else only.as_of
        found = set() if only.as_of is None else set(self._on(_RETURNED, allowed, most))
        for kind, state in self.totals():
            if kind in (only.kinds or RecordKind) and state in (only.states or State):
                found.update(self._session.rows(sql, (self._here, kind, state, until, *allowed.values)))
        return self._in_order([number for _, number in sorted(found, reverse=True)[offset:most]])

    def retired(self, limit: int, offset: int = 0) -> list[Record]:
        """The facts that ended last, first."""
        allowed = condition(self._scope, FACTS._replace(states=RETIRED), lead=False)
        sql = (
            f"SELECT r.number FROM records r WHERE r.workspace = ? AND r.valid_to IS NOT NULL AND {allowed.sql}"
            f" ORDER BY r.valid_to DESC, r.number DESC LIMIT {limit:d} OFFSET {offset:d}"
        )
        return self._in_order([number for (number,) in self._session.rows(sql, (self._here, *allowed.values))])

    def best(self, group: str, limit: int) -> list[Record]:
        """The first facts of a ranked group."""
        allowed = condition(self._scope, FACTS, lead=False)
        sql = (
            "SELECT m.record FROM mentions m CROSS JOIN records r WHERE m.workspace = ? AND m.entity BETWEEN ? AND ?"
            f" AND r.number = m.record AND {allowed.sql} ORDER BY m.entity LIMIT {limit:d}"
        )
        rows = self._session.rows(sql, (self._here, f"{group}0", f"{group}g", *allowed.values))
        return self._in_order([number for (number,) in rows])

    def lapsed_candidates(self, now: Instant) -> set[str]:
        """The ids of the candidates that need no review any more."""
        allowed = condition(self._scope, FACTS, lead=False)
        sql = (
            "SELECT r.id FROM mentions m CROSS JOIN records r WHERE m.workspace = ? AND m.entity BETWEEN ? AND ?"
            f" AND r.number = m.record AND {allowed.sql}"
        )
        rows = self._session.rows(sql, (self._here, f"{_LAPSES}0", f"{_LAPSES}{now:016x}", *allowed.values))
        return {record_id for (record_id,) in rows}

    def count_lapsed(self, now: Instant) -> int:
        return self._count_between(f"{_LAPSES}0", f"{_LAPSES}{now:016x}")

    def count_in(self, group: str) -> int:
        return self._count_between(group, group)

    def numbers_in(self, group: str, only: Filter, limit: int) -> list[int]:
        """The numbers of the newest records that are listed under this key, newest first."""
        return [number for _, number in self._on(group, condition(self._scope, only, lead=False), limit)]

    def _count_between(self, first: str, last: str) -> int:
        """Of facts. For a reader from whom nothing is hidden, it reads the index alone."""
        sql = "SELECT count(*) FROM mentions m WHERE m.workspace = ? AND m.entity BETWEEN ? AND ?"
        values: tuple[object, ...] = (self._here, first, last)
        if self._scope != Scope(self._scope.workspace, None):
            allowed = condition(self._scope, FACTS, lead=False)
            sql += f" AND EXISTS (SELECT 1 FROM records r WHERE r.number = m.record AND {allowed.sql})"
            values += tuple(allowed.values)
        return int(self._session.rows(sql, values)[0][0])

    def revised_since(self, at: Instant) -> list[Record]:
        """The facts that were added or revised later than this, oldest first."""
        allowed = condition(self._scope, FACTS, lead=False)
        sql = f"SELECT r.number FROM records r WHERE r.workspace = ? AND r.changed > ? AND {allowed.sql}"
        rows = self._session.rows(sql, (self._here, self._last_event_by(at), *allowed.values))
        return self._in_order(sorted(number for (number,) in rows))

    def chain_end(self) -> str:
        """The ledger's last hash. Hidden records change it too."""
        found = self._session.rows("SELECT hash FROM workspaces WHERE number = ?", (self._here,))
        return bytes(found[0][0]).hex() if found else ""

    def _last_event_by(self, at: Instant) -> int:
        """Binary search, since recorded time never decreases along a chain."""
        ends = self._session.rows("SELECT sequence FROM workspaces WHERE number = ?", (self._here,))
        low, high, found = 1, ends[0][0] if ends else 0, 0
        while low <= high:
            middle = (low + high) // 2
            sql = "SELECT number, at FROM events WHERE workspace = ? AND sequence = ?"
            event = self._session.rows(sql, (self._here, middle))
            if event and event[0][1] <= at:
                low, found = middle + 1, event[0][0]
            else:
                high = middle - 1
        return found

    def _on(self, group: str, allowed: Clause, limit: int) -> list[tuple[Any, ...]]:
        sql = (
            "SELECT r.valid_from, r.number FROM mentions m CROSS JOIN records r WHERE m.workspace = ? AND m.entity = ?"
            f" AND r.number = m.record AND {allowed.sql} ORDER BY m.record DESC LIMIT {limit:d}"
        )
        return self._session.rows(sql, (self._here, group, *allowed.values))

    def _in_order(self, numbers: Sequence[int]) -> list[Record]:
        found = self._records.numbered(numbers)
        return [found[number] for number in numbers]
