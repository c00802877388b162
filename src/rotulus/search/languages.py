"""Whether a workspace's text calls for a multilingual embedder."""

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text.terms import STOP_WORDS
from rotulus.core.values.records import Filter

OTHER_SHARE_MIN = 0.2
_RECORDS_READ = 300
_RECORDS_MIN = 3
_WORDS_MIN = 8
_READ_CHARS = 1000
# These are common words of other European languages too.
_ENGLISH_WORDS = STOP_WORDS - {"a", "am", "an", "as", "do", "i", "in", "is", "me", "of", "on", "so", "to", "was", "we"}


def is_multilingual(reading: ReadTransaction) -> bool:
    """Whether enough of the newest prose is not in English."""
    numbers = [number for _, number, _ in reading.index.newest(Filter(), _RECORDS_READ)]
    judged = [_is_english(record.text[:_READ_CHARS]) for record in reading.records.numbered(numbers).values()]
    other = judged.count(False)
    return other >= max(_RECORDS_MIN, OTHER_SHARE_MIN * (other + judged.count(True)))


def _is_english(text: str) -> bool | None:
    """None for what is too short to tell, and for code and tables, which are in no language."""
    letters = [character for character in text if character.isalpha()]
    if 3 * sum(letter > "\u036f" for letter in letters) > len(letters):  # a third is outside the Latin script
        return False
    pieces = text.lower().split()
    words = [word for piece in pieces if (word := piece.strip(".,!?¿¡")).isalpha()]
    if len(words) < max(_WORDS_MIN, 0.8 * len(pieces)):
        return None
    return 20 * sum(word in _ENGLISH_WORDS for word in words) > len(words)
