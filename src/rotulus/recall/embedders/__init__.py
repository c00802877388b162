"""Embedders turn text into vectors. They are plugins, in the entry point group `rotulus.embedders`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from rotulus.model.errors import ModelUnavailable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class Embedder(Protocol):
    name: str  # recorded with each vector; two embedders of one name give comparable vectors

    def embed(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """A row of length 1 for each text."""


def load(setting: str, *, download: bool) -> Embedder:
    """The embedder for a setting of the form `PLUGIN:MODEL`, or `MODEL` for an ONNX one."""
    from rotulus.sources import plugins

    known = plugins.load("rotulus.embedders")
    plugin, colon, model = setting.partition(":")
    if not colon or plugin not in known:
        plugin, model = "onnx", setting
    if plugin not in known:
        raise ModelUnavailable("The ONNX embedder cannot be loaded.", hint="Install Rotulus again.")
    embedder: Embedder = known[plugin](model, download=download)
    return embedder
