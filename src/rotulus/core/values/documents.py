"""Documents and their chunks, as records hold them."""

from enum import StrEnum
from typing import NamedTuple

from rotulus.core.values.errors import SourceError
from rotulus.core.values.time import Instant

DOCUMENT_CHARS_MAX = 10_000_000
FILE_CHARS_MAX = 30_000_000  # of the text that is taken out of a file
FILE_BYTES_MAX = 50 << 20
FINISH, EXTRACT = "document", "extract"  # the kinds of job that a document can wait for


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"
    CODE = "code"
    CSV = "csv"
    PDF = "pdf"
    DOCX = "docx"
    PPTX = "pptx"
    SPREADSHEET = "spreadsheet"
    OPENDOCUMENT = "opendocument"
    EPUB = "epub"
    RTF = "rtf"
    EMAIL = "email"
    NOTEBOOK = "notebook"
    CONVERSATION = "conversation"
    IMAGE = "image"
    AUDIO = "audio"


class Status(StrEnum):
    QUEUED = "queued"
    EXTRACTING = "extracting"  # being fetched, or read by a model
    EMBEDDING = "embedding"
    DONE = "done"
    FAILED = "failed"


FINISHED = (Status.DONE, Status.FAILED)


class DocumentDetail(NamedTuple):
    """A document's text is that of its chunks, in order. There is no other copy."""

    format: Format
    status: Status
    updated: Instant
    revision: int = 1  # grows with each change that its caller makes
    ref: str = ""  # the id that its caller gave
    title: str = ""
    titled: bool = False  # its caller gave the title, which its content therefore does not change
    name: str = ""  # of its file
    url: str = ""
    digest: str = ""  # of the content that was last sent
    error: str = ""
    waits_for: str = ""  # the kind of job that takes it further
    appends: bool = False  # what is being extracted adds to its text
    learn: bool = True  # memories are drawn from it
    context: str = ""  # what its caller says it is about
    own: bool = False  # its caller says that it is the user's own, so its "I" is the user
    group: str = ""  # a digest; its memories replace, extend and repeat only those with the same one
    warning: str = ""  # what part of its file could not be read
    # Of a document that is appended to: the last chunk that need not be learned from again, and the length up to there.
    learned_chunk: str = ""
    learned_chars: int = 0


class ChunkDetail(NamedTuple):
    digest: str  # of its text as it was sent, by which it is known again even after part of it is forgotten
    gap: str = "\n\n"  # the white space between it and the next
    title: str = ""  # where it stands: its document's title and its headings. Search reads this
    speaker: str = ""
    # What a hit cites. Each is empty where it is not known.
    page: int = 0
    slide: int = 0
    sheet: str = ""
    heading: str = ""
    header_chars: int = 0  # its text opens with a table's header of this length
    header_repeated: bool = False  # that header is a copy, and no part of the document's text


class Unreadable(SourceError):
    """A document cannot be read, and trying again would not help."""

    code = "unreadable"
