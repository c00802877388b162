"""Work on the store as a whole: checking it, rebuilding it, and purging what was erased."""

from collections import Counter
from typing import NamedTuple

from rotulus.core.store import ledger, projections, workspaces
from rotulus.core.store.backend import EVERY_WORKSPACE, LOST_WRITES, Backend, Session
from rotulus.core.store.changes import PURGE_DUE, deletion_digest
from rotulus.core.store.digests import sha256
from rotulus.core.store.index_entries import partition
from rotulus.core.values.errors import StoreError
from rotulus.core.values.workspaces import Workspace

REPLAYED_EVENTS_MAX = 20_000
_OF_BAD_ROWS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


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
                try:
                    events += ledger.replay(session, workspace)
                except _OF_BAD_ROWS:
                    broken.append(f"{name}: an event cannot be replayed")
                    continue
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
    """Replay every chain, and count the events. A broken one is named, and keeps its tables: they may be all it has."""
    events, broken = 0, list[str]()
    with backend.write(EVERY_WORKSPACE) as session:
        if orphans := _orphans(session):
            hint = "Nothing was rebuilt. `rotulus doctor` says how to recover."
            raise StoreError(f"The ledger is damaged: {orphans[0]}.", hint=hint)
        session.clear_index()
        for workspace in workspaces.list_workspaces(session, deleted_too=True):
            replayed, fault = _rebuild_one(session, workspace)
            events += replayed
            if fault:
                broken.append(f"{workspace.name or workspace.id}: {fault}")
                _index_as_it_is(session, workspace)
    if broken:
        hint = "What is named was left as it is, and the rest was rebuilt. `rotulus doctor` says how to recover."
        raise StoreError(f"The ledger is damaged: {'; '.join(broken)}.", hint=hint)
    return events


def _rebuild_one(session: Session, workspace: Workspace) -> tuple[int, str]:
    """How many events were replayed, or why none was."""
    if fault := next(ledger.faults(session, workspace), ""):
        return 0, fault
    session.run("SAVEPOINT replay")
    try:
        events = ledger.replay(session, workspace)
    except _OF_BAD_ROWS:
        session.run("ROLLBACK TO SAVEPOINT replay")
        events, fault = 0, "an event cannot be replayed"
    session.run("RELEASE SAVEPOINT replay")
    return events, fault


def _index_as_it_is(session: Session, workspace: Workspace) -> None:
    sql = "SELECT number, kind, terms FROM records JOIN bodies USING (number) WHERE workspace = ? ORDER BY 1"
    for number, kind, terms in session.rows(sql, (workspace.number,)):
        session.index(number, partition(workspace.number, kind), terms)


def accept_loss(backend: Backend) -> None:
    with backend.write(0) as session:
        session.run("DELETE FROM meta WHERE name = ?", (LOST_WRITES,))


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
    with backend.write(0, flush=False) as session:  # if this is lost, the purge is only done again
        session.run("DELETE FROM meta WHERE name = ? AND value = ?", (PURGE_DUE, due[0][0]))
    return True
