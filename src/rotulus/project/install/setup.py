"""Planning and making the changes of `init`, `hook install` and `hook uninstall`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rotulus.core import workspaces
from rotulus.core.engine import Engine
from rotulus.core.settings import config as settings
from rotulus.core.values.errors import InvalidInput, Refused
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.project.hooks import handlers
from rotulus.project.hooks.agents import AGENTS, GIT
from rotulus.project.install import agent_settings, git_hooks, program
from rotulus.project.install.file_edits import Drafts
from rotulus.project.transcripts import ingest as transcripts

_BY_HAND = {
    "codex": "Codex skips new hooks until you trust them: start it, and enter /hooks.",
    "cursor": "Cursor may ask before it starts the MCP server: turn rotulus on in its MCP settings.",
}
_BY_HAND_IF_SHARED = {
    "claude-code": "Claude Code asks once whether to use the server in .mcp.json: approve it.",
    "gemini": "Gemini CLI uses a project's settings only in a folder that you trust.",
    "copilot": "Copilot CLI uses a project's hooks and servers only in a folder that you trust.",
}


@dataclass(frozen=True, kw_only=True)
class DetectedAgent:
    name: str
    title: str
    transcripts: int
    connected: bool  # it gets hooks; any other agent is only read


@dataclass(frozen=True, kw_only=True)
class Change:
    path: str
    owner: str  # the agent whose file it is, or git
    change: str  # create, update or remove
    purposes: tuple[str, ...]
    diff: str


@dataclass(frozen=True)
class Plan:
    root: Path
    drafts: Drafts
    agents: tuple[DetectedAgent, ...] = ()
    switch: str = ""  # whether hooks are to act in the project from now on; empty to leave that as it is

    def changes(self) -> list[Change]:
        return [
            Change(path=str(d.path), owner=d.owner, change=d.change, purposes=tuple(d.purposes), diff=d.diff())
            for d in self.drafts.changed()
        ]


def plan_install(engine: Engine, principal: Principal, project: Project, names: Sequence[str], *, shared: bool) -> Plan:
    """For the named agents, or for git and all that are in use. `shared` puts the settings in the project's files."""
    root = _root(project)
    if workspaces.is_excluded(engine, root):
        raise Refused(f"{root} is excluded.", hint="Take it out of the setting exclude.projects first.")
    if root == Path.home().resolve() or root == root.parent:
        raise InvalidInput(f"{root} is not a project's folder.", hint="Run this in a project, or give --project.")
    found = Counter(t.reader for t in transcripts.find(engine, principal, project, (), transcripts.Tally()))
    chosen = [name for name in AGENTS if name in names or (not names and agent_settings.is_in_use(name))]
    drafts, ours = Drafts(), program.installed(engine.home)
    for name in chosen:
        _connect_agent(drafts, name, root, ours, shared=shared)
    if drafts.changed():
        drafts.by_hand.append("Restart any agent that is running now.")
    if shared and not program.can_start("rotulus"):
        drafts.by_hand.append("Put rotulus on the PATH: the project's settings call it by name.")
    if GIT in names or not names:
        git_hooks.connect(drafts, root, ours)
    if program.is_temporary(ours):
        drafts.by_hand.append("This Rotulus is in a cache. Install it with pipx or `uv tool`, and run `init` again.")
    seen = [
        DetectedAgent(name=n, title=title(n), transcripts=found[n], connected=n in chosen) for n in (*chosen, *found)
    ]
    return Plan(root, drafts, tuple(dict.fromkeys(seen)), "on")


def _connect_agent(drafts: Drafts, name: str, root: Path, ours: program.Program, *, shared: bool) -> None:
    if not shared and agent_settings.has_plugin(name, root):
        return
    before = len(drafts.changed())
    where = agent_settings.files(name, root if shared else None)
    agent_settings.connect(drafts, name, where, program.PORTABLE if shared else ours)
    if len(drafts.changed()) > before:
        drafts.by_hand += filter(None, (_BY_HAND.get(name), _BY_HAND_IF_SHARED.get(name) if shared else None))
    if agent_settings.present(name, where).disabled:
        drafts.by_hand.append(f"Hooks are turned off in {AGENTS[name].title}'s settings: turn them on.")


def _other_connected_projects(engine: Engine, principal: Principal, project: Project) -> list[Project]:
    return [
        other
        for other in workspaces.list_projects(engine, principal)
        if other.root and other.workspace != project.workspace and handlers.switch(engine, other) == "on"
    ]


def plan_uninstall(
    engine: Engine, principal: Principal, project: Project, names: Sequence[str], *, everywhere: bool
) -> Plan:
    """The user's own settings serve every project, so they stay while another uses them, unless agents are named."""
    root, drafts = _root(project), Drafts()
    others = _other_connected_projects(engine, principal, project)
    remain = bool(others) and not everywhere
    roots = [root, *(other.root for other in others if everywhere and other.root)]
    for name in (name for name in AGENTS if name in names or not names):
        for place in (*roots, *([] if remain and not names else [None])):
            agent_settings.disconnect(drafts, name, agent_settings.files(name, place))
    for place in roots if GIT in names or not names else ():
        git_hooks.disconnect(drafts, place, others_remain=remain)
    if remain and not names:
        users = ", ".join(other.workspace.name for other in others)
        drafts.by_hand.append(f"The agents' settings stay, for {users}. `rotulus hook uninstall --all` removes them.")
    return Plan(root, drafts, (), "" if names else "off")


def apply(engine: Engine, principal: Principal, plan: Plan) -> Project:
    project = workspaces.in_folder(engine, principal, plan.root, create=plan.switch == "on")
    for draft in plan.drafts.changed():
        draft.write()
    if plan.switch and project.workspace.number and handlers.switch(engine, project) != plan.switch:
        with engine.gate.write(principal, project.workspace) as writing:
            writing.put_local_state({handlers.SWITCH: plan.switch})
    return project


def title(name: str) -> str:
    """An agent's or a reader's name, as its makers write it."""
    others = {"specstory": "SpecStory", "plain": "Plain JSONL"}
    return AGENTS[name].title if name in AGENTS else others.get(name, name if name == "aider" else name.capitalize())


def context_files(engine: Engine, project: Project, plan: Plan) -> list[str]:
    """The keys of the context files to write. Gemini CLI reads none of the usual ones, so it gets its own."""
    value = engine.settings.get("context.files", project.workspace.name)
    gemini = any(agent.name == "gemini" and agent.connected for agent in plan.agents)
    is_default = value == settings.SETTINGS["context.files"].default
    return [*settings.split_list(value), *(["gemini"] if gemini and is_default else [])]


def context_paths(engine: Engine, project: Project, plan: Plan) -> list[str]:
    from rotulus.project.context import files

    return files.paths(plan.root, context_files(engine, project, plan))


def choose_context_files(engine: Engine, project: Project, plan: Plan) -> None:
    wanted, name = context_files(engine, project, plan), project.workspace.name
    if wanted != settings.split_list(engine.settings.get("context.files", name)):
        engine.settings.set("context.files", ",".join(wanted), name)


def _root(project: Project) -> Path:
    if project.root is None:
        raise InvalidInput(f"{project.workspace.name} has no folder here.", hint="Give --project a project's folder.")
    return project.root
