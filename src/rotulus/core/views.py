"""Records as users and their programs see them. These shapes are public: fields are added, never changed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import datetime
from typing import Any

from rotulus.core.access import versions
from rotulus.core.values import claims
from rotulus.core.values.records import FactDetail, Record, RecordKind, TurnDetail
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import iso, to_datetime, to_instant


@dataclass(frozen=True, kw_only=True)
class Turn:
    """One thing said in a conversation. A time with no zone is UTC; with no time, it was said now."""

    id: str
    speaker: str
    text: str
    at: datetime | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Evidence:
    source: str  # turn, commit, file, document, or direct for what was given to `remember`
    ref: str
    quote: str
    at: datetime
    voice: str  # human, plan, agent, tool or code
    stance: str  # holds, replaces or ends
    by: str | None = None  # who stated it, if that was on another device
    rule: str | None = None  # the rule that picked the quote out of a conversation
    record: str | None = None  # in `why` and `review`, the id of its turn or document, if the reader may see that
    commit_subject: str | None = None  # in `why` and `review`


@dataclass(frozen=True, kw_only=True)
class Fact:
    id: str
    kind: str
    text: str
    subject: str
    predicate: str
    object: str
    state: str
    valid_from: datetime
    valid_to: datetime | None
    recorded_at: datetime
    confidence: float
    successor: str | None
    scope: str
    pinned: bool
    space: str
    visibility: str
    classification: str
    metadata: Mapping[str, Any]
    evidence: tuple[Evidence, ...]
    version: str = ""  # give it as a correction's `expected_version`, so that no one else's decision is overwritten


@dataclass(frozen=True, kw_only=True)
class Reason:
    signal: str
    value: float
    points: float  # what it added to the sum by which hits are ranked; if 0, the score was multiplied by `value`


@dataclass(frozen=True, kw_only=True)
class Hit:
    id: str
    kind: str  # the record's: fact, turn, page, or a document's chunk
    text: str
    score: float
    ref: str  # for a turn, the id that its caller or transcript gave; for a page, its path; otherwise `id`
    state: str
    at: datetime
    speaker: str | None = None
    conversation: str | None = None
    document: str | None = None  # the id of a chunk's document
    title: str | None = None  # of that document
    name: str | None = None  # of its file
    page: int | None = None  # counted from the file's first page, whatever is printed on it
    slide: int | None = None
    sheet: str | None = None
    heading: str | None = None  # the headings above it, a message's subject, or the definitions in a chunk of code
    columns: str | None = None  # the header of the table that it is a part of
    citation: str | None = None  # its title, file and place, in one line
    metadata: Mapping[str, Any] = field(default_factory=dict)
    workspace: str
    query: str  # the one that found it
    excerpt: bool  # the text is a passage of the record, cut to fit a budget
    reasons: tuple[Reason, ...]  # on request


def fact(record: Record, evidence: Iterable[claims.Evidence]) -> Fact:
    detail: FactDetail = record.fact
    return Fact(
        id=record.id,
        kind=detail.kind.value,
        text=record.text,
        subject=detail.subject,
        predicate=detail.predicate,
        object=detail.object,
        state=record.state.value,
        valid_from=to_datetime(record.valid_from),
        valid_to=None if record.valid_to is None else to_datetime(record.valid_to),
        recorded_at=to_datetime(record.recorded_at),
        confidence=detail.confidence,
        successor=record.successor or None,
        scope=detail.scope,
        pinned=detail.pinned,
        space=record.label.space.value,
        visibility=record.label.visibility,
        classification=record.label.classification.value,
        metadata=dict(record.metadata),
        evidence=tuple(map(_evidence, evidence)),
        version=versions.of(record),
    )


def turn_as_fact(record: Record) -> Fact:
    """Its subject is its speaker, its scope its conversation, and its one piece of evidence is itself."""
    turn, at = record.turn, to_datetime(record.valid_from)
    return Fact(
        id=record.id,
        kind=record.kind.value,
        text=record.text,
        subject=turn.speaker,
        predicate="said",
        object="",
        state=record.state.value,
        valid_from=at,
        valid_to=None,
        recorded_at=to_datetime(record.recorded_at),
        confidence=1.0,
        successor=None,
        scope=record.parent,
        pinned=False,
        space=record.label.space.value,
        visibility=record.label.visibility,
        classification=record.label.classification.value,
        metadata=dict(record.metadata),
        evidence=(Evidence(source="turn", ref=turn.ref, quote="", at=at, voice=turn.voice.value, stance="holds"),),
        version=versions.of(record),
    )


def episode_as_fact(record: Record) -> Fact:
    """It is shown as a turn is, with a commit's author as its speaker."""
    episode = record.episode
    said = TurnDetail(record.id, episode.author, Voice.HUMAN)
    return replace(turn_as_fact(record._replace(detail=said, parent=episode.conversation)), kind="episode", evidence=())


def hit(
    record: Record, score: float, workspace: str, query: str, reasons: Iterable[tuple[str, float, float]], *, cut: bool
) -> Hit:
    turn = record.detail if isinstance(record.detail, TurnDetail) else None
    return Hit(
        id=record.id,
        kind=record.kind.value,
        text=record.text,
        score=round(score, 4),
        ref=turn.ref if turn else record.page.path if record.kind is RecordKind.PAGE else record.id,
        state=record.state.value,
        at=to_datetime(record.valid_from),
        speaker=turn.speaker if turn else None,
        conversation=record.parent if turn else None,
        document=record.parent if record.kind is RecordKind.CHUNK else None,
        metadata=dict(record.metadata),
        workspace=workspace,
        query=query,
        excerpt=cut,
        reasons=tuple(
            Reason(signal=name, value=round(value, 3), points=round(points, 3)) for name, value, points in reasons
        ),
    )


def cited(found: Hit, chunk: Record, document: Record | None) -> Hit:
    """A chunk's hit, with where it is from."""
    place = chunk.chunk
    title, name = (document.document.title, document.document.name) if document else ("", "")
    source = name or (document.document.url if document else "")
    parts = (
        f"{title} ({source})" if title and source and title != source else title or source,
        f"page {place.page}" if place.page else "",
        f"slide {place.slide}" if place.slide else "",
        f"sheet {place.sheet}" if place.sheet else "",
        "" if place.heading == title else place.heading.removeprefix(f"{title} > "),
    )
    return replace(
        found,
        title=title or None,
        name=name or None,
        page=place.page or None,
        slide=place.slide or None,
        sheet=place.sheet or None,
        heading=place.heading or None,
        columns=chunk.text[: place.header_chars].strip() or None,
        citation=", ".join(filter(None, parts)) or None,
    )


def _evidence(item: claims.Evidence) -> Evidence:
    kinds = {"source": item.source.value, "voice": item.voice.value, "stance": item.stance.value}
    at = to_datetime(item.at)
    return Evidence(ref=item.ref, quote=item.quote, at=at, by=item.by or None, rule=item.rule or None, **kinds)


def to_json(value: object) -> Any:
    """For `json.dumps(default=...)`."""
    if is_dataclass(value):
        return {item.name: getattr(value, item.name) for item in fields(value) if item.repr}
    return iso(to_instant(value)) if isinstance(value, datetime) else str(value)
