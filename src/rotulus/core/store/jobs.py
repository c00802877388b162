"""The queue of jobs. Each function runs in a transaction that excludes the queue's other writers."""

import os
from collections.abc import Mapping, Sequence

from rotulus.core.store import codec
from rotulus.core.store.backend import Clause, Session
from rotulus.core.store.scope import marks
from rotulus.core.values.jobs import FAILED, QUEUED, RUNNING, Job
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Workspace

_ABANDONED = "Its worker stopped without finishing."
_SAME = "o.workspace = j.workspace AND o.kind = j.kind AND o.key = j.key"


def put(
    session: Session, workspace: Workspace, kind: str, key: str, body: Mapping[str, object], now: Instant, due: Instant
) -> None:
    """Queue a job. One that is already waiting takes the new body, and keeps its count of attempts."""
    session.run(
        "INSERT INTO jobs (workspace, kind, key, body, state, attempts, due, claim, error, queued_at)"
        f" VALUES (?, ?, ?, ?, '{QUEUED}', 0, ?, '', '', ?)"
        f" ON CONFLICT (workspace, kind, key) WHERE state = '{QUEUED}' DO UPDATE"
        " SET body = excluded.body, due = CASE WHEN excluded.due < jobs.due THEN excluded.due ELSE jobs.due END",
        (workspace.number, kind, key, codec.dumps(body), due, now),
    )


def list_jobs(session: Session, workspace: int | None = None) -> list[Job]:
    if workspace is None:
        return _select(session, "TRUE ORDER BY j.number", ())
    return _select(session, "j.workspace = ? ORDER BY j.number", (workspace,))


def next_due(session: Session, kinds: Sequence[str], workspace: int | None) -> Instant | None:
    """The earliest moment at which `claim` could find something."""
    return job.due if (job := _first(session, kinds, workspace)) else None


def claim(
    session: Session, kinds: Sequence[str], workspace: int | None, now: Instant, until: Instant, attempts_max: int
) -> Job | None:
    """Take the job that has been due longest, or one whose worker's lease has run out."""
    while (job := _first(session, kinds, workspace)) and job.due <= now:
        if job.state == RUNNING and job.attempts >= attempts_max:
            fail(session, job, _ABANDONED, now, retry=False)
            continue
        job = job._replace(state=RUNNING, attempts=job.attempts + 1, due=until, claim=os.urandom(8).hex())
        sql = "UPDATE jobs SET state = ?, attempts = ?, due = ?, claim = ? WHERE number = ?"
        session.run(sql, (job.state, job.attempts, job.due, job.claim, job.number))
        return job
    return None


def extend(session: Session, job: Job, until: Instant) -> None:
    session.run("UPDATE jobs SET due = ? WHERE number = ? AND claim = ?", (until, job.number, job.claim))


def finish(session: Session, job: Job) -> None:
    if _holds(session, job):
        session.run("DELETE FROM jobs WHERE number = ?", (job.number,))
        _drop(session, job, FAILED)


def take(session: Session, job: Job) -> bool:
    """Remove the work, whoever has claimed it. False if it has been done. Its workspace's lock is enough."""
    bodies = [_drop(session, job, state) for state in (RUNNING, QUEUED, FAILED)]
    return any(bodies)


def fail(session: Session, job: Job, error: str, due: Instant, *, retry: bool) -> None:
    """Record a failure. A newer request for the same work inherits the count, so retries cannot be endless."""
    if not _holds(session, job):
        return
    newer = _drop(session, job, QUEUED if retry else FAILED)
    body = newer if retry and newer else codec.dumps(job.body)
    sql = "UPDATE jobs SET state = ?, body = ?, due = ?, claim = '', error = ? WHERE number = ?"
    session.run(sql, (QUEUED if retry else FAILED, body, due, error, job.number))


def revive(session: Session, job: Job, now: Instant) -> None:
    """Give a failed job all its attempts again."""
    session.run(f"DELETE FROM jobs WHERE number = ? AND state = '{FAILED}'", (job.number,))
    put(session, job.workspace, job.kind, job.key, job.body, now, now)


def _first(session: Session, kinds: Sequence[str], workspace: int | None) -> Job | None:
    """A job waits while the same work is running, so no two workers ever do it at once.

    Each kind and state is asked for by itself, since an index then gives its first, however long the queue is.
    """
    ways = [Clause("j.kind = ?", (kind,)) for kind in kinds]
    if workspace is not None:  # IS TRUE keeps it to the workspace's index
        ways = [Clause(f"j.workspace = ? AND (j.kind IN ({marks(kinds)})) IS TRUE", (workspace, *kinds))]
    is_free = f"NOT EXISTS (SELECT 1 FROM jobs o WHERE {_SAME} AND o.state = '{RUNNING}')"
    states = (f"j.state = '{RUNNING}'", f"j.state = '{QUEUED}' AND {is_free}")
    firsts = ", ".join(
        f"(SELECT j.number FROM jobs j WHERE {way} AND {state} ORDER BY j.due, j.number LIMIT 1)"
        for way, _ in ways
        for state in states
    )
    found = _select(session, f"j.number IN ({firsts or 'NULL'})", [value for _, values in ways for value in values * 2])
    return min(found, key=lambda job: (job.due, job.number), default=None)


def _holds(session: Session, job: Job) -> bool:
    return bool(session.rows("SELECT 1 FROM jobs WHERE number = ? AND claim = ?", (job.number, job.claim)))


def _drop(session: Session, job: Job, state: str) -> str:
    """Remove the row for the same work in this state, and return its body."""
    where = f"FROM jobs WHERE workspace = ? AND kind = ? AND key = ? AND state = '{state}'"  # as its index has it
    values = (job.workspace.number, job.kind, job.key)
    found = session.rows(f"SELECT body {where}", values)
    session.run(f"DELETE {where}", values)
    return found[0][0] if found else ""


def _select(session: Session, where: str, values: Sequence[object]) -> list[Job]:
    rows = session.rows(
        "SELECT j.number, w.number, w.id, coalesce(w.name, ''), w.title, j.kind, j.key, j.body, j.state, j.attempts,"
        f" j.due, j.claim, j.error, j.queued_at FROM jobs j JOIN workspaces w ON w.number = j.workspace WHERE {where}",
        values,
    )
    return [Job._make((row[0], Workspace._make(row[1:5]), *row[5:7], codec.loads(row[7]), *row[8:])) for row in rows]
