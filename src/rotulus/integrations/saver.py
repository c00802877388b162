"""Saving turns behind the caller's back, in order. What is pending is finished when the memory closes, or at exit."""

import atexit
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rotulus.core.values.errors import Unreachable
from rotulus.core.views import Turn
from rotulus.interfaces.api.target import Remote
from rotulus.interfaces.memory import Memory

PENDING_MAX = 10_000
FINISH_SECONDS_MAX = 30.0
_AFTER_REPLY_SECONDS = 0.003  # the caller gets its reply before saving competes for the interpreter


class _Save(NamedTuple):
    memory: Memory
    conversation: str
    turns: Sequence[Turn]
    report: Callable[[Exception], None]


class Saver:
    """Its thread lives only while there is something to save."""

    def __init__(self) -> None:
        self._pending, self._by_workspace = deque[_Save](), Counter[str | None]()
        self._changed, self._is_closed = threading.Condition(), False

    def put(
        self, memory: Memory, conversation: str, turns: Sequence[Turn], report: Callable[[Exception], None]
    ) -> None:
        with self._changed:
            if is_taken := not self._is_closed and len(self._pending) < PENDING_MAX:
                self._pending.append(_Save(memory, conversation, turns, report))
                self._by_workspace[_workspace(memory)] += 1
                if len(self._pending) == 1:
                    threading.Thread(target=self._work, name="rotulus-save", daemon=True).start()
        if not is_taken:
            report(Unreachable("The memory is closed." if self._is_closed else f"{PENDING_MAX} saves are waiting."))

    def wait_for(self, memory: Memory, seconds: float) -> bool:
        """Whether the workspace's saves were all over in time."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._by_workspace[_workspace(memory)], seconds)

    def finish(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._pending, FINISH_SECONDS_MAX)
            self._is_closed, left = True, list(self._pending)
        for save in left:
            save.report(Unreachable(f"It was still waiting after {FINISH_SECONDS_MAX:g} seconds, at closing."))

    def _work(self) -> None:
        time.sleep(_AFTER_REPLY_SECONDS)
        while not self._is_closed:
            memory, conversation, turns, report = self._pending[0]
            try:
                memory.add_conversation(conversation, turns)
                memory._learn_now()
            except Exception as error:
                report(error)
            with self._changed:
                self._pending.popleft()
                self._by_workspace -= Counter([_workspace(memory)])
                self._changed.notify_all()
                if not self._pending:
                    return


_savers, _lock = WeakKeyDictionary[ExitStack, Saver](), threading.Lock()


def of(memory: Memory) -> Saver:
    """There is one for each store or connection."""
    with _lock:
        if memory._shared not in _savers:
            _savers[memory._shared] = saver = Saver()
            memory._shared.callback(saver.finish)
        return _savers[memory._shared]


def _workspace(memory: Memory) -> str | None:
    return memory._target.server.workspace if isinstance(memory._target, Remote) else memory._target.name


@atexit.register
def _finish_all() -> None:
    for saver in list(_savers.values()):
        saver.finish()
