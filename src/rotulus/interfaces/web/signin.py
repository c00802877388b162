"""Signing in and out, the static files, and the page of a request that reached no other."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from rotulus.core.values.errors import NotFound, RotulusError, Unauthenticated
from rotulus.interfaces.http import browsers, errors
from rotulus.interfaces.web import rendering
from rotulus.interfaces.web.request import PageRequest, page


@page(browsers.STATIC + "{name}")
def static(visit: PageRequest) -> Response:
    if found := rendering.static().get(visit.given("name")):
        return Response(found[0], media_type=found[1], headers={"Cache-Control": "max-age=31536000, immutable"})
    raise NotFound("There is no such file.")


@page(browsers.SIGN_IN)
def by_link(visit: PageRequest) -> Response:
    if not visit.given("code") or visit.request.method == "HEAD":
        return rendering.html("signin", error=None)
    return _signed_in(visit, visit.site.sessions.by_link(visit.given("code")))


@page(browsers.SIGN_IN, "POST")
def by_key(visit: PageRequest) -> Response:
    browsers.require_own_page("POST", visit.request.headers)
    try:
        return _signed_in(visit, visit.site.sessions.by_key(str(visit.form.get("key", "")).strip()))
    except Unauthenticated as error:
        visit.site.chores.note_refusal(None, f"POST {browsers.SIGN_IN}", error.code)
        raise


@page("/signout", "POST")
def sign_out(visit: PageRequest) -> Response:
    visit.site.sessions.end(browsers.session(visit.request.headers))
    response = RedirectResponse(browsers.SIGN_IN, 303)
    response.delete_cookie(browsers.cookie_name(visit.request.headers))
    return response


def failure(error: RotulusError) -> Response:
    if (status := errors.status(error)) == 401:
        return rendering.html("signin", status, error=error if isinstance(error, Unauthenticated) else None)
    return rendering.html("refused", status, error=errors.without_store_details(error))


def _signed_in(visit: PageRequest, session: str) -> Response:
    request, response = visit.request, visit.go("/")
    visit.site.sessions.end(browsers.session(request.headers))
    response.set_cookie(browsers.cookie_name(request.headers), session, httponly=True, secure=_is_secure(request))
    return response


def _is_secure(request: Request) -> bool:
    return "https" in (request.url.scheme, request.headers.get("origin", "").partition(":")[0])
