"""Ranking: gather candidates, order them by a weighted sum of signals, and scale the scores by the best match."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter, mul
from typing import TYPE_CHECKING

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text.terms import STOP_WORDS, terms
from rotulus.core.values.records import RETIRED, Filter, Record, RecordKind, State
from rotulus.core.values.time import Instant
from rotulus.search import candidates, postprocess, recency, weights
from rotulus.search import query as question
from rotulus.search.postprocess import Found, Reason
from rotulus.search.query import Question, Time
from rotulus.search.signals import Candidate, Signals

if TYPE_CHECKING:
    from rotulus.search.dense import Pending

__all__ = ["FLOOR", "STRONG", "Found", "Reason", "search"]

STRONG = 0.5  # a hit with this score is about what was asked
FLOOR = 0.25  # when no hit reaches this, the store knows nothing of the question
SCANNED_RECORDS_MAX = 5000  # for a query with no letter or digit in it, which no index holds

_SCORE_MIN = 0.08
_STRENGTH_MIN = 0.1
SPREAD = 7.0  # a candidate this far behind the best scores 1/e of it
_TOP_HITS_CHECKED = 5
_FACT_BONUS = 3.0  # for a fact that meets the whole query: it is what the turns around it came to
_SUMMARY_KINDS = frozenset((RecordKind.FACT.value, RecordKind.PAGE.value))
_LITERAL_BONUS = 3.0
_TOPIC_BONUS, _USUAL_TERMS = 6.0, 200
_SIMILARITY_NONE, _SIMILARITY_FULL = 0.15, 0.75
_EVENT = r"(?i)\b(before|after|since|until) ((?:the|we|our|i|my|they) [^,;?!]{3,80})"

_dot: Callable[[Signals, Signals], float] = getattr(math, "sumprod", lambda a, b: sum(map(mul, a, b)))  # since 3.12


def search(
    reading: ReadTransaction,
    query: str,
    only: Filter,
    limit: int,
    embed: "Callable[[str], Pending] | None",
    *,
    now: Instant | None = None,
    explain: bool = False,
    quick: bool = False,
) -> list[Found]:
    """Best first. Given `now`, the query's words of time are read, and it may find what held then and is retired.

    `embed` starts on a text at once, and only once for each. A `quick` search weighs fewer candidates.
    """
    asked = question.read(reading, query, only, now, embed)
    if not asked.terms and not asked.time:
        return _scan(reading, query, only, limit)
    if now is not None and not asked.time:
        asked = _with_time_of_event(reading, asked, only)
    pool = candidates.gather(reading, asked, only, limit, embed(asked.gist) if embed else None, quick=quick)
    embedded = any(candidate.entry.vector for candidate in pool)
    left_out = tuple(state for state in RETIRED if only.states and state not in only.states)
    pool = _adjusted_pool(reading, asked, pool, only, () if quick else left_out)
    found = _scored(reading, asked, pool, only, limit, embedded, explain)
    return _postprocessed(reading, asked, found, only, left_out, limit, now)


def _postprocessed(
    reading: ReadTransaction,
    asked: Question,
    found: list[Found],
    only: Filter,
    left_out: tuple[State, ...],
    limit: int,
    now: Instant | None,
) -> list[Found]:
    if now is not None:
        found = [hit._replace(record=recency.with_expiry(hit.record, now)) for hit in found]
    if len(found) > 1 and only.as_of is None and not asked.time and not recency.asks_about_the_past(asked.text):
        found = recency.current_first(reading, found)
    found = postprocess.follow_successors(reading, found, only, left_out, dated=only.as_of is not None)
    found = postprocess.demote_duplicates(found, limit)
    linked = postprocess.linked_facts(reading, found, only, limit - len(found))
    return found + [hit for hit in linked if now is None or recency.with_expiry(hit.record, now).state not in left_out]


def _adjusted_pool(
    reading: ReadTransaction, asked: Question, pool: list[Candidate], only: Filter, left_out: tuple[State, ...]
) -> list[Candidate]:
    """Add the retired facts that match, which lead to their successors. Drop documents, whose chunks stand for them."""
    if left_out and State.ACTIVE in only.states and (not only.kinds or RecordKind.FACT in only.kinds):
        pool = pool + candidates.of_state(reading, asked, only, left_out)
    if not only.kinds:
        return [candidate for candidate in pool if candidate.entry.kind != RecordKind.DOCUMENT]
    return pool


def _scored(
    reading: ReadTransaction,
    asked: Question,
    pool: Sequence[Candidate],
    only: Filter,
    limit: int,
    embedded: bool,
    explain: bool,
) -> list[Found]:
    signal_weights = weights.WITH_EMBEDDINGS if embedded else weights.LEXICAL
    ranked = [(_dot(signal_weights, c.signals) + _fact_bonus(c), c.entry.valid_from, c.entry.number, c) for c in pool]
    ranked.sort(key=itemgetter(0, 1, 2), reverse=True)
    ranked = postprocess.limit_repeats(ranked, lambda item: item[3].entry.terms, limit + limit // 4 + _TOP_HITS_CHECKED)
    records = reading.records.numbered([item[2] for item in ranked], only._replace(states=()))
    literal = _literal(asked.text)
    scored = [
        (
            total + _LITERAL_BONUS * exact + _topic_bonus(asked, candidate, record),
            max(_strength(candidate, embedded), 0.9 * exact),
            candidate,
            record,
            exact,
        )
        for total, _, _, candidate in ranked
        if (record := records.get(candidate.entry.number))
        for exact in [bool(literal) and literal in record.text.casefold()]
    ]
    scored.sort(key=lambda item: -item[0])
    strength = max((item[1] for item in scored[:_TOP_HITS_CHECKED]), default=0.0)
    if strength < FLOOR:
        return []
    found, ceiling = [], 1.0
    for total, own, candidate, record, exact in scored:
        # A weak hit gains little by standing near a strong one, and no hit scores above the one before it.
        score = strength * math.exp((total - scored[0][0]) / SPREAD)
        if (own >= _STRENGTH_MIN or _is_reply(asked, candidate)) and score >= _SCORE_MIN:
            ceiling = min(ceiling, score)
            reasons = (
                tuple(_reasons(signal_weights, candidate, exact, _topic_bonus(asked, candidate, record)))
                if explain
                else ()
            )
            found.append(Found(record, ceiling, reasons, candidate.signals.during > 0, candidate.entry.terms))
    return found


def _strength(candidate: Candidate, embedded: bool) -> float:
    """How well it meets the query, whatever else was found. Words or meaning alone can carry it."""
    if not embedded or not candidate.entry.vector:
        return candidate.support
    meaning = min(max((candidate.signals.meaning - _SIMILARITY_NONE) / (_SIMILARITY_FULL - _SIMILARITY_NONE), 0), 1)
    words = candidate.support
    return max(0.8 * meaning, words * words, (words + meaning) / 2)


def _is_reply(asked: Question, candidate: Candidate) -> bool:
    """A message as short as "cello" has none of a question's words or meaning. Where it stands makes it the answer."""
    signals = candidate.signals
    if candidate.entry.kind != RecordKind.TURN or asked.specificity == 1:  # bare keywords ask for their own words
        return False
    return signals.answers > 0 or signals.meaning_asked > _STRENGTH_MIN or bool(signals.speaker and signals.within_4)


