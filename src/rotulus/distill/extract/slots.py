"""Which other facts a sentence would contradict or replace."""

import re
from typing import NamedTuple

from rotulus.distill.extract.wording import CHANGE, NEGATION, REASON
from rotulus.model.claims import Rivalry
from rotulus.text.names import lookup
from rotulus.text.terms import content_terms

_IS = re.compile(
    r"(?:(?:from now on|now),? )?(?P<subject>[^\s,;:]+(?: [^\s,;:]+){0,5}?) (?:now )?"
    r"(?P<verb>is|are|runs on|lives in|defaults to|(?:has )?(?:changed|moved) to) (?:now )?(?:set to )?"
    r"(?P<value>[^\s;]+(?: [^\s;]+){0,4}?)(?: now| from now on)?[.!]?",
    re.I,
)
_SINGLE_VALUED = re.compile(
    r"(?:(?:the|our|my) )?(?:(?:default|current|main|primary|preferred) .+|ci(?:/cd)?(?: system| provider| server)?"
    r"|package manager|(?:code )?formatter|test (?:runner|framework)|build (?:tool|system)|bundler|licen[cs]e|database"
    r"|issue tracker|orm|type checker|hosting(?: provider)?|cloud provider|(?:release|deploy) (?:branch|target)|name)",
    re.I,
)
_MEASURE = re.compile(r"timeout|limit|port\b|max|min(?:imum)?\b|ttl|length|retention|threshold", re.I)
_TRANSIENT = re.compile(r"problem|issue|error|status|result|output|pr\b|task|step|focus|goal", re.I)
_CHOICE = re.compile(
    r"\b(?:use|prefer) (?P<new>[^\s,]+),? (?:and |but )?(?:not|never|instead of|rather than"
    r"|over) (?P<old>[^\s,]+)(?P<rest>.*)",
    re.I,
)
_NOT_A_SUBJECT = re.compile(
    r"\b(?:always|never|must|should|if|when|that|which|there|it|this|use|sure|don't|not)\b", re.I
)
# A number that sets a limit, as against one that names a version or a ticket.
_AMOUNT = re.compile(
    r"(?:\b(?:under|over|most|least|than|within|port|after|every|max(?:imum)?(?: of)?) \d+(?:\.\d+)?"
    r"|(?<![\w.])\d+(?= ?(?:%|(?:spaces|seconds|minutes|hours|days|ms|s)\b)))(?: ?(?:ms|s|m|h|[kmg]b)\b)?",
    re.I,
)
_FORCE = re.compile(
    r"\b(?:from now on|going forward|no longer|any ?more|make sure|always|ever|now|must|should|shall|please"
    r"|remember)\b",
    re.I,
)


class Slot(NamedTuple):
    """Facts in one slot that have the same predicate and object agree; others are rivals."""

    name: str
    rivalry: Rivalry
    subject: str
    predicate: str
    object: str
    replaces: bool


def slot_of(sentence: str) -> Slot:
    reason = REASON.search(sentence)
    clause = sentence[: reason.start() if reason and reason.start() else None].strip(" ,;—-")
    replaces = bool(CHANGE.search(clause))
    if choice := _CHOICE.search(clause):
        new, old = _key(choice["new"]), _key(choice["old"])
        name = f"choice:{'|'.join(sorted((new, old)))}:{_key(_FORCE.sub('', choice['rest']))}"
        return Slot(name, Rivalry.DISPUTE, "", "prefers", choice["new"].strip("`"), replaces=True)
    stated = _IS.fullmatch(clause)
    if stated and not _NOT_A_SUBJECT.search(stated["subject"]) and not NEGATION.search(stated["value"]):
        return _value_slot(stated["subject"], stated["value"], replaces or stated["verb"].endswith("ed to"))
    forbids = bool(NEGATION.search(clause))
    action = " ".join(NEGATION.sub("", _FORCE.sub("", clause)).split()).strip(" ,.!")
    key = _key(_AMOUNT.sub(lambda amount: re.sub(r"[\d.]+", "", amount[0]), action))
    name = f"whether:{key}" if key else ""
    return Slot(name, Rivalry.DISPUTE, "", "forbids" if forbids else "requires", action, replaces)


def is_setting(sentence: str) -> bool:
    """Whether it gives the value of something that a project has one of, as in "CI is Jenkins"."""
    slot = slot_of(sentence)
    if slot.predicate != "is":
        return False
    if _TRANSIENT.search(slot.subject):
        return False
    measured = slot.name.endswith(":amount") and bool(_MEASURE.search(slot.subject))
    return measured or slot.rivalry == Rivalry.LATEST or (slot.replaces and slot.name.endswith(":name"))


def _value_slot(subject: str, value: str, replaces: bool) -> Slot:
    """A name rivals a name and an amount an amount: "CI is slow" says nothing against "CI is Jenkins"."""
    first = value.split()[0]
    if first[0].isdigit() or first[0] in "$€£":
        sort, rivalry = "amount", Rivalry.DISPUTE
    elif first in ("on", "in", "at", "by", "for", "under", "every"):
        sort, rivalry = first, Rivalry.COEXIST
    elif not first.islower() or first[0] == "`" or lookup(first) or "branch" in subject:
        sort, rivalry = "name", Rivalry.LATEST if _SINGLE_VALUED.fullmatch(subject) else Rivalry.COEXIST
    else:
        sort, rivalry = "thing" if first in ("a", "an", "the") else "quality", Rivalry.COEXIST
    topic = re.sub(r"^(?:The|Our|our) ", "the ", subject)
    return Slot(f"is:{_key(subject)}:{sort}", rivalry, topic, "is", value.strip("`"), replaces)


def _key(words: str) -> str:
    return " ".join(content_terms(words))
