"""Events to tables. Pure: all that is written comes from the event, so a replay writes the same."""

from collections.abc import Callable, Iterator
from typing import Any

from rotulus.core.store import browse, codec, index_entries, memories, pages, shared_events
from rotulus.core.store.backend import Row, Session
from rotulus.core.store.index_entries import partition
from rotulus.core.values.errors import StoreError
from rotulus.core.values.events import Event, EventType, Payload
from rotulus.core.values.records import RecordKind

_REINDEXED_AT_ONCE = 1000
_OF_WORKSPACE = "workspace = ?"
_OF_ITS_RECORDS = "{} IN (SELECT number FROM records WHERE workspace = ?)"
# Every projection, with how its rows are tied to a workspace. `records` comes last, as the others lean on it.
_TABLES = {
    "bodies": _OF_ITS_RECORDS.format("number"),
    "spans": _OF_ITS_RECORDS.format("record"),
    "evidence": _OF_ITS_RECORDS.format("record"),
    "links": _OF_ITS_RECORDS.format("record"),
    "mentions": _OF_WORKSPACE,
    "tags": _OF_WORKSPACE,
    "pages": _OF_WORKSPACE,
    "page_links": _OF_WORKSPACE,
    "totals": _OF_WORKSPACE,
    "shared": _OF_WORKSPACE,
    "handles": _OF_WORKSPACE,
    "voided": _OF_WORKSPACE,
    "tombstones": _OF_WORKSPACE,
    "runs": _OF_WORKSPACE,
    "settings": _OF_WORKSPACE,
    "records": _OF_WORKSPACE,
}


def apply(session: Session, workspace: int, event: Event) -> None:
    project = _PROJECTORS.get(event.type)
    if project is None:
        raise StoreError(f"The ledger holds an unknown event, {event.type}.", hint="Upgrade Rotulus.")
    if event.payload is not None:
        project(session, workspace, event, event.payload)


def clear(session: Session, workspace: int) -> None:
    """Empty a workspace's tables. The lexical index is the caller's to clear."""
    for table, condition in _TABLES.items():
        session.run(f"DELETE FROM {table} WHERE {condition}", (workspace,))


def reindex(session: Session) -> None:
    """Derive every record's terms again, for a migration that changes them. The lexical index must be empty."""
    sql = (
        "SELECT r.number, r.workspace, b.body, b.terms, r.shape, r.traits, r.length FROM records r"
        f" JOIN bodies b ON b.number = r.number WHERE r.number > ? ORDER BY r.number LIMIT {_REINDEXED_AT_ONCE}"
    )
    number = 0
    while rows := session.rows(sql, (number,)):
        for number, workspace, body, *stored in rows:
            record = codec.loads(body)
            words = index_entries.words(record)
            if words != tuple(stored):
                session.run("UPDATE bodies SET terms = ? WHERE number = ?", (words.terms, number))
                changed = (words.shape, words.traits, words.length, number)
                session.run("UPDATE records SET shape = ?, traits = ?, length = ? WHERE number = ?", changed)
            session.index(number, partition(workspace, record["kind"]), words.terms)
            for key in browse.lapse_keys(record):  # format 1 did not list these
                session.run("INSERT INTO mentions VALUES (?, ?, ?) ON CONFLICT DO NOTHING", (workspace, key, number))


def dump(session: Session, workspace: int) -> Iterator[tuple[str, Row]]:
    """Every projected row, in no particular order."""
    for table, condition in _TABLES.items():
        for row in session.stream(f"SELECT * FROM {table} WHERE {condition}", (workspace,)):
            yield table, row


def _number(session: Session, workspace: int, record: str) -> int | None:
    found = session.rows("SELECT number FROM records WHERE workspace = ? AND id = ?", (workspace, record))
    return found[0][0] if found else None


