"""Selecting the few passages of a conversation that are worth sending to a model."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

from rotulus.core.values.steps import Step, Voice
from rotulus.facts.extract import looks_injected
from rotulus.facts.extract.runs import runs
from rotulus.facts.extract.wording import PUSHBACK
from rotulus.facts.llm.cues import Cue, cues, may_explain

EXCERPT_CHARS_MAX = 1200
EXCERPTS_PER_STEP_MAX = 12
_CONTEXT_CHARS = 300
_OUTPUT_CHARS = 500
_HUMAN_BYTES_MIN = 20
_MENDED_WITHIN_STEPS = 40
_EXPLANATION_WORTH_MIN = 3.0

_WORTH = {
    Cue.CAUSE: 1.5,
    Cue.TRAP: 1.5,
    Cue.INTENT: 1.5,
    Cue.DEMAND: 1.0,
    Cue.CONTRAST: 1.0,
    Cue.BYSTANDER: 1.0,
    Cue.TOOLING: 1.0,
    Cue.HAZARD: 0.5,
    Cue.EFFECT: 0.5,
    Cue.LIMIT: 0.5,
    Cue.LOOKS: -0.5,
    Cue.HEDGE: -0.5,
}
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.M | re.S)
_ERROR = re.compile(r"^.*(?:error|fail|fatal|not found|no such|cannot|denied|missing|unknown).*$", re.I | re.M)


class Excerpt(NamedTuple):
    step: Step  # its text is only the part that is shown
    pasted: bool = False  # from a long turn of the human's, whose words may be someone else's


class Passage(NamedTuple):
    id: str  # a digest of where it is, which holds nothing of what it says
    worth: float
    excerpts: tuple[Excerpt, ...]

    @property
    def chars(self) -> int:
        return sum(len(excerpt.step.text) for excerpt in self.excerpts)


class _Failure(NamedTuple):
    shown: Step
    number: int
    remarks: list[Step]


def select(steps: Iterable[Step]) -> Iterator[Passage]:
    """From screened steps, in constant memory. What looks like an injected instruction is not passed on."""
    for passage in _offered(steps):
        if not any(looks_injected(excerpt.step.text) for excerpt in passage.excerpts):
            yield passage


def _offered(steps: Iterable[Step]) -> Iterator[Passage]:
    conversation, heard, failures = "", None, dict[str, _Failure]()
    for number, step in enumerate(steps):
        if step.conversation != conversation:
            conversation, heard, failures = step.conversation, None, {}
        failures = {key: held for key, held in failures.items() if number - held.number <= _MENDED_WITHIN_STEPS}
        if step.voice is Voice.TOOL:
            yield from _failure_with_fix(step, number, failures)
        elif step.voice is Voice.HUMAN and not step.subagent:
            yield from _said(step, heard)
        else:
            heard = heard if step.subagent else _part(step, _ending(step.text))
            for failure in failures.values():
                failure.remarks[2:] = [_part(step, _opening(step.text, _CONTEXT_CHARS))]
            yield from _explained(step)


def _said(step: Step, heard: Step | None) -> Iterator[Passage]:
    """Every human turn is offered, since the cue words are English only. Corrections and reasons rank first."""
    if len(step.text.encode()) < _HUMAN_BYTES_MIN:
        return
    pieces = _pieces(step.text)
    corrects = step.interrupts or bool(PUSHBACK.match(step.text))
    for index, piece in enumerate(pieces):
        if index == 0:
            context = (Excerpt(heard),) if heard and heard.text else ()
            yield _passage(step, 0, 3.0 + 2.0 * corrects + _worth(piece), *context, Excerpt(_part(step, piece)))
        elif _worth(piece) >= _EXPLANATION_WORTH_MIN or index == len(pieces) - 1:
            yield _passage(step, index, _worth(piece), Excerpt(_part(step, piece), pasted=True))


def _explained(step: Step) -> Iterator[Passage]:
    bonus = 1.0 if step.voice is Voice.PLAN else -1.0 if step.subagent else 0.0
    for index, piece in enumerate(_pieces(step.text) if may_explain(step.text) else ()):
        # A long piece has more cues by chance.
        worth = _worth(piece) + bonus + 1 - 1.5 * len(piece) / EXCERPT_CHARS_MAX
        if worth >= _EXPLANATION_WORTH_MIN:
            yield _passage(step, index, worth, Excerpt(_part(step, piece)))


def _failure_with_fix(step: Step, number: int, failures: dict[str, _Failure]) -> Iterator[Passage]:
    """A command that failed, the agent's comment on it, and the similar command that then worked."""
    for _, run in runs([step]):
        line = run.command
        purpose = next((word for word in ("test", "lint", "build", "install") if word in line), line.split()[0])
        if run.error:
            errors = "\n".join(found[0].strip() for found in _ERROR.finditer(step.text)) or step.text
            shown = _part(step, f"$ {line}\n{_opening(errors, _OUTPUT_CHARS)}")
            failures.setdefault(purpose, _Failure(shown, number, []))
        elif failure := failures.pop(purpose, None):
            another_way = not failure.shown.text.startswith(f"$ {line}\n")
            worth = 2.0 + another_way + _worth(" ".join(remark.text for remark in failure.remarks)) / 2
            parts = (failure.shown, *failure.remarks, _part(step, f"$ {line}\n(succeeded)"))
            yield _passage(failure.shown, 0, worth, *map(Excerpt, parts))


def _pieces(text: str) -> list[str]:
    """Runs of whole paragraphs where they fit, without code fences. Each is an exact part of the text."""
    pieces: list[str] = []
    for prose in _FENCED.split(text)[::2]:
        while (prose := prose.strip()) and len(pieces) < EXCERPTS_PER_STEP_MAX:
            pieces.append(_opening(prose, EXCERPT_CHARS_MAX))
            prose = prose[len(pieces[-1]) :]
    return pieces


def _opening(text: str, chars: int) -> str:
    if len(text) <= chars:
        return text
    cuts = (text.rfind(mark, chars // 3, chars) for mark in ("\n\n", "\n", ". ", "。", " "))
    return text[: next((cut + 1 for cut in cuts if cut > 0), chars)]


def _ending(text: str) -> str:
    tail = text[-_CONTEXT_CHARS:]
    return tail if tail == text else re.split(r"\n|(?<=\.) ", tail, maxsplit=1)[-1].strip()


def _worth(text: str) -> float:
    return sum(_WORTH.get(cue, 0.0) for cue in cues(text))


def _part(step: Step, text: str) -> Step:
    return step._replace(text=text, call=None)


def _passage(step: Step, index: int, worth: float, *excerpts: Excerpt) -> Passage:
    return Passage(sha256(f"{step.id}\n{index}".encode()).hexdigest()[:20], worth, excerpts)
