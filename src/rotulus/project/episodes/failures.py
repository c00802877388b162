"""The commands that failed in a stretch of work, and what was seen to follow each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rotulus.core.text import links
from rotulus.core.values.episodes import Run
from rotulus.core.values.records import Record
from rotulus.facts.extract.runs import RETRIES_MAX, recovery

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
    found = recovery(failure, later)
    if found is None:
        return "", ""
    if found.after_edit:
        return _AFTER_EDITS, ""
    if found.is_same_command:
        return f"it worked after `{found.between[-1]}`" if found.between else "", ""
    [failing], [working] = links.commands(failure.command), links.commands(found.run.command)
    return f"`{found.run.command}` worked instead", _trigger(failing, working, failure.error)


def _trigger(failing: links.Command, working: links.Command, error: str) -> str:
    """Nothing if the other command may have worked only because it did less, as with a single test file."""
    if failing.head[0] != working.head[0]:
        named = [size for size, word in enumerate(failing.head[:2], 1) if word in error]
        return links.failed(" ".join(failing.head[: named[-1]]) if named else failing.form)
    changed = set(failing.form.split()) ^ set(working.form.split())
    is_set_up = working.variables != failing.variables
    return links.failed(failing.form) if is_set_up or any(word.strip("-") in error for word in changed) else ""
