"""Parsing a query: its terms, weighted by how rare they are for this reader, and the people and time that it names."""

import re
from collections.abc import Callable
from itertools import pairwise
from math import log, prod
from typing import NamedTuple

from rotulus.core.access.transactions import SPEAKER, ReadTransaction, group_keys
from rotulus.core.text.terms import GENERIC_TERMS, STOP_WORDS, terms
from rotulus.core.values.records import TURNS, Filter, RecordKind
from rotulus.core.values.time import Instant
from rotulus.search import nicknames

READ_TERMS_MAX = 200  # of a longer query, the first and the last distinct terms are read
KEPT_TERMS_MAX = 32  # and of those, the rarest are searched for
PREFIX_CHARS = 5

# Words that shape a question and say nothing of its subject.
_QUESTION_PHRASES = (
    r"(?i)\b(?:(?<=what |hich )(?:kind|type|sort)s? of|(?<=how )(?:many|much|long|often)|likely|please|tell me)\b"
)
_THE_USER = r"(?i)(?:\b(?:the|this) )?(?<![\w./-])user(['’]s)?(?![\w/(-]|\.\w)"
_WHEN = r"\b(?:what|which) (?:year|month|day|date|week)\b"
_ANYTHING = "know remember everything anything information facts memories profile"
# The chance that a record has a term of the query and is about something else.
_GENERIC_DOUBT, _TERM_DOUBT = 0.6, 0.25
_MEMORIES_COUNTED = 50
_FILLER_VERBS = frozenset({"done", "get", "mention", "say", "ever", "go"})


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
    specificity: float  # from 0 to 1: how sure it is that a record with all its terms is about what it asks


def read(
    reading: ReadTransaction, text: str, only: Filter, now: Instant | None, begin: Callable[[str], object] | None = None
) -> Question:
    """Without `now`, a date is taken as words like any others. `begin` is given the gist as soon as that is known."""
    time, rest = _split_off_time(reading, text, only, now) if now is not None else (None, text)
    rest = _user_to_you(reading, rest)
    said = terms(re.sub(_QUESTION_PHRASES, " ", rest))
    topical = [term for term in said if term not in STOP_WORDS]
    wanted = _terms_to_search(topical, "" if time else text)
    speakers = _speakers(reading, wanted, only)
    meant = nicknames.resolve(reading, rest, speakers) if _has_turns(only) else {}
    if meant:
        wanted = list(dict.fromkeys(meant.get(term, term) for term in wanted))
        speakers = _speakers(reading, wanted, only)
    gist = _names_to_you(rest, (*speakers, *(SPEAKER + name for name in meant))) if topical else text
    if begin and (wanted or time):
        begin(gist)
    found, total = _weighted_terms(reading, wanted, speakers, only)
    kept, opening = found[:KEPT_TERMS_MAX], text.lower().lstrip()
    return Question(
        text=text,
        gist=gist,
        terms=tuple(kept),
        speakers=speakers,
        pairs=_adjacent_pairs(said, kept),
        time=time,
        asks_when=opening.startswith(("when", "how long", "since when")) or bool(re.search(_WHEN, opening)),
        asks_name=opening.startswith(("who", "where", "which")) or " name" in opening,
        unread=sum(term.weight for term in found[KEPT_TERMS_MAX:]),
        rare_weight=rarity(1, total),
        specificity=1.0 if time or len(topical) in (0, len(said)) else _specificity(kept),
    )


def _specificity(found: list[Term]) -> float:
    """Bare keywords ask for any record that has them. A sentence asks for more than its one or two terms say."""
    return 1 - prod(_GENERIC_DOUBT if term.text in GENERIC_TERMS else _TERM_DOUBT for term in found)


