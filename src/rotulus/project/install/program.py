"""The command with which other programs start Rotulus."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

_POWERSHELL_QUOTE = re.compile("(['‘’‚‛])")  # each of these ends a quoted word there, unless it is doubled
_POWERSHELL_PROGRAM = re.compile(r"& '((?:[^']|'')*)'")


class Program(NamedTuple):
    words: tuple[str, ...]
    home: str = ""  # if it is not the default: an agent started from the desktop has none of the shell's variables

    def hook_words(self, agent: str, event: str = "") -> list[str]:
        options = (*(("--event", event) if event else ()), *(("--home", self.home) if self.home else ()))
        return [*self.words, "hook", "run", "--agent", agent, *options]

    def hook(self, agent: str) -> str:
        """A command line that exits with 0 even once Rotulus has been removed."""
        words = self.hook_words(agent)
        if agent == "git":
            return self.for_sh(words)
        if self != PORTABLE and sys.platform != "win32":
            return self.for_sh(words)
        # Plain words suit sh and PowerShell alike. PowerShell 5 has no `||`.
        return f"{' '.join(words)}; exit 0" if all(map(_is_plain, words)) else self.for_powershell(words)

    @staticmethod
    def for_sh(words: list[str]) -> str:
        return f"{shlex.join(words)} || true"

    @staticmethod
    def for_powershell(words: list[str]) -> str:
        """There, a quoted path alone is a string and starts nothing."""
        quoted = (word if _is_plain(word) else "'" + _POWERSHELL_QUOTE.sub(r"\1\1", word) + "'" for word in words)
        return f"& {' '.join(quoted)}; exit 0"

    @staticmethod
    def for_windows(words: list[str]) -> str:
        """For cmd.exe too if no word needs quotes, and otherwise for PowerShell. A missing program gives code 1."""
        return " ".join(words) if all(map(_is_plain, words)) else Program.for_powershell(words)


def _is_plain(word: str) -> bool:
    return not re.search(r"[^\w./:-]", word)


# For a file that is committed, and read on other machines.
PORTABLE = Program(("rotulus",))


def installed(home: Path) -> Program:
    """The command with its full path, since agents and git clients seldom have the shell's PATH."""
    named = home.as_posix() if os.environ.get("ROTULUS_HOME") or os.environ.get("XDG_DATA_HOME") else ""
    started = Path(sys.argv[0]).absolute()
    script = shutil.which("rotulus", path=str(started.parent)) if started.stem == "rotulus" else None
    script = script or shutil.which("rotulus", path=sysconfig.get_path("scripts"))
    if script is None:
        return Program((Path(sys.executable).as_posix(), "-P", "-m", "rotulus"), named)
    link = shutil.which("rotulus")  # a package manager's link outlasts an upgrade, and what it points to may not
    return Program((Path(link if link and os.path.samefile(link, script) else script).absolute().as_posix(),), named)


def is_temporary(program: Program) -> bool:
    """Whether it lies in the cache of a runner such as uvx, which may be cleared."""
    return bool(re.search(r"/uv/(?:cache/)?archive-v\d|/pipx/\.cache/|/(?:\.cache|Caches)/pipx/", program.words[0]))


def can_start(command: str) -> bool:
    if quoted := _POWERSHELL_PROGRAM.match(command):
        return shutil.which(re.sub(rf"{_POWERSHELL_QUOTE.pattern}\1", r"\1", quoted[1])) is not None
    try:
        return shutil.which(shlex.split(command.removeprefix("& "))[0]) is not None
    except (ValueError, IndexError):
        return False
