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
        self, writing: WriteTransaction, writer: EventWriter, assigner: Assigner, visible: ReadTransaction
    ) -> None:
        """An incoming `forget` removes its words only from the records that `visible` shows."""
        self._writing, self._writer, self._assigner, self._sight = writing, writer, assigner, visible

    def reach(self, deletion: Shared) -> list[Record]:
        """The records that a `forget` or `end` event would erase."""
        writing = self._writing
        ids = [event.record for event in writing.shared.with_ids(deletion.body["ends"])]
        if deletion.kind == FORGETTING:
            tombstones = Tombstones([deletion])
            ids += [
                e.record for e in writing.shared.after(0) if e.kind == RecordKind.FACT and tombstones.is_forgotten(e)
            ]
            ids += [record.id for record in writing.records.all(FACTS) if _is_about(tombstones, record)]
        return list(filter(None, map(writing.records.get, dict.fromkeys(ids))))

    def apply(self, deletions: Sequence[Shared]) -> None:
        """Carry out `forget` and `end` events."""
        writing, ended = self._writing, {id for event in deletions for id in event.body["ends"]}
        for event in writing.shared.with_ids(sorted(ended)):
            self._assigner.touch(event.record)
        self._assigner.settle()
        ended |= self._end_progress(ended)
        going = self._fully_ended(ended)
        for event in deletions:
            writing.add_shared(event._replace(record=event.id[:16], words=()), handles.of_event(event))
        if forget_events := [event for event in deletions if event.kind == FORGETTING]:
            self._writer.tombstones_changed()
            self._forget(forget_events)
        self._assigner.erase_events(ended)
        for record in going:
            if not writing.records.get(record.id):
                cause = Cause.UNSUPPORTED if record.kind is RecordKind.FACT else Cause.REPEATED
                eraser.erase_leftovers(writing, record, Erasure(cause))

    def _end_progress(self, ended: set[str]) -> set[str]:
        """Also end this store's progress events for a deleted document. They are not edits that should keep it."""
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

    def _fully_ended(self, ended: set[str]) -> list[Record]:
        shared = self._writing.shared
        ids = dict.fromkeys(event.record for event in shared.with_ids(sorted(ended)))
        whole = (id for id in ids if ended.issuperset(event.id for event in shared.of_record(id)))
        return list(filter(None, map(self._writing.records.get, whole)))

    def _forget(self, forget_events: Sequence[Shared]) -> None:
        writing, tombstones = self._writing, Tombstones(forget_events)
        digests = {first: digests_of(event) for first, event in tombstones.events.items()}
        for first, event in tombstones.events.items():
            # One that was made before digests were sealed has no keys. The fact that it ends says what it is about.
            for record in () if digests[first] else self._fully_ended(set(event.body["ends"])):
                if record.kind is RecordKind.FACT:
                    own = of_fact(record, writing.digest_key())
                    digests[first] = own | {"under": key_for(own, writing.digest_key()).hex()}
                    eraser.erase_in(writing, record, Erasure(Cause.REPEATED, visible=self._sight))
        overridden = self.erase_matching(tombstones, unshared_too=True)
        for first, event in tombstones.events.items():
            found = digests[first]
            if (
                found
                and first not in overridden
                and writing.records.tombstones().keys().isdisjoint(tombstone_ids(event))
            ):
                label = parts.label_of(event.body)._replace(visibility=event.visibility)
                writing.add_tombstone(first[:16], label, found)

    def erase_matching(self, tombstones: Tombstones, *, unshared_too: bool) -> set[str]:
        """Erase what these tombstones are about. Gives the origins of those that an event overrides."""
        writing, forgotten, overridden = self._writing, defaultdict[str, list[Shared]](list), set[str]()
        quoting, merged = list[Shared](), list[str]()
        for event in writing.shared.after(0):
            overridden.update(event.body.get("despite", ()))
            if (event.body.get("parts", {}).get(VERDICT) or [""])[0] == Ruling.MERGED:
                merged.append(event.record)  # perhaps into what is gone
            if tombstones.is_forgotten(event):
                forgotten[event.record].append(event)
            elif "evidence" in event.body:
                quoting.append(event)
        self._erase_facts(tombstones, forgotten, unshared_too)
        for record in filter(None, map(writing.records.get, forgotten)):
            if record.kind is not RecordKind.FACT and any(
                map(tombstones.is_forgotten, writing.shared.of_record(record.id))
            ):
                self._clean(tombstones, record)
        for event in quoting:
            self._clean_quotes(tombstones, event)
        self._assigner.erase_events({event.id for events in forgotten.values() for event in events})
        self._writer.forget_again(event for events in forgotten.values() for event in events)
        for record_id in writing.shared.records_among(merged):
            self._assigner.touch(record_id)
        return overridden

    def _erase_facts(self, tombstones: Tombstones, forgotten: Mapping[str, list[Shared]], unshared_too: bool) -> None:
        """A fact that has shared events is removed when those are; one that has none is removed here."""
        writing = self._writing
        facts = [id for id, events in forgotten.items() if events[0].kind == RecordKind.FACT]
        if unshared_too:
            own = [record for record in writing.records.all(FACTS) if _is_about(tombstones, record)]
            stated = writing.shared.records_among([record.id for record in own])
            facts += [record.id for record in own if record.id not in stated]
        for record in filter(None, map(writing.records.get, facts)):
            eraser.erase_in(writing, record, Erasure(Cause.REPEATED, visible=self._sight if unshared_too else None))
            if record.id not in forgotten:
                writing.erase(record.id, fate=Fate.DROPPED)
                self._assigner.rejudge(record)

    def _clean(self, tombstones: Tombstones, record: Record) -> None:
        """Take the words out of a record, and out of the writes to it that wait for a decision."""
        writing = self._writing
        cleaner = tombstones.cleaner(record.label.visibility, erasure_plan.page_ids(writing))
        copies = writing.records.keyed_from(record.kind, f"{record.key}#", "") if record.kind is RecordKind.PAGE else []
        for one in (record, *(copy for copy in copies if not writing.shared.of_record(copy.id))):
            writing.rewrite_versions(one.id, partial(cleaning.cleaned, cleaner), cleaner.phrase)

    def _clean_quotes(self, tombstones: Tombstones, event: Shared) -> None:
        """Take out of an event's quotes what was forgotten, whether or not this store ever had that fact."""
        writing, record = self._writing, self._writing.records.get(event.record)
        held = list(writing.records.evidence([event.record])[event.record].values())
        packed = fold.packed(event, held, private=True)
        gone = set(packed.words).difference(tombstones.unforgotten_words(packed))
        if gone and event.words and writing.shared.held([event.id]):
            writing.erase_shared(event.record, [event.id], purge=True)
            self._assigner.store_event(event, event.record, with_words=True)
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
