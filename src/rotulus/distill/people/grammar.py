"""Just enough English grammar to retell in the third person what someone said of themselves."""

import re

from rotulus.distill.people.words import ADVERBS, IRREGULAR_PAST, VERBS

_AUXILIARIES = frozenset(
    [
        "am",
        "is",
        "are",
        "was",
        "were",
        "has",
        "have",
        "had",
        "do",
        "does",
        "did",
        "will",
        "can",
        "cannot",
        "must",
        "would",
    ]
)
_THIRD = {"am": "is", "are": "is", "were": "was", "have": "has", "do": "does", "go": "goes"}
_UNCHANGED = frozenset("is was has had does did will can cannot must would".split())  # noqa: SIM905
_PRONOUNS = {
    "i am": "they are",
    "i was": "they were",
    "i": "they",
    "me": "them",
    "my": "their",
    "mine": "theirs",
    "myself": "themselves",
    "we": "they",
    "us": "them",
    "our": "their",
    "ours": "theirs",
}
_PRONOUN = re.compile(r"(?<![\w@./-])(?:I am|I was|I|[Mm]e|[Mm]y|mine|myself|[Ww]e|us|[Oo]ur|ours)(?![\w@/-]|\.\w)")
_SPELT_OUT = tuple(
    (re.compile(pattern, re.I), words)
    for pattern, words in (
        (r"\bi'?m\b", "I am"),
        (r"\bi'?ve\b", "I have"),
        (r"(?<![\w./-])i(?=[ '])", "I"),
        (r"\bcan'?t\b|\bcan not\b", "cannot"),
        (r"\bwon't\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|have|has|had|would|could|should)n'?t\b", r"\1 not"),
        (r"(?<=\w)'re\b", " are"),
        (r"(?<=\w)'ve\b", " have"),
        (r"(?<=\w)'ll\b", " will"),
        (r"\b(I|we|he|she)'d\b", r"\1 would"),
        (r"\b(he|she)'s(?= (?:been|got)\b)", r"\1 has"),
        (r"\b(he|she|it|that|name|birthday|there|here)'s\b", r"\1 is"),
        (r"\bgonna\b", "going to"),
        (r"\bwanna\b", "want to"),
        (r"\b(have|has) got\b(?! to\b)", r"\1"),
        (r"\bfave?\b", "favorite"),
    )
)
_SHORTENED = re.compile(r"'|\b(?:i|[Ii]m|[Ii]ve|[Cc]an not|\w+nt|gonna|wanna|got|[Ff]ave?)\b")


def spelt_out(sentence: str) -> str:
    sentence = " ".join(sentence.replace("’", "'").replace("**", "").split())
    for pattern, words in _SPELT_OUT if _SHORTENED.search(sentence) else ():
        sentence = pattern.sub(words, sentence)
    return sentence


def third(verb: str) -> str:
    if verb in _THIRD or verb in _UNCHANGED or is_past(verb) or (verb.endswith("s") and verb[:-1] in VERBS):
        return _THIRD.get(verb, verb)
    if re.search(r"[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "z")) else "s")


def is_past(word: str) -> bool:
    return (word in IRREGULAR_PAST and word != "read") or (word.endswith("ed") and not word.endswith("eed"))


PRESENT = frozenset(map(third, VERBS))


def is_finite(word: str) -> bool:
    """Whether it can be the verb of he, she or they."""
    return word in _AUXILIARIES or word in PRESENT or is_past(word)


def verb_of(predicate: str) -> str:
    return next((word for word in predicate.lower().replace("no longer ", "").split() if word not in ADVERBS), "")


def conjugated(predicate: str) -> str:
    """What follows "I", as it would follow a name."""
    words = predicate.split()
    for place, word in enumerate(words):
        if word.lower() not in ADVERBS and word.lower() not in ("no", "longer"):
            words[place] = third(word.lower().rstrip(",")) + "," * word.endswith(",")
            break
    return " ".join(words)


def retold(text: str) -> str:
    return _PRONOUN.sub(lambda found: _PRONOUNS[found[0].lower()], text)
