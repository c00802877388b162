"""How surely one of the human's sentences is meant to outlast the task."""

import re
from typing import NamedTuple

from rotulus.core.text.names import lookup, mentions
from rotulus.facts.extract import wording
from rotulus.facts.extract.cues import Cue, cues
from rotulus.facts.extract.forms import tool_name, usage
from rotulus.facts.extract.languages import is_foreign_rule
from rotulus.facts.extract.references import references
from rotulus.facts.extract.signs import is_personal
from rotulus.facts.extract.slots import is_setting
from rotulus.facts.extract.standalone import dangles, is_of_the_moment
from rotulus.facts.extract.statements import command_in


class Worth(NamedTuple):
    weight: float
    salience: float


class Occasion(NamedTuple):
    standing: bool  # introduced as a rule: "from now on", "remember", or an item of a list of rules
    explained: bool  # the next sentence gives its reason
    corrects: bool  # the human is pushing back
    alone: bool  # the turn says little else, so this is no detail of a larger order
    worked: bool  # files were changed afterwards


STANDING = Worth(0.9, 0.9)  # said to hold from now on
STATED = Worth(0.75, 0.7)  # a plain rule, fact or decision
CORRECTED = Worth(0.65, 0.6)  # pushback on how the work is done, with what to do instead
ARGUED = Worth(0.62, 0.4)  # a correction or a reasoned wish, which may concern one feature only
RECURRING = Worth(0.45, 0.7)  # believed once it is said in two conversations
PLAUSIBLE = Worth(0.35, 0.5)  # believed once it is said in three conversations
FAINT = Worth(0.35, 0.4)  # at most: its score sets its weight. Once believed, it is still left out of context files

_WORDS_MIN, _BRIEF_WORDS_MAX, _WORDS_MAX = 2, 12, 45


def _form(pattern: str) -> re.Pattern[str]:
    """A sentence's opening, perhaps after a phrase that says where or when it applies."""
    setting = r"(?:(?:in|for|when|whenever|before|after|on|inside) [^,]{2,80}, |(?:in|for) (?:this|the|our) \w+ )?"
    return re.compile(f"{setting}(?:{pattern})", re.I)


