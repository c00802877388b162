"""The methods of the Python API for memories about people."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from rotulus.interfaces.api import credentials, memories, paging, store
from rotulus.interfaces.api.memories import Relearned
from rotulus.interfaces.api.target import Target
from rotulus.people.memories import Related, Remembered
from rotulus.people.options import MemoryOptions
from rotulus.people.profiles import Profile
from rotulus.people.reflection import Reflection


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

    def configure(
        self, *, instructions: str | None = None, time_zone: str | None = None, everywhere: bool = False
    ) -> MemoryOptions:
        """Tell the model what to keep, and set the speakers' time zone. An empty string removes either."""
        return memories.configure_memories(
            self._target, instructions=instructions, time_zone=time_zone, everywhere=everywhere
        )

    def reflect(self, question: str) -> Reflection:
        """An answer from memory, with citations, or "not known". It needs a model."""
        return memories.reflect(self._target, question)

    def relearn(self) -> Relearned:
        """Read all conversations and documents again, and take back the memories that they do not support."""
        return memories.relearn(self._target)

    def recall_from(self, workspace: str, *, granted: bool = True) -> None:
        """Grant another workspace, such as a manual, to this one, whose injected blocks then draw on it too."""
        change = credentials.add_grant if granted else credentials.revoke_grant
        change(self._target, store.open_workspace(self._target).name, workspace)

    def export(self) -> list[dict[str, Any]]:
        """Everything that the workspace holds, as JSON values: settings, turns, documents, pages and memories."""
        return paging.all_items(memories.export_records, self._target)
