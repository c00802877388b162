"""A person's decisions on facts, one or many at a time, and undoing them."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from rotulus.core import extensions, views
from rotulus.core.access import rules
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import eraser
from rotulus.core.values.errors import Conflict, InvalidInput
from rotulus.core.values.events import EventType
from rotulus.core.values.records import Record, Ruling
from rotulus.core.values.shared import VERDICT
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import corrections, review
from rotulus.facts import service as facts
from rotulus.facts.reconcile import Reconciler

DECIDED_AT_ONCE_MAX = 50
_DECISIONS: dict[str, Callable[..., views.Fact]] = {
    "accept": review.accept,
    "both": partial(review.accept, beside_rivals=True),
    "reject": corrections.reject,
    "pin": review.pin,
    "unpin": partial(review.pin, pinned=False),
    "edit": review.edit,  # with the new words
    "merge": review.merge,  # with the other fact's id
}
_MARK = re.compile(r"([0-9a-f]{4,64})\.([0-9]{1,6})\.([0-9]{1,6})")


def decide(
    engine: Engine, principal: Principal, project: Project, decision: str, ids: Sequence[str], detail: str = ""
) -> tuple[views.Fact, str]:
    """Apply a decision. Returns the last outcome, and a receipt for `undo` with each fact's version counts."""
    if decision not in _DECISIONS:
        raise InvalidInput("There is no such decision.", hint=f"Choose from {', '.join(_DECISIONS)}.")
    extra = [detail] if decision in ("edit", "merge") else []
    if not 1 <= len(ids) <= (most := 1 if extra else DECIDED_AT_ONCE_MAX):
        raise InvalidInput("Nothing is selected." if not ids else "Too much is selected.", hint=f"Select 1 to {most}.")
    with engine.gate.read(principal, project.workspace) as reading:
        ids = [facts.find(reading, fact_id).id for fact_id in ids]
    outcomes, began = [], {}
    for fact_id in ids:
        with engine.gate.read(principal, project.workspace) as reading:
            began[fact_id] = len(reading.records.revisions(fact_id))
        outcomes.append(_DECISIONS[decision](engine, principal, project, fact_id, *extra))
    with engine.gate.read(principal, project.workspace) as reading:
        versions = {one: reading.records.revisions(one) for one in (*ids, outcomes[-1].id)}
    if (other := outcomes[-1].id) not in began:  # what it was merged into or became, in the same transaction
        began[other] = sum(version.at < versions[other][-1].at for version in versions[other])
    marks = (f"{one}.{began[one]}.{len(held)}" for one, held in versions.items() if len(held) > began[one])
    return outcomes[-1], "-".join(marks)


def undo(engine: Engine, principal: Principal, project: Project, receipt: str) -> None:
    """Restore each fact's earlier version as a new one, and judge the affected facts again. All or nothing."""
    rules.require_person(principal, "take a decision back")
    marks = [_MARK.fullmatch(mark) for mark in receipt.split("-")]
    if not all(marks) or len(marks) > DECIDED_AT_ONCE_MAX:
        raise InvalidInput("There is nothing to undo.", hint="Undo follows a decision.")
    with engine.gate.write(principal, project.workspace) as writing:
        reconciler = Reconciler(writing)
        for mark in filter(None, marks):
            _undo_one(writing, reconciler, facts.find(writing, mark[1]), int(mark[2]), int(mark[3]))
        reconciler.settle_until_stable()
    extensions.facts_changed(engine, principal, project, everywhere=True)


def _undo_one(writing: WriteTransaction, reconciler: Reconciler, record: Record, before: int, after: int) -> None:
    versions = writing.records.revisions(record.id)
    made = versions[before:after]
    if not made or made[0].actor != writing.principal.actor or _ruling(made[-1].record) != _ruling(record):
        raise Conflict("That cannot be undone: the fact has been decided again since.", hint="Open it and decide anew.")
    if _is_a_shared_merge(writing, record):
        raise Conflict("This merge has been synced, and stands.", hint="State the fact anew, in other words.")
    reconciler.touch_related(record)
    if not before:
        eraser.erase_in(writing, record, eraser.Erasure(eraser.Cause.UNDONE))
        return
    said = (event for event in writing.records.events(record.id) if event.type == EventType.EVIDENCE_ADDED)
    writing.change_evidence(record.id, [], [event.id for event in said if event.at == made[0].at])
    reconciler.touch_related(writing.revise(versions[before - 1].record, "a person took their decision back"))


def _is_a_shared_merge(writing: WriteTransaction, record: Record) -> bool:
    """A merge that was shared cannot be undone: the next sync would merge the two again."""
    verdict = record.fact.verdict
    if verdict is None or verdict.ruling is not Ruling.MERGED:
        return False
    stated = (event.body.get("parts", {}).get(VERDICT) for event in writing.shared.of_record(record.id))
    return any(one and list(one[:2]) == list(verdict[:2]) for one in stated)


def _ruling(record: Record) -> tuple[object, ...]:
    return record.text, record.fact.verdict, record.fact.pinned
