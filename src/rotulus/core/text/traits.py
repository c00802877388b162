"""Features of a text's form, such as whether it is a question. Search stores them with each record."""

import re
from collections.abc import Collection
from functools import cache
from zlib import crc32

from rotulus.core.text.date_words import MONTHS, NEAR_DAYS, SEASONS, UNIT_DAYS, WEEKDAYS
from rotulus.core.text.terms import STOP_WORDS, terms

ASKS = 1
ENDS_ASKING = 2
TELLS_TIME = 4
NAMES = 8
OF_ONESELF = 16

_TIME_WORDS = {
    *NEAR_DAYS,
    *UNIT_DAYS,
    *WEEKDAYS,
    *MONTHS,
    *SEASONS,
    "weekend",
    "ago",
    "last",
    "next",
    "recently",
    "since",
}
# Stored traits were computed without these, most of which have a commoner meaning.
_TIME_WORDS -= {"day", "march", "may", "spring", "autumn", "fall"}
_NAME = r"[a-z,] [\"“]?[A-Z][a-z]"
_READ_CHARS = 2000


def traits(text: str, held: Collection[str]) -> int:
    """The text's traits as bit flags. `held` is the set of its terms."""
    return (
        (ASKS if "?" in text or "？" in text else 0)
        | ENDS_ASKING * text.rstrip().endswith(("?", "？"))
        | (TELLS_TIME if not _time_terms().isdisjoint(held) else 0)
        | (NAMES if re.search(_NAME, text[:_READ_CHARS]) else 0)
        | OF_ONESELF * any(word in held for word in ("i", "my", "we", "our"))
    )


def shape(held: Collection[str]) -> int:
    """A hash that is equal for texts that differ only in numbers, stop words and word order."""
    return crc32(" ".join(sorted(term for term in held if term.isalpha() and term not in STOP_WORDS)).encode()) >> 1


@cache
def _time_terms() -> frozenset[str]:
    return frozenset(terms(" ".join(_TIME_WORDS)))
