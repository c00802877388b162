"""What the middleware and every adapter share: recalling before a call, within a budget, and saving after it."""

import asyncio
import logging
import os
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Generic, NamedTuple, TypedDict, TypeVar

from rotulus.core.settings.config import default_home
from rotulus.core.values.errors import InvalidInput, RotulusError, Unreachable
from rotulus.core.values.limits import TURN_CHARS_MAX
from rotulus.core.views import Turn
from rotulus.integrations import saver
from rotulus.interfaces.api.memories import get_injection
from rotulus.interfaces.async_memory import AsyncMemory
from rotulus.interfaces.memory import Memory
from rotulus.people import injection
from rotulus.people.options import zone

BUDGET_SECONDS = 5.0
TURNS_CACHED = 100
SAVE_WAIT_SECONDS = 1.0  # how long recalling waits for the last turn's save, out of its budget
DEFAULT_WORKSPACE = "default"
USER, ASSISTANT, TOOL = "user", "assistant", "tool"

_T = TypeVar("_T")
_log = logging.getLogger("rotulus")
_OPENING, _CLOSING = re.escape(injection.OPENING), re.escape(injection.CLOSING)
_OWN_BLOCK = re.compile(rf"(?:\n\n)?{_OPENING}\n(?:(?!{_OPENING}).)*?\n{_CLOSING}", re.S)


class Options(TypedDict, total=False):
    """docs/middleware.md explains each."""

    workspace: str
    conversation: str
    mode: str
    template: str
    max_bytes: int
    time_zone: str
    save: bool
    save_tools: bool
    timeout: float
    strict: bool
    on_error: Callable[[Exception], None]


class Message(NamedTuple):
    """System text is never made into one."""

    role: str  # USER, ASSISTANT, or TOOL for a tool's result
    text: str
    call: str = ""  # the id of a tool call. The assistant's message with one is the call, and its text the arguments


def without_block(instructions: str) -> str:
    return _OWN_BLOCK.sub("", instructions) if injection.OPENING in instructions else instructions


def with_block(instructions: str | None, block: str) -> str:
    """The caller's instructions, and then this block in place of any earlier one."""
    return "\n\n".join(filter(None, (without_block(instructions or ""), block)))


def resolve_memory(memory: Memory | AsyncMemory | None, workspace: str | None = None) -> Memory:
    """The `Memory` to use. The default is the store in ROTULUS_HOME."""
    held = memory._memory if isinstance(memory, AsyncMemory) else _default(default_home()) if memory is None else memory
    if not isinstance(held, Memory):
        raise InvalidInput(f"A {type(held).__name__} is no memory.", hint="Give `Memory.open(...)`, or `workspace=`.")
    return held if workspace is None else held.in_workspace(workspace)


@cache
def _default(home: Path) -> Memory:
    return Memory.open(home, workspace=DEFAULT_WORKSPACE)


class _Recent(Generic[_T]):
    """The TURNS_CACHED entries that were used last."""

    def __init__(self) -> None:
        self._held, self._lock = OrderedDict[Hashable, _T](), threading.Lock()

    def get(self, key: Hashable) -> _T | None:
        with self._lock:
            if key in self._held:
                self._held.move_to_end(key)
            return self._held.get(key)

    def put(self, key: Hashable, value: _T) -> _T:
        with self._lock:
            self._held[key] = value
            self._held.move_to_end(key)
            if len(self._held) > TURNS_CACHED:
                self._held.popitem(last=False)
        return value


