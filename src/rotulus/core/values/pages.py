"""Pages of the wiki, as records hold them."""

from enum import StrEnum
from typing import NamedTuple

from rotulus.core.values.errors import InvalidInput, Refused
from rotulus.core.values.time import Instant

INDEX = "index"  # the key of the page at the top


class PageType(StrEnum):
    HUB = "hub"
    LEAF = "leaf"
    DECISION = "decision"
    GLOSSARY = "glossary"
    ARCHIVE = "archive"


class Relation(StrEnum):
    CHILD_OF = "child-of"
    RELATED = "related"
    DERIVED_FROM = "derived-from"
    SUPPORTS = "supports"
    CONTRADICTS = "contradicts"
    REFERENCES = "references"
    CITES = "cites"


class PageLink(NamedTuple):
    relation: Relation
    target: str  # a page's key, or `asset:` and an id
    section: str = ""
    href: str = ""  # as the page's text has it; empty for a link that was set beside the text


class ProposedChange(StrEnum):
    MERGE = "merge"
    REWRITE = "rewrite"
    COMPACTION = "compaction"


class Proposal(NamedTuple):
    """What a pending write has if a model proposed it."""

    change: ProposedChange
    basis: tuple[tuple[str, str], ...]  # the id and digest of each page that it was made from, its own page first


class PageDetail(NamedTuple):
    """A page's record has its Markdown for a text, and its path without case or extension for a key."""

    path: str
    type: PageType
    title: str
    description: str = ""
    pkf: str = ""  # the page as it was written, if that was PKF
    links: tuple[PageLink, ...] = ()
    sources: tuple[str, ...] = ()  # what it was distilled from
    version: int = 0
    by: str = ""
    device: str = ""
    updated: Instant = 0
    held_for: str = ""  # a write that waits for a decision: the key of the page that it was meant for
    dream: Instant = 0  # the consolidation that made this version; -1 if one was undone
    front: str = ""  # the lines of its YAML front matter that mean nothing to the wiki
    proposal: Proposal | None = None


class PageRefused(InvalidInput):
    """A page failed one of the checks on writing. The code says what to change."""

    def __init__(self, code: str, message: str, hint: str, **details: object) -> None:
        super().__init__(message, hint=hint)
        self.code, self.details = code, details


class NotOrchestrator(Refused):
    code = "orchestrator_only"
