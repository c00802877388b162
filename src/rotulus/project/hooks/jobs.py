"""The jobs that hooks ask for."""

from contextlib import suppress
from pathlib import Path

from rotulus.core import extensions, places, workspaces
from rotulus.core.engine import Engine
from rotulus.core.io import git
from rotulus.core.jobs import runner
from rotulus.core.values.errors import SourceError
from rotulus.core.values.jobs import Job
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.llm import user_quotes
from rotulus.facts.rechecks import recheck
from rotulus.project import crystallize as main_job
from rotulus.project.context.files import TARGETS
from rotulus.project.episodes import update as episodes
from rotulus.project.hooks import handlers
from rotulus.project.llm_reading import reader
from rotulus.project.transcripts import ingest


def read(engine: Engine, principal: Principal, job: Job) -> None:
    """Learn from what was said. No file of the project changes under an agent that is at work on it."""
    if project := _project(engine, principal, job):
        _read(engine, principal, project, job)


def crystallize(engine: Engine, principal: Principal, job: Job) -> None:
    project = _project(engine, principal, job)
    if project is None or project.root is None:
        return
    _read(engine, principal, project, job)
    after_commit = job.body.get("after") == "commit"
    wanted = after_commit or handlers.switch(engine, project) == "on"
    if not wanted or places.operation(project.root) or (after_commit and _is_ours(project.root)):
        return
    extensions.sync_by_git(engine, project)
    main_job.run(engine, principal, project, use_model=False)
    # A model can take minutes, by which time the user may be in the middle of something else.
    by_model = reader.read(engine, principal, project, Checkout(project.root))
    if by_model and by_model.stopped:
        engine.notice(by_model.stopped)
    if by_model and by_model.facts and not places.operation(project.root):
        main_job.run(engine, principal, project, use_model=False)


def _read(engine: Engine, principal: Principal, project: Project, job: Job) -> None:
    tally, checkout = ingest.Tally(), Checkout(project.root)
    found = ingest.find(engine, principal, project, (), tally)
    named = Path(job.body.get("transcript") or "")
    if named.is_file() and named.resolve() not in {known.path.resolve() for known in found}:
        with suppress(SourceError):  # an agent may name a file that holds no conversation yet
            found += ingest.find(engine, principal, project, [named], tally)
    ingest.read(engine, principal, project, found, checkout, tally)
    user_quotes.confirm(engine, principal, project.workspace)
    episodes.update(engine, principal, project)
    if tally.turns:
        if project.root and not places.operation(project.root):  # half-way through, files are missing that will return
            recheck(engine, principal, project.workspace, checkout)
        runner.queue(engine, principal, project.workspace, "embed")
    engine.gate.purge()
    extensions.sync_with_server(engine, project)


def _project(engine: Engine, principal: Principal, job: Job) -> Project | None:
    """A work tree can be gone by now, as agents remove theirs when they end. Its transcripts are the project's."""
    for folder in (job.body["folder"], *workspaces.folders(engine, principal, job.workspace)):
        project = handlers.active(engine, str(folder))
        if project and project.root and project.workspace.id == job.workspace.id:
            return workspaces.in_folder(engine, principal, project.root, create=True)
    return None


def _is_ours(root: Path) -> bool:
    """Whether the last commit changed context files alone. To answer it with another change could go on for ever."""
    changed = git.lines(root, "diff", "--name-only", "HEAD~1", "HEAD", "--")
    ours = {(root / target.path).resolve() for target in TARGETS.values()}
    return bool(changed) and all((root / name).resolve() in ours for name in changed)
