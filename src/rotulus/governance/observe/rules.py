"""Observe rules: those that modules declare, under the operator's overrides, checked and compiled."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rotulus.core.home import OBSERVE_FILE
from rotulus.core.io.text_files import to_text
from rotulus.core.text import structured
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.governance import TIER_OF_SPACE
from rotulus.core.values.records import Classification, Space
from rotulus.governance.observe import modules

PRE_INPUT, PRE_SEND, POST_CHAIN = PHASES = ("pre-input", "pre-send", "post-chain")
RELAY_STATUSES = {
    "agora-submission": "submitted",
    "sync-confirmed": "confirmed",
    "sync-failed": "failed",
    "sync-timeout": "timed-out",
}
_STEP = r"\.([^.\[\]\s]+)|\[(-?\d{1,9})\]"
_ROOTS = ("$", "@response", "@outcome", "@correlation_id", "@message_type", "@phase")
_FIELDS = {"message_types", "fact_kind", "space", "extract", "condition", "enabled", "phases", "tags", "tier"}
_ABSENT = object()
Steps = tuple[str | int, ...]


def _relay(message_types: list[str], fact_kind: str, **extract: str) -> dict[str, Any]:
    fields = {"record_id": "$.record_id", "topic": "$.topic", "relay": "$.relay"} | extract
    return {"message_types": message_types, "fact_kind": fact_kind, "space": "public", "extract": fields}


SHIPPED: dict[str, dict[str, Any]] = {
    "relay": {
        "submitted": _relay(["relay.submitted", "agora-record.v1"], "agora-submission"),
        "confirmed": _relay(["relay.confirmed"], "sync-confirmed"),
        "failed": _relay(["relay.failed"], "sync-failed", error="$.error"),
        "timed-out": _relay(["relay.timed-out"], "sync-timeout"),
    },
    "coding-agent": {
        "session-ended": {
            "enabled": False,
            "message_types": ["hook.SessionEnd", "hook.sessionEnd"],
            "fact_kind": "agent-session-ended",
            "space": "personal",
            "extract": {"reason": "$.reason", "folder": "$.cwd", "transcript": "$.transcript_path"},
        },
        "compacted": {
            "enabled": False,
            "message_types": ["hook.PreCompact", "hook.preCompact", "hook.PreCompress"],
            "fact_kind": "agent-context-compacted",
            "space": "personal",
            "extract": {"trigger": "$.trigger", "folder": "$.cwd"},
        },
    },
}


class Message(NamedTuple):
    message_type: str
    payload: Any
    correlation_id: str = ""
    phase: str = POST_CHAIN
    response: Any = None
    outcome: str = ""


class Rule(NamedTuple):
    name: str  # module/rule
    plugin: str  # the module whose passport it writes under; empty for a rule that is shipped or the operator's
    enabled: bool
    message_types: tuple[str, ...]
    phases: tuple[str, ...]
    fact_kind: str
    space: Space
    tier: Classification
    tags: tuple[str, ...]
    extract: Mapping[str, Steps]
    condition: tuple[Steps, str, Any] | None

    def matches(self, message: Message) -> bool:
        if not (self.enabled and message.phase in self.phases and message.message_type in self.message_types):
            return False
        if self.condition is None:
            return True
        steps, test, wanted = self.condition
        value = _followed(message, steps)
        return bool((value is not _ABSENT) == wanted if test == "exists" else value in wanted)

    def fields(self, message: Message) -> dict[str, Any]:
        found = {name: _followed(message, steps) for name, steps in self.extract.items()}
        return {name: None if value is _ABSENT else value for name, value in found.items()}


class Rules(NamedTuple):
    rules: list[Rule]
    enriches: bool
    warnings: list[str]


def load(home: Path) -> Rules:
    file = home / OBSERVE_FILE
    try:
        given = structured.toml(to_text(file.read_bytes())) if file.exists() else {}
    except (OSError, ValueError) as error:
        raise InvalidInput(f"{file} cannot be read: {error}.", hint="Correct it, or remove it.") from error
    enriches, plugins = given.pop("enrich", False), modules.declared("OBSERVE_RULES")
    rules, where = list[Rule](), "enrich"
    try:
        _need(isinstance(enriches, bool), "it must be true or false")
        for where, declared in _merged(plugins | SHIPPED, given).items():
            _need(isinstance(declared, Mapping), "a module is a table of rules")
            module, own = where, plugins.get(where, {}) if where not in SHIPPED else {}
            for name, fields in declared.items():
                where = f"{module}/{name}"
                rules.append(_compiled(where, module if name in own else "", fields))
    except ValueError as error:
        raise InvalidInput(f"In the observe rules, {where}: {error}.", hint=f"Correct it in {file}.") from None
    return Rules(rules, enriches, [f"The observe rule {r.name} can never match." for r in rules if _is_unreachable(r)])


def _merged(base: Any, over: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(over, Mapping)):
        return over
    return {**base, **{name: _merged(base.get(name), value) for name, value in over.items()}}


def _compiled(name: str, plugin: str, fields: Any) -> Rule:
    _need(isinstance(fields, Mapping), "a rule is a table")
    _need(not fields.keys() - _FIELDS, f"{', '.join(sorted(fields.keys() - _FIELDS))} is no field of a rule")
    _need(fields.get("space") in tuple(Space), f"space must be one of {', '.join(Space)}")
    space, kind, extract = Space(fields["space"]), fields.get("fact_kind"), fields.get("extract", {})
    _need(space is not Space.CRISIS, "only the operator writes to the crisis space")
    _need(isinstance(kind, str) and kind.isprintable() and kind.strip(), "it needs a fact_kind")
    _need(isinstance(extract, Mapping), "extract is a table of paths")
    _need(isinstance(fields.get("enabled", True), bool), "enabled must be true or false")
    _need(fields.get("tier", "Public") in tuple(Classification), f"tier must be one of {', '.join(Classification)}")
    phases = _names(fields.get("phases", [POST_CHAIN]), "phases")
    _need(set(phases) <= set(PHASES), f"the phases are {', '.join(PHASES)}")
    return Rule(
        name,
        plugin,
        fields.get("enabled", True),
        _names(fields.get("message_types"), "message_types"),
        phases,
        kind,
        space,
        Classification(fields.get("tier", TIER_OF_SPACE[space])),
        _names(fields.get("tags", []), "tags"),
        {field: _steps(path) for field, path in extract.items()},
        _condition(fields["condition"]) if "condition" in fields else None,
    )


def _condition(given: Any) -> tuple[Steps, str, Any]:
    tests = given.keys() - {"path"} if isinstance(given, Mapping) else set()
    _need(tests in ({"equals"}, {"in"}, {"exists"}), "a condition has a path, and one of equals, in and exists")
    [test] = tests
    _need(isinstance(given[test], {"in": list, "exists": bool}.get(test, object)), f"{test} has the wrong type")
    return _steps(given.get("path")), test, [given[test]] if test == "equals" else given[test]


def _steps(path: Any) -> Steps:
    _need(isinstance(path, str), "a path is a text such as $.items[0].name")
    whole = path if path.startswith(("$", "@")) else f"$.{path}"
    root = next((root for root in _ROOTS if whole.startswith(root)), "")
    rest = whole.removeprefix(root)
    _need(root and re.fullmatch(f"(?:{_STEP})*", rest), f"{path!r} is not a path such as $.items[0].name")
    return root, *(name or int(index) for name, index in re.findall(_STEP, rest))


def _followed(message: Message, steps: Steps) -> Any:
    value = message.payload if steps[0] == "$" else getattr(message, str(steps[0])[1:])
    for step in steps[1:]:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and -len(value) <= step < len(value) else _ABSENT
        else:
            value = value.get(step, _ABSENT) if isinstance(value, Mapping) else _ABSENT
    return value


def _is_unreachable(rule: Rule) -> bool:
    has_no_value = rule.condition is not None and rule.condition[2] == []
    return rule.enabled and (not rule.message_types or not rule.phases or has_no_value)


def _names(value: Any, field: str) -> tuple[str, ...]:
    _need(isinstance(value, list | tuple) and all(isinstance(one, str) for one in value), f"{field} is a list of texts")
    return tuple(value)


def _need(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
