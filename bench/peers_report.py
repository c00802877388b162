"""The results of peers.py as Markdown tables: the figures, then Rotulus against the best peer and the targets."""

from collections.abc import Iterable
from typing import Any, NamedTuple

Json = dict[str, Any]
SEARCH_TO_EMBEDDING_MAX = 2.2


class Measure(NamedTuple):
    title: str
    path: str  # in a system's results
    unit: str
    target: float | None = None  # how many times better than the best peer Rotulus must be

    @property
    def more_is_better(self) -> bool:
        return self.unit in ("a second", "share")

    def value(self, results: Json, clock: str = "wall") -> float | None:
        parent: Any = None
        found: Any = results
        for key in self.path.split("."):
            if key not in found:
                return None
            parent, found = found, found[key]
        if self.unit == "a second":
            return float(parent["count"] / found[clock])
        return float(found[clock] * 1000 if self.unit == "ms" else found / 1e6 if self.unit == "MB" else found)

    @property
    def timed(self) -> bool:
        return self.unit in ("a second", "ms")

    def cell(self, results: Json) -> str:
        wall, cpu = self.value(results), self.value(results, "cpu")
        if wall is None or cpu is None:
            return "-"
        if self.unit == "share":
            return f"{wall:.3f}"
        return f"{_number(wall)} ({_number(cpu)})" if self.timed else _number(wall)

    def against(self, ours: Json, peers: dict[str, Json], clock: str) -> tuple[float, str] | None:
        """How many times better Rotulus is than the best peer, and which that is."""
        own = self.value(ours, clock)
        theirs = {name: value for name, peer in peers.items() if (value := self.value(peer, clock)) is not None}
        if own is None or not theirs:
            return None
        return min((own / value if self.more_is_better else value / own, name) for name, value in theirs.items())


MEASURES = (
    Measure("Recall at 10 on LoCoMo", "recall.best", "share", 1),
    Measure("Warm search, median", "search.median", "ms", 10),
    Measure("Warm search, 95th percentile", "search.p95", "ms", 7),
    Measure("Embedding the query alone", "search.embedding", "ms"),
    Measure("One add a call, until findable", "ingest.single.findable", "a second", 10),
    Measure("One add a call, until embedded", "ingest.single.embedded", "a second", 4),
    Measure("In bulk, until findable", "ingest.bulk.findable", "a second", 10),
    Measure("In bulk, until embedded", "ingest.bulk.embedded", "a second", 4),
    Measure("Search as a whole process", "search.cold", "ms", 7),
    Measure("Memory while serving", "search.resident", "MB", 1),
    Measure("Store on disk", "build.bytes", "MB"),
    Measure("Installed packages", "install.bytes", "MB"),
)


def show(results: dict[str, Json]) -> bool:
    """Print both tables, and say whether every target is met."""
    print("\nIn brackets: the same by processor time, summed over threads.\n")
    rows = [["Version", *(result["install"]["version"] for result in results.values())]]
    rows.append(["Memories in the store", *(f"{result['memories']:,}" for result in results.values())])
    for measure in MEASURES:
        title = measure.title if measure.unit == "share" else f"{measure.title}, {measure.unit}"
        rows.append([title, *map(measure.cell, results.values())])
    _table(["Measure", *results], rows)

    ours, peers = results.get("rotulus", {}), {name: r for name, r in results.items() if name != "rotulus"}
    rows = []
    for measure in MEASURES:
        if measure.target is None:
            continue
        wall, cpu = (measure.against(ours, peers, clock) for clock in ("wall", "cpu"))
        verdict = "not measured" if not wall else "met" if wall[0] >= measure.target else "missed"
        ratio = "-" if not wall or not cpu else f"{wall[0]:.2f}" + (f" ({cpu[0]:.2f})" if measure.timed else "")
        rows.append([measure.title, wall[1] if wall else "-", ratio, f"{measure.target:g}", verdict])
    print()
    _table(["Measure", "Best peer", "Rotulus, times better", "Target", "Result"], rows)
    search = ours.get("search", {})
    times = search["median"]["wall"] / search["embedding"]["wall"] if "embedding" in search else 0
    if times:
        print(f"\nA warm search takes {times:.2f} times embedding its query (target: {SEARCH_TO_EMBEDDING_MAX}).")
    return times <= SEARCH_TO_EMBEDDING_MAX and all(row[-1] != "missed" for row in rows)


def _number(value: float) -> str:
    return f"{value:.1f}" if value < 100 else f"{value:,.0f}"


def _table(head: list[str], rows: Iterable[list[str]]) -> None:
    lines = [head, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in (head, ["-" * width for width in widths], *lines[1:]):
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")
