"""Ridding PostgreSQL's table files and statistics of erased text. Its write-ahead log is the server's to recycle."""

import time
from typing import Any

import psycopg
from psycopg import sql

# Those that can hold users' words. Rewriting `vectors` would rebuild its index, which takes minutes in a large store.
_TABLES = (
    *("payloads", "records", "bodies", "lexical", "evidence", "tags", "mentions", "pages", "page_links"),
    *("handles", "settings", "workspaces", "bookmarks", "jobs", "replies"),
)
_RETRY_SECONDS = 0.05
# VACUUM keeps a deleted row for as long as any transaction began before the deletion.
_IS_SEEN_BY_NONE = """
SELECT pg_snapshot_xmin(pg_current_snapshot()) > %(mark)s::xid8 AND NOT EXISTS (
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()
    AND backend_type = 'client backend' AND age(backend_xmin) >= age(%(mark)s::xid8::xid))
"""
_IS_OWNER = "SELECT bool_and(pg_has_role(relowner, 'USAGE')) FROM pg_class WHERE oid = ANY (%s::regclass[])"
_SAMPLED_COLUMNS = """
SELECT a.attname, format_type(a.atttypid, a.atttypmod), c.collname
FROM pg_attribute a JOIN pg_stats s ON s.attname = a.attname LEFT JOIN pg_collation c ON c.oid = a.attcollation
WHERE a.attrelid = %(table)s::text::regclass AND s.tablename = %(table)s::text AND s.schemaname = current_schema()
AND a.atttypid IN ('text'::regtype, 'name'::regtype, 'tsvector'::regtype)
"""


def rewrite_tables(connection: psycopg.Connection[Any], wait_seconds: float) -> bool:
    """False if another's long transaction is in the way. Each table is locked, even to readers, while it is copied."""
    if not _value(connection, _IS_OWNER, [list(_TABLES)]):
        return False  # VACUUM would skip the tables without an error
    if not _outlast_readers(connection, wait_seconds):
        return False
    usual_wait = _value(connection, "SHOW lock_timeout")
    connection.execute("SELECT set_config('lock_timeout', %s, false)", [str(max(int(wait_seconds * 1000), 1))])
    try:
        for table in _TABLES:
            connection.execute(sql.SQL("VACUUM (FULL, ANALYZE) {}").format(sql.Identifier(table)))
            _drop_statistics_if_empty(connection, table)
        # The replaced samples are dead rows of the catalogue. Only the database's owner can rewrite that.
        if _outlast_readers(connection, wait_seconds):
            connection.execute("VACUUM FULL pg_catalog.pg_statistic")
    except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
        return False
    finally:
        connection.execute("SELECT set_config('lock_timeout', %s, false)", [usual_wait])
    return True


def _outlast_readers(connection: psycopg.Connection[Any], wait_seconds: float) -> bool:
    mark, deadline = _value(connection, "SELECT pg_current_xact_id()::text"), time.monotonic() + wait_seconds
    while not _value(connection, _IS_SEEN_BY_NONE, {"mark": mark}):
        if time.monotonic() > deadline:
            return False
        time.sleep(_RETRY_SECONDS)
    return True


def _drop_statistics_if_empty(connection: psycopg.Connection[Any], table: str) -> None:
    """ANALYZE leaves the old samples of a table that is now empty. Setting a column's type anew drops them."""
    name = sql.Identifier(table)
    if connection.execute(sql.SQL("SELECT 1 FROM {} LIMIT 1").format(name)).fetchone():
        return
    for column, type_name, collation in connection.execute(_SAMPLED_COLUMNS, {"table": table}).fetchall():
        collate = sql.SQL("COLLATE {}").format(sql.Identifier(collation)) if collation else sql.SQL("")
        change = sql.SQL("ALTER TABLE {} ALTER {} TYPE {} {}")
        connection.execute(change.format(name, sql.Identifier(column), sql.SQL(type_name), collate))


def _value(connection: psycopg.Connection[Any], query: str, values: Any = None) -> Any:
    return connection.execute(query, values).fetchall()[0][0]
