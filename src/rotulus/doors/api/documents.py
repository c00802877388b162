"""Documents. An `id` is the document's own, or the `ref` that its caller gave."""

import base64 as coding
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from rotulus.doors.api.desk import Local
from rotulus.doors.api.paging import PAGE_ITEMS, Page
from rotulus.doors.api.table import operation
from rotulus.engine.documents import intake, keeping, reading, work
from rotulus.engine.documents.reading import Chunk, Document
from rotulus.model.documents import Format
from rotulus.model.errors import InvalidInput
from rotulus.model.records import APPLICATION, Filter, Order
from rotulus.model.time import optional_instant, to_instant


@dataclass(frozen=True, kw_only=True)
class Message:
    speaker: str
    text: str


@dataclass(frozen=True, kw_only=True)
class DeletedDocument:
    deleted: str


@operation("POST", "/documents")
def add_document(
    desk: Local,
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
    workspace = desk.project(True).workspace
    document = keeping.put(desk.engine, desk.principal, workspace, draft)
    if not wait:
        return document
    work.settle(desk.engine, desk.principal, workspace, document.id)
    return reading.get(desk.engine, desk.principal, workspace, document.id, content=False)


@operation("GET", "/documents")
def list_documents(desk: Local, *, cursor: str | None = None, limit: int = PAGE_ITEMS) -> Page[Document]:
    """Oldest first, without their content."""
    if cursor is not None and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise InvalidInput("That is no cursor of this list.", hint="Send the `next` of the page before.")
    found, _ = reading.listed(
        desk.engine, desk.principal, desk.workspace, Order(limit=limit + 1, after=int(cursor or 0))
    )
    return Page(items=found[:limit], next=str(to_instant(found[limit - 1].created_at)) if len(found) > limit else None)


@operation("GET", "/document")
def get_document(desk: Local, id: str) -> Document:
    """A document with its status and its text."""
    return reading.get(desk.engine, desk.principal, desk.workspace, id)


@operation("GET", "/document/chunks")
def list_chunks(desk: Local, id: str) -> list[Chunk]:
    """The passages of a document, as search finds them."""
    document = reading.get(desk.engine, desk.principal, desk.workspace, id, content=False)
    return reading.chunks_of(
        desk.engine, desk.principal, desk.workspace, Order("position"), Filter(parent=document.id)
    )[0]


@operation("DELETE", "/document")
def delete_document(desk: Local, id: str) -> DeletedDocument:
    """Erase a document, with the memories that rested on it alone."""
    if gone := keeping.delete(desk.engine, desk.principal, desk.workspace, [id]):
        return DeletedDocument(deleted=gone[id])
    raise reading.absent(id)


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
