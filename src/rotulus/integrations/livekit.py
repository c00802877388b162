"""LiveKit Agents: an agent that recalls in `llm_node`, or when a turn ends if its model is a realtime one."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any

from livekit.agents import Agent, llm

from rotulus.integrations.core import ASSISTANT, TOOL, USER, Bridge, Message, Options, with_block
from rotulus.interfaces.async_memory import AsyncMemory
from rotulus.interfaces.memory import Memory


class RotulusAgent(Agent):  # type: ignore[misc]
    """It takes the middleware's options beside Agent's own. A subclass that overrides a hook calls `super()`."""

    def __init__(self, memory: Memory | AsyncMemory | None = None, **given: Any) -> None:
        options: Any = {name: given.pop(name) for name in Options.__optional_keys__ & given.keys()}
        super().__init__(**given)
        self._bridge = Bridge(memory, options)
        self._unanswered: list[Message] = []

    async def on_enter(self) -> None:
        self.session.on("conversation_item_added", self._save_item)
        self.session.on("function_tools_executed", self._save_tools)
        await self._instruct_realtime([])  # a model that finds the ends of turns itself calls neither hook

    async def on_exit(self) -> None:
        self.session.off("conversation_item_added", self._save_item)
        self.session.off("function_tools_executed", self._save_tools)
        self._save([])

    async def on_user_turn_completed(self, turn_ctx: Any, new_message: Any) -> None:
        await self._instruct_realtime([*turn_ctx.items, new_message])

    async def llm_node(self, chat_ctx: Any, tools: Any, model_settings: Any) -> AsyncIterator[Any]:
        if block := await self._bridge.arecall(list(_messages(chat_ctx.items))):
            chat_ctx = chat_ctx.copy()
            roles = [getattr(item, "role", "") in ("system", "developer") for item in chat_ctx.items]
            chat_ctx.items.insert([*roles, False].index(False), llm.ChatMessage(role="system", content=[block]))
        async for chunk in Agent.default.llm_node(self, chat_ctx, tools, model_settings):
            yield chunk

    async def _instruct_realtime(self, items: Iterable[Any]) -> None:
        """A realtime model never passes through `llm_node`, and is not sent the turn's context."""
        if isinstance(self.llm or self.session.llm, llm.RealtimeModel):
            block = await self._bridge.arecall(list(_messages(items)))
            if (instructions := with_block(str(self.instructions), block)) != str(self.instructions):
                await self.update_instructions(instructions)

    def _save_item(self, event: Any) -> None:
        """The user's words wait for the answer, so that a turn never recalls itself."""
        if getattr(event.item, "role", "") == USER:
            self._unanswered.extend(_messages([event.item]))
        else:
            self._save([event.item])

    def _save_tools(self, event: Any) -> None:
        self._save([*event.function_calls, *filter(None, event.function_call_outputs)])

    def _save(self, items: Iterable[Any]) -> None:
        messages, self._unanswered = [*self._unanswered, *_messages(items)], []
        if messages:
            self._bridge.save(messages)


def _messages(items: Iterable[Any]) -> Iterator[Message]:
    for item in items:
        if item.type == "message" and item.role in (USER, ASSISTANT):
            yield Message(item.role, item.text_content or "")
        elif item.type == "function_call":
            yield Message(ASSISTANT, f"{item.name}({item.arguments})", item.call_id)
        elif item.type == "function_call_output":
            yield Message(TOOL, item.output, item.call_id)
