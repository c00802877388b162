"""What was said of a tool ends when the tool is replaced: "CI runs on Jenkins" does not outlive Jenkins."""

import re
from collections.abc import Iterator, Sequence

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text import names
from rotulus.core.text.terms import key_terms
from rotulus.core.values.claims import Evidence, FactKind, Stance
from rotulus.core.values.records import BELIEVED, FACTS, RETIRED, Record, RecordKind, State
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import Instant
from rotulus.facts import identity

DEPENDANTS_MAX = 2000  # of one tool
_SETS_ASIDE = re.compile(
    r"\b(?:(?:never|not|no|don't|longer|avoid|stop)(?: (?:us(?:e|ing)|add|install|run|call))?|without|instead of"
    r"|rather than|over|than|unlike|tried|rejected|replac\w+|dropp?\w*|(?:mov|switch|migrat)\w+ [^,;]*\b(?:from|off))"
    r" `?$",
    re.I,
)


def endings(reading: ReadTransaction, record: Record, evidence: Sequence[Evidence]) -> Iterator[Evidence]:
    """The changes, made after the fact was first stated, that took away a tool which it relies on."""
    if not evidence or any(item.voice is Voice.CODE for item in evidence):
        return
    since, is_stack = min(item.at for item in evidence), record.fact.kind is FactKind.STACK
    # "The project uses sled" says no more than the sentences that it came from.
    wordings = [item.quote for item in evidence if item.stance is not Stance.ENDS] if is_stack else [record.text]
    for entity in relied_on(record):
        if not is_stack:
            yield from _tool_replaced(reading, record, entity, since)
        yield from _tool_given_up(reading, record, entity, since, wordings)


def _tool_replaced(reading: ReadTransaction, record: Record, entity: str, since: Instant) -> Iterator[Evidence]:
    """The latest evidence that the whole project replaced the tool, unless the fact names the successor too."""
    whole = reading.records.with_key(RecordKind.FACT, identity.stack_key(entity), record.label.visibility)
    if whole and whole.state is State.SUPERSEDED:
        said = reading.records.evidence([whole.id])[whole.id].values()
        ends = [item for item in said if item.stance is Stance.ENDS and item.at > since]
        if ends and names.entity_key(ends[-1].successor) not in record.fact.entities:
            yield ends[-1]._replace(voice=Voice.HUMAN, weight=1.0)


def _tool_given_up(
    reading: ReadTransaction, record: Record, entity: str, since: Instant, wordings: Sequence[str]
) -> Iterator[Evidence]:
    """Evidence from other facts that the part of the project which this fact is about stopped using the tool."""
    only = FACTS._replace(states=(*BELIEVED, *RETIRED), visibility=record.label.visibility)
    for change in reading.records.mentioning(identity.GIVEN_UP + entity, only, DEPENDANTS_MAX):
        if change.id != record.id and all(change.fact.part in key_terms(wording) for wording in wordings):
            said = reading.records.evidence([change.id])[change.id].values()
            if later := [item for item in said if item.at > since]:
                yield later[0]._replace(stance=Stance.ENDS, successor=change.fact.object, weight=1.0)


def relied_on(record: Record) -> list[str]:
    """The entities that a fact speaks of as in use."""
    fact = record.fact
    if not fact.entities or fact.kind is FactKind.ABANDONED:
        return []
    aside = {
        names.entity_key(mention.entity.name)
        for mention in names.mentions(record.text)
        if _SETS_ASIDE.search(record.text[: mention.start])
    }
    return [entity for entity in fact.entities if entity not in aside and not entity.startswith(identity.GIVEN_UP)]


def dependants(reading: ReadTransaction, record: Record, *, has_ended: bool) -> list[Record]:
    """The facts that a change in this one may end or bring back."""
    entities = [names.entity_key(record.fact.gives_up)] if record.fact.gives_up else []
    if has_ended and record.fact.kind is FactKind.STACK:
        entities += record.fact.entities[:1]
    only = FACTS._replace(visibility=record.label.visibility)
    return [other for entity in entities for other in reading.records.mentioning(entity, only, DEPENDANTS_MAX)]
