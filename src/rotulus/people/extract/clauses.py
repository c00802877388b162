"""Splitting an English sentence into clauses, and putting each into the third person for the rules."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rotulus.people.extract import words

NAME = r"(?-i:[A-ZÀ-ÖØ-Þ][\w'’-]*[^\W\dA-Z_])"
FULL_NAME = rf"{NAME}(?: {NAME}){{0,2}}"
SPEAKER, THE_USER = "", "the user"

_VERBS = "live work like love enjoy adore hate dislike prefer speak play collect study teach own drive use have do go"
_THIRD_PERSON = {verb: f"{verb}s" for verb in _VERBS.split()}
_THIRD_PERSON |= {
    "am": "is",
    "are": "is",
    "have": "has",
    "do": "does",
    "go": "goes",
    "study": "studies",
    "teach": "teaches",
}
_PRONOUNS = {"my": "their", "our": "their", "me": "them", "myself": "themselves"}
_SPELLED_OUT = (
    (r"\bi'?m\b", "I am"),
    (r"\bi'?ve(?: got\b)?(?= )", "I have"),
    (r"\bwe're\b", "we are"),
    (r"\bcan'?t\b", "cannot"),
    (r"\b(do|does)n'?t\b", r"\1 not"),
    (r"\bmy name's\b", "my name is"),
    (r"^(?:please |you can |just )?call me\b", "I go by"),
)
_FILLER = (
    r"hi|hello|hey|well|so|oh|ok|okay|yes|yeah|honestly|actually|also|btw|fyi|by the way|anyway|and|but|now|lol|tbh"
    r"|sorry|ugh|I meant?(?= I )"
)
_LEADING_FILLERS = re.compile(rf"^(?:(?:{_FILLER}|(?:please )?remember(?: that)?)\b\W*)+", re.I)
_TRAILING_FILLERS = re.compile(
    r"(?:,? (?:lol|ugh|also|haha|btw|tbh|fwiw|too|now|though"
    r"|as well|these days|by the way|a lot|again|instead))*[^\w+#)]*$",
    re.I,
)
_ADVERBS = re.compile(r"\b(?:also|really|just|now|still|actually|currently|recently|finally|absolutely|totally) ", re.I)
_SEPARATOR = re.compile(r"(;\s*| [-–—] |,? (?:and|but|so|because) |, )", re.I)
_OPENS_A_CLAUSE = re.compile(
    rf"(?:I|we|my|s?he|it|its|they|you|that|this|any|what|how|where|which|who|when|can|could|please|pls|need|help|is|am"
    rf"|not|has|cannot|moved|{_FILLER}|(?:{_VERBS.replace(' ', '|')})s?)\b",
    re.I,
)
_NOT_ASSERTED = re.compile(
    r"\b(?:if|and then|unless|would|wish|maybe|perhaps|might|whether|according to|as though)\b|'d\b", re.I
)
# These can be read as no order, so "I" was left out before them.
_WITHOUT_SUBJECT = re.compile(
    r"cannot stand |(?:sold|switched to|moved to) (?:the |my |an? )?(?-i:[A-Z])"
    r"|got (?:fired|laid off)",
    re.I,
)
_SUBJECT = re.compile(
    rf"(?P<speaker>I|we(?= (?:live|moved|broke up|split up)))\s|(?P<user>(?:the )?user)(?: |(?='s ))"
    rf"|my (?P<kin>{words.either(words.KIN | words.PETS)}),? (?P<relative>{NAME}),? (?!(?-i:[A-Z]))|(?P<mine>my )"
    rf"|(?!(?:s?he|it|they|we|you|this|that|there|who|what|every\w+|some\w+|no\w*(?:one|body)|people)\b)"
    rf"(?P<name>{FULL_NAME}?)(?<!'s)(?: (?=[a-z])|(?='s ))",
    re.I,
)
_UNNAMED_RELATIVE = re.compile(
    rf"({words.either(words.KIN - {'friend'})}) (?=(?:lives|works|has|plays|speaks|is (?:an?|allergic|veg\w+|\d+))\b)",
    re.I,
)
_INTRODUCTION = re.compile(rf"(?:an? )?((?:\w+ ){{0,3}}{words.either(words.JOBS)}) here$", re.I)  # "Night nurse here"
_LIST_ITEM_WORDS_MAX = 4


class Clause(NamedTuple):
    who: str  # SPEAKER, THE_USER, a name, or the speaker's relative as "'s brother"
    predicate: str  # in the third person: "lives in Porto", "'s name is Ana"
    is_relative: bool = False  # `who` was introduced as the speaker's relative


def of(sentence: str) -> Iterator[Clause]:
    """The clauses that assert something of a person. A question or a supposition has none."""
    sentence = " ".join(sentence.replace("’", "'").split())
    for short, full in _SPELLED_OUT:
        sentence = re.sub(short, full, sentence, flags=re.I)
    if _NOT_ASSERTED.search(sentence):
        return
    parts = _parts(sentence)
    last: Clause | None = None
    for place, (separator, part) in enumerate(parts[:-1] if "?" in sentence[-3:] else parts):
        part = _TRAILING_FILLERS.sub("", _ADVERBS.sub("", _LEADING_FILLERS.sub("", part))[:300])
        if (
            place == 0
            and (job := _INTRODUCTION.match(part))
            and not re.search(r"\b(?:any|no|is|the|my|a)\b", job[1], re.I)
        ):
            part = f"I am {'an' if job[1][0].lower() in 'aeiou' else 'a'} {job[1].lower()}"
        if found := _SUBJECT.match(part) if not _WITHOUT_SUBJECT.match(part) else None:
            *introduced, last = _with_subject(found, part[found.end() :])
            yield from (*introduced, last)
        elif last and "and" in separator and not last.predicate.startswith("'s"):
            yield last._replace(predicate=_third_person(part) if last.who == SPEAKER else part)
        elif place == 0 and _WITHOUT_SUBJECT.match(part):
            yield (last := Clause(SPEAKER, _third_person(part)))
        else:
            last = None


def _parts(sentence: str) -> list[tuple[str, str]]:
    """Each clause with the separator before it. The items of a list stay together."""
    first, *rest = _SEPARATOR.split(sentence)
    parts = [("", first)]
    for separator, part in zip(rest[::2], rest[1::2], strict=True):
        is_item = separator.strip(", ") in ("", "and") and len(part.split()) <= _LIST_ITEM_WORDS_MAX
        if is_item and not _OPENS_A_CLAUSE.match(part) and not _LEADING_FILLERS.fullmatch(parts[-1][1]):
            parts[-1] = (parts[-1][0], parts[-1][1] + separator + part)
        else:
            parts.append((separator, part))
    return parts


def _with_subject(subject: re.Match[str], rest: str) -> list[Clause]:
    if subject["speaker"]:
        return [Clause(SPEAKER, _third_person(rest))]
    if subject["relative"] and rest.startswith(("died", "passed away")):
        return [Clause(SPEAKER, f"'s {subject['kin'].lower()} {subject['relative']} {rest}")]
    if subject["relative"]:
        relation = Clause(SPEAKER, f"'s {subject['kin'].lower()} is {subject['relative']}")
        return [relation, Clause(subject["relative"], rest, is_relative=True)]
    if subject["mine"] and (unnamed := _UNNAMED_RELATIVE.match(rest)):
        return [Clause(f"'s {unnamed[1].lower()}", rest[unnamed.end() :], is_relative=True)]
    if subject["mine"]:
        return [Clause(SPEAKER, f"'s {_with_their(rest)}")]
    return [Clause(THE_USER if subject["user"] else subject["name"], rest)]


def _third_person(predicate: str) -> str:
    found = re.match(r"(no longer )?(\w*)(.*)", predicate, re.I | re.S)
    if found is None:
        return predicate
    verb = found[2].lower()
    return (found[1] or "") + _THIRD_PERSON.get(verb, verb) + _with_their(found[3])


def _with_their(text: str) -> str:
    return re.sub(r"\b(?:my|our|me|myself)\b", lambda found: _PRONOUNS[found[0]], text)


def affirmed(predicate: str) -> str | None:
    """What a predicate says denies: "lives in Porto" for "no longer lives in Porto"."""
    if "no longer " in predicate:
        return predicate.replace("no longer ", "", 1)
    if predicate.startswith("does not like") and not predicate.endswith("more"):
        return None
    found = re.fullmatch(r"(?:does not (?P<verb>\w+)|is not)(?P<rest> .+?)(?: any ?more| any longer)?", predicate)
    return found and _THIRD_PERSON.get(found["verb"] or "am", found["verb"]) + found["rest"]
