"""`/`: what is known, what has changed lately, what waits, and whether all is well."""

from starlette.responses import Response

from rotulus import doctor
from rotulus.core.values.records import BELIEVED, RecordKind
from rotulus.core.workspaces import Project
from rotulus.facts import browse
from rotulus.interfaces.web.request import WORKSPACES_SHOWN_MAX, PageRequest, page
from rotulus.search import embedding

_LEARNED, _RETIRED, _WORKSPACES = 7, 4, 8


@page("/")
def overview(request: PageRequest) -> Response:
    engine, who, workspace = request.at
    name = request.given("find").casefold()
    named = [one for one in request.workspaces if name in one.name.casefold()]
    listed = named[: WORKSPACES_SHOWN_MAX if name else _WORKSPACES]
    return request.show(
        "home",
        learned=browse.list_records(*request.at, browse.Wanted(kind=RecordKind.FACT, states=BELIEVED), _LEARNED),
        retired=browse.endings(*request.at, _RETIRED),
        runs=browse.runs(*request.at),
        listed=[(one, browse.counts(engine, who, one)) for one in listed],
        health=doctor.examine(engine, who, Project(workspace), doctor.QUICK) if who.operator else {},
        embeds=embedding.is_on(engine),
    )
