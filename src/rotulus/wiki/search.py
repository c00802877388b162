"""Searching and browsing: pages, facts and raw assets, by the one search."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.pages import INDEX, PageType, Relation
from rotulus.core.values.records import BELIEVED, RETIRED, Record, RecordKind
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.views import Hit
from rotulus.search import budget
from rotulus.search import service as recall
from rotulus.wiki import fact_pages, reading, storage, views
from rotulus.wiki.formats import paths

QUERIES_MAX, RESULTS_MAX = 8, 20
SNIPPET_BYTES = 8192  # of all results together, unless another budget is given
CHILDREN_SHOWN_MAX = 20
_SNIPPET_CHARS = 400
_START_POINTS_MAX = 50
_COUNTED_MAX = 1000
_LINKED_MAX, _LINKED_SHARE, _FOLLOWED_SCORE_MIN = 3, 0.4, 0.5
_KINDS = (RecordKind.PAGE, RecordKind.FACT, RecordKind.CHUNK)
Backlog = Callable[[Principal, Workspace], None]


def search(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    queries: Sequence[str],
    on_backlog: Backlog,
    *,
    limit: int,
    types: Sequence[PageType] = (),
    max_bytes: int = SNIPPET_BYTES,
    min_score: float = 0.0,
) -> views.Found:
    """Search the wiki. With no hits, the result lists the hubs that the reader may start from."""
    if not 1 <= len(queries) <= QUERIES_MAX or not 1 <= limit <= RESULTS_MAX or max_bytes < 1:
        hint = f"Give 1 to {QUERIES_MAX} queries, a limit of 1 to {RESULTS_MAX}, and a budget above 0."
        raise InvalidInput("The search is out of range.", hint=hint)
    options = recall.Options(2 * limit, _KINDS, retired_too=True, min_score=min_score)
    if types:
        options = options._replace(kinds=(RecordKind.PAGE,), metadata={"page_type": [type.value for type in types]})
    hits = [recall.search_in(engine, principal, [workspace], query, options, on_backlog) for query in queries]
    with engine.gate.read(principal, workspace) as store:
        answers = [_results(store, query, found, limit, types) for query, found in zip(queries, hits, strict=True)]
        in_turn = (result for row in zip_longest(*answers) for result in row if result)
        merged, truncated = dict[str, views.Result](), False
        for result in in_turn:
            if result.page_id not in merged:
                size = budget.size_in_bytes(result.snippet)
                if size <= max_bytes:
                    merged[result.page_id], max_bytes = result, max_bytes - size
                else:
                    truncated = True
        return views.Found(
            query=queries[0],
            results=tuple(merged.values()),
            results_by_query=tuple(
                views.Answer(query=query, results=tuple(one for one in results if one.page_id in merged))
                for query, results in zip(queries, answers, strict=True)
            ),
            truncated=truncated,
            navigation=None if any(answers) else _navigation(store),
        )


def browse(engine: Engine, principal: Principal, workspace: Workspace, query: str, on_backlog: Backlog) -> views.Map:
    found = search(engine, principal, workspace, [query], on_backlog, limit=5).results if query.strip() else ()
    with engine.gate.read(principal, workspace) as store:
        hubs = reading.hubs(store, reading.HUBS_SHOWN_MAX + 1)
        index = reading.index(store)
        return views.Map(
            index=replace(reading.entry_of(index), snippet=index.page.description or index.text[:_SNIPPET_CHARS]),
            hubs=tuple(
                views.Hub(**vars(hub), children=tuple(reading.children(store, paths.key(hub.path), CHILDREN_SHOWN_MAX)))
                for hub in hubs[: reading.HUBS_SHOWN_MAX]
            ),
            nearest=tuple(
                views.Entry(page_id=r.page_id, path=r.path, title=r.title, page_type=r.page_type, snippet=r.snippet)
                for r in found
            ),
            truncated=len(hubs) > reading.HUBS_SHOWN_MAX,
        )


def _results(
    store: ReadTransaction, query: str, hits: list[Hit], limit: int, types: Sequence[PageType]
) -> list[views.Result]:
    """A superseded page is shown, below its successor. A retired fact has only led to its own."""
    hits = [hit for hit in hits if hit.kind == RecordKind.PAGE or hit.state not in RETIRED][:limit]
    found = [(record, hit.score) for hit in hits if (record := store.records.get(hit.id))]
    results = [_result(store, record, query, score, "fts") for record, score in found]
    for record, score in found[:2]:
        if record.kind is RecordKind.PAGE and score >= _FOLLOWED_SCORE_MIN:
            for other in _linked(store, record):
                is_wanted = all(other.id != one.page_id for one in results) and (not types or other.page.type in types)
                if is_wanted and len(results) < min(limit, len(found) + _LINKED_MAX):
                    results.append(
                        _result(store, other, query, min(score * _LINKED_SHARE, found[-1][1] * 0.9), "graph")
                    )
    return results


def _linked(store: ReadTransaction, record: Record) -> list[Record]:
    sideways = [relation for relation in Relation if relation is not Relation.CHILD_OF]
    headings = [*store.pages.with_keys([one.target for one in record.page.links if one.relation in sideways]).values()]
    headings += [heading for _, heading in store.pages.linking_to(record.key, _LINKED_MAX, sideways)]
    standing = [heading for heading in headings if heading.state in BELIEVED][: 2 * _LINKED_MAX]
    return [other for heading in standing if (other := store.records.get(heading.id))]


def _result(store: ReadTransaction, record: Record, query: str, score: float, via: str) -> views.Result:
    shown, hub, successor = reading.entry_of(record), None, None
    if record.kind is RecordKind.PAGE:
        hub = next(filter(None, (storage.hub_path(store, key) for key in storage.parents(record))), None)
        successor = storage.view_page(store, record).superseded_by if record.successor else None
    elif record.kind is RecordKind.FACT:
        hub = f"{fact_pages.FOLDER}/{record.fact.kind}"
    return views.Result(
        page_id=record.id,
        path=shown.path,
        title=shown.title,
        page_type=shown.page_type,
        snippet=budget.excerpt(" ".join(record.text.split()), query, _SNIPPET_CHARS),
        score=round(score, 4),
        token_count=budget.size_in_tokens(record.text),
        state=record.state.value,
        via=via,
        hub_path=hub,
        superseded_by=successor,
    )


def _navigation(store: ReadTransaction) -> views.Navigation:
    def point(hub: views.Entry, count: int) -> views.StartPoint:
        return views.StartPoint(path=hub.path, title=hub.title, page_type=hub.page_type, children_count=count)

    hubs = reading.hubs(store, _START_POINTS_MAX)
    below = {child.page_id for child in (*hubs, *reading.children(store, INDEX, _COUNTED_MAX))}
    points = [point(hub, len(reading.children(store, paths.key(hub.path), _COUNTED_MAX))) for hub in hubs]
    return views.Navigation(start_points=(point(reading.entry_of(reading.index(store)), len(below)), *points))