_QUESTION = re.compile(
    r"^(?:what|why|how|where|which|who|is|are|does|did|can|could|would|should|shall|will|has|have|do(?! not)) "
    r"|\b(?:(?:would|should|could|does|is|did|do|are)n'?t|can|could|would|should|did) (?:we|you|it|that|there|I)\b"
    r"|\?(?:\s|$)|？|\b(?:right|yeah|no)\.?$",
    re.I,
)
_CITED = re.compile(r'(?<= )"[^"]{1,120}\?"(?= \w)')  # a question that is only mentioned
_UNFINISHED = re.compile(r"(?:[:：]|(?<!'d)(?<!you)(?<!would) (?:like|such as))$")
_SHELL_LINE = re.compile(r"\S+@\S+ (?:\S+ )?[%$#] |[a-z][\w./-]* [^`,]*-\w[^`,]* \| [a-z]+\b")
_HABITS = (
    r"use|commit|push|import|call|edit|mock|hard-?code|log|store|put|name|write|keep|run|deploy|merge|squash|rebase"
    r"|follow|prefer|pin|release|publish|support|target|require|throw|raise|return|expose|amend|format|lint|indent"
    r"|avoid|allow|ship|host|test|build|generate|track|validate|wrap|install|modify|add|touch|change|delete|force.push"
    r"|rely|depend|catch|swallow|skip|disable|include|leave|introduce|access|query|print|mutate|create|manage"
)
_ABSOLUTE = _form(
    r"(?:(?:you|we) )?(?:(?:should|must|need to|have to) |I want you to |make sure (?:to|you) )?"
    r"(?:always|never|(?:do not|don'?t) ever),? (?!mind\b|\w+ed\b(?<!eed)(?<!embed)|\w+[^su]s\b|\w+,"
    r"|(?:get|got|see|saw|seen|said|had|thought|knew|been|heard|happy|the|an?)\b)\S"
    r"|(?:[\w`./-]+ ){1,6}(?<!there )(?:must|should) (?:always|never),? "
    r"|(?:[\w`./-]+ ){1,6}(?:must|should) ?n[o']t [^,;]{3,60} ever\b"
    r"|(?:if|when|whenever|before|after) .{3,80}? (?:always|never) (?:" + _HABITS + r") "
    r"|[^,]{10,80}, so (?:always|never) (?!mind\b)[a-z]+ "
)
_FROM_NOW_ON = re.compile(
    r"\b(?:from now on|going forward|in (?:the )?future|as a rule|every time|at all times)[.!]?$", re.I
)
_ASKS_FOR = re.compile(r"I (?:need|want|would like)\b(?! you to)|let |add |make (?!sure)|fix |implement |create ", re.I)
_ACCUSES = re.compile(r"you(?:'re| are| keep| were) (?:just |still )?\w+ing\b", re.I)
NO_COMPATIBILITY = re.compile(
    r"(?:we )?(?:(?:do not|don'?t) (?:need|care about|keep)"
    r"|(?:there(?:'s| is) )?no (?:need|reason) (?:for|to \w+(?: with)?))"
    r" (?:backwards?.|legacy )compat\w*(?=\.?$|[,;] | because | since | this )",
    re.I,
)
_ON_SCREEN = re.compile(r"\b(?:always|never) (?:be )?(?:show|display|render|visible|appear|hid|expand|collaps)", re.I)
_PROHIBITION = _form(
    rf"(?:(?:we|you) )?(?:do not|don'?t|(?:must|should) not|mustn't|shouldn't) (?:{_HABITS}) \S"
    r"|you (?:must|should) ?n[o']t be \w+ing \S"
)
_OF_THIS_TASK = re.compile(
    r"^no need\b|(?:not|n'?t) (?:touch|change|modify|edit|add|delete|run|commit|push|merge|write|build|test|create"
    r"|include"
    r"|skip)\b",
    re.I,
)
_FOR_GOOD = re.compile(
    r"\b(?:directly|by hand|manually|(?:to|on|into) (?:main|master)|without|unless|generated|secrets)\b|\.env"
)
_ADVICE = _form(
    r"(?:only )?(?:(?P<choosing>use|prefer|avoid|stop using|stay away from|stick (?:to|with))|keep(?! going| on| it)"
    r"|put|name|write|store) \S"
)
_TWO_ORDERS = re.compile(r" and (?:then |also )?(?:do|get|add|remove|delete|update|fix|make|work|move|check|show) ")
_ERRAND = re.compile(r"(?:let'?s )?write (?:an?|some) (?!.*\b(?:every|each|whenever)\b)", re.I)
_OF_ONE_THING = re.compile(r"(?:let'?s )?(?:use|write|put|name) an? |keep the (?!.*\b(?:in sync|up to date)\b)", re.I)
_HABIT = _form(
    rf"(?:we(?:'re| are) [\w -]{{2,30}}, (?:so )?)?(?:we|our team) (?:also )?"
    rf"(?:(?:only |do not |don'?t |no longer )?(?:{_HABITS})|only do) \S"
)
_ROUTINE = _form(
    r"(?:you (?:must|need to|have to) |we must )?(?:run|update|bump|regenerate|rebuild|call|execute) .*"
    r"\b(?:first(?=[.,;!]|$| or )|(?:before|after) (?:(?:committ|push|merg|releas|deploy|tagg|publish|open|chang|edit"
    r"|runn|build|add|modify|pull|touch|start|submitt|finish|test)ing"
    r"|every|each|any|you)\b|whenever|every time)"
    r"|(?:whenever|every time|(?:before|after) (?:\w+ing|you|each|every))\b[^,]*,? (?:run|update|bump|regenerate"
    r"|rebuild) "
    # With "a" or "any", it is said of every such case, and not of the one at hand.
    r"|(?:when(?:ever)?|every time|any ?time) you (?:add|change|touch|create|write|edit|rename|remove|introduce)"
    r" (?:an?|any) [^,]{3,60}, (?:also |please )?(?!I |we |you |it |the |there )\w+ "
    r"|if (?:an?|any) [^,]{3,60}, (?!I |we |you |it |the |there )\w+ .*\b(?:instead of|rather than) "
    r"|you can (?:\w+ ){1,4}(?:with|using|via) `\w+ [^`]+`"
)
_DECISION = _form(
    r"(?:we|I|the team)(?:'ve|'re| have| are)? (?:(?:decided|agreed|opted) (?:on|to|for|against|that|not)|chose|picked"
    r"|settled on|standardi[sz]ed on|(?:going|went|sticking) with|abandoned|rejected|gave up on|ruled out)\b"
    r"|we (?:have )?tried .+ (?:but|and) |decision: "
)
_PROPOSAL = _form(r"(?:let'?s|we'll|we will) (?P<choosing>use|go with|stick with|switch to|standardi[sz]e on) ")
_CHOICE = re.compile(
    r"^(?:we )?(?:use|prefer|it's) (\S+?),? .{0,40}?\b(?:not|never|instead of|rather than|over) (?:use )?([^\s,;]+)",
    re.I,
)
_UNIVERSAL = _form(
    r"(?:all|every|each|any|no(?! longer)|new) (?:[\w`./-]+ ){1,6}?(?:must|should|may|needs?|requires?|ha(?:ve|s) to"
    r"|go(?:es)? (?:in|through))\b"
    r"|(?:[\w`./-]+ ){0,3}[\w-]+s (?:must|are (?:always|never|not allowed|forbidden)|(?:need|require) (?:an?|two) )"
    r"|(?:[\w`./-]+ ){1,4}(?:(?:is|are) (?:always|never)|(?:should|must) be) (?:stored|kept|written|named|committed"
    r"|logged)\b"
    r"|(?:[\w`./-]+ ){0,3}[\w-]+s should follow "
)
_PLACE = re.compile(
    r"(?:\S+ ){1,5}(?:lives?|belongs?|go(?:es)?|(?:is|are) (?:kept|stored|generated)) (?:in|under|by|from) "
)
_HAZARD = re.compile(
    r"\b(?:fails?|breaks?|hangs?|crash(?:es)?|(?:doesn't|won't) work|flaky)\b.{0,25}\b(?:unless|without) "
)
_PREFERENCE = re.compile(
    r"I (?:\w+ )?(?:prefer|hate|dislike) \D|(?:keep|be|answer|reply|respond|call me|stop|don't)\b", re.I
)
_INSTEAD = re.compile(rf"[,;.—–-] (?:just|please|instead|always) (?:{_HABITS}) ", re.I)
_MUSING = re.compile(r"(?:we|I|you) (?:can|could|may|might|will want)\b(?!'t| not| only)", re.I)
_DEMAND = re.compile(
    r"(?:the |an? )?(?:(?!I |we |you |there )[\w`./-]+ ){1,4}(?:must (?!have been)|(?:needs?|ha(?:s"
    r"|ve)) to be \w+ed (?:before|after) )",
    re.I,
)
_VERSION_CHOICE = re.compile(r"(?:use|target|pin|require|stay on) (?:\S+ ){1,3}v?\d+\.\d", re.I)
_DEFINES = re.compile(
    r"(?:[Ii]n [^,]{3,40}, )?(?:`[^`]+`|\w+_\w+|[a-z]+[A-Z]\w+) (?:is (?:when|the|an?|only|always|never)|means) "
)
# In a sentence of a plain form, these words do not tie it to the task.
_HARMLESS = re.compile(r"\b(?:here|again|still|review\w*|worktree|the PR)\b")
_OF_THE_DAY = {Cue.HEDGE, Cue.TASK, Cue.PASSING}
_TOLD_WHY = re.compile(
    r"[,;:—–-] (?:it|they)(?:'s|'re)? \w| (?:as|cause) (?:that|this) \w| this (?:will|would|aligns|makes) "
)
_CHOOSING_ORDER = re.compile(
    r"(?:let'?s )?(?:remove|get rid of|drop|delete|replace|switch|disable|stop|keep|pin|revert|skip) .{8,} (?:because"
    r"|since) ",
    re.I,
)
ORDER = re.compile(
    r"(?:let'?s |now |we (?:need to|should|can) |I (?:just )?(?:want|need|would like|'d like) (?:you )?(?:to )?)?"
    r"(?:add|remove|fix|update|change|make|create|implement|move|delete|rename|check|look|take|read|review|show|tell"
    r"|explain"
    r"|give|try|go|do|run|commit|push|merge|open|close|start|continue|proceed|address|investigate|verify|ensure|help"
    r"|mention"
    r"|put|write|set|spawn|find|see|compare|research|revert|redo|apply|bump|mark|test|include|refactor|clean|plan"
    r"|have|an?)\b",
    re.I,
)
REPORT = re.compile(
    r"\b(?:I|we) (?:just |still |also |recently )?(?:get|got|see|saw|ran|tried|had|did|am|was|meant|\w{3,}ed)\b"
    r"|\bI'(?:m|ve)\b|\bwhen I\b|\bthere (?:is|are)\b|\bnot (?:working|showing)\b|\bshows?\b|^(?:currently|if so)\b"
    r"|^the (?:problem|issue|error|bug) is (?:now|still)\b",
    re.I,
)


