"""Reviewing the memories that were inferred and that nobody stated."""

from rotulus.core.access import rules
from rotulus.core.access.transactions import group_keys
from rotulus.core.engine import Engine
from rotulus.core.values.errors import Conflict
from rotulus.core.values.records import BELIEVED, Filter, Record
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts.reconcile import Reconciler
from rotulus.people import memories
from rotulus.people.memories import Remembered

STATUS = "reviewStatus"  # in a reviewed memory's metadata: approved or declined
_EXPIRY = "expiryBeforeReview"


def unreviewed(engine: Engine, principal: Principal, workspace: Workspace, limit: int) -> list[Remembered]:
    """Newest first."""
    now = engine.clock()
    with engine.gate.read(principal, workspace) as reading:
        numbers = reading.memories.numbers(group_keys.ALL, Filter(states=BELIEVED), now)
        records = reading.records.numbered(numbers).values()
        waiting = [one for one in records if one.fact.about and one.fact.about.inferred and STATUS not in one.metadata]
        waiting.sort(key=lambda one: one.recorded_at, reverse=True)
        return memories.view_memories(reading, waiting[:limit], now)


def review(engine: Engine, principal: Principal, workspace: Workspace, memory_id: str, action: str) -> Remembered:
    """`approve` makes it count as stated, `decline` forgets it without erasing it, and `undo` takes either back."""
    rules.require_person(principal, "review a memory")
    with engine.gate.write(principal, workspace) as writing:
        record, reconciler = memories.find(writing, memory_id), Reconciler(writing)
        reconciler.touch(_undone(record) if action == "undo" else _decided(record, action, writing.now))
        reconciler.settle()
        return memories.view_memories(writing, [reconciler.current(record.id)], writing.now)[0]


def _decided(record: Record, action: str, now: Instant) -> Record:
    about, expires = record.fact.about, record.fact.expires
    if not about or not about.inferred or about.forgotten or STATUS in record.metadata:
        raise Conflict("That memory is not an inference that waits for review.", hint="List those that do.")
    if action == "approve":
        approved = record._replace(metadata={**record.metadata, STATUS: "approved"})
        return approved.with_fact(about=about._replace(inferred=False))
    marks = {STATUS: "declined"} | ({} if expires is None else {_EXPIRY: str(expires)})
    declined = record._replace(metadata={**record.metadata, **marks})
    return declined.with_fact(about=about._replace(forgotten=True), expires=min(expires or now, now))


def _undone(record: Record) -> Record:
    about, metadata = record.fact.about, dict(record.metadata)
    status, earlier = metadata.pop(STATUS, None), str(metadata.pop(_EXPIRY, ""))
    if not about or status not in ("approved", "declined"):
        raise Conflict("That memory has no review to undo.", hint="Approve or decline it first.")
    record = record._replace(metadata=metadata)
    if status == "approved":
        return record.with_fact(about=about._replace(inferred=True))
    return record.with_fact(
        about=about._replace(forgotten=False), expires=int(earlier) if earlier.isdecimal() else None
    )
