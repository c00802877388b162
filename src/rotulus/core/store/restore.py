"""Putting one store's content in another's place."""

from collections.abc import Callable

from rotulus.core.store import copy
from rotulus.core.store.backend import EVERY_WORKSPACE, LOST_WRITES, Backend, Session
from rotulus.core.store.changes import PURGE_DUE
from rotulus.core.values.errors import Refused
from rotulus.core.values.events import EventType

# Who may come in, and who was refused, is not rolled back: that would undo a revocation.
_KEPT = ("meta", "keys", "grants", "passports", "revocations", "audit")
_ERASING = (EventType.PAYLOADS_ERASED, EventType.WORKSPACE_DELETED, EventType.WORKSPACE_CREATED)


def _erasure_mark(session: Session) -> int:
    """Changes with every erasure, and with every new workspace."""
    return int(session.rows("SELECT coalesce(max(number), 0) FROM events WHERE type IN (?, ?, ?)", _ERASING)[0][0])


def events_missing_from(store: Backend, backup: Backend) -> int:
    """How many of the store's events the backup lacks. It refuses a backup of another store."""
    sql = "SELECT value FROM meta WHERE name = 'device'"
    with store.read() as now, backup.read() as then:
        lengths = dict[str, int](then.rows("SELECT id, sequence FROM workspaces"))
        own = now.rows("SELECT id, sequence FROM workspaces")
        if own and now.rows(sql) != then.rows(sql):
            hint = "Restore it into an empty ROTULUS_HOME, or move this store aside. `export` and `import` merge two."
            raise Refused("The backup is of another store.", hint=hint)
    return sum(max(int(length) - lengths.get(id, 0), 0) for id, length in own)


def replace(store: Backend, backup: Backend, prepare: Callable[[], None], progress: Callable[[int], None]) -> bool:
    """Replace the store in one transaction. False, and nothing done, if it erased something during `prepare`."""
    with store.read() as session:
        mark = _erasure_mark(session)
    prepare()
    with backup.read() as old, store.write(EVERY_WORKSPACE) as new:
        if _erasure_mark(new) != mark:
            return False
        is_empty = not new.rows("SELECT 1 FROM workspaces LIMIT 1")
        new.clear_index()
        new.run("DELETE FROM vectors")
        tables = [table for table in copy.TABLES if is_empty or table not in _KEPT]
        copy.fill(old, new, tables, vectors=True, progress=progress)
        new.run("DELETE FROM meta WHERE name = ?", (LOST_WRITES,))
        if not is_empty:
            new.run("DELETE FROM replies")
            new.run("INSERT INTO meta VALUES (?, 'restored') ON CONFLICT (name) DO NOTHING", (PURGE_DUE,))
    return True
