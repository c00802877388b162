"""A shared event as JSON, the same in a file, in git and over HTTP. Nothing that comes in is believed unchecked."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from rotulus.core.access import signing
from rotulus.core.text import screen
from rotulus.core.values import kinds
from rotulus.core.values.claims import Evidence
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.events import Payload
from rotulus.core.values.limits import FACT_CHARS_MAX, METADATA_BYTES_MAX, QUOTE_CHARS_MAX
from rotulus.core.values.records import Record, RecordKind, Ruling
from rotulus.core.values.shared import CHECK, ENDING, FORGETTING, PINNED, SALIENCE, VERDICT, WHOLE, WORDING, Shared
from rotulus.core.values.time import is_instant
from rotulus.sync.merge import outgoing, parts
from rotulus.sync.merge.parts import canonical

EVENT_BYTES_MAX = 12 << 20
OWN_PRIVATE = "private:owner"  # what a person's own records have on their own machine
_NAME_CHARS_MAX = 300
_KEY_BYTES_MAX = 2000
_SEALED_CHARS_MAX = 1 << 16
_HEX = re.compile(r"(?:[0-9a-f]{2})*")

_Id = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
_Name = Annotated[str, Field(max_length=_NAME_CHARS_MAX)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Item(_Strict):
    mark: dict[str, Any]
    quote: _Name
    successor: _Name


class _Digests(_Strict):
    under: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    key: _Name
    gist: Annotated[list[list[_Name]], Field(min_length=5, max_length=5)] | None
    version: Literal[2] = 2
    strict: bool = False


class _Sealed(_Strict):
    box: Annotated[str, Field(max_length=_SEALED_CHARS_MAX)]
    keys: dict[_Id, Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]]


class _Body(_Strict):
    kind: str
    device: _Name
    by: _Name
    salt: _Name
    label: Annotated[list[str], Field(min_length=3, max_length=3)]


class _EndEvent(_Body):
    ends: list[_Id]


class _ForgetEvent(_EndEvent):
    record: _Name
    sealed: _Sealed
    of: _Id = ""


class _UnsealedForgetEvent(_EndEvent):
    """As release 0.1.0 wrote it."""

    record: _Name
    digests: _Digests


class _Change(_Body):
    key: str
    record: Annotated[str, Field(pattern=r"^[0-9a-z]{4,64}$")]
    parts: dict[str, Any] = {}
    over: list[_Id] = []
    again: list[_Id] = []
    despite: list[_Id] = []
    rank: list[int | float] = []
    stamps: dict[str, int | str] = {}
    exact: bool = False
    evidence: Annotated[list[_Item], Field(max_length=2000)] = []
    withdrawn: list[_Name] = []


class _Line(_Strict):
    event: dict[str, Any]
    signature: _Name
    words: list[str] = []
    secret: _Name = ""
    by: _Name = ""
    visibility: str = ""


_SHAPES: dict[str, type[_Body]] = {FORGETTING: _ForgetEvent, ENDING: _EndEvent}


class Damaged(InvalidInput):
    """The event differs from what its device signed."""


def encode(event: Shared) -> Payload:
    beside = {"words": list(event.words), "secret": event.secret}
    beside |= {"by": event.by} if event.by != event.body["by"] else {}
    beside |= {"visibility": event.visibility} if event.visibility != event.body["label"][1] else {}
    return {"event": event.body, "signature": event.signature} | {name: v for name, v in beside.items() if v}


def id_in(line: Any) -> str:
    """The event's id; empty if the value is not an event."""
    try:
        return outgoing.id_of(line["event"])
    except (TypeError, KeyError, ValueError, RecursionError):
        return ""


def signed(line: Any) -> Shared:
    """The event, if its device signed it. `checked` says whether it makes sense."""
    try:
        read = _Line.model_validate(line)
        data, device = outgoing.signed_bytes(read.event), read.event.get("device")
    except (ValueError, RecursionError) as error:
        raise Damaged("It is not an event.") from error
    if len(data) > EVENT_BYTES_MAX or not isinstance(device, str) or not signing.verifies(device, data, read.signature):
        raise Damaged("Its signature is not its device's.", hint="It was changed on the way.")
    words = tuple(screen.text(word)[:QUOTE_CHARS_MAX] for word in read.words)
    event = Shared(outgoing.id_of(read.event), read.event, read.signature, read.by, read.visibility, secret=read.secret)
    return event._replace(words=words)


