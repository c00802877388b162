"""The one search, as both families ask it: memories, chunks or both, with a similarity on their scale."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from rotulus.core.values.conditions import Condition
from rotulus.core.values.documents import Status
from rotulus.core.values.limits import SEARCH_HITS_MAX
from rotulus.core.values.records import RecordKind, State
from rotulus.core.views import Hit
from rotulus.documents import queries
from rotulus.interfaces.compat.supermemory.http.caller import Caller, In
from rotulus.interfaces.compat.supermemory.http.documents import Placed
from rotulus.people import memories
from rotulus.people.memories import Remembered
from rotulus.search import llm_search
from rotulus.search import service as recall

# The score from which a hit is worth showing, and the threshold that their clients ask for by default.
_RELEVANT, USUAL_THRESHOLD = 0.25, 0.6
CLOSE_THRESHOLD = 0.7  # for forgetting by a description, where a loose match does harm
MEMORIES, CHUNKS = (RecordKind.FACT,), (RecordKind.CHUNK,)
KINDS = {"memories": MEMORIES, "hybrid": MEMORIES + CHUNKS, "chunks": CHUNKS, "documents": CHUNKS}


class Question(NamedTuple):
    text: str
    kinds: Sequence[RecordKind]
    limit: int
    threshold: float
    where: Condition | None = None
    forgotten: bool = False
    document: str = ""
    also: Sequence[str] = ()  # other wordings of it


class Found(NamedTuple):
    hit: Hit
    similarity: float
    place: In
    memory: Remembered | None  # None for a chunk, and for a fact that is not about a person
    chunk_of: Placed | None
    made_from: tuple[str, ...] = ()  # the hits that a model merged into this one

    @property
    def aggregation(self) -> dict[str, object]:
        return {"isAggregated": True, "aggregatedFrom": self.made_from} if self.made_from else {}

    @property
    def sources(self) -> list[Placed]:
        return [self.chunk_of] if self.chunk_of else sources(self.place, self.memory)


class Watch:
    def __init__(self) -> None:
        self._started = time.perf_counter()

    @property
    def milliseconds(self) -> float:
        return round((time.perf_counter() - self._started) * 1000, 1)


def similarity(score: float) -> float:
    if score < _RELEVANT:
        return round(score / _RELEVANT * USUAL_THRESHOLD, 4)
    return round(USUAL_THRESHOLD + (score - _RELEVANT) / (1 - _RELEVANT) * (1 - USUAL_THRESHOLD), 4)


def subject_of(order: str) -> str:
    """What "forget everything about X" is about."""
    opening = r"(?i)^\W*(?:please )?(?:(?:forget|delete|remove|erase) )?"
    opening += r"(?:(?:every|any|all)\w* (?:\w+ ){0,3}?(?:about|on|to|regarding) )?"
    return re.sub(opening, "", order) or order


def sources(place: In, memory: Remembered | None) -> list[Placed]:
    return [Placed(one, place) for one in queries.found(*place, memory.sources).values()] if memory else []


def search(caller: Caller, tags: Sequence[str], question: Question) -> list[Found]:
    """Best first. What several tags hold, or both a memory and a chunk say, comes once."""
    asked = [question._replace(text=text) for text in dict.fromkeys((question.text, *question.also))]
    found = [one for tag in tags for each in asked for one in _search_in(caller, caller.reading(tag), each)]
    said = {one.hit.text for one in found if not one.chunk_of}
    found = _memories_first(found)
    once: dict[tuple[str | None, str], Found] = {}
    for one in sorted(found, key=lambda one: -one.similarity):
        if not (one.chunk_of and one.hit.text in said):
            once.setdefault((one.hit.document, one.hit.text), one)
    return list(once.values())[: question.limit]


def rewritten(caller: Caller, tags: Sequence[str], question: Question, is_asked: bool) -> Question:
    if not is_asked:
        return question
    name = caller.reading(tags[0])[2].name
    llm_search.require_model(caller.engine, name, "rewriteQuery")
    return question._replace(also=llm_search.reworded(caller.engine, name, question.text))


def aggregated(caller: Caller, tags: Sequence[str], question: Question, found: list[Found], option: str) -> list[Found]:
    """Hits that overlap become one, in the place of the best. Each tag's go only to the model that is set for it."""
    merged, used = list[Found](), set[str]()
    for tag in tags:
        llm_search.require_model(caller.engine, tag, option)
        own = [one for one in found if one.place[2].name == tag]
        for text, places in llm_search.combined(caller.engine, tag, question.text, [one.hit.text for one in own]):
            best, ids = own[places[0]], tuple(own[place].hit.id for place in places)
            hit = replace(best.hit, id=f"aggregate-{len(merged) + 1}", text=text, document=None, metadata={})
            merged.append(Found(hit, best.similarity, best.place, None, None, ids))
            used.update(ids)
    return sorted([*merged, *(one for one in found if one.hit.id not in used)], key=lambda one: -one.similarity)


def passages_instead(caller: Caller, tags: Sequence[str], question: Question) -> list[Found]:
    """For a question that no memory answers: chunks, unless they could bring back what was forgotten or replaced."""
    return [
        one
        for one in search(caller, tags, question._replace(kinds=CHUNKS))
        if one.chunk_of and one.chunk_of.document.learn and one.chunk_of.document.status == Status.DONE
        if not _retired(one.place, one.chunk_of.document.id)[0]
    ]


def _memories_first(found: Sequence[Found]) -> list[Found]:
    """A note comes after the memory that was drawn from it, which is what a client can show, change and forget."""
    drawn = sorted((one for one in found if not one.chunk_of), key=lambda one: -one.similarity)
    best = {source: one.similarity for one in reversed(drawn) if one.memory for source in one.memory.sources}
    return drawn + [
        one._replace(similarity=min(one.similarity, best.get(held.document.id, 1)))
        if held.document.chunks == 1
        else one
        for one in found
        if (held := one.chunk_of)
    ]


def _search_in(caller: Caller, place: In, question: Question) -> list[Found]:
    engine, principal, workspace = place
    limit = min(2 * question.limit, SEARCH_HITS_MAX)
    options = recall.Options(
        limit, question.kinds, question.forgotten, where=question.where, document=question.document
    )
    hits = recall.search_in(engine, principal, [workspace], question.text, options, caller.embed_soon)
    hits = [hit for hit in hits if similarity(hit.score) >= question.threshold and hit.state != State.SUPERSEDED]
    known = memories.described(*place, [hit.id for hit in hits if not hit.document])
    documents = queries.found(*place, [hit.document for hit in hits if hit.document])

    @cache
    def is_outdated(document: str) -> bool:
        """A note whose every memory is forgotten or replaced would only say them again."""
        if question.forgotten or RecordKind.FACT not in question.kinds or documents[document].chunks > 1:
            return False
        retired, current = _retired(place, document)
        return retired > 0 and not current

    return [
        Found(hit, similarity(hit.score), place, known.get(hit.id), Placed(documents[of], place) if of else None)
        for hit in hits
        for of in [hit.document]
        if (of in documents and not is_outdated(of) if of else question.forgotten or hit.state != State.STALE)
    ]


def _retired(place: In, document: str) -> tuple[int, int]:
    """How many of a document's memories are forgotten or replaced, and how many are not."""
    ever = memories.list_memories(*place, limit=0, source=document, expired_too=True, replaced_too=True)[1]
    current = memories.counts(*place, [document])[document]
    return ever - current, current
