"""Single-use links that let a user's browser, which has no key, sign in to a connector or choose what it syncs.

A link's token is sealed, and names the connector. It is good only while the connector still holds the same token.
"""

import hmac
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import AGENT, Engine
from rotulus.core.values.documents import Unreadable
from rotulus.core.values.errors import InvalidInput, NotFound, Unauthenticated
from rotulus.core.values.time import SECOND, Instant, to_datetime
from rotulus.core.values.workspaces import Workspace
from rotulus.documents.connectors import registry, state
from rotulus.documents.connectors.state import ConnectorState

LINK_SECONDS = 3600
PATH = "/v3/connections/auth/"


@dataclass(frozen=True, kw_only=True)
class BrowserLink:
    url: str
    expires: datetime


class Opened(NamedTuple):
    workspace: Workspace
    connector: ConnectorState
    values: dict[str, str]  # what `save` was given
    stored: dict[str, Any]


def public_url(engine: Engine, page: str) -> str:
    return f"{engine.settings.get('connectors.public-url').rstrip('/')}{PATH}{page}"


def redirect_uri(engine: Engine, provider: str) -> str:
    return public_url(engine, f"callback/{provider}")


def check_return_url(url: str) -> None:
    from rotulus.core.io import web

    try:
        if url:
            web.parsed(url if len(url) <= registry.VALUE_CHARS_MAX else "")
    except Unreadable as error:
        raise InvalidInput("The URL to return to is not a web address.", hint=error.hint) from None


def new_token(engine: Engine, workspace: Workspace, id: str) -> str:
    """Sealing adds a random nonce, so no two are alike."""
    return state.seal(engine, {"workspace": workspace.name, "id": id})


def save(engine: Engine, writing: WriteTransaction, id: str, purpose: str, values: Mapping[str, str]) -> BrowserLink:
    """Replace the connector's link for this purpose. `values` has its `token`, `url` and `return-url`."""
    check_return_url(values["return-url"])
    expires = writing.now + LINK_SECONDS * SECOND
    state.put_part(writing, id, purpose, {"expires": expires, "sealed": state.seal(engine, values)})
    return BrowserLink(url=values["url"], expires=to_datetime(expires))


def is_live(reading: ReadTransaction, id: str, purpose: str, now: Instant) -> bool:
    return bool(state.part(reading, id, purpose).get("expires", 0) > now)


def current(engine: Engine, reading: ReadTransaction, id: str, purpose: str) -> BrowserLink | None:
    stored = state.part(reading, id, purpose)
    with suppress(Unauthenticated):
        if stored and stored["expires"] > engine.clock():
            return BrowserLink(
                url=state.unseal(engine, stored["sealed"])["url"], expires=to_datetime(stored["expires"])
            )
    return None


def open_link(engine: Engine, token: str, purpose: str) -> Opened:
    """Check a token. This only reads, so a made-up one holds up no writer."""
    with suppress(ValueError, KeyError, Unauthenticated, NotFound):
        named = state.unseal(engine, token)
        if workspace := engine.gate.workspace(AGENT, named["workspace"], create=False):
            with engine.gate.read(AGENT, workspace) as reading:
                one, stored = state.get(reading, named["id"]), state.part(reading, named["id"], purpose)
            values = state.unseal(engine, stored["sealed"])
            if stored["expires"] > engine.clock() and hmac.compare_digest(values["token"].encode(), token.encode()):
                return Opened(workspace, one, values, stored)
    raise _invalid()


def spend(engine: Engine, link: Opened, purpose: str) -> None:
    """Of several requests with one token, only one gets past this."""
    with engine.gate.write(AGENT, link.workspace) as writing:
        if state.part(writing, link.connector.id, purpose) != link.stored:
            raise _invalid()
        state.put_part(writing, link.connector.id, purpose, None)


def restore(engine: Engine, link: Opened, purpose: str) -> None:
    """Let a link be used again after a failure that changed nothing, unless it has been replaced."""
    with suppress(NotFound), engine.gate.write(AGENT, link.workspace) as writing:
        if not state.part(writing, state.get(writing, link.connector.id).id, purpose):
            state.put_part(writing, link.connector.id, purpose, link.stored)


def _invalid() -> InvalidInput:
    return InvalidInput("This link is unknown, used or expired.", hint="Start again, for a new one.")
