"""Fits the weights of search's signals on four sets, and says how they do on what they were not fitted on.

python bench/fit_ranking.py LOCOMO.json MOLWENI.json IRC.txt [--write]
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import chat_data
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
EITHER_SIGN = ("before", "length", "ends_asking", "is_answer", "meaning_before", "meaning_after", "typical")
# How much a question of each set counts. The bursts repeat LoCoMo's questions, and Molweni's are often ambiguous.
SHARES = {"LoCoMo": 1.0, "bursts": 0.4, "Molweni": 0.3, "IRC": 1.0}


class Example(NamedTuple):
    source: str  # a key of SHARES
    sample: str
    signals: np.ndarray  # a row for each candidate
    right: np.ndarray  # for each, its share of the question's evidence


def examples(source: str, samples: list[locomo_data.Sample], home: Path, embedded: bool) -> list[Example]:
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
                    gathered = candidates.gather(reading, read, TURNS, 10, pending)
                    pool = list(map(gathered.candidate, range(len(gathered.entries))))
                    right = [records[candidate.entry.number].turn.ref in asked.evidence for candidate in pool]
                    signals = np.array([candidate.signals for candidate in pool]).reshape(-1, len(Signals._fields))
                    found.append(
                        Example(source, sample.name.split()[0], signals, np.array(right) / len(asked.evidence))
                    )
    return found


def fit(taught: list[Example]) -> np.ndarray:
    """Newton's method on the cross-entropy of each question's softmax, dropping signals that take a wrong sign."""
    taught, size = [example for example in taught if example.right.any()], taught[0].signals.shape[1]
    signed = np.array([name not in EITHER_SIGN for name in Signals._fields] + [False] * (size - len(Signals._fields)))
    free, worth = np.ones(size, bool), np.zeros(size)
    for _ in range(60):
        slope, bend = PENALTY * worth, PENALTY * np.eye(size)
        for source, _, signals, right in taught:
            totals = signals @ worth
            chances = np.exp(totals - totals.max())
            chances /= chances.sum()
            centred = signals - chances @ signals
            slope -= SHARES[source] * right @ centred
            bend += SHARES[source] * right.sum() * (centred.T * chances) @ centred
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


def report(name: str, found: list[Example], worth: np.ndarray) -> None:
    without = {left: fit([one for one in found if one.sample != left]) for left in {one.sample for one in found}}
    for source in SHARES:
        own = [example for example in found if example.source == source]
        print(
            f"{name}, {source}: recall@10 {np.mean([recall(one, worth) for one in own]):.3f} as fitted,"
            f" {np.mean([recall(one, without[one.sample]) for one in own]):.3f} with its sample left out of the fit;"
            f" {np.mean([one.right.sum() for one in own]):.3f} of the evidence is among the candidates"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("locomo", "molweni", "irc"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    options = parser.parse_args()
    sets, file = chat_data.every_set(options.locomo, options.molweni, options.irc), Path(weights.__file__)
    source = file.read_text().partition("\nLEXICAL")[0]
    with tempfile.TemporaryDirectory() as home:
        for name, embedded in (("LEXICAL", False), ("WITH_EMBEDDINGS", True)):
            found = [one for key, samples in sets.items() for one in examples(key, samples, Path(home), embedded)]
            worth = fit(found)
            report(name, found, worth)
            lines = (
                f"    {signal}={value + 0:.2f},\n"
                for signal, value in zip(Signals._fields, worth.round(2), strict=True)
            )
            source += f"\n{name} = Signals(\n{''.join(lines)})"
    if options.write:
        file.write_text(source + "\n")


if __name__ == "__main__":
    main()
