"""Carrying out the forgetting and deleting that travel."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.erase import policy
from rotulus.core.values.claims import Evidence
from rotulus.core.values.records import FACTS, Record, RecordKind, Ruling
from rotulus.core.values.shared import FORGETTING, VERDICT, Fate, Shared
from rotulus.facts import erasure
from rotulus.facts.identity import GAP
from rotulus.sync.merge import fold, handles, parts
from rotulus.sync.merge.assign import Assigner
from rotulus.sync.merge.outgoing import EventWriter
from rotulus.sync.merge.tombstones import Tombstones


class ErasureApplier:
    def __init__(
        self, writing: WriteTransaction, stating: EventWriter, placing: Assigner, sight: ReadTransaction
    ) -> None:
        """Forgetting that comes in takes its words only out of what `sight` shows."""
        self._writing, self._stating, self._placing, self._sight = writing, stating, placing, sight

    def reach(self, closing: Shared) -> list[Record]:
        """The records that a forgetting or an ending would erase."""
        writing = self._writing
        ids = [event.record for event in writing.shared.with_ids(closing.body["ends"])]
        if closing.kind == FORGETTING:
            graves = Tombstones([closing])
            ids += [e.record for e in writing.shared.after(0) if e.kind == RecordKind.FACT and graves.is_dead(e)]
            ids += [record.id for record in writing.records.all(FACTS) if _is_about(graves, record)]
        return list(filter(None, map(writing.records.get, dict.fromkeys(ids))))

    def close(self, closing: Sequence[Shared]) -> None:
        """Carry out forgetting and deleting."""
        writing, ended = self._writing, {id for event in closing for id in event.body["ends"]}
        for event in writing.shared.with_ids(sorted(ended)):
            self._placing.touch(event.record)
        self._placing.settle()
        for record_id in {event.record for event in writing.shared.with_ids(sorted(ended))}:
            events = writing.shared.of_record(record_id)
            if events and events[0].kind != RecordKind.FACT and ended.issuperset(event.id for event in events):
                policy.erase_copies(writing, [record_id])
        for event in closing:
            writing.add_shared(event._replace(record=event.id[:16], words=()), handles.every(event))
        if forgettings := [event for event in closing if event.kind == FORGETTING]:
            self._stating.graves_changed()
            defied = self.bury(Tombstones(forgettings), unstated_too=True)
            for event in forgettings:
                if event.id not in defied:
                    label = parts.label_of(event.body)._replace(visibility=event.visibility)
                    writing.add_tombstone(event.id[:16], label, event.body["digests"])
        self._placing.strike(ended)

    def bury(self, graves: Tombstones, *, unstated_too: bool) -> set[str]:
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
            policy.erase_copies(writing, [record.id])
            policy.erase_observed(writing, [*plan.passages, record.text])
            erasure.take_out(writing, plan)
            if record.id not in dead:
                writing.erase(record.id, fate=Fate.DROPPED)
                self._placing.rejudge(record)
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
        self._placing.strike({event.id for events in dead.values() for event in events})
        for record_id in writing.shared.records_among(merged):
            self._placing.touch(record_id)
        return defied

    def _unquote(self, graves: Tombstones, event: Shared) -> None:
        """Take out of an event's quotes what was forgotten, whether or not this store ever had that fact."""
        writing, record = self._writing, self._writing.records.get(event.record)
        held = list(writing.records.evidence([event.record])[event.record].values())
        packed = fold.packed(event, held, private=True)
        gone = set(packed.words).difference(graves.living_words(packed))
        if gone and event.words and writing.shared.held([event.id]):
            writing.erase_shared(event.record, [event.id], purge=True)
            self._placing.hold(event, event.record, with_words=True)
        if gone and record:

            def rewrite(item: Evidence) -> Evidence:
                if item.successor in gone:
                    return item._replace(successor="", quote=GAP)
                return item._replace(quote=GAP) if parts.without_home(item.quote) in gone else item

            writing.rewrite_evidence(record.id, rewrite)
            self._placing.rejudge(record)


def _is_about(graves: Tombstones, record: Record) -> bool:
    body = {"kind": record.kind, "key": record.key, "parts": parts.of(record, "")}
    return bool(graves.against(body, record.label.visibility))


def _without(graves: Tombstones, record: Record) -> Record:
    texts = (record.text, *((record.page.title, record.page.description) if record.kind is RecordKind.PAGE else ()))
    return erasure.record_without(
        [passage for text in texts for passage in graves.passages(text, record.label.visibility)], record
    )
