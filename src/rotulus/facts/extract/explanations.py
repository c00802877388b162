"""What approved plans and the agent's replies explain: root causes, constraints, and decisions with their reason."""

from collections.abc import Iterable, Iterator, Sequence
from math import log1p
from typing import NamedTuple

from rotulus.core.values.claims import BELIEF, Claim, FactKind
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.steps import Step
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract import lessons
from rotulus.facts.extract.chatter import is_chatter, may_not_hold
from rotulus.facts.extract.cues import Cue
from rotulus.facts.extract.exchanges import evidence
from rotulus.facts.extract.grounding import Grounding
from rotulus.facts.extract.observations import Observation, examined, glances
from rotulus.facts.extract.prose import fitted
from rotulus.facts.extract.references import ANCHORS_MAX
from rotulus.facts.extract.remarks import Remark, Role, is_step
from rotulus.facts.extract.scorer import Speaker, score
from rotulus.facts.extract.settings import Setting
from rotulus.facts.extract.signs import is_personal, looks_injected

BELIEVED_PER_READING_MAX, PROPOSED_PER_READING_MAX = 6, 15  # of the steps that are read at once
_EXAMINED_PER_READING_MAX = 50


class Bar(NamedTuple):
    score: float
    raise_in_exchange: float  # for each remark that was kept from the same exchange
    repeated_share: float  # of its terms that a kept remark may have too
    count_max: int


_BELIEVED = Bar(-1.7, 0.5, 0.35, BELIEVED_PER_READING_MAX)
_PROPOSED = Bar(-3.0, 0.2, 0.5, PROPOSED_PER_READING_MAX)
_EXAMINED_SCORE = -2.8
# Each remark that is kept raises the bar for the next, so a terse agent is heard and a wordy one is not believed more.
_RAISE = 0.4
_NEIGHBOUR_GAP_CHARS_MAX = 7  # a line break and a list's marker
_LESSON_SALIENCE, _RECORD_SALIENCE = 0.6, 0.35
_CANDIDATE_WEIGHT_MIN, _CANDIDATE_WEIGHT_MAX = 0.15, 0.35  # at least three conversations must agree
_RECORD_WEIGHT_MAX = 0.75
_SIGHTING_WEIGHT = 0.45
_UNSURE = frozenset({"Cue.HEDGE", "Cue.SPEAKER", "Cue.LOOKS", "Pending", "Cosmetic", "Dangles", "NotInCode"})
_GROUNDS = frozenset({Cue.CAUSE, Cue.CONTRAST, Cue.INTENT})  # a step with none of these decides nothing
_TELLING = frozenset({"Explains>=1", "Cue.BEHAVIOUR", "Role.CAUSE", "Role.CHOICE", "Diagnosis"})


def extract(steps: Sequence[Step], checkout: Checkout) -> Iterator[Claim]:
    glanced = list(glances(steps, checkout))
    failures = [seen for seen in glanced if lessons.standing_failure(seen.remark)]
    for seen in examined(failures, checkout):
        text = lessons.standing_failure(seen.remark)
        claim = _claim(FactKind.PITFALL, text, seen.remark, _SIGHTING_WEIGHT, seen.grounding)
        yield claim._replace(object="", salience=_LESSON_SALIENCE)
    promising = _best((seen for seen in glanced if not seen.setting.reverted), _EXAMINED_SCORE)
    scored = _best(examined([seen for _, seen in promising[:_EXAMINED_PER_READING_MAX]], checkout), _PROPOSED.score)
    scored = [pair for pair in scored if not is_chatter(pair[1].remark.text)]
    kept: list[Observation] = []
    sure = (pair for pair in scored if _is_sure(pair[1]))
    beside = [seen for _, seen in scored if _UNSURE.isdisjoint(seen.features)]
    for margin, seen, text in _picked(sure, beside, kept, _BELIEVED):
        yield _record(seen, text, min(BELIEF + margin / 20, _RECORD_WEIGHT_MAX))
    for _, seen, text in _picked(scored, [], kept, _PROPOSED):
        lead = score(Speaker.AGENT, seen.features) - _PROPOSED.score  # comparable across conversations, for review
        yield _record(seen, text, min(_CANDIDATE_WEIGHT_MIN + lead / 15, _CANDIDATE_WEIGHT_MAX))


