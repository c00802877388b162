"""Which facts deserve a place in a context file, and in what order."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from rotulus.core.text import gist, names, sentences
from rotulus.core.values.claims import NAMED_KINDS, FactKind
from rotulus.core.values.records import BELIEVED, Record, State
from rotulus.core.values.time import DAY, Instant

SALIENCE_MIN = 0.5
RESERVE_SALIENCE_MIN = 0.45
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
# "Never run `make test`", "Use pnpm, not npm". A condition after the command, such as "in CI", limits the rule.
_FORBIDS_COMMAND = re.compile(
    r"(?:(?:never|don't|do not|stop|avoid|no longer) (?:us(?:e|ing)|run(?:ning)?|call(?:ing)?|\w+ with)"
    r"|, (?:not|never)|instead of|rather than) (?:`(?P<quoted>[^`]+)`|(?P<bare>[\w./-]*\w(?: [\w:-]*\w){0,2}?))"
    r"(?=[,;:!]|\.(?: |$)|$| [—–-] | (?:directly|here|again|because|since|any ?more|in this)\b)",
    re.I,
)
_FAILING_COMMAND = re.compile(r"^`([^`]+)` fails here: use `")


def ranked(facts: Sequence[Record], recalled: Mapping[str, int] = NEVER_RECALLED) -> list[Record]:
    """The believed facts that are worth a line, best first. `recalled` has the steps that their recalls reached."""
    facts = [_raised(record, recalled[record.id]) if recalled.get(record.id) else record for record in facts]
    facts = without_overruled(facts)
    worthy = [r for r in facts if r.state in BELIEVED and (r.fact.pinned or r.fact.salience >= SALIENCE_MIN)]
    # Age is counted from the newest fact and not from today, so that the order stands still while nothing happens.
    newest = max((record.fact.affirmed_at for record in worthy), default=0)
    return sorted(worthy, key=lambda record: (not record.fact.pinned, -_worth(record, newest), record.key))


def reserves(facts: Sequence[Record], chosen: Sequence[Record]) -> list[Record]:
    """The believed sentences about one part of the code, best first, with which to fill a short block.

    One that names a command comes first, since an agent may run that command in any task.
    """
    taken = {record.id for record in chosen}
    spare = [
        record
        for record in facts
        if record.state in BELIEVED
        and record.fact.kind not in NAMED_KINDS
        and record.fact.salience >= RESERVE_SALIENCE_MIN
        and record.id not in taken
    ]
    newest = max((record.fact.affirmed_at for record in spare), default=0)
    return sorted(spare, key=lambda record: (not commands_in(record.text), -_worth(record, newest), record.key))


def without_overruled(facts: Sequence[Record]) -> list[Record]:
    """Leave out the commands that are forbidden or known to fail, or for whose job a person has named another."""
    believed = [record for record in facts if record.state in BELIEVED]
    rules = [record for record in believed if record.fact.kind not in NAMED_KINDS]
    forbidden = {
        _OPTIONAL_RUN.sub("", found["quoted"] or found["bare"]).casefold()
        for rule in rules
        for found in _FORBIDS_COMMAND.finditer(rule.text)
    }
    forbidden |= {
        _OPTIONAL_RUN.sub("", line).casefold() for rule in rules for line in _FAILING_COMMAND.findall(rule.text)
    }
    stated = {(r.fact.predicate, r.fact.scope) for r in believed if r.fact.kind is FactKind.COMMAND and r.fact.slot}

    def is_overruled(record: Record) -> bool:
        fact = record.fact
        if fact.kind is not FactKind.COMMAND or fact.pinned:
            return False
        is_for_whole_job = record.text.endswith(f" with `{fact.object}`.")  # not the end-to-end tests, say
        if is_for_whole_job and not fact.slot and (fact.predicate, fact.scope) in stated:
            return True
        line = _OPTIONAL_RUN.sub("", fact.object.rpartition(" && ")[2]).casefold()
        return any(f"{line} ".startswith(f"{start} ") for start in forbidden)

    return [record for record in facts if not is_overruled(record)]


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
