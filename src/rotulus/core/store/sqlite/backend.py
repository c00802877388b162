"""The store as one SQLite file, which many threads and processes use at once."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rotulus.core.store import waiting
from rotulus.core.store.backend import Row, Session, telling
from rotulus.core.store.sqlite import files, migrations, receipts
from rotulus.core.store.sqlite.session import SqliteSession
from rotulus.core.values.errors import StoreError

if TYPE_CHECKING:
    from rotulus.core.store.sketches import SketchCache

LOCK_WAIT_SECONDS_MAX = 120.0
PURGE_WAIT_SECONDS_MAX = 5.0
_CACHE_KIB = 24_000  # for each connection, and filled only as pages are read
_LOG_PAGES = 4000  # a checkpoint waits for the disk twice, so it is made four times less often than SQLite would

_DAMAGED = f"It is damaged. {files.RECOVERY}"
_HINTS = {
    "SQLITE_BUSY": "Another process is writing to it. Try again when that has finished.",
    "SQLITE_FULL": "Free some disk space, then try again.",
    "SQLITE_IOERR": "Check that its disk works and has free space, then try again.",
    "SQLITE_READONLY": "Make its folder writable, or set ROTULUS_HOME to another.",
    "SQLITE_CANTOPEN": "Check its folder's permissions and free space, or set ROTULUS_HOME to another.",
    "SQLITE_NOTADB": f"{_DAMAGED} If it is encrypted and its keys file is gone, use `rotulus encrypt --recover`.",
    "SQLITE_CORRUPT": _DAMAGED,
}


class SqliteBackend:
    """With no path, an empty store that vanishes when it is closed, for one thread."""

    def __init__(
        self,
        path: str = "",
        *,
        wait: float = LOCK_WAIT_SECONDS_MAX,
        steps: Sequence[str] = migrations.STEPS,
        keys: Callable[[], Iterable[bytes | None]] = lambda: [None],
        is_held: bool = False,
        has_receipt: bool = False,
    ) -> None:
        """`keys` are tried in turn, None for a plain file. With `is_held`, the caller holds the file's folder.

        `has_receipt` is for the home folder's own store, and not for a copy.
        """
        self._receipt = receipts.path_beside(path) if has_receipt else ""
        self._path, self._wait, self._steps = path, wait, steps
        self.key: bytes | None = None
        self.on_wait: Callable[[], None] | None = None
        self._writing = threading.Lock()  # threads queue here, where SQLite would have them sleep and poll
        self._idle: list[sqlite3.Connection] = []
        self._closed = False
        self._sketches: SketchCache = {}
        self._releases: list[Callable[[], None]] = []
        if path:
            files.create_private(path, self._receipt)
            self._releases += [] if is_held else [files.hold(os.path.dirname(path), wait)]
        try:
            self._unlock(keys(), steps)
            with self._connection() as connection:
                self._use_write_ahead_log(connection)
                migrations.migrate(connection, path, steps)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._connection() as connection, connection:
            connection.execute("BEGIN")
            yield SqliteSession(connection, self._sketches)

    def query_once(self, sql: str) -> list[Row]:
        with self._connection() as connection:
            return connection.execute(sql).fetchall()

    @contextmanager
    def write(self, workspace: int, *, flush: bool = True) -> Iterator[Session]:
        with self._writer() as connection:
            connection.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
            session, device = SqliteSession(connection, {}), ""  # what a write sees may be rolled back: no cache
            with connection:
                with telling(self.on_wait):
                    connection.execute("BEGIN IMMEDIATE")
                if not (flush and self._receipt):
                    yield session
                    return
                changes = connection.total_changes
                count, lost = receipts.compare(session, receipts.read(self._receipt))
                if lost:
                    receipts.note_loss(session, lost)
                yield session
                if connection.total_changes != changes:
                    device = receipts.note_commit(session, count + 1)
            if device:
                receipts.write(self._receipt, device, count + 1)

    def lost_writes(self) -> int:
        receipt = receipts.read(self._receipt)
        with self.read() as session:
            return receipts.compare(session, receipt)[1]

    def purge(self) -> bool:
        from rotulus.core.store.sqlite.purge import purge

        if waiting.limit() is not None:
            with self.write(0, flush=False):  # raises if a writer is in the way
                pass
        with self._connection() as connection:
            connection.execute("PRAGMA synchronous = NORMAL")  # its last checkpoint flushes all its steps
            seconds = min(waiting.limit() or self._wait, PURGE_WAIT_SECONDS_MAX)
            return purge(connection, self._path, seconds, is_encrypted=self.key is not None)

    def faults(self) -> list[str]:
        with self._connection() as connection:
            found = [line for (line,) in connection.execute("PRAGMA integrity_check(10)") if line != "ok"]
            return found or [f"the column {name} is missing" for name in migrations.lacking(connection, self._steps)]

    def rehearsal(self) -> "SqliteBackend":
        copy = SqliteBackend(keys=lambda: [self.key])
        with self._connection() as source, copy._connection() as target:
            source.backup(target)
        return copy

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop().close()
        while self._releases:
            self._releases.pop()()

    def _unlock(self, keys: Iterable[bytes | None], steps: Sequence[str]) -> None:
        failure = StoreError(f"There is no key to {self._path}.")
        for self.key in keys:
            try:
                with self._connection() as connection:
                    migrations.version(connection, self._path, steps)
                return
            except files.Unreadable as error:
                failure = error
            while self._idle:
                self._idle.pop().close()
        raise failure

    @contextmanager
    def _writer(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection once it is this thread's turn to write."""
        limit = waiting.limit()
        if not self._writing.acquire(timeout=-1 if limit is None else limit):
            raise waiting.Busy
        try:
            with self._connection() as connection:
                if limit is None:
                    yield connection
                    return
                _wait_at_most(connection, limit)
                try:
                    yield connection
                except files.driver(self.key).OperationalError as error:
                    if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                        raise waiting.Busy from error
                    raise
                finally:
                    _wait_at_most(connection, self._wait)
        finally:
            self._writing.release()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection, and translate what goes wrong with it."""
        if self._closed:
            raise StoreError("The store has been closed.", hint="Open it again.")
        connection, failures = None, files.driver(self.key).Error
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = files.connect(self._path, self.key, self._wait)
                connection.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync stops at the drive's cache
                connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
                connection.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
            yield connection
        except failures as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            hint = _HINTS.get(code, "Run `rotulus doctor`.")
            kind = files.Unreadable if code in ("SQLITE_NOTADB", "SQLITE_CORRUPT") else StoreError
            raise kind(f"The store {self._path or 'as copied'} cannot be used: {error}.", hint=hint) from error
        except UnicodeDecodeError as error:  # the driver's, when SQLite's complaint quotes damaged bytes
            if not error.object.startswith(b"malformed database schema"):
                raise
            message = f"The store {self._path} cannot be used: its schema is malformed."
            raise files.Unreadable(message, hint=_DAMAGED) from error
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
            except files.driver(self.key).OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def _wait_at_most(connection: sqlite3.Connection, seconds: float) -> None:
    connection.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
