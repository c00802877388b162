"""Keeping a replica in sync with its server for as long as a process runs."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from rotulus.core import log
from rotulus.core.engine import OWNER, Engine
from rotulus.core.jobs.scheduler import Scheduler
from rotulus.core.values.errors import RotulusError
from rotulus.core.values.time import SECOND
from rotulus.core.workspaces import Project
from rotulus.sync import cursors, replica, views

_POLL_SECONDS = 0.3
_AFTER_ERROR_SECONDS = 1.3
_RENEW_SECONDS = 600  # of the lease, while nothing happens
_STOP_SECONDS_MAX = 3


class Follower:
    """Within a `with` block, what the server announces is pulled, and what is written here is pushed."""

    def __init__(
        self, engine: Engine, project: Project, tell: Callable[[views.Outcome | RotulusError], None] = lambda _: None
    ) -> None:
        self._engine, self._project, self._tell = engine, project, tell
        self._syncing, self._listening = Scheduler("sync", self._log), Scheduler("listen", self._log)
        self._news, self._is_listening = threading.Event(), False
        self._sequence, self._is_started = -1, False

    def __enter__(self) -> Self:
        if self._project.workspace.number and self._engine.server_of(self._project.workspace.name):
            self._is_started = True
            self._syncing.repeat(self._step)
        return self

    def __exit__(self, *_: object) -> None:
        """Stop following. What is not sent in time stays in the outbox."""
        self._listening.close(0)
        if self._is_started:
            self._syncing.submit(self._step)
        self._syncing.close(_STOP_SECONDS_MAX)

    def _log(self, error: Exception) -> None:
        log.write(self._engine.home, "sync", log.cause(error))

    def _replica(self) -> replica.Replica:
        server = self._engine.server_of(self._project.workspace.name)
        if server is None:
            raise RotulusError("This project has no server any more.")
        return replica.Replica(self._engine, self._project, server)

    def _step(self) -> float:
        try:
            self._sync_if_needed()
        except RotulusError as error:
            self._tell(error)
            return _AFTER_ERROR_SECONDS
        return _POLL_SECONDS

    def _sync_if_needed(self) -> None:
        engine, workspace = self._engine, self._project.workspace
        server = engine.server_of(workspace.name)
        with engine.gate.read(OWNER, workspace) as reading:
            sequence, note = reading.sequence, cursors.held(reading, replica.note_name(server)) if server else {}
        is_quiet = sequence == self._sequence and not self._news.is_set() and not note.get("error")
        self._sequence = max(self._sequence, 0)
        if (is_quiet and engine.clock() < note.get("at", 0) + _RENEW_SECONDS * SECOND) or not cursors.is_due(
            note, engine.clock()
        ):
            return
        self._news.clear()
        outcome = self._replica().run()
        self._sequence = sequence
        if not self._is_listening:
            self._is_listening = True
            self._listening.repeat(self._listen)
        self._tell(outcome)

    def _listen(self) -> float | None:
        """One long poll. After news it stops until the next sync, or it would hear the same news again at once."""
        with suppress(RotulusError):  # the sync meets the same error, and waits before it tries again
            if not self._replica().wait():
                return 0
        self._is_listening = False
        self._news.set()
        return None
