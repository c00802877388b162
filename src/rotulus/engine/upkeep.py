"""Looking after the store."""

from dataclasses import dataclass

from rotulus.engine.core import Engine
from rotulus.model.workspaces import Principal, Workspace


@dataclass(frozen=True, kw_only=True)
class Verdict:
    ok: bool
    workspaces: int
    events: int
    faults: tuple[str, ...]
    remedy: str


def verify(engine: Engine, principal: Principal) -> Verdict:
    found = engine.gate.verify(principal)
    faults = (*found.ledger_faults, *found.projection_faults)
    remedy = "`rotulus rebuild` mends this." if faults else ""
    if found.ledger_faults:
        remedy = "Restore the store from a copy, or move it aside and run `rotulus crystallize` again."
    else:
        engine.gate.purge()
    return Verdict(ok=not faults, workspaces=found.workspaces, events=found.events, faults=faults, remedy=remedy)


def rebuild(engine: Engine, principal: Principal) -> int:
    """Replay the ledger, and count its events."""
    return engine.gate.rebuild(principal)


def delete_workspace(engine: Engine, principal: Principal, workspace: Workspace) -> bool:
    """Erase all that a workspace holds. False while a long read elsewhere keeps it in the write-ahead log."""
    with engine.gate.write(principal, workspace) as writing:
        writing.delete_workspace()
    return engine.gate.purge()
