"""A transaction on SQLite, with FTS5 as the lexical index."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from rotulus.store.backend import Clause, Row


class SqliteSession:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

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

    def index(self, number: int, partition: str, terms: str) -> None:
        self.run("INSERT INTO lexical (rowid, terms) VALUES (?, ?)", (number, _tokens(partition, terms)))

    def unindex(self, number: int, partition: str, terms: str) -> None:
        sql = "INSERT INTO lexical (lexical, rowid, terms) VALUES ('delete', ?, ?)"
        self.run(sql, (number, _tokens(partition, terms)))

    def clear_index(self) -> None:
        self.run("INSERT INTO lexical (lexical) VALUES ('delete-all')")

    def matching(self, partitions: Sequence[str], groups: Sequence[Sequence[str]]) -> Clause:
        query = " OR ".join(
            "(" + " AND ".join('"' + partition + term.replace('"', '""') + '"' for term in group) + ")"
            for partition in partitions
            for group in groups
        )
        return Clause("(SELECT rowid AS number FROM lexical WHERE lexical MATCH ?)", (query,))


def _tokens(partition: str, terms: str) -> str:
    """Each partition has tokens of its own, so a search never walks another workspace's records."""
    return partition + terms.replace(" ", " " + partition) if terms else ""
