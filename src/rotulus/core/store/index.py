"""What search reads, within a scope: the lexical index and the vectors."""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import NamedTuple

from rotulus.core.store.backend import Allowed, Clause, Row, Session
from rotulus.core.store.index_entries import partition
from rotulus.core.store.scope import Scope, batches, by_metadata, condition, marks
from rotulus.core.values.records import Filter
from rotulus.core.values.time import Instant

Groups = Sequence[Sequence[str]]  # matches what has all the terms of any one group; a term ending in * is a prefix
_EVER = (1 << 63) - 1
_NARROWED_RECORDS_MIN = 2000  # a smaller workspace is soon gone through
_FEW = 0.25  # of a workspace's records
_WORDED = "(r.length > 0 OR r.kind <> 'entry')"  # a sealed entry or a policy fact has nothing to be found by


class Entry(NamedTuple):
    """A record as ranking sees it."""

    number: int
    seat: int
    kind: str
    state: str
    traits: int
    length: int
    valid_from: Instant
    valid_to: Instant | None
    terms: str  # in order, with a space between them
    vector: bytes | None


class Index:
    def __init__(self, session: Session, scope: Scope) -> None:
        self._session, self._scope = session, scope
        self._known_totals: list[tuple[str, str, str, int]] | None = None

    def total(self, only: Filter) -> int:
        """How many records of these kinds and states the reader may see. The rest of the filter is not applied."""
        return sum(count for _, _, count in self._groups(only, by_state=True))

    def frequencies(self, terms: Sequence[str], only: Filter) -> list[int]:
        """For each term, how many records of these kinds that the reader may see have it."""
        if not terms or not (partitions := self._partitions(only)):
            return [0] * len(terms)
        # Where the reader sees every record of a kind, the index alone is ten times as fast.
        scope = self._scope
        hidden = {partition(scope.workspace.number, kind) for kind, whom, _, _ in self._totals if not scope.sees(whom)}
        tested = [one for one in partitions if one in hidden or (hidden and not scope.leased)]
        counts = []
        if untested := [one for one in partitions if one not in tested]:
            counts.append(self._session.frequencies(untested, terms, None))
        if tested:
            counts.append(self._session.frequencies(tested, terms, self._allowed(Filter(kinds=only.kinds))))
        return [sum(of_term) for of_term in zip(*counts, strict=True)]

    def held(self, terms: Sequence[str], only: Filter) -> list[str]:
        """Those of the terms that some record has."""
        if not terms or not (partitions := self._partitions(only)):
            return []
        return list(compress(terms, self._session.held(partitions, terms, self._allowed(only))))

    def matching(self, groups: Groups, only: Filter, limit: int) -> list[int]:
        """The numbers of the newest records that match."""
        return [number for (number,) in self._matching("r.number", groups, only, limit)]

    def postings(self, groups: Groups, only: Filter, limit: int) -> list[tuple[int, ...]]:
        """The seats and shapes of the newest records that match."""
        return self._matching("r.seat, r.shape", groups, only, limit)

    def newest(self, only: Filter, limit: int) -> list[tuple[int, ...]]:
        """The time, number and seat of the records that happened last."""
        allowed, found = condition(self._scope, only, lead=False), list[tuple[int, ...]]()
        sql = (
            "SELECT r.valid_from, r.number, r.seat FROM records r WHERE r.workspace = ? AND r.kind = ? AND r.state = ?"
            f" AND r.valid_from BETWEEN ? AND ? AND {allowed.sql} AND {_WORDED}"
            f" ORDER BY r.valid_from DESC LIMIT {limit:d}"
        )
        times = (-_EVER if only.since is None else only.since, _EVER if only.until is None else only.until)
        for group in {(kind, state) for kind, state, _ in self._groups(only, by_state=True)}:
            found += self._session.rows(sql, (self._scope.workspace.number, *group, *times, *allowed.values))
        return sorted(found, reverse=True)[:limit]

    def entries(self, seats: Collection[int], only: Filter, model: str) -> list[Entry]:
        allowed, found = condition(self._scope, only, lead=False), list[Entry]()
        for batch in batches(sorted(seats)):
            seated = self._session.among("r.seat", batch)
            sql = (
                "SELECT r.number, r.seat, r.kind, r.state, r.traits, r.length, r.valid_from, r.valid_to, b.terms,"
                " v.vector FROM records r JOIN bodies b ON b.number = r.number"
                " LEFT JOIN vectors v ON v.record = r.number AND v.model = ?"
                f" WHERE r.workspace = ? AND {seated.sql} AND {allowed.sql}"
            )
            values = (model, self._scope.workspace.number, *seated.values, *allowed.values)
            found += map(Entry._make, self._session.rows(sql, values))
        return found

    def terms_of(self, numbers: Sequence[int]) -> dict[int, list[str]]:
        allowed = condition(self._scope, Filter(), lead=False)
        sql = (
            "SELECT r.number, b.terms FROM records r JOIN bodies b ON b.number = r.number"
            f" WHERE r.number IN ({marks(numbers)}) AND {allowed.sql}"
        )
        return {number: terms.split() for number, terms in self._session.rows(sql, (*numbers, *allowed.values))}

    def near(self, model: str, vector: bytes, only: Filter, limit: int) -> list[Row]:
        """Records among which the `limit` nearest to this vector are all but sure to be: seat, shape and vector."""
        return self._session.near(model, vector, self._allowed(only), self.total(only), limit)

    def vectors(self, model: str, numbers: Sequence[int]) -> dict[int, bytes]:
        allowed, found = condition(self._scope, Filter(), lead=False), dict[int, bytes]()
        for batch in batches(numbers):
            numbered = self._session.among("r.number", batch)
            sql = (
                "SELECT r.number, v.vector FROM records r JOIN vectors v ON v.record = r.number"
                f" WHERE {numbered.sql} AND {allowed.sql} AND v.model = ?"
            )
            found.update(self._session.rows(sql, (*numbered.values, *allowed.values, model)))
        return found

    def last_change(self) -> int:
        """Grows whenever a record of the workspace is added or revised."""
        sql = "SELECT max(changed) FROM records WHERE workspace = ?"
        return self._session.rows(sql, (self._scope.workspace.number,))[0][0] or 0

    def changed_after(self, change: int, only: Filter) -> list[int]:
        """The records that were added or revised since `last_change` was `change`."""
        allowed = condition(self._scope, only, lead=False)
        sql = f"SELECT r.number FROM records r WHERE r.workspace = ? AND r.changed > ? AND {allowed.sql}"
        return [n for (n,) in self._session.rows(sql, (self._scope.workspace.number, change, *allowed.values))]

    def unembedded(self, model: str, only: Filter, after: int = 0, limit: int = _EVER) -> list[int]:
        """Of the records that changed since `last_change` was `after`, those with no vector of this model."""
        allowed = condition(self._scope, only, lead=False)
        sql = (
            f"SELECT r.number FROM records r WHERE r.workspace = ? AND r.changed > ? AND {allowed.sql} AND {_WORDED}"
            " AND NOT EXISTS (SELECT 1 FROM vectors v WHERE v.record = r.number AND v.model = ?)"
            f" ORDER BY r.changed DESC LIMIT {limit:d}"
        )
        rows = self._session.rows(sql, (self._scope.workspace.number, after, *allowed.values, model))
        return [number for (number,) in rows]

    def _matching(self, columns: str, groups: Groups, only: Filter, limit: int) -> list[tuple[int, ...]]:
        if not groups or not (partitions := self._partitions(only)):
            return []
        return self._session.matching(partitions, groups, columns, self._allowed(only), limit)

    def _allowed(self, only: Filter) -> Allowed:
        test, way = condition(self._scope, only, lead=False), condition(self._scope, only)
        return Allowed(self._scope.workspace.number, test, way, self._narrowing(only))

    def _narrowing(self, only: Filter) -> Clause | None:
        if (records := sum(count for *_, count in self._totals)) < _NARROWED_RECORDS_MIN:
            return None
        sees_few = self._scope.visibilities is not None and self.total(Filter()) < _FEW * records
        scope = Scope(self._scope.workspace, self._scope.visibilities if sees_few else None)
        narrow = Filter(since=only.since, until=only.until, where=only.where, parent=only.parent)
        if only.metadata:
            return by_metadata(scope, narrow._replace(metadata=only.metadata))
        return condition(scope, narrow) if sees_few or narrow != Filter() else None

    def _partitions(self, only: Filter) -> list[str]:
        return sorted({partition(self._scope.workspace.number, kind) for kind, _, _ in self._groups(only)})

    def _groups(self, only: Filter, *, by_state: bool = False) -> list[tuple[str, str, int]]:
        by_state = by_state and bool(only.states) and only.known_at is None
        return [
            (kind, state, count)
            for kind, visibility, state, count in self._totals
            if self._scope.sees(visibility)
            and (not only.kinds or kind in only.kinds)
            and (not by_state or state in only.states)
        ]

    def changed(self) -> None:
        """Told by a writer, whose next read must not go by the totals from before."""
        self._known_totals = None

    @property
    def _totals(self) -> list[tuple[str, str, str, int]]:
        if self._known_totals is None:  # before Python 3.12, cached_property would make all threads take turns
            sql = "SELECT kind, visibility, state, records FROM totals WHERE workspace = ?"
            self._known_totals = self._session.rows(sql, (self._scope.workspace.number,))
        return self._known_totals
