"""Building the HTTP application."""

import json
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.routing import Route

from rotulus.core.credentials import Authenticator
from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput, NotFound, RotulusError, StoreError
from rotulus.core.values.limits import REQUESTS_PER_SECOND
from rotulus.core.version import VERSION
from rotulus.governance.observe import observers
from rotulus.interfaces import web
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.compat import memarium, prismer
from rotulus.interfaces.compat.supermemory import http
from rotulus.interfaces.compat.supermemory.mcp import ToolSet
from rotulus.interfaces.http import browsers, changes, errors, limits, routes, server_state
from rotulus.interfaces.http.boundary import METADATA_PATH, Boundary, is_open, principal_of
from rotulus.interfaces.http.hosts import Hosts
from rotulus.interfaces.http.telemetry import Telemetry, log
from rotulus.interfaces.mcp import server as mcp
from rotulus.interfaces.web.sessions import Sessions

_SHAPES: errors.Shapes = {
    (prismer.MEMORY, prismer.PKF, prismer.HOOKS): prismer.failure,
    (memarium.HOST, memarium.ARCHIVES): memarium.failure,
    http.PREFIXES: http.failure,
}

# Pydantic tells two classes of one name apart by their modules. Generated clients use the names, so they must not move.
_SCHEMA_PREFIXES = {
    "rotulus__interfaces__api__paging__": "rotulus__doors__api__paging__",
    "rotulus__core__audit__": "rotulus__engine__audit__",
    "rotulus__facts__service__": "rotulus__engine__facts__",
    "rotulus__wiki__views__": "rotulus__engine__wiki__views__",
}


def build(
    engine: Engine,
    *,
    host: str = "127.0.0.1",
    allowed_hosts: Iterable[str] = (),
    rate: float = REQUESTS_PER_SECOND,
    works: bool = True,
    dream_hours: float = 0,
    folder: Path | None = None,
    workspace: str | None = None,
    tools: str = "project",
) -> Boundary:
    """Build the application. With `works`, it runs queued jobs itself, and does not only leave them for workers.

    `tools` names the tool set that is at /mcp too. The pages open on `workspace`, or else on that of `folder`.
    """
    engine.is_client = False
    observers.rules_of(engine)  # a rule that is wrong stops the start
    authenticator, telemetry = Authenticator(engine), Telemetry()
    engine.on_unlabelled = telemetry.count_unlabelled
    maintenance = server_state.Maintenance(engine, works=works, dream_hours=dream_hours)

    def target_for(request: Request, name: str | None = None) -> Local:
        principal = principal_of(request.scope)
        name = name or request.query_params.get("workspace", server_state.only_workspace(principal))
        project = cache(lambda create: server_state.project(engine, principal, name, create=create))
        return Local(engine, principal, project, maintenance.embed_soon, name)

    def target_for_agent(context: Context) -> Local:
        target = target_for(context.request_context.request)  # type: ignore[arg-type]
        return target._replace(principal=target.principal._replace(person=False))

    makers: dict[str, Callable[[], MCPServer]] = {
        "project": lambda: mcp.build(target_for_agent),
        "wiki": lambda: mcp.build(target_for_agent, wiki=True),
        "supermemory": lambda: ToolSet(target_for_agent),
    }
    tool_sets = {"/mcp": makers[tools](), **{f"/mcp/{name}": make() for name, make in makers.items()}}

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with maintenance:
            async with AsyncExitStack() as running:
                for one in tool_sets.values():
                    await running.enter_async_context(one.session_manager.run())
                yield

    app = FastAPI(
        title="Rotulus",
        version=VERSION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # FastAPI's own would export paths and errors as they came.
        telemetry={
            "tracing": False,
            "metrics": False,
            "logs": False,
            "operation_spans": False,
            "auto_configure": False,
        },
    )
    routes.add_to(app, target_for)
    changes.add_to(app, target_for)
    prismer.add_to(app, target_for)
    memarium.add_to(app, target_for)
    http.add_to(app, engine, target_for)
    sessions = Sessions(engine, authenticator)
    web.Site(engine, sessions, maintenance, folder, workspace).add_to(app)
    app.router.routes.extend(_mcp_route(path, one) for path, one in tool_sets.items())
    _add_service_routes(app, engine, authenticator, telemetry)
    for kind in (RotulusError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _failed)
    _describe_credentials(app)
    known = [route for route in app.routes if isinstance(route, Route)]
    hosts = Hosts(host, [*allowed_hosts, *authenticator.resource.split("/")[2:3]])
    return Boundary(
        app,
        known,
        authenticator=authenticator,
        hosts=hosts,
        rate=limits.Rate(rate),
        telemetry=telemetry,
        maintenance=maintenance,
        shapes=_SHAPES,
        sessions=sessions,
        failure_page=web.failure,
    )


