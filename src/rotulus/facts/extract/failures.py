"""A command that failed, and what made it work.

Each claim is worded from the commands alone, so that the same trouble in another conversation corroborates it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rotulus.core.values.claims import Anchor, AnchorKind, Claim, FactKind
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.steps import Step
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.code.paths import folder_of
from rotulus.facts.code.programs import identify
from rotulus.facts.code.shell import invocations
from rotulus.facts.code.tasks import task_calls
from rotulus.facts.extract.commands import folder_in_project
from rotulus.facts.extract.exchanges import evidence
from rotulus.facts.extract.references import anchors
from rotulus.facts.extract.runs import Run, runs
from rotulus.facts.extract.signs import is_personal, looks_injected, without_home

RETRIES_MAX = 4  # how many commands later the fix is looked for
_ONCE, _EXPLAINED = 0.4, 0.6  # the weight of a fix that worked, and of one whose error also names the cause
_DIAGNOSED_FILES_MIN = 3

_MISUSE = re.compile(
    r"not found|not recognized|unrecognized|unknown (?:command|option|flag|subcommand|argument)|no module named"
    r"|missing script"
    r"|unexpected argument|invalid (?:option|choice)|no such (?:command|option)|externally.managed|permission denied"
    r"|cannot find (?:module|package)|unsupported|no rule to make|could not (?:find|read)|is required|not set|requires"
)
_ASSIGNMENT = re.compile(r"([A-Z][A-Z0-9_]*)=")
_ONLY_PRINTS = re.compile(r"(?:^|_)(?:LOG|DEBUG|VERBOSE|COLOR|BACKTRACE|TRACE)(?:_LEVEL)?$")
_FIXER = re.compile(r"[:\s-](?:fix|write|fmt|format)\b")
_CHECKER = re.compile(r"lint|check|clippy|\bvet\b")
_PREPARES = re.compile(r"build|generate|codegen|migrat|seed|setup|install|\bsync\b|\bci\b|compose up|tidy|prepare")
_DIAGNOSTIC = re.compile(r"^(\S+?):\d+:\d+:? +((?:[A-Z]{1,4}\d{3,4})\b:? [^\n]{10,140})$", re.M)
_HOOKS = (".husky/pre-commit", ".githooks/pre-commit", ".hooks/pre-commit")
_MANIFESTS = ("go.mod", "Cargo.toml", "pyproject.toml", "package.json")
_HOOK_BLOCKED = re.compile(r"pre-commit (?:script|hook) (?:failed|exited)", re.I)


class Lesson(NamedTuple):
    text: str
    weight: float
    salience: float = 0.8
    personal: bool = False
    relies_on: tuple[Anchor, ...] = ()


def extract(steps: Sequence[Step], checkout: Checkout) -> Iterator[Claim]:
    ran = runs(steps)
    lessons = list(_diagnostics(ran))
    for index, run in enumerate(ran):
        if run.failed and len(run.lines) == 1:
            later = [other for other in ran[index + 1 : index + 1 + RETRIES_MAX] if other.edits == run.edits]
            lesson = _hook(run, checkout) if run.lines == ("git commit",) else _fix(run, later, checkout)
            lessons += [(run, lesson)] if lesson else []
    for run, lesson in {lesson.text: (run, lesson) for run, lesson in reversed(lessons)}.values():
        text = without_home(lesson.text, run.step.folder)
        if len(text) <= FACT_CHARS_MAX and run.step.call:
            yield Claim(
                FactKind.PITFALL, text, "", "fails", run.lines[0],
                (evidence(run.step, run.step.call.command, lesson.weight),), lesson.relies_on, salience=lesson.salience,
                personal=lesson.personal or is_personal(lesson.text), suspect=looks_injected(text),
            )  # fmt: skip


def _fix(failure: Run, later: list[Run], checkout: Checkout) -> Lesson | None:
    """`later` are the next commands, as long as no file was edited: only then can a command be what helped."""
    line, between = failure.lines[0], list[str]()
    for run in later:
        if run.failed:
            continue
        if line in run.lines:
            between += run.lines[: run.lines.index(line)]
            return _elsewhere(failure, run, checkout) or _prepared(line, between)
        if lesson := _reworded(failure, run.lines[0], checkout):
            return lesson
        between += run.lines
    fixers = [other for other in between if _FIXER.search(other)]
    return _prepared(line, fixers[:1])


def _reworded(failure: Run, working: str, checkout: Checkout) -> Lesson | None:
    """The same command, with a word more or less."""
    line, output = failure.lines[0], failure.step.text
    old, new = line.split(), working.split()
    if old[-1] != new[-1] and not set(old) <= set(new) and len(old) + len(new) > 2:
        return None
    misused = bool(_MISUSE.search(output.lower()))
    if len(new) > len(old) and new[-len(old) :] == old:
        prefix = new[: -len(old)]
        names = [match[1] for word in prefix if (match := _ASSIGNMENT.match(word))]
        if len(names) == len(prefix):
            if not (names := sorted(name for name in names if not _ONLY_PRINTS.search(name))):
                return None
            local = any(name.endswith(("CACHE", "CACHE_DIR", "TMPDIR", "HOME")) or name == "PATH" for name in names)
            weight = _EXPLAINED if all(name in output for name in names) else _ONCE
            listed = f"`{'` and `'.join(names)}` {'are' if names[1:] else 'is'}"
            return Lesson(f"`{_head(old)}` fails unless {listed} set.", weight, personal=local)
        if misused and prefix[0] not in ("sudo", "timeout"):
            return _instead(_head(old), f"{' '.join(prefix)} {_head(old)}", checkout)
    if misused and len(old) > len(new) and old[-len(new) :] == new:
        text = f"`{old[0]}` cannot run `{new[0]}`: call `{new[0]}` directly."
        return Lesson(text, _ONCE, personal=not checkout.symbols([old[0]]))
    if misused and len(old) == len(new) and old[1:] == new[1:] and old[0] != new[0] and (old[1:] or old[0] in new[0]):
        return _instead(old[0], new[0], checkout)
    added = [word for word in new if word not in old]
    if added and [word for word in new if word in old] == old and all(_is_needed_flag(word) for word in added):
        flags = " ".join(added)
        return Lesson(f"`{_head(old)}` fails without `{flags}`.", _ONCE, relies_on=anchors(f"`{_head(old)}`"))
    return None


def _instead(failing: str, working: str, checkout: Checkout) -> Lesson:
    """That `python` is spelled `python3`, or where a program is installed, is a fact about one machine."""
    local = failing.startswith(("python", "pip")) and working.startswith(("python", "pip")) and " -m " not in working
    local |= working.startswith(("/", "~"))
    return Lesson(f"`{failing}` fails here: use `{working}`.", _ONCE, personal=local, relies_on=anchors(f"`{working}`"))


def _is_needed_flag(word: str) -> bool:
    """Flags that only change what is printed, or that skip a check, cure nothing."""
    idle = r"verbose|quiet|silent|help|debug|force|no-verify|fix|write|reporter|json|version|update|ignore|skip|filter"
    return word.startswith("--") and not re.search(idle, word)


def _head(words: list[str]) -> str:
    """A command without the files and options that differ from one run to the next."""
    rest = next(
        (index for index, word in enumerate(words) if index and not re.fullmatch(r"[a-z][\w:-]*|-m", word)), None
    )
    return " ".join(words[:rest])


def _elsewhere(failure: Run, success: Run, checkout: Checkout) -> Lesson | None:
    wrong, right = (folder_in_project(run.folder, checkout) for run in (failure, success))
    if wrong == right or not right:  # that a command is run from the root goes without saying
        return None
    line, place = failure.lines[0], f"`{right}/`"
    if not any(map(task_calls, invocations(line))) and _has_its_like(right, checkout):
        right = folder_of(right)
        place = f"one of the packages under `{right}/`"
    text = f"`{_head(line.split())}` fails unless it is run in {place}."
    return Lesson(text, _ONCE, relies_on=(Anchor(AnchorKind.PATH, right),))


def _has_its_like(folder: str, checkout: Checkout) -> bool:
    """Whether it is one of several packages of its kind that lie side by side, where a tool works as well."""
    homes = ({folder_of(path) for path in checkout.find(name)} for name in _MANIFESTS)
    above = folder_of(folder)
    return bool(above) and any(folder in found and above in map(folder_of, found - {folder}) for found in homes)


def _prepared(line: str, between: list[str]) -> Lesson | None:
    """One other command was run, and then the same command worked."""
    if len(set(between)) != 1 or not _is_routine(line):
        return None
    check, cure = _head(line.split()), between[0]
    if _CHECKER.search(line) and _FIXER.search(cure):
        cure = " ".join(word for word in cure.split() if "/" not in word and "." not in word[1:])
        text = f"When `{check}` fails, `{cure}` repairs what can be fixed automatically."
        return Lesson(text, _ONCE, 0.6, relies_on=anchors(text))
    if _PREPARES.search(cure) and _head(cure.split()) != check:
        text = f"If `{check}` fails, run `{cure}` first."
        return Lesson(text, _ONCE, 0.4 if "install" in cure else 0.8, relies_on=anchors(text))
    return None


def _is_routine(line: str) -> bool:
    return any(task_calls(call) or identify(call) for call in invocations(line))


def _hook(run: Run, checkout: Checkout) -> Lesson | None:
    """A commit was refused; what the hook demands is read from today's hook, not from its output."""
    for path in _HOOKS if _HOOK_BLOCKED.search(run.step.text) else ():
        parts = (part.strip() for part in re.split(r"\n|&&|\|\|", checkout.read(path)))
        if lines := [part for part in parts if not part.startswith("#") and _is_routine(part)]:
            listed = ", ".join(f"`{line}`" for line in lines)
            passing = "all pass" if lines[1:] else "it passes"
            text = f"The pre-commit hook runs {listed}; a commit is refused unless {passing}."
            return Lesson(text, _EXPLAINED, 0.7, relies_on=(Anchor(AnchorKind.PATH, path), *anchors(text)))
    return None


def _diagnostics(ran: list[Run]) -> Iterator[tuple[Run, Lesson]]:
    """One complaint of a linter in file after file. It needs no place in a context file: the linter repeats it."""
    files: dict[str, set[str]] = defaultdict(set)
    for run in ran:
        if run.failed and _CHECKER.search(run.lines[0]) and _is_routine(run.lines[0]):
            for path, message in _DIAGNOSTIC.findall(run.step.text):
                known = len(files[message])
                files[message].add(path)
                if known < len(files[message]) == _DIAGNOSED_FILES_MIN:
                    text = f'`{_head(run.lines[0].split())}` has often failed with "{message.strip()}".'
                    yield run, Lesson(text, _EXPLAINED, 0.4)
