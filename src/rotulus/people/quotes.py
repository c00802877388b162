"""Quoting earlier turns for a prompt: those that bear on every answer, and those that bear on one message."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rotulus.core.access.transactions import Entry, ReadTransaction, seat_of
from rotulus.core.text import sentences
from rotulus.core.text.terms import GENERIC_TERMS, content_terms
from rotulus.core.values.people import IN_GAME, marked
from rotulus.core.values.records import TURNS, Record
from rotulus.core.values.steps import Voice
from rotulus.facts.extract.signs import looks_injected
from rotulus.people.claims import key_terms
from rotulus.people.extract import is_the_user, signs
from rotulus.people.options import Calendar
from rotulus.people.withheld import Withheld
from rotulus.search import query
from rotulus.search.budget import excerpt

if TYPE_CHECKING:
    from rotulus.search.dense import Probe

ALLERGIES_MAX, MANNERS_MAX, CONDITIONS_MAX = 12, 4, 3  # the newest turns of each kind
_STANDING_MAX = {signs.ALLERGY: ALLERGIES_MAX, signs.MANNER: MANNERS_MAX, signs.CONDITION: CONDITIONS_MAX}
QUOTED_CHARS_MAX = 320
SIMILARITY_MIN = 0.05
_NEAREST, _BY_WORDS, _READ = 48, 8, 14
# A turn ranks by its similarity to the message, less its similarity to the other candidates: small talk is a little
# like everything. Of few candidates the average says little, so that part grows with their number.
_COMMON_WEIGHT, _COMMON_HALF_AT = 1.4, 20
_CLOSE, _CLOSE_WEIGHT = 0.35, 2.0  # similarity beyond this counts extra, so that a direct answer stays ahead
_WORDS_WEIGHT = 0.2  # of the share of the message's words that it has
_ANSWER_LOSS, _ASSISTANT_LOSS = 0.02, 0.05  # a reply also ranks as the turn that it answers, less this
_SHORT_TERMS = 8
_SMALL_TALK = GENERIC_TERMS | set(
    content_terms("wow awesome cool amazing glad appreciate lol haha oh hello bye totally definitely love congrats yep")
)
_ASSISTANTS = frozenset({"assistant", "agent", "ai", "bot", "model"})
_COMMITS_ITSELF = re.compile(
    r"\b(?:try|recommend\w*|suggest\w*|go (?:with|for)|you (?:should|could|might)"
    r"|I(?:['’](?:d|ll|ve)| will| would| have)"
    r"|we(?:['’]ll| will))\b|\d",
    re.I,
)


class Quote(NamedTuple):
    turn: Record
    words: str  # the speaker's
    text: str  # with the date, the speaker and the question
    score: float = 1.0


class _Rank(NamedTuple):
    rank: float
    similarity: float


class Quoter:
    def __init__(self, reading: ReadTransaction, calendar: Calendar, withheld: Withheld, message: str) -> None:
        self._reading, self._calendar, self._message = reading, calendar, message
        self._withheld = withheld
        self._asked = set(content_terms(message)) - GENERIC_TERMS

    def standing(self) -> list[Quote]:
        """The user's own words on their allergies, on how to answer them, and on their health and diet."""
        turns = [
            (kind, turn)
            for kind, most in _STANDING_MAX.items()
            for turn in reversed(self._reading.records.mentioning(marked(kind), TURNS, most))
        ]
        withheld, found = self._withheld, dict[str, Quote]()
        for kind, turn in turns:
            question = signs.last_question(self._before(turn)) if _is_short(turn) else ""
            said = signs.standing(turn.text, question).get(kind, ())
            kept = [part for sentence in said for part in withheld.left_of(sentence, turn)]
            if words := " ".join(one for one in kept if not looks_injected(one)):
                is_answer = not signs.standing(turn.text).get(kind)
                found.setdefault(words.casefold(), self._quote(turn, words, question if is_answer else ""))
        return list(found.values())

    def relevant(self, probe: "Probe | None") -> Iterator[Quote]:
        """Best first. Each is made only when it is asked for."""
        for turn, before, score in self._scored(probe):
            is_wanted = turn.text.strip() != self._message and _is_worth_quoting(turn, before)
            if words := self._best_words(turn, before) if is_wanted else "":
                is_reply = turn.turn.voice is Voice.HUMAN and _is_short(turn)
                question = signs.last_question(before.text) if before and is_reply else ""
                is_told = before and question and self._withheld.left_of(question, before) == [question]
                yield self._quote(turn, words, question if is_told else "")._replace(score=score)

    def latest_on(self, memories: Sequence[Record]) -> list[Quote]:
        """For each memory, the last thing that a person has said since then of what it names."""
        turns = list[Record]()
        for memory in memories:
            since = TURNS._replace(since=memory.fact.affirmed_at + 1)
            numbers = self._reading.index.matching([terms] if (terms := sorted(key_terms(memory))) else [], since, 3)
            later = self._reading.records.numbered(numbers).values()
            turns += [turn for turn in later if turn.turn.voice is Voice.HUMAN][-1:]
        said = ((turn, self._best_words(turn, None)) for turn in turns)
        return [self._quote(turn, words, "") for turn, words in said if words and words != self._message]

    def _by_words(self) -> dict[int, float]:
        """The seats of the turns that have the message's rarest words, each with its share of their weight."""
        import numpy as np

        from rotulus.search import lexical

        asked = query.read(self._reading, self._message, TURNS, None)
        if not asked.terms:
            return {}
        matches, total = lexical.matches(self._reading, asked, TURNS), sum(term.weight for term in asked.terms)
        seats = matches.best(_BY_WORDS)
        shares = lexical.Weights(term.weight / total for term in asked.terms)
        return dict(zip(seats, shares.of(matches.masks_of(np.array(seats, np.int64))).tolist(), strict=True))

    def _scored(self, probe: "Probe | None") -> list[tuple[Record, Record | None, float]]:
        """Each turn with the one before it and its similarity, best first."""
        by_words = self._by_words()
        near = probe.nearest(self._reading, TURNS, _NEAREST) if probe else {}
        seats = {seat + step for seat in (*near, *by_words) for step in (-1, 0, 1)}
        entries = {one.seat: one for one in self._reading.index.entries(seats, TURNS, probe.model if probe else "")}
        own = _ranks(probe, entries, by_words)
        ranks = _with_replies(own, entries)
        best = sorted((seat for seat in ranks if ranks[seat].similarity >= SIMILARITY_MIN), key=ranks.__getitem__)
        best = best[::-1][:_READ]
        numbers = {entries[seat].number for one in best for seat in (one - 1, one) if seat in entries}
        held = self._reading.records.numbered(list(numbers))
        turns = {seat: held[entry.number] for seat, entry in entries.items() if entry.number in held}
        found = []
        for seat in best:
            is_human = turns[seat].turn.voice is Voice.HUMAN
            rank = own.get(seat) if is_human and not _is_short(turns[seat]) else ranks[seat]
            if rank and rank.similarity >= SIMILARITY_MIN:
                found.append((rank.rank - _ASSISTANT_LOSS * (not is_human), seat, rank.similarity))
        return [(turns[seat], turns.get(seat - 1), similarity) for _, seat, similarity in sorted(found, reverse=True)]

    def _best_words(self, turn: Record, before: Record | None) -> str:
        """A short turn whole. Of a longer one, its opening, which says what the rest is, and what matches best."""
        text = excerpt(turn.text, self._message, 8 * QUOTED_CHARS_MAX)
        said = [text[start:end] for start, end in sentences.spans(text)]
        said = [part for one in said for part in self._withheld.left_of(one, turn, before) if not looks_injected(one)]
        said = [one for one in said if not _is_small_talk(one)]
        if all(map(_only_asks, said)):
            return ""
        if len(whole := " ".join(said)) <= QUOTED_CHARS_MAX:
            return whole

        def worth(place: int) -> tuple[bool, int, int]:
            is_wanted = turn.turn.voice is not Voice.HUMAN and bool(_COMMITS_ITSELF.search(said[place]))
            shared = len(self._asked.intersection(content_terms(said[place])))
            return place == 0 and turn.turn.voice is Voice.HUMAN, 2 * shared + is_wanted, -place

        chosen, room = dict[int, str](), QUOTED_CHARS_MAX
        for place in sorted(range(len(said)), key=worth, reverse=True):
            if room >= min(len(said[place]), QUOTED_CHARS_MAX // 2):
                chosen[place] = excerpt(said[place], self._message, room if chosen else QUOTED_CHARS_MAX * 2 // 3)
                room -= len(chosen[place]) + 1
        return " ".join(_with_gaps(chosen))

    def _before(self, turn: Record) -> str:
        entries = self._reading.index.entries([seat_of(turn) - 1], TURNS, "")
        return "".join(one.text for one in self._reading.records.numbered([e.number for e in entries]).values())

    def _quote(self, turn: Record, words: str, question: str) -> Quote:
        speaker = turn.turn.speaker
        who = "the user" if is_the_user(speaker) else speaker if turn.turn.voice is Voice.HUMAN else "you"
        how = f', asked "{question}",' if question else ", in a role-play," if IN_GAME in turn.turn.marks else ""
        return Quote(turn, words, " ".join(f'On {self._calendar.day_of(turn)} {who}{how} said: "{words}"'.split()))


def _with_gaps(chosen: Mapping[int, str]) -> Iterator[str]:
    for place in sorted(chosen):
        yield chosen[place] if place == 0 or place - 1 in chosen else f"… {chosen[place]}"


def _is_short(turn: Record) -> bool:
    return len(turn.text) <= signs.SHORT_ANSWER_CHARS_MAX


def _ranks(probe: "Probe | None", entries: Mapping[int, Entry], by_words: Mapping[int, float]) -> dict[int, _Rank]:
    """By seat. A turn with no vector yet has only its words to go by."""
    ranks = {seat: _Rank(score, score) for seat, score in by_words.items() if seat in entries and score}
    vectors = {seat: entry.vector for seat, entry in entries.items() if entry.vector}
    if probe is None or not vectors:
        return ranks
    from rotulus.search import dense

    rows = dense.unpack(list(vectors.values()), len(probe.vector))
    weight = _COMMON_WEIGHT * len(rows) / (len(rows) + _COMMON_HALF_AT)
    cosines, common = (rows @ probe.vector).tolist(), (rows @ rows.mean(axis=0)).tolist()
    for seat, cosine, shared in zip(vectors, cosines, common, strict=True):
        similarity, likeness = ((value - probe.baseline) / (1 - probe.baseline) for value in (cosine, shared))
        words, closeness = _WORDS_WEIGHT * by_words.get(seat, 0), _CLOSE_WEIGHT * max(similarity - _CLOSE, 0)
        ranks[seat] = _Rank(similarity + words + closeness - weight * likeness, similarity + words)
    return ranks


def _with_replies(own: Mapping[int, _Rank], entries: Mapping[int, Entry]) -> dict[int, _Rank]:
    """Where one of the two is short, a reply also ranks as the turn that it answers."""
    ranks = dict(own)
    for seat in own:
        if (reply := entries.get(seat + 1)) and min(reply.length, entries[seat].length // 3) <= _SHORT_TERMS:
            inherited = own[seat]._replace(rank=own[seat].rank - _ANSWER_LOSS)
            ranks[seat + 1] = max(ranks.get(seat + 1, inherited), inherited)
    return ranks


def _is_small_talk(sentence: str) -> bool:
    return sentence.endswith("!") and _SMALL_TALK.issuperset(content_terms(sentence))


def _only_asks(sentence: str) -> bool:
    """A question tells nothing, unless it has a statement in it, as "I'm 60, is that too old?" has."""
    return sentence.endswith(("?", "？")) and not re.search(r"[,，、]|\b(?:my|I['’]?m|I am|I have)\b", sentence, re.I)


def _is_worth_quoting(turn: Record, before: Record | None) -> bool:
    """A person's words are. An assistant's are if it recommends, promises, or gives what it was asked for."""
    if turn.turn.voice is Voice.HUMAN:
        return True
    if turn.turn.speaker.strip().lower() not in _ASSISTANTS:
        return False
    was_asked = before is not None and ("?" in before.text or not re.match(r"(?:I|my)\b", before.text, re.I))
    return was_asked or bool(_COMMITS_ITSELF.search(turn.text))


def latest_offset(reading: ReadTransaction) -> int:
    """The seconds from UTC that the newest turn came with."""
    newest = reading.records.numbered([number for _, number, _ in reading.index.newest(TURNS, 1)])
    return next((turn.turn.utc_offset for turn in newest.values()), 0)
