"""The caller, and the workspaces that its namespaces and container tags name."""

from collections.abc import Sequence

from rotulus.core import workspaces
from rotulus.core.engine import Engine
from rotulus.core.values.errors import NotFound, Refused
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.http import server_state

DEFAULT_TAG = "sm_project_default"

# The first three arguments of every use case.
Place = tuple[Engine, Principal, Workspace]


class Caller:
    def __init__(self, target: Local) -> None:
        self.engine, self.principal, self.embed_soon = target.engine, target.principal, target.embed_soon

    def tags(self, one: str | None, several: Sequence[str] = ()) -> list[str]:
        """With none named, it is the key's only workspace, or else the default tag."""
        named = list(dict.fromkeys([*([] if one is None else [one]), *several]))
        return named or [server_state.only_workspace(self.principal) or DEFAULT_TAG]

    def reading(self, name: str) -> Place:
        """One that the key may reach and nothing was written to yet reads as empty."""
        return self._in(name, create=False)

    def writing(self, name: str) -> Place:
        return self._in(name, create=True)

    def existing(self, name: str) -> Place:
        if not (found := self.reading(name))[2].number:
            raise NotFound(f"There is no namespace {name!r}.", hint="The first write makes it.")
        return found

    def everywhere(self) -> list[Place]:
        return [(self.engine, self.principal, found) for found in workspaces.readable(self.engine, self.principal)]

    def _in(self, name: str, *, create: bool) -> Place:
        try:
            found = workspaces.find(self.engine, self.principal, name, create=create)
        except NotFound:  # whether or not it exists
            hint = "Use a key that was made with --workspace for it, or with --operator."
            raise Refused(f"The key does not reach the namespace {name!r}.", hint=hint) from None
        return self.engine, self.principal, found or Workspace(0, "", name, name)
