"""The commands that are really run in this project, and that work."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from rotulus.core.values.claims import COMMAND_PURPOSES, Anchor, AnchorKind, Claim, FactKind
from rotulus.core.values.steps import Step
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.code.programs import identify
from rotulus.facts.code.shell import invocations
from rotulus.facts.code.tasks import task_calls
from rotulus.facts.extract.exchanges import evidence
from rotulus.facts.extract.runs import Run, runs

# The project's own files say which command is the usual one, so these stay out of a context file by themselves.
_SALIENCE = 0.4
_TASK_WEIGHT, _TOOL_WEIGHT = 0.6, 0.3
_TASK_PURPOSES = {
    "typecheck": r"type-?check|check-?types|\btsc\b|\btypes\b",
    "test": r"test|e2e",
    "format": r"format|fmt|fix",
    "lint": r"lint|check",
    "build": r"build|compile|generate|codegen",
    "install": r"install|setup|bootstrap",
}
_LEADS = {
    "typecheck": "Check types", "test": "Run tests", "format": "Format", "lint": "Lint", "build": "Build",
    "install": "Install", "run": "Run a task",
}  # fmt: skip
_WHOLE_PROJECT = frozenset(
    {".", "./...", "run", "check", "test", "build", "vet", "fmt", "format", "clippy", "sync", "ci"}
)


def extract(steps: Sequence[Step], checkout: Checkout) -> Iterator[Claim]:
    seen = set()
    for run in runs(steps):
        for line in () if run.failed else run.lines:
            if line not in seen and (claim := _claim(run, line, checkout)):
                yield claim
            seen.add(line)


def folder_in_project(folder: str, checkout: Checkout) -> str:
    """The longest end of a recorded folder that is a folder of the project; the transcript may be another machine's."""
    if checkout.root is None or (folder := posixpath.normpath(folder.replace("\\", "/"))) == checkout.root.as_posix():
        return ""
    parts = folder.split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((tail for tail in tails if tail in checkout.find(tail)), "")


def _claim(run: Run, line: str, checkout: Checkout) -> Claim | None:
    calls = invocations(line)
    if len(calls) != 1 or re.search(r"[=$\"'~]|\s/|^/", line):
        return None
    call, tasks = calls[0], task_calls(calls[0])
    anchors: tuple[Anchor, ...] = ()
    if len(tasks) == 1 and call.args[-1] == tasks[0].name and (homes := checkout.task_folders(tasks[0])):
        name, weight, anchors = tasks[0].name, _TASK_WEIGHT, (Anchor(AnchorKind.SCRIPT, line),)
        purpose = next((purpose for purpose, words in _TASK_PURPOSES.items() if re.search(words, name)), "run")
        folder = folder_in_project(run.folder, checkout)
        folder = folder if folder in homes or tasks[0].elsewhere or tasks[0].folder else homes[0]
    elif (program := identify(call)) and program.purpose in COMMAND_PURPOSES and set(call.operands) <= _WHOLE_PROJECT:
        purpose, weight, folder = program.purpose, _TOOL_WEIGHT, folder_in_project(run.folder, checkout)
        if {"--help", "--version", "-h"} & set(call.args):
            return None
        anchors = (Anchor(AnchorKind.DEPENDENCY, program.tool.name),) if program.tool else ()
    else:
        return None
    command = f"cd {folder} && {line}" if folder else line
    quoted = evidence(run.step, run.step.call.command if run.step.call else line, weight)
    text = f"{_LEADS[purpose]} with `{command}`."
    return Claim(FactKind.COMMAND, text, "", purpose, command, (quoted,), anchors, folder, salience=_SALIENCE)
