"""The store's file: its driver, plain or encrypting, and the lock under which it can be replaced."""

import os
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rotulus.core import extras
from rotulus.core.values.errors import StoreError

RECOVERY = (
    "Run `rotulus restore FOLDER` on a backup. With none, rename the file: `rotulus crystallize` then learns from git"
    " and transcripts anew."
)


class Unreadable(StoreError):
    """The file is damaged, or is not a database under this key."""


def driver(key: bytes | None) -> Any:
    if key is None:
        return sqlite3
    try:
        from sqlcipher3 import dbapi2
    except ImportError as error:
        hint = extras.how_to_install("encrypt")
        raise StoreError("An encrypted store needs SQLCipher, which is not installed.", hint=hint) from error
    return dbapi2


def connect(path: str, key: bytes | None, wait: float) -> sqlite3.Connection:
    connection: sqlite3.Connection = driver(key).connect(
        path, timeout=wait, isolation_level=None, check_same_thread=False
    )
    if key is not None:
        connection.execute("PRAGMA cipher_log_level = NONE")
        connection.execute(f"PRAGMA key = \"x'{key.hex()}'\"")
        connection.execute("PRAGMA cipher_compatibility = 4")
        connection.execute("PRAGMA temp_store = MEMORY")  # temporary files are not encrypted
    connection.execute("PRAGMA secure_delete = ON")
    return connection


def hold(folder: str, wait: float, *, alone: bool = False) -> Callable[[], None]:
    """Take a shared lock on the store until the result is called. Replacing the file needs it `alone`.

    Windows needs no lock: it does not let an open file be replaced.
    """
    if sys.platform == "win32":
        return lambda: None
    import fcntl

    try:
        descriptor, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + wait
    except OSError:
        return lambda: None
    while True:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() < deadline:
                time.sleep(0.02)
                continue
            os.close(descriptor)
            if alone:
                hint = "Stop `rotulus serve` and the agents that run `rotulus mcp`. Nothing was changed."
                raise StoreError(f"Another process has the store in {folder} open.", hint=hint) from None
            raise StoreError(f"The store in {folder} is being converted.", hint="Try again later.") from None
        except OSError:  # a network's file system may have no such locks
            pass
        return lambda: os.close(descriptor)


def create_private(path: str, receipt: str = "") -> None:
    """SQLite gives its log files the mode of the database, so they are private too. An earlier receipt is removed."""
    # An existing file is left unopened: closing any descriptor of it would drop this process's locks on it.
    if os.path.exists(path):
        return
    from rotulus.core.io.atomic_files import make_folder

    try:
        make_folder(os.path.dirname(path), 0o700)
        with suppress(FileNotFoundError):
            os.remove(receipt)
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        if not os.path.exists(path):
            message = f"The store {path} cannot be created: {error.strerror}."
            raise StoreError(message, hint="Set ROTULUS_HOME to a folder that you can write to.") from error


def remove(path: str) -> None:
    """Delete a database that no one has open, with its logs."""
    for name in (f"{path}-wal", f"{path}-shm", f"{path}-journal", path):
        if os.path.lexists(name):
            os.remove(name)
