"""Namespaces themselves, their buckets, and the organization."""

from rotulus.doors.http.supermemory import asking, shapes
from rotulus.doors.http.supermemory.asking import Anything, Asked, Fields, Paged
from rotulus.doors.http.supermemory.caller import Caller, In
from rotulus.doors.http.supermemory.table import route
from rotulus.engine import memories, profiles, upkeep
from rotulus.engine.documents import contexts, reading
from rotulus.model.errors import InvalidInput
from rotulus.model.records import Order

NS = "/ns/{namespace}"


class Within(Asked):
    namespace: str


class Listing(Paged):
    q: str = ""


class Update(Within):
    supporting_context: str | None = None


class Delete(Within):
    move_to: asking.NoMoving = ""


class Described(Within):
    buckets: dict[str, str]


class Named(Within):
    buckets: list[str]


class Organization(Asked):
    organizational_context: asking.NoSetting = None


@route("GET", "/ns")
def list_namespaces(caller: Caller, asked: Listing) -> Fields:
    found = [place for place in caller.everywhere() if asked.q.casefold() in place[2].name.casefold()]
    rows = []
    for place in found[asked.offset : asked.offset + asked.limit]:
        details, (documents, remembered) = _details(place), _counts(place)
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
        contexts.put(*place, asked.supporting_context or "")
    return _details(place)


@route("DELETE", NS)
def delete(caller: Caller, asked: Delete) -> Fields:
    documents, remembered = _counts(place := caller.existing(asked.namespace))
    upkeep.delete_workspace(*place)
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


@route("GET", "/organization")
def get_organization(caller: Caller, asked: Asked) -> Fields:
    return {"organizationalContext": None, "namespaceCount": len(caller.everywhere())}


@route("PATCH", "/organization")
def change_organization(caller: Caller, asked: Organization) -> Fields:
    return get_organization(caller, asked)


@route("POST", "/feedback")
def feedback(caller: Caller, asked: Anything) -> Fields:
    raise InvalidInput("This server is Rotulus, and passes nothing on to Supermemory.", hint="Tell its operator.")


def no_connectors(caller: Caller, asked: Anything) -> Fields:
    raise InvalidInput("This server does not support connectors over this protocol.", hint="Add documents instead.")


for _method, _paths in {
    "GET": ("/connectors", f"{NS}/connectors", f"{NS}/connectors/{{id}}", "/v3/connections/{id}"),
    "POST": (f"{NS}/connectors", f"{NS}/connectors/{{id}}/sync", "/v3/connections/{id}"),
    "PATCH": (f"{NS}/connectors/{{id}}",),
    "DELETE": (f"{NS}/connectors/{{id}}", "/v3/connections/{id}"),
}.items():
    for _path in _paths:
        route(_method, _path)(no_connectors)


def _details(place: In) -> Fields:
    context = contexts.get(*place)
    system = shapes.times(context.created, context.updated)
    return {"namespace": place[2].name, "supportingContext": context.text or None, "system": system}


def _counts(place: In) -> tuple[int, int]:
    return reading.listed(*place, Order(limit=0))[1], memories.counts(*place, [""])[""]
