"""The routes under /ns: documents, memories and profiles, each within a namespace."""

from typing import Annotated, Literal

from pydantic import Field

from rotulus.doors.http.supermemory import asking, filters, finding, shapes, shelving, v4
from rotulus.doors.http.supermemory.asking import Asked, Fields, Listed, Metadata, Paged, Processed, Uploaded
from rotulus.doors.http.supermemory.caller import Caller, In
from rotulus.doors.http.supermemory.namespaces import NS, Within
from rotulus.doors.http.supermemory.shelving import Placed
from rotulus.doors.http.supermemory.table import route
from rotulus.engine import memories, memory_changes, profiles
from rotulus.engine.documents import reading
from rotulus.engine.documents.intake import Draft
from rotulus.engine.documents.reading import Chunk
from rotulus.engine.memories import Remembered
from rotulus.model.errors import InvalidInput
from rotulus.model.limits import PAGE_ITEMS_MAX
from rotulus.model.records import FACTS, Filter, Order

_PLACES = {"parent": "parents", "child": "children", "sibling": "siblings"}
_RELATED = 5


class Options(Asked):
    supporting_context: str | None = None
    metadata: Metadata | None = None
    group: asking.NoScope = None
    date: asking.Date | None = None

    def draft(self, content: str | None, how: Processed, ref: str = "") -> Draft:
        return shelving.draft(
            content, how, ref=ref, metadata=self.metadata, context=self.supporting_context, at=self.date
        )


class Item(Options):
    content: str
    id: str = ""


class Add(Item, Processed, Within):
    pass


class Batch(Processed, Within):
    documents: Annotated[list[Item], Field(min_length=1, max_length=asking.BATCH_DOCUMENTS_MAX)]


class Update(Options, Processed, Within):
    id: str
    content: str | None = None


class Upload(Options, Processed, Uploaded, Within):
    id: str = ""


class GetDocument(Within):
    id: str
    include: Annotated[list[Literal["chunks", "memories"]], Listed] = Field(default_factory=list)


class GetMemory(Within):
    id: str
    include: Annotated[list[Literal["related", "documents"]], Listed] = Field(default_factory=list)
    related_limit: Annotated[int, Field(ge=1, le=memories.RELATED_MAX)] = _RELATED


class Several(Within):
    ids: asking.Ids


class Described(Within):
    query: asking.Query
    dry_run: bool


class SearchInclude(Asked):
    documents: bool = False
    related: bool = False
    forgotten: bool = False


class Search(Within):
    query: asking.Query
    filter: asking.Expression = None
    search_mode: Literal["hybrid", "memories", "chunks"] = "hybrid"
    limit: asking.Limit = 10
    threshold: asking.Share = 0.3
    include: SearchInclude = SearchInclude()
    rerank: Literal["none", "order"] = "none"  # candidates are always ranked a second time
    rewrite_query: asking.NoRewriting = False


class Profile(Within):
    filter: asking.Expression = None
    buckets: list[str] | None = None


class ListInclude(Asked):
    content: bool = False
    memory_count: bool = False
    forgotten: bool = False


class Listing(Paged, Within):
    type: Literal["documents", "chunks", "memories"]
    sort: Literal["createdAt", "updatedAt", "position"] = "createdAt"
    order: Literal["asc", "desc"] = "desc"
    filter: asking.Expression = None
    include: ListInclude = ListInclude()


@route("POST", f"{NS}/document")
def add(caller: Caller, asked: Add) -> Fields:
    return _reference(shelving.add(caller, [asked.namespace], asked.draft(asked.content, asked, asked.id)))


@route("POST", f"{NS}/document/batch")
def add_batch(caller: Caller, asked: Batch) -> Fields:
    drafts = [item.draft(item.content, asked, item.id) for item in asked.documents]
    results = shelving.in_turn(drafts, lambda n: _reference(shelving.add(caller, [asked.namespace], drafts[n])))
    failed = sum(result["status"] in ("error", "failed") for result in results)
    return {"results": results, "count": len(results) - failed, "failed": failed}


@route("POST", f"{NS}/document/file")
def upload(caller: Caller, asked: Upload) -> Fields:
    shelving.require_file(asked)
    return _reference(shelving.add(caller, [asked.namespace], asked.draft(None, asked, asked.id), replacing=True))


@route("POST", f"{NS}/document/file/{{id}}")
def replace_with_file(caller: Caller, asked: Upload) -> Fields:
    shelving.require_file(asked)
    return update_file(caller, asked.model_copy(update={"metadata": asked.metadata or {}}))


