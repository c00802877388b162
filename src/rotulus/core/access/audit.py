"""The audit log, which anyone adds to by acting, and only an operator reads."""

from collections.abc import Iterable

from rotulus.core.access import rules
from rotulus.core.store import audit, workspaces
from rotulus.core.store.audit import Mark, Query
from rotulus.core.store.backend import Backend
from rotulus.core.values.credentials import Entry
from rotulus.core.values.workspaces import Principal

__all__ = ["Audit", "Mark", "Query"]


class Audit:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def add(self, entries: Iterable[Entry], workspace: str = "") -> None:
        """A workspace's name is kept only as the number of one that exists, since a caller can send any text as one."""
        with self._backend.write(0) as session:
            found = workspaces.named(session, workspace) if workspace.isprintable() else None
            audit.add(session, [entry._replace(workspace=found.number if found else 0) for entry in entries])

    def page(
        self, principal: Principal, query: Query, mark: Mark, limit: int
    ) -> tuple[list[tuple[Entry, str]], Mark | None]:
        """Each entry with its workspace's name, or the id of a deleted one."""
        rules.require_operator(principal, "read the audit log")
        with self._backend.read() as session:
            entries, following = audit.page(session, query, mark, limit)
            named = workspaces.with_numbers(session, {entry.workspace for entry in entries})
        names = {one.number: one.name or one.id for one in named}
        return [(entry, names.get(entry.workspace, "")) for entry in entries], following
