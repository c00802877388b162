"""The client for the Rotulus server. Server failures never raise, and only a tool call waits long."""

import itertools
import json
import logging
import os
import subprocess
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
SCREEN_SECONDS = 10.0
WAITING_MAX = 1000
_TRY_LATER = (0, 401, 408, 429, 502, 503, 504)  # 0 is no answer; after a 401, a new key will deliver it
_NOT_SAVED = (
    "Unsent posts could not be redacted and saved (%s). They are lost if Hermes ends before the server is back."
    " Run `rotulus host install hermes`."
)

_log = logging.getLogger("rotulus")


class Link:
    """A post that cannot be sent waits as a file in `outbox`, once Rotulus has removed its secrets and private text.

    So it outlasts the server's absence and this process. Until then it is in memory alone.
    """

    _known: ClassVar[dict[tuple[Path, bytes], "Link"]] = {}

    def __init__(self, folder: Path, connection: dict[str, Any]) -> None:
        self._folder, self._outbox = folder, folder / "outbox"
        self._url, self._key, self.workspace = connection["url"], connection["key"], connection.get("workspace")
        self._recall_seconds = float(connection.get("recall_seconds", RECALL_SECONDS))
        self._rests_until, self._trouble = 0.0, ""
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self._sender: threading.Thread | None = None
        self._is_asked = False
        self._screen_command = connection.get("screen")
        self._unsaved: dict[int, dict[str, Any]] = {}  # by number
        self._saving = threading.Lock()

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
        if len(self._waiting()) + len(self._unsaved) < WAITING_MAX:
            self._unsaved[next(self._numbers)] = {"path": path, "body": body}
        else:
            _log.warning("%d posts wait for %s, so this one is dropped.", WAITING_MAX, self._url)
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
        self._save()

    def _waiting(self) -> list[Path]:
        return sorted(self._outbox.glob("*.json"))

    def _send(self) -> None:
        while True:
            with self._lock:
                if not self._is_asked:
                    self._sender = None
                    return
                self._is_asked = False
            if time.monotonic() < self._rests_until:  # sending may take long, and the host may be killed meanwhile
                self._save()
            if not (self._send_saved() and self._send_unsaved()):
                self._save()

    def _send_saved(self) -> bool:
        """Whether none is left."""
        try:
            for file in self._waiting():
                with suppress(FileNotFoundError, ValueError):  # another process sent it, or it is no post
                    if not self._deliver(json.loads(file.read_bytes())):
                        return False
                file.unlink(missing_ok=True)
        except OSError:
            return False
        return True

    def _send_unsaved(self) -> bool:
        for number, post in self._unsaved.copy().items():
            if number in self._unsaved and not self._deliver(post):
                return False
            self._unsaved.pop(number, None)
        return True

    def _save(self) -> None:
        """If they cannot be screened, they stay in memory."""
        with self._saving:
            if not (posts := self._unsaved.copy()):
                return
            try:
                given = json.dumps(list(posts.values())).encode()
                done = subprocess.run(
                    self._screen_command or ["rotulus", "host", "screen"],
                    input=given, capture_output=True, timeout=SCREEN_SECONDS, check=True,
                )  # fmt: skip
                self._outbox.mkdir(0o700, exist_ok=True)
                for post in json.loads(done.stdout):
                    name = f"{time.time_ns() // 1_000_000:015}-{next(self._numbers):09}-{os.getpid()}.json"
                    _write(self._outbox / name, post)
            except (OSError, ValueError, TypeError, subprocess.SubprocessError) as error:
                _log.warning(_NOT_SAVED, type(error).__name__)
                return
            for number in posts:
                self._unsaved.pop(number, None)

    def _deliver(self, post: Any) -> bool:
        """Whether it is done with."""
        try:
            status, answer = self._exchange(post["path"], post["body"], CALL_SECONDS)
        except (KeyError, TypeError, ValueError):  # it is no post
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
