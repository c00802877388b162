"""A transaction on PostgreSQL, with a GIN index for words and HNSW for vectors."""

import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg

from rotulus.core.store.backend import Clause, Row

LOCKS = 0x524F5455  # "ROTU": the first half of every advisory lock
INDEXED_WIDTH_MAX = 4000  # pgvector's; wider vectors are all compared
_EXACT_VECTORS_MAX = 1500
_READ_PER_WANTED = 4
_BREADTH_MAX = 1000  # pgvector's


class PostgresSession:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection, self._cursor = connection, psycopg.RawCursor(connection)
        self._streams = count()

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        return self._cursor.execute(_numbered(sql), _plain(values), binary=True).fetchall()

    def stream(self, sql: str, values: Sequence[object] = ()) -> Iterator[Row]:
        with psycopg.RawServerCursor(self._connection, f"stream{next(self._streams)}") as cursor:
            cursor.itersize = 2000
            yield from cursor.execute(_numbered(sql), _plain(values))

    def run(self, sql: str, values: Sequence[object] = ()) -> None:
        self._cursor.execute(_numbered(sql), _plain(values))

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        if given := [_plain(row) for row in rows]:
            self._cursor.executemany(_numbered(sql), given)

    def insert(self, sql: str, values: Sequence[object]) -> int:
        number: int = self.rows(f"{sql} RETURNING number", values)[0][0]
        return number

    def filled(self, tables: Sequence[str], numbered: Sequence[str]) -> None:
        for table in numbered:
            self.rows(f"SELECT setval(pg_get_serial_sequence('{table}', 'number'), max(number)) FROM {table}")
        self.run(f"ANALYZE {', '.join(tables)}")

    def index(self, number: int, partition: str, terms: str) -> None:
        lexemes = " ".join(_quoted(partition + term) for term in set(terms.split()))
        self.run("INSERT INTO lexical VALUES (?, ?::text::tsvector)", (number, lexemes))

    def unindex(self, number: int, partition: str, terms: str) -> None:
        self.run("DELETE FROM lexical WHERE number = ?", (number,))

    def clear_index(self) -> None:
        self.run("DELETE FROM lexical")

    def matching(self, partitions: Sequence[str], groups: Sequence[Sequence[str]]) -> Clause:
        query = " | ".join(
            "("
            + " & ".join(
                _quoted(partition + term.removesuffix("*")) + (":*" if term[-1] == "*" else "") for term in group
            )
            + ")"
            for partition in partitions
            for group in groups
        )
        # Sorted within, and fenced by OFFSET, so that a caller's LIMIT also limits the records that are joined.
        sql = "(SELECT number FROM lexical WHERE terms @@ ?::text::tsquery ORDER BY number DESC OFFSET 0)"
        return Clause(sql, (query,))

    def put_vectors(self, workspace: int, model: str, vectors: Mapping[int, bytes]) -> None:
        for width in {len(vector) for vector in vectors.values()}:
            self._index_width(width)
        self.run_many(
            "INSERT INTO vectors (record, workspace, model, vector, embedding) VALUES (?, ?, ?, ?, ?::text::halfvec)"
            " ON CONFLICT (record, model) DO UPDATE SET vector = excluded.vector, embedding = excluded.embedding",
            [(number, workspace, model, vector, _literal(vector)) for number, vector in vectors.items()],
        )

    def near(
        self, workspace: int, model: str, vector: bytes, allowed: tuple[Clause, Clause], total: int, limit: int
    ) -> list[Row]:
        (test, way), width, wanted = allowed, len(vector), limit * _READ_PER_WANTED
        fitting = f"v.model = ? AND length(v.vector) = {width:d}"
        if total > _EXACT_VECTORS_MAX and width <= INDEXED_WIDTH_MAX:
            # With sorting off, only the graph can give the order, however few rows the planner expects.
            breadth = str(min(wanted, _BREADTH_MAX))
            self.rows(
                "SELECT set_config('hnsw.ef_search', ?, true), set_config('enable_sort', 'off', true)", (breadth,)
            )
            found = self.rows(
                "SELECT r.seat, r.shape, v.vector FROM vectors v CROSS JOIN LATERAL"
                f" (SELECT r.seat, r.shape FROM records r WHERE r.number = v.record AND {test.sql} OFFSET 0) r"
                f" WHERE {fitting} AND (v.workspace = ?) IS TRUE"
                f" ORDER BY v.embedding::halfvec({width:d}) <=> ?::text::halfvec({width:d}) LIMIT {wanted:d}",
                (*test.values, model, workspace, _literal(vector)),
            )
            self.run("SET LOCAL enable_sort = on")
            if len(found) == wanted:
                return found
        # The graph is shared by all workspaces, and its walk gives up where few of the vectors are allowed.
        return self.rows(
            "SELECT r.seat, r.shape, v.vector FROM records r JOIN vectors v ON v.record = r.number"
            f" WHERE {fitting} AND {way.sql} ORDER BY v.embedding <=> (SELECT ?::text::halfvec) LIMIT {wanted:d}",
            (model, *way.values, _literal(vector)),
        )

    def _index_width(self, width: int) -> None:
        """An HNSW index holds one width, so each is made when its first vector comes."""
        name = f"vectors_near_{width:d}"
        if width <= INDEXED_WIDTH_MAX and self.rows("SELECT to_regclass(?) IS NULL", (name,))[0][0]:
            self.run(f"SELECT pg_advisory_xact_lock({LOCKS}, -3)")
            self.run(
                f"CREATE INDEX IF NOT EXISTS {name} ON vectors"
                f" USING hnsw ((embedding::halfvec({width:d})) halfvec_cosine_ops) WHERE length(vector) = {width:d}"
            )


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> bytes:
    places = count(1)
    return re.sub(r"\?", lambda _: f"${next(places)}", sql).encode()


def _plain(values: Sequence[object]) -> list[object]:
    """PostgreSQL's text cannot hold NUL, and the driver would send an enumeration's name in place of its value."""
    return [str(value).replace("\0", "\ufffd") if isinstance(value, str) else value for value in values]


def _quoted(lexeme: str) -> str:
    return "'" + lexeme.replace("\\", "\\\\").replace("'", "''") + "'"


def _literal(vector: bytes) -> str:
    return str(array("b", vector).tolist())
