"""`/graph`: an overview of the workspace, or the neighbourhood of one thing."""

from starlette.responses import Response

from rotulus.core.values.claims import FactKind
from rotulus.facts import graph
from rotulus.facts import service as facts
from rotulus.interfaces.web import graph_layout
from rotulus.interfaces.web.request import PageRequest, page


@page("/graph")
def picture(request: PageRequest) -> Response:
    name, kind, fact_id = request.given("q").strip(), request.choice("kind", FactKind), request.given("fact")
    offset = request.number("offset")
    if name or kind:
        found = graph.around(*request.at, name, kind, offset)
        drawn = graph_layout.neighbourhood(found, found.thing.name if found.thing else name, kind)
    else:
        drawn = graph_layout.overview(found := graph.overview(*request.at))
    fact = facts.why(*request.at, fact_id) if fact_id else None
    return request.show("graph", found=found, drawn=drawn, fact=fact, offset=offset, size=graph.NEIGHBOURS_MAX)


@page("/graph/facts/{id}")
def panel(request: PageRequest) -> Response:
    return request.show("panel", fact=facts.why(*request.at, request.given("id")))
