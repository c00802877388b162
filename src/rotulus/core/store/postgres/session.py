"""A transaction on PostgreSQL."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING

import psycopg

from rotulus.core.store.backend import Allowed, Clause, Row
from rotulus.core.store.postgres.connection import Connection
from rotulus.core.store.postgres.lexical import Lexical, array_of, intersection

if TYPE_CHECKING:
    from rotulus.core.store.postgres.lexical import Numbers
    from rotulus.core.store.postgres.selections import SelectionCache
    from rotulus.core.store.sketches import SketchCache

LOCKS = 0x524F5455  # "ROTU": the first half of every advisory lock
_UNPIPELINED_ROWS_MAX = 4  # for so few, a pipeline costs more than it saves
_TERMS_READ_MAX = 16  # of more, few will be searched for, so they are only counted
_COUNTED_RECORDS_MAX = 2000  # if more have a term, the share of them that a reader may see is taken from a sample
_SAMPLED_RECORDS, _SAMPLE_HITS_MIN = 128, 16
_TESTED_RECORDS_MAX = 50_000  # in one query
_GROWTH = 4  # of the number of records tested, from one query to the next
_FEW = 8  # fewer than one in this many


class Caches:
    """What a process keeps of one database between transactions."""

    def __init__(self) -> None:
        self.sketches: SketchCache = {}
        self.selections: SelectionCache = {}


class PostgresSession:
    def __init__(self, connection: Connection, caches: Caches) -> None:
        self._connection = connection
        self._streams, self._lexical, self._caches = count(), Lexical(self), caches
        self._selections: dict[Clause, Numbers] = {}

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        return self._connection.query(_numbered(sql), _plain(values))

    def stream(self, sql: str, values: Sequence[object] = ()) -> Iterator[Row]:
        with psycopg.RawServerCursor(self._connection, f"stream{next(self._streams)}") as cursor:
            cursor.itersize = 2000
            yield from cursor.execute(_numbered(sql), _plain(values))

    def run(self, sql: str, values: Sequence[object] = ()) -> None:
        if sql.startswith("SAVEPOINT"):
            self._lexical.flush()
        elif sql.startswith("ROLLBACK TO"):
            self._lexical.discard()
        if values:
            self.rows(sql, values)
        else:  # it may go through a whole table
            self._connection.execute(sql.encode())

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        given = [_plain(row) for row in rows]
        if len(given) > _UNPIPELINED_ROWS_MAX:
            psycopg.RawCursor(self._connection).executemany(_numbered(sql), given)
            return
        for row in given:
            self._connection.query(_numbered(sql), row)

    def insert(self, sql: str, values: Sequence[object]) -> int:
        number: int = self.rows(f"{sql} RETURNING number", values)[0][0]
        return number

    def among(self, column: str, numbers: Sequence[int]) -> Clause:
        return Clause(f"{column} = ANY (?::int8[])", (array_of(numbers),))

    def finish(self) -> None:
        """Write what is pending. Call it before the commit."""
        self._lexical.flush()
        self._lexical.discard()  # it refers back to this session, so its arrays would wait for the garbage collector
        self._selections.clear()

    def filled(self, tables: Sequence[str], numbered: Sequence[str]) -> None:
        self._lexical.flush()
        for table in numbered:
            self.rows(f"SELECT setval(pg_get_serial_sequence('{table}', 'number'), max(number)) FROM {table}")
        self.run(f"ANALYZE {', '.join(tables)}")

    def index(self, number: int, partition: str, terms: str) -> None:
        self._selections.clear()
        self._lexical.change(number, [partition + term for term in terms.split()], has=True)

    def unindex(self, number: int, partition: str, terms: str) -> None:
        self._lexical.change(number, [partition + term for term in terms.split()], has=False)

    def clear_index(self) -> None:
        self._lexical.discard()
        self.run("DELETE FROM lexical")

    def matching(
        self, partitions: Sequence[str], groups: Sequence[Sequence[str]], columns: str, allowed: Allowed, limit: int
    ) -> list[Row]:
        spelled = [[partition + term for term in group] for partition in partitions for group in groups]
        left, test = self._lexical.matching(spelled), allowed.test
        found, size, tested = list[Row](), min(limit + limit // 8, _TESTED_RECORDS_MAX), 0
        may_narrow = allowed.narrowing is not None
        while len(left) and len(found) < limit:
            few_pass = tested >= _SAMPLED_RECORDS and len(found) * _FEW < tested and len(left) > _COUNTED_RECORDS_MAX
            if may_narrow and (few_pass or (len(left) > size and self._has_selection(allowed))):
                left, may_narrow = self._narrowed(left, allowed), False
                continue
            left, newest = left[:-size], self.among("r.number", left[-size:].tolist())
            sql = f"SELECT {columns} FROM records r WHERE {newest.sql} AND {test.sql} ORDER BY r.number DESC LIMIT ?"
            found += self.rows(sql, (*newest.values, *test.values, limit - len(found)))
            size, tested = min(size * _GROWTH, _TESTED_RECORDS_MAX), tested + size
        return found

    def frequencies(self, partitions: Sequence[str], terms: Sequence[str], allowed: Allowed | None) -> list[int]:
        spelled = [partition + term for term in terms for partition in partitions]
        if allowed is None and len(terms) > _TERMS_READ_MAX and not any(term.endswith("*") for term in terms):
            counts = self._lexical.counts(spelled)
        else:
            self._lexical.load(spelled)
            each = [self._lexical.matching([[term]]) for term in spelled]
            if allowed and allowed.narrowing and max(map(len, each)) > _COUNTED_RECORDS_MAX:
                each = [self._narrowed(numbers, allowed) for numbers in each]
            counts = self._count_passing(each, allowed.test, _SAMPLED_RECORDS) if allowed else list(map(len, each))
        return [sum(counts[start : start + len(partitions)]) for start in range(0, len(counts), len(partitions))]

    def held(self, partitions: Sequence[str], terms: Sequence[str], allowed: Allowed) -> list[bool]:
        self._lexical.load(partition + term for term in terms for partition in partitions)
        return [bool(self.matching(partitions, [[term]], "1", allowed, 1)) for term in terms]

    def selection(self, workspace: int, condition: Clause) -> "Numbers":
        """Numbers among which are those of all the records that meet the condition."""
        from rotulus.core.store.postgres.selections import selected

        if condition not in self._selections:
            self._selections[condition] = selected(self, self._caches.selections, workspace, condition)
        return self._selections[condition]

    def put_vectors(self, workspace: int, model: str, vectors: Mapping[int, bytes]) -> None:
        # A replaced vector gets a new number, by which each process's sketches notice it.
        self.run_many(
            "INSERT INTO vectors (record, workspace, model, vector) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (record, model) DO UPDATE SET number = excluded.number, vector = excluded.vector",
            [(number, workspace, model, vector) for number, vector in vectors.items()],
        )

    def near(self, model: str, vector: bytes, allowed: Allowed, total: int, limit: int) -> list[Row]:
        from rotulus.core.store.postgres.vectors import VectorSearch

        search = VectorSearch(self, model, allowed)
        return search.near(self._caches.sketches, vector, total, limit, has_selection=self._has_selection(allowed))

    def _has_selection(self, allowed: Allowed) -> bool:
        return allowed.narrowing in self._caches.selections

    def _narrowed(self, numbers: "Numbers", allowed: Allowed) -> "Numbers":
        selection = self.selection(allowed.workspace, allowed.narrowing or allowed.way)
        return intersection(*sorted((numbers, selection), key=len))

    def _count_passing(self, each: "Sequence[Numbers]", test: Clause, sample: int) -> list[int]:
        """How many records of each list pass the test. A sample in which few do is taken again, larger."""
        steps = [max(len(numbers) // sample, 1) if len(numbers) > _COUNTED_RECORDS_MAX else 1 for numbers in each]
        samples = [numbers[::step].tolist() for numbers, step in zip(each, steps, strict=True)]
        if not any(samples):
            return [0] * len(each)
        sql = (
            f"SELECT (SELECT count(*) FROM records r WHERE r.number = ANY (s.numbers::int8[]) AND {test.sql})"
            " FROM unnest(?::text[]) WITH ORDINALITY s (numbers, place) ORDER BY s.place"
        )
        hits = [found for (found,) in self.rows(sql, (*test.values, list(map(array_of, samples))))]
        counts = [found * step for found, step in zip(hits, steps, strict=True)]
        unsure = [place for place, found in enumerate(hits) if found < _SAMPLE_HITS_MIN and steps[place] > 1]
        again = self._count_passing([each[place] for place in unsure], test, sample * _GROWTH**2)
        for place, found in zip(unsure, again, strict=True):
            counts[place] = found
        return counts


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> bytes:
    places = count(1)
    return re.sub(r"\?", lambda _: f"${next(places)}", sql).encode()


def _plain(values: Sequence[object]) -> list[object]:
    """PostgreSQL's text cannot hold NUL, and the driver would send an enumeration's name in place of its value."""
    return [str(value).replace("\0", "\ufffd") if isinstance(value, str) else value for value in values]
