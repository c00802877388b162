"""Keys, capabilities and grants."""

from collections.abc import Sequence
from datetime import datetime

from rotulus.core import credentials
from rotulus.core.credentials import Capability, Grant, Key, NewKey, Rights
from rotulus.core.values.time import optional_instant
from rotulus.core.values.workspaces import Principal
from rotulus.interfaces.api import paging
from rotulus.interfaces.api.paging import PAGE_ITEMS, Page
from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local

CAPABILITY_SECONDS = 900


@operation("GET", "/me")
def get_rights(target: Local) -> Rights:
    """Whom the credential stands for, and what it reaches."""
    return credentials.rights(target.principal)


@operation("POST", "/keys", secret=True)
def create_key(
    target: Local,
    actor: str,
    *,
    workspaces: Sequence[str] = (),
    roles: Sequence[str] = (),
    councils: Sequence[str] = (),
    tasks: Sequence[str] = (),
    operator: bool = False,
    read_only: bool = False,
    agent: bool = False,
    expires: datetime | None = None,
) -> NewKey:
    """Make an API key, and the workspaces that it names. For an operator."""
    groups = frozenset(workspaces), frozenset(roles), frozenset(councils), frozenset(tasks)
    wanted = Principal(actor, operator, *groups, read_only=read_only, person=not agent)
    return credentials.create_key(target.engine, target.principal, wanted, optional_instant(expires))


@operation("GET", "/keys")
def list_keys(target: Local, *, cursor: str | None = None, limit: int = PAGE_ITEMS) -> Page[Key]:
    """Every key, without its secret. For an operator."""
    found = credentials.keys(target.engine, target.principal, cursor or "", limit + 1)
    return paging.page(found, lambda key: credentials.cursor_of(key.created_at, key.id), cursor, limit)


@operation("DELETE", "/keys/{id}")
def revoke_key(target: Local, id: str) -> Key:
    """End a key at once, with the capabilities that it minted. For an operator."""
    return credentials.revoke(target.engine, target.principal, id)


@operation("POST", "/capabilities", secret=True)
def mint_capability(
    target: Local,
    agent: str,
    *,
    roles: Sequence[str] = (),
    councils: Sequence[str] = (),
    tasks: Sequence[str] = (),
    read_only: bool = False,
    seconds: int = CAPABILITY_SECONDS,
) -> Capability:
    """A short-lived credential for one agent in one workspace, no wider than the caller's."""
    groups = frozenset([target.workspace.name]), frozenset(roles), frozenset(councils), frozenset(tasks)
    wanted = Principal(agent, False, *groups, read_only=read_only or target.principal.read_only)
    return credentials.mint(target.engine, target.principal, wanted, seconds)


@operation("POST", "/capabilities/renew", secret=True)
def renew_capability(target: Local, *, seconds: int = CAPABILITY_SECONDS) -> Capability:
    """A new capability with the rights of the one that is presented."""
    wanted = target.principal._replace(workspaces=frozenset([target.workspace.name]))
    return credentials.mint(target.engine, target.principal, wanted, seconds)


@operation("GET", "/grants")
def list_grants(target: Local, *, cursor: str | None = None, limit: int = PAGE_ITEMS) -> Page[Grant]:
    """Which workspaces may read which. For an operator."""
    found = credentials.grants(target.engine, target.principal)
    return paging.page(found, lambda grant: f"{grant.reader}\n{grant.source}", cursor, limit)


@operation("POST", "/grants")
def add_grant(target: Local, reader: str, source: str) -> Grant:
    """Let the members of `reader` read what all members of `source` may. For an operator."""
    return credentials.set_grant(target.engine, target.principal, Grant(reader=reader, source=source), granted=True)


@operation("DELETE", "/grants")
def revoke_grant(target: Local, reader: str, source: str) -> Grant:
    """End a grant at once. For an operator."""
    return credentials.set_grant(target.engine, target.principal, Grant(reader=reader, source=source), granted=False)
