"""Which facts are alike. A new fact is compared with a bounded few: the newest, and those with its rarest words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text.terms import content_terms
from rotulus.core.values.embedder import Embedder
from rotulus.core.values.records import FACTS, Filter, Record, RecordKind
from rotulus.search import dense

LINKS_PER_FACT_MAX = 5
_SIMILARITY_MIN = 0.6
_NEWEST_COMPARED = 200
_SHARING_COMPARED = 20
_WORDS_TRIED = 4


def similar(
    reading: ReadTransaction, model: Embedder, records: Mapping[int, Record], vectors: Mapping[int, bytes]
) -> dict[int, dict[int, float]]:
    """For the facts among these newly embedded records, the numbers of the most similar facts, with how similar."""
    by_visibility: defaultdict[str, list[int]] = defaultdict(list)
    for number, record in records.items():
        if record.kind is RecordKind.FACT:
            by_visibility[record.label.visibility].append(number)
    # Only within one visibility: otherwise hidden facts could take the places of those that a reader would see.
    found: dict[int, dict[int, float]] = {}
    for visibility, facts in by_visibility.items():
        found |= _similar(reading, model, FACTS._replace(visibility=visibility), facts, records, vectors)
    return found


def _similar(
    reading: ReadTransaction,
    model: Embedder,
    only: Filter,
    facts: Sequence[int],
    records: Mapping[int, Record],
    vectors: Mapping[int, bytes],
) -> dict[int, dict[int, float]]:
    others = {number for _, number, _ in reading.index.newest(only, _NEWEST_COMPARED)}
    for number in facts if len(others) == _NEWEST_COMPARED else ():
        # A word's length stands in for its rarity, which would take a count of its records.
        words = sorted(set(content_terms(records[number].text)), key=lambda word: (-len(word), word))[:_WORDS_TRIED]
        others.update(reading.index.matching([words[:2], words[2:]][: (len(words) + 1) // 2], only, _SHARING_COMPARED))
    known = reading.index.vectors(model.name, list(others)) | {number: vectors[number] for number in facts}
    numbers, width = list(known), len(vectors[facts[0]])
    cosines = dense.unpack([known[n] for n in facts], width) @ dense.unpack(list(known.values()), width).T
    found = {}
    for number, row in zip(facts, (cosines - model.baseline) / (1 - model.baseline), strict=True):
        near = np.flatnonzero(row >= _SIMILARITY_MIN)
        best = near[np.argsort(-row[near])[: LINKS_PER_FACT_MAX + 1]]
        alike = [(numbers[place], round(float(row[place]), 3)) for place in best if numbers[place] != number]
        if alike:
            found[number] = dict(alike[:LINKS_PER_FACT_MAX])
    return found
