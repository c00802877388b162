"""Keeping background threads out of C++ libraries while the interpreter ends.

Python ends a daemon thread by unwinding its stack. Inside ONNX Runtime or RE2, that aborts the process.
"""

import atexit
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_changed = threading.Condition()
_inside: list[threading.Thread] = []
_ending = threading.Event()


@contextmanager
def finished_before_exit() -> Iterator[None]:
    """The process waits for this block before it ends. A daemon thread that comes later ends here, silently."""
    thread = threading.current_thread()
    if not thread.daemon:  # the interpreter waits for those
        yield
        return
    with _changed:
        if _ending.is_set():
            raise SystemExit
        _inside.append(thread)
    try:
        yield
    finally:
        with _changed:
            _inside.remove(thread)
            _changed.notify_all()


@atexit.register
def _wait_for_threads() -> None:
    with _changed:
        _ending.set()
        _changed.wait_for(lambda: not any(thread.is_alive() for thread in _inside))  # after a fork, none is alive
