"""The shared events of a workspace: their projections, and reading them within a scope."""

import os
from collections.abc import Collection, Iterator, Sequence

from rotulus.core.store import codec
from rotulus.core.store.backend import Clause, Session
from rotulus.core.store.scope import Scope, batches, marks
from rotulus.core.values.events import Event, EventType, Payload
from rotulus.core.values.shared import Fate, Lease, Shared

LEASE = "\nlease"  # a key of the local state that belongs to no principal
_PAGE_EVENTS = 1000
_STORED = ("id", "body", "signature", "by", "visibility", "via", "leased", "secret", "words")


def payload(event: Shared, handles: Collection[str]) -> Payload:
    """The payload that stores a shared event. `handles` are its lookup keys."""
    return {name: getattr(event, name) for name in _STORED} | {"handles": sorted(handles)}


def added(session: Session, workspace: int, event: Event, stored: Payload) -> None:
    row = (event.number, workspace, stored["id"], event.record, stored["visibility"], stored["via"])
    session.run("INSERT INTO shared VALUES (?, ?, ?, ?, ?, ?)", row)
    session.run_many("INSERT INTO handles VALUES (?, ?, ?)", [(workspace, h, event.number) for h in stored["handles"]])
    _void(session, workspace, stored["body"].get("ends", ()), Fate.DELETED)


def erasure(events: Sequence[Event], fate: Fate) -> Payload:
    """What an erasure must remember of the shared events among these: their ids and labels, and no text."""
    found = [event.payload for event in events if event.type == EventType.SHARED_ADDED and event.payload]
    if not found:
        return {}
    followed = {id for stored in found for id in stored["body"].get("over", ())}
    ids = [stored["id"] for stored in found]
    heads = [id for id in ids if id not in followed]
    gone = {"ids": ids, "heads": heads, "fate": fate.value, "label": found[-1]["body"]["label"]}
    revived = [id for stored in found for id in stored["body"].get("ends", ())]  # when a refused ending is undone
    return {"shared": gone | ({"revived": revived} if revived else {})}


def erased(session: Session, workspace: int, stored: Payload) -> None:
    if gone := stored.get("shared"):
        rows = [(workspace, id) for id in gone["ids"]]
        numbered = "SELECT number FROM shared WHERE workspace = ? AND id = ?"
        session.run_many(f"DELETE FROM handles WHERE number IN ({numbered})", rows)
        session.run_many("DELETE FROM shared WHERE workspace = ? AND id = ?", rows)
        session.run_many(
            "DELETE FROM voided WHERE workspace = ? AND id = ?", [(workspace, id) for id in gone.get("revived", ())]
        )
        if gone["fate"] != Fate.DROPPED:
            _void(session, workspace, gone["ids"], Fate(gone["fate"]))


def _void(session: Session, workspace: int, ids: Sequence[str], fate: Fate) -> None:
    if ids:
        rows = [(workspace, id, int(fate is not Fate.EXPIRED)) for id in ids]
        session.run_many(
            "INSERT INTO voided VALUES (?, ?, ?) ON CONFLICT (workspace, id)"
            " DO UPDATE SET everywhere = excluded.everywhere WHERE excluded.everywhere = 1",
            rows,
        )


def lease(session: Session, workspace: int) -> Lease | None:
    found = session.rows("SELECT value FROM bookmarks WHERE workspace = ? AND name = ?", (workspace, LEASE))
    return Lease(*codec.loads(found[0][0])) if found else None


def device_seed(session: Session) -> bytes:
    """The seed of this store's signing key. It is made on first use."""
    if not stored_device_seed(session):
        session.run("INSERT INTO meta VALUES ('device-key', ?) ON CONFLICT DO NOTHING", (os.urandom(32).hex(),))
    return stored_device_seed(session)


def stored_device_seed(session: Session) -> bytes:
    found = session.rows("SELECT value FROM meta WHERE name = 'device-key'")
    return bytes.fromhex(found[0][0]) if found else b""


