"""Setting and lifting guards, from their tab of `/review`."""

from typing import Any

from rotulus.interfaces.web.actions import Done, action
from rotulus.interfaces.web.outcomes import Sentence
from rotulus.interfaces.web.request import PageRequest
from rotulus.project.guards import offers, service

TAB = "guards"


def tab_values(request: PageRequest) -> dict[str, Any]:
    proposed = offers.list_offers(request.engine, request.principal, request.project)
    return {"proposed": proposed, "set": service.list_guards(*request.at)}


@action("/review/guards")
def set_guard(request: PageRequest) -> Done:
    guard = offers.accept(request.engine, request.principal, request.project, request.seen_id(request.given("id")))
    patterns = ", ".join(f"`{pattern.text}`" for pattern in guard.patterns)
    return Done("/review", {"tab": TAB}, sentences=[Sentence(f"“{guard.rule}” is guarded: {patterns}.")])


@action("/review/guards/lift", version="version")
def lift_guard(request: PageRequest) -> Done:
    guard = service.remove(*request.at, request.given("id"), request.given("version"))
    return Done(
        "/review", {"tab": TAB}, sentences=[Sentence(f"The guard on “{guard.rule}” is lifted. The rule stays.")]
    )
