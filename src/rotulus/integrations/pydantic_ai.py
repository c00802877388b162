"""Pydantic AI: a capability."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability

from rotulus.integrations.core import ASSISTANT, TOOL, USER, Bridge, Message, Options
from rotulus.interfaces.async_memory import AsyncMemory
from rotulus.interfaces.memory import Memory


class RotulusCapability(AbstractCapability[Any]):
    def __init__(self, memory: Memory | AsyncMemory | None = None, **options: Unpack[Options]) -> None:
        super().__init__()
        self._bridge = Bridge(memory, options)

    def get_instructions(self) -> Any:
        async def remembered(ctx: RunContext[Any]) -> str:
            messages = list(_messages(ctx.messages))
            if ctx.prompt and (not messages or (messages[-1].role == ASSISTANT and not messages[-1].call)):
                messages.append(Message(USER, _text(ctx.prompt)))
            return await self._bridge.arecall(messages)

        return remembered

    async def after_run(self, ctx: RunContext[Any], *, result: Any) -> Any:
        self._bridge.save(list(_messages(result.new_messages())), getattr(ctx, "conversation_id", None) or "")
        return result


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "\n".join(part for part in content if isinstance(part, str))


def _messages(given: Iterable[Any]) -> Iterator[Message]:
    for part in (part for message in given for part in message.parts):
        if part.part_kind == "user-prompt":
            yield Message(USER, _text(part.content))
        elif part.part_kind == "text":
            yield Message(ASSISTANT, part.content)
        elif part.part_kind == "tool-call":
            yield Message(ASSISTANT, f"{part.tool_name}({part.args_as_json_str()})", part.tool_call_id)
        elif part.part_kind in ("tool-return", "retry-prompt"):
            yield Message(TOOL, str(part.content), part.tool_call_id)
