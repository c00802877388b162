"""What replicas and peers ask of a server."""

from collections.abc import Sequence
from typing import Any

from rotulus.doors.api.desk import Local
from rotulus.doors.api.table import operation
from rotulus.engine.sync import served
from rotulus.engine.sync.served import Pulled, Pushed


@operation("POST", "/sync/pull", writes=False)
def pull_events(
    desk: Local, *, after: str = "", until: str = "", access: str = "", personal: bool = False, create: bool = False
) -> Pulled:
    """The signed events that the caller may see, after a cursor. `access` is the last reply's."""
    workspace = desk.project(create and not desk.principal.read_only).workspace
    return served.pull(desk.engine, desk.principal, workspace, after, until, access, personal)


@operation("POST", "/sync/push")
def push_events(desk: Local, events: Sequence[dict[str, Any]]) -> Pushed:
    """Take in signed events. Each is authorised by itself, and one that is refused holds up no other."""
    workspace = desk.workspace
    pushed = served.push(desk.engine, desk.principal, workspace, events)
    desk.embed_soon(desk.principal, workspace)
    return pushed
