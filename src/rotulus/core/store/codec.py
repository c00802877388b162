"""Records and evidence as JSON, the form in which payloads and projections hold them.

A field that is absent takes its default, so a field can be added without a migration.
"""

import json
from typing import Any

from rotulus.core.values.claims import Evidence, Source, Stance
from rotulus.core.values.errors import StoreError
from rotulus.core.values.events import Payload
from rotulus.core.values.kinds import KINDS
from rotulus.core.values.people import About
from rotulus.core.values.records import (
    Classification,
    Detail,
    FactDetail,
    Label,
    Period,
    Record,
    RecordKind,
    Space,
    State,
)
from rotulus.core.values.steps import Voice

dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode
_decoded = json.JSONDecoder().decode
_MALFORMED_ERRORS = (ValueError, LookupError, TypeError, AttributeError)


class DamagedRow(StoreError, ValueError):
    """A stored row cannot be decoded. Code that validates outside input treats it as any bad value."""

    def __init__(self) -> None:
        super().__init__("A row of the store is damaged.", hint="`rotulus doctor` says how to recover.")


def loads(text: str) -> Any:
    try:
        return _decoded(text)
    except _MALFORMED_ERRORS as error:
        raise DamagedRow from error


def _fields(value: Record | Detail | About | Evidence) -> Payload:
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
        fields["detail"] = KINDS[kind].decode(dict(fields["detail"]))
        return Record(**fields)
    except _MALFORMED_ERRORS as error:
        raise DamagedRow from error


def evidence_to_json(evidence: Evidence) -> Payload:
    return _fields(evidence)


def evidence_from_json(stored: Payload) -> Evidence:
    try:
        fields = dict(stored)
        fields["source"], fields["voice"] = Source(fields["source"]), Voice(fields["voice"])
        fields["stance"] = Stance(fields.get("stance", Stance.HOLDS))
        return Evidence(**fields)
    except _MALFORMED_ERRORS as error:
        raise DamagedRow from error
