"""How often each fact is recalled. A read only appends ids to a file; `crystallize` adds them up."""

import json
import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.values.records import FACTS
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal, Workspace

# A fact moves up when its count reaches each of these, and at no other time.
RECALL_STEPS = (3, 10, 30)
NOTES_BYTES_MAX = 1 << 20  # about 60,000 recalls between two runs; later ones are not counted
_STATE_PREFIX = "recalled:"


def note(engine: Engine, principal: Principal, workspace: Workspace, fact_ids: Iterable[str]) -> None:
    """Count these facts as recalled. It never touches the store, waits or fails."""
    noted = "".join(f"{fact_id}\n" for fact_id in dict.fromkeys(fact_ids))
    if not noted or not engine.lasting or not workspace.id or principal.read_only:
        return
    path = _log_path(engine, workspace)
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with open(os.open(path, os.O_APPEND | os.O_CREAT | os.O_WRONLY, 0o600), "ab", buffering=0) as file:
            if os.fstat(file.fileno()).st_size < NOTES_BYTES_MAX:
                file.write(noted.encode())


def add_up(engine: Engine, principal: Principal, workspace: Workspace) -> None:
    """Move what was noted into the store."""
    path = _log_path(engine, workspace)
    try:
        if engine.lasting:  # taken first, so that two runs never count it twice
            path = path.replace(path.with_suffix(f".{os.urandom(4).hex()}"))
        noted = Counter(path.read_text(encoding="ascii", errors="replace").split())
        if engine.lasting:
            path.unlink()
    except OSError:
        return
    with engine.gate.write(principal, workspace, flush=False) as writing:
        held = _stored_counts(writing)
        changed: dict[str, str | None] = dict.fromkeys(held)
        for record in writing.records.all(FACTS):
            count, reached = held.get(record.id, (0, []))
            count += noted[record.id]
            new_steps = bisect_right(RECALL_STEPS, count) - len(reached)
            if count:
                changed[record.id] = json.dumps([count, reached + [writing.now] * new_steps])
        writing.put_local_state({_STATE_PREFIX + fact_id: value for fact_id, value in changed.items()})


def steps(reading: ReadTransaction, known_at: Instant | None = None) -> dict[str, int]:
    """How many of the steps each recalled fact has reached, now or by that time."""
    held = _stored_counts(reading).items()
    return {id: sum(known_at is None or at <= known_at for at in reached) for id, (_, reached) in held}


def counts(reading: ReadTransaction) -> dict[str, int]:
    return {fact_id: count for fact_id, (count, _) in _stored_counts(reading).items()}


def _stored_counts(reading: ReadTransaction) -> dict[str, tuple[int, list[Instant]]]:
    """Each fact's count, and when it reached each step."""
    found = reading.local_state(_STATE_PREFIX).items()
    return {name.removeprefix(_STATE_PREFIX): tuple(json.loads(value)) for name, value in found}


def _log_path(engine: Engine, workspace: Workspace) -> Path:
    return engine.home / "recalls" / (workspace.id or "none")
