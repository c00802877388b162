"""A program that zeroes the unused space in the pages of a live SQLite file: `scrub.py PATH SECONDS`.

`secure_delete` zeroes a deleted row. But when SQLite moves rows between pages it can leave an old copy between a page's
cell pointers and its cells (https://sqlite.org/fileformat.html#b_tree_pages). Only VACUUM removes that, and writers
wait for all of it. This looks for such pages with no lock, and holds the write lock only to zero a few at a time.

It is a process of its own, because closing a descriptor of the file drops all of that process's locks on it.
"""

import os
import sqlite3
import sys
import time
from contextlib import closing
from typing import BinaryIO

DONE, BLOCKED, UNSUITABLE = 0, 3, 4
PAUSE_SECONDS = 0.03  # between steps: longer than a waiting writer sleeps between its tries
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}  # of a b-tree page, by its first byte
_PAGES_MAX = 1 << 24  # other pages start with a page's number, whose first byte is 0 below this
_PAGES_PER_STEP = 1000
_CHECKPOINT_TRIES = 10
_RESERVED_BYTES_AT = 20


class Scrubber:
    def __init__(self, file: BinaryIO, writer: sqlite3.Connection, other: sqlite3.Connection, seconds: float) -> None:
        self._file, self._writer, self._other, self._seconds = file, writer, other, seconds
        self._page_bytes = self._pragma("page_size")

    def run(self) -> int:
        self._file.seek(_RESERVED_BYTES_AT)
        if self._file.read(1) != b"\0" or self._pragma("auto_vacuum") or self._pragma("page_count") >= _PAGES_MAX:
            return UNSUITABLE
        # A writer can swap two pages' numbers while they are read, so they are read twice.
        for _ in range(2):
            if not self._zero([]):
                return BLOCKED
            pages = [page for page in range(1, self._pragma("page_count")) if self._leftovers(page)]
            for start in range(0, len(pages), _PAGES_PER_STEP):
                if not self._zero(pages[start : start + _PAGES_PER_STEP]):
                    return BLOCKED
                os.fsync(self._file.fileno())
                time.sleep(PAUSE_SECONDS)
        return DONE

    def _leftovers(self, page: int) -> range:
        """The file offsets of the page's unused space, if that is not all zeros."""
        offset = self._file.seek(page * self._page_bytes)
        data = self._file.read(self._page_bytes)
        if len(data) < self._page_bytes or data[0] not in _HEADER_BYTES:
            return range(0)
        start = _HEADER_BYTES[data[0]] + 2 * int.from_bytes(data[3:5])
        end = int.from_bytes(data[5:7]) or 65536
        if not start < end <= self._page_bytes or data.count(0, start, end) == end - start:
            return range(0)
        return range(offset + start, offset + end)

    def _zero(self, pages: list[int]) -> bool:
        """False if a long read keeps the log from being copied into the file."""
        deadline = time.monotonic() + self._seconds
        while time.monotonic() < deadline:
            self._other.execute("PRAGMA wal_checkpoint(PASSIVE)")  # so that little is left to copy under the lock
            with self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                # With the write lock held and the whole log copied, no other process has anything to write to the file.
                if self._is_log_copied():
                    for page in pages:
                        if unused := self._leftovers(page):
                            self._file.seek(unused.start)
                            self._file.write(bytes(len(unused)))
                    # Any commit makes other connections drop their cached pages, which they could otherwise write back.
                    self._writer.execute(f"PRAGMA user_version = {self._pragma('user_version')}")
                    return True
            time.sleep(PAUSE_SECONDS)
        return False

    def _is_log_copied(self) -> bool:
        for _ in range(_CHECKPOINT_TRIES):
            is_busy, logged, copied = self._other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            if not is_busy and logged == copied >= 0:
                return True
            time.sleep(0.003)
        return False

    def _pragma(self, name: str) -> int:
        return int(self._writer.execute(f"PRAGMA {name}").fetchone()[0])


def main(path: str, seconds: float) -> int:
    with (
        open(path, "r+b", buffering=0) as file,  # first, so that it is closed after the connections
        closing(sqlite3.connect(path, timeout=seconds, isolation_level=None)) as writer,
        closing(sqlite3.connect(path, timeout=seconds, isolation_level=None)) as other,
    ):
        other.execute("PRAGMA user_version")  # opens the log
        try:
            return Scrubber(file, writer, other, seconds).run()
        except sqlite3.OperationalError:
            return BLOCKED


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], float(sys.argv[2])))
