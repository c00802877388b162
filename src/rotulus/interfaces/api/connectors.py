"""Connectors. With `wait`, an operation returns when its sync and that sync's documents are finished."""

from collections.abc import Mapping
from dataclasses import dataclass

from rotulus.documents.connectors import clients, registry
from rotulus.documents.connectors import service as connector_service
from rotulus.documents.connectors.clients import OAuthClient
from rotulus.documents.connectors.registry import Provider
from rotulus.documents.connectors.service import Connector
from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local


@dataclass(frozen=True, kw_only=True)
class RemovedConnector:
    removed: str
    documents_deleted: int


@operation("GET", "/connector-providers")
def list_connector_providers(target: Local) -> list[Provider]:
    """The kinds of source, each with its options."""
    return registry.list_providers()


@operation("POST", "/connectors")
def add_connector(
    target: Local,
    provider: str,
    *,
    config: Mapping[str, str] | None = None,
    every: int | None = None,
    limit: int | None = None,
    learn: bool = False,
    wait: bool = False,
    return_url: str = "",
) -> Connector:
    """Keep a source's files as documents, up to `limit`, and sync them `every` so many seconds."""
    registry.named(provider)
    place = target.engine, target.principal, target.project(True).workspace
    added = connector_service.add(
        *place, provider, config or {}, every=every, limit=limit, learn=learn, return_url=return_url
    )
    return connector_service.wait_for_sync(*place, added.id) if wait else added


@operation("PATCH", "/connector-providers/{provider}/client")
def change_connector_client(target: Local, provider: str, *, config: Mapping[str, str] | None = None) -> OAuthClient:
    """Set the OAuth client through which users sign in. An empty `client-id` removes it. For an operator."""
    return clients.change(target.engine, target.principal, provider, config or {})


@operation("POST", "/connectors/{id}/sign-in", secret=True)
def sign_in_connector(target: Local, id: str, *, return_url: str = "") -> Connector:
    """Make a new link, in `sign_in`, by which a user signs in and is then sent to `return_url`."""
    return connector_service.start_sign_in(target.engine, target.principal, target.workspace, id, return_url)


@operation("GET", "/connectors")
def list_connectors(target: Local) -> list[Connector]:
    """Oldest first, each with its last syncs."""
    return connector_service.list_connectors(target.engine, target.principal, target.workspace)


@operation("GET", "/connectors/{id}")
def get_connector(target: Local, id: str) -> Connector:
    """A connector with its last syncs."""
    return connector_service.get(target.engine, target.principal, target.workspace, id)


@operation("PATCH", "/connectors/{id}")
def change_connector(
    target: Local,
    id: str,
    *,
    config: Mapping[str, str] | None = None,
    every: int | None = None,
    limit: int | None = None,
    wait: bool = False,
) -> Connector:
    """Change it, and sync. An option that is left out stays, and an empty one goes."""
    place = target.engine, target.principal, target.workspace
    changed = connector_service.change(*place, id, config or {}, every=every, limit=limit)
    return connector_service.wait_for_sync(*place, id) if wait else changed


@operation("POST", "/connectors/{id}/sync")
def sync_connector(target: Local, id: str, *, wait: bool = False) -> Connector:
    """Sync it now."""
    place = target.engine, target.principal, target.workspace
    asked = connector_service.sync(*place, id)
    return connector_service.wait_for_sync(*place, id) if wait else asked


@operation("DELETE", "/connectors/{id}")
def remove_connector(target: Local, id: str, *, keep_documents: bool = False) -> RemovedConnector:
    """Remove it with its secrets and, unless they are kept, its documents."""
    gone = connector_service.remove(
        target.engine, target.principal, target.workspace, id, keep_documents=keep_documents
    )
    return RemovedConnector(removed=id, documents_deleted=gone)
