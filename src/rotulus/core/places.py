"""Which project a folder belongs to, and whether it is one that has been seen before."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rotulus.core.values.errors import InvalidInput, SourceError
from rotulus.core.values.workspaces import Place

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "sequencer": "cherry-pick",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "MERGE_HEAD": "merge",
    "BISECT_LOG": "bisect",
}

_SHARED_REMOTES = ("remote.upstream.", "remote.template.", "remote.starter.")


class Location(NamedTuple):
    root: Path  # the top of this work tree, or the folder itself if it has no git
    git: Path | None  # the git folder that all of the repository's work trees share

    @property
    def path(self) -> str:
        return str(self.git or self.root)

    @property
    def main_root(self) -> Path:
        return self.git.parent if self.git and self.git.name == ".git" else self.root


def locate(folder: Path, *, known: Iterable[Place] = ()) -> Location:
    """Find the folder's project from the files alone, because starting git is too slow for a hook."""
    folder = folder.resolve()
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder.", hint="Give --project the folder of a project.")
    home = Path.home().resolve()
    for root in (folder, *folder.parents):
        # A home folder kept in git, for its dotfiles, does not make one project of all that is in it.
        if (root == folder or root != home) and (git := _git_folder(root)):
            return Location(root, git)
    plain = {place.path for place in known} - {str(home), *map(str, home.parents)}
    return Location(next((root for root in (folder, *folder.parents) if str(root) in plain), folder), None)


def work_trees(location: Location) -> list[Path]:
    linked = (_pointer(file) for file in location.git.glob("worktrees/*/gitdir")) if location.git else ()
    return list(dict.fromkeys((location.root, location.main_root, *(path.parent for path in linked if path))))


def superproject(location: Location) -> Location | None:
    """The project of which this one is a submodule, judged from the files alone."""
    if not location.git or location.root.parent == location.root:
        return None
    outer = locate(location.root.parent)
    try:
        listed = (outer.root / ".gitmodules").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None
    paths = re.findall(r'^\s*path\s*=\s*"?(.+?)"?\s*$', listed, re.M)
    return outer if outer.git and location.root.relative_to(outer.root).as_posix() in paths else None


def unchanged(location: Location, known: Iterable[Place]) -> Place | None:
    """The known place at this location, if it has not moved or been replaced."""
    stamp = _stamp(location)
    return next((place for place in known if place.path == location.path and place.stamp == stamp), None)


def is_known_location(location: Location, known: Iterable[Place]) -> bool:
    """Whether a known project was at this location, or was moved to it."""
    stamp = _stamp(location)
    return any(
        place.path == location.path or place.root == str(location.main_root) or (":" in stamp and place.stamp == stamp)
        for place in known
    )


def operation(root: Path) -> str:
    """What git is in the middle of in this work tree, if anything."""
    own = _pointer(root / ".git") if os.path.isfile(root / ".git") else root / ".git"
    return next((name for sign, name in _OPERATIONS.items() if own and os.path.exists(own / sign)), "")


def is_in_nested_repository(folder: Path, root: Path) -> bool:
    """Whether a folder below the root is in another repository, which is neither a submodule nor a work tree of it."""
    for inner in (folder, *folder.parents):
        if inner == root:
            break
        if git := _git_folder(inner):
            own = _git_folder(root)
            return not (own and git.is_relative_to(own)) and not superproject(Location(inner, git))
    return False


def made_at(root: Path) -> float:
    """When git made or cloned the repository, in seconds since 1970; 0 if that is not known."""
    git = _git_folder(root)
    return (git / "description").stat().st_mtime if git and (git / "description").exists() else 0


def first_commit_at(root: Path) -> float:
    """The time of the first commit; 0 for a shallow clone, which does not have it."""
    if _git(root, "rev-parse", "--is-shallow-repository") != ["false"]:
        return 0
    return min(map(float, _git(root, "log", "--max-parents=0", "--format=%at", "HEAD")), default=made_at(root))


def main_tip(location: Location) -> str:
    """The last commit of its default branch, or failing that of HEAD."""
    tips = _git(location.root, "for-each-ref", "--format=%(objectname)", "refs/heads/main", "refs/heads/master")
    return next(iter(tips or _git(location.root, "rev-parse", "-q", "--verify", "HEAD")), "") if location.git else ""


