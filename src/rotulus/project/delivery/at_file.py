"""What is told when the agent first reads or edits a file."""

from collections.abc import Sequence

from rotulus.core.text import links, triggers
from rotulus.core.text.terms import terms
from rotulus.core.values.claims import NAMED_KINDS, AnchorKind
from rotulus.core.values.records import EPISODES, PROJECT, Record, personal
from rotulus.project.delivery import candidates
from rotulus.project.delivery.event import FILE
from rotulus.project.delivery.log import checksum
from rotulus.project.delivery.memory import Memory
from rotulus.project.delivery.message import Message
from rotulus.project.delivery.occasion import Occasion
from rotulus.project.delivery.task import Task

FACTS_MAX = 3
TRIGGERED_FACTS_MAX = 6  # of those that were said to apply to the file
_TRIGGERED_COMPARED = 200
CONVERSATIONS_COMPARED, COMMITS_COMPARED = 8, 4  # the latest
_EPISODES_PER_SYMBOL = 3


def tell(message: Message, memory: Memory, task: Task, path: str, symbols: Sequence[str], *, edits: bool) -> None:
    """`path` is relative to the project. `symbols` are the definitions that an edit touches."""
    name = path.rpartition("/")[2]
    message.turn_to(memory.reading, Occasion(FILE, checksum(path)), " ".join([name.partition(".")[0], *symbols]))
    triggered = memory.facts_with([terms(phrase) for phrase in triggers.path_phrases(path)], _TRIGGERED_COMPARED)
    triggered = [fact for fact in triggered if triggers.match_path(fact.fact.keywords, path)]
    message.add_facts(sorted(triggered, key=lambda fact: -fact.fact.salience), TRIGGERED_FACTS_MAX)
    facts = memory.facts_with([terms(name)], 4 * FACTS_MAX) if terms(name) else []
    message.add_facts((fact for fact in facts if _is_about(fact, path)), FACTS_MAX)
    names = [one for one in (*symbols, name.partition(".")[0]) if _is_distinctive(one)]
    own = personal(memory.reading.principal.actor)
    episodes = memory.linked(links.file(path), CONVERSATIONS_COMPARED, EPISODES._replace(visibility=own.visibility))
    episodes += memory.linked(links.file(path), COMMITS_COMPARED, EPISODES._replace(visibility=PROJECT.visibility))
    for symbol in names:
        episodes += [e for e in memory.linked(links.symbol(symbol), _EPISODES_PER_SYMBOL) if symbol in e.record.text]
    candidates.tell(message, memory, dict.fromkeys(episodes), task, candidates.File(path, names, edits))


def _is_distinctive(name: str) -> bool:
    """A plain word, such as `index`, is no sign that a text is about this code."""
    return len(name) > 5 and not (name.isalpha() and (name[1:].islower() or name.isupper()))


def _is_about(fact: Record, path: str) -> bool:
    """It relies on the file, or names it."""
    if fact.fact.kind in NAMED_KINDS:
        return False
    anchored = [check.anchor.name for check in fact.fact.checks if check.anchor.kind is AnchorKind.PATH]
    named = anchored or [word.strip("`'\"(),.:;") for word in fact.text.split()]
    return any(f"/{path}".endswith(f"/{name}") for name in named if name)
