"""A turn's prose as passages: sentences, cleared of markup, with the headings that they stand under."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rotulus.core.text.sentences import spans
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.facts.extract.signs import without_home

SENTENCE_CHARS_MAX = 700  # a longer one is data, not prose

_BOLD, _LEAD_IN = 7, 8  # levels of heading, below Markdown's six
_LINE = re.compile(r"[^\n]+")
_ITEM = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s")
_BOLD_LINE = re.compile(r"(?:\d+\. )?\*\*[^*]{2,120}\*\*(?: \([^()]*\))?:?")
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\([^()\s]{1,400}\)")
_LINE_NUMBER = r"(?:(?:at|on|around|near|in) )?~?[Ll]ines? ~?\d+(?: ?[-–] ?\d+)?"
_PLACE = re.compile(
    rf" \((?:[^()]{{0,80}}, )?{_LINE_NUMBER}\)| \((?:see )?`?[\w./-]{{0,120}}:\d[^()]{{0,80}}\)"
    rf"|,? (?=at |on |around )(?:{_LINE_NUMBER}|`[\w./-]{{1,120}}:\d[\d–-]*`)|(?<=[a-z]):\d+(?:[-–:]\d+)?(?=`)"
    r"|(?:(?<=\.\w\w)|(?<=\.\w{3})"
    r"|(?<=\.\w{4}))(?<!\.com)(?<!\.org)(?<!\.net)(?<!\.io)(?<!\.dev)(?<=[a-z]):\d+(?:[-–]\d+)?\b"
)
_DIGIT = re.compile(r"(?::|ines? ~?)\d")
_EMPHASIS = re.compile(r"(`[^`]*`)|\*\*|(?<![\w*/.])\*(?=\w)([^*`]{1,60})\*(?![\w*])")


class Passage(NamedTuple):
    text: str
    start: int
    end: int
    headings: tuple[str, ...]  # outermost first; a bold line or a lead-in to a list counts as the innermost
    paragraph: int
    listed: bool


def passages(text: str, folder: str) -> list[Passage]:
    """Code, tables and quotations are left out."""
    found = []
    headings: list[tuple[int, str]] = []
    for number, (start, end) in enumerate(_paragraphs(text)):
        body = text[start:end]
        listed = bool(_ITEM.match(body))
        level = len(body) - len(body.lstrip("#")) if body[0] == "#" else _BOLD if _BOLD_LINE.fullmatch(body) else 0
        if level or not listed:
            headings = [heading for heading in headings if heading[0] < (level or _LEAD_IN)]
        if level:
            headings.append((level, plain(body.lstrip("#")[:FACT_CHARS_MAX]).rstrip(":")))
            continue
        above = tuple(name for _, name in headings)
        for first, last in spans(body):
            if last - first <= SENTENCE_CHARS_MAX and (words := plain(body[first:last], folder)):
                found.append(Passage(words, start + first, start + last, above, number, listed))
        if not listed and body.endswith((":", "：")) and found and found[-1].paragraph == number:
            headings.append((_LEAD_IN, found[-1].text.rstrip(":：")))
    return found


def plain(text: str, folder: str = "") -> str:
    """Without emphasis, links, home folders, and line numbers, which are wrong by the next day."""
    if "](" in text:
        text = _LINK.sub(r"\1", text)
    if "*" in text:
        text = _EMPHASIS.sub(lambda match: match[1] or match[2] or "", text)
    if "/" in text or "\\" in text:
        text = without_home(text, folder)
    if _DIGIT.search(text):
        text = _PLACE.sub("", text)
    return " ".join(text.replace("’", "'").split())


def as_sentence(text: str) -> str:
    """With a capital, unless it opens with a name from the code, and with a full stop."""
    text = text.strip(" ,;:—–-")
    first = text.partition(" ")[0].rstrip(",")
    if first.replace("'", "").isalpha() and first.islower():
        text = text[0].upper() + text[1:]
    if text.endswith(("!", "..")) and not text.endswith("/..."):
        text = text.rstrip("!.")
    return (
        text if not text or text.endswith((".", "。", "！", '."', ".”", ".)")) or ord(text[-1]) > 0x2E7F else f"{text}."
    )


def _paragraphs(text: str) -> Iterator[tuple[int, int]]:
    """Each line of prose, with the lines that only wrap it."""
    fence = ""
    held: tuple[int, int] | None = None
    for line in _LINE.finditer(text):
        body = line[0].strip()
        if body.startswith(("```", "~~~")) and body.count("```") < 2:
            fence = "" if fence and body.startswith(fence) else fence or body[:3]
        elif not fence and body and body[0] not in "|><" and body != "---":
            if held and _wraps(text, held, line):
                held = held[0], line.end()
                continue
            if held:
                yield held
            held = line.start(), line.start() + len(line[0].rstrip())
    if held:
        yield held


def _wraps(text: str, held: tuple[int, int], line: re.Match[str]) -> bool:
    start, end = held
    return line.start() - end == 1 and line[0].lstrip()[0].islower() and text[start] != "#" and end - start > 55
