"""What the conversation is about so far: its prompts' terms and its files. The log keeps their checksums."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from rotulus.core.text.terms import telling
from rotulus.project.delivery.event import PROMPT
from rotulus.project.delivery.log import checksum
from rotulus.project.episodes.brief import Episode, Line
from rotulus.search import topics

_TERMS_KEPT_MAX = 60
_SUBJECT_WEIGHT_MIN = 1.0  # a prompt with less, such as "go ahead", goes on with the task before it
_FADING = 0.6  # what each new prompt leaves of the terms before it
_MAIN_TERMS = 8


class Task:
    def __init__(self, entries: Iterable[Mapping[str, Any]] = ()) -> None:
        self.weights: dict[int, float] = {}  # of the terms of the last prompt that had a subject
        self.total = 0.0  # the same with the terms that no record has
        self.prompts = 0
        self.files: set[int] = set()
        self.files_since_prompt: set[int] = set()
        self._recent: dict[int, float] = {}  # 1 for that prompt's terms, and less for earlier prompts'
        for entry in entries:
            self.take(entry)

    def take(self, entry: Mapping[str, Any]) -> None:
        """An entry of the log."""
        if entry.get("moment") == PROMPT:
            self.prompts, self.files_since_prompt = self.prompts + 1, set()
        if entry.get("terms") is not None:
            self.weights, self.total = dict(entry["terms"]), entry["total"]
            faded = {term: share * _FADING for term, share in self._recent.items() if share > 0.1}
            self._recent = faded | dict.fromkeys(self.weights, 1.0)
        self.files.update(entry.get("files", ()))
        self.files_since_prompt.update(entry.get("files", ()))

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

    def coverage(self, episode: Episode) -> float:
        """From 0 to 1: how much of the task the episode has."""
        return sum(self.weights.get(checksum(term), 0.0) for term in set(episode.terms)) / (self.total + 0.5)

    def has_subject_of(self, episode: Episode) -> float:
        """From 0 to 1: how many of the episode's most frequent terms the recent prompts have."""
        counts = Counter(episode.terms)
        main = telling(term for term, _ in counts.most_common(10 * _MAIN_TERMS))[:_MAIN_TERMS]
        return sum(self._recent.get(checksum(term), 0.0) for term in main) / _MAIN_TERMS

    def shares_files_with(self, episode: Episode, but: str) -> float:
        """From 0 to 1: how alike the files of the conversation and of the episode are, but for one."""
        own, its = self.files - {checksum(but)}, set(map(checksum, episode.detail.files))
        return len(own & its) / math.sqrt((len(own) + 1) * (len(its) + 1))


def entry_for(topic: topics.Topic) -> dict[str, Any]:
    """What the log keeps of a prompt."""
    if topic.total < _SUBJECT_WEIGHT_MIN:
        return {}
    rarest = sorted(topic.weights, key=topic.weights.__getitem__, reverse=True)[:_TERMS_KEPT_MAX]
    return {
        "terms": [(checksum(term), round(topic.weights[term], 2)) for term in rarest],
        "total": round(topic.total, 1),
    }
