"""What is known for and against each candidate, as numbers of which ranking takes a weighted sum."""

from collections.abc import Mapping, Sequence
from math import exp, log, sqrt
from typing import NamedTuple

from rotulus.access.workspace import FIRST_PLACE, SEAT_BITS, Entry
from rotulus.model.records import RecordKind
from rotulus.model.time import DAY
from rotulus.recall.lexical import Matches, Weights
from rotulus.recall.question import PREFIX_CHARS, Question, Time
from rotulus.text import traits

_ORDINARY_TERMS = 80  # a longer text holds more words by chance
_TELLING_TERMS = 4  # a long query is well met by this many rare terms, when they are most of the record
_NEAR_DAYS = 7


class Signals(NamedTuple):
    """Words are counted as their share of the query's weight. A record in no conversation is its own surroundings."""

    words: float  # in the record
    word_forms: float  # in the record, or others that start as they do
    phrase: float  # side by side, as in the query
    answers: float  # in a question just before it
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
    ends_asking: float
    is_answer: float
    tells_time: float
    tells_when: float  # tells a time, and the query asks for one
    opening: float  # early in its conversation, where people bring their news
    names: float
    gives_name: float  # has a name in it, and the query asks for one
    of_oneself: float
    meaning: float  # how similar its vector is to the query's
    meaning_before: float
    meaning_after: float
    meaning_nearby: float  # the best in its conversation


class Candidate(NamedTuple):
    entry: Entry
    signals: Signals
    support: float  # 0 to 1: how much of the query it meets, by its words, speaker and date


class Scene:
    """Everything that the lanes found for one question."""

    def __init__(
        self, question: Question, matches: Matches, entries: Sequence[Entry], meanings: Mapping[int, float]
    ) -> None:
        self._question, self._meanings = question, meanings
        self._entries = {entry.seat: entry for entry in entries}
        self._masks = masks = dict(matches.masks)
        spelt = [(1 << place, term) for place, term in enumerate(question.terms)]
        unsure = [(bit, _needle(term.text)) for bit, term in spelt if bit & matches.partial]
        if unsure:
            for entry in entries:
                held = f" {entry.terms} "
                masks[entry.seat] = masks.get(entry.seat, 0) | sum(bit for bit, needle in unsure if needle in held)
        self._conversations = matches.by_conversation()
        self._guessed = sum(bit for bit, term in spelt if term.text.endswith("*"))
        self._stems = [
            (bit, " " + t.text[:PREFIX_CHARS])
            for bit, t in spelt
            if len(t.text) >= PREFIX_CHARS and t.text[:PREFIX_CHARS].isalpha()
        ]
        self._names = sum(bit for bit, term in spelt if term.name)
        self._topic = sum(term.weight for term in question.terms if not term.name) + question.unread
        self._shares = Weights(0.0 if term.name else term.weight / self._topic for term in question.terms)
        self._speakers = [f" {speaker} " for speaker in question.speakers]
        self._nearby: dict[int, float] = {}
        for seat, meaning in meanings.items():
            self._nearby[seat >> SEAT_BITS] = max(meaning, self._nearby.get(seat >> SEAT_BITS, 0.0))
        self._usual = sorted(meanings.values())[len(meanings) // 2] if meanings else 0.0

    def candidate(self, entry: Entry) -> Candidate:
        question, shares, get, seat = self._question, self._shares, self._masks.get, entry.seat
        held, own = f" {entry.terms} ", get(seat, 0)
        forms = own | sum(bit for bit, stem in self._stems if not own & bit and stem in held)
        damping = 1 / (1 + 0.2 * log(entry.length / _ORDINARY_TERMS)) if entry.length > _ORDINARY_TERMS else 1.0
        words, word_forms = shares[own & ~self._guessed] * damping, shares[forms] * damping
        paired = sum(own & mask == mask and pair in held for mask, pair in question.pairs)
        during, told_after = _timely(question.time, entry, held) if question.time else (0.0, 0.0)
        spoke = [speaker in held for speaker in self._speakers]
        meaning = self._meanings.get(seat, self._usual)
        previous, kind = self._entries.get(seat - 1), entry.traits
        asked = bool(previous and previous.traits & traits.ASKS)
        if entry.kind == RecordKind.TURN:
            before, after, two_before = get(seat - 1, 0), get(seat + 1, 0), get(seat - 2, 0)
            one = own | before | after
            two = one | two_before | get(seat + 2, 0)
            four = two | get(seat - 3, 0) | get(seat + 3, 0) | get(seat - 4, 0) | get(seat + 4, 0)
            whole = four | self._conversations.get(seat >> SEAT_BITS, 0)
            around = (shares[before] * asked, shares[before], shares[after], shares[two_before])
            windows = (shares[one] * damping, shares[two] * damping, shares[four] * damping, shares[whole] * damping)
            speaker, first = float(any(spoke)), float(any(spoke[:1]))
            opening = exp(-max((seat & ((1 << SEAT_BITS) - 1)) - FIRST_PLACE, 0) / 5)
        else:
            around, windows = (0.0, 0.0, 0.0, 0.0), (shares[own] * damping,) * 4
            speaker = first = float(bool(own & self._names))
            opening = 0.0
        signals = Signals(
            words,
            word_forms,
            paired / len(question.pairs) if paired else 0.0,
            *around,
            *windows,
            speaker,
            first,
            during,
            told_after,
            log(1 + min(entry.length, _ORDINARY_TERMS)) / log(1 + _ORDINARY_TERMS),
            float(bool(kind & traits.ENDS_ASKING)),
            float(asked),
            float(bool(kind & traits.TELLS_TIME)),
            float(bool(kind & traits.TELLS_TIME) and question.asks_when),
            opening,
            float(bool(kind & traits.NAMES)),
            float(bool(kind & traits.NAMES) and question.asks_name),
            float(bool(kind & traits.OF_ONESELF)),
            meaning,
            self._meanings.get(seat - 1, meaning),
            self._meanings.get(seat + 1, meaning),
            self._nearby.get(seat >> SEAT_BITS, meaning),
        )
        met = max((words + word_forms) / 2, 0.8 * windows[0])
        return Candidate(
            entry,
            signals,
            self._support(met, own, entry, max(speaker, bool(own & self._names)), max(during, told_after)),
        )

    def _support(self, met: float, own: int, entry: Entry, speaker: float, timely: float) -> float:
        question = self._question
        unit = question.rare_weight / 2
        named, dated = unit * bool(question.speakers), unit * bool(question.time)
        of_query = (met * self._topic + named * speaker + dated * timely) / (self._topic + named + dated or 1)
        count = (own & ~self._guessed).bit_count()
        telling = min(met * self._topic / (_TELLING_TERMS * question.rare_weight), 1.0)
        of_record = min(count / (0.65 * entry.length + 1), 1.0)  # about two terms in three carry meaning
        return max(of_query, sqrt(telling * of_record) if count > 1 else 0.0)


def _needle(term: str) -> str:
    return f" {term[:-1]}" if term.endswith("*") else f" {term} "


def _timely(time: Time, entry: Entry, held: str) -> tuple[float, float]:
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
