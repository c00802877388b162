"""The client for the Rotulus server. Server failures never raise, and only a tool call waits long."""

import itertools
import json
import logging
import os
import threading
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlencode, urlsplit

RECALL_SECONDS = 2.0
CALL_SECONDS = 30.0
REST_SECONDS = 30.0  # after a silence, no prompt waits for the server this long
FINISH_SECONDS = 5.0
WAITING_MAX = 1000
_TRY_LATER = (0, 401, 408, 429, 502, 503, 504)  # 0 is no answer; after a 401, a new key will deliver it

_log = logging.getLogger("rotulus")


class Link:
    """Posts wait as files in `outbox`, so they outlast the server's absence and this process."""

    _known: ClassVar[dict[tuple[Path, bytes], "Link"]] = {}

    def __init__(self, folder: Path, connection: dict[str, Any]) -> None:
        self._folder, self._outbox = folder, folder / "outbox"
        self._url, self._key, self.workspace = connection["url"], connection["key"], connection.get("workspace")
        self._recall_seconds = float(connection.get("recall_seconds", RECALL_SECONDS))
        self._rests_until, self._trouble = 0.0, ""
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self._sender: threading.Thread | None = None
        self._is_asked = False

    @classmethod
    def from_folder(cls, folder: Path) -> "Link | None":
        """A gateway's sessions share one, and with it the order of posts and the news that the server is silent."""
        try:
            data = (folder / "connection.json").read_bytes()
            return cls._known.setdefault((folder, data), cls(folder, json.loads(data)))
        except (OSError, ValueError, KeyError, TypeError):
            _log.warning("%s cannot be read. Run `rotulus host install hermes`.", folder / "connection.json")
            return None

    def tools(self) -> list[dict[str, Any]]:
        """The server's, or while it is down, those that it gave last."""
        file, fresh = self._folder / "tools.json", self.peek("/local/memory/tools").get("tools")
        saved: list[dict[str, Any]] = []
        with suppress(OSError, ValueError):
            saved = json.loads(file.read_bytes())
        if fresh and fresh != saved:
            with suppress(OSError):
                _write(file, fresh)
        return fresh or saved

    def peek(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """For a prompt, which does better without the answer than with a delay."""
        if time.monotonic() < self._rests_until:
            return {}
        status, answer = self._exchange(path, body, self._recall_seconds)
        self._report(status, answer)
        return answer if 200 <= status < 300 else {}

    def call(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """For the model, which is to read a refusal too."""
        return self._exchange(path, body, CALL_SECONDS)[1]

    def post(self, path: str, body: dict[str, Any]) -> None:
        try:
            self._outbox.mkdir(0o700, exist_ok=True)
            if len(self._waiting()) < WAITING_MAX:
                name = f"{time.time_ns() // 1_000_000:015}-{next(self._numbers):09}-{os.getpid()}.json"
                _write(self._outbox / name, {"path": path, "body": body})
            else:
                _log.warning("%d posts wait for %s, so this one is dropped.", WAITING_MAX, self._url)
        except OSError as error:
            _log.warning("%s cannot be written, so this post is dropped: %s.", self._outbox, error.strerror)
        self.send_waiting()

    def send_waiting(self) -> None:
        with self._lock:
            self._is_asked = True
            if self._sender is None:
                self._sender = threading.Thread(target=self._send, name="rotulus-outbox", daemon=True)
                self._sender.start()

    def finish(self) -> None:
        self.send_waiting()
        if (sender := self._sender) and time.monotonic() >= self._rests_until:
            sender.join(FINISH_SECONDS)

    def _waiting(self) -> list[Path]:
        return sorted(self._outbox.glob("*.json"))

    def _send(self) -> None:
        while True:
            with self._lock:
                if not self._is_asked:
                    self._sender = None
                    return
                self._is_asked = False
            with suppress(OSError):
                for file in self._waiting():
                    if not self._deliver(file):
                        break
                    file.unlink(missing_ok=True)

    def _deliver(self, file: Path) -> bool:
        """Whether it is done with."""
        try:
            post = json.loads(file.read_bytes())
            status, answer = self._exchange(post["path"], post["body"], CALL_SECONDS)
        except (FileNotFoundError, ValueError, KeyError, TypeError):  # another process sent it, or it is no post
            return True
        self._report(status, answer)
        return status not in _TRY_LATER

    def _report(self, status: int, answer: dict[str, Any]) -> None:
        trouble = "" if 200 <= status < 300 else str(answer.get("message") or answer.get("error"))
        if trouble and trouble != self._trouble:
            _log.warning("Rotulus: %s", trouble)
        self._trouble = trouble

    def _exchange(self, path: str, body: dict[str, Any] | None, seconds: float) -> tuple[int, dict[str, Any]]:
        """It uses no proxy and follows no redirect, so the key goes to the server alone."""
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        query = f"?{urlencode({'workspaceId': self.workspace})}" if self.workspace else ""
        data = None if body is None else json.dumps(body).encode()
        try:
            url = urlsplit(self._url)
            connection = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc, timeout=seconds)
            try:
                connection.request("GET" if data is None else "POST", url.path + path + query, data, headers)
                response = connection.getresponse()
                status, content = response.status, response.read()
            finally:
                connection.close()
        except (OSError, HTTPException, ValueError) as error:
            if isinstance(error, TimeoutError):  # a refused connection costs nothing, so that is tried each time
                self._rests_until = time.monotonic() + REST_SECONDS
            message = f"{self._url} does not answer: {getattr(error, 'strerror', None) or type(error).__name__}."
            return 0, {"ok": False, "error": "unreachable", "message": message}
        self._rests_until = 0.0
        with suppress(ValueError):
            if isinstance(answer := json.loads(content or ("{}" if status == 204 else "")), dict):
                return status, answer
        message = f"{self._url} answered {status}, and not as Rotulus does."
        return status if status >= 400 else 0, {"ok": False, "error": "unreachable", "message": message}


def _write(file: Path, value: object) -> None:
    scratch = file.with_name(f"{file.name}.{os.urandom(4).hex()}.tmp")
    with open(os.open(scratch, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), "w", encoding="ascii") as stream:
        json.dump(value, stream, indent=2)
    os.replace(scratch, file)
