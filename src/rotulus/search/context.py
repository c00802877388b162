"""What the turns around a candidate say about it. People ask in one message, and answer in several short ones."""

from collections.abc import Sequence

from rotulus.core.access.transactions import SPEAKER, Entry
from rotulus.core.text import traits
from rotulus.core.text.terms import GENERIC_TERMS, STOP_WORDS

ANSWER_TURNS_MAX = 4
_READ_CHARS = 400
_COMMON_TERMS = STOP_WORDS | GENERIC_TERMS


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


def new_terms(turn: Entry, previous: Entry | None) -> int:
    """How many telling terms a turn has. A reply that only echoes the turn before it has few."""
    own = set(_said(turn)) - _COMMON_TERMS
    return len(own.difference(_said(previous)) if previous else own)


def _said(turn: Entry) -> list[str]:
    return turn.terms[:_READ_CHARS].partition(f" {SPEAKER}")[0].split()
