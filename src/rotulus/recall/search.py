"""The one search. Every lane asks the store for records that the reader may see, and no others."""

import math
import re
from collections import Counter
from typing import NamedTuple

from rotulus.access.workspace import Reading
from rotulus.model.records import BELIEVED, Filter, Record, RecordKind
from rotulus.recall.embedders import Embedder
from rotulus.text import names
from rotulus.text.terms import content_terms, terms

QUERY_TERMS_MAX = 64
POSTINGS_PER_TERM_MAX = 5000
_CANDIDATES = 100
_COSINE_FLOOR = 0.25
_DENSE_SHARE = 0.35
_LITERAL_SHARE = 0.2
_TURN_WEIGHT = 0.8
_UNBELIEVED_WEIGHT = 0.6


class Found(NamedTuple):
    record: Record
    score: float


def search(reading: Reading, query: str, only: Filter, limit: int, embedder: Embedder | None) -> list[Found]:
    depth = max(_CANDIDATES, limit)
    lexical = _lexical(reading, query, only)
    dense = _dense(reading, query, only, depth, embedder) if embedder else {}
    numbers = {number for number, _ in lexical.most_common(depth)} | dense.keys()
    literal = re.compile(re.escape(query.strip()), re.I)
    found = []
    for number, record in reading.records.numbered(list(numbers), only).items():
        score = (1 - _DENSE_SHARE * bool(dense)) * lexical[number] + _DENSE_SHARE * dense.get(number, 0.0)
        score = (1 - _LITERAL_SHARE) * score + _LITERAL_SHARE * bool(literal.search(record.text))
        score *= 1.0 if record.kind is RecordKind.FACT else _TURN_WEIGHT
        found.append(Found(record, score * (1.0 if record.state in BELIEVED else _UNBELIEVED_WEIGHT)))
    return sorted(found, key=lambda hit: (-hit.score, -hit.record.valid_from))[:limit]


def _lexical(reading: Reading, query: str, only: Filter) -> Counter[int]:
    """BM25, as a share of the most that a record could score."""
    wanted = content_terms(query) or terms(query)
    wanted += [term for mention in names.mentions(query) for term in terms(names.entity_key(mention.entity.name))]
    records, length = reading.index.totals(only)
    scores, ceiling = Counter[int](), 0.0
    for term in list(dict.fromkeys(wanted))[:QUERY_TERMS_MAX]:
        held = reading.index.matching([[term]], only, POSTINGS_PER_TERM_MAX)
        rarity = math.log(1 + (records - len(held) + 0.5) / (len(held) + 0.5))
        ceiling += rarity
        for number, own in held.items():
            scores[number] += rarity / (1 + 0.3 * own * records / length)  # type: ignore[assignment]
    return Counter({number: score / ceiling for number, score in scores.items()})


def _dense(reading: Reading, query: str, only: Filter, depth: int, embedder: Embedder) -> dict[int, float]:
    from rotulus.recall import dense

    [near] = dense.nearest(reading, embedder.name, embedder.embed([query]), only, depth)
    return {number: cosine for number, cosine in near.items() if cosine >= _COSINE_FLOOR}
