"""Keeping a replica level with its server for as long as a process runs."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from rotulus.core import log
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.errors import RotulusError
from rotulus.core.values.time import SECOND
from rotulus.core.workspaces import Project
from rotulus.sync import cursors, replica, views

_LOOK_SECONDS = 0.3
_RENEW_SECONDS = 600  # of the lease, while nothing happens
_STOP_SECONDS_MAX = 3


class Follower:
    """Within a `with` block, what the server announces is pulled, and what is written here is pushed."""

    def __init__(
        self, engine: Engine, project: Project, tell: Callable[[views.Outcome | RotulusError], None] = lambda _: None
    ) -> None:
        self._engine, self._project, self._tell = engine, project, tell
        self._stopped, self._news, self._level = threading.Event(), threading.Event(), threading.Event()
        self._threads = [threading.Thread(target=work, daemon=True) for work in (self._keep_up, self._listen)]
        self._sequence = -1

    def __enter__(self) -> Self:
        if self._project.workspace.number and self._engine.server_of(self._project.workspace.name):
            for thread in self._threads:
                thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        """What does not get out in time stays in the outbox."""
        self._stopped.set()
        if self._threads[0].is_alive():
            self._threads[0].join(_STOP_SECONDS_MAX)

    def _replica(self) -> replica.Replica:
        server = self._engine.server_of(self._project.workspace.name)
        if server is None:
            raise RotulusError("This project has no server any more.")
        return replica.Replica(self._engine, self._project, server)

    def _keep_up(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._stopped.wait(_LOOK_SECONDS if self._sequence >= 0 else 0)
            try:
                self._round()
            except RotulusError as error:
                self._tell(error)
                self._stopped.wait(1)
            except Exception as error:  # the thread must outlive whatever one round meets
                log.write(self._engine.home, "sync", log.cause(error))
                self._stopped.wait(_STOP_SECONDS_MAX)

    def _round(self) -> None:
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
        self._level.set()
        self._tell(outcome)

    def _listen(self) -> None:
        """It asks again only once the news has been pulled, or it would hear the same at once."""
        while not self._stopped.is_set():
            if self._level.wait(1):
                has_news = True
                with suppress(RotulusError):  # a round meets the same, and waits before it tries again
                    has_news = self._replica().wait()
                if has_news:
                    self._level.clear()
                    self._news.set()
