"""The audit log: who did what, and who was refused what."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from rotulus.core import workspaces
from rotulus.core.access.audit import Mark, Query
from rotulus.core.engine import Engine
from rotulus.core.jobs.scheduler import Scheduler
from rotulus.core.values import credentials
from rotulus.core.values.errors import InvalidInput, StoreError
from rotulus.core.values.time import Instant, to_datetime
from rotulus.core.values.workspaces import Principal

Refusal = tuple[Principal | None, str, str]  # who, what they asked for, and the refusal's code
_late = Scheduler("audit")


@dataclass(frozen=True, kw_only=True)
class Entry:
    at: datetime
    workspace: str  # the id of a deleted one
    actor: str  # empty if no credential was accepted
    credential: str  # a key's id; empty for a change to a record
    action: str
    outcome: str  # done, or the code of the refusal
    subject: str  # the id of a record or key, or a name
    times: int


def refused(engine: Engine, refusals: Mapping[Refusal, int], workspace: str = "", subject: str = "") -> None:
    """Log refusals. The subject is kept only if it looks like an id, so no text of a caller's is logged."""
    subject = subject if re.fullmatch(r"[0-9a-f]{4,32}", subject) else ""
    entries = [
        credentials.Entry(engine.clock(), 0, who.actor, who.credential, action, code, subject, times)
        for (asker, action, code), times in refusals.items()
        for who in [asker or Principal("")]
    ]
    add_soon(engine, entries, workspace)


def add_soon(engine: Engine, entries: list[credentials.Entry], workspace: str = "") -> None:
    """Log now or, while another process is writing, from a thread once it has finished."""
    with suppress(StoreError):  # what happened stands, though a store that is down cannot note it
        with engine.unless_busy():
            engine.gate.audit().add(entries, workspace)
            return
        _late.submit(partial(_add_late, engine, entries, workspace))


def _add_late(engine: Engine, entries: list[credentials.Entry], workspace: str) -> None:
    with suppress(StoreError):
        engine.gate.audit().add(entries, workspace)


def signed_in(engine: Engine, principal: Principal) -> None:
    entry = credentials.Entry(engine.clock(), 0, principal.actor, principal.credential, "signed.in", "done")
    engine.gate.audit().add([entry])


def page(
    engine: Engine,
    principal: Principal,
    cursor: str | None,
    limit: int,
    *,
    workspace: str | None,
    actor: str | None,
    subject: str | None,
    since: Instant | None,
    only_refusals: bool,
) -> tuple[list[Entry], str | None]:
    """One page of entries, newest first, and the cursor of the next page."""
    if cursor and not re.fullmatch(r"[0-9]{1,18}\.[0-9]{1,18}", cursor):
        raise InvalidInput("The cursor cannot be read.", hint="Send a page's `next` as it came.")
    number = workspaces.named(engine, principal, workspace, create=False).workspace.number if workspace else None
    mark = Mark(*map(int, cursor.split("."))) if cursor else Mark()
    query = Query(number, actor, subject, since, only_refusals)
    found, following = engine.gate.audit().page(principal, query, mark, limit)
    return [_to_view(*pair) for pair in found], following and f"{following.events}.{following.audit}"


def _to_view(entry: credentials.Entry, workspace: str) -> Entry:
    fields: dict[str, Any] = entry._asdict() | {"at": to_datetime(entry.at), "workspace": workspace}
    return Entry(**fields)
