"""Where an operation runs, and for whom."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from rotulus.core.engine import Engine
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project

if TYPE_CHECKING:
    from rotulus.core.server_client import Server
    from rotulus.people.background_learning import BackgroundLearning


class Local(NamedTuple):
    engine: Engine
    principal: Principal
    project: Callable[[bool], Project]  # asked with whether to create it
    embed_soon: Callable[[Principal, Workspace], None]
    name: str | None = None  # the workspace, if it was asked for by name
    background: "BackgroundLearning | None" = None  # with it, turns are learned from after the call that adds them

    @property
    def workspace(self) -> Workspace:
        return self.project(False).workspace

    def expecting(self, record_id: str, version: str) -> AbstractContextManager[None]:
        """Within this block, a write is a conflict unless the record still has this version. Empty expects nothing."""
        return self.engine.expecting(self.workspace, {record_id.strip(): version}) if version else nullcontext()


class Remote(NamedTuple):
    server: "Server"
    changed: Callable[[], None] | None = None  # brings this machine's context files up to date


Target = Local | Remote


def for_project(local: Local) -> Target:
    """The local store, or the project's server for a workspace that has no local replica."""
    engine = local.engine
    server = engine.server_of(local.name or local.workspace.name) if engine.may_have_server() else None
    return Remote(server) if server and (local.name or not local.workspace.number) else local
