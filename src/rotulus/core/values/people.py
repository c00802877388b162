"""What makes a fact a memory: something known about a person."""

from enum import StrEnum
from typing import NamedTuple

USER = "User"  # the subject of what a speaker with no name says of themselves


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
