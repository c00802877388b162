"""Choosing the transport that a project syncs by, and syncing automatically."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rotulus.core import leases, log
from rotulus.core.access import rules
from rotulus.core.engine import OWNER, Engine
from rotulus.core.jobs import runner
from rotulus.core.values.errors import InvalidInput, RotulusError
from rotulus.core.values.jobs import Job
from rotulus.core.values.shared import SYNC_CURSOR
from rotulus.core.values.time import SECOND
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.sync import cursors

if TYPE_CHECKING:  # a hook imports this
    from rotulus.sync import views
    from rotulus.sync.git import GitSync
    from rotulus.sync.replica import Replica

QUICK_SECONDS = 3.0  # how long a command waits for the server before it answers from the replica
PATIENT_SECONDS = 30.0


def chosen(engine: Engine, project: Project, remote: str = "", *, personal: bool = False) -> "Replica | GitSync":
    """The project's server if it has one and no remote is named, and git otherwise."""
    from rotulus.sync.git import GitSync
    from rotulus.sync.replica import Replica

    if not remote and (server := engine.server_of(project.workspace.name)):
        return Replica(engine, project, server, personal=personal)
    return GitSync(engine, project, remote, personal=personal)


def run(
    engine: Engine, principal: Principal, project: Project, remote: str, *, personal: bool, dry_run: bool
) -> "views.Outcome":
    from dataclasses import replace

    from rotulus.project.context import publish
    from rotulus.sync import replica, views

    rules.require_operator(principal, "sync")
    if not dry_run and not engine.server_of(project.workspace.name) and replica.leave(engine, project):
        engine.notice("This project has no server any more, so what came from the one that it had is dropped.")
    way = chosen(engine, project, remote, personal=personal)
    if dry_run:
        return way.dry_run()
    outcome = way.run()
    publish.refresh(engine, principal, project, everywhere=True)
    return replace(outcome, conflicts=views.open_conflicts(engine, project.workspace))


def replica_of(engine: Engine, principal: Principal, project: Project) -> "Replica":
    from rotulus.sync.replica import Replica

    rules.require_operator(principal, "sync")
    if server := engine.server_of(project.workspace.name):
        return Replica(engine, project, server)
    raise InvalidInput(
        "This project has no server.", hint="`rotulus config set server.url URL --project .` gives it one."
    )


def with_server(engine: Engine, project: Project, *, seconds: float | None = None, patient: bool = False) -> None:
    """Sync with the project's server, if any.

    A failure is reported once and left to the worker. The wait after a failure is respected unless `patient` is set.
    """
    is_replica = engine.lasting and project.workspace.number
    server = engine.server_of(project.workspace.name, seconds or PATIENT_SECONDS) if is_replica else None
    if server is None:
        return
    from rotulus.sync import replica

    name, topic = replica.note_name(server), f"sync-{project.workspace.id}"
    if not patient and not cursors.is_due(cursors.read(engine, project.workspace, name), engine.clock()):
        return
    try:
        outcome = replica.Replica(engine, project, server).run(seconds=seconds)
    except RotulusError as error:
        engine.notice_once(topic, f"{error} This machine's copy is used, and changes wait: `rotulus sync status`.")
        wait = cursors.read(engine, project.workspace, name).get("retry", 0) - engine.clock()
        runner.queue(engine, OWNER, project.workspace, "sync", delay=max(wait / SECOND, 1))
        return
    engine.notice_once(topic, "")
    if outcome.refused:
        engine.notice(f"The server refused a change. {outcome.refused[0].message} `rotulus sync status` has more.")


@contextmanager
def synced_with_server(engine: Engine, project: Project) -> Iterator[None]:
    """Sync before and after one command. If the server is down, the worker keeps trying for a while."""
    from rotulus.core.jobs import worker

    def changes() -> int:
        with engine.gate.read(OWNER, project.workspace) as reading:
            return reading.sequence

    is_replica = engine.lasting and project.workspace.number and engine.server_of(project.workspace.name)
    was_busy = is_replica and engine.is_busy(project.workspace)
    if not was_busy:  # or this machine's copy answers
        with_server(engine, project, seconds=QUICK_SECONDS)
    if closed := leases.why_closed(engine, project.workspace):
        engine.notice(closed)
    before = changes()
    yield
    if changes() != before and not (was_busy and engine.is_busy(project.workspace)):
        with_server(engine, project, seconds=QUICK_SECONDS)
        if any(job.kind == "sync" for job in runner.list_jobs(engine, OWNER)):
            worker.start(engine)


def by_git(engine: Engine, project: Project, *, first: bool = False) -> "views.Outcome | None":
    """Sync by git as far as sync.auto allows, once the remote is known to have the ref. `first` checks for it."""
    auto = engine.settings.get("sync.auto", project.workspace.name)
    if auto == "off" or not engine.lasting or not project.root or engine.server_of(project.workspace.name):
        return None
    with engine.gate.read(OWNER, project.workspace) as reading:
        if not first and not reading.local_state(f"{SYNC_CURSOR}git:"):
            return None
    from rotulus.sync.git import GitSync, chosen_remote

    if not chosen_remote(engine, project):
        return None
    way = GitSync(engine, project, seconds=PATIENT_SECONDS)
    try:
        return way.run(send=auto == "both" and not first) if first or way.remote_has_ref else None
    except RotulusError as error:
        log.write(engine.home, "sync", str(error))
        if first:
            engine.notice(f"The remote could not be asked for the team's memory. {error.message} Try `rotulus sync`.")
        return None


def as_job(engine: Engine, principal: Principal, job: Job) -> None:
    from rotulus.core import workspaces

    root = next(iter(workspaces.folders(engine, principal, job.workspace)), None)
    with_server(engine, Project(job.workspace, root), patient=True)
