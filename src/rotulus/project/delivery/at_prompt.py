"""What is told on a prompt."""

from typing import Any

from rotulus.core.text.terms import telling, terms
from rotulus.core.values.claims import COMMAND_PURPOSES, FactKind
from rotulus.core.values.records import Filter, Record, RecordKind
from rotulus.project.delivery import candidates
from rotulus.project.delivery.event import PROMPT
from rotulus.project.delivery.memory import BELIEVED_FACTS, Memory
from rotulus.project.delivery.message import Message
from rotulus.project.delivery.occasion import Occasion
from rotulus.project.delivery.task import Task, entry_for
from rotulus.search import topics

PROMPT_CHARS_MAX = 4000
FACTS_MAX = 5
_KNOWLEDGE = Filter(kinds=(RecordKind.FACT, RecordKind.EPISODE))
_EPISODES_COMPARED = 5
_SCORE_MIN = 1.5
_SHARE_MIN = 0.5


def tell(message: Message, memory: Memory, task: Task, prompt: str) -> dict[str, Any]:
    """Gives what the log should keep of the prompt."""
    message.turn_to(memory.reading, Occasion(PROMPT), _ends(prompt))
    topic = topics.read(memory.reading, terms(_ends(prompt)), _KNOWLEDGE)
    entry = entry_for(topic)
    task.take({"moment": PROMPT, **entry})
    is_question = prompt.rstrip().endswith(("?", "？"))
    if topic.weights:
        message.add_facts(_facts(memory, topic, is_question=is_question), FACTS_MAX)
    elif is_question and not topic.unknown:
        message.add_facts(_commands(memory, prompt), FACTS_MAX)
    if len(topic.weights) >= 2:
        candidates.tell(message, memory, memory.about(topic, _EPISODES_COMPARED, _SCORE_MIN), task)
    return entry


def _ends(prompt: str) -> str:
    """What is typed stands at the ends of what is pasted."""
    half = PROMPT_CHARS_MAX // 2
    return prompt if len(prompt) <= PROMPT_CHARS_MAX else f"{prompt[:half]}\n{prompt[1 - half :]}"


def _commands(memory: Memory, question: str) -> list[Record]:
    """ "How do I run the tests?" has no telling word, and asks for a command."""
    asked = [purpose for purpose in COMMAND_PURPOSES if purpose != "run" and terms(purpose)[0] in terms(question)]
    found = memory.facts_with([terms(purpose) for purpose in asked], 10 * FACTS_MAX)
    return [fact for fact in found if fact.fact.kind is FactKind.COMMAND and fact.fact.predicate in asked]


def _facts(memory: Memory, topic: topics.Topic, *, is_question: bool) -> list[Record]:
    """Those that have half of the prompt, or of which a long prompt has half."""
    numbers = []
    for match in topics.matches(memory.reading, topic, BELIEVED_FACTS, 2 * FACTS_MAX):
        own = telling(match.terms)
        shared = [topic.weights[term] for term in own if term in topic.weights]
        has_the_prompt = sum(shared) >= _SHARE_MIN * topic.total and len(shared) >= (1 if is_question else 2)
        if has_the_prompt or (len(shared) >= max(3, _SHARE_MIN * len(own)) and sum(shared) >= 1.5):
            numbers.append(match.number)
    records = memory.reading.records.numbered(numbers)
    return memory.not_own(records[number] for number in numbers)
