"""The queue of jobs, as one principal may use it."""

from collections.abc import Callable, Mapping, Sequence

from rotulus.core.access import rules
from rotulus.core.store import jobs
from rotulus.core.store.backend import Backend
from rotulus.core.values.errors import NotFound
from rotulus.core.values.jobs import FAILED, Job
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal, Workspace


class Queue:
    """Whoever may write to a workspace may ask for work on it. Only the store's owner does the work."""

    def __init__(self, backend: Backend, principal: Principal, clock: Callable[[], Instant]) -> None:
        self._backend, self._principal, self._clock = backend, principal, clock

    def put(self, workspace: Workspace, kind: str, key: str, body: Mapping[str, object], delay: int) -> None:
        if not workspace.number or not rules.reaches(self._principal, workspace.name):
            raise NotFound(f"There is no workspace {workspace.name!r}.")
        rules.require_writer(self._principal)
        with self._backend.write(0, flush=False) as session:
            jobs.put(session, workspace, kind, key, body, self._clock(), self._clock() + delay)

    def list_jobs(self, workspace: Workspace | None = None) -> list[Job]:
        with self._backend.read() as session:
            found = jobs.list_jobs(session, workspace.number if workspace else None)
        return [job for job in found if rules.reaches(self._principal, job.workspace.name)]

    def next_due(self, kinds: Sequence[str], workspace: Workspace | None) -> Instant | None:
        self._require_worker()
        with self._backend.read() as session:
            return jobs.next_due(session, kinds, workspace.number if workspace else None)

    def claim(self, kinds: Sequence[str], workspace: Workspace | None, lease: int, attempts_max: int) -> Job | None:
        due = self.next_due(kinds, workspace)
        if due is None or due > self._clock():
            return None
        with self._backend.write(0, flush=False) as session:
            now = self._clock()
            return jobs.claim(session, kinds, workspace.number if workspace else None, now, now + lease, attempts_max)

    def extend(self, job: Job, lease: int) -> None:
        self._require_worker()
        with self._backend.write(0, flush=False) as session:
            jobs.extend(session, job, self._clock() + lease)

    def finish(self, job: Job) -> None:
        self._require_worker()
        with self._backend.write(0, flush=False) as session:
            jobs.finish(session, job)

    def fail(self, job: Job, error: str, retry_after: int | None) -> None:
        self._require_worker()
        with self._backend.write(0, flush=False) as session:
            jobs.fail(session, job, error, self._clock() + (retry_after or 0), retry=retry_after is not None)

    def revive_failed(self) -> None:
        self._require_worker()
        with self._backend.write(0, flush=False) as session:
            for job in jobs.list_jobs(session):
                if job.state == FAILED:
                    jobs.revive(session, job, self._clock())

    def _require_worker(self) -> None:
        rules.require_operator(self._principal, "work on the queue")
        rules.require_writer(self._principal)
