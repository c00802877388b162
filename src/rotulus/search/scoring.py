"""Scoring: order the candidates by a weighted sum of their signals, and scale the scores by the best match."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text.terms import STOP_WORDS, terms
from rotulus.core.values.records import Filter, Record, RecordKind
from rotulus.search import postprocess, weights
from rotulus.search.postprocess import FLOOR, LITERAL_BONUS, SPREAD, TOP_HITS_CHECKED, Found, Reason
from rotulus.search.query import Question
from rotulus.search.signals import Candidate, Pool, Signals

_SCORE_MIN = 0.08
_STRENGTH_MIN = 0.1
_FACT_BONUS = 3.0  # for a fact that meets the whole query: it is what the turns around it came to
_SUMMARY_KINDS = frozenset((RecordKind.FACT.value, RecordKind.PAGE.value))
_TOPIC_BONUS, _USUAL_TERMS = 6.0, 200
_SIMILARITY_NONE, _SIMILARITY_FULL = 0.15, 0.75


class _Ranked(NamedTuple):
    """The best sorts first: by the sum, then the newer."""

    minus_total: float
    minus_time: int
    minus_number: int
    candidate: Candidate


def _best_first(pool: Pool, signal_weights: Signals) -> Iterator[_Ranked]:
    """A pool's sums are upper bounds, so a candidate is worked out only when it could be the next."""
    signals = Signals._make(pool.signals.T)
    is_summary = [entry.kind in _SUMMARY_KINDS for entry in pool.entries]
    bounds = pool.signals @ np.array(signal_weights)
    bounds += _FACT_BONUS * np.maximum(pool.support, signals.meaning) * is_summary
    order, waiting = (-bounds).argsort(), list[_Ranked]()
    most_news = np.asarray(signals.news)[order].tolist()
    for row, bound, news in zip(order.tolist(), bounds[order].tolist(), most_news, strict=True):
        while waiting and -waiting[0].minus_total > bound:
            yield heapq.heappop(waiting)
        found = pool.candidate(row)
        total = bound - signal_weights.news * (news - found.signals.news)
        heapq.heappush(waiting, _Ranked(-round(total, 9), -found.entry.valid_from, -found.entry.number, found))
    yield from sorted(waiting)


def hits(
    reading: ReadTransaction,
    asked: Question,
    pools: Sequence[Pool],
    only: Filter,
    limit: int,
    explain: bool,
) -> list[Found]:
    embedded = pools[0].has_vectors
    signal_weights = weights.WITH_EMBEDDINGS if embedded else weights.LEXICAL
    merged = heapq.merge(*(_best_first(pool, signal_weights) for pool in pools))
    # A document's chunks stand for it, unless it is asked for.
    wanted = (item for item in merged if only.kinds or item.candidate.entry.kind != RecordKind.DOCUMENT)
    count = limit + limit // 4 + TOP_HITS_CHECKED
    ranked = postprocess.limit_repeats(wanted, lambda item: item.candidate.entry.terms, count)
    records = reading.records.numbered([item.candidate.entry.number for item in ranked], only._replace(states=()))
    literal = _literal(asked.text)
    scored = [
        (
            LITERAL_BONUS * exact + _topic_bonus(asked, candidate, record) - minus_total,
            max(_strength(candidate, embedded), 0.9 * exact),
            candidate,
            record,
            exact,
        )
        for minus_total, _, _, candidate in ranked
        if (record := records.get(candidate.entry.number))
        for exact in [bool(literal) and literal in record.text.casefold()]
    ]
    scored.sort(key=lambda item: -item[0])
    strength = max((item[1] for item in scored[:TOP_HITS_CHECKED]), default=0.0)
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
    parts += [Reason("fact", 1.0, _fact_bonus(candidate)), Reason("literal", 1.0, LITERAL_BONUS * exact)]
    parts.append(Reason("topic", topical / _TOPIC_BONUS, topical))
    return iter(sorted((part for part in parts if abs(part.points) >= 0.005), key=lambda part: -part.points))
