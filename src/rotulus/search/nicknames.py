"""Which speaker a query means by a name that is no speaker's: "Mel" for Melanie, or what friends call someone."""

import re
from collections import Counter

from rotulus.core.access.transactions import SPEAKER, Entry, ReadTransaction
from rotulus.core.text.terms import telling, terms
from rotulus.core.values.records import TURNS
from rotulus.search.context import speaker_of

_NAMES_TRIED = 2
_TURNS_READ = 12
_VOTES_ENOUGH = 3
_NAME_CHARS_MIN = 3
_GREETINGS = frozenset(terms("hi hey hello yo thanks bye goodnight dear congrats"))
_INTRODUCTIONS = ("my name is", "call me")


def resolve(reading: ReadTransaction, text: str, speakers: tuple[str, ...]) -> dict[str, str]:
    """The speaker's term for each nickname's. Only capitalised words before the first speaker's name are tried."""
    capitalised = [word for word in re.findall(r"[^\W\d_]+", text) if word.istitle()]
    found = {}
    for name in telling(terms(" ".join(capitalised)))[:_NAMES_TRIED]:
        if SPEAKER + name in speakers:
            break
        seats = [seat for seat, _ in reading.index.postings([[name]], TURNS, _TURNS_READ)]
        if speaker := _by_use(reading, name, seats) if seats else _by_spelling(reading, name):
            found[name] = speaker
    return found


def _by_spelling(reading: ReadTransaction, name: str) -> str:
    """For a name that nobody has written: the one speaker whose name starts with it, or is its start."""
    if len(name) < _NAME_CHARS_MIN:
        return ""
    spellings = [f"{name}*", *(name[:end] for end in range(_NAME_CHARS_MIN, len(name)))]
    postings = reading.index.postings([[SPEAKER + spelling] for spelling in spellings], TURNS, _TURNS_READ)
    speakers = {speaker_of(entry) for entry in reading.index.entries([seat for seat, _ in postings], TURNS, "")}
    return speakers.pop() if len(speakers) == 1 else ""


def _by_use(reading: ReadTransaction, name: str, seats: list[int]) -> str:
    """The speaker who is greeted by this name, or gives it as their own, if no other is as often."""
    votes = Counter[str]()
    for entry in reading.index.entries(seats, TURNS, ""):
        said = entry.terms.partition(f" {SPEAKER}")[0]
        before = f" {said} ".partition(f" {name} ")[0]
        if before.endswith(_INTRODUCTIONS):
            votes[speaker_of(entry)] += 1
        elif before.rpartition(" ")[2] in _GREETINGS:
            votes[_addressee(reading, entry)] += 1
        elif said.endswith(f" {name}") and (addressee := _addressee(reading, entry)).startswith(name):
            votes[addressee] += 1
        if votes and max(votes.values()) == _VOTES_ENOUGH:
            break
    del votes[""]
    return next((speaker for speaker, count in votes.items() if 2 * count > votes.total()), "")


def _addressee(reading: ReadTransaction, turn: Entry) -> str:
    """The only other speaker around this turn, if there is just one."""
    around = reading.index.entries(range(turn.seat - 4, turn.seat + 5), TURNS, "")
    others = {speaker_of(entry) for entry in around} - {speaker_of(turn)}
    return others.pop() if len(others) == 1 else ""
