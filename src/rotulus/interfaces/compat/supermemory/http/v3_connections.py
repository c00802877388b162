"""The routes under /v3/connections."""

from pydantic import Field

from rotulus.core.values.conditions import Match, Test
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.records import Order
from rotulus.documents import queries
from rotulus.documents.connectors import service as connector_service
from rotulus.interfaces.compat.supermemory.http import connectors, replies, requests, v3
from rotulus.interfaces.compat.supermemory.http.caller import Caller
from rotulus.interfaces.compat.supermemory.http.connectors import Connected
from rotulus.interfaces.compat.supermemory.http.documents import WorkspaceDocument
from rotulus.interfaces.compat.supermemory.http.requests import Anything, Fields, RequestModel, Tags
from rotulus.interfaces.compat.supermemory.http.table import route

_AT = "/v3/connections"


class Listing(RequestModel):
    container_tags: Tags = Field(default_factory=list)


class OfProvider(Listing):
    provider: str


class Setup(v3.Tagged):
    provider: str
    metadata: connectors.Config = Field(default_factory=dict)
    document_limit: int | None = None
    redirect_url: requests.NoSignIn = ""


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
    made = connectors.add(caller, tag, asked.provider, asked.metadata, asked.document_limit, "metadata")
    return {"id": made.id, "authLink": None, "expiresIn": None}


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


@route("POST", f"{_AT}/{{id}}/configure")
@route("GET", f"{_AT}/{{id}}/resources")
def choose_repositories(caller: Caller, asked: Anything) -> Fields:
    raise InvalidInput("That is for the provider github, which is not supported.", hint="Use the provider git.")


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
        "metadata": found.config,
        "lastSyncRun": last,
    }
