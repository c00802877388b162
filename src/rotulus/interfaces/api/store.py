"""Workspaces, and the store as a whole."""

from dataclasses import dataclass
from datetime import datetime

from rotulus.backup import maintenance
from rotulus.backup.maintenance import Verdict
from rotulus.core import audit, workspaces
from rotulus.core.values.errors import NotFound
from rotulus.core.values.time import optional_instant
from rotulus.interfaces.api import paging
from rotulus.interfaces.api.paging import PAGE_ITEMS, Page
from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local
from rotulus.wiki import queries as wiki_queries


@dataclass(frozen=True, kw_only=True)
class Workspace:
    id: str
    name: str


@dataclass(frozen=True, kw_only=True)
class Deleted:
    deleted: str
    purged: bool


@dataclass(frozen=True, kw_only=True)
class Rebuilt:
    events: int


@operation("GET", "/workspaces")
def list_workspaces(target: Local, *, cursor: str | None = None, limit: int = PAGE_ITEMS) -> Page[Workspace]:
    """Those that the caller may read."""
    readable = workspaces.readable(target.engine, target.principal, cursor or "", limit + 1)
    found = [Workspace(id=one.id, name=one.name) for one in readable]
    return paging.page(found, lambda workspace: workspace.name, cursor, limit)


@operation("PUT", "/workspaces", writes=False)
def open_workspace(target: Local) -> Workspace:
    """The workspace that `workspace` names, which is created if the caller may write to it."""
    found = target.project(not target.principal.read_only).workspace
    return Workspace(id=found.id, name=found.name)


@operation("DELETE", "/workspaces")
def delete_workspace(target: Local) -> Deleted:
    """Erase all that a workspace holds. For an operator."""
    try:
        workspace = target.workspace
    except NotFound:
        if (
            not target.name
            or (purged := maintenance.finish_deleting(target.engine, target.principal, target.name)) is None
        ):
            raise
        return Deleted(deleted=target.name, purged=purged)
    return Deleted(
        deleted=workspace.name, purged=maintenance.delete_workspace(target.engine, target.principal, workspace)
    )


@operation("POST", "/verify", writes=False)
def verify(target: Local) -> Verdict:
    """Check the ledger, and that the tables agree with it. For an operator."""
    return maintenance.verify(target.engine, target.principal)


@operation("POST", "/rebuild")
def rebuild(target: Local) -> Rebuilt:
    """Build every table and index anew from the ledger. For an operator."""
    return Rebuilt(events=maintenance.rebuild(target.engine, target.principal))


@operation("GET", "/audit")
def list_audit(
    target: Local,
    *,
    actor: str | None = None,
    subject: str | None = None,
    since: datetime | None = None,
    refused: bool = False,
    cursor: str | None = None,
    limit: int = PAGE_ITEMS,
) -> Page[audit.Entry]:
    """Writes and refusals, newest first: in the workspace that is named, or in all. For an operator.

    `subject` is the id of a record or a key, or the path of a page.
    """
    if subject:
        subject = wiki_queries.id_at_path(target.engine, target.principal, subject, target.name) or subject
    entries, following = audit.page(
        target.engine, target.principal, cursor, limit,
        workspace=target.name, actor=actor, subject=subject, since=optional_instant(since), only_refusals=refused,
    )  # fmt: skip
    return Page(items=entries, next=following)
