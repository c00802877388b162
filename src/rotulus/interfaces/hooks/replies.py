"""A reply in each agent's shape. None of them allows a call: that would pass by the user's own permission settings."""

import json

from rotulus.interfaces.hooks.payloads import Payload
from rotulus.project.hooks.agents import BEFORE_TOOL, PROMPT

ASK, DENY = "ask", "deny"


class Reply:
    def __init__(self, text: str = "", decision: str = "") -> None:
        """The text is context for the agent or, with a decision about a call, the reason for that."""
        self.text, self.decision = text, decision


def render(agent: str, payload: Payload, reply: Reply) -> str:
    shape = {"gemini": _gemini, "cursor": _cursor, "copilot": _copilot}.get(agent, _claude_code)
    fields = shape(payload, reply)
    return "" if fields is None else json.dumps(fields) + "\n"


def _claude_code(payload: Payload, reply: Reply) -> dict[str, object] | None:
    """Codex and our plugin for OpenCode take the same."""
    if not reply.text:
        return None
    if reply.decision:
        fields = {"permissionDecision": reply.decision, "permissionDecisionReason": reply.text}
    else:
        fields = {"additionalContext": reply.text}
    return {"hookSpecificOutput": {"hookEventName": payload.event, **fields}}


def _gemini(payload: Payload, reply: Reply) -> dict[str, object]:
    if reply.decision:
        return {"decision": reply.decision, "reason": reply.text, "systemMessage": reply.text}
    return _claude_code(payload, reply) or {}


def _cursor(payload: Payload, reply: Reply) -> dict[str, object] | None:
    if reply.decision:
        return {"permission": reply.decision, "user_message": reply.text, "agent_message": reply.text}
    hook = payload.agent.events.get(payload.event)
    if hook and hook.moment == BEFORE_TOOL:
        return None  # no output lets the call go on, and an object with no permission may block it
    fields: dict[str, object] = {"continue": True} if hook and hook.moment == PROMPT else {}
    return fields | ({"additional_context": reply.text} if reply.text else {})


def _copilot(payload: Payload, reply: Reply) -> dict[str, object] | None:
    if not reply.text:
        return None
    if reply.decision:
        return {"permissionDecision": reply.decision, "permissionDecisionReason": reply.text}
    if payload.agent.events[payload.event].moment == PROMPT:
        return {"modifiedTransformedPrompt": f"{payload.text('transformedPrompt', 'prompt')}\n\n{reply.text}"}
    return {"additionalContext": reply.text}
