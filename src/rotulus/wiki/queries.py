"""The wiki's reads, as the interfaces ask for them. Each runs in one transaction."""

from typing import NamedTuple

from rotulus.core.engine import Engine
from rotulus.core.values.limits import SEARCH_HITS_MAX
from rotulus.core.values.pages import PageType
from rotulus.core.values.records import RecordKind
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.search import service as recall
from rotulus.wiki import candidates, folders, proposals, reading, rendering, storage, views
from rotulus.wiki.formats import paths


class Comparison(NamedTuple):
    versions: list[views.Version]  # oldest first
    old: int
    new: int
    old_text: str
    new_text: str


def load(
    engine: Engine, principal: Principal, workspace: Workspace, name: str, section: str, version: int | None
) -> views.Loaded:
    with engine.gate.read(principal, workspace) as store:
        return reading.load(store, name, section, version)


def id_at_path(engine: Engine, principal: Principal, path: str, preferred: str | None) -> str | None:
    """The id of the page at this path: in the workspace named `preferred`, or else in any that has one."""
    holders = engine.gate.holders(principal, RecordKind.PAGE, "", paths.key(path)) if path.isprintable() else []
    for workspace in sorted(holders, key=lambda one: one.name != preferred):
        with engine.gate.read(principal, workspace) as store:
            if page := storage.get_by_key(store, path):
                return page.id
    return None


def list_pages(
    engine: Engine, principal: Principal, workspace: Workspace, types: list[PageType], after: str, limit: int
) -> tuple[list[views.Entry], str | None]:
    with engine.gate.read(principal, workspace) as store:
        return reading.list_pages(store, types, after, limit)


def written_hubs(engine: Engine, principal: Principal, workspace: Workspace) -> list[views.Entry]:
    """The hubs under which a new page can go, which excludes those generated from facts."""
    with engine.gate.read(principal, workspace) as store:
        return [hub for hub in reading.hubs(store, reading.HUBS_SHOWN_MAX) if hub.updated_at]


def manifest(
    engine: Engine, principal: Principal, workspace: Workspace, query: str, types: list[PageType], limit: int
) -> list[views.Entry]:
    """The pages that stand, for a host's own model to choose from: the query's hits, or else the latest first."""
    options = recall.Options(
        min(limit, SEARCH_HITS_MAX), (RecordKind.PAGE,), metadata={"page_type": [type.value for type in types]}
    )
    hits = recall.search_in(engine, principal, [workspace], query, options) if query.strip() else []
    with engine.gate.read(principal, workspace) as store:
        keys = [paths.key(hit.ref) for hit in hits]
        found = store.pages.with_keys(keys)
        headings = [found[key] for key in keys if key in found]
        if not headings:
            headings = [heading for type in types for heading in store.pages.of_type(type, 1 << 30)]
            headings.sort(key=lambda heading: -heading.updated)
    return [reading.entry(heading) for heading in headings[:limit]]


def versions(engine: Engine, principal: Principal, workspace: Workspace, name: str) -> list[views.Version]:
    with engine.gate.read(principal, workspace) as store:
        return reading.versions(store, name)


def compare(
    engine: Engine, principal: Principal, workspace: Workspace, name: str, old: int | None, new: int | None
) -> Comparison:
    """Two versions of a page: by default the current one and the last visible one before it. Version 0 is empty."""
    with engine.gate.read(principal, workspace) as store:
        current = reading.get_record(store, name).page.version
        distinct = {one.version: one for one in reading.versions(store, name)} if current else {}
        new = current if new is None else new
        old = max((number for number in distinct if number < new), default=0) if old is None else old
        old_text, new_text = (reading.get_record(store, name, number).text if number else "" for number in (old, new))
    return Comparison(list(distinct.values()), old, new, old_text, new_text)


def digest(engine: Engine, principal: Principal, workspace: Workspace, max_bytes: int) -> str:
    with engine.gate.read(principal, workspace) as store:
        return reading.digest(store, max_bytes)


def export(
    engine: Engine, principal: Principal, workspace: Workspace, after: str, limit: int
) -> tuple[list[folders.File], str | None]:
    with engine.gate.read(principal, workspace) as store:
        return folders.export(store, after, limit)


def curation_candidates(
    engine: Engine, principal: Principal, workspace: Workspace, kind: str, limit: int
) -> dict[str, views.Candidates]:
    with engine.gate.read(principal, workspace) as store:
        return candidates.list_candidates(store, kind, limit, engine.clock())


def list_proposals(engine: Engine, principal: Principal, workspace: Workspace) -> list[views.Proposal]:
    with engine.gate.read(principal, workspace) as store:
        return proposals.listed(store)


def pending_writes(
    engine: Engine, principal: Principal, workspace: Workspace, limit: int
) -> list[rendering.PendingWrite]:
    with engine.gate.read(principal, workspace) as store:
        return rendering.pending_writes(store, limit)


def render(
    engine: Engine, principal: Principal, workspace: Workspace, name: str, version: int | None, url: rendering.Address
) -> rendering.RenderedPage:
    """A page as HTML. `url` gives the address of the page at a path."""
    with engine.gate.read(principal, workspace) as store:
        return rendering.render_page(store, name, version, url)


def render_with_tree(
    engine: Engine, principal: Principal, workspace: Workspace, name: str, version: int | None, url: rendering.Address
) -> tuple[rendering.RenderedPage, list[rendering.Branch]]:
    with engine.gate.read(principal, workspace) as store:
        page = rendering.render_page(store, name, version, url)
        return page, rendering.tree(store, page)
