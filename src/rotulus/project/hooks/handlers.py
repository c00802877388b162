"""What hooks do. They act only in a project that the store already knows, and never wait long for it."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rotulus.core import extensions, log, workspaces
from rotulus.core.engine import AGENT, Engine
from rotulus.core.values.errors import StoreError
from rotulus.core.workspaces import Project
from rotulus.project.delivery import log as delivery_log
from rotulus.project.delivery.event import GUARD, PROMPT, START, Event
from rotulus.project.hooks import capture

if TYPE_CHECKING:
    from rotulus.project.guards.attempts import Attempt

LOCK_WAIT_SECONDS = 0.3
SERVER_WAIT_SECONDS = 0.5
# Local state: whether the user has turned hooks on or off for the project, and when each agent's last ran.
SWITCH, SEEN = "hooks:switch", "hooks:seen:"


def at_start(home: str, folder: str, agent: str, conversation: str, source: str, subagent: str = "") -> str:
    """The digest. It and the context file are noted as given, so that no prompt is answered with them again."""
    from rotulus.project.hooks import digest

    with _open(home) as engine:
        project = active(engine, folder)
        if project is None:
            return ""
        told = delivery_log.Log(home, conversation, subagent)
        if source == "resume" and told.has_started:
            return ""
        continues = bool(subagent) or source in ("resume", "compact", "fork")
        with suppress(StoreError):  # the replica is a little behind
            extensions.sync_with_server(engine, project, seconds=SERVER_WAIT_SECONDS)
        known = told.facts if source == "resume" else ()
        asks = not subagent and capture.is_on(engine, project)
        made = digest.make(engine, AGENT, project, agent, conversation, continues=continues, told=known, asks=asks)
        try:
            size = len(made.text.encode())
            told.add(
                moment=START,
                reset=source != "resume",
                in_file=sorted(made.given),
                workspace=project.workspace.id,
                bytes=size,
                briefs=[{"id": fact_id, "moment": START} for fact_id in made.stated],
            )
            delivery_log.remove_old(home)
            with engine.gate.write(AGENT, project.workspace, flush=False) as writing:
                writing.put_local_state({SEEN + agent: str(writing.now)})
        except (StoreError, OSError) as error:
            log.write(home, f"hook {agent}", f"The start could not be noted. {log.cause(error)}")
        return made.text


def at_moment(home: str, folder: str, event: Event) -> str:
    """The facts and episodes that a prompt, a file, a command or an error calls for. Usually there are none."""
    from rotulus.project.delivery import service

    if event.moment == PROMPT and "<rotulus-" in event.text:
        return ""
    with _open(home) as engine:
        project = active(engine, folder)
        if project is None:
            return ""
        told = service.answer(engine, AGENT, project, event)
        if event.moment != PROMPT or event.subagent:
            return told
        return "\n".join(filter(None, [told, capture.reminder(engine, project, event.conversation, event.text)]))


def at_guard(home: str, folder: str, attempt: "Attempt", conversation: str, *, can_ask: bool) -> str:
    """The reason to hold or deny a tool call; empty if no guard applies."""
    from rotulus.project.guards import service

    with _open(home) as engine:
        project = active(engine, folder)
        objection = service.objection(engine, AGENT, project, attempt) if project else ""
    if not (project and objection):
        return ""
    with suppress(OSError):
        delivery_log.Log(home, conversation).add(moment=GUARD, workspace=project.workspace.id)
    advice = "" if can_ask else " Do not try another way. If it is needed, ask the user to do it."
    return f"Rotulus: {objection}{advice}"


def observe(home: str, folder: str, event: str, conversation: str, payload: object, reply: str) -> None:
    """Put an event that has been answered through the observe rules."""
    with _open(home) as engine:
        if project := active(engine, folder):
            extensions.call_answered(engine, project.workspace, f"hook.{event}", payload, conversation, reply)


def ask_for(home: str, kind: str, body: dict[str, str]) -> bool:
    """Queue work on the body's folder, if hooks act there. A store that cannot take it now loses nothing."""
    try:
        with _open(home) as engine:
            return queue(engine, kind, body)
    except StoreError as error:
        from rotulus.core.jobs import spool

        spool.leave(home, kind, body)
        log.write(home, "hook", f"Its work waits in a file. {error}")
        return True


def queue(engine: Engine, kind: str, body: dict[str, str]) -> bool:
    """False if hooks have nothing to do in the body's folder."""
    from rotulus.core import places
    from rotulus.core.jobs import runner

    project = active(engine, body["folder"])
    if project is None or project.root is None:
        return False
    if body.get("after") == "commit" and places.operation(project.root) == "rebase":
        return False
    # An agent's transcript can lag behind its hook, and git is not done with a merge when it calls its own.
    key = body.get("transcript") or f"{project.root} {body.get('after', '')}".strip()
    runner.queue(engine, AGENT, project.workspace, kind, key, body | {"folder": str(project.root)}, delay=0.5)
    return True


def active(engine: Engine, folder: str) -> Project | None:
    project = workspaces.known_project(engine, AGENT, Path(folder))
    return project if project and _is_on(engine, project) else None


def switch(engine: Engine, project: Project) -> str:
    """`on` after `init`, `off` after `hook uninstall`, and empty if the user has said neither."""
    with engine.gate.read(AGENT, project.workspace) as reading:
        return reading.local_state(SWITCH).get(SWITCH, "")


def _open(home: str) -> Engine:
    return Engine.open(Path(home), create=False, wait=LOCK_WAIT_SECONDS)


def _is_on(engine: Engine, project: Project) -> bool:
    return switch(engine, project) != "off" and not (project.root and workspaces.is_excluded(engine, project.root))
