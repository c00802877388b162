"""Lexical search: which records have which of a question's terms. Its work is bounded however many match.

A seat is a record's position in the index. Consecutive turns of a conversation have consecutive seats. A mask is a set
of the question's terms, with one bit for each. Records of one shape have nearly the same text.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations

from rotulus.core.access.transactions import SEAT_BITS, ReadTransaction
from rotulus.core.values.records import Filter, RecordKind
from rotulus.search.query import Question

POSTINGS_MAX = 1200  # terms are read whole, rarest first, until they come to this many records
_COMMON_POSTINGS_MAX = 200  # of a term beyond those, the newest records that have another term too
_COMMON_TERMS_MAX = 5
_ALIKE_MAX = 4
_NAME_SHARE = 0.05
_CONVERSATION_SHARE = 0.4
_SPREAD = ((0, 1.0), (1, 0.6), (-1, 0.4), (2, 0.4), (-2, 0.3), (3, 0.15), (4, 0.15))


class Weights(dict[int, float]):
    """For any mask, the sum of its terms' weights."""

    def __init__(self, each: Iterable[float]) -> None:
        self._each = list(each)

    def __missing__(self, mask: int) -> float:
        last = mask.bit_length() - 1
        self[mask] = total = self[mask ^ (1 << last)] + self._each[last] if mask else 0.0
        return total


class Matches:
    def __init__(self, question: Question, only: Filter) -> None:
        self._alone = only.kinds == (RecordKind.FACT,)  # facts have no neighbours
        self.masks: dict[int, int] = {}  # by seat
        self.partial = 0  # the terms of which not every record was read
        self.shapes: dict[int, int] = {}
        self._weights = Weights(term.weight * (_NAME_SHARE if term.name else 1) for term in question.terms)

    def add(self, postings: Iterable[tuple[int, ...]], mask: int) -> None:
        masks, shapes = self.masks, self.shapes
        for seat, shape in postings:
            masks[seat] = masks.get(seat, 0) | mask
            shapes[seat] = shape

    @cached_property
    def conversations(self) -> dict[int, int]:
        """For each, the terms that it has. To be asked once all postings are in."""
        found: dict[int, int] = {}
        for seat, mask in self.masks.items():
            found[seat >> SEAT_BITS] = found.get(seat >> SEAT_BITS, 0) | mask
        return found

    def best(self, count: int) -> list[int]:
        """The seats most worth a closer look: the best matches, few of one shape, and their neighbours."""
        weights, masks = self._weights, self.masks
        if self._alone:
            own, spare = self._unlike({seat: weights[mask] for seat, mask in masks.items()}, count)
            return own + spare[: max(count // 2 - len(own), 0)]
        around = {
            conversation: _CONVERSATION_SHARE * weights[mask] for conversation, mask in self.conversations.items()
        }
        worth = {seat: weights[mask] + around[seat >> SEAT_BITS] for seat, mask in masks.items()}
        own, spare = self._unlike(worth, 2 * count)
        spread: dict[int, float] = {}
        for seat in own:
            weight, start = weights[masks[seat]], around[seat >> SEAT_BITS]
            for offset, share in _SPREAD:
                spread[seat + offset] = spread.get(seat + offset, start) + weight * share
        # A seat beside a record may be empty, so the best matches have their places whatever their neighbours score.
        chosen = own[: count // 2] + sorted(spread, key=spread.__getitem__, reverse=True)[:count]
        return chosen + spare[: max(count // 2 - len(own), 0)]

    def _unlike(self, worth: dict[int, float], count: int) -> tuple[list[int], list[int]]:
        """The best seats, and those among them that were passed over as too many of one shape."""
        own, spare, alike = list[int](), list[int](), dict[tuple[int, int], int]()
        for seat in sorted(worth, key=worth.__getitem__, reverse=True):
            likeness = (self.shapes[seat], self.masks[seat])
            alike[likeness] = alike.get(likeness, 0) + 1
            (own if alike[likeness] <= _ALIKE_MAX else spare).append(seat)
            if len(own) >= count:
                break
        return own, spare


def matches(reading: ReadTransaction, question: Question, only: Filter) -> Matches:
    found, left = Matches(question, only), POSTINGS_MAX
    held = {1 << place: term for place, term in enumerate(question.terms) if term.records}
    # A speaker's name is in many turns and says little of them, so it is looked for in other records alone.
    names = {bit: term for bit, term in held.items() if term.name}
    if others := tuple(kind for kind in only.kinds or RecordKind if kind is not RecordKind.TURN):
        for bit, term in names.items():
            found.add(
                reading.index.postings([[term.text]], only._replace(kinds=others), _COMMON_POSTINGS_MAX // 3), bit
            )
    held = {bit: term for bit, term in held.items() if bit not in names} or names
    for bit, term in held.items():
        if term.records <= left:
            found.add(reading.index.postings([[term.text]], only, term.records), bit)
            left -= term.records
        else:
            found.partial |= bit
    if found.partial:
        _add_common(reading, found, {bit: term.text for bit, term in held.items()}, only)
    found.partial |= sum(names)
    return found


def _add_common(reading: ReadTransaction, found: Matches, held: dict[int, str], only: Filter) -> None:
    """All the terms first, then fewer, then any."""

    def ask(groups: Sequence[Sequence[int]], mask: int) -> int:
        postings = reading.index.postings(
            [[held[bit] for bit in group] for group in groups], only, _COMMON_POSTINGS_MAX
        )
        found.add(postings, mask)
        return len(postings)

    whole = [bit for bit in held if not bit & found.partial]
    common = [bit for bit in held if bit & found.partial][:_COMMON_TERMS_MAX]
    if whole:
        for bit in common:
            ask([(bit, other) for other in whole[:_COMMON_TERMS_MAX]], bit)
        if len(common) > 1:
            ask([(*common, other) for other in whole[:_COMMON_TERMS_MAX]], sum(common))
    read = 0
    for size in sorted({len(common), len(common) - 1, 2, 1} & set(range(1, len(common) + 1)), reverse=True):
        for group in combinations(common, size):
            if read < _COMMON_POSTINGS_MAX or size == len(common) - 1 > 1:
                read += ask([group], sum(group))
