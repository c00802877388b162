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
_NOT_SCREENED = (
    "Unsent posts could not be redacted (%s), so they wait as they were said, in a file that only you can read."
    " If Rotulus is installed here, run `rotulus host install hermes`."
)

_log = logging.getLogger("rotulus")


class Link:
    """A post is a file in `outbox` until the server has it, so it outlasts the server's absence and this process.

    If it has to wait, Rotulus's own program removes its secrets and private text from that file.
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
        self._screening = threading.Lock()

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
        name = f"{time.time_ns() // 1_000_000:015}-{next(self._numbers):09}-{os.getpid()}.json"
        try:
            if len(self._waiting()) >= WAITING_MAX:
                raise OSError(f"{WAITING_MAX} wait for {self._url}")
            self._outbox.mkdir(0o700, exist_ok=True)
            _write(self._outbox / name, {"path": path, "body": body, "unscreened": name})
        except OSError as error:
            _log.warning("A post is dropped: %s.", error)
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
        self._screen()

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
                self._screen()
            if not self._send_saved():
                self._screen()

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

    def _screen(self) -> None:
        """Redact the posts that wait. The program leaves out those that are off the record."""
        with self._screening:
            if not (posts := self._unscreened()):
                return
            try:
                done = subprocess.run(
                    self._screen_command or ["rotulus", "host", "screen"],
                    input=json.dumps(list(posts.values())).encode(),
                    capture_output=True, timeout=SCREEN_SECONDS, check=True,
                )  # fmt: skip
                clean = {post.pop("unscreened"): post for post in json.loads(done.stdout)}
                for file, post in posts.items():
                    if post["unscreened"] not in clean:
                        file.unlink(missing_ok=True)
                    elif file.exists():  # else it has been sent meanwhile
                        _write(file, clean[post["unscreened"]])
            except (OSError, ValueError, LookupError, TypeError, subprocess.SubprocessError) as error:
                _log.warning(_NOT_SCREENED, type(error).__name__)

    def _unscreened(self) -> dict[Path, dict[str, Any]]:
        found = {}
        for file in self._waiting():
            with suppress(OSError, ValueError):
                if isinstance(post := json.loads(file.read_bytes()), dict) and "unscreened" in post:
                    found[file] = post
        return found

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