def is_statement(sentence: str) -> bool:
    """Whether it states something, in words that can be understood away from the conversation."""
    if _UNFINISHED.search(sentence) or _SHELL_LINE.match(sentence) or _QUESTION.search(_CITED.sub("it", sentence)):
        return False
    if is_foreign_rule(sentence):
        return True
    fits = _WORDS_MIN <= len(sentence.split()) <= _WORDS_MAX
    return fits and not is_of_the_moment(sentence) and not dangles(main_clause(sentence))


def main_clause(sentence: str) -> str:
    """Without its reason."""
    reason = wording.REASON.search(sentence) or _TOLD_WHY.search(sentence)
    return sentence[: reason.start()] if reason and reason.start() else sentence


def instruction_in(sentence: str) -> str:
    """What to do, if the rest of a correction is said to the agent: "You linted one file, just lint them all"."""
    instead = _INSTEAD.search(sentence)
    if instead and Cue.LISTENER in cues(sentence[: instead.start()]):
        rest = sentence[instead.start() + 2 :].removeprefix("just ").removeprefix("please ").removeprefix("instead ")
        return "" if dangles(rest) else rest
    return ""


def limits_the_task(sentence: str) -> bool:
    """Whether it forbids what is as a rule allowed, as "Don't commit" does."""
    return bool(_OF_THIS_TASK.search(sentence)) and not _FOR_GOOD.search(sentence)


