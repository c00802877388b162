"""Where agents keep their files, and whether a folder that one recorded belongs to the project."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from rotulus.project.transcripts import files

_DRIVE = re.compile(r"(?:/mnt/|/cygdrive/|/)([a-zA-Z])(?=/|$)|/?([a-zA-Z]):")
_WSL_SHARE = re.compile(r"^//wsl(?:\$|\.localhost)/[^/]+", re.IGNORECASE)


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
    """The folders of one project. `recorded in project` holds for them and for what is below them."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.spellings = sorted({str(f) for f in folders} | {os.path.realpath(f) for f in folders})
        self._roots = tuple(_comparable(spelling) for spelling in self.spellings)
        self._answers: dict[str, bool] = {}

    def with_subfolders(self) -> list[str]:
        """The candidates for a folder that is recorded only as a hash: the project's own, and one level below."""
        return self.spellings + [entry.path for folder in self.spellings for entry in files.entries(folder)]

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
            return True
        try:
            return os.path.isabs(folder) and _comparable(os.path.realpath(folder)).startswith(self._roots)
        except (OSError, ValueError):
            return False
