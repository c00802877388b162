"""How long records are kept: turns by their age, the others by their space, and what is cached by its lifetime."""

from collections.abc import Iterator

from rotulus.core.access import entries
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import eraser
from rotulus.core.settings import spaces
from rotulus.core.values import kinds
from rotulus.core.values.entries import Form
from rotulus.core.values.records import TURNS, Record, RecordKind, Space, State
from rotulus.core.values.time import DAY, Instant
from rotulus.core.values.workspaces import Principal, Workspace

_END_OF_TIME = 2**62
_BATCH_RECORDS = 1000


def horizon(engine: Engine, workspace: Workspace) -> Instant | None:
    """The time before which turns are not kept. It moves once a day, as each erasure rewrites the files."""
    days = engine.settings.get("turns.keep-days", workspace.name)
    if days == "forever":
        return None
    return (engine.clock() // DAY - int(days)) * DAY if int(days) else _END_OF_TIME


def is_set(engine: Engine, workspace: Workspace) -> bool:
    return any(spaces.policy(engine, workspace.name, space).keep_days for space in Space)


def to_visit(engine: Engine, principal: Principal) -> Iterator[Workspace]:
    """The workspaces in which something can expire: those with a time limit, and those that have entries."""

    def has_limit(name: str) -> bool:
        unnumbered = Workspace(0, "", name, name)
        return horizon(engine, unnumbered) is not None or is_set(engine, unnumbered)

    if has_limit(""):
        yield from engine.gate.each_workspace(principal)
        return
    limited = frozenset(filter(has_limit, engine.settings.workspaces()))
    yield from engine.gate.workspaces(Principal(principal.actor, workspaces=limited))
    yield from (one for one in engine.gate.each_workspace(principal, RecordKind.ENTRY) if one.name not in limited)


def expire(engine: Engine, principal: Principal, workspace: Workspace) -> int:
    """Erase the records that are past their time, and count them. The caller purges the files."""
    with engine.gate.read(principal, workspace) as reading:
        old, erased = list({record.id: record for record in _past(engine, reading)}.values()), 0
    for start in range(0, len(old), _BATCH_RECORDS):
        with engine.gate.write(principal, workspace) as writing:
            for record in old[start : start + _BATCH_RECORDS]:
                if writing.records.get(record.id) == record:  # else it has gone or changed in the meantime
                    eraser.erase_in(writing, record, eraser.Erasure(eraser.Cause.EXPIRED))
                    erased += 1
    return erased


def _past(engine: Engine, reading: ReadTransaction) -> list[Record]:
    before, today = horizon(engine, reading.workspace), engine.clock() // DAY
    found = [] if before is None else reading.records.older_than(TURNS, before)
    for space in Space:
        if days := spaces.policy(engine, reading.workspace.name, space).keep_days:
            found += filter(_expires_by_itself, reading.records.unchanged_since(space, (today - days) * DAY))
    cached = reading.records.window(entries.where(form=[Form.CACHE]))
    return found + [record for record in cached if (record.entry.expires or 0) <= engine.clock()]


def _expires_by_itself(record: Record) -> bool:
    """Chunks expire only with their document. Decisions, and verdicts that keep a wrong fact out, never do."""
    if record.kind is RecordKind.FACT:
        return not (record.fact.pinned or record.state is State.REJECTED)
    if record.kind is RecordKind.ENTRY:
        return record.entry.form is not Form.POLICY
    return record.kind in kinds.standalone()
