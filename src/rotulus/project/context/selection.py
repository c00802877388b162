"""Which facts deserve a place in a context file, and in what order."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from rotulus.core.text import gist, names, sentences
from rotulus.core.values.claims import FactKind
from rotulus.core.values.records import BELIEVED, Record, State
from rotulus.core.values.time import DAY, Instant

SALIENCE_MIN = 0.5
NEVER_RECALLED: Mapping[str, int] = MappingProxyType({})
_SALIENCE_PER_RECALL_STEP = 0.125
_HALF_LIFE_DAYS = 180
_KIND_WEIGHTS = {
    FactKind.RULE: 1.0,
    FactKind.COMMAND: 1.0,
    FactKind.STACK: 1.0,
    FactKind.PITFALL: 0.9,
    FactKind.ABANDONED: 0.85,
    FactKind.DECISION: 0.8,
    FactKind.PREFERENCE: 0.8,
    FactKind.NOTE: 0.7,
}
_OPTIONAL_RUN = re.compile(r"(?<=pnpm |yarn )run |(?<=npm )run (?=test\b|start\b)|(?<=bun )run (?!test\b|build\b)")


def ranked(facts: Sequence[Record], recalled: Mapping[str, int] = NEVER_RECALLED) -> list[Record]:
    """The believed facts that are worth a line, best first. `recalled` has the steps that their recalls reached."""
    facts = [_raised(record, recalled[record.id]) if recalled.get(record.id) else record for record in facts]
    worthy = [r for r in facts if r.state in BELIEVED and (r.fact.pinned or r.fact.salience >= SALIENCE_MIN)]
    # Age is counted from the newest fact and not from today, so that the order stands still while nothing happens.
    newest = max((record.fact.affirmed_at for record in worthy), default=0)
    return sorted(worthy, key=lambda record: (not record.fact.pinned, -_worth(record, newest), record.key))


def _raised(record: Record, steps: int) -> Record:
    if record.fact.kind is FactKind.STACK:  # to ask about a dependency does not make it central
        return record
    return record.with_fact(salience=record.fact.salience + steps * _SALIENCE_PER_RECALL_STEP)


def _worth(record: Record, newest: Instant) -> float:
    fact = record.fact
    if fact.kind in (FactKind.STACK, FactKind.COMMAND):
        return fact.salience  # the code says that these hold today, however long ago they came
    recency: float = 0.5 ** ((newest - fact.affirmed_at) // DAY / _HALF_LIFE_DAYS)
    trust = fact.confidence * (1.0 if record.state is State.VERIFIED else 0.9)
    corroboration = 1 + 0.1 * min(fact.origins - 1, 3)
    return _KIND_WEIGHTS[fact.kind] * fact.salience * trust * corroboration * (0.75 + 0.25 * recency)


def commands_in(text: str) -> set[str]:
    """The command lines that it quotes, each in one spelling."""
    return {_OPTIONAL_RUN.sub("", quoted) for quoted in re.findall(r"`([^`]+)`", text) if " " in quoted}


class OwnText:
    """What the user's own text in a context file already says."""

    def __init__(self, text: str) -> None:
        self._text = _OPTIONAL_RUN.sub("", text + "\n")
        self._gists = [gist.of(text[start:end]) for start, end in sentences.spans(text)]
        self._entities = {names.entity_key(mention.entity.name) for mention in names.mentions(text)}

    def says(self, record: Record) -> bool:
        fact = record.fact
        if fact.kind is FactKind.COMMAND:
            line = re.escape(_OPTIONAL_RUN.sub("", fact.object))
            return bool(re.search(rf"(?<![\w/-]){line}[ \t]*(?:$|[`#,;)]|\.\s|[-–—] )", self._text, re.M))
        if fact.kind is FactKind.STACK:
            return self.names(fact.object)
        return self.restates(record.text)

    def restates(self, sentence: str) -> bool:
        said = gist.of(sentence)
        return any(gist.restates(own, said) for own in self._gists)

    def names(self, name: str) -> bool:
        return names.entity_key(name) in self._entities
