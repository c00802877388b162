"""What approved plans and the agent's replies explain: root causes, constraints, and decisions with their reason."""

from collections.abc import Iterable, Iterator, Sequence
from math import log1p

from rotulus.distill.extract import lessons
from rotulus.distill.extract.cues import Cue
from rotulus.distill.extract.exchanges import evidence
from rotulus.distill.extract.grounding import Grounding
from rotulus.distill.extract.observations import Observation, examined, glances
from rotulus.distill.extract.prose import fitted
from rotulus.distill.extract.remarks import Remark, Role
from rotulus.distill.extract.scorer import Speaker, score
from rotulus.distill.extract.settings import Setting
from rotulus.distill.extract.signs import is_personal, looks_injected
from rotulus.model.claims import BELIEF, Claim, FactKind
from rotulus.model.limits import FACT_CHARS_MAX
from rotulus.model.steps import Step
from rotulus.sources.checkout import Checkout

BELIEVED_PER_READING_MAX, PROPOSED_PER_READING_MAX = 6, 15  # of the steps that are read at once
_EXAMINED_PER_READING_MAX = 50

# Each remark that is kept raises the bar for the next, so a terse agent is heard and a wordy one is not believed more.
_BELIEVED_SCORE, _PROPOSED_SCORE, _EXAMINED_SCORE = -1.5, -3.0, -2.8
_RAISE, _RAISE_IN_EXCHANGE = 0.4, 0.2
_LESSON_SALIENCE, _RECORD_SALIENCE = 0.6, 0.35
_CANDIDATE_WEIGHT_MIN, _CANDIDATE_WEIGHT_MAX = 0.15, 0.35  # at least three conversations must agree
_RECORD_WEIGHT_MAX = 0.75
_SIGHTING_WEIGHT = 0.45
_REPEATED_SHARE = 0.5
_UNSURE = frozenset({"Cue.HEDGE", "Cue.SPEAKER", "Cue.LOOKS", "Cue.PASSING", "Cosmetic", "Dangles", "NotInCode"})
_TELLING = frozenset({"Explains>=1", "Cue.BEHAVIOUR", "Role.CAUSE", "Role.CHOICE", "Diagnosis"})


def extract(steps: Sequence[Step], checkout: Checkout) -> Iterator[Claim]:
    glanced = list(glances(steps, checkout))
    failures = [seen for seen in glanced if lessons.standing_failure(seen.remark)]
    for seen in examined(failures, checkout):
        text = lessons.standing_failure(seen.remark)
        claim = _claim(FactKind.PITFALL, text, seen.remark, _SIGHTING_WEIGHT, seen.grounding)
        yield claim._replace(object="", salience=_LESSON_SALIENCE)
    promising = _best((seen for seen in glanced if not seen.setting.reverted), _EXAMINED_SCORE)
    scored = _best(examined([seen for _, seen in promising[:_EXAMINED_PER_READING_MAX]], checkout), _PROPOSED_SCORE)
    kept: list[Observation] = []
    sure = (pair for pair in scored if _is_sure(pair[1]))
    for margin, seen, text in _picked(sure, kept, _BELIEVED_SCORE, BELIEVED_PER_READING_MAX):
        yield _record(seen, text, min(BELIEF + margin / 20, _RECORD_WEIGHT_MAX))
    for margin, seen, text in _picked(scored, kept, _PROPOSED_SCORE, PROPOSED_PER_READING_MAX):
        yield _record(seen, text, min(_CANDIDATE_WEIGHT_MIN + margin / 10, _CANDIDATE_WEIGHT_MAX))


def _best(observed: Iterable[Observation], floor: float) -> list[tuple[float, Observation]]:
    scored = ((score(Speaker.AGENT, seen.features), seen) for seen in observed)
    return sorted((pair for pair in scored if pair[0] >= floor), key=lambda pair: -pair[0])


def _is_sure(seen: Observation) -> bool:
    """Whatever its score, a guess, a word on looks, a bare report or a reply that met pushback waits for a person."""
    if lessons.standing_failure(seen.remark):  # that is believed when it recurs
        return False
    if seen.features >= {"Disputed", "Closing"}:
        return False
    return _UNSURE.isdisjoint(seen.features) and not _TELLING.isdisjoint(seen.features)


def _picked(
    scored: Iterable[tuple[float, Observation]], kept: list[Observation], bar: float, count_max: int
) -> Iterator[tuple[float, Observation, str]]:
    """The best remarks, each with its margin over the bar and its text. They are added to `kept`.

    An agent says one thing several times over; only its best wording is picked.
    """
    for value, seen in scored:
        margin = value - bar - _RAISE * log1p(len(kept))
        if margin < 0 or len(kept) >= count_max:
            return
        margin -= _RAISE_IN_EXCHANGE * sum(other.exchange == seen.exchange for other in kept)
        if margin < 0 or any(_repeats(seen.terms, other.terms) for other in kept):
            continue
        if text := _lesson(seen) or _framed(seen.remark, seen.setting):
            kept.append(seen)
            yield margin, seen, text


def _repeats(terms: frozenset[str], others: frozenset[str]) -> bool:
    return len(terms & others) > _REPEATED_SHARE * min(len(terms), len(others))


def _lesson(seen: Observation) -> str:
    return lessons.constraint(seen.remark) if seen.setting.worked else ""


def _record(seen: Observation, text: str, weight: float) -> Claim:
    if _lesson(seen):
        return _claim(FactKind.PITFALL, text, seen.remark, weight, seen.grounding)._replace(salience=_LESSON_SALIENCE)
    return _claim(_kind(seen.remark, seen.setting), text, seen.remark, weight, seen.grounding)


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
    if remark.role == Role.CAUSE or (remark.step.id in setting.diagnoses and remark.role != Role.CHANGE):
        return FactKind.PITFALL
    if remark.role != Role.STATEMENT or remark.cues & {Cue.BEHAVIOUR, Cue.INTENT, Cue.CONTRAST}:
        return FactKind.DECISION
    return FactKind.PITFALL if remark.cues & {Cue.HAZARD, Cue.TRAP} else FactKind.NOTE
