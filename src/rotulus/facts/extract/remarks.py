"""The statements in a plan or an agent's reply that could stand alone, each with what its place says about it."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from rotulus.core.text.sentences import spans
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.steps import Step, Voice
from rotulus.facts.extract.cues import Cue, cues, cues_among, words_of
from rotulus.facts.extract.prose import Passage, as_sentence, fitted, passages, plain
from rotulus.facts.extract.standalone import is_of_the_moment, leans_back

REPLY_CHARS_MAX = 30_000  # what follows is not read
_TITLE_CHARS_MAX = 90
_WORDS_MIN = 6


class Role(Enum):
    CAUSE = auto()  # of a fault that was then worked on
    MOTIVE = auto()  # how things stood before a plan
    CHOICE = auto()  # said to be a decision, a constraint or a fix
    CHANGE = auto()  # something done or to be done
    STATEMENT = auto()


class Remark(NamedTuple):
    text: str
    step: Step
    start: int
    end: int
    role: Role
    words: list[str]
    cues: set[Cue]
    title: str  # of the plan
    listed: bool
    aside: bool  # under a heading for proposals, reviews or tests


_IDLE_SECTION = re.compile(
    r"verif|validation$|test plan|files? (?:to|changed|modified)|(?:critical|key|new|modified) files|\boptions?\b"
    r"|alternative|next step|suggest|improvement|question|example|\bpros\b|\bcons\b|follow.up|\bnits?\b"
    r"|^(?:before|current|old)$|todo|checklist|could|would|if you|you can|\b(?:low|medium|minor)\b",
    re.I,
)
_ASIDE_SECTION = re.compile(r"\btests?\b|testing|review|recommend|out of scope|propos", re.I)
_CAUSE_SECTION = re.compile(
    r"root.cause|\bcause\b|diagnos|^(?:the )?(?:problem|bug|issue)\b|what(?:'s| was| went) (?:wrong|happen)", re.I
)
_MOTIVE_SECTION = re.compile(r"context|background|motivation|current|overview|finding|^goal", re.I)
_CHOICE_SECTION = re.compile(
    r"decision|rationale|^why\b|constraint|gotcha|caveat|important|invariant|lesson|learn|^(?:the )?(?:approach|fix"
    r"|solution)\b",
    re.I,
)
_OPENER = re.compile(
    r"[^\w`\"'(.@/~-]+|\(\d+\) |(?:good|great|right|ok|okay|yes|no|done|fixed|confirmed|interesting|ah|perfect|found it"
    r"|got it|i see|there it is|good catch|you're right|exactly|actually|also|however|importantly|summary|note|result"
    r"|in short|bottom line|the key change|key note|key point|the reality is|so|and|but|finally"
    r"|additionally)(?: ?[,:.!]| [—–-]) |(?:and|but|also|note that|so yes —|so(?= (?:the |we |an? |`))) "
    r"|(?P<cause>(?:(?:i see |i found |found )?the )?(?:real |actual |likely |underlying )?(?:root cause|cause"
    r"|problem|issue|bug)"
    r"(?: here)?(?: (?:is|was) that| (?:is|was)(?: (?:clear|visible|simple)[\w ]{0,20})?:|:| —) |(?:this|that"
    r"|it) (?:happens|happened"
    r"|fails|failed) because "
    r"|(?:it )?turns out(?: that)?,? )"
    r"|(?P<choice>(?:the )?(?:fix|solution|decision|design decision|rationale|why|reason|important|gotcha|caveat"
    r"|constraint"
    r"|key insight|lesson|after|goal)(?: is)?: )|according to [^,]{3,40}, ",
    re.I,
)
# "One more caveat:" and "Good question —" say what sort of point follows, and nothing of the point.
_ANNOUNCEMENT = re.compile(
    r"(?:[a-z']+,? ){0,4}?(?:not \w+ a problem|(?P<cause>(?:root )?cause|problem|issue|bug|failure|broke|wrong)"
    r"|(?P<choice>fix|rule|lesson|caveat|gotcha|insight|nuance|decision|choice|limitation|constraint|catch|trade-?off)"
    r"|answer|point|question|note|thing|gap|detail|wrinkle|distinction|difference|finding|conclusion|verdict|changed?"
    r"|picture|news|sense|understood|fair|right|recommendation|correction|clear|call|effect|part|saved|shape)"
    r"(?: [a-z',]+){0,3}?(?::| —| --) (?=\S+ \S+ \S+ \S+ \S+ )",
    re.I,
)
# "That's a known limit: tokens do not start workflows" can do without what points back.
_POINTING = re.compile(
    r"(?:this|that|it)(?:(?: is|'s| was) [^:—`]{3,60}(?::| —)| (?:confirms|means|shows|explains why)(?: that)?) "
    r"(?=\S+ \S+ \S+ \S+ \S+ )",
    re.I,
)
_GROUNDS = re.compile(r"(?:Since|Because) ([^,]{25,}), (?:I(?:'m|'ll| am| will| need)|let me)\b")
_CHANGE = re.compile(
    r"(?:add|remov|updat|chang|replac|mov|creat|delet|renam|extract|implement|wir|wrapp?|bump|switch|dropp?|introduc"
    r"|refactor"
    r"|simplifi|fix|insert|pass|us|appl[yi]|convert|extend|restor|revert|rewr[oi]t|set|mak|mad|kept|keep|split"
    r"|skipp?)(?:e|ed)?\b",
    re.I,
)
_NO_SUBJECT = re.compile(r"(?:[A-Z][a-z]+[^su]s|`\w+`s) (?:the|an?|to|all|each|any|it|its|on|`)|[a-z]+ ")
_UNFINISHED = re.compile(
    r"\b(?:with|to|from|is|are|was|like|as|of|in|by|be|shows?|includes?|contains?|covers|following|ways|things|places"
    r"|\w+ing):$"
)
_REVIEW_MARK = re.compile(r"[✅⚠❌ℹ🔴🟡🟢]")
# In an agent's reply, an order is a note to itself or a proposal, and what it is doing is not yet done.
_UNDER_WAY = re.compile(
    r"(?:Now|Next|First|Then),? (?:\w+ing|the \w+ \w+ —|(?:also|add|fix|update|remove|run|check|create|write|wire"
    r"|verify"
    r"|do|replace|make|move|revert|switch|change)\b)|Better to "
    r"|(?:Add|Fix|Update|Remove|Run|Check|Create|Replace|Make|Change|Move|Extract|Start|Provide|Edit|Call|Mark|Need) "
    r"|(?!Missing|Existing|Nothing|\w+thing|String|During)[A-Z][a-z]+ing "
    r"(?![^,;]{0,80} (?:is|was|will|can|now|fails|causes|breaks|means|makes|does|doesn't|requires|triggers|calls)\b)"
)
# "The range resolves to a newer version, so I'm pinning it": what was found outlasts what was done about it.
_NEXT_MOVE = re.compile(
    r"(?:(?:,| —) (?:so|and|then|but)|;| —) (?:I(?:'m|'ll| am| will| need| can)|let me|we need)\b.*"
)
_NARRATION = re.compile(
    r"Here(?:'s| is| are) |(?:Before|Current|Bad|Good|Old|Files?): |The user (?:mentioned|is|has|asked|said) "
    r"|\W*(?:(?:Now|Next|First|Then|Good|Great|Perfect|OK)\W+(?:now )?)?(?:let(?: me|'s)|I(?:'ll|'m| will| need"
    r"| am))\b",
    re.I,
)
_NAMES_CAUSE = re.compile(r"(?:the )?(?:\w+ )?(?:root cause|cause|problem|bug|culprit) (?:is|was)\b", re.I)
_PLAN_LABEL = re.compile(
    r"(?:(?:implementation )?plan|(?P<bug>(?:bug ?)?fix|bug)|feature|assessment|refactor)\s*[:—–-]\s*", re.I
)
_NOT_MY_DOING = re.compile(r"(?:,| —)? \(?(?:and )?(?:not related|unrelated) to (?:my|our|this|these) \w+\)?")
_OWN_DOING = re.compile(r"(?:I|We)(?:'ve| have)?(?: also| now)? (?=\w+ed\b|made\b|kept\b|set\b)")


def remarks(step: Step) -> Iterator[Remark]:
    title, of_bug = _title(step.text) if step.voice == Voice.PLAN else ("", False)

    def section_of(headings: tuple[str, ...]) -> Role | None:
        return _section(headings[bool(title) :], step.voice, of_bug)

    def wanted(paragraph: str, headings: tuple[str, ...]) -> bool:
        only_narrates = ". " not in paragraph and _NARRATION.match(paragraph)
        return not only_narrates and section_of(headings) is not None

    said = passages(step.text[:REPLY_CHARS_MAX], step.folder, wanted)
    for index, passage in enumerate(said):
        if passage.text.count(" ") < 3 or _NARRATION.match(passage.text) or _REVIEW_MARK.search(passage.text, 0, 8):
            continue
        section = section_of(passage.headings)
        text, role = _opened(passage.text)
        if section is None or (step.voice == Voice.AGENT and role != Role.CHOICE and _UNDER_WAY.match(text)):
            continue
        text, end = _completed(text, passage, said[index + 1 : index + 8])
        if text.count(" ") + 1 < _WORDS_MIN or _asks(text) or leans_back(text):
            continue
        text, excused = _NOT_MY_DOING.subn("", text) if "related" in text else (text, 0)
        words = words_of(text)
        signs = cues_among(words, text) | ({Cue.BYSTANDER} if excused else set())
        if Cue.NARRATION in signs and "would" not in words:
            continue
        if passage.listed and passage.headings and _NO_SUBJECT.match(text) and passage.headings[-1].count(" ") < 5:
            text = f"{passage.headings[-1]}: {text}"
        if text.count('"') % 2 or text.startswith('"') or is_of_the_moment(text):
            continue
        if not (text := fitted(as_sentence(text))):
            continue
        if _CHANGE.match(text) and role != Role.CAUSE and section in (Role.STATEMENT, Role.CAUSE):
            role = Role.CHANGE
        aside = _is_aside(passage.headings[bool(title) :])
        yield Remark(text, step, passage.start, end, role or section, words, signs, title, passage.listed, aside)


@lru_cache(maxsize=1024)
def _is_aside(headings: tuple[str, ...]) -> bool:
    return any(_ASIDE_SECTION.search(heading) for heading in headings if heading.count(" ") < 8)


def is_step(remark: Remark) -> bool:
    """Whether it tells of something done or to be done, under whatever heading."""
    return remark.role == Role.CHANGE or bool(_CHANGE.match(remark.text))


def _asks(text: str) -> bool:
    return text.endswith("?") or "? " in text


def first_sentence(text: str) -> str:
    return text[: spans(text)[0][1]] if ". " in text else text


def _title(plan: str) -> tuple[str, bool]:
    """A plan's title, and whether it is about a bug."""
    line = plan.partition("\n")[0]
    if not line.startswith("# "):
        return "", False
    title = plain(line[2:FACT_CHARS_MAX])
    label = _PLAN_LABEL.match(title)
    title = title[label.end() if label else 0 :]
    of_bug = bool(label and label["bug"]) or title.startswith("Fix ")
    return fitted(title, _TITLE_CHARS_MAX) or title[:_TITLE_CHARS_MAX].rpartition(" ")[0], of_bug


