"""Ready-made tools with which a model searches, adds to and corrects a memory."""

from rotulus.integrations.core import resolve_memory
from rotulus.interfaces.async_memory import AsyncMemory
from rotulus.interfaces.memory import Memory
from rotulus.interfaces.memory_tools import ToolSet


class MemoryTools(ToolSet):
    """The model cannot choose the workspace. With `read_only`, it gets only the tools that change nothing."""

    def __init__(
        self, memory: Memory | AsyncMemory | None = None, *, workspace: str | None = None, read_only: bool = False
    ) -> None:
        super().__init__(resolve_memory(memory, workspace), read_only=read_only)
