"""Reading documents. The shapes here are public: fields are added, never changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.text import screen
from rotulus.core.values.conditions import Condition
from rotulus.core.values.documents import FINISHED, Status
from rotulus.core.values.errors import NotFound
from rotulus.core.values.jobs import FAILED
from rotulus.core.values.records import Filter, Order, Record, RecordKind
from rotulus.core.values.time import to_datetime
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.documents import chunks

DOCUMENTS = Filter(kinds=(RecordKind.DOCUMENT,))
CHUNKS = Filter(kinds=(RecordKind.CHUNK,))
REF = "@"  # before a caller's id, makes it a record's key
SUMMARY_CHARS = 200


@dataclass(frozen=True, kw_only=True)
class Document:
    id: str
    ref: str | None  # the id that its caller gave
    title: str | None
    summary: str  # its opening words
    format: str
    status: str  # queued, extracting, embedding, done or failed
    error: str | None
    name: str | None
    url: str | None
    revision: int
    chunks: int
    learn: bool
    visibility: str
    metadata: Mapping[str, Any]
    at: datetime
    created_at: datetime
    updated_at: datetime
    warning: str | None = None  # what part of its file could not be read
    content: str | None = None  # only when one document is asked for


@dataclass(frozen=True, kw_only=True)
class Chunk:
    id: str
    document: str
    position: int
    text: str
    heading: str
    speaker: str | None
    page: int | None = None
    slide: int | None = None
    sheet: str | None = None
    metadata: Mapping[str, Any]
    created_at: datetime


def named(reading: ReadTransaction, asked: str) -> Record | None:
    """Find a document by its id or its `ref`. If several share the `ref`, the reader's own is preferred."""
    asked = asked.encode(errors="replace").decode()
    if found := reading.records.get(asked, DOCUMENTS):
        return found
    having = reading.records.keyed(DOCUMENTS, REF + asked)
    return min(having, key=lambda record: record.author != reading.principal.actor, default=None)


def not_found_error(asked: str) -> NotFound:
    return NotFound(f"There is no document {screen.text(asked)[:60]!r}.", hint="`rotulus document list` shows them.")


def holders(engine: Engine, principal: Principal, asked: str) -> list[Workspace]:
    """The workspaces in which the principal can read a document with this id, its own or its caller's."""
    return engine.gate.holders(principal, RecordKind.DOCUMENT, asked, REF + asked)


def get_many(
    engine: Engine, principal: Principal, workspace: Workspace, ids: Sequence[str], *, content: bool = False
) -> dict[str, Document]:
    with engine.gate.read(principal, workspace) as reading:
        records = {asked: record for asked in dict.fromkeys(ids) if (record := named(reading, asked))}
        viewed = [view(reading, record, content=content) for record in records.values()]
    return dict(zip(records, _with_lost_jobs(engine, principal, workspace, viewed), strict=True))


def get(engine: Engine, principal: Principal, workspace: Workspace, asked: str, *, content: bool = True) -> Document:
    if document := get_many(engine, principal, workspace, [asked], content=content).get(asked):
        return document
    raise not_found_error(asked)


def list_documents(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    order: Order,
    *,
    where: Condition | None = None,
    statuses: Sequence[Status] = (),
) -> tuple[list[Document], int]:
    """One page of documents, and the total count."""
    only = DOCUMENTS._replace(where=where)
    with engine.gate.read(principal, workspace) as reading:
        if not statuses:
            viewed = [view(reading, record) for record in reading.records.ordered(only, order)]
            total = reading.records.counts(only).total()
        else:
            every = reading.records.ordered(only, Order(order.by, order.descending))
            passed_over = {Status.DONE} - set(statuses)
            viewed = [view(reading, record) for record in every if record.document.status not in passed_over]
    viewed = _with_lost_jobs(engine, principal, workspace, viewed)
    if not statuses:
        return viewed, total
    viewed = [document for document in viewed if document.status in statuses]
    return viewed[order.offset : order.offset + order.limit], len(viewed)


def chunks_of(
    engine: Engine, principal: Principal, workspace: Workspace, order: Order, only: Filter = CHUNKS
) -> tuple[list[Chunk], int]:
    only = only._replace(kinds=CHUNKS.kinds)
    with engine.gate.read(principal, workspace) as reading:
        return [_chunk(record) for record in reading.records.ordered(only, order)], reading.records.counts(only).total()


def around(engine: Engine, principal: Principal, workspace: Workspace, chunk_id: str, reach: int) -> list[Chunk]:
    """A chunk, with this many on each side of it."""
    with engine.gate.read(principal, workspace) as reading:
        if (held := reading.records.get(chunk_id, CHUNKS)) is None:
            return []
        return list(map(_chunk, reading.records.children(held.parent, held.position - reach, held.position + reach)))


def chunks_quoted_by(
    engine: Engine, principal: Principal, workspace: Workspace, document_id: str, record_id: str
) -> list[Chunk]:
    """The chunks of a document that a memory quotes. Given a chunk, that one."""
    with engine.gate.read(principal, workspace) as reading:
        quotes = [item.quote for item in reading.records.evidence([record_id])[record_id].values() if item.quote]
        return [
            _chunk(chunk)
            for chunk in reading.records.children(document_id)
            if chunk.id == record_id or any(quote in " ".join(chunk.text.split()) for quote in quotes)
        ]


def view(reading: ReadTransaction, record: Record, *, content: bool = False) -> Document:
    detail = record.document
    first = chunks.of(reading, record) if content else reading.records.children(record.id, 0, 1)
    return Document(
        id=record.id,
        ref=detail.ref or None,
        title=detail.title or None,
        summary=screen.shorten(" ".join(chunks.content(first[:2]).split()), SUMMARY_CHARS),
        format=detail.format.value,
        status=detail.status.value,
        error=f"{detail.name}: {detail.error}" if detail.name and detail.error else detail.error or None,
        warning=detail.warning or None,
        name=detail.name or None,
        url=detail.url or None,
        revision=detail.revision,
        chunks=reading.records.next_position(record.id, record.label.visibility),
        learn=detail.learn,
        visibility=record.label.visibility,
        metadata=dict(record.metadata),
        at=to_datetime(record.valid_from),
        created_at=to_datetime(record.recorded_at),
        updated_at=to_datetime(detail.updated),
        content=chunks.content(first) if content else None,
    )


def _chunk(record: Record) -> Chunk:
    return Chunk(
        id=record.id, document=record.parent, position=record.position, text=record.text, heading=record.chunk.title,
        speaker=record.chunk.speaker or None, metadata=dict(record.metadata),
        created_at=to_datetime(record.recorded_at), page=record.chunk.page or None, slide=record.chunk.slide or None,
        sheet=record.chunk.sheet or None,
    )  # fmt: skip


def _with_lost_jobs(
    engine: Engine, principal: Principal, workspace: Workspace, documents: list[Document]
) -> list[Document]:
    """A job whose workers all died could not note that in its document."""
    if all(document.status in FINISHED for document in documents):
        return documents
    jobs = engine.gate.jobs(principal).list_jobs(workspace)
    lost = {job.key: job.error for job in jobs if job.state == FAILED}
    for job in jobs:
        if job.state != FAILED:
            lost.pop(job.key, None)
    return [
        replace(one, status=Status.FAILED.value, error=lost[one.id]) if one.id in lost and one.status != "done" else one
        for one in documents
    ]