class SharedEvents:
    def __init__(self, session: Session, scope: Scope) -> None:
        self._session, self._scope, self._workspace = session, scope, scope.workspace.number

    def of_record(self, record_id: str) -> list[Shared]:
        return self._select(Clause("s.record = ?", (record_id,)))

    def secrets_of(self, record_ids: Sequence[str], holding: Collection[str] | None = None) -> dict[str, str]:
        """The holder's secret of each of these records' events, by its id; or only of those with such a passage."""
        events = [event for record_id in record_ids for event in self.of_record(record_id)]
        if holding is not None:
            wanted = [codec.dumps(passage)[1:-1] for passage in holding]
            events = [event for event in events if any(map(codec.dumps(event.body).__contains__, wanted))]
        return {event.id: event.holder_secret for event in events}

    def with_ids(self, ids: Sequence[str]) -> list[Shared]:
        return [
            found for batch in batches(ids) for found in self._select(Clause(f"s.id IN ({marks(batch)})", (*batch,)))
        ]

    def starting_with(self, prefix: str) -> list[Shared]:
        return self._select(Clause("s.id >= ? AND s.id < ?", (prefix, prefix + "~")))

    def with_handles(self, handles: Sequence[str]) -> list[Shared]:
        sql = f"SELECT number FROM handles WHERE workspace = ? AND handle IN ({marks(handles)})"
        numbers = sorted({number for (number,) in self._session.rows(sql, (self._workspace, *handles))})
        numbered = (Clause(f"s.number IN ({marks(batch)})", (*batch,)) for batch in batches(numbers))
        return [found for also in numbered for found in self._select(also)]

    def after(self, number: int, *, but_via: str = "", until: int = 0) -> Iterator[Shared]:
        """The events after this number, in the order in which this store received them."""
        while page := self._select(self._wanted(number, but_via, until), _PAGE_EVENTS):
            yield from page
            number = page[-1].number

    def last(self) -> Shared | None:
        return next(iter(self._select(Clause("TRUE"), 1, "DESC")), None)

    def records_among(self, record_ids: Sequence[str]) -> set[str]:
        """Which of these records have shared events."""
        sql = "SELECT record FROM shared WHERE workspace = ? AND record IN ({})"
        asked = ((sql.format(marks(batch)), (self._workspace, *batch)) for batch in batches(record_ids))
        return {record for query in asked for (record,) in self._session.rows(*query)}

    def held(self, ids: Sequence[str]) -> set[str]:
        """Which of these ids are stored, even if hidden. Only someone who has an event can know its id."""
        return self._ids("SELECT id FROM shared WHERE workspace = ?", ids)

    def voided(self, ids: Sequence[str], *, everywhere: bool = False) -> set[str]:
        return self._ids(f"SELECT id FROM voided WHERE workspace = ? AND everywhere >= {everywhere:d}", ids)

    def cursor(self, event: Shared) -> str:
        """An opaque cursor for the event. It survives the event's erasure, and reveals nothing of its neighbours."""
        [(own_id,)] = self._session.rows("SELECT id FROM events WHERE number = ?", (event.number,))
        return f"{event.record}.{own_id}"

    def place(self, cursor: str) -> int | None:
        """The position that a cursor stands for. None if it is unknown, as after a restore from an older copy."""
        record, _, own_id = cursor.rpartition(".")
        sql = "SELECT number FROM events WHERE record = ? AND id = ? AND +workspace = ?"
        return next((n for (n,) in self._session.rows(sql, (record, own_id, self._workspace))), None) if cursor else 0

    def _wanted(self, after: int, but_via: str, until: int) -> Clause:
        tests = {"s.via <> ?": but_via, "s.number <= ?": until}
        given = {"s.number > ?": after} | {test: value for test, value in tests.items() if value}
        return Clause(" AND ".join(given), tuple(given.values()))

    def _ids(self, sql: str, ids: Sequence[str]) -> set[str]:
        asked = ((f"{sql} AND id IN ({marks(batch)})", (self._workspace, *batch)) for batch in batches(ids))
        return {id for query in asked for (id,) in self._session.rows(*query)}

    def _select(self, also: Clause, limit: int = 0, order: str = "ASC") -> list[Shared]:
        seen = sorted(self._scope.visibilities or ())
        rule = "" if self._scope.visibilities is None else f" AND s.visibility IN ({marks(seen)})"
        rows = self._session.rows(
            "SELECT p.body, s.record, s.number FROM shared s JOIN payloads p ON p.number = s.number"
            f" WHERE s.workspace = ?{rule} AND {also.sql}"
            + (f" ORDER BY s.number {order} LIMIT {limit:d}" if limit else ""),
            (self._workspace, *seen, *also.values),
        )
        found = [(codec.loads(body), record, number) for body, record, number in rows]
        found.sort(key=lambda row: row[2])
        return [Shared._make((*(stored[name] for name in _STORED), record, number)) for stored, record, number in found]
