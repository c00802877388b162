"""Carrying out the `forget` and `end` events that other stores send."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.erase import cleaning, eraser
from rotulus.core.erase.eraser import Cause, Erasure
from rotulus.core.values.claims import Evidence
from rotulus.core.values.records import FACTS, Record, RecordKind, Ruling
from rotulus.core.values.shared import FORGETTING, VERDICT, Fate, Shared
from rotulus.facts import erasure_plan
from rotulus.facts.identity import GAP
from rotulus.facts.tombstones import key_for, of_fact
from rotulus.sync.merge import fold, handles, parts
from rotulus.sync.merge.assign import Assigner
from rotulus.sync.merge.outgoing import EventWriter
from rotulus.sync.merge.tombstones import Tombstones, digests_of, tombstone_ids


class ErasureApplier:
    def __init__(
        self, writing: WriteTransaction, writer: EventWriter, assigner: Assigner, sight: ReadTransaction
    ) -> None:
        """Forgetting that comes in takes its words only out of what `sight` shows."""
        self._writing, self._writer, self._assigner, self._sight = writing, writer, assigner, sight

    def reach(self, closing: Shared) -> list[Record]:
        """The records that a forgetting or an ending would erase."""
        writing = self._writing
        ids = [event.record for event in writing.shared.with_ids(closing.body["ends"])]
        if closing.kind == FORGETTING:
            tombstones = Tombstones([closing])
            ids += [e.record for e in writing.shared.after(0) if e.kind == RecordKind.FACT and tombstones.is_dead(e)]
            ids += [record.id for record in writing.records.all(FACTS) if _is_about(tombstones, record)]
        return list(filter(None, map(writing.records.get, dict.fromkeys(ids))))

    def close(self, closing: Sequence[Shared]) -> None:
        """Carry out `forget` and `end` events."""
        writing, ended = self._writing, {id for event in closing for id in event.body["ends"]}
        for event in writing.shared.with_ids(sorted(ended)):
            self._assigner.touch(event.record)
        self._assigner.settle()
        ended |= self._end_progress(ended)
        going = self._wholly_ended(ended)
        for event in closing:
            writing.add_shared(event._replace(record=event.id[:16], words=()), handles.every(event))
        if forgettings := [event for event in closing if event.kind == FORGETTING]:
            self._writer.tombstones_changed()
            self._forget(forgettings)
        self._assigner.strike(ended)
        for record in going:
            if not writing.records.get(record.id):
                cause = Cause.UNSUPPORTED if record.kind is RecordKind.FACT else Cause.REPEATED
                eraser.erase_leftovers(writing, record, Erasure(cause))

    def _end_progress(self, ended: set[str]) -> set[str]:
        """This store's job may have finished a document that was deleted meanwhile. That is no edit that keeps it."""
        shared, also = self._writing.shared, set[str]()
        documents = [event for event in shared.with_ids(sorted(ended)) if event.kind == RecordKind.DOCUMENT]
        for record_id in dict.fromkeys(event.record for event in documents):
            last = max(_revision(event) for event in documents if event.record == record_id)
            left = [event for event in shared.of_record(record_id) if event.id not in ended]
            own = [event for event in left if not event.via and _revision(event) <= last]
            if own:
                self._writer.end([event.id for event in own], parts.label_of(own[0].body), "")
                also.update(event.id for event in own)
        return also

    def _wholly_ended(self, ended: set[str]) -> list[Record]:
        shared = self._writing.shared
        ids = dict.fromkeys(event.record for event in shared.with_ids(sorted(ended)))
        whole = (id for id in ids if ended.issuperset(event.id for event in shared.of_record(id)))
        return list(filter(None, map(self._writing.records.get, whole)))

    def _forget(self, forgettings: Sequence[Shared]) -> None:
        writing, tombstones = self._writing, Tombstones(forgettings)
        digests = {first: digests_of(event) for first, event in tombstones.events.items()}
        for first, event in tombstones.events.items():
            # One that was made before digests were sealed has no keys. The fact that it ends says what it is about.
            for record in () if digests[first] else self._wholly_ended(set(event.body["ends"])):
                if record.kind is RecordKind.FACT:
                    own = of_fact(record, writing.digest_key())
                    digests[first] = own | {"under": key_for(own, writing.digest_key()).hex()}
                    eraser.erase_in(writing, record, Erasure(Cause.REPEATED, sight=self._sight))
        overridden = self.erase_matching(tombstones, unstated_too=True)
        for first, event in tombstones.events.items():
            found = digests[first]
            if (
                found
                and first not in overridden
                and writing.records.tombstones().keys().isdisjoint(tombstone_ids(event))
            ):
                label = parts.label_of(event.body)._replace(visibility=event.visibility)
                writing.add_tombstone(first[:16], label, found)

    def erase_matching(self, tombstones: Tombstones, *, unstated_too: bool) -> set[str]:
        """Erase what these tombstones are about. Gives the origins of those that an event overrides."""
        writing, dead, overridden = self._writing, defaultdict[str, list[Shared]](list), set[str]()
        quoting, merged = list[Shared](), list[str]()
        for event in writing.shared.after(0):
            overridden.update(event.body.get("despite", ()))
            if (event.body.get("parts", {}).get(VERDICT) or [""])[0] == Ruling.MERGED:
                merged.append(event.record)  # perhaps into what is gone
            if tombstones.is_dead(event):
                dead[event.record].append(event)
            elif "evidence" in event.body:
                quoting.append(event)
        self._erase_facts(tombstones, dead, unstated_too)
        for record in filter(None, map(writing.records.get, dead)):
            if record.kind is not RecordKind.FACT and any(map(tombstones.is_dead, writing.shared.of_record(record.id))):
                self._clean(tombstones, record)
        for event in quoting:
            self._unquote(tombstones, event)
        self._assigner.strike({event.id for events in dead.values() for event in events})
        self._writer.forget_again(event for events in dead.values() for event in events)
        for record_id in writing.shared.records_among(merged):
            self._assigner.touch(record_id)
        return overridden

    def _erase_facts(self, tombstones: Tombstones, dead: Mapping[str, list[Shared]], unstated_too: bool) -> None:
        """A fact that has shared events is removed when those are; one that has none is removed here."""
        writing = self._writing
        facts = [id for id, events in dead.items() if events[0].kind == RecordKind.FACT]
        if unstated_too:
            own = [record for record in writing.records.all(FACTS) if _is_about(tombstones, record)]
            stated = writing.shared.records_among([record.id for record in own])
            facts += [record.id for record in own if record.id not in stated]
        for record in filter(None, map(writing.records.get, facts)):
            eraser.erase_in(writing, record, Erasure(Cause.REPEATED, sight=self._sight if unstated_too else None))
            if record.id not in dead:
                writing.erase(record.id, fate=Fate.DROPPED)
                self._assigner.rejudge(record)

    def _clean(self, tombstones: Tombstones, record: Record) -> None:
        """Take the words out of a record, and out of the writes to it that wait for a decision."""
        writing = self._writing
        cleaner = tombstones.cleaner(record.label.visibility, erasure_plan.page_ids(writing))
        copies = writing.records.keyed_from(record.kind, f"{record.key}#", "") if record.kind is RecordKind.PAGE else []
        for one in (record, *(copy for copy in copies if not writing.shared.of_record(copy.id))):
            writing.rewrite_versions(one.id, partial(cleaning.cleaned, cleaner), cleaner.phrase)

    def _unquote(self, tombstones: Tombstones, event: Shared) -> None:
        """Take out of an event's quotes what was forgotten, whether or not this store ever had that fact."""
        writing, record = self._writing, self._writing.records.get(event.record)
        held = list(writing.records.evidence([event.record])[event.record].values())
        packed = fold.packed(event, held, private=True)
        gone = set(packed.words).difference(tombstones.living_words(packed))
        if gone and event.words and writing.shared.held([event.id]):
            writing.erase_shared(event.record, [event.id], purge=True)
            self._assigner.hold(event, event.record, with_words=True)
        if gone and record:

            def rewrite(item: Evidence) -> Evidence:
                if item.successor in gone:
                    return item._replace(successor="", quote=GAP)
                return item._replace(quote=GAP) if parts.without_home(item.quote) in gone else item

            writing.rewrite_evidence(record.id, rewrite)
            self._assigner.rejudge(record)


def _revision(event: Shared) -> int:
    return parts.whole_from(event.body, event.visibility).document.revision


def _is_about(tombstones: Tombstones, record: Record) -> bool:
    body = {"kind": record.kind, "key": record.key, "parts": parts.of(record, "")}
    return bool(tombstones.against(body, record.label.visibility))
