"""Turns are never retired, so a turn that a later one updates is ranked below it."""

import re
from collections.abc import Sequence

from rotulus.core.access.transactions import SPEAKER, ReadTransaction
from rotulus.core.text.terms import STOP_WORDS
from rotulus.core.values.claims import Stance
from rotulus.core.values.records import BELIEVED, RETIRED, Record, RecordKind, State
from rotulus.core.values.time import Instant
from rotulus.search.postprocess import Found

_COMPARED = 6
_OVERTAKEN_SHARE = 0.6
_REPEATED_SHARE = 0.6  # of the earlier turn's words
_PAST = r"(?i)\b(?:did|was|were|had|used to|before|previous\w*|originally|at first|earlier|history)\b"
_CHANGE = r"(?i)\b(?:now|no longer|any ?more|instead|from today|since yesterday|chang|switch|mov|migrat|replac)"


def asks_about_the_past(query: str) -> bool:
    return bool(re.search(_PAST, query))


def with_expiry(record: Record, now: Instant) -> Record:
    """A fact is stale from the moment that it expires, though that is written only with a later change."""
    expires = record.fact.expires if record.kind is RecordKind.FACT and record.state in BELIEVED else None
    return record._replace(state=State.STALE) if expires is not None and expires <= now else record


def current_first(reading: ReadTransaction, found: Sequence[Found]) -> list[Found]:
    """`found` is best first, and still holds the retired facts that matched."""
    retired = [hit.record.id for hit in found if hit.record.state in RETIRED]
    evidence = (item for held in reading.records.evidence(retired).values() for item in held.values())
    quotes = {item.ref: item.quote for item in evidence if item.stance is not Stance.ENDS}
    hits = list(found)
    turns = [place for place, hit in enumerate(hits) if hit.record.kind is RecordKind.TURN]
    for place in turns:
        earlier = hits[place]
        later = (other for other in turns[:_COMPARED] if other > place and _overtakes(hits[other], earlier))
        if (other := next(later, None)) is not None:
            hits[other] = hits[other].scaled(earlier.score / hits[other].score, "overtook_a_match")
        if other is not None or quotes.get(earlier.record.turn.ref, "\0") in earlier.record.text:
            hits[place] = earlier.scaled(_OVERTAKEN_SHARE, "overtaken")
    return hits


def _overtakes(later: Found, earlier: Found) -> bool:
    """Whether the later turn repeats most of the earlier, with another number or a word such as "now"."""
    if later.record.valid_from <= earlier.record.valid_from or later.record.text.rstrip().endswith("?"):
        return False
    (old, old_numbers), (new, new_numbers) = _words(earlier), _words(later)
    if len(old) < 2 or len(old & new) < max(_REPEATED_SHARE * len(old), 2):
        return False
    return bool(old_numbers and new_numbers - old_numbers) or bool(re.search(_CHANGE, later.record.text))


def _words(hit: Found) -> tuple[set[str], set[str]]:
    held = {term for term in hit.terms[:2000].split() if not term.startswith(SPEAKER)} - STOP_WORDS
    numbers = {term for term in held if term[0].isdigit()}
    return held - numbers, numbers
