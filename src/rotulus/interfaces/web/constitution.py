"""`/constitution`: the block with its evidence, how it changed between runs, and regenerating it."""

from starlette.responses import JSONResponse, Response

from rotulus.facts import browse
from rotulus.facts import service as facts
from rotulus.interfaces.web import rendering
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.project.context import diff, publish

_CHANGES_SHOWN_MAX = 100


@page("/constitution")
def block(visit: PageRequest) -> Response:
    lines = publish.lines_with_fact_ids(visit.engine, visit.principal, visit.project)
    return visit.show(
        "constitution",
        lines=lines,
        size=len("\n".join(line for line, _ in lines).encode()),
        facts=facts.by_id(*visit.at, [id for _, ids in lines for id in ids]),
        progress=visit.site.regenerations.latest(visit.principal, visit.workspace),
    )


@page("/constitution/changes")
def changes(visit: PageRequest) -> Response:
    runs = browse.runs(*visit.at)
    since, until = visit.number("from", max(len(runs) - 1, 0)), visit.number("to", len(runs) + 1)
    since, until = sorted((since, until))
    end = diff.AfterRun(until) if until <= len(runs) else None
    found = diff.between(visit.engine, visit.principal, visit.project, diff.AfterRun(min(since, len(runs))), end)
    lines = list(rendering.marked(found.block))
    return visit.show("changes", runs=runs, since=since, until=until, found=found, lines=lines, most=_CHANGES_SHOWN_MAX)


@page("/constitution/regenerate", "POST")
def regenerate(visit: PageRequest) -> Response:
    visit.site.regenerations.start(visit.principal, visit.for_writing())
    return visit.go("/constitution", ran=1)


@page("/constitution/progress")
def progress(visit: PageRequest) -> Response:
    found = visit.site.regenerations.latest(visit.principal, visit.workspace)
    fields = ("running", "task", "done", "total")
    return JSONResponse({name: getattr(found, name) for name in fields} if found else {"running": False})
