"""Fits the weights of search's signals on LoCoMo, and says how they do on conversations that they were not fitted on.

python bench/fit_ranking.py LOCOMO.json [--write]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import locomo_data
import numpy as np

from rotulus import Memory
from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.records import TURNS
from rotulus.search import candidates, dense, embedding, query, weights
from rotulus.search.signals import Signals

PENALTY = 0.5
# Signals that are evidence may not count against a record, however they happen to overlap in this data.
EITHER_SIGN = ("before", "length", "ends_asking", "is_answer", "meaning_before", "meaning_after")


class Example(NamedTuple):
    sample: str
    signals: np.ndarray  # a row for each candidate
    right: np.ndarray  # for each, its share of the question's evidence


def examples(samples: list[locomo_data.Sample], home: Path, embedded: bool) -> list[Example]:
    found = []
    for sample in samples:
        with Memory.open(home, workspace=sample.name) as memory:
            sample.add_to(memory)
        with Engine.open(home) as engine:
            workspace = workspaces.named(engine, OWNER, sample.name, create=False).workspace
            model = embedding.embedder(engine) if embedded else None
            with engine.gate.read(OWNER, workspace) as reading:
                records = reading.records.numbered([number for _, number, _ in reading.index.newest(TURNS, 10**6)])
                for asked in sample.questions:
                    read = query.read(reading, asked.text, TURNS, engine.clock())
                    pending = model and dense.Pending(model.name, partial(dense.probe, model, read.gist))
                    pool = candidates.gather(reading, read, TURNS, 10, pending)
                    right = [records[candidate.entry.number].turn.ref in asked.evidence for candidate in pool]
                    signals = np.array([candidate.signals for candidate in pool]).reshape(-1, len(Signals._fields))
                    found.append(Example(sample.name, signals, np.array(right) / len(asked.evidence)))
    return found


def fit(taught: list[Example]) -> np.ndarray:
    """Newton's method on the cross-entropy of each question's softmax, dropping signals that take a wrong sign."""
    taught, size = [example for example in taught if example.right.any()], taught[0].signals.shape[1]
    signed = np.array([name not in EITHER_SIGN for name in Signals._fields] + [False] * (size - len(Signals._fields)))
    free, worth = np.ones(size, bool), np.zeros(size)
    for _ in range(60):
        slope, bend = PENALTY * worth, PENALTY * np.eye(size)
        for _, signals, right in taught:
            totals = signals @ worth
            chances = np.exp(totals - totals.max())
            chances /= chances.sum()
            centred = signals - chances @ signals
            slope -= right @ centred
            bend += right.sum() * (centred.T * chances) @ centred
        change = np.linalg.solve(bend[np.ix_(free, free)], slope[free])
        worth[free] -= change / max(np.abs(change).max(), 1)  # a full step from far away overshoots
        if np.abs(change).max() < 0.01:
            if not (wrong := signed & (worth < 0)).any():
                break
            free &= ~wrong
            worth[wrong] = 0
    return worth


def recall(example: Example, worth: np.ndarray) -> float:
    return float(example.right[np.argsort(-(example.signals @ worth), kind="stable")[:10]].sum())


def held_out(found: list[Example]) -> float:
    shares = []
    for name in sorted({example.sample for example in found}):
        worth = fit([example for example in found if example.sample != name])
        shares += [recall(example, worth) for example in found if example.sample == name]
    return float(np.mean(shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    options = parser.parse_args()
    samples, file = locomo_data.load(options.data), Path(weights.__file__)
    source = file.read_text().partition("\nLEXICAL")[0]
    with tempfile.TemporaryDirectory() as home:
        for name, embedded in (("LEXICAL", False), ("WITH_EMBEDDINGS", True)):
            found = examples(samples, Path(home), embedded)
            worth = fit(found)
            print(
                f"{name}: recall@10 {np.mean([recall(example, worth) for example in found]):.3f} as fitted,"
                f" {held_out(found):.3f} with each conversation left out of the fit;"
                f" {np.mean([example.right.sum() for example in found]):.3f} of the evidence is among the candidates"
            )
            lines = (
                f"    {signal}={value + 0:.2f},\n"
                for signal, value in zip(Signals._fields, worth.round(2), strict=True)
            )
            source += f"\n{name} = Signals(\n{''.join(lines)})"
    if options.write:
        file.write_text(source + "\n")


if __name__ == "__main__":
    main()
