"""Merging concurrent edits of a page. Each device works this out from the same events, and no event is made for it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from rotulus.core.values.events import Payload
from rotulus.core.values.shared import WHOLE, Shared
from rotulus.sync.merge import parts

_NESTED_MERGES_MAX = 10  # a common version can itself be a merge


class Merged(NamedTuple):
    value: Payload
    lost: list[Shared]  # the edits that could not be merged, one for each content


def ancestry(events: Mapping[str, Shared], ids: Iterable[str]) -> set[str]:
    """These ids, and those of all events that they follow, whether or not this store has them."""
    found, waiting = set[str](), list(ids)
    while waiting:
        if (id := waiting.pop()) not in found:
            found.add(id)
            waiting += events[id].body.get("over", ()) if id in events else ()
    return found


class PageHistory:
    def __init__(self, events: Iterable[Shared], live: Callable[[Iterable[Shared]], Sequence[Shared]]) -> None:
        """`live` gives those of some events that no other of them replaces, the winner first."""
        self._events, self._live = {event.id: event for event in events}, live
        self._bases: dict[frozenset[str], Payload] = {}

    def merged(self, heads: Sequence[Shared], depth: int = 0) -> Merged:
        """The winner's page, with each other edit that merges into it."""
        winner, *others = heads
        value, taken, lost = winner.body["parts"][WHOLE], [winner.id], list[Shared]()
        for event in others:
            if _content(event) == _content(winner):
                taken.append(event.id)
            elif event.visibility == winner.visibility and (both := self._with_edit(value, taken, event, depth)):
                value = both
                taken.append(event.id)
            elif _content(event) not in map(_content, lost):
                lost.append(event)
        return Merged(value, lost)

    def _with_edit(self, value: Payload, taken: Collection[str], edit: Shared, depth: int) -> Payload | None:
        from rotulus.wiki import merging

        base = self._base(ancestry(self._events, taken), ancestry(self._events, [edit.id]), depth)
        if base is None:
            return None
        versions = (edit.body | {"parts": {WHOLE: one}} for one in (base, value, edit.body["parts"][WHOLE]))
        page = merging.merge(*(parts.whole_from(body, edit.visibility) for body in versions))
        return parts.of(page, "")[WHOLE] if page else None

    def _base(self, ours: set[str], theirs: set[str], depth: int) -> Payload | None:
        """The page as both sides last had it; None if the events that are here do not show that for certain."""
        held = self._events
        if depth >= _NESTED_MERGES_MAX or not all(id in held and held[id].body.get("exact") for id in ours ^ theirs):
            return None
        common = frozenset(ours & theirs)
        known = [held[id] for id in common if id in held]
        followed = {id for event in known for id in event.body.get("over", ())}
        if not known or not held.keys() >= common - followed:
            return None
        if common not in self._bases:
            self._bases[common] = self.merged(self._live(known), depth + 1).value
        return self._bases[common]


def _content(event: Shared) -> tuple[str, Payload]:
    return event.visibility, event.body["parts"][WHOLE]
