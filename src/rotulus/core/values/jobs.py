"""Jobs: work that is noted now and done later. A job holds no remembered text."""

from typing import Any, NamedTuple

from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Workspace

QUEUED, RUNNING, FAILED = "queued", "running", "failed"


class Job(NamedTuple):
    number: int
    workspace: Workspace
    kind: str
    key: str  # what it is about: queuing the same kind and key again, before the work starts, adds nothing
    body: dict[str, Any]
    state: str
    attempts: int
    due: Instant  # when it may start; while it runs, the end of its worker's lease
    claim: str  # which attempt holds it
    error: str
    queued_at: Instant
