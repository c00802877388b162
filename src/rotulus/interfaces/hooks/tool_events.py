"""What is answered before and after a tool call. Most calls get nothing, and the store is not opened for those."""

from rotulus.interfaces.hooks.payloads import Payload, ToolCall
from rotulus.interfaces.hooks.replies import ASK, DENY, Reply
from rotulus.project.delivery.event import COMMAND, ERROR, FILE, Event
from rotulus.project.hooks.agents import BEFORE_TOOL, READ, TOOL_FAILED, Hook

# With one of these, the exit code of a command line is not that of each command in it.
_HIDES_EXIT_CODE = ("|", ";", "\n")


def answer(home: str, folder: str, hook: Hook, payload: Payload) -> Reply:
    call = payload.tool_call()
    if call is None:
        return Reply()
    if hook.moment == BEFORE_TOOL and (held := _guarded(home, folder, hook, payload, call)):
        return held
    event = _failure(hook, payload, call) if hook.moment != BEFORE_TOOL and call.command else None
    if event is None and hook.tells:
        event = _event(COMMAND if call.command else FILE, payload, call, call.replaced)
    if event is None:
        return Reply()
    from rotulus.project.delivery import lookups
    from rotulus.project.delivery.log import Log

    if not lookups.may_be_answered(home, event, Log(home, payload.conversation, payload.subagent)):
        return Reply()
    from rotulus.project.hooks import handlers

    return Reply(handlers.at_moment(home, folder, event))


def _guarded(home: str, folder: str, hook: Hook, payload: Payload, call: ToolCall) -> Reply | None:
    from rotulus.project.guards import quick_check

    changed, read = ((), call.paths) if call.kind == READ else (call.paths, ())
    attempt = quick_check.attempt_to_check(home, call.folder, call.command, changed, read)
    if attempt is None:
        return None
    from rotulus.project.hooks import handlers

    can_ask = hook.asks and not payload.is_unattended
    reason = handlers.at_guard(home, folder, attempt, payload.conversation, can_ask=can_ask)
    return Reply(reason, ASK if can_ask else DENY) if reason else None


def _failure(hook: Hook, payload: Payload, call: ToolCall) -> Event | None:
    if payload.fields.get("is_interrupt"):
        return None
    output, failed = payload.outcome()
    event = _event(ERROR, payload, call, output)
    if not event.commands:
        return None
    if failed or hook.moment == TOOL_FAILED:
        return event
    if failed is False and not any(sign in call.command for sign in _HIDES_EXIT_CODE):
        return None
    from rotulus.core.text import command_errors

    return event if command_errors.shows_failure(output) else None


def _event(moment: str, payload: Payload, call: ToolCall, text: str) -> Event:
    return Event(
        moment,
        payload.conversation,
        subagent=payload.subagent,
        folder=call.folder,
        text=text,
        paths=call.paths,
        command=call.command,
        edits=call.kind != READ and bool(call.paths),
    )
