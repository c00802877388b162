"""Answering one event of an agent, or of git."""

import os

from rotulus.core.home import OBSERVE_FILE, has_store
from rotulus.interfaces.hooks.payloads import Payload
from rotulus.interfaces.hooks.replies import Reply, render
from rotulus.project.hooks import agents
from rotulus.project.hooks.agents import AGENTS, COMMIT, EXIT, GIT, PROMPT, START, SUBAGENT, TURN, Hook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rotulus.interfaces.hooks.process import Call


def answer(call: "Call") -> str:
    is_off = os.environ.get("ROTULUS_HOOKS", "").lower() in ("off", "0", "false")
    if call.agent == GIT:
        if not is_off and has_store(call.home):
            _ask_for_work(call, COMMIT, call.project or os.getcwd(), "")
        return ""
    payload = _read(call)  # also when hooks are off: an agent takes it for a failure if its event is not read
    if is_off or _is_from_another_agent(call.agent, payload) or not has_store(call.home):
        return render(call.agent, payload, Reply())
    hook, folder = payload.agent.events.get(payload.event), call.project or payload.project_folder
    call.doing = "reading the store"
    reply = _reply(call, hook, payload, folder) if hook else Reply()
    if os.path.exists(os.path.join(call.home, OBSERVE_FILE)):
        call.afterwards = lambda: _observe(call.home, folder, payload, reply)
    return render(call.agent, payload, reply)


def _read(call: "Call") -> Payload:
    if call.agent not in AGENTS:
        raise _invalid(f"--agent {call.agent!r} is unknown.", f"Choose from {', '.join(AGENTS)}.")
    payload = Payload(AGENTS[call.agent], call.payload())
    payload.event = call.event or payload.event
    if not payload.event:
        raise _invalid("The event on standard input has no hook_event_name.", "")
    return payload


def _invalid(message: str, hint: str) -> Exception:
    from rotulus.core.values.errors import InvalidInput

    return InvalidInput(message, hint=hint)


def _is_from_another_agent(agent: str, payload: Payload) -> bool:
    """Cursor and Copilot CLI run Claude Code's hooks beside their own."""
    is_copilot = "timestamp" in payload.fields and "transcript_path" not in payload.fields
    return agent == "claude-code" and (is_copilot or "cursor_version" in payload.fields)


def _reply(call: "Call", hook: Hook, payload: Payload, folder: str) -> Reply:
    if hook.moment in (agents.BEFORE_TOOL, agents.AFTER_TOOL, agents.TOOL_FAILED):
        from rotulus.interfaces.hooks import tool_events

        return tool_events.answer(call.home, folder, hook, payload)
    if hook.moment == PROMPT:
        return Reply("" if payload.is_from_system else _at_prompt(call.home, folder, payload))
    if hook.moment in (START, SUBAGENT):
        return Reply(_at_start(call, hook, payload, folder))
    _ask_for_work(call, hook.moment, folder, payload.transcript)
    if hook.moment == agents.COMPACTION:
        _note_compaction(call.home, payload)
    return Reply()


def _note_compaction(home: str, payload: Payload) -> None:
    """The agent is about to lose what it was told. Cursor and Copilot CLI send no start afterwards to say so."""
    from rotulus.project.delivery.log import Log

    if (told := Log(home, payload.conversation, payload.subagent)).entries:
        told.add(reset=True, in_file=sorted({fact for entry in told.entries for fact in entry.get("in_file", ())}))


def _at_prompt(home: str, folder: str, payload: Payload) -> str:
    from rotulus.project.delivery import event
    from rotulus.project.hooks import handlers

    prompt = event.Event(event.PROMPT, payload.conversation, subagent=payload.subagent, text=payload.text("prompt"))
    return handlers.at_moment(home, folder, prompt)


def _at_start(call: "Call", hook: Hook, payload: Payload, folder: str) -> str:
    from rotulus.project.hooks import handlers

    subagent = payload.subagent or ("unnamed" if hook.moment == SUBAGENT else "")
    digest = handlers.at_start(call.home, folder, call.agent, payload.conversation, payload.text("source"), subagent)
    if not subagent:
        _ask_for_work(call, TURN, folder, "")  # agents without hooks may have been at work meanwhile
    return digest


def _observe(home: str, folder: str, payload: Payload, reply: Reply) -> None:
    from rotulus.project.hooks import handlers

    handlers.observe(home, folder, payload.event, payload.conversation, payload.fields, reply.text)


def _ask_for_work(call: "Call", moment: str, folder: str, transcript: str) -> None:
    from rotulus.core.jobs import launch, spool

    kind = "crystallize" if moment in (COMMIT, EXIT) else "read"
    body = {"folder": os.path.abspath(folder), "transcript": transcript and os.path.abspath(transcript)}
    body["after"] = moment if kind == "crystallize" else ""

    def leave() -> None:
        spool.leave(call.home, kind, body)
        launch.start(call.home)

    call.doing, call.rescue = "queuing its work", leave
    # Of hooks that fire together, one opens the store. The others leave a file, which it sees once it has let go.
    with launch.lock(call.home, launch.HOOK_LOCK) as alone:
        if alone:
            from rotulus.project.hooks import handlers

            queued = handlers.ask_for(call.home, kind, body)
    if not alone:
        spool.leave(call.home, kind, body)
        queued = not launch.is_locked(call.home, launch.HOOK_LOCK)
    call.rescue = None
    if queued or (alone and spool.files(call.home)):
        launch.start(call.home)