def checked(event: Shared) -> Shared:
    """Validate an event's content. A signature shows only who wrote it, and any device can sign."""
    body = event.body
    try:
        is_clear = body["kind"] == FORGETTING and "digests" in body
        (_UnsealedForgetEvent if is_clear else _SHAPES.get(body["kind"], _Change)).model_validate(body)
        stated = parts.label_of(body).visibility
        _require("\\u0000" not in canonical(body).replace("\\\\", "") and (body["by"] + event.by).isprintable())
        _require(bool(_HEX.fullmatch(event.secret)))
        if body["kind"] not in (FORGETTING, ENDING):
            _check_change(body, stated)
    except (ValidationError, ValueError, TypeError, KeyError, IndexError, AttributeError) as error:
        hint = "If a newer Rotulus wrote it, upgrade."
        raise InvalidInput("It has a field that is unknown, missing or out of range.", hint=hint) from error
    is_renamed = stated == OWN_PRIVATE and event.visibility.startswith("private:")
    return event._replace(by=event.by or body["by"], visibility=event.visibility if is_renamed else stated)


def check_digests(digests: object) -> None:
    """Validate the decrypted digests of a `forget` event."""
    try:
        _Digests.model_validate(digests)
    except ValidationError as error:
        raise InvalidInput("Its digests cannot be read.", hint="If a newer Rotulus wrote it, upgrade.") from error


def _check_change(body: Payload, visibility: str) -> None:
    written: Payload = body.get("parts", {})
    _require(len(body["key"].encode()) <= _KEY_BYTES_MAX)
    _require(not kinds.is_local(body["kind"]))
    if kinds.KINDS[body["kind"]].merge is kinds.Merge.WHOLE:
        _require(set(written) == {WHOLE} and "evidence" not in body and len(body["rank"]) == 2)
        _require(set(body.get("stamps", ())) == (set(parts.STAMPS) if body["kind"] == RecordKind.PAGE else set()))
        _check_record(parts.whole_from(body, visibility), body)
        return
    for name, value in written.items():
        if name == WORDING:
            record = parts.fact_from(written | {VERDICT: None}, body["key"], visibility, "")
            _require(0 < len(record.text) <= FACT_CHARS_MAX and is_instant(record.fact.expires or 0))
            _require(len(record.fact.slot.encode()) <= _KEY_BYTES_MAX)
            _require(len(set(record.fact.entities)) == len(record.fact.entities))
            _check_record(record, body)
        elif name == VERDICT and value is not None:
            ruling, at, by, note = _adapter(tuple[str, int, str, str]).validate_python(tuple(value), strict=True)
            _require(ruling in tuple(Ruling) and is_instant(at) and len(by + note) <= _KEY_BYTES_MAX)
            _check_screened([by, note])
        elif name.startswith(CHECK):
            _require(is_instant(_adapter(tuple[bool, int]).validate_python(tuple(value), strict=True)[1]))
        elif name == SALIENCE:
            _require(type(value) in (int, float) and 0 <= value <= 2)
        else:
            _require(name == VERDICT or (name == PINNED and type(value) is bool))
    for item in body.get("evidence", ()):
        evidence = _adapter(Evidence).validate_python(parts.evidence_from(item["mark"], "", "", ""), strict=True)
        _require(is_instant(evidence.at) and 0 <= evidence.weight <= 1)
        _require(canonical(parts.mark_of(evidence)) == canonical(item["mark"]))


def _check_record(record: Record, body: Payload) -> None:
    shape: Any = type(record.detail)
    _adapter(shape).validate_python(record.detail, strict=True)
    _require(list(record.label) == body["label"] and isinstance(record.metadata, Mapping) and bool(record.periods))
    _require(type(record.parent) is type(record.successor) is type(record.text) is str)
    _require(type(record.position) is int and 0 <= record.position < 1 << 40)
    _require(all(type(at) is int and is_instant(at) for period in record.periods for at in period if at is not None))
    _require(record.valid_from is not None and len(canonical(dict(record.metadata)).encode()) <= 2 * METADATA_BYTES_MAX)
    is_page = record.kind is RecordKind.PAGE
    _require(not is_page or (0 < record.page.version < 1 << 40 and is_instant(record.page.updated)))
    is_entry = record.kind is RecordKind.ENTRY
    _check_screened(kinds.texts(record))
    if not is_entry and screen.metadata(record.metadata) != record.metadata:
        raise _unscreened()


def _check_screened(texts: Iterable[str]) -> None:
    if any(screen.document(text) != text for text in texts):
        raise _unscreened()


def _unscreened() -> InvalidInput:
    return InvalidInput("It holds a secret, or characters that a reader cannot see.", hint="Correct it at its source.")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _require(holds: bool) -> None:
    if not holds:
        raise ValueError("a field is out of range")
