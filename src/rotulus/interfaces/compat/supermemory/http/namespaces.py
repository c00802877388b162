"""Namespaces themselves and their buckets."""

from rotulus.backup import maintenance, merge_workspaces
from rotulus.core.values.records import Order, new_id
from rotulus.documents import queries
from rotulus.interfaces.compat.supermemory.http import replies
from rotulus.interfaces.compat.supermemory.http.caller import Caller, Place
from rotulus.interfaces.compat.supermemory.http.requests import Fields, Paged, RequestModel
from rotulus.interfaces.compat.supermemory.http.table import Accepted, route
from rotulus.people import document_context, memories, profiles

NS = "/ns/{namespace}"


class Within(RequestModel):
    namespace: str


class Listing(Paged):
    q: str = ""


class Update(Within):
    supporting_context: str | None = None


class Delete(Within):
    move_to: str | None = None


class Described(Within):
    buckets: dict[str, str]


class Named(Within):
    buckets: list[str]


@route("GET", "/ns")
def list_namespaces(caller: Caller, asked: Listing) -> Fields:
    found = [place for place in caller.everywhere() if asked.q.casefold() in place[2].name.casefold()]
    rows = []
    for place in found[asked.offset : asked.offset + asked.limit]:
        details, (documents, remembered) = _details(place), counts(place)
        counted = {"id": place[2].id, "documentCount": documents, "memoryCount": remembered}
        rows.append(counted | {"description": details.pop("supportingContext")} | details)
    return {"namespaces": rows, "pagination": asked.pagination(len(found))}


@route("GET", NS)
def get(caller: Caller, asked: Within) -> Fields:
    return _details(caller.existing(asked.namespace))


@route("PATCH", NS)
def update(caller: Caller, asked: Update) -> Fields:
    place = caller.writing(asked.namespace)
    if "supporting_context" in asked.model_fields_set:
        document_context.put(*place, asked.supporting_context or "")
    return _details(place)


@route("DELETE", NS)
def delete(caller: Caller, asked: Delete) -> Fields | Accepted:
    if asked.move_to is not None:
        merge_workspaces.move(*caller.existing(asked.namespace), asked.move_to)
        caller.embed_soon(*caller.existing(asked.move_to)[1:])
        moved = {"namespace": asked.namespace, "moveTo": asked.move_to}
        return Accepted({"status": "queued", "operationId": new_id(), **moved})  # the only status that they know for it
    documents, remembered = counts(place := caller.existing(asked.namespace))
    maintenance.delete_workspace(*place)
    counted = {"deletedDocumentsCount": documents, "deletedMemoriesCount": remembered}
    return {"status": "deleted", "namespace": asked.namespace, **counted}


@route("GET", f"{NS}/profile/buckets")
def get_buckets(caller: Caller, asked: Within) -> Fields:
    return {"buckets": profiles.buckets(*caller.reading(asked.namespace))}


@route("PUT", f"{NS}/profile/buckets")
def put_buckets(caller: Caller, asked: Described) -> Fields:
    return {"buckets": profiles.change_buckets(*caller.writing(asked.namespace), asked.buckets)}


@route("DELETE", f"{NS}/profile/buckets")
def delete_buckets(caller: Caller, asked: Named) -> Fields:
    return {"buckets": profiles.change_buckets(*caller.existing(asked.namespace), dict.fromkeys(asked.buckets))}


def _details(place: Place) -> Fields:
    context = document_context.get(*place)
    system = replies.times(context.created, context.updated)
    return {"namespace": place[2].name, "supportingContext": context.text or None, "system": system}


def counts(place: Place) -> tuple[int, int]:
    return queries.list_documents(*place, Order(limit=0))[1], memories.counts(*place, [""])[""]
