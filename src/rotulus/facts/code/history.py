"""The history of HEAD as one line of commits, each with the manifests and configuration files that it changed."""

import itertools
import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, Self, cast

from rotulus.core.io import git
from rotulus.core.values.time import SECOND, Instant
from rotulus.facts.code.paths import classify
from rotulus.facts.code.worktree import FILE_BYTES_MAX

MAINLINE_COMMITS_MAX = 50_000
MERGED_COMMITS_MAX = 500  # of one merge, searched for the commit that made a change
_SHORT_ID_CHARS = 7
_CHUNK_BYTES = 1 << 16
# Such a merge brought the trunk into a side line, so the trunk is its second parent.
_TRUNK_MERGED = re.compile(
    r"Merge (remote-tracking )?branch '(\w+/)?(main|master|trunk)'( of \S+)?( into (?!main|master)\S+)?$"
)


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    at: Instant  # when it was written, which a rebase keeps
    landed: Instant  # when it was committed
    subject: str

    @property
    def short_id(self) -> str:
        return self.id[:_SHORT_ID_CHARS]


class Change(NamedTuple):
    path: str
    old: str  # the blob's id; empty when there was no such file
    new: str


class History:
    """Reads through a few long-lived git processes, and copes with whatever the clone lacks."""

    def __init__(self, root: Path, after: str = "") -> None:
        """With `after`, only the commits that this one does not have."""
        self._root, self._after = root, after
        self._range = ("HEAD", "--not", after, "--") if after else ("HEAD", "--")
        self.notices: list[str] = []
        self.commits = self._log()
        self._mainline = self._choose_mainline()
        self._absent = self._absent_objects() if self.commits else set()
        self._batch: subprocess.Popen[bytes] | None = None
        self._unread: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_batch()
        if self._unread:
            self.notices.append(
                f"This clone lacks {len(self._unread):,} past versions of the project's files, or they are too large, "
                "so the history of the stack may have gaps."
            )

    def continuation(self) -> list[tuple[Commit, list[Change]]] | None:
        """The mainline since `after`, oldest first. None if it does not lead back to that commit."""
        line = self._mainline
        if not line or _parents_by_trunk(line[-1])[:1] != (self._after,):
            return None
        changes = self._diffs(list(itertools.pairwise([*(commit.id for commit in line), self._after])))
        return list(zip(line, changes, strict=True))[::-1] if len(changes) == len(line) else None

    def count_after(self, commit: Commit) -> int:
        """How many of the commits it does not have."""
        return len(git.lines(self._root, "rev-list", "HEAD", "--not", commit.id, "--"))

    def mainline(self) -> list[tuple[Commit, list[Change]]]:
        """Oldest first. The first commit adds every file that it has."""
        line = self._mainline
        pairs = list(itertools.pairwise(commit.id for commit in line))
        changes = self._diffs(pairs)
        if len(changes) < len(pairs):
            self.notices.append(f"This clone lacks older commits' folders, so {len(changes) + 1:,} commits were read.")
        if not line:
            return []
        first = line[len(changes)]
        return [(first, self._files(first)), *reversed(list(zip(line, changes, strict=False)))]

    def merged_by(self, merges: list[Commit]) -> dict[str, list[tuple[Commit, list[Change]]]]:
        """For each merge, the commits that it brought into the mainline, newest first."""
        brought = self._brought() if merges else {}
        sides = [(merge.id, commit) for merge in merges for commit in brought[merge.id][:MERGED_COMMITS_MAX]]
        found: dict[str, list[tuple[Commit, list[Change]]]] = {merge.id: [] for merge in merges}
        diffs = self._diffs([(commit.id, commit.parents[0]) for _, commit in sides])
        for (merge, commit), changes in zip(sides, diffs, strict=False):
            found[merge].append((commit, changes))
        return found

    def blob(self, blob_id: str) -> bytes | None:
        """A past version of a file; None if the clone lacks it or it is too large."""
        data = None if blob_id in self._absent else self._request(blob_id)
        if data is None:
            self._unread.add(blob_id)
        return data

    def _request(self, blob_id: str) -> bytes | None:
        self._batch = self._batch or git.start(self._root, "cat-file", "--batch")
        requests, answers = cast(IO[bytes], self._batch.stdin), cast(IO[bytes], self._batch.stdout)
        with suppress(OSError):
            requests.write(blob_id.encode() + b"\n")
            requests.flush()
        header = answers.readline().split()
        if len(header) == 3 and int(header[2]) <= FILE_BYTES_MAX:
            return answers.read(int(header[2]) + 1)[:-1]
        if header[-1:] != [b"missing"]:  # git died on a damaged object, or is about to send a huge one
            self._stop_batch()
        return None

    def _stop_batch(self) -> None:
        if self._batch:
            self._batch.kill()
            with suppress(OSError):
                self._batch.communicate()
            self._batch = None

    def _log(self) -> dict[str, Commit]:
        process = git.start(self._root, "log", "-z", "--format=%H%n%P%n%at%n%ct%n%s", *self._range)
        printed, _ = process.communicate()
        commits: dict[str, Commit] = {}
        for entry in filter(None, printed.decode(errors="replace").split("\0")):
            commit_id, parents, written, landed, subject = entry.split("\n", 4)
            commits[commit_id] = Commit(commit_id, tuple(parents.split()), _instant(written), _instant(landed), subject)
        if commits and process.returncode:
            self.notices.append(f"Git could not read the history past its last {len(commits):,} commits.")
        elif commits and git.lines(self._root, "rev-parse", "--is-shallow-repository") == ["true"]:
            self.notices.append(
                "This clone is shallow, so older changes are unknown: `git fetch --unshallow` gets them."
            )
        return commits

    def _choose_mainline(self) -> list[Commit]:
        """Newest first. One line of commits gives states that really existed, which a mix of branches does not."""
        line: list[Commit] = []
        commit = next(iter(self.commits.values()), None)
        while commit and len(line) < MAINLINE_COMMITS_MAX:
            line.append(commit)
            parents = _parents_by_trunk(commit)[: 1 if self._after else None]
            commit = next((self.commits[parent] for parent in parents if parent in self.commits), None)
        if commit:
            self.notices.append(f"Only the last {MAINLINE_COMMITS_MAX:,} commits of the main line were read.")
        return line

    def _brought(self) -> dict[str, list[Commit]]:
        seen: set[str] = set()
        brought: dict[str, list[Commit]] = {}
        for merge in reversed(self._mainline):
            seen.add(merge.id)
            waiting, side = list(merge.parents), []
            while waiting:
                commit = self.commits.get(waiting.pop())
                if commit and commit.id not in seen:
                    seen.add(commit.id)
                    waiting += commit.parents
                    side.append(commit)
            brought[merge.id] = [commit for commit in side if len(commit.parents) == 1]
        return brought

    def _absent_objects(self) -> set[str]:
        """What a partial clone has not fetched. Asking git for one of them would cost a failed fetch each time."""
        if not git.lines(self._root, "config", "--get-regexp", r"^remote\..*\.promisor$|^extensions\.partialclone$"):
            return set()
        listed = git.lines(self._root, "rev-list", "--objects", "--quiet", "--missing=print", *self._range)
        return {line[1:] for line in listed if line.startswith("?")}

    def _files(self, commit: Commit) -> list[Change]:
        listed = (git.output(self._root, "ls-tree", "-r", "-z", commit.id) or b"").decode(errors="replace")
        entries = (entry.split("\t", 1) for entry in listed.split("\0") if entry)
        return [Change(path, "", meta.split()[2]) for meta, path in entries if meta[:3] == "100" and classify(path)]

    def _diffs(self, pairs: list[tuple[str, str]]) -> list[list[Change]]:
        """The changes of each (commit, parent), as far as the clone has their trees."""
        if not pairs:
            return []
        words = ("diff-tree", "--stdin", "--always", "-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--relative")
        diffs: list[list[Change]] = []
        with git.start(self._root, *words) as process:
            request = "".join(f"{commit} {parent}\n" for commit, parent in pairs).encode()
            feeder = threading.Thread(target=_feed, args=(process.stdin, request), daemon=True)
            feeder.start()
            fields = _fields(cast(IO[bytes], process.stdout))
            for field in fields:
                if not field.startswith(":"):
                    diffs.append([])
                elif (path := next(fields, "")) and classify(path):
                    old_mode, new_mode, old, new, _ = field[1:].split()
                    diffs[-1].append(
                        Change(path, old if old_mode[:3] == "100" else "", new if new_mode[:3] == "100" else "")
                    )
            feeder.join()
        return diffs


def _parents_by_trunk(commit: Commit) -> tuple[str, ...]:
    """The one that continues the trunk comes first."""
    return commit.parents[::-1] if _TRUNK_MERGED.match(commit.subject) else commit.parents


def _instant(seconds: str) -> Instant:
    """A commit can have any date, or none."""
    return min(int(seconds), 1 << 37) * SECOND if seconds.isdigit() else 0


def _feed(pipe: IO[bytes], data: bytes) -> None:
    with suppress(OSError), pipe:
        pipe.write(data)


def _fields(stream: IO[bytes]) -> Iterator[str]:
    rest = b""
    while chunk := stream.read(_CHUNK_BYTES):
        whole, separator, rest = (rest + chunk).rpartition(b"\0")
        if separator:
            yield from whole.decode(errors="replace").split("\0")
