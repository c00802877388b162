"""Running `crystallize` in the background of the web or MCP server, with its progress."""

import copy
import threading
from dataclasses import dataclass, field

from rotulus.core import log
from rotulus.core.access import rules
from rotulus.core.engine import Engine
from rotulus.core.jobs.scheduler import Scheduler
from rotulus.core.values.errors import InvalidInput, RotulusError
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.project import crystallize


@dataclass
class Progress:
    started_by: str = ""
    task: str = "Starting"
    done: int = 0
    total: int = 0  # 0 if it is not known
    running: bool = True
    run: crystallize.Run | None = None
    error: str = ""
    notices: list[str] = field(default_factory=list)


class Regenerations:
    """At most one run for each workspace. A run that is cut short leaves what an interrupted command would."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock, self._scheduler = engine, threading.Lock(), Scheduler("crystallize")
        self._latest: dict[str, Progress] = {}

    def start(self, principal: Principal, project: Project) -> bool:
        """False if a run is already under way."""
        rules.require_operator(principal, "read the project's folder")
        rules.require_writer(principal)
        if project.root is None:
            hint = "Run `rotulus crystallize` in the project's folder."
            raise InvalidInput("This workspace has no folder on the server's machine.", hint=hint)
        with self._lock:
            if (held := self._latest.get(project.workspace.id)) and held.running:
                return False
            progress = self._latest[project.workspace.id] = Progress(principal.actor)
        return self._scheduler.submit(lambda: self._run(principal, project, progress))

    def wait(self) -> None:
        """Wait for the runs that were started."""
        self._scheduler.wait(key=None)

    def latest(self, principal: Principal, workspace: Workspace) -> Progress | None:
        return self._latest.get(workspace.id) if principal.operator else None

    def _run(self, principal: Principal, project: Project, progress: Progress) -> None:
        def report(task: str, done: int, total: int) -> None:
            progress.task, progress.done, progress.total = task, done, total

        engine = copy.copy(self._engine)
        engine.progress = report
        try:
            with engine.collecting_notices(progress.notices):
                progress.run = crystallize.run(engine, principal, project)
        except Exception as error:  # the progress page must show any failure
            progress.error = str(error) if isinstance(error, RotulusError) else log.cause(error)
            self._engine.notice(f"crystallize failed: {progress.error}")
        finally:
            progress.running = False