def _workspace_created(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    session.run(
        "UPDATE workspaces SET name = ?, title = ? WHERE number = ?", (payload["name"], payload["title"], workspace)
    )


def _workspace_deleted(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    indexed = "SELECT r.number, r.kind, b.terms FROM records r JOIN bodies b USING (number) WHERE r.workspace = ?"
    for number, kind, held in session.stream(f"{indexed} ORDER BY r.number", (workspace,)):
        session.unindex(number, partition(workspace, kind), held)
    clear(session, workspace)
    earlier = "SELECT number FROM events WHERE workspace = ? AND number < ?"
    session.run(f"DELETE FROM payloads WHERE number IN ({earlier})", (workspace, event.number))
    for table in ("vectors", "places", "bookmarks", "jobs"):
        session.run(f"DELETE FROM {table} WHERE workspace = ?", (workspace,))
    session.run("DELETE FROM grants WHERE ? IN (reader, source)", (workspace,))
    session.run("UPDATE workspaces SET name = NULL, title = '' WHERE number = ?", (workspace,))


def _record_added(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    _put(session, workspace, event, event.number, payload["record"])


def _record_revised(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    if (number := _number(session, workspace, event.record)) is not None:
        _take(session, workspace, number)
        session.run("UPDATE spans SET known_to = ? WHERE record = ? AND known_to IS NULL", (event.at, number))
        _put(session, workspace, event, number, payload["record"])


def _put(session: Session, workspace: int, event: Event, number: int, record: dict[str, Any]) -> None:
    detail, periods = record["detail"], record["periods"]
    space, visibility, classification = record["label"]
    words = index_entries.words(record)
    session.run(
        "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(number, workspace, record["id"], record["kind"], visibility, space, classification, record["state"]),
            *(record["key"], detail.get("slot", ""), record.get("successor", "")),
            *(record.get("parent", ""), record.get("position", 0), index_entries.seat(record)),
            *(words.shape, words.traits, words.length),
            *(*periods[-1], record["recorded_at"], event.number, int(record.get("leased", False))),
        ),
    )
    session.run(
        "INSERT INTO totals VALUES (?, ?, ?, ?, 1)"
        " ON CONFLICT (workspace, kind, visibility, state) DO UPDATE SET records = totals.records + 1",
        (workspace, record["kind"], _audience(record), record["state"]),
    )
    if "metadata" in record:
        tags = [
            (number, index_entries.tag(name), index_entries.tag(value), workspace, *index_entries.comparable(value))
            for name, value in set(index_entries.tags(record["metadata"]))
        ]
        session.run_many("INSERT INTO tags VALUES (?, ?, ?, ?, ?, ?, ?)", tags)
    session.run("INSERT INTO bodies VALUES (?, ?, ?)", (number, words.terms, codec.dumps(record)))
    session.index(number, partition(workspace, record["kind"]), words.terms)
    if links := index_entries.entities(record):
        session.run_many("INSERT INTO mentions VALUES (?, ?, ?)", [(workspace, entity, number) for entity in links])
    if record["kind"] == RecordKind.FACT:  # other records have one state, and hold from their start
        spans = [(number, record["state"], start, end, event.at) for start, end in periods]
        session.run_many("INSERT INTO spans VALUES (?, ?, ?, ?, ?, NULL)", spans)
        entities = (index_entries.KIND + detail["kind"], *detail.get("entities", ()), *memories.group_keys(record))
        if private_to := detail.get("private_to"):
            entities += (index_entries.WITHHELD, *map(index_entries.readable_by, private_to))
        mentions = [(workspace, entity, number) for entity in (*entities, *browse.group_keys(record))]
        session.run_many("INSERT INTO mentions VALUES (?, ?, ?)", mentions)
    elif record["kind"] == RecordKind.PAGE:
        pages.put(session, workspace, number, record)


def _audience(record: dict[str, Any]) -> str:
    return index_entries.audience(record["label"][1], record["detail"].get("private_to", ()))


def _take(session: Session, workspace: int, number: int) -> None:
    sql = "SELECT b.terms, r.kind, b.body, r.state FROM records r JOIN bodies b USING (number) WHERE number = ?"
    for held, kind, body, state in session.rows(sql, (number,)):
        session.unindex(number, partition(workspace, kind), held)
        group = (kind, _audience(codec.loads(body)), state)
        counted = "workspace = ? AND kind = ? AND visibility = ? AND state = ?"
        session.run(f"UPDATE totals SET records = records - 1 WHERE {counted}", (workspace, *group))
        session.run(f"DELETE FROM totals WHERE {counted} AND records = 0", (workspace, *group))
        for table in ("pages", "page_links") if kind == RecordKind.PAGE else ():
            session.run(f"DELETE FROM {table} WHERE record = ?", (number,))
    for table, column in (("records", "number"), ("bodies", "number"), ("mentions", "record"), ("tags", "record")):
        session.run(f"DELETE FROM {table} WHERE {column} = ?", (number,))


def _evidence_added(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    if (number := _number(session, workspace, event.record)) is not None:
        row = (event.number, number, event.id, codec.dumps(payload["evidence"]))
        session.run("INSERT INTO evidence VALUES (?, ?, ?, ?)", row)


def _evidence_withdrawn(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    number = _number(session, workspace, event.record)
    rows = [(number, withdrawn) for withdrawn in payload["events"]]
    session.run_many("DELETE FROM evidence WHERE record = ? AND event = ?", rows)


def _link_added(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    one = _number(session, workspace, event.record)
    for other_id, weight in payload["similar"].items():
        other = _number(session, workspace, other_id)
        if one is not None and other is not None:
            rows = [(one, other, weight), (other, one, weight)]
            session.run_many("INSERT INTO links VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows)


def _payloads_erased(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    """Undo what the erased events projected, which leaves the tables as a replay without them would."""
    named = "SELECT number FROM events WHERE record = ? AND id = ?"
    rows = [(event.record, erased) for erased in payload["events"]]
    session.run_many(f"DELETE FROM payloads WHERE number IN ({named})", rows)
    _evidence_withdrawn(session, workspace, event, payload)
    shared_events.erased(session, workspace, payload)
    if payload["whole"] and (number := _number(session, workspace, event.record)) is not None:
        _take(session, workspace, number)
        linked = "SELECT other FROM links WHERE record = ?"
        session.run(f"DELETE FROM links WHERE other = ? AND record IN ({linked})", (number, number))
        for table in ("spans", "links", "vectors"):
            session.run(f"DELETE FROM {table} WHERE record = ?", (number,))


def _tombstone_added(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    row = (workspace, event.record, payload["visibility"], codec.dumps(payload["digests"]))
    session.run("INSERT INTO tombstones VALUES (?, ?, ?, ?)", row)


def _tombstone_lifted(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    session.run("DELETE FROM tombstones WHERE workspace = ? AND id = ?", (workspace, event.record))


def _run_finished(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    session.run("INSERT INTO runs VALUES (?, ?, ?, ?)", (event.number, workspace, payload["started"], event.at))


def _setting_changed(session: Session, workspace: int, event: Event, payload: Payload) -> None:
    session.run("DELETE FROM settings WHERE workspace = ? AND name = ?", (workspace, payload["name"]))
    if payload["value"] is not None:
        row = (workspace, payload["name"], codec.dumps(payload["value"]))
        session.run("INSERT INTO settings VALUES (?, ?, ?)", row)


_PROJECTORS: dict[str, Callable[[Session, int, Event, Payload], None]] = {
    EventType.WORKSPACE_CREATED: _workspace_created,
    EventType.WORKSPACE_DELETED: _workspace_deleted,
    EventType.RECORD_ADDED: _record_added,
    EventType.RECORD_REVISED: _record_revised,
    EventType.EVIDENCE_ADDED: _evidence_added,
    EventType.EVIDENCE_WITHDRAWN: _evidence_withdrawn,
    EventType.LINK_ADDED: _link_added,
    EventType.PAYLOADS_ERASED: _payloads_erased,
    EventType.TOMBSTONE_ADDED: _tombstone_added,
    EventType.TOMBSTONE_LIFTED: _tombstone_lifted,
    EventType.RUN_FINISHED: _run_finished,
    EventType.SETTING_CHANGED: _setting_changed,
    EventType.SHARED_ADDED: shared_events.added,
}
