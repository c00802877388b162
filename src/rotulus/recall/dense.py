"""Vectors: how they are kept, and which are near each other."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rotulus.access.workspace import Reading
from rotulus.model.records import Filter


def pack(vector: NDArray[np.float32]) -> bytes:
    return vector.astype("<f2").tobytes()


def nearest(
    reading: Reading, model: str, queries: NDArray[np.float32], only: Filter, limit: int
) -> Sequence[dict[int, float]]:
    """For each query, the numbers of the nearest records that the reader may see, with their cosines."""
    held = [
        (number, vector) for number, vector in reading.index.vectors(model, only) if len(vector) == queries.shape[1] * 2
    ]
    if not held:
        return [{} for _ in queries]
    matrix = np.frombuffer(b"".join(vector for _, vector in held), dtype="<f2").reshape(len(held), -1)
    cosines = queries @ matrix.astype(np.float32).T
    return [{held[index][0]: float(row[index]) for index in np.argsort(-row)[:limit]} for row in cosines]
