"""Events by git: files of them under a ref of its own, on a remote that the team already has."""

import json
import random
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from rotulus.core import places
from rotulus.core.access.egress import Route, Surface
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.errors import Conflict, InvalidInput
from rotulus.core.values.shared import ENDING, FORGETTING, Shared
from rotulus.core.version import VERSION
from rotulus.core.workspaces import Project
from rotulus.sync import cursors, git_ref, team, views, wire
from rotulus.sync.exchange import BATCH_EVENTS_MAX, Exchange, Refusal, Transport
from rotulus.sync.merge.parts import canonical, digest
from rotulus.sync.merge.tombstones import Tombstones

REF = "refs/rotulus/memory"
READABLE = "Everyone who can read {} can read this memory. docs/sync.md says what forgetting can erase there."
_FILE = re.compile(r"events-1/[0-9a-f]{2}/[0-9a-f]{32}\.jsonl")
_ATTEMPTS_MAX = 8


@dataclass
class _Reading:
    """The result of one fetch from the remote."""

    commit: str
    taken: int = 0
    refused: list[Refusal] = field(default_factory=list)
    ids: set[str] | None = None  # all that it holds, if all was read


class GitSync:
    def __init__(
        self,
        engine: Engine,
        project: Project,
        remote: str = "",
        *,
        personal: bool = False,
        seconds: float | None = None,
    ) -> None:
        self._engine, self._project, name = engine, project, project.workspace.name
        in_git = project.root is not None and places.locate(project.root).git is not None
        if personal and not remote:
            hint = "Name one that you alone can read: `rotulus sync --personal --remote URL`."
            raise InvalidInput("Personal records do not go to the team's remote.", hint=hint)
        folder = project.root if project.root and in_git else git_ref.bare(engine.home)
        remote = remote or chosen_remote(engine, project)
        if not remote:
            hint = "Give one with --remote, or connect a server: see docs/sync.md."
            raise InvalidInput("This workspace has no git remote to sync through.", hint=hint)
        ref = REF if in_git else f"refs/rotulus/{digest(name)[:16]}"
        self._ref = git_ref.Ref(folder, remote, f"{ref}-personal" if personal else ref, seconds=seconds)
        self._transport = Transport(
            f"git:{self._ref.id}", Route(Surface.REPLICATION, personal=personal), own_only=personal
        )
        self._transport = self._transport._replace(visibilities=None) if personal else self._transport
        self._sender = (team.owner_as_sender if personal else team.members)(engine, name)

    def run(self, *, send: bool = True) -> views.Outcome:
        exchange, taken, refused = self._exchange(self._engine), 0, dict[str, Refusal]()
        for attempt in range(_ATTEMPTS_MAX):
            seen = self._pull(exchange)
            taken, refused = taken + seen.taken, refused | {one.id: one for one in seen.refused}
            is_first = not self._note(exchange).get("has_sent")
            sent = self._push(exchange, seen) if send else 0
            if sent is not None:
                told = (READABLE.format(self._ref.shown),) if sent and is_first else ()
                counts: dict[str, Any] = {"sent": sent, "received": taken}
                return views.Outcome(
                    way="git", where=self._ref.shown, refused=(*refused.values(),), notes=told, **counts
                )
            time.sleep(random.uniform(0, 0.1 * 2**attempt))
        raise Conflict("Others kept writing to the remote.", hint="Nothing is lost. Sync again.")

    def status(self) -> views.Status:
        """The status, from local state alone. The remote is not contacted."""
        with self._engine.rehearsal() as rehearsal:
            exchange = self._exchange(rehearsal)
            exchange.record_changes()
            note = self._note(exchange)
            going = [one for batch in exchange.batches(note.get("sent", 0)) for one in views.outgoing(exchange, batch)]
        return views.Status(
            way="git", where=self._ref.shown, synced_at=cursors.moment(note, "at"), pending=tuple(going)
        )

    def dry_run(self) -> views.Outcome:
        """What would be sent after a pull, which can make some of it needless."""
        with self._engine.rehearsal() as rehearsal:
            exchange = self._exchange(rehearsal)
            seen = self._pull(exchange)
            exchange.record_changes()
            batches = exchange.batches(self._note(exchange).get("sent", 0), echo=seen.ids is not None)
            going = [one for batch in batches for one in views.outgoing(exchange, batch)]
        going = [one for one in going if wire.id_in(one.sent) not in (seen.ids or ())]
        told = (READABLE.format(self._ref.shown),)
        return views.Outcome(way="git", where=self._ref.shown, received=seen.taken, outgoing=tuple(going), notes=told)

    @property
    def remote_has_ref(self) -> bool:
        """Whether the remote had the ref when it was last asked."""
        return bool(cursors.read(self._engine, self._project.workspace, self._transport.name).get("commit"))

    def _exchange(self, engine: Engine) -> Exchange:
        return Exchange(engine, self._project.workspace, self._transport, team.own_name(engine, self._project))

    def _note(self, exchange: Exchange) -> dict[str, Any]:
        return cursors.read(exchange.engine, exchange.workspace, self._transport.name)

    def _pull(self, exchange: Exchange) -> _Reading:
        """Pull new files; all of them if the ref was rewritten, or if refused events might now be accepted."""
        note, seen = self._note(exchange), _Reading(self._ref.fetch())
        stamp = digest(exchange.stamp, VERSION, canonical(self._sender.devices))
        since = note.get("commit", "") if note.get("stamp") == stamp and seen.commit else ""
        if since and since != seen.commit and not self._ref.follows(seen.commit, since):
            since = ""
        if not since or note.get("compare"):
            since, seen.ids, note = "", set(), note | {"sent": 0, "compare": True}
        waiting, came = list[Any](), list[Any]()
        for _, lines in self._files(seen, since) if seen.commit != since else ():
            waiting += lines
            while len(waiting) >= BATCH_EVENTS_MAX:
                came += self._take(exchange, seen, waiting[:BATCH_EVENTS_MAX])
                del waiting[:BATCH_EVENTS_MAX]
        came += self._take(exchange, seen, waiting)
        with exchange.engine.gate.read(OWNER, exchange.workspace) as reading:
            absent = set(came) - reading.shared.held(came) - {one.id for one in seen.refused}
            expired = reading.shared.voided(sorted(absent)) - reading.shared.voided(sorted(absent), everywhere=True)
        note |= {"commit": seen.commit, "stamp": stamp, "erased": note.get("erased") or bool(absent - expired)}
        cursors.write(exchange.engine, exchange.workspace, self._transport.name, note | {"at": exchange.engine.clock()})
        return seen

    def _take(self, exchange: Exchange, seen: _Reading, lines: list[Any]) -> list[str]:
        intake = exchange.receive(lines, self._sender, arrived=lambda event: event._replace(by=event.body["by"]))
        seen.taken += intake.taken
        seen.refused += intake.refused
        ids = [wire.id_in(line) for line in lines]
        if seen.ids is not None:
            seen.ids.update(set(ids) - {one.id for one in intake.refused})
        return ids

    def _files(self, seen: _Reading, since: str = "") -> Iterator[tuple[str, list[Any]]]:
        for path, data in self._ref.files(seen.commit, since):
            try:
                lines = [json.loads(line) for line in (data or b"?").splitlines()] if _FILE.fullmatch(path) else None
            except (ValueError, RecursionError):
                lines = None
            if lines is not None:
                yield path, lines
            elif path.startswith("events-"):
                message = f"{path[:80]!r} on the remote is damaged, or from a newer Rotulus."
                seen.refused.append(Refusal(id=path[:80], code=InvalidInput.code, message=message))

    def _push(self, exchange: Exchange, seen: _Reading) -> int | None:
        """Push, and return how many events were sent. None if another device pushed first."""
        exchange.record_changes()
        note, count = self._note(exchange), 0
        place, erases = note.get("sent", 0), bool(note.get("erased"))

        def new_files() -> Iterator[tuple[str, bytes | None]]:
            nonlocal place, erases, count
            for batch in exchange.batches(place, echo=seen.ids is not None):
                going = [
                    pair for pair in zip(batch.events, batch.lines, strict=True) if pair[0].id not in (seen.ids or ())
                ]
                erases = erases or any(event.kind in (FORGETTING, ENDING) for event, _ in going)
                place, count = batch.last.number, count + len(going)
                if going:
                    yield _file([line for _, line in going])

        new = list(new_files())
        cleaned = list(self._cleaned(exchange, seen)) if erases and seen.commit else []
        commit = self._ref.push(seen.commit, chain(cleaned, new), anew=bool(cleaned)) if new or cleaned else seen.commit
        if (new or cleaned) and not commit:
            return None
        note |= {"commit": commit, "sent": place, "erased": False, "compare": False}
        cursors.write(
            exchange.engine, exchange.workspace, self._transport.name, note | ({"has_sent": True} if count else {})
        )
        return count

    def _cleaned(self, exchange: Exchange, seen: _Reading) -> Iterator[tuple[str, bytes | None]]:
        """The file changes that remove forgotten and deleted events from the remote. Refused ones stay."""
        with exchange.engine.gate.read(OWNER, exchange.workspace) as reading:
            tombstones = Tombstones(reading.shared.with_handles([FORGETTING]))
            for path, lines in self._files(seen):
                ids = [wire.id_in(line) for line in lines]
                void, held = reading.shared.voided(ids, everywhere=True), reading.shared.held(ids)
                kept = [
                    _without_forgotten(line, tombstones) if id in held else line
                    for id, line in zip(ids, lines, strict=True)
                    if id not in void and (id in held or not _is_dead(line, tombstones))
                ]
                if kept != lines:
                    yield path, None
                    yield from [_file(kept)] if kept else ()


def chosen_remote(engine: Engine, project: Project) -> str:
    """The configured remote, else origin, else the only one."""
    if given := engine.settings.get("sync.remote", project.workspace.name):
        return given
    known = git_ref.remotes(project.root) if project.root else {}
    return "origin" if "origin" in known else next(iter(known)) if len(known) == 1 else ""


def _file(lines: list[Any]) -> tuple[str, bytes]:
    text = "".join(f"{canonical(line)}\n" for line in lines)
    name = digest(text)
    return f"events-1/{name[:2]}/{name}.jsonl", text.encode(errors="replace")


def _is_dead(line: Any, tombstones: Tombstones) -> bool:
    try:
        return tombstones.is_forgotten(wire.checked(wire.signed(line)))
    except InvalidInput:
        return False


def _without_forgotten(line: Any, tombstones: Tombstones) -> Any:
    if not isinstance(words := line.get("words"), list):
        return line
    event = Shared("", line["event"], "", "", line["event"]["label"][1], words=list(map(str, words)))
    return line | {"words": tombstones.unforgotten_words(event)}
