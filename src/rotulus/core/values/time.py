"""Instants: whole microseconds since 1970 in UTC, which sort, store and hash the same everywhere."""

import time
from datetime import UTC, datetime, timedelta

from rotulus.core.values.errors import InvalidInput

Instant = int

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> Instant:
    return time.time_ns() // 1000


def to_instant(moment: datetime) -> Instant:
    """A time with no zone is taken as UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def optional_instant(moment: datetime | None) -> Instant | None:
    return None if moment is None else to_instant(moment)


def is_instant(value: int) -> bool:
    """Whether the value is in the years 2 to 9998, so that adding or subtracting a year cannot overflow."""
    return -62_104_060_800 * SECOND <= value < 253_370_764_800 * SECOND


def to_datetime(instant: Instant) -> datetime:
    return _EPOCH + timedelta(microseconds=instant)


def iso(instant: Instant) -> str:
    return to_datetime(instant).isoformat(timespec="seconds").replace("+00:00", "Z")


def parse_instant(text: str) -> Instant:
    """Read an ISO 8601 time. A bare date stands for the end of that day."""
    text = text.strip()
    try:
        instant = to_instant(datetime.fromisoformat(text))
    except ValueError:
        raise InvalidInput(f"{text!r} is not a date.", hint="Write 2026-03-02 or 2026-03-02T10:00:00Z.") from None
    return instant + DAY - 1 if len(text) <= len("2026-03-02") else instant
