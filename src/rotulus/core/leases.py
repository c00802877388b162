"""Why a replica does not recall what its server sent. The gate is what closes it. A hook imports this."""

from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.shared import Lease
from rotulus.core.values.time import iso
from rotulus.core.values.workspaces import Workspace


def why_closed(engine: Engine, workspace: Workspace) -> str:
    """Empty if it is open, or no replica."""
    with engine.gate.read(OWNER, workspace) as reading:
        return in_words(reading.lease(), engine.clock())


def in_words(lease: Lease | None, now: int) -> str:
    if lease is None or now < lease.until:
        return ""
    reason = lease.reason or f"Its lease ended at {iso(lease.until)}."
    return f"The team's memory from the server is closed here. {reason} A `rotulus sync` that succeeds opens it again."
