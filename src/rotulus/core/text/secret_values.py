"""Judging a value that a rule has found: a secret, or a placeholder, a word, a path or code."""

import re
from collections.abc import Callable
from typing import NamedTuple

_PLACEHOLDER = re.compile(
    r"""[<\[{(].*[>\]})]$ | \$[{(] | \$[A-Za-z_][A-Za-z_]*\d?$ | \$[A-Z_0-9]+$ | \$env: | \{\{ | \#\{
    | %[(\w]+[%)]s?$ | <\w | (?:[a-z]{2,8}[-_])*(?:your|insert|replace|enter)[-_ ] | (?:change|replace)[-_]?me$
    | .*(?:redacted|placeholder|\.\.\.|…|xxxx|\*\*\*|\$\{|[-_]here$) | (.)\1*$""",
    re.IGNORECASE | re.VERBOSE,
)
_LOCATION = re.compile(r"(?:\.{0,2}|~)/[a-z.][\w.-]*(?:/[\w.-]+)*/?$|[A-Za-z]:\\|\w+://|arn:|[\w./-]+\.[a-z]{2,4}$")
_CODE = re.compile(
    r"""[&*!@]?[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)+!?(?:$|[(\[<])  # an attribute, or a call of one
    | [&*!]?[A-Za-z_]+\d{0,3}!?[(\[<] | [a-z_][a-z_\d]*\( | [(\[{]""",
    re.VERBOSE,
)
_IDENTIFIER = re.compile(
    r"[&*@:_]*(?:[A-Z]?[a-z]{2,}\d?(?:[A-Z][a-z]{2,}|[A-Z]{2,4}$)+"
    r"|[a-z]+\d?(?:_[a-z]+\d?)+|[A-Z]+\d?(?:_[A-Z]+\d?)+)$"
)
_NAMES_ITSELF = re.compile(r"(?:[a-z]+[-_ ]?)?(?:pass(?:word|wd)?|pwd|secret|token|key)s?$", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+(?:[-/'’][a-z]+)*$|[A-Z]+$")
_DESCRIBES = re.compile(r"[a-z-]+(?:ed|ing|ly|ble|ive|al|ous|less|tory)$", re.IGNORECASE)
_ORDINARY = frozenset(
    """
    absent again also always any await bad below above blank bool boolean buffer bytes correct default else empty error
    false field fine from good gone here hidden input instead int invalid known later long new nil none not now null
    number object okay only optional plain plaintext present private prompt public random ready right safe same secure
    self sent set short shown stdin still str string strong text that the then there this true undefined unknown unset
    unique valid value varchar weak what with wrong yes
    """.split()  # noqa: SIM905
)
_HEX = re.compile(r"(?:0x)?[0-9a-fA-F-]+$")
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")
_SPELLED = re.compile(r"[A-Z]?[a-z]{3,}")
_RUNS = re.compile(r"[A-Z]+|[a-z]+|[0-9]+")
_NUMBERS = re.compile(r"[0-9]+")
_LETTERS = re.compile(r"[A-Za-z]")
_RANDOM_CHARS_MIN = 24
# The 200 commonest pairs of letters in English words. Nine in ten of a word's pairs are among them, and of random
# letters' three in ten.
_COMMON_PAIRS = frozenset(
    """
    ab ac ad ag ai ak al am an ap ar as at au ay ba be bi bl bo br bu ca ce ch ci ck cl co cr ct cu da de di do du
    ea ec ed ee ef eg el em en ep er es et ev ew ex fa fe ff fi fl fo fr fu ga ge gh gi gn gr gu ha he hi ho ht ia
    ib ic id ie if ig il im in io ip ir is it iv iz ke la ld le li ll lo lt lu ly ma mb me mi mm mo mp mu na nc nd
    ne nf ng ni nn no ns nt oa oc od og oi ol om on oo op or os ot ou ov ow pa pe pi pl po pp pr pt qu ra rc rd re
    rg ri rm rn ro rr rs rt ru ry sa sc se sh si so sp ss st su ta tc te th ti tl to tr ts tt tu ty ua ub uc ue ui
    ul um un up ur us ut va ve vi wa we wi yp ze
    """.split()  # noqa: SIM905
)
_HEX_GROUPS = re.compile(r"(?<![^\W_])(?:[0-9a-f]{4,}|[0-9A-F]{4,}|\d+)(?![^\W_])")


class Found(NamedTuple):
    before: str  # the end of the text before the value
    value: str
    after: str  # and the start of the text after it

    @property
    def quoted(self) -> bool:
        return self.before.endswith(("'", '"', "`"))


class Rule(NamedTuple):
    pattern: str  # the value is the last group that took part in the match
    is_secret: Callable[[Found], bool]
    sign: str = ""  # a simpler pattern that every match holds, for the first pass over all text


def is_filled(value: str) -> bool:
    """Whether the value is not a placeholder. Used for fields that only ever hold secrets."""
    return not _PLACEHOLDER.match(value)


def is_password(value: str, *, quoted: bool, alone: bool) -> bool:
    """People choose words as passwords, so a plain word counts if it is quoted, or `alone` in its place."""
    if len(value) < 4 or not is_filled(value) or _LOCATION.match(value) or value.lower() in _ORDINARY:
        return False
    if quoted:
        is_sentence = " " in value and (value[0].isupper() or value[0] == " " or "password" in value.lower())
        return not (is_sentence or value.lower() == "password" or (value.isupper() and _IDENTIFIER.match(value)))
    if _CODE.match(value) or _IDENTIFIER.match(value) or _NAMES_ITSELF.match(value) or not value.isascii():
        return not value.isascii() and bool(re.search(r"[A-Za-z].*\d", value[:100]))
    return (alone and not _DESCRIBES.match(value)) if _WORD.match(value) else any(map(str.isalnum, value))


def is_token(value: str, *, quoted: bool = False) -> bool:
    """Whether the value could be a token: not a word, a name or a short number."""
    if len(value) < 6 or " " in value or not value.isascii() or not is_filled(value) or _LOCATION.match(value):
        return False
    if _COLOUR.fullmatch(value):  # of a token in a highlighter's theme
        return False
    if is_random(value) or (len(value) >= 32 and is_generated(value)):
        return True
    if (_CODE.match(value) and not (quoted and len(value) > 40)) or _IDENTIFIER.match(value):
        return False
    if not _LETTERS.search(value):
        return len(value) >= 16
    return any(map(str.isdigit, value)) or (len(value) >= 16 and value.isalpha())


def is_random(value: str) -> bool:
    """Whether letters of both cases and digits alternate as they do by chance, and spell few words."""
    if len(value) < _RANDOM_CHARS_MIN or _HEX.match(value):
        return False
    value = value[:200]
    size, capitals, small = len(value), sum(map(str.isupper, value)), sum(map(str.islower, value))
    if min(capitals, small) < size * 0.15 or sum(map(len, _SPELLED.findall(value))) > size * 0.62:
        return False
    return len(_RUNS.findall(value)) >= size * 0.42 and sum(map(str.isalnum, value)) >= size * 0.85


def unspelled_chars(value: str) -> int:
    """The length of its longest stretch that spells nothing. Hexadecimal groups, as in hashes and ids, do not count."""
    longest = stretch = 0
    for part in re.split(r"[_.+/=-]+", _HEX_GROUPS.sub("", value[:200])):
        pairs = [part[at : at + 2] for at in range(len(part) - 1) if not part[at : at + 2].isdigit()]
        spelled = sum(pair.lower() in _COMMON_PAIRS and (pair[1].islower() or part.isupper()) for pair in pairs)
        stretch = stretch + len(part) if 2 * spelled < len(pairs) or len(part) <= 2 else 0
        longest = max(longest, stretch)
    return longest


def is_sprinkled(value: str) -> bool:
    """Whether digits are as frequent among the letters as in random text. Names have few."""
    value = value[:200]
    return not _HEX.match(value) and len(_NUMBERS.findall(value)) >= len(value) * 0.1


def is_generated(value: str) -> bool:
    """Whether the value looks machine-generated: long, and not a word, a path or a date."""
    if len(value) < 16 or not re.fullmatch(r"[\w+/=.~:|%-]+", value, re.A) or not is_filled(value):
        return False
    mixed = len(re.findall(r"\d[A-Za-z]|[A-Za-z]\d", value[:200])) >= min(len(value), 200) * 0.1
    return is_random(value) or (mixed and "/" not in value and not _LOCATION.match(value))
