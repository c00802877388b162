"""Connectors, for both API versions. There is no sign-in page, so a request carries its own token."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic.alias_generators import to_camel

from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.documents.connectors import registry
from rotulus.documents.connectors import service as connector_service
from rotulus.documents.connectors.service import Connector, Run
from rotulus.interfaces.compat.supermemory.http.caller import Caller, Place
from rotulus.interfaces.compat.supermemory.http.requests import Fields

Config = dict[str, str | int | float | bool]
_PROVIDERS = {"web-crawler": "website"}
_OPTIONS = {"startUrl": "url", "crawlDepth": "depth", "accessToken": "token"}
_BY_TOKEN = ("notion", "google-drive")
_CODES = {"unauthenticated": "auth_expired", "rate_limited": "rate_limited", "internal": "internal"}


class Connected(NamedTuple):
    connector: Connector
    place: Place

    @property
    def provider(self) -> str:
        return next(
            (theirs for theirs, own in _PROVIDERS.items() if own == self.connector.provider), self.connector.provider
        )

    @property
    def config(self) -> Fields:
        theirs = {own: name for name, own in _OPTIONS.items()}
        return {
            theirs.get(name) or to_camel(name.replace("-", "_")): int(value) if name == "depth" else value
            for name, value in self.connector.config.items()
        }


def add(caller: Caller, tag: str, provider: str, given: Config, limit: int | None, field: str) -> Connector:
    """`field` is where this API version takes a connector's options."""
    own, config = _PROVIDERS.get(provider, provider), options(given)
    registry.named(own)
    if own in _BY_TOKEN and not config.keys() & {"token", "refresh-token"}:
        hint = f"Give the user's token as {field}.token. docs/connectors.md says which."
        raise InvalidInput(f"This server has no page for signing in to {provider}.", hint=hint)
    scope = config.pop("sync-scope", "") if own == "google-drive" else ""
    if scope and (scope == "full") == bool(config.keys() & {"folders", "files"}):
        hint = f"There is no picker: give `full`, or `selected` with {field}.folders or {field}.files."
        raise InvalidInput("syncScope cannot be honoured.", hint=hint)
    registry.create_source(
        own, {name: value for name, value in config.items() if value}
    )  # before a namespace is made for it
    return connector_service.add(*caller.writing(tag), own, config, limit=limit)


def options(given: Mapping[str, object]) -> dict[str, str]:
    return {
        _OPTIONS.get(name) or re.sub(r"_|(?=[A-Z])", "-", name).lower(): f"{value:g}"
        if isinstance(value, float)
        else str(value)
        for name, value in given.items()
    }


def list_connectors(caller: Caller, tags: Sequence[str], provider: str = "") -> list[Connected]:
    """With no tags, all that the key reaches."""
    places = [caller.reading(tag) for tag in dict.fromkeys(tags)] or caller.everywhere()
    found = (Connected(one, place) for place in places for one in connector_service.list_connectors(*place))
    return [one for one in found if provider in ("", one.provider, one.connector.provider)]


def find(caller: Caller, id: str, tags: Sequence[str] = ()) -> Connected:
    if found := [one for one in list_connectors(caller, tags) if one.connector.id == id]:
        return found[0]
    raise NotFound("There is no such connector.", hint="Listing them shows their ids.")


def outcome(run: Run) -> Fields:
    return {"errorCode": run.code and _CODES.get(run.code, "provider_unavailable"), "error": run.error}


def status(run: Run) -> str:
    return "completed" if run.status == "done" else run.status
