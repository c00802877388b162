"""The time that an English question names: "last March", "on 8 May 2023", "since two weeks ago". Days are UTC's."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from rotulus.core.text import date_words
from rotulus.core.text.date_words import (
    ANY_WEEKDAY,
    COUNT,
    DAY,
    MONTH,
    SEASON,
    SEASONS,
    SHORT_MONTHS,
    UNIT,
    UNIT_DAYS,
    WEEKDAYS,
    YEAR,
)
from rotulus.core.values.time import Instant, to_datetime, to_instant

EARLIEST, LATEST = -(1 << 62), 1 << 62

_MONTH = rf"{MONTH}\.?"
_AFTER_PREPOSITION = (
    r"(?:(?<=\bin )|(?<=during )|(?<=since )|(?<=before )|(?<=after )|(?<=until )|(?<=\bof )|(?<=early )|(?<=late ))"
)
# A question with none of these words names no time, and is spared compiling the patterns.
_CUES = (*SHORT_MONTHS, *SEASONS, *UNIT_DAYS, "night", "19", "20")


class Days(NamedTuple):
    first: date
    after: date  # the day after the last


class Named(NamedTuple):
    start: Instant
    end: Instant  # part of it
    words: tuple[int, int]  # where the text names it


def named(text: str, now: Instant, latest: Callable[[], Instant]) -> Named | None:
    """Phrases such as "last week" count from `now`. A date with no year is the last such one up to `latest()`."""
    lower = "".join(letter.lower()[0] for letter in text)
    if not any(cue in lower for cue in _CUES):
        return None
    for pattern, read in _PATTERNS:
        if found := re.search(rf"(?<![\w/.-]){pattern}(?![/_-]?\w)", lower):
            parts = {name: value for name, value in found.groupdict().items() if value}
            open_year = parts.keys() & {"month", "season"} and not parts.keys() & {"year", "which"}
            try:
                days = read(parts, to_datetime(min(now, latest()) if open_year else now).date())
                return _qualified(lower, found.span(), days)
            except (ValueError, OverflowError):  # such as 31 June
                continue
    return None


def _qualified(text: str, words: tuple[int, int], days: Days) -> Named:
    lead = re.search(
        r"\b(?:(?P<part>early|late|mid|(?:beginning|start|middle|end|(?:first|second|last) week(?:end)?) of)"
        r"|(?P<step>(?:day|week|weekend|month)s? (?:before|after))|(?P<side>before|after|since|until))[ -]$",
        re.sub(r"the $", "", text[: words[0]]),
    )
    side, (first, after) = lead and lead["side"], days
    if lead and (part := lead["part"]):
        third = timedelta((after - first).days // 3)
        place = 0 if part.startswith(("early", "b", "st", "f")) else 1 if part.startswith(("m", "se")) else 2
        first, after = first + third * place, after - third * (2 - place)
    elif lead and (step := lead["step"]):  # what happened then is told of on the day that is named
        reach = timedelta(31 if step.startswith("month") else 7)
        first, after = (first - reach, after) if step.endswith("before") else (first, after + reach)
    start, end = _instant(first), _instant(after) - 1
    sides = {"before": (EARLIEST, start - 1), "until": (EARLIEST, end), "after": (end + 1, LATEST)}
    start, end = (sides | {"since": (start, LATEST)}).get(side or "", (start, end))
    return Named(start, end, (lead.start() if lead else words[0], words[1]))


def _calendar(parts: dict[str, str], today: date) -> Days:
    months = 3 if "season" in parts else 1 if "month" in parts else 12
    month = SEASONS.get(parts.get("season", "")) or date_words.month_number(parts.get("month", "1"))

    def in_year(year: int) -> Days:
        if "day" in parts:
            return _days(date(year, month, int(parts["day"])), 1)
        return Days(date(year, month, 1), _months_on(date(year, month, 1), months))

    if "year" in parts or parts.get("which") == "this":
        return in_year(int(parts.get("year", today.year)))
    years = (in_year(today.year - back) for back in range(3))
    return next(days for days in years if (days.after if "which" in parts else days.first) <= today)


def _unit(parts: dict[str, str], today: date) -> Days:
    """The calendar's week, month or year that is so many back."""
    unit = parts["unit"]
    back = _count(parts) if "count" in parts else int(parts["which"] == "last")
    if unit == "day":
        return _days(today - timedelta(back), 1)
    if unit == "week":
        return _days(today - timedelta(today.weekday() + 7 * back), 7)
    months = 1 if unit == "month" else 12
    first = _months_on(date(today.year, today.month if months == 1 else 1, 1), -back * months)
    return Days(first, _months_on(first, months))


def _recent(parts: dict[str, str], today: date) -> Days:
    return Days(today - timedelta(_count(parts) * UNIT_DAYS[parts["unit"]]), today + timedelta(1))


def _near_day(parts: dict[str, str], today: date) -> Days:
    name = parts["name"]
    if name in ("today", "yesterday", "night"):
        return _days(today - timedelta(name != "today"), 1)
    weekday = 5 if name == "weekend" else WEEKDAYS.index(name)
    return _days(today - timedelta((today.weekday() - weekday) % 7 or 7), 2 if name == "weekend" else 1)


def _count(parts: dict[str, str]) -> int:
    return date_words.count(parts.get("count", "1"))


def _days(first: date, count: int) -> Days:
    return Days(first, first + timedelta(count))


def _months_on(first: date, months: int) -> date:
    year, month = divmod(first.year * 12 + first.month - 1 + months, 12)
    return date(year, month + 1, 1)


def _instant(day: date) -> Instant:
    return to_instant(datetime(day.year, day.month, day.day, tzinfo=UTC))


_PATTERNS: tuple[tuple[str, Callable[[dict[str, str], date], Days]], ...] = (
    (rf"{YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?", _calendar),
    (rf"{DAY} (?:of )?{_MONTH}(?:,? ?{YEAR})?", _calendar),
    (rf"{_MONTH} (?:the )?{DAY}(?:,? ?{YEAR})?", _calendar),
    (rf"(?:{_MONTH}|{SEASON}),? (?:of )?{YEAR}", _calendar),
    (rf"(?P<which>last|this) (?:(?<=last )|(?!may ))(?:{_MONTH}|{SEASON})", _calendar),
    (rf"{_AFTER_PREPOSITION}(?:{_MONTH}|{YEAR}|the {SEASON})", _calendar),
    (rf"(?:past|(?<=the )last) (?:{COUNT} )?{UNIT}(?! of)", _recent),
    (rf"last {COUNT} {UNIT}", _recent),
    (rf"{COUNT} {UNIT} ago", _unit),
    (rf"last (?P<name>night|weekend|{ANY_WEEKDAY})", _near_day),
    (r"(?P<which>last|this) (?P<unit>week|month|year)(?! of)", _unit),
    (r"(?P<name>yesterday|today)", _near_day),
)
