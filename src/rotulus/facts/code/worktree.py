"""The project's files as they are now, with or without git."""

import hashlib
import os
import stat
from bisect import bisect_left
from collections import Counter
from functools import cached_property
from pathlib import Path

from rotulus.core.io import git
from rotulus.core.io.text_files import on_disk, to_text
from rotulus.core.values.errors import SourceError
from rotulus.core.values.time import Instant
from rotulus.facts.code.paths import LANGUAGES, UNOPENED, Format, Kind, classify, folder_of, is_foreign, is_source

FILE_BYTES_MAX = 2 * 1024 * 1024
WALKED_FILES_MAX = 200_000
_HELPER_FOLDERS = ("scripts/", "script/", "hack/", "ci/")
_SHARE_STEPS = 20  # shares of the source files are rounded, so that one more file seldom changes a survey


class WorkingTree:
    """The files that describe the project: tracked or not, but never those that git ignores."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.notices: list[str] = []
        self.kinds: dict[str, Kind] = {}
        self.stats: dict[str, os.stat_result] = {}
        self.sources: list[str] = []  # the paths of the project's own source files
        self._texts: dict[str, str | None] = {}
        listed = self._tracked()
        self.in_git = bool(listed)
        paths = listed or self._walked()
        if paths and not listed and (root / ".git").exists() and not self._git_works():
            self.notices.append("Git cannot read this repository, so its history was skipped. `git status` says why.")
        for path in sorted(set(paths)):
            if is_source(path):
                self.sources.append(path)
            if (kind := classify(path)) and (status := self._status(path)):
                self.kinds[path], self.stats[path] = kind, status

    def text(self, path: str) -> str | None:
        """The text of a listed file; None if it is absent, or unreadable and then noticed."""
        if path not in self._texts:
            self._texts[path] = self._read(path) if path in self.kinds else None
        return self._texts[path]

    def set_aside(self, path: str, committed: str) -> None:
        """Use the last valid version in place of a malformed file, such as one in the middle of a merge."""
        self._texts[path] = committed or None
        outcome = "its last sound commit was read instead" if committed else "it was skipped"
        self.notices.append(f"{path} is malformed, so {outcome}.")

    def modified(self, path: str) -> Instant:
        status = self.stats.get(path) or self._status(path)
        return status.st_mtime_ns // 1000 if status else 0

    def modified_folder(self, folder: str) -> Instant:
        """When a file last came or went in the folder, or in the nearest one above it that is still there."""
        try:
            return (self.root / on_disk(folder)).stat().st_mtime_ns // 1000
        except OSError:
            return self.modified_folder(folder_of(folder)) if folder else 0

    @cached_property
    def withheld(self) -> set[str]:
        """Tracked files that are missing from disk but still belong to the project, as in a sparse checkout.

        A sparse checkout leaves files out, and a lock file is often deleted only to be made anew.
        """
        listed = (git.output(self.root, "ls-files", "-z", "-t") or b"") if self.in_git else b""
        entries = ((entry[:1], entry[2:]) for entry in listed.decode(errors="replace").split("\0") if entry)
        return {
            path for tag, path in entries if (kind := classify(path)) and (tag == "S" or kind.format == Format.LOCK)
        }

    def has_source(self, path: str) -> bool:
        index = bisect_left(self.sources, path)
        return self.sources[index : index + 1] == [path]

    def sources_in(self, folder: str) -> list[str]:
        if not folder:
            return self.sources
        # The paths are sorted, and "0" follows "/".
        return self.sources[bisect_left(self.sources, folder + "/") : bisect_left(self.sources, folder + "0")]

    def exists(self, path: str) -> bool:
        return not path.startswith(("/", "..")) and os.path.lexists(self.root / on_disk(path))

    @cached_property
    def languages(self) -> dict[str, float]:
        """Each language's share of the source files. Helper scripts count only where they are most of the code."""
        product = [path for path in self.sources if not path.startswith(_HELPER_FOLDERS)]
        counted = product if 2 * len(product) > len(self.sources) else self.sources
        counts = Counter(LANGUAGES[path.rpartition(".")[2]] for path in counted)
        return {name: round(_SHARE_STEPS * n / len(counted)) / _SHARE_STEPS for name, n in sorted(counts.items())}

    def share(self, folder: str) -> float:
        """The folder's share of the source files."""
        return len(self.sources_in(folder)) / len(self.sources) if self.sources else 1.0

    def _tracked(self) -> list[str]:
        try:
            listed = git.output(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        except SourceError:
            return []
        return [path for path in (listed or b"").decode(errors="replace").split("\0") if path]

    def _git_works(self) -> bool:
        try:
            return git.output(self.root, "ls-files") is not None
        except SourceError:
            return False

    def _walked(self) -> list[str]:
        paths: list[str] = []
        for folder, folders, names in os.walk(self.root):
            prefix = "".join(part + "/" for part in Path(folder).relative_to(self.root).parts)
            folders[:] = sorted(name for name in folders if _worth_walking(prefix, name))
            paths += (os.fsencode(prefix + name).decode(errors="replace") for name in names)
            if len(paths) > WALKED_FILES_MAX:
                self.notices.append(f"Only the first {WALKED_FILES_MAX:,} files of this folder were looked at.")
                break
        return paths

    def _status(self, path: str) -> os.stat_result | None:
        """None for what is not a plain file of the project: a link may lead anywhere, and a pipe never ends."""
        file = self.root / on_disk(path)
        try:
            status = file.lstat()
            if stat.S_ISLNK(status.st_mode) and file.resolve().is_relative_to(self.root.resolve()):
                status = file.stat()
        except (OSError, RuntimeError):
            return None
        return status if stat.S_ISREG(status.st_mode) else None

    def _read(self, path: str) -> str | None:
        if self.stats[path].st_size > FILE_BYTES_MAX:
            self.notices.append(f"{path} was skipped: it is larger than {FILE_BYTES_MAX // 1024 // 1024} MB.")
            return None
        try:
            return to_text((self.root / on_disk(path)).read_bytes())
        except OSError as error:
            self.notices.append(f"{path} could not be read: {error.strerror}.")
            return None


def _worth_walking(prefix: str, name: str) -> bool:
    if not prefix and name in (".circleci", ".buildkite", ".gitlab", ".woodpecker", ".azure-pipelines", ".husky"):
        return True
    return not is_foreign(name)


def fingerprint(root: Path) -> str:
    """A digest that changes whenever a survey of the project could."""
    tree = WorkingTree(root)
    files = [
        (path, status.st_mode) if tree.kinds[path].format in UNOPENED else (path, *_identity(status))
        for path, status in tree.stats.items()
    ]
    manifests = {folder_of(path) for path in tree.kinds} - {""}
    sources = Counter(_nearest(folder_of(path), manifests) for path in tree.sources)
    state = (clone_state(root), files, tree.languages, sorted(sources.items()))
    return hashlib.sha256(repr(state).encode()).hexdigest()


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_mode


def _nearest(folder: str, folders: set[str]) -> str:
    while folder and folder not in folders:
        folder = folder_of(folder)
    return folder


def clone_state(root: Path) -> list[object]:
    """HEAD, where a shallow history is cut, and the packs that a partial clone has fetched."""
    try:
        lines = git.lines(root, "rev-parse", "--git-path", "shallow", "--git-path", "objects/pack", "HEAD")
    except SourceError:
        return []
    if len(lines) < 3:
        return []
    shallow, packs = root / lines[0], root / lines[1]
    fetched = sorted(pack.name for pack in packs.glob("*.promisor"))
    return [lines[2], shallow.read_bytes() if shallow.is_file() else b"", fetched]
