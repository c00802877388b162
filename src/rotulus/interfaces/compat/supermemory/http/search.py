"""What the search routes of both API versions share. The search itself is in `documents.memory_search`."""

import re
import time
from collections.abc import Sequence

from rotulus.documents import memory_search, queries
from rotulus.documents.memory_search import CHUNKS, MEMORIES, Found, Question
from rotulus.interfaces.compat.supermemory.http.caller import Caller, Place
from rotulus.interfaces.compat.supermemory.http.documents import WorkspaceDocument
from rotulus.people.memories import Remembered

KINDS = {"memories": MEMORIES, "hybrid": MEMORIES + CHUNKS, "chunks": CHUNKS, "documents": CHUNKS}


class Stopwatch:
    def __init__(self) -> None:
        self._started = time.perf_counter()

    @property
    def milliseconds(self) -> float:
        return round((time.perf_counter() - self._started) * 1000, 1)


def subject_of(order: str) -> str:
    """What "forget everything about X" is about."""
    opening = r"(?i)^\W*(?:please )?(?:(?:forget|delete|remove|erase) )?"
    opening += r"(?:(?:every|any|all)\w* (?:\w+ ){0,3}?(?:about|on|to|regarding) )?"
    return re.sub(opening, "", order) or order


def sources(place: Place, memory: Remembered | None) -> list[WorkspaceDocument]:
    return (
        [WorkspaceDocument(one, place) for one in queries.get_many(*place, memory.sources).values()] if memory else []
    )


def sources_of(found: Found) -> list[WorkspaceDocument]:
    """The document of a chunk, or the documents that a memory was learned from."""
    return [WorkspaceDocument(found.document, found.place)] if found.document else sources(found.place, found.memory)


def aggregation(found: Found) -> dict[str, object]:
    return {"isAggregated": True, "aggregatedFrom": found.made_from} if found.made_from else {}


def search(caller: Caller, tags: Sequence[str], question: Question) -> list[Found]:
    return memory_search.search([caller.reading(tag) for tag in tags], question, caller.embed_soon)


def fallback_chunks(caller: Caller, tags: Sequence[str], question: Question) -> list[Found]:
    return memory_search.fallback_chunks([caller.reading(tag) for tag in tags], question, caller.embed_soon)


def rewritten(caller: Caller, tags: Sequence[str], question: Question, is_asked: bool) -> Question:
    return memory_search.rewritten(caller.reading(tags[0]), question, "rewriteQuery") if is_asked else question


def aggregated(caller: Caller, tags: Sequence[str], question: Question, found: list[Found], option: str) -> list[Found]:
    return memory_search.aggregated(caller.engine, tags, question, found, option)
