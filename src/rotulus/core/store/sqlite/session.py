"""A transaction on SQLite, with FTS5 as the lexical index."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from rotulus.core.store.backend import Clause, Row

if TYPE_CHECKING:
    from rotulus.core.store.sqlite.sketches import SketchCache

# Up to this many vectors are all compared. Of more, their sketches choose this many for each one wanted.
_EXACT_VECTORS_MAX = 800
_READ_PER_WANTED = 4
_VECTORS = (
    "SELECT r.seat, r.shape, v.vector FROM records r CROSS JOIN vectors v WHERE v.record = r.number AND v.model = ?"
)


class SqliteSession:
    def __init__(self, connection: sqlite3.Connection, cache: "SketchCache") -> None:
        self._connection, self._sketches = connection, cache

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        return self._connection.execute(sql, values).fetchall()

    def stream(self, sql: str, values: Sequence[object] = ()) -> Iterator[Row]:
        return self._connection.execute(sql, values)

    def run(self, sql: str, values: Sequence[object] = ()) -> None:
        self._connection.execute(sql, values)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(sql, rows)

    def insert(self, sql: str, values: Sequence[object]) -> int:
        return self._connection.execute(sql, values).lastrowid or 0

    def filled(self, tables: Sequence[str], numbered: Sequence[str]) -> None:
        pass

    def index(self, number: int, partition: str, terms: str) -> None:
        self.run("INSERT INTO lexical (rowid, terms) VALUES (?, ?)", (number, _tokens(partition, terms)))

    def unindex(self, number: int, partition: str, terms: str) -> None:
        sql = "INSERT INTO lexical (lexical, rowid, terms) VALUES ('delete', ?, ?)"
        self.run(sql, (number, _tokens(partition, terms)))

    def clear_index(self) -> None:
        self.run("INSERT INTO lexical (lexical) VALUES ('delete-all')")

    def matching(self, partitions: Sequence[str], groups: Sequence[Sequence[str]]) -> Clause:
        query = " OR ".join(
            "(" + " AND ".join(_quoted(partition + term) for term in group) + ")"
            for partition in partitions
            for group in groups
        )
        return Clause("(SELECT rowid AS number FROM lexical WHERE lexical MATCH ?)", (query,))

    def put_vectors(self, workspace: int, model: str, vectors: Mapping[int, bytes]) -> None:
        rows = [(number, workspace, model, vector) for number, vector in vectors.items()]
        self.run_many("REPLACE INTO vectors (record, workspace, model, vector) VALUES (?, ?, ?, ?)", rows)

    def near(
        self, workspace: int, model: str, vector: bytes, allowed: tuple[Clause, Clause], total: int, limit: int
    ) -> list[Row]:
        from rotulus.core.store.sqlite.sketches import sketches_of

        test, way = allowed
        if total <= _EXACT_VECTORS_MAX:
            return self.rows(f"{_VECTORS} AND {way.sql}", (model, *way.values))

        def read(numbers: list[int]) -> list[Row]:
            sql = f"{_VECTORS} AND r.number IN (SELECT value FROM json_each(?)) AND {test.sql}"
            return self.rows(sql, (model, str(numbers), *test.values))

        sketches, wanted = sketches_of(self._sketches, workspace, model, len(vector)), limit * _READ_PER_WANTED
        sketches.catch_up(self._connection, workspace, model)
        found = read(sketches.nearest(vector, wanted))
        if len(found) * 4 >= wanted * 3:
            return found
        among = [number for (number,) in self.stream(f"SELECT r.number FROM records r WHERE {way.sql}", way.values)]
        return read(among if len(among) <= _EXACT_VECTORS_MAX else sketches.nearest(vector, wanted, among))


def _quoted(token: str) -> str:
    return '"' + token.removesuffix("*").replace('"', '""') + '"' + ("*" if token.endswith("*") else "")


def _tokens(partition: str, terms: str) -> str:
    """Each partition has tokens of its own, so a search never walks another workspace's records."""
    return partition + terms.replace(" ", " " + partition) if terms else ""
