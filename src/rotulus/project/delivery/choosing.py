"""Choosing an episode's quotes, and finding the later episode that amends it."""

from collections import Counter
from collections.abc import Iterable, Iterator

from rotulus.core.values.episodes import Role
from rotulus.core.values.records import EPISODES
from rotulus.project.delivery.memory import Memory
from rotulus.project.delivery.message import Message
from rotulus.project.delivery.task import Task, entry_for
from rotulus.project.episodes.brief import Episode, Line
from rotulus.search import topics

DECISION_QUOTES_MAX = 12
_SUBJECT_TERMS = 16
_MAIN_SYMBOLS = 2
_SAME_SUBJECT_SHARE = 0.4
_SAME_SUBJECT_SHARE_OF_LONG = 0.7  # a long episode has many terms in passing
_SUBJECT_LINES = 3  # a term in this many quotes is part of what the episode is about
_QUOTE_OVERHEAD_CHARS = 120
_SHORT_EPISODE_LINES = 12
# The least weight of a quote that is part of a decision. What the user answered counts with little else to show.
_WEIGHT_MIN = {Role.USER: 0.2, Role.OUTCOME: 0.2, Role.COMMIT: 0.25}


def decision(episode: Episode, task: Task) -> Iterator[Line]:
    """The quotes that together say most of what was settled, the most telling first.

    A term counts for more the more quotes have it, and only until a chosen quote has it. So a closing summary comes
    before the pieces that it sums up, and without one the pieces come before the asides.
    """
    ease = 0.6 if len(episode.lines) <= _SHORT_EPISODE_LINES else 1.0
    waiting = [line for line in episode.lines if line.weight >= ease * _WEIGHT_MIN.get(line.role, 0.4)]
    counts = Counter(term for line in episode.lines for term in line.terms)
    worth = {term: min(count, _SUBJECT_LINES) ** 1.5 for term, count in counts.items()}
    bonus = {
        line.number: (line.weight + 0.2 * (line.role is Role.USER)) * (1 + task.match(line) / 2) for line in waiting
    }

    def gain(line: Line) -> float:
        return bonus[line.number] * sum(map(worth.__getitem__, line.terms)) / (len(line.text) + _QUOTE_OVERHEAD_CHARS)

    while waiting:
        best = max(waiting, key=gain)
        waiting.remove(best)
        worth |= {term: worth[term] / 3 for term in best.terms}
        yield best


def add_with_follow_up(
    message: Message, memory: Memory, task: Task, episode: Episode, lines: Iterable[Line], limit: int, share: float = 1
) -> None:
    """Within this `share` of the room. The later word gets its room first: the earlier one alone could mislead."""
    lines = [line for line in lines if message.is_new(line)]
    room = int((message.bytes_max - message.size) * share)
    later, subject = (lines and _follow_up(memory, task, episode, lines[:limit])) or (None, task)
    if later:
        is_whole, before = limit == DECISION_QUOTES_MAX, message.size
        amending = [line for line in decision(later, subject) if is_whole or subject.match(line) >= 0.6]
        message.add_quotes(later, amending, limit if is_whole else 2, room * 3 // 5)
        if amending and later not in message.briefs and not message.has_told(later):
            return
        if later in message.briefs:
            message.latest.add(later)
        room -= message.size - before
    if not message.add_quotes(episode, lines, limit, room) and later:
        message.latest.discard(later)


def _follow_up(memory: Memory, task: Task, episode: Episode, lines: Iterable[Line]) -> tuple[Episode, Task] | None:
    """The latest episode that is about the same as these quotes, if one is later than theirs; and what that is."""
    counts = Counter(episode.terms)
    said = sorted({term for line in lines for term in line.terms}, key=lambda term: (-counts[term], term))
    topic = topics.read(memory.reading, said[: 2 * _SUBJECT_TERMS], EPISODES)
    rarest = sorted(topic.weights, key=lambda term: -topic.weights[term] * min(counts[term], 3))[:_SUBJECT_TERMS]
    topic = topics.Topic(
        {term: topic.weights[term] for term in rarest}, {term: topic.counts[term] for term in rarest}, 0
    )
    needed = _SAME_SUBJECT_SHARE * topic.total

    def is_on_it(other: Episode) -> bool:
        shared = sum(topic.weights[term] for term in topic.weights.keys() & other.terms)
        files, other_files = set(episode.detail.files), set(other.detail.files)
        is_same_code = not files or not other_files or bool(files & other_files)
        shares_symbol = not set(other.detail.symbols).isdisjoint(episode.detail.symbols[:_MAIN_SYMBOLS])
        is_close = len(other.lines) <= _SHORT_EPISODE_LINES or shares_symbol or task.affinity(other) >= 0.9
        share = _SAME_SUBJECT_SHARE if is_close else _SAME_SUBJECT_SHARE_OF_LONG
        return (
            shared >= share * topic.total
            and is_same_code
            and set(other.detail.commits).isdisjoint(episode.detail.commits)
        )

    later = memory.about(topic, 3, 0.8 * needed, EPISODES._replace(since=episode.detail.ended + 1))
    found = max(filter(is_on_it, later), key=lambda other: other.record.valid_from, default=None)
    return (found, Task([entry_for(topic)])) if found else None
