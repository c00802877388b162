"""The schema, as numbered steps. A released step is never edited: a change is a new step at the end.

Tables and columns are those of the SQLite schema, in the same order, so that a store can be copied row by row.
"""

from collections.abc import Sequence

from rotulus.core.store import projections
from rotulus.core.store.postgres.connection import Connection
from rotulus.core.store.postgres.session import Caches, PostgresSession
from rotulus.core.values.errors import StoreError

SCHEMA = "rotulus"
_LOCK = "SELECT pg_advisory_xact_lock(1380930645, -2)"

# The steps name some types by the short names in _TYPES.
_M001_INITIAL = """
CREATE TABLE meta (name NAME PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO meta VALUES ('device', left(md5(gen_random_uuid()::text), 16));
CREATE TABLE workspaces (
    number SERIAL, id NAME NOT NULL UNIQUE, name NAME UNIQUE, title TEXT NOT NULL,
    sequence BIGINT NOT NULL DEFAULT 0, hash BYTEA NOT NULL DEFAULT '');
CREATE TABLE events (
    number SERIAL, workspace BIGINT NOT NULL, sequence BIGINT NOT NULL, id NAME NOT NULL,
    type NAME NOT NULL, device NAME NOT NULL, actor NAME NOT NULL, at BIGINT NOT NULL, record NAME NOT NULL,
    digest BYTEA NOT NULL, hash BYTEA NOT NULL, UNIQUE (workspace, sequence));
CREATE INDEX events_by_record ON events (record);
CREATE TABLE payloads (number BIGINT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE records (
    number BIGINT PRIMARY KEY, workspace BIGINT NOT NULL, id NAME NOT NULL, kind NAME NOT NULL,
    visibility NAME NOT NULL, space NAME NOT NULL, classification NAME NOT NULL, state NAME NOT NULL,
    key NAME NOT NULL, slot NAME NOT NULL, successor NAME NOT NULL, parent NAME NOT NULL, position BIGINT NOT NULL,
    seat BIGINT NOT NULL, shape BIGINT NOT NULL, traits BIGINT NOT NULL, length BIGINT NOT NULL,
    valid_from BIGINT NOT NULL, valid_to BIGINT, recorded_at BIGINT NOT NULL, changed BIGINT NOT NULL,
    leased BIGINT NOT NULL, UNIQUE (workspace, id), UNIQUE (workspace, kind, key, visibility));
CREATE INDEX records_by_slot ON records (workspace, slot, valid_from) WHERE slot <> '';
CREATE INDEX records_by_successor ON records (workspace, successor) WHERE successor <> '';
CREATE INDEX records_by_parent ON records (workspace, parent, position) WHERE parent <> '';
CREATE INDEX records_by_state ON records (workspace, kind, state, valid_from);
CREATE INDEX records_by_end ON records (workspace, valid_to) WHERE valid_to IS NOT NULL;
CREATE INDEX records_by_seat ON records (workspace, seat);
CREATE INDEX records_by_change ON records (workspace, changed);
CREATE TABLE bodies (number BIGINT PRIMARY KEY, terms TEXT NOT NULL, body TEXT NOT NULL);
-- A hash index gives no order, so a search cannot be planned as a walk through every row.
CREATE TABLE lexical (number BIGINT NOT NULL, terms TSVECTOR NOT NULL);
CREATE INDEX lexical_by_number ON lexical USING hash (number);
CREATE INDEX lexical_by_term ON lexical USING gin (terms) WITH (fastupdate = off);
CREATE TABLE totals (
    workspace BIGINT NOT NULL, kind NAME NOT NULL, visibility NAME NOT NULL, state NAME NOT NULL,
    records BIGINT NOT NULL, PRIMARY KEY (workspace, kind, visibility, state));
CREATE TABLE tags (
    record BIGINT NOT NULL, name NAME NOT NULL, value NAME NOT NULL, workspace BIGINT NOT NULL,
    spelled TEXT NOT NULL, folded TEXT, amount DOUBLE PRECISION, PRIMARY KEY (record, name, value));
CREATE INDEX tags_by_value ON tags (workspace, name, value);
CREATE TABLE spans (
    record BIGINT NOT NULL, state NAME NOT NULL, valid_from BIGINT NOT NULL, valid_to BIGINT,
    known_from BIGINT NOT NULL, known_to BIGINT);
CREATE INDEX spans_by_record ON spans (record);
CREATE TABLE evidence (number BIGINT PRIMARY KEY, record BIGINT NOT NULL, event NAME NOT NULL, body TEXT NOT NULL);
CREATE INDEX evidence_by_record ON evidence (record);
CREATE TABLE mentions (
    workspace BIGINT NOT NULL, entity NAME NOT NULL, record BIGINT NOT NULL, PRIMARY KEY (workspace, entity, record));
CREATE INDEX mentions_by_record ON mentions (record);
CREATE TABLE links (
    record BIGINT NOT NULL, other BIGINT NOT NULL, weight DOUBLE PRECISION NOT NULL, PRIMARY KEY (record, other));
CREATE TABLE pages (
    record BIGINT PRIMARY KEY, workspace BIGINT NOT NULL, key NAME NOT NULL, path TEXT NOT NULL, type NAME NOT NULL,
    title TEXT NOT NULL, summary TEXT NOT NULL, version BIGINT NOT NULL, updated BIGINT NOT NULL,
    UNIQUE (workspace, key));
CREATE INDEX pages_by_type ON pages (workspace, type, key);
CREATE TABLE page_links (
    workspace BIGINT NOT NULL, target NAME NOT NULL, relation NAME NOT NULL, record BIGINT NOT NULL,
    PRIMARY KEY (workspace, target, relation, record));
CREATE INDEX page_links_by_record ON page_links (record);
CREATE TABLE shared (
    number BIGINT PRIMARY KEY, workspace BIGINT NOT NULL, id NAME NOT NULL, record NAME NOT NULL,
    visibility NAME NOT NULL, via NAME NOT NULL, UNIQUE (workspace, id));
CREATE INDEX shared_in_order ON shared (workspace, number);
CREATE INDEX shared_by_record ON shared (workspace, record);
CREATE TABLE handles (
    workspace BIGINT NOT NULL, handle NAME NOT NULL, number BIGINT NOT NULL,
    PRIMARY KEY (workspace, handle, number));
CREATE INDEX handles_by_event ON handles (number);
CREATE TABLE voided (
    workspace BIGINT NOT NULL, id NAME NOT NULL, everywhere BIGINT NOT NULL, PRIMARY KEY (workspace, id));
CREATE TABLE tombstones (
    workspace BIGINT NOT NULL, id NAME NOT NULL, visibility NAME NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (workspace, id));
CREATE TABLE settings (
    workspace BIGINT NOT NULL, name NAME NOT NULL, value TEXT NOT NULL, PRIMARY KEY (workspace, name));
CREATE TABLE runs (number BIGINT PRIMARY KEY, workspace BIGINT NOT NULL, started BIGINT NOT NULL, at BIGINT NOT NULL);

CREATE TABLE vectors (
    number SERIAL, record BIGINT NOT NULL UNIQUE, workspace BIGINT NOT NULL, model NAME NOT NULL,
    vector BYTEA NOT NULL, embedding HALFVEC NOT NULL);
CREATE INDEX vectors_by_model ON vectors (workspace, model, number);
CREATE TABLE places (
    path NAME PRIMARY KEY, workspace BIGINT NOT NULL, root TEXT NOT NULL, stamp TEXT NOT NULL,
    first_commit TEXT NOT NULL, remotes TEXT NOT NULL);
CREATE TABLE bookmarks (
    workspace BIGINT NOT NULL, name NAME NOT NULL, value TEXT NOT NULL, PRIMARY KEY (workspace, name));
CREATE TABLE jobs (
    number SERIAL, workspace BIGINT NOT NULL, kind NAME NOT NULL, key NAME NOT NULL,
    body TEXT NOT NULL, state NAME NOT NULL, attempts BIGINT NOT NULL, due BIGINT NOT NULL, claim NAME NOT NULL,
    error TEXT NOT NULL, queued_at BIGINT NOT NULL);
CREATE UNIQUE INDEX jobs_waiting ON jobs (workspace, kind, key) WHERE state = 'queued';
CREATE INDEX jobs_by_due ON jobs (state, due);
CREATE INDEX jobs_by_workspace ON jobs (workspace, state, due);

CREATE TABLE keys (id NAME PRIMARY KEY, digest BYTEA NOT NULL, body TEXT NOT NULL, revoked BIGINT);
CREATE TABLE grants (reader BIGINT NOT NULL, source BIGINT NOT NULL, PRIMARY KEY (reader, source));
CREATE TABLE passports (id TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE revocations (id TEXT PRIMARY KEY, at BIGINT NOT NULL);
CREATE TABLE audit (
    number SERIAL, at BIGINT NOT NULL, workspace BIGINT NOT NULL, actor NAME NOT NULL, credential NAME NOT NULL,
    action NAME NOT NULL, outcome NAME NOT NULL, subject NAME NOT NULL, times BIGINT NOT NULL);
CREATE TABLE replies (
    key NAME PRIMARY KEY, workspace BIGINT NOT NULL, request NAME NOT NULL, body TEXT, at BIGINT NOT NULL);
CREATE INDEX replies_by_workspace ON replies (workspace);
CREATE INDEX replies_by_time ON replies (at)
"""

