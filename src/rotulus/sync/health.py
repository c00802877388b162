"""What `doctor` says of syncing. It asks neither the server nor the remote."""

import json
from collections.abc import Iterator

from rotulus.core import leases
from rotulus.core.engine import Engine
from rotulus.core.values.health import NOTE, OK, PROBLEM, Finding
from rotulus.core.values.shared import SYNC_CURSOR
from rotulus.core.values.time import iso
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.sync import replica


def findings(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    with engine.gate.read(principal, project.workspace) as reading:
        ways, dead = reading.local_state(SYNC_CURSOR), len(reading.local_state(replica.DEAD))
        closed = leases.describe(reading.lease(), engine.clock())
    if closed:
        yield Finding(PROBLEM, closed, "rotulus sync")
    if dead:
        yield Finding(
            PROBLEM, f"The server has refused {dead:,} of the changes that were made here.", "rotulus sync status"
        )
    for name, note in zip(ways, map(json.loads, ways.values()), strict=True):
        way = name.removeprefix(SYNC_CURSOR).partition(":")[0]
        if note.get("error"):
            yield Finding(NOTE, f"The last sync by {way} failed: {note['error']}", "rotulus sync")
        elif note.get("commit") or note.get("access"):
            yield Finding(OK, f"Last synced by {way} at {iso(note.get('at', 0))}.")
