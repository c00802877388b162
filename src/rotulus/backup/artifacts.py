"""Documents of the archival protocol that others send: advertisements, knowledge artifacts and learning outcomes."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rotulus.backup.archives import Scope
from rotulus.core.access import entries
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.values.entries import Form
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.governance import Denied
from rotulus.core.values.records import Space, State
from rotulus.governance import entries as entry_operations
from rotulus.governance import requests, schemas
from rotulus.governance.authority import Call
from rotulus.governance.entries import Reply
from rotulus.governance.schemas import Name, Time

ADVERTISEMENT = "archivist-advertisement"
_Type = Literal["transcript-bundle", "room-summary", "response-envelope", "knowledge-artifact", "corpus-entry"]
_Status = Literal["confirmed", "corrected", "unresolved"]
_Refs = Annotated[list[str], Field(min_length=1)]


class _Document(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)
    version: Literal[1] = Field(alias="schema/v")


class _Advertisement(_Document):
    id: Name = Field(alias="advertisement/id")
    at: Time = Field(alias="created-at")
    node: Name = Field(alias="archivist/node-id")
    scopes: list[Scope] = Field(alias="accepted/scopes", min_length=1)
    types: list[_Type] = Field(alias="accepted/artifact-types", min_length=1)
    mode: Literal["direct-only", "federation-discovery", "public-discovery"] = Field(alias="retrieval/mode")
    is_paid: bool = Field(alias="settlement/required", strict=True)
    rails: list[str] = Field([], alias="settlement/rail-hints")

    @model_validator(mode="after")
    def _says_how_to_pay(self) -> Self:
        if self.is_paid and not self.rails:
            raise ValueError("one that requires settlement needs settlement/rail-hints")
        return self


class _Outcome(_Document):
    id: Name = Field(alias="learning-outcome/id")
    at: Time = Field(alias="decided-at")
    question: Name = Field(alias="question/id")
    room: Name = Field(alias="room/id")
    subject: Name = Field(alias="subject/ref")
    status: _Status = Field(alias="outcome/status")
    decider: Name = Field(alias="decider/ref")
    supporting: _Refs = Field(alias="supporting/refs")
    provenance: _Refs = Field(alias="provenance/refs")
    is_human: bool = Field(alias="human-linked/input", strict=True)
    summary: str = Field("", alias="summary/ref")
    response: str = Field("", alias="response-envelope/ref")

    @model_validator(mode="after")
    def _has_its_correction(self) -> Self:
        if self.status == "corrected" and not (self.summary or self.response):
            raise ValueError("a corrected outcome needs summary/ref or response-envelope/ref")
        return self


class _Artifact(_Document):
    id: Name = Field(alias="knowledge-artifact/id")
    at: Time = Field(alias="created-at")
    question: Name = Field(alias="question/id")
    outcome: Name = Field(alias="source/learning-outcome-id")
    use: Literal["trusted-local-retrieval", "review-only", "corpus-candidate", "training-candidate"] = Field(
        alias="artifact/class"
    )
    target: Literal["vector-memory", "indexed-file", "corpus-entry", "training-queue"] = Field(alias="target/kind")
    content: str = Field(alias="content/ref", min_length=1)
    provenance: _Refs = Field(alias="provenance/refs")
    status: _Status = Field(alias="trust/status")
    trains: bool = Field(False, alias="training/eligible", strict=True)

    @model_validator(mode="after")
    def _fits_its_class(self) -> Self:
        if self.status == "unresolved" and self.use != "review-only":
            raise ValueError("what is unresolved must be review-only")
        if self.use == "training-candidate" and not (self.trains and self.target == "training-queue"):
            raise ValueError("a training candidate must be eligible, and be for the training queue")
        if self.use == "trusted-local-retrieval" and self.target not in ("vector-memory", "indexed-file"):
            raise ValueError("what is trusted for retrieval goes to vector-memory or indexed-file")
        return self


_KINDS: dict[str, tuple[str, type[_Advertisement | _Outcome | _Artifact]]] = {
    "advertisement/id": (ADVERTISEMENT, _Advertisement),
    "knowledge-artifact/id": ("knowledge-artifact", _Artifact),
    "learning-outcome/id": ("learning-outcome", _Outcome),
}


class Offered(requests.Write):
    document: dict[str, Any]

    @property
    def kind(self) -> str:
        return next((kind for name, (kind, _) in _KINDS.items() if name in self.document), "unknown")


def accept(call: Call, request: Offered) -> Reply:
    """It is checked against its schema, and then written as any fact is. The same document again is the same fact."""
    shape = next((shape for kind, shape in _KINDS.values() if kind == request.kind), None)
    if shape is None:
        raise InvalidInput("request.document: it is of no known kind.", hint=f"It needs one of {', '.join(_KINDS)}.")
    read = schemas.parsed(shape, request.document, "request.document")
    if request.kind == ADVERTISEMENT and request.space not in (Space.COMMUNITY, Space.PUBLIC):
        raise Denied("space_policy_violation", "An advertisement is kept in the community or the public space.")
    given = request.model_dump(by_alias=True, exclude={"document", "occurred_at", "community_id", "entry_kind"})
    given |= {"fact_kind": request.kind, "fields": request.document, "tags": [read.id, *request.tags]}
    asked = schemas.parsed(requests.WriteFact, given | {"community_id": request.community_id or None})
    asked.occurred_at = read.at
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        only = entry_operations.narrowed(call, asked, [Form.FACT], [State.ACTIVE, State.QUARANTINED], [read.id])
        for held in reading.records.window(only, 1, newest=True):
            if held.entry.body == request.document:
                return {"fact_id": held.id, "fact": entry_operations.to_views(reading, [held])[0]}
    return entry_operations.write_fact(call, asked)


def archivists(call: Call, request: requests.Request) -> Reply:
    with call.engine.gate.read(call.principal, call.workspace) as reading:
        return {"archivists": list(_offers(reading).values())}


def offer_of(reading: ReadTransaction, node: str) -> Mapping[str, Any]:
    if offer := _offers(reading).get(node):
        return offer
    raise NotFound("That archivist has no advertisement here.", hint="`rotulus archive accept FILE` takes one.")


def takes(offer: Mapping[str, Any], described: Mapping[str, Any]) -> bool:
    is_in_scope = described["publication/scope"] in offer.get("accepted/scopes", ())
    return is_in_scope and described["artifact/type"] in offer.get("accepted/artifact-types", ())


def _offers(reading: ReadTransaction) -> dict[str, Mapping[str, Any]]:
    """The latest offer of each archivist."""
    only = entries.where([State.ACTIVE], kind=[ADVERTISEMENT], form=[Form.FACT], space=[Space.COMMUNITY, Space.PUBLIC])
    found = sorted(reading.records.window(only), key=lambda record: record.valid_from)
    return {str(record.entry.body.get("archivist/node-id")): record.entry.body for record in found}
