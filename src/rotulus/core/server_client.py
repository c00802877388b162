"""A Rotulus server, as its client sees it. A hook uses this, so it is built on the standard library alone."""

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from http.client import HTTPConnection, HTTPException, HTTPSConnection, IncompleteRead
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from rotulus.core.values.errors import IN_PROGRESS, Conflict, InvalidInput, RotulusError, Unreachable
from rotulus.core.values.limits import PAGE_ITEMS_MAX

PREFIX = "/api/v1"
ANSWER_SECONDS_MAX = 300.0
_PATIENCE = 5  # how often a request is sent again after a 429
_ONCE = "Idempotency-Key"
_IN_PROGRESS_PAUSE_SECONDS = 0.2
_ERRORS = {kind.code: kind for kind in RotulusError.__subclasses__() if kind.__module__ == RotulusError.__module__}


class Server:
    """A client of one server. It is thread-safe."""

    def __init__(self, url: str, key: str, workspace: str | None, seconds: float = ANSWER_SECONDS_MAX) -> None:
        try:
            parts = urlsplit(url.strip())
            port = parts.port
            HTTPConnection((parts.hostname or "").encode("idna").decode(), port or 80)  # checks the name, and no more
            path = quote(parts.path.rstrip("/"), safe="/%:@!$&'()*+,;=")
        except (ValueError, HTTPException):
            parts, port, path = urlsplit(""), None, ""
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise InvalidInput("The server's URL cannot be read.", hint="Write https://HOST or http://HOST:PORT.")
        if not (key := key.strip()) or not key.isascii() or not key.isprintable():
            hint = "Set ROTULUS_KEY, or `rotulus config set server.key`, to what `rotulus token create` printed."
            raise InvalidInput("The server needs a key.", hint=hint)
        self.url, self.workspace = f"{parts.scheme}://{parts.netloc}{path}", workspace
        kind, host = HTTPSConnection if parts.scheme == "https" else HTTPConnection, parts.hostname
        self._connect: Callable[[], HTTPConnection] = lambda: kind(host, port or kind.default_port, timeout=seconds)
        self._base = path + PREFIX
        self._seconds = seconds
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._idle: list[HTTPConnection] = []

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        body: bytes | None = None,
        *,
        once: bool = False,
    ) -> Any:
        """With `once`, the request has an idempotency key, so it can be sent again when its reply is lost."""
        asked = {"workspace": self.workspace, **(query or {})}
        given = {name: value for name, value in asked.items() if value is not None}
        target = f"{self._base}{path}?{urlencode(given, doseq=True, errors='replace')}"
        headers = self._headers | ({_ONCE: os.urandom(16).hex()} if once else {})
        deadline = time.monotonic() + self._seconds
        while True:
            try:
                return self._answer(method, target, body, headers)
            except Conflict as error:
                if error.message != IN_PROGRESS or time.monotonic() > deadline:
                    raise
                time.sleep(_IN_PROGRESS_PAUSE_SECONDS)

    def _answer(self, method: str, target: str, body: bytes | None, headers: dict[str, str]) -> Any:
        for _ in range(_PATIENCE):
            status, content = self._exchange(method, target, body, headers)
            if status != 429:
                break
            time.sleep(1)
        try:
            answer = json.loads(content)
            if status < 300:
                return answer
            told = answer["error"]
            error = _ERRORS.get(told["code"], RotulusError)(told["message"], hint=told["hint"])
            error.code = told["code"]
        except (ValueError, KeyError, TypeError):
            error = Unreachable(f"{self.url} answered {status}, and not as Rotulus does.", hint="Check the URL.")
        raise error

    def pages(self, path: str) -> Iterator[Any]:
        page = {"next": None}
        while True:
            page = self.call("GET", path, {"limit": PAGE_ITEMS_MAX, "cursor": page["next"]})
            yield from page["items"] or ()
            if not page["next"]:
                return

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _exchange(self, method: str, target: str, body: bytes | None, headers: dict[str, str]) -> tuple[int, bytes]:
        resends = 1 if _ONCE in headers else 0
        while True:
            try:
                connection, was_idle = self._idle.pop(), True
            except IndexError:
                connection, was_idle = self._connect(), False
            try:
                connection.request(method, target, body, headers)
                response = connection.getresponse()
                content = response.read()
            except (OSError, HTTPException) as error:
                connection.close()
                if was_idle and isinstance(error, ConnectionError):  # the server had closed it in the meantime
                    continue
                if resends and isinstance(error, ConnectionResetError | IncompleteRead):  # the reply was lost
                    resends -= 1
                    continue
                cause = getattr(error, "strerror", None) or type(error).__name__
                raise Unreachable(f"{self.url} does not answer: {cause}.", hint="Check that it runs.") from error
            self._idle.append(connection)
            return response.status, content