# The terms have changed, and a record has a vector of each model while the store changes from one to another.
_M002_TERMS_AND_VECTORS = """
TRUNCATE lexical;
ALTER TABLE vectors DROP CONSTRAINT vectors_record_key, ADD UNIQUE (record, model)
"""

# The lexical index holds each term's records in chunks, and sketches take the place of pgvector's graph.
_M003_MANY_RECORDS_AND_WORKSPACES = """
DROP TABLE lexical;
CREATE TABLE lexical (
    term NAME NOT NULL, first BIGINT NOT NULL, distances BYTEA NOT NULL, PRIMARY KEY (term, first))
    WITH (fillfactor = 85);
ALTER TABLE vectors DROP COLUMN embedding;
CREATE INDEX documents_by_id ON records (id) WHERE kind = 'document';
CREATE INDEX documents_by_key ON records (key) WHERE kind = 'document';
DROP INDEX jobs_by_due;
CREATE INDEX jobs_by_kind ON jobs (kind, state, due, number)
"""

STEPS = (_M001_INITIAL, _M002_TERMS_AND_VECTORS, _M003_MANY_RECORDS_AND_WORKSPACES)
_REINDEXING = (_M003_MANY_RECORDS_AND_WORKSPACES,)  # after these, the empty lexical index is filled
_TYPES = {
    " NAME": ' TEXT COLLATE "C"',  # text that sorts by its bytes, as in SQLite
    " SERIAL": " BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY",
    " HALFVEC": " BYTEA",  # a later step drops that column, so a new store needs no pgvector
}