def worth_of(sentence: str, signs: set[Cue], occasion: Occasion) -> Worth | None:
    """None if the statement has no plain form."""
    if is_foreign_rule(sentence):
        return STATED
    if signs & _OF_THE_DAY and cues(_HARMLESS.sub("", main_clause(sentence))) & _OF_THE_DAY:
        return None
    worth = _declared(sentence, signs, occasion) or _advised(sentence, signs, occasion)
    if not worth and occasion.corrects and Cue.TOOLING in signs and _INSTEAD.search(sentence):
        return None if Cue.SPEAKER in signs else CORRECTED
    if not worth and occasion.worked and Cue.LOOKS not in signs and _CHOOSING_ORDER.match(sentence):
        return ARGUED
    return worth


def _declared(sentence: str, signs: set[Cue], occasion: Occasion) -> Worth | None:
    """The forms that say outright that they hold beyond the task."""
    if _ACCUSES.match(sentence):
        return None
    brief = len(sentence.split()) <= _WORDS_MAX / 2
    standing = occasion.standing or (_FROM_NOW_ON.search(sentence) and brief and not _ASKS_FOR.match(sentence))
    if _ABSOLUTE.match(sentence) or (standing and not REPORT.search(sentence) and not _MUSING.match(sentence)):
        return ARGUED if not standing and _ON_SCREEN.search(sentence) else STANDING
    choice = _CHOICE.search(sentence)
    if choice and lookup(choice[1]) and tool_name(choice[2].rstrip(".!")):
        return STANDING if occasion.corrects else STATED
    used = usage(sentence)
    if used and (lookup(used.new or used.old) or re.match(r"(?:we|the project)\b", sentence, re.I)):
        return STATED
    if command_in(sentence) or is_setting(sentence) or _DECISION.match(sentence):
        return STATED
    if _HABIT.match(sentence) or (
        _UNIVERSAL.match(sentence) and not re.search(r"\b(?:now|should (?:pass|work))\b", sentence)
    ):
        rambles = len(sentence.split()) > (_BRIEF_WORDS_MAX if " should " in sentence else _WORDS_MAX / 2)
        if Cue.LOOKS in signs and " must " in sentence:
            return ARGUED
        return PLAUSIBLE if Cue.LOOKS in signs or rambles or " then we " in sentence else STATED
    if _DEMAND.match(sentence) and len(sentence.split()) <= _BRIEF_WORDS_MAX:
        return STATED if Cue.TOOLING in signs or re.search(r" (?:before|after) ", sentence) else ARGUED
    if _VERSION_CHOICE.match(sentence) or _DEFINES.match(sentence):
        return ARGUED
    if _PREFERENCE.match(sentence) and is_personal(sentence):
        return STATED
    placed = _PLACE.match(sentence) and references(sentence)
    warned = _HAZARD.search(sentence) and not sentence.lower().startswith("if ") and not REPORT.search(sentence)
    return STATED if (placed or warned) and not ORDER.match(sentence) and Cue.SPEAKER not in signs else None


