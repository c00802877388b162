"""A person's decisions on facts, one or many at a time, and undoing them."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from rotulus.core import extensions, views
from rotulus.core.access import rules
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import eraser
from rotulus.core.values.errors import Conflict, ContextFileError, InvalidInput
from rotulus.core.values.events import EventType
from rotulus.core.values.records import Record, Ruling
from rotulus.core.values.shared import VERDICT
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import service as facts
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.reconcile import Reconciler
from rotulus.facts.review import Decision

DECIDED_AT_ONCE_MAX = 50
_DECISIONS: dict[str, Callable[..., None]] = {
    "accept": Decision.accept,
    "both": partial(Decision.accept, beside_rivals=True),
    "reject": Decision.reject,
    "pin": Decision.pin,
    "unpin": partial(Decision.pin, pinned=False),
    "edit": Decision.edit,  # with the new words
    "merge": Decision.merge,  # with the other fact's id
}
_MARK = re.compile(r"([0-9a-f]{4,64})\.([0-9]{1,6})\.([0-9]{1,6})")


def decide(
    engine: Engine, principal: Principal, project: Project, decision: str, ids: Sequence[str], detail: str = ""
) -> tuple[views.Fact, str]:
    """Apply a decision to all the facts or none. Returns the last outcome, and a receipt for `undo`."""
    if decision not in _DECISIONS:
        raise InvalidInput("There is no such decision.", hint=f"Choose from {', '.join(_DECISIONS)}.")
    extra = [detail] if decision in ("edit", "merge") else []
    if not 1 <= len(ids) <= (most := 1 if extra else DECIDED_AT_ONCE_MAX):
        raise InvalidInput("Nothing is selected." if not ids else "Too much is selected.", hint=f"Select 1 to {most}.")
    rules.require_person(principal, "review a fact")
    checkout, notices = Checkout(project.root), []
    with engine.gate.write(principal, project.workspace) as writing:
        ids = [facts.find(writing, fact_id).id for fact_id in ids]
        for fact_id in ids:
            made = Decision(writing, facts.find(writing, fact_id), checkout)
            _DECISIONS[decision](made, *extra)
            made.finish()
            notices += made.notices
        receipt = _receipt(writing, [*ids, made.outcome.id])
    for notice in notices:
        engine.notice(notice)
    _update_files(engine, principal, project)
    return made.outcome, receipt


def undo(engine: Engine, principal: Principal, project: Project, receipt: str) -> list[str]:
    """Restore each fact's earlier version as a new one, all or none, and judge them again. Returns their ids."""
    rules.require_person(principal, "take a decision back")
    marks = [_MARK.fullmatch(mark) for mark in receipt.split("-")]
    if not all(marks) or len(marks) > DECIDED_AT_ONCE_MAX:
        raise InvalidInput("There is nothing to undo.", hint="Undo follows a decision.")
    with engine.gate.write(principal, project.workspace) as writing:
        reconciler = Reconciler(writing)
        for mark in filter(None, marks):
            _undo_one(writing, reconciler, facts.find(writing, mark[1]), int(mark[2]), int(mark[3]))
        reconciler.settle_until_stable()
    _update_files(engine, principal, project)
    return [mark[1] for mark in marks if mark]


def _receipt(writing: WriteTransaction, ids: Sequence[str]) -> str:
    """For each fact that this transaction changed: its id, and how many versions it had before and has now."""
    marks = []
    for fact_id in dict.fromkeys(ids):
        revisions = writing.records.revisions(fact_id)
        if (before := sum(revision.at < writing.now for revision in revisions)) < len(revisions):
            marks.append(f"{fact_id}.{before}.{len(revisions)}")
    return "-".join(marks)


def _update_files(engine: Engine, principal: Principal, project: Project) -> None:
    """A file that cannot be written is only a notice, since the decision stands and its caller needs the result."""
    try:
        extensions.facts_changed(engine, principal, project, everywhere=True)
    except ContextFileError as error:
        engine.notice(str(error))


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
