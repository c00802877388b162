"""Signing a browser in. Links and sessions live in the server's process, and end with it."""

import secrets
import threading
from hashlib import sha256
from typing import NamedTuple

from rotulus.core import audit
from rotulus.core.credentials import Authenticator
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.errors import Unauthenticated
from rotulus.core.values.time import SECOND, Instant
from rotulus.core.values.workspaces import Principal

LINK_SECONDS, SESSION_SECONDS = 10 * 60, 12 * 3600
SESSIONS_PER_CREDENTIAL_MAX = 20


class _Held(NamedTuple):
    token: str  # the credential that it stands for; empty for the store's owner
    until: Instant


class Sessions:
    def __init__(self, engine: Engine, authenticator: Authenticator) -> None:
        self._engine, self._authenticator, self._lock = engine, authenticator, threading.Lock()
        self._links: dict[bytes, Instant] = {}
        self._open: dict[bytes, _Held] = {}

    def link(self) -> str:
        """A code that signs the store's owner in, once. Only the process that opened the store can ask for one."""
        code = secrets.token_urlsafe(32)
        self._links[_digest(code)] = self._engine.clock() + LINK_SECONDS * SECOND
        return code

    def by_link(self, code: str) -> str:
        if self._links.pop(_digest(code), 0) <= self._engine.clock():
            raise Unauthenticated("This link has been used, or has expired.", hint="`rotulus ui` gives a new one.")
        return self._begin("", OWNER)

    def by_key(self, token: str) -> str:
        return self._begin(token, self._authenticator.principal(token))

    def principal(self, session: str) -> Principal:
        """The session's principal. Its key is checked each time, so a revocation ends the session at once."""
        held = self._open.get(_digest(session))
        if held is None or held.until <= self._engine.clock():
            raise Unauthenticated("Your session has ended.", hint="Sign in again.")
        return self._authenticator.principal(held.token) if held.token else OWNER

    def end(self, session: str) -> None:
        with self._lock:
            self._open.pop(_digest(session), None)

    def _begin(self, token: str, principal: Principal) -> str:
        session, now = secrets.token_urlsafe(32), self._engine.clock()
        with self._lock:
            oldest = [name for name, held in self._open.items() if held.token == token][:-SESSIONS_PER_CREDENTIAL_MAX]
            kept = {name: held for name, held in self._open.items() if held.until > now and name not in oldest}
            self._open = kept | {_digest(session): _Held(token, now + SESSION_SECONDS * SECOND)}
        audit.signed_in(self._engine, principal)
        return session


def _digest(secret: str) -> bytes:
    return sha256(secret.encode(errors="replace")).digest()
