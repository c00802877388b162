"""Keeping what was forgotten, rejected or replaced from coming back through a quote of the words that told it.

Every quoted sentence is compared with all such memories, so a process keeps an index of them for each workspace, and
reads only what has changed since its last call.
"""

import re
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.text.terms import content_terms
from rotulus.core.values.claims import Evidence, Source, Stance
from rotulus.core.values.people import BY_MODEL
from rotulus.core.values.records import FACTS, Record, RecordKind, State
from rotulus.core.values.time import Instant
from rotulus.people import claims
from rotulus.people.extract import signs

WORKSPACES_CACHED = 256
_GONE = FACTS._replace(states=(State.SUPERSEDED, State.STALE, State.REJECTED, State.QUARANTINED))
_CLAUSE_BREAK = re.compile(r"[;,，]| (?:and|but) ")
_FOR_EVER = 1 << 62
_SAME_CALL = 1000  # a sentence is dated a few microseconds after its turn

_Place = tuple[str, str]  # a conversation and a turn's id, or a document and an empty string


class _Gone(NamedTuple):
    quotes: tuple[tuple[_Place, str], ...]  # the words that stated it
    terms: frozenset[str]  # a sentence with all of these speaks of it
    until: Instant  # what was said after it was replaced is news, and may name it


class Withheld:
    """The facts that are gone, by id; None for one whose words may still be quoted."""

    def __init__(self, gone: Mapping[str, _Gone | None]) -> None:
        self.gone = gone
        self._by_place, self._by_term = defaultdict[_Place, list[_Gone]](list), defaultdict[str, list[_Gone]](list)
        for one in filter(None, gone.values()):
            for place in {place for place, _ in one.quotes}:
                self._by_place[place].append(one)
            if one.terms:
                self._by_term[max(one.terms)].append(one)

    def left_of(self, sentence: str, source: Record, before: Record | None = None) -> list[str]:
        """The sentence; or, if it tells what is gone, only its other clauses that bear on every answer."""
        told = self._told_in(sentence, source, before)
        if not told:
            return [sentence]
        clauses = [clause.strip() for clause in _CLAUSE_BREAK.split(sentence)]
        others = [clause for clause in clauses if not any(_overlaps(one, clause) for one in told)]
        return [clause for clause in others if signs.standing(clause)] if len(others) < len(clauses) else []

    def _told_in(self, sentence: str, source: Record, before: Record | None) -> list[_Gone]:
        if not self._by_place and not self._by_term:
            return []
        terms, place, at = set(content_terms(sentence)), _place_of(source), source.valid_from
        told = [one for one in self._by_place.get(place, ()) if _is_quoted(one, place, sentence)]
        told += [one for term in terms for one in self._by_term.get(term, ()) if one.terms <= terms and at < one.until]
        if before and source.turn.voice is not before.turn.voice:  # a reply may repeat it
            told += [one for one in self._by_place.get(_place_of(before), ()) if one.terms & terms and at < one.until]
        return told


_cached = WeakKeyDictionary[Engine, OrderedDict[Hashable, tuple[int, Withheld]]]()
_lock = threading.Lock()


def of(engine: Engine, reading: ReadTransaction) -> Withheld:
    key, total = (reading.workspace.id, reading.principal), reading.index.total(_GONE)
    with _lock:
        cache = _cached.setdefault(engine, OrderedDict())
        seen, held = cache.pop(key, (0, None))
    if not total:
        return Withheld({})
    last = reading.index.last_change()
    if held and seen < last:
        facts = reading.records.numbered(reading.index.changed_after(seen, FACTS)).values()
        if changed := [one for one in facts if one.state in _GONE.states or one.id in held.gone]:
            ids = {one.id for one in changed}
            kept = {id: one for id, one in held.gone.items() if id not in ids}
            held = Withheld(kept | _read(reading, [one for one in changed if one.state in _GONE.states]))
    if held is None or seen > last or len(held.gone) != total:  # one was erased, if the counts differ
        held = Withheld(_read(reading, reading.records.all(_GONE)))
    with _lock:
        cache[key] = last, held
        if len(cache) > WORKSPACES_CACHED:
            cache.popitem(last=False)
    return held


def _read(reading: ReadTransaction, records: Sequence[Record]) -> dict[str, _Gone | None]:
    evidence = reading.records.evidence([record.id for record in records if record.fact.about])
    return {record.id: _gone(record, list(evidence.get(record.id, {}).values())) for record in records}


def _gone(record: Record, evidence: Sequence[Evidence]) -> _Gone | None:
    about = record.fact.about
    if about is None or about.inferred or (record.state is State.STALE and not about.forgotten):
        return None  # a plan whose day has passed was still made
    stated_by = [item for item in evidence if item.stance is not Stance.ENDS and item.quote]
    quotes = tuple(
        ((item.origin, item.ref.removesuffix(BY_MODEL) if item.source is Source.TURN else ""), item.quote)
        for item in stated_by
    )
    terms = claims.key_terms(record)
    if record.fact.predicate == "noted" and stated_by:  # it is known by its whole text, some of which nobody said
        terms &= {term for item in stated_by for term in content_terms(item.quote)}
    is_replaced = record.state is State.SUPERSEDED and not about.forgotten
    return _Gone(quotes, frozenset(terms), (record.valid_to or 0) - _SAME_CALL if is_replaced else _FOR_EVER)


def _place_of(source: Record) -> _Place:
    return source.parent, source.turn.ref if source.kind is RecordKind.TURN else ""


def _is_quoted(gone: _Gone, place: _Place, sentence: str) -> bool:
    return any(where == place and (quote in sentence or sentence.strip("…") in quote) for where, quote in gone.quotes)


def _overlaps(gone: _Gone, clause: str) -> bool:
    return not gone.terms or not gone.terms.isdisjoint(content_terms(clause))
