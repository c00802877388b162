"""Each agent's event as a moment in a conversation, and the reply in that agent's shape."""

import json
import os
import sys

from rotulus.core.home import OBSERVE_FILE, has_store
from rotulus.core.values.errors import InvalidInput
from rotulus.project.delivery.event import COMMAND, ERROR, FILE, Event
from rotulus.project.hooks.agents import AGENTS, COMMIT, EXIT, GIT, PROMPT, START, TURN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rotulus.interfaces.hooks.process import Call

_NOTHING = {"gemini": "{}\n", "cursor": "{}\n"}  # these two parse every reply


def answer(call: "Call") -> str:
    if os.environ.get("ROTULUS_HOOKS", "").lower() in ("off", "0", "false"):
        if call.agent != GIT:
            call.payload()  # an agent takes it for a failure if its event is not read
        return _NOTHING.get(call.agent, "")
    if call.agent == GIT:
        _ask_for_work(call, COMMIT, call.project or os.getcwd(), "")
        return ""
    if call.agent not in AGENTS:
        raise InvalidInput(f"--agent {call.agent!r} is unknown.", hint=f"Choose from {', '.join(AGENTS)}.")
    payload = call.payload()
    event = _text(payload, "hook_event_name") or _text(payload, "agent_action_name")
    moment = AGENTS[call.agent].events.get(event)
    if event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        moment = event
    if not event:
        raise InvalidInput("The event on standard input has no hook_event_name.")
    # Cursor runs Claude Code's hooks beside its own.
    if call.agent != "cursor" and "cursor_version" in payload:
        return _NOTHING.get(call.agent, "")
    context = _context(call, moment, payload) if moment else ""
    if os.path.exists(os.path.join(call.home, OBSERVE_FILE)) and has_store(call.home):
        call.afterwards = lambda: _observe(call, event, payload, context)
    if moment is None:
        return _NOTHING.get(call.agent, "")
    if call.agent == "cursor":
        reply: dict[str, object] = {"continue": True} if moment == PROMPT else {}
        return json.dumps(reply | ({"additional_context": context} if context else {})) + "\n"
    if not context:
        return _NOTHING.get(call.agent, "")
    return json.dumps({"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}) + "\n"


def _context(call: "Call", moment: str, payload: dict[str, object]) -> str:
    folder = _folder(call, payload)
    if "ToolUse" in moment:
        return _at_tool(call, moment, payload) if has_store(call.home) else ""
    if moment not in (START, PROMPT):
        transcript = _text(payload, "transcript_path") or _text(payload.get("tool_info"), "transcript_path")
        _ask_for_work(call, moment, folder, transcript)
        return ""
    if not has_store(call.home):
        return ""
    call.doing = "reading the store"
    from rotulus.project.hooks import handlers

    conversation = _text(payload, "session_id") or _text(payload, "conversation_id")
    if moment == PROMPT:
        return handlers.at_moment(call.home, folder, Event(PROMPT, conversation, text=_text(payload, "prompt")))
    digest = handlers.at_start(call.home, folder, call.agent, conversation, _text(payload, "source"))
    _ask_for_work(call, TURN, folder, "")  # agents without hooks may have been at work meanwhile
    return digest


def _at_tool(call: "Call", name: str, payload: dict[str, object]) -> str:
    from rotulus.project.delivery import lookups
    from rotulus.project.delivery.log import Log
    from rotulus.project.episodes import errors

    given, response = payload.get("tool_input"), payload.get("tool_response")
    command, path = _text(given, "command"), _text(given, "file_path")
    if name == "PreToolUse":
        moment, text = COMMAND if command else FILE, _text(given, "old_string")
    else:
        moment, text = ERROR, _text(payload, "error") or f"{_text(response, 'stdout')}\n{_text(response, 'stderr')}"
        if name == "PostToolUse" and not errors.shows_failure(text):
            return ""
    conversation, subagent = _text(payload, "session_id"), _text(payload, "agent_id")
    paths = (path,) if path else ()
    event = Event(
        moment, conversation, subagent=subagent, folder=_text(payload, "cwd"), text=text, paths=paths, command=command
    )
    if not lookups.may_be_answered(call.home, event, Log(call.home, conversation, subagent)):
        return ""
    from rotulus.project.hooks import handlers

    return handlers.at_moment(call.home, _folder(call, payload), event)


def _observe(call: "Call", event: str, payload: dict[str, object], context: str) -> None:
    from rotulus.project.hooks import handlers

    conversation = _text(payload, "session_id") or _text(payload, "conversation_id")
    handlers.observe(call.home, _folder(call, payload), event, conversation, payload, context)


def _ask_for_work(call: "Call", moment: str, folder: str, transcript: str) -> None:
    if not has_store(call.home):
        return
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


def _folder(call: "Call", payload: dict[str, object]) -> str:
    """Where the conversation began, if the agent tells: it may since have looked into another project."""
    roots = payload.get("workspace_roots")
    root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
    if sys.platform == "win32" and root[2:3] == ":":
        root = root.lstrip("/")
    began = os.environ.get(AGENTS[call.agent].folder_variable, "")
    return call.project or root or began or _text(payload, "cwd") or os.getcwd()


def _text(fields: object, name: str) -> str:
    value = fields.get(name) if isinstance(fields, dict) else None
    return value.encode(errors="replace").decode().replace("\0", "") if isinstance(value, str) else ""
