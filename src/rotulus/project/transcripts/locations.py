"""Where agents keep their files, and whether a folder that one recorded belongs to the project."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from rotulus.core import places
from rotulus.core.io import git
from rotulus.project.transcripts import files

_DRIVE = re.compile(r"(?:/mnt/|/cygdrive/|/)([a-zA-Z])(?=/|$)|/?([a-zA-Z]):")
_WSL_SHARE = re.compile(r"^//wsl(?:\$|\.localhost)/[^/]+", re.IGNORECASE)
# Unrelated repositories have branches with these names, so one of them does not show where a session took place.
_COMMON_BRANCHES = frozenset(
    {
        "HEAD",
        "main",
        "master",
        "trunk",
        "dev",
        "develop",
        "development",
        "staging",
        "production",
        "release",
        "next",
        "test",
    }
)
_MERGED_BRANCH = re.compile(
    r"^merge (\S+):|^Merge (?:remote-tracking )?branch '(?:origin/)?([^']+)'|^Merge pull request #\d+ from [^/]+/(\S+)",
    re.M,
)
MERGES_READ_MAX = 2000


def agent_home(variable: str, *default: str) -> Path:
    """The folder that an environment variable names, or the default one below the user's home."""
    named = os.environ.get(variable)
    return Path(os.path.expanduser(named)) if named else Path.home().joinpath(*default)


def app_settings() -> Path:
    """Where desktop editors keep their state."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    if sys.platform == "win32":
        return agent_home("APPDATA", "AppData", "Roaming")
    return agent_home("XDG_CONFIG_HOME", ".config")


def dashed(folder: str) -> str:
    """A path as agents turn it into a folder's name, in one spelling. Many paths share it."""
    return re.sub(r"[^a-z0-9]+", "-", folder.lower()).strip("-")


def _comparable(folder: str) -> str:
    """One spelling for a path, ending in a slash. A Windows drive is the same from WSL, Git Bash and Windows."""
    folder = _WSL_SHARE.sub("", folder.replace("\\", "/").removeprefix("//?/"))
    if drive := _DRIVE.match(folder):
        folder = f"{drive[1] or drive[2]}:{folder[drive.end() :]}".lower()
    return (folder.lower() if sys.platform == "darwin" else folder).rstrip("/") + "/"


class Project:
    """The folders of one project. `recorded in project` holds for them and for what is below them.

    A repository of its own below them is another project, unless it is a submodule.
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        self.spellings = sorted({str(f) for f in folders} | {os.path.realpath(f) for f in folders})
        self._roots = tuple(_comparable(spelling) for spelling in self.spellings)
        self._answers: dict[str, bool] = {}
        self._nested: dict[str, bool] = {}

    def with_subfolders(self) -> list[str]:
        """The candidates for a folder that is recorded only as a hash: the project's own, and one level below."""
        below = (entry.path for folder in self.spellings for entry in files.entries(folder))
        return self.spellings + [path for path in below if not self.is_in_other_repository(path)]

    def is_in_other_repository(self, folder: str) -> bool:
        """Whether the folder is below the project's, but in a repository of its own."""
        if folder not in self._nested:
            outer = [Path(own) for own in self.spellings if Path(folder).is_relative_to(own)]
            self._nested[folder] = bool(outer) and all(
                places.is_in_nested_repository(Path(folder), own) for own in outer
            )
        return self._nested[folder]

    def had_work_tree(self, folder: str, branch_of_session: Callable[[], str]) -> bool:
        """Whether a folder that is gone was a work tree of the project. Git keeps no list of removed ones.

        It was, if it was near the project and the session's branch is one of the project's.
        """
        if not self.may_have_had(folder):
            return False
        branch = branch_of_session()
        return bool(branch) and branch not in _COMMON_BRANCHES and branch in self._branches

    def may_have_had(self, folder: str) -> bool:
        """Whether the folder is gone, and lay beside the project or, itself or its parent, was named after it."""
        path = Path(folder)
        words = f"-{dashed(path.parent.name)}-{dashed(path.name)}-"
        is_near = any(
            path.parent == own.parent or f"-{dashed(own.name)}-" in words for own in map(Path, self.spellings)
        )
        return is_near and path.is_absolute() and not os.path.lexists(folder)

    @cached_property
    def _branches(self) -> set[str]:
        """The local branches, and those that a merge names, in the history or the reflog."""
        found: set[str] = set()
        for root in (Path(folder) for folder in self.spellings if os.path.exists(f"{folder}/.git")):
            found.update(git.lines(root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"))
            merges = git.lines(root, "log", f"-{MERGES_READ_MAX}", "--merges", "--format=%s")
            merges += git.lines(root, "log", f"-{MERGES_READ_MAX}", "-g", "--format=%gs")
            found.update("".join(groups) for groups in _MERGED_BRANCH.findall("\n".join(merges)))
        return found

    def __contains__(self, recorded: object) -> bool:
        if not isinstance(recorded, str) or not recorded:
            return False
        if recorded not in self._answers:
            self._answers[recorded] = self._holds(recorded)
        return self._answers[recorded]

    def _holds(self, folder: str) -> bool:
        if folder.startswith("file://"):
            from urllib.parse import unquote

            folder = unquote(folder.removeprefix("file://"))
        if _comparable(folder).startswith(self._roots):
            return not self.is_in_other_repository(folder)
        try:
            real = os.path.realpath(folder) if os.path.isabs(folder) else ""
            return _comparable(real).startswith(self._roots) and not self.is_in_other_repository(real)
        except (OSError, ValueError):
            return False
