"""Rotulus: a memory engine for AI agents.

The names here, in `rotulus.plugins` and in the adapters of `rotulus.integrations` are public. All else is private.
"""

from rotulus.model.release import VERSION

__version__ = VERSION
__all__ = [
    "AsyncMemory",
    "Document",
    "Evidence",
    "Explanation",
    "Fact",
    "Hit",
    "Memory",
    "MemoryTools",
    "Profile",
    "Related",
    "Remembered",
    "RotulusError",
    "Run",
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
    from rotulus.engine.crystallize import Run
    from rotulus.engine.documents.reading import Document
    from rotulus.engine.facts import Explanation
    from rotulus.engine.people.memories import Related, Remembered
    from rotulus.engine.people.profiles import Profile
    from rotulus.engine.views import Evidence, Fact, Hit, Turn
    from rotulus.integrations.middleware import with_memory
    from rotulus.integrations.tools import MemoryTools
    from rotulus.model.errors import RotulusError

_MODULES = {
    "AsyncMemory": "doors.async_memory",
    "Document": "engine.documents.reading",
    "Explanation": "engine.facts",
    "Memory": "doors.memory",
    "MemoryTools": "integrations.tools",
    "Profile": "engine.people.profiles",
    "Related": "engine.people.memories",
    "Remembered": "engine.people.memories",
    "RotulusError": "model.errors",
    "Run": "engine.crystallize",
    "Sealer": "doors.sealer",
    "with_memory": "integrations.middleware",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'rotulus' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"rotulus.{_MODULES.get(name, 'engine.views')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
