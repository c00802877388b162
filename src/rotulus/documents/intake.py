"""Turning what a caller sends into redacted chunks. This happens before storing, so no secret is stored."""

import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote, urlsplit

from rotulus.core.engine import Engine
from rotulus.core.settings import config as settings
from rotulus.core.text import off_record, screen
from rotulus.core.values.documents import DOCUMENT_CHARS_MAX, FILE_BYTES_MAX, FILE_CHARS_MAX, Format, Unreadable
from rotulus.core.values.errors import InvalidInput, Refused, Unreachable
from rotulus.core.values.records import APPLICATION, Label
from rotulus.core.values.steps import Voice, voice_of
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Workspace
from rotulus.documents import chunking
from rotulus.documents.chunking import Message, Piece
from rotulus.documents.formats import detect, ocr, readers
from rotulus.documents.formats.sections import Options, Section, Text

if TYPE_CHECKING:
    from rotulus.core.io.web import Fetcher

__all__ = ["Body", "Draft", "Message", "fetch", "fetcher", "line", "of_text", "read"]

LINE_CHARS_MAX = 300
URL_CHARS_MAX = 8000
_MODEL_TYPES = ("application/pdf", "image/png", "image/jpeg", "image/gif", "image/webp", "audio/")
_TITLED_BY_HEADING = (Format.MARKDOWN, Format.HTML, Format.DOCX, Format.PPTX, Format.OPENDOCUMENT, Format.NOTEBOOK)
_MARK = "\ufdd0"  # Unicode keeps it for a program's own use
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
    warning: str = ""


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
        raise InvalidInput(f"{draft.name or 'The document'} is empty or too long.", hint=f"Give 1 to {most:,} {unit}.")
    return _of_file(engine, workspace, draft.content, draft)


def fetch(engine: Engine, workspace: Workspace, url: str) -> Body:
    """Download and read a URL. Raises Unreachable if trying again may help."""
    try:
        page = fetcher(engine).fetch(url).successful()
    except (Unreadable, Refused) as error:
        return Body(Format.HTML, error=screen.text(str(error)))
    name = PurePosixPath(unquote(urlsplit(page.url).path)).name
    return _of_file(engine, workspace, page.body, Draft(name=name, media_type=page.headers.get("content-type", "")))


def of_text(text: str, format: Format) -> Body:
    return _of_sections(Text([Section(text, format)]), format)


def _of_sections(found: Text, format: Format) -> Body:
    if sum(len(section.text) for section in found.sections) > FILE_CHARS_MAX:
        return Body(format, error=f"It has more than {FILE_CHARS_MAX:,} characters. Send it in parts.")
    pieces, title = chunking.of_sections(_screened(found.sections)), found.title
    if not title and pieces and format in _TITLED_BY_HEADING:
        title = pieces[0].heading.partition(" > ")[0]
    if not pieces and found.warning:
        return Body(format, error=found.warning)
    return _body(format, pieces, line(title))._replace(warning=found.warning)


def _screened(sections: Sequence[Section]) -> list[Section]:
    """They are screened as one text, since a secret or a private passage may run from one page to the next.

    A numbered mark stands before each. Where screening took a mark away, the place of the text is no longer known.
    """
    sections = [section for section in sections if section.text.strip()]
    marked = "".join(f"\n{_MARK}{n}{_MARK}\n{one.text.replace(_MARK, '')}" for n, one in enumerate(sections))
    whole = screen.document(marked.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    _, *parts = re.split(rf"\n?{_MARK}(\d+){_MARK}\n?", whole)
    numbers, screened = [*map(int, parts[::2]), len(sections)], []
    for number, following, text in zip(numbers, numbers[1:], parts[1::2], strict=False):
        section, text = sections[number], text.replace(_MARK, "")
        if following != number + 1:
            section = Section("", section.format)
        # A heading is also in the text. If screening took it from there, it must not be cited.
        is_hidden = section.heading in section.text and section.heading not in text
        screened.append(
            section._replace(text=text, sheet=line(section.sheet), heading="" if is_hidden else line(section.heading))
        )
    return screened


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
    model = engine.settings.get("documents.media-model", workspace.name)
    for_model = (
        bool(model) and isinstance(content, bytes) and detect.type_by_signature(content).startswith(_MODEL_TYPES)
    )
    options = Options(lambda done, total: engine.progress("Reading", done, total), ocr=not for_model)
    try:
        found = (
            Text() if for_model and format is Format.IMAGE else readers.read(content, format, draft.media_type, options)
        )
        if for_model and found.warning and found.text.strip() and ocr.is_installed():  # scans among pages of text
            found = readers.read(content, format, draft.media_type, options._replace(ocr=True))
    except Unreadable as error:
        return Body(format, error=str(error))
    if for_model and isinstance(content, bytes) and not found.text.strip():
        return Body(format, digest=sha256(content).hexdigest(), media=content)
    if format is Format.AUDIO and model:
        return Body(format, error="Its format is not known. Send WAV, MP3, Ogg, FLAC or M4A.")
    if format is Format.AUDIO:
        return Body(format, error=f"Audio needs a model, and none is set. {_MEDIA_HINT}")
    return _of_text_read(found, format, is_detected=not draft.format)


def _of_text_read(found: Text, format: Format, *, is_detected: bool) -> Body:
    """Text that the caller gave no format for may turn out to be a conversation."""
    if format is Format.CONVERSATION or (is_detected and format in (Format.TEXT, Format.MARKDOWN)):
        if messages := chunking.messages_in(found.text):
            return _of_messages(messages)
        if chunking.is_conversation(found.text):
            return of_text(found.text, Format.CONVERSATION)
    return _of_sections(found, format)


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
    digest = sha256()
    for piece in pieces:
        place = f"\0{piece.page} {piece.slide} {piece.sheet}" if piece.page or piece.slide or piece.sheet else ""
        digest.update(f"{piece.text}{piece.gap}{place}".encode())
    return Body(format, pieces, title, digest.hexdigest())
