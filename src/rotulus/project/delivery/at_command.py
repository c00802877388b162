"""What is told before a command runs, and after it has failed."""

from collections.abc import Sequence
from functools import cache

from rotulus.core.text import command_errors, links, triggers
from rotulus.core.text.terms import telling, terms
from rotulus.core.values.claims import FactKind
from rotulus.core.values.episodes import Failure, Role
from rotulus.core.values.records import EPISODES, Record
from rotulus.project.delivery.event import COMMAND, ERROR
from rotulus.project.delivery.log import checksum
from rotulus.project.delivery.memory import Memory
from rotulus.project.delivery.message import Message
from rotulus.project.delivery.occasion import Occasion
from rotulus.project.episodes.brief import Episode, Line
from rotulus.search import topics

FACTS_MAX = 4
_FACTS_COMPARED = 40
_EPISODES_COMPARED = 6
_EXPLAINED_WITHIN_LINES = 5
_EXPLANATION_WEIGHT_MIN = 0.25
_SAME_ERROR_SHARE = 0.7
_AGREEMENTS = (FactKind.RULE, FactKind.PREFERENCE, FactKind.PITFALL, FactKind.NOTE)


def command_name(command: links.Command) -> str:
    """Its program and subcommands. A brief that is stopped for a command is stopped whatever its options."""
    has_message = "-m" in command.head[2:]  # as in `git commit -m fix`, and unlike `python -m pytest`
    return " ".join(command.head[: command.head.index("-m", 2)] if has_message else command.head)


def before(message: Message, memory: Memory, command: links.Command) -> None:
    message.turn_to(memory.reading, Occasion(COMMAND, checksum(command_name(command))), command.form)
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
    """Those that were said to apply to the command, those that quote it, and the rules for its kind of work."""
    start = " ".join(command.head[:2])
    phrases = [phrase for activity in command.activities for phrase in links.ACTIVITIES[activity]]
    groups = [group for phrase in (start, *phrases) if (group := terms(phrase))]
    found = [fact for fact in memory.facts_with(groups, _FACTS_COMPARED) if fact.fact.kind in _AGREEMENTS]
    quoting = [fact for fact in found if _quotes(fact.text, command)]
    rules = (fact for fact in found if fact.fact.kind is not FactKind.PITFALL)
    agreed = [fact for fact in rules if not _first_activity(fact.text).isdisjoint(phrases)]
    triggered = memory.facts_with([terms(phrase) for phrase in triggers.command_phrases(command)], _FACTS_COMPARED)
    triggered = [fact for fact in triggered if triggers.match_command(fact.fact.keywords, command)]
    return triggered + quoting + sorted(agreed, key=lambda fact: -fact.fact.salience)


def _first_activity(text: str) -> set[str]:
    """What a rule is about: "To release, tag the commit" is no rule for commits."""
    spaced = _spaced_terms(text)
    places = {phrase: spaced.find(stemmed) for phrase, stemmed in _activity_phrases().items()}
    first = min((place for place in places.values() if place >= 0), default=None)
    return {phrase for phrase, place in places.items() if place == first}


@cache
def _activity_phrases() -> dict[str, str]:
    return {phrase: _spaced_terms(phrase) for named in links.ACTIVITIES.values() for phrase in named}


def _spaced_terms(text: str) -> str:
    return f" {' '.join(terms(text))} "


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
    """How the same error was dealt with, or else what someone said about it."""
    lines = command_errors.telling_lines(output, command_errors.COMPARED_LINES_MAX)
    message.turn_to(memory.reading, Occasion(ERROR, checksum(command_name(commands[-1]))), " ".join(lines))
    topic = topics.read(memory.reading, terms(" ".join(lines)), EPISODES)
    seen = [set(telling(terms(line))) for line in lines]
    message.add_facts(memory.facts_with([sorted(one) for one in seen if len(one) > 1], FACTS_MAX), FACTS_MAX)
    for command in commands:
        _tell_pitfall(message, memory, command)
    episodes = memory.about(topic, _EPISODES_COMPARED, 0.5)
    same = [(episode, failure) for episode in episodes for failure in episode.detail.failures]
    same = [(episode, failure) for episode, failure in same if _is_same_error(topic, seen, failure.error)]
    same.sort(key=lambda pair: (_usefulness(*pair), pair[0].detail.ended), reverse=True)
    for episode, failure in same[:2]:
        if _usefulness(episode, failure) >= (0.6 if message.quotes else 0.3):
            message.add_quotes(episode, _lines(episode, failure), 3)
    spoken = [(_quotes_error(line, topic, seen), episode, line) for episode in episodes for line in episode.lines]
    share, episode_of, line = max(spoken, key=lambda item: item[0] * (0.3 + item[2].weight), default=(0.0, None, None))
    if share and episode_of and line and not message.quotes:
        near = episode_of.lines[line.number : line.number + _EXPLAINED_WITHIN_LINES]
        message.add_quotes(episode_of, [other for other in near if other.weight >= _EXPLANATION_WEIGHT_MIN], 3)


def _usefulness(episode: Episode, failure: Failure) -> float:
    """That it failed before is of no use without a command that fixed it or a reason."""
    return 0.5 * failure.fixed + max((episode.lines[number].weight for number in failure.explanation), default=0.0)


def _is_same_error(topic: topics.Topic, seen: Sequence[set[str]], earlier: str) -> bool:
    """Most of the rare terms of one line must be in the other, and half of the other's in the one."""
    for held in (set(telling(terms(line))) for line in earlier.split("\n")):
        for now in seen:
            shared = sum(topic.weights.get(term, 1.0) for term in now & held)
            shorter, longer = sorted(sum(topic.weights.get(term, 1.0) for term in line) for line in (now, held))
            if shared >= max(0.6, _SAME_ERROR_SHARE * shorter) and (now <= held or shared >= longer / 2):
                return True
    return False


def _quotes_error(line: Line, topic: topics.Topic, seen: Sequence[set[str]]) -> float:
    """The share of one error line's terms that someone's words have, if that is most of them."""
    shares = [0.0]
    for error in seen if line.role is not Role.FAILURE else ():
        shared = error & line.terms
        if (
            len(shared) >= max(3, (1.0 if line.role is Role.COMMIT else 0.75) * len(error))
            and sum(topic.weights.get(term, 0.0) for term in shared) >= 1.0
        ):
            shares.append(len(shared) / len(error))
    return max(shares)


def _lines(episode: Episode, failure: Failure) -> list[Line]:
    return [episode.lines[number] for number in (failure.quote, *failure.explanation)]
