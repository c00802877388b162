"""Where the graph's nodes go. The same graph is always drawn the same."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from rotulus.core.values.claims import FactKind
from rotulus.facts.graph import Graph, Node

WIDTH, HEIGHT = 1040, 640
_LETTER, _LINE = 6.9, 17  # the room that a label's letter and line take
_ROW, _CARD_LEFT, _CARD_WIDTH = 40, 250, 520
_ROUNDS = 160
_PLURALS = {"stack": "Stack", "abandoned": "Abandoned"}


@dataclass
class Mark:
    key: str
    shape: str  # kind, entity, fact or card
    label: str
    name: str = ""  # a kind's or an entity's, whole
    node: Node | None = None
    x: float = 0
    y: float = 0
    width: float = 14
    side: int = 0  # of a fact's label: 1 right, -1 left, 0 if there is no room for it


class Edge(NamedTuple):
    start: Mark
    end: Mark
    kind: str  # of, names or replaced

    @property
    def path(self) -> str:
        one, other = self.start, self.end
        if "card" not in (one.shape, other.shape):
            return f"M{one.x:.0f} {one.y:.0f}L{other.x:.0f} {other.y:.0f}"
        left, right = one.x + one.width / 2, other.x - other.width / 2
        if one.shape == other.shape:
            return f"M{right:.0f} {one.y + 6:.0f}C{right - 40:.0f} {one.y:.0f} {right - 40:.0f} {other.y:.0f} {right:.0f} {other.y + 6:.0f}"  # noqa: E501
        middle = (left + right) / 2
        return f"M{left:.0f} {one.y:.0f}C{middle:.0f} {one.y:.0f} {middle:.0f} {other.y:.0f} {right:.0f} {other.y:.0f}"


@dataclass
class Drawing:
    width: float
    height: float
    marks: list[Mark] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)


def overview(graph: Graph) -> Drawing:
    """Facts gather round their kind, and are drawn towards the things that they share."""
    hubs = {node.fact.what: _kind(node.fact.what) for node in graph.facts}
    own = {node.label: node.fact.id for node in graph.facts if node.fact.what == FactKind.STACK}
    facts = {
        node.fact.id: Mark(node.fact.id, "fact", _cut(node.label or node.fact.text, 30), node=node)
        for node in graph.facts
    }
    entities = {name: _entity(number, name) for number, name in enumerate(graph.entities)}
    for name in entities.keys() & own.keys():
        facts[own[name]].label = ""  # the thing itself stands next to it
    drawn = Drawing(WIDTH, HEIGHT, [*hubs.values(), *entities.values(), *facts.values()])
    drawn.edges = [Edge(hubs[node.fact.what], facts[node.fact.id], "of") for node in graph.facts]
    drawn.edges += _edges(graph, facts, entities)
    if facts:
        _spread(drawn)
        _label(drawn)
    return drawn


def neighbourhood(graph: Graph, name: str, kind: FactKind | None) -> Drawing:
    """The thing, its facts in a column, and then what else they name."""
    height = max(len(graph.facts), len(graph.entities), 6) * _ROW + _ROW
    centre = _kind(kind) if kind else _entity(-1, name)
    centre.x, centre.y, top = 110, height / 2, (height - (len(graph.facts) - 1) * _ROW) / 2
    facts = {
        node.fact.id: Mark(
            node.fact.id, "card", _cut(node.fact.text, 70), "", node, _CARD_LEFT + _CARD_WIDTH / 2, top + n * _ROW,
            _CARD_WIDTH,
        )
        for n, node in enumerate(graph.facts)
    }  # fmt: skip
    entities = {other: _entity(number, other) for number, other in enumerate(graph.entities)}
    edges, heights = _edges(graph, facts, entities), defaultdict[str, list[float]](list)
    for edge in edges:
        heights[edge.end.key].append(edge.start.y)
    ordered = sorted(entities.values(), key=lambda mark: sum(heights[mark.key]) / len(heights[mark.key]))
    for place, mark in enumerate(ordered):
        mark.x, mark.y = WIDTH - 190 + mark.width / 2, height * (place + 1) / (len(ordered) + 1)
    edges += [Edge(centre, mark, "of") for mark in facts.values()]
    return Drawing(WIDTH, height, [centre, *facts.values(), *ordered], edges)


def _edges(graph: Graph, facts: dict[str, Mark], entities: dict[str, Mark]) -> list[Edge]:
    found = [Edge(facts[n.fact.id], entities[e], "names") for n in graph.facts for e in n.entities if e in entities]
    return found + [Edge(facts[n.fact.id], facts[n.successor], "replaced") for n in graph.facts if n.successor in facts]


def _kind(kind: str) -> Mark:
    label = _PLURALS.get(kind, f"{kind.capitalize()}s")
    return Mark(f"kind-{kind}", "kind", label, kind, width=len(label) * 8.2 + 26)


def _entity(number: int, name: str) -> Mark:
    label = _cut(name.rstrip("/").rpartition("/")[2] if len(name) > 22 else name, 22)
    return Mark(f"entity{number}", "entity", label, name, width=_span(label) + 24)


def _span(text: str) -> float:
    return sum(2 if letter > "\u2e80" else 1 for letter in text) * _LETTER


def _cut(text: str, most: int) -> str:
    whole = " ".join(text.replace("`", "").split())
    kept = whole[:most]
    while _span(kept) > most * _LETTER:
        kept = kept[:-1]
    return whole if kept == whole else kept[:-1].rstrip() + "…"


def _spread(drawn: Drawing) -> None:
    """Fruchterman and Reingold's forces, and then the picture is stretched over the canvas."""
    import numpy as np

    places = {mark.key: place for place, mark in enumerate(drawn.marks)}
    hubs = [mark.key for mark in drawn.marks if mark.shape == "kind"]
    at, pull = np.random.default_rng(1).normal(size=(len(places), 2)), np.zeros((len(places),) * 2)
    for edge in drawn.edges:
        one, other = places[edge.start.key], places[edge.end.key]
        pull[one, other] = pull[other, one] = 1.0 if edge.kind == "of" else 0.3
        if edge.kind == "of":
            angle = hubs.index(edge.start.key) * math.tau / len(hubs)
            at[one] = 6 * math.cos(angle), 6 * math.sin(angle)
            at[other] += at[one]
    x, y = at.T.copy()
    for step in np.linspace(0.8, 0.02, _ROUNDS):
        dx, dy = x[:, None] - x, y[:, None] - y
        squared = dx * dx + dy * dy + 1e-3
        force = 1 / squared - pull * np.sqrt(squared) * 0.6
        fx, fy = (dx * force).sum(1) - x * 0.9, (dy * force).sum(1) - y * 0.9
        scale = np.minimum(step / (np.hypot(fx, fy) + 1e-9), 0.1)
        x, y = x + fx * scale, y + fy * scale
    drawn.height = min(HEIGHT, 340 + 8 * len(places))
    for mark, across, down in zip(
        drawn.marks, *((one - one.min()) / (np.ptp(one) or 1) for one in (x, y)), strict=True
    ):
        mark.x, mark.y = 150 + float(across) * (WIDTH - 300), 36 + float(down) * (drawn.height - 72)


