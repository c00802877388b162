"""What makes a fact a memory: something known about a person."""

from enum import StrEnum
from typing import NamedTuple

USER = "User"  # the subject of what a speaker with no name says of themselves
CORE_SALIENCE = 0.8  # among the first things to know of someone
ALWAYS_SALIENCE = 0.9  # it bears on every answer
DOUBT = "later words"  # the rule of evidence that may have undone a memory
BY_MODEL = "#model"  # after the ref of evidence, says that a model drew the memory from it
IN_GAME = "game"  # the mark of a turn in a role-play


def marked(mark: str) -> str:
    """The entity that every turn with this mark mentions."""
    return f"turn marked {mark}"


class Aspect(StrEnum):
    ATTRIBUTE = "attribute"
    PREFERENCE = "preference"
    RELATIONSHIP = "relationship"
    PLAN = "plan"
    EVENT = "event"
    NOTE = "note"  # kept as it was written


LASTING = (Aspect.ATTRIBUTE, Aspect.PREFERENCE, Aspect.RELATIONSHIP)


class About(NamedTuple):
    aspect: Aspect
    static: bool = False  # a lasting trait, rather than something of the moment
    inferred: bool = False  # nobody said it: it follows from what they said
    topics: tuple[str, ...] = ()  # other words that it is found by
    basis: str = ""  # the id of the memory that it extends or, if inferred, derives from
    sources: tuple[str, ...] = ()  # the documents and conversations that its evidence names
    reason: str = ""  # why it expires, if a caller said
    group: str = ""  # it replaces, extends and repeats only memories of the same group
    forgotten: bool = False  # it expired because someone asked, so the words that it came from are not recalled either
    doubted: bool = False  # later words may have undone it