@lru_cache(maxsize=1024)
def _section(headings: tuple[str, ...], voice: Voice, of_bug: bool) -> Role | None:
    """None for a section that holds nothing lasting."""
    if any(_IDLE_SECTION.search(heading) for heading in headings if heading.count(" ") < 8):
        return None
    for heading in reversed(headings):
        if heading.count(" ") >= 8 and ":" not in heading:
            continue
        if _CAUSE_SECTION.search(heading):
            return Role.CAUSE
        if _CHOICE_SECTION.search(heading):
            return Role.CHOICE
        if voice == Voice.PLAN and _MOTIVE_SECTION.search(heading):
            return Role.CAUSE if of_bug else Role.MOTIVE
    return Role.STATEMENT


def _opened(text: str) -> tuple[str, Role | None]:
    """Without the words that lead up to the point, and the role that they announce."""
    role = None
    while opener := _OPENER.match(text) or (_is_divided(text) and _ANNOUNCEMENT.match(text)):
        role = Role.CAUSE if opener["cause"] else Role.CHOICE if opener["choice"] else role
        text = text[opener.end() :]
    if pointing := _POINTING.match(text):
        text = text[pointing.end() :]
    if grounds := _GROUNDS.match(text):
        text = grounds[1]
    if doing := _OWN_DOING.match(text):
        text = text[doing.end() :]
    if "I" in text or " me " in text:
        text = _NEXT_MOVE.sub(".", text)
    return text, Role.CAUSE if _NAMES_CAUSE.match(text) else role


