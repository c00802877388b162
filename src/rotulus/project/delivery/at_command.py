"""What is told before a command runs, and after it has failed."""

from collections.abc import Sequence

from rotulus.core.text import links
from rotulus.core.text.terms import terms
from rotulus.core.values.claims import FactKind
from rotulus.core.values.episodes import NOTABLE, Failure, Role
from rotulus.core.values.records import EPISODES, Record
from rotulus.project.delivery.brief import Episode, Line
from rotulus.project.delivery.memory import Memory
from rotulus.project.delivery.message import Message
from rotulus.project.episodes import errors
from rotulus.search import topics

FACTS_MAX = 4
_FACTS_COMPARED = 40
_EPISODES_COMPARED = 6
_SAME_ERROR_SHARE = 0.7
_AGREEMENTS = (FactKind.RULE, FactKind.PREFERENCE, FactKind.PITFALL)


def before(message: Message, memory: Memory, command: links.Command) -> None:
    _tell_pitfall(message, memory, command)
    message.add_facts(_facts(memory, command), FACTS_MAX)
    for activity in command.activities:
        _tell_agreement(message, memory, activity)


def _tell_pitfall(message: Message, memory: Memory, command: links.Command) -> None:
    """The last time that a command like this failed and another worked, unless one like it has worked since."""
    for form in command.forms:
        for episode in memory.linked(links.failed(form), 1):
            worked = memory.reading.records.mentioning(links.worked(form), EPISODES, 1)
            if not any(other.episode.ended >= episode.detail.ended for other in worked):
                failure = next(one for one in episode.detail.failures if one.trigger == links.failed(form))
                message.add_quotes(episode, _lines(episode, failure), 2)
                return


def _facts(memory: Memory, command: links.Command) -> list[Record]:
    """Those that quote the command, and the rules for its kind of work."""
    start = " ".join(command.head[:2])
    phrases = [phrase for activity in command.activities for phrase in links.ACTIVITIES[activity]]
    groups = [group for phrase in (start, *phrases) if (group := terms(phrase))]
    found = [fact for fact in memory.facts_with(groups, _FACTS_COMPARED) if fact.fact.kind in _AGREEMENTS]
    quoting = [fact for fact in found if _quotes(fact.text, command)]
    agreed = [fact for fact in found if any(set(terms(phrase)) <= set(terms(fact.text)) for phrase in phrases)]
    return quoting + sorted(agreed, key=lambda fact: -fact.fact.salience)


def _quotes(text: str, command: links.Command) -> bool:
    quoted = [other for span in text.split("`")[1::2] for other in links.commands(span)]
    if quoted:
        return any(command.head[: len(other.head)] == other.head for other in quoted)
    return len(command.head) > 1 and " ".join(command.head[:2]) in text


def _tell_agreement(message: Message, memory: Memory, activity: str) -> None:
    """What the user last laid down about this kind of work."""
    for episode in memory.linked(links.activity(activity), 2):
        lines = [episode.lines[number] for name, number in episode.detail.agreements if name == activity]
        message.add_quotes(episode, lines, 2)


def after_failure(message: Message, memory: Memory, commands: Sequence[links.Command], output: str) -> None:
    lines = errors.telling_lines(output, limit=3)
    topic = topics.read(memory.reading, terms(" ".join(lines)), EPISODES)
    seen = [set(topics.telling(terms(line))) for line in lines]
    found: list[tuple[bool, float, int, Episode, list[Line]]] = []
    for episode in memory.about(topic, _EPISODES_COMPARED, 0.5):
        for failure in episode.detail.failures:
            share = max(_share(topic, now, line) for now in seen for line in failure.error.split("\n"))
            if share >= _SAME_ERROR_SHARE and (failure.fixed or failure.explanation):
                found.append(
                    (
                        bool(failure.explanation),
                        round(share, 1),
                        episode.detail.ended,
                        episode,
                        _lines(episode, failure),
                    )
                )
        if quoting := _quoting(episode, topic, seen):
            found.append((True, 0.7, episode.detail.ended, episode, quoting))
    for *_, episode, told in sorted(found, key=lambda item: item[:3], reverse=True)[:2]:
        message.add_quotes(episode, told, 3)
    for command in commands:
        _tell_pitfall(message, memory, command)
    message.add_facts(memory.facts_with([sorted(one) for one in seen if len(one) > 1], FACTS_MAX), FACTS_MAX)


def _share(topic: topics.Topic, now: set[str], earlier_line: str) -> float:
    """How much of the shorter of two error lines is in the other, if that is enough to tell errors apart."""
    earlier = set(topics.telling(terms(earlier_line)))
    shared = now & earlier
    if sum(topic.weights.get(term, 0.0) for term in shared) < 1.0:
        return 0.0
    return len(shared) / min(len(now), len(earlier)) * (0.75 + 0.25 * len(shared) / max(len(now), len(earlier)))


def _quoting(episode: Episode, topic: topics.Topic, seen: Sequence[set[str]]) -> list[Line]:
    """Where someone spoke of this error, with the notable quotes that come next."""
    for line in episode.lines:
        if line.role is not Role.FAILURE and any(_has(line, topic, now) for now in seen):
            following = [other for other in episode.lines[line.number + 1 :] if other.weight >= NOTABLE]
            return [line, *following[:2]] if following or line.weight >= NOTABLE else []
    return []


def _has(line: Line, topic: topics.Topic, error: set[str]) -> bool:
    shared = error & line.terms
    return len(shared) >= max(2, 0.8 * len(error)) and sum(topic.weights.get(term, 0.0) for term in shared) >= 1.2


def _lines(episode: Episode, failure: Failure) -> list[Line]:
    return [episode.lines[number] for number in (failure.quote, *failure.explanation)]
