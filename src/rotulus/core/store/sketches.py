"""Finding near vectors: a process keeps one bit for each number of each vector, and reads only the best."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

EXACT_VECTORS_MAX = 800  # up to this many are all compared, with no sketches
KEPT_BYTES_MAX = 100_000_000  # of all workspaces' sketches; those of the last one searched are kept whatever their size
WORKSPACES_KEPT_MAX = 512
LOADED_AT_ONCE = 8192
_COMPARED_AT_ONCE = 32_768  # so that the steps' results stay in the processor's cache
_SAMPLED_DISTANCES = 16_384
_COARSE_PER_FINE = 8
_BITS_OF_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0).astype(np.float32)


class Batch(NamedTuple):
    """Rows of the table `vectors`, without those of another width."""

    last: int  # the number of its last row
    records: Sequence[int]
    vectors: bytes  # one after another


def read_for(limit: int, sketches: int) -> int:
    """How many vectors to read so that the `limit` nearest are among them. More sketches hold more near misses."""
    return 4 * limit + min(sketches // 5000, 8 * limit)


class Ranking:
    """Sketches in the order of their likeness to one query."""

    def __init__(
        self, records: NDArray[np.int64], bits: NDArray[np.uint64], query: NDArray[np.float32], own: NDArray[np.uint64]
    ) -> None:
        """`own` is the query's sketch."""
        self._records, self._bits, self._own = records, bits, own
        self._known_distance: NDArray[np.uint16] | None = None
        # For each byte of a sketch and each value that it can have, the sum of the query's numbers at its set bits.
        padded = np.zeros(len(bits) * 64, np.float32)
        padded[: len(query)] = query
        self._sums = (padded.reshape(-1, 8) @ _BITS_OF_BYTES).ravel()

    def nearest(self, limit: int, among: Sequence[int] | NDArray[np.int64] | None = None) -> list[int]:
        """Record numbers: chosen by how many bits they share with the query's, then by the query's own numbers."""
        if among is None:
            coarse = _closest(self._distance, limit)
        else:
            kept = np.isin(self._records, np.asarray(among, np.int64)).nonzero()[0]
            is_few = len(kept) * _COARSE_PER_FINE < len(self._records)
            distance = self._distance_of(self._bits[:, kept]) if is_few else self._distance[kept]
            coarse = kept[_closest(distance, limit)]
        scores = np.empty(len(coarse), np.float32)
        for start in range(0, len(coarse), LOADED_AT_ONCE):
            some = slice(start, start + LOADED_AT_ONCE)
            values = np.ascontiguousarray(self._bits[:, coarse[some]].T).view(np.uint8)
            scores[some] = self._sums.take(values + np.arange(0, len(self._sums), 256)).sum(axis=1)
        return sorted(set(self._records[coarse[_smallest(-scores, limit)]].tolist()))

    @property
    def _distance(self) -> NDArray[np.uint16]:
        if self._known_distance is None:  # before Python 3.12, cached_property would make all threads take turns
            self._known_distance = self._distance_of(self._bits)
        return self._known_distance

    def _distance_of(self, bits: NDArray[np.uint64]) -> NDArray[np.uint16]:
        distance = np.empty(bits.shape[1], np.uint16)
        for start in range(0, len(distance), _COMPARED_AT_ONCE):
            some = slice(start, start + _COMPARED_AT_ONCE)
            np.bitwise_count(bits[:, some] ^ self._own).sum(axis=0, dtype=np.uint16, out=distance[some])
        return distance


class Sketches:
    """The sketches of one workspace's vectors by one model. They only grow: the caller checks what they name."""

    def __init__(self, width: int) -> None:
        self._width, self._words = width, (width + 63) // 64
        self._lock = threading.Lock()
        self._size = self._last = 0
        self._records = np.empty(0, np.int64)
        self._bits = np.empty((self._words, 0), np.uint64)
        self._centre: NDArray[np.float32] | None = None

    def __len__(self) -> int:
        return self._size

    @property
    def nbytes(self) -> int:
        return self._records.nbytes + self._bits.nbytes

    def catch_up(self, batches_after: Callable[[int], Iterable[Batch]]) -> None:
        """`batches_after` gives the rows that follow the one with a number, in order."""
        with self._lock:
            for last, records, vectors in batches_after(self._last):
                if records:
                    self._append(records, np.frombuffer(vectors, np.int8).reshape(len(records), -1))
                self._last = last

    def compared_with(self, vector: bytes) -> Ranking:
        with self._lock:
            records, bits, centre = self._records[: self._size], self._bits[:, : self._size], self._centre
        query = np.frombuffer(vector, np.int8).astype(np.float32)
        return Ranking(records, bits, query, self._packed(query[None] > (0 if centre is None else centre)))

    def _append(self, records: Sequence[int], vectors: NDArray[np.int8]) -> None:
        if self._centre is None:  # a model's vectors share a direction, which tells none from another
            self._centre = vectors.mean(axis=0, dtype=np.float32)
        size = self._size + len(records)
        if size > len(self._records):
            spare = size + size // 4 - len(self._records)
            self._records, self._bits = np.pad(self._records, (0, spare)), np.pad(self._bits, ((0, 0), (0, spare)))
        self._records[self._size : size] = records
        self._bits[:, self._size : size] = self._packed(vectors > np.floor(self._centre).astype(np.int8))
        self._size = size

    def _packed(self, signs: NDArray[np.bool_]) -> NDArray[np.uint64]:
        padded = np.zeros((len(signs), self._words * 8), np.uint8)
        padded[:, : (self._width + 7) // 8] = np.packbits(signs, axis=1)
        return padded.view(np.uint64).T


def _closest(distance: NDArray[np.uint16], limit: int) -> NDArray[np.intp]:
    """The places of enough of the smallest distances to choose `limit` from."""
    count, step = limit * _COARSE_PER_FINE + len(distance) // 400, len(distance) // _SAMPLED_DISTANCES
    if step > 1 and 4 * count < len(distance):  # a sample tells a bound, below which few are left to order
        rank = 2 * count // step
        within: NDArray[np.intp] = (distance <= np.partition(distance[::step], rank)[rank]).nonzero()[0]
        if len(within) >= count:
            return within[_smallest(distance[within], count)]
    return _smallest(distance, count)


def _smallest(values: NDArray[np.uint16] | NDArray[np.float32], count: int) -> NDArray[np.intp]:
    return np.arange(len(values)) if len(values) <= count else np.argpartition(values, count)[:count]


SketchCache = dict[tuple[int, str, int], Sketches]
_cache_lock = threading.Lock()


def sketches_of(cache: SketchCache, workspace: int, model: str, width: int) -> Sketches:
    with _cache_lock:
        key = (workspace, model, width)
        found = cache[key] = cache.pop(key) if key in cache else Sketches(width)
        kept = sum(sketches.nbytes for sketches in cache.values())
        while len(cache) > 1 and (kept > KEPT_BYTES_MAX or len(cache) > WORKSPACES_KEPT_MAX):
            kept -= cache.pop(next(iter(cache))).nbytes
        return found
