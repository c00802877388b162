"""What a long-lived process does between its caller's writes: learning from turns, and embedding."""

import atexit
import threading
import time
from collections import deque
from contextlib import suppress

from rotulus.core import log
from rotulus.core.engine import AGENT, ORDINARY_WRITE_SECONDS, Engine
from rotulus.core.jobs import runner
from rotulus.core.jobs.scheduler import Scheduler
from rotulus.core.values.errors import RotulusError, StoreError
from rotulus.core.values.records import Filter
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.search import embedding

READING_SECONDS_MAX = 30.0  # how long closing waits for the model
CLOSING_WORKSPACES_MAX = 16  # closing learns from the turns of those written last, and leaves the others queued
_QUIET_SECONDS = 0.2
_RETRY_SECONDS = 2.0
_BURST_SECONDS_MAX = 5.0


class BackgroundLearning:
    """Learns and embeds after a caller's writes, once they pause. `learn` catches up at once, before a read."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._scheduler = engine, Scheduler("learn", lambda error: engine.notice(log.cause(error)))
        self._waiting: dict[tuple[Principal, Workspace], None] = {}  # an ordered set
        self._unlearned = {job.workspace for job in runner.list_jobs(engine, AGENT) if job.kind == runner.TURNS}
        self._last_written = deque[Workspace](maxlen=CLOSING_WORKSPACES_MAX)
        self._last_write_at = self._waiting_since = 0.0
        self._lock, self._embedding, self._stop = threading.Lock(), threading.Lock(), threading.Event()
        self._learning = [threading.Lock() for _ in range(64)]  # so that one user's turns seldom hold up another
        self._is_scheduled = False
        self._reader = Scheduler("model", lambda error: engine.notice(log.cause(error)))  # it may wait for minutes

    def soon(self, principal: Principal, workspace: Workspace) -> None:
        if principal.read_only or not (workspace in self._unlearned or embedding.is_on(self._engine)):
            return
        with self._lock:
            self._waiting[principal, workspace], self._last_write_at = None, time.monotonic()
            if not self._is_scheduled and not self._stop.is_set():
                self._is_scheduled, self._waiting_since = True, self._last_write_at
                atexit.register(self.close)
                self._scheduler.repeat(self._step, delay=_QUIET_SECONDS)

    def queued(self, workspace: Workspace) -> None:
        """Turns have been stored, with a job to learn from them."""
        self._unlearned.add(workspace)
        with self._lock:
            if workspace not in self._last_written:
                self._last_written.append(workspace)

    def learn(self, workspace: Workspace, *, wait: bool = False) -> bool:
        """Learn all that was `queued`, so that a caller reads what it wrote. False if the store is busy.

        A caller that is about to write can `wait`. It does so without holding up those that read.
        """
        with suppress(StoreError):  # a store that cannot be written is still read, and the jobs stay in it
            while not self._try_to_learn(workspace):
                if not wait:
                    return False
                with self._engine.gate.write(AGENT, workspace):
                    pass
        return True

    def _try_to_learn(self, workspace: Workspace) -> bool:
        with self._learning[workspace.number % len(self._learning)]:
            if workspace not in self._unlearned:
                return True
            self._unlearned.discard(workspace)
            with self._engine.unless_busy(ORDINARY_WRITE_SECONDS):
                if not runner.learn_from_turns(self._engine, workspace):
                    self._unlearned.add(workspace)
                return True
            self._unlearned.add(workspace)
            return False

    def read_by_model_soon(self, workspace: Workspace) -> None:
        """Have the model read what is new, once more turns have had time to come. Closing hurries it."""
        from rotulus.people import llm_reader

        if not llm_reader.is_on(self._engine, workspace.name):
            return

        def read() -> None:
            llm_reader.hurry(self._engine, workspace)
            runner.work(self._engine, AGENT, workspace, (llm_reader.JOB,))
            self.soon(AGENT, workspace)
            if self._engine.gate.jobs(AGENT).next_due((llm_reader.JOB,), workspace) and not self._stop.is_set():
                self.read_by_model_soon(workspace)  # to try again

        atexit.unregister(self._finish_reading)
        atexit.register(self._finish_reading)
        self._reader.submit_unless_waiting(read, key=workspace, delay=llm_reader.WAIT_SECONDS)

    def _finish_reading(self) -> None:
        self._stop.set()
        atexit.unregister(self._finish_reading)
        self._reader.close(READING_SECONDS_MAX)

    def close(self) -> None:
        """Returns once the current batch is embedded. The next process finds what is left."""
        self._finish_reading()
        self._scheduler.close(0)
        for workspace in list(self._last_written):
            self.learn(workspace)
        for lock in (*self._learning, self._embedding):
            with lock:
                pass

    def _step(self) -> float | None:
        """Catch up on one workspace. A burst of writes is given a few seconds to finish first."""
        with self._lock:
            if not self._waiting:
                self._is_scheduled = False
                atexit.unregister(self.close)
                return None
            now = time.monotonic()
            if now - self._last_write_at < _QUIET_SECONDS and now - self._waiting_since < _BURST_SECONDS_MAX:
                return _QUIET_SECONDS
            principal, workspace = next(iter(self._waiting))
            del self._waiting[principal, workspace]
        try:
            if not (self.learn(workspace) and self._embed(principal, workspace)):
                with self._lock:
                    self._waiting[principal, workspace] = None
                return _RETRY_SECONDS
        except RotulusError as error:
            self._engine.notice(f"Embedding stopped: {error}")
        self._waiting_since = time.monotonic()
        return 0

    def _embed(self, principal: Principal, workspace: Workspace) -> bool:
        """False if the store is busy. `close` waits for this, so this does not wait for the store."""
        # The model is loaded outside the lock, so that `close` does not wait for a download.
        if not (embedding.is_on(self._engine) and embedding.embedder(self._engine, download=True)):
            return True
        with self._embedding, self._engine.unless_busy(ORDINARY_WRITE_SECONDS):
            if not self._stop.is_set():
                embedding.catch_up(self._engine, principal, workspace, Filter(), stop=self._stop)
            return True
        return False
