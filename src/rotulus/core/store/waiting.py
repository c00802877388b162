"""How long this thread's writes wait for the write lock. A write that only serves a read gives up almost at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rotulus.core.values.errors import StoreError

BRIEF_WAIT_SECONDS = 0.05
ORDINARY_WRITE_SECONDS = 0.5  # for a write that makes the answer better, and so is worth letting another one finish
_thread = threading.local()


class Busy(StoreError):
    """Another writer has the lock, and this write was told not to wait for it."""

    def __init__(self) -> None:
        super().__init__("Another process is writing to the store.", hint="Try again when that has finished.")


@contextmanager
def at_most(seconds: float) -> Iterator[None]:
    """Within the block, a write raises `Busy` if it does not get the lock in this time."""
    outer = limit()
    _thread.seconds = seconds if outer is None else min(seconds, outer)
    try:
        yield
    finally:
        _thread.seconds = outer


def limit() -> float | None:
    """The time that `at_most` allows. None outside it."""
    seconds: float | None = getattr(_thread, "seconds", None)
    return seconds
