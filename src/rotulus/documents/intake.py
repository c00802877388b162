"""Turning what a caller sends into redacted chunks. This happens before storing, so no secret is stored."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote, urlsplit

from rotulus.core.engine import Engine
from rotulus.core.settings import config as settings
from rotulus.core.text import off_record, screen
from rotulus.core.values.documents import DOCUMENT_CHARS_MAX, FILE_BYTES_MAX, Format, Unreadable
from rotulus.core.values.errors import InvalidInput, Refused, Unreachable
from rotulus.core.values.records import APPLICATION, Label
from rotulus.core.values.steps import Voice, voice_of
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Workspace
from rotulus.documents import chunking
from rotulus.documents.chunking import Message, Piece
from rotulus.documents.formats import detect

if TYPE_CHECKING:
    from rotulus.core.io.web import Fetcher

__all__ = ["Body", "Draft", "Message", "fetch", "fetcher", "line", "of_text", "read"]

LINE_CHARS_MAX = 300
URL_CHARS_MAX = 8000
_PICTURED = {Format.IMAGE: "An image", Format.AUDIO: "Audio", Format.PDF: "A scanned PDF"}
_MEDIA_HINT = "An operator sets one with `rotulus config set documents.media-model NAME`."


class Draft(NamedTuple):
    """A document as its caller sends it. What is None or empty stays as it was."""

    content: str | bytes | Sequence[Message] | None = None
    url: str = ""  # is fetched if there is no content; otherwise it only says where that came from
    ref: str = ""  # the caller's id
    id: str = ""  # the record's: of a document to change, or for a new one that has content
    title: str = ""
    name: str = ""
    format: Format | None = None
    media_type: str = ""
    metadata: Mapping[str, Any] | None = None
    at: Instant | None = None  # when it was written; relative dates in it are read from then
    learn: bool | None = None
    context: str | None = None
    append: bool = False
    label: Label = APPLICATION
    group: Mapping[str, Any] | None = None  # its memories meet only those of documents with the same values


class Body(NamedTuple):
    format: Format
    pieces: Sequence[Piece] = ()
    title: str = ""
    digest: str = ""
    error: str = ""
    media: bytes = b""  # for a model to read


def fetcher(engine: Engine) -> "Fetcher":
    from rotulus.core.io.web import Fetcher

    return Fetcher(settings.split_list(engine.settings.get("documents.allow-hosts")))


def line(text: str) -> str:
    return screen.shorten(" ".join(screen.text(text).split()), LINE_CHARS_MAX)


def read(engine: Engine, workspace: Workspace, draft: Draft) -> Body | None:
    """None if there is no content, or it is for a job to fetch."""
    if draft.content is None:
        return _of_url(engine, workspace, draft) if draft.url else None
    if not isinstance(draft.content, str | bytes):
        return _of_messages(draft.content)
    most, unit = (DOCUMENT_CHARS_MAX, "characters") if isinstance(draft.content, str) else (FILE_BYTES_MAX, "bytes")
    if not draft.content.strip() or len(draft.content) > most:
        raise InvalidInput("The document is empty or too long.", hint=f"Give 1 to {most:,} {unit}.")
    return _of_file(engine, workspace, draft.content, draft)


def fetch(engine: Engine, workspace: Workspace, url: str) -> Body:
    """Download and read a URL. Raises Unreachable if trying again may help."""
    try:
        page = fetcher(engine).fetch(url).successful()
    except (Unreadable, Refused) as error:
        return Body(Format.HTML, error=screen.text(str(error)))
    name = PurePosixPath(unquote(urlsplit(page.url).path)).name
    return _of_file(engine, workspace, page.body, Draft(name=name, media_type=page.headers.get("content-type", "")))


def of_text(text: str, format: Format, title: str = "") -> Body:
    if len(text) > DOCUMENT_CHARS_MAX:
        return Body(format, error=f"It has more than {DOCUMENT_CHARS_MAX:,} characters. Send it in parts.")
    text = screen.document(text)
    pieces = chunking.pieces(text, format)
    if not title and pieces and format in (Format.MARKDOWN, Format.HTML, Format.DOCX):
        title = pieces[0].heading.partition(" > ")[0]
    return _body(format, pieces, line(title))


def _of_url(engine: Engine, workspace: Workspace, draft: Draft) -> Body | None:
    """A URL that holds a secret cannot wait in the store, so it is fetched at once."""
    from rotulus.core.io import web

    try:
        web.parsed(draft.url if len(draft.url) <= URL_CHARS_MAX else "")
        return None if screen.text(draft.url) == draft.url else fetch(engine, workspace, draft.url)
    except Unreadable as error:
        raise InvalidInput(error.message, hint=f"{error.hint} It may have {URL_CHARS_MAX} characters.") from None
    except Unreachable as error:
        return Body(Format.HTML, error=str(error))


def _of_file(engine: Engine, workspace: Workspace, content: str | bytes, draft: Draft) -> Body:
    if isinstance(content, str):
        format = draft.format or detect.of_text(content, draft.name)
    else:
        format = draft.format or detect.of_file(content, draft.name, draft.media_type)
    try:
        text, title = detect.read(content, format, draft.media_type)
    except Unreadable as error:
        return Body(format, error=str(error))
    if format in _PICTURED and isinstance(content, bytes) and not text.strip():
        if not detect.type_by_signature(content):
            return Body(format, error="Its format is not known. Send PNG, JPEG, GIF, WebP, WAV, MP3, Ogg, FLAC or M4A.")
        if not engine.settings.get("documents.media-model", workspace.name):
            return Body(format, error=f"{_PICTURED[format]} needs a model, and none is set. {_MEDIA_HINT}")
        return Body(format, digest=sha256(content).hexdigest(), media=content)
    if format is Format.CONVERSATION or (not draft.format and format in (Format.TEXT, Format.MARKDOWN)):
        if messages := chunking.messages_in(text):
            return _of_messages(messages)
        format = Format.CONVERSATION if chunking.is_conversation(text) else format
    return of_text(text, format, title)


def _of_messages(messages: Sequence[Message]) -> Body:
    if not 0 < sum(len(text.strip()) for _, text in messages) <= DOCUMENT_CHARS_MAX:
        raise InvalidInput(
            "The conversation is empty or too long.", hint=f"Give 1 to {DOCUMENT_CHARS_MAX:,} characters."
        )
    listener = off_record.Listener()
    kept = {
        str(place): Message(line(speaker) or "user", screen.text(text.replace("\r\n", "\n")))
        for place, (speaker, text) in enumerate(messages)
        if listener.keeps(str(place), text, by_person=voice_of(speaker) is Voice.HUMAN)
    }
    said = [message for place, message in kept.items() if place not in listener.taken_back]
    return _body(Format.CONVERSATION, chunking.of_messages(one for one in said if one.text.strip()), "")


def _body(format: Format, pieces: Sequence[Piece], title: str) -> Body:
    if not pieces:
        return Body(format, error="It has no text.")
    return Body(format, pieces, title, sha256("".join(piece.text + piece.gap for piece in pieces).encode()).hexdigest())
