"""After ranking: put successors before what they replaced, demote near-duplicates, and add linked facts."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text.terms import STOP_WORDS
from rotulus.core.values.events import LinkKind
from rotulus.core.values.records import RETIRED, Filter, Record, RecordKind, State, TurnDetail

STRONG = 0.5  # a hit with this score is about what was asked
FLOOR = 0.25  # when no hit reaches this, the store knows nothing of the question
SPREAD = 7.0  # a candidate this far behind the best scores 1/e of it
LITERAL_BONUS = 3.0
TOP_HITS_CHECKED = 5
LINKED_MAX = 3
_SUCCESSORS_MAX = 20
_FOLLOWED_HITS = 2
_FOLLOWED_SCORE_MIN = 0.5
_RETIRED_SHARE = 0.7
_DISPUTED_SHARE = 0.85
_SUCCESSOR_SHARE = 0.85
_LINKED_SHARE = 0.4
_DUPLICATE_SHARE = 0.5
_DUPLICATE_OVERLAP = 0.8
_COMPARED_MAX = 30
_T = TypeVar("_T")


class Reason(NamedTuple):
    signal: str
    value: float
    points: float  # what it added to the sum by which hits are ranked; 0 for what was done afterwards


class Found(NamedTuple):
    record: Record
    score: float
    reasons: tuple[Reason, ...] = ()
    timely: bool = False  # of the time that the query names
    terms: str = ""

    def scaled(self, share: float, why: str) -> "Found":
        return self._replace(score=self.score * share, reasons=(*self.reasons, Reason(why, share, 0.0)))


def limit_repeats(ranked: Iterable[_T], terms: Callable[[_T], str], count: int) -> list[_T]:
    """The first `count`. Of texts that differ only in their numbers, all but the first two go to the end."""
    seen, first, repeats = Counter[str](), list[_T](), list[_T]()
    for item in ranked:
        words = " ".join(filter(str.isalpha, terms(item)[:600].split()))
        seen[words] += 1
        (first if seen[words] <= 2 else repeats).append(item)
        if len(first) == count:
            break
    return first + repeats[: count - len(first)]


def follow_successors(
    reading: ReadTransaction, found: Sequence[Found], only: Filter, left_out: Sequence[State], *, dated: bool
) -> list[Found]:
    """Add a retired fact's successor, and rank it above the retired fact unless the query asks about that time."""
    best: dict[str, Found] = {}
    for hit in found:
        state, offers = hit.record.state, [hit]
        if state is State.DISPUTED:
            offers = [hit.scaled(_DISPUTED_SHARE, "disputed")]
        elif state in RETIRED and not dated and not hit.timely:
            offers = [] if state in left_out else [hit.scaled(_RETIRED_SHARE, "retired")]
            if successor := _current(reading, hit.record, only):
                offers.append(Found(successor, hit.score).scaled(_SUCCESSOR_SHARE, "replaced_a_match"))
        for offer in offers:
            if offer.record.id not in best or offer.score > best[offer.record.id].score:
                best[offer.record.id] = offer
    return sorted(best.values(), key=lambda hit: -hit.score)


def demote_duplicates(found: Sequence[Found], limit: int) -> list[Found]:
    """Drop what one speaker said twice, and move near-duplicates down."""
    kept, said, earlier = list[Found](), set[tuple[str, ...]](), list[tuple[RecordKind, set[str]]]()
    for hit in found:
        record = hit.record
        speaker = record.detail.speaker if isinstance(record.detail, TurnDetail) else record.id
        if (repeated := (speaker, *record.text.casefold().split())) in said:
            continue
        said.add(repeated)
        words = set(filter(str.isalpha, hit.terms[:600].split())) - STOP_WORDS
        alike = sum(
            kind in (record.kind, RecordKind.FACT)
            for kind, other in earlier[:_COMPARED_MAX]
            if (both := len(words & other)) > _DUPLICATE_OVERLAP * (len(words) + len(other) - both)
        )
        earlier.append((record.kind, words))
        # Facts that are alike were kept apart for a reason, such as a negation or a number, so two may stand together.
        kept.append(hit.scaled(_DUPLICATE_SHARE, "near_duplicate") if alike > (record.kind is RecordKind.FACT) else hit)
    return sorted(kept, key=lambda hit: -hit.score)[:limit]


def linked_facts(reading: ReadTransaction, found: Sequence[Found], only: Filter, room: int) -> list[Found]:
    """Facts one link away from the best hits. They score below every direct hit."""
    room, more = min(room, LINKED_MAX), dict[str, Found]()
    shown = {hit.record.id for hit in found}
    strong = [hit for hit in found if hit.record.kind is RecordKind.FACT and hit.score >= _FOLLOWED_SCORE_MIN]
    for hit in strong[: _FOLLOWED_HITS if room > 0 else 0]:
        for kind, other, _ in reading.records.links(hit.record, LINKED_MAX + 1, only):
            if other.id not in shown and kind in (LinkKind.SIMILAR, LinkKind.ENTITY):
                score = min(hit.score * _LINKED_SHARE, found[-1].score * 0.9)
                more.setdefault(other.id, Found(other, score, (Reason(f"linked_by_{kind}", score / hit.score, 0.0),)))
    return list(more.values())[:room]


def _current(reading: ReadTransaction, record: Record, only: Filter) -> Record | None:
    for _ in range(_SUCCESSORS_MAX):
        following = reading.records.get(record.successor) if record.successor else None
        if following is None:
            break
        record = following
    return None if record.state in RETIRED else reading.records.get(record.id, only)
