"""Ridding PostgreSQL's table files and statistics of erased text. Its write-ahead log is the server's to recycle."""

import time
from contextlib import suppress
from typing import Any

import psycopg
from psycopg import sql

from rotulus.core.store.postgres.rewrite import Blocked, Rewriter
from rotulus.core.store.postgres.session import LOCKS

VACUUMED_BYTES_MAX = 1_000_000  # a table up to this size is locked while it is copied, which is over sooner
# Those that can hold users' words, or vectors made of them.
_TABLES = (
    *("payloads", "records", "bodies", "lexical", "evidence", "tags", "mentions", "pages", "page_links"),
    *("handles", "settings", "workspaces", "bookmarks", "jobs", "replies", "vectors"),
)
_RETRY_SECONDS = 0.05
_PURGING = f"{LOCKS}, -3"
_IS_OWNER = "SELECT bool_and(pg_has_role(relowner, 'USAGE')) FROM pg_class WHERE oid = ANY (%s::regclass[])"
_SAMPLED_COLUMNS = """
SELECT a.attname, format_type(a.atttypid, a.atttypmod), c.collname
FROM pg_attribute a JOIN pg_stats s ON s.attname = a.attname LEFT JOIN pg_collation c ON c.oid = a.attcollation
WHERE a.attrelid = %(table)s::text::regclass AND s.tablename = %(table)s::text AND s.schemaname = current_schema()
AND a.atttypid IN ('text'::regtype, 'name'::regtype, 'tsvector'::regtype)
"""


def rewrite_tables(connection: psycopg.Connection[Any], wait_seconds: float) -> bool:
    """False if another's long transaction, or another long purge, is in the way."""
    rewriter = Rewriter(connection, wait_seconds)
    if not rewriter.value(_IS_OWNER, [list(_TABLES)]):
        return False  # VACUUM would skip the tables without an error
    deadline = time.monotonic() + wait_seconds
    # Waiting inside the database would keep a snapshot, for which the other purge waits in turn.
    while not rewriter.value(f"SELECT pg_try_advisory_lock({_PURGING})"):
        if time.monotonic() > deadline:
            return False
        time.sleep(_RETRY_SECONDS)
    try:
        _rewrite(connection, rewriter)
    except (Blocked, psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
        return False
    except psycopg.errors.DiskFull:
        with suppress(Blocked, psycopg.Error):
            rewriter.clean_up()  # or the unfinished copy would keep the disk full
        raise
    finally:
        if not connection.closed:
            rewriter.value(f"SELECT pg_advisory_unlock({_PURGING})")
    return True


def _rewrite(connection: psycopg.Connection[Any], rewriter: Rewriter) -> None:
    rewriter.outlast_transactions(anywhere=True)
    rewriter.clean_up()
    for table in _TABLES:
        size = rewriter.value("SELECT pg_total_relation_size(%s::regclass)", [table])
        if size > VACUUMED_BYTES_MAX and rewriter.can_copy(table):
            rewriter.copy(table)
        else:
            rewriter.vacuum(table)
            _drop_statistics_if_empty(connection, table)
    # The replaced samples are dead rows of the catalogue. Only the database's owner can rewrite that.
    rewriter.outlast_transactions(anywhere=True)
    rewriter.vacuum("pg_catalog.pg_statistic")


def _drop_statistics_if_empty(connection: psycopg.Connection[Any], table: str) -> None:
    """ANALYZE leaves the old samples of a table that is now empty. Setting a column's type anew drops them."""
    name = sql.Identifier(table)
    if connection.execute(sql.SQL("SELECT 1 FROM {} LIMIT 1").format(name)).fetchone():
        return
    for column, type_name, collation in connection.execute(_SAMPLED_COLUMNS, {"table": table}).fetchall():
        collate = sql.SQL("COLLATE {}").format(sql.Identifier(collation)) if collation else sql.SQL("")
        change = sql.SQL("ALTER TABLE {} ALTER {} TYPE {} {}")
        connection.execute(change.format(name, sql.Identifier(column), sql.SQL(type_name), collate))
