"""How search and one add slow down as a workspace grows.

python bench/scale.py LOCOMO.json [SIZE]...

The default sizes are 10,000 and 100,000. Records are turns made of LoCoMo's sentences, all embedded.
"""

import argparse
import itertools
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import corpus

from rotulus import Memory, Turn

QUESTIONS = ADDS = 300


class Figures(NamedTuple):
    search: float  # ms
    search_95: float
    add: float
    first_search: float
    memory: float  # MB


def grow(home: str, turns: Iterator[Turn], held: int, size: int) -> None:
    with Memory.open(home, workspace="scale") as memory:
        for start in range(held, size, corpus.TURNS_PER_CONVERSATION):
            memory.add_conversation(f"c{start}", itertools.islice(turns, corpus.TURNS_PER_CONVERSATION))
        memory.settle()


def measure(home: str, questions: list[str], extra: list[Turn]) -> Figures:
    """Run in a process of its own, so that the memory is that of serving."""
    with Memory.open(home, workspace="scale") as memory:
        searches, adds = [], []
        for question in questions * 2:
            started = time.perf_counter()
            memory.search(question)
            searches.append((time.perf_counter() - started) * 1000)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        for turn in extra:
            started = time.perf_counter()
            memory.add_conversation("extra", [turn])
            adds.append((time.perf_counter() - started) * 1000)
    warm = searches[len(questions) :]
    return Figures(median(warm), quantiles(warm, n=20)[-1], sum(adds) / len(adds), searches[0], peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sizes", type=int, nargs="*", default=[10_000, 100_000])
    options = parser.parse_args()
    turns, others = corpus.turns(options.data), corpus.turns(options.data, seed=1)
    questions, held, first = corpus.questions(options.data, QUESTIONS), 0, None
    # A child inherits its parent's peak of memory, so these come from a server that starts before any model is loaded.
    processes = multiprocessing.get_context("forkserver")
    with tempfile.TemporaryDirectory() as home, ProcessPoolExecutor(1, processes, max_tasks_per_child=1) as pool:
        pool.submit(int).result()
        for size in sorted(options.sizes):
            started = time.perf_counter()
            grow(home, turns, held, size)
            rate, held = (size - held) / (time.perf_counter() - started), size
            extra = [replace(turn, id=f"x{turn.id}") for turn in itertools.islice(others, ADDS)]
            now = pool.submit(measure, home, questions, extra).result()
            first, disk = first or now, sum(file.stat().st_size for file in Path(home).rglob("*")) / 1e6
            print(
                f"{size:,} records: search {now.search:.1f} ms (×{now.search / first.search:.2f}),"
                f" 95th percentile {now.search_95:.1f} ms, first {now.first_search:.0f} ms;"
                f" one add {now.add:.2f} ms (×{now.add / first.add:.2f});"
                f" {now.memory:.0f} MB of memory, {disk:.0f} MB of disk; filled and embedded at {rate:.0f} a second",
                flush=True,
            )


if __name__ == "__main__":
    main()
