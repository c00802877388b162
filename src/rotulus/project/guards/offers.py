"""The guards that could be set: believed rules whose words forbid a command or a path."""

from typing import NamedTuple

from rotulus.core.access import rules
from rotulus.core.access.transactions import KIND
from rotulus.core.engine import Engine
from rotulus.core.values.claims import FactKind
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import BELIEVED, FACTS
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import browse
from rotulus.project.guards import proposals, service
from rotulus.project.guards.patterns import Pattern

RULES_READ_MAX = 100  # the newest of each kind
_KINDS = (FactKind.RULE, FactKind.PREFERENCE)


class Offer(NamedTuple):
    rule: browse.Row
    patterns: list[Pattern]


def list_offers(engine: Engine, principal: Principal, project: Project) -> list[Offer]:
    """Those of the rules that have no guard yet."""
    rules.require_operator(principal, "see guards")
    guarded = {guard.id for guard in service.list_guards(engine, principal, project.workspace)}
    with engine.gate.read(principal, project.workspace) as reading:
        only = FACTS._replace(states=BELIEVED)
        found = [one for kind in _KINDS for one in reading.records.mentioning(KIND + kind, only, RULES_READ_MAX)[::-1]]
    proposed = ((rule, _valid_patterns(rule.text, project)) for rule in found if rule.id not in guarded)
    return [Offer(browse.row(rule), patterns) for rule, patterns in proposed if patterns]


def accept(engine: Engine, principal: Principal, project: Project, rule_id: str) -> service.Guard:
    """Set the guard that is offered for this rule."""
    rule = browse.get(engine, principal, project.workspace, rule_id)
    return service.add(engine, principal, project, rule.id, _valid_patterns(rule.text, project))


def _valid_patterns(rule: str, project: Project) -> list[Pattern]:
    try:
        return [service.checked(pattern, project) for pattern in proposals.propose(rule)]
    except InvalidInput:
        return []
