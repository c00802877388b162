"""The tools that open a view of the widget, and those that it calls."""

import base64
from typing import Annotated

from pydantic import Field

from rotulus.core import callers
from rotulus.core.values.errors import InvalidInput, Refused
from rotulus.core.values.records import Order
from rotulus.documents import intake, queries, storage
from rotulus.interfaces.compat.supermemory.http import documents as compat_documents
from rotulus.interfaces.compat.supermemory.http import replies, v3
from rotulus.interfaces.compat.supermemory.http.documents import WorkspaceDocument
from rotulus.interfaces.compat.supermemory.http.requests import Fields, Paged, RequestModel
from rotulus.interfaces.compat.supermemory.mcp import tools
from rotulus.interfaces.compat.supermemory.mcp.spaces import Call
from rotulus.interfaces.compat.supermemory.mcp.table import Answer, Scoped, tool
from rotulus.interfaces.compat.supermemory.mcp.tools import named
from rotulus.people import memories

GRAPH_DOCUMENTS, GRAPH_MEMORIES_EACH = 24, 12
FILE_BYTES_MAX = 11 << 20  # in base64, it fits a request
_NO_WIDGET = "If the user is shown no form, "


class Guided(RequestModel):
    prefill: Annotated[str, Field(max_length=tools.CONTENT_CHARS_MAX)] = ""


class Save(Scoped):
    content: tools.Content


class Graph(Paged, Scoped):
    limit: Annotated[int, Field(ge=1, le=200)] = GRAPH_DOCUMENTS


class File(RequestModel):
    upload_token: str
    file_name: str
    mime_type: str = ""
    base64: str


@tool("select-space", shows=True)
def select_space(call: Call, asked: RequestModel) -> Answer:
    """Show the user their spaces, to choose the active one."""
    found, active = call.spaces(), call.usable_space()
    text = f"{tools.spaces_text(found, active)}\n{_NO_WIDGET}ask which they want, and call set-active-tag."
    return Answer(text, {"view": "picker", "containerTags": found, "activeTag": active})


@tool("set-active-tag", writes=True)
def set_active_tag(call: Call, asked: Scoped) -> Answer:
    """Make a space the one that is used when none is named, in all of this user's conversations."""
    call.activate(space := _chosen(call, asked))
    return Answer(f"The active space is now {space}.", {"view": "confirmation", **named(space)})


@tool("guided-save", shows=True)
def guided_save(call: Call, asked: Guided) -> Answer:
    """Show a form in which the user edits a memory and chooses its space. `prefill` is a draft of it."""
    text = f"Nothing is saved until the user sends the form. {_NO_WIDGET}call add_memory."
    return Answer(text, {"view": "save", "prefill": asked.prefill, **_writable(call)})


@tool("save-memory", writes=True, for_model=False)
def save_memory(call: Call, asked: Save) -> Answer:
    """Save what the user wrote in the form."""
    text, fields = tools.add_memory(call, tools.Add(namespace=_chosen(call, asked), content=asked.content))
    return Answer(text, fields | {"view": "save-success"})


@tool("upload-file", shows=True)
def upload_file(call: Call, asked: RequestModel) -> Answer:
    """Show a form in which the user chooses a file to keep."""
    text = f"Nothing is kept until the user sends the form. {_NO_WIDGET}save the file's text with add_memory."
    return Answer(text, {"view": "upload", "maxBytes": FILE_BYTES_MAX, **_writable(call)})


@tool("prepare-file-upload", writes=True, for_model=False)
def prepare_file_upload(call: Call, asked: Scoped) -> Answer:
    """A token that adds one file to a space, within two minutes."""
    token, until = callers.create_upload_token(call.engine, call.principal, call.reading(call.space(asked))[2].name)
    url = f"{call.origin}{v3.UPLOAD_PATH}" if call.origin else None
    return Answer("The upload is prepared.", {"uploadUrl": url, "uploadToken": token, "expiresAt": until // 1000})


@tool("finish-file-upload", writes=True, for_model=False)
def finish_file_upload(call: Call, asked: File) -> Answer:
    """Send the file through the host, with its token. So the widget needs no way to the network."""
    uploader = callers.redeem_upload_token(call.engine, asked.upload_token)
    if uploader.actor != call.principal.actor:
        raise Refused("The upload was prepared by someone else.", hint="Prepare it again.")
    try:
        data = base64.b64decode(asked.base64, validate=True)
    except ValueError:
        raise InvalidInput("The file is not in base64.", hint="Encode its bytes as RFC 4648 says.") from None
    place = call.writing(space := min(uploader.workspaces))
    draft = intake.Draft(data, name=asked.file_name, media_type=asked.mime_type, metadata={"sm_source": "mcp"})
    document = call.finished(place, storage.put(*place, draft))
    if document.status == "failed":
        compat_documents.delete(call, [WorkspaceDocument(document, place)])
        raise InvalidInput(f"The file could not be read. {document.error}")
    fields = {"view": "upload-success", "id": document.id, "status": document.status, "fileName": document.name}
    return Answer(f"Uploaded to {space} as {document.id}.", fields | named(space))


@tool("memory-graph", shows=True)
def memory_graph(call: Call, asked: Scoped) -> Answer:
    """Show the user a graph of a space's documents and the memories that were drawn from them."""
    return fetch_graph_data(call, Graph(namespace=call.space(asked)))


@tool("fetch-graph-data", for_model=False)
def fetch_graph_data(call: Call, asked: Graph) -> Answer:
    """One page of documents with their memories. The first also has recent memories that no document states."""
    place = call.reading(space := call.space(asked))
    found, total = queries.list_documents(*place, Order("created", True, asked.limit, asked.offset))
    documents = []
    for one in found:
        drawn, _ = memories.list_memories(*place, limit=GRAPH_MEMORIES_EACH, source=one.id, replaced_too=True)
        documents.append(v3.row(WorkspaceDocument(one, place)) | {"memoryEntries": list(map(replies.entry, drawn))})
    recent, count = memories.list_memories(*place, limit=200 if asked.page == 1 else 0)
    sourced = queries.get_many(*place, [source for one in recent for source in one.sources])
    loose = [replies.entry(one) for one in recent if sourced.keys().isdisjoint(one.sources)][:GRAPH_MEMORIES_EACH]
    fields: Fields = {"view": "graph", "documents": documents, "memories": loose, "pagination": asked.pagination(total)}
    fields |= {"documentCount": len(found), "totalDocumentCount": total, "memoryCount": count, **named(space)}
    return Answer(f"{space} has {total} documents and {count} memories. list_memories gives them as text.", fields)


def _chosen(call: Call, asked: Scoped) -> str:
    if not (asked.namespace or asked.container_tag):
        raise InvalidInput("No space is named.", hint="Give its name as namespace.")
    return call.space(asked)


def _writable(call: Call) -> Fields:
    active = call.usable_space()
    names = dict.fromkeys([*filter(None, [active]), *(one["name"] for one in call.spaces())])
    return {"activeTag": active, "writableTags": list(filter(call.may_write, names))}