@route("PATCH", f"{NS}/document/file/{{id}}")
def update_file(caller: Caller, asked: Upload) -> Fields:
    held = shelving.located(caller, asked.id, [asked.namespace])
    return _reference(shelving.change(caller, held, asked.draft(None, asked)))


@route("PATCH", f"{NS}/document/{{id}}")
def update(caller: Caller, asked: Update) -> Fields:
    held = shelving.located(caller, asked.id, [asked.namespace])
    return _reference(shelving.change(caller, held, asked.draft(asked.content, asked)))


@route("GET", f"{NS}/document/{{id}}")
def get_document(caller: Caller, asked: GetDocument) -> Fields:
    document, place = held = shelving.located(caller, asked.id, [asked.namespace], content=True)
    reply = _document(held) | {"content": document.content}
    if "chunks" in asked.include:
        reply["chunks"] = list(map(_chunk, reading.chunks_of(*place, Order("position"), Filter(parent=document.id))[0]))
    if "memories" in asked.include:
        reply["memories"] = list(map(_memory, memories.listed(*place, limit=PAGE_ITEMS_MAX, source=document.id)[0]))
    return reply


@route("DELETE", f"{NS}/document")
def delete_documents(caller: Caller, asked: Several) -> Fields:
    place = caller.reading(asked.namespace)
    found = reading.found(*place, asked.ids)
    errors = [{"id": one, "error": "There is no such document."} for one in asked.ids if one not in found]
    return {"count": shelving.delete(caller, [Placed(one, place) for one in found.values()]), "errors": errors}


@route("POST", f"{NS}/search")
def search(caller: Caller, asked: Search) -> Fields:
    watch, kinds, where = finding.Watch(), finding.KINDS[asked.search_mode], filters.of_v5(asked.filter)
    question = finding.Question(asked.query, kinds, asked.limit, asked.threshold, where, asked.include.forgotten)
    results = [_result(one, asked.include) for one in finding.search(caller, [asked.namespace], question)]
    return {"results": results, "searchTime": watch.milliseconds}


@route("POST", f"{NS}/profile")
def profile(caller: Caller, asked: Profile) -> Fields:
    only = FACTS._replace(where=filters.of_v5(asked.filter))
    read = profiles.read(*caller.reading(asked.namespace), buckets=asked.buckets, only=only)

    def facts(lines: list[profiles.Line]) -> list[Fields]:
        return [{"id": line.id, "memory": line.text} for line in lines]

    buckets = {name: facts(lines) for name, lines in read.buckets.items()}
    return {"profile": {"static": facts(read.static), "dynamic": facts(read.dynamic), "buckets": buckets}}


@route("POST", f"{NS}/list/{{type}}")
def list_any(caller: Caller, asked: Listing) -> Fields:
    place, where, include = caller.reading(asked.namespace), filters.of_v5(asked.filter), asked.include
    for is_asked, option, only_for in (
        (asked.sort == "position", "sort=position", "chunks"),
        (include.content, "include.content", "documents"),
        (include.memory_count, "include.memoryCount", "documents"),
        (include.forgotten, "include.forgotten", "memories"),
    ):
        if is_asked and asked.type != only_for:
            raise InvalidInput(f"{option} is only for {only_for}.", hint="Leave it out.")
    order = Order(asked.sort.removesuffix("At"), asked.order == "desc", asked.limit, asked.offset)  # type: ignore[arg-type]
    if asked.type == "documents":
        documents, total = reading.listed(*place, order, where=where)
        rows = [_row(Placed(document, place), include) for document in documents]
    elif asked.type == "chunks":
        chunks, total = reading.chunks_of(*place, order, Filter(where=where))
        of = {id: _id(Placed(one, place)) for id, one in reading.found(*place, [c.document for c in chunks]).items()}
        rows = [_chunk(chunk) | {"documentId": of.get(chunk.document, chunk.document)} for chunk in chunks]
    else:
        found, total = memories.listed(
            *place, limit=asked.limit, offset=asked.offset, only=FACTS._replace(where=where),
            expired_too=include.forgotten, by_update=order.by == "updated", oldest_first=not order.descending,
        )  # fmt: skip
        rows = list(map(_memory, found))
    return {"documents": [], "chunks": [], "memories": [], "pagination": asked.pagination(total)} | {asked.type: rows}


@route("POST", f"{NS}/list/documents/memory-counts")
def memory_counts(caller: Caller, asked: Several) -> Fields:
    found = reading.found(*(place := caller.reading(asked.namespace)), asked.ids)
    counts = memories.counts(*place, [document.id for document in found.values()])
    return {"counts": [{"id": one, "memoryCount": counts[document.id]} for one, document in found.items()]}


