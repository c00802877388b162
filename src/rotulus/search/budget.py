"""Fitting hits into a number of bytes or tokens."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from math import ceil

from rotulus.core.text.terms import content_terms, terms
from rotulus.core.values.records import Record, RecordKind
from rotulus.search.postprocess import Found

_EXCERPT_CHARS_MIN = 80
_GAP = "…"


def size_in_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def size_in_tokens(text: str) -> int:
    """An estimate that errs upwards for any model: three ASCII characters, or one of any other, to a token."""
    plain = len(text.encode("ascii", errors="ignore"))
    return ceil(plain / 3) + len(text) - plain


def fit(found: Sequence[Found], query: str, size: Callable[[str], int], most: int) -> list[Found]:
    """A fact is whole or absent. A longer record is cut to its best passage, and leaves half the room to the rest."""
    kept = []
    for place, hit in enumerate(found):
        text, rest = hit.record.text, sum(size(later.record.text) for later in found[place + 1 : place + 4])
        room = max(most - rest, most // 2, min(most, _EXCERPT_CHARS_MIN * 2))
        if size(text) > room and hit.record.kind is not RecordKind.FACT:
            chars = len(text)
            while size(text) > room and (chars := min(chars - 1, chars * room // size(text))) >= _EXCERPT_CHARS_MIN:
                text = excerpt(hit.record.text, query, chars, _columns(hit.record))
        if size(text) <= most:
            kept.append(hit._replace(record=hit.record._replace(text=text)))
            most -= size(text)
    return kept


def excerpt(text: str, query: str, chars: int, columns: str | None = None) -> str:
    """The passage of at most this many characters that has the most of the query's words.

    Of a text that opens with `columns`, a table's header, it is that header and the rows that match best.
    """
    if len(text) <= chars:
        return text
    if columns and text.startswith(columns):
        return _rows(columns, text[len(columns) :].strip().split("\n"), query, chars)
    wanted, room = set(content_terms(query)), chars - 2 * len(_GAP)
    places = [
        (word.start(), term) for word in re.finditer(r"\S{1,40}", text) for term in wanted.intersection(terms(word[0]))
    ]
    best, start = 0, 0
    for index, (place, _) in enumerate(places):
        count = len({term for at, term in places[index : index + 50] if at < place + room * 3 // 4})
        if count > best:
            best, start = count, max(min(place - room // 5, len(text) - room), 0)
    passage = text[start : start + room]
    if start and " " in passage[:20]:
        passage = passage.partition(" ")[2]
    if start + room < len(text):
        passage = (passage.rpartition(" ")[0] if " " in passage[-20:] else passage) + _GAP
    return _GAP + passage if start else passage


def _columns(record: Record) -> str:
    return record.text[: record.chunk.header_chars].strip() if record.kind is RecordKind.CHUNK else ""


def _rows(columns: str, rows: list[str], query: str, chars: int) -> str:
    wanted = set(content_terms(query))
    matches = [wanted.intersection(terms(row)) for row in rows]
    rows_with = Counter(term for found in matches for term in found)
    first = max(range(len(rows)), key=lambda number: sum(1 / rows_with[term] for term in matches[number]))
    header = excerpt(columns, query, max(chars // 2, chars - len(rows[first]) - 1))
    shown = f"{header}\n{excerpt(rows[first], query, chars - len(header) - 1)}"
    for row in rows[first + 1 :]:
        if len(shown) + len(row) >= chars:
            break
        shown += f"\n{row}"
    return shown
