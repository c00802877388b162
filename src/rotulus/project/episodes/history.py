"""Reading commits from git: their messages, their files with renames, and the lines that they add and remove."""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple
from zlib import crc32

from rotulus.core.io import git
from rotulus.core.values.time import SECOND, Instant

COMMITS_MAX = 20_000  # the latest
DIFFED_FILES_MAX = 60  # a commit with more files is a sweep, whose lines say nothing about one decision
_DIFF_RESTARTS_MAX = 50
_FORMAT = "--format=%x01%H%x00%at%x00%an%x00%B"
_WRITTEN_BY_TOOLS = ("*.lock", "*-lock.json", "*-lock.yaml", "*.sum", "*.svg", "*.snap", "*.min.js", "*.jsonl", "*.map")
_DEFINITION = re.compile(rb"\b(?:def|class|function|func|fn|struct|interface|enum|type) +(?:\([^)]*\) *)?(\w{4,80})")


class Commit(NamedTuple):
    id: str
    at: Instant
    author: str
    message: str
    files: tuple[str, ...]  # as they are named after it
    renamed: dict[str, str]
    deleted: tuple[str, ...]

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class Diff(NamedTuple):
    """Lines are given by their checksums. One that the commit only moved is in neither set."""

    added: set[int]
    removed: dict[str, set[int]]  # by file
    symbols: dict[str, None]  # the definitions that it changes, or in which it changes something


def commits(root: Path, *selection: str) -> list[Commit]:
    """Oldest first, without merges. A clone that lacks some files can only tell renames that changed nothing."""
    log = ("log", "-z", "--name-status", "--no-merges", "--topo-order", "--relative", _FORMAT, f"-{COMMITS_MAX}")
    printed = git.output(root, *log, "-M", *selection, "--") or git.output(root, *log, "-M100%", *selection, "--")
    entries = f"\0{(printed or b'').decode(errors='replace')}".split("\0\x01")[1:]
    cut = shallow_commits(root)
    return [commit._replace(files=()) if commit.id in cut else commit for commit in map(_commit, reversed(entries))]


def shallow_commits(root: Path) -> set[str]:
    """Those at which a shallow clone's history is cut off. Git shows each as if it had added every file."""
    for path in git.lines(root, "rev-parse", "--git-path", "shallow"):
        with suppress(OSError):
            return set((root / path).read_text("ascii").split())
    return set()


def _commit(entry: str) -> Commit:
    commit_id, at, author, message, *rest = entry.split("\0")
    files, renamed, deleted, fields = list[str](), dict[str, str](), list[str](), iter(filter(None, rest))
    for status in (field.strip() for field in fields):
        path = next(fields, "")
        if status.startswith("R"):
            renamed[path] = next(fields, "")
        elif status.startswith("D"):
            deleted.append(path)
        files.append(renamed.get(path, path))
    return Commit(commit_id, int(at or 0) * SECOND, author, message.strip(), tuple(files), renamed, tuple(deleted))


def diffs(root: Path, wanted: Sequence[Commit]) -> Iterator[tuple[Commit, Diff]]:
    """Each commit with its diff, which is empty for a sweep or where the clone lacks a file."""
    waiting = [commit.id for commit in wanted if 0 < len(commit.files) <= DIFFED_FILES_MAX]
    order = {commit_id: number for number, commit_id in enumerate(waiting)}
    printed = _printed(root, waiting, order)
    upcoming = next(printed, None)
    for commit in wanted:
        if upcoming and upcoming[0] == commit.id:
            yield commit, upcoming[1]
            upcoming = next(printed, None)
        else:
            yield commit, Diff(set(), {}, {})


def _printed(root: Path, ids: Sequence[str], order: dict[str, int]) -> Iterator[tuple[str, Diff]]:
    """Git stops at a missing file, so it is started again after that commit."""
    command = ("-c", "core.bigFileThreshold=200k", "diff-tree", "--stdin", "--always", "--root", "-r", "-p", "-U0")
    options = ("-M100%", "--relative", "--no-ext-diff", "--no-textconv", "--format=%x01%H", "--", ".")
    start = 0
    for _ in range(_DIFF_RESTARTS_MAX):
        if start >= len(ids):
            return
        with git.start(root, *command, *options, *(f":!{name}" for name in _WRITTEN_BY_TOOLS)) as process:
            threading.Thread(target=_feed, args=(process.stdin, ids[start:]), daemon=True).start()
            before = start
            for commit_id, diff in _parsed(process.stdout or ()):
                start = order[commit_id] + 1
                yield commit_id, diff
        start = max(start, before + 1) if process.returncode else len(ids)


def _feed(pipe: IO[bytes], ids: Sequence[str]) -> None:
    with suppress(OSError, ValueError), pipe:
        pipe.write("".join(f"{commit_id}\n" for commit_id in ids).encode())


def _parsed(lines: Iterable[bytes]) -> Iterator[tuple[str, Diff]]:
    commit_id, diff, removed, in_header = "", Diff(set(), {}, {}), set[int](), False
    for line in lines:
        mark = line[:1]
        if mark == b"+" and not in_header:
            if len(content := line[1:].strip()) > 5:
                diff.added.add(crc32(content))
        elif mark == b"-" and not in_header:
            if len(content := line[1:].strip()) > 5:
                removed.add(crc32(content))
        elif mark == b"@":
            in_header = False
            if defined := _DEFINITION.search(line):
                diff.symbols[defined[1].decode()] = None
        elif mark == b"d":  # "diff --git"
            in_header = True
        elif in_header and line.startswith(b"--- "):
            removed = diff.removed.setdefault(line[6:].rstrip(b"\t\n").decode(errors="replace"), set())
        elif mark == b"\x01":
            if commit_id:
                yield commit_id, _without_moved(diff)
            commit_id, diff = line[1:].strip().decode(), Diff(set(), {}, {})
    if commit_id:
        yield commit_id, _without_moved(diff)


def _without_moved(diff: Diff) -> Diff:
    removed = {path: lines - diff.added for path, lines in diff.removed.items()}
    return Diff(diff.added.difference(*diff.removed.values()), removed, diff.symbols)
