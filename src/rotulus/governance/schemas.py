"""The schemas of labels and payloads, and the size limits of requests."""

import base64
import json
import re
from contextlib import suppress
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import Classification
from rotulus.core.values.time import is_instant, parse_instant

NAME_CHARS_MAX = 256  # a kind, tag, key, id or name of a field
TAGS_MAX = 64
KEYS_MAX = 128  # of attributes, and of fields
ATTRIBUTE_CHARS_MAX = 4096
FIELDS_BYTES_MAX = 64 << 10
FIELDS_DEPTH_MAX = 16
PAYLOAD_BYTES_MAX = 4 << 20
REASON_CHARS_MAX = 2048
QUERY_ITEMS_MAX = 1000
TTL_SECONDS_MAX = 10 * 365 * 86400
SUITE, NONCE_BYTES, AUTHENTICATOR_BYTES = "xchacha20-poly1305@v1", 24, 16

_S = TypeVar("_S", bound=BaseModel)


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode())


def _depth(value: object) -> int:
    if isinstance(value, dict | list):
        return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
    return 0


def bounded(fields: dict[str, Any]) -> dict[str, Any]:
    if _size(fields) > FIELDS_BYTES_MAX or _depth(fields) > FIELDS_DEPTH_MAX:
        raise ValueError(f"fields may have {FIELDS_BYTES_MAX} bytes, and be nested {FIELDS_DEPTH_MAX} deep")
    return fields


def _instant(value: object) -> int:
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d[Tt ][\d:.]+(?:[Zz]|[+-]\d\d:\d\d)", value):
        with suppress(InvalidInput):
            if is_instant(instant := parse_instant(value.upper())):
                return instant
    raise ValueError("it must be an RFC 3339 time, such as 2026-03-02T10:00:00Z")


def _lengths(encoded: str | list[int]) -> set[int]:
    """The possible decoded lengths in bytes, since the protocol does not fix the encoding."""
    if isinstance(encoded, list):
        return {len(bytes(encoded))}
    found, text = set[int](), encoded.removeprefix("base64url:").removeprefix("base64:").rstrip("=")
    with suppress(ValueError):
        found.add(len(base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)))
    with suppress(ValueError):
        found.add(len(bytes.fromhex(encoded)))
    return found


Name = Annotated[str, Field(min_length=1, max_length=NAME_CHARS_MAX, pattern=r"^[^\x00-\x1f\x7f]*$")]
Names = Annotated[list[Name], Field(max_length=TAGS_MAX)]
Reason = Annotated[str, Field(max_length=REASON_CHARS_MAX, pattern=r"\S")]
Time = Annotated[int, BeforeValidator(_instant)]
Count = Annotated[int, Field(strict=True, ge=0, le=1 << 53)]
Seconds = Annotated[int, Field(strict=True, ge=1, le=1 << 63)]
SubjectKind = Literal["person", "nym", "group", "institution", "role"]


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


def parsed(shape: type[_S], value: object, name: str = "request") -> _S:
    """Validate a request. Null counts as a missing field. The error never quotes a value."""
    given = {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join([name, *(str(part)[:40] for part in first["loc"])])
        message = first["msg"].removeprefix("Value error, ")
        raise InvalidInput(f"{place}: {message}.", hint="docs/governance.md describes each request.") from None


class LocalSpace(Shape):
    kind: Literal["local-space"]
    space: Literal["Personal", "Community", "Public", "Crisis"]


class Ingress(Shape):
    kind: Literal["ingress"]
    surface: Literal["federation", "inac", "import", "operator-stamp"]
    peer_ref: Name | None = None


class Derived(Shape):
    kind: Literal["derived"]
    parents: Annotated[list["LocalSpace | Ingress | Derived"], Field(min_length=2, max_length=2)]


class Subject(Shape):
    kind: SubjectKind
    id: Name


class RedactedSubject(Shape):
    kind: SubjectKind
    role_hint: Name | None = None


class Projection(Shape):
    subject_set_hash: Annotated[str, Field(pattern=r"^[A-Fa-f0-9]{64}$")]
    count: Count
    redacted_refs: Annotated[list[RedactedSubject], Field(max_length=QUERY_ITEMS_MAX)] | None = None


class Subjects(Shape):
    personal_or_community: Annotated[list[Subject], Field(max_length=QUERY_ITEMS_MAX)] | None = None
    public_projection: Projection | None = None


class Marker(Shape):
    reason: Literal[
        "no-label-at-ingress", "unknown-provenance", "schema-older-than-v-with-classification", "operator-hold"
    ]
    entered_at: Annotated[str, AfterValidator(lambda value: [_instant(value), value][1])]
    peer_ref: Name | None = None


class Label(Shape):
    version: Literal["classification.v1"] = Field(alias="schema")
    source_tier: Classification
    effective_tier: Classification
    provenance: Annotated[LocalSpace | Ingress | Derived, Field(discriminator="kind")]
    bound_subjects: Subjects
    declassify_trail: list[dict[str, Any]]
    quarantine: Marker | None = None


class Envelope(Shape):
    sealed_by: Annotated[str, Field(min_length=1, max_length=ATTRIBUTE_CHARS_MAX)]
    key_ref: Annotated[str, Field(min_length=1, max_length=ATTRIBUTE_CHARS_MAX)]
    suite: Literal["xchacha20-poly1305@v1"]
    ciphertext: str | list[int]
    nonce: str | list[int]
    aad_digest: Annotated[str, Field(max_length=NAME_CHARS_MAX)] | list[int] | None = None

    @model_validator(mode="after")
    def _is_of_its_suite(self) -> Self:
        if NONCE_BYTES not in _lengths(self.nonce):
            raise ValueError(f"the nonce must be {NONCE_BYTES} bytes, in base64 or hex")
        if max(_lengths(self.ciphertext), default=0) < AUTHENTICATOR_BYTES:
            raise ValueError(f"the ciphertext must be {AUTHENTICATOR_BYTES} bytes or more, in base64 or hex")
        return self


class Payload(Shape):
    encoding: Literal["plaintext-json", "sealed-json-v1", "sealed-bytes-v1"]
    media_type: Name | None = None
    body: Any = None
    encryption: Envelope | None = None

    @property
    def is_sealed(self) -> bool:
        return self.encoding != "plaintext-json"

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if self.is_sealed != (self.encryption is not None) or (self.is_sealed and self.body not in (None, "", {}, [])):
            raise ValueError("a sealed payload has an envelope and no body, and a plain one has no envelope")
        if _size([self.body, self.encryption and vars(self.encryption)]) > PAYLOAD_BYTES_MAX:
            raise ValueError(f"a payload may have {PAYLOAD_BYTES_MAX >> 20} MiB")
        return self
