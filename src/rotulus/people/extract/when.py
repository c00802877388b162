"""Words of time in a statement, turned into dates that stay true: "tomorrow" into "on 9 May 2026"."""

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
    MONTHS,
    SEASON,
    SEASONS,
    SHORT_MONTHS,
    UNIT,
    WEEKDAYS,
    YEAR,
)
from rotulus.core.values.time import HOUR, Instant, to_datetime, to_instant

_WESTMOST = 12 * HOUR  # a day is over everywhere this long after it is in UTC

_SPAN = f"{COUNT} {UNIT}"
_WHICH = r"(?P<which>last|next|this coming|this past|this|coming)"
_LEAD = r"(?:(?P<lead>on|in|by|until|till|since|from|for|to|before|after|through|starting|during|of) )?"
_CUE = re.compile(
    rf"\d|day|night|week|month|year|morrow|morning|noon|evening|\b(?:{'|'.join([*SEASONS, *SHORT_MONTHS])})"
)
_NAMING = re.compile(r"\b(?:goes by|named|(?:be|is|dog|cat) called|name is)$")


class Days(NamedTuple):
    first: date
    after: date  # the day after the last
    name: str  # with its preposition


class Dated(NamedTuple):
    text: str  # with dates in place of the words of time
    rest: str  # without them
    days: Days | None = None  # the last that it names
    since: bool = False  # they are when something began

    @property
    def over_at(self) -> Instant | None:
        if self.days is None or self.since:
            return None
        return to_instant(datetime.combine(self.days.after, datetime.min.time(), UTC)) + _WESTMOST


class _Context(NamedTuple):
    today: date
    past: bool  # the statement's tense, which tells which Friday or June is meant


def resolve(text: str, at: Instant, *, past: bool) -> Dated:
    """`at` is the time on the speaker's clock: when it was said, plus their offset from UTC."""
    if not _CUE.search(text.lower()):
        return Dated(text, text)
    today, found = day_of(at), list[tuple[int, int, str, Days]]()
    for pattern, read in _PATTERNS:
        for match in pattern.finditer(text):
            parts = {name: value.lower() for name, value in match.groupdict().items() if value}
            if any(start < match.end() and match.start() < end for start, end, _, _ in found):
                continue
            if _is_a_name(text, match):
                continue
            try:
                days = read(parts, _Context(today, past or parts.get("lead") == "since"))
            except (ValueError, OverflowError):  # such as 31 June
                continue
            if days:
                found.append((*match.span(), parts.get("lead", ""), days))
    dated = rest = text
    for start, end, lead, days in sorted(found, reverse=True):
        name = days.name if lead in ("", "on", "in") else f"{lead} {days.name.partition(' ')[2]}"
        dated, rest = dated[:start] + name + dated[end:], rest[:start] + rest[end:]
    last = max(found, key=lambda item: item[3].after, default=None)
    return Dated(dated, " ".join(rest.split()), last and last[3], bool(last and last[2] in ("since", "starting")))


def day_of(local_time: Instant) -> date:
    return to_datetime(local_time).date()


def _is_a_name(text: str, match: re.Match[str]) -> bool:
    """People, pets and firms are called April or Friday too."""
    before, after = text[: match.end()].rpartition(" ")[0], text[match.end() :]
    is_bare = not match["lead"] and " " not in match[0] and match[0][0].isupper()
    return bool(_NAMING.search(before) or (is_bare and re.match(r" [A-Z][a-z]", after)))


def _written(day: date) -> str:
    return f"{day.day} {MONTHS[day.month - 1].title()} {day.year}"


def _day(day: date, part: str = "") -> Days:
    return Days(day, day + timedelta(1), f"on the {part} of {_written(day)}" if part else f"on {_written(day)}")


def _month(year: int, month: int) -> Days:
    year, index = divmod(year * 12 + month - 1, 12)
    first = date(year, index + 1, 1)
    return Days(first, (first + timedelta(31)).replace(day=1), f"in {MONTHS[index].title()} {year}")


def _unit(today: date, unit: str, steps: int) -> Days:
    """The calendar's day, week, weekend, month or year that is so many on."""
    if unit == "day":
        return _day(today + timedelta(steps))
    if unit == "month":
        return _month(today.year, today.month + steps)
    if unit == "year":
        return Days(date(today.year + steps, 1, 1), date(today.year + steps + 1, 1, 1), f"in {today.year + steps}")
    monday = today + timedelta(7 * steps - today.weekday())
    if unit == "week":
        return Days(monday, monday + timedelta(7), f"in the week of {_written(monday)}")
    return Days(monday + timedelta(5), monday + timedelta(7), f"on the weekend of {_written(monday + timedelta(5))}")


def _looks_back(parts: dict[str, str], context: _Context) -> bool:
    which = parts.get("which", "this")
    return which in ("last", "this past") or (which == "this" and context.past)


def _nearest(options: list[Days], parts: dict[str, str], context: _Context) -> Days:
    """Of the same time in three years, oldest first, the one that is meant."""
    today, strictly = context.today, parts.get("which") in ("last", "next")
    if _looks_back(parts, context):
        return [days for days in options if (days.after if strictly else days.first) <= today][-1]
    return next(days for days in options if (days.first if strictly else days.after) > today)


