"""Reconciling claims about a person, and withdrawing them when their source is deleted."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction, group_keys
from rotulus.core.erase import eraser
from rotulus.core.text.terms import GENERIC_TERMS, content_terms
from rotulus.core.values.claims import Claim, Evidence, Stance
from rotulus.core.values.people import LASTING, USER
from rotulus.core.values.records import Filter, Record
from rotulus.facts.reconcile import Reconciler
from rotulus.people.extract import ANY_OF, SWITCH, kind_of

ENDED_MAX = 200  # the newest memories of a kind among which an ending looks for what it ends


def newest_in_group(
    reading: ReadTransaction,
    group: str,
    only: Filter = Filter(),  # noqa: B008
    limit: int = 1 << 62,
) -> list[Record]:
    """The newest memories of a group, oldest first."""
    return list(reading.records.numbered(reading.memories.numbers(group, only, limit=limit)).values())


def user_name(reading: ReadTransaction, visibility: str) -> str:
    named = newest_in_group(reading, group_keys.family(USER, "name"), Filter(visibility=visibility), 1)
    return named[0].fact.object if named else ""


def key_terms(record: Record) -> set[str]:
    """The terms by which a sentence names what the memory says."""
    return set(content_terms(record.fact.object)) - GENERIC_TERMS - {"user"}


def grouped(claim: Claim, group: str) -> Claim:
    if not group or claim.about is None:
        return claim
    return claim._replace(about=claim.about._replace(group=group), slot=claim.slot and f"{group}/{claim.slot}")


def group_of(record: Record) -> str:
    return record.fact.about.group if record.fact.about else ""


def reconcile_claims(
    writing: WriteTransaction,
    claims: Iterable[tuple[Claim, Mapping[str, Any]]],
    visibility: str,
    *,
    even_if_blocked: bool = False,
) -> list[str]:
    """Reconcile each claim, with its metadata, and give the ids of the memories that they state."""
    reconciler, ids = Reconciler(writing, visibility), list[str]()
    stated: tuple[Evidence, str] | None = None
    for claim, metadata in claims:
        if (about := claim.about) is None:
            continue
        said = claim.evidence[0]
        if claim.predicate.startswith(ANY_OF):
            for ending in _endings(writing, claim, visibility):
                reconciler.absorb(ending)
            continue
        if about.inferred:
            basis = stated[1] if stated and (stated[0].ref, stated[0].quote) == (said.ref, said.quote) else ""
        else:
            basis = _extended(writing, claim, visibility)
        claim = claim._replace(about=about._replace(basis=basis))
        if found := reconciler.absorb(claim, metadata=metadata, even_if_blocked=even_if_blocked):
            ids.append(found)
            stated = stated if about.inferred else (said, found)
    for record in writing.records.numbered(writing.memories.due(writing.now)).values():
        reconciler.touch(reconciler.current(record.id))
    reconciler.settle()
    return list(dict.fromkeys(ids))


def _endings(reading: ReadTransaction, claim: Claim, visibility: str) -> list[Claim]:
    """An ending for each memory that the claim speaks of. With no words to go by, there must be just one of a kind."""
    words, said, found = set(content_terms(claim.object)), claim.evidence[0], list[Record]()

    def is_meant(thing: str) -> bool:
        if said.rule == SWITCH:
            return kind_of(thing) == kind_of(claim.object) and words != set(content_terms(thing))
        return words <= set(content_terms(thing)) or kind_of(thing) == claim.object.lower() != ""

    for predicate in claim.predicate.removeprefix(ANY_OF).split():
        held = newest_in_group(
            reading, group_keys.family(claim.subject, predicate), Filter(visibility=visibility), ENDED_MAX
        )
        held = [one for one in held if claim.about and group_of(one) == claim.about.group]
        held = [one for one in held if one.valid_from <= said.at and is_meant(one.fact.object)]
        quotes = reading.records.evidence([one.id for one in held])
        held = [one for one in held if all(item.quote != said.quote for item in quotes[one.id].values())]
        is_clear = words or len({one.id for one in held if one.fact.object != "a"}) <= 1
        found += held if is_clear else []
    return [
        claim._replace(
            text=one.text,
            predicate=one.fact.predicate,
            object=one.fact.object,
            slot=one.fact.slot,
            about=one.fact.about,
        )
        for one in found
    ]


def _extended(reading: ReadTransaction, claim: Claim, visibility: str) -> str:
    """The last memory that says the same kind of thing of the same person, if both can hold."""
    if not claim.about or claim.about.aspect not in LASTING or claim.evidence[0].stance is Stance.ENDS:
        return ""
    if claim.slot.endswith(f":{claim.predicate}") or claim.predicate in ("is", "has"):
        return ""
    earlier = newest_in_group(
        reading, group_keys.family(claim.subject, claim.predicate), Filter(visibility=visibility), 1
    )
    earlier = [record for record in earlier if group_of(record) == claim.about.group]
    return next((record.id for record in earlier if not claim.slot or record.fact.slot != claim.slot), "")


def evidence_from(reading: ReadTransaction, source: str) -> dict[str, dict[str, Evidence]]:
    """For each memory, the evidence that a document or conversation gave."""
    held = reading.records.evidence([record.id for record in newest_in_group(reading, group_keys.from_source(source))])
    return {id: {event: item for event, item in found.items() if item.origin == source} for id, found in held.items()}


def withdraw(writing: WriteTransaction, source: str, is_gone: Callable[[Record, Evidence], bool]) -> int:
    """Erase the source's removed evidence and the memories that had no other. Returns how many memories."""
    records = newest_in_group(writing, group_keys.from_source(source))
    held = writing.records.evidence([record.id for record in records])
    erased, affected = set[str](), list[str]()
    for record in records:
        gone = [event for event, item in held[record.id].items() if item.origin == source and is_gone(record, item)]
        if not gone:
            continue
        affected += [one.id for one in writing.records.numbered(writing.memories.replaced_by([record.id])).values()]
        left = [item for event, item in held[record.id].items() if event not in gone]
        # Its words came from what stated it, so an ending alone does not keep them.
        was_stated = any(held[record.id][event].stance is not Stance.ENDS for event in gone)
        if left and not (was_stated and all(item.stance is Stance.ENDS for item in left)):
            writing.erase_evidence(record.id, gone)
            affected.append(record.id)
        else:
            eraser.erase_in(writing, record, eraser.Erasure(eraser.Cause.UNSUPPORTED))
            erased.add(record.id)
    reconciler = Reconciler(writing)
    for record_id in dict.fromkeys(affected):
        if record_id not in erased:
            reconciler.touch(reconciler.current(record_id))
    reconciler.settle()
    return len(erased)
