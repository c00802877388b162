"""Work that is noted now and done later: once, by whichever worker claims it, with a few retries."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from rotulus.core import log
from rotulus.core.engine import AGENT, Engine
from rotulus.core.values.errors import InvalidInput, StoreError
from rotulus.core.values.jobs import FAILED, RUNNING, Job
from rotulus.core.values.records import Filter
from rotulus.core.values.time import SECOND
from rotulus.core.values.workspaces import Principal, Workspace

TURNS = "turns"
# Each kind's function, as `module:name`, which is given the engine, the worker's principal and the job.
# It may be run again after a crash, so doing it twice must do no harm.
KINDS = {
    TURNS: "rotulus.people.conversations:learn",
    "embed": "rotulus.core.jobs.runner:embed",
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
# These come back for ever, and would keep the hooks' worker alive. They are done only by one who names them.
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
    """The key and the body are kept outside the ledger, so they may hold ids and paths, and no remembered text."""
    if kind not in KINDS:
        raise InvalidInput(f"There is no kind of job {kind!r}.", hint=f"There are: {', '.join(KINDS)}.")
    engine.gate.jobs(principal).put(workspace, kind, key, body or {}, int(delay * SECOND))


def work(engine: Engine, principal: Principal, workspace: Workspace | None = None, kinds: Sequence[str] = ()) -> int:
    """Do the jobs that are due, in this process, and count them. One that fails is noted and left for later."""
    waiting, done = engine.gate.jobs(principal), 0
    wanted, lease = kinds or _ending(), int(LEASE_SECONDS * SECOND)
    while not engine.stopping.is_set() and (job := waiting.claim(wanted, workspace, lease, ATTEMPTS_MAX)):
        try:
            with _lease_kept(engine, principal, job):
                _do(engine, principal, job)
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


def settle(engine: Engine, workspace: Workspace, kinds: Sequence[str]) -> None:
    """Do these jobs, or wait for whoever does, until each is done or has failed once. The caller checks the right."""
    while not engine.stopping.is_set() and any(
        job.workspace.number == workspace.number and job.kind in kinds and not job.error and job.state != FAILED
        for job in list_jobs(engine, AGENT)
    ):
        if not work(engine, AGENT, workspace, kinds):
            engine.stopping.wait(_POLL_SECONDS)


def learn_from_turns(engine: Engine, workspace: Workspace) -> bool:
    """Learn now from all that waits, even if another worker, living or dead, has claimed it. False if some failed."""
    work(engine, AGENT, workspace, (TURNS,))
    waiting = engine.gate.jobs(AGENT)
    if waiting.next_due((TURNS,), workspace) is None:
        return True
    for job in waiting.list_jobs():
        if (job.workspace.number, job.kind, job.state) == (workspace.number, TURNS, RUNNING):
            with suppress(Exception):  # it is noted by whoever has the claim, or takes it over
                _do(engine, AGENT, job)
    return waiting.next_due((TURNS,), workspace) is None


def seconds_to_next(engine: Engine, principal: Principal, workspace: Workspace | None = None) -> float | None:
    """How long until `work` could find something to do; None if nothing is waiting or running."""
    due = engine.gate.jobs(principal).next_due(_ending(), workspace)
    return None if due is None else max(0.0, (due - engine.clock()) / SECOND)


def list_jobs(engine: Engine, principal: Principal) -> list[Job]:
    """Those that wait, run or have failed. A finished job leaves no trace."""
    return engine.gate.jobs(principal).list_jobs()


def retry_failed(engine: Engine, principal: Principal) -> None:
    engine.gate.jobs(principal).revive_failed()


def embed(engine: Engine, principal: Principal, job: Job) -> None:
    from rotulus.search import embedding

    if (
        embedding.catch_up(engine, principal, job.workspace, Filter(), stop=engine.stopping)
        and engine.stopping.is_set()
    ):
        queue(engine, principal, job.workspace, job.kind)


def _do(engine: Engine, principal: Principal, job: Job) -> None:
    module, _, name = KINDS[job.kind].partition(":")
    getattr(import_module(module), name)(engine, principal, job)


def _ending() -> list[str]:
    return [kind for kind in KINDS if kind not in ENDLESS]


@contextmanager
def _lease_kept(engine: Engine, principal: Principal, job: Job) -> Iterator[None]:
    """The lease is short, so that a dead worker's job is soon taken over, and is renewed while the worker lives."""
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(LEASE_SECONDS / 3):
            with suppress(StoreError):  # the next renewal may get through
                engine.gate.jobs(principal).extend(job, int(LEASE_SECONDS * SECOND))

    keeper = threading.Thread(target=renew, daemon=True)
    with suppress(RuntimeError):  # no thread starts while the interpreter ends, and the first lease has to do
        keeper.start()
    try:
        yield
    finally:
        ended.set()
        if keeper.is_alive():
            keeper.join()
