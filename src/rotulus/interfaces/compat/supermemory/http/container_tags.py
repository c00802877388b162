"""The routes under /v3/container-tags: a tag's settings, merging tags, and reviewing inferred memories."""

from typing import Annotated, Literal

from pydantic import Field

from rotulus.backup import maintenance, merge_workspaces
from rotulus.core import callers
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.records import new_id
from rotulus.interfaces.compat.supermemory.http import namespaces, replies, requests
from rotulus.interfaces.compat.supermemory.http.caller import Caller, Place
from rotulus.interfaces.compat.supermemory.http.organization import Bucket
from rotulus.interfaces.compat.supermemory.http.requests import Fields, RequestModel
from rotulus.interfaces.compat.supermemory.http.table import Accepted, route
from rotulus.people import document_context, inferences, profiles

MERGES_KEPT = 100
INFERRED_MAX = 50
_AT = "/v3/container-tags"


class Named(RequestModel):
    tag: str


class Update(Named):
    entity_context: str | None = None
    profile_buckets: list[Bucket] | None = None
    name: requests.Unsupported = None
    memory_filesystem_paths: requests.Unsupported = None


class Merge(RequestModel):
    container_tags: Annotated[list[str], Field(min_length=1, max_length=requests.TAGS_MAX)]
    target_container_tag: str


class MergeStatus(RequestModel):
    id: str


class Review(Named):
    id: str
    action: Literal["approve", "decline", "undo"]


@route("GET", f"{_AT}/list")
def list_tags(caller: Caller, asked: RequestModel) -> list[Fields]:
    return [_shown(place) | {"isExperimental": False, "isNova": False} for place in caller.everywhere()]


@route("GET", f"{_AT}/{{tag}}")
def get(caller: Caller, asked: Named) -> Fields:
    return _shown(caller.existing(asked.tag))


@route("PATCH", f"{_AT}/{{tag}}")
def update(caller: Caller, asked: Update) -> Fields:
    context = document_context.checked(asked.entity_context or "")  # before anything is changed
    place = caller.writing(asked.tag)
    if asked.profile_buckets is not None:
        profiles.replace_workspace_buckets(*place, {one.key: one.description for one in asked.profile_buckets})
    if "entity_context" in asked.model_fields_set:
        document_context.put(*place, context)
    return _shown(place)


@route("DELETE", f"{_AT}/{{tag}}")
def delete(caller: Caller, asked: Named) -> Fields:
    documents, remembered = namespaces.counts(place := caller.existing(asked.tag))
    maintenance.delete_workspace(*place)
    counted = {"deletedDocumentsCount": documents, "deletedMemoriesCount": remembered}
    return {"success": True, "containerTag": asked.tag, **counted}


@route("POST", f"{_AT}/merge")
def merge(caller: Caller, asked: Merge) -> Accepted:
    """The merge is finished when this returns. `queued` is the status that their clients expect."""
    target = asked.target_container_tag
    if not (sources := [tag for tag in dict.fromkeys(asked.container_tags) if tag != target]):
        raise InvalidInput("containerTags names only the target.", hint="Name a tag to merge into it.")
    for place in [caller.existing(tag) for tag in sources]:
        merge_workspaces.move(*place, target)
    caller.embed_soon(*caller.existing(target)[1:])
    merge_id = new_id()
    callers.set_caller_value(caller.engine, caller.principal, "merges", [*_merges(caller), merge_id][-MERGES_KEPT:])
    merged = {"sourceTags": sources, "targetTag": target}
    return Accepted({"success": True, "status": "queued", "mergeId": merge_id, **merged})


@route("GET", f"{_AT}/merge/{{id}}")
def merge_status(caller: Caller, asked: MergeStatus) -> Fields:
    if asked.id not in _merges(caller):
        raise NotFound("There is no such merge.", hint=f"The caller's last {MERGES_KEPT} are known.")
    return {"id": asked.id, "mergeId": asked.id, "status": "completed"}


@route("GET", f"{_AT}/{{tag}}/inferred")
def list_inferred(caller: Caller, asked: Named) -> Fields:
    found = inferences.unreviewed(*caller.reading(asked.tag), INFERRED_MAX)
    return {"memories": [replies.entry(one) | {"parentCount": 1} for one in found], "total": len(found)}


@route("POST", f"{_AT}/{{tag}}/inferred/{{id}}/review")
def review(caller: Caller, asked: Review) -> Fields:
    one = inferences.review(*caller.existing(asked.tag), asked.id, asked.action)
    status = one.metadata.get(inferences.STATUS)
    return {"id": one.id, "isInference": one.inferred, "isForgotten": one.expired, "reviewStatus": status}


def _merges(caller: Caller) -> list[str]:
    return list(callers.caller_value(caller.engine, caller.principal, "merges") or ())


def _shown(place: Place) -> Fields:
    context, workspace = document_context.get(*place), place[2]
    return {
        "id": workspace.id,
        "containerTag": workspace.name,
        "name": workspace.name,
        "entityContext": context.text or None,
        "memoryFilesystemPaths": None,
        "profileBuckets": replies.buckets(profiles.workspace_buckets(*place)),
        **replies.times(context.created, context.updated),
    }
