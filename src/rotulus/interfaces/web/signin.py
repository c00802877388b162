"""Signing in and out, the static files, and the page of a request that reached no other."""

import re
from urllib.parse import quote, unquote

from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from rotulus.core.values.errors import NotFound, RotulusError, Unauthenticated
from rotulus.interfaces.http import browsers, errors, limits
from rotulus.interfaces.web import drafts, rendering
from rotulus.interfaces.web.actions import action
from rotulus.interfaces.web.request import PageRequest, page

DRAFT_BYTES_MAX = 1 << 20  # of a form that is read without a session, only to be shown back
_PLACE_SECONDS = 3600


@page(browsers.STATIC + "{name}")
def static(request: PageRequest) -> Response:
    if found := rendering.static().get(request.given("name")):
        return Response(found[0], media_type=found[1], headers={"Cache-Control": "max-age=31536000, immutable"})
    raise NotFound("There is no such file.")


@page(browsers.SIGN_IN)
def by_link(request: PageRequest) -> Response:
    if not request.given("code") or request.http.method == "HEAD":
        return rendering.html("signin", error=None, unsent=None)
    return _signed_in(request, request.site.sessions.by_link(request.given("code")))


@action(browsers.SIGN_IN, unversioned="It changes no record.")
def by_key(request: PageRequest) -> Response:
    browsers.require_own_page("POST", request.http.headers)
    try:
        return _signed_in(request, request.site.sessions.by_key(str(request.form.get("key", "")).strip()))
    except Unauthenticated as error:
        request.site.maintenance.note_refusal(None, f"POST {browsers.SIGN_IN}", error.code)
        raise


@action("/signout", unversioned="It changes no record.")
def sign_out(request: PageRequest) -> Response:
    request.site.sessions.end(browsers.session(request.http.headers))
    response = RedirectResponse(browsers.SIGN_IN, 303)
    response.delete_cookie(browsers.cookie_name(request.http.headers))
    return response


async def failure(error: RotulusError, request: Request) -> Response:
    """A signed-out browser keeps its place, in a cookie, or gets its form back."""
    if (status := errors.status(error)) != 401:
        return rendering.html("refused", status, error=errors.without_store_details(error))
    is_signing = request.url.path in (browsers.SIGN_IN, "/signout")
    unsent = await _unsent(request) if request.method == "POST" and not is_signing else None
    shown = error if isinstance(error, Unauthenticated) else None
    response = rendering.html("signin", status, error=shown, unsent=unsent)
    if request.method == "GET" and not is_signing:
        place = quote(drafts.path_and_query(request), safe="")
        response.set_cookie(_place_cookie(request), place, _PLACE_SECONDS, httponly=True, secure=_is_secure(request))
    return response


async def _unsent(request: Request) -> drafts.Unsent | None:
    """None for another site's form, which must never be offered as the user's own, and for one that is too large."""
    try:
        browsers.require_own_page("POST", request.headers)
        body = await limits.body(request.receive, request.headers.get("content-length", ""), DRAFT_BYTES_MAX)
        async with Request(request.scope, limits.replayed(body, request.receive)).form() as form:
            return drafts.of(request, form)
    except (RotulusError, ValueError, HTTPException, MultiPartException):
        return None


def _place_cookie(request: Request) -> str:
    return f"{browsers.cookie_name(request.headers)}-place"


def _signed_in(request: PageRequest, session: str) -> Response:
    http = request.http
    place = unquote(http.cookies.get(_place_cookie(http), ""))
    is_own_page = re.match(r"/(\w|\?|$)", place) and browsers.is_page(place.partition("?")[0])
    response = RedirectResponse(place, 303) if is_own_page and not request.chosen else request.go("/")
    request.site.sessions.end(browsers.session(http.headers))
    response.set_cookie(browsers.cookie_name(http.headers), session, httponly=True, secure=_is_secure(http))
    if place:
        response.delete_cookie(_place_cookie(http))
    return response


def _is_secure(request: Request) -> bool:
    return "https" in (request.url.scheme, request.headers.get("origin", "").partition(":")[0])
