"""The entry point of search: it checks the options, ranks in each workspace, and merges the results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

from rotulus.core import views
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.values.conditions import Condition
from rotulus.core.values.embedder import Embedder
from rotulus.core.values.errors import InvalidInput, ModelUnavailable, StoreError
from rotulus.core.values.limits import QUERIES_MAX, QUERY_CHARS_MAX, SEARCH_HITS_MAX
from rotulus.core.values.records import BELIEVED, RETIRED, Filter, Record, RecordKind, State
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.search import budget, embedding, forgotten, ranking, reranking, usage
from rotulus.search.budget import excerpt

if TYPE_CHECKING:
    from rotulus.search.dense import Pending, Probe

__all__ = ["Options", "by_the_worker", "excerpt", "query_embedder", "search_in", "wanted_metadata"]

FILTER_VALUES_MAX = 100
_COUNTED_AS_RECALLED = 3


class Options(NamedTuple):
    limit: int = 10  # for each query
    kinds: Sequence[str] = ()
    retired_too: bool = False
    as_of: Instant | None = None
    known_at: Instant | None = None
    since: Instant | None = None
    until: Instant | None = None
    metadata: Mapping[str, Any] | None = None  # a list allows any of its values
    min_score: float = 0.0
    max_bytes: int | None = None  # of all the hits' texts together
    max_tokens: int | None = None
    explain: bool = False
    where: Condition | None = None
    document: str = ""  # only its chunks
    quick: bool = False  # for a caller that searches before every prompt, and wants only the best few
    rerank: bool = False


class _Result(NamedTuple):
    hit: ranking.Found
    workspace: Workspace
    query: str
    document: Record | None  # of a chunk


def search_in(
    engine: Engine,
    principal: Principal,
    workspaces: Sequence[Workspace],
    query: str | Sequence[str],
    options: Options,
    on_backlog: Callable[[Principal, Workspace], None] | None = None,
    embed: "Callable[[str], Pending] | None" = None,
) -> list[views.Hit]:
    """Best first; of several queries, the best of each, then the second best. Disputed facts are among the hits.

    `on_backlog` is told of each workspace that has records still to embed. Searches can share one `embed`.
    """
    queries, only = _checked_queries(query), _filter(options)
    model = embedding.embedder(engine) if queries else None
    embedders = {model.name: embed} if model and embed else {}  # by model, so that a query is embedded once
    now = next((at for at in (options.as_of, options.known_at) if at is not None), engine.clock())
    limit = max(options.limit, reranking.RERANKED_MAX) if options.rerank else options.limit
    found: dict[str, list[_Result]] = {text: [] for text in queries}
    for workspace in workspaces:
        with engine.gate.read(principal, workspace) as reading:
            used = embedding.for_search(engine, reading, model) if queries else None
            embed = embedders.setdefault(used.name, query_embedder(engine, used)) if used else None
            for text in queries:
                hits = ranking.search(
                    reading, text, only, limit, embed, now=now, explain=options.explain, quick=options.quick
                )
                hits = hits if options.retired_too else forgotten.left_out(reading, hits, text)
                found[text] += [
                    _Result(hit, workspace, text, _document_of(reading, hit.record))
                    for hit in hits
                    if hit.score >= options.min_score
                ]
            behind = bool(on_backlog and model and embedding.is_behind(reading, model))
        if behind and on_backlog:
            on_backlog(principal, workspace)
    if options.rerank:
        found = {text: _reranked(engine, text, results) for text, results in found.items()}
    merged = _interleave(found.values(), options.limit)
    kept = _within_budget([result.hit for result in merged.values()], " ".join(queries), options)
    results = [merged[hit.record.id] for hit in kept]
    _count_recalls(engine, principal, workspaces, results)
    return [_view(hit, result, options.explain) for hit, result in zip(kept, results, strict=True)]


def _document_of(reading: ReadTransaction, record: Record) -> Record | None:
    return reading.records.get(record.parent) if record.kind is RecordKind.CHUNK else None


def _reranked(engine: Engine, query: str, results: list[_Result]) -> list[_Result]:
    by_id = {result.hit.record.id: result for result in results}
    hits = sorted((result.hit for result in by_id.values()), key=lambda hit: -hit.score)
    return [by_id[hit.record.id]._replace(hit=hit) for hit in reranking.rerank(engine, query, hits)]


def _interleave(by_query: Iterable[list[_Result]], limit: int) -> dict[str, _Result]:
    """By record id: the best of each query, then the second best of each, and so on."""
    ranked = [sorted(results, key=lambda result: -result.hit.score)[:limit] for results in by_query]
    merged: dict[str, _Result] = {}
    for row in zip_longest(*ranked):
        for result in filter(None, row):
            merged.setdefault(result.hit.record.id, result)
    return merged


def _count_recalls(
    engine: Engine, principal: Principal, workspaces: Sequence[Workspace], results: Sequence[_Result]
) -> None:
    for workspace in workspaces:
        hits = [result.hit for result in results[:_COUNTED_AS_RECALLED] if result.workspace == workspace]
        if ids := [hit.record.id for hit in hits if hit.record.kind is RecordKind.FACT and hit.score >= ranking.STRONG]:
            usage.note(engine, principal, workspace, ids)


def _view(hit: ranking.Found, whole: _Result, explain: bool) -> views.Hit:
    """`hit` is `whole`'s hit after it was fitted to the budget."""
    reasons, is_cut = hit.reasons if explain else (), hit.record != whole.hit.record
    view = views.hit(hit.record, hit.score, whole.workspace.name, whole.query, reasons, cut=is_cut)
    return views.cited(view, whole.hit.record, whole.document) if view.document else view


