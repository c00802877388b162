"""Listing what a connector could sync, and the link by which a user chooses among it."""

from itertools import islice

from rotulus.core.access import rules
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput, Unauthenticated
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.documents.connectors import grants, links, registry, state
from rotulus.documents.connectors.links import BrowserLink
from rotulus.documents.connectors.providers import Resource
from rotulus.documents.connectors.state import PICKER, ConnectorState

RESOURCES_MAX = 10_000


def list_resources(
    engine: Engine, principal: Principal, workspace: Workspace, id: str, parent: str = ""
) -> list[Resource]:
    """Only for those who may change the connector, since it names things that were never synced."""
    rules.require_writer(principal)
    with engine.gate.read(principal, workspace) as reading:
        one = _selectable(state.get_own(reading, id if rules.reaches(principal, workspace.name) else ""))
    try:
        secrets = state.unseal(engine, one.sealed)
        source = registry.create_source(one.provider, one.config | secrets)
        reach = grants.single_attempt(engine, grants.load_grant(engine, workspace, one, secrets))
        return list(islice(source.resources(reach, parent), RESOURCES_MAX))
    except Unauthenticated as error:  # it is the connector's token that is refused, and not the caller's key
        raise InvalidInput(error.message, hint=error.hint) from None


def create_link(engine: Engine, principal: Principal, workspace: Workspace, id: str, return_url: str) -> BrowserLink:
    with engine.gate.write(principal, workspace) as writing:
        return save_link(engine, writing, workspace, _selectable(state.get_own(writing, id)).id, return_url)


def save_link(engine: Engine, writing: WriteTransaction, workspace: Workspace, id: str, return_url: str) -> BrowserLink:
    token = links.new_token(engine, workspace, id)
    values = {"token": token, "url": links.public_url(engine, f"picker?token={token}"), "return-url": return_url}
    return links.save(engine, writing, id, PICKER, values)


def _selectable(one: ConnectorState) -> ConnectorState:
    if not registry.named(one.provider).selectable:
        raise InvalidInput(f"{one.provider} has nothing to choose from.", hint="GitHub and Google Drive do.")
    return one
