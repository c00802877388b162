"""Judging again what release 0.1.0 learned from conversations. It believed sentences by their score."""

from collections.abc import Sequence

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.values.claims import BELIEF, SUGGESTIONS, Evidence, FactKind, Source
from rotulus.core.values.records import FACTS, Record, State
from rotulus.core.values.steps import Step, Voice
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract import human
from rotulus.facts.extract.exchanges import REPEATED, SUGGESTED
from rotulus.facts.reconcile import Reconciler

RULE = "the score of an earlier release"
# That release's evidence does not name its source, but a plugin's and a model's had weights of their own.
_PLUGIN_WEIGHT, _MODEL_WEIGHT, _CORRECTION_SALIENCE = BELIEF, 0.65, 0.6


def rejudge(writing: WriteTransaction) -> None:
    """A fact that no rule supports becomes a candidate. A person's verdict outweighs evidence, so it stands."""
    reconciler = Reconciler(writing)
    facts = [record for record in writing.records.all(FACTS) if not record.fact.about]
    evidence = writing.records.evidence([record.id for record in facts])
    for record in facts:
        old = {event: item for event, item in evidence[record.id].items() if _is_from_old_rules(record, item)}
        if old:
            writing.change_evidence(record.id, [_rejudged(record, item) for item in old.values()], list(old))
        reconciler.touch(record)  # a name that exists in the code no longer makes a fact `verified`
    reconciler.settle()


def demoted(reading: ReadTransaction, facts: Sequence[Record]) -> set[str]:
    """The ids of the candidates that `rejudge` made. Their lines in a context file are this store's to remove."""
    evidence = reading.records.evidence([record.id for record in facts if record.state is State.CANDIDATE])
    return {fact_id for fact_id, items in evidence.items() if any(item.rule == RULE for item in items.values())}


def _is_from_old_rules(record: Record, item: Evidence) -> bool:
    if item.source is not Source.TURN or item.rule or item.by:
        return False
    if item.voice is Voice.TOOL:
        return record.fact.predicate == "fails" or record.fact.kind is FactKind.COMMAND
    if record.fact.predicate == "explains":
        return True
    if item.weight == _MODEL_WEIGHT:
        return item.voice is Voice.HUMAN and record.fact.salience == _CORRECTION_SALIENCE
    return item.weight != _PLUGIN_WEIGHT


def _rejudged(record: Record, item: Evidence) -> Evidence:
    """The quote is judged, because the transcript may be gone."""
    if record.fact.kind is FactKind.COMMAND and item.voice is Voice.TOOL:
        return item._replace(weight=min(item.weight, REPEATED), rule=RULE)
    step = Step(item.ref, item.origin, item.voice, item.quote, item.at)
    for claim in human.extract([step], Checkout(None)):
        found = claim.evidence[0]
        if found.weight > SUGGESTED and item.weight > _MODEL_WEIGHT:
            return item._replace(weight=found.weight, rule=found.rule)
    return item._replace(weight=min(item.weight, SUGGESTED), origin=SUGGESTIONS, rule=RULE)
