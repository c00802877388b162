"""The commands that an agent ran, without the plumbing around them, and how each ended."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rotulus.core.values.steps import Action, Step
from rotulus.facts.extract.exchanges import is_edit

COMMAND_CHARS_MAX = 120  # a longer command is a script for the occasion

_LOOKING = frozenset(
    """ls cat head tail grep rg sed awk find wc echo printf pwd which type tree diff stat file nl sort jq xxd du cd test
    sleep mkdir rm mv cp touch curl wget kill pkill ps lsof gh git true export for if while open
    do done then else fi""".split()  # noqa: SIM905
)
_PARTS = re.compile(r"""(?:"[^"]*"|'[^']*'|>&|[^;&\n"'])+""")
_PLUMBING = re.compile(r"\s+(?:\d?>|\|).*", re.S)
_COMMIT = re.compile(r"\bgit (?:-C \S+ )?commit\b")
_FAILURE = re.compile(
    r"^(?:\S+: )?(?:error|fatal)\b ?[:\[]|^FAIL|command not found|^npm (?:ERR!|error)|^Traceback"
    r"|\b[1-9]\d* (?:errors?|failed|fail)\b"
    r"|No module named|Some errors were|\*\*\* .*Error|ELIFECYCLE",
    re.I | re.M,
)


class Run(NamedTuple):
    step: Step
    lines: tuple[str, ...]  # each command of a chain
    folder: str  # where it was run, as far as that is recorded
    failed: bool
    edits: int  # how many edits came before it


def runs(steps: Sequence[Step]) -> list[Run]:
    """Commands that only look around are left out. A commit is given as `git commit`."""
    found, edits = [], 0
    for step in steps:
        call = step.call
        if call is None:
            continue
        edits += is_edit(step)
        if call.action != Action.SHELL or call.declined or step.text.startswith("<tool_use_error>"):
            continue
        lines, folder = _lines(call.command, step.folder)
        if lines:
            hidden = call.failed is None or "|" in call.command or ";" in call.command  # the exit code is another's
            failed = bool(call.failed) or (hidden and _shows_failure(step.text))
            found.append(Run(step, lines, folder, failed, edits))
        edits += "sed -i" in call.command or "<<" in call.command
    return found


def _shows_failure(output: str) -> bool:
    lower = output.lower()
    return any(
        word in lower for word in ("err", "fail", "fatal", "not found", "no module", "traceback", "elifecycle")
    ) and bool(_FAILURE.search(output))


@lru_cache(maxsize=256)
def _lines(command: str, folder: str) -> tuple[tuple[str, ...], str]:
    if "commit" in command and _COMMIT.search(command):
        return ("git commit",), folder
    if "<<" in command or "$(" in command:
        return (), folder
    lines = []
    for part in _PARTS.findall(command[:1000].replace("\\\n", " ")):
        words = _PLUMBING.sub("", part).split()
        if len(words) == 2 and words[0] == "cd":
            target = words[1].strip("\"'").replace("\\", "/")
            folder = target if target.startswith(("/", "~")) or ":" in target else f"{folder}/{target}"
        elif (
            words and words[0] not in _LOOKING and len(line := " ".join(words)) <= COMMAND_CHARS_MAX and "`" not in line
        ):
            lines.append(line)
    return tuple(lines), folder
