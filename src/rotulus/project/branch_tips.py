"""The last commit seen on each branch. Git forgets it when the branch and its work tree are deleted."""

from rotulus.core.engine import Engine
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts.code.checkout import Checkout

_PREFIX = "branch:"


def checkout(engine: Engine, principal: Principal, project: Project) -> Checkout:
    """The project's code, able to tell whether a deleted branch was merged."""
    return Checkout(project.root, _noted(engine, principal, project))


def note(engine: Engine, principal: Principal, project: Project, code: Checkout) -> None:
    """Note the tips of the branches that facts were said on."""
    noted = _noted(engine, principal, project)
    changed = {name: tip for name, tip in code.judged_tips().items() if noted.get(name) != tip}
    if changed:
        with engine.gate.write(principal, project.workspace) as writing:
            writing.put_local_state({_PREFIX + name: tip for name, tip in changed.items()})


def _noted(engine: Engine, principal: Principal, project: Project) -> dict[str, str]:
    with engine.gate.read(principal, project.workspace) as reading:
        return {name.removeprefix(_PREFIX): tip for name, tip in reading.local_state(_PREFIX).items()}
