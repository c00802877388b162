"""The schema, as numbered steps. A released step is never edited: a change is a new step at the end."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing

from rotulus.core.values.errors import StoreError

APPLICATION_ID = 0x524F5455  # "ROTU"

_M001_INITIAL = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO meta VALUES ('device', lower(hex(randomblob(8))));

-- The ledger: one chain of events for each workspace, whose row holds the end of the chain.
CREATE TABLE workspaces (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT UNIQUE, title TEXT NOT NULL,
    sequence INTEGER NOT NULL DEFAULT 0, hash BLOB NOT NULL DEFAULT x'');
CREATE TABLE events (
    number INTEGER PRIMARY KEY, workspace INTEGER NOT NULL, sequence INTEGER NOT NULL, id TEXT NOT NULL,
    type TEXT NOT NULL, device TEXT NOT NULL, actor TEXT NOT NULL, at INTEGER NOT NULL, record TEXT NOT NULL,
    digest BLOB NOT NULL, hash BLOB NOT NULL, UNIQUE (workspace, sequence));
CREATE INDEX events_by_record ON events (record);
CREATE TABLE payloads (number INTEGER PRIMARY KEY, body TEXT NOT NULL);

-- Projections. A row's number is that of the event which made it.
CREATE TABLE records (
    number INTEGER PRIMARY KEY, workspace INTEGER NOT NULL, id TEXT NOT NULL, kind TEXT NOT NULL,
    visibility TEXT NOT NULL, space TEXT NOT NULL, classification TEXT NOT NULL, state TEXT NOT NULL,
    key TEXT NOT NULL, slot TEXT NOT NULL, successor TEXT NOT NULL, parent TEXT NOT NULL, position INTEGER NOT NULL,
    seat INTEGER NOT NULL, shape INTEGER NOT NULL, traits INTEGER NOT NULL, length INTEGER NOT NULL,
    valid_from INTEGER NOT NULL, valid_to INTEGER, recorded_at INTEGER NOT NULL, changed INTEGER NOT NULL,
    leased INTEGER NOT NULL, UNIQUE (workspace, id), UNIQUE (workspace, kind, key, visibility));
CREATE INDEX records_by_slot ON records (workspace, slot, valid_from) WHERE slot <> '';
CREATE INDEX records_by_successor ON records (workspace, successor) WHERE successor <> '';
CREATE INDEX records_by_parent ON records (workspace, parent, position) WHERE parent <> '';
CREATE INDEX records_by_state ON records (workspace, kind, state, valid_from);
CREATE INDEX records_by_end ON records (workspace, valid_to) WHERE valid_to IS NOT NULL;
CREATE INDEX records_by_seat ON records (workspace, seat);
CREATE INDEX records_by_change ON records (workspace, changed);
CREATE TABLE bodies (number INTEGER PRIMARY KEY, terms TEXT NOT NULL, body TEXT NOT NULL);
CREATE VIRTUAL TABLE lexical USING fts5 (
    terms, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '+#'");
CREATE TABLE totals (
    workspace INTEGER NOT NULL, kind TEXT NOT NULL, visibility TEXT NOT NULL, state TEXT NOT NULL,
    records INTEGER NOT NULL, PRIMARY KEY (workspace, kind, visibility, state)) WITHOUT ROWID;
CREATE TABLE tags (
    record INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, workspace INTEGER NOT NULL,
    spelled TEXT NOT NULL, folded TEXT, amount REAL, PRIMARY KEY (record, name, value)) WITHOUT ROWID;
CREATE INDEX tags_by_value ON tags (workspace, name, value);
CREATE TABLE spans (
    record INTEGER NOT NULL, state TEXT NOT NULL, valid_from INTEGER NOT NULL, valid_to INTEGER,
    known_from INTEGER NOT NULL, known_to INTEGER);
CREATE INDEX spans_by_record ON spans (record);
CREATE TABLE evidence (number INTEGER PRIMARY KEY, record INTEGER NOT NULL, event TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX evidence_by_record ON evidence (record);
CREATE TABLE mentions (
    workspace INTEGER NOT NULL, entity TEXT NOT NULL, record INTEGER NOT NULL,
    PRIMARY KEY (workspace, entity, record)) WITHOUT ROWID;
CREATE INDEX mentions_by_record ON mentions (record);
CREATE TABLE links (
    record INTEGER NOT NULL, other INTEGER NOT NULL, weight REAL NOT NULL, PRIMARY KEY (record, other)) WITHOUT ROWID;
CREATE TABLE pages (
    record INTEGER PRIMARY KEY, workspace INTEGER NOT NULL, key TEXT NOT NULL, path TEXT NOT NULL, type TEXT NOT NULL,
    title TEXT NOT NULL, summary TEXT NOT NULL, version INTEGER NOT NULL, updated INTEGER NOT NULL,
    UNIQUE (workspace, key));
CREATE INDEX pages_by_type ON pages (workspace, type, key);
CREATE TABLE page_links (
    workspace INTEGER NOT NULL, target TEXT NOT NULL, relation TEXT NOT NULL, record INTEGER NOT NULL,
    PRIMARY KEY (workspace, target, relation, record)) WITHOUT ROWID;
CREATE INDEX page_links_by_record ON page_links (record);
CREATE TABLE shared (
    number INTEGER PRIMARY KEY, workspace INTEGER NOT NULL, id TEXT NOT NULL, record TEXT NOT NULL,
    visibility TEXT NOT NULL, via TEXT NOT NULL, UNIQUE (workspace, id));
CREATE INDEX shared_in_order ON shared (workspace, number);
CREATE INDEX shared_by_record ON shared (workspace, record);
CREATE TABLE handles (
    workspace INTEGER NOT NULL, handle TEXT NOT NULL, number INTEGER NOT NULL,
    PRIMARY KEY (workspace, handle, number)) WITHOUT ROWID;
CREATE INDEX handles_by_event ON handles (number);
CREATE TABLE voided (
    workspace INTEGER NOT NULL, id TEXT NOT NULL, everywhere INTEGER NOT NULL,
    PRIMARY KEY (workspace, id)) WITHOUT ROWID;
CREATE TABLE tombstones (
    workspace INTEGER NOT NULL, id TEXT NOT NULL, visibility TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (workspace, id));
CREATE TABLE settings (
    workspace INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (workspace, name));
CREATE TABLE runs (
    number INTEGER PRIMARY KEY, workspace INTEGER NOT NULL, started INTEGER NOT NULL, at INTEGER NOT NULL);

-- This machine's own notes, which no event describes: losing them costs time, not knowledge.
CREATE TABLE vectors (
    number INTEGER PRIMARY KEY AUTOINCREMENT, record INTEGER NOT NULL UNIQUE, workspace INTEGER NOT NULL,
    model TEXT NOT NULL, vector BLOB NOT NULL);
CREATE INDEX vectors_by_model ON vectors (workspace, model, number);
CREATE TABLE places (
    path TEXT PRIMARY KEY, workspace INTEGER NOT NULL, root TEXT NOT NULL, stamp TEXT NOT NULL,
    first_commit TEXT NOT NULL, remotes TEXT NOT NULL);
CREATE TABLE bookmarks (
    workspace INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (workspace, name));
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT, workspace INTEGER NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL,
    body TEXT NOT NULL, state TEXT NOT NULL, attempts INTEGER NOT NULL, due INTEGER NOT NULL, claim TEXT NOT NULL,
    error TEXT NOT NULL, queued_at INTEGER NOT NULL);
CREATE UNIQUE INDEX jobs_waiting ON jobs (workspace, kind, key) WHERE state = 'queued';
CREATE INDEX jobs_by_due ON jobs (state, due);
CREATE INDEX jobs_by_workspace ON jobs (workspace, state, due);

-- Who may come in, what they were refused, and the replies that they may ask for again.
CREATE TABLE keys (id TEXT PRIMARY KEY, digest BLOB NOT NULL, body TEXT NOT NULL, revoked INTEGER);
CREATE TABLE grants (reader INTEGER NOT NULL, source INTEGER NOT NULL, PRIMARY KEY (reader, source));
CREATE TABLE passports (id TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE revocations (id TEXT PRIMARY KEY, at INTEGER NOT NULL);
CREATE TABLE audit (
    number INTEGER PRIMARY KEY, at INTEGER NOT NULL, workspace INTEGER NOT NULL, actor TEXT NOT NULL,
    credential TEXT NOT NULL, action TEXT NOT NULL, outcome TEXT NOT NULL, subject TEXT NOT NULL,
    times INTEGER NOT NULL);
CREATE TABLE replies (
    key TEXT PRIMARY KEY, workspace INTEGER NOT NULL, request TEXT NOT NULL, body TEXT, at INTEGER NOT NULL);
CREATE INDEX replies_by_workspace ON replies (workspace);
CREATE INDEX replies_by_time ON replies (at);
"""

