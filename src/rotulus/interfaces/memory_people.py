"""The methods of the Python API for memories about people."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from rotulus.interfaces.api import memories, paging
from rotulus.interfaces.api.target import Target
from rotulus.people.memories import Related, Remembered
from rotulus.people.profiles import Profile


class People:
    _target: Target

    def add_memory(
        self,
        text: str,
        *,
        static: bool | None = None,
        metadata: Mapping[str, Any] | None = None,
        expires: datetime | None = None,
        visibility: str = "workspace",
    ) -> Remembered:
        """Store one sentence about a person. It replaces what it contradicts."""
        return memories.add_memory(
            self._target, text, static=static, metadata=metadata, expires=expires, visibility=visibility
        )

    def memories(self, *, all: bool = False, source: str = "") -> list[Remembered]:
        """Oldest first; with `all`, replaced and expired ones too. `source` is a document's id, or a conversation's."""
        return paging.all_items(memories.list_memories, self._target, all=all, source=source)

    def memory(self, id: str) -> Remembered:
        """A memory, in whatever state."""
        return memories.get_memory(self._target, id)

    def related_memories(self, id: str) -> list[Related]:
        """What a memory updates, extends or derives from, and what does so to it."""
        return memories.related_memories(self._target, id)

    def update_memory(
        self, id: str, text: str, *, metadata: Mapping[str, Any] | None = None, expires: datetime | None = None
    ) -> Remembered:
        """Replace a memory by a new version."""
        return memories.update_memory(self._target, id, text, metadata=metadata, expires=expires)

    def forget_memories(
        self, ids: Sequence[str] = (), *, text: str = "", erase: bool = True, reason: str = ""
    ) -> list[Remembered]:
        """By ids or exact text; gives those it found. Without `erase`, they expire at once and stay in the history."""
        given = [ids] if isinstance(ids, str) else ids
        return list(memories.forget_memories(self._target, ids=given, text=text, erase=erase, reason=reason).forgotten)

    def profile(
        self, *, buckets: Sequence[str] = (), metadata: Mapping[str, Any] | None = None, limit: int | None = None
    ) -> Profile:
        """What lasts, what is recent, and the buckets named."""
        named = [buckets] if isinstance(buckets, str) else buckets
        return memories.get_profile(self._target, buckets=named, metadata=metadata, limit=limit)

    def buckets(self, changes: Mapping[str, str | None] | None = None) -> dict[str, str]:
        """The profile's buckets with their descriptions, after any changes. A name given None is removed."""
        if changes:
            return memories.change_buckets(self._target, changes=changes).buckets
        return memories.list_buckets(self._target).buckets
