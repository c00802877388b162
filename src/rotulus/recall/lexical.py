"""The lexical lane: which seats hold which of a question's terms. Its work is bounded however many records match."""

from collections import Counter
from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import combinations

from rotulus.access.workspace import SEAT_BITS, Reading
from rotulus.model.records import Filter
from rotulus.recall.question import Question

POSTINGS_MAX = 2000  # terms are read whole, rarest first, until they come to this many records
_COMMON_POSTINGS_MAX = 300  # of a term beyond those, the newest records that have another term too
_COMMON_TERMS_MAX = 5
_ALIKE_MAX = 4
_NAME_SHARE = 0.2
_SPREAD = ((0, 1.0), (1, 0.6), (-1, 0.4), (2, 0.4), (-2, 0.2))


class Weights(dict[int, float]):
    """For any mask, the sum of its terms' weights."""

    def __init__(self, each: Iterable[float]) -> None:
        self._each = list(each)

    def __missing__(self, mask: int) -> float:
        self[mask] = total = sum(weight for place, weight in enumerate(self._each) if mask >> place & 1)
        return total


class Matches:
    def __init__(self, question: Question) -> None:
        self.masks: dict[int, int] = {}  # by seat
        self.partial = 0  # the terms of which not every record was read
        self.shapes: dict[int, int] = {}
        self._weights = Weights(term.weight * (_NAME_SHARE if term.name else 1) for term in question.terms)

    def add(self, postings: Iterable[tuple[int, ...]], mask: int) -> None:
        masks, shapes = self.masks, self.shapes
        for seat, shape in postings:
            masks[seat] = masks.get(seat, 0) | mask
            shapes[seat] = shape

    def by_conversation(self) -> dict[int, int]:
        found: dict[int, int] = {}
        for seat, mask in self.masks.items():
            found[seat >> SEAT_BITS] = found.get(seat >> SEAT_BITS, 0) | mask
        return found

    def best(self, count: int) -> list[int]:
        """The seats most worth a closer look: the best matches, few of one shape, and their neighbours."""
        weights, alike = self._weights, Counter[tuple[int, int]]()
        own: dict[int, float] = {}
        ranked = sorted(
            self.masks,
            key=dict(zip(self.masks, map(weights.__getitem__, self.masks.values()), strict=True)).__getitem__,
            reverse=True,
        )
        spare = []
        for seat in ranked:
            likeness = (self.shapes[seat], self.masks[seat])
            alike[likeness] += 1
            if alike[likeness] > _ALIKE_MAX:
                spare.append(seat)
                continue
            own[seat] = weights[self.masks[seat]]
            if len(own) >= 2 * count:
                break
        spread: dict[int, float] = {}
        for seat, weight in own.items():
            for offset, share in _SPREAD:
                spread[seat + offset] = spread.get(seat + offset, 0.0) + weight * share
        # A seat beside a record may be empty, so the best matches have their places whatever their neighbours score.
        chosen = [*list(own)[: count // 2], *nlargest(count, spread, key=spread.__getitem__)]
        return chosen + spare[: max(count // 2 - len(own), 0)]


def matches(reading: Reading, question: Question, only: Filter) -> Matches:
    found, left = Matches(question), POSTINGS_MAX
    held = {1 << place: term for place, term in enumerate(question.terms) if term.records}
    for bit, term in held.items():
        if term.records <= left:
            found.add(reading.index.postings([[term.text]], only, term.records), bit)
            left -= term.records
        else:
            found.partial |= bit
    if found.partial:
        _add_common(reading, found, {bit: term.text for bit, term in held.items()}, only)
    return found


def _add_common(reading: Reading, found: Matches, held: dict[int, str], only: Filter) -> None:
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