# Any term is now one token, and a record has a vector of each model while the store changes from one to another.
_M002_TERMS_AND_VECTORS = """
DROP TABLE lexical;
CREATE VIRTUAL TABLE lexical USING fts5 (
    terms, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '+#_'''");
ALTER TABLE vectors RENAME TO old_vectors;
CREATE TABLE vectors (
    number INTEGER PRIMARY KEY AUTOINCREMENT, record INTEGER NOT NULL, workspace INTEGER NOT NULL,
    model TEXT NOT NULL, vector BLOB NOT NULL, UNIQUE (record, model));
INSERT INTO vectors SELECT * FROM old_vectors;
DROP TABLE old_vectors;
CREATE INDEX vectors_by_model ON vectors (workspace, model, number);
"""

# A worker finds its next job without passing over those of other kinds.
_M003_JOBS_BY_KIND = """
DROP INDEX jobs_by_due;
CREATE INDEX jobs_by_kind ON jobs (kind, state, due);
"""

STEPS = (_M001_INITIAL, _M002_TERMS_AND_VECTORS, _M003_JOBS_BY_KIND)
_REINDEXING = (_M002_TERMS_AND_VECTORS,)  # these leave the lexical index empty


def version(connection: sqlite3.Connection, path: str, steps: Sequence[str]) -> int:
    """How many steps the store has had. Refuses, without writing, a file that this release must not touch."""
    found, application, tables = connection.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise StoreError(f"{path} is another program's database.", hint="Set ROTULUS_HOME to another folder.")
    if found > len(steps):
        raise StoreError(
            f"{path} was written by a newer Rotulus (format {found}; this one reads up to {len(steps)}).",
            hint="Upgrade Rotulus. The store was not changed.",
        )
    return int(found)


