"""Status facts: the store's own record of what it has done, such as a step of a hand-off or of replication."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from rotulus.core.access import entries
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.text.secrets import redact
from rotulus.core.values.entries import EntryDetail, Form
from rotulus.core.values.records import Classification, Record, Space
from rotulus.core.values.workspaces import Principal, Workspace


def append(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    kind: str,
    fields: Mapping[str, Any],
    space: Space = Space.COMMUNITY,
    *,
    subject: str = "",
) -> Record:
    with engine.gate.write(principal, workspace) as writing:
        return append_in(writing, kind, fields, space, subject=subject)


def append_in(
    writing: WriteTransaction,
    kind: str,
    fields: Mapping[str, Any],
    space: Space = Space.COMMUNITY,
    *,
    subject: str = "",
) -> Record:
    """Append a status fact. It is Personal, so it stays in this store. `latest` finds it by `subject`."""
    body = redacted(json.loads(json.dumps(fields, default=str)))
    detail = EntryDetail(Form.FACT, kind, body, (subject,) if subject else ())
    return entries.add(writing.cleared(), space, Classification.PERSONAL, detail)


def latest(reading: ReadTransaction, *kinds: str, subject: str = "", limit: int = 1) -> list[Record]:
    """Newest first; the fields are in `.entry.body`. Only an operator's reading finds any."""
    only = entries.where(tags=[subject] if subject else (), kind=kinds, form=[Form.FACT])
    return reading.records.window(only, limit, newest=True)


def redacted(value: Any, clean: Callable[[str], str] = redact) -> Any:
    """JSON without its secrets. A value is judged with its name, which may be all that marks it as one."""
    if isinstance(value, dict):
        return {redact(name): _of_name(name, item, clean) for name, item in value.items()}
    if isinstance(value, list):
        return [redacted(item, clean) for item in value]
    return clean(value) if isinstance(value, str) else value


def _of_name(name: str, value: Any, clean: Callable[[str], str]) -> Any:
    if not isinstance(value, str):
        return redacted(value, clean)
    start, value = f'"{name}": "', clean(value)
    told = redact(f'{start}{value}"')
    return told[len(start) : -1] if told.startswith(start) and told.endswith('"') else value
