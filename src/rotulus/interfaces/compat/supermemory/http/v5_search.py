"""The routes under /ns for search, profiles and single memories."""

from typing import Annotated, Literal

from pydantic import Field

from rotulus.core.values.records import FACTS
from rotulus.documents import memory_search
from rotulus.interfaces.compat.supermemory.http import filters, replies, requests, v4
from rotulus.interfaces.compat.supermemory.http import search as searches
from rotulus.interfaces.compat.supermemory.http.caller import Caller, Place
from rotulus.interfaces.compat.supermemory.http.documents import WorkspaceDocument
from rotulus.interfaces.compat.supermemory.http.namespaces import NS, Within
from rotulus.interfaces.compat.supermemory.http.requests import Fields, Listed, RequestModel
from rotulus.interfaces.compat.supermemory.http.table import route
from rotulus.interfaces.compat.supermemory.http.v5 import Several, shown_document, shown_memory
from rotulus.people import changes, memories, profiles
from rotulus.people.memories import Remembered

_PLACES = {"parent": "parents", "child": "children", "sibling": "siblings"}
_RELATED = 5


class GetMemory(Within):
    id: str
    include: Annotated[list[Literal["related", "documents"]], Listed] = Field(default_factory=list)
    related_limit: Annotated[int, Field(ge=1, le=memories.RELATED_MAX)] = _RELATED


class Described(Within):
    query: requests.Query
    dry_run: bool


class SearchInclude(RequestModel):
    documents: bool = False
    related: bool = False
    forgotten: bool = False


class Search(Within):
    query: requests.Query
    filter: requests.Expression = None
    search_mode: Literal["hybrid", "memories", "chunks"] = "hybrid"
    limit: requests.Limit = 10
    threshold: requests.Share = 0.3
    include: SearchInclude = SearchInclude()
    rerank: Literal["none", "order", "aggregate"] = "none"
    rewrite_query: bool = False


class Profile(Within):
    filter: requests.Expression = None
    buckets: list[str] | None = None


@route("POST", f"{NS}/search")
def search(caller: Caller, asked: Search) -> Fields:
    watch, kinds, where = searches.Stopwatch(), searches.KINDS[asked.search_mode], filters.of_v5(asked.filter)
    question = memory_search.Question(asked.query, kinds, asked.limit, asked.threshold, where, asked.include.forgotten)
    question, tags = question._replace(rerank=asked.rerank != "none"), [asked.namespace]
    found = searches.search(caller, tags, searches.rewritten(caller, tags, question, asked.rewrite_query))
    if asked.rerank == "aggregate":
        found = searches.aggregated(caller, tags, question, found, "rerank: aggregate")
    results = [_result(one, asked.include) | searches.aggregation(one) for one in found]
    return {"results": results, "searchTime": watch.milliseconds}


@route("POST", f"{NS}/profile")
def profile(caller: Caller, asked: Profile) -> Fields:
    only = FACTS._replace(where=filters.of_v5(asked.filter))
    read = profiles.read(*caller.reading(asked.namespace), buckets=asked.buckets, only=only)

    def facts(lines: list[profiles.Line]) -> list[Fields]:
        return [{"id": line.id, "memory": line.text} for line in lines]

    buckets = {name: facts(lines) for name, lines in read.buckets.items()}
    return {"profile": {"static": facts(read.static), "dynamic": facts(read.dynamic), "buckets": buckets}}


@route("GET", f"{NS}/memories/{{id}}")
def get_memory(caller: Caller, asked: GetMemory) -> Fields:
    memory = memories.get(*(place := caller.reading(asked.namespace)), asked.id)
    included = _source(searches.sources(place, memory)) if "documents" in asked.include else {}
    if "related" in asked.include:
        included["related"] = _related(place, memory, asked.related_limit, sourced="documents" in asked.include)
    return shown_memory(memory) | ({"included": included} if asked.include else {})


@route("DELETE", f"{NS}/memories")
def forget(caller: Caller, asked: Several) -> Fields:
    place = caller.reading(asked.namespace)
    found = {id: one for id, one in memories.get_many(*place, asked.ids).items() if not one.expired}
    errors = [
        {"id": one, "error": "There is no such memory, or it is forgotten."} for one in asked.ids if one not in found
    ]
    return _forgotten(place, list(found.values()), dry_run=False) | {"errors": errors}


@route("DELETE", f"{NS}/memories/semantic")
def forget_matching(caller: Caller, asked: Described) -> Fields:
    matches = v4.matching(caller, asked.namespace, asked.query, memory_search.CLOSE_THRESHOLD, requests.IDS_MAX)
    return _forgotten(caller.reading(asked.namespace), [one for one, _ in matches], dry_run=asked.dry_run)


def _forgotten(place: Place, found: list[Remembered], *, dry_run: bool) -> Fields:
    if found and not dry_run:
        changes.forget(*place, ids=[one.id for one in found], erase=False)
    return {"count": len(found), "matches": [{"id": one.id, "memory": one.text} for one in found], "errors": []}


def _source(sources: list[WorkspaceDocument]) -> Fields:
    return {"document": shown_document(sources[0])} if sources else {}


def _related(place: Place, memory: Remembered | None, limit: int, *, sourced: bool = False) -> Fields:
    related: Fields = {name: [] for name in _PLACES.values()}
    for one in memories.related(*place, memory.id, limit) if memory else ():
        source = _source(searches.sources(place, one.memory)) if sourced else {}
        where = _PLACES[one.place] if one.relation == "updates" else "siblings"  # the other two are for versions
        related[where].append(shown_memory(one.memory) | {"relation": one.relation} | source)
    return {name: found[:limit] for name, found in related.items()}


def _result(found: memory_search.Found, include: SearchInclude) -> Fields:
    hit, memory = found.hit, found.memory
    created, updated = (memory.created_at, memory.updated_at) if memory else (hit.at, hit.at)
    included = _source(searches.sources_of(found)) if include.documents else {}
    if include.related and not found.document:
        included["related"] = _related(found.place, memory, _RELATED)
    return {
        "id": hit.id,
        "chunk" if found.document else "memory": hit.text,
        "metadata": replies.metadata(hit.metadata),
        "similarity": found.similarity,
        "isLatest": memory.latest if memory else True,
        "isInference": bool(memory and memory.inferred),
        "system": replies.times(created, updated),
    } | ({"included": included} if included else {})
