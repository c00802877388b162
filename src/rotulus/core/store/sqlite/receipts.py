"""Noticing that the store has lost acknowledged writes, which nothing inside it could show.

The store counts its flushed commits, and a small file beside it, the receipt, repeats the count after each. The
receipt can lag, and can be ahead only if the store has gone back.
"""

import os
import zlib
from contextlib import suppress

from rotulus.core.store.backend import LOST_WRITES, Session

FILE = "rotulus.receipt"
_COUNT = "commits"
_BYTES = 128  # of one size, so that it is overwritten in place


def path_beside(store: str) -> str:
    return os.path.join(os.path.dirname(store), FILE)


def read(path: str) -> tuple[str, int]:
    """The store's id and its count. A receipt that is missing or half written proves nothing, and counts 0."""
    with suppress(OSError, ValueError), open(path, "rb", buffering=0) as file:
        device, count, checksum = file.read(_BYTES).split()
        if zlib.crc32(device + count) == int(checksum):
            return device.decode(), int(count)
    return "", 0


def write(path: str, device: str, count: int) -> None:
    line = f"{device} {count} {zlib.crc32(f'{device}{count}'.encode())}".ljust(_BYTES - 1) + "\n"
    with suppress(OSError), open(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600), "wb", buffering=0) as file:
        file.write(line.encode())


def compare(session: Session, receipt: tuple[str, int]) -> tuple[int, int]:
    """The count of commits that were acknowledged, and how many of them the store lacks.

    Read the receipt before the transaction begins, or under its write lock.
    """
    sql = "SELECT name, value FROM meta WHERE name IN ('device', ?, ?)"
    held = dict[str, str](session.rows(sql, (_COUNT, LOST_WRITES)))
    count, lost = (int(text) if str(text := held.get(name, "")).isdecimal() else 0 for name in (_COUNT, LOST_WRITES))
    device, acknowledged = receipt
    if acknowledged <= count:
        return count, lost
    # A store that has lost everything starts again with a new id. One with another id and content was put here.
    if device != held.get("device") and session.rows("SELECT 1 FROM workspaces LIMIT 1"):
        return count, lost
    return acknowledged, lost + acknowledged - count


def note_loss(session: Session, lost: int) -> None:
    """Keep the loss in the store, where later commits do not hide it."""
    session.run("REPLACE INTO meta VALUES (?, ?)", (LOST_WRITES, str(lost)))


def note_commit(session: Session, count: int) -> str:
    """Store the count, and return the store's id."""
    session.run("REPLACE INTO meta VALUES (?, ?)", (_COUNT, str(count)))
    return next((str(value) for (value,) in session.rows("SELECT value FROM meta WHERE name = 'device'")), "")
