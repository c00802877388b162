"""A query, read against what the reader may see: its terms and their weights, and the people and time that it names."""

import re
from collections.abc import Callable
from itertools import pairwise
from math import log
from typing import NamedTuple

from rotulus.core.access.transactions import SPEAKER, ReadTransaction, shelves
from rotulus.core.text.terms import STOP_WORDS, terms
from rotulus.core.values.records import TURNS, Filter, RecordKind
from rotulus.core.values.time import Instant

READ_TERMS_MAX = 200  # of a longer query, the first and the last distinct terms are read
KEPT_TERMS_MAX = 32  # and of those, the rarest are searched for
PREFIX_CHARS = 5

# Words that shape a question and say nothing of its subject.
_FRAME = r"(?i)\b(?:(?<=what |hich )(?:kind|type|sort)s? of|(?<=how )(?:many|much|long|often)|likely|please|tell me)\b"
_THE_USER = r"(?i)(?:\b(?:the|this) )?(?<![\w./-])user(['’]s)?(?![\w/(-]|\.\w)"
_ANYTHING = "know remember everything anything information facts memories profile"
_MEMORIES_COUNTED = 50
_EMPTY = frozenset({"done", "get", "mention", "say", "ever", "go"})


class Term(NamedTuple):
    text: str  # ends in * when the term itself is in no record, and others start as it does
    records: int
    weight: float
    name: bool  # a speaker's: in a conversation, who said a turn tells more than whom it addresses


class Time(NamedTuple):
    start: Instant
    end: Instant
    terms: tuple[str, ...] = ()  # a record that says the date is of that date too
    by_event: bool = False  # "before the migration"


class Question(NamedTuple):
    text: str
    gist: str  # what is embedded: without its date, and as it would be put to the speaker whom it names
    terms: tuple[Term, ...]  # rarest first; a set of them is a mask, with a bit for each
    speakers: tuple[str, ...]  # as their terms are indexed, in the order in which it names them
    pairs: tuple[tuple[int, str], ...]  # neighbouring terms: their mask, and how they stand in a record
    time: Time | None
    asks_when: bool
    asks_name: bool
    unread: float  # the weight of the terms that were left out
    rare_weight: float  # that of a term which one record has


def read(
    reading: ReadTransaction, text: str, only: Filter, now: Instant | None, begin: Callable[[str], object] | None = None
) -> Question:
    """Without `now`, a date is taken as words like any others. `begin` is given the gist as soon as that is known."""
    time, rest = _time(reading, text, only, now) if now is not None else (None, text)
    rest = _without_the_user(reading, rest)
    said = terms(re.sub(_FRAME, " ", rest))
    topical = [term for term in said if term not in STOP_WORDS]
    wanted = list(
        dict.fromkeys([term for term in topical if term not in _EMPTY] or topical or ([] if time else terms(text)))
    )
    if len(wanted) > READ_TERMS_MAX:
        wanted = wanted[: READ_TERMS_MAX // 2] + wanted[-READ_TERMS_MAX // 2 :]
    speakers = _speakers(reading, wanted, only)
    gist = _addressed(rest, speakers) if topical else text
    if begin and (wanted or time):
        begin(gist)
    counts = dict(zip(wanted, reading.index.frequencies(wanted, only), strict=True))
    begun = {term: term[:PREFIX_CHARS] + "*" for term in wanted if not counts[term] and _has_prefix(term, len(wanted))}
    counts |= zip(begun.values(), reading.index.frequencies(list(begun.values()), only), strict=True)
    total = max(reading.index.total(only), *counts.values(), 1)
    found = [
        Term(held, counts[held], rarity(counts[held], total), SPEAKER + term in speakers)
        for term in wanted
        for held in [begun[term] if term in begun and counts[begun[term]] else term]
    ]
    found = list({term.text: term for term in found}.values())
    found.sort(key=lambda term: (not term.records and not term.name, term.records))
    kept, opening = found[:KEPT_TERMS_MAX], text.lower().lstrip()
    bits = {term.text: 1 << place for place, term in enumerate(kept) if not term.name}
    pairs = {(bits[a] | bits[b], f" {a} {b} ") for a, b in pairwise(said) if a in bits and b in bits}
    return Question(
        text=text,
        gist=gist,
        terms=tuple(kept),
        speakers=speakers,
        pairs=tuple(sorted(pairs)),
        time=time,
        asks_when=opening.startswith(("when", "how long", "since when")) or bool(re.search(_WHEN, opening)),
        asks_name=opening.startswith(("who", "where", "which")) or " name" in opening,
        unread=sum(term.weight for term in found[KEPT_TERMS_MAX:]),
        rare_weight=rarity(1, total),
    )


_WHEN = r"\b(?:what|which) (?:year|month|day|date|week)\b"


def rarity(records: int, total: int) -> float:
    # A few imagined records keep a small store from taking a word for common because two of its three facts have it.
    records, total = max(records, 1), total + 5
    return log(1 + (total - records + 0.5) / (records + 0.5))


def _without_the_user(reading: ReadTransaction, text: str) -> str:
    """Every memory of the user names them, so there the word tells whom a query is about, and not what."""
    if "user" not in text.lower():
        return text
    put = re.sub(_THE_USER, lambda found: "your" if found[1] else "you", text)
    if put == text or STOP_WORDS.union(_EMPTY, terms(_ANYTHING)).issuperset(terms(put)):
        return text
    memories = reading.memories.numbers(shelves.ALL, Filter(), limit=_MEMORIES_COUNTED)
    [having] = reading.index.frequencies(terms("user"), Filter(kinds=(RecordKind.FACT, RecordKind.CHUNK)))
    return put if memories and (len(memories) == _MEMORIES_COUNTED or 3 * len(memories) >= having) else text


def _addressed(text: str, speakers: tuple[str, ...]) -> str:
    def put(word: re.Match[str]) -> str:
        named = [SPEAKER + term for term in terms(word[1])]
        return word[0] if not named or named[0] not in speakers else "your" if word[2] else "you"

    return re.sub(r"(\w+)(['’]s)?", put, text) if speakers else text


def _has_prefix(term: str, among: int) -> bool:
    return len(term) >= PREFIX_CHARS and term.isalpha() and among <= KEPT_TERMS_MAX


def _speakers(reading: ReadTransaction, wanted: list[str], only: Filter) -> tuple[str, ...]:
    if only.kinds and RecordKind.TURN not in only.kinds:
        return ()
    return tuple(reading.index.held([SPEAKER + term for term in wanted], TURNS))


def _time(reading: ReadTransaction, text: str, only: Filter, now: Instant) -> tuple[Time | None, str]:
    from rotulus.core.text import dates

    found = dates.named(text, now, lambda: next((at for at, _, _ in reading.index.newest(only, 1)), now))
    if found is None:
        return None, text
    start, end = found.words
    words = tuple(term for term in terms(text[start:end]) if term not in STOP_WORDS)
    return Time(found.start, found.end, words), f"{text[:start]} {text[end:]}"
