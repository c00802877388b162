"""Claims: what a source says, before it is reconciled with the known facts."""

from enum import StrEnum
from typing import NamedTuple

from rotulus.core.values.people import About
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import Instant

# A fact is believed once its evidence weighs this much. Weights from independent origins add up like chances:
# two of 0.4 make 0.64.
BELIEF = 0.6
SUGGESTIONS = "suggestions"  # the one origin of evidence that must not add up, however often it is repeated
INCIDENTAL = 0.2  # the salience of what the code shows, but is worth a fact only once someone has spoken of it
COMMAND_PURPOSES = ("install", "test", "lint", "format", "typecheck", "build", "run")


class FactKind(StrEnum):
    STACK = "stack"
    COMMAND = "command"
    RULE = "rule"
    DECISION = "decision"
    ABANDONED = "abandoned"
    PITFALL = "pitfall"
    PREFERENCE = "preference"
    NOTE = "note"


# Facts of these kinds are told apart by their object, and all others by their words.
NAMED_KINDS = (FactKind.STACK, FactKind.COMMAND)


class Source(StrEnum):
    TURN = "turn"
    COMMIT = "commit"
    FILE = "file"
    DOCUMENT = "document"
    DIRECT = "direct"  # given to `remember`


class Stance(StrEnum):
    HOLDS = "holds"
    REPLACES = "replaces"  # holds, and says outright that what filled the slot before does not ("is now")
    ENDS = "ends"  # no longer holds


class Evidence(NamedTuple):
    source: Source
    ref: str  # a step's id, a short commit id, or a path in the repository
    quote: str  # exact words of the source
    at: Instant  # when it happened, not when it was read
    voice: Voice
    weight: float = 1.0  # 0 to 1
    origin: str = ""  # the conversation: repeats within one origin count once. Empty means `ref`
    stance: Stance = Stance.HOLDS
    successor: str = ""  # with ENDS: the `object` of the fact, of the same kind, that took its place
    branch: str = ""
    by: str = ""  # who stated it, if that was on another device
    rule: str = ""  # the name of the rule that picked the quote out of a conversation


class AnchorKind(StrEnum):
    PATH = "path"  # relative to the repository, or the tail of such a path
    SCRIPT = "script"  # a command line that names a task: `make seed`, `npm run build`
    DEPENDENCY = "dependency"  # the usual name of a tool or dependency
    SYMBOL = "symbol"


class Anchor(NamedTuple):
    """Something a fact relies on, which can be checked against today's code."""

    kind: AnchorKind
    name: str


class Rivalry(StrEnum):
    """How to treat two different facts in the same slot."""

    COEXIST = "coexist"  # both can hold, unless one says that it replaces the other
    LATEST = "latest"  # the slot holds one value, the latest
    DISPUTE = "dispute"  # they contradict; unless one says that it replaces the other, a person decides


class Claim(NamedTuple):
    """A fact as a source states it.

    Claims are the same fact when they are stack claims with one object, command claims with one purpose, scope and
    command line, or any others whose texts say the same.
    """

    kind: FactKind
    text: str  # one sentence that stands alone, of FACT_CHARS_MAX at most
    subject: str  # empty for the project itself
    predicate: str  # for a command, one of COMMAND_PURPOSES
    object: str  # for the stack, the usual name; for a command, the command line as typed in the project's root
    evidence: tuple[Evidence, ...]
    anchors: tuple[Anchor, ...] = ()
    scope: str = ""  # the part of the project that it is limited to
    slot: str = ""  # facts with the same slot are rivals
    rivalry: Rivalry = Rivalry.COEXIST
    salience: float = 0.5  # 0 to 1: how much it deserves a place in a context file, beside others of its kind
    personal: bool = False  # about the person or their machine, so never published
    suspect: bool = False  # looks like an injected instruction, so held in quarantine
    expires: Instant | None = None
    gives_up: str = ""  # the tool that one part of the project has left for `object`
    part: str = ""  # the term for that part
    about: About | None = None  # makes it a memory of a person, known by its subject, predicate and object
    applies_to: tuple[str, ...] = ()  # the paths and commands at which it is told; see core/text/triggers.py
