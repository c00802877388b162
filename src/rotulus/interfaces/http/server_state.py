"""What a long-lived server needs beside the use cases: a caller's workspace, and work that no request waits for."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Self

from rotulus.core import audit, log, workspaces
from rotulus.core.engine import AGENT, Engine
from rotulus.core.erase import eraser, retention
from rotulus.core.jobs import runner
from rotulus.core.jobs.scheduler import Scheduler
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.project import crystallize
from rotulus.search import embedding
from rotulus.wiki import queries as wiki_queries

# Jobs of the other kinds read a folder on the machine that asked for them. Each group has a thread, since a model or
# a web server can take minutes.
_SHARED_JOBS = (("embed",), ("pages", "dream", "memories"), ("document",), ("extract",), ("connector",))
_PAUSE_SECONDS = 0.25
_PLANNED_EVERY_SECONDS = 600
_FIRST_RETENTION_SECONDS, _RETENTION_EVERY_SECONDS = 5, 600
_PURGE_PAUSE_SECONDS_MIN, _PURGE_PAUSE_SECONDS_MAX, _PURGE_PAUSE_TIMES = 1, 600, 20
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

    def __init__(self, engine: Engine) -> None:
        self._engine, self._asked, self._running, self._next = engine, threading.Event(), threading.Lock(), 0.0

    def ask(self) -> None:
        """A lone deletion is purged at once. Those that come during the pause share the next purge."""
        self._asked.set()
        self.when_due()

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
        self._lock, self._refusals, self._refusals_written_at = threading.Lock(), Counter[audit.Refusal](), 0.0
        self._purges = _Purges(engine)
        self._schedulers: list[Scheduler] = []
        self._small_writes = self._new_scheduler()

    def note_refusal(self, principal: Principal | None, action: str, code: str) -> None:
        """Log a refusal. Many are combined into a few entries with counts, so that they block no writes."""
        with self._lock:
            self._refusals[principal, action, code] += 1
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
        self._every(_RETENTION_EVERY_SECONDS, self._apply_retention, first=_FIRST_RETENTION_SECONDS)
        if self._dream_seconds:
            self._every(min(self._dream_seconds, _PLANNED_EVERY_SECONDS), self._plan_dreams)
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

    def _every(self, seconds: float, work: Callable[[], object], *, first: float = 0) -> None:
        """Run a task periodically, on its own scheduler, so that slow work delays no other."""

        def step() -> float | None:
            if self._engine.stopping.is_set():
                return None
            work()
            return seconds

        self._new_scheduler().repeat(step, delay=first)

    def _write_refusals(self) -> None:
        self._refusals_written_at = time.monotonic()
        with self._lock:
            refusals, self._refusals = self._refusals, Counter()
        if refusals:
            audit.refused(self._engine, refusals)

    def _apply_retention(self) -> None:
        """Expire old records, and run the crisis detectors."""
        from rotulus.governance import crisis

        for workspace in workspaces.readable(self._engine, AGENT):
            if not self._engine.stopping.is_set():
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
        for workspace in workspaces.readable(self._engine, AGENT):
            if wiki_queries.has_pages(self._engine, AGENT, workspace):
                runner.queue(self._engine, AGENT, workspace, "dream", delay=self._dream_seconds)
