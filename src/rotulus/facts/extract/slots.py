"""Which other facts a sentence would contradict or replace."""

import re
from typing import NamedTuple

from rotulus.core.text.names import lookup
from rotulus.core.text.terms import content_key_terms, key_terms
from rotulus.core.values.claims import Rivalry
from rotulus.facts.extract.wording import CHANGE, NEGATION, REASON

_IS = re.compile(
    r"(?:(?:from now on|now),? )?(?P<subject>[^\s,;:]+(?: [^\s,;:]+){0,5}?) (?:now )?"
    r"(?P<verb>is|are|runs on|lives in|defaults to|(?:was |were |ha(?:s|ve) (?:been )?)?"
    r"(?:changed|moved|raised|lowered|increased|decreased|reduced|bumped) to) (?:now )?(?:set to )?"
    r"(?P<value>[^\s;]+(?: [^\s;]+){0,4}?)(?: now| from now on)?[.!]?",
    re.I,
)
# How something is done, where or when: "readings are uploaded over HTTP", "pull requests target main".
_DOES = re.compile(
    r"(?P<subject>[^\s,;:]+(?: [^\s,;:]+){0,4}?) (?:(?:is|are) (?P<done>[a-z]+ed|read|sent|run|kept|built|drawn|written"
    r"|held|done|made) (?P<how>with|by|over|through|via|using|on|in|at|from|to|every|after)"
    r"|(?P<does>(?:target|last|cost)s?|(?:point|report|belong|deploy)s? to|go(?:es)? (?:to|out(?: on| at)?)|listens? on"
    r"|(?:start|end|open|close|run|happen)s? (?:at|every)|expires? after|comes? from|works? (?:at|for)))"
    r" (?P<value>[^\s;].*)",
    re.I,
)
_BY_MEANS_OF = ("with", "by", "over", "through", "via", "using")
_FROM_NOW = re.compile(
    r",? ?\b(?:from (?:now on|today|tomorrow)|(?:since|as of) (?:yesterday|today|now)|now)\b,?", re.I
)
_VERSIONED = re.compile(
    r"\b(?:uses?|requires?|needs?|targets?|runs? on|pinned to) (?P<name>[a-z][\w.+#-]*)"
    r" (?P<version>v?\d[\d.]*(?<!\.))",
    re.I,
)
# With one of these for a subject, a bare word is its value: "the host is alder", as against "the API is stateless".
_HOLDS_A_VALUE = re.compile(
    r"(?:host|server|name|owner|lead|region|zone|branch|bucket|cluster|channel|prefix|level|mode|theme|colou?r|language"
    r"|format|status|state|strategy|policy|provider|model|queue|user|account|domain)$",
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
    r"\b(?:always|never|must|should|if|when|(?:that|which)(?! (?:we|you|i) )|there|it|this|use|sure|don't|not)\b", re.I
)
# A number that sets a limit, as against one that names a version or a ticket.
_AMOUNT = re.compile(
    r"(?:\b(?:under|over|most|least|than|within|port|after|every|max(?:imum)?(?: of)?) \d+(?:\.\d+)?"
    r"|(?<![\w.])\d+(?= ?(?:%|(?:spaces|seconds|minutes|hours|days|weeks|ms|s|[kmg]i?b)\b)))"
    r"(?: ?(?:ms|s|m|h|[kmg]b)\b)?",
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
    clause = _without_reason(sentence)
    replaces = bool(CHANGE.search(clause))
    if choice := _CHOICE.search(clause):
        new, old = _key(choice["new"]), _key(choice["old"])
        name = f"choice:{'|'.join(sorted((new, old)))}:{_key(_FORCE.sub('', choice['rest']))}"
        return Slot(name, Rivalry.DISPUTE, "", "prefers", choice["new"].strip("`"), replaces=True)
    replaces = replaces or bool(_FROM_NOW.search(clause) and "now" not in clause.lower())
    if slot := version_slot(clause) or _manner_slot(clause):
        return slot._replace(replaces=replaces)
    stated = _IS.fullmatch(clause)
    if stated and not _NOT_A_SUBJECT.search(stated["subject"]) and not NEGATION.search(stated["value"]):
        return _value_slot(stated["subject"], stated["value"], replaces or stated["verb"].endswith("ed to"))
    forbids = bool(NEGATION.search(clause))
    action = " ".join(NEGATION.sub("", _FORCE.sub("", clause)).split()).strip(" ,.!")
    key = _key(_AMOUNT.sub(lambda amount: re.sub(r"[\d.]+", "", amount[0]), action))
    name = f"whether:{key}" if key else ""
    return Slot(name, Rivalry.DISPUTE, "", "forbids" if forbids else "requires", action, replaces)


def version_slot(sentence: str) -> Slot | None:
    """One thing runs on one version of a tool."""
    found = _VERSIONED.search(sentence)
    if not found or not lookup(found["name"]) or NEGATION.search(sentence):
        return None
    rest = _FORCE.sub("", sentence[: found.start()] + found["name"] + sentence[found.end() :])
    name = f"version:{_key(re.sub(r'(?i)the project', '', rest))}"
    return Slot(name, Rivalry.DISPUTE, "", "requires", f"{found['name']} {found['version']}", replaces=False)


def is_setting(sentence: str) -> bool:
    """Whether it gives the value of something that a project has one of, as in "CI is Jenkins"."""
    if not _IS.fullmatch(_without_reason(sentence)):
        return False
    slot = slot_of(sentence)
    if slot.predicate != "is" or _TRANSIENT.search(slot.subject):
        return False
    measured = slot.name.endswith(":amount") and bool(_MEASURE.search(slot.subject))
    return measured or slot.rivalry == Rivalry.LATEST or (slot.replaces and slot.name.endswith(":name"))


def _without_reason(sentence: str) -> str:
    reason = REASON.search(sentence)
    return sentence[: reason.start() if reason and reason.start() else None].strip(" ,;—-")


def _manner_slot(clause: str) -> Slot | None:
    found = _DOES.fullmatch(_FROM_NOW.sub("", clause).strip(" .!"))
    if not found or NEGATION.search(clause) or _NOT_A_SUBJECT.search(found["subject"]) or not _key(found["subject"]):
        return None
    how = "with" if (found["how"] or "").lower() in _BY_MEANS_OF else found["how"]
    verb = found["does"] or f"{found['done']} {how}"
    value = found["value"].strip("`")
    # What stands around an amount is part of what is measured: "7 days after the due date".
    measured = re.sub(r"\d[\d.]* ?(?:(?:second|minute|hour|day|week|month)s?\b)?", "", value)
    is_amount = bool(re.match(r"(?:port )?[$€£]?\d", value))
    sort = f"amount of {_key(measured)}" if is_amount else "manner"
    name = f"does:{_key(found['subject'])}:{' '.join(key_terms(verb))}:{sort}"
    rivalry = Rivalry.DISPUTE if is_amount else Rivalry.COEXIST
    return Slot(name, rivalry, found["subject"], verb.lower(), value, replaces=False)


def _value_slot(subject: str, value: str, replaces: bool) -> Slot:
    """A name rivals a name and an amount an amount: "CI is slow" says nothing against "CI is Jenkins"."""
    first = value.split()[0]
    if first[0].isdigit() or first[0] in "$€£":
        sort, rivalry = "amount", Rivalry.DISPUTE
    elif first in ("on", "in", "at", "by", "for", "under", "every"):
        sort, rivalry = first, Rivalry.COEXIST
    elif not first.islower() or first[0] == "`" or lookup(first) or "branch" in subject:
        sort, rivalry = "name", Rivalry.LATEST if _SINGLE_VALUED.fullmatch(subject) else Rivalry.COEXIST
    elif first in ("a", "an", "the") or _HOLDS_A_VALUE.search(subject):
        sort, rivalry = "thing" if first in ("a", "an", "the") else "quality", Rivalry.COEXIST
    else:
        sort, rivalry = f"being {_key(value)}", Rivalry.COEXIST
    topic = re.sub(r"^(?:The|Our|our) ", "the ", subject)
    return Slot(f"is:{_key(subject)}:{sort}", rivalry, topic, "is", value.strip("`"), replaces)


def _key(words: str) -> str:
    return " ".join(content_key_terms(words))
