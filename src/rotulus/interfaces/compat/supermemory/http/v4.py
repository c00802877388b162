"""The routes under /v4: memories, their search, profiles and conversations."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.records import FACTS
from rotulus.core.values.time import optional_instant
from rotulus.documents import intake, memory_search, queries
from rotulus.interfaces.compat.supermemory.http import documents as compat_documents
from rotulus.interfaces.compat.supermemory.http import filters, replies, requests, unanswered
from rotulus.interfaces.compat.supermemory.http import search as searches
from rotulus.interfaces.compat.supermemory.http.caller import Caller, Place
from rotulus.interfaces.compat.supermemory.http.requests import Fields, Metadata, Paged, RequestModel, Tagged
from rotulus.interfaces.compat.supermemory.http.table import route
from rotulus.people import changes, memories, profiles
from rotulus.people.memories import Remembered

_PLACES = {"parent": "parents", "child": "children", "sibling": "related"}
_RELATED_MAX = _CHUNKS_MAX = 5
_UNSAID = ("system", "developer")  # instructions to the model are no part of what was said


class Include(RequestModel):
    chunks: bool = False
    documents: bool = False
    summaries: bool = False
    related_memories: bool = False
    forgotten_memories: bool = False


class Search(Tagged):
    q: requests.Query
    filters: requests.Expression = None
    filepath: str = ""
    limit: requests.Limit = 10
    threshold: requests.Share = memory_search.USUAL_THRESHOLD
    search_mode: Literal["memories", "hybrid", "documents"] | None = None
    include: Include = Include()
    rerank: bool = False
    aggregate: bool = False
    rewrite_query: bool = False


class Scoped(RequestModel):
    container_tag: str


class Profile(Scoped):
    q: str = ""
    threshold: requests.Share = memory_search.USUAL_THRESHOLD
    filters: requests.Expression = None
    buckets: list[str] | None = None
    include: list[Literal["static", "dynamic", "buckets"]] | None = None


class Chosen(Scoped):
    id: str = ""
    content: str = ""


class Forget(Chosen):
    reason: str = ""


class ForgetMatching(Scoped):
    query: requests.Query | None = None
    ids: requests.Ids | None = None
    dry_run: bool = False
    threshold: requests.Share = memory_search.CLOSE_THRESHOLD
    max_forget: Annotated[int, Field(ge=1, le=requests.IDS_MAX)] = requests.IDS_MAX
    reason: str = ""


class Lasting(RequestModel):
    metadata: Metadata | None = None
    forget_after: requests.Date | None = None
    forget_reason: str | None = None
    temporal_context: Fields | None = None

    def labels(self, inherited: Fields) -> Fields:
        kept = inherited if self.metadata is None else {n: v for n, v in inherited.items() if n == "temporalContext"}
        return (
            kept | (self.metadata or {}) | ({"temporalContext": self.temporal_context} if self.temporal_context else {})
        )


class Update(Chosen, Lasting):
    new_content: str


class Stated(Lasting):
    content: Annotated[requests.Query, Field(max_length=FACT_CHARS_MAX)]
    is_static: bool | None = None


class Create(Scoped):
    memories: Annotated[list[Stated], Field(min_length=1, max_length=requests.IDS_MAX)]


class Listing(Paged, Tagged):
    filters: requests.Expression = None
    sort: Literal["createdAt", "updatedAt"] = "createdAt"
    order: Literal["asc", "desc"] = "desc"


class Message(RequestModel):
    model_config = ConfigDict(alias_generator=None, extra="allow")  # a model's API adds fields of its own
    role: Literal["user", "assistant", "system", "developer", "tool"]
    content: str | list[Fields] | None = None
    tool_calls: list[Fields] | None = None


class Conversation(Tagged):
    conversation_id: requests.Query
    messages: Annotated[list[Message], Field(min_length=1)]
    metadata: Metadata | None = None
    entity_context: str | None = None


@route("POST", "/v4/search")
def search(caller: Caller, asked: Search) -> Fields:
    watch, tags = searches.Stopwatch(), caller.tags(asked.container_tag, asked.container_tags)
    where, kinds = filters.of_v3(asked.filters, asked.filepath), searches.KINDS[asked.search_mode or "memories"]
    question = memory_search.Question(
        asked.q, kinds, asked.limit, asked.threshold, where, asked.include.forgotten_memories, rerank=asked.rerank
    )
    question = searches.rewritten(caller, tags, question, asked.rewrite_query)
    found = searches.search(caller, tags, question)
    if not found and asked.search_mode is None:
        found = searches.fallback_chunks(caller, tags, question)
    if asked.aggregate:
        found = searches.aggregated(caller, tags, question, found, "aggregate")
    results = [_result(one, asked.include) | searches.aggregation(one) for one in found]
    return {"results": results, "timing": watch.milliseconds, "total": len(results)}


@route("POST", "/v4/profile")
def profile(caller: Caller, asked: Profile) -> Fields:
    parts = ("static", "dynamic", "buckets") if asked.include is None else asked.include
    only = FACTS._replace(where=filters.of_v3(asked.filters))
    read = profiles.read(
        *caller.reading(asked.container_tag), buckets=asked.buckets if "buckets" in parts else (), only=only
    )
    whole = {
        "static": [line.text for line in read.static],
        "dynamic": [line.text for line in read.dynamic],
        "buckets": {name: [line.text for line in lines] for name, lines in read.buckets.items()},
    }
    reply: Fields = {"profile": {part: whole[part] for part in parts}}
    if asked.q.strip():
        unanswered.note(caller, asked.container_tag, asked.q)
        given = asked.model_dump(by_alias=True, include={"q", "container_tag", "threshold", "filters"})
        reply["searchResults"] = search(caller, requests.parsed(Search, given | {"searchMode": "memories"}))
    return reply


@route("POST", "/v4/profile/buckets")
def list_buckets(caller: Caller, asked: Scoped) -> Fields:
    return {"buckets": replies.buckets(profiles.buckets(*caller.reading(asked.container_tag)))}


@route("POST", "/v4/memories")
def create(caller: Caller, asked: Create) -> Fields:
    place = caller.writing(asked.container_tag)
    made = [
        changes.add(
            *place, one.content, static=one.is_static, metadata=one.labels({}), expires=one.forget_after,
            reason=one.forget_reason or "",
        )
        for one in asked.memories
    ]  # fmt: skip
    caller.embed_soon(*place[1:])
    return {"documentId": None, "memories": [replies.entry(one) for one in made]}


@route("PATCH", "/v4/memories")
def update(caller: Caller, asked: Update) -> Fields:
    place = caller.existing(asked.container_tag)
    old = _chosen(place, asked)
    inherits = "forget_after" not in asked.model_fields_set and not old.expired
    expires = optional_instant(old.expires) if inherits else asked.forget_after
    reason = "" if expires is None else asked.forget_reason or old.reason
    metadata = asked.labels(dict(old.metadata))
    new = changes.update(*place, asked.new_content, memory_id=old.id, metadata=metadata, expires=expires, reason=reason)
    caller.embed_soon(*place[1:])
    return replies.entry(new)


@route("DELETE", "/v4/memories")
def forget(caller: Caller, asked: Forget) -> Fields:
    place = caller.existing(asked.container_tag)
    chosen = _chosen(place, asked)
    changes.forget(*place, ids=[chosen.id], erase=False, reason=asked.reason)
    return {"id": chosen.id, "forgotten": True}


@route("POST", "/v4/memories/forget-matching")
def forget_matching(caller: Caller, asked: ForgetMatching) -> Fields:
    if (asked.query is None) == (asked.ids is None):
        raise InvalidInput("It is not clear what to forget.", hint="Give a query or ids.")
    place = caller.reading(asked.container_tag)
    if asked.query:
        matches = matching(caller, asked.container_tag, asked.query, asked.threshold, asked.max_forget)
    else:
        matches = [(one, 1.0) for one in memories.get_many(*place, asked.ids or ()).values() if not one.expired]
    if matches and not asked.dry_run:
        changes.forget(*place, ids=[one.id for one, _ in matches], erase=False, reason=asked.reason)
    return {
        "dryRun": asked.dry_run,
        "count": len(matches),
        "forgetBatchId": None,
        "summary": f"{'Would forget' if asked.dry_run else 'Forgot'} {len(matches)} of the memories.",
        "candidates" if asked.dry_run else "forgotten": [
            {"id": one.id, "memory": one.text, "score": score} for one, score in matches
        ],
    }


@route("POST", "/v4/memories/list")
def list_memories(caller: Caller, asked: Listing) -> Fields:
    tag, *others = caller.tags(asked.container_tag, asked.container_tags)
    if others:
        raise InvalidInput("Memories are listed for one container tag at a time.", hint="Send a request for each.")
    found, total = memories.list_memories(
        *caller.reading(tag), limit=asked.limit, offset=asked.offset, by_update=asked.sort == "updatedAt",
        oldest_first=asked.order == "asc", only=FACTS._replace(where=filters.of_v3(asked.filters)),
    )  # fmt: skip
    return {"memoryEntries": [replies.entry(one) for one in found], "pagination": asked.pagination(total)}


@route("POST", "/v4/conversations")
def add_conversation(caller: Caller, asked: Conversation) -> Fields:
    said = [intake.Message(one.role, _text(one)) for one in asked.messages if one.role not in _UNSAID]
    tags = caller.tags(asked.container_tag, asked.container_tags)
    question = unanswered.get(caller, tags[0])
    if question and len(tags) == 1 and {one.role for one in asked.messages} == {"assistant"}:
        said.insert(0, intake.Message("user", question))
    draft = intake.Draft(said, ref=asked.conversation_id, metadata=asked.metadata, context=asked.entity_context)
    document, _ = compat_documents.add(caller, tags, draft)
    unanswered.drop(caller, tags[0], question)
    return {"id": document.id, "conversationId": asked.conversation_id, "status": document.status}


def matching(caller: Caller, tag: str, query: str, threshold: float, most: int) -> list[tuple[Remembered, float]]:
    question = memory_search.Question(searches.subject_of(query), memory_search.MEMORIES, most, threshold)
    return [(one.memory, one.similarity) for one in searches.search(caller, [tag], question) if one.memory]


def _chosen(place: Place, asked: Chosen) -> Remembered:
    if not asked.id and not asked.content:
        raise InvalidInput("No memory is named.", hint="Give its id, or its exact content.")
    if not asked.id:
        return changes.with_text(*place, asked.content)
    if found := memories.get_many(*place, [asked.id]).get(asked.id):
        return found
    raise NotFound("There is no memory with that id.", hint="Use the id of a result that has a `memory`.")


def _text(message: Message) -> str:
    parts: Sequence[Any] = message.content if isinstance(message.content, list) else [{"text": message.content or ""}]
    texts = [
        str(part["text"]) if "text" in part else f"[{str(part.get('type'))[:20].removesuffix('_url')}]"
        for part in parts
    ]
    called = (call.get("function") for call in message.tool_calls or ())
    return "\n".join(
        [*texts, *(f"[{one.get('name')}: {one.get('arguments')}]" for one in called if isinstance(one, dict))]
    )


def _result(found: memory_search.Found, include: Include) -> Fields:
    hit, memory = found.hit, found.memory
    updated = found.document.updated_at if found.document else memory.updated_at if memory else hit.at
    result: Fields = {
        "id": hit.id,
        "chunk" if found.document else "memory": hit.text,
        "similarity": found.similarity,
        "metadata": replies.metadata(hit.metadata),
        "filepath": hit.metadata.get(filters.FILEPATH),
        "updatedAt": replies.moment(updated),
        "version": memory.version if memory else 1,
        "rootMemoryId": memory and memory.root,
    }
    sources = (
        searches.sources_of(found) if found.document or include.documents or include.summaries or include.chunks else []
    )
    if found.document or include.documents or include.summaries:
        result["documents"] = [
            {"id": one.id, **replies.described(one), **replies.times(one.created_at, one.updated_at)}
            for one, _ in sources
        ]
    if include.chunks:
        near = (c for one, at in sources for c in queries.chunks_quoted_by(*at, one.id, hit.id)[:_CHUNKS_MAX])
        result["chunks"] = [{"content": c.text, "documentId": c.document, "position": c.position} for c in near]
    if include.related_memories:
        result["context"] = _related_memories(found)
    return result


def _related_memories(found: memory_search.Found) -> dict[str, list[Fields]]:
    related: dict[str, list[Fields]] = {name: [] for name in _PLACES.values()}
    for one in memories.related(*found.place, found.memory.id, _RELATED_MAX) if found.memory else ():
        related[_PLACES[one.place]].append(replies.entry(one.memory) | {"relation": one.relation})
    return related
