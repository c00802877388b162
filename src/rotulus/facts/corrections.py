"""Saying that a fact is wrong, and erasing a fact or a turn."""

import json
from contextlib import suppress
from dataclasses import dataclass

from rotulus.core import extensions, views
from rotulus.core.access import rules
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import policy
from rotulus.core.jobs import runner
from rotulus.core.text import screen
from rotulus.core.values.errors import NotFound
from rotulus.core.values.governance import Denied
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.records import Record, RecordKind, Ruling, Space, State, Verdict
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import erasure, preferences
from rotulus.facts import service as facts
from rotulus.facts.reconcile import Reconciler

PURGE_DELAYED = (
    "The text is out of every answer, but another process is in a long read of the store, so it is still in the"
    " write-ahead log. The next `rotulus crystallize`, `forget` or `verify` removes it."
)
_UNFINISHED = "forgetting:"  # a bookmark, from a fact's erasure until the files are rid of it too


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    facts: tuple[str, ...]  # the fact's id, then those of the facts that restated it; or those that a turn taught
    turns: int  # how many turns were erased or lost a passage
    purged: bool  # False while a long read elsewhere keeps the text in the write-ahead log


@dataclass(frozen=True, kw_only=True)
class Reach:
    """What forgetting a fact or a turn would erase."""

    facts: tuple[views.Fact, ...]
    passages: tuple[str, ...]
    turns: int


def reject(engine: Engine, principal: Principal, project: Project, fact_id: str) -> views.Fact:
    rules.require_person(principal, "reject a fact")
    return _rule(engine, principal, project, fact_id, Ruling.REJECTED, "")


def flag(engine: Engine, principal: Principal, project: Project, fact_id: str, reason: str) -> views.Fact:
    """An agent's word against a fact: it becomes disputed, and leaves the block, until a person decides."""
    return _rule(engine, principal, project, fact_id, Ruling.FLAGGED, reason)


def reach(engine: Engine, principal: Principal, project: Project, fact_id: str) -> Reach:
    with engine.gate.read(principal, project.workspace) as reading:
        record = facts.find(reading, fact_id, or_turn=True)
        if record.kind is RecordKind.TURN:
            plan = _with_turn(record, [erasure.plan(reading, fact) for fact in _resting_on(reading, record)])
        else:
            plan = erasure.plan(reading, record)
        return Reach(
            facts=tuple(facts.viewed(reading, plan.facts)), passages=tuple(plan.passages), turns=len(plan.turns)
        )


def forget(
    engine: Engine, principal: Principal, project: Project, fact_id: str, approval: str = "", *, implied: bool = True
) -> Forgotten:
    """`approval` and `implied` are as `forgetting.permit` takes them. One that was cut short is finished."""
    rules.require_person(principal, "forget a fact")
    with engine.gate.read(principal, project.workspace) as reading:
        begun = _unfinished(reading, fact_id)
    if not begun:
        runner.learn_from_turns(engine, project.workspace)  # a turn that waits may be evidence for it, or have taught
        with engine.gate.write(principal, project.workspace) as writing:
            record = facts.find(writing, fact_id, or_turn=True)
            is_turn = record.kind is RecordKind.TURN
            plan = (_erase_turn if is_turn else erase)(writing, record, approval, implied=implied)
            begun = _UNFINISHED + record.id, [fact.id for fact in plan.facts], len(plan.turns)
            writing.put_local_state({begun[0]: json.dumps(begun[1:])})
        asked = plan.facts if is_turn else [record]
        for copy in (copy for fact in asked for copy in preferences.copies(engine, principal, fact)):
            command = f"rotulus forget {copy.id[:8]} --workspace {preferences.WORKSPACE}"
            engine.notice(f"It is also one of your preferences for every project. `{command}` erases that.")
    try:
        extensions.facts_changed(engine, principal, project, everywhere=True)
    finally:
        purged = engine.gate.purge()
    if not purged:
        engine.notice(PURGE_DELAYED)
    bookmark, ids, turns = begun
    with engine.gate.write(principal, project.workspace) as writing:
        writing.put_local_state({bookmark: None})
    return Forgotten(facts=tuple(ids), turns=turns, purged=purged)


