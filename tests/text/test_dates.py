from datetime import UTC, datetime

import pytest

from rotulus.core.text import dates
from rotulus.core.values.time import to_datetime, to_instant

NOW = to_instant(datetime(2026, 5, 20, 12, tzinfo=UTC))  # a Wednesday


def days(text, latest=NOW):
    found = dates.named(text, NOW, lambda: latest)
    if found is None:
        return None
    ends = (found.start, found.end)
    return tuple(None if end in (dates.EARLIEST, dates.LATEST) else str(to_datetime(end).date()) for end in ends)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("what broke last March?", "2026-03-01", "2026-03-31"),
        ("what broke last May?", "2025-05-01", "2025-05-31"),
        ("on 8 May 2023", "2023-05-08", "2023-05-08"),
        ("on May 8th, 2023", "2023-05-08", "2023-05-08"),
        ("at 2023-05-08", "2023-05-08", "2023-05-08"),
        ("in 2024", "2024-01-01", "2024-12-31"),
        ("winter 2024", "2024-12-01", "2025-02-28"),
        ("yesterday", "2026-05-19", "2026-05-19"),
        ("last week", "2026-05-11", "2026-05-17"),
        ("last Friday", "2026-05-15", "2026-05-15"),
        ("two months ago", "2026-03-01", "2026-03-31"),
        ("in the past 3 days", "2026-05-17", "2026-05-20"),
        ("before April 2026", None, "2026-03-31"),
        ("since April", "2026-04-01", None),
    ],
)
def test_a_phrase_names_its_days(text, first, last):
    assert days(text) == (first, last)


def test_a_date_with_no_year_is_counted_from_the_newest_record():
    assert days("in June", to_instant(datetime(2023, 10, 1, tzinfo=UTC))) == ("2023-06-01", "2023-06-30")


@pytest.mark.parametrize("text", ["it may fail", "port 2024", "logs/2023-05-08.txt", "march the troops", "on 31 June"])
def test_other_words_name_no_time(text):
    assert days(text) is None
