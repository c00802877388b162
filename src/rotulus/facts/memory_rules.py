"""Where reconciling a memory of a person differs from reconciling any other fact."""

from collections.abc import Iterable, Sequence

from rotulus.core.access.transactions import ReadTransaction, shelves
from rotulus.core.values.claims import Claim, Evidence, Source, Stance
from rotulus.core.values.records import RETIRED, Classification, Filter, Label, Record, Space


def label(given: Label) -> Label:
    """It is personal data, whoever may read it."""
    return given._replace(space=Space.PERSONAL, classification=Classification.PERSONAL)


def with_sources(record: Record, evidence: Iterable[Evidence]) -> Record:
    if (about := record.fact.about) is None:
        return record
    origins = (item.origin for item in evidence if item.source in (Source.DOCUMENT, Source.TURN) and item.origin)
    return record.with_fact(about=about._replace(sources=tuple(dict.fromkeys(origins))))


def restated(record: Record, held: Sequence[Evidence], claim: Claim) -> Record:
    """A memory keeps its words until what was inferred is said, or a caller states it outright."""
    old, new, said = record.fact.about, claim.about, claim.evidence[0]
    is_known = any((item.ref, item.quote) == (said.ref, said.quote) for item in held)
    if old is None or new is None or is_known or new.inferred or said.stance is Stance.ENDS:
        return record
    if said.source is Source.DIRECT:
        about = new._replace(basis="" if old.inferred else old.basis, sources=old.sources)
        return record._replace(text=claim.text).with_fact(about=about, expires=claim.expires)
    if old.inferred:
        return record._replace(text=claim.text).with_fact(about=new._replace(basis=""), salience=claim.salience)
    if record.fact.expires is not None and said.at > record.fact.expires:
        return record.with_fact(expires=claim.expires, about=old._replace(reason=""))
    return record


def inferred_from(reading: ReadTransaction, records: Iterable[Record]) -> list[Record]:
    stated = (record for record in records if record.fact.about and not record.fact.about.inferred)
    numbers = [n for record in stated for n in reading.memories.numbers(shelves.based_on(record.id), Filter())]
    return [one for one in reading.records.numbered(numbers).values() if one.fact.about and one.fact.about.inferred]


def endings(reading: ReadTransaction, record: Record, evidence: Sequence[Evidence]) -> list[Evidence]:
    """An inference ends with the state of affairs that it was drawn from."""
    about = record.fact.about
    basis = reading.records.get(about.basis) if about and about.inferred and about.basis and evidence else None
    if (
        basis is None
        or basis.state not in RETIRED
        or basis.valid_to is None
        or record.fact.subject != basis.fact.subject
    ):
        return []
    if not (basis.fact.about and basis.fact.about.static and (basis.fact.expires or basis.fact.predicate == "diet")):
        return []  # a sister who moves house is still a sister
    return [evidence[0]._replace(at=basis.valid_to, stance=Stance.ENDS, weight=1.0, origin="")]
