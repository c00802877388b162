"""The connectors' checks for `doctor`. They read the last sync of each, and ask no provider."""

import shlex
from collections.abc import Iterator

from rotulus.core.engine import Engine
from rotulus.core.jobs import runner
from rotulus.core.values.errors import Unauthenticated
from rotulus.core.values.health import NOTE, OK, PROBLEM, Finding
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.documents.connectors import registry, service
from rotulus.documents.connectors.state import JOB


def findings(engine: Engine, principal: Principal, project: Project) -> Iterator[Finding]:
    """For the project's workspace, and for every other in which a connector has a schedule."""
    scheduled = (job.workspace for job in runner.list_jobs(engine, principal) if job.kind == JOB)
    workspaces = {one.name: one for one in (project.workspace, *scheduled) if one.number}
    healthy = 0
    for name, workspace in workspaces.items():
        for one in service.list_connectors(engine, principal, workspace):
            if finding := _trouble(one, name):
                yield finding
            else:
                healthy += 1
    yield Finding(OK, f"{healthy:,} in order." if healthy else "None is syncing.")


def _trouble(one: service.Connector, workspace: str) -> Finding | None:
    named, where = f"{one.provider} in {workspace}", f"--workspace {shlex.quote(workspace)}"
    sign_in = f"rotulus connector sign-in {one.id} {where}"
    if one.pending:
        return Finding(NOTE, f"{named}: nobody has signed in yet.", sign_in)
    last = next((run for run in one.runs if run.ended), None)
    if last is None or last.status != "failed" or (one.signed_in_at and one.signed_in_at > last.started):
        return None
    if last.code != Unauthenticated.code:
        return Finding(NOTE, f"{named}: {last.error}", f"rotulus connector sync {one.id} {where}")
    secrets = [f"{name}=-" for name, option in registry.named(one.provider).options.items() if option.secret]
    change = " ".join(["rotulus connector change", one.id, *secrets[:1], where])
    return Finding(PROBLEM, f"{named} no longer syncs: {last.error}", sign_in if one.signed_in_at else change)