class Bridge:
    """Connects one workspace to a model's calls. Threads and tasks may share it."""

    def __init__(self, memory: Memory | AsyncMemory | None, options: Options) -> None:
        if unknown := sorted(options.keys() - Options.__optional_keys__):
            known = ", ".join(sorted(Options.__optional_keys__))
            raise InvalidInput(f"There is no option {unknown[0]!r}.", hint=f"There are: {known}.")
        self._mode, self._template = options.get("mode", "full"), options.get("template")
        injection.check(self._mode, self._template, options.get("max_bytes"))
        self._zone = zone(options["time_zone"]) if options.get("time_zone") else UTC
        self._seconds = options.get("timeout", BUDGET_SECONDS)
        if not self._seconds > 0:
            raise InvalidInput("The timeout must be above 0.", hint="Give it in seconds.")
        self.memory, self._options = resolve_memory(memory, options.get("workspace")), options
        self.conversation = options.get("conversation") or os.urandom(8).hex()
        self._saver = saver.of(self.memory)
        self._blocks, self._turn_of_call = _Recent[str](), _Recent[Hashable]()

    def recall(self, messages: Sequence[Message]) -> str:
        """The block for a call with these messages. Empty if there is nothing to tell, or if that failed."""
        turn, known = self._turn(messages)
        if known is not None:
            return known
        try:
            block = self._fetch(messages).result(self._seconds)
        except Exception as error:
            block = self._failed(error)
        return self._blocks.put(turn, block)

    async def arecall(self, messages: Sequence[Message]) -> str:
        turn, known = self._turn(messages)
        if known is not None:
            return known
        try:
            block = await asyncio.wait_for(asyncio.wrap_future(self._fetch(messages)), self._seconds)
        except Exception as error:
            block = self._failed(error)
        return self._blocks.put(turn, block)

    def answered(self, messages: Sequence[Message], answer: Sequence[Message]) -> None:
        """Save the answer, and those of the call's messages that no earlier answer has followed."""
        for message in answer:
            if message.call:
                self._turn_of_call.put(message.call, self._turn(messages)[0])
        self.save([*unanswered(messages), *answer])

    def save(self, messages: Sequence[Message], conversation: str = "") -> None:
        """Returns at once."""
        if not self._options.get("save", True):
            return
        with_tools, now = self._options.get("save_tools", False), datetime.now(self._zone)
        turns = [
            Turn(
                id=os.urandom(8).hex(),
                speaker=TOOL if call else role,
                text=text[start : start + TURN_CHARS_MAX],
                at=now,
            )
            for role, text, call in messages
            if text.strip() and (with_tools or not (call or role == TOOL))
            for start in range(0, len(text), TURN_CHARS_MAX)
        ]
        if turns:
            named = self._options.get("conversation") or conversation or self.conversation
            self._saver.put(self.memory, named, turns, lambda error: self.report("A turn was not saved", error))

    def report(self, what: str, error: Exception) -> None:
        _log.warning("%s: %s", what, error if isinstance(error, RotulusError) else type(error).__name__)
        if told := self._options.get("on_error"):
            try:
                told(error)
            except Exception:  # it is called where no one could catch it
                _log.exception("on_error failed")

    def _turn(self, messages: Sequence[Message]) -> tuple[Hashable, str | None]:
        """What tells this turn from others, and its block if the call only goes on with it after a tool."""
        asked = [message.text for message in messages if message.role == USER]
        last = messages[-1] if messages else Message(USER, "")
        turn = self._turn_of_call.get(last.call) or (len(asked), hash(tuple(asked)))
        return turn, self._blocks.get(turn) if last.role == TOOL else None

    def _fetch(self, messages: Sequence[Message]) -> "Future[str]":
        """In a thread that nothing waits for, so that a store which hangs holds up neither the call nor the exit."""
        said = next((message.text for message in reversed(messages) if message.role == USER), "")
        half = injection.QUERY_CHARS
        query, done = said if len(said) <= 2 * half else f"{said[:half]}\n{said[-half:]}", Future[str]()
        done.set_running_or_notify_cancel()

        def fetch() -> None:
            try:
                self._saver.wait_for(self.memory, min(SAVE_WAIT_SECONDS, self._seconds / 2))
                found = get_injection(
                    self.memory._target,
                    query=query,
                    mode=self._mode,
                    template=self._template,
                    max_bytes=self._options.get("max_bytes"),
                )
                done.set_result(found.block)
            except Exception as error:
                done.set_exception(error)

        threading.Thread(target=fetch, name="rotulus-recall", daemon=True).start()
        return done

    def _failed(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            error = Unreachable(f"Memory gave no answer in {self._seconds:g} seconds.", hint="`timeout` allows longer.")
        if self._options.get("strict"):
            raise error
        self.report("The call goes on without memory", error)
        return ""


def unanswered(messages: Sequence[Message]) -> Sequence[Message]:
    """The messages after the assistant's last answer. A prefilled assistant message at the end is not an answer."""
    end = len(messages)
    while end and messages[end - 1].role == ASSISTANT:
        end -= 1
    start = next((place for place in range(end, 0, -1) if messages[place - 1].role == ASSISTANT), 0)
    return messages[start:end]
