"""The review queue, decisions on it, diffs and statistics."""

from datetime import datetime

from rotulus.core.values.time import optional_instant
from rotulus.core.views import Fact
from rotulus.facts import review
from rotulus.facts.review import Item
from rotulus.interfaces.api import paging
from rotulus.interfaces.api.paging import PAGE_ITEMS, Page
from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local
from rotulus.project import stats
from rotulus.project.context import diff
from rotulus.project.context.diff import AfterRun, Difference
from rotulus.project.stats import Stats


@operation("GET", "/review")
def list_waiting(target: Local, *, cursor: str | None = None, limit: int = PAGE_ITEMS) -> Page[Item]:
    """Disputes, candidates and what is in quarantine. After a decision, start again from the first page."""
    items = review.waiting(target.engine, target.principal, target.workspace)
    places = {id(item): f"{number:09}" for number, item in enumerate(items)}
    return paging.page(items, lambda item: places[id(item)], cursor, limit)


@operation("POST", "/facts/{id}/accept")
def accept(target: Local, id: str, *, beside_rivals: bool = False, expected_version: str = "") -> Fact:
    """Believe a fact. What it contradicts is superseded, unless both are said to hold."""
    with target.expecting(id, expected_version):
        return review.accept(target.engine, target.principal, target.project(False), id, beside_rivals=beside_rivals)


@operation("POST", "/facts/{id}/edit")
def edit(target: Local, id: str, text: str, *, expected_version: str = "") -> Fact:
    """Accept a fact in these words."""
    project = target.project(False)
    with target.expecting(id, expected_version):
        fact = review.edit(target.engine, target.principal, project, id, text)
    target.embed_soon(target.principal, project.workspace)
    return fact


@operation("POST", "/facts/{id}/merge")
def merge(target: Local, id: str, into: str, *, expected_version: str = "") -> Fact:
    """A fact says the same as another, which is kept and accepted."""
    with target.expecting(id, expected_version):
        return review.merge(target.engine, target.principal, target.project(False), id, into)


@operation("POST", "/facts/{id}/pin")
def pin(target: Local, id: str, *, pinned: bool = True, expected_version: str = "") -> Fact:
    """Accept a fact and put it first in the block, or let it take its turn again."""
    with target.expecting(id, expected_version):
        return review.pin(target.engine, target.principal, target.project(False), id, pinned=pinned)


@operation("GET", "/diff")
def get_diff(
    target: Local,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    since_run: int | None = None,
    until_run: int | None = None,
) -> Difference:
    """The facts added, retired and changed between two times or runs, and the block's diff."""
    start = optional_instant(since) if since_run is None else AfterRun(since_run)
    end = optional_instant(until) if until_run is None else AfterRun(until_run)
    return diff.between(target.engine, target.principal, target.project(False), start, end)


@operation("GET", "/stats")
def get_stats(target: Local) -> Stats:
    """Counts of the facts, turns and links that the caller may see."""
    return stats.of(target.engine, target.principal, target.project(False))
