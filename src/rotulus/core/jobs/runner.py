"""The queue of jobs in the store. A job is done once, by whichever worker claims it, with a few retries."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from rotulus.core import extensions, log
from rotulus.core.engine import AGENT, Busy, Engine
from rotulus.core.jobs.scheduler import Scheduler
from rotulus.core.values.errors import InvalidInput, StoreError
from rotulus.core.values.jobs import FAILED, RUNNING, Job
from rotulus.core.values.time import SECOND
from rotulus.core.values.workspaces import Principal, Workspace

TURNS = "turns"
# Each kind's function, as `module:name`, which is given the engine, the worker's principal and the job.
# It may be run again after a crash, so doing it twice must do no harm.
KINDS = {
    TURNS: "rotulus.people.conversations:learn",
    "embed": "rotulus.search.embedding:run_job",
    "read": "rotulus.project.hooks.jobs:read",
    "crystallize": "rotulus.project.hooks.jobs:crystallize",
    "document": "rotulus.documents.jobs:finish",
    "extract": "rotulus.documents.jobs:extract",
    "sync": "rotulus.sync.transports:as_job",
    "connector": "rotulus.documents.connectors.job:run",
    "memories": "rotulus.people.llm_reader:read",
    "pages": "rotulus.wiki.llm_writer:file_pages",
    "dream": "rotulus.wiki.dream:on_schedule",
}
# These queue themselves again, and would keep the hooks' worker alive. `work` does them only if they are named.
ENDLESS = ("connector",)
RETRY_SECONDS = (2, 10, 30)
ATTEMPTS_MAX = len(RETRY_SECONDS) + 1
LEASE_SECONDS = 30.0
_ERROR_CHARS_MAX = 500
_POLL_SECONDS = 0.05


def queue(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    kind: str,
    key: str = "",
    body: Mapping[str, object] | None = None,
    *,
    delay: float = 0,
) -> None:
    """Queue a job. Its key and body are outside the ledger, so they may hold no remembered text."""
    if kind not in KINDS:
        raise InvalidInput(f"There is no kind of job {kind!r}.", hint=f"There are: {', '.join(KINDS)}.")
    engine.gate.jobs(principal).put(workspace, kind, key, body or {}, int(delay * SECOND))


def work(engine: Engine, principal: Principal, workspace: Workspace | None = None, kinds: Sequence[str] = ()) -> int:
    """Do the jobs that are due, in this process, and count them. One that fails is noted and left for later."""
    waiting, done = engine.gate.jobs(principal), 0
    wanted, lease = kinds or _finite_kinds(), int(LEASE_SECONDS * SECOND)
    while not engine.stopping.is_set() and (job := waiting.claim(wanted, workspace, lease, ATTEMPTS_MAX)):
        try:
            with _renewing_lease(engine, principal, job):
                _run_job(engine, principal, job)
        except Busy:  # no fault of the job's, which is taken up again
            raise
        except Exception as error:  # whatever one job raises, the others are still done
            from rotulus.core.text.secrets import redact

            cause = redact(log.cause(error))[:_ERROR_CHARS_MAX]
            retry = RETRY_SECONDS[job.attempts - 1] * SECOND if job.attempts < ATTEMPTS_MAX else None
            waiting.fail(job, cause, retry)
            log.write(engine.home, "worker", f"{job.kind} for {job.workspace.name}, attempt {job.attempts}: {cause}")
        else:
            waiting.finish(job)
            done += 1
    return done


def settle(
    engine: Engine, workspace: Workspace, kinds: Sequence[str], *, key: str = "", through_retries: bool = False
) -> None:
    """Do these jobs, or wait for whoever does. The caller checks the permission.

    A job that fails is not waited for again, unless `through_retries`. With `key`, only that job is waited for.
    """

    def is_awaited(job: Job) -> bool:
        is_wanted = job.kind in kinds and key in ("", job.key)
        return is_wanted and job.state != FAILED and (through_retries or not job.error)

    while not engine.stopping.is_set() and any(map(is_awaited, engine.gate.jobs(AGENT).list_jobs(workspace))):
        if not work(engine, AGENT, workspace, kinds):
            engine.stopping.wait(_POLL_SECONDS)


def learn_from_turns(engine: Engine, workspace: Workspace) -> bool:
    """Learn from all queued turns now, even those that another worker has claimed. False if some failed."""
    work(engine, AGENT, workspace, (TURNS,))
    waiting = engine.gate.jobs(AGENT)
    if waiting.next_due((TURNS,), workspace) is None:
        return True
    for job in waiting.list_jobs(workspace):
        if (job.kind, job.state) == (TURNS, RUNNING):
            with suppress(Exception):  # it is noted by whoever has the claim, or takes it over
                _run_job(engine, AGENT, job)
    return waiting.next_due((TURNS,), workspace) is None


def seconds_to_next(engine: Engine, principal: Principal, workspace: Workspace | None = None) -> float | None:
    """How long until `work` could find something to do; None if nothing is waiting or running."""
    due = engine.gate.jobs(principal).next_due(_finite_kinds(), workspace)
    return None if due is None else max(0.0, (due - engine.clock()) / SECOND)


def list_jobs(engine: Engine, principal: Principal, workspace: Workspace | None = None) -> list[Job]:
    """The waiting, running and failed jobs. A finished job is deleted."""
    return engine.gate.jobs(principal).list_jobs(workspace)


def retry_failed(engine: Engine, principal: Principal) -> None:
    engine.gate.jobs(principal).revive_failed()


def _run_job(engine: Engine, principal: Principal, job: Job) -> None:
    extensions.load(KINDS[job.kind])(engine, principal, job)


def _finite_kinds() -> list[str]:
    return [kind for kind in KINDS if kind not in ENDLESS]


@contextmanager
def _renewing_lease(engine: Engine, principal: Principal, job: Job) -> Iterator[None]:
    """The lease is short, so that a dead worker's job is soon taken over, and is renewed while the worker lives."""

    def renew() -> float:
        with suppress(StoreError):  # the next renewal may get through
            engine.gate.jobs(principal).extend(job, int(LEASE_SECONDS * SECOND))
        return LEASE_SECONDS / 3

    renewals = Scheduler("lease")
    renewals.repeat(renew, delay=LEASE_SECONDS / 3)
    try:
        yield
    finally:
        renewals.close()