def by_the_worker(engine: Engine) -> Callable[[Principal, Workspace], None]:
    """An `on_backlog` callback that leaves the embedding to the detached worker, for short-lived processes."""

    def ask(principal: Principal, workspace: Workspace) -> None:
        from rotulus.core.jobs import runner, worker

        if not worker.running(engine.home):
            with suppress(StoreError), engine.unless_busy():  # a store that cannot be written is still searched
                runner.queue(engine, principal, workspace, "embed")
                worker.start(engine)

    return ask


def _checked_queries(query: str | Sequence[str]) -> list[str]:
    queries = [query] if isinstance(query, str) else list(query)
    if len(queries) > QUERIES_MAX:
        raise InvalidInput(f"There are {len(queries)} queries.", hint=f"Send {QUERIES_MAX} at most in one call.")
    if any(len(text) > QUERY_CHARS_MAX for text in queries):
        raise InvalidInput("The query is too long.", hint=f"Keep it to {QUERY_CHARS_MAX} characters.")
    return list(dict.fromkeys(text.encode(errors="replace").decode() for text in queries if text.strip()))


def wanted_metadata(metadata: Mapping[str, Any] | None) -> tuple[tuple[str, tuple[object, ...]], ...]:
    wanted = tuple(
        (str(name), tuple(value) if isinstance(value, list | tuple | set) else (value,))
        for name, value in (metadata or {}).items()
    )
    values = [value for _, values in wanted for value in values]
    if len(values) > FILTER_VALUES_MAX or not all(isinstance(value, str | int | float | None) for value in values):
        hint = f"Give up to {FILTER_VALUES_MAX} strings, numbers and booleans, and write a nested name with dots."
        raise InvalidInput("The metadata filter cannot be used.", hint=hint)
    return wanted


def _filter(options: Options) -> Filter:
    if not 1 <= options.limit <= SEARCH_HITS_MAX:
        raise InvalidInput(
            f"The limit {options.limit} is out of range.", hint=f"Ask for 1 to {SEARCH_HITS_MAX} results."
        )
    if not 0 <= options.min_score <= 1:
        raise InvalidInput(f"The score {options.min_score} is out of range.", hint="Scores run from 0 to 1.")
    if any(most is not None and most < 1 for most in (options.max_bytes, options.max_tokens)):
        raise InvalidInput("A budget must be 1 or more.", hint="Leave it out to have none.")
    try:
        kinds = tuple(map(RecordKind, [options.kinds] if isinstance(options.kinds, str) else options.kinds))
    except ValueError as error:
        raise InvalidInput(f"{error}.", hint=f"Choose from {', '.join(RecordKind)}.") from None
    wanted = wanted_metadata(options.metadata)
    states = (*BELIEVED, State.DISPUTED, *(RETIRED if options.retired_too or options.as_of is not None else ()))
    return Filter(
        kinds,
        states,
        options.as_of,
        options.known_at,
        since=options.since,
        until=options.until,
        metadata=wanted,
        where=options.where,
        parent=options.document,
    )


def query_embedder(engine: Engine, model: Embedder) -> "Callable[[str], Pending]":
    """Embeds each text once. After a failure, the rest of the call is lexical."""
    from rotulus.search import dense

    has_failed = False

    def embed(text: str) -> "Probe | None":
        nonlocal has_failed
        if has_failed:
            return None
        try:
            probe = dense.probe(model, text if model.local else _redacted(text))
        except ModelUnavailable as error:
            has_failed = True
            embedding.unavailable(engine, error)
            return None
        engine.notice_once("embeddings", "")
        return probe

    return cache(lambda text: dense.Pending(model.name, embedding.start_in_thread(embed, text)))


def _redacted(text: str) -> str:
    from rotulus.core.text import screen

    return screen.text(text)


def _within_budget(found: list[ranking.Found], query: str, options: Options) -> list[ranking.Found]:
    for size, most in ((budget.size_in_bytes, options.max_bytes), (budget.size_in_tokens, options.max_tokens)):
        if most is not None:
            found = budget.fit(found, query, size, most)
    return found
