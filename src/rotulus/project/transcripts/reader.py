"""The interface of a transcript reader. Readers are plugins, in the entry point group `rotulus.readers`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from rotulus.core.values.steps import Step

# Told the reason, in a few fixed words and none of the input's, each time that input is passed over.
Skipped = Callable[[str], None]


class Transcript(NamedTuple):
    """One saved conversation: a file, or a part of a file, database or repository."""

    reader: str
    path: Path
    stamp: str  # cheap to get, and changes whenever the content does
    size: int  # in bytes, roughly; for progress and statistics
    part: str = ""
    conversation: str = ""  # the agent's own id for it, where that is cheap to get
    copy: bool = False  # saved by another tool: passed over if the original, or a longer copy, is found too
    rewinds_in_place: bool = False  # the agent deletes what the user rewinds, so it is always read from its start


class Reader(Protocol):
    name: str

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        """The agent's own transcripts of work in these folders or below them."""

    def detect(self, path: Path) -> list[Transcript]:
        """The transcripts in this file; none if it is not in this reader's format."""

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        """Steps in order from `position`, which is 0 or a step's `resume`. Yielding a step again does no harm."""
