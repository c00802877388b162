"""Finding near vectors on PostgreSQL. The process's sketches choose the candidates, and the database tests them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from rotulus.core.store.backend import Allowed, Clause, Row
from rotulus.core.store.postgres.selections import numbers_where
from rotulus.core.store.sketches import (
    EXACT_VECTORS_MAX,
    LOADED_AT_ONCE,
    Batch,
    Ranking,
    SketchCache,
    read_for,
    sketches_of,
)

if TYPE_CHECKING:
    from rotulus.core.store.postgres.session import PostgresSession

_VECTORS = (
    "SELECT r.seat, r.shape, v.vector FROM records r,"
    " LATERAL (SELECT v.vector FROM vectors v WHERE v.record = r.number AND v.model = ? OFFSET 0) v WHERE"
)
_NEW_VECTORS = f"""
SELECT max(number), string_agg(int8send(record), '') FILTER (WHERE length(vector) = ?),
    string_agg(vector, '') FILTER (WHERE length(vector) = ?), count(*)
FROM (SELECT * FROM vectors WHERE workspace = ? AND model = ? AND number > ?
    ORDER BY number LIMIT {LOADED_AT_ONCE}) batch
"""
_TESTED_PER_WANTED_MAX = 12  # if fewer pass than that, listing all the allowed records is worth its time


class VectorSearch:
    def __init__(self, session: "PostgresSession", model: str, allowed: Allowed) -> None:
        self._session, self._model = session, model
        self._workspace, self._test, self._way, self._narrowing = allowed

    def near(self, cache: SketchCache, vector: bytes, total: int, limit: int, *, has_selection: bool) -> list[Row]:
        if total <= EXACT_VECTORS_MAX and self._narrowing:  # the way to those few may lead past many
            return self._read(self._session.selection(self._workspace, self._way).tolist())
        if total <= EXACT_VECTORS_MAX:
            return self._session.rows(f"{_VECTORS} {self._way.sql}", (self._model, *self._way.values))
        sketches = sketches_of(cache, self._workspace, self._model, len(vector))
        sketches.catch_up(lambda after: self._batches(after, len(vector)))
        ranking, wanted = sketches.compared_with(vector), read_for(limit, len(sketches))
        if not has_selection and (found := self._among_the_nearest(ranking, wanted)):
            return found
        if self._narrowing:
            found, is_all = self._among_selected(ranking, wanted, self._narrowing)
            if is_all or _is_enough(len(found), wanted):
                return found
        return self._among_selected(ranking, wanted, self._way)[0]

    def _among_the_nearest(self, ranking: Ranking, wanted: int) -> list[Row]:
        """Nothing if too few of the nearest are allowed."""
        found = self._read(ranking.nearest(wanted))
        if _is_enough(len(found), wanted):
            return found
        if len(found) * _TESTED_PER_WANTED_MAX < wanted:
            return []
        further = self._session.among("r.number", ranking.nearest(wanted * wanted // len(found)))
        passing = Clause(f"{further.sql} AND {self._test.sql}", further.values + self._test.values)
        numbers = numbers_where(self._session, passing).tolist()
        return self._read(numbers) if _is_enough(len(numbers), wanted) else []

    def _among_selected(self, ranking: Ranking, wanted: int, condition: Clause) -> tuple[list[Row], bool]:
        """With whether all of them were read."""
        numbers = self._session.selection(self._workspace, condition)
        is_all = len(numbers) <= EXACT_VECTORS_MAX
        return self._read(numbers.tolist() if is_all else ranking.nearest(wanted, numbers)), is_all

    def _read(self, numbers: list[int]) -> list[Row]:
        among = self._session.among("r.number", numbers)
        sql = f"{_VECTORS} {among.sql} AND {self._test.sql}"
        return self._session.rows(sql, (self._model, *among.values, *self._test.values))

    def _batches(self, after: int, width: int) -> Iterator[Batch]:
        count = LOADED_AT_ONCE
        while count == LOADED_AT_ONCE:
            values = (width, width, self._workspace, self._model, after)
            [(after, records, vectors, count)] = self._session.rows(_NEW_VECTORS, values)
            if count:
                yield Batch(after, np.frombuffer(records or b"", ">i8").tolist(), vectors or b"")


def _is_enough(found: int, wanted: int) -> bool:
    return found * 4 >= wanted * 3
