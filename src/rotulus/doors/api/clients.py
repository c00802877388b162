"""What the command line and hooks ask of a project's server."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rotulus.doors.api import paging
from rotulus.doors.api.desk import Local
from rotulus.doors.api.paging import PAGE_ITEMS, Page
from rotulus.doors.api.table import operation
from rotulus.engine import hooks, receiving, sharing
from rotulus.engine.receiving import Learned


@dataclass(frozen=True, kw_only=True)
class Taken:
    taken: int


@dataclass(frozen=True, kw_only=True)
class Recalled:
    id: str
    text: str


@operation("POST", "/learned")
def add_learned(desk: Local, facts: Sequence[Learned]) -> Taken:
    """Take in facts that were learned elsewhere, with their evidence. Times are microseconds since 1970."""
    workspace = desk.project(True).workspace
    taken = receiving.take(desk.engine, desk.principal, workspace, facts)
    desk.embed_soon(desk.principal, workspace)
    return Taken(taken=taken)


@operation("GET", "/records")
def list_records(desk: Local, *, cursor: str | None = None, limit: int = PAGE_ITEMS) -> Page[dict[str, Any]]:
    """Facts in the ledger's own form, from which a client makes its block and digest."""
    found = sharing.records(desk.engine, desk.principal, desk.workspace)
    return paging.page(found, lambda record: f"{record['recorded_at']:018}{record['id']}", cursor, limit)


@operation("POST", "/prompt", writes=False)
def recall_for_prompt(desk: Local, prompt: str) -> list[Recalled]:
    """The few facts that match an agent's prompt strongly. Usually there are none."""
    found = hooks.matching(desk.engine, desk.principal, desk.workspace, prompt)
    return [Recalled(id=record.id, text=record.text) for record in found]
