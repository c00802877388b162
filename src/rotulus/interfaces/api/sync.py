"""What replicas and peers ask of a server."""

from collections.abc import Sequence
from typing import Any

from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local
from rotulus.sync import server
from rotulus.sync.server import Pulled, Pushed


@operation("POST", "/sync/pull", writes=False)
def pull_events(
    target: Local, *, after: str = "", until: str = "", access: str = "", personal: bool = False, create: bool = False
) -> Pulled:
    """The signed events that the caller may see, after a cursor. `access` is the last reply's."""
    workspace = target.project(create and not target.principal.read_only).workspace
    return server.pull(target.engine, target.principal, workspace, after, until, access, personal)


@operation("POST", "/sync/push")
def push_events(target: Local, events: Sequence[dict[str, Any]]) -> Pushed:
    """Take in signed events. Each is authorised by itself, and one that is refused holds up no other."""
    workspace = target.workspace
    pushed = server.push(target.engine, target.principal, workspace, events)
    target.embed_soon(target.principal, workspace)
    return pushed
