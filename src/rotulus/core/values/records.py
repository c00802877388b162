"""Records: what the store remembers, and how each is labelled."""

import os
from collections.abc import Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeVar

from rotulus.core.values.claims import Anchor, FactKind, Rivalry
from rotulus.core.values.conditions import Condition
from rotulus.core.values.documents import ChunkDetail, DocumentDetail
from rotulus.core.values.entries import EntryDetail
from rotulus.core.values.episodes import EpisodeDetail, Work
from rotulus.core.values.pages import PageDetail
from rotulus.core.values.people import About
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import Instant


class RecordKind(StrEnum):
    """`kinds.KINDS` describes each of them."""

    FACT = "fact"
    PAGE = "page"
    DOCUMENT = "document"
    CHUNK = "chunk"
    TURN = "turn"
    ENTRY = "entry"
    EPISODE = "episode"


class State(StrEnum):
    CANDIDATE = "candidate"
    ACTIVE = "active"
    VERIFIED = "verified"
    DISPUTED = "disputed"
    SUPERSEDED = "superseded"
    STALE = "stale"
    QUARANTINED = "quarantined"
    REJECTED = "rejected"


BELIEVED = (State.ACTIVE, State.VERIFIED)
RETIRED = (State.SUPERSEDED, State.STALE)
WAITING = (State.DISPUTED, State.CANDIDATE, State.QUARANTINED)  # for a person, in the order that they are shown


class Space(StrEnum):
    PERSONAL = "personal"
    COMMUNITY = "community"
    PUBLIC = "public"
    CRISIS = "crisis"


class Classification(StrEnum):
    PERSONAL = "Personal"
    COMMUNITY = "Community"
    PUBLIC = "Public"


class Label(NamedTuple):
    """How a record is kept, who may read it, and where it may be sent."""

    space: Space
    visibility: str  # `workspace`, or `agent:`, `private:`, `role:`, `council:` or `task:` and a name
    classification: Classification


PROJECT = Label(Space.COMMUNITY, "workspace", Classification.COMMUNITY)
# What an application hands over is personal data, which all who work in its workspace may read.
APPLICATION = Label(Space.PERSONAL, "workspace", Classification.PERSONAL)


def personal(actor: str) -> Label:
    return Label(Space.PERSONAL, f"private:{actor}", Classification.PERSONAL)


class Period(NamedTuple):
    """A stretch of valid time. The end is not part of it."""

    start: Instant
    end: Instant | None = None


class Check(NamedTuple):
    """What today's code says of an anchor; None until it has been seen there."""

    anchor: Anchor
    holds: bool | None = None
    since: Instant = 0
    told: bool = False  # it is another clone's word,
    here: bool | None = None  # and this is what this one saw last


class Ruling(StrEnum):
    APPROVED = "approved"
    REJECTED = "rejected"
    FLAGGED = "flagged"  # called wrong by an agent, which leaves the decision to a person
    MERGED = "merged"  # a person found it to be another fact, whose id is the note


REWORDED = "reworded"  # the note of an approval that came with the person's own words


class Verdict(NamedTuple):
    ruling: Ruling
    at: Instant
    by: str
    note: str = ""


class FactDetail(NamedTuple):
    """What a fact has beyond any record. Most fields are those of the claim that stated it."""

    kind: FactKind
    subject: str
    predicate: str
    object: str
    scope: str = ""
    slot: str = ""
    rivalry: Rivalry = Rivalry.COEXIST
    salience: float = 0.5
    suspect: bool = False
    expires: Instant | None = None
    entities: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    confidence: float = 0.0
    origins: int = 0  # how many independent sources state it
    affirmed_at: Instant = 0  # when a source last stated it
    unmerged: bool = False  # said only on branches that are not merged yet
    verdict: Verdict | None = None
    pinned: bool = False
    keywords: tuple[str, ...] = ()  # other words that it is found by: its entities' spellings and roles
    gives_up: str = ""
    part: str = ""
    about: About | None = None
    held: str = ""  # why it is not shared until a person approves it; see `facts.publishing`
    in_repository: tuple[str, ...] | None = None  # those of its details that were found there; None before a look
    private_to: tuple[str, ...] = ()  # until it is shared, the only actors who read it, beside an operator

    @property
    def is_reworded(self) -> bool:
        return self.verdict is not None and (self.verdict.ruling, self.verdict.note) == (Ruling.APPROVED, REWORDED)


