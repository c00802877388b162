"""What is told when the agent first reads or edits a file."""

from collections.abc import Sequence

from rotulus.core.text import links
from rotulus.core.text.terms import terms
from rotulus.core.values.claims import NAMED_KINDS, AnchorKind
from rotulus.core.values.episodes import Role
from rotulus.core.values.records import Record
from rotulus.project.delivery import choosing
from rotulus.project.delivery.brief import Episode, Line
from rotulus.project.delivery.memory import Memory
from rotulus.project.delivery.message import Message
from rotulus.project.delivery.task import Task

FACTS_MAX = 3
QUOTES_MAX = 5
EPISODES_COMPARED = 12  # the latest
_EPISODES_TOLD_MAX = 2
_VALUE_MIN = 0.45
_SAME_TASK_AFFINITY = 0.9


def tell(message: Message, memory: Memory, path: str, symbols: Sequence[str], task: Task) -> None:
    """`path` is relative to the project, and empty if only the definitions that an edit touches are new."""
    name = path.rpartition("/")[2]
    if path:
        facts = memory.facts_with([terms(name)], 4 * FACTS_MAX) if terms(name) else []
        message.add_facts((fact for fact in facts if _is_about(fact, path)), FACTS_MAX)
    stem = name.partition(".")[0]
    names = [*symbols, *filter(None, [stem])]
    episodes = dict.fromkeys(memory.linked(links.file(path), EPISODES_COMPARED) if path else ())
    for symbol in names:
        episodes |= dict.fromkeys(e for e in memory.linked(links.symbol(symbol), 3) if symbol in e.record.text)
    names = [name for name in names if len(name) > 6 and not (name.isalpha() and name[1:].islower())]
    valued = {episode: _valued(episode, path, names, task) for episode in episodes}
    ranked = sorted((episode for episode in valued if valued[episode]), key=lambda episode: -valued[episode][0][0])
    closest = max(episodes, key=lambda episode: task.affinity(episode) * _tie(episode, path, names), default=None)
    if closest and task.affinity(closest) >= _SAME_TASK_AFFINITY and _tie(closest, path, names) >= 1:
        lines = choosing.decision(closest, task)
        choosing.add_with_follow_up(message, memory, closest, lines, choosing.DECISION_QUOTES_MAX)
    for episode in ranked[:_EPISODES_TOLD_MAX]:
        best = [line for value, line in valued[episode] if value >= 0.6 * valued[ranked[0]][0][0]]
        choosing.add_with_follow_up(message, memory, episode, best, min(QUOTES_MAX - len(message.quotes), 3))


def _is_about(fact: Record, path: str) -> bool:
    """It relies on the file, or names it."""
    if fact.fact.kind in NAMED_KINDS:
        return False
    anchored = [check.anchor.name for check in fact.fact.checks if check.anchor.kind is AnchorKind.PATH]
    named = anchored or [word.strip("`'\"(),.:;") for word in fact.text.split()]
    return any(f"/{path}".endswith(f"/{name}") for name in named if name)


def _tie(episode: Episode, path: str, names: Sequence[str]) -> float:
    """From 0 to 1: how much the episode is about this file. One that touched many files is not about each."""
    if sum(_names(line, path, names) for line in episode.lines) >= 2:
        return 1.0
    files = episode.detail.files
    return min(1.0, 1.75 / len(files) ** 0.5) if path in files else 0.3


def _names(line: Line, path: str, names: Sequence[str]) -> bool:
    return bool(path and line.file == path) or any(name in line.text for name in names)


def _valued(episode: Episode, path: str, names: Sequence[str], task: Task) -> list[tuple[float, Line]]:
    """Its quotes that are worth telling, the best first: by their weight, their tie to the file, and the task."""
    of_episode, on_task = _tie(episode, path, names), min(task.affinity(episode), 1.0)
    found = []
    for line in episode.lines:
        tie = 1.0 if _names(line, path, names) else of_episode * (0.6 if line.file else 0.9)
        value = line.weight * tie * (0.5 + 0.5 * on_task + 0.8 * task.match(line)) * (0.7 + 0.3 * episode.standing)
        if value >= _VALUE_MIN and line.role is not Role.FAILURE:
            found.append((value, line))
    return sorted(found, reverse=True)
