"""Every change that can be made to a workspace, as the events that record it."""

from collections.abc import Mapping, Sequence

from rotulus.core.home import GUARD_STATE
from rotulus.core.store import codec, idempotency, index_entries, ledger, shared_events, workspaces
from rotulus.core.store.backend import Session
from rotulus.core.store.digests import sha256
from rotulus.core.store.ledger import Ledger
from rotulus.core.values.claims import Evidence
from rotulus.core.values.events import EventType, Payload
from rotulus.core.values.records import Label, Record
from rotulus.core.values.shared import Fate, Shared
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Workspace

PURGE_DUE = "purge-due"


class Changes:
    """Appends the events. It checks no permissions: the gate has done that."""

    def __init__(self, session: Session, workspace: Workspace, chain: Ledger) -> None:
        self._session, self._workspace, self._ledger = session, workspace, chain

    def add(self, record: Record, reason: str) -> None:
        self._ledger.append(EventType.RECORD_ADDED, record.id, _version(record, reason))

    def revise(self, record: Record, reason: str, *, reworded: bool) -> None:
        self._ledger.append(EventType.RECORD_REVISED, record.id, _version(record, reason))
        if reworded:
            numbered = "SELECT number FROM records WHERE workspace = ? AND id = ?"
            self._session.run(f"DELETE FROM vectors WHERE record IN ({numbered})", (self._workspace.number, record.id))

    def add_evidence(self, record_id: str, evidence: Evidence) -> None:
        self._ledger.append(EventType.EVIDENCE_ADDED, record_id, {"evidence": codec.evidence_to_json(evidence)})

    def withdraw_evidence(self, record_id: str, events: Sequence[str]) -> None:
        self._ledger.append(EventType.EVIDENCE_WITHDRAWN, record_id, {"events": list(events)})

    def link(self, record_id: str, similar: Mapping[str, float]) -> None:
        self._ledger.append(EventType.LINK_ADDED, record_id, {"similar": dict(similar)})

    def erase(self, record_id: str, events: Sequence[str] | None, *, purge: bool, fate: Fate = Fate.DELETED) -> None:
        """Erase the payloads of these events of a record; with None, those of all its events."""
        history = ledger.of_record(self._session, self._workspace, record_id)
        held = [event for event in history if event.payload and event.type != EventType.PAYLOADS_ERASED]
        gone = [event for event in held if events is None or event.id in events]
        payload = {"events": [event.id for event in gone], "whole": events is None, "fate": fate.value}
        self._ledger.append(EventType.PAYLOADS_ERASED, record_id, payload | shared_events.erasure(gone, fate))
        if events is None:
            self.erase_derived(record_id, purge=False)
        if events is None and fate is not Fate.REWRITTEN:  # a guard's patterns repeat words of its rule
            workspaces.put_local_state(self._session, self._workspace, {f"owner\n{GUARD_STATE}{record_id}": None})
        if purge:
            self._purge_is_due()

    def erase_derived(self, source_id: str, *, purge: bool) -> None:
        """Erase the records derived from this one, whoever may read them. They would otherwise keep its old words."""
        sql = (
            "SELECT r.id FROM mentions m CROSS JOIN records r"
            " WHERE m.workspace = ? AND m.entity = ? AND r.number = m.record ORDER BY m.record"
        )
        for (derived_id,) in self._session.rows(sql, (self._workspace.number, index_entries.derived_from(source_id))):
            self.erase(derived_id, None, purge=purge, fate=Fate.DROPPED)

    def note_erased(self, record_id: str, events: Sequence[str], whole: bool, fate: Fate) -> None:
        """Record the erasure of events that this ledger lacks. `was_whole` is read only by a restore."""
        held = {event.id for event in ledger.of_record(self._session, self._workspace, record_id)}
        if absent := [event for event in events if event not in held]:
            payload = {"events": absent, "whole": False, "was_whole": whole, "fate": fate.value}
            self._ledger.append(EventType.PAYLOADS_ERASED, record_id, payload)

    def note_ended(self, record_id: str, ids: Sequence[str], label: Label) -> None:
        """Record that another copy of the store deleted shared events which this ledger lacks."""
        gone = {"ids": list(ids), "heads": [], "fate": Fate.DELETED.value, "label": list(label)}
        payload = {"events": [], "whole": False, "fate": Fate.DELETED.value, "shared": gone}
        self._ledger.append(EventType.PAYLOADS_ERASED, record_id, payload)

    def add_shared(self, event: Shared, handles: Sequence[str]) -> None:
        self._ledger.append(EventType.SHARED_ADDED, event.record, shared_events.payload(event, handles))

    def add_tombstone(self, record_id: str, label: Label, digests: Payload) -> None:
        payload = {"visibility": label.visibility, "label": label, "digests": digests}
        self._ledger.append(EventType.TOMBSTONE_ADDED, record_id, payload)

    def lift_tombstone(self, record_id: str) -> None:
        self._ledger.append(EventType.TOMBSTONE_LIFTED, record_id, {})

    def put_setting(self, name: str, value: object) -> None:
        self._ledger.append(EventType.SETTING_CHANGED, "", {"name": name, "value": value})

    def finish_run(self, started: Instant) -> None:
        self._ledger.append(EventType.RUN_FINISHED, "", {"started": started})

    def delete_workspace(self) -> None:
        self._ledger.append(EventType.WORKSPACE_DELETED, "", {})
        self._purge_is_due(deletion_digest(self._workspace.name))

    def put_vectors(self, model: str, vectors: Mapping[int, bytes]) -> None:
        self._session.put_vectors(self._workspace.number, model, vectors)

    def keep_vectors_of(self, model: str) -> None:
        self._session.run("DELETE FROM vectors WHERE workspace = ? AND model <> ?", (self._workspace.number, model))

    def _purge_is_due(self, mark: str = "") -> None:
        idempotency.erase(self._session, self._workspace.number)
        # Noted with the erasure itself, so that a crash before the purge does not leave the text behind for good.
        sql = "INSERT INTO meta VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        self._session.run(sql, (PURGE_DUE, f"{self._ledger.at}{mark}"))


def deletion_digest(name: str) -> str:
    """A short digest of a deleted workspace's name: enough to recognise a retry, too little to reveal the name."""
    return f" {sha256(name.encode()).hex()[:4]}"


def _version(record: Record, reason: str) -> Payload:
    return {"record": codec.record_to_json(record), "reason": reason}
