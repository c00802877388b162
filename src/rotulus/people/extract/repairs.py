"""A speaker who corrects their own last words: "sorry, I meant Braga", "*Tuesday", "Braga, not Porto"."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rotulus.core.text import date_words, names
from rotulus.people.extract.words import KIN, NOT_NAMES, PETS, TOPICS, either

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
        r"(?:\*(?P<right>\w[^*,!?]*?)|(?P<starred>[^*,!?]+?)\*)",
    )
)
_CUE = re.compile(r"(?P<outright>mean|correction)|make that|\bnot |\*", re.I)
_NO_VALUE = NOT_NAMES - {"a", "an", "this", "today", "tomorrow", "yesterday", "music", "art", "nature"} | {
    *("to", "for", "as", "with", "about", "by", "like", "more", "less", "instead", "business", "every", "earlier"),
    *("sure", "hmm", "nah", "nope", "definitely", "certainly", "probably", "hopefully", "absolutely", "obviously"),
}
_WHOLE = re.compile(r"(?:that )?((?:I|[Mm]y|[Ww]e|[Oo]ur)\b.+)")
_DAYS = "|".join([*date_words.WEEKDAYS, *date_words.NEAR_DAYS])
_SORTS = tuple(
    re.compile(rf"\b(?:{pattern})\b", re.I)
    for pattern in (
        rf"(?:(?:next|this|last) )?(?:{_DAYS})|(?:next|this|last) (?:week|month|year)",
        "|".join("(?-i:May)" if month == "may" else month for month in date_words.MONTHS),
        "|".join([r"\d+(?:st|nd|rd|th)?", *date_words.NUMBERS[1:]]),
        either(KIN | PETS),
    )
)
_ARTICLE = re.compile(r"an? ", re.I)
_NAME = re.compile(r"(?<!\w)(?!I\b)[A-ZÀ-Þ][\w'-]+(?: [A-ZÀ-Þ][\w'-]+)*")
_HAS_A_PLACE = re.compile(r"\b(?:in|at|to|from|near|about|for|of|on) \w")


class Repair(NamedTuple):
    right: str
    wrong: str  # what it takes the place of, if the speaker says
    head: str  # the words that it corrects, if they are in the same sentence
    outright: bool  # it can be nothing but a correction, unlike "make that shorter" or "*hugs"

    @property
    def restated(self) -> str:
        """The whole statement, if it is made again: "I meant I live in Braga"."""
        return found[1] if self.outright and (found := _WHOLE.fullmatch(self.right)) else ""


def of(sentence: str) -> Repair | None:
    cues = list(_CUE.finditer(sentence))
    for form in _FORMS if cues else ():
        if found := form.fullmatch(sentence):
            parts = {name: words.strip(" \"'") for name, words in found.groupdict("").items()}
            right, is_outright = parts["right"] or parts.get("starred", ""), any(cue["outright"] for cue in cues)
            repair, words = Repair(right, parts.get("wrong", ""), parts.get("head", ""), is_outright), right.split()
            if repair.restated or (0 < len(words) <= _WORDS_MAX and words[0].lower() not in _NO_VALUE):
                return repair
    return None


def amended(repair: Repair, sentences: Sequence[str], values: Callable[[str], Sequence[str]]) -> tuple[str, str] | None:
    """The last of the sentences that has something of the sort to correct, as it was said and as it was meant.

    `values` gives what a sentence states of someone, such as their city.
    """
    for sentence in reversed(sentences):
        if not repair.wrong and _last(repair.right, sentence):
            return None
        for mistake in _mistakes(repair, sentence, values):
            if (found := _last(mistake, sentence)) and _may_replace(repair, found[0]):
                before = sentence[: found.start()]
                before = re.sub(r"\ban? $", "", before) if _ARTICLE.match(repair.right) else before
                return sentence, before + repair.right + sentence[found.end() :]
        if not repair.wrong and _HAS_A_PLACE.search(sentence):
            return None  # the mistake may be here, where no capital shows it
    return None


def _last(words: str, sentence: str) -> re.Match[str] | None:
    return next(reversed(list(re.finditer(rf"(?<!\w){re.escape(words)}(?!\w)", sentence, re.I))), None)


def _mistakes(repair: Repair, sentence: str, values: Callable[[str], Sequence[str]]) -> Iterator[str]:
    """The words that may be the ones to correct, the likeliest first."""
    if repair.wrong:
        yield repair.wrong
    elif sort := _sort(repair.right):
        yield from reversed([found[0] for found in sort.finditer(sentence)])
    else:
        yield from (word for word in re.findall(r"\w{4,}", sentence) if _is_misspelt(word, repair.right))
        if repair.right[0].isupper():
            yield from reversed([found[0] for found in _NAME.finditer(sentence, 1)])
        if not repair.right[0].isupper() or sentence[1:].islower():
            yield from reversed([value for value in values(sentence) if len(value.split()) <= _WORDS_MAX])


def _may_replace(repair: Repair, old: str) -> bool:
    new = repair.right
    if (repair.outright and repair.wrong) or _is_misspelt(old, new):
        return True
    if _sort(old) or _sort(new):
        return _sort(old) is _sort(new)
    if bool(names.mentions(old)) != bool(names.mentions(new)):  # a tool for a town is about something else
        return False
    if repair.outright:
        return old.islower() or " " not in new or new[0].isupper() or bool(_ARTICLE.match(old) and _ARTICLE.match(new))
    are_names = _NAME.fullmatch(old) and _NAME.fullmatch(new) and new.count(" ") <= old.count(" ")
    return bool(are_names) or any({old.lower(), new.lower()} <= set(signs.split()) for signs in TOPICS.values())


def _sort(words: str) -> re.Pattern[str] | None:
    return next((sort for sort in _SORTS if sort.fullmatch(words)), None)


def _is_misspelt(old: str, new: str) -> bool:
    return " " not in new and SequenceMatcher(None, old.lower(), new.lower()).ratio() >= _MISSPELT
