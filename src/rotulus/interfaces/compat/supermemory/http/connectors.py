"""Connectors, for both API versions."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from rotulus.core.values.errors import InvalidInput, NotFound, SourceError, Unreachable
from rotulus.documents.connectors import clients, links, picker, registry
from rotulus.documents.connectors import service as connector_service
from rotulus.documents.connectors.providers import RateLimited, Resource
from rotulus.documents.connectors.service import Connector, Run
from rotulus.interfaces.compat.supermemory.http.caller import Caller, Place
from rotulus.interfaces.compat.supermemory.http.requests import OWN, Fields
from rotulus.interfaces.http.errors import HttpError

Config = dict[str, str | int | float | bool]
_PROVIDERS = {"web-crawler": "website"}
_OPTIONS = {"startUrl": "url", "crawlDepth": "depth", "accessToken": "token"}
_GITHUB_FILES = "*.md,*.mdx,*.markdown,*.txt,*.rst,*.adoc,*.org"  # they sync only documentation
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


def add(
    caller: Caller, tag: str, provider: str, given: Config, limit: int | None, return_url: str, *, labelled: bool
) -> Connector:
    """With `labelled`, what is given to a connector that is signed in to, and is no option of it, is kept as labels."""
    own, config, labels = _PROVIDERS.get(provider, provider), options(given), Config()
    if own == "github":
        config.setdefault("include", _GITHUB_FILES)
    if config.get("sync-scope") == "full" and config.keys() & {"folders", "files"}:
        raise InvalidInput("syncScope is full, yet folders or files are named.", hint="Leave out one or the other.")
    if registry.needs_sign_in(own, config):
        client, known = clients.require(caller.engine, own), registry.named(own).options.keys()
        client.require_same_urls(client.source_urls | config)
        links.check_return_url(return_url)
        if own == "google-drive":
            config.setdefault("sync-scope", "selected")
        if labelled:
            labels = {n: v for n, v in given.items() if known.isdisjoint(options({n: v})) and not n.startswith(OWN)}
            config = {name: value for name, value in config.items() if name not in options(labels)}
    # This checks the options before a namespace is made for them.
    registry.create_source(own, {name: value for name, value in config.items() if value})
    return connector_service.add(*caller.writing(tag), own, config, limit=limit, labels=labels, return_url=return_url)


def resources(place: Place, id: str, parent: str) -> list[Resource]:
    try:
        return picker.list_resources(*place, id, parent)
    except RateLimited as error:
        raise HttpError("too_often", error.message, f"Ask again in {error.seconds:.0f} seconds.") from None
    except SourceError as error:
        raise Unreachable(error.message, hint=error.hint) from None


def select(place: Place, one: Connector, chosen: Mapping[str, Sequence[str]], **changes: Any) -> Connector:
    """Replace what it syncs. `chosen` has ids by the option that lists them."""
    selectable = registry.named(one.provider).selectable
    if not any(chosen.values()):
        raise InvalidInput("selection names nothing.", hint="Name what to sync, or delete the connector.")
    if other := [name for name, ids in chosen.items() if ids and name not in selectable]:
        hint = f"It takes: {', '.join(selectable) or 'no selection'}."
        raise InvalidInput(f"{one.provider} has no {other[0]} to select.", hint=hint)
    config = changes.pop("config", {}) | {name: ",".join(chosen.get(name, ())) for name in selectable}
    return connector_service.change(*place, one.id, config, **changes)


def options(given: Mapping[str, object]) -> dict[str, str]:
    return {
        _OPTIONS.get(name) or re.sub(r"_|(?=[A-Z])", "-", name).lower(): f"{value:g}"
        if isinstance(value, float)
        else str(value)
        for name, value in given.items()
    }


def list_connectors(
    caller: Caller, tags: Sequence[str], provider: str = "", *, pending: bool = False
) -> list[Connected]:
    """With no tags, all that the key reaches. Those that await a first sign-in are left out, unless `pending`."""
    places = [caller.reading(tag) for tag in dict.fromkeys(tags)] or caller.everywhere()
    found = (
        Connected(one, place)
        for place in places
        for one in connector_service.list_connectors(*place)
        if pending or not one.pending
    )
    return [one for one in found if provider in ("", one.provider, one.connector.provider)]


def find(caller: Caller, id: str, tags: Sequence[str] = ()) -> Connected:
    if found := [one for one in list_connectors(caller, tags, pending=True) if one.connector.id == id]:
        return found[0]
    raise NotFound("There is no such connector.", hint="Listing them shows their ids.")


def outcome(run: Run) -> Fields:
    return {"errorCode": run.code and _CODES.get(run.code, "provider_unavailable"), "error": run.error}


def status(run: Run) -> str:
    return "completed" if run.status == "done" else run.status
