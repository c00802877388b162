"""Work on the store as a whole: checking it, rebuilding it, and purging what was erased."""

from collections import Counter
from typing import NamedTuple

from rotulus.model.errors import StoreError
from rotulus.model.workspaces import Workspace
from rotulus.store import ledger, projections, workspaces
from rotulus.store.backend import EVERY_WORKSPACE, Backend, Session
from rotulus.store.changes import PURGE_DUE
from rotulus.store.digests import sha256


class Verification(NamedTuple):
    workspaces: int
    events: int
    ledger_faults: list[str]
    projection_faults: list[str]  # a rebuild mends these


def verify(backend: Backend) -> Verification:
    """Check every chain, then that replaying it gives the tables as they are."""
    broken, astray, events = backend.faults(), list[str](), 0
    if broken:
        return Verification(0, 0, broken, astray)
    copy = backend.rehearsal()
    try:
        with copy.write(EVERY_WORKSPACE) as session:
            listed = workspaces.listed(session, deleted_too=True)
            session.clear_index()
            for workspace in listed:
                name = workspace.name or workspace.id
                if faults := [f"{name}: {fault}" for fault in ledger.faults(session, workspace)]:
                    broken += faults
                    continue
                live = _checksums(session, workspace)
                events += ledger.replay(session, workspace)
                replayed = _checksums(session, workspace)
                differing = sorted(table for table in {*live, *replayed} if live[table] != replayed[table])
                astray += [f"{name}: the table {table} differs from the ledger" for table in differing]
    finally:
        copy.close()
    return Verification(sum(bool(workspace.name) for workspace in listed), events, broken, astray)


def _checksums(session: Session, workspace: Workspace) -> Counter[str]:
    sums = Counter[str]()
    for table, row in projections.dump(session, workspace.number):
        sums[table] += int.from_bytes(sha256(repr(row).encode())[:16])
    return sums


def rebuild(backend: Backend) -> int:
    """Replay every chain, and count the events. A broken chain is refused: its tables may hold all that is left."""
    events = 0
    with backend.write(EVERY_WORKSPACE) as session:
        listed = workspaces.listed(session, deleted_too=True)
        for workspace in listed:
            if fault := next(ledger.faults(session, workspace), None):
                raise StoreError(
                    f"The ledger of {workspace.name or workspace.id} is damaged: {fault}.",
                    hint="Nothing was rebuilt. `rotulus restore` a backup.",
                )
        session.clear_index()
        for workspace in listed:
            events += ledger.replay(session, workspace)
    return events


def purge(backend: Backend) -> bool:
    """Finish any erasure whose text may still be in the files. False if it must be tried again."""
    with backend.read() as session:
        due = session.rows("SELECT value FROM meta WHERE name = ?", (PURGE_DUE,))
    if not due:
        return True
    if not backend.purge():
        return False
    with backend.write(0) as session:
        session.run("DELETE FROM meta WHERE name = ? AND value = ?", (PURGE_DUE, due[0][0]))
    return True
