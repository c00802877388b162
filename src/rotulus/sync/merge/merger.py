"""Merging incoming shared events, after making events of this store's own changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from rotulus.core.access.signing import Signer
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.values.events import EventType
from rotulus.core.values.records import Record, RecordKind
from rotulus.core.values.shared import ENDING, FORGETTING, Fate, Shared
from rotulus.sync.merge import parts
from rotulus.sync.merge.apply import EarlierVersions
from rotulus.sync.merge.assign import Assigner
from rotulus.sync.merge.erasures import ErasureApplier
from rotulus.sync.merge.outgoing import EventWriter
from rotulus.sync.merge.tombstones import Tombstones, origin, tombstone_ids

_ERASURES = "shared:erasures"  # local state: the ledger position up to which erasures have shared events
_RECORDS_AT_ONCE = 500
_EVENTS_AT_ONCE = 2000


class Merger:
    """Merges within one transaction."""

    def __init__(
        self, writing: WriteTransaction, signer: Signer, name: Callable[[str], str], visible: ReadTransaction
    ) -> None:
        self._writing, self._writer = writing, EventWriter(writing, signer, name)
        self._assigner = Assigner(writing, self._writer)
        self.erasures = ErasureApplier(writing, self._writer, self._assigner, visible)

    def record_changes(
        self, state_key: str, may_leave: Callable[[Sequence[Record]], Iterable[Record]], *, to_the_end: bool = True
    ) -> bool:
        """Make shared events of the changes that may leave, from the position saved under `state_key`.

        Unless `to_the_end`, it stops before other writers have waited long. True if it has come to the end.
        """
        writing = self._writing
        self._record_erasures()
        reached, end = int(writing.local_state(state_key, of_owner=True).get(state_key, 0)), writing.sequence
        last = end if to_the_end else min(end, reached + _EVENTS_AT_ONCE)
        changed = writing.changed_between(reached + 1, last)
        for start in range(0, len(changed), _RECORDS_AT_ONCE):
            ids = changed[start : start + _RECORDS_AT_ONCE]
            records = list(filter(None, map(writing.records.get, ids)))
            # A declassification lets a record leave that has not changed itself.
            about = [r.entry.about for r in records if r.kind is RecordKind.ENTRY and r.entry.about]
            records += filter(None, map(writing.records.get, about))
            leaving, with_events = {record.id for record in may_leave(records)}, writing.shared.records_among(ids)
            for record in records:
                if record.id in leaving or record.id in with_events:
                    self._assigner.record_change(record)
        self._assigner.settle()
        writing.put_local_state({state_key: str(writing.sequence if last == end else last)}, of_owner=True)
        return last == end

    def mark_recorded(self, state_key: str) -> None:
        """Save the position: every change so far has its shared event."""
        self._writing.put_local_state({state_key: str(self._writing.sequence)}, of_owner=True)

    def take(self, events: Sequence[Shared], *, expired_too: bool = False) -> list[Shared]:
        """Merge events that have been checked and authorised. Returns those that were new."""
        shared, ids = self._writing.shared, [event.id for event in events]
        known, taken = shared.held(ids) | shared.voided(ids, everywhere=expired_too), []
        new = list({event.id: event for event in events if event.id not in known}.values())
        self._record_erasures()
        deletions = [event for event in new if event.kind in (FORGETTING, ENDING)]
        if deletions:
            self.erasures.apply(deletions)
        known = shared.voided(ids, everywhere=expired_too) if deletions else known
        for event in new:
            if event.kind not in (FORGETTING, ENDING) and event.id not in known and self._admit(event):
                taken.append(event)
        private = {event.id: event for event in events if event.secret and event.id in known and "key" in event.body}
        for event in shared.with_ids(list(private)):
            self._assigner.add_quotes(private[event.id], event.record)
        self._assigner.settle()
        return deletions + taken

    def use_earlier_versions(self, earlier: EarlierVersions) -> None:
        self._assigner.use_earlier_versions(earlier)

    def drop(self, events: Sequence[Shared]) -> None:
        """Remove these events and their effects."""
        for tombstone_id in (id for event in events if event.kind == FORGETTING for id in tombstone_ids(event)):
            self._writing.lift_tombstone(tombstone_id)
        repeated = {origin(event) for event in events if event.kind == FORGETTING}
        self._assigner.erase_events({event.id for event in events} | repeated)
        self._assigner.settle()

    def record_of(self, event: Shared) -> Record | None:
        """The record that an event would change, if this store has it."""
        return next(filter(None, map(self._writing.records.get, self._assigner.matching_records(event))), None)

    def _record_erasures(self) -> None:
        writing = self._writing
        after = int(writing.local_state(_ERASURES, of_owner=True).get(_ERASURES, 0))
        events = writing.erasures_after(after)
        tombstoned = {event.record for event in events if event.type == EventType.TOMBSTONE_ADDED}
        erased, forget_events = defaultdict[str, list[str]](list), []
        for event in events:
            stored = event.payload or {}
            if event.type == EventType.TOMBSTONE_ADDED and "under" not in stored["digests"]:
                forget_events.append(self._writer.forget(event.record, stored, erased[event.record], event.actor))
            elif (gone := stored.get("shared")) and gone["fate"] == Fate.DELETED:
                erased[event.record] += gone["ids"]
                if event.record not in tombstoned:
                    self._writer.end(gone["ids"], parts.label_of(gone), event.actor)
            elif event.type == EventType.PAYLOADS_ERASED and stored["whole"] and not gone:
                for lost in writing.shared.starting_with(event.record):  # someone has settled a conflict
                    self._assigner.touch(lost.record)
        if forget_events:
            self.erasures.erase_matching(Tombstones(forget_events), unshared_too=False)
        if writing.sequence != after:
            self.mark_recorded(_ERASURES)

    def _admit(self, event: Shared) -> bool:
        writing, tombstones = self._writing, self._writer.tombstones
        if event.id in tombstones.named and tombstones.named[event.id] not in event.body.get("despite", ()):
            return False
        if tombstones.is_forgotten(event):
            self._writer.forget_again([event])
            return False
        for overridden in filter(None, map(tombstones.events.get, event.body.get("despite", ()))):
            for tombstone_id in tombstone_ids(overridden):
                writing.lift_tombstone(tombstone_id)
        self._assigner.assign(event)
        return True
