"""One transaction on one workspace, as one principal may read and change it."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from rotulus.core.access import rules
from rotulus.core.store import browse as fact_groups
from rotulus.core.store import codec, ledger, shared_events, workspaces
from rotulus.core.store import memories as group_keys
from rotulus.core.store.backend import Session
from rotulus.core.store.codec import evidence_from_json, evidence_to_json, record_from_json, record_to_json
from rotulus.core.store.index import Entry, Index
from rotulus.core.store.index_entries import FIRST_PLACE, KIND, SEAT_BITS, SPEAKER, seat
from rotulus.core.store.ledger import Ledger
from rotulus.core.store.pages import Heading, Pages
from rotulus.core.store.records import Records
from rotulus.core.store.scope import Scope
from rotulus.core.values.claims import Evidence
from rotulus.core.values.errors import NotFound
from rotulus.core.values.events import Event, EventType, Payload
from rotulus.core.values.records import Label, Record
from rotulus.core.values.shared import SYNC_CURSOR, Fate, Lease, Shared
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal, Workspace

if TYPE_CHECKING:
    from rotulus.core.values.jobs import Job

__all__ = [
    "FIRST_PLACE",
    "KIND",
    "SEAT_BITS",
    "SPEAKER",
    "Entry",
    "Heading",
    "ReadTransaction",
    "WriteTransaction",
    "group_keys",
]
__all__ += ["evidence_from_json", "evidence_to_json", "fact_groups", "record_from_json", "record_to_json"]

_CHANGES = (EventType.RECORD_ADDED, EventType.RECORD_REVISED, EventType.EVIDENCE_ADDED, EventType.EVIDENCE_WITHDRAWN)

HELD = "held "


def seat_of(record: Record) -> int:
    """Its place in the index, where a conversation's turns have consecutive numbers."""
    return seat({"id": record.id, "label": record.label, "parent": record.parent, "position": record.position})


class ReadTransaction:
    """Every query made through this carries the reader's rule."""

    def __init__(
        self, session: Session, principal: Principal, workspace: Workspace, leased: bool = True, withheld: bool = False
    ) -> None:
        """If `leased` is False, records that a replica has only from its server are hidden."""
        self._session, self._leased, self._withheld = session, leased, withheld
        self.principal, self.workspace = principal, workspace
        actor = None if withheld else rules.reader_name(principal, workspace.name)
        scope = Scope(workspace, rules.visibilities(principal, workspace.name), leased, actor)
        self.shared = shared_events.SharedEvents(session, scope)
        self.records, self.index, self.pages = Records(session, scope), Index(session, scope), Pages(session, scope)
        self.memories, self.browsing = group_keys.Memories(session, scope), fact_groups.BrowseQueries(session, scope)

    def local_state(self, prefix: str, *, of_owner: bool = False) -> dict[str, str]:
        """This principal's saved progress under a key prefix, such as positions in transcripts; or the owner's."""
        mine = f"{(rules.OWNER if of_owner else self.principal).actor}\n"
        found = workspaces.local_state(self._session, self.workspace, mine + prefix)
        return {name.removeprefix(mine): value for name, value in found.items()}

    def cleared(self) -> Self:
        """The same transaction, with access to entries too. It is for the store's own policy checks."""
        if self.principal.operator or self.principal.cleared:
            return self
        return self._as(self.principal._replace(cleared=True))

    def with_withheld(self) -> Self:
        """The same transaction, with other people's unshared facts and private quotes. Never reply from it."""
        return self if self.principal.operator else self._as(self.principal, withheld=True)

    def narrowed(self, principal: Principal) -> Self:
        """The same transaction, limited to what another principal may read and change."""
        rules.require_operator(self.principal, "act as another")
        return self._as(principal)

    def _as(self, principal: Principal, *, withheld: bool = False) -> Self:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        ReadTransaction.__init__(
            other, self._session, principal, self.workspace, self._leased, withheld or self._withheld
        )
        return other

    def erasures_after(self, sequence: int) -> list[Event]:
        rules.require_operator(self.principal, "read all erasures")
        return ledger.after(
            self._session, self.workspace, sequence, (EventType.PAYLOADS_ERASED, EventType.TOMBSTONE_ADDED)
        )

    def is_synced(self) -> bool:
        """Whether this workspace exchanges events with others."""
        cursors = map(codec.loads, self.local_state(SYNC_CURSOR, of_owner=True).values())
        return any(cursor.get("commit") or cursor.get("access") for cursor in cursors)

    def lease(self) -> Lease | None:
        return shared_events.lease(self._session, self.workspace.number)

    @property
    def sequence(self) -> int:
        """How many events the ledger has. It counts hidden ones too, so never put it in a reply."""
        return ledger.length(self._session, self.workspace)

    def setting(self, name: str) -> Any:
        """What the workspace's members have set under this name, in its ledger; None if nothing."""
        found = workspaces.setting(self._session, self.workspace, name)
        return found and codec.loads(found)

    def common(self, name: str) -> Any:
        """What an operator has set under this name for every workspace."""
        from rotulus.core.store import key_values

        return key_values.get(self._session, f"common {name}")

    def created_at(self) -> Instant:
        return workspaces.created_at(self._session, self.workspace)

    def stored_device_seed(self) -> bytes:
        """Empty until a write has needed it."""
        rules.require_operator(self.principal, "use the store's signing key")
        return shared_events.stored_device_seed(self._session)

    def digest_key(self) -> bytes:
        return workspaces.digest_key(self._session, self.workspace)


