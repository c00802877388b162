"""Judging whether an episode would help with the task, and telling those that would.

The chance that it helps is a logistic sum of a few features. bench/fit_delivery.py fits `weights.json` to graded
replays of real projects.
"""

import json
import math
import os
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from rotulus.core.values.episodes import Role
from rotulus.project.delivery import choosing
from rotulus.project.delivery.memory import Memory
from rotulus.project.delivery.message import Message
from rotulus.project.delivery.task import Task
from rotulus.project.episodes.brief import Episode, Line

WEIGHTS_FILE = os.path.join(os.path.dirname(__file__), "weights.json")
CHANCE_MIN = 0.46
COMMIT_CHANCE_MIN = 0.5  # commits are many, and git can be asked for them
QUOTES_MAX = 4  # of an episode that is only related to the task
EPISODES_MAX = {"prompt": 2, "read": 2, "edit": 5}
_LESSON_MIN = 0.25
# Added to a quote's weight. What the user said and what came of the work are what the code cannot show.
_BY_ROLE = {Role.USER: 0.25, Role.REQUEST: 0.1, Role.OUTCOME: 0.1}
FURTHER_QUOTES_MAX = 2  # of each episode after the first
_SHARE_OF_BEST_MIN = 0.4
_FOCUSED_LINES_MAX = 16
_QUOTE_VALUE_MIN = 0.12


class File:
    """A file that the agent is about to read or edit, with the names from code that stand for it."""

    def __init__(self, path: str, names: Sequence[str], edits: bool) -> None:
        self.path, self.names, self.edits = path, names, edits

    def is_named_in(self, line: Line) -> bool:
        return line.file == self.path or any(name in line.text for name in self.names)


class Candidate:
    def __init__(self, episode: Episode, task: Task, file: File | None = None) -> None:
        self.episode, self._task, self._file = episode, task, file
        self.moment = "prompt" if file is None else "edit" if file.edits else "read"
        self.affinity = task.affinity(episode)
        self.lead = 0.0  # how far its affinity is ahead of the other candidates'
        self.rivals = 0

    @cached_property
    def tie(self) -> float:
        """From 0 to 1: how much the episode is about the file. One that touched many files is not about each."""
        if self._file is None:
            return 0.0
        files, lines = self.episode.detail.files, self.episode.lines
        by_files = min(1.0, 1.5 / math.sqrt(len(files))) if self._file.path in files else 0.0
        return max(by_files, min(1.0, 4 * sum(map(self._file.is_named_in, lines)) / (len(lines) + 2)))

    @cached_property
    def lines(self) -> list[Line]:
        """Its few best quotes, by their weight, the task's terms in them, and their tie to the file."""
        valued = sorted(((self._value(line), line) for line in self.episode.lines), reverse=True)[:QUOTES_MAX]
        return [line for value, line in valued if value >= max(_QUOTE_VALUE_MIN, _SHARE_OF_BEST_MIN * valued[0][0])]

    def _value(self, line: Line) -> float:
        if line.role is Role.FAILURE or not line.is_quotable:
            return 0.0
        of_file = 0.0
        if self._file:
            of_file = 0.5 if self._file.is_named_in(line) else self.tie * (0.15 if line.file else 0.35)
        return (0.1 + _weight(line)) * (0.1 + of_file + self._task.match(line))

    @cached_property
    def features(self) -> dict[str, float]:
        best, task, file = self.lines[0], self._task, self._file
        return {
            self.moment: 1.0,
            "affinity": min(self.affinity, 2.0),
            "lead": min(self.lead, 1.0),
            "task covered": task.coverage(self.episode),
            "subject in the task": task.has_subject_of(self.episode),
            "quote's match": task.match(best),
            "quote's weight": best.weight,
            "tie to the file": self.tie,
            "files in common": task.shares_files_with(self.episode, but=file.path if file else ""),
            "rivals for the file": min(self.rivals / 12, 1.0) if file else 0.0,
            "files so far": math.log1p(len(task.files_since_prompt)) / 3,
            "prompts so far": math.log1p(task.prompts) / 3,
        }

    @cached_property
    def chance(self) -> float:
        return 1 / (1 + math.exp(-sum(_weights().get(name, 0.0) * value for name, value in self.features.items())))

    @property
    def is_likely(self) -> bool:
        return self.chance >= CHANCE_MIN or self.is_same_work

    @property
    def is_worth_telling(self) -> bool:
        if not self.episode.detail.conversation:
            return self.chance >= COMMIT_CHANCE_MIN and (self.moment != "prompt" or self.lead >= 0.3)
        return self.is_likely or (self.moment == "edit" and self.lesson >= _LESSON_MIN)

    @property
    def lesson(self) -> float:
        """How much one who changes the file should know its best quote, whatever the task."""
        return self.tie * max(map(_weight, self.lines))

    @property
    def is_same_work(self) -> bool:
        """Whether the task is about the very thing that the episode settled, so that all of that is told."""
        # A long episode shares some terms with any task, so the task must have those that it is mainly about.
        is_focused = len(self.episode.lines) <= _FOCUSED_LINES_MAX or self._task.has_subject_of(self.episode) > 0.3
        if self._file:
            return self.affinity >= (0.85 if is_focused else 1.3) and self.tie >= 0.9
        stands_out = self.affinity >= 0.8 and self.lead >= max(0.4, 1.25 - self._task.total / 12)
        return stands_out and (is_focused or self.lead >= 1.0)


def tell(message: Message, memory: Memory, episodes: Iterable[Episode], task: Task, file: File | None = None) -> None:
    likely = [candidate for candidate in ranked(episodes, task, file) if candidate.is_worth_telling]
    likely = [candidate for candidate in likely if candidate.episode.record.id not in message.stopped]
    fresh = [candidate for candidate in likely if candidate.is_same_work or any(map(message.is_new, candidate.lines))]
    for place, candidate in enumerate(fresh[: EPISODES_MAX[fresh[0].moment]] if fresh else ()):
        lines, limit = candidate.lines, QUOTES_MAX if place == 0 else FURTHER_QUOTES_MAX
        share = 1.0
        if candidate.is_same_work and place < 2:
            share = 0.55 if place == 0 and fresh[1:] and fresh[1].affinity > 0.8 * candidate.affinity else 1.0
            lines, limit = [*lines[:2], *choosing.decision(candidate.episode, task)], choosing.DECISION_QUOTES_MAX
        choosing.add_with_follow_up(message, memory, task, candidate.episode, lines, limit, share)


def ranked(episodes: Iterable[Episode], task: Task, file: File | None) -> list[Candidate]:
    """The likeliest to help first."""
    found = [Candidate(episode, task, file) for episode in episodes]
    affinities = sorted([0.3, 0.3, 0.3, *(candidate.affinity for candidate in found)], reverse=True)
    for candidate in found:
        candidate.rivals = len(found) - 1
        candidate.lead = max(candidate.affinity - affinities[2], 0.0)
    return sorted((candidate for candidate in found if candidate.lines), key=lambda one: -one.chance - one.lesson / 5)


def _weight(line: Line) -> float:
    return line.weight + _BY_ROLE.get(line.role, 0.0)


@cache
def _weights() -> dict[str, float]:
    with open(WEIGHTS_FILE, encoding="utf-8") as file:
        return dict(json.load(file))
