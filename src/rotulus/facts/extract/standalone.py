"""Whether a sentence can be understood away from its conversation."""

import re

from rotulus.facts.extract.wording import REASON

_LEANS_BACK = re.compile(
    r"(?:this|that|these|those|it|its|they|their|both|otherwise|so|instead|then|which|same|the same|the latter"
    r"|the former|either|neither|such|(?:with|without|after|for|in) (?:this|that|it|them|these|those))\b(?!-)"
    r"(?! (?:project|repo|repository|codebase|monorepo)\b)(?! is an? [\w -]{0,20}(?:project|repo|library)\b)",
    re.I,
)
_QUOTED = re.compile(r"`[^`]*`|\"[^\"]{0,120}\"")
_POINTS = re.compile(
    r"\b(?:this|these|those)\b(?! (?:project|repo|repository|codebase|monorepo|app|library|machine|week|sprint"
    r"|month)\b)"
    r"|\bthat(?=\s*(?:[.,;!]|$))|\b(?:do|does|did|doing|like|of|for|with|in|to|on|about|from|use|using|change) that\b"
    r"|\bthat (?:\w+ )?(?:block|flag|file|function|case|path|one|test|change|error|value|branch|way|field|line|command"
    r"|pattern)\b"
    r"|\b(?:the|an?) (?:other|latter|former|same) (?:one|way|thing)\b|\bthe (?:two|three|other|above|following)\b",
    re.I,
)
# "The file", with nothing to say which, names no more than "it" does.
_PRONOUN = re.compile(
    r"\b(?:it|them|they|there(?! (?:is|are|was|were)\b)(?!'s))\b"
    r"|\bthe (?:(?:whole|entire|existing|original) )?(?:doc|document|file|text|draft|section|paragraph|sentence|line"
    r"|list|table|page|function|method|class|component|script|folder|rest)(?=[,;.!]*$|[,;] | (?:and|or|but|from) )",
    re.I,
)
_NOUN_PHRASE = re.compile(
    r"\b(?:the|an?|our|every|each|any|all) \w|\bcode\b|\w\.\w|(?<=\w )[A-Z]\w|\b(?![Aa]lways)\w{4,}s\b"
    r"|\b(?:onto|into|from) \w+,"
)
_NUMBERED = re.compile(
    r"#\d|\b(?:lines?|option|approach|step|phase|item|point|issues?|pr|task|finding|observation|part|round|case|section"
    r"|wave|fix|tier|scenario) \(?(?:\d|(?-i:[A-E])\b)|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b|https?://|\(\d\)"
    r"|^(?:for|re:?|address|on) \d",
    re.I,
)
_QUESTION = re.compile(
    r"^(?:what|why|how|where|which|who|is|are|does|did|can|could|would|should|shall|will|has|have|do(?! not)) "
    r"|^(?:should|would|could|is|does)n'?t "
    r"|\b(?:(?:would|should|could|does|is|did|do|are)n'?t|can|could|would|should|did) (?:we|you|it|that|there|I)\b"
    r"|\?(?:\s|$)|？|\b(?:right|yeah|no)\.?$",
    re.I,
)
_UNFINISHED = re.compile(r"(?:[:：,]|\b(?:like|such as|and|or|the))$")
# Words that tie a sentence to now, to the task at hand or to a guess.
_MOMENT = re.compile(
    r"\b(?:(?:for|right|just) now|^now|now(?=[.!]*$)|yet|today|tonight|yesterday|currently|at the moment|still"
    r"|already|temporarily|until (?:I|we|you)|the (?:PR|plan|task|branch|issue|diff|fix|change|current|new|old|first"
    r"|second|last)|any(?:thing| code| changes| files?| details)|(?:write|edit|change) (?:code|files)|else(?=[.!]*$)"
    r"|^(?!never ).* again|^use \S+ skill|sub-?agents?"
    r"|maybe|perhaps|probably|might|seems?|I (?:\w+ )?(?:think|guess|feel|wonder)|not sure)\b",
    re.I,
)
_WORDS_MIN, _WORDS_MAX = 2, 40


def stands_alone(sentence: str, quote: str) -> bool:
    """Whether it is a whole statement that can be understood later. `quote` is the sentence as it was typed."""
    bare = _QUOTED.sub("names", sentence)
    if _QUESTION.search(bare) or _UNFINISHED.search(bare) or _NUMBERED.search(quote):
        return False
    if bare.isascii() and not _WORDS_MIN <= len(bare.split()) <= _WORDS_MAX:
        return False
    return not _MOMENT.search(main_clause(bare)) and not dangles(main_clause(bare))


def main_clause(sentence: str) -> str:
    """The sentence without its reason."""
    reason = REASON.search(sentence)
    return sentence[: reason.start()] if reason and reason.start() else sentence


def dangles(sentence: str) -> bool:
    """Whether it points at something that it does not name."""
    bare = _QUOTED.sub("code", sentence)
    if _LEANS_BACK.match(bare) or _POINTS.search(bare, 4 if bare.lower().startswith("this ") else 0):
        return True
    pronoun = _PRONOUN.search(bare)
    return pronoun is not None and not _NOUN_PHRASE.search(bare, 0, pronoun.start())


def is_of_the_moment(sentence: str) -> bool:
    """Whether it speaks of now, or names a numbered option, line, issue or commit, or a link."""
    return bool(_MOMENT.search(sentence) or _NUMBERED.search(sentence))