def _mcp_route(path: str, tools: MCPServer) -> Route:
    [route] = tools.streamable_http_app(
        stateless_http=True,  # so that any process can answer any request
        json_response=True,
        max_request_body_size=limits.BODY_BYTES_MAX,
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),  # the boundary's work
    ).routes
    # With no session there is nothing to push, and an open stream would keep the server from stopping.
    return Route(path, route.endpoint, methods=["POST"])  # type: ignore[attr-defined]


def _add_service_routes(app: FastAPI, engine: Engine, authenticator: Authenticator, telemetry: Telemetry) -> None:
    @app.get("/healthz")
    @app.head("/healthz", include_in_schema=False)
    async def health() -> dict[str, str]:
        """The process serves."""
        return {"status": "ok"}

    @app.get("/readyz")
    @app.head("/readyz", include_in_schema=False)
    def readiness() -> dict[str, str]:
        """The store answers too."""
        engine.ping()
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """This process's figures, for Prometheus."""
        return Response(telemetry.metrics(), media_type=CONTENT_TYPE_LATEST)

    @app.get(METADATA_PATH)
    @app.get(f"{METADATA_PATH}/mcp", include_in_schema=False)
    async def protected_resource() -> dict[str, Any]:
        """Where a client gets an OAuth token (RFC 9728)."""
        if not authenticator.issuer:
            raise NotFound("This server takes no OAuth tokens.", hint="Send an API key as the bearer token.")
        return {
            "resource": authenticator.resource,
            "authorization_servers": [authenticator.issuer.url],
            "bearer_methods_supported": ["header"],
            "resource_name": "Rotulus",
        }


async def _failed(request: Request, error: Exception) -> Response:
    if browsers.wants_html(request.scope["path"], request.headers):
        return await web.failure(_for_a_page(error), request)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(str(part)[:40] for part in first["loc"])
        error = InvalidInput(f"{place}: {first['msg']}.", hint="/openapi.json describes each request.")
    elif isinstance(error, HTTPException):
        code = {404: "not_found", 405: "wrong_method"}.get(error.status_code, "invalid_input")
        told = errors.HttpError(code, f"{error.detail}.", "/openapi.json lists the routes.")
        response = errors.response(told, request.scope["path"], _SHAPES)
        response.headers.update(error.headers or {})
        return response
    elif isinstance(error, StoreError):
        log.error("%s", error)
    to_operator = not is_open(request.scope["path"]) and principal_of(request.scope).operator
    known = error if isinstance(error, RotulusError) else errors.FAULT
    return errors.response(known, request.scope["path"], _SHAPES, to_operator=to_operator)


def _for_a_page(error: Exception) -> RotulusError:
    if isinstance(error, HTTPException):
        return (
            NotFound("There is no such page.") if error.status_code in (404, 405) else InvalidInput(f"{error.detail}")
        )
    if isinstance(error, StoreError):
        log.error("%s", error)
    return error if isinstance(error, RotulusError) else errors.FAULT


def _describe_credentials(app: FastAPI) -> None:
    """The document is made when it is first asked for, since that takes longer than all the rest of a start."""
    plain = app.openapi

    @cache
    def described() -> dict[str, Any]:
        text = json.dumps(plain())
        for prefix, released in _SCHEMA_PREFIXES.items():
            text = text.replace(prefix, released)
        document: dict[str, Any] = json.loads(text)
        document["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        for path, methods in document["paths"].items():
            for method in methods.values():
                method["security"] = [] if is_open(path) else [{"bearer": []}]
        return document

    app.openapi = described  # type: ignore[method-assign]
