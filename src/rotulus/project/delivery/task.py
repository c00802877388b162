"""What the user last asked for, as weighted terms. The log keeps them, so that later moments can choose by them."""

import math
from collections.abc import Iterable

from rotulus.project.delivery.log import checksum
from rotulus.project.episodes.brief import Episode, Line
from rotulus.search import topics

_TERMS_KEPT_MAX = 60


class Task:
    def __init__(self, weights: Iterable[tuple[int, float]] = (), total: float = 0.0) -> None:
        """The weights are by each term's checksum. `total` counts the terms that no record has too."""
        self.weights, self.total = dict(weights), total

    @classmethod
    def of(cls, topic: topics.Topic) -> "Task":
        rarest = sorted(topic.weights, key=topic.weights.__getitem__, reverse=True)[:_TERMS_KEPT_MAX]
        return cls(((checksum(term), round(topic.weights[term], 2)) for term in rarest), round(topic.total, 1))

    def shared(self, line: Line) -> float:
        """The weight of the task's terms that the quote has."""
        return sum(self.weights.get(checksum(term), 0.0) for term in line.terms)

    def match(self, line: Line) -> float:
        """From 0 to 1: how plainly the quote is about the task. A long task shares some terms with any quote."""
        return min(self.shared(line) / (1.2 + self.total / 12), 1.0)

    def affinity(self, episode: Episode) -> float:
        """1 or more if its words alone show that the episode is about the task."""
        held = {term: weight for term in set(episode.terms) if (weight := self.weights.get(checksum(term)))}
        return topics.score(held, episode.terms) / (1.6 + 0.5 * math.pow(self.total, 0.7))
