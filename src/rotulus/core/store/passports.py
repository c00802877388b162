"""Installed passports, revoked ids, and the key with which this store issues. Like keys, they are in no ledger."""

import os
from typing import Any

from rotulus.core.store import codec
from rotulus.core.store.backend import Backend, Session
from rotulus.core.values.time import Instant


def issuer_seed(session: Session, *, create: bool) -> bytes:
    """The seed of the key that signs passports. Empty if nothing has been issued yet."""
    if create:
        session.run("INSERT INTO meta VALUES ('issuer', ?) ON CONFLICT DO NOTHING", (os.urandom(32).hex(),))
        _changed(session)
    return bytes.fromhex(_noted(session, "issuer"))


def version(session: Session) -> str:
    """Changes with every passport and revocation, so that a process knows when to read them again."""
    return _noted(session, "passports")


def version_now(backend: Backend) -> str:
    """`version` without a transaction, since every call by passport reads it."""
    return next((value for (value,) in backend.query_once("SELECT value FROM meta WHERE name = 'passports'")), "")


def put(session: Session, passport_id: str, callers: list[str], document: dict[str, Any]) -> None:
    sql = "INSERT INTO passports VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body"
    session.run(sql, (passport_id, codec.dumps({"callers": callers, "document": document})))
    _changed(session)


def list_passports(session: Session) -> list[tuple[list[str], dict[str, Any]]]:
    """Each passport, with the callers that it was installed for."""
    found = (codec.loads(body) for (body,) in session.rows("SELECT body FROM passports ORDER BY id"))
    return [(one["callers"], one["document"]) for one in found]


def revoke(session: Session, revoked_id: str, at: Instant) -> None:
    session.run("INSERT INTO revocations VALUES (?, ?) ON CONFLICT DO NOTHING", (revoked_id, at))
    _changed(session)


def revoked(session: Session) -> frozenset[str]:
    return frozenset(revoked_id for (revoked_id,) in session.rows("SELECT id FROM revocations"))


def _noted(session: Session, name: str) -> str:
    return next((value for (value,) in session.rows("SELECT value FROM meta WHERE name = ?", (name,))), "")


def _changed(session: Session) -> None:
    sql = "INSERT INTO meta VALUES ('passports', ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
    session.run(sql, (os.urandom(8).hex(),))
