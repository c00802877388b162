"""Today's code, to check facts against. Nothing is read until it is asked for, and nothing is read twice."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from itertools import islice
from pathlib import Path

from rotulus.core.io import git
from rotulus.core.io.text_files import on_disk, to_text
from rotulus.core.values.claims import Anchor, AnchorKind
from rotulus.core.values.time import Instant
from rotulus.facts.code.branches import DeletedBranches
from rotulus.facts.code.shell import invocations
from rotulus.facts.code.tasks import TaskCall, Tasks, task_calls

WALKED_FILES_MAX = 100_000  # in a folder with no git
SOURCE_BYTES_MAX = 1 << 20  # a larger file is data or generated, and is not searched for symbols
RECENT_COMMITS_MAX = 30  # how far back a symbol that is missing today is looked for
LOGGED_COMMITS_MAX = 20_000
# After this many searches, it is cheaper to read the code once and keep its words.
_GREPS_BEFORE_READING = 2

_UNWALKED = frozenset({".git", ".hg", ".venv", "venv", "node_modules", "__pycache__", "target", "dist"})
# Prose and saved chats go on naming a symbol after the code has dropped it.
_NOT_CODE = (".md", ".mdx", ".rst", ".txt", ".jsonl", ".lock", "-lock.json", ".map", ".min.js", ".svg", ".png", ".jpg")
_CODE_ONLY = ("--", ".", *(f":!*{ending}" for ending in _NOT_CODE))
_TASK_FILES = (
    "*akefile",
    "*.mk",
    "*ustfile",
    "*package.json",
    "*composer.json",
    "*askfile*",
    "*.toml",
    "*.ini",
    "*noxfile.py",
)
_WORD = re.compile(r"[A-Za-z0-9_]+")
_WORD_BYTES = bytes(byte if _WORD.match(chr(byte)) else 32 for byte in range(256))


class Checkout:
    """A read-only view of a project's folder and, if it has one, its history. With no root it knows nothing."""

    def __init__(self, root: Path | None, former_tips: Mapping[str, str] | None = None) -> None:
        """`former_tips` are the last commits that branches were seen at, by which a deleted one is judged."""
        self.root = root if root is not None and root.is_dir() else None
        self._deleted = DeletedBranches(self.root, former_tips or {}) if self.root else None
        self._greps = 0
        self._words_known: dict[str, bool] = {}
        self._merged: dict[str, bool | None] = {}

    def check(self, anchors: Iterable[Anchor], *, whole_history: bool = True) -> dict[Anchor, bool | None]:
        """True: there today. False: it was here once and is gone. None: never seen, or there is no telling.

        Without `whole_history`, which is slow to search, a missing path or script gives None.
        """
        found: dict[Anchor, bool | None] = dict.fromkeys(anchors)
        if self.root is None:
            return found
        checks: dict[AnchorKind, Callable[[set[str]], dict[str, bool | None]]] = {
            AnchorKind.PATH: lambda names: self._paths(names, whole_history),
            AnchorKind.SYMBOL: self._symbols,
            AnchorKind.SCRIPT: lambda names: self._scripts(names, whole_history),
        }
        for kind, check in checks.items():
            if names := {anchor.name for anchor in found if anchor.kind == kind}:
                found |= {Anchor(kind, name): there for name, there in check(names).items()}
        return found

    def merged(self, branch: str, at: Instant, *, doubted: bool = False) -> bool:
        """Whether the branch's work, at that time, is in the default branch or HEAD.

        Of a deleted branch that left no trace, it is taken to be if a commit that is here was written soon after,
        unless it is `doubted` because it was seen to be unmerged.
        """
        if branch in ("main", "master", "HEAD") or not (self._deleted and self._branches):
            return True
        if branch not in self._merged:
            self._merged[branch] = self._is_merged(branch, self._deleted)
        known = self._merged[branch]
        return known if known is not None else not doubted and self._deleted.has_commit_soon_after(at)

    def tip(self, branch: str) -> str | None:
        return self._branches.get(branch) or self._branches.get(f"origin/{branch}")

    def judged_tips(self) -> dict[str, str]:
        """The tips of the existing branches that `merged` was asked about."""
        return {branch: tip for branch in self._merged if (tip := self.tip(branch))}

    def _is_merged(self, branch: str, deleted: DeletedBranches) -> bool | None:
        if tip := self.tip(branch):
            return self._has_landed(tip)
        if deleted.is_named_by_merge(branch):
            return True
        if tip := deleted.last_tip(branch):
            return self._has_landed(tip)
        return None  # git has dropped its commits, or never had them

    @property
    def has_code(self) -> bool:
        return bool(self._files)

    @cached_property
    def is_shallow(self) -> bool:
        """Whether the history is cut short, or there is none."""
        return self._git("rev-parse", "--is-shallow-repository") != ["false"]

    def stamp(self) -> str:
        """Changes whenever a branch, HEAD, the names of the files or the content of a file of code does."""
        head = self._git("rev-parse", "-q", "--verify", "HEAD")
        digest = sha256(repr((self.root, self._branches, head, self._files, self.shared_files())).encode())
        for name in (name for name in self._files if not name.endswith(_NOT_CODE)):
            with suppress(OSError):
                status = os.lstat(f"{self.root}/{on_disk(name)}")
                digest.update(repr((status.st_size, status.st_mtime_ns, status.st_ino)).encode())
        return digest.hexdigest()

    def is_unlisted(self, path: str) -> bool:
        """Whether the path is on disk but not among the project's files, as when git ignores it."""
        return self.root is not None and os.path.lexists(f"{self.root}/{on_disk(path)}") and not self.find(path)

    def shared_files(self) -> list[str]:
        """The files that others get: those that git tracks, or all of a folder with no git."""
        listed = self.root and git.output(self.root, "ls-files", "-z", "--cached")
        return self._files if listed is None else os.fsdecode(listed).split("\0")[:-1]

    def task_folders(self, call: TaskCall) -> list[str]:
        """The folders that define a task today, the root first."""
        defined = self._tasks.by_folder if self._tasks else {}
        wanted = call.runner, call.name
        return sorted(folder for folder, tasks in defined.items() if any((t.runner, t.name) == wanted for t in tasks))

    def find(self, path: str) -> list[str]:
        """Today's files and folders that are `path` or end in it."""
        path = path.removeprefix("./").strip("/")
        if self.root is None or not path:
            return []
        named = self._by_name.get(path.rpartition("/")[2], ())
        return [name for name in named if _ends_in(name, path) and os.path.lexists(self.root / on_disk(name))]

    def once_existed(self, path: str) -> bool:
        """Whether a commit removed or moved a file at, or under, a path that ends in `path`."""
        return bool(self.former_paths(path))

    def former_paths(self, path: str) -> list[str]:
        """The files that commits removed or moved, and their folders, that are `path` or end in it."""
        path = path.removeprefix("./").strip("/")
        return [name for name in self._removed.get(path.rpartition("/")[2], ()) if _ends_in(name, path)]

    def files_naming(self, text: str) -> list[str]:
        """The files of code and settings that have this text as whole words, in any case."""
        return self._git("grep", "-lIiwF", "--no-textconv", "-e", text, *_CODE_ONLY)

    def symbols(self, names: Iterable[str]) -> set[str]:
        """Those names whose every word (`Cart.total` has two) is in today's code."""
        wanted = {name: _WORD.findall(name) for name in names}
        if unknown := {word for words in wanted.values() for word in words} - self._words_known.keys():
            there = self._search(unknown)
            self._words_known |= {word: word in there for word in unknown}
        return {name for name, words in wanted.items() if words and all(map(self._words_known.get, words))}

    def read(self, name: str) -> str:
        """A file of the project as text; empty if it is missing, a link, or too large."""
        return to_text(self._content(name))

    def _content(self, name: str) -> bytes:
        path = f"{self.root}/{on_disk(name)}"
        if self.root is None or os.path.islink(path) or not os.path.isfile(path):
            return b""
        try:
            with open(path, "rb") as file:
                content = file.read(SOURCE_BYTES_MAX + 1)
        except OSError:
            return b""
        return content if len(content) <= SOURCE_BYTES_MAX else b""

    def _git(self, *words: str) -> list[str]:
        return git.lines(self.root, *words) if self.root else []

    def _paths(self, names: set[str], whole_history: bool) -> dict[str, bool | None]:
        found: dict[str, bool | None] = {}
        for name in names:
            inside = self.root is not None and not Path(name).anchor and ".." not in Path(name).parts
            there = inside and (os.path.lexists(f"{self.root}/{on_disk(name)}") or bool(self.find(name)))
            found[name] = True if there else False if inside and whole_history and self.once_existed(name) else None
        return found

    def _symbols(self, names: set[str]) -> dict[str, bool | None]:
        there = self.symbols(names)
        found: dict[str, bool | None] = dict.fromkeys(there, True)
        if missing := {word for name in names - there for word in _WORD.findall(name) if not self._words_known[word]}:
            pattern = "|".join(sorted(missing))
            patches = self._git(
                *("log", "-p", "-U0", "--format=", "--no-renames", "--no-ext-diff", "--no-textconv", f"-G{pattern}"),
                *(self._recent, *_CODE_ONLY),
            )
            gone = missing.intersection(_WORD.findall("\n".join(line for line in patches if line.startswith("-"))))
            found |= {name: False for name in names - there if gone.intersection(_WORD.findall(name))}
        return found

    def _scripts(self, names: set[str], whole_history: bool) -> dict[str, bool | None]:
        found = {name: self._tasks.defines(name) if self._tasks else None for name in names}
        return {
            name: None if there is False and not (whole_history and self._once_defined(name)) else there
            for name, there in found.items()
        }

    def _once_defined(self, command: str) -> bool:
        tasks = [task.name for call in invocations(command) for task in task_calls(call)]
        return any(
            self._git("log", "-1", "--format=%h", "--no-textconv", f"-S{task}", "--", *_TASK_FILES) for task in tasks
        )

    def _search(self, words: set[str]) -> set[str]:
        self._greps += 1
        if self._greps <= _GREPS_BEFORE_READING and self.root and self._tracked:
            pattern = rf"\b(?:{'|'.join(sorted(words))})\b".encode()
            search = git.start(self.root, "grep", "-hoIP", "--untracked", "--no-textconv", "-f", "-", *_CODE_ONLY)
            printed, _ = search.communicate(pattern)
            if search.returncode in (0, 1):  # otherwise, this git was built without Perl's patterns
                return set(printed.decode(errors="replace").split())
        return {word for word in words if word.encode() in self._vocabulary}

    def _has_landed(self, tip: str) -> bool:
        defaults = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
        targets = ["HEAD", *dict.fromkeys(self._branches[name] for name in defaults if name in self._branches)]
        if not self._git("rev-list", "-1", tip, "--not", *targets, "--"):
            return True
        for target in targets[:2]:
            # Rebased: each commit has its twin. Squashed: some commit left the branch's files as the branch has them.
            if not self._git("rev-list", "-1", "--right-only", "--cherry-pick", "--no-merges", f"{target}...{tip}"):
                return True
            if self._blobs(("diff", f"{target}...{tip}")) <= self._blobs(("log", "--format=", f"{tip}..{target}")):
                return True
        return False

    def _blobs(self, command: tuple[str, ...]) -> set[tuple[str, str]]:
        """Each file that a diff or log changes, with the content that it is given."""
        changes = (line.partition("\t") for line in self._git(*command, "--raw", "--no-abbrev", "--no-renames", "--"))
        return {(path, head.split()[3]) for head, _, path in changes if path}

    @cached_property
    def _tasks(self) -> Tasks | None:
        return Tasks(self.root) if self.root else None

    @cached_property
    def _branches(self) -> dict[str, str]:
        refs = self._git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads", "refs/remotes")
        return dict(line.rsplit(" ", 1) for line in refs)

    @cached_property
    def _recent(self) -> str:
        older = self._git("rev-parse", "-q", "--verify", f"HEAD~{RECENT_COMMITS_MAX}")
        return f"{older[0]}..HEAD" if older else "HEAD"

    @cached_property
    def _tracked(self) -> list[str]:
        listed = self.root and git.output(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return os.fsdecode(listed).split("\0")[:-1] if listed else []

    @cached_property
    def _files(self) -> list[str]:
        return self._tracked or (list(islice(_walk(self.root), WALKED_FILES_MAX)) if self.root else [])

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return _index(self._files)

    @cached_property
    def _removed(self) -> dict[str, list[str]]:
        log = ("log", f"-{LOGGED_COMMITS_MAX}", "--diff-filter=D", "--no-renames", "--name-only", "--format=")
        staged = self._git("diff", "--cached", "--relative", "--no-renames", "--diff-filter=D", "--name-only")
        return _index([*self._git(*log, "--relative"), *self._git("ls-files", "--deleted"), *staged])

    @cached_property
    def _vocabulary(self) -> set[bytes]:
        words: set[bytes] = set()
        for name in self._files:
            content = b"" if name.endswith(_NOT_CODE) else self._content(name)
            if b"\0" not in content[:8000]:
                words.update(content.translate(_WORD_BYTES).split())
        return words


def _ends_in(name: str, tail: str) -> bool:
    return name == tail or name.endswith(f"/{tail}")


def _index(files: Iterable[str]) -> dict[str, list[str]]:
    """Files, and the folders that hold them, by their last part."""
    paths: set[str] = set()
    for path in files:
        while path and path not in paths:
            paths.add(path)
            path = path.rpartition("/")[0]
    index = defaultdict(list)
    for path in sorted(paths):
        index[path.rpartition("/")[2]].append(path)
    return dict(index)


def _walk(root: Path) -> Iterable[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if name not in _UNWALKED)
        yield from (Path(folder, name).relative_to(root).as_posix() for name in sorted(files))
