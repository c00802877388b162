"""What every transport does: make events of local changes, choose which may leave, and merge those that arrive."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from rotulus.core import log, set_aside, workspaces
from rotulus.core.access import egress
from rotulus.core.access.egress import Route, Terms
from rotulus.core.access.signing import Signer
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import OWNER, Engine
from rotulus.core.erase import eraser
from rotulus.core.home import database_url
from rotulus.core.settings import spaces
from rotulus.core.values import kinds
from rotulus.core.values.documents import EXTRACT, FINISH
from rotulus.core.values.entries import BY_PASSPORT, EntryDetail, Form
from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.values.events import Payload
from rotulus.core.values.records import PROJECT, Filter, Period, Record, RecordKind, Ruling, State
from rotulus.core.values.shared import ENDING, FORGETTING, VERDICT, WORDING, Shared
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts import publishing
from rotulus.facts.code.checkout import Checkout
from rotulus.sync import permissions, wire
from rotulus.sync.merge import fold, parts, sealing
from rotulus.sync.merge.apply import EarlierVersions
from rotulus.sync.merge.merger import Merger
from rotulus.sync.merge.parts import canonical, digest
from rotulus.sync.permissions import Sender

BATCH_EVENTS_MAX = 500
BATCH_BYTES = 3 << 20  # a batch ends once it is past this
FOR_EVERYONE = frozenset({PROJECT.visibility})


class Transport(NamedTuple):
    """A channel by which events come and go: git, a file, a server or a peer."""

    name: str  # noted with what came by it, so that it is not sent back
    route: Route
    visibilities: frozenset[str] | None = FOR_EVERYONE  # those that it carries; None for all but entries
    entries: bool = False
    relays_leased: bool = False
    takes_expired: bool = False  # what this store let expire may come back
    own_only: bool = False  # no one else reads what it carries
    to_members: bool = False  # keys of this store read it, so a fact that the gate withholds does not go


class Batch(NamedTuple):
    lines: list[Payload]
    events: list[Shared]  # one for each line
    last: Shared  # the last event that was looked at, whether it goes or not


@dataclass(frozen=True, kw_only=True)
class Refusal:
    id: str
    code: str
    message: str


class Received(NamedTuple):
    taken: int
    refused: list[Refusal]


class Exchange:
    """One workspace's side of one transport."""

    def __init__(
        self, engine: Engine, workspace: Workspace, transport: Transport, name: Callable[[], str] = str
    ) -> None:
        """`name` gives the name by which others know this store's owner."""
        self.engine, self.workspace, self.transport, self._name = engine, workspace, transport, name
        self._terms: Terms = spaces.terms(engine, workspace.name)
        carried = [transport.route, sorted(transport.visibilities or ()), transport.entries]
        # What was passed over under other terms must be looked at again.
        self.stamp = digest(canonical([*carried, [policy.replicates for policy in self._terms.policies.values()]]))[:12]
        self._root = next(iter(workspaces.folders(engine, OWNER, workspace)), None)
        self._state_key = f"shared:stated:{self.stamp}"

    def record_changes(self, reader: Principal = OWNER) -> None:
        """Make events of what has changed here. It writes nothing if nothing has."""
        state_key = self._state_key_for(reader)
        with self.engine.gate.read(OWNER, self.workspace) as reading:
            if reading.local_state(state_key).get(state_key) == str(reading.sequence):
                return
        is_done = False
        while not is_done:
            with self.engine.gate.write(OWNER, self.workspace) as writing:
                is_done = self._merger(writing, writing).record_changes(
                    state_key, partial(self._may_leave, writing, reader), to_the_end=False
                )
            self.engine.progress("Signing what has changed", 0, 0)

    def batches(self, after: int, *, reader: Principal = OWNER, until: int = 0, echo: bool = False) -> Iterator[Batch]:
        """Batches of the events after `after` that may leave. Those that came by this transport need `echo`."""
        while True:
            with self.engine.gate.read(reader, self.workspace) as reading:
                found = reading.shared.after(after, but_via="" if echo else self.transport.name, until=until)
                events = list(_within_bytes(islice(found, BATCH_EVENTS_MAX)))
                if not events:
                    return
                batch, declassified = self._batch(reading, events)
            if declassified:  # the use of a one-shot declassification is recorded before anything is sent
                with self.engine.gate.write(OWNER, self.workspace) as writing:
                    batch, _ = self._batch(writing.narrowed(reader._replace(read_only=False)), events)
            yield batch
            after = batch.last.number

    def of_record(self, record_id: str) -> list[tuple[Shared, Payload]]:
        """A record's events that may leave, with those of a document's chunks."""
        with self.engine.gate.read(OWNER, self.workspace) as reading:
            ids = [
                record_id,
                *(chunk.id for chunk in reading.records.all(Filter(kinds=(RecordKind.CHUNK,), parent=record_id))),
            ]
            events = [event.id for id in ids for event in reading.shared.of_record(id)]
        return self.packed(events)

    def packed(self, ids: Sequence[str]) -> list[tuple[Shared, Payload]]:
        with self.engine.gate.write(OWNER, self.workspace) as writing:
            events = writing.shared.with_ids(ids)
            batch = self._batch(writing, events)[0] if events else None
        return list(zip(batch.events, batch.lines, strict=True)) if batch else []

    def receive(
        self,
        lines: Sequence[Any],
        sender: Sender,
        *,
        arrived: Callable[[Shared], Shared] = lambda event: event,
        then: Callable[[WriteTransaction], None] | None = None,
        earlier: EarlierVersions | None = None,
    ) -> Received:
        """Merge one batch, and call `then` in the same transaction. A refused event does not block the others."""
        events, refused = self._read(lines, arrived)
        if not events and then is None:
            return Received(0, refused)
        if events:
            self.record_changes(sender.principal if sender.is_key else OWNER)
        actor = sender.principal.actor if sender.is_key else OWNER.actor

        def merge(some: Sequence[Shared]) -> tuple[list[Shared], list[Refusal]]:
            with self.engine.gate.write(OWNER._replace(actor=actor), self.workspace) as writing:
                merged = self._take(writing, some, sender, earlier or {}) if some else ([], [])
                if then and len(some) == len(events):
                    then(writing)
                return merged

        done, failed = set_aside.in_halves(events, merge)
        if then and (failed or len(done) > 1):
            with self.engine.gate.write(OWNER._replace(actor=actor), self.workspace) as writing:
                then(writing)
        taken = [event for some, _ in done for event in some]
        refused += [refusal for _, some in done for refusal in some]
        refused += [_unmerged(event, error) for event, error in failed]
        if any(event.kind in (FORGETTING, ENDING) for event in taken):
            eraser.purge(self.engine, may_wait=bool(database_url()))
        return Received(len(taken), refused)

    def drop(self, chosen: Callable[[WriteTransaction], Iterable[Shared]]) -> None:
        with self.engine.gate.write(OWNER, self.workspace) as writing:
            self._updated_merger(writing, writing, OWNER).drop(list(chosen(writing)))
        self.engine.gate.purge()

    def _take(
        self, writing: WriteTransaction, events: Sequence[Shared], sender: Sender, earlier: EarlierVersions
    ) -> tuple[list[Shared], list[Refusal]]:
        refused = list[Refusal]()
        visible = writing.narrowed(sender.principal).with_withheld() if sender.is_key else writing
        merger, allowed = self._updated_merger(writing, visible, sender.principal if sender.is_key else OWNER), []
        sender = sender._replace(own_device=Signer(writing.device_seed()).did)
        for event in events:
            try:
                event = _with_key(writing, event)
                permissions.check(writing, merger, sender, event)
            except (Refused, InvalidInput) as error:
                refused.append(Refusal(id=event.id, code=error.code, message=str(error)))
            else:
                allowed.append(event)
        merger.use_earlier_versions(earlier)
        taken = merger.take(allowed, expired_too=self.transport.takes_expired)
        for record in filter(None, (merger.record_of(event) for event in taken if event.kind == RecordKind.DOCUMENT)):
            if (job := _job_of(record)) == FINISH or (job and self.transport.route.surface is egress.Surface.EXPORT):
                writing.queue(job, record.id, {})  # its sender may never finish it
        if not any(event.kind in (FORGETTING, ENDING) for event in taken):  # which can leave more to be stated
            merger.mark_recorded(self._state_key_for(sender.principal if sender.is_key else OWNER))
        return taken, refused

    def _read(self, lines: Sequence[Any], arrived: Callable[[Shared], Shared]) -> tuple[list[Shared], list[Refusal]]:
        """Parse and check the lines. A known event is skipped, unless it may bring private quotes."""
        ids, events, refused = [wire.id_in(line) for line in lines], list[Shared](), list[Refusal]()
        with self.engine.gate.read(OWNER, self.workspace) as reading:
            held, voided = reading.shared.held(ids), reading.shared.voided(ids, everywhere=self.transport.takes_expired)
        for own_id, line in zip(ids, lines, strict=True):
            if own_id in voided or (own_id in held and "secret" not in line):
                continue
            try:
                event = wire.checked(wire.signed(line))
            except InvalidInput as error:
                refused.append(Refusal(id=own_id, code=error.code, message=str(error)))
            else:
                events.append(arrived(event._replace(via=self.transport.name)))
        return events, refused

    def _state_key_for(self, reader: Principal) -> str:
        """The key of the saved position. It names the reader if personal records may leave, as those differ."""
        return f"{self._state_key}:{reader.actor}" if self.transport.route.personal else self._state_key

    def _updated_merger(self, writing: WriteTransaction, visible: ReadTransaction, reader: Principal) -> Merger:
        merger = self._merger(writing, visible)
        merger.record_changes(self._state_key_for(reader), partial(self._may_leave, writing, reader))
        return merger

    def _merger(self, writing: WriteTransaction, visible: ReadTransaction) -> Merger:
        def name(actor: str) -> str:
            return (self._name() or actor) if actor in ("", OWNER.actor) else actor

        return Merger(writing, Signer(writing.device_seed()), name, visible)

    def _may_leave(self, writing: WriteTransaction, reader: Principal, records: Sequence[Record]) -> list[Record]:
        asking = writing.narrowed(reader) if self.transport.route.personal else writing
        if self.transport.route.surface is not egress.Surface.EXPORT:  # or both sides would fetch it
            records = [record for record in records if _job_of(record) != EXTRACT]
        return egress.preview(asking, self._carried(writing, records), self.transport.route, self._terms).allowed

    def _carried(self, reading: ReadTransaction, records: Iterable[Record]) -> list[Record]:
        """The records that this transport carries. A held fact goes only to its own user, or to those who have it."""
        carried, route = list(filter(self.carries, records)), self.transport.route
        if route.personal and (self.transport.own_only or route.surface is egress.Surface.EXPORT):
            return carried
        facts = [record for record in carried if record.kind is RecordKind.FACT]
        tested = publishing.tested(reading, facts, Checkout(self._root))
        unshared = (one for one in tested if one.fact.held or (self.transport.to_members and one.fact.private_to))
        held = {fact.id for fact in unshared if not self._was_shared(reading, fact)}
        return [record for record in carried if record.id not in held]

    def _was_shared(self, reading: ReadTransaction, fact: Record) -> bool:
        """Whether it came by this transport or was once approved, so that its rejection must go too."""
        for event in reading.shared.of_record(fact.id):
            verdict = event.body.get("parts", {}).get(VERDICT)
            if event.via == self.transport.name or (verdict and verdict[0] == Ruling.APPROVED):
                return True
        return False

    def carries(self, record: Record) -> bool:
        transport, visibility = self.transport, record.label.visibility
        if kinds.is_local(record.kind):
            return False
        if record.kind is RecordKind.ENTRY:
            is_whole_store = transport.route.personal and transport.route.surface is egress.Surface.EXPORT
            forms = (Form.ENTRY, Form.FACT, Form.POLICY) if is_whole_store else (Form.ENTRY, Form.FACT)
            return transport.entries and record.entry.form in forms
        if (
            record.kind is RecordKind.FACT
            and not transport.route.personal
            and (record.fact.unmerged or parts.names_a_home(record))
        ):
            return False
        return visibility != BY_PASSPORT and (transport.visibilities is None or visibility in transport.visibilities)

    def _batch(self, reading: ReadTransaction, events: list[Shared]) -> tuple[Batch, bool]:
        """Pack the events that may leave, both by their record's current label and by their own."""
        last, transport = events[-1], self.transport
        reading = reading.with_withheld()  # or a held fact's events would pass for those of no record
        events = self._with_held_back(reading, events)
        held = {id: reading.records.get(id) for id in {event.record for event in events}}
        now = {event.id: held[event.record] or _placeholder_record(event) for event in events}
        then = {event.id: _as_labelled(now[event.id], event) for event in events}
        asked = {(record.id, record.label): record for record in (*now.values(), *then.values())}
        carried = self._carried(reading, asked.values())
        decide = egress.release if isinstance(reading, WriteTransaction) else egress.preview
        decision = decide(reading, carried, transport.route, self._terms)  # type: ignore[arg-type]
        allowed = {(record.id, record.label) for record in decision.allowed}
        going = [e for e in events if all((r.id, r.label) in allowed for r in (now[e.id], then[e.id]))]
        evidence = reading.records.evidence(list({event.record for event in going if "evidence" in event.body}))
        packed = (
            fold.packed(event, list(evidence.get(event.record, {}).values()), private=self._is_own(event))
            for event in going
        )
        return Batch(list(map(wire.encode, packed)), going, last), bool(decision.declassified)

    def _with_held_back(self, reading: ReadTransaction, events: list[Shared]) -> list[Shared]:
        """A verdict can let a record out of quarantine, and then its earlier events must go too.

        Further evidence does the same for a candidate that was withheld from members.
        """
        ruled = {event.record for event in events if VERDICT in event.body.get("parts", ())}
        if self.transport.to_members:
            ruled |= {e.record for e in events if "evidence" in e.body and WORDING not in e.body.get("parts", ())}
        earlier = [one for id in sorted(ruled) for one in reading.shared.of_record(id) if one.number < events[0].number]
        events = [event for event in (*earlier, *events) if self.transport.relays_leased or not event.leased]
        return [event for event in events if self.transport.route.personal or not parts.names_a_home(event.body)]

    def _is_own(self, event: Shared) -> bool:
        """Whether its private quotes go. On a server, others read what is not private."""
        if event.kind == FORGETTING:  # the key of its digests goes only where all else of the store does
            return self.transport.own_only and self.transport.route.surface is egress.Surface.EXPORT
        return self.transport.route.personal and (self.transport.own_only or event.visibility.startswith("private:"))


