"""Raw assets: texts that are kept as they came, in chunks that search finds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

from rotulus.access import rules
from rotulus.distill import erasure, screen
from rotulus.distill.identity import Bar
from rotulus.engine.core import Engine
from rotulus.engine.wiki import editing
from rotulus.model.errors import InvalidInput
from rotulus.model.pages import AssetDetail
from rotulus.model.records import PROJECT, Filter, Period, Record, RecordKind, State, new_id
from rotulus.model.workspaces import Principal, Workspace

ASSET_CHARS_MAX = 10_000_000
CHUNK_CHARS = 1000
_BREAKS = (r"\n(?=#{1,6} )", r"\n\s*\n", r"\n", r"(?<=[.!?。]) ?", r" ")


@dataclass(frozen=True, kw_only=True)
class Asset:
    id: str
    uri: str  # what a page that is distilled from it links to
    name: str
    content_hash: str
    chunks: int


def add(engine: Engine, principal: Principal, workspace: Workspace, name: str, content: str, visibility: str) -> Asset:
    """The same text again is the same asset."""
    if not content.strip() or len(content) > ASSET_CHARS_MAX:
        raise InvalidInput("The asset is empty or too long.", hint=f"Give 1 to {ASSET_CHARS_MAX} characters.")
    label, text = (
        PROJECT._replace(visibility=visibility),
        screen.text(content.replace("\r\n", "\n").replace("\r", "\n")),
    )
    rules.check_label(principal, label)
    detail, pieces = AssetDetail(editing.line(name) or "asset", sha256(text.encode()).hexdigest()), list(_chunks(text))
    with engine.gate.write(principal, workspace) as writing:
        document = writing.records.with_key(RecordKind.DOCUMENT, detail.digest, visibility)
        if document is None:
            rest = (label, State.ACTIVE, "", (Period(writing.now),), 0, detail)
            document, bar = (
                writing.add(Record(new_id(), RecordKind.DOCUMENT, detail.digest, detail.name, *rest)),
                Bar(writing),
            )
            for place, piece in enumerate(pieces):
                fields = (RecordKind.CHUNK, f"{document.id}/{place}", erasure.without_forgotten(bar, piece), *rest)
                writing.add(Record(new_id(), *fields, parent=document.id, position=place))
        count = writing.records.counts(Filter(parent=document.id)).total()
    uri = f"prismer://asset/{document.id}"
    return Asset(id=document.id, uri=uri, name=document.text, content_hash=detail.digest, chunks=count)


def _chunks(text: str) -> Iterator[str]:
    """Each ends at the best break in its second half: a heading, a paragraph, a line, a sentence or a word."""
    start = 0
    while start < len(text):
        end = start + CHUNK_CHARS
        if end < len(text):
            half = text[start + CHUNK_CHARS // 2 : end]
            breaks = (found.end() for pattern in _BREAKS for found in reversed(list(re.finditer(pattern, half))))
            end = start + CHUNK_CHARS // 2 + next(breaks, len(half))
        if piece := text[start:end].strip():
            yield piece
        start = end
