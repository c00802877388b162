"""`/history`: episodes by file or subject, each with its conversation and its commits."""

from starlette.responses import Response

from rotulus.core.values.errors import NotFound
from rotulus.interfaces.web.request import PageRequest, page
from rotulus.project.episodes import browse, why

EPISODES = 20


@page("/history")
def episodes(request: PageRequest) -> Response:
    at, subject = (request.engine, request.principal, request.project), request.given("q").strip()
    if not subject:
        offset = request.number("offset")
        rows = browse.latest(*at, EPISODES + 1, offset)
        return request.show("history", rows=rows, offset=offset, size=EPISODES, files=browse.busiest_files(*at))
    limit = request.number("limit", EPISODES)
    try:
        found, missing = why.history(*at, subject, limit), None
    except NotFound as error:
        found, missing = None, error
    return request.show("subject", found=found, missing=missing, limit=limit, limit_max=why.EPISODES_MAX)


@page("/history/{id}")
def episode(request: PageRequest) -> Response:
    opened = browse.open_episode(request.engine, request.principal, request.project, request.given("id"))
    return request.show("episode", **opened._asdict())


@page("/history/commits/{id}")
def commit(request: PageRequest) -> Response:
    found, its = browse.open_commit(request.engine, request.principal, request.project, request.given("id"))
    return request.show("commit", commit=found, episodes=its)
