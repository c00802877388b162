"""Ridding SQLite's files of erased text, which lingers in old index segments, in unused space and in the log."""

import sqlite3
import subprocess
import sys
import time

from rotulus.core.store.sqlite import scrub

REWRITTEN_BYTES_MAX = 16_000_000  # a store that holds no more than this is rewritten, which also shrinks its file
_MERGED_PAGES_PER_STEP = 50


def purge(connection: sqlite3.Connection, path: str, seconds: float, *, is_encrypted: bool) -> bool:
    """False if another's long read is in the way for more than `seconds`."""
    _merge_index(connection)
    outcome = scrub.UNSUITABLE
    if path and sys.executable and not is_encrypted and _used_bytes(connection) > REWRITTEN_BYTES_MAX:
        command = [sys.executable, "-I", "-S", scrub.__file__, path, str(seconds)]
        outcome = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode
    if outcome == scrub.BLOCKED:
        return False
    if outcome != scrub.DONE:
        connection.execute("VACUUM")
    return _empty_log(connection, seconds)


def _merge_index(connection: sqlite3.Connection) -> None:
    """Merge the lexical index into one segment, which drops deleted terms, in many short transactions."""

    def merge(pages: int) -> bool:
        before = connection.total_changes
        connection.execute("INSERT INTO lexical (lexical, rank) VALUES ('merge', ?)", (pages,))
        return connection.total_changes - before > 1

    pages = -_MERGED_PAGES_PER_STEP  # a negative count starts a merge of all segments, and a positive one continues it
    while True:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            if pages < 0:  # otherwise three new segments of another writer would stall it
                connection.execute("INSERT INTO lexical (lexical, rank) VALUES ('usermerge', 2)")
            merge(pages)
            pages = _MERGED_PAGES_PER_STEP
            if not merge(pages):
                return
        time.sleep(scrub.PAUSE_SECONDS)


def _used_bytes(connection: sqlite3.Connection) -> int:
    pages, free, size = (
        connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return (int(pages) - int(free)) * int(size)


def _empty_log(connection: sqlite3.Connection, seconds: float) -> bool:
    [usual] = connection.execute("PRAGMA busy_timeout").fetchone()
    connection.execute("PRAGMA wal_checkpoint(PASSIVE)")  # writers wait only for the next one, so leave it little
    connection.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
    try:
        return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        connection.execute(f"PRAGMA busy_timeout = {usual}")
