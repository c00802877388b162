"""Reading memories within a scope. Each is listed under a few group keys in the table `mentions`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rotulus.core.store import codec
from rotulus.core.store.backend import Clause, Session
from rotulus.core.store.index_entries import tag
from rotulus.core.store.scope import Scope, batches, condition, marks
from rotulus.core.values.people import ALWAYS_SALIENCE, CORE_SALIENCE, Aspect
from rotulus.core.values.records import BELIEVED, Filter
from rotulus.core.values.time import Instant

ALL, FORGOTTEN = "memory all", "memory forgotten"
# Only what is believed has the following keys.
CORE, STATIC, DYNAMIC, PREFERENCES = "memory core", "memory static", "memory dynamic", "memory preferences"
ALWAYS = "memory always"
DOUBTED = "memory doubted"  # disputed, by later words
_UNTIL = "memory until "


def from_source(source: str) -> str:
    return f"memory from {tag(source)}"


def based_on(record_id: str) -> str:
    return f"memory on {record_id}"


def family(subject: str, predicate: str) -> str:
    return f"memory of {tag(f'{subject.casefold()} {predicate}')}"


def group_keys(record: Mapping[str, Any]) -> Iterator[str]:
    """Those of a fact, which is given as the ledger has it."""
    detail = record["detail"]
    if (about := detail.get("about")) is None:
        return
    yield ALL
    yield from map(from_source, about.get("sources", ()))
    if basis := about.get("basis"):
        yield based_on(basis)
    if record["state"] not in BELIEVED:
        if about.get("forgotten"):
            yield FORGOTTEN
        elif about.get("doubted"):
            yield from (DOUBTED, family(detail["subject"], detail["predicate"]))
        return
    salience = detail.get("salience", 0)
    yield DYNAMIC if not about.get("static") else CORE if salience >= CORE_SALIENCE else STATIC
    if salience >= ALWAYS_SALIENCE:
        yield ALWAYS
    yield family(detail["subject"], detail["predicate"])
    if about["aspect"] == Aspect.PREFERENCE:
        yield PREFERENCES
    if detail.get("expires") is not None:
        yield _until(detail["expires"])


def _until(at: Instant) -> str:
    return f"{_UNTIL}{max(at, 0):020d}"


class Memories:
    """Given `now`, a method leaves out what has expired by then, whether or not that has been written yet."""

    def __init__(self, session: Session, scope: Scope) -> None:
        self._session, self._scope = session, scope

    def numbers(
        self,
        group_key: str,
        only: Filter,
        now: Instant | None = None,
        *,
        limit: int = 1 << 62,
        offset: int = 0,
        by_change: bool = False,
        oldest_first: bool = False,
    ) -> list[int]:
        found = self._on(group_key, only, now)
        order = f"{'r.changed' if by_change else 'm.record'} {'ASC' if oldest_first else 'DESC'}"
        sql = f"SELECT m.record FROM {found.sql} ORDER BY {order} LIMIT {limit:d} OFFSET {offset:d}"
        return [number for (number,) in self._session.rows(sql, found.values)]

    def count(self, group_key: str, only: Filter, now: Instant | None = None) -> int:
        found = self._on(group_key, only, now)
        return int(self._session.rows(f"SELECT count(*) FROM {found.sql}", found.values)[0][0])

    def newest(self, group_key: str, only: Filter, now: Instant, limit: int) -> list[dict[str, Any]]:
        """As the ledger has them, which is several times quicker than making records of them."""
        found = self._on(group_key, only, now)
        sql = (
            f"SELECT (SELECT b.body FROM bodies b WHERE b.number = m.record) FROM {found.sql}"
            f" ORDER BY m.record DESC LIMIT {limit:d}"
        )
        return list(codec.loads(f"[{','.join(body for (body,) in self._session.rows(sql, found.values))}]"))

    def among(self, numbers: Sequence[int], group_key: str, only: Filter, now: Instant | None) -> list[int]:
        """Those that have the key, newest first."""
        found, kept = self._on(group_key, only, now), list[int]()
        for batch in batches(numbers):
            sql = f"SELECT m.record FROM {found.sql} AND m.record IN ({marks(batch)})"
            kept += [number for (number,) in self._session.rows(sql, (*found.values, *batch))]
        return sorted(kept, reverse=True)

    def due(self, now: Instant) -> list[int]:
        """Those that are still believed, though their time has passed."""
        due = self._due(now)
        return [number for (number,) in self._session.rows(due.sql, due.values)]

    def replaced_by(self, ids: Sequence[str]) -> list[int]:
        allowed, found = condition(self._scope, Filter(), lead=False), list[int]()
        for batch in batches(ids):
            sql = (
                f"SELECT r.number FROM records r WHERE r.workspace = ? AND r.successor IN ({marks(batch)})"
                f" AND r.successor <> '' AND {allowed.sql}"
            )
            found += [n for (n,) in self._session.rows(sql, (self._scope.workspace.number, *batch, *allowed.values))]
        return found

    def changed_at(self, ids: Sequence[str]) -> dict[str, Instant]:
        allowed, found = condition(self._scope, Filter(), lead=False), dict[str, Instant]()
        for batch in batches(ids):
            sql = (
                "SELECT r.id, e.at FROM records r JOIN events e ON e.number = r.changed"
                f" WHERE r.workspace = ? AND r.id IN ({marks(batch)}) AND {allowed.sql}"
            )
            found.update(self._session.rows(sql, (self._scope.workspace.number, *batch, *allowed.values)))
        return found

    def _on(self, group_key: str, only: Filter, now: Instant | None) -> Clause:
        allowed = condition(self._scope, only, lead=False)
        sql = "mentions m CROSS JOIN records r WHERE m.workspace = ? AND m.entity = ? AND r.number = m.record"
        found = Clause(f"{sql} AND {allowed.sql}", (self._scope.workspace.number, group_key, *allowed.values))
        if now is None:
            return found
        due = self._due(now)
        return Clause(f"{found.sql} AND m.record NOT IN ({due.sql})", found.values + due.values)

    def _due(self, now: Instant) -> Clause:
        sql = "SELECT u.record FROM mentions u WHERE u.workspace = ? AND u.entity BETWEEN ? AND ?"
        return Clause(sql, (self._scope.workspace.number, _until(0), _until(now)))
