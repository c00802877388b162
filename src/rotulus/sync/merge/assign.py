"""Assigning each shared event to a record, and tracking which records must then be rebuilt."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.values.claims import Evidence
from rotulus.core.values.records import PAGES, Filter, Record, RecordKind, new_id
from rotulus.core.values.shared import VERDICT, WORDING, Fate, Shared
from rotulus.sync.merge import fold, handles
from rotulus.sync.merge.apply import Applier, EarlierVersions
from rotulus.sync.merge.outgoing import EventWriter


class Assigner:
    """Assigns events within one transaction. `settle` rebuilds the records that changed."""

    def __init__(self, writing: WriteTransaction, writer: EventWriter) -> None:
        self._writing, self._writer, self._applier = writing, writer, Applier(writing)
        self._to_rebuild: dict[str, None] = {}
        self._words: dict[str, str] = {}
        self._carried = defaultdict[str, list[Evidence]](list)

    def rejudge(self, record: Record) -> None:
        self._applier.rejudge(record)

    def use_earlier_versions(self, earlier: EarlierVersions) -> None:
        self._applier.earlier = earlier

    def add_quotes(self, again: Shared, record_id: str) -> None:
        """Add the quotes of a stored event, which may first have come without its private ones."""
        self._words |= fold.words_of(again._replace(words=self._writer.tombstones.unforgotten_words(again)))
        self.touch(record_id)

    def settle(self) -> None:
        shared = self._writing.shared
        for record_id in list(self._to_rebuild):
            events = shared.of_record(record_id)
            if (waiting := [event for event in events if event.words]) and _has_wording(events):
                self._writing.erase_shared(record_id, [event.id for event in waiting])
                for event in waiting:
                    self.store_event(event, record_id)
            subjects = {handles.merged_into(handles.subject_of(event)) for event in events}
            for event in shared.with_handles(sorted(subjects)):
                self.touch(event.record)
        for record_id in self._to_rebuild:
            self._applier.rebuild(record_id, self._words, self._carried[record_id])
        self._applier.settle()
        for emptied in (self._to_rebuild, self._words, self._carried):
            emptied.clear()

    def record_change(self, record: Record) -> None:
        is_new = not self._writing.shared.records_among([record.id])
        if record.id in self._to_rebuild or (event := self._writer.record_change(record)) is None:
            return
        others = [id for id in self._records_of(event) if id != record.id]
        if others or not is_new or VERDICT in event.body.get("parts", ()):
            self._to_rebuild[record.id] = None
            self._join([*others, record.id])
        elif record.kind is RecordKind.FACT:
            self._applier.rejudge(record)

    def touch(self, record_id: str) -> None:
        """Mark a record to be rebuilt. Its local changes become an event first, or they would be lost."""
        if record_id not in self._to_rebuild and (record := self._writing.records.get(record_id)):
            self._writer.record_change(record)
        self._to_rebuild[record_id] = None

    def assign(self, event: Shared) -> None:
        """Store an event with the record that it is about. If two records match, they are merged."""
        writing, found, wanted = self._writing, self.matching_records(event), event.body["record"]
        record_id = self._join(found or [wanted if writing.is_unused(wanted) else new_id()])
        is_early = event.words and not _has_wording([event]) and not _has_wording(writing.shared.of_record(record_id))
        self.store_event(event, record_id, with_words=bool(is_early))

    def store_event(self, event: Shared, record_id: str, *, with_words: bool = False) -> None:
        """Store an event. One that came before its fact keeps its quotes until there is a record for them."""
        event = event._replace(words=self._writer.tombstones.unforgotten_words(event))
        self._words |= fold.words_of(event)
        held = event._replace(record=record_id, words=event.words if with_words else ())
        self._writing.add_shared(held, handles.of_event(event))

    def matching_records(self, event: Shared) -> list[str]:
        kind = RecordKind(event.kind)
        only = PAGES if kind is RecordKind.PAGE else Filter(kinds=(kind,), visibility=event.visibility)
        own = [record.id for record in self._writing.records.keyed(only, event.body["key"])]
        return list(dict.fromkeys([*own, *self._records_of(event)]))

    def _records_of(self, event: Shared) -> list[str]:
        subject = handles.subject_of(event)
        found = self._writing.shared.with_handles([subject, *handles.similarity_keys(event)])
        same = (one for one in found if handles.subject_of(one) == subject or handles.alike(one, event))
        return list(dict.fromkeys(one.record for one in same))

    def _join(self, record_ids: Sequence[str]) -> str:
        """Merge records: the first that exists takes the events of the others."""
        for record_id in record_ids:
            self.touch(record_id)
        kept = next(filter(self._writing.records.get, record_ids), record_ids[0]) if record_ids[1:] else record_ids[0]
        for record_id in record_ids:
            if record_id != kept:
                events, evidence = self._remove_record(record_id, purge=False)
                self._carried[kept] += evidence
                for event in events:
                    self.store_event(event, kept)
        return kept

    def erase_events(self, ids: Collection[str]) -> None:
        """Erase these events. Their records are made anew from the events that are left, if any are."""
        for record_id in dict.fromkeys(event.record for event in self._writing.shared.with_ids(sorted(ids))):
            events, evidence = self._remove_record(record_id, purge=True)
            left = [fold.packed(event, evidence, private=True) for event in events if event.id not in ids]
            for event in left:
                self.assign(event)
            for event in self._writing.shared.with_ids([event.id for event in left]):
                self._carried[event.record] += evidence

    def _remove_record(self, record_id: str, *, purge: bool) -> tuple[list[Shared], list[Evidence]]:
        """Remove a record, and return its events and evidence."""
        writing = self._writing
        events, record = writing.shared.of_record(record_id), writing.records.get(record_id)
        evidence = [*writing.records.evidence([record_id])[record_id].values(), *self._carried.pop(record_id, ())]
        subjects = sorted({handles.merged_into(handles.subject_of(event)) for event in events if "key" in event.body})
        self._to_rebuild.pop(record_id, None)
        for merged in writing.shared.with_handles(subjects):
            if merged.record != record_id:
                self.touch(merged.record)
        if record is None:
            writing.erase_shared(record_id, [event.id for event in events], purge=purge)
            return events, evidence
        writing.erase(record_id, purge=purge, fate=Fate.DROPPED)
        if record.kind is RecordKind.FACT:
            self._applier.rejudge(record)
        for copy in filter(None, (writing.records.get(event.id[:16], PAGES) for event in events)):
            if not writing.shared.of_record(copy.id):
                writing.erase(copy.id, purge=purge, fate=Fate.DROPPED)
        return events, evidence


def _has_wording(events: Iterable[Shared]) -> bool:
    return any(WORDING in event.body.get("parts", ()) for event in events)
