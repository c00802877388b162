"""The two sorts of remark by an agent that every later agent should be told."""

import re

from rotulus.core.text.names import mentions
from rotulus.facts.extract.cues import Cue, cues
from rotulus.facts.extract.prose import fitted
from rotulus.facts.extract.remarks import Remark, Role, first_sentence
from rotulus.facts.extract.standalone import dangles

_CONSTRAINT = re.compile(
    r"(?:(?:On|In|With|Under) [^,]{2,40}, )?(?:The )?(?P<subject>(?:`[^`]+`|[\w.'/-]+)(?: (?:`[^`]+`"
    r"|[\w.'/-]+)){0,5}?) "
    r"(?:(?P<demand>(?:now )?requires|must|only (?:works|accepts|supports)|is only (?:available|supported|allowed))"
    r"|does(?:n't| not| NOT) (?!have|need|seem|like|exist|show|appear|know|match|use|include|run)"
    r"|rejects|silently \w+s|(?:uses|expects|treats|replaces) (?=.{3,80}(?:, |\()not )|\w+s (?=.{3,40} by default))"
)
_PRODUCT = re.compile(
    r"\b(?:(?!The )[A-Z]\w+ (?:CLI|API|SDK)|macOS|Windows|Linux|Safari|Chrome|Firefox|iOS|Android|GitHub|[Gg]it)\b"
)
_VAGUE = re.compile(
    r"\b(?:tests?|hook|fix|change|issue|problem|error|new|current|existing|our|we|which|that|and|but|so|if|when"
    r"|because)\b",
    re.I,
)
_OF_THE_DAY = {
    Cue.FORMER,
    Cue.HEDGE,
    Cue.SPEAKER,
    Cue.LISTENER,
    Cue.TASK,
    Cue.PASSING,
    Cue.STATUS,
    Cue.LOOKS,
    Cue.TRIVIA,
}
_FILE = re.compile(r"`?[\w./-]+\.(?!js`?$)[a-z]{1,4}`?")
_INCIDENT = re.compile(r"\b(?:caused|threw|raised|failed|crashed|broke)\b")
_SOURCE = re.compile(r"\b(?:from|in|under|by) `([\w.-]+(?:/[\w.-]+)*/)`")
_VARIABLE = r"\b([A-Z][A-Z0-9]+(?:_[A-Z0-9]+)+)\b"
_UNSET = re.compile(
    rf"(?:[Mm]issing|requires?|needs?|without)\b[^.;]{{0,40}}?{_VARIABLE}|{_VARIABLE}`? (?:is )?(?:not |un)set"
)
_CURE = re.compile(r"(?:Add|Use|Pass|Set|Pin) .*`")
_TESTS = re.compile(r"\btests?\b", re.I)


def constraint(remark: Remark) -> str:
    """The remark's first sentence, if it says how a tool behaves or what it demands: a fix does not change that."""
    sentence = first_sentence(remark.text)
    match = _CONSTRAINT.match(sentence)
    if not match or _VAGUE.search(match["subject"]) or dangles(sentence) or cues(sentence) & _OF_THE_DAY:
        return ""
    if _FILE.fullmatch(match["subject"]):  # what a file says today, the next edit changes
        return ""
    if _INCIDENT.search(sentence):
        return ""
    opening = sentence[: match.end("subject")]
    is_setting = match["demand"] and re.match(r"`[^`]*[:=-][^`]*`$", match["subject"])
    if not (is_setting or _PRODUCT.search(opening) or mentions(opening)):
        return ""
    sentence = sentence.replace(" now requires ", " requires ")
    cure = remark.role == Role.CAUSE and _CURE.match(remark.title)
    return (cure and fitted(f"{sentence[:-1]} (fix: {remark.title[0].lower()}{remark.title[1:]}).")) or sentence


def standing_failure(remark: Remark) -> str:
    """Why tests fail whatever is changed, in fixed words so that each sighting corroborates the last."""
    if not {Cue.BYSTANDER, Cue.HAZARD} <= remark.cues or not _TESTS.search(remark.text):
        return ""
    if folder := _SOURCE.search(remark.text):
        return f"Tests under `{folder[1]}` have failed for reasons unrelated to the change at hand."
    variable = _UNSET.search(remark.text)
    return f"Some tests fail unless `{variable[1] or variable[2]}` is set." if variable else ""
