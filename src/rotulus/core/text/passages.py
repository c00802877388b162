"""Taking forgotten words out of a text, clause by clause, and leaving the rest."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from urllib.parse import unquote

from rotulus.core.text import gist, sentences
from rotulus.core.text.terms import content_key_terms

GAP = "[forgotten]"  # stands where forgotten words stood

# Gives the words with which a sentence states something forgotten. It gives none for any other sentence.
Finder = Callable[[str], frozenset[str]]
# Gives the name under which a page goes on whose path is forgotten.
Aliases = Callable[[str], str]

_CONJUNCTION = r"(?:and|but|yet|while|whereas)\s+"
# A reason or a condition belongs to the clause before it: "Never deploy on Friday, because..." is one clause.
_SUBORDINATE = r"(?:because|since|as|so|which|who|where|when|if|unless|or|nor|not|otherwise)\b"
_BETWEEN_CLAUSES = re.compile(
    rf"(?:[,;]\s+|\s+[—–-]\s+)(?!{_SUBORDINATE})(?:{_CONJUNCTION})?|\s+{_CONJUNCTION}|[，；]", re.I
)
_CODE = re.compile(r"`[^`\n]*`|\[[^\]\n]*\]\([^)\n]*\)")


class Cleaner:
    """Replaces what states a forgotten fact with GAP, and keeps a list of what it took."""

    def __init__(
        self, finder: Finder, may_hold: Callable[[str], bool] = bool, aliases: Aliases = lambda path: "page"
    ) -> None:
        """`may_hold` is a quick test, which spares most texts the search."""
        self._finder, self._may_hold = finder, may_hold
        self.alias = lru_cache(maxsize=None)(aliases)  # a page is asked about again after it is renamed
        self.quotes: dict[str, str] = {}  # exact passages that are replaced wherever they stand, and by what
        self.edits: dict[str, str] = {}  # each sentence that has lost words, and what is left of it
        self.removed: set[str] = set()

    def text(self, text: str) -> str:
        text = replaced(text, self.quotes)
        if not self._may_hold(text):
            return text
        for start, end in reversed(sentences.spans(text)):
            if words := self._finder(text[start:end]):
                text = text[:start] + self.cut(text[start:end], words) + text[end:]
        return text

    def states(self, text: str) -> bool:
        return self._may_hold(text) and any(self._finder(text[start:end]) for start, end in sentences.spans(text))

    def phrase(self, text: str) -> str:
        """For a value that may be a program's keyword, which a fact of one word must not change."""
        return self.text(text) if len(content_key_terms(text)) > 1 else text

    def is_in_name(self, name: str) -> bool:
        """Whether a path, file name or URL spells out a forgotten fact."""
        spellings = (spelled for spelled in _spellings(name) if self._may_hold(spelled))
        is_stated = any(len(self._finder(spelled)) > 1 for spelled in spellings)
        if is_stated:
            self.removed.add(name)
        return is_stated

    def is_in_segment(self, segment: str, name: str) -> bool:
        """Whether this part of such a name has any of the fact's words."""
        stated = frozenset().union(*map(self._finder, _spellings(name)))
        return any(stated & gist.strict(spelled).words for spelled in _spellings(segment))

    def cut(self, sentence: str, words: Collection[str]) -> str:
        """What is left of a sentence that is known to state a fact with these words."""
        spans = _stating_spans(sentence, frozenset(words), self._finder)
        self.removed.update(sentence[start:end] for start, end in spans)
        self.edits[sentence] = _with_gaps(sentence, spans)
        return self.edits[sentence]

    def cut_quote(self, quote: str, words: Collection[str]) -> str:
        """The same for a quote, which may be several sentences."""
        for start, end in reversed(sentences.spans(quote)):
            quote = quote[:start] + self.cut(quote[start:end], words) + quote[end:]
        return quote


def replaced(text: str, edits: Mapping[str, str]) -> str:
    for passage in sorted((passage for passage in edits if passage in text), key=len, reverse=True):
        text = text.replace(passage, edits[passage])
    return text


def has_words(text: str) -> bool:
    """Whether anything of meaning is left beside the gaps."""
    return bool(gist.of(text.replace(GAP, " ")).words)


def _spellings(name: str) -> set[str]:
    """A name as words, with and without a break at each capital."""
    words = re.sub(r"[\W_]+", " ", unquote(name))
    return {words, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", words)}


def _stating_spans(sentence: str, words: frozenset[str], finder: Finder) -> list[tuple[int, int]]:
    """The clauses that state the fact; or the whole sentence, if the other clauses would still give it away."""
    clauses = {span: gist.of(sentence[span[0] : span[1]]).words for span in _clauses(sentence)}
    mostly = [
        span for span, own in clauses.items() if 2 * len(own & words) > len(own) or finder(sentence[slice(*span)])
    ]
    # The subject is named once for all clauses, so it does not tell which of them is meant.
    beyond_subject = words.difference(content_key_terms(sentence)[:1])
    partly = [span for span, own in clauses.items() if span in mostly or own & beyond_subject]
    for spans in (mostly, partly):
        left = _with_gaps(sentence, spans).replace(GAP, " ")
        kept = gist.of(left).words
        if spans and kept - words and not beyond_subject <= kept and not finder(left):
            return spans
    return [(0, len(sentence))]


def _clauses(sentence: str) -> list[tuple[int, int]]:
    masked = _CODE.sub(lambda found: "x" * len(found[0]), sentence)
    found, start = [], 0
    for between in _BETWEEN_CLAUSES.finditer(masked):
        found.append((start, between.start()))
        start = between.end()
    return [*found, (start, max(start, len(sentence.rstrip(".!?。"))))]


def _with_gaps(sentence: str, spans: list[tuple[int, int]]) -> str:
    for start, end in reversed(spans):
        sentence = sentence[:start] + GAP + sentence[end:]
    return sentence
