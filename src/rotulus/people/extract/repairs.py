"""A speaker's correction of their last statement: "Sorry, I meant Braga", "Make that Tuesday", "Braga, not Porto"."""

import re
from collections.abc import Sequence

from rotulus.core.text import names
from rotulus.core.text.date_words import ANY_WEEKDAY

_VALUE = r"[^\W_][\w'-]*(?: (?-i:[A-Z])[\w'-]*){0,2}"
_APOLOGY = r"(?:(?:sorry|oops|wait|no|actually)\W+)*"
_FORMS = tuple(
    re.compile(rf"{_APOLOGY}(?:{form})", re.I)
    for form in (
        r"(?:I meant? |it'?s )?(?P<new>[^\W_][\w'-]*), not (?P<old>[^\W_][\w'-]*)\W*$",
        rf"(?:I meant?|make that) (?:an? )?(?P<new>{_VALUE})\W*$",
        rf"\*(?P<new>{_VALUE})\W*$(?<!\*)",
        rf"(?P<new>{_VALUE})\*$",
        r"wait,? no,? (?P<new>\d+)\b",
    )
)
_DAY = re.compile(rf"\b(?:{ANY_WEEKDAY}|today|tomorrow)\b", re.I)


def is_repair(sentence: str) -> bool:
    return any(form.match(sentence) for form in _FORMS)


def repaired(sentence: str, earlier: str, values: Sequence[str]) -> str | None:
    """The earlier sentence as it was meant, if this one corrects one of the values that were learned from it.

    A value is corrected only by one of its own shape, and only if no other value has that shape.
    """
    found = next(filter(None, (form.match(sentence) for form in _FORMS)), None)
    if found is None or not values or names.mentions(found["new"]):
        return None
    new, old = found["new"], found.groupdict().get("old")
    if not old and _DAY.fullmatch(new):
        old = day[0] if (day := _DAY.search(earlier)) else None
    elif not old and _shape(new) != "word":  # a plain word could correct any word
        alike = {value for value in values if _shape(value) == _shape(new) and value in earlier}
        old = alike.pop() if len(alike) == 1 else None
    if not old or _shape(old) != _shape(new):
        return None
    meant, count = re.subn(rf"\b{re.escape(old)}\b", lambda _: new, earlier, count=1, flags=re.I)
    return meant if count else None


def _shape(value: str) -> str:
    if _DAY.fullmatch(value):
        return "day"
    return "number" if value.isdigit() else "name" if value[:1].isupper() else "word"
