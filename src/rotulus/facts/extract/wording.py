"""Patterns for the ways in which people state rules, reasons and choices."""

import re


def any_of(pattern: str) -> re.Pattern[str]:
    """A pattern for whole words, in any case."""
    return re.compile(rf"\b(?:{pattern})(?!\w)", re.I)


REASON = any_of(
    r"because|since (?:it|they|we|the|that|this|there|our|a|an|`)|so that|otherwise|or else|due to|to (?:avoid|prevent)"
    r"|as (?:it|they)|parce qu\w*|sinon|weil|sonst|porque|perché|omdat|ponieważ|потому что|иначе"
)
NEGATION = any_of(r"never|not|no|don't|dont|doesn't|mustn't|shouldn't|cannot|can't|isn't|aren't|avoid|stop")
CHANGE = any_of(r"now(?<!for now)(?<!right now)|no longer|any ?more|going forward|henceforth|these days")
DECIDED = any_of(
    r"decided|decision|chose|chosen|settled on|opted|agreed|(?:going|went|go|sticking|stick) with|picked"
    r"|standardi[sz]ed on|by design|deliberately|intentionally|on purpose"
)
GIVEN_UP = any_of(
    r"we (?:\w+ )?(?:tried|abandoned|rejected|dropped|gave up|ruled out|reverted|decided against|stopped using)"
    r"|no longer (?:use|need|support)\w*|(?:was|were) (?:abandoned|rejected|dropped|reverted|ruled out)"
)
HAZARD = any_of(
    r"fails?|breaks?|crash(?:es)?|hangs?|flaky|gotcha|beware|careful|watch out|pitfall|silently|leaks?|deadlocks?"
    r"|times out|corrupts?|(?:doesn't|does not|won't) work"
)
OBLIGATION = any_of(
    r"always|never|must|mustn't|should|shouldn't|shall|(?:needs?|ha(?:ve|s)) to|do not|don't|forbidden|not allowed"
    r"|required|mandatory|from now on|make sure|^(?:every|each|all) (?:\S+ ){1,4}(?:needs?|requires?)"
)
DEMAND = any_of(r"must|should|shouldn't|we (?:don't|do not|no longer) (?:want|need)|instead of|rather than")
# A sentence about what the screen shows is nearly always a request for one change.
ON_SCREEN = any_of(
    r"(?:show|display|render|click|scroll|expand|collaps|hid)(?:e|s|n|es|ed|den|ing)?|visible|buttons?|modals?|sidebar"
    r"|tooltips?|dropdowns?|colou?rs?|fonts?|pages?|screens?"
)
IMPERATIVE = re.compile(
    r"(?:(?:in|for|when|before|after|on|if) [^,]{2,80}, )?(?:please |only )?"
    r"(?:use|run|keep|prefer|avoid|write|put|name|add|update|ask|follow|call|pass|bump|wrap|treat|stop|commit|document|fix)\b",
    re.I,
)
