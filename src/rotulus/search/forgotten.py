"""Keeping the words of a memory that was forgotten, and not erased, out of the turns and chunks that are found."""

from collections.abc import Sequence

from rotulus.core.access.transactions import ReadTransaction, group_keys
from rotulus.core.text import gist, passages
from rotulus.core.text.terms import content_terms
from rotulus.core.values.records import Filter, Record
from rotulus.search.postprocess import Found


def left_out(reading: ReadTransaction, found: Sequence[Found], query: str) -> list[Found]:
    """A hit that loses words stays only if what is left of it has one of the query's."""
    has_sources = any(hit.record.parent for hit in found)
    numbers = reading.memories.numbers(group_keys.FORGOTTEN, Filter()) if has_sources else []
    if not numbers:
        return list(found)
    kept, asked = [], set(content_terms(query))
    for hit in found:
        from_source = reading.memories.among(numbers, group_keys.from_source(hit.record.parent), Filter(), None)
        text = _without(reading, hit.record, list(reading.records.numbered(from_source).values()))
        if text == hit.record.text:
            kept.append(hit)
        elif asked.intersection(content_terms(text.replace(passages.GAP, " "))):
            kept.append(hit._replace(record=hit.record._replace(text=text)))
    return kept


def _without(reading: ReadTransaction, source: Record, memories: Sequence[Record]) -> str:
    cleaner, words = passages.Cleaner(lambda sentence: frozenset()), dict[str, frozenset[str]]()
    evidence = reading.records.evidence([memory.id for memory in memories])
    for memory in memories:
        for item in evidence[memory.id].values():
            if item.quote and item.origin == source.parent:
                words[item.quote] = words.get(item.quote, frozenset()) | gist.of(memory.text).words
    return passages.replaced(source.text, {quote: cleaner.cut_quote(quote, own) for quote, own in words.items()})
