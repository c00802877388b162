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
def read(request: PageRequest) -> Response:
    return _in_tree(request, "wiki", request.number("version") or None)


@page("/wiki/versions")
def versions(request: PageRequest) -> Response:
    old, new = (request.number(name) if request.given(name) else None for name in ("from", "to"))
    found = queries.compare(*request.at, request.given("path", "INDEX"), old, new)
    lines = rendering.compared(found.old_text, found.new_text)
    return _in_tree(request, "versions", None, versions=found.versions[::-1], old=found.old, new=found.new, lines=lines)


@page("/wiki/edit")
def edit(request: PageRequest) -> Response:
    draft = writing.Draft("", "", hub=request.given("hub", "INDEX"), expected_version=0)
    if request.given("path"):
        now, then = (_shown(request, version) for version in (None, request.number("version") or None))
        draft = writing.Draft(now.page.path, then.source, then.page.title, expected_version=now.page.version)
    return _editor(request, draft, is_new=not draft.path)


@page("/wiki/edit", "POST")
def save(request: PageRequest) -> Response:
    is_new, kind = bool(request.given("new")), request.choice("type", PageType)
    draft = writing.Draft(
        request.given("path"), request.given("content"), request.given("title"), type=kind, hub=request.given("hub"),
        expected_version=request.number("expected"),
    )  # fmt: skip
    request.for_writing()
    try:
        written = writing.write(*request.at, draft)
    except InvalidInput as error:
        return _editor(request, draft, is_new=is_new, error=error)
    request.site.maintenance.embed_soon(request.principal, request.workspace)
    return request.go("/wiki", path=written.page.path, did="save")


@page("/wiki/suggestions")
def suggestions(request: PageRequest) -> Response:
    found = queries.curation_candidates(*request.at, "all", _SUGGESTIONS)
    return request.show("suggestions", found=found)


@page("/wiki/suggestions", "POST")
def curate(request: PageRequest) -> Response:
    if (act := request.given("do")) == "repair":
        count = len(dream.run(*request.at, preview=False).repairs)
    elif act == "unrepair":
        count = len(dream.undo(*request.at))
    else:
        order = curation.Order("supersede", _REASON, request.given("id"), (), "", request.given("other"), "", "", "")
        act, count = "supersede", len(curation.curate(*request.at, order).pages)
    return request.go("/wiki/suggestions", did=act if count else "nothing", n=count if count > 1 else 0)


def _shown(request: PageRequest, version: int | None) -> wiki_rendering.RenderedPage:
    return queries.render(
        *request.at, request.given("path", "INDEX"), version, lambda path: request.url("/wiki", path=path)
    )


def _in_tree(request: PageRequest, template: str, version: int | None, **values: object) -> Response:
    name = request.given("path", "INDEX")
    shown, tree = queries.render_with_tree(*request.at, name, version, lambda path: request.url("/wiki", path=path))
    return request.show(template, shown=shown, tree=tree, **values)


def _editor(request: PageRequest, draft: writing.Draft, *, is_new: bool, error: InvalidInput | None = None) -> Response:
    """After a conflict it has the writer's own text, beside how that differs from the page as it now is."""
    lines = []
    hubs = queries.written_hubs(*request.at) if is_new else []
    if error and error.code == "page_conflict":
        now = _shown(request, None)
        lines = rendering.compared(now.source, draft.content)
        draft = draft._replace(expected_version=now.page.version)
    status = errors.status(error) if error else 200
    return request.show(
        "editor", status, draft=draft, is_new=is_new, hubs=hubs, error=error, lines=lines, types=PageType
    )
