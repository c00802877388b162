"""An orchestrator's corrections. Each but a deletion makes a new version, and keeps the old."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rotulus.core.access import rules
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import eraser
from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.values.pages import INDEX, PageLink, PageType, Relation
from rotulus.core.values.records import BELIEVED, PROJECT, Record, State
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.wiki import candidates, proposals, reading, storage, views
from rotulus.wiki.formats import paths

_BEFORE_ADDRESS = r"""\]\( ?<?|\]: <?|<(?=prismer:)|\b(?i:href|src) ?= ?["']?"""


class Order(NamedTuple):
    """One curation request. It names a page by its id or its path."""

    op: str
    reason: str
    page: str
    children: Sequence[str] = ()
    section: str = ""
    other: str = ""  # the successor, the source of a merge, or a link's new target
    other_section: str = ""
    content: str = ""
    link: str = ""


def curate(engine: Engine, principal: Principal, workspace: Workspace, order: Order) -> views.Curated:
    if order.op not in OPS:
        raise InvalidInput("There is no such op.", hint=f"There are: candidates, {', '.join(OPS)}.")
    rules.require_orchestrator(principal)
    act, needed = OPS[order.op]
    if missing := [name for field, name in needed.items() if not getattr(order, field)]:
        raise InvalidInput(f"{order.op} lacks an argument.", hint=f"Give {' and '.join(missing)}.")
    if order.op in ("delete", "decline"):
        erased = eraser.erase(engine, principal, workspace, lambda writing: act(writing, order)).erased
        return views.Curated(op=order.op, deleted=(erased[0].id,))
    with engine.gate.write(principal, workspace) as writing:
        reason = storage.heading(writing, f"{order.op}: {order.reason}" if order.reason else order.op)
        saved = [storage.save(writing, record, reason) for record in act(writing, order)]
        return views.Curated(op=order.op, pages=tuple(storage.view_page(writing, record) for record in saved))


def may_name(record: Record, other: Record) -> bool:
    """Whether all who read one page may read the other."""
    return other.label.visibility in (PROJECT.visibility, record.label.visibility)


def superseded(record: Record, successor: Record | None) -> Record:
    return record._replace(state=State.SUPERSEDED, successor=successor.id if successor else "")


def rewired(writing: WriteTransaction, record: Record, link: PageLink, target: Record, section: str) -> Record:
    if link.relation is Relation.CHILD_OF and record.key in storage.ancestry(writing, target.key):
        raise InvalidInput("A page cannot hang under itself.", hint="Choose a hub that is not below it.")
    if not link.href:
        moved = link._replace(target=target.key, section=section)
        return record.with_page(links=tuple(dict.fromkeys(moved if one == link else one for one in record.page.links)))
    old, new = re.escape(link.href), paths.uri(writing.workspace.name, target.page.path, section)
    text = re.sub(rf"""({_BEFORE_ADDRESS}){old}(?=[)"'>\s]|$)""", lambda found: found[1] + new, storage.content(record))
    bare = f"[[{target.page.path}{section and '#'}{section}"
    text = re.sub(rf"\[\[\s*{re.escape(link.href.removeprefix('/'))}\s*(?=\]\]|\|)", lambda _: bare, text)
    return storage.with_edit(writing, record, text)


def top_hubs(writing: WriteTransaction, survey: candidates.Survey) -> list[Record]:
    """Put the hubs that have no parent under the INDEX."""
    loose = (hub for hub in survey.hubs.values() if hub.key != INDEX and not storage.parents(hub))
    return [storage.with_link(writing, hub, Relation.CHILD_OF, INDEX) for hub in loose]


def _standing(writing: WriteTransaction, name: str) -> Record:
    record = storage.find(writing, name)
    if record.state not in BELIEVED:
        raise InvalidInput("That page is superseded, or is a write that waits.", hint="Name one that stands.")
    return record


def _named_by(writing: WriteTransaction, record: Record, name: str) -> Record:
    other = _standing(writing, name)
    if not may_name(record, other):
        raise Refused("That would name a page to readers who may not see it.", hint="Choose one that they may.")
    return other


def _promote(writing: WriteTransaction, order: Order) -> list[Record]:
    hub = _standing(writing, order.page).with_page(type=PageType.HUB)
    children = (_standing(writing, name) for name in order.children)
    return [hub, *(storage.with_link(writing, child, Relation.CHILD_OF, hub.key) for child in children)]


def _supersede(writing: WriteTransaction, order: Order) -> list[Record]:
    record = storage.find(writing, order.page)
    successor = _standing(writing, order.other) if order.other else None
    if record.key == INDEX or record.page.held_for or (successor and successor.id == record.id):
        raise InvalidInput("That page cannot be superseded so.", hint="Name another page, or another successor.")
    return [superseded(record, successor)]


def _rebuild_index(writing: WriteTransaction, order: Order) -> list[Record]:
    index = storage.get_by_key(writing, INDEX) or storage.new_page(writing, "INDEX", PageType.HUB, PROJECT.visibility)
    return [index.with_page(title=index.page.title or "INDEX"), *top_hubs(writing, candidates.Survey(writing, 0))]


def _pointer(writing: WriteTransaction, words: str, target: Record, section: str) -> str:
    return f"{words} [{target.page.title}]({paths.uri(writing.workspace.name, target.page.path, section)})."


def _merge_sections(writing: WriteTransaction, order: Order) -> list[Record]:
    winner, source = _standing(writing, order.page), _standing(writing, order.other)
    if winner.label != source.label:
        raise Refused("The two pages have different readers.", hint="Merge only pages of one visibility.")
    if winner.id == source.id and storage.sections(winner).overlap(order.section, order.other_section):
        raise InvalidInput("One of the sections holds the other.", hint="Rewrite the outer one instead.")
    text = storage.sections(winner).rewritten(order.section, storage.screened(writing, order.content))
    winner = storage.with_edit(writing, winner, text)
    source, pointer = (
        winner if source.id == winner.id else source,
        _pointer(writing, "Merged into", winner, order.section),
    )
    source = storage.with_edit(writing, source, storage.sections(source).rewritten(order.other_section, pointer))
    return [source] if source.id == winner.id else [winner, source]


def _supersede_section(writing: WriteTransaction, order: Order) -> list[Record]:
    record, note = _standing(writing, order.page), "Superseded."
    if order.other:
        note = _pointer(writing, "Superseded by", _named_by(writing, record, order.other), order.other_section)
    return [storage.with_edit(writing, record, storage.sections(record).rewritten(order.section, note))]


def _rewire(writing: WriteTransaction, order: Order) -> list[Record]:
    record = storage.find(writing, order.link.partition("-")[0])
    target = _named_by(writing, record, order.other)
    links = [one for one in record.page.links if reading.link_id(record.id, one.relation, one.target) == order.link]
    if not links:
        raise NotFound("There is no such link.", hint="Loading a page gives its links' ids.")
    if links[0].relation is Relation.CHILD_OF and target.page.type is not PageType.HUB:
        raise InvalidInput("A page hangs only under a hub.", hint="Promote that page first.")
    for link in links:
        record = rewired(writing, record, link, target, order.other_section)
    return [record]


def _accept(writing: WriteTransaction, order: Order) -> list[Record]:
    """Make a pending write the page's next version, or make a superseded page current again."""
    kept = storage.find(writing, order.page)
    if kept.page.proposal:
        return proposals.accept(writing, kept)
    if not kept.page.held_for:
        return [kept._replace(state=State.ACTIVE, successor="")]
    page = storage.get_by_key(writing, kept.page.held_for) or storage.new_page(
        writing, kept.page.path, kept.page.type, ""
    )
    label = page.label if page.page.version and kept.label == PROJECT else kept.label  # never to more readers
    writing.erase(kept.id, purge=False)
    detail = kept.page._replace(held_for="", version=page.page.version)
    return [page._replace(text=kept.text, label=label, detail=detail)]


def _to_delete(writing: WriteTransaction, order: Order) -> list[Record]:
    return [reading.asset(writing, order.page) or storage.find(writing, order.page)]


def _to_decline(writing: WriteTransaction, order: Order) -> list[Record]:
    waiting = storage.find(writing, order.page)
    if not waiting.page.held_for:
        raise InvalidInput("That is a page, and not a proposal or a conflict.", hint="Give the id of one of those.")
    return [waiting]


_PAGE = {"page": "pageId"}
# Each with the fields that it needs, and what callers call them.
OPS: dict[str, tuple[Callable[[WriteTransaction, Order], list[Record]], dict[str, str]]] = {
    "promote_to_hub": (_promote, _PAGE),
    "supersede": (_supersede, _PAGE),
    "rebuild_index": (_rebuild_index, {}),
    "section_merge": (
        _merge_sections,
        _PAGE
        | {"section": "targetSection", "other": "sourcePageId", "other_section": "sourceSection"}
        | {"content": "mergedContent"},
    ),
    "section_supersede": (_supersede_section, _PAGE | {"section": "section"}),
    "rewire": (_rewire, {"link": "linkId", "other": "toPageId or toPath"}),
    "accept": (_accept, _PAGE),
    "decline": (_to_decline, _PAGE),
    "delete": (_to_delete, _PAGE),
}
