"""Handling browsers: which paths are pages, the session cookie, and security headers."""

from starlette.datastructures import Headers
from starlette.requests import cookie_parser

from rotulus.core.values.errors import Refused

SIGN_IN, STATIC = "/signin", "/static/"
_SECTIONS = frozenset(
    {"", "constitution", "memory", "history", "told", "graph", "review", "wiki", "audit", "playground"}
    | {"signin", "signout", "static"}
)
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "same-origin",  # with none at all, a form's Origin would be null
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-DNS-Prefetch-Control": "off",
}


def is_page(path: str) -> bool:
    return path[1:].partition("/")[0] in _SECTIONS


def wants_html(path: str, headers: Headers) -> bool:
    return is_page(path) and "text/html" in headers.get("accept", "")


def cookie_name(headers: Headers) -> str:
    """A host's ports share their cookies, and two servers must not sign each other out."""
    port = headers.get("host", "").rpartition(":")[2]
    return f"rotulus-{port}" if port.isdigit() else "rotulus"


def session(headers: Headers) -> str:
    return cookie_parser(headers.get("cookie", "")).get(cookie_name(headers), "")


def require_own_page(method: str, headers: Headers) -> None:
    """A browser sends its cookie for other sites' pages too. Those may link to a page here, and do nothing else.

    An Origin that is not this server's has been refused by now.
    """
    is_own = headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    if method in ("GET", "HEAD"):
        is_allowed = is_own or headers.get("sec-fetch-dest") == "document"
    else:
        is_allowed = is_own and "origin" in headers
    if not is_allowed:
        raise Refused("This request did not come from one of these pages.", hint="A program sends a bearer key.")
