"""The few calls from one feature to a feature that it may not import.

Each names its target as text and imports it on first use. That keeps the packages free of cycles, and a hook pays
only for the features that it really calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rotulus.core.home import BUNDLES_FOLDER, OBSERVE_FILE

if TYPE_CHECKING:
    from rotulus.core.engine import Engine
    from rotulus.core.values.workspaces import Principal, Workspace
    from rotulus.core.workspaces import Project


def load(target: str) -> Any:
    """The object that `module:name` names."""
    module, _, name = target.partition(":")
    return getattr(import_module(module), name)


def facts_changed(engine: "Engine", principal: "Principal", project: "Project", *, everywhere: bool = False) -> None:
    """Update the blocks that already exist, in this work tree or in all of the workspace's."""
    load("rotulus.project.context.publish:refresh")(engine, principal, project, everywhere=everywhere)


def sources_erased(engine: "Engine", principal: "Principal", project: "Project") -> None:
    """Derive again the episodes that were erased with their sources, from the sources that are left."""
    load("rotulus.project.episodes.update:restore")(engine, principal, project)


def records_forgotten(engine: "Engine", workspace: "Workspace") -> None:
    """Take the ids and checksums of what is gone out of the log of what agents were told."""
    load("rotulus.project.delivery.cleaning:clean")(engine, workspace)


def call_answered(
    engine: "Engine",
    workspace: "Workspace",
    message_type: str,
    payload: object,
    correlation_id: str = "",
    reply: str = "",
) -> None:
    """Show a call to the observe rules, if there are any. It never raises."""
    if (engine.home / OBSERVE_FILE).exists():
        answered = load("rotulus.governance.observe.observers:observe_call")
        answered(engine, workspace, message_type, payload, correlation_id, reply)


def queue_hook_request(engine: "Engine", kind: str, body: dict[str, str]) -> None:
    """Queue the job that a hook asked for while it could not reach the store."""
    load("rotulus.project.hooks.handlers:queue")(engine, kind, body)


def sync_with_server(
    engine: "Engine", project: "Project", *, seconds: float | None = None, patient: bool = False
) -> None:
    """Exchange events with the project's server, if it has one."""
    if engine.may_have_server():
        load("rotulus.sync.transports:with_server")(engine, project, seconds=seconds, patient=patient)


def sync_by_git(engine: "Engine", project: "Project") -> None:
    """Exchange events with the project's git remote, as far as the setting sync.auto allows."""
    load("rotulus.sync.transports:by_git")(engine, project)


def clean_bundles(engine: "Engine") -> list[str]:
    """Repeat the store's erasures in the home folder's backups and archives. Gives what could not be cleaned."""
    return list(load("rotulus.backup.cleaning:clean")(engine)) if (engine.home / BUNDLES_FOLDER).is_dir() else []


def copies_beyond_reach(engine: "Engine", workspace: "Workspace") -> list[str]:
    """Where the backups and archives lie that an erasure does not change."""
    return list(load("rotulus.backup.cleaning:beyond_reach")(engine, workspace))


def access_revoked(engine: "Engine", kind: str, revoked_id: str) -> None:
    """Note the revocation of a key, a passport or a grant where a restore finds it, even if the store is gone."""
    if engine.lasting:
        load("rotulus.backup.revocations:note")(engine, kind, revoked_id)
