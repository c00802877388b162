"""The project's own tasks that agents run again and again, and that work."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from rotulus.core.text import links
from rotulus.core.values.claims import Anchor, AnchorKind, Claim, FactKind
from rotulus.core.values.steps import Step
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.code.shell import invocations
from rotulus.facts.code.tasks import is_built_in, task_calls
from rotulus.facts.extract.exchanges import REPEATED, evidence
from rotulus.facts.extract.runs import runs

RULE = "a task that was run and worked"
# The project's own files say which command is the usual one, so these stay out of a context file by themselves.
_SALIENCE = 0.4
_LOCK_FILES = {"pnpm": ("pnpm-lock.yaml",), "yarn": ("yarn.lock",), "bun": ("bun.lock", "bun.lockb")}
# Each purpose, the words for it in a task's name, and how a fact about it opens.
_PURPOSES = (
    ("typecheck", r"type-?check|check-?types|\btsc\b|\btypes\b", "Check types"),
    ("format", r"format|fmt", "Format"),
    ("format", r"fix", "Apply automatic fixes"),
    ("build", r"generate|codegen", "Generate code"),
    ("build", r"build|compile", "Build"),
    ("test", r"tests?", "Run tests"),
    ("lint", r"lint", "Lint"),
)


def extract(steps: Sequence[Step], checkout: Checkout) -> Iterator[Claim]:
    worked = {line: step for step, run in runs(steps) if not run.error for line in run.command.split(" && ")}
    for line, step in worked.items():
        if claim := _claim(step, line, checkout):
            yield claim


def folder_of_run(step: Step, checkout: Checkout) -> str:
    """The project's folder in which a command ran. Only its end is compared, as it may be another machine's."""
    folder = step.folder
    for command in links.commands(step.call.command if step.call else ""):
        if command.words[0] == "cd" and len(command.words) == 2:
            folder = posixpath.join(folder, command.words[1].strip("\"'"))
    folder = posixpath.normpath(folder.replace("\\", "/"))
    if checkout.root is None or folder == checkout.root.as_posix():
        return ""
    parts = folder.split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((tail for tail in tails if tail in checkout.find(tail)), "")


def _claim(step: Step, line: str, checkout: Checkout) -> Claim | None:
    if not re.fullmatch(r"[a-z]+(?: run)? [\w:-]+", line):
        return None
    tasks = [task for call in invocations(line) for task in task_calls(call)]
    if len(tasks) != 1 or not line.endswith(f" {tasks[0].name}") or not (homes := checkout.task_folders(tasks[0])):
        return None
    name = tasks[0].name
    purpose = next((row for row in _PURPOSES if re.search(row[1], name)), None)
    folder = folder_of_run(step, checkout)
    if purpose is None or (folder not in homes and len(homes) > 1):
        return None
    folder = folder if folder in homes else homes[0]
    if tasks[0].runner == "npm":
        line = _script_line(name, folder, checkout)
    command = f"cd {folder} && {line}" if folder else line
    seen = evidence(step, step.call.command if step.call else line, REPEATED, RULE)
    qualifier = " ".join(re.findall(r"[^\W_]+", re.sub(purpose[1], "", name)))  # "unit" for `test:unit`
    lead = f"{purpose[2]} ({qualifier})" if qualifier else purpose[2]
    text, anchors = f"{lead} with `{command}`.", (Anchor(AnchorKind.SCRIPT, line),)
    return Claim(FactKind.COMMAND, text, "", purpose[0], command, (seen,), anchors, folder, salience=_SALIENCE)


def _script_line(name: str, folder: str, checkout: Checkout) -> str:
    """One spelling, with today's package manager, so that all runs of a script are one fact."""
    for home in (folder, ""):
        for manager, locks in _LOCK_FILES.items():
            if any((path := posixpath.join(home, lock)) in checkout.find(path) for lock in locks):
                return f"{manager} run {name}" if manager == "bun" or is_built_in(name) else f"{manager} {name}"
    return "npm test" if name == "test" else f"npm run {name}"
