"""Recalling from the workspaces that are granted to a user's, such as a product's manual. Nothing is written there."""

from collections.abc import Sequence

from rotulus.core.access import rules
from rotulus.core.engine import Engine
from rotulus.core.values.workspaces import Principal, Workspace


def sources(engine: Engine, principal: Principal, workspace: Workspace) -> tuple[Principal, Sequence[Workspace]]:
    """The granted workspaces, and who reads them: even an operator's call gets only what the grant shares."""
    names = [name for name in engine.gate.credentials().granted_to(workspace) if rules.may_read(principal, name)]
    reader = Principal(principal.actor, granted=frozenset(names), read_only=True, person=False)
    found = (engine.gate.workspace(reader, name, create=False) for name in sorted(names))
    return reader, [one for one in found if one]
