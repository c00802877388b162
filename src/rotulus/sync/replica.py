"""A project's replica of its server's workspace. It answers offline, and its own events wait in an outbox.

The outbox is the ledger itself, from the last event that the server has answered for.
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rotulus.core import leases
from rotulus.core.access.egress import Route, Surface
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.engine import OWNER, Engine
from rotulus.core.server_client import Server
from rotulus.core.values.errors import NotFound, Refused, RotulusError, Unauthenticated, Unreachable
from rotulus.core.values.events import Payload
from rotulus.core.values.records import FACTS, Space
from rotulus.core.values.shared import SYNC_CURSOR, Lease, Shared
from rotulus.core.values.time import SECOND, to_datetime
from rotulus.core.workspaces import Project
from rotulus.sync import cursors, team, views, wire
from rotulus.sync.exchange import Batch, Exchange, Refusal, Transport
from rotulus.sync.permissions import Sender

WAY = "server"
WAIT_SECONDS = 10  # for news. A server that is told to stop waits as long
FAILURES_MAX = 5  # of one event that the server fails on, before it is a dead letter
DEAD = "sync:dead:"
_PASSING = ("unreachable", "store", "too_often", "too_slow")  # codes that say nothing about what was sent
_SERVER = Sender(OWNER, frozenset(Space))


class Replica:
    def __init__(self, engine: Engine, project: Project, server: Server, *, personal: bool = False) -> None:
        self._engine, self._project, self._workspace, self._server = engine, project, project.workspace, server
        self._transport = Transport(WAY, Route(Surface.REPLICATION, personal=personal), None)
        self._exchange = Exchange(engine, project.workspace, self._transport, team.own_name(engine, project))
        self.name = note_name(server, personal)

    def run(self, *, send: bool = True, seconds: float | None = None) -> views.Outcome:
        """Pull, then push. With `seconds`, a long pull stops at about that time, and goes on with the next run."""
        try:
            taken, refused, may_send = self._pull(None if seconds is None else time.monotonic() + seconds)
            sent, turned_away = self._push() if send and may_send else (0, [])
        except RotulusError as error:
            if isinstance(error, NotFound):
                hint = "If it has another name there: `rotulus config set server.workspace NAME --project .`"
                message = f"Your key reaches no workspace {self._server.workspace!r} at {self._server.url}."
                error = NotFound(message, hint=hint)
            if isinstance(error, NotFound | Unauthenticated | Refused):
                self._shut_out(error)
            self._write(cursors.failed(self._note(), error, self._engine.clock()))
            raise error from None
        self._write(cursors.succeeded(self._engine.clock()))
        told = ("Your key may only read, so your changes stay here.",) if self._note().get("read_only") else ()
        counts: dict[str, Any] = {"sent": sent, "received": taken, "refused": (*refused, *turned_away)}
        return views.Outcome(way=WAY, where=self._server.url, notes=told, **counts)

    def wait(self) -> bool:
        """Wait until the server has changes for this replica, or for some seconds. True if it has."""
        note = self._note()
        asked = {
            "after": note.get("cursor", ""),
            "access": note.get("access", ""),
            "personal": self._transport.route.personal,
        }
        return bool(self._server.call("GET", "/sync/news", asked | {"seconds": WAIT_SECONDS})["news"])

    def dry_run(self) -> views.Outcome:
        return views.Outcome(way=WAY, where=self._server.url, outgoing=self.status().pending)

    def status(self) -> views.Status:
        note = self._note()
        with self._engine.rehearsal() as rehearsal:
            exchange = Exchange(rehearsal, self._workspace, self._transport, team.own_name(rehearsal, self._project))
            exchange.record_changes()
            going = [one for batch in exchange.batches(self._sent(note)) for one in views.outgoing(exchange, batch)]
        with self._engine.gate.read(OWNER, self._workspace) as reading:
            lease, reasons = reading.lease(), reading.local_state(DEAD)
            dead = [
                views.DeadLetter(
                    id=event.id,
                    change=views.change_of(event),
                    text=record.text if (record := reading.records.get(event.record)) else "",
                    reason=reasons[DEAD + event.id],
                )
                for event in reading.shared.with_ids([name.removeprefix(DEAD) for name in reasons])
            ]
        closed = leases.describe(lease, self._engine.clock())
        return views.Status(
            way=WAY,
            where=self._server.url,
            synced_at=cursors.moment(note, "at"),
            pending=tuple(going),
            error=note.get("error", ""),
            retry_at=cursors.moment(note, "retry"),
            lease_until=to_datetime(lease.until) if lease and not closed else None,
            closed=closed,
            dead=tuple(dead),
        )

    def retry_dead(self) -> views.Outcome:
        self.run()
        pairs = self._exchange.packed(self._dead_ids())
        refused = self._send([line for _, line in pairs], last_try=True)
        gone = set(self._dead_ids()) - {one.id for one in refused}
        with self._engine.gate.write(OWNER, self._workspace) as writing:
            writing.put_local_state(dict.fromkeys(DEAD + id for id in gone) | {DEAD + r.id: r.message for r in refused})
        return views.Outcome(way=WAY, where=self._server.url, sent=len(pairs) - len(refused), refused=tuple(refused))

    def discard_dead(self) -> int:
        """Undo here what the server has refused, and count it."""
        ids = self._dead_ids()

        def chosen(writing: WriteTransaction) -> list[Shared]:
            writing.put_local_state(dict.fromkeys(DEAD + id for id in ids))
            cursors.put(writing, self.name, {"cursor": ""})  # what they had erased comes back from the server
            return writing.shared.with_ids(ids)

        self._exchange.drop(chosen)
        return len(ids)

    def _pull(self, deadline: float | None) -> tuple[int, list[Refusal], bool]:
        taken, refused, until = 0, list[Refusal](), ""
        while True:
            note = self._note()
            asked = {"after": note.get("cursor", ""), "until": until, "access": note.get("access", "")}
            page = self._post(
                "/sync/pull", asked | {"personal": self._transport.route.personal, "create": "workspace" not in note}
            )
            self._follow_access(note, page)
            intake = self._exchange.receive(page["events"], _SERVER, arrived=_arrived(page), then=self._noted(page))
            taken, until = taken + intake.taken, page["until"]
            refused += intake.refused
            self._engine.progress("Pulling", taken, 0)
            if not page["more"] or (deadline and time.monotonic() > deadline):
                return taken, refused, not page["more"] and not page["read_only"]

    def _noted(self, page: Payload) -> Callable[[WriteTransaction], None]:
        def note(writing: WriteTransaction) -> None:
            known = {name: page[name] for name in ("access", "workspace", "read_only")}
            cursors.put(writing, self.name, known | {"cursor": page["next"]})
            if not page["more"]:
                writing.put_lease(Lease(self._engine.clock() + page["lease_seconds"] * SECOND))
            elif writing.lease() is None:
                writing.put_lease(Lease(0, "Its first copy is not complete yet."))

        return note

    def _follow_access(self, note: Payload, page: Payload) -> None:
        """The server starts again from its first event whenever anything here has changed."""
        if not note.get("access"):
            return
        if page["workspace"] != note["workspace"]:
            self._close("Its workspace there was deleted.")
        elif page["access"] != note["access"]:
            self._close("What your key may see has changed.")
        if page["restarted"] and page["workspace"] == note["workspace"]:
            # It was restored from an older copy, and may lack what it had acknowledged or handed out.
            self._write({"sent": 0, "restored": True})

    def _shut_out(self, error: RotulusError) -> None:
        if self._note().get("access"):
            self._close(f"The server turns this replica away: {error.message}")

    def _close(self, reason: str) -> None:
        """End the lease. Reads are blocked first, since erasing can take long."""
        with self._engine.gate.write(OWNER, self._workspace) as writing:
            writing.put_lease(Lease(0, reason))
        _drop_leased(self._exchange, self._sent(self._note()), self._dead_ids())
        for personal in (False, True):
            cursors.write(
                self._engine, self._workspace, note_name(self._server, personal), {"cursor": "", "access": ""}
            )

    def _push(self) -> tuple[int, list[Refusal]]:
        self._exchange.record_changes()
        note, sent, refused = self._note(), 0, list[Refusal]()
        for batch in self._outbox(note):
            turned_away = self._send(batch.lines, last_try=note.get("faults", 0) + 1 >= FAILURES_MAX)
            with self._engine.gate.write(OWNER, self._workspace) as writing:
                writing.put_local_state({DEAD + one.id: one.message for one in turned_away})
                cursors.put(writing, self.name, {"sent": batch.last.number, "stamp": self._exchange.stamp, "faults": 0})
            sent += len(batch.lines) - len(turned_away)
            refused += turned_away
        if note.get("restored"):
            self._write({"restored": False})
        return sent, refused

    def _outbox(self, note: Payload) -> Iterator[Batch]:
        """A server that was restored also gets back what came from it, since its author may never connect again."""
        if not note.get("restored"):
            return self._exchange.batches(self._sent(note))
        everything = Exchange(self._engine, self._workspace, self._transport._replace(relays_leased=True))
        return everything.batches(self._sent(note), echo=True)

    def _send(self, lines: Sequence[Payload], *, last_try: bool) -> list[Refusal]:
        """Send events. A batch that the server refuses is halved, so one bad event does not block the rest."""
        if not lines:
            return []
        try:
            return [Refusal(**one) for one in self._post("/sync/push", {"events": lines})["refused"]]
        except (Unreachable, Unauthenticated, NotFound, Refused):
            raise
        except RotulusError as error:
            if error.code in _PASSING:
                raise
            if error.code == RotulusError.code and not last_try:
                self._write({"faults": self._note().get("faults", 0) + 1})
                raise
            if len(lines) == 1:
                return [Refusal(id=wire.id_in(lines[0]), code=error.code, message=str(error))]
        half = len(lines) // 2
        return [*self._send(lines[:half], last_try=last_try), *self._send(lines[half:], last_try=last_try)]

    def _post(self, path: str, body: Payload) -> Payload:
        return dict(self._server.call("POST", path, body=json.dumps(body, ensure_ascii=False).encode()))

    def _sent(self, note: Payload) -> int:
        return int(note.get("sent", 0)) if note.get("stamp") == self._exchange.stamp else 0

    def _dead_ids(self) -> list[str]:
        with self._engine.gate.read(OWNER, self._workspace) as reading:
            return [name.removeprefix(DEAD) for name in reading.local_state(DEAD)]

    def _note(self) -> Payload:
        return cursors.read(self._engine, self._workspace, self.name)

    def _write(self, changes: Payload) -> None:
        cursors.write(self._engine, self._workspace, self.name, changes)


def note_name(server: Server, personal: bool = False) -> str:
    return f"{WAY}:{'personal:' if personal else ''}{server.url} {server.workspace}"


def leave(engine: Engine, project: Project) -> bool:
    """Stop being a replica. False if it is none."""
    with engine.gate.read(OWNER, project.workspace) as reading:
        if reading.lease() is None:
            return False
    _drop_leased(Exchange(engine, project.workspace, Transport(WAY, Route(Surface.REPLICATION), None)), 0)
    with engine.gate.write(OWNER, project.workspace) as writing:
        writing.put_lease(None)
        writing.put_local_state(dict.fromkeys([*writing.local_state(SYNC_CURSOR + WAY), *writing.local_state(DEAD)]))
    return True


def _drop_leased(exchange: Exchange, sent: int, dead: Sequence[str] = ()) -> None:
    """Erase all that came from the server, and what it has acknowledged of changes to that.

    The outbox stays, and so does a fact that this machine has a source for.
    """

    def chosen(writing: WriteTransaction) -> Iterator[Shared]:
        events = list(writing.shared.after(0))
        own = {e.record for e in events if not e.leased and not e.body.get("over") and "rank" in e.body}
        known_here = {record.id for record in writing.records.all(FACTS) if not record.leased}
        for event in (event for event in events if event.record not in known_here):
            is_acknowledged = not event.via and event.number <= sent and event.id not in dead
            if "key" in event.body and (event.leased or (is_acknowledged and event.record not in own)):
                yield event

    exchange.drop(chosen)


def _arrived(page: Payload) -> Callable[[Shared], Shared]:
    """Relabel an incoming event: what is private to the key's actor there is private to the owner here."""

    def arrived(event: Shared) -> Shared:
        is_own = event.visibility == f"private:{page['actor']}"
        return event._replace(leased=True, visibility=wire.OWN_PRIVATE if is_own else event.visibility)

    return arrived
