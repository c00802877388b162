"""`crystallize` in a server's own process, for someone who watches its progress."""

import copy
import threading
from dataclasses import dataclass, field

from rotulus.core import log
from rotulus.core.access import rules
from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput, RotulusError
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.project import crystallize


@dataclass
class Progress:
    task: str = "Starting"
    done: int = 0
    total: int = 0  # 0 if it is not known
    running: bool = True
    run: crystallize.Run | None = None
    error: str = ""
    notices: list[str] = field(default_factory=list)


class Regenerations:
    """One at a time for each workspace. A run that is cut short leaves what an interrupted command would."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock = engine, threading.Lock()
        self._latest: dict[str, Progress] = {}

    def start(self, principal: Principal, project: Project) -> None:
        rules.require_operator(principal, "read the project's folder")
        rules.require_writer(principal)
        if project.root is None:
            hint = "Run `rotulus crystallize` in the project's folder."
            raise InvalidInput("This workspace has no folder on the server's machine.", hint=hint)
        with self._lock:
            if (held := self._latest.get(project.workspace.id)) and held.running:
                return
            progress = self._latest[project.workspace.id] = Progress()
        threading.Thread(target=self._run, args=(principal, project, progress), daemon=True).start()

    def latest(self, principal: Principal, workspace: Workspace) -> Progress | None:
        return self._latest.get(workspace.id) if principal.operator else None

    def _run(self, principal: Principal, project: Project, progress: Progress) -> None:
        def report(task: str, done: int, total: int) -> None:
            progress.task, progress.done, progress.total = task, done, total

        engine = copy.copy(self._engine)
        engine.progress = report
        engine.notice = progress.notices.append  # type: ignore[method-assign, assignment]
        try:
            progress.run = crystallize.run(engine, principal, project)
        except Exception as error:  # whoever watches must hear of any end
            progress.error = str(error) if isinstance(error, RotulusError) else log.cause(error)
        finally:
            progress.running = False
