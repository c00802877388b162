"""Showing long work on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from rotulus.core.engine import Progress

if TYPE_CHECKING:
    from rich.progress import Progress as Bars

_BAR_AFTER_SECONDS = 0.5
_LINE_EVERY_SECONDS = 5.0


@contextmanager
def on_terminal() -> Iterator[Progress]:
    with ExitStack() as stack:
        yield _Bar(stack).show if sys.stderr.isatty() else _Lines().show


class _Bar:
    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._started = stack, time.monotonic()
        self._bars: Bars | None = None

    def show(self, task: str, done: int, total: int) -> None:
        if self._bars is None:
            if time.monotonic() - self._started < _BAR_AFTER_SECONDS:
                return
            from rich.console import Console
            from rich.progress import Progress as Bars

            self._bars = self._stack.enter_context(
                Bars(console=Console(stderr=True), transient=True, redirect_stdout=False)
            )
            self._bars.add_task(task)
        self._bars.update(self._bars.task_ids[0], description=task, completed=done, total=total or None)


class _Lines:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def show(self, task: str, done: int, total: int) -> None:
        if (done or not total) and time.monotonic() - self._last >= _LINE_EVERY_SECONDS:
            self._last = time.monotonic()
            print(f"{task}: {done / total:.0%}" if total else f"{task}...", file=sys.stderr)
