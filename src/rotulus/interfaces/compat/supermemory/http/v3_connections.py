"""The routes under /v3/connections."""

from typing import Annotated

from pydantic import ConfigDict, Field

from rotulus.core.values.conditions import Match, Test
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.records import Order
from rotulus.documents import queries
from rotulus.documents.connectors import links, picker
from rotulus.documents.connectors import service as connector_service
from rotulus.interfaces.compat.supermemory.http import connectors, replies, requests, v3
from rotulus.interfaces.compat.supermemory.http.caller import Caller
from rotulus.interfaces.compat.supermemory.http.connectors import Connected
from rotulus.interfaces.compat.supermemory.http.documents import WorkspaceDocument
from rotulus.interfaces.compat.supermemory.http.requests import Fields, RequestModel, Tagged, Tags
from rotulus.interfaces.compat.supermemory.http.table import route

_AT = "/v3/connections"


class Listing(RequestModel):
    container_tags: Tags = Field(default_factory=list)


class OfProvider(Listing):
    provider: str


class Setup(Tagged):
    provider: str
    metadata: connectors.Config = Field(default_factory=dict)
    document_limit: int | None = None
    redirect_url: str = ""


class Resources(v3.Named):
    model_config = ConfigDict(alias_generator=None)
    page: Annotated[int, Field(ge=1)] = 1
    per_page: requests.Limit = 30
    parent_id: str = ""


class Chosen(RequestModel):
    model_config = ConfigDict(extra="ignore")  # a client sends back what it was listed
    id: int | str | None = None
    name: str = ""
    default_branch: str = ""
    type: str = ""


class Configure(v3.Named):
    resources: list[Chosen]


class Picker(v3.Named):
    redirect_url: str = ""


class Delete(Listing, v3.Named):
    delete_documents: bool = True


@route("POST", f"{_AT}/list")
def list_connections(caller: Caller, asked: Listing) -> list[Fields]:
    return list(map(_shown, connectors.list_connectors(caller, asked.container_tags)))


@route("POST", f"{_AT}/{{provider}}")
def create(caller: Caller, asked: Setup) -> Fields:
    tag, *others = caller.tags(asked.container_tag, asked.container_tags)
    if others:
        raise InvalidInput("A connection has one container tag.", hint="Make one for each.")
    made = connectors.add(
        caller, tag, asked.provider, asked.metadata, asked.document_limit, asked.redirect_url, labelled=True
    )
    if made.sign_in is None:
        return {"id": made.id, "authLink": None, "expiresIn": None}
    link = {"authLink": made.sign_in.url, "expiresIn": f"{links.LINK_SECONDS // 3600} hour"}
    return {"id": made.id, "redirectsTo": asked.redirect_url or None, **link}


@route("GET", f"{_AT}/{{id}}")
def get(caller: Caller, asked: v3.Named) -> Fields:
    return _shown(connectors.find(caller, asked.id))


@route("POST", f"{_AT}/{{provider}}/connection")
def get_by_tags(caller: Caller, asked: OfProvider) -> Fields:
    return _shown(_of_provider(caller, asked.provider, asked.container_tags)[0])


@route("POST", f"{_AT}/{{provider}}/import")
def sync(caller: Caller, asked: OfProvider) -> str:
    for connector, place in _of_provider(caller, asked.provider, asked.container_tags):
        connector_service.sync(*place, connector.id)
    return "The sync is queued."


@route("POST", f"{_AT}/{{provider}}/documents")
def list_documents(caller: Caller, asked: OfProvider) -> list[Fields]:
    return [
        v3.row(WorkspaceDocument(document, place))
        for connector, place in connectors.list_connectors(caller, asked.container_tags, asked.provider)
        for document in queries.list_documents(*place, Order(), where=Match("connector", Test.EQUALS, connector.id))[0]
    ]


@route("DELETE", f"{_AT}/{{id}}")
def delete(caller: Caller, asked: Delete) -> list[Fields]:
    """With container tags, the path names a provider."""
    tags = asked.container_tags
    doomed = _of_provider(caller, asked.id, tags) if tags else [connectors.find(caller, asked.id)]
    for connector, place in doomed:
        connector_service.remove(*place, connector.id, keep_documents=not asked.delete_documents)
    return [{"id": one.connector.id, "provider": one.provider} for one in doomed]


@route("GET", f"{_AT}/{{id}}/resources")
def list_resources(caller: Caller, asked: Resources) -> Fields:
    found = connectors.resources(connectors.find(caller, asked.id).place, asked.id, asked.parent_id)
    shown = found[(asked.page - 1) * asked.per_page : asked.page * asked.per_page]
    return {"resources": [{"id": one.id, "name": one.name, **one.details} for one in shown], "total_count": len(found)}


@route("POST", f"{_AT}/{{id}}/configure")
def configure(caller: Caller, asked: Configure) -> Fields:
    connector, place = connectors.find(caller, asked.id)
    chosen: dict[str, list[str]] = {}
    for one in asked.resources:
        if not (entry := str(one.id or one.name)):
            raise InvalidInput("A resource has no id.", hint="Send those that /resources lists.")
        if connector.provider == "github":
            chosen.setdefault("repositories", []).append(f"{entry}@{one.default_branch}".removesuffix("@"))
        else:
            chosen.setdefault("folders" if one.type == "folder" else "files", []).append(entry)
    connectors.select(place, connector, chosen)
    return {"success": True, "message": "The selection is saved, and a sync is queued.", "webhooksRegistered": 0}


@route("POST", f"{_AT}/{{id}}/google-drive/hosted-picker")
def create_picker(caller: Caller, asked: Picker) -> Fields:
    link = picker.create_link(*connectors.find(caller, asked.id).place, asked.id, asked.redirect_url)
    return {"url": link.url, "expiresAt": replies.moment(link.expires)}


def _of_provider(caller: Caller, provider: str, tags: list[str]) -> list[Connected]:
    if found := connectors.list_connectors(caller, tags, provider):
        return found
    raise NotFound("There is no connection to that provider.", hint="Check the container tags.")


def _shown(found: Connected) -> Fields:
    one, run = found.connector, next(iter(found.connector.runs), None)
    last = run and connectors.outcome(run) | {
        "status": connectors.status(run),
        "startedAt": replies.moment(run.started),
        "completedAt": run.ended and replies.moment(run.ended),
    }
    return {
        "id": one.id,
        "provider": found.provider,
        "createdAt": replies.moment(one.created_at),
        "containerTags": [found.place[2].name],
        "documentLimit": one.limit,
        "metadata": one.labels | found.config,
        "lastSyncRun": last,
    }
