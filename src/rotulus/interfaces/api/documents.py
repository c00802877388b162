"""Documents. An `id` is the document's own, or the `ref` that its caller gave."""

import base64 as coding
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rotulus.core.values.documents import Format
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import APPLICATION, Filter, Order
from rotulus.core.values.time import optional_instant, to_instant
from rotulus.documents import intake, jobs, queries, storage
from rotulus.documents.queries import Chunk, Document
from rotulus.interfaces.api.paging import PAGE_ITEMS, Page
from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local


@dataclass(frozen=True, kw_only=True)
class Message:
    speaker: str
    text: str


@dataclass(frozen=True, kw_only=True)
class DeletedDocument:
    deleted: str


@operation("POST", "/documents")
def add_document(
    target: Local,
    *,
    text: str | None = None,
    base64: str | None = None,
    messages: list[Message] | None = None,
    url: str = "",
    ref: str = "",
    title: str = "",
    name: str = "",
    format: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    at: datetime | None = None,
    learn: bool | None = None,
    append: bool = False,
    visibility: str = "workspace",
    wait: bool = False,
) -> Document:
    """Add a text, a file, a conversation or a URL. A known `ref` changes that document."""
    if format is not None and format not in list(Format):
        raise InvalidInput(f"There is no format {format[:40]!r}.", hint=f"Choose from {', '.join(Format)}.")
    draft = intake.Draft(
        _content(text, base64, messages or ()), url, ref, title=title, name=name,
        format=Format(format) if format else None, metadata=metadata, at=optional_instant(at), learn=learn,
        append=append, label=APPLICATION._replace(visibility=visibility),
    )  # fmt: skip
    workspace = target.project(True).workspace
    document = storage.put(target.engine, target.principal, workspace, draft)
    if target.background:
        target.background.read_by_model_soon(workspace)
    if not wait:
        return document
    jobs.settle(target.engine, target.principal, workspace, document.id)
    return queries.get(target.engine, target.principal, workspace, document.id, content=False)


@operation("GET", "/documents")
def list_documents(target: Local, *, cursor: str | None = None, limit: int = PAGE_ITEMS) -> Page[Document]:
    """Oldest first, without their content."""
    if cursor is not None and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise InvalidInput("That is no cursor of this list.", hint="Send the `next` of the page before.")
    found, _ = queries.list_documents(
        target.engine, target.principal, target.workspace, Order(limit=limit + 1, after=int(cursor or 0))
    )
    return Page(items=found[:limit], next=str(to_instant(found[limit - 1].created_at)) if len(found) > limit else None)


@operation("GET", "/document")
def get_document(target: Local, id: str) -> Document:
    """A document with its status and its text."""
    return queries.get(target.engine, target.principal, target.workspace, id)


@operation("GET", "/document/chunks")
def list_chunks(target: Local, id: str) -> list[Chunk]:
    """The passages of a document, as search finds them."""
    document = queries.get(target.engine, target.principal, target.workspace, id, content=False)
    return queries.chunks_of(
        target.engine, target.principal, target.workspace, Order("position"), Filter(parent=document.id)
    )[0]


@operation("DELETE", "/document")
def delete_document(target: Local, id: str) -> DeletedDocument:
    """Erase a document, with the memories that rested on it alone."""
    if gone := storage.delete(target.engine, target.principal, target.workspace, [id]):
        return DeletedDocument(deleted=gone[id])
    raise queries.not_found_error(id)


def _content(
    text: str | None, base64: str | None, messages: Sequence[Message]
) -> str | bytes | list[intake.Message] | None:
    if (text is not None) + (base64 is not None) + bool(messages) > 1:
        raise InvalidInput("The document has more than one content.", hint="Give `text`, `base64` or `messages`.")
    if base64 is None:
        return [intake.Message(message.speaker, message.text) for message in messages] or text
    try:
        return coding.b64decode("".join(base64.split()), validate=True)
    except ValueError:
        raise InvalidInput("The file is not in base64.", hint="Encode its bytes as RFC 4648 says.") from None
