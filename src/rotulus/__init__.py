"""Rotulus: a memory engine for AI agents."""

from rotulus.model.release import VERSION

__version__ = VERSION
__all__ = [
    "AsyncMemory",
    "Document",
    "Evidence",
    "Fact",
    "Hit",
    "Memory",
    "MemoryTools",
    "RotulusError",
    "Sealer",
    "Turn",
    "with_memory",
]

# A hook starts a process for every prompt, so importing this package imports next to nothing.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from rotulus.doors.async_memory import AsyncMemory
    from rotulus.doors.memory import Memory
    from rotulus.doors.sealer import Sealer
    from rotulus.engine.documents.reading import Document
    from rotulus.engine.views import Evidence, Fact, Hit, Turn
    from rotulus.integrations.middleware import with_memory
    from rotulus.integrations.tools import MemoryTools
    from rotulus.model.errors import RotulusError


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'rotulus' has no attribute {name!r}")
    from importlib import import_module

    homes = {"AsyncMemory": "doors.async_memory", "Memory": "doors.memory", "RotulusError": "model.errors"}
    homes["Document"] = "engine.documents.reading"
    homes["Sealer"] = "doors.sealer"
    homes |= {"MemoryTools": "integrations.tools", "with_memory": "integrations.middleware"}
    return getattr(import_module(f"rotulus.{homes.get(name, 'engine.views')}"), name)
