"""A server's side of the exchange, with replicas and with peers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rotulus.core import audit
from rotulus.core.access import rules
from rotulus.core.access.egress import Route, Surface
from rotulus.core.engine import ORDINARY_WRITE_SECONDS, Engine
from rotulus.core.values.records import Space
from rotulus.core.values.shared import Shared
from rotulus.core.values.time import HOUR, SECOND
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.sync import wire
from rotulus.sync.exchange import Exchange, Refusal, Transport
from rotulus.sync.merge.parts import canonical, digest
from rotulus.sync.permissions import Sender

PEER = "peer"  # the role of a key that another server replicates with


@dataclass(frozen=True, kw_only=True)
class Pulled:
    events: list[dict[str, Any]]
    next: str  # the cursor to go on from
    until: str  # where this snapshot ends: send it back until `more` is false
    more: bool
    access: str  # changes when what the caller may see does
    restarted: bool  # the cursor was not this ledger's, as after a restore
    workspace: str  # its id
    actor: str
    read_only: bool
    lease_seconds: int


@dataclass(frozen=True, kw_only=True)
class Pushed:
    taken: int
    refused: list[Refusal]


def pull(
    engine: Engine, principal: Principal, workspace: Workspace, after: str, until: str, access: str, personal: bool
) -> Pulled:
    """Events never change, so those up to `until` are one snapshot, however long it takes to fetch them."""
    exchange, reader = _exchange(engine, principal, workspace, personal)
    own_access = _access(exchange, reader)
    if not until:
        with engine.unless_busy(ORDINARY_WRITE_SECONDS):  # what is not signed yet comes with the next pull
            exchange.record_changes(reader)
    with engine.gate.read(reader, workspace) as reading:
        place = reading.shared.place(after)
        start = place if place is not None and access == own_access else 0
        if not until or not start:
            until = reading.shared.cursor(last) if (last := reading.shared.last()) else ""
        end = reading.shared.place(until) or 0
    batch = next(exchange.batches(start, reader=reader, until=end, echo=True), None) if end > start else None
    with engine.gate.read(reader, workspace) as reading:
        following = reading.shared.cursor(batch.last) if batch else after if start else ""
    seconds = int(float(engine.settings.get("sync.lease-hours", workspace.name)) * HOUR)
    seconds = min(seconds, principal.until - engine.clock()) if principal.until else seconds
    return Pulled(
        events=batch.lines if batch else [],
        next=following,
        until=until,
        more=bool(batch and batch.last.number < end),
        access=own_access,
        restarted=place is None,
        workspace=workspace.id,
        actor=principal.actor,
        read_only=principal.read_only or not rules.reaches(principal, workspace.name),
        lease_seconds=seconds // SECOND,
    )


def has_news(
    engine: Engine, principal: Principal, workspace: Workspace, after: str, access: str, personal: bool
) -> bool:
    exchange, reader = _exchange(engine, principal, workspace, personal)
    with engine.unless_busy(ORDINARY_WRITE_SECONDS):
        exchange.record_changes(reader)
    with engine.gate.read(reader, workspace) as reading:
        place, last = reading.shared.place(after), reading.shared.last()
    return access != _access(exchange, reader) or place is None or bool(last and last.number > place)


def changes(engine: Engine, principal: Principal, workspace: Workspace) -> int:
    """A counter of all changes, to know cheaply when to call `has_news`. It counts hidden ones: never reply with it."""
    with engine.gate.read(principal, workspace) as reading:
        return reading.sequence


def push(engine: Engine, principal: Principal, workspace: Workspace, lines: Sequence[Any]) -> Pushed:
    """Each event is authorised by what the key may do now, whoever signed it and whenever."""
    with engine.gate.write(principal, workspace):
        pass  # the gate's own word on whether this key may write here

    def arrived(event: Shared) -> Shared:
        own = f"private:{principal.actor}" if event.visibility == wire.OWN_PRIVATE else event.visibility
        return event._replace(by=principal.actor, visibility=own, secret=event.secret * own.startswith("private:"))

    spaces = frozenset(Space) if principal.operator else frozenset({Space.PERSONAL, Space.COMMUNITY})
    exchange, _ = _exchange(engine, principal, workspace, False)
    intake = exchange.receive(lines, Sender(principal, spaces, is_key=True), arrived=arrived)
    if intake.refused:
        audit.refused(engine, Counter((principal, "push_events", one.code) for one in intake.refused), workspace.name)
    return Pushed(taken=intake.taken, refused=intake.refused)


def _exchange(engine: Engine, principal: Principal, workspace: Workspace, personal: bool) -> tuple[Exchange, Principal]:
    """The exchange, and the principal who reads. A peer also gets entries, but no restricted records."""
    if PEER in principal.roles and rules.reaches(principal, workspace.name):
        way = Transport("key", Route(Surface.REPLICATION), entries=True, to_members=True)
        return Exchange(engine, workspace, way), principal._replace(cleared=True)
    way = Transport("key", Route(Surface.REPLICATION, personal=personal), None, to_members=True)
    return Exchange(engine, workspace, way), principal


def _access(exchange: Exchange, reader: Principal) -> str:
    seen = rules.visibilities(reader, exchange.workspace.name)
    return digest(exchange.stamp, reader.actor, canonical(None if seen is None else sorted(seen)))
