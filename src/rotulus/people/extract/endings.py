"""Changes that end something without naming it as it was learned: "I quit my job", "sold the Tesla"."""

import re
from collections.abc import Iterator

from rotulus.core.values.claims import Stance
from rotulus.core.values.people import Aspect
from rotulus.people.extract.frames import Frame

# Opens the predicate of a claim that is never kept itself. The predicates of the memories that it may end follow, and
# its object has the words that those must hold.
ANY_OF = "any of:"
SWITCHED = "has owns uses drives car phone laptop editor"  # what a switch ends: any other thing of its kind

CUE = re.compile(
    r"quit|left|lost|resign|unempl|fired|laid|sack|let go|redund"
    r"|retir|sold|trad|scrap|total|rid|away| up|divor"
)
_WORK = "(?:job|company|firm|employer)"
_WORKPLACE = "(?:hospital|clinic|bank|agency|startup|restaurant|shop|store|factory|warehouse|practice)"
_THINGS = "has owns car uses rides"
_PARTNERS = "partner girlfriend boyfriend fiance fiancee fiancé fiancée"
_ENDINGS = tuple(
    (re.compile(rf"(?:has |is )?(?:{pattern})"), predicates)
    for pattern, predicates in (
        (
            rf"(?:quit|left|lost|resigned from) (?:their|the) {_WORK}(?!'| (?!and|to|for|because|after|so)\w)",
            "employer",
        ),
        (rf"(?:quit|resigned from) the {_WORKPLACE}\b|resigned$|unemployed\b", "employer"),
        (r"(?:was|got|been) (?:fired|laid off|sacked|let go|made redundant)(?! up| from| by)", "employer"),
        (r"(?:quit|resigned from|(?:fired|laid off) (?:from|by)) (?:the |their job at )?(?P<what>.+)", "employer"),
        (r"retired$", "employer occupation"),
        (r"(?:sold|traded(?: in)?|scrapped|totall?ed|got rid of) (?:their|the) car\b(?!'| seat)", "car"),
        (
            r"(?:sold|traded(?: in)?|scrapped|totall?ed|got rid of|gave away) (?:their|the) (?:old )?"
            r"(?P<what>.+?)(?: (?:for|to|and|because)\b.*)?$",
            _THINGS,
        ),
        (r"(?:broke|broken|split) up(?:$| with)", _PARTNERS),
        (r"(?:got )?divorced$|got a divorce", "partner wife husband spouse"),
    )
)


def of(predicate: str) -> Iterator[Frame]:
    for pattern, predicates in _ENDINGS:
        if found := pattern.match(predicate):
            yield ending(predicates, found.groupdict().get("what") or "")
            return


def ending(predicates: str, words: str) -> Frame:
    return Frame(Aspect.EVENT, ANY_OF + predicates, words, stance=Stance.ENDS)
