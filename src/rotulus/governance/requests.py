"""The schemas of governed operations' requests."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from rotulus.core.access.egress import ANY_TOPIC, Surface
from rotulus.core.values.records import Classification, Space
from rotulus.governance.schemas import (
    ATTRIBUTE_CHARS_MAX,
    KEYS_MAX,
    QUERY_ITEMS_MAX,
    TTL_SECONDS_MAX,
    Count,
    Label,
    Name,
    Names,
    Payload,
    Reason,
    Seconds,
    Shape,
    Time,
    bounded,
)


class Request(Shape):
    correlation_id: Name | None = None


class Anywhere(Request):
    """Only an operator on the command line may leave the space out."""

    space: Space | None = None
    community_id: Name = ""
    entry_kind: Name = ""

    @property
    def kind(self) -> str:
        return self.entry_kind


class InSpace(Anywhere):
    space: Space


class Write(InSpace):
    tags: Names = Field(default_factory=list)
    classification: Label | None = None
    derived_from: Names = Field(default_factory=list)
    occurred_at: Time | None = None


class WriteEntry(Write):
    artifact_kind: Name
    payload: Payload
    attributes: dict[Name, Annotated[str, Field(max_length=ATTRIBUTE_CHARS_MAX)]] = Field({}, max_length=KEYS_MAX)

    @property
    def kind(self) -> str:
        return self.artifact_kind


class WriteFact(Write):
    fact_kind: Name
    fields: Annotated[dict[Name, Any], Field(max_length=KEYS_MAX), AfterValidator(bounded)] = Field({})

    @property
    def kind(self) -> str:
        return self.fact_kind


class OnRecord(Anywhere):
    """The protocol has several names for the one id."""

    id: Name = ""
    entry_id: Name = ""
    fact_id: Name = ""
    target_id: Name = ""
    target_kind: Literal["entry", "fact"] | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        named = [one for one in (self.id, self.entry_id, self.fact_id, self.target_id) if one]
        if len(named) != 1:
            raise ValueError("give one of entry_id, fact_id and target_id")
        [self.id] = named
        return self


class Destination(Shape):
    surface: Surface
    tier: Classification
    topic_class: Name = ANY_TOPIC


class Get(OnRecord):
    egress: Destination | None = None


class Query(Shape):
    artifact_kind: Name | None = None
    fact_kind: Name | None = None
    any_tag: Names | None = None
    limit: Annotated[Count, Field(le=QUERY_ITEMS_MAX)] = 100
    offset: Count = 0
    order_by: Literal["created-at-asc", "created-at-desc"] = "created-at-asc"


class Find(InSpace):
    query: Query = Field(default_factory=Query)

    @property
    def kind(self) -> str:
        return self.query.artifact_kind or self.query.fact_kind or self.entry_kind


class Cached(InSpace):
    key: Name


class Put(Cached):
    payload: Payload | None = None
    value: Any = None  # short for a plain payload
    ttl_seconds: Seconds = 300


class Promote(OnRecord):
    to_space: Space
    to_community_id: Name = ""
    reason: Reason
    payload: Payload | None = None  # in place of the entry's own, which may be sealed for other readers


class Forget(OnRecord):
    governance_ref: Name = ""
    reason: Reason = ""


class Mode(Shape):
    kind: Literal["one-shot", "persistent-for-topic-class"]
    ttl_seconds: Annotated[Seconds, Field(le=TTL_SECONDS_MAX)] | None = None

    @model_validator(mode="after")
    def _lasts(self) -> Self:
        if (self.kind == "one-shot") != (self.ttl_seconds is None):
            raise ValueError("a persistent mode needs ttl_seconds, and a one-shot takes none")
        return self


class Declassify(OnRecord):
    source: Classification = Field(alias="from")
    to: Classification
    surface: Surface
    topic_class: Name
    mode: Mode
    reason: Reason
    evidence_ref: Name | None = None
    revocation_anchor: Name | None = None


class Held(Anywhere):
    limit: Count = 100
    entry_offset: Count = 0
    fact_offset: Count = 0


class Decided(OnRecord):
    reason: Reason


class Resolve(Anywhere):
    detector: str
    reason: str


class Standing(InSpace):
    actor: Name
    reason: Reason
