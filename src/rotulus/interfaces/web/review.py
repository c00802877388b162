"""`/review`: what waits for a person, and their decisions."""

from typing import Any

from starlette.responses import Response

from rotulus.core.values.records import State
from rotulus.facts import browse, decisions, review
from rotulus.interfaces.api import governed
from rotulus.interfaces.web import guards, rendering
from rotulus.interfaces.web.actions import Done, action
from rotulus.interfaces.web.outcomes import Sentence
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.wiki import curation
from rotulus.wiki import queries as wiki_queries

ITEMS = 20
_TABS = {"disputes": State.DISPUTED, "candidates": State.CANDIDATE, "quarantine": State.QUARANTINED}
_RECEIPTS_CHARS_MAX = 4000  # they travel in the address, and the oldest are dropped
_REASON = "Decided on the review page."


@page("/review")
def waiting(request: PageRequest) -> Response:
    counts, offset = request.counts, request.number("offset")
    tabs = {name: counts.facts[state] for name, state in _TABS.items()}
    tabs |= {"unshared": counts.held_facts, "pages": counts.held_pages}
    tabs["quarantine"] += counts.held_entries
    tab = request.given("tab") if request.given("tab") in tabs else next(filter(tabs.get, tabs), "candidates")
    if request.given("tab") == guards.TAB:
        tab = guards.TAB
    found = review.list_page(*request.at, _TABS[tab], ITEMS + 1, offset) if tab in _TABS else []
    if tab == "unshared":
        found = review.held_page(*request.at, ITEMS + 1, offset)
    if offset and not found:
        return request.go("/review", **{**request.http.query_params, "offset": 0})
    items, told = [], set[str]()
    for item in found[:ITEMS]:  # a dispute is shown once, from one of its sides
        if item.id not in told:
            items.append(item)
        told.update(rival.id for rival in item.rivals)
    held = wiki_queries.pending_writes(*request.at, ITEMS) if tab == "pages" else []
    has_entries = tab == "quarantine" and counts.held_entries
    quarantined = _govern(request, "quarantine_list", limit=ITEMS) if has_entries else {}
    entries = [*quarantined.get("entries", ()), *quarantined.get("facts", ())]
    others = [*(other.id for item in items for other in item.similar[:1]), *(entry["id"] for entry in entries)]
    return request.show(
        "review", tab=tab, tabs=tabs, items=items, rows=found, offset=offset, size=ITEMS,
        pages=[(one, rendering.compared(one.current, one.text)) for one in held],
        guards=guards.tab_values(request) if tab == guards.TAB else None,
        entries=entries, others=browse.among(*request.at, others),
    )  # fmt: skip


@action("/review")
def decide(request: PageRequest) -> Done:
    """A button's value is a decision, and then what it is about, unless that is all that is ticked."""
    decision, subject, other = [*request.given("do").split(), "", "", ""][:3]
    ids, receipts = [request.seen_id(subject)] if subject else list(request.seen), request.given("undo").split()
    sentences, receipt = [], ""
    if decision in ("page-accept", "page-delete"):
        order = curation.Order(decision.removeprefix("page-"), _REASON, request.seen_id(subject))
        curated = curation.curate(*request.at, order)
        ids = [saved.id for saved in curated.pages]
        sentences = [Sentence("The write is erased. The page is as it was.") for _ in curated.deleted]
    elif decision in ("entry-accept", "entry-reject"):
        _govern(request, decision.replace("entry-", "quarantine_"), id=request.seen_id(subject), reason=_REASON)
    else:
        detail = request.seen_id(other) if other else request.given("text")
        fact, receipt = decisions.decide(request.engine, request.principal, request.project, decision, ids, detail)
        ids.append(fact.id)
        receipts += filter(None, [receipt])
    request.site.maintenance.embed_soon(request.principal, request.workspace)
    return Done("/review", _place(request, receipts), ids, sentences, {"has_receipt": bool(receipt)})


@action("/review/undo", version="undo")
def undo(request: PageRequest) -> Done:
    *earlier, receipt = request.given("undo").split() or [""]
    ids = decisions.undo(request.engine, request.principal, request.project, receipt)
    return Done("/review", _place(request, earlier), ids)


def _place(request: PageRequest, receipts: list[str]) -> dict[str, object]:
    """The query that brings the reviewer back to where they were."""
    while len(" ".join(receipts)) > _RECEIPTS_CHARS_MAX:
        receipts = receipts[1:]
    place = {"tab": request.given("tab"), "offset": request.number("offset"), "at": request.number("at")}
    return place | {"undo": " ".join(receipts)}


def _govern(request: PageRequest, op: str, **fields: object) -> dict[str, Any]:
    return governed.run(request.target, op, fields)
