"""The routes under /ns: documents, and listing what a namespace holds."""

from typing import Annotated, Literal

from pydantic import Field

from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.limits import PAGE_ITEMS_MAX
from rotulus.core.values.records import FACTS, Filter, Order
from rotulus.documents import queries
from rotulus.documents.intake import Draft
from rotulus.documents.queries import Chunk
from rotulus.interfaces.compat.supermemory.http import documents as compat_documents
from rotulus.interfaces.compat.supermemory.http import filters, replies, requests
from rotulus.interfaces.compat.supermemory.http.caller import Caller
from rotulus.interfaces.compat.supermemory.http.documents import WorkspaceDocument
from rotulus.interfaces.compat.supermemory.http.namespaces import NS, Within
from rotulus.interfaces.compat.supermemory.http.requests import (
    Fields,
    Listed,
    Metadata,
    Paged,
    Processed,
    RequestModel,
    Uploaded,
)
from rotulus.interfaces.compat.supermemory.http.table import route
from rotulus.people import memories
from rotulus.people.memories import Remembered


class Options(RequestModel):
    supporting_context: str | None = None
    metadata: Metadata | None = None
    group: requests.Group | None = None
    date: requests.Date | None = None

    def draft(self, content: str | None, how: Processed, ref: str = "") -> Draft:
        return compat_documents.draft(
            content,
            how,
            ref=ref,
            metadata=self.metadata,
            context=self.supporting_context,
            at=self.date,
            group=self.group,
        )


class Item(Options):
    content: str
    id: str = ""


class Add(Item, Processed, Within):
    pass


class Batch(Processed, Within):
    documents: Annotated[list[Item], Field(min_length=1, max_length=requests.BATCH_DOCUMENTS_MAX)]


class Update(Options, Processed, Within):
    id: str
    content: str | None = None


class Upload(Options, Processed, Uploaded, Within):
    id: str = ""


class GetDocument(Within):
    id: str
    include: Annotated[list[Literal["chunks", "memories"]], Listed] = Field(default_factory=list)


class Several(Within):
    ids: requests.Ids


class ListInclude(RequestModel):
    content: bool = False
    memory_count: bool = False
    forgotten: bool = False


class Listing(Paged, Within):
    type: Literal["documents", "chunks", "memories"]
    sort: Literal["createdAt", "updatedAt", "position"] = "createdAt"
    order: Literal["asc", "desc"] = "desc"
    filter: requests.Expression = None
    include: ListInclude = ListInclude()


@route("POST", f"{NS}/document")
def add(caller: Caller, asked: Add) -> Fields:
    return _reference(compat_documents.add(caller, [asked.namespace], asked.draft(asked.content, asked, asked.id)))


@route("POST", f"{NS}/document/batch")
def add_batch(caller: Caller, asked: Batch) -> Fields:
    drafts = [item.draft(item.content, asked, item.id) for item in asked.documents]
    results = compat_documents.run_batch(
        drafts, lambda n: _reference(compat_documents.add(caller, [asked.namespace], drafts[n]))
    )
    failed = sum(result["status"] in ("error", "failed") for result in results)
    return {"results": results, "count": len(results) - failed, "failed": failed}


@route("POST", f"{NS}/document/file")
def upload(caller: Caller, asked: Upload) -> Fields:
    compat_documents.require_file(asked)
    return _reference(
        compat_documents.add(caller, [asked.namespace], asked.draft(None, asked, asked.id), replacing=True)
    )


@route("POST", f"{NS}/document/file/{{id}}")
def replace_with_file(caller: Caller, asked: Upload) -> Fields:
    compat_documents.require_file(asked)
    return update_file(caller, asked.model_copy(update={"metadata": asked.metadata or {}}))


@route("PATCH", f"{NS}/document/file/{{id}}")
def update_file(caller: Caller, asked: Upload) -> Fields:
    held = compat_documents.find(caller, asked.id, [asked.namespace])
    return _reference(compat_documents.change(caller, held, asked.draft(None, asked)))


