"""The operator's OAuth client at each provider. It is sealed and kept in the store, so every server has it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from rotulus.core.access import rules
from rotulus.core.engine import Engine
from rotulus.core.values.documents import Unreadable
from rotulus.core.values.errors import InvalidInput, Unauthenticated
from rotulus.core.values.workspaces import Principal
from rotulus.documents.connectors import links, registry, state
from rotulus.documents.connectors.providers import OAuth

_NOTE = "connector client "


@dataclass(frozen=True, kw_only=True)
class OAuthClient:
    provider: str
    client_id: str | None
    redirect_uri: str  # to register with the provider


class Client(NamedTuple):
    provider: str
    oauth: OAuth
    config: dict[str, str]  # client-id, client-secret, and any URLs that are not the provider's usual ones

    @property
    def source_urls(self) -> dict[str, str]:
        """The options that say where a connector sends its tokens."""
        return {name: self.config[name] for name in _fixed_options(self.provider) if name in self.config}

    @property
    def identity(self) -> str:
        """A grant is sent only to the endpoint, and with the client, that it came from."""
        return f"{self.config['client-id']} {self.config.get('token-url', self.oauth.token_url)}"

    def require_same_urls(self, config: Mapping[str, str]) -> None:
        """Whoever adds a connector must not choose where another person's tokens are sent."""
        for name in _fixed_options(self.provider):
            if config.get(name) != self.config.get(name):
                hint = "Leave it out: for signing in, the operator sets it with `rotulus connector client`."
                raise InvalidInput(f"{name} is not that of the OAuth client.", hint=hint)


def require(engine: Engine, provider: str) -> Client:
    oauth, config = _oauth(provider), _stored(engine, provider)
    if not {"client-id", "client-secret"} <= config.keys():
        hint = f"Give a token, or have an operator run `rotulus connector client {provider} client-id=ID"
        raise InvalidInput(f"No OAuth client is set for signing in to {provider}.", hint=f"{hint} client-secret=-`.")
    return Client(provider, oauth, config)


def show(engine: Engine, provider: str) -> OAuthClient:
    client_id = None
    with suppress(Unauthenticated):
        client_id = _stored(engine, provider).get("client-id")
    return OAuthClient(provider=provider, client_id=client_id, redirect_uri=links.redirect_uri(engine, provider))


def change(engine: Engine, principal: Principal, provider: str, changes: Mapping[str, str]) -> OAuthClient:
    """An option that is left out stays, and an empty one goes. An empty client-id removes the client."""
    rules.require_operator(principal, "set an OAuth client")
    _oauth(provider)
    given, held = {name: value.strip() for name, value in changes.items()}, dict[str, str]()
    for name, value in given.items():
        _check(provider, name, value)
    with suppress(Unauthenticated):  # then all must be given again
        held = _stored(engine, provider)
    if given.get("token-url", held.get("token-url")) != held.get("token-url"):
        held.pop("client-secret", None)  # it is sent only where it was meant to go
    if given:
        config = {} if given.get("client-id") == "" else {name: v for name, v in (held | given).items() if v}
        engine.gate.notes.put_common(principal, _NOTE + provider, state.seal(engine, config) or None)
    return show(engine, provider)


def _check(provider: str, name: str, value: str) -> None:
    from rotulus.core.io import web

    known = dict.fromkeys(("client-id", "client-secret", "authorize-url", "token-url", *_fixed_options(provider)))
    if name not in known:
        raise InvalidInput("An OAuth client has no such option.", hint=f"It has: {', '.join(known)}.")
    if len(value) > registry.VALUE_CHARS_MAX or not (value.isascii() and value.isprintable()):
        raise InvalidInput(f"{name} cannot be used.", hint="Copy it from the provider again.")
    try:
        if value and name.endswith("url"):
            web.parsed(value)
    except Unreadable as error:
        raise InvalidInput(f"{name} is not a web address.", hint=error.hint) from None


def _stored(engine: Engine, provider: str) -> dict[str, str]:
    return state.unseal(engine, engine.gate.notes.common(_NOTE + provider) or "")


def _oauth(provider: str) -> OAuth:
    if oauth := registry.named(provider).oauth:
        return oauth
    raise InvalidInput(f"{provider} has no sign-in.", hint="`rotulus connector providers` lists its options.")


def _fixed_options(provider: str) -> list[str]:
    return [name for name, option in registry.named(provider).options.items() if option.fixed]
