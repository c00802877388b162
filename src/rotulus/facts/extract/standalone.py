"""Whether a sentence can be understood away from its conversation."""

import re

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
_PRONOUN = re.compile(r"\b(?:it|them|they|there(?! (?:is|are|was|were)\b)(?!'s))\b", re.I)
_NOUN_PHRASE = re.compile(
    r"\b(?:the|an?|our|every|each|any|all) \w|\bcode\b|\w\.\w|(?<=\w )[A-Z]\w|\b(?![Aa]lways)\w{4,}s\b"
    r"|\b(?:onto|into|from) \w+,"
)
_MAY_BE_NUMBERED = re.compile(r"\d|://| [A-E]\b")
_NUMBERED = re.compile(
    r"#\d|\b(?:lines?|option|approach|step|phase|item|point|issues?|pr|task|finding|observation|part|round|case|section"
    r"|wave|fix|tier|scenario) \(?(?:\d|(?-i:[A-E])\b)|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b|https?://|\(\d\)"
    r"|^(?:for|re:?|address|on) \d",
    re.I,
)


def leans_back(sentence: str) -> bool:
    """Whether it opens by pointing at the sentence before."""
    return bool(_LEANS_BACK.match(sentence))


def dangles(sentence: str) -> bool:
    """Whether it points at something that it does not name."""
    bare = _QUOTED.sub("code", sentence)
    if leans_back(bare) or _POINTS.search(bare, 4 if bare.lower().startswith("this ") else 0):
        return True
    pronoun = _PRONOUN.search(bare)
    return pronoun is not None and not _NOUN_PHRASE.search(bare, 0, pronoun.start())


def is_of_the_moment(sentence: str) -> bool:
    """Whether it names a numbered option, line, issue or commit, or a link."""
    return bool(_MAY_BE_NUMBERED.search(sentence) and _NUMBERED.search(sentence))
