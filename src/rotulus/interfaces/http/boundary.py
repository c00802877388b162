"""The middleware that authenticates and limits every request.

It wraps the whole application, so no route escapes it.
"""

import re
from collections.abc import Awaitable, Callable, Sequence

from anyio import to_thread
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rotulus.core.credentials import Authenticator
from rotulus.core.values.errors import InvalidInput, RotulusError, StoreError, Unauthenticated
from rotulus.core.values.workspaces import Principal
from rotulus.interfaces.http import browsers, errors, limits
from rotulus.interfaces.http.hosts import Hosts
from rotulus.interfaces.http.server_state import Maintenance
from rotulus.interfaces.http.telemetry import Exchange, Telemetry, log
from rotulus.interfaces.web.sessions import Sessions

METADATA_PATH = "/.well-known/oauth-protected-resource"
_OPEN_PATHS = ("/healthz", "/readyz", browsers.SIGN_IN)
_CONNECTOR_LINKS = "/v3/connections/auth/"  # a browser comes here with a single-use link, which the route checks
# In these, other protocols' clients send the same credentials. Whichever carries it, a key has only its own rights.
_OTHER_HEADERS = ("x-prismer-memory-cap", "x-orbiplex-module-authtok", "x-orbiplex-authtok")
_LATE_RENEWAL_PATH = "/local/memory/cap/refresh"
_UPLOAD_ONCE = ("POST", "/v3/documents/upload")  # the one request for which an upload token is a credential
_UPLOAD_PATHS = re.compile(r"/v3/documents/(file|upload)$|/ns/.+/document/file(/|$)")  # whose body may be a form
_PRINCIPAL = "rotulus.principal"
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_INLINE_BYTES_MAX = 1 << 16
_OPEN_BYTES_MAX = 1 << 16  # of a body that comes with no credential


def is_open(path: str) -> bool:
    return path in _OPEN_PATHS or path.startswith(("/.well-known/", browsers.STATIC, _CONNECTOR_LINKS))


def principal_of(scope: Scope) -> Principal:
    """The request's principal, which only the boundary sets."""
    principal: Principal = scope[_PRINCIPAL]
    return principal


def _confine(path: str, headers: MutableHeaders) -> None:
    kept = (
        {"Cache-Control": headers["Cache-Control"]}
        if path.startswith(browsers.STATIC) and "Cache-Control" in headers
        else {}
    )
    headers.update(_HEADERS | (browsers.HEADERS if browsers.is_page(path) else {}) | kept)


class Boundary:
    def __init__(
        self,
        app: ASGIApp,
        routes: Sequence[Route],
        *,
        authenticator: Authenticator,
        hosts: Hosts,
        rate: limits.Rate,
        telemetry: Telemetry,
        maintenance: Maintenance,
        shapes: errors.Shapes,
        sessions: Sessions,
        failure_page: Callable[[RotulusError, Request], Awaitable[Response]],
    ) -> None:
        self.routes, self.sessions, self._failure_page = routes, sessions, failure_page
        self._app, self._authenticator, self._hosts, self._rate = app, authenticator, hosts, rate
        self._telemetry, self._maintenance, self._shapes = telemetry, maintenance, shapes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        headers = Headers(scope=scope)
        with self._telemetry.watching(self._route(scope), headers) as exchange:
            has_answered = False

            async def answer(message: Message) -> None:
                nonlocal has_answered
                if message["type"] == "http.response.start":
                    exchange.status, has_answered = message["status"], True
                    _confine(scope["path"], MutableHeaders(scope=message))
                await send(message)

            try:
                try:
                    admitted = await self._admit(scope, headers, receive, exchange)
                except RotulusError as error:
                    refusal = await self._refusal(error, scope, receive, exchange)
                    await refusal(scope, receive, answer)
                else:
                    await self._app(scope, admitted, answer)
            except Exception:
                log.exception("A request failed.")
                if not has_answered:
                    await errors.response(errors.FAULT, scope["path"], self._shapes)(scope, receive, answer)

    async def _admit(self, scope: Scope, headers: Headers, receive: Receive, exchange: Exchange) -> Receive:
        """The host, then the credential, then the rate, and only then the body."""
        self._hosts.check(",".join(headers.getlist("host")), headers.get("origin"))
        is_page = browsers.is_page(scope["path"])
        if is_open(scope["path"]):
            return limits.replayed(
                await limits.body(receive, headers.get("content-length", ""), _OPEN_BYTES_MAX), receive
            )
        scheme, _, token = headers.get("authorization", "").partition(" ")
        token = next(
            filter(None, map(headers.get, _OTHER_HEADERS)), token if scheme.lower() == "bearer" else ""
        ).strip()
        purpose = scope["path"] == _LATE_RENEWAL_PATH, (scope["method"], scope["path"]) == _UPLOAD_ONCE
        if token:
            principal = await to_thread.run_sync(self._authenticator.principal, token, *purpose)
        elif is_page and (session := browsers.session(headers)):  # a cookie is valid only for the web pages
            browsers.require_own_page(scope["method"], headers)
            principal = await to_thread.run_sync(self.sessions.principal, session)
        else:
            raise errors.HttpError("no_credential", "A credential is needed.", "Send Authorization: Bearer KEY.")
        scope[_PRINCIPAL] = principal
        exchange.actor, exchange.credential = principal.actor, principal.credential
        self._rate.spend(principal.credential or principal.actor.partition("/")[0])
        body = await limits.body(receive, headers.get("content-length", ""))
        if body and headers.get("content-encoding", "identity").strip().lower() not in ("identity", ""):
            raise InvalidInput("The body is compressed.", hint="Send it as it is, with no Content-Encoding.")
        is_form = headers.get("content-type", "").lower().startswith("multipart/form-data")
        if body and not is_page and not (is_form and _UPLOAD_PATHS.match(scope["path"])):
            if len(body) > _INLINE_BYTES_MAX:
                await to_thread.run_sync(limits.check_json, body)
            else:
                limits.check_json(body)
            MutableHeaders(scope=scope)["content-type"] = "application/json"  # curl -d calls anything a form
        return limits.replayed(body, receive)

    async def _refusal(self, error: RotulusError, scope: Scope, receive: Receive, exchange: Exchange) -> ASGIApp:
        if isinstance(error, StoreError):
            log.error("%s", error)
        else:
            self._maintenance.note_refusal(scope.get(_PRINCIPAL), exchange.route, error.code)
        if browsers.wants_html(scope["path"], Headers(scope=scope)):
            response = await self._failure_page(error, Request(scope, receive))
        else:
            response = errors.response(error, scope["path"], self._shapes)
        if response.status_code == 401:
            parts = ['error="invalid_token"'] if isinstance(error, Unauthenticated) else []
            if resource := self._authenticator.resource:
                origin = "/".join(resource.split("/")[:3])
                parts.append(f'resource_metadata="{origin}{METADATA_PATH}{resource.removeprefix(origin).rstrip("/")}"')
            response.headers["WWW-Authenticate"] = "Bearer " + ", ".join(['realm="rotulus"', *parts])
        return response

    def _route(self, scope: Scope) -> str:
        pattern = next((route.path for route in self.routes if route.path_regex.match(scope["path"])), "other")
        return f"{scope['method'] if scope['method'] in _METHODS else 'OTHER'} {pattern}"
