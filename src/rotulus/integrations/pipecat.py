"""Pipecat: a processor that stands between the user's aggregator and the model."""

from typing import Any, Unpack

from pipecat.frames.frames import LLMContextFrame
from pipecat.processors.frame_processor import FrameProcessor

from rotulus.integrations import dialects
from rotulus.integrations.core import Bridge, Message, Options, unanswered
from rotulus.interfaces.async_memory import AsyncMemory
from rotulus.interfaces.memory import Memory


class RotulusProcessor(FrameProcessor):  # type: ignore[misc]
    """Answers flow away from it, so it saves one when the next turn comes, or when the pipeline ends."""

    def __init__(self, memory: Memory | AsyncMemory | None = None, **options: Unpack[Options]) -> None:
        super().__init__()
        self._bridge = Bridge(memory, options)
        self._context: Any = None
        self._seen: list[Message] | None = None

    async def process_frame(self, frame: Any, direction: Any) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, LLMContextFrame):
            self._context = context = frame.context
            block = await self._bridge.arecall(dialects.messages_of(context.get_messages()))
            context.set_messages(dialects.chat_with_block(context.get_messages(), block))
            self._save()
        await self.push_frame(frame, direction)

    async def cleanup(self) -> None:
        if self._context is not None:
            self._save()
        await super().cleanup()

    def _save(self) -> None:
        messages, seen = dialects.messages_of(self._context.get_messages()), self._seen
        # A context that was summarised or reset no longer starts with what has been saved.
        has_grown = seen is not None and messages[: len(seen)] == seen
        self._bridge.save(messages[len(seen or ()) :] if has_grown else unanswered(messages))
        self._seen = messages
