"""Where the sentences of chat or Markdown text begin and end, in any script."""

import re

_LINE = re.compile(r"[^\r\n]+")
_MARKER = re.compile(r"\s*(?:>\s*)*(?:#{1,6}\s+|(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?)?")
# Code in backticks is matched so that the stops inside it are passed over.
_STOP = re.compile(r"`[^`\n]{1,200}`|(?P<stop>(?<![.!?…])[.!?…]{1,9}[\"'”’)\]*_]{0,4}(?=\s)|[。！？؟।۔]+[」』）”]*)")
_ANY_STOP = re.compile(r"[.!?…]\W|[.!?…]_|[。！？؟।۔]")
_ABBREVIATION = re.compile(
    r"(?:^|[\s(])(?:e\.g|i\.e|eg|ie|vs|cf|approx|incl|resp|mrs?|ms|dr|z\.b|bzw|d\.h|p\.ex|p\.ej|т\.е)$", re.I
)
# These stand before a name or after one, so the next word tells whether the sentence is over too.
_BEFORE_A_NAME = re.compile(r"(?:^|[\s(])(?:[Ss]t|Mt|Ft|Prof|Rev|Sgt|Capt|U\.[SKN]|Ph\.D|[A-Z]\. ?[A-Z])$")
_AFTER_A_NAME = re.compile(r"\s(?:(?i:jr|sr|inc|ltd|corp|ave|blvd|dept|[ap]\.m|u\.[sk])|Co|Rd|[BM]\.Sc)$")
_PLAIN_WORD = re.compile(r"[a-z]{5}$(?<!approx)")  # longer than any other abbreviation
_INITIAL = re.compile(r"(?:^|\s)[A-Z]$")
_MIDDLE_INITIAL = re.compile(r"\b(?!Plan|Option|Type|Class|Vitamin|Step|Part|Use|Phase|Appendix)[A-Z][a-z]+ [A-Z]$")
_OPENS_A_SENTENCE = re.compile(
    r"\s+(?:I|It|Its|We|You|He|She|They|My|Our|Your|His|Her|The|This|That|These|There|An?|And|But|So|Also|Then|Now|If"
    r"|In|On|For|What|When|Where|Why|How|Who|Can|Could|Do|Don|Is|Are|Please|Thanks|Any|Always|Never|Use|Run|No)\b(?!\.)"
)
_ABBREVIATION_CHARS_MAX = 16
_WRAPPED_LINE_CHARS_MIN = 55


def spans(text: str) -> list[tuple[int, int]]:
    """Each sentence's start and end, without list markers or the space around it.

    A line ends a sentence, unless it was only wrapped. Each line of a code fence is one span.
    """
    found: list[tuple[int, int]] = []
    for start, end, fenced in _paragraphs(text):
        found += [(start, end)] if fenced else _sentences(text, start, end)
    return found


def _paragraphs(text: str) -> list[tuple[int, int, bool]]:
    found: list[tuple[int, int, bool]] = []
    fenced = wrapped = False
    for line in _LINE.finditer(text):
        body = line[0].strip()
        if body.startswith(("```", "~~~")) and body.count("```") < 2:
            fenced, wrapped = not fenced, False
            continue
        indent = line.start() + len(line[0]) - len(line[0].lstrip())
        marker = None if fenced else _MARKER.match(line[0])
        start, end = line.start() + marker.end() if marker else indent, indent + len(body)
        if start >= end:
            wrapped = False
            continue
        continues = wrapped and start == indent and body[0].islower()
        if continues and text.count("\n", found[-1][1], start) == 1:
            start = found.pop()[0]
        found.append((start, end, fenced))
        wrapped = not fenced and len(body) >= _WRAPPED_LINE_CHARS_MIN and (body[-1].isalnum() or body[-1] in ",`")
    return found


def _sentences(text: str, start: int, end: int) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    if not _ANY_STOP.search(text, start, end - 1):
        return [(start, end)]
    for match in _STOP.finditer(text, start, end):
        if not match["stop"] or match.end() >= end or not _ends_sentence(text, start, match):
            continue
        found.append((start, match.end()))
        start = match.end()
        while text[start].isspace():
            start += 1
    return [*found, (start, end)]


def _ends_sentence(text: str, start: int, stop: re.Match[str]) -> bool:
    before = text[max(start, stop.start() - _ABBREVIATION_CHARS_MAX) : stop.start()]
    if not stop[0].startswith("."):
        return True
    if not before or before.endswith((" ", "/")):  # a path, as in `ruff check .` or `go test ./...`
        return text[stop.end() + 1 : stop.end() + 2].isupper()
    if stop[0].startswith("..") or before.endswith(" etc"):
        return not text[stop.end() + 1 : stop.end() + 2].islower()
    if _PLAIN_WORD.search(before):
        return True
    if stop[0] != ".":
        return not _ABBREVIATION.search(before)
    after = text[stop.end() : stop.end() + _ABBREVIATION_CHARS_MAX]
    if before[-1].isupper() and _INITIAL.search(before) and re.match(r" [A-Z]\.", after):
        return False
    if _BEFORE_A_NAME.search(before) or (before[-1].isupper() and _MIDDLE_INITIAL.search(before)):
        return bool(_OPENS_A_SENTENCE.match(after) or after.startswith(" i "))
    if _AFTER_A_NAME.search(before):
        return not after.lstrip()[:1].islower() or after.startswith(" i ")
    return not _ABBREVIATION.search(before)
