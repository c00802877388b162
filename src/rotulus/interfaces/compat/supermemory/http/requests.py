"""Parsing requests. Unknown fields and unsupported options are refused."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from fastapi import Request
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.limits import PAGE_ITEMS_MAX
from rotulus.core.values.time import Instant, is_instant, parse_instant
from rotulus.interfaces.http.limits import BODY_BYTES_MAX

Fields = dict[str, Any]
OWN = "supermemory:"  # before a name in the metadata, marks what these routes keep there and show elsewhere
BATCH_DOCUMENTS_MAX = 600
IDS_MAX = 100
TAGS_MAX = 20
_HINT = "docs/supermemory.md lists what each route takes."
_A = TypeVar("_A", bound="RequestModel")


class RequestModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", allow_inf_nan=False)


class File(NamedTuple):
    data: bytes
    name: str
    media_type: str


class _InMemory(MultiPartParser):
    spool_max_size = BODY_BYTES_MAX  # what has not been screened is written to no disk


def _from_text(value: object) -> object:
    """A form sends an object as JSON text."""
    with suppress(ValueError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return value


def _listed(value: object) -> object:
    if isinstance(value, str) and isinstance(listed := _from_text(value), list):
        return listed
    parts = [value] if isinstance(value, str) else value
    if isinstance(parts, list) and all(isinstance(part, str) for part in parts):
        return [item.strip() for part in parts for item in part.split(",") if item.strip()]
    return value


def _instant(value: object) -> Instant:
    """A bare date is the start of that day."""
    with suppress(InvalidInput):
        if isinstance(value, str) and is_instant(at := parse_instant(value + ("T00:00" if len(value) == 10 else ""))):
            return at
    raise ValueError("it is no date; write 2026-03-02 or 2026-03-02T10:00:00Z")


def _callers_own(metadata: Fields) -> Fields:
    if any(name.startswith(OWN) for name in metadata):
        raise ValueError(f"names that start with {OWN} are reserved")
    return metadata


def _refusing(instead: str) -> AfterValidator:
    def check(value: object) -> object:
        if value:
            raise ValueError(f"this server does not support it; {instead}")
        return value

    return AfterValidator(check)


Metadata = Annotated[Fields, BeforeValidator(_from_text), AfterValidator(_callers_own)]
Expression = Annotated[Any, BeforeValidator(_from_text)]
Date = Annotated[Instant, BeforeValidator(_instant)]
Listed = BeforeValidator(_listed)
Tags = Annotated[list[str], Field(max_length=TAGS_MAX)]
Ids = Annotated[list[str], Field(min_length=1, max_length=IDS_MAX)]
Limit = Annotated[int, Field(ge=1, le=PAGE_ITEMS_MAX)]
Share = Annotated[float, Field(ge=0, le=1)]
Query = Annotated[str, Field(pattern=r"\S")]
Group = Annotated[dict[str, str | bool | float | list[str]], BeforeValidator(_from_text)]
Unsupported = Annotated[Any, _refusing("leave it out")]
NoSetting = Annotated[Any, _refusing("chunks follow a document's structure, and a connector has include and exclude")]


class Paged(RequestModel):
    page: Annotated[int, Field(ge=1, le=10**9)] = 1
    limit: Limit = 10

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.limit

    def pagination(self, total: int) -> Fields:
        return {
            "currentPage": self.page,
            "limit": self.limit,
            "totalItems": total,
            "totalPages": -(-total // self.limit),
        }


class Processed(RequestModel):
    task_type: Literal["memory", "superrag"] | None = None
    dreaming: Literal["dynamic", "instant"] | None = None  # drawn at once, and in the light of what is known


class Uploaded(RequestModel):
    file: Annotated[Any, AfterValidator(lambda value: value if isinstance(value, File) else _no_file())] = None
    file_type: Literal["text", "pdf", "image", "audio", "webpage"] | None = None
    mime_type: str = ""


async def given(request: Request) -> Fields:
    """The query, the body and the path, as one."""
    query = request.query_params
    fields: Fields = {name: query.getlist(name) if len(query.getlist(name)) > 1 else query[name] for name in query}
    if request.headers.get("content-type", "").lower().startswith("multipart/") and await request.body():
        fields |= await _form(request)
    elif body := await request.body():
        if not isinstance(sent := json.loads(body), dict):
            raise InvalidInput("The body is not a JSON object.", hint=_HINT)
        fields |= sent
    if twice := fields.keys() & request.path_params.keys():
        raise InvalidInput(f"{min(twice)} is in the path, and cannot be given again.", hint=_HINT)
    return fields | request.path_params


def parsed(model: type[_A], fields: Mapping[str, Any]) -> _A:
    """Null is the same as leaving a field out, except for one that may be None."""
    known = {field.alias: field for field in model.model_fields.values()}
    try:
        return model.model_validate(
            {name: v for name, v in fields.items() if v is not None or (name in known and known[name].default is None)}
        )
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part)[:40] for part in first["loc"])
        cause = "there is no such option" if first["type"] == "extra_forbidden" else first["msg"]
        raise InvalidInput(f"{place}: {cause.removeprefix('Value error, ')}.", hint=_HINT) from None


def _no_file() -> None:
    raise ValueError("send it as a file in a multipart form")


async def _form(request: Request) -> Fields:
    try:
        form = await _InMemory(request.headers, request.stream(), max_files=1, max_fields=IDS_MAX).parse()
    except (MultiPartException, ValueError) as error:
        raise InvalidInput("The multipart form cannot be read.", hint="Send one file, in the part `file`.") from error
    fields: Fields = {}
    for name in form:
        first, *more = form.getlist(name)
        if isinstance(first, UploadFile):
            fields[name] = File(await first.read(), first.filename or "", first.content_type or "")
        else:
            fields[name] = [first, *more] if more else first
    await form.close()
    return fields


class Tagged(RequestModel):
    container_tag: str | None = None
    container_tags: Tags = Field(default_factory=list)

    def named_tags(self) -> list[str]:
        return [*filter(None, [self.container_tag]), *self.container_tags]
