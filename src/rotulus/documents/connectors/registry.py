"""The plugins, their options, and who may have one read this machine's disk or network."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rotulus.core import plugin_loader
from rotulus.core.engine import OWNER, Engine
from rotulus.core.settings import config as settings
from rotulus.core.text import screen
from rotulus.core.values.documents import Unreadable
from rotulus.core.values.errors import InvalidInput, Refused
from rotulus.core.values.workspaces import Principal
from rotulus.documents.connectors.providers import GROUP, Source

VALUE_CHARS_MAX = 8000
TOKEN_OPTIONS = ("token", "refresh-token")


@dataclass(frozen=True, kw_only=True)
class ProviderOption:
    name: str
    about: str
    required: bool
    secret: bool


@dataclass(frozen=True, kw_only=True)
class Provider:
    name: str
    every: int
    options: list[ProviderOption]
    sign_in: bool  # a user can sign in to it


def list_providers() -> list[Provider]:
    def options(kind: type[Source]) -> list[ProviderOption]:
        return [
            ProviderOption(name=name, about=one.about, required=one.required, secret=one.secret)
            for name, one in kind.options.items()
        ]

    found = sorted(plugin_loader.load(GROUP).items())
    return [
        Provider(name=name, every=kind.every, options=options(kind), sign_in=bool(kind.oauth)) for name, kind in found
    ]


def named(provider: str) -> type[Source]:
    known: dict[str, type[Source]] = plugin_loader.load(GROUP)
    if provider not in known:
        hint = f"There are: {', '.join(sorted(known))}. A plugin can add another."
        raise InvalidInput(f"The provider {screen.text(provider)[:40]!r} is not supported.", hint=hint)
    return known[provider]


def create_source(provider: str, config: Mapping[str, str]) -> Source:
    kind = named(provider)
    for name, value in config.items():
        if name not in kind.options:
            hint = f"It has: {', '.join(kind.options)}."
            raise InvalidInput(f"{provider} has no option {screen.text(name)[:40]!r}.", hint=hint)
        is_secret = kind.options[name].secret
        if len(value) > VALUE_CHARS_MAX or not value.isprintable() or (is_secret and not value.isascii()):
            raise InvalidInput(f"{name} cannot be used.", hint=f"Give up to {VALUE_CHARS_MAX} printable characters.")
        if not is_secret and "://" in value and screen.text(value) != value:
            raise InvalidInput(f"{name} holds a secret.", hint="It is shown to others, so leave that out.")
    for name, option in kind.options.items():
        if option.required and name not in config:
            raise InvalidInput(f"{provider} needs the option {name}.", hint=f"{option.about}.")
    try:
        return kind(config)
    except Unreadable as error:
        raise InvalidInput(error.message, hint=error.hint) from None


def needs_sign_in(provider: str, config: Mapping[str, str]) -> bool:
    """Whether the provider has a sign-in, and these options bring no token of their own."""
    return named(provider).oauth is not None and not any(config.get(name, "").strip() for name in TOKEN_OPTIONS)


def is_trusted(principal: Principal) -> bool:
    """The store's owner, in person and at this machine. A key is not, even an operator's: applications hold those."""
    return principal == OWNER


def require_allowed(engine: Engine, source: Source, workspace: str) -> None:
    """For a connector that the owner did not make. It is asked at every sync, since the settings can change."""
    from rotulus.core.io import web

    folder, url = source.unguarded()
    allowed = settings.split_list(engine.settings.get("connectors.allow-folders", workspace))
    if folder and not any(_real(folder).is_relative_to(_real(one)) for one in allowed):
        hint = "The store's owner can add the connector on the server, or set connectors.allow-folders."
        raise Refused("A key may not have that folder read.", hint=hint)
    if url:
        found = web.parsed(url)
        host = f"[{found.host}]" if ":" in found.host else found.host
        names = {host, f"{host}:{found.port or (443 if found.scheme == 'https' else 80)}"}
        if names.isdisjoint(settings.split_list(engine.settings.get("documents.allow-hosts").lower())):
            hint = "The store's owner can add the connector on the server, or name the host in documents.allow-hosts."
            raise Refused(f"A key may not have this kind of connector reach {host}.", hint=hint)


def _real(path: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))