def _unfinished(reading: ReadTransaction, fact_id: str) -> tuple[str, list[str], int] | None:
    """What this principal's erasure of the fact took, if it did not get to clean the files. None if the fact stands."""
    try:
        facts.find(reading, fact_id, or_turn=True)
    except NotFound:
        prefix = fact_id.strip().lower()
        is_id = len(prefix) >= facts.ID_PREFIX_CHARS_MIN and prefix.isascii() and prefix.isalnum()
        for bookmark, noted in reading.local_state(_UNFINISHED + prefix).items() if is_id else ():
            ids, turns = json.loads(noted)
            return bookmark, ids, turns
        raise
    return None


def erase(writing: WriteTransaction, fact: Record, approval: str = "", *, implied: bool = True) -> erasure.Erasure:
    """Forget a fact as its space allows. What restates it goes by the same recorded approval, or needs its own.

    A personal fact goes at once whatever else says the same, so there a restatement that may not go stays.
    """
    plan, going = erasure.plan(writing, fact), [fact]
    is_approved = policy.permit(writing, fact, approval, implied=implied)
    for record in plan.facts[1:]:
        with suppress(*[Denied] * (fact.label.space is Space.PERSONAL)):
            if not is_approved:
                policy.permit(writing, record)
            going.append(record)
    if going != plan.facts:
        plan = erasure.plan(writing, fact, alone=True)._replace(facts=going)
    policy.erase_copies(writing, [record.id for record in going])
    policy.erase_observed(writing, [*plan.passages, *(record.text for record in going)])
    erasure.carry_out(writing, plan)
    return plan


def _erase_turn(writing: WriteTransaction, turn: Record, approval: str, *, implied: bool) -> erasure.Erasure:
    """What was learned from it alone is forgotten with it, each as its own space allows."""
    policy.permit(writing, turn, approval, implied=implied)
    standing = (writing.records.get(fact.id) for fact in _resting_on(writing, turn))  # one may take another along
    plan = _with_turn(turn, [erase(writing, fact, implied=implied) for fact in standing if fact])
    policy.erase_copies(writing, [turn.id])
    policy.erase_observed(writing, [turn.text])
    erasure.forget_turn(writing, turn)
    return plan


def _resting_on(reading: ReadTransaction, turn: Record) -> list[Record]:
    return [fact for fact, alone in erasure.taught_by(reading, turn) if alone]


def _with_turn(turn: Record, plans: list[erasure.Erasure]) -> erasure.Erasure:
    """All that goes with a turn, for telling the one who asked."""
    elsewhere = {passage for plan in plans for passage in plan.passages if passage not in turn.text}
    return erasure.Erasure(
        list({fact.id: fact for plan in plans for fact in plan.facts}.values()),
        {id: text for plan in plans for id, text in plan.turns.items()} | {turn.id: ""},
        [turn.text, *sorted(elsewhere)],
        {},
    )


def _rule(
    engine: Engine, principal: Principal, project: Project, fact_id: str, ruling: Ruling, note: str
) -> views.Fact:
    with engine.gate.read(principal, project.workspace) as reading:
        facts.find(reading, fact_id)
    with engine.gate.write(principal, project.workspace) as writing:
        record = facts.find(writing, fact_id)
        if record.state is not State.REJECTED:
            note = screen.shorten(" ".join(screen.text(note).split()), FACT_CHARS_MAX)
            reconciler = Reconciler(writing)
            reconciler.touch(record.with_fact(verdict=Verdict(ruling, writing.now, principal.actor, note)))
            reconciler.settle()
        [fact] = facts.viewed(writing, [facts.find(writing, record.id)])
    extensions.facts_changed(engine, principal, project, everywhere=True)
    return fact