def _calendar(parts: dict[str, str], context: _Context) -> Days | None:
    month = date_words.month_number(parts["month"])
    if not parts.keys() & {"day", "year", "which"} and parts.get("lead", "to") in ("to", "for", "of"):
        return None  # it may be someone's name
    years = [int(parts["year"])] if "year" in parts else range(context.today.year - 2, context.today.year + 2)
    options = [_day(date(year, month, int(parts["day"]))) if "day" in parts else _month(year, month) for year in years]
    return options[0] if "year" in parts else _nearest(options, parts, context)


def _season(parts: dict[str, str], context: _Context) -> Days:
    name, month = parts["season"], SEASONS[parts["season"]]
    years = range(context.today.year - 2, context.today.year + 2)
    options = [Days(date(y, month, 1), _month(y, month + 2).after, f"in the {name} of {y}") for y in years]
    return _nearest(options, parts, context)


def _weekday(parts: dict[str, str], context: _Context) -> Days:
    ahead = (WEEKDAYS.index(parts["name"]) - context.today.weekday()) % 7
    if "week" in parts:
        monday = _unit(context.today, "week", {"last": -1, "this": 0, "next": 1}[parts["week"]]).first
        return _day(monday + timedelta(WEEKDAYS.index(parts["name"])))
    if _looks_back(parts, context):
        return _day(context.today + timedelta(ahead - 7))
    return _day(context.today + timedelta(ahead or 7 * (parts.get("which") != "this")))


def _near(parts: dict[str, str], context: _Context) -> Days:
    name = parts["name"]
    steps = {"tomorrow": 1, "yesterday": -1, "last night": -1}.get(name, 0)
    steps = 2 if "after" in name else -2 if "before" in name else steps
    return _day(context.today + timedelta(steps), parts.get("part", ""))


def _stepped(parts: dict[str, str], context: _Context) -> Days:
    which, unit = parts.get("which", "this"), parts["unit"]
    back = which in ("last", "this past") or (unit == "weekend" and context.past and context.today.weekday() < 5)
    return _unit(context.today, unit, -1 if back else int(which == "next"))


def _counted(parts: dict[str, str], context: _Context) -> Days | None:
    if context.past and "ago" not in parts:
        return None  # "finished it in two weeks"
    count = date_words.count(parts["count"])
    steps = -count if "ago" in parts else count
    if parts["unit"] == "week":
        day = context.today + timedelta(7 * steps)
        return Days(day - timedelta(3), day + timedelta(4), f"around {_written(day)}")
    return _unit(context.today, parts["unit"], steps)


def _of_month(parts: dict[str, str], context: _Context) -> Days:
    months = (_month(context.today.year, context.today.month + step).first for step in (-1, 0, 1))
    return _nearest([_day(first + timedelta(int(parts["day"]) - 1)) for first in months], parts, context)


def _year(parts: dict[str, str], context: _Context) -> Days | None:
    known = parts.get("lead") in ("in", "since", "by", "until")
    return _unit(context.today, "year", int(parts["year"]) - context.today.year) if known else None


_NAME = rf"(?P<name>{ANY_WEEKDAY})"
_PATTERNS: tuple[tuple[re.Pattern[str], Callable[[dict[str, str], _Context], Days | None]], ...] = tuple(
    (re.compile(rf"(?<![\w/.-])(?<!every )(?<!each ){_LEAD}{pattern}(?![\w'/-])", re.I), read)
    for pattern, read in (
        (rf"{YEAR}-(?P<month>\d\d)-(?P<day>\d\d)", _calendar),
        (rf"(?:{_NAME},? )?(?:the )?{DAY} (?:of )?{MONTH}(?:,? {YEAR})?", _calendar),
        (rf"(?:{_NAME},? )?{MONTH}\.? (?:the )?{DAY}(?:,? {YEAR})?", _calendar),
        (rf"(?:{_WHICH} )?{MONTH}(?:,? (?:of )?{YEAR})?", _calendar),
        (r"(?P<name>(?:the )?day (?:after tomorrow|before yesterday))", _near),
        (r"(?P<name>tomorrow|yesterday|this(?= [mae]))(?: (?P<part>morning|afternoon|evening|night))", _near),
        (r"(?:earlier |later )?(?P<name>tomorrow|yesterday|today|tonight|last night)", _near),
        (rf"{_NAME} (?:of )?(?P<week>last|this|next) week", _weekday),
        (rf"(?:{_WHICH} )?{_NAME}", _weekday),
        (rf"(?<!the )(?:earlier |later )?{_WHICH} (?P<unit>weekend|week|month|year)", _stepped),
        (r"(?:over|at) the (?P<unit>weekend)", _stepped),
        (rf"(?:{_WHICH}|in the(?= \w+$)) {SEASON}", _season),
        (rf"(?:about |around )?{_SPAN} (?P<ago>ago|back)", _counted),
        (rf"{_SPAN} from (?:now|today)", _counted),
        (rf"in (?:about )?{_SPAN}", _counted),
        (r"the (?P<day>[0-3]?\d)(?:st|nd|rd|th)(?! (?!at |and )\w)", _of_month),
        (YEAR, _year),
    )
)
