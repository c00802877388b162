"""The routes of connectors under /ns."""

from typing import Annotated, Literal

from pydantic import Field

from rotulus.doors.http.supermemory import asking, connecting, shapes
from rotulus.doors.http.supermemory.asking import Asked, Fields, Listed, Paged
from rotulus.doors.http.supermemory.caller import Caller
from rotulus.doors.http.supermemory.connecting import Connected
from rotulus.doors.http.supermemory.namespaces import NS, Within
from rotulus.doors.http.supermemory.table import route
from rotulus.engine.connectors import keeping
from rotulus.engine.connectors.keeping import Run
from rotulus.model.errors import Conflict, InvalidInput

_SELECTED = ("files", "folders")


class Listing(Paged):
    provider: str = ""


class ListingWithin(Listing, Within):
    pass


class Setup(Within):
    provider: str
    config: connecting.Config = Field(default_factory=dict)
    document_limit: int | None = None
    redirect_url: asking.NoSignIn = ""


class Named(Within):
    id: str


class Get(Named):
    include: Annotated[list[Literal["syncs"]], Listed] = Field(default_factory=list)
    return_url: asking.NoSignIn = ""


class Selection(Asked):
    files: list[str] = Field(default_factory=list)
    folders: list[str] = Field(default_factory=list)


class Update(Named):
    selection: Selection | None = None
    config: connecting.Config = Field(default_factory=dict)
    document_limit: int | None = None


class Delete(Named):
    delete_documents: bool = True


@route("GET", "/connectors")
def list_all(caller: Caller, asked: Listing) -> Fields:
    return _page(connecting.listed(caller, (), asked.provider), asked)


@route("GET", f"{NS}/connectors")
def list_within(caller: Caller, asked: ListingWithin) -> Fields:
    return _page(connecting.listed(caller, [asked.namespace], asked.provider), asked)


@route("POST", f"{NS}/connectors")
def create(caller: Caller, asked: Setup) -> Fields:
    made = connecting.add(caller, asked.namespace, asked.provider, asked.config, asked.document_limit, "config")
    return {"id": made.id, "authorization": None}


@route("GET", f"{NS}/connectors/{{id}}")
def get(caller: Caller, asked: Get) -> Fields:
    found = connecting.located(caller, asked.id, [asked.namespace])
    return _shown(found) | ({"syncs": list(map(_sync, found.connector.runs))} if asked.include else {})


@route("PATCH", f"{NS}/connectors/{{id}}")
def update(caller: Caller, asked: Update) -> Fields:
    place, config = connecting.located(caller, asked.id, [asked.namespace]).place, connecting.options(asked.config)
    if asked.selection:
        config |= {kind: ",".join(ids) for kind, ids in asked.selection}
        if not any(ids for _, ids in asked.selection):
            raise InvalidInput("selection names nothing.", hint="Name files or folders, or delete the connector.")
    return _shown(Connected(keeping.change(*place, asked.id, config, limit=asked.document_limit), place))


@route("DELETE", f"{NS}/connectors/{{id}}")
def delete(caller: Caller, asked: Delete) -> Fields:
    place = connecting.located(caller, asked.id, [asked.namespace]).place
    keeping.remove(*place, asked.id, keep_documents=not asked.delete_documents)
    return {"id": asked.id, "deleted": True}


@route("POST", f"{NS}/connectors/{{id}}/sync")
def sync(caller: Caller, asked: Named) -> Fields:
    connector, place = connecting.located(caller, asked.id, [asked.namespace])
    if connector.runs and connector.runs[0].status == "running":
        raise Conflict("A sync of this connector is running.", hint="Ask again when it has ended.")
    keeping.sync(*place, asked.id)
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
            "createdAt": shapes.moment(one.created_at),
            "lastSuccessfulSyncAt": one.succeeded and shapes.moment(one.succeeded),
        },
    }


def _run(run: Run) -> Fields:
    times = {"startedAt": shapes.moment(run.started), "completedAt": run.ended and shapes.moment(run.ended)}
    return connecting.outcome(run) | {"system": {"status": connecting.status(run), **times}}


def _sync(run: Run) -> Fields:
    failed = {"errorCode": "unreadable", "failedAt": shapes.moment(run.ended or run.started)}
    return _run(run) | {
        "id": run.id,
        "trigger": "cron" if run.scheduled else "manual",
        "itemsProcessed": run.added + run.updated + run.deleted,
        "itemsFailed": run.failed,
        "failures": [
            {"documentId": f.document, "title": f.name, "errorMessage": f.error, **failed} for f in run.failures
        ],
    }
