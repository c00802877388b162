"""A transaction on SQLite, with FTS5 as the lexical index."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from rotulus.core.store.backend import Allowed, Clause, Row

if TYPE_CHECKING:
    from rotulus.core.store.sketches import Batch, SketchCache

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

    def among(self, column: str, numbers: Sequence[int]) -> Clause:
        return Clause(f"{column} IN ({', '.join('?' * len(numbers))})", tuple(numbers))

    def filled(self, tables: Sequence[str], numbered: Sequence[str]) -> None:
        pass

    def index(self, number: int, partition: str, terms: str) -> None:
        self.run("INSERT INTO lexical (rowid, terms) VALUES (?, ?)", (number, _tokens(partition, terms)))

    def unindex(self, number: int, partition: str, terms: str) -> None:
        sql = "INSERT INTO lexical (lexical, rowid, terms) VALUES ('delete', ?, ?)"
        self.run(sql, (number, _tokens(partition, terms)))

    def clear_index(self) -> None:
        self.run("INSERT INTO lexical (lexical) VALUES ('delete-all')")

    def matching(
        self, partitions: Sequence[str], groups: Sequence[Sequence[str]], columns: str, allowed: Allowed, limit: int
    ) -> list[Row]:
        found = _matching(partitions, groups, allowed)
        return self.rows(f"SELECT {columns} FROM {found.sql} ORDER BY m.number DESC LIMIT {limit:d}", found.values)

    def frequencies(self, partitions: Sequence[str], terms: Sequence[str], allowed: Allowed | None) -> list[int]:
        return self._for_each("(SELECT count(*) FROM {})", [_matching(partitions, [[term]], allowed) for term in terms])

    def held(self, partitions: Sequence[str], terms: Sequence[str], allowed: Allowed) -> list[bool]:
        each = [_matching(partitions, [[term]], allowed) for term in terms]
        return list(map(bool, self._for_each("EXISTS (SELECT 1 FROM {})", each)))

    def put_vectors(self, workspace: int, model: str, vectors: Mapping[int, bytes]) -> None:
        rows = [(number, workspace, model, vector) for number, vector in vectors.items()]
        self.run_many("REPLACE INTO vectors (record, workspace, model, vector) VALUES (?, ?, ?, ?)", rows)

    def near(self, model: str, vector: bytes, allowed: Allowed, total: int, limit: int) -> list[Row]:
        from rotulus.core.store.sketches import EXACT_VECTORS_MAX, read_for, sketches_of

        workspace, test, way, _ = allowed
        if total <= EXACT_VECTORS_MAX:
            return self.rows(f"{_VECTORS} AND {way.sql}", (model, *way.values))

        def read(numbers: list[int]) -> list[Row]:
            sql = f"{_VECTORS} AND r.number IN (SELECT value FROM json_each(?)) AND {test.sql}"
            return self.rows(sql, (model, str(numbers), *test.values))

        sketches = sketches_of(self._sketches, workspace, model, len(vector))
        sketches.catch_up(lambda after: self._batches(workspace, model, after, len(vector)))
        ranking, wanted = sketches.compared_with(vector), read_for(limit, len(sketches))
        found = read(ranking.nearest(wanted))
        if len(found) * 4 >= wanted * 3:
            return found
        among = [number for (number,) in self.stream(f"SELECT r.number FROM records r WHERE {way.sql}", way.values)]
        return read(among if len(among) <= EXACT_VECTORS_MAX else ranking.nearest(wanted, among))

    def _batches(self, workspace: int, model: str, after: int, width: int) -> "Iterator[Batch]":
        from rotulus.core.store.sketches import LOADED_AT_ONCE, Batch

        sql = "SELECT number, record, vector FROM vectors WHERE workspace = ? AND model = ? AND number > ?"
        cursor = self._connection.execute(f"{sql} ORDER BY number", (workspace, model, after))
        while rows := cursor.fetchmany(LOADED_AT_ONCE):
            fitting = [row for row in rows if len(row[2]) == width]
            yield Batch(rows[-1][0], [row[1] for row in fitting], b"".join([row[2] for row in fitting]))

    def _for_each(self, expression: str, relations: Sequence[Clause]) -> list[int]:
        columns = ", ".join(expression.format(relation.sql) for relation in relations)
        return list(self.rows(f"SELECT {columns}", [value for relation in relations for value in relation.values])[0])


def _matching(partitions: Sequence[str], groups: Sequence[Sequence[str]], allowed: Allowed | None) -> Clause:
    """What follows FROM: the matches as `m` and, unless all are allowed, the allowed records as `r`."""
    query = " OR ".join(
        "(" + " AND ".join(_quoted(partition + term) for term in group) + ")"
        for partition in partitions
        for group in groups
    )
    sql = "(SELECT rowid AS number FROM lexical WHERE lexical MATCH ?) m"
    if allowed is None:
        return Clause(sql, (query,))
    test = allowed.test
    return Clause(f"{sql} CROSS JOIN records r WHERE r.number = m.number AND {test.sql}", (query, *test.values))


def _quoted(token: str) -> str:
    return '"' + token.removesuffix("*").replace('"', '""') + '"' + ("*" if token.endswith("*") else "")


def _tokens(partition: str, terms: str) -> str:
    """Each partition has tokens of its own, so a search never walks another workspace's records."""
    return partition + terms.replace(" ", " " + partition) if terms else ""