@route("PATCH", f"{NS}/document/{{id}}")
def update(caller: Caller, asked: Update) -> Fields:
    held = compat_documents.find(caller, asked.id, [asked.namespace])
    return _reference(compat_documents.change(caller, held, asked.draft(asked.content, asked)))


@route("GET", f"{NS}/document/{{id}}")
def get_document(caller: Caller, asked: GetDocument) -> Fields:
    document, place = held = compat_documents.find(caller, asked.id, [asked.namespace], content=True)
    reply = shown_document(held) | {"content": document.content}
    if "chunks" in asked.include:
        reply["chunks"] = list(map(_chunk, queries.chunks_of(*place, Order("position"), Filter(parent=document.id))[0]))
    if "memories" in asked.include:
        reply["memories"] = list(
            map(shown_memory, memories.list_memories(*place, limit=PAGE_ITEMS_MAX, source=document.id)[0])
        )
    return reply


@route("DELETE", f"{NS}/document")
def delete_documents(caller: Caller, asked: Several) -> Fields:
    place = caller.reading(asked.namespace)
    found = queries.get_many(*place, asked.ids)
    errors = [{"id": one, "error": "There is no such document."} for one in asked.ids if one not in found]
    return {
        "count": compat_documents.delete(caller, [WorkspaceDocument(one, place) for one in found.values()]),
        "errors": errors,
    }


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
        documents, total = queries.list_documents(*place, order, where=where)
        rows = [_row(WorkspaceDocument(document, place), include) for document in documents]
    elif asked.type == "chunks":
        chunks, total = queries.chunks_of(*place, order, Filter(where=where))
        of = {
            id: _id(WorkspaceDocument(one, place))
            for id, one in queries.get_many(*place, [c.document for c in chunks]).items()
        }
        rows = [_chunk(chunk) | {"documentId": of.get(chunk.document, chunk.document)} for chunk in chunks]
    else:
        found, total = memories.list_memories(
            *place, limit=asked.limit, offset=asked.offset, only=FACTS._replace(where=where),
            expired_too=include.forgotten, by_update=order.by == "updated", oldest_first=not order.descending,
        )  # fmt: skip
        rows = list(map(shown_memory, found))
    return {"documents": [], "chunks": [], "memories": [], "pagination": asked.pagination(total)} | {asked.type: rows}


@route("POST", f"{NS}/list/documents/memory-counts")
def memory_counts(caller: Caller, asked: Several) -> Fields:
    found = queries.get_many(*(place := caller.reading(asked.namespace)), asked.ids)
    counts = memories.counts(*place, [document.id for document in found.values()])
    return {"counts": [{"id": one, "memoryCount": counts[document.id]} for one, document in found.items()]}


def _id(held: WorkspaceDocument) -> str:
    """The caller's own, if it gave one."""
    return (
        held.document.id if compat_documents.TAGS in held.document.metadata else held.document.ref or held.document.id
    )


def _reference(held: WorkspaceDocument) -> Fields:
    document = held.document
    return {"id": _id(held), "status": document.status} | ({"error": document.error} if document.error else {})


def shown_document(held: WorkspaceDocument) -> Fields:
    document = held.document
    system = {"status": document.status, "dreamingStatus": replies.dreaming_status(document), "error": document.error}
    system |= replies.times(document.created_at, document.updated_at)
    return {"id": _id(held), **replies.described(document), "url": document.url, "system": system}


def _row(held: WorkspaceDocument, include: ListInclude) -> Fields:
    row, (document, place) = shown_document(held), held
    if include.content:
        row["content"] = compat_documents.content(held)
    if include.memory_count:
        row["system"]["memoryCount"] = memories.counts(*place, [document.id])[document.id]
    return row


def _chunk(chunk: Chunk) -> Fields:
    shown = {"id": chunk.id, "position": chunk.position, "content": chunk.text, "type": "text"}
    return shown | {
        "metadata": replies.metadata(chunk.metadata),
        "system": {"createdAt": replies.moment(chunk.created_at)},
    }


def shown_memory(memory: Remembered) -> Fields:
    return replies.memory(memory) | {"system": replies.times(memory.created_at, memory.updated_at)}
