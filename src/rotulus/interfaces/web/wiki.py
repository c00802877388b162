"""`/wiki`: the tree, a page with its backlinks and versions, editing, and curation's suggestions."""

from starlette.responses import Response

from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.pages import PageType
from rotulus.interfaces.http import errors
from rotulus.interfaces.web import rendering
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.wiki import curation, dream, queries, writing
from rotulus.wiki import rendering as wiki_rendering

_SUGGESTIONS = 20
_REASON = "On the wiki's page."


@page("/wiki")
def read(visit: PageRequest) -> Response:
    return _in_tree(visit, "wiki", visit.number("version") or None)


@page("/wiki/versions")
def versions(visit: PageRequest) -> Response:
    old, new = (visit.number(name) if visit.given(name) else None for name in ("from", "to"))
    found = queries.compare(*visit.at, visit.given("path", "INDEX"), old, new)
    lines = rendering.compared(found.old_text, found.new_text)
    return _in_tree(visit, "versions", None, versions=found.versions[::-1], old=found.old, new=found.new, lines=lines)


@page("/wiki/edit")
def edit(visit: PageRequest) -> Response:
    draft = writing.Draft("", "", hub=visit.given("hub", "INDEX"), expected_version=0)
    if visit.given("path"):
        now, then = (_shown(visit, version) for version in (None, visit.number("version") or None))
        draft = writing.Draft(now.page.path, then.source, then.page.title, expected_version=now.page.version)
    return _editor(visit, draft, is_new=not draft.path)


@page("/wiki/edit", "POST")
def save(visit: PageRequest) -> Response:
    is_new, kind = bool(visit.given("new")), visit.choice("type", PageType)
    draft = writing.Draft(
        visit.given("path"), visit.given("content"), visit.given("title"), type=kind, hub=visit.given("hub"),
        expected_version=visit.number("expected"),
    )  # fmt: skip
    visit.for_writing()
    try:
        written = writing.write(*visit.at, draft)
    except InvalidInput as error:
        return _editor(visit, draft, is_new=is_new, error=error)
    visit.site.chores.embed_soon(visit.principal, visit.workspace)
    return visit.go("/wiki", path=written.page.path, did="save")


@page("/wiki/suggestions")
def suggestions(visit: PageRequest) -> Response:
    found = queries.curation_candidates(*visit.at, "all", _SUGGESTIONS)
    return visit.show("suggestions", found=found)


@page("/wiki/suggestions", "POST")
def curate(visit: PageRequest) -> Response:
    if (act := visit.given("do")) == "repair":
        count = len(dream.run(*visit.at, preview=False).repairs)
    elif act == "unrepair":
        count = len(dream.undo(*visit.at))
    else:
        order = curation.Order("supersede", _REASON, visit.given("id"), (), "", visit.given("other"), "", "", "")
        act, count = "supersede", len(curation.curate(*visit.at, order).pages)
    return visit.go("/wiki/suggestions", did=act if count else "nothing", n=count * (count > 1))


def _shown(visit: PageRequest, version: int | None) -> wiki_rendering.RenderedPage:
    return queries.render(*visit.at, visit.given("path", "INDEX"), version, lambda path: visit.url("/wiki", path=path))


def _in_tree(visit: PageRequest, template: str, version: int | None, **values: object) -> Response:
    name = visit.given("path", "INDEX")
    shown, tree = queries.render_with_tree(*visit.at, name, version, lambda path: visit.url("/wiki", path=path))
    return visit.show(template, shown=shown, tree=tree, **values)


def _editor(visit: PageRequest, draft: writing.Draft, *, is_new: bool, error: InvalidInput | None = None) -> Response:
    """After a conflict it has the writer's own text, beside how that differs from the page as it now is."""
    lines = []
    hubs = queries.written_hubs(*visit.at) if is_new else []
    if error and error.code == "page_conflict":
        now = _shown(visit, None)
        lines = rendering.compared(now.source, draft.content)
        draft = draft._replace(expected_version=now.page.version)
    status = errors.status(error) if error else 200
    return visit.show("editor", status, draft=draft, is_new=is_new, hubs=hubs, error=error, lines=lines, types=PageType)
