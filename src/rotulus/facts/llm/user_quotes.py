"""Checking the quotes that an agent gives to `remember` against the user's stored turns.

The transcript is usually read after the call. Until a quote is found there, its fact rests on the agent's word.
"""

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.text import gist
from rotulus.core.text.terms import terms
from rotulus.core.values.claims import BELIEF, Evidence, Source
from rotulus.core.values.records import PROJECT, TURNS, Record, State, personal
from rotulus.core.values.steps import Step, Voice
from rotulus.core.values.time import DAY
from rotulus.core.values.workspaces import Principal, Workspace

UNCHECKED = "unchecked quote"  # the `ref` of the evidence, until its turn is found
WAIT_DAYS_MAX = 30
_WAITING = "quote-waits:"  # local state, by the id of the fact
_RULE = "recorded by your agent"
_CHECKED_WEIGHT = 0.9
_TURNS_COMPARED_MAX = 50


def unchecked(writing: WriteTransaction, quote: str) -> Evidence:
    return Evidence(
        Source.TURN, UNCHECKED, quote, writing.now, Voice.AGENT, BELIEF, writing.principal.actor, rule=_RULE
    )


def wait_for(writing: WriteTransaction, fact_id: str) -> None:
    writing.put_local_state({_WAITING + fact_id: str(writing.now)})


def confirm(engine: Engine, principal: Principal, workspace: Workspace) -> None:
    with engine.gate.read(principal, workspace) as reading:
        if not reading.local_state(_WAITING):
            return
    with engine.gate.write(principal, workspace) as writing:
        confirm_within(writing)


def confirm_within(writing: WriteTransaction) -> None:
    """Make each quote that is found the user's own evidence."""
    for name, since in writing.local_state(_WAITING).items():
        record = writing.records.get(name.removeprefix(_WAITING))
        evidence = writing.records.evidence([record.id])[record.id] if record else {}
        waiting = {event: item for event, item in evidence.items() if item.ref == UNCHECKED and not item.by}
        for event, item in list(waiting.items()):
            if record and (said := _as_said(writing, record, item)):
                _take(writing, record.id, said, event)
                del waiting[event]
        if not waiting or writing.now - int(since) > WAIT_DAYS_MAX * DAY:
            writing.put_local_state({name: None})


def own_step(turn: Record) -> Step | None:
    """A transcript's turn as a step. None for what another person said in a chat log that they committed."""
    detail = turn.turn
    if not detail.reader or (detail.voice is Voice.HUMAN and detail.speaker != "user"):
        return None
    return Step(
        detail.ref,
        turn.parent,
        detail.voice,
        turn.text,
        turn.valid_from,
        subagent=detail.subagent,
        branch=detail.branch,
    )


def _as_said(reading: ReadTransaction, record: Record, item: Evidence) -> Evidence | None:
    """The latest turn in which the user typed the quote, if the fact follows from it and from the reply before it."""
    from rotulus.facts.extract.exchanges import evidence
    from rotulus.facts.llm import quotes

    mine, words = TURNS._replace(visibility=personal(reading.principal.actor).visibility), terms(item.quote)
    numbers = reading.index.matching([words], mine, _TURNS_COMPARED_MAX) if words else []
    for turn in sorted(reading.records.numbered(list(numbers)).values(), key=lambda one: -one.valid_from):
        step, span = own_step(turn), quotes.find(item.quote, turn.text)
        if not (step and span and quotes.is_typed(step, span)):
            continue
        said = quotes.whole_sentences(turn.text, span)
        before = reading.records.children(turn.parent, max(turn.position - 1, 0), turn.position)
        source = " ".join([said, *(one.text for one in before if one.position < turn.position)])
        adds_names = quotes.literals(record.text) - gist.of(f"{source} {turn.text}").words
        if quotes.is_supported(record.text, source) and not adds_names and not quotes.is_reversed(record.text, said):
            return evidence(step, said, _CHECKED_WEIGHT, _RULE)._replace(stance=item.stance)
    return None


def _take(writing: WriteTransaction, fact_id: str, said: Evidence, replaced_event: str) -> None:
    """What the rules drew from the same words is merged into the agent's fact."""
    from rotulus.facts.extract.signs import is_personal
    from rotulus.facts.llm.changes import Changes
    from rotulus.facts.reconcile import Reconciler

    reconciler = Reconciler(writing)
    record, changes = reconciler.current(fact_id), Changes(writing, reconciler)
    if is_personal(said.quote) and record.label == PROJECT:
        return  # the user spoke of themselves, which is no ground for publishing it
    held = writing.records.evidence([fact_id])[fact_id]
    same = [event for event, item in held.items() if (item.ref, item.quote) == (said.ref, said.quote)]
    writing.change_evidence(fact_id, [said], [replaced_event, *same])
    for other in changes.from_same_words(record.text, said):
        is_open = not (other.fact.verdict or other.fact.pinned) and other.state is not State.QUARANTINED
        if other.id != fact_id and other.label == record.label and is_open:
            changes.merge(other, record)
    reconciler.touch(record)
    reconciler.settle()
