"""Putting a memory in doubt, when later words may have undone it and the rules cannot tell how.

The later words are kept as evidence of an ending that has no weight. The memory is then `disputed`, and is told only
with its date and those words, until it is said again, replaced or accepted.
"""

from collections.abc import Iterable
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction, group_keys
from rotulus.core.text.terms import GENERIC_TERMS, content_terms
from rotulus.core.values.claims import Evidence, Stance
from rotulus.core.values.limits import QUOTE_CHARS_MAX
from rotulus.core.values.people import DOUBT, LASTING, Aspect
from rotulus.core.values.records import BELIEVED, FACTS, Filter, Record, State
from rotulus.facts.reconcile import Reconciler
from rotulus.people import claims
from rotulus.people.extract import SENTENCE_CHARS_MAX, signs

COMPARED_MAX = 50  # the newest memories that share a word with one sentence
_TERMS_MAX = 40
_NAMED_BY_PREDICATE = (Aspect.RELATIONSHIP, Aspect.PLAN)  # "my dog", "the interview"


class Heard(NamedTuple):
    subject: str  # who spoke
    said: Evidence  # one sentence
    before: str = ""  # the speaker's turn before it


def raise_doubts(writing: WriteTransaction, said: Iterable[Heard], visibility: str) -> None:
    """What the rules drew from these sentences has been reconciled."""
    reconciler = Reconciler(writing, visibility)
    for subject, item, before in said:
        if item.quote.endswith("?") or signs.SUPPOSES.match(item.quote) or len(item.quote) > SENTENCE_CHARS_MAX:
            continue
        found = [*_touched(writing, subject, item.quote, visibility), *_taken_back(writing, item, before, visibility)]
        touched = {one.id: one for one in found if _may_change(one, item)}
        for record_id, held in writing.records.evidence(list(touched)).items() if touched else ():
            if all((one.origin, one.ref) != (item.origin, item.ref) for one in held.values()):
                doubt = item._replace(quote=item.quote[:QUOTE_CHARS_MAX], stance=Stance.ENDS, weight=0.0, rule=DOUBT)
                writing.change_evidence(record_id, [doubt])
                reconciler.touch(touched[record_id])
    reconciler.settle()


def _may_change(record: Record, item: Evidence) -> bool:
    about = record.fact.about
    is_lasting = (
        about is not None and about.aspect in (*LASTING, Aspect.PLAN) and not about.inferred and not about.group
    )
    return is_lasting and record.fact.affirmed_at < item.at


def _taken_back(reading: ReadTransaction, item: Evidence, before: str, visibility: str) -> list[Record]:
    """What the speaker's last turn taught, if this sentence corrects that turn."""
    if not before or not signs.TAKES_BACK.match(item.quote):
        return []
    only = Filter(visibility=visibility, states=BELIEVED)
    newest = claims.newest_in_group(reading, group_keys.from_source(item.origin), only, COMPARED_MAX)
    evidence = reading.records.evidence([record.id for record in newest])
    return [record for record in newest if any(one.quote in before for one in evidence[record.id].values())]


def _touched(reading: ReadTransaction, subject: str, sentence: str, visibility: str) -> Iterable[Record]:
    sentence = sentence.replace("’", "'")
    for predicates, sign in signs.CHANGES:
        for predicate in predicates if sign.search(sentence) else ():
            family = group_keys.family(subject, predicate)
            yield from claims.newest_in_group(reading, family, Filter(visibility=visibility), COMPARED_MAX)
    if not signs.CORRECTION.search(sentence):
        return
    terms = set(content_terms(sentence)) - GENERIC_TERMS
    only = FACTS._replace(visibility=visibility, states=(*BELIEVED, State.DISPUTED))
    numbers = reading.index.matching([[term] for term in sorted(terms)[:_TERMS_MAX]], only, COMPARED_MAX)
    for record in reading.records.numbered(numbers).values():
        fact = record.fact
        is_named = fact.subject != subject and not terms.isdisjoint(content_terms(fact.subject)[-1:])
        names_it = claims.key_terms(record) and claims.key_terms(record) <= terms
        is_relation = (
            fact.about and fact.about.aspect in _NAMED_BY_PREDICATE and terms & set(content_terms(fact.predicate))
        )
        if (fact.subject == subject and (names_it or is_relation)) or (
            is_named and (names_it or signs.DEATH.search(sentence))
        ):
            yield record
