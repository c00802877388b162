"""`/told`: what hooks told agents, and stopping a brief that did not help."""

from starlette.responses import Response

from rotulus.interfaces.web.actions import Done, action
from rotulus.interfaces.web.outcomes import Sentence
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.project.delivery import briefs, log

BRIEFS = 30


@page("/told")
def listed(request: PageRequest) -> Response:
    at = request.engine, request.principal, request.project
    offset, moment = request.number("offset"), request.given("moment")
    rows = briefs.stopped(*at)[offset:] if request.given("stopped") else briefs.told(*at, BRIEFS + 1, offset, moment)
    return request.show("told", rows=rows, offset=offset, size=BRIEFS, moments=briefs.MOMENTS, days=log.KEPT_DAYS)


@action("/told", unversioned="It sets one switch as its button says, and the other button sets it back.")
def stop(request: PageRequest) -> Done:
    key, is_stopped = request.given("key"), request.given("do") == "stop"
    brief = briefs.set_stopped(request.engine, request.principal, request.project, key, is_stopped=is_stopped)
    place = {name: request.given(name) for name in ("moment", "stopped", "offset")}
    return Done(f"/told#brief-{request.number('at')}", place, sentences=[Sentence(briefs.standing(brief))])
