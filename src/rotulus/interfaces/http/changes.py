"""The route on which a replica waits to hear of changes. It holds no thread while it waits."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from anyio import sleep, to_thread
from fastapi import FastAPI, Query, Request

from rotulus.core.server_client import PREFIX
from rotulus.interfaces.api.target import Local
from rotulus.interfaces.http.errors import Failure
from rotulus.sync import server

WAIT_SECONDS_MAX = 20
_LOOK_SECONDS = 0.25


@dataclass(frozen=True, kw_only=True)
class News:
    news: bool


def add_to(app: FastAPI, target_for: Callable[[Request], Local]) -> None:
    @app.get(f"{PREFIX}/sync/news", operation_id="wait_for_events", responses={"4XX": {"model": Failure}})
    async def wait_for_events(
        request: Request,
        workspace: str | None = None,
        after: str = "",
        access: str = "",
        personal: bool = False,
        seconds: Annotated[float, Query(ge=0, le=WAIT_SECONDS_MAX)] = 0,
    ) -> News:
        """Answers as soon as a pull would bring something, or after `seconds`."""
        target, deadline, seen = target_for(request), time.monotonic() + seconds, -1
        asked = (target.engine, target.principal, await to_thread.run_sync(lambda: target.workspace))
        while True:
            if (changes := await to_thread.run_sync(server.changes, *asked)) != seen:
                seen = changes
                if await to_thread.run_sync(server.has_news, *asked, after, access, personal):
                    return News(news=True)
            if time.monotonic() >= deadline or target.engine.stopping.is_set() or await request.is_disconnected():
                return News(news=False)
            await sleep(_LOOK_SECONDS)
