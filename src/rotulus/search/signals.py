"""The signals of each candidate: the numbers of which ranking takes a weighted sum."""

from collections import Counter
from collections.abc import Sequence
from math import exp, log, sqrt
from typing import Any, NamedTuple

from rotulus.core.access.transactions import FIRST_PLACE, SEAT_BITS, Entry
from rotulus.core.text import traits
from rotulus.core.values.records import RecordKind
from rotulus.core.values.time import DAY
from rotulus.search.context import Meanings, new_terms, questions_answered
from rotulus.search.lexical import Matches, Weights
from rotulus.search.query import PREFIX_CHARS, Question, Term, Time, rarity

_ORDINARY_TERMS = 80  # a longer text holds more words by chance
_RARE_TERMS_ENOUGH = 4  # a long query is well met by this many rare terms, when they are most of the record
_SUBSTANTIVE_TERMS_MIN = 4
_BEST_SHARE_MIN = 0.6  # so that one stray word does not count as a full match where nothing has more
_NEAR_DAYS = 7
_NEW_TERMS_MAX = 25
_NEW_TERMS_USUAL = 12  # what a record that is no turn counts as having
_PLACE = (1 << SEAT_BITS) - 1
_LENGTHS = [log(1 + length) / log(1 + _ORDINARY_TERMS) for length in range(_ORDINARY_TERMS)]
_OPENING_PLACES = 100
_OPENINGS = [exp(min(FIRST_PLACE - place, 0) / 5) for place in range(_OPENING_PLACES)]
_fast_tuple: Any = tuple.__new__  # a named tuple's own constructor costs as much as working out its signals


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


