"""What is read from a page, whichever form it has."""

from collections.abc import Mapping
from typing import NamedTuple

from rotulus.core.values.pages import Relation


class Section(NamedTuple):
    """Its places are those of characters in the page as it was written."""

    anchor: str
    title: str
    level: int
    start: int
    body: int  # where its heading ends
    end: int


class Outline(NamedTuple):
    markdown: str
    fields: Mapping[str, object]  # of its front matter
    sections: tuple[Section, ...]
    addresses: tuple[tuple[str, Relation | None], ...]
