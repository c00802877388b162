"""HTTP requests for connectors, with retries and respect for rate limits."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from rotulus.core.io import retry
from rotulus.core.io.web import Fetched
from rotulus.core.values.errors import SourceError, Unauthenticated, Unreachable
from rotulus.documents.connectors.providers import RateLimited, Reach, Tokens

ATTEMPTS_MAX = 6


class _Busy(retry.Retryable):
    def __init__(self, answer: Fetched) -> None:
        self.answer, self.wait = answer, retry.retry_after(answer.headers.get("retry-after"))
        reset = answer.headers.get("x-ratelimit-reset", "")
        if self.wait is None and answer.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            self.wait = retry.retry_after(str(max(0, int(reset[:12]) - int(time.time()))))


class FixedToken:
    def __init__(self, token: str) -> None:
        self._token = token

    def current(self) -> str:
        return self._token

    def renew(self) -> bool:
        return False


def request(
    reach: Reach,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    is_limited: Callable[[Fetched], bool] = lambda answer: False,
    attempts: int = ATTEMPTS_MAX,
) -> Fetched:
    """Send a GET, or a POST if there is a body, with retries. After a long Retry-After the next sync is put off."""

    def request() -> Fetched:
        reach.wait(0)
        answer = reach.fetcher.fetch(url, method="GET" if body is None else "POST", headers=headers, body=body)
        if retry.is_temporary(answer.status) or is_limited(answer):
            raise _Busy(answer)
        return answer

    try:
        return retry.call(request, attempts=attempts if reach.retries else 1, sleep=reach.wait)
    except _Busy as busy:
        if busy.answer.status != 429 and not is_limited(busy.answer):
            raise Unreachable(f"The service answered {busy.answer.status}.", hint="It will be asked again.") from None
        error = RateLimited("The service's rate limit is reached.", hint="The sync goes on when it allows.")
        error.seconds = retry.backoff_seconds(attempts) if busy.wait is None else busy.wait
        raise error from None


def authorized(reach: Reach, tokens: Tokens, url: str, headers: Mapping[str, str], **options: Any) -> Fetched:
    """A request with a bearer token. If that is refused, it is renewed and the request is sent once more."""

    def send() -> Fetched:
        return request(reach, url, headers={**headers, "Authorization": f"Bearer {tokens.current()}"}, **options)

    answer = send()
    return send() if answer.status == 401 and tokens.renew() else answer


def refused_token(reach: Reach, service: str) -> Unauthenticated:
    hint = "Sign in again." if reach.grant else "Give the connector a new one."
    return Unauthenticated(f"{service} does not accept the token.", hint=hint)


def as_json(answer: Fetched) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(answer.body), dict):
            return found
    if answer.status >= 400:
        return {}
    raise SourceError("The service's answer is not a JSON object.", hint="Check the connector's URL.")
