"""A connector's stored state. It is local state, so it is in no ledger, export or replica."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from typing import Any

from rotulus.core.access.transactions import HELD, ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.values.errors import NotFound, Refused, Unauthenticated
from rotulus.core.values.time import Instant
from rotulus.documents.connectors.providers import Known

JOB = "connector"
_OWN, _ITEMS, _PARTS = "connector ", "connected ", "connector-part "
GRANT, SIGN_IN, PICKER = "grant", "sign-in", "picker"
_KEY = "connectors.key"


@dataclass(kw_only=True)
class ConnectorState:
    id: str
    provider: str
    config: dict[str, str]
    sealed: str = ""  # its secret options
    maker: str
    trusted: bool = False  # the store's owner chose what it reads, on this machine
    every: int
    limit: int
    learn: bool
    created: Instant
    revision: int = 1
    asked: bool = True  # someone waits for a sync that has not started
    mark: str = ""  # the source's, when all of it was last read
    succeeded: Instant | None = None
    runs: list[dict[str, Any]] = field(default_factory=list)  # newest first
    pending: bool = False  # nobody has signed in to it yet
    labels: dict[str, Any] = field(default_factory=dict)  # added to its documents' metadata


def list_states(reading: ReadTransaction) -> list[ConnectorState]:
    found = reading.local_state(HELD + _OWN, of_owner=True).values()
    return sorted((ConnectorState(**json.loads(one)) for one in found), key=lambda one: (one.created, one.id))


def get(reading: ReadTransaction, id: str) -> ConnectorState:
    name = HELD + _OWN + id
    if id.isascii() and id.isalnum() and (found := reading.local_state(name, of_owner=True).get(name)):
        return ConnectorState(**json.loads(found))
    raise NotFound("There is no such connector.", hint="`rotulus connector list` shows their ids.")


def save(writing: WriteTransaction, held: ConnectorState) -> None:
    writing.hold(_OWN + held.id, json.dumps(asdict(held)))


def drop(writing: WriteTransaction, id: str) -> None:
    writing.hold(_OWN + id, None)
    for name in (GRANT, SIGN_IN, PICKER):
        put_part(writing, id, name, None)
    for ref in items(writing, id):
        note(writing, ref, None)


def part(reading: ReadTransaction, id: str, name: str) -> dict[str, Any]:
    """Its grant or one of its links. Each is stored apart, so saving the connector cannot bring back an old one."""
    key = f"{HELD}{_PARTS}{id} {name}"
    return dict(json.loads(reading.local_state(key, of_owner=True).get(key, "{}")))


def put_part(writing: WriteTransaction, id: str, name: str, value: Mapping[str, Any] | None) -> None:
    writing.hold(f"{_PARTS}{id} {name}", json.dumps(value) if value else None)


def get_own(reading: ReadTransaction, id: str) -> ConnectorState:
    one = get(reading, id)
    if not reading.principal.operator and reading.principal.actor != one.maker:
        raise Refused("Only its maker or an operator may change a connector.", hint=f"{one.maker} made it.")
    return one


def queue_sync_after_change(writing: WriteTransaction, one: ConnectorState) -> None:
    """Save it under a new revision, which ends a sync that is running, and queue another."""
    one.revision, one.asked, one.mark = one.revision + 1, not one.pending, ""
    save(writing, one)
    if not one.pending:
        writing.queue(JOB, one.id, {})


def items(reading: ReadTransaction, id: str) -> dict[str, Known]:
    """By the `ref` of each one's document."""
    found = reading.local_state(f"{HELD}{_ITEMS}{id}:", of_owner=True)
    return {name.removeprefix(HELD + _ITEMS): Known(*json.loads(value)) for name, value in found.items()}


def note(writing: WriteTransaction, ref: str, known: Known | None) -> None:
    writing.hold(_ITEMS + ref, known and json.dumps(known))


def seal(engine: Engine, secrets: Mapping[str, str]) -> str:
    from filelock import FileLock
    from nacl.secret import SecretBox

    if not secrets:
        return ""
    with FileLock(engine.home / "connectors.lock", mode=0o600):
        if not engine.settings.get(_KEY):
            engine.settings.set(_KEY, os.urandom(32).hex())
    return SecretBox(_key(engine)).encrypt(json.dumps(secrets).encode()).hex()


def unseal(engine: Engine, sealed: str) -> dict[str, str]:
    from nacl.exceptions import CryptoError
    from nacl.secret import SecretBox

    try:
        return dict(json.loads(SecretBox(_key(engine)).decrypt(bytes.fromhex(sealed)))) if sealed else {}
    except CryptoError:
        hint = f"Give every server the same {_KEY}, or give the connector its secrets again."
        raise Unauthenticated("The connector's secrets were sealed with another key.", hint=hint) from None


def _key(engine: Engine) -> bytes:
    return sha256(engine.settings.get(_KEY).encode()).digest()
