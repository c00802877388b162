"""A transcript as every agent's reader gives it: a stream of steps."""

from enum import StrEnum
from typing import NamedTuple

from rotulus.core.values.time import Instant


class Voice(StrEnum):
    """Who said it, which decides how far it is trusted."""

    HUMAN = "human"
    PLAN = "plan"  # written by the agent, approved by the human
    AGENT = "agent"  # also what an agent tells its subagent
    TOOL = "tool"
    CODE = "code"  # the repository's files and history; never a step's voice


_MACHINES = frozenset({"assistant", "agent", "ai", "bot", "model", "system", "developer", "tool", "function"})


def voice_of(speaker: str) -> Voice:
    """A speaker in an application's conversation is a person, unless it has the name of a machine's role."""
    return Voice.AGENT if speaker.strip().lower() in _MACHINES else Voice.HUMAN


class Action(StrEnum):
    SHELL = "shell"
    EDIT = "edit"
    READ = "read"
    OTHER = "other"


class Call(NamedTuple):
    """A tool call, paired with its result."""

    action: Action
    tool: str  # the agent's own name for it
    command: str = ""  # the command line of a shell call
    paths: tuple[str, ...] = ()  # the files edited or read
    failed: bool | None = None  # as the agent reported it, if it did; a pipe can hide a failure
    declined: bool = False  # the human refused the call


class Step(NamedTuple):
    """One thing said or done. A tool's step has a `call`, and the ends of its output as `text`."""

    id: str  # the same wherever the step is replayed: in a fork, a resumed session or a copy
    conversation: str
    voice: Voice
    text: str
    at: Instant
    call: Call | None = None
    interrupts: bool = False  # the human stopped the agent, or declined its call, to say this
    subagent: bool = False
    folder: str = ""  # the working folder, as recorded
    branch: str = ""
    resume: int = 0  # reading from this position yields this step again, and all later ones
    withdrawn: bool = (
        False  # it was rewound, or a program ran the conversation: it is not kept, and is erased if it was
    )
    author: str = ""  # who committed its transcript, if that was not the user
