"""Memories about a person, the profile that they make, and what middleware puts before a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import FACTS
from rotulus.core.values.time import optional_instant
from rotulus.interfaces.api.paging import PAGE_ITEMS, Page
from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local
from rotulus.people import changes as memory_changes
from rotulus.people import export, injection, memories, options, profiles, reflection
from rotulus.people.changes import Dropped
from rotulus.people.injection import Injection
from rotulus.people.memories import Related, Remembered
from rotulus.people.options import MemoryOptions
from rotulus.people.profiles import Profile
from rotulus.people.reflection import Reflection
from rotulus.search import service as recall


@dataclass(frozen=True, kw_only=True)
class Buckets:
    buckets: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Relearned:
    conversations: int
    documents: int


@operation("POST", "/memories")
def add_memory(
    target: Local,
    text: str,
    *,
    static: bool | None = None,
    metadata: Mapping[str, Any] | None = None,
    expires: datetime | None = None,
    visibility: str = "workspace",
) -> Remembered:
    """Store one sentence about a person. It replaces what it contradicts."""
    workspace = target.project(True).workspace
    added = memory_changes.add(
        target.engine, target.principal, workspace, text,
        static=static, metadata=metadata, expires=optional_instant(expires), visibility=visibility,
    )  # fmt: skip
    target.embed_soon(target.principal, workspace)
    return added


@operation("GET", "/memories")
def list_memories(
    target: Local, *, all: bool = False, source: str = "", cursor: str | None = None, limit: int = PAGE_ITEMS
) -> Page[Remembered]:
    """Oldest first; with `all`, replaced and expired ones too. `source` is a document's id, or a conversation's."""
    if cursor is not None and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise InvalidInput("That is no cursor of this list.", hint="Send the `next` of the page before.")
    start = int(cursor or 0)
    found, total = memories.list_memories(
        target.engine, target.principal, target.workspace, limit=limit, offset=start,
        source=source, expired_too=all, replaced_too=all, oldest_first=True,
    )  # fmt: skip
    return Page(items=found, next=str(start + limit) if start + limit < total else None)


@operation("GET", "/memories/{id}")
def get_memory(target: Local, id: str) -> Remembered:
    """A memory, in whatever state."""
    return memories.get(target.engine, target.principal, target.workspace, id)


@operation("GET", "/memories/{id}/related")
def related_memories(target: Local, id: str) -> list[Related]:
    """What a memory updates, extends or derives from, and what does so to it."""
    return memories.related(target.engine, target.principal, target.workspace, id)


@operation("POST", "/memories/{id}/update")
def update_memory(
    target: Local, id: str, text: str, *, metadata: Mapping[str, Any] | None = None, expires: datetime | None = None
) -> Remembered:
    """Replace a memory by a new version."""
    updated = memory_changes.update(
        target.engine, target.principal, target.workspace, text,
        memory_id=id, metadata=metadata, expires=optional_instant(expires),
    )  # fmt: skip
    target.embed_soon(target.principal, target.workspace)
    return updated


@operation("POST", "/memories/forget")
def forget_memories(
    target: Local, *, ids: Sequence[str] = (), text: str = "", erase: bool = True, reason: str = ""
) -> Dropped:
    """By ids or exact text. Without `erase`, they expire at once and stay in the history."""
    return memory_changes.forget(
        target.engine, target.principal, target.workspace, ids=ids, text=text, erase=erase, reason=reason
    )


@operation("POST", "/profile", writes=False)
def get_profile(
    target: Local, *, buckets: Sequence[str] = (), metadata: Mapping[str, Any] | None = None, limit: int | None = None
) -> Profile:
    """What lasts, what is recent, and the buckets named."""
    only = FACTS._replace(metadata=recall.wanted_metadata(metadata))
    return profiles.read(target.engine, target.principal, target.workspace, buckets=buckets, only=only, limit=limit)


@operation("GET", "/profile/buckets")
def list_buckets(target: Local) -> Buckets:
    """Each bucket's name with its description."""
    return Buckets(buckets=profiles.buckets(target.engine, target.principal, target.workspace))


@operation("PUT", "/profile/buckets")
def change_buckets(target: Local, *, changes: Mapping[str, str | None] | None = None) -> Buckets:
    """Add or describe these buckets, and remove those given null."""
    workspace = target.project(True).workspace
    return Buckets(buckets=profiles.change_buckets(target.engine, target.principal, workspace, changes or {}))


@operation("POST", "/injection", writes=False)
def get_injection(
    target: Local,
    *,
    query: str = "",
    mode: str = "full",
    template: str | None = None,
    explain: bool = False,
    max_bytes: int | None = None,
) -> Injection:
    """The block that middleware adds to a call whose last message is `query`; with `explain`, why."""
    return injection.compose(
        target.engine, target.principal, target.workspace, mode, query,
        template=template, explain=explain, max_bytes=max_bytes, on_backlog=target.embed_soon,
    )  # fmt: skip


@operation("POST", "/reflection")
def reflect(target: Local, question: str) -> Reflection:
    """An answer from memory, with citations, or "not known". It needs a model, and spends from its budget."""
    return reflection.reflect(target.engine, target.principal, target.workspace, question)


@operation("PUT", "/profile/options")
def configure_memories(
    target: Local, *, instructions: str | None = None, time_zone: str | None = None, everywhere: bool = False
) -> MemoryOptions:
    """Set the model's instructions and the speakers' time zone. An operator can set them for every workspace."""
    return options.change(
        target.engine, target.principal, target.project(True).workspace,
        instructions=instructions, time_zone=time_zone, everywhere=everywhere,
    )  # fmt: skip


@operation("POST", "/memories/relearn")
def relearn(target: Local) -> Relearned:
    """Read all conversations and documents again, and take back what they do not support. For an operator."""
    from rotulus.documents import jobs
    from rotulus.people import conversations

    at = (target.engine, target.principal, target.workspace)
    done = Relearned(documents=jobs.relearn(*at), conversations=conversations.relearn(*at))
    if target.background:
        target.background.read_by_model_soon(target.workspace)
    target.embed_soon(target.principal, target.workspace)
    return done


@operation("GET", "/export")
def export_records(target: Local, *, cursor: str | None = None, limit: int = PAGE_ITEMS) -> Page[dict[str, Any]]:
    """The workspace's settings, then each record that the caller may read, in every state and with its evidence."""
    found, following = export.records(target.engine, target.principal, target.workspace, cursor, limit)
    return Page(items=found, next=following)
