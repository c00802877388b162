"""What is told on a prompt."""

from rotulus.core.text.terms import terms
from rotulus.core.values.claims import FactKind
from rotulus.core.values.episodes import NOTABLE
from rotulus.core.values.records import Filter, Record, RecordKind
from rotulus.project.delivery import choosing
from rotulus.project.delivery.brief import Episode, Line
from rotulus.project.delivery.memory import BELIEVED_FACTS, Memory
from rotulus.project.delivery.message import Message
from rotulus.project.delivery.task import Task
from rotulus.search import topics

PROMPT_CHARS_MAX = 4000
FACTS_MAX = 5
_KNOWLEDGE = Filter(kinds=(RecordKind.FACT, RecordKind.EPISODE))
_EPISODES_COMPARED = 5
_SCORE_MIN = 1.5
_LEAD_MIN = 1.7
_SHARE_MIN = 0.5
_OTHER_WAY_SALIENCE = 0.5


def tell(message: Message, memory: Memory, prompt: str) -> Task:
    topic = topics.read(memory.reading, terms(_ends(prompt)), _KNOWLEDGE)
    task = Task.of(topic)
    if topic.weights:
        message.add_facts(_facts(memory, topic, is_question=prompt.rstrip().endswith(("?", "？"))), FACTS_MAX)
    if len(topic.weights) >= 2:
        _tell_episodes(message, memory, topic, task)
    return task


def _ends(prompt: str) -> str:
    """What is typed stands at the ends of what is pasted."""
    half = PROMPT_CHARS_MAX // 2
    return prompt if len(prompt) <= PROMPT_CHARS_MAX else f"{prompt[:half]}\n{prompt[1 - half :]}"


def _facts(memory: Memory, topic: topics.Topic, *, is_question: bool) -> list[Record]:
    """Those that have half of the prompt, or of which a long prompt has half."""
    numbers = []
    for match in topics.matches(memory.reading, topic, BELIEVED_FACTS, 2 * FACTS_MAX):
        own = topics.telling(match.terms)
        shared = [topic.weights[term] for term in own if term in topic.weights]
        has_the_prompt = sum(shared) >= _SHARE_MIN * topic.total and len(shared) >= (1 if is_question else 2)
        if has_the_prompt or (len(shared) >= max(3, _SHARE_MIN * len(own)) and sum(shared) >= 1.5):
            numbers.append(match.number)
    records = memory.reading.records.numbered(numbers)
    found = memory.not_own(records[number] for number in numbers)
    return [record for record in found if not any(_is_better_way(other, record) for other in found)]


def _is_better_way(other: Record, record: Record) -> bool:
    """Beside the project's own command, a second way to do the same would only raise a doubt."""
    one, two = other.fact, record.fact
    same = one.kind is two.kind is FactKind.COMMAND and (one.predicate, one.scope) == (two.predicate, two.scope)
    return same and two.salience < _OTHER_WAY_SALIENCE <= one.salience


def _tell_episodes(message: Message, memory: Memory, topic: topics.Topic, task: Task) -> None:
    """An episode that stands far out from the rest is told at length. Of others, only what is plainly on the task."""
    found = memory.about(topic, _EPISODES_COMPARED, _SCORE_MIN)
    scores = [*found.values(), *[0.0] * _EPISODES_COMPARED]
    for episode, score in list(found.items())[:2]:
        affinity, lead = task.affinity(episode), score / max(scores[3], _SCORE_MIN)
        if affinity >= 1.2 and lead >= _LEAD_MIN and score >= 0.8 * scores[0] and not message.briefs:
            lines, limit = list(choosing.decision(episode, task)), choosing.DECISION_QUOTES_MAX
        elif affinity >= 0.85 and score >= 0.8 * scores[0]:
            lines, limit = _matching(episode, task), 3
        else:
            return
        choosing.add_with_follow_up(message, memory, episode, lines, limit)


def _matching(episode: Episode, task: Task) -> list[Line]:
    """The notable quotes that have the prompt's terms themselves."""
    valued = ((line.weight * task.match(line), line) for line in episode.lines if task.match(line) >= 0.7)
    return [line for value, line in sorted(valued, reverse=True) if value >= 0.8 * NOTABLE]
