"""The lexical index: for each term, the numbers of the records that have it.

A row of the table `lexical` is a chunk of one term's numbers: the smallest, and each one's distance from that in four
bytes. The chunks of a term do not overlap. A search reads its terms once, and counts and intersects them in the
process. With a GIN index, the database would visit every matching row to count them or to find the newest.
"""

import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

from rotulus.core.store.backend import Session

if TYPE_CHECKING:  # a write has no use for NumPy
    from numpy.typing import NDArray

    Numbers = NDArray[Any]  # of records, ascending

CHUNK_NUMBERS_MAX = 400  # so that a row is below the 2 KB at which PostgreSQL would store it apart
_DISTANCE_MAX = 2**32 - 1
_PENDING_MAX = 50_000
_WANTED = "unnest(?::text[], ?::text[]) WITH ORDINALITY w (low, high, place)"
_ITS_CHUNKS = "FROM lexical l WHERE l.term BETWEEN w.low AND w.high"
_READ = f"SELECT w.place, c.* FROM {_WANTED}, LATERAL (SELECT l.first, l.distances {_ITS_CHUNKS} OFFSET 0) c"
_COUNT = f"SELECT (SELECT coalesce(sum(length(l.distances)), 0) / 4 {_ITS_CHUNKS}) FROM {_WANTED} ORDER BY w.place"
# For each term, the chunks from the one that holds its lowest changed number up to its highest.
_AFFECTED = """
SELECT c.* FROM unnest(?::text[], ?::int8[], ?::int8[]) w (term, low, high), LATERAL (
    SELECT l.term, l.first, l.distances FROM lexical l WHERE l.term = w.term AND l.first <= w.high
    AND l.first >= coalesce((
        SELECT p.first FROM lexical p WHERE p.term = w.term AND p.first <= w.low
        ORDER BY p.first DESC LIMIT 1), 0)
    OFFSET 0) c
"""
_PUT = """
INSERT INTO lexical SELECT * FROM unnest(?::text[], ?::int8[], ?::bytea[])
ON CONFLICT (term, first) DO UPDATE SET distances = excluded.distances
"""


class Lexical:
    """One transaction's view of the index. Its changes are kept until `flush`, which a read also calls.

    A term includes its workspace's number, so the workspace's lock keeps other writers from its chunks.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._pending = defaultdict[str, dict[int, bool]](dict)  # by term and number, whether the record has it
        self._pending_count = 0
        self._read: dict[str, Numbers] = {}

    def change(self, number: int, terms: Sequence[str], *, has: bool) -> None:
        for term in terms:
            self._pending[term][number] = has
        self._pending_count += len(terms)
        if self._pending_count > _PENDING_MAX:
            self.flush()

    def discard(self) -> None:
        """Forget what was read, and the changes that were not written."""
        self._pending, self._pending_count, self._read = defaultdict(dict), 0, {}

    def flush(self) -> None:
        if not (pending := self._pending):
            return
        self.discard()
        old = defaultdict[str, dict[int, bytes]](dict)
        lows, highs = (array_of(map(bound, pending.values())) for bound in (min, max))
        for term, first, distances in self._session.rows(_AFFECTED, (list(pending), lows, highs)):
            old[term][first] = distances
        put, gone = list[tuple[str, int, bytes]](), list[tuple[str, int]]()
        for term, changes in pending.items():
            new = _changed(old[term], changes)
            put += [(term, first, distances) for first, distances in new.items() if old[term].get(first) != distances]
            gone += [(term, first) for first in old[term] if first not in new]
        self._session.run_many("DELETE FROM lexical WHERE term = ? AND first = ?", gone)
        if put:
            terms, firsts, chunks = map(list, zip(*put, strict=True))
            self._session.run(_PUT, (terms, array_of(firsts), chunks))

    def counts(self, terms: Sequence[str]) -> list[int]:
        """How many records have each term, without reading them. A prefix counts a record once for each term of it."""
        self.flush()
        return [count for (count,) in self._session.rows(_COUNT, _ranges(terms))]

    def load(self, terms: Iterable[str]) -> None:
        """Read these terms in one query, unless that has been done. A term that ends in * is a prefix."""
        self.flush()
        if not (wanted := [term for term in dict.fromkeys(terms) if term not in self._read]):
            return
        chunks: list[list[tuple[int, bytes]]] = [[] for _ in wanted]
        for place, first, distances in self._session.rows(_READ, _ranges(wanted)):
            chunks[place - 1].append((first, distances))
        for term, found in zip(wanted, chunks, strict=True):
            self._read[term] = _union([_unpacked(found)]) if term.endswith("*") else _unpacked(found)

    def matching(self, groups: Sequence[Sequence[str]]) -> "Numbers":
        """The records that have all the terms of any one group."""
        self.load(term for group in groups for term in group)
        each = (
            reduce(intersection, sorted((self._read[term] for term in group), key=len)) for group in groups if group
        )
        found = [numbers for numbers in each if len(numbers)]
        return found[0] if len(found) == 1 else _union(found or [_unpacked([])])


def array_of(numbers: Iterable[int]) -> str:
    """An array's literal. The driver takes far longer to send a list."""
    return "{" + str(list(numbers))[1:-1] + "}"


def _chunks_of(numbers: Sequence[int]) -> Iterator[tuple[int, bytes]]:
    """Ascending numbers as rows of the table, without their term."""
    start = 0
    while start < len(numbers):
        first = numbers[start]
        end = bisect_right(numbers, first + _DISTANCE_MAX, start, min(start + CHUNK_NUMBERS_MAX, len(numbers)))
        yield first, struct.pack(f">{end - start}I", *[number - first for number in numbers[start:end]])
        start = end


def _changed(chunks: dict[int, bytes], changes: dict[int, bool]) -> dict[int, bytes]:
    """Each change goes to the last chunk that starts at or before its number, or to a new one before them all."""
    firsts, by_chunk = [-1, *sorted(chunks)], defaultdict[int, dict[int, bool]](dict)
    for number, has in changes.items():
        by_chunk[firsts[bisect_right(firsts, number) - 1]][number] = has
    new = {first: distances for first, distances in chunks.items() if first not in by_chunk}
    for first, own in by_chunk.items():
        distances = chunks.get(first, b"")
        numbers = {first + distance for distance in struct.unpack(f">{len(distances) // 4}I", distances)}
        numbers.difference_update(own)
        numbers.update(number for number, has in own.items() if has)
        new.update(_chunks_of(sorted(numbers)))
    return new


def _ranges(terms: Sequence[str]) -> tuple[list[str], list[str]]:
    highs = [term[:-1] + "\U0010ffff" if term.endswith("*") else term for term in terms]
    return [term.removesuffix("*") for term in terms], highs


def _unpacked(chunks: list[tuple[int, bytes]]) -> "Numbers":
    import numpy as np

    if not chunks:
        return np.empty(0, np.int64)
    firsts, distances = zip(*sorted(chunks), strict=True)
    numbers = np.array(firsts, np.int64).repeat([len(some) // 4 for some in distances])
    numbers += np.frombuffer(b"".join(distances), ">u4")
    return numbers


def _union(each: "list[Numbers]") -> "Numbers":
    import numpy as np

    numbers = np.sort(np.concatenate(each), kind="stable")  # which merges sorted runs
    is_new = np.ones(len(numbers), np.bool_)
    is_new[1:] = numbers[1:] != numbers[:-1]
    return numbers[is_new]


def intersection(few: "Numbers", many: "Numbers") -> "Numbers":
    if not len(few):
        return few
    common: Numbers = few[many.take(many.searchsorted(few), mode="clip") == few]
    return common
