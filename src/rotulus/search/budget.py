"""Fitting hits into a number of bytes or tokens."""

import re
from collections.abc import Callable, Sequence
from math import ceil

from rotulus.core.text.terms import content_terms, terms
from rotulus.core.values.records import RecordKind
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
                text = excerpt(hit.record.text, query, chars)
        if size(text) <= most:
            kept.append(hit._replace(record=hit.record._replace(text=text)))
            most -= size(text)
    return kept


def excerpt(text: str, query: str, chars: int) -> str:
    """The passage of at most this many characters that has the most of the query's words."""
    if len(text) <= chars:
        return text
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
