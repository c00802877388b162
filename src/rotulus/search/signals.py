"""The signals of each candidate: the numbers of which ranking takes a weighted sum."""

from collections.abc import Sequence
from math import exp, log
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotulus.core.access.transactions import FIRST_PLACE, SEAT_BITS, Entry
from rotulus.core.text import traits
from rotulus.core.values.records import RecordKind
from rotulus.core.values.time import DAY
from rotulus.search.context import new_terms, questions_answered
from rotulus.search.dense import Probe
from rotulus.search.lexical import Floats, Integers, Matches, Weights, bits_of, looked_up, starts_of_runs
from rotulus.search.query import PREFIX_CHARS, Question, Time, rarity

_ORDINARY_TERMS = 80  # a longer text holds more words by chance
_RARE_TERMS_ENOUGH = 4  # a long query is well met by this many rare terms, when they are most of the record
_SUBSTANTIVE_TERMS_MIN = 4
_BEST_SHARE_MIN = 0.6  # so that one stray word does not count as a full match where nothing has more
_NEAR_DAYS = 7
_NEW_TERMS_MAX = 25
_NEW_TERMS_USUAL = 12  # what a record that is no turn counts as having
_PLACE = (1 << SEAT_BITS) - 1
_OPENING_PLACES = 100
_REACH = 4  # how many turns on either side count
_OFFSETS = np.arange(-_REACH, _REACH + 1)

Flags = NDArray[np.bool_]
Columns = dict[str, Floats | Flags]  # by the name of the signal, a value for each entry


class Signals(NamedTuple):
    """Words are counted as their share of the query's weight. A record in no conversation is its own surroundings."""

    words: float  # in the record
    word_forms: float  # in the record, or others that start as they do
    phrase: float  # side by side, as in the query
    answers: float  # in the question that it follows
    before: float  # in the turn before it
    after: float
    two_before: float
    within_1: float  # in it and the turns on either side
    within_2: float
    within_4: float
    conversation: float
    speaker: float  # said by someone whom the query names
    first_speaker: float  # by the first of them
    during: float  # of the time that the query names
    told_after: float  # said soon after that time
    length: float
    news: float  # how many telling terms it has that the turn before it has not
    ends_asking: float
    is_answer: float
    tells_time: float
    tells_when: float  # tells a time, and the query asks for one
    opening: float  # early in its conversation, where people bring their news
    names: float
    gives_name: float  # has a name in it, and the query asks for one
    of_oneself: float
    meaning: float  # how similar its vector is to the query's
    meaning_asked: float  # how far above the median that of the question is, which it follows
    meaning_before: float
    meaning_after: float
    meaning_nearby: float  # the best in its conversation
    typical: float  # how like the other candidates it is: small talk is like all of them


class Candidate(NamedTuple):
    entry: Entry
    signals: Signals
    support: float  # from 0 to 1: how much of the query it meets, by its words, speaker and date


