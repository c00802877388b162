"""`/`: what is known, what has changed lately, what waits, and whether all is well."""

from starlette.responses import Response

from rotulus.doors.web.visit import WORKSPACES_SHOWN_MAX, Visit, page
from rotulus.engine import embedding
from rotulus.engine.inspecting import browsing, doctor
from rotulus.engine.projects import Project
from rotulus.model.records import BELIEVED, RecordKind

_LEARNED, _RETIRED, _WORKSPACES = 7, 4, 8


@page("/")
def overview(visit: Visit) -> Response:
    engine, who, workspace = visit.at
    name = visit.given("find").casefold()
    named = [one for one in visit.workspaces if name in one.name.casefold()]
    listed = named[: WORKSPACES_SHOWN_MAX if name else _WORKSPACES]
    return visit.show(
        "home",
        learned=browsing.listed(*visit.at, browsing.Wanted(kind=RecordKind.FACT, states=BELIEVED), _LEARNED),
        retired=browsing.endings(*visit.at, _RETIRED),
        runs=browsing.runs(*visit.at),
        listed=[(one, browsing.counts(engine, who, one)) for one in listed],
        health=doctor.examine(engine, who, Project(workspace), doctor.QUICK) if who.operator else {},
        embeds=embedding.is_on(engine),
    )
