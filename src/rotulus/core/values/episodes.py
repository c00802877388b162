"""Episodes, and the tool calls that are stored with a turn so that episodes can be derived from turns alone."""

from enum import StrEnum
from typing import NamedTuple

from rotulus.core.values.time import Instant

CONTINUES = "continues:"  # local state: the conversation from which a forked or resumed one has its first turns
HOST_CONVERSATION = "hook:"  # starts the names of conversations that a host posts, and the keys of their episodes
NOTABLE = 0.5  # a quote with this weight is worth telling even if the task shares no word with it


class Run(NamedTuple):
    """A command that an agent ran."""

    command: str
    error: str = ""  # the lines of its output that tell of the failure; empty if it worked
    after_edit: bool = False  # a file was edited between the run before it and this one


class Work(NamedTuple):
    """What the agent did between the turn before and this turn."""

    folder: str = ""
    edited: tuple[str, ...] = ()  # as the transcript records them
    runs: tuple[Run, ...] = ()


class Role(StrEnum):
    """Where a quote comes from."""

    REQUEST = "request"  # the user's first message on the subject
    USER = "user"
    QUESTION = "question"  # the agent's, which the next quote answers
    PLAN = "plan"
    AGENT = "agent"
    OUTCOME = "outcome"  # what the agent said of the result
    COMMIT = "commit"
    FAILURE = "failure"  # a command, its error and what followed
    PASTED = "pasted"  # it helps to find the episode, and is never given to an agent


class Quote(NamedTuple):
    """Describes one line of an episode's text."""

    role: Role
    weight: float  # 0 to 1: how likely it is to carry a decision or a lesson
    terms: int  # how many of the record's indexed terms come from this line
    file: str = ""  # the file that it names, or whose name it stands under


class Failure(NamedTuple):
    """A command that failed."""

    quote: int  # the line that tells of it
    explanation: tuple[int, ...]  # the lines in which the agent said why
    error: str
    trigger: str = ""  # the link of the commands that would fail alike, if another command worked in its place
    fixed: bool = False  # by a command


class Change(NamedTuple):
    """A later commit that touched an episode's code."""

    commit: str
    at: Instant
    subject: str
    share: float = 0.0  # of the episode's lines, how much it removed
    reverts: bool = False


class EpisodeDetail(NamedTuple):
    """The record's text has one quote on each line. The first is its title."""

    quotes: tuple[Quote, ...]
    ended: Instant
    conversation: str = ""  # empty for a commit
    turns: tuple[str, ...] = ()  # the ids of the records that it is derived from
    author: str = ""  # a commit's; or whose conversation it was, if not this user's
    commits: tuple[str, ...] = ()
    files: tuple[str, ...] = ()  # under today's names
    symbols: tuple[str, ...] = ()
    links: tuple[str, ...] = ()  # its commands, and the former names of its files; see core/text/links.py
    agreements: tuple[tuple[str, int], ...] = ()  # an activity such as "commit", and a line with the user's rule for it
    failures: tuple[Failure, ...] = ()
    lines: tuple[int, ...] = ()  # checksums of a sample of the lines that its commits added and that still stand
    lines_added: int = 0  # the size that the sample had at first
    changes: tuple[Change, ...] = ()
    deleted: tuple[str, ...] = ()  # those of its files that are gone
    has_edits: bool = False  # files were edited in the conversation, and not only named
