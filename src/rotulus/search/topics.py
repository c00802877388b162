"""Finding the records that a task is about.

`ranking` answers a question, and expects a hit to have most of its words. A task can be a long report that shares only
a few rare words with the record that matters, so here each record is scored by the words that it dwells on.
"""

from collections.abc import Iterable, Mapping
from math import log
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text.terms import telling
from rotulus.core.values.records import Filter

READ_TERMS_MAX = 120  # of a longer text, the first and the last distinct terms are read
SEARCHED_TERMS_MAX = 24  # the rarest of those
POSTINGS_MAX = 900
_IMAGINED_RECORDS = 30  # so that in a small store a word is not taken for common because two records have it
_USUAL_TERMS = 250


class Topic(NamedTuple):
    """A text's telling terms. A weight of 1 is that of a term which a single record has."""

    weights: dict[str, float]  # those that some record has
    counts: dict[str, int]
    unknown: int  # how many no record has

    @property
    def total(self) -> float:
        return sum(self.weights.values()) + self.unknown


class Match(NamedTuple):
    score: float  # the weight of the terms that it has, each counted more the more often it has it
    number: int
    terms: list[str]  # all of the record's, in order


def read(reading: ReadTransaction, terms: Iterable[str], only: Filter) -> Topic:
    wanted = telling(terms)
    if len(wanted) > READ_TERMS_MAX:
        wanted = wanted[: READ_TERMS_MAX // 2] + wanted[-READ_TERMS_MAX // 2 :]
    counts = {term: count for term, count in zip(wanted, reading.index.frequencies(wanted, only), strict=True) if count}
    total = reading.index.total(Filter(kinds=only.kinds)) + _IMAGINED_RECORDS
    weights = {term: log(total / count) / log(total) for term, count in counts.items()}
    return Topic(weights, counts, len(wanted) - len(counts))


def matches(reading: ReadTransaction, topic: Topic, only: Filter, limit: int) -> list[Match]:
    """Best first. The work is bounded however many records match."""
    rarest = sorted(topic.counts, key=topic.counts.__getitem__)[:SEARCHED_TERMS_MAX]
    by_seat, left = dict[int, float](), POSTINGS_MAX
    for term in rarest:
        if left <= 0:
            break
        for seat, _ in reading.index.postings([[term]], only, left):
            by_seat[seat] = by_seat.get(seat, 0) + topic.weights[term]
        left -= topic.counts[term]
    seats = sorted(by_seat, key=by_seat.__getitem__, reverse=True)[: 3 * limit]
    held = ((entry.number, entry.terms.split()) for entry in reading.index.entries(seats, only, ""))
    return sorted((Match(score(topic.weights, terms), number, terms) for number, terms in held), reverse=True)[:limit]


def score(weights: Mapping[str, float], terms: list[str]) -> float:
    """BM25, scaled so that a term which a record of the usual length has once counts with its weight."""
    saturation = 0.6 + 0.6 * len(terms) / _USUAL_TERMS
    counts = {term: terms.count(term) for term in weights.keys() & terms}
    return sum(weights[term] * 2.2 * count / (count + max(saturation, 1.0)) for term, count in counts.items())
