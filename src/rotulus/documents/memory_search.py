"""Searching memories and document chunks together, without repeats and without what was forgotten.

The ranking is that of `search.service`. Scores become similarities, on which 0.6 means relevant.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from rotulus.core.engine import Engine
from rotulus.core.values.conditions import Condition
from rotulus.core.values.documents import Status
from rotulus.core.values.limits import SEARCH_HITS_MAX
from rotulus.core.values.records import RecordKind, State
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.views import Hit
from rotulus.documents import queries
from rotulus.documents.queries import Document
from rotulus.people import memories
from rotulus.people.memories import Remembered
from rotulus.search import llm_search
from rotulus.search import service as recall

# The score from which a hit is worth showing, and the threshold that stands for it.
_RELEVANT, USUAL_THRESHOLD = 0.25, 0.6
CLOSE_THRESHOLD = 0.7  # for forgetting by a description, where a loose match does harm
MEMORIES, CHUNKS = (RecordKind.FACT,), (RecordKind.CHUNK,)

Place = tuple[Engine, Principal, Workspace]
EmbedSoon = Callable[[Principal, Workspace], None]


class Question(NamedTuple):
    text: str
    kinds: Sequence[RecordKind]
    limit: int
    threshold: float
    where: Condition | None = None
    forgotten: bool = False
    document: str = ""
    also: Sequence[str] = ()  # other wordings of it
    rerank: bool = False


class Found(NamedTuple):
    hit: Hit
    similarity: float
    place: Place
    memory: Remembered | None  # None for a chunk, and for a fact that is not about a person
    document: Document | None  # the one that a chunk is from
    made_from: tuple[str, ...] = ()  # the hits that a model merged into this one


def similarity(score: float) -> float:
    if score < _RELEVANT:
        return round(score / _RELEVANT * USUAL_THRESHOLD, 4)
    return round(USUAL_THRESHOLD + (score - _RELEVANT) / (1 - _RELEVANT) * (1 - USUAL_THRESHOLD), 4)


def search(places: Sequence[Place], question: Question, embed_soon: EmbedSoon) -> list[Found]:
    """Best first. What several workspaces hold, or both a memory and a chunk say, comes once."""
    asked = [question._replace(text=text) for text in dict.fromkeys((question.text, *question.also))]
    found = [one for place in places for each in asked for one in _search_in(place, each, embed_soon)]
    said = {one.hit.text for one in found if not one.document}
    found = _memories_first(found)
    once: dict[tuple[str | None, str], Found] = {}
    for one in sorted(found, key=lambda one: -one.similarity):
        if not (one.document and one.hit.text in said):
            once.setdefault((one.hit.document, one.hit.text), one)
    return list(once.values())[: question.limit]


def rewritten(place: Place, question: Question, option: str) -> Question:
    """The question with other wordings from the model. `option` is named in the error if no model is set."""
    engine, name = place[0], place[2].name
    llm_search.require_model(engine, name, option)
    return question._replace(also=llm_search.reworded(engine, name, question.text))


def aggregated(
    engine: Engine, workspaces: Sequence[str], question: Question, found: list[Found], option: str
) -> list[Found]:
    """Merge hits that overlap into one, ranked as the best of them. Hits go only to their own workspace's model."""
    merged, used = list[Found](), set[str]()
    for name in workspaces:
        llm_search.require_model(engine, name, option)
        own = [one for one in found if one.place[2].name == name]
        for text, places in llm_search.combined(engine, name, question.text, [one.hit.text for one in own]):
            best, ids = own[places[0]], tuple(own[place].hit.id for place in places)
            hit = replace(best.hit, id=f"aggregate-{len(merged) + 1}", text=text, document=None, metadata={})
            merged.append(Found(hit, best.similarity, best.place, None, None, ids))
            used.update(ids)
    return sorted([*merged, *(one for one in found if one.hit.id not in used)], key=lambda one: -one.similarity)


def fallback_chunks(places: Sequence[Place], question: Question, embed_soon: EmbedSoon) -> list[Found]:
    """For a question that no memory answers: chunks, unless they could bring back what was forgotten or replaced."""
    return [
        one
        for one in search(places, question._replace(kinds=CHUNKS), embed_soon)
        if one.document and one.document.learn and one.document.status == Status.DONE
        if not _retired(one.place, one.document.id)[0]
    ]


def _memories_first(found: Sequence[Found]) -> list[Found]:
    """A note comes after the memory that was drawn from it, which is what a client can show, change and forget."""
    drawn = sorted((one for one in found if not one.document), key=lambda one: -one.similarity)
    best = {source: one.similarity for one in reversed(drawn) if one.memory for source in one.memory.sources}
    return drawn + [
        one._replace(similarity=min(one.similarity, best.get(held.id, 1))) if held.chunks == 1 else one
        for one in found
        if (held := one.document)
    ]


def _search_in(place: Place, question: Question, embed_soon: EmbedSoon) -> list[Found]:
    engine, principal, workspace = place
    limit = min(2 * question.limit, SEARCH_HITS_MAX)
    options = recall.Options(
        limit,
        question.kinds,
        question.forgotten,
        where=question.where,
        document=question.document,
        rerank=question.rerank,
    )
    hits = recall.search_in(engine, principal, [workspace], question.text, options, embed_soon)
    hits = [hit for hit in hits if similarity(hit.score) >= question.threshold and hit.state != State.SUPERSEDED]
    known = memories.get_many(*place, [hit.id for hit in hits if not hit.document])
    documents = queries.get_many(*place, [hit.document for hit in hits if hit.document])

    @cache
    def is_outdated(document: str) -> bool:
        """A note whose every memory is forgotten or replaced would only say them again."""
        if question.forgotten or RecordKind.FACT not in question.kinds or documents[document].chunks > 1:
            return False
        retired, current = _retired(place, document)
        return retired > 0 and not current

    return [
        Found(hit, similarity(hit.score), place, known.get(hit.id), documents[of] if of else None)
        for hit in hits
        for of in [hit.document]
        if (of in documents and not is_outdated(of) if of else question.forgotten or hit.state != State.STALE)
    ]


def _retired(place: Place, document: str) -> tuple[int, int]:
    """How many of a document's memories are forgotten or replaced, and how many are not."""
    ever = memories.list_memories(*place, limit=0, source=document, expired_too=True, replaced_too=True)[1]
    current = memories.counts(*place, [document])[document]
    return ever - current, current
