"""An exchange as users see it. These shapes are public."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.events import Payload
from rotulus.core.values.records import PAGES, RecordKind, State
from rotulus.core.values.shared import CHECK, ENDING, FORGETTING, PINNED, VERDICT, WHOLE, WORDING, Shared
from rotulus.core.values.workspaces import Workspace
from rotulus.facts.identity import first_wording
from rotulus.sync.exchange import Batch, Exchange, Refusal


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    kind: str  # the record's, or forget or end
    change: str
    text: str
    quotes: tuple[str, ...]
    sent: Mapping[str, Any]  # all of it, as it goes


@dataclass(frozen=True, kw_only=True)
class PageConflict:
    """An edit that could not be merged, and waits beside its page."""

    id: str
    path: str
    by: str


@dataclass(frozen=True, kw_only=True)
class Outcome:
    way: str  # export, import, git, server or peer
    where: str
    sent: int = 0
    received: int = 0
    refused: tuple[Refusal, ...] = ()  # of what came, or of what a server was sent
    outgoing: tuple[Outgoing, ...] = ()  # in a dry run, what would go
    notes: tuple[str, ...] = ()
    conflicts: tuple[PageConflict, ...] = ()  # all that are open, not only the new ones


@dataclass(frozen=True, kw_only=True)
class DeadLetter:
    id: str
    change: str
    text: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Status:
    way: str
    where: str
    synced_at: datetime | None = None
    pending: tuple[Outgoing, ...] = ()
    error: str = ""  # why the last attempt failed
    retry_at: datetime | None = None
    lease_until: datetime | None = None
    closed: str = ""  # why what came from the server is not recalled
    dead: tuple[DeadLetter, ...] = field(default=())
    conflicts: tuple[PageConflict, ...] = ()


def open_conflicts(engine: Engine, workspace: Workspace) -> tuple[PageConflict, ...]:
    with engine.gate.read(OWNER, workspace) as reading:
        waiting = reading.records.all(PAGES._replace(states=(State.CANDIDATE,)))
    found = (PageConflict(id=one.id, path=one.page.path, by=one.page.by) for one in waiting if not one.page.proposal)
    return tuple(sorted(found, key=lambda one: (one.path, one.id)))


def outgoing(exchange: Exchange, batch: Batch) -> list[Outgoing]:
    with exchange.engine.gate.read(OWNER, exchange.workspace) as reading:
        held = {event.record: reading.records.get(event.record) for event in batch.events}
    texts = {id: record.text for id, record in held.items() if record}
    return [
        Outgoing(
            kind=event.kind,
            change=change_of(event),
            text=text_of(event) or texts.get(event.record, ""),
            quotes=tuple(dict.fromkeys([*line.get("words", ()), *_first_wording(event)])),
            sent=line,
        )
        for event, line in zip(batch.events, batch.lines, strict=True)
    ]


def change_of(event: Shared) -> str:
    written: Payload = event.body.get("parts", {})
    if event.kind in (FORGETTING, ENDING):
        return "forgotten" if event.kind == FORGETTING else "deleted"
    if VERDICT in written:
        return str(written[VERDICT][0]) if written[VERDICT] else "restored"
    if WORDING in written or WHOLE in written:
        return "edited" if event.body.get("over") else "new"
    if PINNED in written:
        return "pinned" if written[PINNED] else "unpinned"
    return "checked" if any(name.startswith(CHECK) for name in written) else "evidence"


def text_of(event: Shared) -> str:
    written: Payload = event.body.get("parts", {})
    value = written.get(WORDING) or written.get(WHOLE) or {}
    path = f"{value['detail']['path']}: " if event.kind == RecordKind.PAGE else ""
    return f"{path}{value.get('text', '')}"


def _first_wording(event: Shared) -> list[str]:
    """A fact that was edited is still known by the words with which it began."""
    first, text = first_wording(event.body.get("key", "")), text_of(event)
    return [first] if first and text and first not in text.casefold() else []
