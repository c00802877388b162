"""Records and evidence as JSON, the form in which payloads and projections hold them.

A field that is absent takes its default, so a field can be added without a migration.
"""

import json
from typing import Any

from rotulus.core.values.claims import Anchor, AnchorKind, Evidence, FactKind, Rivalry, Source, Stance
from rotulus.core.values.documents import ChunkDetail, DocumentDetail, Format, Status
from rotulus.core.values.entries import EntryDetail, Form
from rotulus.core.values.errors import StoreError
from rotulus.core.values.events import Payload
from rotulus.core.values.pages import PageDetail, PageLink, PageType, Relation
from rotulus.core.values.people import About, Aspect
from rotulus.core.values.records import (
    Check,
    Classification,
    FactDetail,
    Label,
    Period,
    Record,
    RecordKind,
    Ruling,
    Space,
    State,
    TurnDetail,
    Verdict,
)
from rotulus.core.values.steps import Voice

dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode
_decoded = json.JSONDecoder().decode
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError)


class DamagedRow(StoreError, ValueError):
    """To whoever checks what came from elsewhere, it is a bad value like any other."""

    def __init__(self) -> None:
        super().__init__("A row of the store is damaged.", hint="`rotulus doctor` says how to recover.")


def loads(text: str) -> Any:
    try:
        return _decoded(text)
    except _MISSHAPEN as error:
        raise DamagedRow from error


_Detail = FactDetail | TurnDetail | PageDetail | DocumentDetail | ChunkDetail | EntryDetail


def _fields(value: Record | _Detail | About | Evidence) -> Payload:
    defaults = value._field_defaults
    pairs = zip(value._fields, value, strict=True)
    return {name: field for name, field in pairs if name not in defaults or field != defaults[name]}


def record_to_json(record: Record) -> Payload:
    fields = _fields(record)
    fields["detail"] = _fields(record.detail)
    if isinstance(record.detail, FactDetail) and record.detail.about:
        fields["detail"]["about"] = _fields(record.detail.about)
    if record.metadata:
        fields["metadata"] = dict(record.metadata)
    return fields


def record_from_json(stored: Payload) -> Record:
    try:
        fields = dict(stored)
        space, visibility, classification = fields["label"]
        kind = fields["kind"] = RecordKind(fields["kind"])
        fields["label"] = Label(Space(space), visibility, Classification(classification))
        fields["state"] = State(fields["state"])
        fields["periods"] = tuple(Period(*period) for period in fields["periods"])
        fields["detail"] = _DETAILS[kind](dict(fields["detail"]))
        return Record(**fields)
    except _MISSHAPEN as error:
        raise DamagedRow from error


def _fact(fields: dict[str, Any]) -> FactDetail:
    fields["kind"] = FactKind(fields["kind"])
    fields["rivalry"] = Rivalry(fields.get("rivalry", Rivalry.COEXIST))
    fields["entities"] = tuple(fields.get("entities", ()))
    fields["keywords"] = tuple(fields.get("keywords", ()))
    fields["checks"] = tuple(
        Check(Anchor(AnchorKind(kind), name), *rest) for (kind, name), *rest in fields.get("checks", ())
    )
    if verdict := fields.get("verdict"):
        fields["verdict"] = Verdict(Ruling(verdict[0]), *verdict[1:])
    if about := fields.get("about"):
        lists = {name: tuple(about.get(name, ())) for name in ("topics", "sources")}
        fields["about"] = About(**{**about, **lists, "aspect": Aspect(about["aspect"])})
    return FactDetail(**fields)


def _turn(fields: dict[str, Any]) -> TurnDetail:
    fields["voice"] = Voice(fields["voice"])
    return TurnDetail(**fields)


def _page(fields: dict[str, Any]) -> PageDetail:
    fields["type"], fields["sources"] = PageType(fields["type"]), tuple(fields.get("sources", ()))
    fields["links"] = tuple(PageLink(Relation(relation), *rest) for relation, *rest in fields.get("links", ()))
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


_DETAILS = {
    RecordKind.ENTRY: _entry,
    RecordKind.FACT: _fact,
    RecordKind.TURN: _turn,
    RecordKind.PAGE: _page,
    RecordKind.DOCUMENT: _document,
    RecordKind.CHUNK: _chunk,
}


def evidence_to_json(evidence: Evidence) -> Payload:
    return _fields(evidence)


def evidence_from_json(stored: Payload) -> Evidence:
    try:
        fields = dict(stored)
        fields["source"], fields["voice"] = Source(fields["source"]), Voice(fields["voice"])
        fields["stance"] = Stance(fields.get("stance", Stance.HOLDS))
        return Evidence(**fields)
    except _MISSHAPEN as error:
        raise DamagedRow from error
