"""Whether two sentences say the same, judged from their words alone."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from rotulus.core.text import names
from rotulus.core.text.terms import STOP_WORDS, key_terms

# How much of two sentences' words must be shared for them to be merged, and for one to restate another.
_SAME_SHARE = 0.75
_RESTATED_SHARE = 0.75

_NEGATION = re.compile(
    r"\b(?:not|never|no|none|cannot|dont|avoid\w*|without|instead of|rather than|stop|forbidden|banned|prohibited)\b"
    r"|n['’]t\b|不要|禁止|ない",
    re.I,
)
_CLAUSE_END = re.compile(r"[,;:()—]|\.(?:\s|$)| - |\b(?:because|since|so|but|as it|otherwise)\b", re.I)
_ORDER = re.compile(r"\b(before|after|over|than|from)\b((?:\s+\S+){1,3})", re.I)
_NUMBER = re.compile(r"\d+(?:\.\d+)*|\b(?:two|three|four|five|six|seven|eight|nine|ten)\b", re.I)
_NUMBER_WORDS = {word: str(n) for n, word in enumerate("two three four five six seven eight nine ten".split(), 2)}  # noqa: SIM905
_NAME = re.compile(r"`[^`]+`|(?<=[a-z,] )[A-Z][\w-]*|\b\w+(?:[_/.-]\w+)+|\b[a-z]+[A-Z]\w*")
_FILLERS = """always never not no cannot dont doesnt cant wont shouldnt mustnt isnt arent avoid without instead rather
    must need please remember make sure ensure every ever use project repo repository codebase here now currently rule
    important note happen go get done let want like allowed forbidden banned prohibited stop day time way out stay"""
_SYNONYMS = (
    "deploy ship release rollout",
    "run execute invoke",
    "remove delete drop",
    "edit modify change touch alter",
    "folder directory dir",
    "database db",
    "config configuration",
    "doc docs documentation",
    "dependency dep",
    "environment env",
    "production prod",
    "approval approve signoff",
    "hand manually manual",
    "store keep kept save",
    "require mandatory",
    "write written wrote",
    "pr mr",
    "mock stub fake",
    "image picture",
    "validate verify check",
    "fail break crash",
    "directly straight direct",
    "add introduce",
    "start launch boot",
    "skip bypass",
    "clear flush purge wipe",
    "prefer favour favor",
    "function func",
    "bug defect",
    "big large huge",
    "small tiny",
    "fast quick",
    "show display",
    "argument arg parameter param",
    "variable var",
    "message msg",
    "application app",
    "library lib",
    "authentication auth",
    "night nightly",
    "week weekly",
    "month monthly",
    "minute min",
)
_PHRASES = {
    r"(?:pull|merge)[ -]requests?|[PM]Rs": "pr",
    r"prior to|ahead of": "before",
    r"sign(?:s|ed)?[ -]off": "approval",
    r"server[ -]side": "server",
    r"client[ -]side": "client",
}
_PHRASE = re.compile("|".join(rf"\b({form})\b" for form in _PHRASES), re.I)

_PARTS = (
    "frontend backend client server api cli ui web mobile worker test ci staging production local windows mac linux"
)


class Gist(NamedTuple):
    words: frozenset[str]  # the terms that carry its meaning
    negated: frozenset[str]  # those of them that it denies or forbids
    numbers: tuple[str, ...]
    names: frozenset[str]  # the terms of its names, code and parts of a project: to change one changes the fact
    order: frozenset[str]  # what it puts second, with "before", "over" and the like, where the words alone do not say

    def through(self, disguise: Callable[[str], str]) -> "Gist":
        """The same gist in other tokens, which compares as this one does."""
        words, negated, numbers, named, order = (tuple(map(disguise, field)) for field in self)
        return Gist(frozenset(words), frozenset(negated), numbers, frozenset(named), frozenset(order))


@lru_cache(maxsize=1 << 14)
def of(sentence: str) -> Gist:
    sentence = _PHRASE.sub(lambda found: list(_PHRASES.values())[(found.lastindex or 1) - 1], sentence)
    known = names.mentions(sentence)
    for mention in reversed(known):
        sentence = sentence[: mention.start] + mention.entity.name.lower() + sentence[mention.end :]
    words = _words(sentence)
    negated: set[str] = set()
    for clause in _CLAUSE_END.split(sentence):
        if found := _NEGATION.search(clause):
            negated |= _words(clause[found.end() :]) or _words(clause)
    named = _words(" ".join([*_NAME.findall(sentence), *(mention.entity.name.lower() for mention in known)]))
    numbers = tuple(_NUMBER_WORDS.get(number.lower(), number) for number in _NUMBER.findall(sentence))
    order = {word for found in _ORDER.finditer(sentence) for word in _second(found, words)}
    return Gist(words, frozenset(negated), numbers, named | (words & _words(_PARTS)), frozenset(order))


def strict(sentence: str) -> Gist:
    """A gist that keeps the verbs which matter for a person: "likes peanuts" is not "avoids peanuts"."""
    said, fillers = of(sentence), _vocabulary()[0] - STOP_WORDS
    return said._replace(words=said.words | fillers.intersection(key_terms(sentence)))


def same(one: Gist, other: Gist) -> bool:
    """Whether the two are rewordings of one fact. Negation, numbers, names and scope keep facts apart."""
    differing, shared = one.words ^ other.words, one.words & other.words
    if not shared or _opposed(one, other) or one.numbers != other.numbers or differing & (one.names | other.names):
        return False
    swapped = one.words - other.words and other.words - one.words  # "Ana owns it" is not "Bo owns it"
    return len(shared) >= _SAME_SHARE * (len(shared) + len(differing) * (3 if swapped else 1))


def identical(one: Gist, other: Gist) -> bool:
    """Whether the two are `same`, and neither has a meaningful word that the other lacks."""
    return one.words == other.words and same(one, other)


def restates(new: Gist, old: Gist) -> bool:
    """Whether the new sentence asserts what the old one did, perhaps among other things. A correction does not."""
    missing = old.words - new.words
    if not old.words or _opposed(new, old) or not set(old.numbers) <= set(new.numbers):
        return False
    if missing & old.names or (missing and (new.words - old.words) & new.names):
        return False
    if len(old.words) == 1:
        return new.words == old.words
    shared = len(old.words) - len(missing)
    return shared >= _RESTATED_SHARE * len(old.words) or (new.words <= old.words and shared * 2 >= len(old.words) > 3)


def without_synonyms(words: Sequence[str]) -> list[str]:
    """The gist's words that have no synonyms, and so appear literally in every sentence with this gist."""
    synonyms = _vocabulary()[1]
    return [word for word in words if word not in synonyms]


