"""The tokens that a sign-in gave a connector, and renewing them.

A provider may replace the refresh token each time it is used. So only one process renews at a time, and the new tokens
are stored before anything else is done.
"""

from collections.abc import Mapping
from typing import Any

from rotulus.core.engine import AGENT, Engine
from rotulus.core.values.errors import InvalidInput, StoreError, Unauthenticated, Unreachable
from rotulus.core.values.time import SECOND
from rotulus.core.values.workspaces import Workspace
from rotulus.documents import intake
from rotulus.documents.connectors import clients, registry, state
from rotulus.documents.connectors.providers import Reach, Tokens
from rotulus.documents.connectors.state import GRANT, ConnectorState

_RENEW_EARLY = 60 * SECOND
_CLAIM = 120 * SECOND  # longer than one request can take
_POLL_SECONDS = 0.1
_SAVE_ATTEMPTS, _SAVE_PAUSE_SECONDS = 60, 1


def single_attempt(engine: Engine, grant: Tokens | None = None) -> Reach:
    """For requests outside a sync, which are not retried."""
    return Reach(intake.fetcher(engine), 0, lambda seconds: None, lambda key: None, list, grant, retries=False)


def stored_tokens(engine: Engine, reply: Mapping[str, Any], refresh_token: str = "") -> dict[str, Any]:
    """A token endpoint's reply, as it is stored. If it has no refresh token, the old one stays good."""
    tokens = {"access": reply["access_token"], "refresh": str(reply.get("refresh_token") or refresh_token)}
    seconds = reply.get("expires_in")
    expires = engine.clock() + seconds * SECOND if isinstance(seconds, int) else None
    return {"sealed": state.seal(engine, tokens), "expires": expires}


def load_grant(engine: Engine, workspace: Workspace, one: ConnectorState, secrets: Mapping[str, str]) -> "Grant | None":
    """None for a connector that has its own token, or needs none."""
    if not registry.needs_sign_in(one.provider, secrets):
        return None
    with engine.gate.read(AGENT, workspace) as reading:
        stored = state.part(reading, one.id, GRANT)
    if not stored:
        raise Unauthenticated("Nobody has signed in to the connector.", hint="Sign in, or give it a token.")
    return Grant(engine, workspace, one, stored)


class Grant:
    def __init__(self, engine: Engine, workspace: Workspace, one: ConnectorState, stored: dict[str, Any]) -> None:
        self._engine, self._workspace, self._id, self._provider = engine, workspace, one.id, one.provider
        self.secrets = set[str]()  # every token that it has held, to keep out of messages
        self._use(stored)

    def current(self) -> str:
        expires = self._stored["expires"]
        if expires is not None and expires - _RENEW_EARLY < self._engine.clock():
            self.renew()
        return self._tokens["access"]

    def renew(self) -> bool:
        from rotulus.documents.connectors.providers import token_endpoint

        if not self._tokens["refresh"]:
            return False
        client = self._client()
        if not self._claim():
            return True
        renewed: dict[str, Any] = {}
        try:
            fields = {"grant_type": "refresh_token", "refresh_token": self._tokens["refresh"]}
            reply = token_endpoint.request(single_attempt(self._engine), client.oauth, client.config, fields)
            renewed = stored_tokens(self._engine, reply, self._tokens["refresh"])
        finally:
            self._save(renewed)
        return True

    def _use(self, stored: dict[str, Any]) -> None:
        self._stored, self._tokens = stored, state.unseal(self._engine, stored["sealed"])
        self.secrets.update(filter(None, self._tokens.values()))

    def _client(self) -> clients.Client:
        try:
            client = clients.require(self._engine, self._provider)
        except InvalidInput as error:
            raise Unauthenticated(error.message, hint=error.hint) from None
        if client.identity != self._stored["client"]:
            raise Unauthenticated("The grant was given to another OAuth client.", hint="Sign in again.")
        return client

    def _claim(self) -> bool:
        """Take the right to renew. False if another process has renewed meanwhile; its tokens are then used."""
        while True:
            with self._engine.gate.write(AGENT, self._workspace) as writing:
                stored = state.part(writing, state.get(writing, self._id).id, GRANT)
                if stored["sealed"] != self._stored["sealed"]:
                    self._use(stored)
                    return False
                if stored.get("claimed_until", 0) < writing.now:
                    state.put_part(writing, self._id, GRANT, stored | {"claimed_until": writing.now + _CLAIM})
                    return True
            if self._engine.stopping.wait(_POLL_SECONDS):
                raise Unreachable("The process is stopping.", hint="It will be asked again.")

    def _save(self, renewed: dict[str, Any]) -> None:
        """Store the new tokens, if any, and give up the claim. A store that is briefly away is waited for."""
        for attempts_left in reversed(range(_SAVE_ATTEMPTS)):
            try:
                with self._engine.gate.write(AGENT, self._workspace) as writing:
                    stored = state.part(writing, self._id, GRANT)
                    if stored.get("sealed") == self._stored["sealed"]:  # else a user has signed in again, or it is gone
                        state.put_part(writing, self._id, GRANT, stored | renewed | {"claimed_until": 0})
                return self._use(self._stored | renewed)
            except StoreError:
                if not (renewed and attempts_left):
                    raise
                self._engine.stopping.wait(_SAVE_PAUSE_SECONDS)
        return None
