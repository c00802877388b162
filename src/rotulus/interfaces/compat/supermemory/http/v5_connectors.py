"""The routes of connectors under /ns."""

from typing import Annotated, Literal

from pydantic import Field

from rotulus.core.values.errors import Conflict
from rotulus.documents.connectors import picker, registry
from rotulus.documents.connectors import service as connector_service
from rotulus.documents.connectors.links import BrowserLink
from rotulus.documents.connectors.service import Run
from rotulus.interfaces.compat.supermemory.http import connectors, replies
from rotulus.interfaces.compat.supermemory.http.caller import Caller
from rotulus.interfaces.compat.supermemory.http.connectors import Connected
from rotulus.interfaces.compat.supermemory.http.namespaces import NS, Within
from rotulus.interfaces.compat.supermemory.http.requests import Fields, Listed, Paged, RequestModel
from rotulus.interfaces.compat.supermemory.http.table import route

_KINDS = {"files": "files", "folders": "folders", "repos": "repositories"}  # of a selection, each with our option


class Listing(Paged):
    provider: str = ""


class ListingWithin(Listing, Within):
    pass


class Setup(Within):
    provider: str
    config: connectors.Config = Field(default_factory=dict)
    document_limit: int | None = None
    redirect_url: str = ""


class Named(Within):
    id: str


class Get(Named):
    include: Annotated[list[Literal["syncs", "picker"]], Listed] = Field(default_factory=list)
    return_url: str = ""


class Selection(RequestModel):
    repos: list[str] = Field(default_factory=list)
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
    made = connectors.add(
        caller, asked.namespace, asked.provider, asked.config, asked.document_limit, asked.redirect_url, labelled=False
    )
    return {"id": made.id, "authorization": made.sign_in and _link(made.sign_in)}


@route("GET", f"{NS}/connectors/{{id}}")
def get(caller: Caller, asked: Get) -> Fields:
    found = connectors.find(caller, asked.id, [asked.namespace])
    shown = _shown(found)
    if "syncs" in asked.include:
        shown["syncs"] = list(map(_sync, found.connector.runs))
    if "picker" in asked.include:
        can_pick = shown["capabilities"]["selectable"] and not found.connector.pending
        shown["picker"] = _link(picker.create_link(*found.place, asked.id, asked.return_url)) if can_pick else None
    return shown


@route("PATCH", f"{NS}/connectors/{{id}}")
def update(caller: Caller, asked: Update) -> Fields:
    (connector, place), config = connectors.find(caller, asked.id, [asked.namespace]), connectors.options(asked.config)
    if asked.selection:
        chosen = {_KINDS[kind]: ids for kind, ids in asked.selection}
        changed = connectors.select(place, connector, chosen, config=config, limit=asked.document_limit)
    else:
        changed = connector_service.change(*place, asked.id, config, limit=asked.document_limit)
    return _shown(Connected(changed, place))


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
    chosen = {kind: one.config[option].split(",") for kind, option in _KINDS.items() if option in one.config}
    return {
        "id": one.id,
        "provider": found.provider,
        "namespace": found.place[2].name,
        "account": one.account,
        **({"authorization": _link(one.sign_in)} if one.sign_in else {}),
        "capabilities": {"selectable": bool(registry.named(one.provider).selectable), "webhooks": False},
        "config": found.config,
        "selection": {kind: [{"id": id, "name": id} for id in ids] for kind, ids in chosen.items()} or None,
        "documentLimit": one.limit,
        "documentCount": one.documents,
        "latestRun": _run(one.runs[0]) if one.runs else None,
        "system": {
            "status": "pending_authorization" if one.pending else "active",
            "createdAt": replies.moment(one.created_at),
            "lastSuccessfulSyncAt": one.succeeded and replies.moment(one.succeeded),
        },
    }


def _link(link: BrowserLink) -> Fields:
    return {"url": link.url, "expiresAt": replies.moment(link.expires)}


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
