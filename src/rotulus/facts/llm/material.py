"""What a model is given to read."""

from typing import NamedTuple

from rotulus.core.values.records import Record
from rotulus.core.values.steps import Step
from rotulus.core.values.time import Instant


class Excerpt(NamedTuple):
    """A turn, a command that was run, or a commit's message."""

    step: Step  # with its whole text
    shown: str  # the parts of that text which the model sees
    command: str = ""  # set if the step is a command with its outcome


class EpisodeText(NamedTuple):
    id: str  # a digest of where it starts and ends, which holds nothing of what it says
    at: Instant
    excerpts: tuple[Excerpt, ...]
    commit: str = ""  # set if the episode is a commit's message
    files: tuple[str, ...] = ()
    since: str = ""  # what became of its code
    has_changes: bool = False  # files were edited or committed

    @property
    def text(self) -> str:
        return "\n".join([*(excerpt.shown for excerpt in self.excerpts), *self.files, self.since])


class OwnLine(NamedTuple):
    """A hand-written line of a context file."""

    file: str
    number: int
    text: str


class Dropped(NamedTuple):
    """A fact that a model gave, and why it was not kept."""

    text: str
    quote: str
    why: str
    is_mendable: bool = False  # another quote or wording could pass


class Material(NamedTuple):
    """What is sent in one request."""

    episodes: tuple[EpisodeText, ...]
    held: dict[str, Record]  # by the ids that the model is shown
    lines: dict[str, OwnLine]  # likewise
    dropped: tuple[Dropped, ...] = ()
