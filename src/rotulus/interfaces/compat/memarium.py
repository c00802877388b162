"""Memarium's host API: `/v1/host/capabilities/`. It only translates, to the governed operations."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Body, FastAPI, Request, Response

from rotulus.core.values.errors import InvalidInput, Refused, RotulusError, StoreError
from rotulus.core.workspaces import Project
from rotulus.governance import calls, statuses
from rotulus.governance.statuses import STATUSES
from rotulus.interfaces.api import governed, table, wire
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.http import errors
from rotulus.interfaces.http.telemetry import log

HOST, ARCHIVES = "/v1/host/", "/v1/memarium/"
DEFAULT_WORKSPACE = "default"
Fields = dict[str, Any]
_Body = Annotated[Any, Body()]
_PASSPORT_ROUTES = {f"passport.{name}": name for name in table.ops(governed.PASSPORTS) if name != "list"}
_ARCHIVE_ROUTES = {
    "backups": "archive",
    "archival/handoffs": "archive_handoff",
    "archival/retrievals": "archive_retrieve",
    "archival/documents": "accept_document",
}


def failure(error: RotulusError, http: int) -> tuple[Fields, int]:
    """The reply to a request that was refused before it was parsed. It keeps its own HTTP status."""
    by_code = {403: "policy_denied", 404: "not_found", 422: "invalid_request", 500: "internal_error"}
    if status := statuses.of(error) if isinstance(error, StoreError) else by_code.get(http):
        return statuses.error_body(status, str(error), {}), STATUSES[status].http
    status = "memarium_unavailable" if http in (429, 503) else "invalid_request"
    return statuses.error_body(status, str(error), {"code": error.code}), http


def add_to(app: FastAPI, target_in: Callable[[Request, str | None], Local]) -> None:
    def target_for(request: Request) -> Local:
        target = target_in(request, None)
        return target_in(request, DEFAULT_WORKSPACE) if target.name is None and target.principal.operator else target

    def add(path: str, act: Callable[[Local, Any], Fields], method: str = "POST") -> None:
        def endpoint(request: Request, body: _Body = None) -> Response:
            return _respond(target_for(request), path.rpartition("/")[2], lambda target: act(target, body))

        def without_body(request: Request) -> Response:
            return endpoint(request)

        chosen = without_body if method == "GET" else endpoint
        app.add_api_route(
            path if path.startswith("/") else HOST + path, chosen, methods=[method], include_in_schema=False
        )

    for capability in dict.fromkeys(row.endpoint for row in table.ops(governed.GOVERNED).values() if row.endpoint):
        add(f"capabilities/memarium.{capability}", _of_capability(capability))
    for route, name in _PASSPORT_ROUTES.items():
        add(f"capabilities/capability.{route}", _of_passports(name))
    add("capabilities/capability.passports", _of_passports("list"), "GET")
    add("observe", lambda target, body: _run(target, "observe", _fields(body), ""))
    for path, op in _ARCHIVE_ROUTES.items():
        add(ARCHIVES + path, _of_op(op))
    add(f"{ARCHIVES}archivists", _of_op("archivists"), "GET")

    @app.get(f"{ARCHIVES}backups/{{id}}", include_in_schema=False)
    def archive(request: Request, id: str) -> Response:
        return _respond(
            target_for(request), "backups", lambda target: _of_op("archive_show")(target, {"backup_id": id})
        )


def _of_op(op: str) -> Callable[[Local, Any], Fields]:
    return lambda target, body: _run(target, op, {} if body is None else _fields(body), "")


def _of_capability(capability: str) -> Callable[[Local, Any], Fields]:
    def act(target: Local, body: Any) -> Fields:
        if _fields(body).keys() != {"op", "request"} or not isinstance(body["op"], str):
            raise InvalidInput("The body must have exactly `op` and `request`.", hint="See docs/governance.md.")
        return _run(target, body["op"], _fields(body["request"]), capability)

    return act


def _of_passports(name: str) -> Callable[[Local, Any], Fields]:
    def act(target: Local, body: Any) -> Fields:
        reply = governed.on_passports(target.engine, target.principal, name, {} if body is None else _fields(body))
        return reply if "signature" in reply else {"status": "ok", **reply}  # a field more would break the signature

    return act


def _run(target: Local, op: str, request: Fields, capability: str) -> Fields:
    is_default = target.name == DEFAULT_WORKSPACE and target.principal.operator and not target.principal.read_only

    def project(create: bool) -> Project:
        return target.project(create or is_default)

    return {"status": "ok", **governed.run(target._replace(project=project), op, request, endpoint=capability)}


def _respond(target: Local, action: str, act: Callable[[Local], Fields]) -> Response:
    try:
        return Response(wire.encode(target.engine.retrying(lambda: act(target))), media_type="application/json")
    except Exception as raised:  # even a fault has its row in the table
        error = raised if isinstance(raised, RotulusError) else errors.FAULT
        status = statuses.of(error)
        row, reason = STATUSES[status], str(error)
        if status == "internal_error":
            log.exception("A request failed.")
        elif isinstance(error, StoreError):
            log.error("%s", error)
            reason = reason if target.principal.operator else "The store cannot be used just now."
    if isinstance(error, Refused):
        calls.note_refusal(target.engine, target.principal, target.name or "", action, error)
    told, headers = statuses.error_body(status, reason, error.details), {"Retry-After": "5"} if row.retryable else {}
    return Response(wire.encode(told), row.http, headers, "application/json")


def _fields(value: Any) -> Fields:
    if not isinstance(value, dict):
        raise InvalidInput("The body and its request must be JSON objects.", hint="See docs/governance.md.")
    return value
