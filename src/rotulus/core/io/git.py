"""Running git for reading: it never prompts, fetches, takes a lock or starts a program that a repository names."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from rotulus.core.values.errors import Refused, SourceError

_SETTINGS = (
    "core.quotePath=false",
    "core.fsmonitor=false",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
    "color.ui=never",
    "protocol.allow=never",  # before git 2.44, the only way to keep a partial clone from fetching
)
# Git sets these for its hooks, and they would point every command at the hook's repository or index.
_HOOK_VARIABLES = frozenset({"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"})
_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
_TRUST_COMMAND = re.compile(r"git config --global --add safe\.directory .+")


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES} | _VARIABLES


def start(folder: Path, *words: str, stderr: int = subprocess.DEVNULL) -> "subprocess.Popen[bytes]":
    """Start git with pipes for its input and output."""
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *words]
    try:
        return subprocess.Popen(
            command,
            cwd=folder,
            env=environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )
    except OSError as error:
        raise start_error(error) from error


def start_error(error: OSError) -> SourceError:
    return SourceError(f"git could not be started: {error.strerror}.", hint="Install git and put it on PATH.")


def require(folder: Path) -> None:
    """Raise if the folder is a repository and git is missing or refuses it, since its history would look deleted."""
    if not _is_in_repository(folder):
        return
    if not shutil.which("git"):
        raise SourceError(f"git is not on PATH, and {folder} is a repository.", hint="Install git and put it on PATH.")
    output(folder, "rev-parse", "--git-dir")


def _is_in_repository(folder: Path) -> bool:
    return any(os.path.exists(place / ".git") for place in (folder, *folder.parents))


def output(folder: Path, *words: str, stdin: bytes = b"") -> bytes | None:
    """What the command printed, or None if it failed. Raises Refused if git distrusts the folder's owner."""
    try:
        process = start(folder, *words, stderr=subprocess.PIPE)
    except SourceError:
        if _is_in_repository(folder):
            raise
        return None
    printed, complaint = process.communicate(stdin)
    if process.returncode and (cure := _TRUST_COMMAND.search(complaint.decode(errors="replace"))):
        message = f"git refuses to read {folder}, because the repository belongs to another user."
        raise Refused(message, hint=f"If you trust it, run: {cure[0]}")
    return printed if process.returncode == 0 else None


def lines(folder: Path, *words: str) -> list[str]:
    """The lines that the command printed; none if it failed."""
    return (output(folder, *words) or b"").decode(errors="replace").splitlines()