class SignalBuilder:
    """Computes the signals from all that lexical and vector search found for one question."""

    def __init__(self, question: Question, matches: Matches, entries: Sequence[Entry], meanings: Meanings) -> None:
        self._question, self._meanings, self._entries = question, meanings, entries
        term_bits = [(1 << place, term) for place, term in enumerate(question.terms)]
        self._prefix_bits = sum(bit for bit, term in term_bits if term.text.endswith("*"))
        self._names = sum(bit for bit, term in term_bits if term.name)
        self._masks, self._forms = dict(matches.masks), dict[int, int]()
        self._padded_terms = [f" {entry.terms} " for entry in entries]
        self._scan_entries(term_bits, matches.partial)
        self._topic = sum(term.weight for term in question.terms if not term.name) + question.unread
        self._met = Weights(0.0 if term.name else term.weight / self._topic for term in question.terms)
        # Ranking counts words against the most that any one conversation has, and so ignores those that none has.
        self._conversations, mask_counts = matches.conversations, Counter(matches.conversations.values())
        most = max(_BEST_SHARE_MIN, 0.0, *map(self._met.__getitem__, {*mask_counts, *self._masks.values()}))
        self._shares = Weights(self._met[bit] / most for bit, _ in term_bits)
        self._whole = _conversation_weights(term_bits, mask_counts)
        self._answered = questions_answered(entries)
        self._news = new_terms(entries)
        self._speakers = [f" {speaker} " for speaker in question.speakers]

    def candidates(self) -> list["Candidate"]:
        """Signals are built as plain tuples, because a search spends most of its time in Python here."""
        found = []
        for entry, held in zip(self._entries, self._padded_terms, strict=True):
            asked = self._answered.get(entry.seat)
            signals = (
                self._of_words(entry, held, asked)
                + self._of_form(entry, held, asked)
                + self._meanings.signals(entry.seat, asked)
            )
            found.append(_fast_tuple(Candidate, (entry, _fast_tuple(Signals, signals), self)))
        return found

    def _of_words(self, entry: Entry, held: str, asked: int | None) -> tuple[float, ...]:
        """From `words` to `first_speaker`. `asked` is the seat of the question that it follows."""
        shares, get, pairs, speakers = self._shares, self._masks.get, self._question.pairs, self._speakers
        seat, damping, paired = entry.seat, _damping(entry.length), 0.0
        own = get(seat, 0)
        if own & (own - 1) and pairs:
            paired = sum([own & mask == mask and pair in held for mask, pair in pairs]) / len(pairs)
        if entry.kind == "turn":
            before, after, two_before = get(seat - 1, 0), get(seat + 1, 0), get(seat - 2, 0)
            one = own | before | after
            two = one | two_before | get(seat + 2, 0)
            four = two | get(seat - 3, 0) | get(seat + 3, 0) | get(seat - 4, 0) | get(seat + 4, 0)
            whole = self._whole[four | self._conversations.get(seat >> SEAT_BITS, 0)]
            first = bool(speakers) and speakers[0] in held
            speaker = first or (len(speakers) > 1 and any(name in held for name in speakers))
        else:
            before = after = two_before = 0
            one = two = four = own
            whole = shares[own]
            speaker = first = bool(own & self._names)
        return (
            shares[own & ~self._prefix_bits] * damping,
            shares[own | self._forms.get(seat, 0)] * damping,
            paired,
            0.0 if asked is None else shares[get(asked, 0)],
            shares[before],
            shares[after],
            shares[two_before],
            shares[one] * damping,
            shares[two] * damping,
            shares[four] * damping,
            whole * damping,
            speaker,
            first,
        )

    def _of_form(self, entry: Entry, held: str, asked: int | None) -> tuple[float, ...]:
        """From `during` to `of_oneself`."""
        question, has, place, is_turn = self._question, entry.traits, entry.seat & _PLACE, entry.kind == "turn"
        during, told_after = _time_signals(question.time, entry, held) if question.time else (0.0, 0.0)
        tells_time, names = has & traits.TELLS_TIME > 0, has & traits.NAMES > 0
        return (
            during,
            told_after,
            _LENGTHS[entry.length] if entry.length < _ORDINARY_TERMS else 1.0,
            _LENGTHS[min(self._news.get(entry.seat, _NEW_TERMS_USUAL), _NEW_TERMS_MAX)],
            has & traits.ENDS_ASKING > 0,
            asked is not None,
            tells_time,
            tells_time and question.asks_when,
            _OPENINGS[place] if is_turn and place < _OPENING_PLACES else 0.0,
            names,
            names and question.asks_name,
            has & traits.OF_ONESELF > 0,
        )

    def support(self, entry: Entry, signals: Signals) -> float:
        question, get, sure = self._question, self._masks.get, ~self._prefix_bits
        own = get(entry.seat, 0)
        itself = (self._met[own & sure] + self._met[own | self._forms.get(entry.seat, 0)]) / 2
        beside = self._met[(own | get(entry.seat - 1, 0) | get(entry.seat + 1, 0)) & sure]
        if not signals.is_answer and (len(question.terms) == 1 or entry.length < _SUBSTANTIVE_TERMS_MIN):
            beside = 0.0  # a turn beside a match is no answer to a bare keyword, and "thanks" is none to anything
        met = self._topic * _damping(entry.length) * max(itself, 0.8 * beside)
        named, dated = (question.rare_weight / 2 * bool(part) for part in (question.speakers, question.time))
        also = named * max(signals.speaker, bool(own & self._names)) + dated * max(signals.during, signals.told_after)
        of_query = (met + also) / (self._topic + named + dated or 1)
        count = (own & sure).bit_count()
        telling = min(met / (_RARE_TERMS_ENOUGH * question.rare_weight), 1.0)
        of_record = min(count / (0.65 * entry.length + 1), 1.0)  # about two terms in three carry meaning
        return max(of_query * question.specificity, sqrt(telling * of_record) if count > 1 else 0.0)

    def _scan_entries(self, term_bits: Sequence[tuple[int, Term]], partial: int) -> None:
        """Find what the index lookup did not: terms too common to be read whole, and other forms of a word."""
        for bit, term in term_bits:
            if bit & partial:
                self._mark(self._masks, bit, _needle(term.text))
            if len(term.text) >= PREFIX_CHARS and term.text[:PREFIX_CHARS].isalpha() and not term.name:
                self._mark(self._forms, bit, " " + term.text[:PREFIX_CHARS])

    def _mark(self, masks: dict[int, int], bit: int, needle: str) -> None:
        for seat in [
            entry.seat for entry, held in zip(self._entries, self._padded_terms, strict=True) if needle in held
        ]:
            masks[seat] = masks.get(seat, 0) | bit


class Candidate(NamedTuple):
    entry: Entry
    signals: Signals
    builder: SignalBuilder

    @property
    def support(self) -> float:
        """From 0 to 1: how much of the query it meets, by its words, speaker and date."""
        return self.builder.support(self.entry, self.signals)


def _conversation_weights(term_bits: Sequence[tuple[int, Term]], mask_counts: Counter[int]) -> Weights:
    """Each term's share, by how few conversations have it. `mask_counts` counts the conversations by their mask."""
    rarities = []
    for bit, term in term_bits:
        having = sum(count for mask, count in mask_counts.items() if mask & bit)
        rarities.append(0.0 if term.name else rarity(having, mask_counts.total()))
    return Weights(value / (sum(rarities) or 1) for value in rarities)


def _damping(length: int) -> float:
    return 1 / (1 + 0.2 * log(length / _ORDINARY_TERMS)) if length > _ORDINARY_TERMS else 1.0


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
