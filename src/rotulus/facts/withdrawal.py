"""Taking back stored turns that should not have been kept, with what was learned from them.

Unlike forgetting, it leaves no tombstone: the same words count when they are said again.
"""

from collections.abc import Collection, Sequence

from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.values.claims import Source
from rotulus.core.values.records import FACTS, Record
from rotulus.facts.reconcile import Reconciler


def withdraw(writing: WriteTransaction, turns: Sequence[Record], refs: Collection[str] = ()) -> None:
    """Erase the turns, and the evidence from them and from the steps `refs`. A fact with no other evidence goes too."""
    gone = {*refs, *(turn.turn.ref for turn in turns)}
    conversations = {turn.parent for turn in turns}
    for turn in turns:
        writing.erase(turn.id)
    facts, reconciler = writing.records.all(FACTS), Reconciler(writing)
    evidence = writing.records.evidence([fact.id for fact in facts])
    for fact in facts:
        events = [
            event
            for event, item in evidence[fact.id].items()
            # An application's turn has an id that is unique only in its conversation.
            if item.source is Source.TURN and item.ref in gone and (item.ref in refs or item.origin in conversations)
        ]
        if not events:
            continue
        if len(events) < len(evidence[fact.id]):
            writing.erase_evidence(fact.id, events)
        elif not fact.fact.verdict:  # what a person decided on stands
            writing.erase(fact.id)
        reconciler.touch_around(fact)
    reconciler.settle()
