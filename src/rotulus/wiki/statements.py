"""Reading a sentence as a subject and the values that it gives: days, dates, quantities, names, and yes or no.

Two sentences can only contradict each other if all their other words of meaning are the same. The rules are English.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from rotulus.core.text import date_words, gist
from rotulus.core.text.terms import terms

SENTENCE_CHARS_MAX = 240
_SECONDS = {"ms": 0.001, "millisecond": 0.001, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600}
_SECONDS |= {"hour": 3600, "day": 86400, "week": 7 * 86400, "month": 30 * 86400, "year": 360 * 86400}
_BYTES = {f"{prefix}{unit}": 1000 ** (power + 1) for power, prefix in enumerate("kmgt") for unit in ("b", "ib")}
_NUMBER = rf"(?:\d+(?:,\d{{3}})*(?:\.\d+)*|{'|'.join(date_words.NUMBERS)})"
_NAME = r"(?:`[^`]+`|@?[A-Z][\w+#-]*(?:\.\w+)*(?: [A-Z][\w-]*){0,2})"
_MONTH = "|".join(name.title() for name in (*date_words.MONTHS, *date_words.SHORT_MONTHS))
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"

_EXPLANATION = re.compile(r",? (?:because|so that|since)\b.*|(?:, so |; ).*")
_NEGATION = re.compile(r"(?i)\b(?:not|never|cannot|no longer|no)\b|n['’]t\b")
# Such a sentence tells of one event, gives one of several cases, or takes its subject from the text around it.
_NOT_A_STATEMENT = re.compile(
    r"(?i)\b(?:was|were|had|did|might|could|example|e\.g|also|another|this|these|those|he|she|i|my|here|above|below"
    r"|following|today|yesterday|tomorrow|(?:last|next) (?:week|month|year|\w+day))\b|^(?:it|its|they|their|that)\b"
    r"|[?:]$|://|[|=]"
)
_CONDITION = re.compile(r"(?i)\b(?:if|when|unless)\b")
# These are no words of meaning to `gist`, but "at least 5" and "at most 10" agree.
_QUALIFIERS = "all any some only most least more less over under before after from until up down off first without"
# What a sentence and its denial may differ in.
_AUXILIARIES = frozenset(terms("a an the do does always must should ever every still we"))
_LIGHT_WORDS = "happen occur run held hold take place schedule set team default usually"


class Statement(NamedTuple):
    subject: frozenset[str]  # its words of meaning, without the values
    values: dict[str, tuple[str, ...]]  # by the name of the rule that found them
    is_denied: bool
    wording: tuple[str, ...]  # its words in their order, without those that deny it; none if it is not a full sentence
    text: str


class _Rule(NamedTuple):
    name: str
    example: str
    pattern: re.Pattern[str]  # its group `value` is taken out of the sentence
    normal: Callable[[str], str]


def _amount(text: str) -> str:
    text = text.lower().replace(",", "")
    return str(date_words.COUNTS.get(text, text)).removesuffix(".0")


def _measure(units: dict[str, float]) -> tuple[re.Pattern[str], Callable[[str], str]]:
    names = "|".join(sorted(units, key=len, reverse=True))
    amount = rf"\d{{1,15}}(?:,\d{{3}}){{0,4}}(?:\.\d+)?|{'|'.join(date_words.NUMBERS)}"
    pattern = re.compile(rf"(?i)(?<![\w.-])(?P<value>(?P<amount>{amount})[ -]?(?P<unit>{names})s?)\b")

    def normal(text: str) -> str:
        found = pattern.fullmatch(text)
        return f"{float(_amount(found['amount'])) * units[found['unit'].lower()]:g}" if found else text

    return pattern, normal


def _day(text: str) -> str:
    return text.lower().removesuffix("s")


def _date(text: str) -> str:
    """Month and day, then the year if it has one."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return f"{text[5:]}-{text[:4]}"
    month = date_words.month_number(re.findall(_MONTH, text)[0])
    numbers = sorted(re.findall(r"\d+", text), key=len)
    day = numbers.pop(0) if numbers and len(numbers[0]) <= 2 else "0"
    return "-".join([f"{month:02}", f"{int(day):02}", *numbers])


def _time(text: str) -> str:
    hour, minute, *_ = [*re.findall(r"\d+", text), "00"]
    half = text.lower().replace(".", "")[-2:]
    return f"{int(hour) % 12 + 12 * (half == 'pm') if half in ('am', 'pm') else int(hour)}:{minute}"


def _name(text: str) -> str:
    return " ".join(sorted(gist.of(text).words)) or text.casefold()


def _rule(name: str, example: str, pattern: str, normal: Callable[[str], str]) -> _Rule:
    return _Rule(name, example, re.compile(pattern), normal)