def _second(found: re.Match[str], words: frozenset[str]) -> Iterable[str]:
    """Of the two things that are put in order. "A before B" and "B after A" both give B."""
    if found[1].lower() != "after":
        return _ordered_words(found[2])[:1]
    return words - _words(_CLAUSE_END.split(found.string[found.end(1) :], 1)[0])


def _opposed(one: Gist, other: Gist) -> bool:
    shared = one.words & other.words
    denied, also_denied = one.negated & shared, other.negated & shared
    if (denied or also_denied) and not denied & also_denied:
        return True
    return bool(one.order & shared and other.order & shared and not one.order & other.order)


@lru_cache(maxsize=1 << 14)
def _words(text: str) -> frozenset[str]:
    return frozenset(_ordered_words(text))


def _ordered_words(text: str) -> list[str]:
    fillers, synonyms = _vocabulary()
    return [synonyms.get(term, term) for term in key_terms(text) if term not in fillers]


@cache
def _vocabulary() -> tuple[frozenset[str], dict[str, str]]:
    synonyms = {term: key_terms(group)[0] for group in _SYNONYMS for term in key_terms(group)}
    synonyms |= {key_terms(word)[0]: number for word, number in _NUMBER_WORDS.items()}
    return STOP_WORDS | frozenset(key_terms(_FILLERS)), synonyms
