"""Fits the weights by which an episode is told or not, and measures them on each project that is left out.

    python bench/fit_delivery.py [--write]
    python bench/fit_delivery.py --collect CLONE FOLDER

delivery_grades.json has, for each project, the features of candidates from its replay and a model's grade for each:
1 if the brief would have helped with the task. `--collect` replays a project with a low threshold, and writes a sample
of its candidates as text to grade, with their features.
"""

import argparse
import json
import os
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import numpy as np
import replay

from rotulus.project.delivery import candidates, choosing

GRADES = Path(__file__).with_name("delivery_grades.json")
COLLECTED_MAX = 130
LOW_CHANCE = 0.12
PENALTY = 0.3


def collect(clone: Path, folder: Path) -> None:
    """Only the best candidate of each moment is told, so that each injection has one set of features."""
    ranked, described, found, latest = candidates.ranked, replay.described, [], []

    def rank(*arguments):
        latest[:] = best = ranked(*arguments)[:1]
        return best

    def describe(steps, step, event, told):
        if latest and event.moment in ("prompt", "file") and latest[0].episode.title[:30] in told:
            found.append((latest[0].features, described(steps, step, event, told)))
        latest.clear()

    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.multiple(candidates, ranked=rank, CHANCE_MIN=LOW_CHANCE, COMMIT_CHANCE_MIN=LOW_CHANCE),
        mock.patch.multiple(choosing, _follow_up=lambda *_: None, DECISION_QUOTES_MAX=4),
        mock.patch.object(replay, "described", describe),
    ):
        os.environ |= {"HOME": scratch, "ROTULUS_EMBEDDINGS": "off"}
        replay.replay(clone.resolve(), 60, Path(scratch).resolve())
    sample = random.Random(1).sample(found, min(COLLECTED_MAX, len(found)))
    text = "".join(f"### {number}\n{shown}\n\n" for number, (_, shown) in enumerate(sample))
    (folder / f"{clone.name}.txt").write_text(text, encoding="utf-8")
    (folder / f"{clone.name}.features.json").write_text(json.dumps([features for features, _ in sample]))


def fit(rows: np.ndarray) -> np.ndarray:
    """Logistic regression, by Newton's method. The last column is the grade."""
    seen, grades, fitted = rows[:, :-1], rows[:, -1], np.zeros(rows.shape[1] - 1)
    for _ in range(8):
        chance = 1 / (1 + np.exp(-seen @ fitted))
        curvature = (seen.T * (chance * (1 - chance))) @ seen + PENALTY * np.eye(len(fitted))
        fitted -= np.linalg.solve(curvature, seen.T @ (chance - grades) + PENALTY * fitted)
    return fitted


def table(lines: Sequence[str]) -> np.ndarray:
    return np.array([line.split() for line in lines], dtype=float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    parser.add_argument("--collect", nargs=2, type=Path, metavar=("CLONE", "FOLDER"))
    options = parser.parse_args()
    if options.collect:
        return collect(*options.collect)
    graded = json.loads(GRADES.read_text(encoding="utf-8"))
    projects = {name: table(lines) for name, lines in graded["projects"].items()}
    for name, rows in projects.items():
        fitted = fit(np.vstack([projects[other] for other in projects if other != name]))
        told = 1 / (1 + np.exp(-rows[:, :-1] @ fitted)) >= candidates.CHANCE_MIN
        helps = rows[:, -1] == 1
        print(f"{name}, left out: {sum(told & helps)} of {sum(told)} told help; {sum(helps)} of {len(rows)} in all")
    if options.write:
        fitted = dict(zip(graded["features"], fit(np.vstack(list(projects.values()))).round(2).tolist(), strict=True))
        Path(candidates.WEIGHTS_FILE).write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")
    return None


if __name__ == "__main__":
    main()
