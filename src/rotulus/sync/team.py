"""Identity without a server: this device's name, and the devices that are trusted."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from rotulus.core.access import rules
from rotulus.core.access.signing import Signer
from rotulus.core.engine import OWNER, Engine
from rotulus.core.io import git
from rotulus.core.settings import config as settings
from rotulus.core.text import screen
from rotulus.core.values.records import Space
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.sync.permissions import Sender

_NAME_CHARS_MAX = 100
_AS_AGENT = "=agent"


@dataclass(frozen=True, kw_only=True)
class Device:
    id: str
    name: str  # as it calls itself
    events: int
    this: bool


def own_name(engine: Engine, project: Project) -> Callable[[], str]:
    """This device's name. It is looked up only when an event needs it."""

    @cache
    def name() -> str:
        given = engine.settings.get("sync.name", project.workspace.name)
        in_git = git.lines(project.root, "config", "user.name") if project.root and not given else []
        return "".join(filter(str.isprintable, screen.text(given or "".join(in_git))))[:_NAME_CHARS_MAX]

    return name


def members(engine: Engine, workspace: str) -> Sender:
    """The sender for anyone who can write to the team's remote. They may curate the wiki and forget."""
    principal = Principal("team", workspaces=frozenset([workspace]), roles=frozenset(["orchestrator"]))
    return Sender(principal, frozenset({Space.COMMUNITY, Space.PUBLIC}), devices=_trusted(engine, workspace))


def owner_as_sender(engine: Engine, workspace: str) -> Sender:
    """The sender for the owner's other device, or for a file that the owner imports."""
    return Sender(OWNER, frozenset(Space), devices=_trusted(engine, workspace))


def devices(engine: Engine, principal: Principal, project: Project) -> list[Device]:
    """This device, and those whose events this workspace holds."""
    rules.require_operator(principal, "list devices")
    with engine.unless_busy(), engine.gate.write(principal, project.workspace) as writing:
        writing.device_seed()  # it is made on first use
    with engine.gate.read(principal, project.workspace, leased_too=True) as reading:
        own = Signer(seed).did if (seed := reading.stored_device_seed()) else ""
        found = {own: (own_name(engine, project)() or OWNER.actor, 0)} if own else {}
        for event in reading.shared.after(0):
            device = event.body["device"]
            found[device] = (event.body["by"], found.get(device, ("", 0))[1] + 1)
    return [Device(id=id, name=name, events=count, this=id == own) for id, (name, count) in found.items()]


def _trusted(engine: Engine, workspace: str) -> dict[str, bool] | None:
    named = settings.split_list(engine.settings.get("sync.trust", workspace))
    return None if named == ["all"] else {name.removesuffix(_AS_AGENT): not name.endswith(_AS_AGENT) for name in named}