def migrate(connection: sqlite3.Connection, path: str, steps: Sequence[str]) -> None:
    """Apply what is missing, each step in one transaction with its number. Processes may race to do so."""
    if version(connection, path, steps) == 1 < len(steps):
        connection.execute("VACUUM")  # format 1 left deleted rows in free pages, where a purge does not look
    while version(connection, path, steps) < len(steps):
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            done = version(connection, path, steps)
            if done == len(steps):
                return
            for statement in steps[done].split(";\n"):
                connection.execute(statement)
            if steps[done] in _REINDEXING:
                _reindex(connection)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {done + 1}")


def _reindex(connection: sqlite3.Connection) -> None:
    from rotulus.core.store import projections
    from rotulus.core.store.sqlite.session import SqliteSession

    projections.reindex(SqliteSession(connection, {}))


def lacking(connection: sqlite3.Connection, steps: Sequence[str]) -> list[str]:
    """The columns that these steps make and the store has not. SQLite's own check takes any schema that parses."""
    sql = (
        "SELECT t.name || '.' || c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        " WHERE t.type = 'table' AND t.name NOT GLOB 'lexical_*'"
    )
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as fresh:
        migrate(fresh, "", steps)
        return sorted(name for (name,) in {*fresh.execute(sql)} - {*connection.execute(sql)})
