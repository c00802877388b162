"""The ledger: for each workspace, an append-only chain of events."""

import os
from collections.abc import Iterator, Sequence

from rotulus.core.store import codec
from rotulus.core.store.backend import Row, Session
from rotulus.core.store.digests import sha256
from rotulus.core.store.scope import marks
from rotulus.core.values.errors import NotFound
from rotulus.core.values.events import Event, EventType, Payload
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Workspace

_EVENTS = (
    "SELECT e.number, e.sequence, e.id, e.type, e.device, e.actor, e.at, e.record, p.body, e.digest, e.hash"
    " FROM events e LEFT JOIN payloads p ON p.number = e.number"
)
_PAGE_EVENTS = 2000


class Ledger:
    """Appends to one workspace's chain within one transaction, projecting each event as it goes."""

    def __init__(self, session: Session, workspace: Workspace, actor: str, at: Instant) -> None:
        self._session, self._workspace, self._actor = session, workspace, actor
        found = session.rows(
            "SELECT w.sequence, w.hash, m.value, e.at FROM workspaces w JOIN meta m ON m.name = 'device'"
            " LEFT JOIN events e ON e.workspace = w.number AND e.sequence = w.sequence"
            " WHERE w.number = ? AND w.name IS NOT NULL",
            (workspace.number,),
        )
        if not found:
            raise NotFound(f"There is no workspace {workspace.name!r}.", hint="It may have been deleted.")
        self._sequence, self._hash, self.device, last_at = found[0]
        self._opened_at = self._sequence
        self.at: Instant = max(at, (last_at or 0) + 1)  # recorded time goes forward, whatever the clock does

    @property
    def sequence(self) -> int:
        return int(self._sequence)

    def credit(self, actor: str) -> None:
        """Record this actor in the events that follow."""
        self._actor = actor

    def append(self, type: EventType, record: str, payload: Payload) -> None:
        salt, event_id = os.urandom(16).hex(), os.urandom(16).hex()
        body = codec.dumps({**payload, "salt": salt})  # salted, so that its digest cannot confirm a guess once erased
        digest = sha256(body.encode())
        self._sequence += 1
        header = (self._sequence, event_id, type.value, self.device, self._actor, self.at, record)
        self._hash = _link(self._hash, self._workspace.id, header, digest)
        number = self._session.insert(
            "INSERT INTO events (workspace, sequence, id, type, device, actor, at, record, digest, hash)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (self._workspace.number, *header, digest, self._hash),
        )
        self._session.run("INSERT INTO payloads VALUES (?, ?)", (number, body))
        from rotulus.core.store import projections  # a hook that only reads does not pay for it

        projections.apply(self._session, self._workspace.number, Event(number, *header, payload))

    def close(self) -> None:
        """Note the end of the chain, by which events missing from the end are noticed."""
        if self._sequence != self._opened_at:
            sql = "UPDATE workspaces SET sequence = ?, hash = ? WHERE number = ?"
            self._session.run(sql, (self._sequence, self._hash, self._workspace.number))


def _link(previous: bytes, workspace_id: str, header: Row, digest: bytes) -> bytes:
    return sha256(previous + codec.dumps((workspace_id, *header)).encode() + digest)


def _event(row: Row) -> Event:
    return Event._make((*row[:8], row[8] and codec.loads(row[8])))


def _chain(session: Session, workspace: Workspace) -> Iterator[Row]:
    sql = f"{_EVENTS} WHERE e.workspace = ? AND e.sequence > ? ORDER BY e.sequence LIMIT {_PAGE_EVENTS}"
    after = 0
    while page := session.rows(sql, (workspace.number, after)):
        yield from page
        after = page[-1][1]


def of_record(session: Session, workspace: Workspace, record: str) -> list[Event]:
    sql = f"{_EVENTS} WHERE e.record = ? AND +e.workspace = ? ORDER BY e.number"  # + keeps to the record's index
    return [_event(row) for row in session.rows(sql, (record, workspace.number))]


def after(session: Session, workspace: Workspace, sequence: int, types: Sequence[str]) -> list[Event]:
    sql = f"{_EVENTS} WHERE e.workspace = ? AND e.sequence > ? AND e.type IN ({marks(types)}) ORDER BY e.sequence"
    return [_event(row) for row in session.rows(sql, (workspace.number, sequence, *types))]


def records_between(session: Session, workspace: Workspace, first: int, last: int, types: Sequence[str]) -> list[str]:
    sql = f"SELECT record FROM events WHERE workspace = ? AND sequence BETWEEN ? AND ? AND type IN ({marks(types)})"
    rows = session.rows(f"{sql} ORDER BY sequence", (workspace.number, first, last, *types))
    return list(dict.fromkeys(record for (record,) in rows))


def last_actor(session: Session, workspace: Workspace, record: str, types: Sequence[str]) -> str:
    sql = f"SELECT actor FROM events WHERE record = ? AND +workspace = ? AND type IN ({marks(types)})"
    found = session.rows(f"{sql} ORDER BY number DESC LIMIT 1", (record, workspace.number, *types))
    return str(found[0][0]) if found else ""


def length(session: Session, workspace: Workspace) -> int:
    found = session.rows("SELECT sequence FROM workspaces WHERE number = ?", (workspace.number,))
    return int(found[0][0]) if found else 0


def replay(session: Session, workspace: Workspace) -> int:
    """Build the workspace's projections anew from its events, and count them. Clear the lexical index first."""
    from rotulus.core.store import projections

    projections.clear(session, workspace.number)
    count = 0
    for row in _chain(session, workspace):
        projections.apply(session, workspace.number, _event(row))
        count += 1
    return count


def faults(session: Session, workspace: Workspace) -> Iterator[str]:
    """Each way in which the chain is not as it was written."""
    try:
        yield from _faults(session, workspace)
    except (ValueError, LookupError, TypeError):
        yield "a row of the ledger has a value of the wrong type"


def _faults(session: Session, workspace: Workspace) -> Iterator[str]:
    previous, count, absent = b"", 0, dict[str, int]()
    for _, sequence, *header, body, digest, stored in _chain(session, workspace):
        if sequence != count + 1:
            yield f"event {count + 1} is missing"
        elif stored != _link(previous, workspace.id, (sequence, *header), digest):
            yield f"event {sequence} was changed or moved"
        event_id, type = header[:2]
        if body is None:
            absent[event_id] = sequence
        elif sha256(str(body).encode()) != digest:
            yield f"the payload of event {sequence} was changed"
        elif type == EventType.WORKSPACE_DELETED:
            absent.clear()
        elif type == EventType.PAYLOADS_ERASED:
            for erased in codec.loads(body)["events"]:
                absent.pop(erased, None)
        previous, count = bytes(stored), sequence
    for sequence in absent.values():
        yield f"the payload of event {sequence} is missing"
    [(sequence, stored)] = session.rows("SELECT sequence, hash FROM workspaces WHERE number = ?", (workspace.number,))
    if (sequence, bytes(stored)) != (count, previous):
        yield f"the chain ends at event {count}, and should at {sequence}"
