"""Rotulus: a memory engine for AI agents.

The names here, in `rotulus.plugins` and in the adapters of `rotulus.integrations` are public. All else is private.
"""

from rotulus.core.version import VERSION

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
    from rotulus.core.values.errors import RotulusError
    from rotulus.core.views import Evidence, Fact, Hit, Turn
    from rotulus.documents.queries import Document
    from rotulus.facts.service import Explanation
    from rotulus.integrations.middleware import with_memory
    from rotulus.integrations.tools import MemoryTools
    from rotulus.interfaces.async_memory import AsyncMemory
    from rotulus.interfaces.memory import Memory
    from rotulus.interfaces.sealer import Sealer
    from rotulus.people.memories import Related, Remembered
    from rotulus.people.profiles import Profile
    from rotulus.project.crystallize import Run

_MODULES = {
    "AsyncMemory": "interfaces.async_memory",
    "Document": "documents.queries",
    "Explanation": "facts.service",
    "Memory": "interfaces.memory",
    "MemoryTools": "integrations.tools",
    "Profile": "people.profiles",
    "Related": "people.memories",
    "Remembered": "people.memories",
    "RotulusError": "core.values.errors",
    "Run": "project.crystallize",
    "Sealer": "interfaces.sealer",
    "with_memory": "integrations.middleware",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'rotulus' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"rotulus.{_MODULES.get(name, 'core.views')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
