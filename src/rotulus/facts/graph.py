"""A part of the graph of facts and the things that they name, small enough to be read."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from rotulus.core.access.transactions import KIND
from rotulus.core.engine import Engine
from rotulus.core.text import names
from rotulus.core.values.claims import NAMED_KINDS, FactKind
from rotulus.core.values.records import BELIEVED, FACTS, RETIRED, Record, State
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts import browse

FACTS_PER_KIND_MAX, ENTITIES_MAX, NEIGHBOURS_MAX = 14, 16, 24
_READ_PER_KIND = 40
_SHOWN = FACTS._replace(states=(*BELIEVED, *RETIRED, State.DISPUTED))


class Node(NamedTuple):
    fact: browse.Row
    label: str  # a tool's name or a command; empty for a sentence
    entities: tuple[str, ...]  # by name
    successor: str


class Graph(NamedTuple):
    facts: list[Node]
    entities: list[str]
    more: bool = False


def overview(engine: Engine, principal: Principal, workspace: Workspace) -> Graph:
    """The most important of each kind's latest facts, and the entities that several of them name."""
    with engine.gate.read(principal, workspace) as reading:
        kinds = [reading.records.mentioning(KIND + kind, _SHOWN, _READ_PER_KIND) for kind in FactKind]
    ranked = [sorted(found, key=lambda record: (-record.fact.salience, record.key)) for found in kinds]
    nodes = [_node(record) for found in ranked for record in found[:FACTS_PER_KIND_MAX]]
    shared = [name for name, count in _counted(nodes).most_common(ENTITIES_MAX) if count > 1]
    return Graph(nodes, shared, more=any(len(found) > FACTS_PER_KIND_MAX for found in kinds))


def around(engine: Engine, principal: Principal, workspace: Workspace, name: str, kind: FactKind | None) -> Graph:
    """The latest facts that name a thing, or else are of a kind, and the other things that those name."""
    key = KIND + kind if kind else names.entity_key(name)
    with engine.gate.read(principal, workspace) as reading:
        found = reading.records.mentioning(key, _SHOWN, NEIGHBOURS_MAX + 1)
    shown = sorted(found[-NEIGHBOURS_MAX:], key=lambda r: (r.state in RETIRED, -r.fact.salience, r.key))
    nodes = list(map(_node, shown))
    others = [other for other, _ in _counted(nodes).most_common() if names.entity_key(other) != key]
    return Graph(nodes, others[:ENTITIES_MAX], more=len(found) > NEIGHBOURS_MAX)


def _counted(nodes: Iterable[Node]) -> Counter[str]:
    return Counter(name for node in nodes for name in node.entities)


def _node(record: Record) -> Node:
    fact = record.fact
    spelled = [fact.object, *(check.anchor.name for check in fact.checks)]
    spelled += [mention.entity.name for mention in names.mentions(record.text)]
    by_key = {names.entity_key(name): names.usual_name(name) for name in spelled if name}
    entities = tuple(by_key[key] for key in fact.entities if key in by_key)
    return Node(browse.row(record), fact.object if fact.kind in NAMED_KINDS else "", entities, record.successor)
