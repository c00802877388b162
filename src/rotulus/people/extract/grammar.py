"""Just enough English grammar to retell in the third person what someone said of themselves."""

import re

from rotulus.people.extract.words import ADVERBS, IRREGULAR_PAST, VERBS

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
    (cues.split("|"), re.compile(pattern, re.I), words)  # looking for a cue is far quicker than for the pattern
    for cues, pattern, words in (
        ("i'm|im", r"\bi'?m\b", "I am"),
        ("i've|ive", r"\bi'?ve\b", "I have"),
        ("i |i'", r"(?<![\w./-])i(?=[ '])", "I"),
        ("can", r"\bcan'?t\b|\bcan not\b", "cannot"),
        ("won't", r"\bwon't\b", "will not"),
        ("n't|nt", r"\b(do|does|did|is|are|was|were|have|has|had|would|could|should)n'?t\b", r"\1 not"),
        ("'re", r"(?<=\w)'re\b", " are"),
        ("'ve", r"(?<=\w)'ve\b", " have"),
        ("'ll", r"(?<=\w)'ll\b", " will"),
        ("'d", r"\b(I|we|he|she)'d\b", r"\1 would"),
        ("'s", r"\b(he|she)'s(?= (?:been|got)\b)", r"\1 has"),
        ("'s", r"\b(he|she|it|that|name|birthday|there|here)'s\b", r"\1 is"),
        ("gonna", r"\bgonna\b", "going to"),
        ("wanna", r"\bwanna\b", "want to"),
        (" got", r"\b(have|has) got\b(?! to\b)", r"\1"),
        ("based out", r"\bbased out of\b", "based in"),
        ("fav", r"\bfave?\b", "favorite"),
    )
)


def spelt_out(sentence: str) -> str:
    sentence = " ".join(sentence.replace("’", "'").replace("**", "").split())
    lower = sentence.lower()
    for cues, pattern, words in _SPELT_OUT:
        if any(map(lower.__contains__, cues)):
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
