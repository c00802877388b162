"""The retry policy for requests to other services: models, embedders and connectors."""

import random
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TypeVar

ATTEMPTS_MAX = 3
WAIT_SECONDS_MAX = 60.0  # if a service asks for a longer wait, the request fails instead
_DAY_SECONDS = 86_400.0
_T = TypeVar("_T")


class Retryable(Exception):
    """A failure that may pass, such as a rate limit. An error class inherits from this to be retried."""

    wait: float | None = None  # the seconds that the service asked for


def call(
    request: Callable[[], _T],
    *,
    attempts: int | None = None,
    sleep: Callable[[float], None] = time.sleep,
    may_retry: Callable[[], bool] = lambda: True,
) -> _T:
    """Call `request` until it raises no Retryable error. When the attempts run out, the last error is raised."""
    import tenacity  # here, so that hooks do not pay for the import

    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.wait if isinstance(error, Retryable) else None
        return backoff_seconds(state.attempt_number) if asked is None else asked

    def stop(state: tenacity.RetryCallState) -> bool:
        is_last = state.attempt_number >= (attempts or ATTEMPTS_MAX)
        return is_last or state.upcoming_sleep > WAIT_SECONDS_MAX or not may_retry()

    retry_if = tenacity.retry_if_exception_type(Retryable)
    return tenacity.Retrying(retry=retry_if, wait=wait, stop=stop, sleep=sleep, reraise=True)(request)


def backoff_seconds(attempt: int) -> float:
    """Up to a second after the first attempt, doubling each time. The jitter keeps clients from retrying together."""
    return 2.0 ** (attempt - 1) * random.uniform(0.5, 1.0)


def is_temporary(status: int) -> bool:
    """Whether an HTTP status is a time-out, a rate limit or a server's error."""
    return status in (408, 429) or status >= 500


def retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header gives, as a number or a date. None if it says neither."""
    given = (header or "").strip()
    with suppress(ValueError, OverflowError):
        is_number = given.replace(".", "", 1).isdecimal()
        seconds = float(given) if is_number else parsedate_to_datetime(given).timestamp() - time.time()
        return max(0.0, min(seconds, _DAY_SECONDS))
    return None
