"""Turning local changes into shared events: one for each record that differs from what its events give."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from rotulus.core.access.signing import Signer
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.text.terms import is_within
from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.events import EventType, Payload
from rotulus.core.values.records import Label, Record, RecordKind, Ruling, State
from rotulus.core.values.shared import CHECK, ENDING, FORGETTING, VERDICT, WHOLE, WORDING, Fate, Shared
from rotulus.core.values.steps import Voice
from rotulus.facts.reconcile import authority
from rotulus.facts.tombstones import key_for
from rotulus.sync.merge import handles, pages, parts, sealing
from rotulus.sync.merge.fold import Folded, Item
from rotulus.sync.merge.parts import UNWRITTEN, canonical, digest
from rotulus.sync.merge.tombstones import Tombstones, digests_of, tombstone_ids

SIGNED_AS = b"rotulus-event-1\n"  # so that no other signature of a device can be passed off as an event's
FOLLOWED_MAX = 20  # an event names this many of those before it, and all that are live


def signed_bytes(body: Payload) -> bytes:
    return SIGNED_AS + canonical(body).encode()


def id_of(body: Payload) -> str:
    return digest(canonical(body))


def copy_id(lost: Shared) -> str:
    """The id of the page that holds the losing side of a conflict."""
    return lost.id[:16]


class EventWriter:
    """Signs and stores this device's events, within one transaction."""

    def __init__(self, writing: WriteTransaction, signer: Signer, name: Callable[[str], str]) -> None:
        """`name` gives the name by which others know one of this store's actors."""
        self.writing, self._signer, self._name = writing, signer, name

    @cached_property
    def tombstones(self) -> Tombstones:
        return Tombstones(self.writing.shared.with_handles([FORGETTING]))

    def tombstones_changed(self) -> None:
        self.__dict__.pop("tombstones", None)

    def forget(self, record_id: str, tombstone: Payload, erased: Sequence[str], actor: str) -> Shared:
        digests = dict(tombstone["digests"])
        secrets = digests.pop("holders", {})
        digests["under"] = key_for(digests, self.writing.digest_key()).hex()
        if not secrets and not erased:  # it never left this store, so it ends elsewhere only the very same fact
            digests["gist"] = None
        body = {"record": record_id, "ends": list(erased)}
        return self._add_forgetting(body, digests, secrets, parts.label_of(tombstone), actor)

    def forget_again(self, forgotten: Iterable[Shared]) -> None:
        """Repeat each `forget` for the holders of these events, who could not decrypt it. A server does that itself."""
        tombstones, by_origin = self.tombstones, defaultdict[str, list[Shared]](list)
        for event in forgotten:
            for first in tombstones.matching_origins(event)[:1] if event.id not in tombstones.named else ():
                by_origin[first].append(event)
        for first, events in by_origin.items():
            known = tombstones.events[first]
            if "sealed" in known.body and not known.leased and (digests := digests_of(known)):
                ends = [event.id for event in events if event.kind == RecordKind.FACT]
                body = {"record": known.body["record"], "of": first, "ends": ends}
                label = parts.label_of(known.body)._replace(visibility=known.visibility)
                self._add_forgetting(body, digests, {event.id: event.holder_secret for event in events}, label, "")

    def _add_forgetting(
        self, body: Payload, digests: Payload, secrets: Mapping[str, str], label: Label, actor: str
    ) -> Shared:
        sealed, key = sealing.seal(digests, secrets)
        self.tombstones_changed()
        return self._add(body | {"kind": FORGETTING, "sealed": sealed}, label, actor, secret=key)

    def end(self, erased: Sequence[str], label: Label, actor: str) -> Shared:
        return self._add({"kind": ENDING, "ends": list(erased)}, label, actor)

    def record_change(self, record: Record) -> Shared | None:
        """Add the event that brings the record's events level with the record. None if they already agree."""
        events, is_copy = (
            self.writing.shared.of_record(record.id),
            record.kind is RecordKind.PAGE and record.page.held_for,
        )
        if is_copy and not events and self.writing.shared.starting_with(record.id):
            return None  # it stands for an event that lost
        folded = Folded(self._unless_withdrawn(record, events))
        values = parts.of(record, self.writing.workspace.title)
        secret = os.urandom(8).hex()
        body: Payload = {"kind": record.kind.value, "key": record.key, "record": record.id, "salt": os.urandom(8).hex()}
        if record.kind is RecordKind.FACT:
            changes = self._of_fact(record, values, folded, body["salt"], secret)
        else:
            changes = self._of_whole(record, values, folded)
        if not (changes := {name: value for name, value in changes.items() if value}):
            return None
        if (overridden := self._overridden(record, body | {"parts": values}, folded)) is None:
            return None
        body |= changes | ({"despite": overridden} if overridden else {})
        actor = self.writing.last_actor(record.id)
        if body.get("again") and record.kind is RecordKind.PAGE:  # the events that its conflicts stood for are gone
            for copy in self.writing.records.keyed_from(record.kind, f"{record.key}#", ""):
                self.record_change(copy)
        return self._add(body, record.label, actor, record, secret if "evidence" in body else "")

    def _overridden(self, record: Record, body: Payload, folded: Folded) -> list[str] | None:
        """The `forget` events that a person has overridden for this record. None if it states a forgotten fact."""
        tombstones, visibility = self.tombstones, record.label.visibility
        if not tombstones.events:
            return []
        stated = tombstones.against(body, visibility)
        said = self.writing.records.evidence([record.id])[record.id].values()
        words = (word for item in said for word in (item.quote, item.successor))
        quoted = {id for word in words for id in tombstones.matching_quote(word, record.key, visibility)}
        standing = self.writing.records.tombstones() if stated or quoted else {}
        lifted = {id for id in (*stated, *quoted) if standing.keys().isdisjoint(tombstone_ids(tombstones.events[id]))}
        if not lifted.issuperset(stated):
            return None
        # What this store cannot read, it takes over from the events that brought the fact back.
        inherited = {id for event in folded.events for id in event.body.get("despite", ())}
        unread = {id for id in inherited if id in tombstones.events and not digests_of(tombstones.events[id])}
        return sorted(lifted | unread)

    def _unless_withdrawn(self, record: Record, events: list[Shared]) -> list[Shared]:
        """End the events of a record whose readers changed or that became personal, so that it starts anew."""
        live = Folded(events).live(WORDING if record.kind is RecordKind.FACT else WHOLE)
        if not live:
            return events
        was = parts.label_of(live[0].body)._replace(visibility=live[0].visibility)
        is_withheld = parts.is_personal(record.label) and not parts.is_personal(was)
        if was.visibility == record.label.visibility and not is_withheld:
            return events
        actor = self.writing.last_actor(record.id)
        self.writing.erase_shared(record.id, [event.id for event in events])
        self.end([event.id for event in events], was, actor)
        return []

    def _of_fact(self, record: Record, values: Payload, folded: Folded, salt: str, secret: str) -> Payload:
        held = list(self.writing.records.evidence([record.id])[record.id].values())
        summed = {**UNWRITTEN, **folded.values}
        if (verdict := values[VERDICT]) and verdict[0] == Ruling.MERGED:
            kept = self.writing.records.get(verdict[3])
            is_known = summed[VERDICT] and summed[VERDICT][:3] == verdict[:3]
            values[VERDICT] = summed[VERDICT] if is_known else [*verdict[:3], digest(kept.key) if kept else ""]
        elif not verdict and summed[VERDICT] and summed[VERDICT][0] == Ruling.MERGED:
            values[VERDICT] = summed[VERDICT]  # it stands because the other was merged into it too
        written = {
            name: value
            for name, value in values.items()
            if (value[:1] != summed.get(name, [])[:1] if name.startswith(CHECK) else value != summed.get(name))
        }
        new, withdrawn = _difference(held, folded.items)
        changes: Payload = {"parts": written, "withdrawn": [item.id for item in withdrawn]}
        changes["evidence"] = [_item(item, record, salt, secret) for item in new]
        if WORDING in written:
            changes["rank"] = [int(bool(record.fact.verdict)), *map(float, max(map(authority, held), default=()))]
        found: Payload = changes | {"over": _followed(folded, list(written)) if written else []}
        return found | {"exact": not folded.events and any(item.source is Source.DIRECT for item in held)}

    def _of_whole(self, record: Record, values: Payload, folded: Folded) -> Payload:
        open_ids = {lost.id for lost in folded.conflicts() if self._waits(record, lost)}
        is_same = values[WHOLE] == folded.values.get(WHOLE)
        if is_same and (record.kind is not RecordKind.PAGE or len(open_ids) == len(folded.conflicts())):
            return {}
        rewritten = self._rewritten(record) if not folded.events else {}
        depth = max((event.body["rank"][0] for event in folded.live(WHOLE)), default=0) + 1
        changes: Payload = {"parts": values, "rank": [depth, self.writing.now]}
        if record.kind is RecordKind.PAGE:
            changes["stamps"] = {name: getattr(record.page, name) for name in parts.STAMPS}
            changes["rank"] = [max(depth, record.page.version), record.page.updated]
            changes["exact"] = True  # it follows no edit that waits in a conflict, so `over` shows what it changed
        waiting = _only_behind(folded, open_ids)
        followed = [id for id in _followed(folded, [WHOLE]) if id not in waiting]
        return changes | {"over": followed or rewritten.get("ids", []), "again": rewritten.get("heads", [])}

    def _waits(self, record: Record, lost: Shared) -> bool:
        """A conflict stays open through further edits, until someone accepts or deletes its copy."""
        copy = self.writing.records.get(copy_id(lost)) if record.kind is RecordKind.PAGE else None
        return copy is not None and copy.state is State.CANDIDATE

    def _rewritten(self, record: Record) -> Payload:
        """The events that went when forgotten words were taken out of the record."""
        erasures = (e.payload for e in self.writing.records.events(record.id) if e.type == EventType.PAYLOADS_ERASED)
        gone = [stored["shared"] for stored in erasures if stored and "shared" in stored]
        return dict(gone[-1]) if gone and gone[-1]["fate"] == Fate.REWRITTEN else {}

    def _add(self, body: Payload, label: Label, actor: str, record: Record | None = None, secret: str = "") -> Shared:
        by = self._name(actor)
        stated = {"salt": os.urandom(8).hex(), **body, "label": list(label), "device": self._signer.did, "by": by}
        body = json.loads(canonical(stated))
        signature, own_id = self._signer.sign(signed_bytes(body)), id_of(body)
        event = Shared(own_id, body, signature, by, label.visibility, secret=secret)
        event = event._replace(record=record.id if record else own_id[:16])
        self.writing.add_shared(event, handles.of_event(event))
        return event