class TurnDetail(NamedTuple):
    ref: str  # the id that its transcript or its caller gave
    speaker: str
    voice: Voice
    reader: str = ""
    subagent: bool = False
    work: Work | None = None
    utc_offset: int = 0  # the speaker's, in seconds, if its caller gave one
    marks: tuple[str, ...] = ()  # that it bears on every answer, and how; or that it is part of a role-play
    branch: str = ""


Detail = FactDetail | TurnDetail | PageDetail | DocumentDetail | ChunkDetail | EntryDetail | EpisodeDetail
_D = TypeVar("_D", bound=Detail)


class Record(NamedTuple):
    id: str
    kind: RecordKind
    key: str  # its identity among records of one kind and visibility
    text: str
    label: Label
    state: State
    author: str
    periods: tuple[Period, ...]  # valid time, oldest first; a tool that left and returned has two
    recorded_at: Instant
    detail: Detail
    successor: str = ""
    parent: str = ""  # a turn's conversation, or a chunk's document
    position: int = 0  # its place there
    metadata: Mapping[str, Any] = MappingProxyType({})
    leased: bool = False  # a replica has it from its server alone, and recalls it only under a lease

    def detail_as(self, expected: type[_D]) -> _D:
        if not isinstance(self.detail, expected):
            raise TypeError(f"{self.id} is a {self.kind}, which has no {expected.__name__}")
        return self.detail

    @property
    def fact(self) -> FactDetail:
        return self.detail_as(FactDetail)

    @property
    def turn(self) -> TurnDetail:
        return self.detail_as(TurnDetail)

    @property
    def page(self) -> PageDetail:
        return self.detail_as(PageDetail)

    @property
    def entry(self) -> EntryDetail:
        return self.detail_as(EntryDetail)

    @property
    def document(self) -> DocumentDetail:
        return self.detail_as(DocumentDetail)

    @property
    def chunk(self) -> ChunkDetail:
        return self.detail_as(ChunkDetail)

    @property
    def episode(self) -> EpisodeDetail:
        return self.detail_as(EpisodeDetail)

    @property
    def valid_from(self) -> Instant:
        return self.periods[-1].start

    @property
    def valid_to(self) -> Instant | None:
        return self.periods[-1].end

    def with_fact(self, **changes: Any) -> "Record":
        return self._replace(detail=self.fact._replace(**changes))

    def with_page(self, **changes: Any) -> "Record":
        return self._replace(detail=self.page._replace(**changes))


class Filter(NamedTuple):
    """Which records a read is about. An empty field does not narrow it."""

    kinds: tuple[RecordKind, ...] = ()
    states: tuple[State, ...] = ()
    as_of: Instant | None = None  # valid time: what held then
    known_at: Instant | None = None  # recorded time: what the store said then
    visibility: str = ""
    parent: str = ""
    since: Instant | None = None  # what happened, or came to hold, at this time or later
    until: Instant | None = None
    metadata: tuple[tuple[str, tuple[object, ...]], ...] = ()  # each of these names has one of its values
    where: Condition | None = None


class Order(NamedTuple):
    """How a list is sorted, and which part of it is read."""

    by: Literal["created", "updated", "position"] = "created"
    descending: bool = False
    limit: int = 1 << 62
    offset: int = 0
    after: Instant = 0  # only what was recorded later


FACTS = Filter(kinds=(RecordKind.FACT,))
TURNS = Filter(kinds=(RecordKind.TURN,))
EPISODES = Filter(kinds=(RecordKind.EPISODE,))
PAGES = Filter(kinds=(RecordKind.PAGE,))


def new_id() -> str:
    return os.urandom(8).hex()
