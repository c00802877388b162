"""Saving turns in the background, in order. What is pending is finished when the memory closes, or at exit."""

import atexit
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import cast
from weakref import WeakKeyDictionary

from rotulus.core.jobs.scheduler import Scheduler
from rotulus.core.values.errors import Unreachable
from rotulus.core.views import Turn
from rotulus.interfaces.api.target import Remote
from rotulus.interfaces.memory import WAITS_FOR_SAVES, Memory

PENDING_MAX = 10_000
FINISH_SECONDS_MAX = 30.0
_AFTER_REPLY_SECONDS = 0.003  # the caller gets its reply before saving competes for the interpreter


@dataclass(frozen=True)
class _Save:
    memory: Memory
    conversation: str
    turns: Sequence[Turn]
    report: Callable[[Exception], None]

    def __call__(self) -> None:
        try:
            self.memory.add_conversation(self.conversation, self.turns)
            self.memory._learn_now()
        except Exception as error:
            self.report(error)


class Saver:
    def __init__(self) -> None:
        self._scheduler = Scheduler("save")

    def put(
        self, memory: Memory, conversation: str, turns: Sequence[Turn], report: Callable[[Exception], None]
    ) -> None:
        save = _Save(memory, conversation, turns, report)
        if self._scheduler.unfinished() >= PENDING_MAX:
            report(Unreachable(f"{PENDING_MAX} saves are waiting."))
        elif not self._scheduler.submit(save, key=_workspace(memory), delay=_AFTER_REPLY_SECONDS):
            report(Unreachable("The memory is closed."))

    def wait_for(self, memory: Memory, seconds: float) -> bool:
        """Whether the workspace's saves all finished in time."""
        return self._scheduler.wait(_workspace(memory), seconds)

    def finish(self) -> None:
        for save in self._scheduler.close(FINISH_SECONDS_MAX):
            error = Unreachable(f"It was still waiting after {FINISH_SECONDS_MAX:g} seconds, at closing.")
            cast(_Save, save).report(error)


_savers, _lock = WeakKeyDictionary[ExitStack, Saver](), threading.Lock()


def of(memory: Memory) -> Saver:
    """There is one for each store or connection."""
    with _lock:
        if memory._shared not in _savers:
            _savers[memory._shared] = saver = Saver()
            memory._shared.callback(saver.finish)
            WAITS_FOR_SAVES[memory._shared] = lambda one: saver.wait_for(one, FINISH_SECONDS_MAX)
        return _savers[memory._shared]


def _workspace(memory: Memory) -> str | None:
    return memory._target.server.workspace if isinstance(memory._target, Remote) else memory._target.name


@atexit.register
def _finish_all() -> None:
    for saver in list(_savers.values()):
        saver.finish()
