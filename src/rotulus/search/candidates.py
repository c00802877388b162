"""Gathering candidates by words, speaker, time and vector. Every lookup applies the filter and the visibility rule."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.values.records import Filter, RecordKind, State
from rotulus.core.values.time import DAY
from rotulus.search import lexical
from rotulus.search.query import Question, Time
from rotulus.search.signals import Pool

if TYPE_CHECKING:
    from rotulus.search.dense import Pending

_DEPTH_MIN = 90
_FOLLOWED = 8  # of the nearest vectors, so many bring the turns that reply to them
_TOLD_WITHIN = 14 * DAY


def gather(
    reading: ReadTransaction,
    question: Question,
    only: Filter,
    limit: int,
    embedded: "Pending | None",
    *,
    quick: bool = False,
) -> Pool:
    depth = 3 * limit if quick else max(_DEPTH_MIN, 3 * limit)
    matches = lexical.matches(reading, question, only)
    seats = set(matches.best(depth))
    if len(seats) < depth and question.speakers:
        seats.update(seat for seat, _ in reading.index.postings([[name] for name in question.speakers], only, depth))
    if not only.kinds and len(matches.masks) > depth:
        seats.update(_matching_facts(reading, question, matches, only, depth // 3))
    if question.time:
        seats.update(_seats_in_period(reading, question, question.time, only, depth))
    seats = _with_previous_turns(seats, only)
    entries = reading.index.entries(seats, only, embedded.model if embedded else "")
    probe = embedded.wait() if embedded else None
    nearest = probe.nearest(reading, only, depth // 3) if probe else {}
    if probe:
        replies = {seat + step for seat in list(nearest)[:_FOLLOWED] for step in (1, 2)}
        entries += reading.index.entries((_with_previous_turns(nearest, only) | replies) - seats, only, probe.model)
    elif embedded:
        entries = [entry._replace(vector=None) for entry in entries]
    return Pool(question, matches, entries, probe)


def _with_previous_turns(seats: Collection[int], only: Filter) -> set[int]:
    """A turn is judged with the one before it, which may be the question that it answers."""
    turns = not only.kinds or RecordKind.TURN in only.kinds
    return {*seats, *(seat - 1 for seat in seats if turns)}


def of_state(reading: ReadTransaction, question: Question, only: Filter, states: tuple[State, ...]) -> Pool | None:
    """Facts in these states that have the question's words."""
    only = only._replace(kinds=(RecordKind.FACT,), states=states)
    return gather(reading, question._replace(speakers=()), only, 1, None) if reading.index.total(only) else None


def _matching_facts(
    reading: ReadTransaction, question: Question, matches: lexical.Matches, only: Filter, depth: int
) -> list[int]:
    """Facts with the best match's words. A fact has no neighbours to lift it, so tied turns would crowd it out."""
    if len(matches.conversations) == len(matches.masks):
        return []
    best = max(set(matches.masks.tolist()), key=lambda mask: (mask.bit_count(), -mask))
    words = [term.text for place, term in enumerate(question.terms) if best >> place & 1]
    return [seat for seat, _ in reading.index.postings([words], only._replace(kinds=(RecordKind.FACT,)), depth)]


def _seats_in_period(reading: ReadTransaction, question: Question, time: Time, only: Filter, depth: int) -> list[int]:
    since = time.start if only.since is None else max(time.start, only.since)
    until = time.end + _TOLD_WITHIN if only.until is None else min(time.end + _TOLD_WITHIN, only.until)
    then = only._replace(since=since, until=until)
    seats = lexical.matches(reading, question, then).best(depth)
    seats += [seat for _, _, seat in reading.index.newest(then._replace(until=min(until, time.end)), depth // 2)]
    return seats + [seat for seat, _ in reading.index.postings([time.terms] if time.terms else [], only, depth // 2)]
