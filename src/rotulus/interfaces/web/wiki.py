"""`/wiki`: the tree, a page with its backlinks and versions, editing, and curation's suggestions."""

from collections.abc import Sequence

from starlette.responses import Response

from rotulus.core.values.errors import InvalidInput, NotFound, Refused, RotulusError
from rotulus.core.values.pages import PageType
from rotulus.facts import browse
from rotulus.interfaces.http import errors
from rotulus.interfaces.web import rendering
from rotulus.interfaces.web.actions import Done, action
from rotulus.interfaces.web.outcomes import Sentence
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.wiki import curation, dream, queries, writing
from rotulus.wiki import rendering as wiki_rendering

_SUGGESTIONS = 20
_REASON = "On the wiki's page."


@page("/wiki")
def read(request: PageRequest) -> Response:
    if version := request.number("version"):
        return _in_tree(request, "wiki", version)
    try:
        return _in_tree(request, "wiki", None)
    except NotFound:
        return request.show("missing", 404, path=request.given("path"))


@page("/wiki/versions")
def versions(request: PageRequest) -> Response:
    old, new = (request.number(name) if request.given(name) else None for name in ("from", "to"))
    found = queries.compare(*request.at, request.given("path", "INDEX"), old, new)
    lines = rendering.compared(found.old_text, found.new_text)
    return _in_tree(request, "versions", None, versions=found.versions[::-1], old=found.old, new=found.new, lines=lines)


@page("/wiki/edit")
def edit(request: PageRequest) -> Response:
    """With `version`, it starts from all that the page was then."""
    draft = writing.Draft(request.given("new"), "", hub=request.given("hub", "INDEX"), expected_version=0)
    if request.given("path"):
        now, then = (_shown(request, version) for version in (None, request.number("version") or None))
        draft = writing.Draft(now.page.path, then.source, then.page.title, expected_version=now.page.version)
        if then.page.version != now.page.version:
            draft = draft._replace(description=then.page.description, type=PageType(then.page.page_type))
    return _editor(request, draft, is_new=not request.given("path"))


@action("/wiki/edit", version="expected")
def save(request: PageRequest) -> Done | Response:
    draft = writing.Draft(
        request.given("path"), request.given("content"), request.given("title"), request.given("description"),
        request.choice("type", PageType), request.given("hub"),
        expected_version=request.number("expected"), resolves=request.given("resolves"),
    )  # fmt: skip
    request.for_writing()
    try:
        saved = writing.write(*request.at, draft).page
    except (InvalidInput, Refused) as error:
        if request.principal.read_only:
            raise
        return _editor_after(request, draft, error)
    request.site.maintenance.embed_soon(request.principal, request.workspace)
    result = "is unchanged, at" if saved.version == draft.expected_version else "is now at"
    said = Sentence(f"“{saved.title}” {result} version {saved.version}.")
    return Done("/wiki", {"path": saved.path}, sentences=[said])


@page("/wiki/delete")
def confirm_deletion(request: PageRequest) -> Response:
    shown = _shown(request, None)
    return request.show("delete_page", shown=shown, row=browse.get(*request.at, shown.page.id))


@action("/wiki/delete", is_final=True)
def delete(request: PageRequest) -> Done:
    page_id = request.seen_id(request.given("id"))
    path = browse.get(*request.at, page_id).what
    deleted = curation.curate(*request.at, curation.Order("delete", _REASON, page_id)).deleted
    return Done("/wiki", sentences=[Sentence(f"Erased “{path}”, with all its versions.") for _ in deleted])


@page("/wiki/suggestions")
def suggestions(request: PageRequest) -> Response:
    found = queries.curation_candidates(*request.at, "all", _SUGGESTIONS)
    ids = [page_id for one in found["duplicates"].items for page_id in (one.page_id, one.other_page_id) if page_id]
    pages, last_run = browse.among(*request.at, ids), dream.last_run(*request.at)
    return request.show("suggestions", found=found, pages=pages, last_run=last_run)


@action("/wiki/suggestions")
def supersede(request: PageRequest) -> Done:
    old, new = (request.seen_id(request.given(name)) for name in ("id", "other"))
    curation.curate(*request.at, curation.Order("supersede", _REASON, old, other=new))
    return Done("/wiki/suggestions", records=[old])


@action("/wiki/repairs", unversioned="It works out the repairs in its transaction, and they lose nothing.")
def repair(request: PageRequest) -> Done:
    return _repaired(dream.run(*request.at, preview=False, with_model=False).repairs)


@action("/wiki/repairs/undo", version="run")
def undo_repairs(request: PageRequest) -> Done:
    run = request.given("run")
    return _repaired(dream.undo(*request.at, expected_run=int(run) if run.isdecimal() and len(run) < 20 else -1))


def _repaired(repairs: tuple[dream.Repair, ...]) -> Done:
    sentences = [Sentence(f"{one.path}: {one.what}.") for one in repairs]
    return Done("/wiki/suggestions", sentences=sentences or [Sentence("No page needed a repair.")])


def _shown(request: PageRequest, version: int | None) -> wiki_rendering.RenderedPage:
    return queries.render(
        *request.at, request.given("path", "INDEX"), version, lambda path: request.url("/wiki", path=path)
    )


def _in_tree(request: PageRequest, template: str, version: int | None, **values: object) -> Response:
    name = request.given("path", "INDEX")
    shown, tree = queries.render_with_tree(*request.at, name, version, lambda path: request.url("/wiki", path=path))
    return request.show(template, shown=shown, tree=tree, **values)


def _editor_after(request: PageRequest, draft: writing.Draft, error: RotulusError) -> Response:
    """The editor with the writer's own text. After a conflict, it also shows how that differs from the page."""
    if conflict_id := error.details.get("conflict_id"):
        draft = draft._replace(resolves=str(conflict_id))
    if request.given("is_new"):
        return _editor(request, draft, is_new=True, error=error)
    try:
        now = _shown(request, None)
    except NotFound:
        gone = NotFound("This page was deleted meanwhile.", hint="Your text is below. Saving makes it a new page.")
        return _editor(request, draft._replace(expected_version=0), is_new=True, error=gone)
    if error.code != "page_conflict":
        return _editor(request, draft, is_new=False, error=error)
    lines = rendering.compared(f"Title: {now.page.title}\n\n{now.source}", f"Title: {draft.title}\n\n{draft.content}")
    draft = draft._replace(expected_version=now.page.version)
    return _editor(request, draft, is_new=False, error=error, lines=lines)


def _editor(
    request: PageRequest,
    draft: writing.Draft,
    *,
    is_new: bool,
    error: RotulusError | None = None,
    lines: Sequence[tuple[str, str]] = (),
) -> Response:
    now = None if is_new else queries.render(*request.at, draft.path, None, str)
    hubs = [hub for hub in queries.written_hubs(*request.at) if hub.path != draft.path]
    status = errors.status(error) if error else 200
    return request.show(
        "editor", status, draft=draft, is_new=is_new, now=now, hubs=hubs, error=error, lines=lines, types=PageType
    )
