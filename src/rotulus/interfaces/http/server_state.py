"""What a long-lived server needs beside the use cases: a caller's workspace, and work that no request waits for."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Self

from rotulus.core import audit, log, workspaces
from rotulus.core.engine import AGENT, Engine
from rotulus.core.erase import eraser, retention
from rotulus.core.jobs import runner
from rotulus.core.jobs.scheduler import Scheduler
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.records import RecordKind
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.project import crystallize
from rotulus.search import embedding

# Jobs of the other kinds read a folder on the machine that asked for them. Each group has a thread, since a model or
# a web server can take minutes.
_SHARED_JOBS = (("embed",), ("pages", "dream", "memories"), ("document",), ("extract",), ("connector",))
_PAUSE_SECONDS = 0.25
_PLANNED_EVERY_SECONDS = 600
_FIRST_RETENTION_SECONDS, _RETENTION_EVERY_SECONDS = 5, 600
_PURGE_PAUSE_SECONDS_MIN, _PURGE_PAUSE_SECONDS_MAX, _PURGE_PAUSE_TIMES = 1, 600, 20
_PURGE_AWAITED_SECONDS_MAX = 5  # by the request that deleted something
_SWEEP_PAUSE_TIMES = 20
_STOP_SECONDS_MAX = 20  # a job that takes longer is taken over by the next worker


def only_workspace(principal: Principal) -> str | None:
    return next(iter(principal.workspaces)) if len(principal.workspaces) == 1 and not principal.operator else None


def project(engine: Engine, principal: Principal, name: str | None, *, create: bool) -> Project:
    """The caller's project. It has no folder, so a request can never read a file of this machine."""
    if name is None:
        raise InvalidInput("The credential reaches more than one workspace.", hint="Name one: ?workspace=NAME.")
    found = workspaces.find(engine, principal, name, create=create)
    if found is None:
        raise NotFound(f"There is no workspace {name!r}.", hint="`rotulus workspace list` shows those there are.")
    return Project(found)


class _Purges:
    """A purge reads the whole store, so each is followed by a pause of many times its length."""

    def __init__(self, engine: Engine, scheduler: Scheduler) -> None:
        self._engine, self._asked, self._running, self._next = engine, threading.Event(), threading.Lock(), 0.0
        self._scheduler = scheduler

    def ask(self) -> bool:
        """A lone deletion is purged at once. Those that come during the pause share the next purge.

        A long purge goes on after the caller has stopped waiting for it. False until it has been done.
        """
        self._asked.set()
        if self._running.locked():
            return False
        if self._scheduler.submit(self.when_due, key="asked"):
            self._scheduler.wait("asked", _PURGE_AWAITED_SECONDS_MAX)
        else:  # the server is stopping
            self.when_due()
        return not (self._asked.is_set() or self._running.locked())

    def when_due(self) -> None:
        is_last = self._engine.stopping.is_set()
        if not self._asked.is_set() or not self._running.acquire(blocking=is_last):
            return
        try:
            if (started := time.monotonic()) >= self._next or is_last:
                self._asked.clear()
                if not eraser.purge(self._engine):
                    self._asked.set()
                pause = max(_PURGE_PAUSE_SECONDS_MIN, _PURGE_PAUSE_TIMES * (time.monotonic() - started))
                self._next = time.monotonic() + min(pause, _PURGE_PAUSE_SECONDS_MAX)
        finally:
            self._running.release()


