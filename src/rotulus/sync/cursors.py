"""How far each transport has synced. Losing a cursor costs one full comparison, and no data."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.shared import SYNC_CURSOR
from rotulus.core.values.time import SECOND, Instant, to_datetime
from rotulus.core.values.workspaces import Workspace

_RETRY_SECONDS_MAX = 900


def read(engine: Engine, workspace: Workspace, way: str) -> dict[str, Any]:
    with engine.gate.read(OWNER, workspace) as reading:
        return held(reading, way)


def held(reading: ReadTransaction, way: str) -> dict[str, Any]:
    return dict(json.loads(reading.local_state(SYNC_CURSOR + way, of_owner=True).get(SYNC_CURSOR + way, "{}")))


def write(engine: Engine, workspace: Workspace, way: str, changes: Mapping[str, Any]) -> None:
    with engine.gate.write(OWNER, workspace) as writing:
        put(writing, way, changes)


def put(writing: WriteTransaction, way: str, changes: Mapping[str, Any]) -> None:
    writing.put_local_state({SYNC_CURSOR + way: json.dumps(held(writing, way) | dict(changes))}, of_owner=True)


def moment(note: Mapping[str, Any], name: str) -> datetime | None:
    return to_datetime(note[name]) if note.get(name) else None


def failed(note: Mapping[str, Any], error: Exception, now: Instant) -> dict[str, Any]:
    """Record a failure. Each one in a row doubles the wait."""
    failures = note.get("failures", 0) + 1
    return {
        "failures": failures,
        "error": str(error),
        "retry": now + min(2 ** min(failures, 10), _RETRY_SECONDS_MAX) * SECOND,
    }


def succeeded(now: Instant) -> dict[str, Any]:
    return {"failures": 0, "error": "", "retry": 0, "at": now}


def is_due(note: Mapping[str, Any], now: Instant) -> bool:
    """Whether it is time to try again. It also is when the clock has been set back."""
    return not now < note.get("retry", 0) <= now + _RETRY_SECONDS_MAX * SECOND