def _fact_bonus(candidate: Candidate) -> float:
    if candidate.entry.kind not in _SUMMARY_KINDS:
        return 0.0
    return _FACT_BONUS * max(candidate.support, candidate.signals.meaning)


def _topic_bonus(asked: Question, candidate: Candidate, record: Record) -> float:
    """A long page mentions many words in passing, so reward those that are in its title or are repeated."""
    if record.kind is not RecordKind.PAGE or not asked.terms:
        return 0.0
    title, held = set(terms(record.page.title)), Counter(candidate.entry.terms.split())
    usual = 1 + candidate.entry.length / _USUAL_TERMS
    repeated = sum(t.weight * held[t.text] / (held[t.text] + usual) for t in asked.terms)
    titled = [t.weight for t in asked.terms if t.text in title]
    of_title = len(titled) / max(len(title - STOP_WORDS), len(titled), 1)
    return _TOPIC_BONUS * ((repeated + sum(titled) / 2) / sum(t.weight for t in asked.terms) + of_title / 4)


def _literal(query: str) -> str:
    """The query as a literal string to look for; empty for one plain word, which the terms already cover."""
    text = query.strip().casefold()
    return "" if text.isascii() and text.isalnum() else text


def _reasons(signal_weights: Signals, candidate: Candidate, exact: bool, topical: float) -> Iterator[Reason]:
    parts = [
        Reason(name, float(value), weight * value)
        for name, value, weight in zip(Signals._fields, candidate.signals, signal_weights, strict=True)
    ]
    parts += [Reason("fact", 1.0, _fact_bonus(candidate)), Reason("literal", 1.0, _LITERAL_BONUS * exact)]
    parts.append(Reason("topic", topical / _TOPIC_BONUS, topical))
    return iter(sorted((part for part in parts if abs(part.points) >= 0.005), key=lambda part: -part.points))


def _with_time_of_event(reading: ReadTransaction, asked: Question, only: Filter) -> Question:
    """Date "before the migration" by the record that tells of the migration."""
    lower = asked.text.lower()
    named = any(word in lower for word in ("before ", "after ", "since ", "until ")) and re.search(_EVENT, asked.text)
    if not named:
        return asked
    from rotulus.core.text.dates import EARLIEST, LATEST

    told = [
        hit
        for hit in search(reading, named[2], only._replace(kinds=()), _TOP_HITS_CHECKED, None)
        if hit.score >= STRONG
    ]
    if not told:
        return asked
    at = told[0].record.valid_from
    earlier = named[1].lower() in ("before", "until")
    return asked._replace(time=Time(EARLIEST, at - 1, by_event=True) if earlier else Time(at, LATEST, by_event=True))


def _scan(reading: ReadTransaction, query: str, only: Filter, limit: int) -> list[Found]:
    numbers = [number for _, number, _ in reading.index.newest(only, SCANNED_RECORDS_MAX)]
    records: dict[int, Record] = reading.records.numbered(numbers, only)
    having = [records[number] for number in numbers if number in records and query.strip() in records[number].text]
    return [Found(record, 0.9, (Reason("literal", 1.0, _LITERAL_BONUS),)) for record in having[:limit]]
