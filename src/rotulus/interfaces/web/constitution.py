"""`/constitution`: the block with its evidence, how it changed between runs, and regenerating it."""

from starlette.responses import JSONResponse, Response

from rotulus.facts import browse
from rotulus.facts import service as facts
from rotulus.interfaces.web import rendering
from rotulus.interfaces.web.actions import Done, action
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.project.context import diff, on_disk, publish

_CHANGES_SHOWN_MAX = 100


@page("/constitution")
def block(request: PageRequest) -> Response:
    """The file itself. Where there is none to show, what its block would be."""
    file = on_disk.read(request.engine, request.principal, request.project)
    if file and file.data is not None:
        lines = file.lines
    else:
        lines = publish.lines_with_fact_ids(request.engine, request.principal, request.project)
    return request.show(
        "constitution",
        file=file,
        lines=lines,
        facts=facts.by_id(*request.at, [id for _, ids in lines for id in ids], request.project.root),
        progress=request.site.regenerations.latest(request.principal, request.workspace),
    )


@page("/constitution/changes")
def changes(request: PageRequest) -> Response:
    runs = browse.runs(*request.at)
    since, until = request.number("from", max(len(runs) - 1, 0)), request.number("to", len(runs) + 1)
    since, until = sorted((since, until))
    end = diff.AfterRun(until) if until <= len(runs) else None
    found = diff.between(request.engine, request.principal, request.project, diff.AfterRun(min(since, len(runs))), end)
    lines = list(rendering.marked(found.block))
    return request.show(
        "changes", runs=runs, since=since, until=until, found=found, lines=lines, most=_CHANGES_SHOWN_MAX
    )


@action("/constitution/regenerate", unversioned="It reads the sources as they are now.")
def regenerate(request: PageRequest) -> Done:
    request.site.regenerations.start(request.principal, request.for_writing())
    return Done("/constitution", {"ran": 1})


@page("/constitution/progress")
def progress(request: PageRequest) -> Response:
    found = request.site.regenerations.latest(request.principal, request.workspace)
    fields = ("running", "task", "done", "total")
    return JSONResponse({name: getattr(found, name) for name in fields} if found else {"running": False})
