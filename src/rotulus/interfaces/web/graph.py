"""`/graph`: an overview of the workspace, or the neighbourhood of one thing."""

from starlette.responses import Response

from rotulus.core.values.claims import FactKind
from rotulus.facts import graph
from rotulus.facts import service as facts
from rotulus.interfaces.web import graph_layout
from rotulus.interfaces.web.request import PageRequest, page


@page("/graph")
def picture(visit: PageRequest) -> Response:
    name, kind, fact_id = visit.given("q").strip(), visit.choice("kind", FactKind), visit.given("fact")
    if name or kind:
        found = graph.around(*visit.at, name, kind)
        drawn = graph_layout.neighbourhood(found, name, kind)
    else:
        drawn = graph_layout.overview(found := graph.overview(*visit.at))
    return visit.show("graph", found=found, drawn=drawn, fact=facts.why(*visit.at, fact_id) if fact_id else None)


@page("/graph/facts/{id}")
def panel(visit: PageRequest) -> Response:
    return visit.show("panel", fact=facts.why(*visit.at, visit.given("id")))