class Maintenance:
    """A server's background work, within a `with` block. Only if it `works` does it take jobs from the queue."""

    def __init__(self, engine: Engine, *, works: bool, dream_hours: float = 0) -> None:
        self._engine, self._works, self._dream_seconds = engine, works, dream_hours * 3600
        self._lock, self._refusals_written_at = threading.Lock(), 0.0
        self._refusals = Counter[tuple[str, audit.Refusal]]()  # each with its workspace's name, if that is known
        self._schedulers: list[Scheduler] = []
        self._small_writes = self._new_scheduler()
        self._purges = _Purges(engine, self._new_scheduler())

    def note_refusal(self, principal: Principal | None, action: str, code: str) -> None:
        """Log a refusal. Many are combined into a few entries with counts, so that they block no writes."""
        with self._lock:
            self._refusals[(principal and only_workspace(principal)) or "", (principal, action, code)] += 1
        delay = self._refusals_written_at + _PAUSE_SECONDS - time.monotonic()
        self._small_writes.submit_unless_waiting(self._write_refusals, key="refusals", delay=delay)

    def embed_soon(self, principal: Principal, workspace: Workspace) -> None:
        """Queue embedding. If a crash loses it, the next search there notices the backlog."""
        if embedding.is_on(self._engine):
            queue = partial(runner.queue, self._engine, AGENT, workspace, "embed")
            self._small_writes.submit_unless_waiting(queue, key=workspace, delay=_PAUSE_SECONDS)

    def __enter__(self) -> Self:
        crystallize.rejudge_earlier_releases(self._engine, AGENT)
        self._engine.purge_soon = self._purges.ask
        self._every(_PAUSE_SECONDS, self._purges.when_due)
        self._every(_RETENTION_EVERY_SECONDS, self._apply_retention, first=_FIRST_RETENTION_SECONDS, is_sweep=True)
        if self._dream_seconds:
            self._every(min(self._dream_seconds, _PLANNED_EVERY_SECONDS), self._plan_dreams, is_sweep=True)
        if self._works:
            self._every(_PAUSE_SECONDS, self._replicate)
            for kinds in _SHARED_JOBS:
                self._every(_PAUSE_SECONDS, partial(runner.work, self._engine, AGENT, kinds=kinds))
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.stopping.set()
        self._small_writes.submit(self._purges.when_due)
        for scheduler in reversed(self._schedulers):  # the small writes go last, since the others can add to them
            scheduler.close(_STOP_SECONDS_MAX)
        self._engine.purge_soon = None

    def _new_scheduler(self) -> Scheduler:
        self._schedulers.append(Scheduler("server", lambda error: self._engine.notice(log.cause(error))))
        return self._schedulers[-1]

    def _every(self, seconds: float, work: Callable[[], object], *, first: float = 0, is_sweep: bool = False) -> None:
        """Run a task periodically, on its own scheduler, so that slow work delays no other.

        A sweep over workspaces pauses for longer the longer it took, so that its share of the time stays small.
        """

        def step() -> float | None:
            if self._engine.stopping.is_set():
                return None
            started = time.monotonic()
            work()
            return max(seconds, _SWEEP_PAUSE_TIMES * (time.monotonic() - started)) if is_sweep else seconds

        self._new_scheduler().repeat(step, delay=first)

    def _write_refusals(self) -> None:
        self._refusals_written_at = time.monotonic()
        with self._lock:
            refusals, self._refusals = self._refusals, Counter()
        for name in {name for name, _ in refusals}:
            audit.refused(self._engine, {one: times for (at, one), times in refusals.items() if at == name}, name)

    def _apply_retention(self) -> None:
        """Expire old records, and run the crisis detectors."""
        from rotulus.governance import crisis

        for workspace in self._until_stopped(retention.to_visit(self._engine, AGENT)):
            with suppress(NotFound):  # it has just been deleted
                retention.expire(self._engine, AGENT, workspace)
                crisis.watch(self._engine, workspace)
        self._engine.purge()

    def _replicate(self) -> None:
        from rotulus.sync import peers

        for workspace in peers.pull_due(self._engine):
            self.embed_soon(AGENT, workspace)

    def _plan_dreams(self) -> None:
        """Queue the wiki's consolidation. A waiting job keeps its time, across servers and restarts."""
        for workspace in self._until_stopped(workspaces.each(self._engine, AGENT, RecordKind.PAGE)):
            runner.queue(self._engine, AGENT, workspace, "dream", delay=self._dream_seconds)

    def _until_stopped(self, visited: Iterable[Workspace]) -> Iterable[Workspace]:
        return takewhile(lambda _: not self._engine.stopping.is_set(), visited)