def _unmerged(event: Shared, error: Exception) -> Refusal:
    if isinstance(error, NotFound):  # the workspace has gone
        raise error
    message = f"The event {event.id} cannot be merged. {log.cause(error)}"
    return Refusal(id=event.id, code=InvalidInput.code, message=message)


def _with_key(reading: ReadTransaction, event: Shared) -> Shared:
    """A `forget` event, with the key of its digests if it brought one or this store holds an event that gives it."""
    if "sealed" not in event.body:
        return event
    sealed = event.body["sealed"]
    key = event.secret if sealing.opened(sealed, event.secret) else ""
    key = key or sealing.key_from(sealed, reading.shared.with_ids(list(sealed["keys"])))
    if key:
        wire.check_digests(sealing.opened(sealed, key))
    return event._replace(secret=key)


def _job_of(record: Record) -> str:
    """The kind of job that an unfinished document waits for."""
    waits_for = record.document.waits_for if record.kind is RecordKind.DOCUMENT else ""
    return waits_for if waits_for in (EXTRACT, FINISH) else ""


def _within_bytes(events: Iterable[Shared]) -> Iterator[Shared]:
    size = 0
    for event in events:
        yield event
        size += len(json.dumps(event.body))
        if size > BATCH_BYTES:
            return


def _as_labelled(record: Record, event: Shared) -> Record:
    return record._replace(label=parts.label_of(event.body)._replace(visibility=event.visibility))


def _placeholder_record(event: Shared) -> Record:
    """A placeholder for the egress check of an event with no record: a `forget`, or one that came early."""
    kind = RecordKind.ENTRY if event.visibility == BY_PASSPORT else RecordKind.CHUNK
    author = event.by if event.via else OWNER.actor
    rest = (PROJECT, State.ACTIVE, author, (Period(0),), 0, EntryDetail(Form.FACT, event.kind, {}))
    return _as_labelled(Record(event.record, kind, "", "", *rest), event)
