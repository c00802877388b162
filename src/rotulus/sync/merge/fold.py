"""Computing a record's state from its shared events. Pure: the order of the events does not matter."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from rotulus.core.values.claims import Evidence
from rotulus.core.values.events import Payload
from rotulus.core.values.records import RecordKind, Ruling
from rotulus.core.values.shared import CHECK, PINNED, SALIENCE, VERDICT, WHOLE, WORDING, Shared
from rotulus.facts.identity import GAP
from rotulus.sync.merge import parts
from rotulus.sync.merge.pages import Merged, PageHistory
from rotulus.sync.merge.parts import canonical, digest

# Among verdicts that were given without knowledge of each other, the last of these counts.
_RULINGS = (Ruling.FLAGGED, Ruling.APPROVED, Ruling.MERGED, Ruling.REJECTED)


class Item(NamedTuple):
    """One piece of evidence in a shared event."""

    id: str
    event: Shared
    mark: Payload
    quote: str  # a digest, or empty
    successor: str

    def is_of(self, held: Evidence) -> bool:
        """Whether this item stands for the evidence, given that their marks are equal."""
        is_forgotten = held.quote == GAP and not held.successor
        return is_forgotten or self.successor == (held.successor and digest(self.event.body["salt"], held.successor))


class Folded:
    def __init__(self, events: Iterable[Shared]) -> None:
        self.events = sorted(events, key=lambda event: event.id)
        self._writers = defaultdict[str, list[Shared]](list)
        for event in self.events:
            for name in event.body.get("parts", ()):
                self._writers[name].append(event)

    def live(self, name: str) -> list[Shared]:
        """The writes to a part that no later write replaces, the winner first."""
        writers = self._writers.get(name, [])
        if len(writers) < 2:
            return writers
        followed = {id for event in writers for id in event.body.get("over", ())}
        # An event that only states older ones again is out of date once they are.
        changed = {id for e in writers for id in e.body.get("over", ()) if id not in e.body.get("again", ())}
        live = [e for e in writers if e.id not in followed]
        live = [e for e in live if not e.body.get("again") or not changed.issuperset(e.body["again"])] or live
        return sorted(live, key=_RANKS[CHECK if name.startswith(CHECK) else name](name), reverse=True)

    @cached_property
    def values(self) -> dict[str, Any]:
        found = {name: self.live(name)[0].body["parts"][name] for name in self._writers}
        if WORDING in found:
            wordings = [event.body["parts"][WORDING] for event in reversed(self.live(WORDING))]
            if metadata := {name: value for one in wordings for name, value in one.get("metadata", {}).items()}:
                found[WORDING] = found[WORDING] | {"metadata": metadata}
        if self._page:
            found[WHOLE] = self._page.value
        return found

    @cached_property
    def _page(self) -> Merged | None:
        """For a page with concurrent edits, what they merge into."""
        heads = self.live(WHOLE)
        if len(heads) < 2 or heads[0].kind != RecordKind.PAGE:
            return None
        return PageHistory(self.events, lambda some: Folded(some).live(WHOLE)).merged(heads)

    @cached_property
    def items(self) -> list[Item]:
        """The evidence that has not been withdrawn."""
        withdrawn = {id for event in self.events for id in event.body.get("withdrawn", ())}
        return [item for event in self.events for item in items_of(event) if item.id not in withdrawn]

    def conflicts(self) -> list[Shared]:
        """The live writes to a whole record that lost, one for each content."""
        if self._page:
            return self._page.lost
        seen, lost = set[str](), []
        for event in self.live(WHOLE):
            content = canonical([event.visibility, event.body["parts"][WHOLE]])
            lost += [event] if seen and content not in seen else []
            seen.add(content)
        return lost


def items_of(event: Shared) -> list[Item]:
    return [
        Item(f"{event.id}:{place}", event, item["mark"], item["quote"], item["successor"])
        for place, item in enumerate(event.body.get("evidence", ()))
    ]


def words_of(event: Shared) -> dict[str, str]:
    """An event's quotes, by their digests."""
    salts = filter(None, (event.body["salt"], event.secret))
    return {digest(salt, word): word for salt in salts for word in event.words}


def packed(event: Shared, held: Sequence[Evidence], *, private: bool) -> Shared:
    """The event with the quotes that this store still has unchanged. Private ones are added only on request."""
    event = event if private else event._replace(secret="")
    wanted = {word for item in items_of(event) for word in (item.quote, item.successor)}
    offered = {word for item in held for word in (parts.without_home(item.quote), item.successor)} if wanted else ()
    words = words_of(event._replace(words=(*event.words, *offered)))
    return event._replace(words=sorted({word for known, word in words.items() if known in wanted}))


def _by(rank: Callable[[Any, Shared], object]) -> Callable[[str], Callable[[Shared], Any]]:
    return lambda name: lambda event: (rank(event.body["parts"][name], event), event.id)


_RANKS = {
    WORDING: _by(lambda value, event: event.body.get("rank", [])),
    WHOLE: _by(lambda value, event: event.body.get("rank", [])),
    VERDICT: _by(lambda value, event: (_RULINGS.index(value[0]), value[1]) if value else (-1, 0)),
    PINNED: _by(lambda value, event: value),
    SALIENCE: _by(lambda value, event: value),
    CHECK: _by(lambda value, event: (not value[0], -value[1])),  # a clone that is behind still has what is gone
}
