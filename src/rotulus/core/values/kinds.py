"""One description of each kind of record. The store, erasure and sync read it, so they need no case for each kind.

To add a kind: write its detail type, name both in `records.RecordKind` and `records.Detail`, and add a row to `KINDS`.
"""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, NamedTuple

from rotulus.core.text import links
from rotulus.core.values.claims import Anchor, AnchorKind, FactKind, Rivalry
from rotulus.core.values.documents import ChunkDetail, DocumentDetail, Format, Status
from rotulus.core.values.entries import EntryDetail, Form
from rotulus.core.values.episodes import Change, EpisodeDetail, Failure, Quote, Role, Run, Work
from rotulus.core.values.pages import PageDetail, PageLink, PageType, Proposal, ProposedChange, Relation
from rotulus.core.values.people import About, Aspect, marked
from rotulus.core.values.records import Check, Detail, FactDetail, Record, RecordKind, Ruling, TurnDetail, Verdict
from rotulus.core.values.steps import Voice


class Merge(Enum):
    """How the changes that two devices made to one record are combined."""

    BY_PART = "by part"  # wording, verdict, checks and evidence are merged one by one
    WHOLE = "whole"  # one device's version wins
    LOCAL = "local"  # it is never synced or exported; each store makes its own


class Kind(NamedTuple):
    """Fields are named as the kind's detail type names them."""

    letter: str  # names its partition of the word index. It is stored, so it never changes, and no two kinds share one
    decode: Callable[[dict[str, Any]], Detail]  # from the stored JSON, which omits fields that have their default
    merge: Merge
    text_fields: tuple[str, ...] = ()  # strings that hold users' words beside the record's text
    caption_fields: tuple[str, ...] = ()  # the first of these that is not empty describes the record in a list
    has_history: bool = False  # a read as of an earlier time gives the version of that time
    part_of: RecordKind | None = None  # its parent is a record of this kind, and it is listed and erased with that
    # Names, as `module:function`, a context manager that the eraser enters before it erases such a record and leaves
    # after, to deal with whatever else goes. It takes the transaction, the record, the `Erasure`, and whether a
    # recorded approval allows it.
    dependants: str = ""
    # For a derived kind, the field with the ids of its source records. Whenever one of those is erased, or its text,
    # label or detail changes, the store erases the derived record in the same transaction.
    sources_field: str = ""
    keyword_fields: tuple[str, ...] = ()  # lists of names by which search finds the record too
    links: Callable[[Mapping[str, Any]], set[str]] = lambda detail: set()  # the names that `mentioning` finds it under


def _fact(fields: dict[str, Any]) -> FactDetail:
    fields["kind"] = FactKind(fields["kind"])
    fields["rivalry"] = Rivalry(fields.get("rivalry", Rivalry.COEXIST))
    fields["entities"] = tuple(fields.get("entities", ()))
    fields["keywords"] = tuple(fields.get("keywords", ()))
    fields["checks"] = tuple(
        Check(Anchor(AnchorKind(kind), name), *rest) for (kind, name), *rest in fields.get("checks", ())
    )
    for name in ("in_repository", "private_to"):
        if name in fields:
            fields[name] = tuple(fields[name])
    if verdict := fields.get("verdict"):
        fields["verdict"] = Verdict(Ruling(verdict[0]), *verdict[1:])
    if about := fields.get("about"):
        lists = {name: tuple(about.get(name, ())) for name in ("topics", "sources")}
        fields["about"] = About(**{**about, **lists, "aspect": Aspect(about["aspect"])})
    return FactDetail(**fields)


def _turn(fields: dict[str, Any]) -> TurnDetail:
    fields["voice"], fields["marks"] = Voice(fields["voice"]), tuple(fields.get("marks", ()))
    if fields.get("work"):
        folder, edited, runs = fields["work"]
        fields["work"] = Work(folder, tuple(edited), tuple(Run(*run) for run in runs))
    return TurnDetail(**fields)


def _page(fields: dict[str, Any]) -> PageDetail:
    fields["type"], fields["sources"] = PageType(fields["type"]), tuple(fields.get("sources", ()))
    fields["links"] = tuple(PageLink(Relation(relation), *rest) for relation, *rest in fields.get("links", ()))
    if fields.get("proposal"):
        change, basis = fields["proposal"]
        fields["proposal"] = Proposal(ProposedChange(change), tuple(map(tuple, basis)))
    return PageDetail(**fields)


