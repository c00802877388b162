"""How long turns are kept. The facts that were learned from them stay, with their quotes."""

from rotulus.engine.core import Engine
from rotulus.model.records import TURNS
from rotulus.model.shared import Fate
from rotulus.model.time import DAY, Instant
from rotulus.model.workspaces import Principal, Workspace

_END_OF_TIME = 2**62
_BATCH_RECORDS = 1000


def horizon(engine: Engine, workspace: Workspace) -> Instant | None:
    """Turns from before this are not kept. It moves once a day, as each erasure has the store's files rewritten."""
    days = engine.settings.get("turns.keep-days", workspace.name)
    if days == "forever":
        return None
    return (engine.clock() // DAY - int(days)) * DAY if int(days) else _END_OF_TIME


def expire(engine: Engine, principal: Principal, workspace: Workspace) -> int:
    """Erase the turns that are past their time, and count them. The caller purges the files."""
    before = horizon(engine, workspace)
    if before is None:
        return 0
    with engine.gate.read(principal, workspace) as reading:
        old = [record.id for record in reading.records.older_than(TURNS, before)]
    for start in range(0, len(old), _BATCH_RECORDS):
        with engine.gate.write(principal, workspace) as writing:
            for record_id in filter(writing.records.get, old[start : start + _BATCH_RECORDS]):
                writing.erase(record_id, fate=Fate.EXPIRED)
    return len(old)
