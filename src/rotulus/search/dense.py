"""Vector search: how vectors are stored and compared."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.values.embedder import Embedder
from rotulus.core.values.records import Filter


class Probe(NamedTuple):
    """A text's vector, to which others are compared."""

    model: str
    vector: NDArray[np.float32]
    baseline: float

    def similarities(self, vectors: Sequence[bytes]) -> list[float]:
        """On one scale for every model: 0 for unrelated texts, 1 for the same."""
        found: list[float] = self._scaled(unpack(vectors, len(self.vector)) @ self.vector).tolist()
        return found

    def compare(self, vectors: Sequence[bytes]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Their similarities, and for each its mean similarity to the others."""
        rows = unpack(vectors, len(self.vector))
        to_others = (rows @ rows.sum(axis=0) - 1) / max(len(rows) - 1, 1)
        return self._scaled(rows @ self.vector), self._scaled(to_others)

    def _scaled(self, cosines: NDArray[np.float32]) -> NDArray[np.float32]:
        return (cosines - self.baseline) / (1 - self.baseline)

    def nearest(self, reading: ReadTransaction, only: Filter, limit: int) -> dict[int, float]:
        """Seats with their similarities, best first, and two at most of any one shape."""
        rows = reading.index.near(self.model, pack(self.vector), only, limit)
        similarities = self.similarities([vector for _, _, vector in rows])
        found, shapes = dict[int, float](), dict[int, int]()
        for row in sorted(range(len(rows)), key=similarities.__getitem__, reverse=True):
            seat, shape, _ = rows[row]
            shapes[shape] = shapes.get(shape, 0) + 1
            if shapes[shape] <= 2:
                found[seat] = similarities[row]
            if len(found) == limit:
                break
        return found


class Pending(NamedTuple):
    """A query's vector, which is computed while the lexical search runs."""

    model: str
    wait: Callable[[], Probe | None]


def probe(embedder: Embedder, query: str) -> Probe:
    return Probe(embedder.name, embedder.embed([query], query=True)[0], embedder.baseline)


def pack(vector: NDArray[np.float32]) -> bytes:
    """A signed byte for each number. The scale is not kept, since only the direction is compared."""
    packed: bytes = np.rint(vector * (127 / max(float(np.abs(vector).max()), 1e-9))).astype(np.int8).tobytes()
    return packed


def unpack(vectors: Sequence[bytes], width: int) -> NDArray[np.float32]:
    """Rows of length 1. A vector of another width, from a model that changed under its name, is near to nothing."""
    joined = b"".join([vector if len(vector) == width else bytes(width) for vector in vectors])
    matrix = np.frombuffer(joined, np.int8).reshape(len(vectors), width).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    matrix *= (1 / np.maximum(lengths, 1e-9))[:, None]
    return matrix
