"""Finding near vectors in SQLite: a process keeps one bit for each number of each vector, and reads only the best."""

import sqlite3
import threading

import numpy as np
from numpy.typing import NDArray

WORKSPACES_KEPT_MAX = 64
_LOADED_AT_ONCE = 8192
_COARSE_PER_FINE = 8
_BITS_OF_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0).astype(np.float32)


class Sketches:
    """The sketches of one workspace's vectors by one model. They only grow: the caller checks what they name."""

    def __init__(self, width: int) -> None:
        self._width, self._words = width, (width + 63) // 64
        self._lock = threading.Lock()
        self._size = self._last = 0
        self._records = np.empty(0, np.int64)
        self._bits = np.empty((self._words, 0), np.uint64)
        self._centre: NDArray[np.float32] | None = None

    def catch_up(self, connection: sqlite3.Connection, workspace: int, model: str) -> None:
        sql = "SELECT number, record, vector FROM vectors WHERE workspace = ? AND model = ? AND number > ?"
        with self._lock:
            cursor = connection.execute(f"{sql} ORDER BY number", (workspace, model, self._last))
            while rows := cursor.fetchmany(_LOADED_AT_ONCE):
                if fitting := [row for row in rows if len(row[2]) == self._width]:
                    _, records, vectors = zip(*fitting, strict=True)
                    self._append(records, np.frombuffer(b"".join(vectors), np.int8).reshape(len(fitting), -1))
                self._last = rows[-1][0]

    def nearest(self, vector: bytes, limit: int, among: list[int] | None = None) -> list[int]:
        """Record numbers: chosen by how many bits they share with the query's, then by the query's own numbers."""
        with self._lock:
            records, bits, centre = self._records[: self._size], self._bits[:, : self._size], self._centre
        if centre is None:
            return []
        if among is not None:
            kept = np.isin(records, np.array(among, np.int64))
            records, bits = records[kept], bits[:, kept]
        query = np.frombuffer(vector, np.int8).astype(np.float32)
        distance = np.zeros(len(records), np.uint16)
        for word, column in zip(self._packed(query[None] > centre)[:, 0], bits, strict=True):
            distance += np.bitwise_count(column ^ word)
        coarse = _smallest(distance, limit * _COARSE_PER_FINE + len(records) // 400)
        # For each byte of a sketch and each value that it can have, the sum of the query's numbers at its set bits.
        padded = np.zeros(self._words * 64, np.float32)
        padded[: self._width] = query
        sums = (padded.reshape(-1, 8) @ _BITS_OF_BYTES).ravel()
        places = np.ascontiguousarray(bits[:, coarse].T).view(np.uint8) + np.arange(0, len(sums), 256)
        fine = _smallest(-sums.take(places).sum(axis=1), limit)
        return sorted(set(records[coarse[fine]].tolist()))

    def _append(self, records: tuple[int, ...], vectors: NDArray[np.int8]) -> None:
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


def _smallest(values: NDArray[np.uint16] | NDArray[np.float32], count: int) -> NDArray[np.intp]:
    return np.arange(len(values)) if len(values) <= count else np.argpartition(values, count)[:count]


SketchCache = dict[tuple[int, str, int], Sketches]
_cache_lock = threading.Lock()


def sketches_of(cache: SketchCache, workspace: int, model: str, width: int) -> Sketches:
    with _cache_lock:
        key = (workspace, model, width)
        found = cache[key] = cache.pop(key) if key in cache else Sketches(width)
        if len(cache) > WORKSPACES_KEPT_MAX:
            del cache[next(iter(cache))]
        return found
