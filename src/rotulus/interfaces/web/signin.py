"""Signing in and out, the static files, and the page of a request that reached no other."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from rotulus.core.values.errors import NotFound, RotulusError, Unauthenticated
from rotulus.interfaces.http import browsers, errors
from rotulus.interfaces.web import rendering
from rotulus.interfaces.web.request import PageRequest, page


@page(browsers.STATIC + "{name}")
def static(request: PageRequest) -> Response:
    if found := rendering.static().get(request.given("name")):
        return Response(found[0], media_type=found[1], headers={"Cache-Control": "max-age=31536000, immutable"})
    raise NotFound("There is no such file.")


@page(browsers.SIGN_IN)
def by_link(request: PageRequest) -> Response:
    if not request.given("code") or request.http.method == "HEAD":
        return rendering.html("signin", error=None)
    return _signed_in(request, request.site.sessions.by_link(request.given("code")))


@page(browsers.SIGN_IN, "POST")
def by_key(request: PageRequest) -> Response:
    browsers.require_own_page("POST", request.http.headers)
    try:
        return _signed_in(request, request.site.sessions.by_key(str(request.form.get("key", "")).strip()))
    except Unauthenticated as error:
        request.site.maintenance.note_refusal(None, f"POST {browsers.SIGN_IN}", error.code)
        raise


@page("/signout", "POST")
def sign_out(request: PageRequest) -> Response:
    request.site.sessions.end(browsers.session(request.http.headers))
    response = RedirectResponse(browsers.SIGN_IN, 303)
    response.delete_cookie(browsers.cookie_name(request.http.headers))
    return response


def failure(error: RotulusError) -> Response:
    if (status := errors.status(error)) == 401:
        return rendering.html("signin", status, error=error if isinstance(error, Unauthenticated) else None)
    return rendering.html("refused", status, error=errors.without_store_details(error))


def _signed_in(request: PageRequest, session: str) -> Response:
    http, response = request.http, request.go("/")
    request.site.sessions.end(browsers.session(http.headers))
    response.set_cookie(browsers.cookie_name(http.headers), session, httponly=True, secure=_is_secure(http))
    return response


def _is_secure(request: Request) -> bool:
    return "https" in (request.url.scheme, request.headers.get("origin", "").partition(":")[0])