@route("GET", f"{NS}/memories/{{id}}")
def get_memory(caller: Caller, asked: GetMemory) -> Fields:
    memory = memories.get(*(place := caller.reading(asked.namespace)), asked.id)
    included = _source(finding.sources(place, memory)) if "documents" in asked.include else {}
    if "related" in asked.include:
        included["related"] = _related(place, memory, asked.related_limit, sourced="documents" in asked.include)
    return _memory(memory) | ({"included": included} if asked.include else {})


@route("DELETE", f"{NS}/memories")
def forget(caller: Caller, asked: Several) -> Fields:
    place = caller.reading(asked.namespace)
    found = {id: one for id, one in memories.described(*place, asked.ids).items() if not one.expired}
    errors = [
        {"id": one, "error": "There is no such memory, or it is forgotten."} for one in asked.ids if one not in found
    ]
    return _forgotten(place, list(found.values()), dry_run=False) | {"errors": errors}


@route("DELETE", f"{NS}/memories/semantic")
def forget_matching(caller: Caller, asked: Described) -> Fields:
    matches = v4.matching(caller, asked.namespace, asked.query, finding.CLOSE_THRESHOLD, asking.IDS_MAX)
    return _forgotten(caller.reading(asked.namespace), [one for one, _ in matches], dry_run=asked.dry_run)


def _forgotten(place: In, found: list[Remembered], *, dry_run: bool) -> Fields:
    if found and not dry_run:
        memory_changes.forget(*place, ids=[one.id for one in found], erase=False)
    return {"count": len(found), "matches": [{"id": one.id, "memory": one.text} for one in found], "errors": []}


def _id(held: Placed) -> str:
    """The caller's own, if it gave one."""
    return held.document.id if shelving.TAGS in held.document.metadata else held.document.ref or held.document.id


def _reference(held: Placed) -> Fields:
    document = held.document
    return {"id": _id(held), "status": document.status} | ({"error": document.error} if document.error else {})


def _document(held: Placed) -> Fields:
    document = held.document
    system = {"status": document.status, "dreamingStatus": shapes.dreaming_status(document), "error": document.error}
    system |= shapes.times(document.created, document.updated)
    return {"id": _id(held), **shapes.described(document), "url": document.url, "system": system}


def _row(held: Placed, include: ListInclude) -> Fields:
    row, (document, place) = _document(held), held
    if include.content:
        row["content"] = shelving.content(held)
    if include.memory_count:
        row["system"]["memoryCount"] = memories.counts(*place, [document.id])[document.id]
    return row


def _chunk(chunk: Chunk) -> Fields:
    shown = {"id": chunk.id, "position": chunk.position, "content": chunk.text, "type": "text"}
    return shown | {"metadata": shapes.metadata(chunk.metadata), "system": {"createdAt": shapes.moment(chunk.created)}}


def _memory(memory: Remembered) -> Fields:
    return shapes.memory(memory) | {"system": shapes.times(memory.created_at, memory.updated_at)}


def _source(sources: list[Placed]) -> Fields:
    return {"document": _document(sources[0])} if sources else {}


def _related(place: In, memory: Remembered | None, limit: int, *, sourced: bool = False) -> Fields:
    related: Fields = {name: [] for name in _PLACES.values()}
    for one in memories.related(*place, memory.id, limit) if memory else ():
        source = _source(finding.sources(place, one.memory)) if sourced else {}
        where = _PLACES[one.place] if one.relation == "updates" else "siblings"  # the other two are for versions
        related[where].append(_memory(one.memory) | {"relation": one.relation} | source)
    return {name: found[:limit] for name, found in related.items()}


def _result(found: finding.Found, include: SearchInclude) -> Fields:
    hit, memory = found.hit, found.memory
    created, updated = (memory.created_at, memory.updated_at) if memory else (hit.at, hit.at)
    included = _source(found.sources) if include.documents else {}
    if include.related and not found.chunk_of:
        included["related"] = _related(found.place, memory, _RELATED)
    return {
        "id": hit.id,
        "chunk" if found.chunk_of else "memory": hit.text,
        "metadata": shapes.metadata(hit.metadata),
        "similarity": found.similarity,
        "isLatest": memory.latest if memory else True,
        "isInference": bool(memory and memory.inferred),
        "system": shapes.times(created, updated),
    } | ({"included": included} if included else {})
