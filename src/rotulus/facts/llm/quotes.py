"""Finding a model's quote in what was really said."""

import re

from rotulus.core.text import gist, sentences
from rotulus.core.values.limits import QUOTE_CHARS_MAX
from rotulus.core.values.steps import Step, Voice
from rotulus.facts.extract import pasted
from rotulus.facts.identity import GAP

QUOTE_BYTES_MIN = 12
SUPPORTED_SHARE_MIN = 0.4  # of a fact's words, in its source
_RESTATED_SHARE = 0.8

Span = tuple[int, int]


def find(quote: str, text: str) -> Span | None:
    """The quote's words in their order, whatever a model did to case and punctuation."""
    words = re.findall(r"[^\W_]+", quote[: 2 * QUOTE_CHARS_MAX])
    if len(" ".join(words).encode()) < QUOTE_BYTES_MIN:
        return None
    match = re.search(r"[\W_]+".join(words), text, re.I)
    return match.span() if match and GAP not in match[0] else None


def whole_sentences(text: str, span: Span) -> str:
    """The sentences around a quote, since a fragment can say the opposite of its sentence."""
    start, end = span
    touched = [one for one in sentences.spans(text) if one[0] < end and one[1] > start]
    wider = text[min(touched[0][0], start) : max(touched[-1][1], end)] if touched else text[start:end]
    return wider if len(wider) <= QUOTE_CHARS_MAX and GAP not in wider else text[start:end][:QUOTE_CHARS_MAX]


def is_typed(step: Step, span: Span) -> bool:
    """Whether the user wrote these words, and did not paste them."""
    if step.voice is not Voice.HUMAN or step.subagent:
        return False
    own = pasted.stated(step)
    begins = any(part.start <= span[0] < part.end for part in own)
    return begins and any(part.start < span[1] <= part.end for part in own)


def is_supported(text: str, source: str) -> bool:
    words = gist.of(text).words
    return bool(words) and len(words & gist.of(source).words) >= SUPPORTED_SHARE_MIN * len(words)


def is_reversed(text: str, quote: str) -> bool:
    """Whether the text is the quote's own words with a negation added or removed."""
    said, source = gist.of(text), gist.of(quote)
    shared = said.words & source.words
    only_one_denies = bool(said.negated) != bool(source.negated)
    is_restated = len(shared) >= _RESTATED_SHARE * len(said.words)
    return is_restated and only_one_denies and len((said.negated | source.negated) & shared) * 2 > len(shared)


def literals(text: str) -> frozenset[str]:
    """The words of its commands, paths, symbols, addresses and numbers, which a rewording has no reason to change."""
    return gist.of(" ".join(re.findall(r"`[^`]+`|\S+://\S+|\w+(?:[_.]\w\w+)+|\d+", text))).words
