"""The loop that runs all background work, in a thread of its own or as the body of the detached worker.

Its tasks live in memory. Work that must survive the process is a job in the store's queue (`runner.queue`), and a
task calls `runner.work` to do it.
"""

import heapq
import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import NamedTuple

# Exit handlers run in reverse order, so importing it here puts its own after those that close a scheduler.
from rotulus.core.jobs import native_calls  # noqa: F401

PAUSE_AFTER_ERROR_SECONDS = 3.0

Work = Callable[[], object]
Step = Callable[[], float | None]  # returns the seconds until it runs again, or None when it is finished


class _Task(NamedTuple):
    due: float
    number: int  # keeps tasks that are due together in the order in which they came
    work: Work
    key: Hashable
    repeats: bool


class Scheduler:
    """Runs tasks one at a time, in the order in which they are due. Its thread exists only while it has tasks.

    An error from a task goes to `on_error`, and the other tasks still run. Without `on_error` it ends the loop.
    """

    def __init__(self, name: str, on_error: Callable[[Exception], None] | None = None) -> None:
        self._name, self._on_error = name, on_error
        self._changed = threading.Condition()
        self._waiting: list[_Task] = []  # a heap
        self._running: _Task | None = None
        self._unfinished = Counter[Hashable]()  # waiting and running tasks, by key
        self._numbers = itertools.count()
        self._thread: threading.Thread | None = None
        self._closing = self._closed = False

    def submit(self, work: Work, *, key: Hashable = None, delay: float = 0) -> bool:
        """Run `work` once. False if the scheduler is closed."""
        with self._changed:
            if self._closed:
                return False
            self._add(work, key, delay, repeats=False)
            self._start_thread()
            return True

    def submit_unless_waiting(self, work: Work, *, key: Hashable, delay: float = 0) -> None:
        """For work that catches up on everything: one run that has not started yet serves every caller."""
        with self._changed:
            is_running = self._running is not None and self._running.key == key
            if self._unfinished[key] <= (1 if is_running else 0):
                self.submit(work, key=key, delay=delay)

    def repeat(self, step: Step, *, delay: float = 0) -> None:
        """Run `step` until it returns None or the scheduler closes. After an error it runs again, after a pause."""
        with self._changed:
            if not self._closing:
                self._add(step, None, delay, repeats=True)
                self._start_thread()

    def repeat_here(self, step: Step) -> None:
        """Like `repeat`, but in the calling thread. It returns when no task is left."""
        with self._changed:
            self._add(step, None, 0, repeats=True)
            self._thread = threading.current_thread()
        self._loop()

    def unfinished(self) -> int:
        with self._changed:
            return len(self._waiting) + (self._running is not None)

    def wait(self, key: Hashable, seconds: float | None = None) -> bool:
        """Wait for the tasks with this key, so that a caller reads what they write. False if time ran out."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._unfinished[key], seconds)

    def close(self, seconds: float | None = None) -> list[Work]:
        """Stop repeating, and run what was submitted without further delay. Returns what was not finished in time."""
        with self._changed:
            self._closing = True
            self._unfinished -= Counter(task.key for task in self._waiting if task.repeats)
            self._waiting = sorted(task for task in self._waiting if not task.repeats)
            self._changed.notify_all()
            if has_no_thread := not self._has_thread():
                self._thread = threading.current_thread()
        if has_no_thread:
            self._loop()
        with self._changed:
            self._changed.wait_for(lambda: not self.unfinished(), seconds)
            self._closed = True
            left = ([self._running] if self._running else []) + sorted(self._waiting)
            self._unfinished -= Counter(task.key for task in self._waiting)
            self._waiting = []
            return [task.work for task in left]

    def _add(self, work: Work, key: Hashable, delay: float, *, repeats: bool) -> None:
        heapq.heappush(self._waiting, _Task(time.monotonic() + delay, next(self._numbers), work, key, repeats))
        self._unfinished[key] += 1
        self._changed.notify_all()

    def _has_thread(self) -> bool:
        return self._thread is not None and self._thread.is_alive()  # after a fork, it is not alive in the child

    def _start_thread(self) -> None:
        if not self._has_thread():
            self._thread = threading.Thread(target=self._loop, name=f"rotulus-{self._name}", daemon=True)
            with suppress(RuntimeError):  # no thread starts while the interpreter ends; `close` then runs the tasks
                self._thread.start()

    def _loop(self) -> None:
        while task := self._next_task():
            again: object = None
            try:
                again = task.work()
            except Exception as error:
                if self._on_error is None:
                    raise
                self._on_error(error)
                again = PAUSE_AFTER_ERROR_SECONDS
            finally:
                self._finish(task, again)

    def _next_task(self) -> _Task | None:
        with self._changed:
            while self._waiting:
                seconds = self._waiting[0].due - time.monotonic()
                if seconds <= 0 or self._closing:
                    self._running = heapq.heappop(self._waiting)
                    return self._running
                self._changed.wait(seconds)
            self._thread = None
            return None

    def _finish(self, task: _Task, again: object) -> None:
        with self._changed:
            if task.repeats and isinstance(again, int | float) and not self._closing:
                self._add(task.work, task.key, again, repeats=True)
            self._running = None
            self._unfinished[task.key] -= 1
            if not self._unfinished[task.key]:
                del self._unfinished[task.key]
            self._changed.notify_all()
