"""A fact's trust state and valid time, from its evidence. Pure, so the order of reading never matters."""

from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple

from rotulus.core.values.claims import BELIEF, Anchor, AnchorKind, Evidence, FactKind, Rivalry, Source, Stance
from rotulus.core.values.records import Period, Record, Ruling, State
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import Instant


class Case(NamedTuple):
    """A fact with all the evidence for and against it."""

    record: Record
    evidence: Sequence[Evidence]


class Judgement(NamedTuple):
    record: Record
    reason: str


class _Change(NamedTuple):
    at: Instant
    ends: bool
    by_code: bool
    deliberate: bool  # someone told Rotulus itself, which outweighs older evidence from the code
    key: str = ""  # the successor's, which orders changes of one moment alike in every store
    successor: str = ""  # a record's id


class _History(NamedTuple):
    periods: list[Period]
    ending: _Change | None  # what closed the last period
    in_code: bool | None  # whether the code had it when last seen; None if never
    doubted: bool  # it was stated again after the code had dropped it


Successors = Callable[[str], Case | None]


def weight(evidence: Sequence[Evidence]) -> float:
    """Independent origins combine like probabilities. A repeat within one origin adds nothing."""
    best: dict[str, float] = {}
    for item in evidence:
        origin = item.origin or item.ref
        best[origin] = max(best.get(origin, 0.0), item.weight)
    return round(1 - prod(1 - value for value in best.values()), 4)


def judge(case: Case, rivals: Sequence[Case], successors: Successors, now: Instant) -> Judgement:
    """`rivals` share its slot, and `successors` finds the fact that evidence names as taking its place."""
    record = _with_confidence(case)
    rivals = [rival for rival in rivals if _credible(rival)]
    named = {item.successor: successors(item.successor) for item in case.evidence if item.successor}
    history = _history(case, rivals, named)
    periods, ending = history.periods or list(record.periods), history.ending
    expiry = _expiry(record, now)
    if expiry and not ending:
        periods[-1] = Period(periods[-1].start, max(expiry[0], periods[-1].start + 1))
    successor = next(
        (found for found in named.values() if found and ending and found.record.id == ending.successor), None
    )
    if (verdict := record.fact.verdict) and verdict.ruling is Ruling.MERGED:
        periods[-1] = Period(periods[-1].start, max(verdict.at, periods[-1].start + 1))
        merged = record._replace(state=State.SUPERSEDED, periods=tuple(periods), successor=verdict.note)
        return Judgement(merged, "it was merged into another fact")
    state, reason = _unbelieved_state(record) or _state(
        case._replace(record=record), history, rivals, successor, expiry
    )
    if state is State.DISPUTED:
        periods[-1] = Period(periods[-1].start)
    link = ending.successor if ending and state is State.SUPERSEDED else ""
    return Judgement(record._replace(state=state, periods=tuple(periods), successor=link), reason)


def _with_confidence(case: Case) -> Record:
    support = _support(case) or list(case.evidence)  # evidence that it ended also shows that it once held
    return case.record.with_fact(
        confidence=1.0 if _has_ruling(case.record, Ruling.APPROVED) else weight(support),
        origins=len({item.origin or item.ref for item in support}),
        affirmed_at=max((item.at for item in support), default=0),
    )


def _unbelieved_state(record: Record) -> tuple[State, str] | None:
    if _has_ruling(record, Ruling.REJECTED):
        return State.REJECTED, "a person rejected it"
    if record.fact.suspect and not _has_ruling(record, Ruling.APPROVED):
        return State.QUARANTINED, "it looks like an injected instruction"
    if record.fact.confidence < BELIEF:
        return State.CANDIDATE, "it waits for a second source or a person"
    return None


def _state(
    case: Case, history: _History, rivals: Sequence[Case], successor: Case | None, expiry: tuple[Instant, str] | None
) -> tuple[State, str]:
    record, ending = case.record, history.ending
    if history.doubted:
        return State.DISPUTED, "it was stated again after the code dropped it"
    if ending:
        return _ended_state(ending, history, successor)
    if expiry:
        return State.STALE, expiry[1]
    if _has_ruling(record, Ruling.FLAGGED):
        note = record.fact.verdict.note if record.fact.verdict else ""
        return State.DISPUTED, f"an agent flagged it as wrong{note and ': '}{note}"
    if any(_contradicts(case, rival) for rival in rivals):
        return State.DISPUTED, "another fact contradicts it"
    if _has_ruling(record, Ruling.APPROVED):
        return State.VERIFIED, "a person approved it"
    if history.in_code or _is_confirmed_by_checks(record):
        return State.VERIFIED, "today's code agrees"
    return State.ACTIVE, "its evidence is strong enough"


def _is_confirmed_by_checks(record: Record) -> bool:
    """Whether a check tests the claim itself. That a path or symbol exists says nothing of what is said about it."""
    fact = record.fact
    held = {check.anchor for check in fact.checks if check.holds}
    if fact.kind is FactKind.COMMAND:
        return any(anchor.kind is AnchorKind.SCRIPT and fact.object.endswith(anchor.name) for anchor in held)
    return fact.predicate == "uses" and Anchor(AnchorKind.DEPENDENCY, fact.object) in held


def _ended_state(ending: _Change, history: _History, successor: Case | None) -> tuple[State, str]:
    if ending.by_code:
        return (State.SUPERSEDED, "the code replaced it") if ending.successor else (State.STALE, "it left the code")
    if history.in_code and not ending.deliberate and not (successor and _in_code(successor.evidence)):
        return State.DISPUTED, "it was said to have ended, but the code still has it"
    return State.SUPERSEDED, "it was replaced" if ending.successor else "it was said to have ended"


