"""What an embedder is. The engine keeps those that it has loaded; `search/embedders` has the implementations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Embedder(Protocol):
    name: str  # recorded with each vector; two embedders of one name give comparable vectors
    local: bool  # if not, texts leave this machine

    @property
    def baseline(self) -> float:
        """The cosine of two unrelated texts, which `measured_baseline` finds for any model."""

    def embed(self, texts: Sequence[str], *, query: bool = False) -> "NDArray[np.float32]":
        """A row of length 1 for each text."""
