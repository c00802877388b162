"""`/review`: what waits for a person, and their decisions."""

from typing import Any

from starlette.responses import Response

from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import State
from rotulus.facts import decisions, review
from rotulus.interfaces.api import governed
from rotulus.interfaces.web import rendering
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
    unshared = review.held_back(*request.at)
    tabs = {name: counts.facts[state] for name, state in _TABS.items()}
    tabs |= {"unshared": len(unshared), "pages": counts.held_pages}
    tabs["quarantine"] += counts.held_entries
    tab = request.given("tab") if request.given("tab") in tabs else next(filter(tabs.get, tabs), "candidates")
    found = review.list_page(*request.at, _TABS[tab], ITEMS + 1, offset) if tab in _TABS else []
    if tab == "unshared":
        found = unshared[offset : offset + ITEMS + 1]
    if offset and not found:
        return request.go("/review", **{**request.http.query_params, "offset": 0})
    items, told = [], set[str]()
    for item in found[:ITEMS]:  # a dispute is shown once, from one of its sides
        if item.id not in told:
            items.append(item)
        told.update(rival.id for rival in item.rivals)
    held = wiki_queries.pending_writes(*request.at, ITEMS) if tab == "pages" else []
    entries = _govern(request, "quarantine_list", limit=ITEMS) if tab == "quarantine" and counts.held_entries else {}
    return request.show(
        "review", tab=tab, tabs=tabs, items=items, rows=found, offset=offset, size=ITEMS,
        pages=[(one, rendering.compared(one.current, one.text)) for one in held],
        entries=[*entries.get("entries", ()), *entries.get("facts", ())],
    )  # fmt: skip


@page("/review", "POST")
def decide(request: PageRequest) -> Response:
    """A button's value is a decision, and then what it is about, unless that is all that is ticked."""
    engine, who = request.engine, request.principal
    decision, subject, other = [*request.given("do").split(), "", "", ""][:3]
    ids, receipts = [subject] if subject else request.every("id"), request.given("undo").split()
    if decision == "undo":
        decisions.undo(engine, who, request.project, receipts.pop() if receipts else "")
    elif decision in ("page-accept", "page-delete"):
        _decide_on_page(request, decision.removeprefix("page-"), subject)
    elif decision in ("entry-accept", "entry-reject"):
        _govern(request, decision.replace("entry-", "quarantine_"), id=subject, reason=_REASON)
    else:
        _, receipt = decisions.decide(engine, who, request.project, decision, ids, other or request.given("text"))
        receipts += filter(None, [receipt])
    while len(" ".join(receipts)) > _RECEIPTS_CHARS_MAX:
        del receipts[0]
    request.site.maintenance.embed_soon(who, request.workspace)
    place = {"tab": request.given("tab"), "offset": request.number("offset"), "at": request.number("at")}
    return request.go("/review", **place, did=decision, n=len(ids) if len(ids) > 1 else 0, undo=" ".join(receipts))


def _decide_on_page(request: PageRequest, op: str, page_id: str) -> None:
    if all(one.id != page_id for one in wiki_queries.pending_writes(*request.at, 2 * ITEMS)):
        raise InvalidInput("That write no longer waits.", hint="Someone else has decided on it.")
    curation.curate(*request.at, curation.Order(op, _REASON, page_id, (), "", "", "", "", ""))


def _govern(request: PageRequest, op: str, **fields: object) -> dict[str, Any]:
    return governed.run(request.target, op, fields)
