"""A command that failed, and the change to the command that was seen to make it work.

Each claim is worded from the commands alone, so that the same trouble in another conversation corroborates it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rotulus.core.text import links
from rotulus.core.text.links import Command
from rotulus.core.values.claims import BELIEF, Anchor, AnchorKind, Claim, FactKind
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.steps import Step
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.code.paths import folder_of
from rotulus.facts.code.programs import identify
from rotulus.facts.code.shell import invocations
from rotulus.facts.code.tasks import task_calls
from rotulus.facts.extract.commands import folder_of_run
from rotulus.facts.extract.exchanges import REPEATED, evidence
from rotulus.facts.extract.references import anchors
from rotulus.facts.extract.runs import RETRIES_MAX, recovery, runs
from rotulus.facts.extract.signs import is_personal, looks_injected

RULE = "a failure with its fix"

_CANNOT_START = re.compile(
    r"not found|not recognized|unrecognized|unknown (?:sub)?command|no module named|externally.managed", re.I
)
_ONLY_PRINTS = re.compile(r"(?:^|_)(?:LOG|DEBUG|VERBOSE|COLOR|BACKTRACE|TRACE)(?:_LEVEL)?$")
_OF_ONE_MACHINE = re.compile(r"(?:CACHE|CACHE_DIR|TMPDIR|HOME|PATH)$")
# These flags change what is printed, skip a check or run less, and so cure nothing.
_IDLE_FLAG = re.compile(
    r"verbose|quiet|silent|help|debug|force|no-|fix|write|report|json|version|update|ignore|skip|filter|dangerous|allow"
)
_FIXES = re.compile(r"[:\s-](?:fix|write)\b")
_PREPARES = re.compile(r"build|generate|codegen|migrat|seed|compose up")
_HOOKS = (".husky/pre-commit", ".githooks/pre-commit", ".hooks/pre-commit")
_MANIFESTS = ("go.mod", "Cargo.toml", "pyproject.toml", "package.json")
_HOOK_BLOCKED = re.compile(r"pre-commit (?:script|hook) (?:failed|exited)", re.I)


class Lesson(NamedTuple):
    text: str
    weight: float = REPEATED
    personal: bool = False
    relies_on: tuple[Anchor, ...] = ()


def extract(steps: Sequence[Step], checkout: Checkout) -> Iterator[Claim]:
    ran, told = list(runs(steps)), set[str]()
    for index, (step, run) in enumerate(ran):
        failing = links.commands(run.command) if run.error else []
        if len(failing) != 1 or step.call is None:
            continue
        later, lesson = ran[index + 1 : index + 1 + RETRIES_MAX], None
        if "commit" in failing[0].activities:
            lesson = _hook(step.text, checkout)
        elif (found := recovery(run, [run for _, run in later])) and not found.after_edit:
            if found.is_same_command:
                success = next(step for step, run in later if run is found.run)
                lesson = _folder(failing[0], step, success, checkout) or _step_before(failing[0], found.between)
            elif not found.between:
                lesson = _variant(failing[0], links.commands(found.run.command)[0], step.text, checkout)
        if lesson and lesson.text not in told and len(lesson.text) <= FACT_CHARS_MAX:
            told.add(lesson.text)
            seen = evidence(step, step.call.command, lesson.weight, RULE)
            yield Claim(
                FactKind.PITFALL, lesson.text, "", "fails", _name(failing[0]), (seen,), lesson.relies_on, salience=0.7,
                personal=lesson.personal or is_personal(lesson.text), suspect=looks_injected(lesson.text),
            )  # fmt: skip


def _needed_variables(failing: Command, working: Command, output: str) -> Lesson | None:
    added = sorted(v for v in set(working.variables) - set(failing.variables) if not _ONLY_PRINTS.search(v))
    if not added:
        return None
    listed = f"`{'` and `'.join(added)}` {'are' if added[1:] else 'is'}"
    weight = BELIEF if all(variable in output for variable in added) else REPEATED
    is_local = any(map(_OF_ONE_MACHINE.search, added))
    text = f"`{_name(failing)}` fails unless {listed} set."
    return Lesson(text, weight, is_local, anchors(text))


def _variant(failing: Command, working: Command, output: str, checkout: Checkout) -> Lesson | None:
    """The same command worked with a variable, a flag or another way to start it."""
    old, new, name = failing.words[len(failing.variables) :], working.words[len(working.variables) :], _name(failing)
    if old == new:
        return _needed_variables(failing, working, output) if _is_routine(" ".join(old)) else None
    if old[0] == new[0]:
        flags = [word for word in new if word not in old]
        are_needed = all(word.startswith("--") and not _IDLE_FLAG.search(word) for word in flags)
        if flags and are_needed and set(old) < set(new) and _is_routine(" ".join(old)):
            return Lesson(f"`{name}` fails without `{' '.join(flags)}`.", relies_on=anchors(f"`{name}`"))
        return None
    if not _CANNOT_START.search(output) or new[0] in ("sudo", "timeout") or old[0] == "timeout":
        return None
    if old[-len(new) :] == new:
        text = f"`{old[0]}` cannot run `{new[0]}`: call `{new[0]}` directly."
        return Lesson(text, personal=not checkout.symbols([old[0]]))
    if new[-len(old) :] == old:
        return _launcher(name, " ".join(new[: -len(old)]), " ".join(old))
    # Which programs are installed, and under what names, is a fact about one machine.
    return Lesson(f"`{old[0]}` fails here: use `{new[0]}`.", personal=True) if old[1:] == new[1:] else None


def _launcher(name: str, launcher: str, line: str) -> Lesson:
    """It could not start until another program started it. For a routine command, that is proof enough."""
    text = f"`{name}` fails here: use `{launcher} {name}`."
    if not _is_routine(line):
        return Lesson(text)
    tools = (program.tool for call in invocations(line) if (program := identify(call)))
    relies_on = tuple(Anchor(AnchorKind.DEPENDENCY, tool.name) for tool in tools if tool)
    return Lesson(text, BELIEF, relies_on=(*relies_on, *anchors(text)))


def _folder(command: Command, failure: Step, success: Step, checkout: Checkout) -> Lesson | None:
    """The same command worked in another folder. That it works in the root goes without saying."""
    right, line = folder_of_run(success, checkout), " ".join(command.words)
    if not right or right == folder_of_run(failure, checkout) or not _is_routine(line):
        return None
    tasks = [task for call in invocations(line) for task in task_calls(call)]
    if any(checkout.task_folders(task) != [right] for task in tasks):
        return None
    place = f"`{right}/`"
    if not tasks and _has_sibling_packages(right, checkout):
        right = folder_of(right)
        place = f"one of the packages under `{right}/`"
    text = f"`{_name(command)}` fails unless it is run in {place}."
    return Lesson(text, relies_on=(Anchor(AnchorKind.PATH, right),))


def _has_sibling_packages(folder: str, checkout: Checkout) -> bool:
    homes = ({folder_of(path) for path in checkout.find(name)} for name in _MANIFESTS)
    above = folder_of(folder)
    return bool(above) and any(folder in found and above in map(folder_of, found - {folder}) for found in homes)


def _step_before(command: Command, between: list[str]) -> Lesson | None:
    """One other command was run, and then the same command worked."""
    if len(set(between)) != 1 or not _is_routine(" ".join(command.words)):
        return None
    check, cure = _name(command), between[0]
    if len(cures := links.commands(cure)) != 1 or _name(cures[0]) == check:
        return None
    if _FIXES.search(cure) and cure == _name(cures[0]):
        text = f"When `{check}` fails, `{cure}` repairs what can be fixed automatically."
    elif _PREPARES.search(cure):
        text = f"If `{check}` fails, run `{cure}` first."
    else:
        return None
    return Lesson(text, relies_on=anchors(text))


def _hook(output: str, checkout: Checkout) -> Lesson | None:
    """A commit was refused. What the hook demands is read from today's hook, not from its output."""
    for path in _HOOKS if _HOOK_BLOCKED.search(output) else ():
        lines = (" ".join(command.words) for command in links.commands(checkout.read(path)))
        if checks := [f"`{line}`" for line in lines if _is_routine(line)]:
            passing = "all pass" if checks[1:] else "it passes"
            text = f"The pre-commit hook runs {', '.join(checks)}; a commit is refused unless {passing}."
            return Lesson(text, BELIEF, relies_on=(Anchor(AnchorKind.PATH, path), *anchors(text)))
    return None


def _name(command: Command) -> str:
    return " ".join(command.head)


def _is_routine(line: str) -> bool:
    """Whether it runs one of the project's tasks, or a well-known development tool."""
    return any(task_calls(call) or identify(call) for call in invocations(line))
