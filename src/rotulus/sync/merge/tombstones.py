"""The forgetting that has travelled, and the shared events that it makes dead whenever they come."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rotulus.core.text import gist, sentences
from rotulus.core.values.claims import NAMED_KINDS
from rotulus.core.values.events import Payload
from rotulus.core.values.records import RecordKind
from rotulus.core.values.shared import WHOLE, WORDING, Shared
from rotulus.facts.identity import Disguise, buried_gist, successor_keys
from rotulus.sync.merge import handles


class Tombstones:
    """A forgetting bears on the events of its own visibility alone, since its author may see no others."""

    def __init__(self, forgettings: Iterable[Shared]) -> None:
        self.events = {event.id: event for event in forgettings}
        self._under = defaultdict[str, list[tuple[Shared, str, gist.Gist | None]]](list)
        for event in self.events.values():
            digests = event.body["digests"]
            self._under[digests["under"]].append((event, digests["key"], buried_gist(digests)))
        self._disguises = {key: Disguise(bytes.fromhex(key)) for key in self._under}

    def is_dead(self, event: Shared) -> bool:
        """An event of someone who knowingly brought the fact back names the forgetting that it defies."""
        return not set(event.body.get("despite", ())).issuperset(self.against(event.body, event.visibility))

    def against(self, body: Payload, visibility: str) -> list[str]:
        """The ids of the forgettings whose fact this body states or quotes."""
        if not self.events or "key" not in body:
            return []
        if body["kind"] == RecordKind.FACT:
            wording = body.get("parts", {}).get(WORDING)
            text = wording["text"] if wording and wording["detail"]["kind"] not in NAMED_KINDS else ""
            return self._matching([body["key"]], filter(None, (text, handles.said_in(body["key"]))), visibility)
        whole = body.get("parts", {}).get(WHOLE, {})
        texts = (whole.get("text", ""), *(whole.get("detail", {}).get(name, "") for name in ("title", "description")))
        return self._matching([], _sentences(texts), visibility)

    def passages(self, text: str, visibility: str) -> list[str]:
        """The sentences of a text that restate what was forgotten."""
        return [sentence for sentence in _sentences([text]) if self._matching([], [sentence], visibility)]

    def of_word(self, word: str, key: str, visibility: str) -> list[str]:
        """The ids of the forgettings whose fact a quote restates, or whose tool it names as the successor of `key`."""
        return self._matching(successor_keys(word, key), _sentences([word]), visibility) if self.events and word else []

    def living_words(self, event: Shared) -> list[str]:
        defied, key = set(event.body.get("despite", ())), event.body.get("key", "")
        return [word for word in event.words if defied.issuperset(self.of_word(word, key, event.visibility))]

    def _matching(self, keys: Sequence[str], texts: Iterable[str], visibility: str) -> list[str]:
        gists, found = [gist.of(text) for text in texts], []
        for under, graves in self._under.items():
            disguise = self._disguises[under]
            own_keys, said = set(map(disguise.whole, keys)), [one.through(disguise.word) for one in gists]
            found += [
                event.id
                for event, buried_key, buried in graves
                if event.visibility == visibility
                and (buried_key in own_keys or (buried and any(gist.restates(one, buried) for one in said)))
            ]
        return found


def tombstone_ids(forgetting: Shared) -> list[str]:
    """The device that forgot has the tombstone under the fact's id, and any other under the event's."""
    return [forgetting.id[:16], forgetting.body["record"]]


def _sentences(texts: Iterable[str]) -> Iterator[str]:
    return (text[start:end] for text in texts for start, end in sentences.spans(text))
