"""What approved plans and the agent's replies explain: root causes, constraints, and decisions with their reason."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rotulus.distill.extract import lessons
from rotulus.distill.extract.cues import Cue
from rotulus.distill.extract.exchanges import Exchange, evidence, exchanges
from rotulus.distill.extract.grounding import Grounding, ground
from rotulus.distill.extract.prose import fitted
from rotulus.distill.extract.remarks import Remark, Role, first_sentence, remarks
from rotulus.distill.extract.settings import Setting, setting_of
from rotulus.distill.extract.signs import is_personal, looks_injected
from rotulus.distill.extract.standalone import dangles
from rotulus.model.claims import BELIEF, Claim, FactKind
from rotulus.model.limits import FACT_CHARS_MAX
from rotulus.model.steps import Step, Voice
from rotulus.sources.checkout import Checkout
from rotulus.text.names import mentions
from rotulus.text.terms import content_terms

BELIEVED_PER_EXCHANGE_MAX, PROPOSED_PER_EXCHANGE_MAX = 3, 8
BELIEVED_PER_READING_MAX, PROPOSED_PER_READING_MAX = 6, 15  # of the steps that are read at once

# The best remark on a piece of work is its record, and is believed more readily than the rest.
_BELIEVED_SCORE, _RECORD_SCORE, _ONLY_RECORD_SCORE = 3.75, 3.0, 2.5
_PROPOSED_SCORE, _READ_SCORE = 2.0, 0.5
_LESSON_SALIENCE, _RECORD_SALIENCE = 0.6, 0.35
_CANDIDATE_WEIGHT_MAX = 0.35  # three conversations must agree
_RECORD_WEIGHT_MAX = 0.75
_SIGHTING_WEIGHT = 0.45
_REPLY_CHARS_MIN = 50
_FOLLOWING_EXCHANGES = 2
_REPEATED_SHARE = 0.6

_CUE_SCORES = {
    Cue.CAUSE: 1.0, Cue.EFFECT: 0.75, Cue.DEMAND: 1.0, Cue.LIMIT: 0.5, Cue.CONTRAST: 1.0, Cue.HAZARD: 0.75,
    Cue.TRAP: 1.0, Cue.INTENT: 1.0, Cue.GENERAL: 0.25, Cue.TOOLING: 0.75, Cue.BEHAVIOUR: 0.5,
    Cue.HEDGE: -1.5, Cue.SPEAKER: -2.0, Cue.LISTENER: -0.75, Cue.TASK: -1.5, Cue.PASSING: -0.75, Cue.STATUS: -1.5,
    Cue.LOOKS: -1.5, Cue.TRIVIA: -1.25,
}  # fmt: skip
_ROLE_SCORES = {Role.CAUSE: 1.0, Role.MOTIVE: 0.75, Role.CHOICE: 0.75, Role.CHANGE: -0.25, Role.STATEMENT: 0.0}
_OUTSIDE = re.compile(r"(?<![\w-])--[a-z]|\b[A-Z]+_[A-Z_]+\b")
_NAMES_SOMETHING = re.compile(r"`|\w\.[a-zA-Z]|[a-z,] [A-Z]|[a-z][A-Z]|\"")
_PERISHABLE = re.compile(
    r"\b\d+\.\d+\.\d+\b|\b\d+(?:/\d+)? (?:[\w-]+ )?(?:tests?|files|lines|commits|errors|issues|places|failures|pass)\b"
)


class Finding(NamedTuple):
    score: float
    remark: Remark
    grounding: Grounding
    setting: Setting
    bar: float  # the score at which it is believed


def extract(steps: Sequence[Step], checkout: Checkout) -> Iterator[Claim]:
    parts = exchanges(steps)
    said = [[r for step in _explaining(part) for r in remarks(step) if _word_score(r) >= _READ_SCORE] for part in parts]
    groundings = ground((remark.text for found in said for remark in found), checkout)
    findings: list[Finding] = []
    for index, found in enumerate(said):
        if not found:
            continue
        setting = setting_of(parts[index], parts[index + 1 : index + 1 + _FOLLOWING_EXCHANGES], checkout)
        if not setting.reverted:
            findings += _ranked(found, groundings, setting)
        for remark in found:
            if text := lessons.standing_failure(remark):
                claim = _claim(FactKind.PITFALL, text, remark, _SIGHTING_WEIGHT, groundings[remark.text])
                yield claim._replace(object="", salience=_LESSON_SALIENCE)
    yield from _chosen(_with_best_lifted(findings))


def _explaining(part: Exchange) -> list[Step]:
    plans = [part.prompt] if part.prompt and part.prompt.voice == Voice.PLAN else []
    return plans + [reply for reply in part.replies() if len(reply.text) >= _REPLY_CHARS_MIN]


def _word_score(remark: Remark) -> float:
    return sum(_CUE_SCORES.get(cue, 0) for cue in remark.cues) + _ROLE_SCORES[remark.role]


def _score(remark: Remark, grounding: Grounding, setting: Setting) -> float:
    text, step = remark.text, remark.step
    planned, diagnosis = step.voice == Voice.PLAN, step.id in setting.diagnoses
    return (
        _word_score(remark)
        + 1.0 * bool(lessons.constraint(remark))
        + 0.5 * bool(grounding.held)
        + 0.5 * bool(_OUTSIDE.search(text) or mentions(text))
        + 0.25 * (planned or step.id == setting.last)
        + 0.25 * setting.committed
        + 0.75 * diagnosis
        + 0.5 * (setting.repairs and (remark.role == Role.CAUSE or step.id == setting.last))
        + 0.5 * setting.corrected
        + 0.25 * min(len(setting.topic.intersection(content_terms(text))), 3)
        - 1.0 * (not setting.worked and not diagnosis and not planned and not setting.corrected)
        - 1.0 * setting.disputed
        - 1.0 * setting.cosmetic
        - 1.5 * bool(grounding.lost)
        - 1.0 * bool(_PERISHABLE.search(text))
        - 1.0 * (not remark.title and not _NAMES_SOMETHING.search(text))
        - 0.5 * (Cue.FORMER in remark.cues and remark.role not in (Role.CAUSE, Role.MOTIVE) and not diagnosis)
        - 1.5 * dangles(first_sentence(text))
    )


def _ranked(found: list[Remark], groundings: dict[str, Grounding], setting: Setting) -> Iterator[Finding]:
    scored = sorted(((_score(r, groundings[r.text], setting), r) for r in found), key=lambda pair: -pair[0])
    for rank, (score, remark) in enumerate(scored[:PROPOSED_PER_EXCHANGE_MAX]):
        grounding = groundings[remark.text]
        bar = _RECORD_SCORE if rank == 0 and setting.worked else _BELIEVED_SCORE
        if rank >= BELIEVED_PER_EXCHANGE_MAX or grounding.lost or _is_unsure(remark):
            bar = float("inf")
        if score >= _PROPOSED_SCORE:
            yield Finding(score, remark, grounding, setting, bar)


def _with_best_lifted(findings: list[Finding]) -> list[Finding]:
    """Terse agents score low throughout. Their best word on work that was committed is still its record."""
    records = [found for found in findings if found.bar == _RECORD_SCORE and found.setting.committed]
    best = max(records, key=lambda found: found.score, default=None)
    return [found._replace(bar=_ONLY_RECORD_SCORE) if found is best else found for found in findings]


def _is_unsure(remark: Remark) -> bool:
    return bool(remark.cues & {Cue.HEDGE, Cue.SPEAKER}) or dangles(first_sentence(remark.text))


def _chosen(findings: list[Finding]) -> Iterator[Claim]:
    """An agent says one thing several times over; only its best wording is kept."""
    chosen: list[set[str]] = []
    believed = 0
    for score, remark, grounding, setting, bar in sorted(
        findings, key=lambda found: (found.score < found.bar, -found.score)
    ):
        terms = set(content_terms(remark.text))
        if any(len(terms & other) > _REPEATED_SHARE * min(len(terms), len(other)) for other in chosen):
            continue
        lesson = lessons.constraint(remark) if setting.worked else ""
        if not (text := lesson or _framed(remark, setting)):
            continue
        chosen.append(terms)
        weight = min(score / 10, _CANDIDATE_WEIGHT_MAX)
        if score >= bar and believed < BELIEVED_PER_READING_MAX:
            weight, believed = min(BELIEF + (score - bar) / 20, _RECORD_WEIGHT_MAX), believed + 1
        claim = _claim(FactKind.PITFALL if lesson else _kind(remark, setting), text, remark, weight, grounding)
        yield claim._replace(salience=_LESSON_SALIENCE) if lesson else claim
        if len(chosen) == PROPOSED_PER_READING_MAX:
            return


def _claim(kind: FactKind, text: str, remark: Remark, weight: float, grounding: Grounding) -> Claim:
    quoted = evidence(remark.step, remark.step.text[remark.start : remark.end], round(weight, 2))
    anchors = tuple(anchor for anchor in grounding.held if anchor.name in text)
    return Claim(
        kind, text, "", "explains", remark.title, (quoted,), anchors, salience=_RECORD_SALIENCE,
        personal=is_personal(text), suspect=looks_injected(text),
    )  # fmt: skip


def _framed(remark: Remark, setting: Setting) -> str:
    """What held before the work is told as history, so that it stays true."""
    title = remark.title
    if remark.role == Role.CAUSE and (setting.worked or title):
        frame = f"Past bug ({title}): " if title else "Past bug: "
    elif remark.role == Role.MOTIVE:
        frame = f'Reason for "{title}": ' if title else "Reason for a past change: "
    elif remark.step.id in setting.early and remark.role != Role.CHANGE:
        frame = "Noted before a change: "
    else:
        frame = f"{title}: " if title and title not in remark.text else ""
    body = fitted(remark.text, FACT_CHARS_MAX - len(frame))
    return frame + body if body else ""


def _kind(remark: Remark, setting: Setting) -> FactKind:
    if remark.role == Role.CAUSE or remark.step.id in setting.diagnoses:
        return FactKind.PITFALL
    if remark.role != Role.STATEMENT or remark.cues & {Cue.BEHAVIOUR, Cue.INTENT, Cue.CONTRAST}:
        return FactKind.DECISION
    return FactKind.PITFALL if remark.cues & {Cue.HAZARD, Cue.TRAP} else FactKind.NOTE
