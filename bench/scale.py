"""How search and one add slow down as a workspace grows.

python bench/scale.py LOCOMO.json FOLDER [SIZE]...

The default sizes are 10,000 and 100,000. Each has a store in FOLDER, which is filled once. Records are turns made of
two of LoCoMo's sentences. So that a million take minutes and not an hour, a turn's vector is the mean of its
sentences'; queries are embedded as usual.
"""

import argparse
import itertools
import multiprocessing
import re
import resource
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple
from unittest.mock import patch

import corpus
import numpy as np

from rotulus import Memory, Turn
from rotulus.search.embedders.onnx import OnnxEmbedder

QUESTIONS, ADDS, ROUNDS = 200, 500, 3


class Figures(NamedTuple):
    search: float  # ms
    search_95: float
    add: float
    first_search: float
    memory: float  # MB


def fill(home: Path, turns: Iterator[Turn], size: int) -> None:
    embed, known = OnnxEmbedder.embed, dict[str, np.ndarray]()

    def by_sentences(model: OnnxEmbedder, texts: Sequence[str], *, query: bool = False) -> np.ndarray:
        split = [{part[:25]: part for part in re.split(r"(?<=[.!?]) +", text)} for text in texts]
        if new := {start: part for parts in split for start, part in parts.items() if start not in known}:
            known.update(zip(new, embed(model, list(new.values())), strict=True))
        return np.array([sum(known[start] for start in parts) for parts in split])

    started = time.process_time()
    with patch.object(OnnxEmbedder, "embed", by_sentences), Memory.open(home, workspace="scale") as memory:
        for start in range(0, size, corpus.TURNS_PER_CONVERSATION):
            memory.add_conversation(f"c{start}", itertools.islice(turns, corpus.TURNS_PER_CONVERSATION))
        memory.settle()
    (home / "filled").write_text(f"{time.process_time() - started:.0f}")


def measure(home: Path, questions: list[str], extra: list[Turn]) -> Figures:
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
        memory.settle()
    warm = searches[len(questions) :]
    return Figures(median(warm), quantiles(warm, n=20)[-1], sum(adds) / len(adds), searches[0], peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sizes", type=int, nargs="*", default=[10_000, 100_000])
    options = parser.parse_args()
    homes = {size: options.folder / str(size) for size in sorted(options.sizes)}
    questions, rounds = corpus.questions(options.data, QUESTIONS), defaultdict[int, list[Figures]](list)
    # A child inherits its parent's peak of memory, so these come from a server that starts before anything is filled.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), max_tasks_per_child=1) as pool:
        pool.submit(int).result()
        for size, home in homes.items():
            if not (home / "filled").exists():
                fill(home, corpus.turns(options.data), size)
        others = (replace(turn, id=uuid.uuid4().hex) for turn in corpus.turns(options.data, seed=1))
        for _, (size, home) in itertools.product(range(ROUNDS), homes.items()):
            rounds[size].append(pool.submit(measure, home, questions, list(itertools.islice(others, ADDS))).result())
    figures = {size: Figures(*map(median, zip(*found, strict=True))) for size, found in rounds.items()}
    first = figures[min(homes)]
    for size, now in figures.items():
        print(
            f"{size:,} records: search {now.search:.1f} ms (×{now.search / first.search:.2f}),"
            f" 95th percentile {now.search_95:.1f} ms, first {now.first_search:.0f} ms;"
            f" one add {now.add:.2f} ms (×{now.add / first.add:.2f}); {now.memory:.0f} MB of memory,"
            f" {sum(file.stat().st_size for file in homes[size].rglob('*')) / 1e6:.0f} MB of disk;"
            f" filled in {(homes[size] / 'filled').read_text()} s of processor time"
        )


if __name__ == "__main__":
    main()
