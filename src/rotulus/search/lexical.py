"""Lexical search: which records have which of a question's terms. Its work is bounded however many match.

A seat is a record's position in the index. Consecutive turns of a conversation have consecutive seats. A mask is a set
of the question's terms, with one bit for each. Records of one shape have nearly the same text.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, combinations

import numpy as np
from numpy.typing import NDArray

from rotulus.core.access.transactions import SEAT_BITS, ReadTransaction
from rotulus.core.values.records import Filter, RecordKind
from rotulus.search.query import Question

POSTINGS_MAX = 1200  # terms are read whole, rarest first, until they come to this many records
_COMMON_POSTINGS_MAX = 200  # of a term beyond those, the newest records that have another term too
_COMMON_TERMS_MAX = 5
_ALIKE_MAX = 4
_NAME_SHARE = 0.05
_CONVERSATION_SHARE = 0.4
_SPREAD_OFFSETS = np.array([0, 1, -1, 2, -2, 3, 4])
_SPREAD_SHARES = np.array([1.0, 0.6, 0.4, 0.4, 0.3, 0.15, 0.15])

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Postings = list[tuple[list[tuple[int, ...]], int]]  # rows of a seat and its shape, with the mask that they all have


class Weights:
    """For any masks, the sums of their terms' weights."""

    def __init__(self, each: Iterable[float]) -> None:
        self.each = np.fromiter(each, np.float64)

    def of(self, masks: Integers) -> Floats:
        sums: Floats = bits_of(masks, len(self.each)) @ self.each
        return sums


def bits_of(masks: Integers, terms: int) -> NDArray[np.uint8]:
    """With one more axis, which has a 0 or a 1 for each term."""
    return np.unpackbits(masks.astype("<u4")[..., None].view(np.uint8), axis=-1, count=terms, bitorder="little")


def starts_of_runs(values: Integers) -> Integers:
    """The places at which sorted values change, the first included."""
    changes = np.ones(len(values), np.bool_)
    changes[1:] = values[1:] != values[:-1]
    return changes.nonzero()[0]


def looked_up(keys: Integers, values: Integers, wanted: Integers, default: int = 0) -> Integers:
    """The value of each wanted key. `keys` are sorted."""
    if not len(keys):
        return np.full(wanted.shape, default)
    places = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], default)


class Matches:
    """The seats that have any of the terms, and their conversations: each sorted, with its mask beside it."""

    def __init__(self, question: Question, only: Filter, postings: Postings, partial: int) -> None:
        self.partial = partial  # the terms of which not every record was read
        self._alone = only.kinds == (RecordKind.FACT,)  # facts have no neighbours
        self._weights = Weights(term.weight * (_NAME_SHARE if term.name else 1) for term in question.terms)
        numbers = chain.from_iterable(chain.from_iterable(rows for rows, _ in postings))
        seats, shapes = np.fromiter(numbers, np.int64).reshape(-1, 2).T
        masks = np.array([mask for _, mask in postings], np.int64).repeat([len(rows) for rows, _ in postings])
        order = seats.argsort(kind="stable")
        starts = starts_of_runs(seats[order])
        self._first_read = order[starts]  # breaks ties: rarer terms are read first, and newer records
        self.seats, self._shapes = seats[self._first_read], shapes[self._first_read]
        self.masks: Integers = np.bitwise_or.reduceat(masks[order], starts)
        starts = starts_of_runs(self.seats >> SEAT_BITS)
        self.conversations = self.seats[starts] >> SEAT_BITS
        self.conversation_masks: Integers = np.bitwise_or.reduceat(self.masks, starts)

    def masks_of(self, seats: Integers) -> Integers:
        return looked_up(self.seats, self.masks, seats)

    def best(self, count: int) -> list[int]:
        """The seats most worth a closer look: the best matches, few of one shape, and their neighbours."""
        weights = self._weights.of(self.masks)
        if self._alone:
            own, spare = self._unlike(weights, count)
            return [*self.seats[own].tolist(), *self.seats[spare[: max(count // 2 - len(own), 0)]].tolist()]
        around = _CONVERSATION_SHARE * self._weights.of(self.conversation_masks)
        around = around[self.conversations.searchsorted(self.seats >> SEAT_BITS)]
        own, spare = self._unlike(weights + around, 2 * count)
        near = (self.seats[own][:, None] + _SPREAD_OFFSETS).ravel()
        seats, first, places = np.unique(near, return_index=True, return_inverse=True)
        worth = around[own][first // len(_SPREAD_OFFSETS)]
        worth += np.bincount(places, np.outer(weights[own], _SPREAD_SHARES).ravel())
        # A seat beside a record may be empty, so the best matches have their places whatever their neighbours score.
        chosen = self.seats[own[: count // 2]], seats[np.lexsort((first, -worth))[:count]]
        return [*np.concatenate(chosen).tolist(), *self.seats[spare[: max(count // 2 - len(own), 0)]].tolist()]

    def _unlike(self, worth: Floats, count: int) -> tuple[Integers, Integers]:
        """The places of the best seats, and of those among them that were passed over as too many of one shape."""
        order = np.lexsort((self._first_read, -worth))
        likeness = (self._shapes ^ (self.masks << 31))[order]
        grouped = likeness.argsort(kind="stable")
        is_spare = np.zeros(len(order), np.bool_)
        is_spare[grouped[_ALIKE_MAX:]] = likeness[grouped[_ALIKE_MAX:]] == likeness[grouped[:-_ALIKE_MAX]]
        return order[~is_spare][:count], order[is_spare]


def matches(reading: ReadTransaction, question: Question, only: Filter) -> Matches:
    postings: Postings = []
    held = {1 << place: term for place, term in enumerate(question.terms) if term.records}
    # A speaker's name is in many turns and says little of them, so it is looked for in other records alone.
    names = {bit: term for bit, term in held.items() if term.name}
    if others := tuple(kind for kind in only.kinds or RecordKind if kind is not RecordKind.TURN):
        for bit, term in names.items():
            rows = reading.index.postings([[term.text]], only._replace(kinds=others), _COMMON_POSTINGS_MAX // 3)
            postings.append((rows, bit))
    held = {bit: term for bit, term in held.items() if bit not in names} or names
    left, common = POSTINGS_MAX, 0
    for bit, term in held.items():
        if term.records <= left:
            postings.append((reading.index.postings([[term.text]], only, term.records), bit))
            left -= term.records
        else:
            common |= bit
    if common:
        postings += _common_postings(reading, {bit: term.text for bit, term in held.items()}, common, only)
    return Matches(question, only, postings, common | sum(names))


def _common_postings(reading: ReadTransaction, held: dict[int, str], common_mask: int, only: Filter) -> Postings:
    """All the terms first, then fewer, then any."""
    postings: Postings = []

    def ask(groups: Sequence[Sequence[int]], mask: int) -> int:
        rows = reading.index.postings([[held[bit] for bit in group] for group in groups], only, _COMMON_POSTINGS_MAX)
        postings.append((rows, mask))
        return len(rows)

    whole = [bit for bit in held if not bit & common_mask]
    common = [bit for bit in held if bit & common_mask][:_COMMON_TERMS_MAX]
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
    return postings
