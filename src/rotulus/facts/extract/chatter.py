"""An agent's talk that is about the moment, however much it sounds like an explanation."""

import re

_REPORT = re.compile(
    r"\bshould now\b|\b(?:ran|runs|passed|completed) (?:successfully|instantly)\b"
    r"|\bwhich (?:means|confirms) .{0,60}\b(?:resolved|is working|are working|fixes? work)"
    r"|\b(?:is|are) now (?:\w+ and )?(?:correct|working|fixed|resolved)\b"
    r"|^(?:To summari[sz]e|Made \w+ (?:key )?changes|The (?:main|key) changes are|Now we've)\b"
)
_APOLOGY = re.compile(
    r"You're (?:\w+ )?(?:right|correct)\b|Your (?:request|instruction)s? w|Made an? (?:\w+ )?(?:mistake|error)\b"
    r"|(?:Missed|Jumped|Focused|Overlooked|Forgot|Misread|Misunderstood|Violated|Failed to|Apologi[sz]e)\b"
)
_PROPOSAL = re.compile(r"\b(?:would (?:improve|help|establish|highlight|be better)|we would need to)\b")
_DIAGNOSIS = re.compile(
    r"\b(?:is|are|[Ww]e're) (?:not |still |currently |now )?(?:properly |actually |only )?"
    r"(?:trying to|(?:returning|using|providing|forwarding|looking|creating|preventing|being \w+ed|missing)\b)"
    r"|\b(?:is|are) not properly \w+ing\b"
    r"|^The (?:\w+ )?(?:errors?|error message|issues?|failures|failing tests) (?:is|are|indicates?)\b"
    r"|^The current implementation\b|^There's an? (?:\w+ )?error\b"
)


def is_chatter(sentence: str) -> bool:
    """A forecast or report of success, or an apology."""
    return bool(_APOLOGY.match(sentence) or _REPORT.search(sentence))


def may_not_hold(sentence: str) -> bool:
    """A proposal, or a fault as it stood just then: neither can be told as true today."""
    return bool(_PROPOSAL.search(sentence) or _DIAGNOSIS.search(sentence))