def _difference(held: Sequence[Evidence], stated: Sequence[Item]) -> tuple[list[Evidence], list[Item]]:
    """The evidence that is stored and in no event yet, and that which is in an event and no longer stored."""
    by_mark = defaultdict[str, list[Item]](list)
    for item in stated:
        by_mark[canonical(item.mark)].append(item)
    new, matched = dict[str, Evidence](), set[str]()
    for evidence in held:
        mark = canonical(parts.mark_of(evidence))
        same = [item.id for item in by_mark[mark] if item.is_of(evidence)]
        matched.update(same)
        if not same:
            new.setdefault(mark + evidence.successor, evidence)
    return list(new.values()), [item for item in stated if item.id not in matched]


def _item(item: Evidence, record: Record, salt: str, secret: str) -> dict[str, Any]:
    """A quote from a conversation or a document is private, unless it says no more than the fact does."""
    is_public = item.voice is Voice.CODE or item.source in (Source.COMMIT, Source.FILE, Source.DIRECT)
    is_public = is_public or is_within(item.quote, record.text)
    quote = item.quote and digest(salt if is_public else secret, parts.without_home(item.quote))
    return {"mark": parts.mark_of(item), "quote": quote, "successor": item.successor and digest(salt, item.successor)}


def _only_behind(folded: Folded, lost: set[str]) -> set[str]:
    """These losing edits, and the earlier ones that reached no other edit."""
    if not lost:
        return set()
    events, others = {event.id: event for event in folded.events}, {event.id for event in folded.live(WHOLE)} - lost
    return pages.ancestry(events, lost) - pages.ancestry(events, others)


def _followed(folded: Folded, names: Sequence[str]) -> list[str]:
    latest = sorted(folded.events, key=lambda event: event.number)[-FOLLOWED_MAX:]
    return sorted({event.id for event in latest} | {event.id for name in names for event in folded.live(name)})
