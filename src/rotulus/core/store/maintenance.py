"""Work on the store as a whole: checking it, rebuilding it, and purging what was erased."""

from collections import Counter
from itertools import chain
from typing import NamedTuple

from rotulus.core.store import ledger, projections, workspaces
from rotulus.core.store.backend import EVERY_WORKSPACE, Backend, Session
from rotulus.core.store.changes import PURGE_DUE, deletion_digest
from rotulus.core.store.digests import sha256
from rotulus.core.values.errors import StoreError
from rotulus.core.values.workspaces import Workspace

REPLAYED_EVENTS_MAX = 20_000


class Verification(NamedTuple):
    workspaces: int
    events: int
    ledger_faults: list[str]
    projection_faults: list[str]  # a rebuild mends these


class Examination(NamedTuple):
    ledger_faults: list[str]
    projection_faults: list[str] | None  # None if they were not looked for
    is_purge_due: bool


def verify(backend: Backend) -> Verification:
    """Check every chain, then that replaying it gives the tables as they are."""
    broken, astray, events = backend.faults(), list[str](), 0
    if broken:
        return Verification(0, 0, broken, astray)
    copy = backend.rehearsal()
    try:
        with copy.write(EVERY_WORKSPACE) as session:
            listed = workspaces.list_workspaces(session, deleted_too=True)
            broken += _orphans(session)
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


def examine(backend: Backend) -> Examination:
    """A read-only health check. On a large store it skips the copy and replay, the slow part of `verify`."""
    with backend.read() as session:
        [(events,)] = session.rows("SELECT coalesce(sum(sequence), 0) FROM workspaces")
        is_due = bool(session.rows("SELECT 1 FROM meta WHERE name = ?", (PURGE_DUE,)))
    if events <= REPLAYED_EVENTS_MAX:
        found = verify(backend)
        return Examination(found.ledger_faults, found.projection_faults, is_due)
    if broken := backend.faults():
        return Examination(broken, None, is_due)
    with backend.read() as session:
        broken += _orphans(session)
        for workspace in workspaces.list_workspaces(session, deleted_too=True):
            broken += [f"{workspace.name or workspace.id}: {fault}" for fault in ledger.faults(session, workspace)]
    return Examination(broken, None, is_due)


def _orphans(session: Session) -> list[str]:
    sql = "SELECT DISTINCT workspace FROM events WHERE workspace NOT IN (SELECT number FROM workspaces)"
    return [f"workspace {number} is missing, though it has events" for (number,) in session.rows(sql)]


def _checksums(session: Session, workspace: Workspace) -> Counter[str]:
    sums = Counter[str]()
    for table, row in projections.dump(session, workspace.number):
        sums[table] += int.from_bytes(sha256(repr(row).encode())[:16])
    return sums


def rebuild(backend: Backend) -> int:
    """Replay every chain, and count the events. A broken chain is refused: its tables may hold all that is left."""
    events = 0
    with backend.write(EVERY_WORKSPACE) as session:
        listed = workspaces.list_workspaces(session, deleted_too=True)
        broken = (f"{one.name or one.id}: {fault}" for one in listed for fault in ledger.faults(session, one))
        if fault := next(chain(_orphans(session), broken), None):
            hint = "Nothing was rebuilt. `rotulus doctor` says how to recover."
            raise StoreError(f"The ledger is damaged: {fault}.", hint=hint)
        session.clear_index()
        for workspace in listed:
            events += ledger.replay(session, workspace)
    return events


def is_deleting(backend: Backend, name: str) -> bool:
    """Whether a workspace of this name was deleted, and may still be in the files."""
    with backend.read() as session:
        due = session.rows("SELECT value FROM meta WHERE name = ?", (PURGE_DUE,))
    return any(value.endswith(deletion_digest(name)) for (value,) in due)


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
