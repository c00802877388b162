"""Where an operation is carried out, and for whom."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from rotulus.engine.core import Engine
from rotulus.engine.projects import Project
from rotulus.model.workspaces import Principal, Workspace

if TYPE_CHECKING:
    from rotulus.engine.remote import Server


class Local(NamedTuple):
    engine: Engine
    principal: Principal
    project: Callable[[bool], Project]  # asked with whether to create it
    embed_soon: Callable[[Principal, Workspace], None]
    name: str | None = None  # the workspace, if it was asked for by name

    @property
    def workspace(self) -> Workspace:
        return self.project(False).workspace


class Remote(NamedTuple):
    server: "Server"
    changed: Callable[[], None] | None = None  # brings this machine's context files up to date


Desk = Local | Remote


def for_project(local: Local) -> Desk:
    """The project's server if it has one, and this store otherwise."""
    engine = local.engine
    server = engine.server_of(local.name or local.workspace.name) if engine.may_have_server() else None
    if server is None:
        return local

    def changed() -> None:
        from rotulus.engine import context

        context.refresh(engine, local.principal, local.project(False))

    return Remote(server, None if local.name else changed)