def _best(observed: Iterable[Observation], floor: float) -> list[tuple[float, Observation]]:
    scored = ((score(Speaker.AGENT, seen.features), seen) for seen in observed)
    return sorted((pair for pair in scored if pair[0] >= floor), key=lambda pair: -pair[0])


def _is_sure(seen: Observation) -> bool:
    """Whatever its score, a guess, a word on looks, a bare report or a reply that met pushback waits for a person."""
    if lessons.standing_failure(seen.remark):  # that is believed when it recurs
        return False
    if seen.features >= {"Disputed", "Closing"}:
        return False
    if may_not_hold(seen.remark.text) and not _as_history(seen.remark, seen.setting):
        return False
    return _UNSURE.isdisjoint(seen.features) and not _TELLING.isdisjoint(seen.features)


def _picked(
    scored: Iterable[tuple[float, Observation]], beside: list[Observation], kept: list[Observation], bar: Bar
) -> Iterator[tuple[float, Observation, str]]:
    """The best remarks, each with its margin over the bar and its text. They are added to `kept`.

    An agent says one thing several times over; only its best wording is picked.
    """
    for value, seen in scored:
        margin = value - bar.score - _RAISE * log1p(len(kept))
        if margin < 0 or len(kept) >= bar.count_max:
            return
        margin -= bar.raise_in_exchange * sum(other.exchange == seen.exchange for other in kept)
        if margin < 0 or any(_repeats(seen, other, bar.repeated_share) for other in kept):
            continue
        whole = seen if _lesson(seen) else _with_neighbour(seen, beside, kept)
        if text := _lesson(whole) or _framed(whole.remark, whole.setting):
            kept.append(whole)
            yield margin, whole, text


def _repeats(one: Observation, other: Observation, share: float) -> bool:
    return len(one.terms & other.terms) > share * min(len(one.terms), len(other.terms))


def _with_neighbour(seen: Observation, beside: list[Observation], kept: list[Observation]) -> Observation:
    """Joined to the sentence before or after it, if that is on the same matter and fits: a cause with its cure."""
    step = seen.remark.step
    for other in beside:
        if other.remark.step is not step or any(other.terms <= earlier.terms for earlier in kept):
            continue
        first, second = sorted((seen.remark, other.remark), key=lambda remark: remark.start)
        related = seen.terms & other.terms or "\n" not in step.text[first.end : second.start]
        if related and 0 < second.start - first.end <= _NEIGHBOUR_GAP_CHARS_MAX:
            role = first.role if first.role in (Role.CAUSE, Role.MOTIVE) else seen.remark.role
            joined = first._replace(text=f"{first.text} {second.text}", end=second.end, role=role)
            if _framed(joined, seen.setting).endswith(joined.text):
                held = tuple(dict.fromkeys((*seen.grounding.held, *other.grounding.held)))[:ANCHORS_MAX]
                return seen._replace(remark=joined, terms=seen.terms | other.terms, grounding=Grounding(held))
    return seen


def _lesson(seen: Observation) -> str:
    return lessons.constraint(seen.remark) if seen.setting.worked and "Constraint" in seen.features else ""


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
    title = remark.title
    frame = _as_history(remark, setting) or (f"{title}: " if title and title not in remark.text else "")
    body = fitted(remark.text, FACT_CHARS_MAX - len(frame))
    return frame + body if body else ""


def _as_history(remark: Remark, setting: Setting) -> str:
    """The opening by which what held before the work stays true; empty if it is not known to be past."""
    title = remark.title
    if remark.role == Role.CAUSE and (setting.worked or title):
        return f"Past bug ({title}): " if title else "Past bug: "
    if remark.role == Role.MOTIVE:
        return f'Reason for "{title}": ' if title else "Reason for a past change: "
    return "Noted before a change: " if remark.step.id in setting.early and remark.role != Role.CHANGE else ""


def _kind(remark: Remark, setting: Setting) -> FactKind:
    if remark.role == Role.CAUSE or (remark.step.id in setting.diagnoses and remark.role != Role.CHANGE):
        return FactKind.PITFALL
    if is_step(remark) and not remark.cues & _GROUNDS:
        return FactKind.NOTE
    if remark.role != Role.STATEMENT or remark.cues & {Cue.INTENT, Cue.CONTRAST}:
        return FactKind.DECISION
    return FactKind.PITFALL if remark.cues & {Cue.HAZARD, Cue.TRAP} else FactKind.NOTE
