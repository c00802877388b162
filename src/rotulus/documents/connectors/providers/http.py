"""Asking a service over HTTP, at the pace that it allows."""

import json
import random
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from rotulus.core.io import retry_after
from rotulus.core.io.web import Fetched
from rotulus.core.values.errors import SourceError, Unreachable
from rotulus.documents.connectors.providers import RateLimited, Reach

ATTEMPTS_MAX = 6
WAIT_SECONDS_MAX = 60.0  # for a longer wait, the sync ends and the next is put off


def patiently(
    reach: Reach,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    is_limited: Callable[[Fetched], bool] = lambda answer: False,
    attempts: int = ATTEMPTS_MAX,
) -> Fetched:
    """A POST if it has a body. It waits as Retry-After says, or else twice as long each time."""
    for attempt in range(attempts):
        reach.wait(0)
        answer = reach.fetcher.fetch(url, method="GET" if body is None else "POST", headers=headers, body=body)
        limited = answer.status == 429 or is_limited(answer)
        if not limited and answer.status < 500 and answer.status != 408:
            return answer
        asked = retry_after.retry_after(answer.headers.get("retry-after"))
        seconds = 2**attempt * (1 + random.random()) / 2 if asked is None else asked
        if seconds > WAIT_SECONDS_MAX or attempt == attempts - 1:
            break
        reach.wait(seconds)
    if not limited:
        raise Unreachable(f"The service answered {answer.status}.", hint="It will be asked again.")
    error = RateLimited("The service's rate limit is reached.", hint="The sync goes on when it allows.")
    error.seconds = seconds
    raise error


def as_json(answer: Fetched) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(answer.body), dict):
            return found
    if answer.status >= 400:
        return {}
    raise SourceError("The service's answer is not a JSON object.", hint="Check the connector's URL.")
