"""Changes that a model has proposed. Each is a pending write, which can be accepted while its pages are unchanged."""

import difflib
from collections.abc import Sequence
from hashlib import sha256

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.values.pages import PageRefused, Proposal, ProposedChange
from rotulus.core.values.records import PAGES, Record, State
from rotulus.wiki import storage, views


def digest(page: Record) -> str:
    """Of all that accepting a proposal would overwrite. Version numbers differ between devices, and this does not."""
    detail = page.page
    parts = (storage.content(page), detail.title, detail.description, detail.front, *page.label, page.state)
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]


def add(writing: WriteTransaction, change: ProposedChange, edited: Record, basis: Sequence[Record]) -> Record:
    """`edited` is the first page of `basis` with its new text."""
    proposal = Proposal(change, tuple((page.id, digest(page)) for page in basis))
    return storage.keep_aside(writing, edited.with_page(proposal=proposal), State.CANDIDATE, f"dream: a {change}")


def pending(reading: ReadTransaction) -> list[Record]:
    return [one for one in reading.records.all(PAGES._replace(states=(State.CANDIDATE,))) if one.page.proposal]


def page_ids(proposed: Record) -> list[str]:
    return [page_id for page_id, _ in proposed.page.proposal.basis] if proposed.page.proposal else []


def current_pages(reading: ReadTransaction, proposed: Record) -> list[Record]:
    """The pages that it was made from; none if one of them has changed or gone."""
    basis = proposed.page.proposal.basis if proposed.page.proposal else ()
    pages = [page for id, was in basis if (page := reading.records.get(id, PAGES)) and digest(page) == was]
    is_whole = len(pages) == len(basis) and all(page.label == proposed.label for page in pages)
    return pages if is_whole and pages and pages[0].key == proposed.page.held_for else []


def accept(writing: WriteTransaction, proposed: Record) -> list[Record]:
    """The pages as the proposal makes them, to be saved. A merge supersedes its other page."""
    if not (pages := current_pages(writing, proposed)):
        hint = "Decline it. The next dream looks at them again."
        raise PageRefused("proposal_stale", "Its pages have changed since it was proposed.", hint)
    page, *others = pages
    writing.erase(proposed.id, purge=False)
    edited = storage.with_content(writing, page, storage.content(proposed), is_pkf=bool(proposed.page.pkf))
    merged = others if _is_merge(proposed) else []
    return [edited, *(other._replace(state=State.SUPERSEDED, successor=page.id) for other in merged)]


def describe(reading: ReadTransaction, proposed: Record) -> str:
    others = [page.page.path for id in page_ids(proposed)[1:] if (page := reading.records.get(id, PAGES))]
    if not current_pages(reading, proposed):
        return "a model's proposal is out of date: its pages have changed"
    if _is_merge(proposed):
        return f"a model proposes to merge {others[0]} into it, and to supersede that page"
    return f"a model proposes to make it agree with {others[0]}" if others else "a model proposes to shorten it"


def listed(reading: ReadTransaction) -> list[views.Proposal]:
    found = []
    for proposed in pending(reading):
        page = storage.get_by_key(reading, proposed.page.held_for)
        before, after = (page.text if page else "").splitlines(), proposed.text.splitlines()
        found.append(
            views.Proposal(
                id=proposed.id,
                change=proposed.page.proposal.change.value if proposed.page.proposal else "",
                path=proposed.page.path,
                summary=describe(reading, proposed),
                stale=not current_pages(reading, proposed),
                content=storage.content(proposed),
                diff="\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:]),
            )
        )
    return found


def _is_merge(proposed: Record) -> bool:
    proposal = proposed.page.proposal
    return bool(proposal and proposal.change is ProposedChange.MERGE and proposal.basis[1:])
