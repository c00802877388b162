"""Turning messages into facts. A failure here never affects the message itself."""

import json
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from rotulus.core import log
from rotulus.core.access import entries
from rotulus.core.engine import AGENT, Engine
from rotulus.core.values.entries import OBSERVED, EntryDetail, Form
from rotulus.core.values.errors import RotulusError
from rotulus.core.values.records import Space
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.governance.observe import rules
from rotulus.governance.observe.rules import PHASES, PRE_INPUT, Message, Rule, Rules

VALUE_CHARS_MAX = 8000  # of one field, as JSON; a longer one is kept as text that is cut there

_compiled = WeakKeyDictionary[Engine, Rules]()


def rules_of(engine: Engine) -> Rules:
    """The rules, compiled once. A server or a `Memory` sees changes to them when it next starts."""
    if engine not in _compiled:
        _compiled[engine] = rules.load(engine.home)
        for warning in _compiled[engine].warnings:
            engine.notice(warning)
    return _compiled[engine]


def see(engine: Engine, principal: Principal, workspace: Workspace, message: Message) -> None:
    """Apply the rules to a message that passes through Rotulus itself. It never raises."""
    try:
        for failure in record(engine, principal, workspace, message)[1]:
            log.write(engine.home, "observer", f"{failure['rule']}: {failure['reason']}")
    except Exception as error:  # an observer's fault is not the message's
        log.write(engine.home, "observer", log.cause(error))


def record(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    message: Message,
    admit: Callable[[Rule], None] = lambda rule: None,
) -> tuple[list[str], list[dict[str, str]]]:
    """The ids of the facts, and why any rule that matched left none."""
    recorded, skipped = list[str](), list[dict[str, str]]()
    for rule in (rule for rule in rules_of(engine).rules if rule.matches(message)):
        try:
            admit(rule)
            recorded.append(_append(engine, principal, workspace, rule, message))
        except RotulusError as error:
            from rotulus.governance import statuses

            skipped.append({"rule": rule.name, "status": statuses.of(error), "reason": error.message})
    return recorded, skipped


def community_of(rule: Rule, workspace: Workspace) -> str:
    return workspace.name if rule.space is Space.COMMUNITY else ""


def _append(engine: Engine, principal: Principal, workspace: Workspace, rule: Rule, message: Message) -> str:
    from rotulus.core.status_facts import redacted
    from rotulus.core.text import screen

    community = community_of(rule, workspace)
    if rule.plugin:
        from rotulus.core.access.passports import Target
        from rotulus.governance import authority

        module = authority.of_module(rule.plugin, workspace.name)
        authority.check(engine, module, Target("memarium/write", rule.space, community, rule.fact_kind))
    fields = {name: _short(value) for name, value in redacted(rule.fields(message), screen.text).items()}
    tags = [OBSERVED, *rule.tags, f"message:{message.message_type}", f"phase:{message.phase}"]
    tags += [f"correlation:{redacted(message.correlation_id)}"] if message.correlation_id else []
    detail = EntryDetail(Form.FACT, rule.fact_kind, fields, tuple(tags), community)
    with engine.gate.write(principal, workspace) as writing:
        return entries.add(writing.cleared(), rule.space, rule.tier, detail).id


def _short(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return value if len(text) <= VALUE_CHARS_MAX else text[:VALUE_CHARS_MAX] + "…"


def observe_call(
    engine: Engine, workspace: Workspace, message_type: str, payload: object, correlation_id: str, reply: str
) -> None:
    """Show each phase of a call that Rotulus has answered. The facts are the owner's, as the rules are."""
    outcome = "annotate" if reply else "passthrough"
    for phase in PHASES:
        message = Message(message_type, payload, correlation_id, phase)
        see(engine, AGENT, workspace, message if phase == PRE_INPUT else message._replace(outcome=outcome))