class Pool:
    """All that lexical and vector search found for one question. Each array has a row for each entry.

    `news` takes the most work, so `signals` has the highest value that it can take, and `candidate` the true one.
    """

    def __init__(self, question: Question, matches: Matches, entries: Sequence[Entry], probe: Probe | None) -> None:
        self.entries = entries = sorted(entries, key=attrgetter("seat"))
        self._question, self._padded_terms = question, [f" {entry.terms} " for entry in entries]
        numbers = [(entry.seat, entry.traits, entry.length, entry.kind == "turn") for entry in entries]
        self._seats, self._traits, self._lengths, is_turn = np.array(numbers, np.int64).reshape(-1, 4).T
        self._is_turn, self._rows = is_turn > 0, np.arange(len(entries))
        near_seats = self._seats[:, None] + _OFFSETS
        self._near_rows = looked_up(self._seats, self._rows, near_seats, -1)
        answered = questions_answered(entries)
        asked = np.array([answered.get(entry.seat, -1) for entry in entries], np.int64)
        self._asked_rows = looked_up(self._seats, self._rows, asked, -1)
        common, self._forms = self._scan_terms(matches.partial)
        self._near_masks = matches.masks_of(near_seats) | np.append(common, 0)[self._near_rows]
        self._damping = 1 / (1 + 0.2 * np.log(np.maximum(self._lengths / _ORDINARY_TERMS, 1)))
        self._topic = sum(term.weight for term in question.terms if not term.name) + question.unread
        self._met = Weights(0.0 if term.name else term.weight / self._topic for term in question.terms)
        self._names = sum(1 << place for place, term in enumerate(question.terms) if term.name)
        self._whole_terms = sum(1 << place for place, term in enumerate(question.terms) if not term.text.endswith("*"))
        self.has_vectors = probe is not None and any(entry.vector for entry in entries)
        columns = self._of_words(matches) | self._of_speaker() | self._of_form() | self._of_time()
        columns |= self._of_meaning(probe) if probe and self.has_vectors else {}
        zeros = np.zeros(len(entries))
        self.signals: Floats = np.array([columns.get(name, zeros) for name in Signals._fields], np.float64).T
        self.support = self._support(Signals._make(self.signals.T))

    def candidate(self, row: int) -> Candidate:
        entry, values = self.entries[row], self.signals[row].tolist()
        if entry.kind == "turn":
            before = self.entries[row - 1]
            previous = before if before.seat == entry.seat - 1 and before.kind == "turn" else None
            values[_NEWS] = log(1 + min(new_terms(entry, previous), _NEW_TERMS_MAX)) / log(1 + _ORDINARY_TERMS)
        return Candidate(entry, Signals._make(values), float(self.support[row]))

    def _scan_terms(self, partial: int) -> tuple[Integers, Integers]:
        """Find what the index lookup did not: terms too common to be read whole, and other forms of a word."""
        common, forms = np.zeros((2, len(self.entries)), np.int64)
        for place, term in enumerate(self._question.terms):
            if partial >> place & 1:
                common[self._having(_needle(term.text))] |= 1 << place
            if len(term.text) >= PREFIX_CHARS and term.text[:PREFIX_CHARS].isalpha() and not term.name:
                forms[self._having(" " + term.text[:PREFIX_CHARS])] |= 1 << place
        return common, forms

    def _having(self, needle: str) -> list[int]:
        return [row for row, held in enumerate(self._padded_terms) if needle in held]

    def _of_words(self, matches: Matches) -> Columns:
        own = self._near_masks[:, _REACH]
        near = np.where(self._is_turn[:, None], self._near_masks, 0)
        before, after, two_before = near[:, _REACH - 1], near[:, _REACH + 1], near[:, _REACH - 2]
        one = own | before | after
        two = one | two_before | near[:, _REACH + 2]
        four = own | np.bitwise_or.reduce(near, axis=1)
        masks = {
            "words": own & self._whole_terms,
            "word_forms": own | self._forms,
            "within_1": one,
            "within_2": two,
            "within_4": four,
            "conversation": own,
            "answers": np.append(own, 0)[self._asked_rows],
            "before": before,
            "after": after,
            "two_before": two_before,
        }
        # Ranking counts words against the most that any one conversation has, and so ignores those that none has.
        most = self._met.of(np.concatenate((matches.conversation_masks, own))).max(initial=_BEST_SHARE_MIN)
        shares = dict(zip(masks, self._met.of(np.array(list(masks.values()))) / most, strict=True))
        whole = four | looked_up(matches.conversations, matches.conversation_masks, self._seats >> SEAT_BITS)
        of_turns = _conversation_weights(self._question, matches).of(whole)
        shares["conversation"] = np.where(self._is_turn, of_turns, shares["conversation"])
        for name in ("words", "word_forms", "within_1", "within_2", "within_4", "conversation"):
            shares[name] *= self._damping
        phrase, pairs = np.zeros(len(own)), self._question.pairs
        for mask, pair in pairs:
            having_both = (own & mask == mask).nonzero()[0].tolist() if mask.bit_count() > 1 else []
            phrase[[row for row in having_both if pair in self._padded_terms[row]]] += 1 / len(pairs)
        return {**shares, "phrase": phrase}

    def _of_speaker(self) -> Columns:
        """A record that is no turn counts as the speaker's if it has their name."""
        first = (self._near_masks[:, _REACH] & self._names > 0) & ~self._is_turn
        said = np.zeros((len(self._question.speakers), len(first)), np.bool_)
        for place, speaker in enumerate(self._question.speakers):
            said[place, self._having(f" {speaker} ")] = True
        said &= self._is_turn
        return {"speaker": first | said.any(axis=0), "first_speaker": first | said[:1].any(axis=0)}

    def _of_form(self) -> Columns:
        question, has, place = self._question, self._traits, self._seats & _PLACE
        tells_time, names = has & traits.TELLS_TIME > 0, has & traits.NAMES > 0
        opening = np.exp(np.minimum(FIRST_PLACE - place, 0) / 5)
        terms_held = np.array([held.count(" ") - 1 for held in self._padded_terms])
        return {
            "length": _scaled_count(np.minimum(self._lengths, _ORDINARY_TERMS)),
            "news": _scaled_count(np.where(self._is_turn, np.minimum(terms_held, _NEW_TERMS_MAX), _NEW_TERMS_USUAL)),
            "ends_asking": has & traits.ENDS_ASKING > 0,
            "is_answer": self._asked_rows >= 0,
            "tells_time": tells_time,
            "tells_when": tells_time & question.asks_when,
            "opening": opening * (self._is_turn & (place < _OPENING_PLACES)),
            "names": names,
            "gives_name": names & question.asks_name,
            "of_oneself": has & traits.OF_ONESELF > 0,
        }

    def _of_time(self) -> Columns:
        if not (time := self._question.time):
            return {}
        pairs = [_time_signals(time, *both) for both in zip(self.entries, self._padded_terms, strict=True)]
        during, told_after = np.array(pairs).reshape(-1, 2).T
        return {"during": during, "told_after": told_after}

    def _of_meaning(self, probe: Probe) -> Columns:
        """A record with no vector yet counts as the median one, or as its neighbour."""
        rows = [row for row, entry in enumerate(self.entries) if entry.vector]
        similar, typical = np.full((2, len(self.entries) + 1), np.nan)  # the last stands for no entry
        similar[rows], typical[rows] = probe.compare([entry.vector for entry in self.entries if entry.vector])
        median = np.sort(similar)[len(rows) // 2]
        own = _filled(similar[:-1], median)
        typical = np.where(self._is_turn, typical[:-1], np.nan)
        known = typical[~np.isnan(typical)]
        conversations = self._seats >> SEAT_BITS
        starts = starts_of_runs(conversations)
        best = np.fmax.reduceat(similar[:-1], starts)[conversations[starts].searchsorted(conversations)]
        return {
            "meaning": own,
            "meaning_asked": _filled(similar[self._asked_rows], median) - median,
            "meaning_before": _filled(similar[self._near_rows[:, _REACH - 1]], own),
            "meaning_after": _filled(similar[self._near_rows[:, _REACH + 1]], own),
            "meaning_nearby": _filled(best, own),
            "typical": _filled(typical, known.sum() / max(len(known), 1)),
        }

    def _support(self, signals: Signals) -> Floats:
        question, own = self._question, self._near_masks[:, _REACH]
        sure, around = own & self._whole_terms, own | self._near_masks[:, _REACH - 1] | self._near_masks[:, _REACH + 1]
        exact, in_any_form, beside = self._met.of(np.array([sure, own | self._forms, around & self._whole_terms]))
        # A turn beside a match is no answer to a bare keyword, and "thanks" is none to anything.
        beside *= (self._asked_rows >= 0) | ((self._lengths >= _SUBSTANTIVE_TERMS_MIN) & (len(question.terms) != 1))
        met = self._topic * self._damping * np.maximum((exact + in_any_form) / 2, 0.8 * beside)
        named, dated = (question.rare_weight / 2 * bool(part) for part in (question.speakers, question.time))
        also = named * np.maximum(signals.speaker, own & self._names > 0)
        also += dated * np.maximum(signals.during, signals.told_after)
        of_query = (met + also) / (self._topic + named + dated or 1)
        count = np.bitwise_count(sure)
        telling = np.minimum(met / (_RARE_TERMS_ENOUGH * question.rare_weight), 1.0)
        of_record = np.minimum(count / (0.65 * self._lengths + 1), 1.0)  # about two terms in three carry meaning
        support: Floats = np.maximum(of_query * question.specificity, np.sqrt(telling * of_record) * (count > 1))
        return support


_NEWS = Signals._fields.index("news")


def _conversation_weights(question: Question, matches: Matches) -> Weights:
    """Each term's share, by how few conversations have it."""
    having = bits_of(matches.conversation_masks, len(question.terms)).sum(axis=0).tolist()
    total = len(matches.conversations)
    rarities = [0.0 if term.name else rarity(n, total) for term, n in zip(question.terms, having, strict=True)]
    return Weights(value / (sum(rarities) or 1) for value in rarities)


def _scaled_count(terms: Integers) -> Floats:
    return np.log1p(terms) / log(1 + _ORDINARY_TERMS)


def _filled(values: Floats, default: Floats | float) -> Floats:
    return np.where(np.isnan(values), default, values)


def _needle(term: str) -> str:
    return f" {term[:-1]}" if term.endswith("*") else f" {term} "


def _time_signals(time: Time, entry: Entry, held: str) -> tuple[float, float]:
    if time.terms and all(f" {term} " in held for term in time.terms):
        return 1.0, 0.0
    if entry.kind == RecordKind.FACT:  # it held then; best if it began then, or has ended since
        if entry.valid_from > time.end or (entry.valid_to is not None and entry.valid_to <= time.start):
            return 0.0, 0.0
        return 1.0 if entry.valid_from >= time.start or entry.valid_to is not None else 0.7, 0.0
    if time.start <= entry.valid_from <= time.end:
        return 0.15 if time.by_event else 1.0, 0.0  # people tell of an event on both sides of it
    if time.by_event or entry.valid_from < time.start:
        return 0.0, 0.0
    return 0.0, exp((time.end - entry.valid_from) / DAY / _NEAR_DAYS)
