"""Listing, making and lifting guards, and finding the one that a tool call runs into.

A guard is its rule's id and some patterns. It is the owner's local state, so no sync or import can bring or lift one.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

from rotulus.core import places, workspaces
from rotulus.core.access import rules
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import PERSONAL_WORKSPACE, Engine
from rotulus.core.home import GUARD_STATE
from rotulus.core.values.errors import Conflict, InvalidInput, NotFound
from rotulus.core.values.records import BELIEVED, Record, Ruling, State
from rotulus.core.values.steps import Voice
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.project.guards import patterns, shell
from rotulus.project.guards.attempts import Attempt
from rotulus.project.guards.patterns import COMMAND, PATH, READ, Pattern

PATTERN_CHARS_MAX = 500
_MERGES_FOLLOWED_MAX = 10


class Guard(NamedTuple):
    id: str  # of its rule
    rule: str
    patterns: tuple[Pattern, ...]
    workspace: str

    @property
    def version(self) -> str:
        """It changes with the patterns."""
        return f"{crc32(json.dumps([(one.kind, one.text) for one in self.patterns]).encode()):08x}"


def list_guards(engine: Engine, principal: Principal, workspace: Workspace) -> list[Guard]:
    """Those in force in a workspace: its own, and those of the preferences for every project."""
    personal = workspaces.find(engine, principal, PERSONAL_WORKSPACE, create=False) if principal.operator else None
    found = []
    for one in dict.fromkeys(filter(None, (workspace, personal))):
        with engine.gate.read(principal, one) as reading:
            found += [guard for guard in _stored(reading).values() if guard]
    return found


def add(engine: Engine, principal: Principal, project: Project, fact_id: str, wanted: Sequence[Pattern]) -> Guard:
    """Guard a rule with these patterns, beside those that it has. A rule that is not believed yet is accepted."""
    from rotulus.facts import review
    from rotulus.facts import service as facts

    _require_owner(principal)
    new = [checked(pattern, project) for pattern in wanted]
    if not new:
        raise InvalidInput("A guard needs a pattern.", hint="Give a command or a path.")
    with engine.gate.read(principal, project.workspace) as reading:
        record = facts.find(reading, fact_id)
        earlier = _stored(reading).get(record.id)
    rule_id = record.id if record.state in BELIEVED else review.accept(engine, principal, project, record.id).id
    fields = list(dict.fromkeys((one.kind, one.text) for one in [*(earlier.patterns if earlier else ()), *new]))
    with engine.gate.write(principal, project.workspace) as writing:
        writing.put_local_state({GUARD_STATE + rule_id: json.dumps(fields)}, of_owner=True)
    return Guard(rule_id, record.text, tuple(Pattern(*one) for one in fields), project.workspace.name)


def remove(
    engine: Engine, principal: Principal, workspace: Workspace, fact_id: str, expected_version: str = ""
) -> Guard:
    """Lift the guard of the rule whose id starts like this. The rule stays."""
    _require_owner(principal)
    prefix = fact_id.strip().lower()
    found = [guard for guard in list_guards(engine, principal, workspace) if prefix and guard.id.startswith(prefix)]
    if not found:
        raise NotFound(f"There is no guard {fact_id[:40]!r} here.", hint="`rotulus guard list` shows the ids.")
    if len({guard.id for guard in found}) > 1:
        raise InvalidInput(f"Several guards have an id that starts with {prefix}.", hint="Give more of it.")
    holder = workspaces.named(engine, principal, found[0].workspace, create=False).workspace
    with engine.gate.write(principal, holder) as writing:
        own = {GUARD_STATE + key: guard for key, guard in _stored(writing).items() if guard and guard.id == found[0].id}
        if expected_version and all(guard.version != expected_version for guard in own.values()):
            raise Conflict("The guard was changed after you looked.", hint="Look at it again, and decide anew.")
        writing.put_local_state(dict.fromkeys(own), of_owner=True)
    return found[0]


def objection(engine: Engine, principal: Principal, project: Project, attempt: Attempt) -> str:
    """Why the attempt needs the user's consent; empty if it does not."""
    if patterns.changes_guards(attempt):
        return "Only the user may make or lift a guard."
    guards = list_guards(engine, principal, project.workspace)
    roots = [str(tree) for tree in places.work_trees(places.locate(project.root))] if project.root else []
    for guard in guards:
        if any(pattern.matches(attempt, roots) for pattern in guard.patterns):
            return f'The user has put a guard on this rule: "{guard.rule}"'
    if guards and patterns.may_lift_guards(attempt):
        return "This command could lift a guard, which only the user may do."
    return ""


def checked(pattern: Pattern, project: Project) -> Pattern:
    """The pattern as it is stored. A full path within the project becomes relative, to hold in every work tree."""
    from rotulus.core.text import screen

    text = pattern.text.strip()
    if pattern.kind not in (COMMAND, PATH, READ):
        raise InvalidInput(f"{pattern.kind!r} is no kind of pattern.", hint=f"Give {COMMAND}, {PATH} or {READ}.")
    if not 0 < len(text) <= PATTERN_CHARS_MAX:
        raise InvalidInput(f"A pattern has 1 to {PATTERN_CHARS_MAX} characters.", hint="Give a command or a path.")
    if screen.text(text) != text:
        raise InvalidInput("The pattern holds a secret or private text.", hint="Put * in its place.")
    if pattern.kind == COMMAND:
        found = shell.split(text.removeprefix(patterns.DIRECTLY))
        if len(found) != 1 or not found[0].words or found[0].written or "=" in found[0].words[0]:
            hint = "Give a program and its words, as in 'git push main', and a pattern for each command."
            raise InvalidInput(f"{text!r} is not one command.", hint=hint)
        return Pattern(COMMAND, text)
    text = text.replace("\\", "/")
    if project.root and text.startswith(inside := f"{project.root.as_posix()}/"):
        text = f"./{text.removeprefix(inside)}"
    if ".." in text.split("/"):
        raise InvalidInput(f"{text!r} has '..' in it.", hint="Give it from the top of the project, or in full.")
    return Pattern(pattern.kind, text)


def _require_owner(principal: Principal) -> None:
    rules.require_person(principal, "make or lift a guard")
    rules.require_operator(principal, "make or lift a guard")


def _stored(reading: ReadTransaction) -> dict[str, Guard | None]:
    """By the id under which each is stored; None for one whose rule has ended."""
    found: dict[str, Guard | None] = {}
    for name, value in reading.local_state(GUARD_STATE, of_owner=True).items():
        key, own = name.removeprefix(GUARD_STATE), tuple(Pattern(*fields) for fields in json.loads(value))
        rule = _standing_rule(reading, key)
        found[key] = Guard(rule.id, rule.text, own, reading.workspace.name) if rule else None
    return found


def _standing_rule(reading: ReadTransaction, fact_id: str) -> Record | None:
    """The rule, or the one that it was merged into, unless a person has ended it. An agent's doubt ends nothing."""
    record = reading.records.get(fact_id)
    for _ in range(_MERGES_FOLLOWED_MAX):
        if record and record.fact.verdict and record.fact.verdict.ruling is Ruling.MERGED:
            record = reading.records.get(record.fact.verdict.note)
    if record is None or record.state is State.REJECTED:
        return None
    if record.state is State.SUPERSEDED and record.successor:
        evidence = reading.records.evidence([record.successor]).get(record.successor, {})
        return None if any(item.voice is Voice.HUMAN for item in evidence.values()) else record
    return record