@cache
def rules() -> tuple[_Rule, ...]:
    dates = rf"\d{{4}}-\d\d-\d\d|(?:{_DAY} (?:of )?(?:{_MONTH})|(?:{_MONTH}) {_DAY})(?:,? \d{{4}})?"
    dates += rf"|(?<=in )(?:{_MONTH})(?: \d{{4}})?"
    one_holder = r"is|are|(?:owned|led|managed|maintained|approved) by|(?:hosted|runs?|lives?) (?:on|in)|defaults to"
    return (
        _rule("day", "Deploys are on Mondays.", rf"(?i)\b(?P<value>(?:{date_words.ANY_WEEKDAY})s?)\b", _day),
        _rule("date", "The freeze starts on 3 May.", rf"\b(?P<value>{dates})\b", _date),
        _rule("time", "Backups start at 2 am.", r"(?i)\b(?P<value>\d\d?(?::\d\d)? ?[ap]\.?m|\d\d?:\d\d)\b", _time),
        _rule(
            "frequency",
            "Signing keys rotate monthly.",
            r"\b(?P<value>hourly|daily|nightly|weekly|monthly|quarterly|yearly|annually)$",
            lambda word: {"nightly": "daily", "annually": "yearly"}.get(word, word),
        ),
        _Rule("duration", "Invoices are kept for 7 years.", *_measure(_SECONDS)),
        _Rule("size", "Uploads are limited to 5 MB.", *_measure(dict(_BYTES))),
        # Elsewhere a number says which thing is meant, as in "Step 2" and "Python 3.12 needs a compiler".
        _rule(
            "number",
            "Refunds need two approvals.",
            rf"(?<=[a-z] )(?<! in )[$€£]?(?P<value>{_NUMBER})(?=%|$| (?:[a-z]+ )?[a-z]+s\b|(?<=\b1) |(?<=one) )",
            _amount,
        ),
        _rule("name", "Billing is owned by Priya.", rf"\b(?:{one_holder}) (?:the )?(?P<value>{_NAME})$", _name),
        _rule("name", "Priya owns billing.", rf"^(?P<value>{_NAME})(?= (?:owns|leads) )", _name),
    )


def read(sentence: str) -> Statement | None:
    """None if the sentence cannot be understood on its own."""
    rest = _EXPLANATION.sub("", sentence[: SENTENCE_CHARS_MAX + 1]).rstrip(".!")
    if len(sentence) > SENTENCE_CHARS_MAX or _NOT_A_STATEMENT.search(rest):
        return None
    values: dict[str, tuple[str, ...]] = {}
    for rule in rules():
        found = list(rule.pattern.finditer(rest))
        if found and rule.name not in values:
            values[rule.name] = tuple(rule.normal(one["value"]) for one in found)
            for one in reversed(found):
                rest = f"{rest[: one.start('value')]}~{rest[one.end('value') :]}"
    negations = len(_NEGATION.findall(rest))
    is_field = ": " in rest and "day" not in values  # as in "Created: 3 May", which is its page's own
    if negations > 1 or is_field or (negations and _CONDITION.search(rest)):
        return None
    affirmed = _NEGATION.sub("", re.sub(r"(?i)\bcan(?:not|['’]t)\b", "can", rest))
    wording = tuple(term for term in terms(affirmed) if term not in _AUXILIARIES)
    is_sentence = sentence.endswith((".", "!")) and not sentence.startswith("No ")
    subject = frozenset(_subject(affirmed, bool(values)))
    return Statement(subject, values, bool(negations), wording if is_sentence else (), sentence)


def _subject(rest: str, has_values: bool) -> Iterator[str]:
    light, qualifiers = _vocabulary()
    words = gist.of(rest).words
    yield from words - light if has_values else words
    yield from (f"+{word}" for word in qualifiers.intersection(rest.lower().split()))
    yield from (f"+{code}" for code in re.findall(r"`[^`]+`", rest))  # `-v` and `-V` have the same terms


@cache
def _vocabulary() -> tuple[frozenset[str], frozenset[str]]:
    return gist.of(_LIGHT_WORDS).words | set(terms(_LIGHT_WORDS)), frozenset(_QUALIFIERS.split())


def difference(one: Statement, other: Statement) -> str:
    """Of two statements with one subject: the kind of value that they disagree on; empty if both can be true."""
    if one.is_denied or other.is_denied:
        is_same = one.wording == other.wording != () and one.values == other.values
        return "negation" if is_same and one.is_denied != other.is_denied else ""
    shared = [name for name in one.values if name in other.values]
    differing = [name for name in shared if _disagree(name, one.values[name], other.values[name])]
    # "Backups on Mondays take 2 hours" and "Backups on Fridays take 5 hours" are about different things.
    is_one_value = len(differing) == 1 or differing in (["day", "time"], ["date", "time"])
    is_alike = one.values.keys() - {"time"} == other.values.keys() - {"time"}
    return differing[0] if is_one_value and is_alike else ""


def _disagree(name: str, ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    if name == "day":
        return set(ours).isdisjoint(theirs)
    if len(ours) != len(theirs):
        return False
    return sum(not _may_be_equal(name, *pair) for pair in zip(ours, theirs, strict=True)) == 1


def _may_be_equal(name: str, one: str, other: str) -> bool:
    """One may be more exact than the other: a date with its year, a full name, or version 3.12.1."""
    if name == "name":
        return not set(one.split()).isdisjoint(other.split())
    if name == "date":
        return all(a == b or "00" in (a, b) for a, b in zip(one.split("-"), other.split("-"), strict=False))
    if name in ("duration", "size"):  # a year of 365 days, a megabyte of 1024 kilobytes
        return one == other or (_is_float(one) and _is_float(other) and _ratio(float(one), float(other)) < 1.025)
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")


def _is_float(text: str) -> bool:
    return bool(re.fullmatch(r"[\d.]+(?:e[+-]\d+)?", text))


def _ratio(one: float, other: float) -> float:
    return max(one, other) / min(one, other) if min(one, other) else float("inf")
