"""How likely a sentence is to be worth keeping: a sum of fitted weights, one for each thing observed about it.

`bench/fit_scorer.py` writes the weights.
"""

from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from itertools import repeat
from math import fsum
from pathlib import Path

WEIGHTS_FILE = Path(__file__).with_name("weights.txt")
BIAS = "Bias"


class Speaker(StrEnum):
    AGENT = "agent"  # in a reply or an approved plan
    HUMAN = "human"


def score(speaker: Speaker, features: Iterable[str]) -> float:
    """The log of the odds."""
    known = weights()[speaker]
    return known.get(BIAS, 0.0) + fsum(map(known.get, features, repeat(0.0)))


def flags(**observed: object) -> set[str]:
    return {name for name, value in observed.items() if value}


def steps(name: str, value: float, *thresholds: float) -> set[str]:
    """A quantity, as a feature for each threshold that it reaches."""
    return {f"{name}>={threshold}" for threshold in thresholds if value >= threshold}


@cache
def weights() -> dict[Speaker, dict[str, float]]:
    found: dict[Speaker, dict[str, float]] = {speaker: {} for speaker in Speaker}
    for line in WEIGHTS_FILE.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            speaker, feature, weight = line.split()
            found[Speaker(speaker)][feature] = float(weight)
    return found
