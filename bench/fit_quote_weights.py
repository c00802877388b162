"""Fits the weights by which an episode's quotes are chosen, and measures them on each project that is left out.

    python bench/fit_quote_weights.py CLONES [--write]

CLONES has a clone of each project in quote_labels.json, under the project's name, with the refs that hold its
transcripts. A label is a model's, for a quote named by its digest: 2 if a later agent should be told it, 1 if it is
useful background, and 0 if it is neither.
"""

import argparse
import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from rotulus.core.text import screen
from rotulus.core.values.records import PROJECT, Period, Record, RecordKind, State, TurnDetail
from rotulus.project.episodes import commits, conversations, failures, history, split, weights, work
from rotulus.project.episodes.paths import Paths
from rotulus.project.episodes.quotes import Draft
from rotulus.project.transcripts import discovery

LABELS = Path(__file__).with_name("quote_labels.json")
TRANSCRIPTS_MAX = 70  # of each project
TARGETS = {"0": 0.0, "1": 0.35, "2": 1.0}
NOTABLE_BIAS = 0.6  # few quotes are surely worth telling, so the scale is moved up

Example = tuple[list[str], float]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def quotes_of(clone: Path) -> Iterator[list[Draft]]:
    """The quotes of each stretch of work and of each commit."""
    found = sorted(discovery.discover([clone], lambda reason: None), key=lambda one: digest(one.part or one.path.name))
    for transcript in found[:TRANSCRIPTS_MAX]:
        steps = [screen.step(step) for step in discovery.read(transcript, 0, lambda reason: None)]
        works, turns = work.before_each_turn(steps), []
        for step in (step for step in steps if not step.call and step.text.strip()):
            detail = TurnDetail(step.id, "", step.voice, transcript.reader, step.subagent, works.get(step.id))
            fields = (step.id, step.text, PROJECT, State.ACTIVE, "", (Period(step.at),), 0, detail)
            turns.append(Record(step.id, RecordKind.TURN, *fields))
        for exchanges in split.stretches(turns):
            failed = failures.in_turns([turn for exchange in exchanges for turn in exchange.turns])
            by_turn = conversations.weighed_quotes(exchanges, {one.turn.id for one in failed}, lambda name: "")
            yield [draft for drafts in by_turn.values() for draft in drafts if draft.features]
    for commit in history.commits(clone, "HEAD")[-1500:]:
        yield commits.weighed_quotes(commit, Paths(()), screen.text)


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """Logistic regression, by Newton's method, with a penalty of 1 on each squared weight."""
    names = sorted({name for features, _ in examples for name in features})
    column = {name: number for number, name in enumerate(names)}
    seen = np.zeros((len(examples), len(names)))
    for row, (features, _) in enumerate(examples):
        seen[row, [column[name] for name in features]] = 1
    targets, fitted = np.array([target for _, target in examples]), np.zeros(len(names))
    for _ in range(6):
        chance = 1 / (1 + np.exp(-seen @ fitted))
        curvature = (seen.T * (chance * (1 - chance))) @ seen + np.eye(len(names))
        fitted -= np.linalg.solve(curvature, seen.T @ (chance - targets) + fitted)
    return {name: round(float(value), 2) for name, value in zip(names, fitted, strict=True) if abs(value) >= 0.04}


def order_kept(fitted: dict[str, float], examples: Sequence[Example]) -> float:
    """How often a quote labelled 2 weighs more than one labelled 0: the area under the ROC curve."""
    totals = np.array([sum(fitted.get(name, 0.0) for name in features) for features, _ in examples])
    targets = np.array([target for _, target in examples])
    good, bad = totals[targets == 1][:, None], totals[targets == 0]
    return float(((good > bad) + (good == bad) / 2).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    options = parser.parse_args()
    projects = {}
    for name, about in json.loads(LABELS.read_text(encoding="utf-8")).items():
        labels = {quote: TARGETS[label] for label, quotes in about["labels"].items() for quote in quotes.split()}
        drafts = {digest(draft.text): draft for drafts in quotes_of(options.clones / name) for draft in drafts}
        found = [(drafts[quote], target) for quote, target in labels.items() if quote in drafts]
        projects[name] = [(draft.features, target) for draft, target in found]
    for name, examples in projects.items():
        fitted = fit([example for other in projects if other != name for example in projects[other]])
        print(f"{name}, left out, {len(examples)} quotes: {order_kept(fitted, examples):.2f}")
    if options.write:
        fitted = fit([example for examples in projects.values() for example in examples])
        fitted["bias"] = round(fitted["bias"] + NOTABLE_BIAS, 2)
        weights.WEIGHTS_FILE.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
