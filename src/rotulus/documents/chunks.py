"""Bringing a document's chunks in line with its text. One that is unchanged keeps its id and its vector."""

import hmac
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.text import screen
from rotulus.core.values.documents import DOCUMENT_CHARS_MAX, ChunkDetail, Format
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import Period, Record, RecordKind, State, new_id
from rotulus.core.values.time import Instant
from rotulus.documents.chunking import CHUNK_CHARS, HEADER_CHARS_MAX, Piece
from rotulus.facts import erasure
from rotulus.facts.identity import Blocklist


class Change(NamedTuple):
    pieces: Sequence[Piece]
    at: Instant  # when the new ones were written
    append: bool = False


def keyed(key: bytes, text: str) -> str:
    """A digest with which no one who lacks the workspace's key can confirm a guess at erased words."""
    return hmac.digest(key, text.encode(), "sha256")[:16].hex()


def content(chunks: Sequence[Record]) -> str:
    return "".join(own_text(chunk) + chunk.chunk.gap for chunk in chunks)


def own_text(chunk: Record) -> str:
    """Its text without the copy of a table's header."""
    return chunk.text[chunk.chunk.header_chars :] if chunk.chunk.header_repeated else chunk.text


def of(reading: ReadTransaction, document: Record) -> list[Record]:
    return reading.records.children(document.id)


def put(writing: WriteTransaction, document: Record, change: Change | None, *, redated: Instant | None = None) -> None:
    """Without a change, they only take on the document's metadata, and a new date if it has one."""
    new = _records(writing, document, change) if change else []
    tail = _tail(writing, document, new) if change and change.append else []
    held = tail or of(writing, document)
    wanted = held if change is None else _wanted(document, held, new, change.append, is_tail=bool(tail))
    known, staying = {chunk.id: chunk for chunk in held}, {chunk.id for chunk in wanted}
    for chunk in held:
        if chunk.id not in staying:
            writing.erase(chunk.id, purge=False)
    for position, chunk in enumerate(wanted, tail[0].position if tail else 0):
        periods = chunk.periods if redated is None else (Period(redated),)
        chunk = chunk._replace(position=position, metadata=document.metadata, periods=periods)
        if chunk.id not in known:
            writing.add(chunk)
        elif chunk != known[chunk.id]:
            writing.revise(chunk, "its document changed")


def _tail(writing: WriteTransaction, document: Record, new: list[Record]) -> list[Record]:
    """The last chunks, if an append can concern no others, so that its cost does not grow with the document."""
    count = writing.records.next_position(document.id, document.label.visibility)
    if count <= len(new) or (count + len(new)) * (CHUNK_CHARS + HEADER_CHARS_MAX) > DOCUMENT_CHARS_MAX:
        return []
    for first in writing.records.children(document.id, 0, 0):
        is_sent_again = first.chunk.digest == new[0].chunk.digest or content(new).startswith(first.text)
        if not is_sent_again and first.metadata == document.metadata:
            return writing.records.children(document.id, count - len(new), count)
    return []


def _wanted(document: Record, held: list[Record], new: list[Record], append: bool, *, is_tail: bool) -> list[Record]:
    is_talk = document.document.format is Format.CONVERSATION
    if append and held and (is_tail or is_talk or not content(new).startswith(content(held).rstrip())):
        return _appended(held, new, "\n" if is_talk else "\n\n", is_tail)
    alike = defaultdict[str, deque[Record]](deque)
    for chunk in held:
        alike[chunk.chunk.digest].append(chunk)
    return [
        _in_place_of(alike[chunk.chunk.digest].popleft(), chunk) if alike[chunk.chunk.digest] else chunk
        for chunk in new
    ]


def _in_place_of(held: Record, new: Record) -> Record:
    """The held chunk keeps its text, part of which may have been forgotten, under the new chunk's copy of a header."""
    if not new.chunk.header_repeated:
        header_chars = 0 if held.chunk.header_repeated else held.chunk.header_chars
        return held._replace(text=own_text(held), detail=new.chunk._replace(header_chars=header_chars))
    return held._replace(text=new.text[: new.chunk.header_chars] + own_text(held), detail=new.detail)


def _records(writing: WriteTransaction, document: Record, change: Change) -> list[Record]:
    key, blocklist = writing.digest_key(), Blocklist(writing)
    named = document.document.title or document.document.name
    cleaned = cache(partial(erasure.without_forgotten, blocklist))

    def made(piece: Piece) -> Record:
        parts = ("" if piece.heading.startswith(named) else named, piece.sheet, piece.heading)
        text = erasure.without_forgotten(blocklist, piece.text)
        header = f"{cleaned(piece.header)}\n" if piece.header else ""
        joined = header + text.partition("\n")[0]
        if header and screen.document(joined) != joined:  # `Password:` above a row would look like a secret to sync
            header = ""
        is_repeated = bool(header) and not text.startswith(header)
        detail = ChunkDetail(
            keyed(key, f"{piece.speaker}\n{piece.text}"), piece.gap, cleaned(" > ".join(filter(None, parts))),
            piece.speaker, piece.page, piece.slide, cleaned(piece.sheet), cleaned(piece.heading), len(header),
            is_repeated,
        )  # fmt: skip
        own, rest = new_id(), (document.label, State.ACTIVE, "", (Period(change.at),), 0, detail)
        return Record(own, RecordKind.CHUNK, own, header + text if is_repeated else text, *rest, parent=document.id)

    return [made(piece) for piece in change.pieces]


def _appended(held: list[Record], new: list[Record], gap: str, is_tail: bool) -> list[Record]:
    """Callers send what is new, the whole again, or its last part again. What is there already is not added twice."""
    old, sent = ([chunk.chunk.digest for chunk in chunks] for chunks in (held, new))
    from_start = next((n for n, (one, other) in enumerate(zip(old, sent, strict=False)) if one != other), len(old))
    from_start = 0 if is_tail else from_start
    ends = (len(old) - n for n in range(len(old)) if old[n] == sent[0] and old[n:] == sent[: len(old) - n])
    added = new[max(from_start, next(ends, 0)) :]
    if 0 < from_start < len(old):  # it may have branched before, as when an answer is made again
        later = iter(old[from_start:])
        added = added[next((n for n, chunk in enumerate(added) if chunk.chunk.digest not in later), len(added)) :]
    if sum(len(chunk.text) for chunk in (*held, *added)) > DOCUMENT_CHARS_MAX:
        raise InvalidInput(f"The document would pass {DOCUMENT_CHARS_MAX:,} characters.", hint="Give it a new id.")
    # The pages of an appended file are not those of the file that the document names.
    added = [chunk._replace(detail=chunk.chunk._replace(page=0, slide=0)) for chunk in added]
    last = held[-1].chunk
    parted = held[-1]._replace(detail=last._replace(gap=gap)) if added and not last.gap.endswith(gap) else held[-1]
    return [*held[:-1], parted, *added]
