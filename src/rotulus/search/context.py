"""What the turns around a candidate say about it. People ask in one message, and answer in several short ones."""

from collections.abc import Mapping, Sequence

from rotulus.core.access.transactions import SEAT_BITS, SPEAKER, Entry
from rotulus.core.text import traits
from rotulus.core.text.terms import GENERIC_TERMS, STOP_WORDS

ANSWER_TURNS_MAX = 4
_READ_CHARS = 400
_COMMON_TERMS = STOP_WORDS | GENERIC_TERMS


class Meanings:
    """By seat, how similar each candidate's vector is to the query's, and each turn's to the others'."""

    def __init__(self, similarities: Mapping[int, float], typicalities: Mapping[int, float]) -> None:
        self._similarities, self._typicalities = similarities, typicalities
        seats = sorted(similarities, key=similarities.__getitem__)
        self._median = similarities[seats[len(seats) // 2]] if seats else 0.0
        self._typical = sum(typicalities.values()) / max(len(typicalities), 1)
        self._of_conversation = {seat >> SEAT_BITS: similarities[seat] for seat in seats}

    def signals(self, seat: int, asked: int | None) -> tuple[float, ...]:
        """From `meaning` to `typical`. A record with no vector yet counts as the median one."""
        get, median = self._similarities.get, self._median
        own = get(seat, median)
        return (
            own,
            0.0 if asked is None else get(asked, median) - median,
            get(seat - 1, own),
            get(seat + 1, own),
            self._of_conversation.get(seat >> SEAT_BITS, own),
            self._typicalities.get(seat, self._typical),
        )


def speaker_of(entry: Entry) -> str:
    """The first term of the speaker's name. Empty for a role, such as "user"."""
    return entry.terms.partition(f" {SPEAKER}")[2].partition(" ")[0]


def questions_answered(entries: Sequence[Entry]) -> dict[int, int]:
    """For each seat that follows a question, the question's seat. All of another person's burst follows it."""
    turns = {entry.seat: entry for entry in entries if entry.kind == "turn"}
    found = {}
    for seat in sorted(seat for seat, entry in turns.items() if entry.traits & traits.ASKS):
        asker, answered = speaker_of(turns[seat]), False
        for later in range(seat + 1, seat + 1 + (ANSWER_TURNS_MAX if asker else 1)):
            if later not in turns:
                continue
            if not asker or speaker_of(turns[later]) != asker:
                found[later], answered = seat, True
            elif answered:
                break
    return found


def new_terms(entries: Sequence[Entry]) -> dict[int, int]:
    """For the seat of each turn, how many telling terms it has. A reply that only echoes the turn before it has few."""
    telling = {
        entry.seat: set(entry.terms[:_READ_CHARS].partition(f" {SPEAKER}")[0].split()) - _COMMON_TERMS
        for entry in entries
        if entry.kind == "turn"
    }
    return {seat: len(own.difference(telling.get(seat - 1, ()))) for seat, own in telling.items()}