class WriteTransaction(ReadTransaction):
    """Every change is checked against the record that it touches, as well as the one that it writes."""

    def __init__(self, session: Session, principal: Principal, workspace: Workspace, chain: Ledger) -> None:
        from rotulus.core.store.changes import Changes  # a hook that only reads does not pay for it

        super().__init__(session, principal, workspace)
        self._changes, self._chain = Changes(session, workspace, chain), chain
        self.now: Instant = chain.at
        self.device: str = chain.device

    @property
    def sequence(self) -> int:
        return self._chain.sequence

    def credit(self, actor: str) -> None:
        """Name this actor in the ledger for the changes that follow: a job does them, but the actor caused them."""
        if actor != self.principal.actor:
            rules.require_operator(self.principal, "write for another")
        self._chain.credit(actor)

    def add(self, record: Record, evidence: Sequence[Evidence] = (), reason: str = "") -> Record:
        rules.check_label(self.principal, record.label)
        record = record._replace(author=self.principal.actor, recorded_at=self.now)
        self._changes.add(record, reason)
        self.index.changed()
        for item in evidence:
            self._changes.add_evidence(record.id, item)
        return record

    def revise(self, record: Record, reason: str) -> Record:
        held = self._held(record.id)
        rules.check_label(self.principal, record.label)
        if record.label.classification is not held.label.classification:
            record = record._replace(label=rules.no_lower(record.label, held.label))
        record = record._replace(kind=held.kind, author=held.author, recorded_at=held.recorded_at)
        if record != held:
            self._changes.revise(record, reason, reworded=record.text != held.text)
            if (record.text, record.label, record.detail) != (held.text, held.label, held.detail):
                self._changes.erase_derived(record.id, purge=False)
            self.index.changed()
        return record

    def restore(self, record: Record, evidence: Sequence[Evidence]) -> None:
        """Add a record as another copy of this store has it, with its author and its time."""
        rules.require_operator(self.principal, "restore a record")
        self._changes.add(record, "part of it was forgotten")
        self.change_evidence(record.id, evidence)
        self.index.changed()

    def note_erased(self, record_id: str, events: Sequence[str], whole: bool, fate: Fate) -> None:
        rules.require_operator(self.principal, "restore a record")
        self._changes.note_erased(record_id, events, whole, fate)

    def note_ended(self, record_id: str, ids: Sequence[str], label: Label) -> None:
        rules.require_operator(self.principal, "restore a record")
        self._changes.note_ended(record_id, ids, label)

    def change_evidence(self, record_id: str, add: Sequence[Evidence], withdraw: Sequence[str] = ()) -> None:
        self._held(record_id)
        if withdraw:
            self._changes.withdraw_evidence(record_id, withdraw)
        for item in add:
            self._changes.add_evidence(record_id, item)

    def erase_evidence(self, record_id: str, events: Sequence[str]) -> None:
        """Withdraw the evidence of these events, and erase its quotes from the ledger."""
        self._held(record_id)
        self._changes.erase(record_id, events, purge=True)

    def link(self, record_id: str, similar: Mapping[str, float]) -> None:
        for held in (record_id, *similar):
            self._held(held)
        self._changes.link(record_id, similar)

    def erase(self, record_id: str, *, purge: bool = True, fate: Fate = Fate.DELETED) -> None:
        """Erase one record with its evidence and history. Deleting for a user goes through `core.erase.eraser`."""
        self._held(record_id)
        self._changes.erase(record_id, None, purge=purge, fate=fate)
        self.index.changed()

    def reword(self, record: Record) -> None:
        """Keep this version of a record and its evidence, and erase every version before it."""
        self._held(record.id)
        evidence = self.records.evidence([record.id])[record.id].values()
        self.erase(record.id, fate=Fate.REWRITTEN)
        self._changes.add(record, "part of it was forgotten")
        for item in evidence:
            self._changes.add_evidence(record.id, item)

    def rewrite_versions(
        self, record_id: str, rewrite: Callable[[Record], Record], rewrite_reason: Callable[[str], str] = str
    ) -> None:
        """Erase every version of a record that has no evidence, and keep what `rewrite` makes of each."""
        versions = [
            (rewrite(codec.record_from_json(event.payload["record"])), rewrite_reason(event.payload["reason"]))
            for event in self.records.events(record_id)
            if event.payload and event.type in (EventType.RECORD_ADDED, EventType.RECORD_REVISED)
        ]
        self.erase(record_id, fate=Fate.REWRITTEN)
        self._changes.add(*versions[0])
        for version in versions[1:]:
            self._changes.revise(*version, reworded=False)

    def rewrite_evidence(self, record_id: str, rewrite: Callable[[Evidence], Evidence]) -> None:
        """Erase the evidence that `rewrite` changes, withdrawn or not, and keep its new form where it stood."""
        standing = self.records.evidence([record_id])[record_id]
        ever = self.records.evidence_ever(record_id)
        if changed := [event for event, item in ever.items() if rewrite(item) != item]:
            self._changes.erase(record_id, changed, purge=True)
            self.change_evidence(record_id, [rewrite(standing[event]) for event in changed if event in standing])

    def add_tombstone(self, tombstone_id: str, label: Label, digests: Payload) -> None:
        """Store the digests by which a forgotten record is recognised if it is stated again."""
        rules.check_label(self.principal, label)
        self._changes.add_tombstone(tombstone_id, label, digests)

    def lift_tombstone(self, record_id: str) -> None:
        if record_id in self.records.tombstones():
            self._changes.lift_tombstone(record_id)

    def put_vectors(self, model: str, vectors: Mapping[int, tuple[str, bytes]]) -> None:
        """Keep each (text, vector), by record number, unless the record has changed or gone in the meantime."""
        held = self.records.numbered(list(vectors))
        self._changes.put_vectors(
            model, {n: vectors[n][1] for n, record in held.items() if record.text == vectors[n][0]}
        )

    def keep_vectors_of(self, model: str) -> None:
        """Delete the vectors of every other model."""
        self._changes.keep_vectors_of(model)

    def put_local_state(self, values: Mapping[str, str | None], *, of_owner: bool = False) -> None:
        if of_owner:
            rules.require_operator(self.principal, "change the owner's local state")
        actor = (rules.OWNER if of_owner else self.principal).actor
        mine = {f"{actor}\n{name}": value for name, value in values.items()}
        workspaces.put_local_state(self._session, self.workspace, mine)

    def queue(self, kind: str, key: str, body: Mapping[str, object]) -> None:
        """Queue a job in this transaction, so that a crash cannot keep the changes and lose the job."""
        from rotulus.core.store import jobs

        jobs.put(self._session, self.workspace, kind, key, body, self.now, self.now)

    def take(self, job: "Job") -> bool:
        """Finish a job in this transaction, so that it is done once. False if another worker has done it."""
        from rotulus.core.store import jobs

        rules.require_operator(self.principal, "work on the queue")
        return jobs.take(self._session, job)

    def hold(self, name: str, value: str | None) -> None:
        """Leave something for a job, in the owner's local state under the prefix HELD. None removes it."""
        workspaces.put_local_state(self._session, self.workspace, {f"{rules.OWNER.actor}\n{HELD}{name}": value})

    def put_lease(self, lease: Lease | None) -> None:
        rules.require_operator(self.principal, "change a replica's lease")
        workspaces.put_local_state(self._session, self.workspace, {shared_events.LEASE: lease and codec.dumps(lease)})

    def add_shared(self, event: Shared, handles: Sequence[str]) -> None:
        """Store a shared event. `handles` are its lookup keys."""
        self._require_merging()
        self._changes.add_shared(event, handles)

    def erase_shared(self, record_id: str, ids: Sequence[str], *, purge: bool = False) -> None:
        """Erase these shared events, and leave their record as it is."""
        self._require_merging()
        added = (
            e for e in ledger.of_record(self._session, self.workspace, record_id) if e.type == EventType.SHARED_ADDED
        )
        gone = [event.id for event in added if event.payload and event.payload["id"] in ids]
        self._changes.erase(record_id, gone, purge=purge, fate=Fate.DROPPED)

    def changed_between(self, first: int, last: int) -> list[str]:
        """The ids of the records that these events of the ledger have changed."""
        self._require_merging()
        return ledger.records_between(self._session, self.workspace, first, last, _CHANGES)

    def last_actor(self, record_id: str) -> str:
        self._require_merging()
        return ledger.last_actor(self._session, self.workspace, record_id, _CHANGES)

    def is_unused(self, record_id: str) -> bool:
        """Whether a new record can have this id."""
        self._require_merging()
        history = ledger.of_record(self._session, self.workspace, record_id)
        return not any(event.payload and event.type != EventType.PAYLOADS_ERASED for event in history)

    def device_seed(self) -> bytes:
        self._require_merging()
        return shared_events.device_seed(self._session)

    def put_setting(self, name: str, value: object) -> None:
        """Store a setting: any JSON, which the caller has screened. None removes it."""
        if value != self.setting(name):
            self._changes.put_setting(name, value)

    def finish_run(self, started: Instant) -> None:
        self._changes.finish_run(started)

    def delete_workspace(self) -> None:
        rules.require_operator(self.principal, "delete a workspace")
        self._changes.delete_workspace()

    def _require_merging(self) -> None:
        rules.require_operator(self.principal, "merge shared events")

    def _held(self, record_id: str) -> Record:
        if held := self.records.get(record_id):
            return held
        raise NotFound(f"There is no record {record_id}.", hint="`rotulus facts --all` lists the ids.")
