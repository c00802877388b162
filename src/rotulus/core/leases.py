"""Messages that explain why a replica's lease has ended. The gate enforces the lease. Hooks import this."""

from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.shared import Lease
from rotulus.core.values.time import iso
from rotulus.core.values.workspaces import Workspace


def why_closed(engine: Engine, workspace: Workspace) -> str:
    """Why the workspace's shared memory cannot be read. Empty if it can, or if this is not a replica."""
    with engine.gate.read(OWNER, workspace) as reading:
        return describe(reading.lease(), engine.clock())


def describe(lease: Lease | None, now: int) -> str:
    if lease is None or now < lease.until:
        return ""
    reason = lease.reason or f"Its lease ended at {iso(lease.until)}."
    return f"The team's memory from the server is closed here. {reason} A `rotulus sync` that succeeds opens it again."