def _is_divided(text: str) -> bool:
    return ": " in text or " — " in text or " -- " in text


def _completed(text: str, passage: Passage, following: list[Passage]) -> tuple[str, int]:
    """With the list that it introduces, or the next sentences if they lean on it."""
    end = passage.end
    if text.endswith(":"):
        items = [item for item in following if item.listed and item.headings[-1:] == (passage.text[:-1],)]
        joined = f"{text} {'; '.join(item.text.rstrip('.') for item in items)}"
        whole = len({item.paragraph for item in items}) == len(items)
        if items and whole and len(items) < len(following) + (len(following) < 7) and len(joined) <= FACT_CHARS_MAX:
            return joined, items[-1].end
        return "" if _UNFINISHED.search(text) or items else text[:-1], end
    for later in following[:2]:
        near = later.paragraph == passage.paragraph or (
            later.start - end < 4 and not later.listed and not passage.listed
        )
        if not near or not (leans_back(later.text) or later.text.startswith("The fix is ")) or _asks(later.text):
            break
        head = as_sentence(text)
        if later.text.endswith(":") or not (rest := fitted(later.text, FACT_CHARS_MAX - len(head) - 2)):
            break
        if cues(rest) & {Cue.SPEAKER, Cue.STATUS, Cue.HEDGE, Cue.NARRATION}:
            break
        text, end = f"{head} {rest}", later.end
    return text, end
