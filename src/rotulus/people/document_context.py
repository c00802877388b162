"""A workspace's default context for new documents. It can name the person who is "I" in them."""

from datetime import datetime
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.text import screen
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.time import to_datetime
from rotulus.core.values.workspaces import Principal, Workspace

CONTEXT_CHARS_MAX = 1500
_SETTING = "documents.context"


class Context(NamedTuple):
    text: str
    created: datetime  # when the workspace was
    updated: datetime


def checked(text: str) -> str:
    if len(text) > CONTEXT_CHARS_MAX:
        raise InvalidInput("The context is too long.", hint=f"Keep it to {CONTEXT_CHARS_MAX} characters.")
    return screen.text(text)


def of(reading: ReadTransaction) -> str:
    return str((reading.setting(_SETTING) or {}).get("text", ""))


def get(engine: Engine, principal: Principal, workspace: Workspace) -> Context:
    with engine.gate.read(principal, workspace) as reading:
        created = reading.created_at()
        updated = (reading.setting(_SETTING) or {}).get("at", created)
        return Context(of(reading), to_datetime(created), to_datetime(updated))


def put(engine: Engine, principal: Principal, workspace: Workspace, text: str) -> None:
    with engine.gate.write(principal, workspace) as writing:
        writing.put_setting(_SETTING, {"text": checked(text), "at": writing.now})
