"""What each conversation has been told: a small file of JSON lines for each, in the home folder.

It holds ids, sizes and checksums, and no text. It is kept outside the store so that a hook never waits for a writer.
A tool hook imports this for every call, so it imports almost nothing.
"""

import json
import os
import time
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

FOLDER = "told"
KEPT_DAYS = 30
_READ_BYTES_MAX = 1 << 20
_REWRITE_WAIT_SECONDS = 2


def checksum(text: str) -> int:
    return crc32(text.encode(errors="replace"))


class Log:
    """One listener's: a subagent has its own, because it does not see what its parent was told."""

    def __init__(self, home: str, conversation: str, subagent: str = "") -> None:
        self.name = f"{checksum(conversation):08x}{checksum(conversation[::-1]):08x}-{checksum(subagent):08x}"
        self.folder = os.path.join(home, FOLDER)
        self._path = os.path.join(self.folder, self.name)
        self._is_kept = bool(conversation)
        self.reload()

    def reload(self) -> None:
        self.has_started = False
        self.facts: set[str] = set()
        self.quotes: set[int] = set()
        self.episodes: set[str] = set()
        self.looked_up: set[int] = set()  # the files, commands and errors that have had their answer
        self.task_bytes = 0  # told since the last prompt
        self.entries: list[dict[str, Any]] = []
        for entry in _entries(self._path) if self._is_kept else ():
            self._take(entry)

    def add(self, **entry: "Any") -> None:
        """An entry with `reset` says that the agent has lost all that it was told before."""
        self._take(entry)
        if self._is_kept:
            os.makedirs(self.folder, mode=0o700, exist_ok=True)
            line = json.dumps({"at": int(time.time()), **entry}, separators=(",", ":"))
            with open(os.open(self._path, os.O_APPEND | os.O_CREAT | os.O_WRONLY, 0o600), "ab", buffering=0) as file:
                file.write(f"{line}\n".encode())

    def _take(self, entry: "dict[str, Any]") -> None:
        if entry.get("reset"):
            self.facts, self.quotes, self.episodes, self.looked_up = set(), set(), set(), set()
        if entry.get("moment") in ("start", "prompt"):
            self.task_bytes = 0
        if entry.get("moment") == "start":
            self.has_started = True
        else:
            self.task_bytes += entry.get("bytes", 0)
        self.entries.append(entry)
        self.facts.update(entry.get("facts", ()), entry.get("in_file", ()))
        self.quotes.update(entry.get("quotes", ()))
        self.episodes.update(entry.get("episodes", ()))
        self.looked_up.update(entry.get("looked_up", ()))


def every_entry(home: str) -> "Iterator[dict[str, Any]]":
    for path in _files(home):
        yield from _entries(path)


def rewrite(home: str, change: "Callable[[dict[str, Any]], dict[str, Any]]") -> None:
    """Put each entry of every log through `change`. A file keeps its age."""
    from rotulus.core.jobs import launch

    for path in _files(home):
        folder, name = os.path.split(path)
        if name.endswith(".lock"):
            continue
        with launch.lock(folder, f"{name}.lock", _REWRITE_WAIT_SECONDS):
            before = list(_entries(path, bytes_max=1 << 62))
            after = list(map(change, before))
            if after != before:
                age = os.stat(path)
                with open(path, "w", encoding="ascii", newline="\n") as file:
                    file.writelines(json.dumps(entry, separators=(",", ":")) + "\n" for entry in after)
                os.utime(path, (age.st_atime, age.st_mtime))


def remove_old(home: str) -> None:
    oldest = time.time() - KEPT_DAYS * 86400
    for path in _files(home):
        try:
            if os.path.getmtime(path) < oldest:
                os.unlink(path)
        except OSError:
            continue


def _files(home: str) -> list[str]:
    folder = os.path.join(home, FOLDER)
    return [os.path.join(folder, name) for name in os.listdir(folder)] if os.path.isdir(folder) else []


def _entries(path: str, bytes_max: int = _READ_BYTES_MAX) -> "Iterator[dict[str, Any]]":
    """A line that a killed hook left unfinished is passed over."""
    try:
        with open(path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - bytes_max, 0))
            lines = file.read().splitlines()
    except OSError:
        return
    for line in lines:
        try:
            entry = json.loads(line)
        except ValueError:
            continue
        if isinstance(entry, dict):
            yield entry
