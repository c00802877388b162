"""What a sentence's own words show, as features for the scorer."""

import re

from rotulus.core.text.names import mentions
from rotulus.facts.extract import lessons
from rotulus.facts.extract.cues import CODE_WORD, Cue
from rotulus.facts.extract.norms import ORDER, REPORT, Occasion, limits_the_task
from rotulus.facts.extract.remarks import Remark, first_sentence
from rotulus.facts.extract.scorer import flags, steps
from rotulus.facts.extract.standalone import dangles

_CUE_FEATURES = {cue: f"Cue.{cue.name}" for cue in Cue}
_EXPLAINING = {Cue.CAUSE, Cue.EFFECT, Cue.DEMAND, Cue.CONTRAST, Cue.TRAP, Cue.INTENT, Cue.LIMIT, Cue.HAZARD}
_WORD_FEATURES = {
    word: f"Has.{name}"
    for name, words in {
        "must": "must never always cannot requires required",
        "because": "because since otherwise",
        "not": "not doesn't don't no isn't aren't won't can't",
        "only": "only",
        "when": "when whenever unless without",
        "if": "if",
        "would": "would will should may",
        "past": "was were had did didn't",
        "test": "test tests",
        "git": "branch commit commits pr origin merge merged push pushed rebase checkout",
        "docs": "docs doc readme section documentation comment comments",
        "our": "we our",
        "pronoun": "it this that they these",
        "outcome": "causes causing triggers trigger treats masks strips wipes refuses refused collide resolves",
        "agreement": "consistent matches matching mirrors mirroring same pattern",
    }.items()
    for word in words.split()
}
_FIRST_FEATURES = {
    word: f"First.{name}"
    for name, words in {
        "name": CODE_WORD,
        "the": "the",
        "condition": "when without since because on in under with",
        "if": "if",
        "added": "added add updated update created create new",
        "removed": "removed replaced moved switched dropped deleted",
        "nothing": "no all both there",
    }.items()
    for word in words.split()
}
_FLAG = re.compile(r"(?<![\w-])--[a-z]")
_VARIABLE = re.compile(r"[A-Z]_[A-Z]")
_NAMES_SOMETHING = re.compile(r"`|\w\.[a-zA-Z]|[a-z,] [A-Z]|[a-z][A-Z]|\"")
_PERISHABLE = re.compile(
    r"\d(?:\.\d+\.\d+\b|(?:/\d+)? (?:[\w-]+ )?(?:tests?|files|lines|commits|errors|issues|places|failures|pass)\b)"
)
_UNSUPPORTED = re.compile(r"(?:n't|not) (?:support|compatible|recogni[sz]e|allow|propagate|trigger|respect|honou?r)")
_COUNTED = re.compile(r"^The (?:\d+|only|one|two|remaining) |\d-line ")
_PENDING = re.compile(r"\b(?:(?:is|are) still|still needs?|yet|for now|right now|at the moment|temporarily)\b", re.I)
_PROSE_FILE = re.compile(r"\.mdx?\b")
_LABELLED = re.compile(r"[^,.]{2,50}(?::| —) ")
_HUMAN_FORMS = {
    name: re.compile(pattern, re.I)
    for name, pattern in {
        "Refuses": r"^(?:(?:we|let'?s|you) )?(?:do not|don'?t|not|no longer|never|avoid|stop) |\bno (?:reason|need) "
        r"|\b(?:should ?n[o']t|(?:do|does) ?n[o']t (?:need|want|support|allow)|not allowed|disallow|no longer)\b",
        "Drops": r"^(?:let'?s |we(?:'re| are| have)? )?(?:drop|get rid|ditch|deprecat|archiv|removed)|\bdeprecated\b",
        "Practice": r"\bwe(?:'re| are)? (?:also |already |only )?(?:us(?:e|ing)|run(?:ning)?|have an?|keep|do"
        r"|handle)\b",
        "Defines": r"^(?:[\w`./-]+ ){1,5}(?:(?:is|are) (?:just |only |both )?(?:for|when|the|an?|\w+ed)|lives?"
        r"|means?) ",
        "Ought": r"^(?:[\w`./-]+ ){1,6}(?:should|must|needs? to) ",
        "Conditional": r"^(?:if|when|whenever|before|after) (?!I )",
        "Command": r"\b(?:run|with|use) `\w+ [^`]+`",
        "Wants": r"^I(?: need| want| would like|'d like)\b",
        "Fault": r"\b(?:still|bug|error|issue|broken|fail(?:s|ed|ing)?|work(?:s|ing)?|seems?)\b",
        "Bossing": r"\b(?:commit|push|prs?|review|plan|analy[sz]\w+|sub-?agents?|investigate|questions?|todo)\b",
        "Alike": r"\b(?:consistent|everywhere|pattern|convention|standards?|compat\w*|all other|simple|allowed)\b",
    }.items()
}


def cue_features(remark: Remark) -> set[str]:
    words = remark.words
    return {
        *_of_words(words, remark.cues),
        *(_FIRST_FEATURES[word] for word in words[:1] if word in _FIRST_FEATURES),
        f"Role.{remark.role.name}",
        *steps("Words", len(words), 10, 15, 22, 32),
        *steps("Names", words.count(CODE_WORD), 2, 4),
        *steps("Explains", len(remark.cues & _EXPLAINING), 1, 2, 3),
    }


def form_features(remark: Remark) -> set[str]:
    text = remark.text
    tools = mentions(text)
    return flags(
        Tool=tools,
        ToolFirst=tools and tools[0].start < 20,
        Flag="--" in text and _FLAG.search(text),
        Variable="_" in text and _VARIABLE.search(text),
        Nameless=not _NAMES_SOMETHING.search(text),
        Perishable=_PERISHABLE.search(text),
        ProseFile=_PROSE_FILE.search(text),
        Labelled=_LABELLED.match(text),
        Constraint=lessons.constraint(remark),
        Dangles=dangles(first_sentence(text)),
        Continued=". " in text,
        Unsupported=_UNSUPPORTED.search(text),
        Pending=Cue.PASSING in remark.cues and _PENDING.search(text),
        Counted=_COUNTED.search(text),
    )


def _of_words(words: list[str], signs: set[Cue]) -> list[str]:
    return [*map(_WORD_FEATURES.__getitem__, _WORD_FEATURES.keys() & words), *map(_CUE_FEATURES.__getitem__, signs)]


def human_features(sentence: str, words: list[str], signs: set[Cue], occasion: Occasion) -> set[str]:
    return {
        *_of_words(words, signs),
        *(name for name, form in _HUMAN_FORMS.items() if form.search(sentence)),
        *steps("Words", len(words), 5, 8, 14, 28),
        *flags(
            Order=ORDER.match(sentence),
            LimitsTask=limits_the_task(sentence),
            Report=REPORT.search(sentence),
            Tool=mentions(sentence),
            Flag="--" in sentence and _FLAG.search(sentence),
            Nameless=not _NAMES_SOMETHING.search(sentence),
            Explained=occasion.explained,
            Corrects=occasion.corrects,
            Alone=occasion.alone,
            Worked=occasion.worked,
        ),
    }
