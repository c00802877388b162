"""Taking shared events in, and bringing this store's own up to date first."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from rotulus.access import forgetting
from rotulus.access.signing import Signer
from rotulus.access.workspace import Reading, Writing
from rotulus.distill import erasure
from rotulus.distill.identity import GAP
from rotulus.distill.merge import folding, handles, parts
from rotulus.distill.merge.graves import Graves, tombstone_ids
from rotulus.distill.merge.parts import VERDICT, WORDING
from rotulus.distill.merge.shaping import Shaping
from rotulus.distill.merge.stating import Stating
from rotulus.model.claims import Evidence
from rotulus.model.events import EventType
from rotulus.model.records import FACTS, PAGES, Filter, Record, RecordKind, Ruling, new_id
from rotulus.model.shared import ENDING, FORGETTING, Fate, Shared

_ERASURES = "shared:erasures"  # a bookmark: the place in the ledger up to which they have been stated
_RECORDS_AT_ONCE = 500
_EVENTS_AT_ONCE = 2000


class Merging:
    """Within one transaction. `settle` ends its work."""

    def __init__(self, writing: Writing, signer: Signer, name: Callable[[str], str], sight: Reading) -> None:
        """Forgetting that comes in takes its words only out of what `sight` shows."""
        self._sight = sight
        self._writing, self._stating, self._shaping = writing, Stating(writing, signer, name), Shaping(writing)
        self._unshaped: dict[str, None] = {}
        self._words: dict[str, str] = {}
        self._carried = defaultdict[str, list[Evidence]](list)

    def state(
        self, mark: str, may_leave: Callable[[Sequence[Record]], Iterable[Record]], *, wholly: bool = True
    ) -> bool:
        """State what has changed since the bookmark `mark` was last moved, if it may leave.

        Unless `wholly`, it stops before other writers have waited long. True if it has come to the end.
        """
        writing = self._writing
        self._state_erasures()
        reached, end = int(writing.bookmarks(mark, of_owner=True).get(mark, 0)), writing.sequence
        last = end if wholly else min(end, reached + _EVENTS_AT_ONCE)
        changed = writing.changed_between(reached + 1, last)
        for start in range(0, len(changed), _RECORDS_AT_ONCE):
            ids = changed[start : start + _RECORDS_AT_ONCE]
            records = list(filter(None, map(writing.records.get, ids)))
            # A declassification lets a record leave that has not changed itself.
            about = [r.entry.about for r in records if r.kind is RecordKind.ENTRY and r.entry.about]
            records += filter(None, map(writing.records.get, about))
            leaving, stated = {record.id for record in may_leave(records)}, writing.shared.records_among(ids)
            for record in records:
                if record.id in leaving or record.id in stated:
                    self._restate(record)
        self.settle()
        writing.put_bookmarks({mark: str(writing.sequence if last == end else last)}, of_owner=True)
        return last == end

    def pass_over(self, mark: str) -> None:
        """All that has changed by now is stated."""
        self._writing.put_bookmarks({mark: str(self._writing.sequence)}, of_owner=True)

    def take(self, events: Sequence[Shared], *, expired_too: bool = False) -> list[Shared]:
        """The events that were new. They are checked, and their sender may make these changes."""
        shared, ids = self._writing.shared, [event.id for event in events]
        known, taken = shared.held(ids) | shared.voided(ids, everywhere=expired_too), []
        new = list({event.id: event for event in events if event.id not in known}.values())
        self._state_erasures()
        closing = [event for event in new if event.kind in (FORGETTING, ENDING)]
        if closing:
            self._close(closing)
        known = shared.voided(ids, everywhere=expired_too) if closing else known
        for event in new:
            if event.kind not in (FORGETTING, ENDING) and event.id not in known and self._admit(event):
                taken.append(event)
        private = {event.id: event for event in events if event.secret and event.id in known}
        for event in shared.with_ids(list(private)):  # it may have come without its private quotes before
            self._words |= folding.words_of(
                private[event.id]._replace(words=self._stating.graves.living_words(private[event.id]))
            )
            self._touch(event.record)
        self.settle()
        return closing + taken

    def drop(self, events: Sequence[Shared]) -> None:
        """Be as if these had never come."""
        for tombstone_id in (id for event in events if event.kind == FORGETTING for id in tombstone_ids(event)):
            self._writing.lift_tombstone(tombstone_id)
        self._strike({event.id for event in events})
        self.settle()

    def reach(self, closing: Shared) -> list[Record]:
        """The records that a forgetting or an ending would erase."""
        writing = self._writing
        ids = [event.record for event in writing.shared.with_ids(closing.body["ends"])]
        if closing.kind == FORGETTING:
            graves = Graves([closing])
            ids += [e.record for e in writing.shared.after(0) if e.kind == RecordKind.FACT and graves.is_dead(e)]
            ids += [record.id for record in writing.records.all(FACTS) if _is_about(graves, record)]
        return list(filter(None, map(writing.records.get, dict.fromkeys(ids))))

    def record_of(self, event: Shared) -> Record | None:
        """The record that an event would change, if this store has it."""
        return next(filter(None, map(self._writing.records.get, self._holders(event))), None)

    def settle(self) -> None:
        shared = self._writing.shared
        for record_id in list(self._unshaped):
            events = shared.of_record(record_id)
            if (waiting := [event for event in events if event.words]) and _has_wording(events):
                self._writing.erase_shared(record_id, [event.id for event in waiting])
                for event in waiting:
                    self._hold(event, record_id)
            subjects = {handles.merged_into(handles.subject_of(event)) for event in events}
            for event in shared.with_handles(sorted(subjects)):
                self._touch(event.record)
        for record_id in self._unshaped:
            self._shaping.shape(record_id, self._words, self._carried[record_id])
        self._shaping.settle()
        for emptied in (self._unshaped, self._words, self._carried):
            emptied.clear()

    def _restate(self, record: Record) -> None:
        is_new = not self._writing.shared.records_among([record.id])
        if record.id in self._unshaped or (event := self._stating.restate(record)) is None:
            return
        others = [id for id in self._records_of(event) if id != record.id]
        if others or not is_new or VERDICT in event.body.get("parts", ()):
            self._unshaped[record.id] = None
            self._join([*others, record.id])
        elif record.kind is RecordKind.FACT:
            self._shaping.rejudge(record)

    def _touch(self, record_id: str) -> None:
        """It is to be shaped anew. What was changed in it here is stated first, or that would be lost."""
        if record_id not in self._unshaped and (record := self._writing.records.get(record_id)):
            self._stating.restate(record)
        self._unshaped[record_id] = None

    def _state_erasures(self) -> None:
        writing = self._writing
        after = int(writing.bookmarks(_ERASURES, of_owner=True).get(_ERASURES, 0))
        events = writing.erasures_after(after)
        buried = {event.record for event in events if event.type == EventType.TOMBSTONE_ADDED}
        erased, forgettings = defaultdict[str, list[str]](list), []
        for event in events:
            stored = event.payload or {}
            if event.type == EventType.TOMBSTONE_ADDED and "under" not in stored["digests"]:
                forgettings.append(self._stating.forget(event.record, stored, erased[event.record], event.actor))
            elif (gone := stored.get("shared")) and gone["fate"] == Fate.DELETED:
                erased[event.record] += gone["ids"]
                if event.record not in buried:
                    self._stating.end(gone["ids"], parts.label_of(gone), event.actor)
            elif event.type == EventType.PAYLOADS_ERASED and stored["whole"] and not gone:
                for lost in writing.shared.starting_with(event.record):  # someone has settled a conflict
                    self._touch(lost.record)
        if forgettings:
            self._bury(Graves(forgettings), unstated_too=False)
        if writing.sequence != after:
            self.pass_over(_ERASURES)

    def _close(self, closing: Sequence[Shared]) -> None:
        """Carry out forgetting and deleting."""
        writing, ended = self._writing, {id for event in closing for id in event.body["ends"]}
        for event in writing.shared.with_ids(sorted(ended)):
            self._touch(event.record)
        self.settle()
        for record_id in {event.record for event in writing.shared.with_ids(sorted(ended))}:
            events = writing.shared.of_record(record_id)
            if events and events[0].kind != RecordKind.FACT and ended.issuperset(event.id for event in events):
                forgetting.erase_copies(writing, [record_id])
        for event in closing:
            writing.add_shared(event._replace(record=event.id[:16], words=()), handles.every(event))
        if forgettings := [event for event in closing if event.kind == FORGETTING]:
            self._stating.graves_changed()
            defied = self._bury(Graves(forgettings), unstated_too=True)
            for event in forgettings:
                if event.id not in defied:
                    label = parts.label_of(event.body)._replace(visibility=event.visibility)
                    writing.add_tombstone(event.id[:16], label, event.body["digests"])
        self._strike(ended)

    def _bury(self, graves: Graves, *, unstated_too: bool) -> set[str]:
        """Erase what these forgettings are about. Gives those that an event defies."""
        writing, dead, defied = self._writing, defaultdict[str, list[Shared]](list), set[str]()
        quoting, merged = list[Shared](), list[str]()
        for event in writing.shared.after(0):
            defied.update(event.body.get("despite", ()))
            if (event.body.get("parts", {}).get(VERDICT) or [""])[0] == Ruling.MERGED:
                merged.append(event.record)  # perhaps into what is gone
            if graves.is_dead(event):
                dead[event.record].append(event)
            elif "evidence" in event.body:
                quoting.append(event)
        facts = [id for id, events in dead.items() if events[0].kind == RecordKind.FACT]
        if unstated_too:
            own = [record for record in writing.records.all(FACTS) if _is_about(graves, record)]
            stated = writing.shared.records_among([record.id for record in own])
            facts += [record.id for record in own if record.id not in stated]
        for record in filter(None, map(writing.records.get, facts)):
            plan = erasure.plan(self._sight if unstated_too else writing, record, alone=True)
            forgetting.erase_copies(writing, [record.id])
            forgetting.erase_observed(writing, [*plan.passages, record.text])
            erasure.take_out(writing, plan)
            if record.id not in dead:
                writing.erase(record.id, fate=Fate.DROPPED)
                self._shaping.rejudge(record)
        for record in filter(None, map(writing.records.get, dead)):
            if record.kind is not RecordKind.FACT and any(map(graves.is_dead, writing.shared.of_record(record.id))):
                copies = (
                    writing.records.keyed_from(record.kind, f"{record.key}#", "")
                    if record.kind is RecordKind.PAGE
                    else []
                )
                for one in (record, *(copy for copy in copies if not writing.shared.of_record(copy.id))):
                    writing.rewrite_versions(one.id, partial(_without, graves))
        for event in quoting:
            self._unquote(graves, event)
        self._strike({event.id for events in dead.values() for event in events})
        for record_id in writing.shared.records_among(merged):
            self._touch(record_id)
        return defied

    def _unquote(self, graves: Graves, event: Shared) -> None:
        """Take out of an event's quotes what was forgotten, whether or not this store ever had that fact."""
        writing, record = self._writing, self._writing.records.get(event.record)
        held = list(writing.records.evidence([event.record])[event.record].values())
        packed = folding.packed(event, held, private=True)
        gone = set(packed.words).difference(graves.living_words(packed))
        if gone and event.words and writing.shared.held([event.id]):
            writing.erase_shared(event.record, [event.id], purge=True)
            self._hold(event, event.record, with_words=True)
        if gone and record:

            def rewrite(item: Evidence) -> Evidence:
                if item.successor in gone:
                    return item._replace(successor="", quote=GAP)
                return item._replace(quote=GAP) if parts.without_home(item.quote) in gone else item

            writing.rewrite_evidence(record.id, rewrite)
            self._shaping.rejudge(record)

    def _admit(self, event: Shared) -> bool:
        writing, graves = self._writing, self._stating.graves
        if graves.is_dead(event):
            return False
        for defied in filter(None, map(graves.events.get, event.body.get("despite", ()))):
            for tombstone_id in tombstone_ids(defied):
                writing.lift_tombstone(tombstone_id)
        self._place(event)
        return True

    def _place(self, event: Shared) -> None:
        """With the record that it is about, which may turn out to be two that are one."""
        writing, found, wanted = self._writing, self._holders(event), event.body["record"]
        record_id = self._join(found or [wanted if writing.is_unused(wanted) else new_id()])
        is_early = event.words and not _has_wording([event]) and not _has_wording(writing.shared.of_record(record_id))
        self._hold(event, record_id, with_words=bool(is_early))

    def _hold(self, event: Shared, record_id: str, *, with_words: bool = False) -> None:
        """An event that came before its fact keeps its quotes, until there is a record to take them."""
        event = event._replace(words=self._stating.graves.living_words(event))
        self._words |= folding.words_of(event)
        held = event._replace(record=record_id, words=event.words if with_words else ())
        self._writing.add_shared(held, handles.every(event))

    def _holders(self, event: Shared) -> list[str]:
        kind = RecordKind(event.kind)
        only = PAGES if kind is RecordKind.PAGE else Filter(kinds=(kind,), visibility=event.visibility)
        own = [record.id for record in self._writing.records.keyed(only, event.body["key"])]
        return list(dict.fromkeys([*own, *self._records_of(event)]))

    def _records_of(self, event: Shared) -> list[str]:
        subject = handles.subject_of(event)
        found = self._writing.shared.with_handles([subject, *handles.likenesses(event)])
        same = (one for one in found if handles.subject_of(one) == subject or handles.alike(one, event))
        return list(dict.fromkeys(one.record for one in same))

    def _join(self, record_ids: Sequence[str]) -> str:
        """The first record that exists takes the events of the others."""
        for record_id in record_ids:
            self._touch(record_id)
        kept = next(filter(self._writing.records.get, record_ids), record_ids[0]) if record_ids[1:] else record_ids[0]
        for record_id in record_ids:
            if record_id != kept:
                events, evidence = self._lift(record_id, purge=False)
                self._carried[kept] += evidence
                for event in events:
                    self._hold(event, kept)
        return kept

    def _strike(self, ids: Collection[str]) -> None:
        """Erase these events. Their records are made anew from the events that are left, if any are."""
        for record_id in dict.fromkeys(event.record for event in self._writing.shared.with_ids(sorted(ids))):
            events, evidence = self._lift(record_id, purge=True)
            left = [folding.packed(event, evidence, private=True) for event in events if event.id not in ids]
            for event in left:
                self._place(event)
            for event in self._writing.shared.with_ids([event.id for event in left]):
                self._carried[event.record] += evidence

    def _lift(self, record_id: str, *, purge: bool) -> tuple[list[Shared], list[Evidence]]:
        """Take a record out, and give its events and evidence."""
        writing = self._writing
        events, record = writing.shared.of_record(record_id), writing.records.get(record_id)
        evidence = [*writing.records.evidence([record_id])[record_id].values(), *self._carried.pop(record_id, ())]
        subjects = sorted({handles.merged_into(handles.subject_of(event)) for event in events if "key" in event.body})
        self._unshaped.pop(record_id, None)
        for merged in writing.shared.with_handles(subjects):
            if merged.record != record_id:
                self._touch(merged.record)
        if record is None:
            writing.erase_shared(record_id, [event.id for event in events], purge=purge)
            return events, evidence
        writing.erase(record_id, purge=purge, fate=Fate.DROPPED)
        if record.kind is RecordKind.FACT:
            self._shaping.rejudge(record)
        for copy in filter(None, (writing.records.get(event.id[:16], PAGES) for event in events)):
            if not writing.shared.of_record(copy.id):
                writing.erase(copy.id, purge=purge, fate=Fate.DROPPED)
        return events, evidence


def _has_wording(events: Iterable[Shared]) -> bool:
    return any(WORDING in event.body.get("parts", ()) for event in events)


def _is_about(graves: Graves, record: Record) -> bool:
    body = {"kind": record.kind, "key": record.key, "parts": parts.of(record, "")}
    return bool(graves.against(body, record.label.visibility))


def _without(graves: Graves, record: Record) -> Record:
    texts = (record.text, *((record.page.title, record.page.description) if record.kind is RecordKind.PAGE else ()))
    return erasure.record_without(
        [passage for text in texts for passage in graves.passages(text, record.label.visibility)], record
    )
