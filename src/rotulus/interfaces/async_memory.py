"""The Python API for asyncio."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from rotulus.interfaces.memory import Memory

_P = ParamSpec("_P")
_R = TypeVar("_R")


def _in_a_thread(
    method: Callable[Concatenate[Memory, _P], _R],
) -> Callable[Concatenate["AsyncMemory", _P], Coroutine[Any, Any, _R]]:
    @wraps(method)
    async def call(self: "AsyncMemory", /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return await asyncio.to_thread(method, self._memory, *args, **kwargs)

    return call


class AsyncMemory:
    """A `Memory` whose methods are awaited. Each call runs in a thread, and a cancelled one still finishes."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    remember = _in_a_thread(Memory.remember)
    add_conversation = _in_a_thread(Memory.add_conversation)
    add_document = _in_a_thread(Memory.add_document)
    document = _in_a_thread(Memory.document)
    documents = _in_a_thread(Memory.documents)
    delete_document = _in_a_thread(Memory.delete_document)
    settle = _in_a_thread(Memory.settle)
    search = _in_a_thread(Memory.search)
    facts = _in_a_thread(Memory.facts)
    why = _in_a_thread(Memory.why)
    reject = _in_a_thread(Memory.reject)
    forget = _in_a_thread(Memory.forget)
    context = _in_a_thread(Memory.context)
    crystallize = _in_a_thread(Memory.crystallize)
    govern = _in_a_thread(Memory.govern)
    add_memory = _in_a_thread(Memory.add_memory)
    memories = _in_a_thread(Memory.memories)
    memory = _in_a_thread(Memory.memory)
    related_memories = _in_a_thread(Memory.related_memories)
    update_memory = _in_a_thread(Memory.update_memory)
    forget_memories = _in_a_thread(Memory.forget_memories)
    profile = _in_a_thread(Memory.profile)
    buckets = _in_a_thread(Memory.buckets)
    configure = _in_a_thread(Memory.configure)
    reflect = _in_a_thread(Memory.reflect)
    relearn = _in_a_thread(Memory.relearn)
    recall_from = _in_a_thread(Memory.recall_from)
    export = _in_a_thread(Memory.export)
    delete_workspace = _in_a_thread(Memory.delete_workspace)
    write_page = _in_a_thread(Memory.write_page)
    page = _in_a_thread(Memory.page)
    pages = _in_a_thread(Memory.pages)
    search_pages = _in_a_thread(Memory.search_pages)
    close = _in_a_thread(Memory.close)

    async def in_workspace(self, name: str) -> Self:
        return type(self)(await asyncio.to_thread(self._memory.in_workspace, name))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
