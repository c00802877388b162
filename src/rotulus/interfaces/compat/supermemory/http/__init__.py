"""Supermemory's routes, for its clients: v3 and v4, and v5 under `/ns`. They only translate, to the engine."""

from collections.abc import Callable

from fastapi import FastAPI, Request, Response
from starlette.concurrency import run_in_threadpool

from rotulus.core import audit
from rotulus.core.engine import Engine
from rotulus.core.values.errors import Refused, RotulusError
from rotulus.interfaces.api import wire
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.compat.supermemory.http import (
    browser_pages,
    container_tags,
    organization,
    requests,
    v3,
    v3_connections,
    v4,
    v5,
    v5_connectors,
    v5_search,
)
from rotulus.interfaces.compat.supermemory.http.caller import Caller
from rotulus.interfaces.compat.supermemory.http.table import ROUTES, Accepted, Route

__all__ = ["PREFIXES", "ROUTES", "add_to", "failure", "organization", "v3", "v3_connections", "v4", "v5"]
__all__ += ["container_tags", "v5_connectors", "v5_search"]

PREFIXES = ("/v3/", "/v4/", "/ns", "/organization", "/feedback", "/connectors")


def failure(error: RotulusError, status: int) -> tuple[dict[str, str], int]:
    told = {"error": str(error), "details": error.hint, "code": error.code, "message": error.message}
    return told, 400 if status == 422 else status


def add_to(app: FastAPI, engine: Engine, target_for: Callable[[Request], Local]) -> None:
    def add(route: Route) -> None:
        async def endpoint(request: Request) -> Response:
            return await run_in_threadpool(_answer, route, target_for(request), await requests.given(request))

        app.add_api_route(route.path, endpoint, methods=[route.method], include_in_schema=False)

    browser_pages.add_to(app, engine)  # first, so that no other route is reached without a key
    # A namespace or an id may hold slashes, so the path with the most fixed words is tried first.
    for route in sorted(ROUTES, key=lambda route: -route.fixed):
        add(route)


def _answer(route: Route, target: Local, given: requests.Fields) -> Response:
    asked = requests.parsed(route.asked, given)
    try:
        reply = target.engine.retrying(lambda: route.act(Caller(target), asked))
    except Refused as error:
        audit.refused(
            target.engine, {(target.principal, f"{route.method} {route.path}", error.code): 1}, target.name or ""
        )
        raise
    if isinstance(reply, Accepted):
        return Response(wire.encode(reply.body), 202, media_type="application/json")
    return Response(status_code=204) if reply is None else Response(wire.encode(reply), media_type="application/json")