def has_commit(location: Location, commit: str) -> bool:
    return bool(_git(location.root, "cat-file", "-t", commit))


def still_begins_with(location: Location, first_commit: str, former_tip: str) -> bool:
    """Whether the history has been neither rewritten nor deepened. It walks only the commits since `former_tip`."""
    roots = ("rev-list", "--max-parents=0", "--ignore-missing")
    if not former_tip or _git(location.root, *roots, "--max-count=1", "--no-walk", first_commit) != [first_commit]:
        return False
    return not _git(location.root, *roots, main_tip(location), "--not", former_tip, "--")


def describe(location: Location, first_commit: str = "") -> Place:
    """Unless `first_commit` is given, the whole history is walked to find it."""
    remotes = list[str]()
    if location.git:
        if not first_commit:
            roots = _git(location.root, "rev-list", "--first-parent", "--max-parents=0", "HEAD")
            first_commit = next(reversed(roots), "")
        urls = _git(location.root, "config", "--get-regexp", r"^remote\..*\.url$")
        # Projects that began from one starter can all have it as another remote.
        urls = [line for line in urls if line.startswith("remote.origin.")] or [
            line for line in urls if not line.startswith(_SHARED_REMOTES)
        ]
        remotes = sorted({_remote(line.partition(" ")[2], location) for line in urls})
    return Place(location.path, str(location.main_root), _stamp(location), first_commit, tuple(remotes))


def recognise(place: Place, known: Iterable[Place]) -> Place | None:
    """The known place that is the same project: itself, itself before a move or `git init`, or another clone."""
    ranked = [(rank, other) for other in known if (rank := _likeness(place, other))]
    return max(ranked, key=lambda found: found[0])[1] if ranked else None


def _is_same_repository(place: Place, other: Place) -> bool:
    """For two places at one path: whether the repository is the old one, even with its history rewritten."""
    if place.stamp == other.stamp or not other.first_commit:
        return True
    return bool(_git(Path(place.root), "cat-file", "-t", other.first_commit))


def _likeness(place: Place, other: Place) -> int:
    """How surely two places are one project: 4 same path, 3 same root, 2 moved, 1 another clone, 0 not at all."""
    same_history = bool(place.first_commit) and place.first_commit == other.first_commit
    shared_remote = bool(set(place.remotes) & set(other.remotes))
    cloned = other.root in place.remotes or place.root in other.remotes
    if place.remotes and other.remotes and not (shared_remote or cloned or place.stamp == other.stamp):
        return 0
    if place.path == other.path:
        return 4 if same_history or shared_remote or _is_same_repository(place, other) else 0
    if place.root == other.root:
        return 3
    if not os.path.exists(other.path) and (same_history or (":" in place.stamp and place.stamp == other.stamp)):
        return 2
    # One first commit alone shows no more than a common template, and a shallow clone does not know its own.
    return int(cloned or (shared_remote and (same_history or place.remotes == other.remotes)))


def _stamp(location: Location) -> str:
    """A unique id for a folder: its inode, which can be reused, with the time at which git filled it."""
    if not location.git:
        return ""
    number = location.git.stat().st_ino
    try:
        return f"{number}:{(location.git / 'description').stat().st_mtime_ns}"
    except OSError:
        return str(number)


def _git_folder(root: Path) -> Path | None:
    git: Path | None = root / ".git"
    if git and os.path.isfile(git):
        git = _pointer(git)
    if not git or not os.path.isfile(git / "HEAD"):
        return None
    return _pointer(git / "commondir") or git.resolve()


def _pointer(file: Path) -> Path | None:
    try:
        target = os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()
    except OSError:
        return None
    return (file.parent / target).resolve()


def _remote(url: str, location: Location) -> str:
    """One spelling for a remote's HTTPS and SSH forms, with no user or password."""
    url = url.removeprefix("file://")
    if ":" in url and (found := re.match(r"(?:[\w+]+://)?(?:[^/]*@)?([\w.-]{2,})(?::\d+/|[:/])([^?#]+)", url)):
        return f"{found[1]}/{found[2].strip('/').removesuffix('.git')}".lower()
    path = (location.main_root / url).resolve()
    return str(path.parent if path.name == ".git" else path)


def _git(root: Path, *words: str) -> list[str]:
    from rotulus.core.io import git

    try:
        return git.lines(root, *words)
    except SourceError:  # with no git installed, a place is known by its path and stamp
        return []
