"""Microsoft Agent Framework: a context provider."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from agent_framework import ContextProvider

from rotulus.integrations.core import ASSISTANT, TOOL, USER, Bridge, Message, Options, unanswered
from rotulus.interfaces.async_memory import AsyncMemory
from rotulus.interfaces.memory import Memory


class RotulusProvider(ContextProvider):  # type: ignore[misc]
    def __init__(self, memory: Memory | AsyncMemory | None = None, **options: Unpack[Options]) -> None:
        super().__init__("rotulus")
        self._bridge = Bridge(memory, options)

    async def before_run(self, *, agent: Any, session: Any, context: Any, state: dict[str, Any]) -> None:
        if block := await self._bridge.arecall(list(_messages(context.input_messages))):
            context.extend_instructions(self.source_id, block)

    async def after_run(self, *, agent: Any, session: Any, context: Any, state: dict[str, Any]) -> None:
        answer = context.response.messages if context.response else ()
        self._bridge.save(
            [*unanswered(list(_messages(context.input_messages))), *_messages(answer)], context.session_id or ""
        )


def _messages(given: Iterable[Any]) -> Iterator[Message]:
    for message in given:
        if message.role in (USER, ASSISTANT):
            yield Message(str(message.role), message.text)
        for content in message.contents:
            if content.type == "function_call":
                yield Message(ASSISTANT, f"{content.name}({content.arguments})", content.call_id)
            elif content.type == "function_result":
                yield Message(TOOL, str(content.result), content.call_id)
