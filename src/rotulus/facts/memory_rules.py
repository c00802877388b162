"""Where reconciling a memory of a person differs from reconciling any other fact."""

from collections.abc import Iterable, Sequence

from rotulus.core.access.transactions import ReadTransaction, group_keys
from rotulus.core.text.passages import GAP
from rotulus.core.values.claims import Claim, Evidence, Source, Stance
from rotulus.core.values.people import DOUBT
from rotulus.core.values.records import BELIEVED, RETIRED, Classification, Filter, Label, Record, Ruling, Space, State
from rotulus.core.values.time import Instant


def label(given: Label) -> Label:
    """It is personal data, whoever may read it."""
    return given._replace(space=Space.PERSONAL, classification=Classification.PERSONAL)


def with_sources(record: Record, evidence: Sequence[Evidence]) -> Record:
    """A judged memory with its sources. It is disputed if the last word on it is one that may have undone it."""
    if (about := record.fact.about) is None:
        return record
    origins = (item.origin for item in evidence if item.source in (Source.DOCUMENT, Source.TURN) and item.origin)
    settled_at = max(record.fact.affirmed_at, record.fact.verdict.at if record.fact.verdict else 0)
    doubts = [item for item in evidence if item.rule == DOUBT and item.at > settled_at and item.quote != GAP]
    doubted = record.state in BELIEVED and bool(doubts)
    record = record._replace(state=State.DISPUTED) if doubted else record
    return record.with_fact(about=about._replace(sources=tuple(dict.fromkeys(origins)), doubted=doubted))


def restated(record: Record, held: Sequence[Evidence], claim: Claim) -> Record:
    """A memory keeps its words until what was inferred is said, or a caller states it outright."""
    old, new, said = record.fact.about, claim.about, claim.evidence[0]
    is_known = any((item.origin, item.ref, item.quote) == (said.origin, said.ref, said.quote) for item in held)
    if old is None or new is None or is_known or new.inferred or said.stance is Stance.ENDS:
        return record
    if said.source is Source.DIRECT:
        about = new._replace(basis="" if old.inferred else old.basis, sources=old.sources)
        return record._replace(text=claim.text).with_fact(about=about, expires=claim.expires)
    if record.fact.verdict and record.fact.verdict.ruling is Ruling.APPROVED and said.at > record.fact.verdict.at:
        return record._replace(text=claim.text).with_fact(object=claim.object)  # it may have been edited meanwhile
    if old.inferred:
        return record._replace(text=claim.text).with_fact(about=new._replace(basis=""), salience=claim.salience)
    if record.fact.expires is not None and said.at > record.fact.expires:
        return record.with_fact(expires=claim.expires, about=old._replace(reason="", forgotten=False))
    return record


def inferred_from(reading: ReadTransaction, records: Iterable[Record]) -> list[Record]:
    stated = (record for record in records if record.fact.about and not record.fact.about.inferred)
    numbers = [n for record in stated for n in reading.memories.numbers(group_keys.based_on(record.id), Filter())]
    return [one for one in reading.records.numbered(numbers).values() if one.fact.about and one.fact.about.inferred]


def endings(reading: ReadTransaction, record: Record, evidence: Sequence[Evidence]) -> list[Evidence]:
    """An inference ends when the memory that it was drawn from ends, is called wrong, is forgotten or is edited."""
    about = record.fact.about
    basis = reading.records.get(about.basis) if about and about.inferred and about.basis and evidence else None
    if basis is None:
        return []
    last_said = max(item.at for item in evidence)
    doubted = _doubted_at(reading, basis, last_said)
    at = _ended_at(basis, record) if doubted is None else max(doubted, last_said + 1)
    return [] if at is None else [evidence[0]._replace(at=at, stance=Stance.ENDS, weight=1.0, origin="")]


def _doubted_at(reading: ReadTransaction, basis: Record, inferred_at: Instant) -> Instant | None:
    verdict = basis.fact.verdict
    if verdict and verdict.ruling in (Ruling.REJECTED, Ruling.FLAGGED):
        return verdict.at
    if basis.fact.about and basis.fact.about.forgotten:
        return basis.fact.expires
    if basis.fact.about and basis.fact.about.doubted:
        return inferred_at
    if verdict is None:
        return None
    said = reading.records.evidence([basis.id])[basis.id].values()
    edits = (item.at for item in said if item.source is Source.DIRECT and item.at > inferred_at)
    return min(edits, default=None)


def _ended_at(basis: Record, inference: Record) -> Instant | None:
    if basis.state not in RETIRED or inference.fact.subject != basis.fact.subject:
        return None
    if not (basis.fact.about and basis.fact.about.static and (basis.fact.expires or basis.fact.predicate == "diet")):
        return None  # a sister who moves house is still a sister
    return basis.valid_to
