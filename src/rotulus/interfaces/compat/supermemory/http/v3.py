"""The routes under /v3: documents and their search."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from rotulus.core.values.documents import FINISHED, Status
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.limits import PAGE_ITEMS_MAX, SEARCH_HITS_MAX
from rotulus.core.values.records import Filter, Order
from rotulus.core.values.time import HOUR, to_instant
from rotulus.documents import memory_search, queries
from rotulus.documents.intake import Draft
from rotulus.interfaces.compat.supermemory.http import documents as compat_documents
from rotulus.interfaces.compat.supermemory.http import filters, replies, requests
from rotulus.interfaces.compat.supermemory.http import search as searches
from rotulus.interfaces.compat.supermemory.http.caller import Caller
from rotulus.interfaces.compat.supermemory.http.documents import WorkspaceDocument
from rotulus.interfaces.compat.supermemory.http.requests import (
    Fields,
    Listed,
    Metadata,
    Paged,
    Processed,
    RequestModel,
    Tagged,
    Tags,
    Uploaded,
)
from rotulus.interfaces.compat.supermemory.http.table import route
from rotulus.people import memories

UPLOAD_PATH = "/v3/documents/upload"
_ACTIVE_FOR = 4 * HOUR
_CHUNKS_PER_DOCUMENT = 5


class Options(Tagged, Processed):
    custom_id: str = ""
    metadata: Metadata | None = None
    entity_context: str | None = None
    document_date: requests.Date | None = None
    filepath: str = ""
    filter_by_metadata: requests.Group | None = None

    def draft(self, content: str | None) -> Draft:
        given = {"metadata": self.metadata, "context": self.entity_context, "at": self.document_date}
        return compat_documents.draft(content, self, ref=self.custom_id, group=self.filter_by_metadata, **given)


class Add(Options):
    content: str


class Named(RequestModel):
    id: str


class Update(Options, Named):
    content: str | None = None


class Upload(Options, Uploaded):
    container_tags: Annotated[Tags, Listed] = Field(default_factory=list)
    use_advanced_processing: bool = False  # their own documentation says that it does nothing


class Batch(RequestModel):
    model_config = ConfigDict(extra="allow")  # the options that its documents share
    documents: Annotated[list[Fields | str], Field(min_length=1, max_length=requests.BATCH_DOCUMENTS_MAX)]


class Sorted(Paged, Tagged):
    sort: Literal["createdAt", "updatedAt"] = "createdAt"
    order: Literal["asc", "desc"] = "desc"

    def page_order(self) -> Order:
        by: Literal["created", "updated"] = "created" if self.sort == "createdAt" else "updated"
        return Order(by, self.order == "desc", self.limit, self.offset)


class Listing(Sorted):
    filters: requests.Expression = None
    filepath: str = ""
    include_content: bool = False


class ByIds(Tagged):
    ids: requests.Ids
    by: Literal["id", "customId"] = "id"  # either finds a document here


class Processing(Paged):
    container_tags: Annotated[Tags, Listed] = Field(default_factory=list)
    view: Literal["active", "pending", "all"] = "active"


class Bulk(RequestModel):
    ids: requests.Ids | None = None
    container_tags: Tags = Field(default_factory=list)
    filepath: str = ""


class Search(Tagged):
    q: requests.Query
    doc_id: str = ""
    filters: requests.Expression = None
    filepath: str = ""
    limit: requests.Limit = 10
    chunk_threshold: requests.Share = 0
    document_threshold: requests.Share = 0
    include_full_docs: bool = False
    include_summary: bool = False
    only_matching_chunks: bool = True
    rerank: bool = False
    rewrite_query: bool = False


@route("POST", "/v3/documents")
def add(caller: Caller, asked: Add) -> Fields:
    return _added(caller, asked, asked.content)


@route("POST", "/v3/documents/file")
def upload(caller: Caller, asked: Upload) -> Fields:
    compat_documents.require_file(asked)
    return _added(caller, asked, None)


@route("POST", UPLOAD_PATH)
def upload_once(caller: Caller, asked: Uploaded) -> Fields:
    """For the holder of an upload token, who can add a document and change none."""
    compat_documents.require_file(asked)
    return _reference(compat_documents.add(caller, caller.tags(None), compat_documents.draft(None, asked)))


@route("POST", "/v3/documents/batch")
def add_batch(caller: Caller, asked: Batch) -> Fields:
    items = [_item(asked.model_extra or {}, one) for one in asked.documents]
    for tag in {tag for item in items for tag in caller.tags(item.container_tag, item.container_tags)}:
        caller.reading(tag)
    results = compat_documents.run_batch(
        [item.draft(item.content) for item in items], lambda number: add(caller, items[number])
    )
    failed = sum(result["status"] in ("error", Status.FAILED) for result in results)
    return {"results": results, "success": len(results) - failed, "failed": failed}


@route("PATCH", "/v3/documents/{id}")
def update(caller: Caller, asked: Update) -> Fields:
    held = compat_documents.find(caller, asked.id)
    if set(asked.named_tags()) - set(held.tags):
        raise InvalidInput("A document cannot change its container tags.", hint="Add it there, and delete it here.")
    return _reference(compat_documents.change(caller, held, asked.draft(asked.content), asked.filepath))


@route("GET", "/v3/documents/{id}")
def get(caller: Caller, asked: Named) -> Fields:
    held = compat_documents.find(caller, asked.id, content=True)
    document = held.document
    return row(held) | {
        "content": document.content,
        "raw": document.content,
        "taskType": "memory" if document.learn else "superrag",
        "dreamingStatus": replies.dreaming_status(document),
        "latestRevision": document.revision,
        "memories": [replies.entry(one) for one in _memories_of(held)],
        **dict.fromkeys(("source", "ogImage", "spatialPoint")),
    }


@route("POST", "/v3/documents/list")
def list_documents(caller: Caller, asked: Listing) -> Fields:
    where = filters.of_v3(asked.filters, asked.filepath)
    found, total = compat_documents.list_documents(caller, asked.named_tags(), asked.page_order(), where)
    rows = [
        row(held) | ({"content": compat_documents.content(held)} if asked.include_content else {}) for held in found
    ]
    return {"memories": rows, "pagination": asked.pagination(total)}


@route("POST", "/v3/documents/documents")
def list_with_memories(caller: Caller, asked: Sorted) -> Fields:
    found, total = compat_documents.list_documents(caller, asked.named_tags(), asked.page_order(), None)
    return {"documents": list(map(_with_memories, found)), "pagination": asked.pagination(total)}


@route("POST", "/v3/documents/documents/by-ids")
def get_with_memories(caller: Caller, asked: ByIds) -> Fields:
    tags, found = asked.named_tags(), []
    for one in dict.fromkeys(asked.ids):
        with suppress(NotFound):
            found.append(_with_memories(compat_documents.find(caller, one, tags)))
    return {"documents": found, "pagination": Paged(limit=len(asked.ids)).pagination(len(found))}


@route("GET", "/v3/documents/{id}/chunks")
def list_chunks(caller: Caller, asked: Named) -> Fields:
    document, place = compat_documents.find(caller, asked.id)
    found, total = queries.chunks_of(*place, Order("position"), Filter(parent=document.id))
    chunks = [
        {"id": one.id, "position": one.position, "content": one.text, "type": "text"}
        | {"metadata": replies.metadata(one.metadata), "createdAt": replies.moment(one.created_at)}
        for one in found
    ]
    return {"documentId": document.id, "chunks": chunks, "total": total}


@route("GET", "/v3/documents/{id}/file-url")
def file_url(caller: Caller, asked: Named) -> Fields:
    if url := compat_documents.find(caller, asked.id).document.url:
        return {"url": url}
    hint = "Only its text is, with secrets taken out: GET /v3/documents/{id} has it."
    raise NotFound("An uploaded file is not kept.", hint=hint)


@route("GET", "/v3/documents/processing")
def processing(caller: Caller, asked: Processing) -> Fields:
    statuses = [status for status in Status if status not in ((Status.DONE,) if asked.view == "all" else FINISHED)]
    found, _ = compat_documents.list_documents(caller, asked.container_tags, Order(descending=True), None, statuses)
    if asked.view == "active":
        found = [one for one in found if to_instant(one.document.updated_at) > caller.engine.clock() - _ACTIVE_FOR]
    is_paged = asked.view == "all" or asked.model_fields_set & {"page", "limit"}
    shown = found[asked.offset : asked.offset + asked.limit] if is_paged else found
    paging = {"pagination": asked.pagination(len(found))} if is_paged else {}
    return {"documents": [row(held) for held in shown], "totalCount": len(found), **paging}


@route("DELETE", "/v3/documents/{id}")
def delete(caller: Caller, asked: Named) -> None:
    compat_documents.delete(caller, [compat_documents.find(caller, asked.id)])


@route("DELETE", "/v3/documents/bulk")
def delete_many(caller: Caller, asked: Bulk) -> Fields:
    """Where several are given, each narrows the others."""
    if not (asked.ids or asked.container_tags or asked.filepath):
        raise InvalidInput("It is not clear what to delete.", hint="Give ids, containerTags or filepath.")
    doomed, errors = list[WorkspaceDocument](), list[Fields]()
    for one in asked.ids or ():
        try:
            doomed.append(compat_documents.find(caller, one, asked.container_tags))
        except NotFound as error:
            errors.append({"id": one, "error": str(error)})
    if asked.filepath or not asked.ids:
        under, _ = compat_documents.list_documents(
            caller, asked.container_tags, Order(), filters.of_v3(None, asked.filepath)
        )
        named = {one.document.id for one in doomed}
        doomed = [one for one in under if not asked.ids or one.document.id in named]
    told = {"success": not errors, "deletedCount": compat_documents.delete(caller, doomed), "errors": errors}
    return told | ({"containerTags": asked.container_tags} if asked.container_tags else {})


@route("POST", "/v3/search")
def search(caller: Caller, asked: Search) -> Fields:
    watch, tags, within = searches.Stopwatch(), caller.tags(asked.container_tag, asked.container_tags), ""
    if asked.doc_id:
        held = compat_documents.find(caller, asked.doc_id, tags if asked.container_tag or asked.container_tags else ())
        tags, within = [held.place[2].name], held.document.id
    most = asked.limit if within else min(asked.limit * _CHUNKS_PER_DOCUMENT, SEARCH_HITS_MAX)
    where = filters.of_v3(asked.filters, asked.filepath)
    question = memory_search.Question(
        asked.q, memory_search.CHUNKS, most, asked.chunk_threshold, where, document=within, rerank=asked.rerank
    )
    by_document: dict[str | None, list[memory_search.Found]] = {}
    for one in searches.search(caller, tags, searches.rewritten(caller, tags, question, asked.rewrite_query)):
        by_document.setdefault(one.hit.document, []).append(one)
    best = [found for found in by_document.values() if found[0].similarity >= asked.document_threshold]
    results = [_result(found if within else found[:_CHUNKS_PER_DOCUMENT], asked) for found in best[: asked.limit]]
    return {"results": results, "timing": watch.milliseconds, "total": len(results)}


def row(held: WorkspaceDocument) -> Fields:
    document = held.document
    return replies.described(document) | {
        "id": document.id,
        "customId": held.custom_id,
        "connectionId": document.metadata.get("connector"),
        "status": document.status,
        "errorMessage": document.error,
        "url": document.url,
        "filepath": document.metadata.get(filters.FILEPATH),
        "containerTags": held.tags,
        **replies.times(document.created_at, document.updated_at),
    }


def _memories_of(held: WorkspaceDocument) -> list[memories.Remembered]:
    return memories.list_memories(
        *held.place, limit=PAGE_ITEMS_MAX, source=held.document.id, expired_too=True, replaced_too=True
    )[0]


def _with_memories(held: WorkspaceDocument) -> Fields:
    """As their memory graph takes it."""
    space = {"spaceId": held.place[2].id, "spaceContainerTag": held.place[2].name}
    entries = [
        replies.entry(one) | space | {"memoryRelations": {one.parent: "updates"} if one.parent else {}}
        for one in _memories_of(held)
    ]
    return row(held) | {"chunkCount": held.document.chunks, "memoryEntries": entries}


def _added(caller: Caller, asked: Options, text: str | None) -> Fields:
    tags = caller.tags(asked.container_tag, asked.container_tags)
    return _reference(compat_documents.add(caller, tags, asked.draft(text), asked.filepath, replacing=True))


def _item(shared: Fields, one: Fields | str) -> Add:
    own: dict[str, Any] = {"content": one} if isinstance(one, str) else one
    if own.get("containerTag") or own.get("containerTags"):
        shared = {name: value for name, value in shared.items() if not name.startswith("containerTag")}
    if isinstance(shared.get("metadata"), dict) and isinstance(own.get("metadata"), dict):
        own = own | {"metadata": shared["metadata"] | own["metadata"]}
    return requests.parsed(Add, shared | own)


def _reference(held: WorkspaceDocument) -> Fields:
    document = held.document
    return {"id": document.id, "status": document.status} | ({"error": document.error} if document.error else {})


def _result(found: list[memory_search.Found], asked: Search) -> Fields:
    [held], scores = searches.sources_of(found[0]), {one.hit.id: one.similarity for one in found}
    reach = 0 if asked.only_matching_chunks else 1
    near = {chunk.id: chunk for one in found for chunk in queries.around(*one.place, one.hit.id, reach)}
    chunks = [
        {"content": one.text, "isRelevant": one.id in scores, "position": one.position, "score": scores.get(one.id, 0)}
        for one in near.values()
    ]
    return replies.described(held.document) | {
        "documentId": held.document.id,
        "score": found[0].similarity,
        "chunks": chunks,
        "content": compat_documents.content(held) if asked.include_full_docs else None,
        "summary": held.document.summary if asked.include_summary else None,
        **replies.times(held.document.created_at, held.document.updated_at),
    }
