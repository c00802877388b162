"""Taking back stored turns that should not have been kept, with what was learned from them.

Unlike forgetting, it leaves no tombstone: the same words count when they are said again.
"""

from collections.abc import Callable, Collection, Sequence
from hashlib import blake2b

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.erase import eraser
from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.records import FACTS, Record, personal
from rotulus.facts.reconcile import Reconciler


def was_withdrawn(reading: ReadTransaction, text: str) -> bool:
    """Whether a fact with this text was withdrawn. Its line in a committed block would pass for a teammate's."""
    return bool(reading.local_state(_note(reading, text)))


def _note(reading: ReadTransaction, text: str) -> str:
    return (
        "withdrawn:" + blake2b(text.encode(errors="replace"), key=reading.digest_key()[:64], digest_size=8).hexdigest()
    )


def withdraw(writing: WriteTransaction, turns: Sequence[Record], refs: Collection[str] = ()) -> None:
    """Erase the turns, and the evidence from them and from the steps `refs`. A fact with no other evidence goes too."""
    said = {(turn.turn.ref, turn.valid_from) for turn in turns}  # an application's ids repeat in other conversations
    erasure = eraser.Erasure(eraser.Cause.UNSUPPORTED)
    for turn in turns:
        eraser.erase_in(writing, turn, erasure)

    def is_withdrawn(item: Evidence) -> bool:
        return item.ref in refs or (item.ref, item.at) in said

    _withdraw_evidence(writing, writing.records.all(FACTS), is_withdrawn, erasure)


def withdraw_corrected(writing: WriteTransaction, turn: Record, text: str) -> None:
    """Take back what a turn taught about the project in words that its new text lacks. Memories have their own way."""

    def is_withdrawn(item: Evidence) -> bool:
        return (item.ref, item.origin) == (turn.turn.ref, turn.parent) and item.quote not in text

    readers = turn.label.visibility, personal(writing.principal.actor).visibility  # others' ids may be the same
    facts = [fact for fact in writing.records.all(FACTS) if not fact.fact.about and fact.label.visibility in readers]
    _withdraw_evidence(writing, facts, is_withdrawn, eraser.Erasure(eraser.Cause.UNSUPPORTED))


def _withdraw_evidence(
    writing: WriteTransaction,
    facts: Sequence[Record],
    is_withdrawn: Callable[[Evidence], bool],
    erasure: eraser.Erasure,
) -> None:
    evidence, reconciler = writing.records.evidence([fact.id for fact in facts]), Reconciler(writing)
    for fact in facts:
        events = [
            event for event, item in evidence[fact.id].items() if item.source is Source.TURN and is_withdrawn(item)
        ]
        if not events or writing.records.get(fact.id) is None:  # a copy goes with its original
            continue
        if len(events) < len(evidence[fact.id]):
            writing.erase_evidence(fact.id, events)
        elif not fact.fact.verdict:  # what a person decided on stands
            writing.put_local_state({_note(writing, fact.text): "1"})
            eraser.erase_in(writing, fact, erasure)
        reconciler.touch_related(fact)
    reconciler.settle()
