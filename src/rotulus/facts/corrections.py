"""Saying that a fact is wrong, and erasing a fact or a turn."""

import json
from dataclasses import dataclass

from rotulus.core import extensions, views
from rotulus.core.access import rules
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import eraser, policy
from rotulus.core.home import database_url
from rotulus.core.jobs import runner
from rotulus.core.text import screen
from rotulus.core.values import kinds
from rotulus.core.values.errors import NotFound
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.records import Record, RecordKind, Ruling, State, Verdict
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import erasure, erasure_plan, preferences
from rotulus.facts import service as facts
from rotulus.facts.erasure_plan import Plan
from rotulus.facts.reconcile import Reconciler

_UNFINISHED = "forgetting:"  # local state that lasts from a fact's erasure until the files are purged too


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    facts: tuple[str, ...]  # the fact's id, then those of the facts that restated it; or those that a turn taught
    turns: int  # how many turns were erased or lost a passage
    purged: bool  # False while the text is still in the store's files
    unreached: tuple[str, ...] = ()  # a sentence for each place that may still hold the words


@dataclass(frozen=True, kw_only=True)
class Affected:
    """A record, other than a turn, that forgetting would change."""

    id: str
    kind: str
    name: str
    erased: bool  # if not, it only loses the passages


@dataclass(frozen=True, kw_only=True)
class Reach:
    """What forgetting a fact or a turn would erase."""

    facts: tuple[views.Fact, ...]
    passages: tuple[str, ...]
    turns: int
    others: tuple[Affected, ...] = ()


def reject(engine: Engine, principal: Principal, project: Project, fact_id: str) -> views.Fact:
    rules.require_person(principal, "reject a fact")
    return _rule(engine, principal, project, fact_id, Ruling.REJECTED, "")


def flag(engine: Engine, principal: Principal, project: Project, fact_id: str, reason: str) -> views.Fact:
    """Flag a fact as wrong for an agent. It is disputed, and leaves the block, until a person decides."""
    return _rule(engine, principal, project, fact_id, Ruling.FLAGGED, reason)


def reach(engine: Engine, principal: Principal, project: Project, fact_id: str) -> Reach:
    with engine.gate.read(principal, project.workspace) as reading:
        record = facts.find(reading, fact_id, or_turn=True)
        own_turn = [record] if record.kind is RecordKind.TURN else []
        if record.kind is RecordKind.EPISODE:
            own_turn = list(filter(None, map(reading.records.get, record.episode.turns)))
        forgotten = [fact for turn in own_turn for fact in erasure.resting_on(reading, turn)]
        forgotten += [record] if record.kind is RecordKind.FACT else []
        plans = [erasure_plan.for_fact(reading, fact) for fact in forgotten]
        going = list({fact.id: fact for plan in plans for fact in plan.facts}.values())
        others = _affected(reading, plans, [*own_turn, *going])
        removed = {passage for plan in plans for passage in plan.cleaner.removed}
        removed -= {passage + "." for passage in removed}  # the same words, once as a clause and once as a sentence
        whole = [one.text for one in own_turn or [record] if one.kind is not RecordKind.FACT]
        return Reach(
            facts=tuple(facts.to_views(reading, going)),
            passages=(*whole, *sorted(passage for passage in removed if passage not in "".join(whole))),
            turns=len({turn.id for turn in own_turn}.union(*(plan.turns for plan in plans))),
            others=others,
        )


def _affected(reading: ReadTransaction, plans: list[Plan], going: list[Record]) -> tuple[Affected, ...]:
    """A chunk is shown as its document. An entry is named only to one who may read entries."""
    gone_ids = [record.id for record in going]
    changed = [record for plan in plans for record in (*plan.others, *(fact for fact, _ in plan.shortened))]
    changed += [fact for plan in plans for fact in erasure.quoting_facts(reading, plan)]
    erased = [*policy.copies(reading, gone_ids), *(record for record in changed if kinds.is_derived(record.kind))]
    source_ids = [*gone_ids, *(turn_id for plan in plans for turn_id in plan.turns)]
    erased += [derived for source_id in source_ids for derived in reading.records.derived_from(source_id)]
    found = {}
    for record in (*changed, *erased):
        shown = reading.records.get(record.id if record.kind in kinds.standalone() else record.parent)
        if shown and shown.id not in gone_ids:
            name = shown.text if shown.kind is RecordKind.FACT else kinds.caption(shown)
            found[shown.id] = Affected(id=shown.id, kind=shown.kind.value, name=name, erased=record in erased)
    return tuple(found.values())


def forget(
    engine: Engine, principal: Principal, project: Project, fact_id: str, approval: str = "", *, implied: bool = True
) -> Forgotten:
    """Forget a fact or turn, or finish an interrupted run. `policy.permit` takes `approval` and `implied`."""
    rules.require_person(principal, "forget a fact")
    with engine.gate.read(principal, project.workspace) as reading:
        begun = _unfinished(reading, fact_id)
    done = eraser.Erasure(approval=approval, implied=implied)
    state_key, ids, turns = begun or _begin(engine, principal, project, fact_id, done)
    try:
        extensions.facts_changed(engine, principal, project, everywhere=True)
        extensions.sources_erased(engine, principal, project)
        extensions.records_forgotten(engine, project.workspace)
    finally:
        purged = eraser.purge(engine, may_wait=bool(database_url()))  # on PostgreSQL, a purge copies every table
    with engine.gate.write(principal, project.workspace, flush=False) as writing:
        writing.put_local_state({state_key: None})
    unreached = dict.fromkeys([*done.unreached, *eraser.beyond_reach(engine, principal, project.workspace)])
    return Forgotten(facts=tuple(ids), turns=turns, purged=purged, unreached=tuple(unreached))


def _begin(
    engine: Engine, principal: Principal, project: Project, fact_id: str, done: eraser.Erasure
) -> tuple[str, list[str], int]:
    """Erase it, and note that the files are still to be purged. Returns the same as `_unfinished`."""
    runner.learn_from_turns(engine, project.workspace)  # a turn that waits may be evidence for it, or have taught
    with engine.gate.write(principal, project.workspace) as writing:
        record = facts.find(writing, fact_id, or_turn=True)
        eraser.erase_in(writing, record, done)
        gone = [one for one in done.erased if one.kind is RecordKind.FACT]
        begun = _UNFINISHED + record.id, [fact.id for fact in gone], len(done.reworded_turns)
        writing.put_local_state({begun[0]: json.dumps(begun[1:])})
    asked = [record] if record.kind is RecordKind.FACT else gone
    for copy in (copy for fact in asked for copy in preferences.copies(engine, principal, fact)):
        command = f"rotulus forget {copy.id[:8]} --workspace {preferences.WORKSPACE}"
        engine.notice(f"It is also one of your preferences for every project. `{command}` erases that.")
    return begun


def _unfinished(reading: ReadTransaction, fact_id: str) -> tuple[str, list[str], int] | None:
    """This principal's interrupted erasure of the fact, whose files are not purged yet; None if there is none."""
    try:
        facts.find(reading, fact_id, or_turn=True)
    except NotFound:
        prefix = fact_id.strip().lower()
        is_id = len(prefix) >= facts.ID_PREFIX_CHARS_MIN and prefix.isascii() and prefix.isalnum()
        for state_key, noted in reading.local_state(_UNFINISHED + prefix).items() if is_id else ():
            ids, turns = json.loads(noted)
            return state_key, ids, turns
        raise
    return None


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
        [fact] = facts.to_views(writing, [facts.find(writing, record.id)])
    extensions.facts_changed(engine, principal, project, everywhere=True)
    return fact
