"""The native API: a route for each operation in the table."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Annotated, Any, get_origin

from fastapi import Body, FastAPI, Header, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BeforeValidator, ConfigDict, Field, create_model

from rotulus.core import callers
from rotulus.core.server_client import PREFIX
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.limits import BATCH_ITEMS_MAX, PAGE_ITEMS_MAX
from rotulus.interfaces.api import wire
from rotulus.interfaces.api.table import Operation, operations, ops
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.http.errors import Failure

IDEMPOTENCY_KEY_CHARS_MAX = 255
_DAY_ENDS = ("as_of", "known_at", "until")  # here a bare date includes its day, as on the command line
# The replies of these hold no remembered text.
_QUOTING_NOTHING = ("/keys", "/capabilities", "/grants", "/passports", "/rebuild", "/turns", "/settle", "/sync")
_CREATING = ("/facts", "/documents", "/memories", "/wiki/pages", "/wiki/assets")  # these create their workspace

_Workspace = Annotated[str | None, Query(description="It may be left out if the credential reaches only one.")]
_Key = Annotated[str | None, Header(min_length=1, max_length=IDEMPOTENCY_KEY_CHARS_MAX)]


def add_to(app: FastAPI, target_for: Callable[[Request], Local]) -> None:
    app.state.target_for = target_for
    app.router.routes.extend(_routes())


@cache
def _routes() -> list[APIRoute]:
    """Their models take most of a second to build, so every server of a process shares them."""
    return [
        APIRoute(
            PREFIX + entry.path,
            _endpoint(entry),
            methods=[entry.method],
            name=entry.name,
            operation_id=entry.name,
            description=inspect.getdoc(entry.function),
            response_model=wire.result_type(entry),
            responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}},
        )
        for entry in operations()
    ]


def _endpoint(entry: Operation) -> Callable[..., Response]:
    signature = _signature(entry)
    known = signature.parameters.keys()

    def endpoint(request: Request, workspace: str | None, idempotency_key: str | None = None, **given: Any) -> Response:
        if unknown := sorted(request.query_params.keys() - known):
            raise InvalidInput(f"There is no parameter {unknown[0][:40]!r}.", hint="See /openapi.json.")
        target: Local = request.app.state.target_for(request)
        body = given.pop("body", None)
        given |= dict(body or {})

        def act() -> str:
            return wire.encode(entry.run(target, **given))

        if idempotency_key is None or target.principal.read_only or not _writes(entry, given):
            return Response(act(), media_type="application/json")
        # A reply that may quote a record is tied to its workspace, so that forgetting there erases it.
        place, may_quote = 0, entry.method != "DELETE" and not entry.path.startswith(_QUOTING_NOTHING)
        if may_quote:
            with suppress(NotFound):  # the operation meets it too, and notes the refusal
                place = target.project(entry.path in _CREATING).workspace.number
        asked = wire.encode([entry.name, workspace, given])
        keep = not entry.secret and (bool(place) or not may_quote)
        reply = callers.once(target.engine, target.principal, idempotency_key, asked, place, act, keep=keep)
        return Response(reply, media_type="application/json")

    endpoint.__signature__ = signature  # type: ignore[attr-defined]
    return endpoint


def _writes(entry: Operation, given: Mapping[str, Any]) -> bool:
    """Reads share some routes with writes, and must not wait for an idempotency key to be stored."""
    chosen = ops(entry.path).get(given.get("op", "")) if entry.method == "POST" else None
    return (chosen or entry).writes


def _signature(entry: Operation) -> inspect.Signature:
    """Its arguments come from the path, and otherwise from the query of a GET or DELETE, or the body of any other."""
    shown: dict[str, tuple[Any, Any]] = {"request": (Request, ...), "workspace": (_Workspace, None)}
    if entry.writes:
        shown["idempotency_key"] = (_Key, None)
    in_body: dict[str, Any] = {}
    for name, parameter in wire.parameters(entry).items():
        kind, default = parameter.annotation, ... if parameter.default is parameter.empty else parameter.default
        if get_origin(kind) is Sequence:
            kind = Annotated[list[kind.__args__[0]], Field(max_length=BATCH_ITEMS_MAX)]  # type: ignore[name-defined]
            default = [] if default == () else default
        elif name == "limit" and entry.method == "GET":
            kind = Annotated[int, Query(ge=1, le=PAGE_ITEMS_MAX)]
        elif name in _DAY_ENDS and kind == datetime | None:
            kind = Annotated[kind, BeforeValidator(_end_of_day)]
        is_in_url = entry.method in ("GET", "DELETE") or f"{{{name}}}" in entry.path
        (shown if is_in_url else in_body)[name] = (kind, default)
    if in_body:
        model = create_model(entry.name.title().replace("_", ""), __config__=ConfigDict(extra="forbid"), **in_body)
        is_needed = any(default is ... for _, default in in_body.values())
        shown["body"] = (Annotated[model, Body()], ... if is_needed else model())
    keyword, empty = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.empty
    return inspect.Signature(
        [
            inspect.Parameter(name, keyword, annotation=kind, default=empty if default is ... else default)
            for name, (kind, default) in shown.items()
        ]
    )


def _end_of_day(value: object) -> object:
    is_date = isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)
    return f"{value}T23:59:59.999999Z" if is_date else value
