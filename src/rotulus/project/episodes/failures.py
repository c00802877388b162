"""The commands that failed in a stretch of work, and what was seen to follow each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rotulus.core.text import links
from rotulus.core.values.episodes import Run
from rotulus.core.values.records import Record

RETRIES_MAX = 6  # how many commands later a success still counts as the fix
_FILES_NAMED_MAX = 3


class Found(NamedTuple):
    turn: Record  # the turn that follows the failure, in which the agent may say why
    text: str
    error: str
    trigger: str
    fixed: bool


def in_turns(turns: Sequence[Record]) -> Iterator[Found]:
    """Each distinct error once: the time that it was fixed, if it was."""
    runs = [(turn, run) for turn in turns if turn.turn.work for run in turn.turn.work.runs]
    found: dict[str, Found] = {}
    for index, (turn, run) in enumerate(runs):
        if not run.error or (run.error in found and found[run.error].fixed):
            continue
        later = runs[index + 1 : index + 1 + RETRIES_MAX]
        sequel, trigger = _sequel(run, [run for _, run in later])
        is_fixed = sequel not in ("", _AFTER_EDITS)  # by a command; which edit helped cannot be told
        if sequel == _AFTER_EDITS:
            sequel += _edited(turns[turns.index(turn) :])
        text = f"`{run.command}` failed with “{run.error.partition(chr(10))[0]}”"
        if sequel or run.error not in found:
            found[run.error] = Found(turn, f"{text}; {sequel}." if sequel else f"{text}.", run.error, trigger, is_fixed)
    return iter(found.values())


_AFTER_EDITS = "it worked after edits"


def _edited(turns: Sequence[Record]) -> str:
    paths = next((turn.turn.work.edited for turn in turns[1:] if turn.turn.work and turn.turn.work.edited), ())
    names = [path.replace("\\", "/").rpartition("/")[2] for path in paths[:_FILES_NAMED_MAX]]
    return f" to {', '.join(names)}" if names else ""


def _sequel(failure: Run, later: Sequence[Run]) -> tuple[str, str]:
    """What made it work, in words, and the link of the commands that should be warned of it."""
    failing, between, has_edited = links.commands(failure.command), list[str](), False
    forms = {command.form for command in failing}
    for run in later:
        has_edited = has_edited or run.after_edit
        if run.error:
            continue
        working = links.commands(run.command)
        if forms <= {command.form for command in working} and _arguments(failing) <= _arguments(working):
            if has_edited:
                return _AFTER_EDITS, ""
            before = [" ".join(command.words) for command in working if command.form not in forms]
            steps = between + before[:1] if working[-1].form in forms else between
            return f"it worked after `{steps[-1]}`" if steps else "", ""
        if not has_edited and len(failing) == len(working) == 1 and _is_same_job(failing[0], working[0]):
            return f"`{run.command}` worked instead", _trigger(failing[0], working[0], failure.error)
        between.append(run.command)
    return "", ""


def _arguments(commands: Sequence[links.Command]) -> set[str]:
    """A commit is the same job whatever its message."""
    return {word for command in commands if not command.activities for word in command.arguments}


def _is_same_job(failing: links.Command, working: links.Command) -> bool:
    """One is the other with words added, or they differ only in how the program is started."""
    old, new = failing.words, working.words
    is_shortened = set(new) < set(old) and (len(new) > 1 or new[0] != old[0])
    return set(old) < set(new) or is_shortened or (old[1:] == new[1:] and (len(old) > 1 or old[0] in new[0]))


def _trigger(failing: links.Command, working: links.Command, error: str) -> str:
    """Nothing if the other command may have worked only because it did less, as with a single test file."""
    if failing.head[0] != working.head[0]:
        named = [size for size, word in enumerate(failing.head[:2], 1) if word in error]
        return links.failed(" ".join(failing.head[: named[-1]]) if named else failing.form)
    changed = set(failing.form.split()) ^ set(working.form.split())
    is_set_up = working.variables != failing.variables
    return links.failed(failing.form) if is_set_up or any(word.strip("-") in error for word in changed) else ""
