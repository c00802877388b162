"""`/graph`: an overview of the workspace, or the neighbourhood of one thing."""

from starlette.responses import Response

from rotulus.doors.web import drawing
from rotulus.doors.web.visit import Visit, page
from rotulus.engine import facts
from rotulus.engine.inspecting import graph
from rotulus.model.claims import FactKind


@page("/graph")
def picture(visit: Visit) -> Response:
    name, kind, fact_id = visit.given("q").strip(), visit.choice("kind", FactKind), visit.given("fact")
    if name or kind:
        found = graph.around(*visit.at, name, kind)
        drawn = drawing.neighbourhood(found, name, kind)
    else:
        drawn = drawing.overview(found := graph.overview(*visit.at))
    return visit.show("graph", found=found, drawn=drawn, fact=facts.why(*visit.at, fact_id) if fact_id else None)


@page("/graph/facts/{id}")
def panel(visit: Visit) -> Response:
    return visit.show("panel", fact=facts.why(*visit.at, visit.given("id")))