def _document(fields: dict[str, Any]) -> DocumentDetail:
    fields["format"], fields["status"] = Format(fields["format"]), Status(fields["status"])
    return DocumentDetail(**fields)


def _chunk(fields: dict[str, Any]) -> ChunkDetail:
    return ChunkDetail(**fields)


def _entry(fields: dict[str, Any]) -> EntryDetail:
    fields["form"], fields["tags"] = Form(fields["form"]), tuple(fields.get("tags", ()))
    fields.setdefault("origin", {})
    return EntryDetail(**fields)


def _episode(fields: dict[str, Any]) -> EpisodeDetail:
    fields["quotes"] = [Quote(Role(role), *rest) for role, *rest in fields["quotes"]]
    fields["failures"] = [Failure(line, tuple(why), *rest) for line, why, *rest in fields.get("failures", ())]
    fields["agreements"] = [tuple(pair) for pair in fields.get("agreements", ())]
    fields["changes"] = [Change(*change) for change in fields.get("changes", ())]
    tuples: dict[str, Any] = {name: tuple(value) for name, value in fields.items() if isinstance(value, list)}
    return EpisodeDetail(**fields | tuples)


KINDS: Mapping[str, Kind] = {
    RecordKind.FACT: Kind(
        "f",
        _fact,
        Merge.BY_PART,
        text_fields=("subject", "object"),
        caption_fields=("kind",),
        has_history=True,
        keyword_fields=("entities", "keywords"),
        dependants="rotulus.facts.erasure:fact_dependants",
    ),
    RecordKind.PAGE: Kind(
        "p",
        _page,
        Merge.WHOLE,
        text_fields=("title", "description", "pkf", "front"),
        caption_fields=("path",),
        dependants="rotulus.wiki.erasure:page_dependants",
        has_history=True,
    ),
    RecordKind.DOCUMENT: Kind(
        "d",
        _document,
        Merge.WHOLE,
        text_fields=("title", "name", "url", "ref", "context"),
        caption_fields=("title", "name", "url"),
        dependants="rotulus.documents.storage:document_dependants",
    ),
    RecordKind.CHUNK: Kind(
        "c",
        _chunk,
        Merge.WHOLE,
        text_fields=("title", "sheet", "heading"),
        caption_fields=("title",),
        part_of=RecordKind.DOCUMENT,
    ),
    RecordKind.TURN: Kind(
        "t",
        _turn,
        Merge.WHOLE,
        caption_fields=("speaker",),
        dependants="rotulus.facts.erasure:turn_dependants",
        links=lambda detail: set(map(marked, detail.get("marks", ()))),
    ),
    RecordKind.ENTRY: Kind("e", _entry, Merge.WHOLE, caption_fields=("kind",)),
    RecordKind.EPISODE: Kind(
        "h",
        _episode,
        Merge.LOCAL,
        caption_fields=("author", "conversation"),
        sources_field="turns",
        keyword_fields=("files", "symbols"),
        links=links.of_episode,
        dependants="rotulus.facts.erasure:episode_dependants",
    ),
}


def standalone() -> tuple[RecordKind, ...]:
    """The kinds whose records are not parts of another record."""
    return tuple(kind for kind in RecordKind if KINDS[kind].part_of is None)


def parts_of(whole: RecordKind) -> tuple[RecordKind, ...]:
    return tuple(kind for kind in RecordKind if KINDS[kind].part_of is whole)


def is_local(kind: str) -> bool:
    return KINDS[kind].merge is Merge.LOCAL


def is_derived(kind: str) -> bool:
    return bool(KINDS[kind].sources_field)


def texts(record: Record) -> list[str]:
    """The record's text, then its other text fields."""
    return [record.text, *(getattr(record.detail, name) for name in KINDS[record.kind].text_fields)]


def caption(record: Record) -> str:
    values = (getattr(record.detail, name) for name in KINDS[record.kind].caption_fields)
    return str(next(filter(None, values), ""))
