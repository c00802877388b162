"""What a long-lived process does between its caller's writes: learning from turns, and embedding."""

import atexit
import threading
import time
from contextlib import suppress

from rotulus.core.engine import AGENT, Engine
from rotulus.core.jobs import runner
from rotulus.core.values.errors import RotulusError, StoreError
from rotulus.core.values.records import Filter
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.search import embedding

_QUIET_SECONDS = 0.2
_BURST_SECONDS_MAX = 5.0


class Idle:
    """Its thread starts when there is work, and ends when there is none."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._waiting: dict[tuple[Principal, Workspace], None] = {}
        self._unlearned = {job.workspace for job in runner.list_jobs(engine, AGENT) if job.kind == runner.TURNS}
        self._asked_at = 0.0
        self._lock, self._embedding, self._stop = threading.Lock(), threading.Lock(), threading.Event()
        self._learning = [threading.Lock() for _ in range(64)]  # so that one user's turns seldom hold up another
        self._running = False

    def soon(self, principal: Principal, workspace: Workspace) -> None:
        if principal.read_only or not (workspace in self._unlearned or embedding.is_on(self._engine)):
            return
        with self._lock:
            self._waiting[principal, workspace], self._asked_at = None, time.monotonic()
            if not self._running and not self._stop.is_set():
                atexit.register(self.close)
                with suppress(RuntimeError):  # no thread starts while the interpreter ends
                    threading.Thread(target=self._run, name="rotulus-idle", daemon=True).start()
                    self._running = True

    def queued(self, workspace: Workspace) -> None:
        """Turns have been stored, with a job to learn from them."""
        self._unlearned.add(workspace)

    def learn(self, workspace: Workspace) -> None:
        """Return once all that was `queued` is learned, so that a caller reads what it wrote."""
        with self._learning[workspace.number % len(self._learning)]:
            if workspace in self._unlearned:
                self._unlearned.discard(workspace)
                with suppress(StoreError):  # a store that cannot be written is still read, and the jobs stay in it
                    if not runner.learn_from_turns(self._engine, workspace):
                        self._unlearned.add(workspace)

    def close(self) -> None:
        """Returns once the batch in hand is embedded. The next process finds what is left."""
        self._stop.set()
        for workspace in list(self._unlearned):
            self.learn(workspace)
        for lock in (*self._learning, self._embedding):
            with lock:
                pass

    def _run(self) -> None:
        while work := self._next():
            try:
                self.learn(work[1])
                # Not under the lock: closing does not wait for a download.
                if embedding.is_on(self._engine) and embedding.embedder(self._engine, download=True):
                    with self._embedding:
                        if not self._stop.is_set():
                            embedding.catch_up(self._engine, *work, Filter(), stop=self._stop)
            except RotulusError as error:
                self._engine.notice(f"Embedding stopped: {error}")
        with self._lock:
            if not self._running:
                atexit.unregister(self.close)

    def _next(self) -> tuple[Principal, Workspace] | None:
        """A burst of writes is given a few seconds to finish first."""
        for _ in range(int(_BURST_SECONDS_MAX / _QUIET_SECONDS)):
            if self._stop.wait(_QUIET_SECONDS) or time.monotonic() - self._asked_at >= _QUIET_SECONDS:
                break
        with self._lock:
            work = None if self._stop.is_set() else next(iter(self._waiting), None)
            if work:
                del self._waiting[work]
            self._running = work is not None
            return work
