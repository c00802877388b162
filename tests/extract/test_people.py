import runpy
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rotulus.core.values.time import to_instant
from rotulus.people.extract import when

FRIDAY = to_instant(datetime(2026, 5, 8, 12, tzinfo=UTC))


def test_every_case_of_the_development_set_is_right():
    wrong = []
    bench = runpy.run_path(str(Path(__file__).parents[2] / "bench/people.py"))
    assert bench["measure"]("development", lambda *case: wrong.append(case))["cases"] > 100
    assert wrong == []


@pytest.mark.parametrize(
    ("said", "past", "meant"),
    [
        ("the day after tomorrow", False, "on 10 May 2026"),
        ("tomorrow morning", False, "on the morning of 9 May 2026"),
        ("on Friday", False, "on 15 May 2026"),
        ("next Friday", False, "on 15 May 2026"),
        ("on Monday", True, "on 4 May 2026"),
        ("Tuesday next week", False, "on 12 May 2026"),
        ("last weekend", True, "on the weekend of 2 May 2026"),
        ("in March", False, "in March 2027"),
        ("in March", True, "in March 2026"),
        ("last May", True, "in May 2025"),
        ("since January", False, "since January 2026"),
        ("by the 3rd", False, "by 3 June 2026"),
        ("a couple of months ago", True, "in March 2026"),
        ("next winter", False, "in the winter of 2026"),
        ("in two weeks", True, "in two weeks"),
        ("on 31 June", False, "on 31 June"),
        ("with April on Mondays", False, "with April on Mondays"),
    ],
)
def test_words_of_time_become_dates(said, past, meant):
    assert when.resolve(said, FRIDAY, past=past).text == meant