def _terms_to_search(topical: list[str], fallback: str) -> list[str]:
    """The distinct terms that carry meaning. If there are none, every term of `fallback`."""
    wanted = list(dict.fromkeys([term for term in topical if term not in _FILLER_VERBS] or topical or terms(fallback)))
    if len(wanted) > READ_TERMS_MAX:
        return wanted[: READ_TERMS_MAX // 2] + wanted[-READ_TERMS_MAX // 2 :]
    return wanted


def _weighted_terms(
    reading: ReadTransaction, wanted: list[str], speakers: tuple[str, ...], only: Filter
) -> tuple[list[Term], int]:
    """The terms, rarest first, and the number of records. A term that no record has is tried as a prefix."""
    counts = dict(zip(wanted, reading.index.frequencies(wanted, only), strict=True))
    unknown = [term for term in wanted if not counts[term] and _may_match_by_prefix(term, len(wanted))]
    prefixes = {term: term[:PREFIX_CHARS] + "*" for term in unknown}
    counts |= zip(prefixes.values(), reading.index.frequencies(list(prefixes.values()), only), strict=True)
    total = max(reading.index.total(only), *counts.values(), 1)
    found: dict[str, Term] = {}
    for term in wanted:
        text = prefixes[term] if term in prefixes and counts[prefixes[term]] else term
        found[text] = Term(text, counts[text], rarity(counts[text], total), SPEAKER + term in speakers)
    return sorted(found.values(), key=lambda term: (not term.records and not term.name, term.records)), total


def _adjacent_pairs(said: list[str], kept: list[Term]) -> tuple[tuple[int, str], ...]:
    bits = {term.text: 1 << place for place, term in enumerate(kept) if not term.name}
    return tuple(sorted({(bits[a] | bits[b], f" {a} {b} ") for a, b in pairwise(said) if a in bits and b in bits}))


def rarity(records: int, total: int) -> float:
    # A few imagined records keep a small store from taking a word for common because two of its three facts have it.
    records, total = max(records, 1), total + 5
    return log(1 + (total - records + 0.5) / (records + 0.5))


def _user_to_you(reading: ReadTransaction, text: str) -> str:
    """Every memory of the user names them, so there the word tells whom a query is about, and not what."""
    if "user" not in text.lower():
        return text
    put = re.sub(_THE_USER, lambda found: "your" if found[1] else "you", text)
    if put == text or STOP_WORDS.union(_FILLER_VERBS, terms(_ANYTHING)).issuperset(terms(put)):
        return text
    memories = reading.memories.numbers(group_keys.ALL, Filter(), limit=_MEMORIES_COUNTED)
    [having] = reading.index.frequencies(terms("user"), Filter(kinds=(RecordKind.FACT, RecordKind.CHUNK)))
    return put if memories and (len(memories) == _MEMORIES_COUNTED or 3 * len(memories) >= having) else text


def _names_to_you(text: str, speakers: tuple[str, ...]) -> str:
    def put(word: re.Match[str]) -> str:
        named = [SPEAKER + term for term in terms(word[1])]
        return word[0] if not named or named[0] not in speakers else "your" if word[2] else "you"

    return re.sub(r"(\w+)(['’]s)?", put, text) if speakers else text


def _may_match_by_prefix(term: str, among: int) -> bool:
    return len(term) >= PREFIX_CHARS and term.isalpha() and among <= KEPT_TERMS_MAX


def _speakers(reading: ReadTransaction, wanted: list[str], only: Filter) -> tuple[str, ...]:
    return tuple(reading.index.held([SPEAKER + term for term in wanted], TURNS)) if _has_turns(only) else ()


def _has_turns(only: Filter) -> bool:
    return not only.kinds or RecordKind.TURN in only.kinds


def _split_off_time(reading: ReadTransaction, text: str, only: Filter, now: Instant) -> tuple[Time | None, str]:
    from rotulus.core.text import dates

    found = dates.named(text, now, lambda: next((at for at, _, _ in reading.index.newest(only, 1)), now))
    if found is None:
        return None, text
    start, end = found.words
    words = tuple(term for term in terms(text[start:end]) if term not in STOP_WORDS)
    return Time(found.start, found.end, words), f"{text[:start]} {text[end:]}"
