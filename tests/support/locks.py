"""Holding the store's write lock, as another process does."""

import os
import threading
from contextlib import closing, contextmanager
from unittest import mock

from rotulus.core.store import waiting
from rotulus.core.store.backend import EVERY_WORKSPACE
from rotulus.core.store.sqlite.backend import SqliteBackend


@contextmanager
def locked(home):
    """Any write that would wait for the lock with no limit fails the test, except a server's background work."""
    if url := os.environ.get("ROTULUS_DATABASE_URL"):
        from rotulus.core.store.postgres.backend import PostgresBackend

        other = PostgresBackend(url)
    else:
        other = SqliteBackend(str(home / "rotulus.db"))
    waited, write = [], type(other).write

    def watched(self, *arguments, **options):
        is_the_store = url or self._path == other._path
        if is_the_store and waiting.limit() is None:
            thread = threading.current_thread().name
            if thread.startswith("rotulus-") and thread != "rotulus-learn":  # closing a Memory waits for that one
                raise waiting.Busy
            waited.append(AssertionError("A write would have waited."))
            raise waited[-1]
        return write(self, *arguments, **options)

    with closing(other), other.write(EVERY_WORKSPACE), mock.patch.object(type(other), "write", watched):
        yield
    if waited:
        raise waited[0]
