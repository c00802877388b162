"""Small values that belong to no workspace, and so to no ledger."""

from typing import Any

from rotulus.core.store import codec
from rotulus.core.store.backend import Session

_PREFIX = "note "


def get(session: Session, name: str) -> Any:
    found = session.rows("SELECT value FROM meta WHERE name = ?", (_PREFIX + name,))
    return codec.loads(found[0][0]) if found else None


def put(session: Session, name: str, value: object) -> None:
    """Store any JSON value, or remove it with None."""
    session.run("DELETE FROM meta WHERE name = ?", (_PREFIX + name,))
    if value is not None:
        session.run("INSERT INTO meta VALUES (?, ?)", (_PREFIX + name, codec.dumps(value)))


def drop_between(session: Session, first: str, end: str) -> None:
    session.run("DELETE FROM meta WHERE name >= ? AND name < ?", (_PREFIX + first, _PREFIX + end))
