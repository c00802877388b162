"""Keys, grants, and the secret that signs capabilities."""

import os
from collections.abc import Collection, Iterator
from typing import Any

from rotulus.core.store import codec
from rotulus.core.store.backend import Row, Session
from rotulus.core.store.scope import marks
from rotulus.core.values.credentials import Key
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal, Workspace

_SETS = ("workspaces", "roles", "councils", "tasks")
_PLAIN = ("actor", "operator", "read_only", "person")
_GRANTS = "FROM grants g JOIN workspaces r ON r.number = g.reader JOIN workspaces s ON s.number = g.source"


def add_key(session: Session, key: Key, digest: bytes) -> None:
    fields = key.principal._asdict()
    body = {name: fields[name] for name in _PLAIN} | {name: sorted(fields[name]) for name in _SETS}
    stored = codec.dumps(body | {"created": key.created, "expires": key.expires})
    session.run("INSERT INTO keys VALUES (?, ?, ?, NULL)", (key.id, digest, stored))


def key(session: Session, key_id: str) -> tuple[Key, bytes] | None:
    """A key, with the digest of its secret."""
    return next(((_key(row), row[1]) for row in session.rows("SELECT * FROM keys WHERE id = ?", (key_id,))), None)


def keys(session: Session) -> Iterator[Key]:
    return map(_key, session.stream("SELECT * FROM keys"))


def has_keys(session: Session) -> bool:
    return bool(session.rows("SELECT 1 FROM keys LIMIT 1"))


def revoke(session: Session, key_id: str, at: Instant) -> None:
    session.run("UPDATE keys SET revoked = ? WHERE id = ? AND revoked IS NULL", (at, key_id))


def grants(session: Session) -> list[tuple[str, str]]:
    """Each grant, as the names of the reading workspace and of its source."""
    return [(reader, source) for reader, source in session.rows(f"SELECT r.name, s.name {_GRANTS} ORDER BY 1, 2")]


def granted_to(session: Session, readers: Collection[str]) -> frozenset[str]:
    rows = session.rows(f"SELECT s.name {_GRANTS} WHERE r.name IN ({marks(readers)})", tuple(readers))
    return frozenset(name for (name,) in rows)


def set_grant(session: Session, reader: Workspace, source: Workspace, *, granted: bool) -> None:
    session.run("DELETE FROM grants WHERE reader = ? AND source = ?", (reader.number, source.number))
    if granted:
        session.run("INSERT INTO grants VALUES (?, ?)", (reader.number, source.number))


def signing_secret(session: Session, *, create: bool) -> bytes:
    """Empty if no capability has been minted yet."""
    if create:
        session.run("INSERT INTO meta VALUES ('signing', ?) ON CONFLICT DO NOTHING", (os.urandom(32).hex(),))
    return next(
        (bytes.fromhex(value) for (value,) in session.rows("SELECT value FROM meta WHERE name = 'signing'")), b""
    )


def _key(row: Row) -> Key:
    key_id, _, stored, revoked = row
    body = codec.loads(stored)
    fields: dict[str, Any] = {
        name: frozenset(body[name]) if name in _SETS else body[name] for name in (*_PLAIN, *_SETS)
    }
    return Key(key_id, Principal(**fields, credential=key_id), body["created"], body["expires"], revoked)
