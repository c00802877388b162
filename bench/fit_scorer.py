"""Fit the weights with which sentences are scored, and write them into the package.

    python bench/fit_scorer.py CLONES WORK

Logistic regression, drawn towards the weights in PRIORS, on the projects of `learning_set/` that are not held out.
It prints the average precision on each project of weights fitted on the others, beside that of the priors alone,
and how many of the best-scored sentences are labelled as at least arguably worthy.
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from learning_data import Project, conversations, digest, projects

from rotulus.core.values.claims import BELIEF
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract import human, observations, pasted, scorer
from rotulus.facts.extract.prose import passages
from rotulus.facts.extract.scorer import BIAS, Speaker

BEST_SHARE = 0.06  # about what is believed
PENALTIES = {Speaker.AGENT: 15.0, Speaker.HUMAN: 4.0}
PRIORS = {
    Speaker.AGENT: {
        0.35: "Cue.CAUSE Cue.DEMAND Cue.CONTRAST Cue.TRAP Cue.INTENT Role.CAUSE Worked Committed"
        " Constraint Unsupported",
        0.25: "Cue.EFFECT Cue.HAZARD Cue.TOOLING Role.MOTIVE Role.CHOICE Diagnosis",
        0.15: "Cue.LIMIT Cue.BEHAVIOUR InCode Tool Flag Variable Repaired Corrected InCommit>=0.25 OnTopic>=2",
        -0.3: "Cue.LISTENER Cue.PASSING Disputed Cosmetic InViews InProse Perishable Nameless Tidies Counted",
        -0.5: "Cue.HEDGE Cue.SPEAKER Cue.TASK Cue.STATUS Cue.LOOKS Cue.TRIVIA NotInCode Dangles",
    },
    Speaker.HUMAN: {
        0.5: "Cue.WISH Cue.DEMAND Cue.INTENT Cue.CONTRAST Explained Command Corrects Worked",
        0.25: "Cue.CAUSE Cue.EFFECT Cue.LIMIT Cue.GENERAL Cue.TOOLING",
        -0.5: "Cue.HEDGE Cue.PASSING Cue.TASK Cue.SPEAKER Order Report",
        -0.75: "Cue.LOOKS",
    },
}
Weights = dict[str, float]


class Example(NamedTuple):
    features: set[str]
    label: float


Examples = dict[Speaker, dict[str, list[Example]]]


def examples(labelled: Sequence[Project]) -> Examples:
    tuning = [project for project in labelled if not project.about["held_out"]]
    return {
        Speaker.AGENT: {project.name: list(dict(_of_agent(project)).values()) for project in tuning},
        Speaker.HUMAN: {project.name: list(dict(_of_human(project)).values()) for project in tuning},
    }


def _of_agent(project: Project) -> Iterator[tuple[str, Example]]:
    labels, checkout = project.labels(Speaker.AGENT), Checkout(project.code)
    for steps in conversations(project.read):
        for seen in observations.examined(list(observations.glances(steps, checkout)), checkout):
            step, start, end = seen.remark.step, seen.remark.start, seen.remark.end
            within = [one.text for one in passages(step.text, step.folder) if start <= one.start < end]
            label = max((labels.get(digest(text), 0.0) for text in within), default=0.0)
            yield seen.remark.text, Example(seen.features, label)


def _of_human(project: Project) -> Iterator[tuple[str, Example]]:
    """A sentence in a plain form is believed whatever its score, so it is no example."""
    labels = project.labels(Speaker.HUMAN)
    for steps in conversations(project.transcripts):
        for said in human.observe(steps):
            typed = next(one.text for one in pasted.typed(said.step) if one.start == said.passage.start)
            if digest(typed) in labels and not (said.worth and said.worth.weight >= BELIEF):
                yield typed, Example(said.features, labels[digest(typed)])


def priors(speaker: Speaker) -> Weights:
    return {name: weight for weight, names in PRIORS[speaker].items() for name in names.split()}


def fit(speaker: Speaker, found: Examples, without: str = "") -> Weights:
    rows = [row for name, rows in found[speaker].items() if name != without for row in rows]
    names = [*sorted({name for row in rows for name in row.features}), BIAS]
    x = np.array([[name in row.features or name == BIAS for name in names] for row in rows], dtype=float)
    y = np.array([row.label for row in rows])
    prior = np.array([priors(speaker).get(name, 0.0) for name in names])
    penalty = np.array([0.0 if name == BIAS else PENALTIES[speaker] for name in names])
    weights = np.zeros(len(names))
    for _ in range(12):  # Newton's method
        p = 1 / (1 + np.exp(-x @ weights))
        gradient = x.T @ (p - y) + penalty * (weights - prior)
        weights -= np.linalg.solve((x.T * (p * (1 - p))) @ x + np.diag(penalty), gradient)
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}


def ranked_labels(rows: list[Example], weights: Weights) -> list[float]:
    ranked = sorted(rows, key=lambda row: -sum(weights.get(name, 0.0) for name in sorted(row.features)))
    return [row.label for row in ranked]


def average_precision(labels: list[float]) -> float:
    y = np.array(labels)
    return float((np.cumsum(y) / np.arange(1, len(y) + 1) * y).sum() / y.sum())


def main(clones: Path, work: Path) -> None:
    found = examples(projects(clones, work))
    lines = ["# Written by bench/fit_scorer.py: speaker, feature, weight"]
    for speaker in Speaker:
        figures = {}
        for name, rows in found[speaker].items():
            if rows:
                before, after = (ranked_labels(rows, w) for w in (priors(speaker), fit(speaker, found, name)))
                best = np.mean([label > 0 for label in after[: max(1, round(len(rows) * BEST_SHARE))]])
                figures[name] = [len(rows), average_precision(before), average_precision(after), best]
        figures["mean"] = list(np.mean(list(figures.values()), 0))
        print(f"{speaker:18} sentences priors fitted worthy")
        for name, row in figures.items():
            print("{:18} {:9.0f} {:6.2f} {:6.2f} {:6.2f}".format(name, *row))
        lines += [f"{speaker} {name} {weight}" for name, weight in fit(speaker, found).items()]
    scorer.WEIGHTS_FILE.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