def _advised(sentence: str, signs: set[Cue], occasion: Occasion) -> Worth | None:
    """Orders, which are rules only if something shows that they reach beyond the task."""
    apart = occasion.explained or occasion.corrects or occasion.alone
    advice = _ADVICE.match(sentence) or _PROPOSAL.match(sentence)
    if Cue.LOOKS in signs or (Cue.SPEAKER in signs and not _PROPOSAL.match(sentence)):
        return None
    if _PROHIBITION.match(sentence):
        limited = limits_the_task(sentence)
        return PLAUSIBLE if not apart or (limited and occasion.explained) else None if limited else STATED
    if _ROUTINE.match(sentence) and (not re.search(r"first\W*$", sentence) or references(sentence)):
        return STATED if apart else PLAUSIBLE
    if not advice or not apart:
        return None
    if _ERRAND.match(sentence):
        return None
    if _TWO_ORDERS.search(sentence) or _OF_ONE_THING.match(sentence):
        return ARGUED if occasion.explained or Cue.CONTRAST in signs else PLAUSIBLE
    tool_chosen = advice["choosing"] and any(found.start <= advice.end() + 1 for found in mentions(sentence))
    general = Cue.GENERAL in signs or re.search(r" (?:for|in) (?:[\w-]+ )?\w+(?:s|ing|ion)\b", sentence)
    pointed = occasion.explained or Cue.CONTRAST in signs or advice[0].lower().startswith("keep")
    if tool_chosen or (general and (advice["choosing"] or pointed)) or ", never " in sentence:
        return STATED
    return ARGUED if occasion.explained or Cue.CONTRAST in signs else PLAUSIBLE
