"""The replies to requests that came with an idempotency key, so that a repeat is answered and not carried out."""

from typing import NamedTuple

from rotulus.core.store.backend import Session
from rotulus.core.values.time import Instant


class StoredReply(NamedTuple):
    request: str  # a digest; empty once erased
    body: str | None  # None while the request is being carried out; empty once erased
    at: Instant


def get(session: Session, key: str) -> StoredReply | None:
    return next(
        map(StoredReply._make, session.rows("SELECT request, body, at FROM replies WHERE key = ?", (key,))), None
    )


def begin(session: Session, key: str, workspace: int, request: str, at: Instant) -> None:
    drop(session, key)
    session.run("INSERT INTO replies VALUES (?, ?, ?, NULL, ?)", (key, workspace, request, at))


def finish(session: Session, key: str, body: str) -> None:
    session.run("UPDATE replies SET body = ? WHERE key = ? AND body IS NULL", (body, key))


def drop(session: Session, key: str) -> None:
    session.run("DELETE FROM replies WHERE key = ?", (key,))


def drop_older(session: Session, at: Instant) -> None:
    session.run("DELETE FROM replies WHERE at < ?", (at,))


def erase(session: Session, workspace: int) -> None:
    """Erase the saved replies, which may quote forgotten text. That the requests were carried out is kept."""
    session.run("UPDATE replies SET request = '', body = '' WHERE workspace = ? AND request <> ''", (workspace,))
