"""The graph of facts and the things that they name: an overview, or all facts on one thing, a page at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from rotulus.core.access.transactions import KIND, ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.text import names
from rotulus.core.values.claims import NAMED_KINDS, FactKind
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.limits import QUERY_CHARS_MAX
from rotulus.core.values.records import BELIEVED, FACTS, RETIRED, Record, State
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts import browse, things
from rotulus.facts.things import Sort, Thing

FACTS_PER_KIND_MAX, ENTITIES_MAX, NEIGHBOURS_MAX = 14, 16, 24
_READ_PER_KIND = 40
_LISTED_PER_SORT = 30
_SHOWN = FACTS._replace(states=(*BELIEVED, *RETIRED, State.DISPUTED))
_ON_A_THING = FACTS._replace(states=(*_SHOWN.states, State.CANDIDATE))


class Node(NamedTuple):
    fact: browse.Row
    label: str  # a tool's name or a command; empty for a sentence
    entities: tuple[str, ...]  # by name
    successor: str


class Graph(NamedTuple):
    facts: list[Node]
    entities: list[str]  # those that are drawn
    more: bool = False  # there are other facts; around a thing, older ones
    by_sort: Mapping[Sort, list[str]] = {}  # the things that the facts name, the commonest first
    thing: Thing | None = None
    other_names: Sequence[str] = ()  # the thing's, as these facts spell it
    reasons: Mapping[str, str] = {}  # for each fact's latest change, by id


def overview(engine: Engine, principal: Principal, workspace: Workspace) -> Graph:
    """The most important of each kind's latest facts, and the things that several of them name."""
    with engine.gate.read(principal, workspace) as reading:
        kinds = [reading.records.mentioning(KIND + kind, _SHOWN, _READ_PER_KIND) for kind in FactKind]
    ranked = [sorted(found, key=lambda record: (-record.fact.salience, record.key)) for found in kinds]
    named = _named([record for found in ranked for record in found])
    nodes = [_node(record, named[record.id]) for found in ranked for record in found[:FACTS_PER_KIND_MAX]]
    counts = Counter(name for node in nodes for name in node.entities)
    shared = [name for name, count in counts.most_common(ENTITIES_MAX) if count > 1]
    return Graph(nodes, shared, any(len(found) > FACTS_PER_KIND_MAX for found in kinds), _by_sort(named))


def around(
    engine: Engine, principal: Principal, workspace: Workspace, name: str, kind: FactKind | None, offset: int = 0
) -> Graph:
    """One page of the facts of a kind, or else of those that name a thing in any spelling, the newest first."""
    if len(name) > QUERY_CHARS_MAX:
        raise InvalidInput("That name is too long.", hint="Give a tool, a service, a file or a person.")
    wanted, end = things.thing(name), offset + NEIGHBOURS_MAX + 1
    with engine.gate.read(principal, workspace) as reading:
        if kind:
            found = reading.records.mentioning(KIND + kind, _SHOWN, end)[::-1][offset:]
        else:
            found = list(islice(_naming(reading, wanted, end), offset, end))
        shown = sorted(found[:NEIGHBOURS_MAX], key=lambda record: record.state not in BELIEVED)
        reasons = {record.id: reading.records.revisions(record.id)[-1].reason for record in shown}
    spelled = [] if kind else [one for record in shown for one in things.spellings_in(record.text, wanted)]
    own_keys = {names.entity_key(things.thing(one).name) for one in (wanted.name, *spelled)}
    named = {
        record_id: [one for one in its if names.entity_key(one.name) not in own_keys]
        for record_id, its in _named(shown).items()
    }
    nodes = [_node(record, named[record.id]) for record in shown]
    counts = Counter(other for node in nodes for other in node.entities)
    return Graph(
        nodes,
        [other for other, _ in counts.most_common(ENTITIES_MAX)],
        more=len(found) > NEIGHBOURS_MAX,
        by_sort=_by_sort(named),
        thing=None if kind else wanted,
        other_names=sorted({one for one in spelled if one.casefold() != wanted.name.casefold()}),
        reasons=reasons,
    )


def _naming(reading: ReadTransaction, wanted: Thing, window: int) -> Iterator[Record]:
    """The facts that are listed under the thing or have one of its names in their text, the newest first."""
    key, groups, done = names.entity_key(wanted.name), things.search_terms(wanted), 0
    while True:
        listed = set(reading.browsing.numbers_in(key, _ON_A_THING, window))
        worded = reading.index.matching(groups, _ON_A_THING, window) if groups else []
        numbers = sorted({*listed, *worded}, reverse=True)[:window]
        found = reading.records.numbered(numbers[done:])
        for number in numbers[done:]:
            if number in listed or things.spellings_in(found[number].text, wanted):
                yield found[number]
        if len(numbers) < window:
            return
        done, window = window, 4 * window


def _named(records: Sequence[Record]) -> dict[str, list[Thing]]:
    """By each fact's id, its things, with their other names joined."""
    found = {record.id: things.named_in(record) for record in records}
    usual = things.joined(one for its in found.values() for one in its)
    return {record_id: list(dict.fromkeys(usual[one] for one in its)) for record_id, its in found.items()}


def _by_sort(named: Mapping[str, list[Thing]]) -> dict[Sort, list[str]]:
    ranked = [one for one, _ in Counter(one for its in named.values() for one in its).most_common()]
    found = {sort: [one.name for one in ranked if one.sort is sort][:_LISTED_PER_SORT] for sort in Sort}
    return {sort: listed for sort, listed in found.items() if listed}


def _node(record: Record, named: Sequence[Thing]) -> Node:
    label = record.fact.object if record.fact.kind in NAMED_KINDS else ""
    return Node(browse.row(record), label, tuple(one.name for one in named), record.successor)
