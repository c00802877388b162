"""What search reads, within a scope: the lexical index and the vectors."""

from collections.abc import Sequence
from typing import NamedTuple

from rotulus.model.records import Filter, RecordKind
from rotulus.store.backend import Session
from rotulus.store.projections import partition
from rotulus.store.scope import Scope, condition


class Totals(NamedTuple):
    records: int
    terms: int


class Index:
    def __init__(self, session: Session, scope: Scope) -> None:
        self._session, self._scope = session, scope

    def totals(self, only: Filter) -> Totals:
        allowed = condition(self._scope, only)
        sql = f"SELECT count(*), coalesce(sum(r.length), 0) FROM records r WHERE {allowed.sql}"
        return Totals._make(self._session.rows(sql, allowed.values)[0])

    def matching(self, groups: Sequence[Sequence[str]], only: Filter, limit: int) -> dict[int, int]:
        """The newest records that have all the terms of any one group: their numbers, and their lengths in terms."""
        partitions = [partition(self._scope.workspace.number, kind) for kind in only.kinds or RecordKind]
        matches, allowed = self._session.matching(partitions, groups), condition(self._scope, only)
        sql = (
            f"SELECT r.number, r.length FROM {matches.sql} m CROSS JOIN records r"
            f" WHERE r.number = m.number AND {allowed.sql} ORDER BY m.number DESC LIMIT {limit:d}"
        )
        return dict(self._session.rows(sql, matches.values + allowed.values))

    def vectors(self, model: str, only: Filter) -> list[tuple[int, bytes]]:
        allowed = condition(self._scope, only)
        sql = (
            "SELECT r.number, v.vector FROM records r JOIN vectors v ON v.record = r.number"
            f" WHERE {allowed.sql} AND v.model = ?"
        )
        return [(number, vector) for number, vector in self._session.rows(sql, (*allowed.values, model))]

    def unembedded(self, model: str, only: Filter) -> list[int]:
        """The records that have no vector of this model, newest first."""
        allowed = condition(self._scope, only)
        sql = (
            f"SELECT r.number FROM records r WHERE {allowed.sql}"
            " AND NOT EXISTS (SELECT 1 FROM vectors v WHERE v.record = r.number AND v.model = ?)"
        )
        return sorted((number for (number,) in self._session.rows(sql, (*allowed.values, model))), reverse=True)
