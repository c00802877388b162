"""Signing in to a connector from the command line, with or without a server."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

import click

from rotulus.core.values.errors import InvalidInput, RotulusError
from rotulus.documents.connectors import links, sign_in
from rotulus.documents.connectors.service import Connector
from rotulus.interfaces.api import connectors
from rotulus.interfaces.api.target import Local, Target

if TYPE_CHECKING:
    from socketserver import TCPServer

_POLL_SECONDS = 0.25
_EXCHANGE_SECONDS_MAX = 70  # from when a server takes the redirect until it has stored the grant


def sign_in_and_sync(target: Target, started: Connector) -> Connector:
    """Show the link, and wait until the browser has come back: to this process, or to a server on the same store."""
    failed = InvalidInput("The sign-in was not finished.", hint=f"rotulus connector sign-in {started.id}")
    if started.sign_in is None:
        raise failed
    with _listening(target, started.provider, failed) as listener:
        click.echo(f"Open this link in a browser, and allow access:\n\n{started.sign_in.url}\n", err=True)
        deadline = started.sign_in.expires.timestamp()
        while (now := connectors.get_connector(target, started.id)).signed_in_at == started.signed_in_at:
            if now.sign_in != started.sign_in:
                deadline = min(deadline, time.time() + (0 if listener else _EXCHANGE_SECONDS_MAX))
            if time.time() >= deadline:
                raise failed
            listener.handle_request() if listener else time.sleep(_POLL_SECONDS)
    return connectors.sync_connector(target, started.id, wait=True)


@contextmanager
def _listening(target: Target, provider: str, failed: RotulusError) -> Iterator["TCPServer | None"]:
    """Listen at the redirect URI, if it is on this machine and no server is there. `failed` gets any cause."""
    from http.server import BaseHTTPRequestHandler, HTTPServer

    if not isinstance(target, Local):
        yield None
        return
    engine, listener = target.engine, None
    address = urlsplit(links.redirect_uri(engine, provider))

    class Handler(BaseHTTPRequestHandler):
        timeout = 2  # a browser opens connections that it may never use

        def do_GET(self) -> None:
            try:
                error = sign_in.finish(engine, provider, dict(parse_qsl(urlsplit(self.path).query))).error
                failed.message = error.message if error else failed.message
            except RotulusError as raised:
                error = raised
            self.send_response(400 if error else 200)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            self.wfile.write(str(error or "You are signed in, and can close this page.").encode(errors="replace"))

        def log_message(self, format: str, *args: object) -> None:
            """The request's line holds the code, so it is not printed."""

    if address.scheme == "http" and address.hostname in ("localhost", "127.0.0.1"):
        with suppress(OSError):
            listener = HTTPServer(("127.0.0.1", address.port or 80), Handler)
            listener.timeout = _POLL_SECONDS
    try:
        yield listener
    finally:
        if listener:
            listener.server_close()
