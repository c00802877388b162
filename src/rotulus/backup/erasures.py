"""Repeating a store's erasures in a backup of it, so that a restore undoes none of them."""

from collections import defaultdict

from rotulus.core.access import egress, entries
from rotulus.core.access.gate import Gate
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import OWNER
from rotulus.core.erase import eraser, policy
from rotulus.core.erase.eraser import Cause, Erasure
from rotulus.core.text.passages import GAP
from rotulus.core.values import kinds
from rotulus.core.values.claims import NAMED_KINDS
from rotulus.core.values.events import Event, EventType
from rotulus.core.values.records import FACTS, Record, RecordKind
from rotulus.core.values.shared import Fate
from rotulus.core.values.workspaces import Workspace
from rotulus.facts import erasure, erasure_plan
from rotulus.facts.reconcile import Reconciler
from rotulus.facts.tombstones import Matcher
from rotulus.sync.merge import parts

_BINDING = (egress.CONSUMED, policy.WITHDRAWN)  # decisions that take a right away


def repeat_erasures(live: Gate, backup: Gate) -> None:
    """Repeat the erasures. A workspace newer than the backup is added to it, empty, to keep the numbering."""
    known = {workspace.id: workspace for workspace in backup.every_workspace(OWNER)}
    for workspace in live.every_workspace(OWNER):
        with live.read(OWNER, workspace) as reading:
            older = known.get(workspace.id) or backup.create_like(OWNER, workspace, reading.digest_key())
        if older.name and not workspace.name:
            with backup.write(OWNER, older) as writing:
                writing.delete_workspace()
        elif older.name:
            _in_workspace(live, workspace, backup, older)
    backup.purge()


def _in_workspace(live: Gate, workspace: Workspace, backup: Gate, older: Workspace) -> None:
    with live.read(OWNER, workspace, leased_too=True) as now, backup.write(OWNER, older) as then:
        done = {id for event in then.erasures_after(0) for id in (event.payload or {}).get("events", ())}
        by_record, reconciler = defaultdict[str, list[Event]](list), Reconciler(then)
        for event in now.erasures_after(0):
            stored = event.payload or {}
            if event.type == EventType.PAYLOADS_ERASED and stored.get("fate", Fate.EXPIRED) != Fate.EXPIRED:
                by_record[event.record] += [] if done.issuperset(stored["events"]) else [event]
        # Noted first, since erasing a fact rewrites other records, which then have other events.
        held = {id: {event.id for event in then.records.events(id) if event.payload} for id in by_record}
        for record_id, events in by_record.items():
            if events:
                _erase_again(now, then, reconciler, events, held[record_id])
        _end_again(now, then)
        _add_tombstones(now, then, reconciler)
        reconciler.settle_until_stable()
        binding = {decision.id for decision in entries.decisions(then, _BINDING)}
        for decision in entries.decisions(now, _BINDING):
            if decision.id not in binding:
                then.add(decision)


def _erase_again(
    now: ReadTransaction, then: WriteTransaction, reconciler: Reconciler, erasures: list[Event], held: set[str]
) -> None:
    """A record that has only lost words comes back as it is now."""
    record_id, stored = erasures[0].record, [event.payload or {} for event in erasures]
    erased, old = {id for one in stored for id in one["events"]}, then.records.get(record_id)
    touched = held & erased
    is_whole = any(one["whole"] or one.get("was_whole") for one in stored)
    if old and touched and is_whole:
        _erase_or_replace(now, then, old, Fate(stored[-1]["fate"]))
        if old.kind is RecordKind.FACT:
            reconciler.touch_related(old)
    elif old and touched:
        _erase_quotes(then, record_id, touched)
    # A later backup may have the events that this one lacks.
    then.note_erased(record_id, sorted(erased), is_whole, Fate(stored[-1]["fate"]))


def _erase_or_replace(now: ReadTransaction, then: WriteTransaction, old: Record, fate: Fate) -> None:
    current = None if kinds.is_derived(old.kind) else now.records.get(old.id)  # the backup may lack its sources
    if old.kind is RecordKind.FACT and current is None and fate is Fate.DELETED and old.id in now.records.tombstones():
        eraser.erase_in(then, old, Erasure(Cause.REPEATED))
    then.erase(old.id, fate=Fate.REWRITTEN if current else fate)
    if current and not then.records.with_key(current.kind, current.key, current.label.visibility):
        then.restore(current, list(now.records.evidence([old.id])[old.id].values()))


def _erase_quotes(then: WriteTransaction, record_id: str, events: set[str]) -> None:
    gone = [item for event, item in then.records.evidence_ever(record_id).items() if event in events]
    then.rewrite_evidence(record_id, lambda item: item._replace(quote=GAP, successor="") if item in gone else item)


def _end_again(now: ReadTransaction, then: WriteTransaction) -> None:
    """Record later deletions of shared events, or they would come back from other devices or an old export."""
    erased = [(event.record, (event.payload or {}).get("shared")) for event in now.erasures_after(0)]
    rewritten = {id for _, gone in erased if gone and gone["fate"] == Fate.REWRITTEN for id in gone["ids"]}
    for record_id, gone in erased:
        ids = [id for id in gone["ids"] if id not in rewritten] if gone else []
        ended = now.shared.voided(ids, everywhere=True) - then.shared.voided(ids, everywhere=True)
        if gone and (absent := ended - then.shared.held(ids)):
            then.note_ended(record_id, sorted(absent), parts.label_of(gone))


def _add_tombstones(now: ReadTransaction, then: WriteTransaction, reconciler: Reconciler) -> None:
    standing, had = now.records.tombstones(), then.records.tombstones()
    added = (event for event in now.erasures_after(0) if event.type == EventType.TOMBSTONE_ADDED)
    new = {event.record: event.payload for event in added if event.record in standing and event.record not in had}
    for tombstone_id, stored in new.items():
        if stored:
            then.add_tombstone(tombstone_id, parts.label_of(stored), stored["digests"])
    if not new:
        return
    forgotten = Matcher({id: standing[id] for id in new}, then.digest_key())
    for record in then.records.all(FACTS):
        is_worded = record.fact.kind not in NAMED_KINDS
        is_forgotten = forgotten.with_key(record.key) or (is_worded and forgotten.restated_by(record.text))
        if is_forgotten and not now.records.get(record.id):
            eraser.erase_in(then, record, Erasure(Cause.REPEATED))
            then.erase(record.id)
            reconciler.touch_related(record)
    # The backup may hold the words in records that the store had let expire before it forgot them.
    plan = erasure_plan.for_tombstones(then, forgotten.stated_words)
    turns = {id: text for id, text in plan.turns.items() if not now.records.get(id)}
    erasure.remove_words(
        then, plan._replace(turns=turns, others=[one for one in plan.others if not now.records.get(one.id)])
    )
