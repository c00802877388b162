"""A speaker who corrects their own last words: "sorry, I meant Braga", "*Tuesday", "Braga, not Porto"."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rotulus.distill.people.words import KIN, NOT_NAMES, PETS, either

_WORDS_MAX = 4
_MISSPELT = 0.7  # how alike a word and its correction are, if only the spelling was wrong
_SORRY = r"(?:(?:sorry|oops|whoops|wait|no|oh|ah|actually|err?|um+|typo|my bad|my mistake)\b[\s,.!:-]*)"
_MEANT = (
    rf"(?:{_SORRY}*(?:I meant(?: to (?:say|write|type))?|make that|correction:)|{_SORRY}+I mean|meant to say)[,:]? "
)
_NOT = r"(?:,? not (?P<wrong>[^,.!?]+))?"
_END = r"(?:,? (?:sorry|oops|lol|haha|obviously|of course|actually))?[\s.!]*"
_FORMS = tuple(
    re.compile(pattern + _END, re.I)
    for pattern in (
        rf"{_MEANT}(?P<right>[^,!?]+?){_NOT}",
        rf"(?P<head>.+?)(?:[,;]|\.\.\.| -| —| (?={_SORRY})) ?{_MEANT}(?P<right>[^,!?]+?){_NOT}",
        rf"{_SORRY}*(?:it'?s |it is |that'?s )?(?P<right>[^,.!?]+?),? not (?P<wrong>[^,.!?]+?)",
        r"\*(?P<right>[^*,!?]+?)|(?P<starred>[^*,!?]+?)\*",
    )
)
_CUE = re.compile(r"mean|make that|correction|\bnot |\*", re.I)
_NO_VALUE = NOT_NAMES - {"a", "an", "next", "this", "today", "tomorrow", "yesterday", "music", "art", "nature"} | {
    *("to", "for", "as", "with", "about", "by", "like", "more", "less", "instead", "business", "every", "earlier")
}
_WHOLE = re.compile(r"(?:that )?((?:I|[Mm]y|[Ww]e|[Oo]ur)\b.+)")
_DAYS = "(?:mon|tues|wednes|thurs|fri|satur|sun)day|today|tomorrow|yesterday|tonight"
_MONTHS = "january|february|march|april|(?-i:May)|june|july|august|september|october|november|december"
_SORTS = tuple(
    re.compile(rf"\b(?:{pattern})\b", re.I)
    for pattern in (
        rf"(?:(?:next|this|last) )?(?:{_DAYS})|(?:next|this|last) (?:week|month|year)",
        _MONTHS,
        r"\d+(?:st|nd|rd|th)?|two|three|four|five|six|seven|eight|nine|ten",
        either(KIN | PETS),
    )
)
_ARTICLE = re.compile(r"an? ", re.I)
_NAME = re.compile(r"(?<= )(?!I\b)[A-ZÀ-Þ][\w'-]+(?: [A-ZÀ-Þ][\w'-]+)*")


class Repair(NamedTuple):
    right: str
    wrong: str = ""  # what it takes the place of, if the speaker says
    head: str = ""  # the words that it corrects, if they are in the same sentence

    @property
    def restated(self) -> str:
        """The whole statement, if it is made again: "I meant I live in Braga"."""
        return found[1] if (found := _WHOLE.fullmatch(self.right)) else ""


def of(sentence: str) -> Repair | None:
    for form in _FORMS if _CUE.search(sentence) else ():
        if found := form.fullmatch(sentence):
            parts = {name: words.strip(" \"'") for name, words in found.groupdict("").items()}
            repair = Repair(parts["right"] or parts.get("starred", ""), parts.get("wrong", ""), parts.get("head", ""))
            words = repair.right.lower().split()
            if repair.restated and "mean" in sentence:
                return repair
            if 0 < len(words) <= _WORDS_MAX and words[0] not in _NO_VALUE and not repair.restated:
                return repair
    return None


def amended(repair: Repair, sentences: Sequence[str], values: Callable[[str], Sequence[str]]) -> tuple[str, str] | None:
    """The last of the sentences that has something of the sort to correct, as it was said and as it was meant.

    `values` gives what a sentence states of someone, such as their city.
    """
    for sentence in reversed(sentences):
        if span := _mistake(repair, sentence, values(sentence)):
            before = sentence[: span[0]]
            article = _ARTICLE.match(repair.right)
            before = re.sub(r"\ban? $", "", before) if article else before
            return sentence, before + repair.right + sentence[span[1] :]
        if not repair.wrong and re.search(r"\b(?:in|at|to|from|near|about|for|of|on) \w", sentence):
            return None  # the mistake may be here, where no capital shows it
    return None


def _mistake(repair: Repair, sentence: str, values: Sequence[str]) -> tuple[int, int] | None:
    def last(pattern: re.Pattern[str]) -> tuple[int, int] | None:
        return next((found.span() for found in reversed(list(pattern.finditer(sentence)))), None)

    def literally(words: str) -> tuple[int, int] | None:
        return last(re.compile(rf"(?<!\w){re.escape(words)}(?!\w)", re.I))

    right = repair.right
    if repair.wrong:
        return literally(repair.wrong)
    if literally(right):
        return None
    if sort := next((sort for sort in _SORTS if sort.fullmatch(right)), None):
        return last(sort)
    for word in re.finditer(r"\w{4,}", sentence):
        if SequenceMatcher(None, word[0].lower(), right.lower()).ratio() >= _MISSPELT:
            return word.span()
    if right[0].isupper():
        named = [one.span() for one in _NAME.finditer(sentence) if not any(sort.match(one[0]) for sort in _SORTS)]
        if named or not sentence[1:].islower():
            return named[-1] if named else None
    plain = [
        value
        for value in values
        if len(value.split()) <= _WORDS_MAX
        and not any(sort.search(value) for sort in _SORTS)
        and (value.islower() or " " not in right or bool(_ARTICLE.match(value) and _ARTICLE.match(right)))
    ]
    return literally(plain[-1]) if plain else None
