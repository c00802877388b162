"""OpenAI Agents: a session that learns from what it is given, and a filter that adds what is remembered."""

from typing import Any, Unpack

from agents import SQLiteSession
from agents.run_config import ModelInputData

from rotulus.integrations import dialects
from rotulus.integrations.core import ASSISTANT, Bridge, Message, Options, with_block
from rotulus.interfaces.async_memory import AsyncMemory
from rotulus.interfaces.memory import Memory


class RotulusSession:
    """The items themselves stay in `history`, any other session; by default, one that lasts as long as this."""

    def __init__(
        self,
        session_id: str,
        memory: Memory | AsyncMemory | None = None,
        *,
        history: Any = None,
        **options: Unpack[Options],
    ) -> None:
        self.session_id, self._bridge = session_id, Bridge(memory, options)
        self._history = SQLiteSession(session_id) if history is None else history
        self.session_settings = getattr(self._history, "session_settings", None)
        self._unsaved: list[Message] = []

    async def recall(self, call: Any) -> Any:
        """For `RunConfig(call_model_input_filter=...)`."""
        given = call.model_data
        block = await self._bridge.arecall(dialects.messages_of(given.input))
        return ModelInputData(input=given.input, instructions=with_block(given.instructions, block) or None)

    async def get_items(self, limit: int | None = None) -> list[Any]:
        return list(await self._history.get_items(limit))

    async def add_items(self, items: list[Any]) -> None:
        await self._history.add_items(items)
        self._unsaved += dialects.messages_of(items)
        if any(message.role == ASSISTANT for message in self._unsaved):  # the user's items come before the answer
            self._bridge.save(self._unsaved, self.session_id)
            self._unsaved = []

    async def pop_item(self) -> Any:
        self._unsaved = self._unsaved[:-1]
        return await self._history.pop_item()

    async def clear_session(self) -> None:
        """What was learned from it stays."""
        self._unsaved = []
        await self._history.clear_session()
