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
def waiting(visit: PageRequest) -> Response:
    counts, offset = visit.counts, visit.number("offset")
    unshared = review.held_back(*visit.at)
    tabs = {name: counts.facts[state] for name, state in _TABS.items()}
    tabs |= {"unshared": len(unshared), "pages": counts.held_pages}
    tabs["quarantine"] += counts.held_entries
    tab = visit.given("tab") if visit.given("tab") in tabs else next(filter(tabs.get, tabs), "candidates")
    found = review.some(*visit.at, _TABS[tab], ITEMS + 1, offset) if tab in _TABS else []
    if tab == "unshared":
        found = unshared[offset : offset + ITEMS + 1]
    if offset and not found:
        return visit.go("/review", **{**visit.request.query_params, "offset": 0})
    items, told = [], set[str]()
    for item in found[:ITEMS]:  # a dispute is shown once, from one of its sides
        items += [item] * (item.id not in told)
        told.update(rival.id for rival in item.rivals)
    held = wiki_queries.pending_writes(*visit.at, ITEMS) if tab == "pages" else []
    entries = _govern(visit, "quarantine_list", limit=ITEMS) if tab == "quarantine" and counts.held_entries else {}
    return visit.show(
        "review", tab=tab, tabs=tabs, items=items, rows=found, offset=offset, size=ITEMS,
        pages=[(one, rendering.compared(one.current, one.text)) for one in held],
        entries=[*entries.get("entries", ()), *entries.get("facts", ())],
    )  # fmt: skip


@page("/review", "POST")
def decide(visit: PageRequest) -> Response:
    """A button's value is a decision, and then what it is about, unless that is all that is ticked."""
    engine, who = visit.engine, visit.principal
    decision, subject, other = [*visit.given("do").split(), "", "", ""][:3]
    ids, receipts = [subject] if subject else visit.every("id"), visit.given("undo").split()
    if decision == "undo":
        decisions.undo(engine, who, visit.project, receipts.pop() if receipts else "")
    elif decision in ("page-accept", "page-delete"):
        _decide_on_page(visit, decision.removeprefix("page-"), subject)
    elif decision in ("entry-accept", "entry-reject"):
        _govern(visit, decision.replace("entry-", "quarantine_"), id=subject, reason=_REASON)
    else:
        _, receipt = decisions.decide(engine, who, visit.project, decision, ids, other or visit.given("text"))
        receipts += filter(None, [receipt])
    while len(" ".join(receipts)) > _RECEIPTS_CHARS_MAX:
        del receipts[0]
    visit.site.chores.embed_soon(who, visit.workspace)
    place = {"tab": visit.given("tab"), "offset": visit.number("offset"), "at": visit.number("at")}
    return visit.go("/review", **place, did=decision, n=len(ids) * (len(ids) > 1), undo=" ".join(receipts))


def _decide_on_page(visit: PageRequest, op: str, page_id: str) -> None:
    if all(one.id != page_id for one in wiki_queries.pending_writes(*visit.at, 2 * ITEMS)):
        raise InvalidInput("That write no longer waits.", hint="Someone else has decided on it.")
    curation.curate(*visit.at, curation.Order(op, _REASON, page_id, (), "", "", "", "", ""))


def _govern(visit: PageRequest, op: str, **request: object) -> dict[str, Any]:
    return governed.run(visit.target, op, request)
