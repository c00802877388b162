"""How long a service has asked to be left alone."""

import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

_DAY_SECONDS = 86_400.0


def retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header gives, as a number or a date. None if it says neither."""
    given = (header or "").strip()
    with suppress(ValueError, OverflowError):
        is_number = given.replace(".", "", 1).isdecimal()
        seconds = float(given) if is_number else parsedate_to_datetime(given).timestamp() - time.time()
        return max(0.0, min(seconds, _DAY_SECONDS))
    return None
