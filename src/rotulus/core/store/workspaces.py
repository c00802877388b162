"""The store's workspaces, the folders that they stand for, and their local state (the table `bookmarks`)."""

import os
from collections.abc import Collection, Mapping

from rotulus.core.store import codec
from rotulus.core.store.backend import Session
from rotulus.core.store.ledger import Ledger
from rotulus.core.store.scope import batches, marks
from rotulus.core.values.events import EventType
from rotulus.core.values.records import RecordKind
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Place, Workspace

_COLUMNS = "w.number, w.id, coalesce(w.name, ''), w.title"


def list_workspaces(session: Session, *, deleted_too: bool = False) -> list[Workspace]:
    found = map(Workspace._make, session.rows(f"SELECT {_COLUMNS} FROM workspaces w ORDER BY w.name"))
    return [workspace for workspace in found if workspace.name or deleted_too]


def page(session: Session, after: str, limit: int, kind: str = "") -> list[Workspace]:
    """Those whose names follow `after`, in order. With `kind`, only those that have records of it."""
    having = " AND EXISTS (SELECT 1 FROM totals t WHERE t.workspace = w.number AND t.kind = ?)" if kind else ""
    sql = f"SELECT {_COLUMNS} FROM workspaces w WHERE w.name > ?{having} ORDER BY w.name LIMIT ?"
    return list(map(Workspace._make, session.rows(sql, (after, *([kind] if kind else []), limit))))


def with_names(session: Session, names: Collection[str]) -> list[Workspace]:
    """In the order of their names."""
    sql = f"SELECT {_COLUMNS} FROM workspaces w WHERE w.name IN ({{}}) ORDER BY w.name"
    return [
        Workspace._make(row) for some in batches(sorted(names)) for row in session.rows(sql.format(marks(some)), some)
    ]


def with_numbers(session: Session, numbers: Collection[int]) -> list[Workspace]:
    """Deleted ones too."""
    each = (session.among("w.number", some) for some in batches(sorted(numbers)))
    sql = f"SELECT {_COLUMNS} FROM workspaces w WHERE "
    return [Workspace._make(row) for among in each for row in session.rows(sql + among.sql, among.values)]


def named(session: Session, name: str) -> Workspace | None:
    found = session.rows(f"SELECT {_COLUMNS} FROM workspaces w WHERE w.name = ?", (name,))
    return Workspace._make(found[0]) if found else None


def holding(session: Session, kind: str, record_id: str, key: str) -> list[tuple[Workspace, str]]:
    """Each workspace that has a record of this kind with this id or this key, and that record's visibility."""
    sql = f"SELECT {_COLUMNS}, r.visibility FROM workspaces w CROSS JOIN records r WHERE r.workspace = w.number"
    sql += f" AND r.kind = '{RecordKind(kind).value}'"  # spelled out, as PostgreSQL's indexes of documents have it
    rows = session.rows(f"{sql} AND r.id = ? UNION {sql} AND r.key = ?", (record_id, key))
    return [(Workspace._make(row[:4]), row[4]) for row in sorted(rows)]


def create(
    session: Session, name: str, title: str, actor: str, at: Instant, own_id: str = "", key: bytes = b""
) -> Workspace:
    workspace_id, key = own_id or os.urandom(16).hex(), key or os.urandom(32)
    number = session.insert("INSERT INTO workspaces (id, name, title) VALUES (?, ?, ?)", (workspace_id, name, title))
    workspace = Workspace(number, workspace_id, name, title)
    ledger = Ledger(session, workspace, actor, at)
    ledger.append(EventType.WORKSPACE_CREATED, "", {"name": name, "title": title, "digest_key": key.hex()})
    ledger.close()
    return workspace


def created_at(session: Session, workspace: Workspace) -> Instant:
    found = session.rows("SELECT at FROM events WHERE workspace = ? AND sequence = 1", (workspace.number,))
    return int(found[0][0]) if found else 0


def digest_key(session: Session, workspace: Workspace) -> bytes:
    """The key of the digests that forgetting leaves. It is in the first event, and so goes where the workspace does."""
    sql = "SELECT p.body FROM events e JOIN payloads p USING (number) WHERE e.workspace = ? AND e.sequence = 1"
    found = session.rows(sql, (workspace.number,))
    return bytes.fromhex(codec.loads(found[0][0])["digest_key"]) if found else b""


def places(session: Session) -> dict[Place, Workspace]:
    rows = session.rows(
        f"SELECT p.path, p.root, p.stamp, p.first_commit, p.remotes, {_COLUMNS}"
        " FROM places p JOIN workspaces w ON w.number = p.workspace ORDER BY w.number, p.path"
    )
    return {Place._make((*row[:4], tuple(codec.loads(row[4])))): Workspace._make(row[5:]) for row in rows}


def put_place(session: Session, place: Place, workspace: Workspace) -> None:
    session.run("DELETE FROM places WHERE path = ?", (place.path,))
    row = (place.path, workspace.number, place.root, place.stamp, place.first_commit, codec.dumps(place.remotes))
    session.run("INSERT INTO places VALUES (?, ?, ?, ?, ?, ?)", row)


def local_state(session: Session, workspace: Workspace, prefix: str) -> dict[str, str]:
    sql = "SELECT name, value FROM bookmarks WHERE workspace = ? AND name >= ? AND name < ?"
    return dict(session.rows(sql, (workspace.number, prefix, prefix + "\U0010ffff")))


def with_local_state(session: Session, prefix: str, but_not: str) -> list[Workspace]:
    """The workspaces that have a key with this prefix, and lack the key `but_not`."""
    having = "SELECT 1 FROM bookmarks b WHERE b.workspace = w.number AND b.name"
    condition = f"EXISTS ({having} >= ? AND b.name < ?) AND NOT EXISTS ({having} = ?)"
    sql = f"SELECT {_COLUMNS} FROM workspaces w WHERE {condition}"
    return list(map(Workspace._make, session.rows(sql, (prefix, prefix + "\U0010ffff", but_not))))


def put_local_state(session: Session, workspace: Workspace, values: Mapping[str, str | None]) -> None:
    """A value of None removes its key."""
    names = [(workspace.number, name) for name in values]
    session.run_many("DELETE FROM bookmarks WHERE workspace = ? AND name = ?", names)
    rows = [(workspace.number, name, value) for name, value in values.items() if value is not None]
    session.run_many("INSERT INTO bookmarks VALUES (?, ?, ?)", rows)


def setting(session: Session, workspace: Workspace, name: str) -> str | None:
    """A workspace's setting, as JSON text."""
    found = session.rows("SELECT value FROM settings WHERE workspace = ? AND name = ?", (workspace.number, name))
    return found[0][0] if found else None
