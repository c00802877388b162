"""The English words for months, weekdays, seasons, units of time and counts, for every reader of dates.

All words are in lower case. The patterns are pieces of regular expressions, with named groups.
"""

MONTHS = tuple("january february march april may june july august september october november december".split())  # noqa: SIM905
SHORT_MONTHS = tuple(month[:3] for month in MONTHS)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
NEAR_DAYS = ("today", "tomorrow", "yesterday", "tonight")
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # each with its first month
UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
COUNTS = {word: number for number, word in enumerate(NUMBERS, 1)} | {"a": 1, "an": 1, "couple": 2, "few": 3}

MONTH = rf"(?P<month>{'|'.join([*MONTHS, 'sept', *SHORT_MONTHS])})\b"
DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?\b"
YEAR = r"(?P<year>(?:19|20)\d\d)\b"
SEASON = rf"(?P<season>{'|'.join(SEASONS)})\b"
COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{'|'.join(COUNTS)})(?: of)?"  # "3", "three", "a couple of"
UNIT = rf"(?P<unit>{'|'.join(UNIT_DAYS)})s?\b"
ANY_WEEKDAY = "|".join(WEEKDAYS)


def month_number(name: str) -> int:
    """1 to 12, for a month's name, its abbreviation or its digits."""
    return int(name) if name.isdigit() else SHORT_MONTHS.index(name[:3].lower()) + 1


def count(word: str) -> int:
    """The number that COUNT captured."""
    return COUNTS.get(word.lower()) or int(word)
