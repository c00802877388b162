"""Tombstones that travel by sync. An event that states or quotes a forgotten fact is dropped whenever it arrives."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rotulus.core.text import sentences
from rotulus.core.text.passages import Aliases, Cleaner
from rotulus.core.values.claims import NAMED_KINDS
from rotulus.core.values.events import Payload
from rotulus.core.values.records import RecordKind
from rotulus.core.values.shared import WHOLE, WORDING, Shared
from rotulus.facts.identity import first_wording, successor_keys
from rotulus.facts.tombstones import Matcher
from rotulus.sync.merge import sealing


class Tombstones:
    """Received `forget` events. Each applies only to its own visibility, since its author may see no other."""

    def __init__(self, forget_events: Iterable[Shared]) -> None:
        self.events: dict[str, Shared] = {}  # by `origin`; one that this store can read, if there is any
        self.named: dict[str, str] = {}  # the ids of the events that are known to hold the words, with their origin
        readable = defaultdict[str, dict[str, Payload]](dict)
        for event in forget_events:
            self.events.setdefault(origin(event), event)
            self.named |= dict.fromkeys(holders(event), origin(event))
            if origin(event) not in readable[event.visibility] and (digests := digests_of(event)):
                self.events[origin(event)], readable[event.visibility][origin(event)] = event, digests
        self._matchers = {visibility: Matcher(found) for visibility, found in readable.items()}

    def is_forgotten(self, event: Shared) -> bool:
        return bool(self.matching_origins(event))

    def matching_origins(self, event: Shared) -> list[str]:
        """The origins of the `forget` events that match this event, except those that it knowingly overrides."""
        return [id for id in self.against(event.body, event.visibility) if id not in event.body.get("despite", ())]

    def against(self, body: Payload, visibility: str) -> list[str]:
        """The origins of the `forget` events whose fact this body states or quotes."""
        if not self._matchers.get(visibility) or "key" not in body:
            return []
        if body["kind"] == RecordKind.FACT:
            wording = body.get("parts", {}).get(WORDING)
            text = wording["text"] if wording and wording["detail"]["kind"] not in NAMED_KINDS else ""
            return self._matching([body["key"]], filter(None, (text, first_wording(body["key"]))), visibility)
        whole = body.get("parts", {}).get(WHOLE, {})
        texts = (whole.get("text", ""), *(whole.get("detail", {}).get(name, "") for name in ("title", "description")))
        return self._matching([], _sentences(texts), visibility)

    def cleaner(self, visibility: str, aliases: Aliases) -> Cleaner:
        return Cleaner(self._matchers.get(visibility, Matcher({})).stated_words, aliases=aliases)

    def matching_quote(self, word: str, key: str, visibility: str) -> list[str]:
        """The `forget` events whose fact a quote restates, or whose tool it names as the successor of `key`."""
        return self._matching(successor_keys(word, key), _sentences([word]), visibility) if self.events and word else []

    def unforgotten_words(self, event: Shared) -> list[str]:
        overridden, key = set(event.body.get("despite", ())), event.body.get("key", "")
        return [word for word in event.words if overridden.issuperset(self.matching_quote(word, key, event.visibility))]

    def _matching(self, keys: Sequence[str], texts: Iterable[str], visibility: str) -> list[str]:
        if not (matcher := self._matchers.get(visibility)):
            return []
        found = [id for key in keys for id in matcher.with_key(key)]
        return list(dict.fromkeys(found + [id for text in texts for id in matcher.restated_by(text)]))


def origin(forgetting: Shared) -> str:
    """The id of the first `forget` event for a fact. Later ones repeat it, for the holders of other events."""
    return str(forgetting.body.get("of", forgetting.id))


def holders(forgetting: Shared) -> list[str]:
    """The events whose holders can read its digests."""
    return list(forgetting.body.get("sealed", {}).get("keys", ()))


def digests_of(forgetting: Shared) -> Payload | None:
    """The digests; None if they are sealed and this store lacks the key. Release 0.1.0 did not seal them."""
    if "digests" in forgetting.body:
        return dict(forgetting.body["digests"])
    return sealing.opened(forgetting.body["sealed"], forgetting.secret) if forgetting.secret else None


def tombstone_ids(forgetting: Shared) -> list[str]:
    """The possible ids of the tombstone: the first event's, or on the device that forgot, the fact's."""
    return [origin(forgetting)[:16], forgetting.body["record"]]


def _sentences(texts: Iterable[str]) -> Iterator[str]:
    return (text[start:end] for text in texts for start, end in sentences.spans(text))
