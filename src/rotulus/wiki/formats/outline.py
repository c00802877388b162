"""A page's sections and links, in the same form for Markdown and PKF."""

from collections.abc import Mapping
from typing import NamedTuple

from rotulus.core.values.pages import Relation


class Section(NamedTuple):
    """A section. Its positions are character offsets in the page's source."""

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