def migrate(connection: Connection, name: str, steps: Sequence[str]) -> None:
    """Apply what is missing, each step in one transaction with its number. Processes may race to do so."""
    while _version(connection, name, steps) < len(steps):
        with connection.transaction():
            connection.execute(_LOCK)
            done = _version(connection, name, steps)
            if done == len(steps):
                return
            if not done:
                _prepare(connection, name)
            step = steps[done]
            for short, full in _TYPES.items():
                step = step.replace(short, full)
            connection.execute(step.encode())
            if steps[done] in _REINDEXING:
                session = PostgresSession(connection, Caches())
                projections.reindex(session)
                session.finish()
            connection.execute("UPDATE format SET version = %s", (done + 1,))


def _version(connection: Connection, name: str, steps: Sequence[str]) -> int:
    listed = "SELECT FROM pg_tables WHERE schemaname = %s AND tablename = 'format'"
    if not connection.execute(listed, (SCHEMA,)).rowcount:
        return 0
    [(found,)] = connection.execute("SELECT version FROM format").fetchall()
    if found > len(steps):
        raise StoreError(
            f"{name} was written by a newer Rotulus (format {found}; this one reads up to {len(steps)}).",
            hint="Upgrade Rotulus. The store was not changed.",
        )
    return int(found)


def _prepare(connection: Connection, name: str) -> None:
    if connection.execute("SHOW server_encoding").fetchall() != [("UTF8",)]:
        raise StoreError(f"{name} is not in UTF-8.", hint="Create a database with ENCODING 'UTF8'.")
    connection.execute(f"CREATE SCHEMA IF NOT EXISTS {SCHEMA}")
    connection.execute("CREATE TABLE format (version INTEGER NOT NULL); INSERT INTO format VALUES (0)")
