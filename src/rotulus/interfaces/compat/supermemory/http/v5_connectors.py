"""The routes of connectors under /ns."""

from typing import Annotated, Literal

from pydantic import Field

from rotulus.core.values.errors import Conflict, InvalidInput
from rotulus.documents.connectors import service as connector_service
from rotulus.documents.connectors.service import Run
from rotulus.interfaces.compat.supermemory.http import connectors, replies, requests
from rotulus.interfaces.compat.supermemory.http.caller import Caller
from rotulus.interfaces.compat.supermemory.http.connectors import Connected
from rotulus.interfaces.compat.supermemory.http.namespaces import NS, Within
from rotulus.interfaces.compat.supermemory.http.requests import Fields, Listed, Paged, RequestModel
from rotulus.interfaces.compat.supermemory.http.table import route

_SELECTED = ("files", "folders")


class Listing(Paged):
    provider: str = ""


class ListingWithin(Listing, Within):
    pass


class Setup(Within):
    provider: str
    config: connectors.Config = Field(default_factory=dict)
    document_limit: int | None = None
    redirect_url: requests.NoSignIn = ""


class Named(Within):
    id: str


class Get(Named):
    include: Annotated[list[Literal["syncs"]], Listed] = Field(default_factory=list)
    return_url: requests.NoSignIn = ""


class Selection(RequestModel):
    files: list[str] = Field(default_factory=list)
    folders: list[str] = Field(default_factory=list)


class Update(Named):
    selection: Selection | None = None
    config: connectors.Config = Field(default_factory=dict)
    document_limit: int | None = None


class Delete(Named):
    delete_documents: bool = True


@route("GET", "/connectors")
def list_all(caller: Caller, asked: Listing) -> Fields:
    return _page(connectors.list_connectors(caller, (), asked.provider), asked)


@route("GET", f"{NS}/connectors")
def list_within(caller: Caller, asked: ListingWithin) -> Fields:
    return _page(connectors.list_connectors(caller, [asked.namespace], asked.provider), asked)


@route("POST", f"{NS}/connectors")
def create(caller: Caller, asked: Setup) -> Fields:
    made = connectors.add(caller, asked.namespace, asked.provider, asked.config, asked.document_limit, "config")
    return {"id": made.id, "authorization": None}


@route("GET", f"{NS}/connectors/{{id}}")
def get(caller: Caller, asked: Get) -> Fields:
    found = connectors.find(caller, asked.id, [asked.namespace])
    return _shown(found) | ({"syncs": list(map(_sync, found.connector.runs))} if asked.include else {})


@route("PATCH", f"{NS}/connectors/{{id}}")
def update(caller: Caller, asked: Update) -> Fields:
    place, config = connectors.find(caller, asked.id, [asked.namespace]).place, connectors.options(asked.config)
    if asked.selection:
        config |= {kind: ",".join(ids) for kind, ids in asked.selection}
        if not any(ids for _, ids in asked.selection):
            raise InvalidInput("selection names nothing.", hint="Name files or folders, or delete the connector.")
    return _shown(Connected(connector_service.change(*place, asked.id, config, limit=asked.document_limit), place))


@route("DELETE", f"{NS}/connectors/{{id}}")
def delete(caller: Caller, asked: Delete) -> Fields:
    place = connectors.find(caller, asked.id, [asked.namespace]).place
    connector_service.remove(*place, asked.id, keep_documents=not asked.delete_documents)
    return {"id": asked.id, "deleted": True}


@route("POST", f"{NS}/connectors/{{id}}/sync")
def sync(caller: Caller, asked: Named) -> Fields:
    connector, place = connectors.find(caller, asked.id, [asked.namespace])
    if connector.runs and connector.runs[0].status == "running":
        raise Conflict("A sync of this connector is running.", hint="Ask again when it has ended.")
    connector_service.sync(*place, asked.id)
    return {"id": asked.id, "status": "queued"}


def _page(found: list[Connected], asked: Paged) -> Fields:
    shown = found[asked.offset : asked.offset + asked.limit]
    return {"connectors": list(map(_shown, shown)), "pagination": asked.pagination(len(found))}


def _shown(found: Connected) -> Fields:
    one = found.connector
    chosen = {kind: one.config[kind].split(",") for kind in _SELECTED if kind in one.config}
    return {
        "id": one.id,
        "provider": found.provider,
        "namespace": found.place[2].name,
        "account": None,
        "capabilities": {"selectable": False, "webhooks": False},
        "config": found.config,
        "selection": {kind: [{"id": id, "name": id} for id in ids] for kind, ids in chosen.items()} or None,
        "documentLimit": one.limit,
        "documentCount": one.documents,
        "latestRun": _run(one.runs[0]) if one.runs else None,
        "system": {
            "status": "active",
            "createdAt": replies.moment(one.created_at),
            "lastSuccessfulSyncAt": one.succeeded and replies.moment(one.succeeded),
        },
    }


def _run(run: Run) -> Fields:
    times = {"startedAt": replies.moment(run.started), "completedAt": run.ended and replies.moment(run.ended)}
    return connectors.outcome(run) | {"system": {"status": connectors.status(run), **times}}


def _sync(run: Run) -> Fields:
    failed = {"errorCode": "unreadable", "failedAt": replies.moment(run.ended or run.started)}
    return _run(run) | {
        "id": run.id,
        "trigger": "cron" if run.scheduled else "manual",
        "itemsProcessed": run.added + run.updated + run.deleted,
        "itemsFailed": run.failed,
        "failures": [
            {"documentId": f.document, "title": f.name, "errorMessage": f.error, **failed} for f in run.failures
        ],
    }