def _history(case: Case, rivals: Sequence[Case], named: dict[str, Case | None]) -> _History:
    periods: list[Period] = []
    ending, in_code, doubted = None, None, False
    for change in sorted([*_own_changes(case, named), *_displacements(case, rivals)]):
        in_code = not change.ends if change.by_code else in_code
        is_open = bool(periods) and periods[-1].end is None
        if change.ends:
            if is_open:
                periods[-1] = Period(periods[-1].start, max(change.at, periods[-1].start + 1))
            elif not periods:
                periods.append(Period(change.at - 1, change.at))
            if is_open or not ending or (change.successor and not ending.successor):
                ending = change
            doubted = False
        elif in_code is False and not change.deliberate:
            doubted = True
        elif not is_open:
            periods.append(Period(max(change.at, periods[-1].end or 0) if periods else change.at))
            ending, doubted = None, False
    return _History(periods, ending, in_code, doubted)


def _own_changes(case: Case, named: dict[str, Case | None]) -> list[_Change]:
    support = _support(case)
    endings = [item for item in case.evidence if item.stance is Stance.ENDS]
    if support and weight(endings) < BELIEF:
        endings = []
    first_end = min((item.at for item in endings), default=None)
    if first_end is not None and weight([item for item in support if item.at > first_end]) < BELIEF:
        support = [item for item in support if item.at <= first_end]  # weak evidence does not bring a fact back
    changes = [_Change(item.at, False, item.voice is Voice.CODE, item.source is Source.DIRECT) for item in support]
    for item in endings:
        found = named.get(item.successor)
        successor = (found.record.key, found.record.id) if found else ("", "")
        changes.append(_Change(item.at, True, item.voice is Voice.CODE, item.source is Source.DIRECT, *successor))
    verdict = case.record.fact.verdict
    if verdict and verdict.ruling is Ruling.APPROVED:
        changes.append(_Change(verdict.at, False, False, True))
    return changes


def _displacements(case: Case, rivals: Sequence[Case]) -> list[_Change]:
    """The moments at which a rival took the slot. One stated at the same moment as this fact takes nothing."""
    own = {item.at for item in _support(case)}
    since = min(own, default=0)
    return [
        _Change(at, True, False, deliberate, rival.record.key, rival.record.id)
        for rival in rivals
        for at, deliberate in _takeovers(rival, _rivalry(case, rival))
        if at > since and at not in own
    ]


def _takeovers(case: Case, rivalry: Rivalry) -> list[tuple[Instant, bool]]:
    found = [
        (item.at, item.source is Source.DIRECT)
        for item in _support(case)
        if item.voice is not Voice.CODE
        and (
            item.stance is Stance.REPLACES
            or rivalry is Rivalry.LATEST
            or (rivalry is Rivalry.DISPUTE and item.source is Source.DIRECT and item.voice is Voice.HUMAN)
        )
    ]
    verdict = case.record.fact.verdict
    if verdict and verdict.ruling is Ruling.APPROVED and rivalry is not Rivalry.COEXIST:
        found.append((verdict.at, True))
    return found


def _contradicts(case: Case, rival: Case) -> bool:
    """Whether both facts still hold, in a slot that allows only one."""
    if _rivalry(case, rival) is Rivalry.COEXIST or (_in_code(case.evidence) and _in_code(rival.evidence)):
        return False
    gone = any(check.holds is False for check in rival.record.fact.checks)
    return not gone and _history(rival, [case], {}).ending is None


def _expiry(record: Record, now: Instant) -> tuple[Instant, str] | None:
    lapses = [(c.since, f"{c.anchor.name} is gone from the code") for c in record.fact.checks if c.holds is False]
    if record.fact.expires is not None and record.fact.expires <= now:
        lapses.append((record.fact.expires, "it was meant for a time that has passed"))
    return min(lapses, default=None)


def _rivalry(case: Case, rival: Case) -> Rivalry:
    both = [case.record.fact.rivalry, rival.record.fact.rivalry]
    if _was_said_to_replace(case, rival) or _was_said_to_replace(rival, case):
        both.append(Rivalry.DISPUTE)  # which shows that the slot cannot hold the two
    return next(rivalry for rivalry in (Rivalry.LATEST, Rivalry.DISPUTE, Rivalry.COEXIST) if rivalry in both)


def _was_said_to_replace(case: Case, rival: Case) -> bool:
    changes = [item.at for item in case.evidence if item.stance is Stance.REPLACES]
    return bool(changes) and any(item.at < max(changes) for item in _support(rival))


def _credible(case: Case) -> bool:
    record = case.record
    if _has_ruling(record, Ruling.APPROVED):
        return True
    turned_away = _has_ruling(record, Ruling.REJECTED) or _has_ruling(record, Ruling.MERGED)
    held_back = turned_away or record.fact.suspect or record.fact.unmerged
    return not held_back and weight(_support(case)) >= BELIEF


def _in_code(evidence: Sequence[Evidence]) -> bool:
    last = max((item for item in evidence if item.voice is Voice.CODE), key=lambda item: item.at, default=None)
    return last is not None and last.stance is not Stance.ENDS


def _support(case: Case) -> list[Evidence]:
    return [item for item in case.evidence if item.stance is not Stance.ENDS]


def _has_ruling(record: Record, ruling: Ruling) -> bool:
    return record.fact.verdict is not None and record.fact.verdict.ruling is ruling
