"""The store as one SQLite file, which many threads and processes use at once."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rotulus.model.errors import StoreError
from rotulus.store.backend import Session
from rotulus.store.sqlite import migrations
from rotulus.store.sqlite.session import SqliteSession

if TYPE_CHECKING:
    from rotulus.store.sqlite.sketches import Shelf

LOCK_WAIT_SECONDS_MAX = 120.0
PURGE_WAIT_SECONDS_MAX = 5.0
_CACHE_KIB = 24_000  # for each connection, and filled only as pages are read
_LOG_PAGES = 4000  # a checkpoint waits for the disk twice, so it is made four times less often than SQLite would

_HINTS = {
    "SQLITE_BUSY": "Another process is writing to it. Try again when that has finished.",
    "SQLITE_FULL": "Free some disk space, then try again.",
    "SQLITE_READONLY": "Make its folder writable, or set ROTULUS_HOME to another.",
    "SQLITE_CANTOPEN": "Check the folder's permissions, or set ROTULUS_HOME to another.",
    "SQLITE_NOTADB": "It is damaged: restore a copy, or move it aside and run `rotulus crystallize` again.",
    "SQLITE_CORRUPT": "It is damaged: restore a copy, or move it aside and run `rotulus crystallize` again.",
}


class SqliteBackend:
    """With no path, an empty store that vanishes when it is closed, for one thread."""

    def __init__(
        self, path: str = "", *, wait: float = LOCK_WAIT_SECONDS_MAX, steps: Sequence[str] = migrations.STEPS
    ) -> None:
        self._path, self._wait = path, wait
        self._writing = threading.Lock()  # threads queue here, where SQLite would have them sleep and poll
        self._idle: list[sqlite3.Connection] = []
        self._closed = False
        self._shelf: Shelf = {}
        if path:
            _create_private(path)
        try:
            with self._connection() as connection:
                migrations.version(connection, path, steps)
                self._use_write_ahead_log(connection)
                migrations.migrate(connection, path, steps)
        except StoreError:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._connection() as connection, connection:
            connection.execute("BEGIN")
            yield SqliteSession(connection, self._shelf)

    @contextmanager
    def write(self, workspace: int) -> Iterator[Session]:
        with self._writing, self._connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield SqliteSession(connection, {})  # what a write sees may be rolled back, so it is not kept

    def purge(self) -> bool:
        # Deleted words linger in old index segments, in free and half-empty pages, and in the write-ahead log.
        with self._writing, self._connection() as connection:
            connection.execute("INSERT INTO lexical (lexical) VALUES ('optimize')")
            connection.execute("VACUUM")
            connection.execute(f"PRAGMA busy_timeout = {int(min(self._wait, PURGE_WAIT_SECONDS_MAX) * 1000)}")
            blocked = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            connection.execute(f"PRAGMA busy_timeout = {int(self._wait * 1000)}")
        return not blocked

    def faults(self) -> list[str]:
        with self._connection() as connection:
            return [line for (line,) in connection.execute("PRAGMA quick_check(10)") if line != "ok"]

    def rehearsal(self) -> "SqliteBackend":
        copy = SqliteBackend()
        with self._connection() as source, copy._connection() as target:
            source.backup(target)
        return copy

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection, and translate what goes wrong with it."""
        if self._closed:
            raise StoreError("The store has been closed.", hint="Open it again.")
        connection = None
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = sqlite3.connect(self._path, self._wait, isolation_level=None, check_same_thread=False)
                connection.execute("PRAGMA synchronous = NORMAL")
                connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
                connection.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
            yield connection
        except sqlite3.Error as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            hint = _HINTS.get(code, "Run `rotulus verify`.")
            raise StoreError(f"The store {self._path} cannot be used: {error}.", hint=hint) from error
        finally:
            if connection and self._closed:
                connection.close()
            elif connection:
                self._idle.append(connection)

    def _use_write_ahead_log(self, connection: sqlite3.Connection) -> None:
        # SQLite does not wait for this lock by itself, and processes that create a store together compete for it.
        deadline = time.monotonic() + self._wait
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def _create_private(path: str) -> None:
    """SQLite gives its log files the mode of the database, so they are private too."""
    # An existing file is left unopened: closing any descriptor of it would drop this process's locks on it.
    if os.path.exists(path):
        return
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        if not os.path.exists(path):
            message = f"The store {path} cannot be created: {error.strerror}."
            raise StoreError(message, hint="Set ROTULUS_HOME to a folder that you can write to.") from error