def _label(drawn: Drawing) -> None:
    """Marks that overlap are moved apart, and a fact is labelled where that covers nothing."""
    taken: list[tuple[float, float, float, float]] = []

    def is_free(x: float, y: float, width: float, height: float) -> bool:
        inside = width / 2 < x < WIDTH - width / 2 and height < y < drawn.height - height
        return inside and all(abs(x - a) * 2 >= width + w or abs(y - b) * 2 >= height + h for a, b, w, h in taken)

    for mark in drawn.marks:
        height = 16 if mark.node else 30
        tried = (mark.y + way * far for far in range(0, 90, 6) for way in (1, -1))
        mark.y = next((y for y in tried if is_free(mark.x, y, mark.width, height)), mark.y)
        taken.append((mark.x, mark.y, mark.width, height))
    outwards = {edge.end.key: 1 if edge.end.x >= edge.start.x else -1 for edge in drawn.edges if edge.kind == "of"}
    for mark in (mark for mark in drawn.marks if mark.node and mark.label):
        for label in dict.fromkeys((mark.label, _cut(mark.label, 17))):
            width = _span(label) * 0.95 + 2
            for side in (outwards[mark.key], -outwards[mark.key]):
                if not mark.side and is_free(x := mark.x + side * (width / 2 + 8), mark.y, width, _LINE - 3):
                    mark.side, mark.label = side, label
                    taken.append((x, mark.y, width, _LINE - 3))
