"""Text to the terms that are indexed and compared: folded, stemmed, and split as code and CJK need."""

import re
import unicodedata
from functools import lru_cache

try:
    from Stemmer import Stemmer
except ImportError:  # the same stems, more slowly, for a Python that PyStemmer has no build for
    from snowballstemmer import stemmer as Stemmer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

TERM_CHARS_MAX = 64

_CJK = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
# Not compiled here: that takes a hook milliseconds, and most prompts are ASCII.
_UNSPACED, _ACCENTS = f"([{_CJK}\U00020000-\U0002ffff]+)", "[\u0300-\u036f]"
_PIECE = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+")
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+(?:[_'][A-Za-z0-9]+)*(?:\+\+|#)?")
_ENDINGS = ("'s", "'m", "'re", "'ve", "'ll", "'d")
# The French, Italian and Catalan words that lose their vowel before the next word, as in "l'école" and "dell'arte".
_ELIDED = frozenset(
    "c d j l m n s t qu jusqu lorsqu puisqu quoiqu all coll dall dell nell sull quell quest un".split()  # noqa: SIM905
)
# What writers may leave out: the vowel marks of Hebrew and Arabic, the Arabic stretching stroke, the soft hyphen, and
# the marks that choose how an emoji is drawn.
_OPTIONAL = (
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed"
    "\u0640\u00ad\ufe0e\ufe0f]"
)
# Letters that Unicode does not take apart, with what is typed in their place.
_PLAIN_LETTERS = str.maketrans(
    dict(zip("ıłŁøØđĐ’ʼ\u0671\u0649\u06cc\u06a9", "ilLoOdD''\u0627\u064a\u064a\u0643", strict=True))
    | {"ß": "ss", "ẞ": "SS", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe"}
)

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could did do
    does doing during each for from had has have having he her here hers herself him himself his how i if in into is it
    its itself just me more most my myself of on once only or other our ours out over own she should so some such than
    that the their theirs them then there these they this those through to too until up us very was we were what when
    where which while who whom whose why will with would you your yours""".split()  # noqa: SIM905
)
# The stems of words that any request or report may have, whatever it is about.
GENERIC_TERMS = frozenset(
    """abl abov actual add ahead allow alreadi alway anoth anyth around ask avail away back bad behavior behaviour
    below best better big bit break bug call cannot cant case chang check clean clear code come complet confirm
    continu correct coupl creat current detail didnt differ doesnt done dont e eg els end enough ensur etc even
    ever everi everyth exact exampl exist expect explain fail far few file find fine first fix follow g get give
    go good great handl happen help hey hi howev implement improv includ inform instead isnt issu keep kind know
    last later leav less let like line littl look lot make mani may mayb mean might much must need never new
    next nice no not note noth now ok okay old one onto option otherwis part pass per perfect place plan pleas
    possibl probabl problem proceed proper put question quick rather re readi realli reason remov right run say
    second see seem set show simpl sinc small someth sorri sound start still stop stuff suggest support sure
    take tell test thank thing think three time tri two understand unless updat use via want way well whether
    whole within without wont work write wrong yeah yes yet""".split()  # noqa: SIM905
)
# Forms that no stemmer brings back to their word, each after that word.
_FORMS = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, child
    children, choose chose chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten, feel
    felt, fight fought, find found, fly flew flown, forget forgot forgotten, get got gotten, give gave given, go went
    gone goes, grow grew grown, hear heard, hide hid hidden, hold held, keep kept, know knew known, lose lost, make
    made, meet met, pay paid, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, sing sang sung,
    sleep slept, speak spoke spoken, spend spent, swim swam, take took taken, teach taught, tell told, think thought,
    throw threw thrown, wear wore worn, win won, woman women, write wrote written"""
_IRREGULAR = {form: forms[0] for forms in map(str.split, _FORMS.split(",")) for form in forms[1:]}


def terms(text: str) -> list[str]:
    """Every term of a text, in order and with repeats. Stop words are kept: `STOP_WORDS` holds their terms."""
    found: list[str] = []
    for chunk in text.split():
        found += _chunk_terms(chunk) if len(chunk) <= TERM_CHARS_MAX else _chunk_terms.__wrapped__(chunk)
    return found


def key_terms(text: str) -> list[str]:
    """The terms from which keys and tombstones are made. Those are stored and shared, so these must never change.

    They differ from `terms` only in words with an apostrophe or a letter outside ASCII. The index holds both.
    """
    found: list[str] = []
    for chunk in text.split():
        found += _chunk_key_terms(chunk) if len(chunk) <= TERM_CHARS_MAX else _chunk_key_terms.__wrapped__(chunk)
    return found


def content_terms(text: str) -> list[str]:
    """The terms that carry a text's meaning."""
    return [term for term in terms(text) if term not in STOP_WORDS]


def content_key_terms(text: str) -> list[str]:
    return [term for term in key_terms(text) if term not in STOP_WORDS]


def telling(found: "Iterable[str]") -> list[str]:
    """The distinct terms that could tell one subject from another."""
    rare = (term for term in found if term not in STOP_WORDS and term not in GENERIC_TERMS)
    return list(dict.fromkeys(term for term in rare if len(term) > 1 and not (term.isdigit() and len(term) < 3)))


@lru_cache(maxsize=1 << 17)
def _chunk_terms(chunk: str) -> tuple[str, ...]:
    if chunk.isascii():
        return tuple(term for word in _ASCII_WORD.findall(chunk) for term in _ascii_terms(word))
    plain = _without(f"{_ACCENTS}|{_OPTIONAL}", chunk).translate(_PLAIN_LETTERS)
    return _split(plain, lambda word: _chunk_terms(word) if word.isascii() else _other_script_terms(word))


@lru_cache(maxsize=1 << 15)
def _chunk_key_terms(chunk: str) -> tuple[str, ...]:
    if chunk.isascii():
        return tuple(term for word in _ASCII_WORD.findall(chunk) for term in _word_terms(word))
    plain = _without(_ACCENTS, chunk).replace("’", "'")
    return _split(plain, lambda word: _chunk_key_terms(word) if word.isascii() else [word.casefold()[:TERM_CHARS_MAX]])


def _without(marks: str, text: str) -> str:
    return unicodedata.normalize("NFC", re.sub(marks, "", unicodedata.normalize("NFKD", text)))


def _split(text: str, terms_of_word: "Callable[[str], Iterable[str]]") -> tuple[str, ...]:
    found: list[str] = []
    for index, run in enumerate(re.split(_UNSPACED, text)):
        if index % 2:  # a script without spaces: each character, and each pair of neighbours
            found += [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
            continue
        for word in "".join(_in_word(character) for character in run).split():
            found += terms_of_word(word)
    return tuple(found)


def _ascii_terms(word: str) -> tuple[str, ...]:
    """An elided word is dropped: "l'ecole" is "ecole". "O'Brien" and "Ankara'da" are found whole and by their parts."""
    if "'" not in word:
        return _word_terms(word)
    first, *rest = word.split("'")
    if first.lower() in _ELIDED and rest[0][0].lower() in "aeiouyh":
        return _word_terms("'".join(rest))
    whole = _word_terms(word)
    if word.lower().endswith("n't") or (len(rest) == 1 and word.lower().endswith(_ENDINGS)):
        return whole
    return (*whole, *(term for part in (first, *rest) if len(part) > 2 for term in _word_terms(part)))


def _other_script_terms(word: str) -> list[str]:
    """Like an identifier, a word that is joined by signs is found whole and by its pieces."""
    pieces = re.findall(r"[^_'+#]+", word.casefold())
    found = ["".join(pieces)[:TERM_CHARS_MAX]]
    for piece in pieces if len(pieces) > 1 else ():
        found += _chunk_terms(piece) if len(piece) > 1 else ()
    return found


def _in_word(character: str) -> str:
    category = unicodedata.category(character)
    if category == "So":  # an emoji is a word of its own
        return f" {character} "
    return character if category[0] in "LNM" or character in "_'+#" else " "


@lru_cache(maxsize=1 << 16)
def _word_terms(word: str) -> tuple[str, ...]:
    """An identifier is found whole and by its pieces: `getUserName` by `user` too."""
    lower = word.lower()
    if lower.endswith(_ENDINGS):
        lower = lower.rpartition("'")[0]
        word = word[: len(lower)]
    if lower in STOP_WORDS:
        return (lower,)
    whole = _stem(lower.replace("_", "").replace("'", "")[:TERM_CHARS_MAX])
    pieces = [] if word.islower() and "_" not in word else _PIECE.findall(word)
    if len(pieces) < 2 or "'" in word or len(word) > TERM_CHARS_MAX:
        return (whole,)
    return (whole, *(_stem(piece.lower()) for piece in pieces if len(piece) > 1))


def _stem(word: str) -> str:
    word = _IRREGULAR.get(word, word)
    # A stemmer keeps state, so threads cannot share one; making it costs less than a lock.
    return str(Stemmer("english").stemWord(word)) if word.isalpha() else word


def is_within(quote: str, text: str) -> bool:
    """Whether the quote has no term beyond those of the text."""
    return set(terms(quote)) <= set(terms(text))
