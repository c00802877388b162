"""Splitting a text into chunks along its structure. The chunks and the gaps after them add up to the text."""

import csv
import json
import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, islice, pairwise
from typing import Any, NamedTuple

from rotulus.core.values.documents import Format
from rotulus.documents import definitions
from rotulus.documents.formats import layout
from rotulus.documents.formats.sections import Section

CHUNK_CHARS = 1000
HEADER_CHARS_MAX = 1000  # of a table's header, which its chunks repeat beyond their own length
_CHUNK_CHARS_MIN = 300
_CUTS_WEIGHED = 500
_HEADING_CHARS_MAX = 300
_PARAGRAPH, _LINE, _SENTENCE, _WORD = r"\n[ \t]*\n", r"\n", r"[.!?]\s+|[。！？]", r"\s+"
_ROWS_SAMPLED = 30
_RULE = re.compile(r"[|: -]*-[|: -]*\n")  # under the header of a Markdown table
_FENCE_OR_HEADING = re.compile(r"^ {0,3}(`{3,}|~{3,})|^(#{1,6}) +(.+)", re.M)
_ROLES = "user|human|assistant|ai|agent|bot|model|system|developer|tool"
_SPEAKER = re.compile(rf"^(?:({_ROLES}): |\[({_ROLES})\]:?\s|\[role: ({_ROLES})\]\s)", re.M | re.I)


class Piece(NamedTuple):
    text: str
    gap: str
    heading: str = ""
    speaker: str = ""
    header: str = ""  # of the table that it is a part of
    page: int = 0
    slide: int = 0
    sheet: str = ""


class Message(NamedTuple):
    speaker: str
    text: str


def pieces(text: str, format: Format) -> list[Piece]:
    return of_sections([Section(text, format)])


def of_sections(sections: Sequence[Section]) -> list[Piece]:
    """No chunk crosses from one section to the next, so each has one page, slide or sheet."""

    def placed() -> Iterator[Piece]:
        for number, section in enumerate(sections):
            yield Piece("\n\n" if number else "", "")
            for part in _parts(section.text, section.format):
                heading = " > ".join(filter(None, (section.heading[:_HEADING_CHARS_MAX], part.heading)))
                yield part._replace(heading=heading, page=section.page, slide=section.slide, sheet=section.sheet)

    return list(_tidied(placed()))


def _parts(text: str, format: Format) -> Iterator[Piece]:
    if format is Format.CONVERSATION:
        yield from _turns(text)
    elif format is Format.CODE:
        yield from _code(text)
    elif format is Format.CSV:
        yield from _csv(text)
    else:
        for section, heading in [(text, "")] if format is Format.TEXT else _sections(text):
            yield from (part._replace(heading=heading) for part in _prose_and_tables(section))


def of_messages(messages: Iterable[Message]) -> list[Piece]:
    """Chunk a conversation. Speakers come from the messages, so a message's text cannot impersonate one."""
    said = ((message.speaker, f"{message.speaker}: {message.text.strip()}\n") for message in messages)
    return list(_tidied(Piece(part, "", speaker=speaker) for speaker, text in said for part in _prose(text)))


def is_conversation(text: str) -> bool:
    return bool(_SPEAKER.match(text.lstrip()))


def messages_in(text: str) -> list[Message]:
    """Those of a text that is a JSON list of roles with their content; none for any other."""
    try:
        listed = json.loads(text) if re.match(r"\s*\[\s*\{", text) else []
    except (ValueError, RecursionError):
        return []
    if not all(isinstance(one, dict) and isinstance(one.get("role"), str) and "content" in one for one in listed):
        return []
    return [Message(one["role"], _content(one["content"])) for one in listed]


def without_speakers(text: str, speaker: str) -> str:
    """A chunk of a conversation, without its speaker labels."""
    if not speaker:
        return text
    marked = _SPEAKER.match(text)
    return (text[marked.end() :] if marked else text.removeprefix(f"{speaker}: ")).removesuffix(f"[{speaker}:end]")


def _content(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(_content(part.get("text") if isinstance(part, dict) else part) for part in content)
    return content if isinstance(content, str) else ""


def _turns(text: str) -> Iterator[Piece]:
    starts = [(0, ""), *((found.start(), found[found.lastindex or 0].lower()) for found in _SPEAKER.finditer(text))]
    for (start, speaker), (end, _) in pairwise([*starts, (len(text), "")]):
        yield from (Piece(part, "", speaker=speaker) for part in _prose(text[start:end]))


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """Each with the headings above it. A heading with nothing under it goes with the next."""
    above, start, body, fence = dict[int, str](), 0, 0, ""
    for found in _FENCE_OR_HEADING.finditer(text):
        if found[1]:
            fence = found[1] if not fence else "" if found[1].startswith(fence) else fence
        elif not fence:
            if text[body : found.start()].strip():
                yield text[start : found.start()], " > ".join(above.values())
                start = found.start()
            level, body = len(found[2]), found.end()
            above = {n: name for n, name in above.items() if n < level} | {level: found[3][:_HEADING_CHARS_MAX]}
    yield text[start:], " > ".join(above.values())


def _prose(text: str) -> Iterator[str]:
    """A fenced block stays whole if it fits."""
    blocks = _joined_while_open(_split(text, _PARAGRAPH), "```")
    return _pack(blocks, (_PARAGRAPH, _SENTENCE, _LINE, _WORD))


def _prose_and_tables(text: str) -> Iterator[Piece]:
    """A table is a run of lines with bars between their cells. One that is too long for a chunk is cut at its rows."""
    prose: list[str] = []
    for has_cells, group in groupby(_split(text, _LINE), lambda line: " |" in line or line.startswith("|")):
        lines = list(group)
        if has_cells and len(lines) > 1 and sum(map(len, lines)) > CHUNK_CHARS:
            if _RULE.fullmatch(lines[1]):
                lines[:2] = [lines[0] + lines[1]]
            yield from _table("".join(prose), lines)
            prose = []
        else:
            prose += lines
    yield from (Piece(part, "") for part in _prose("".join(prose)))


def _csv(text: str) -> Iterator[Piece]:
    """The header is the first row that is about as full as the others. Any title stands above it."""
    rows = list(_joined_while_open(_split(text, _LINE), '"'))
    sample = [re.sub(r"[\r\n\0]", "", row[:HEADER_CHARS_MAX]) for row in rows[:_ROWS_SAMPLED]]
    tables = ([next(csv.reader([row], delimiter=delimiter)) for row in sample] for delimiter in ",;\t|")
    cells = max(tables, key=lambda table: sorted(map(len, table))[len(table) // 2])
    counts = [sum(map(bool, row)) for row in cells]
    least = max(min(max(counts), 2), max(counts) // 2)
    start = next(number for number, count in enumerate(counts) if count >= least)
    below = start + 1
    if below < len(counts) and counts[below] > counts[start] and layout.is_header(cells[below]):
        rows[start : below + 1] = [rows[start] + rows[below]]  # groups of columns, above the columns' own names
    return _table("".join(rows[:start]), rows[start:])


def _table(before: str, rows: list[str]) -> Iterator[Piece]:
    """The header stays with the first row, and so does a short text before the table."""
    header = rows[0][:HEADER_CHARS_MAX].strip()
    if len(before) > _CHUNK_CHARS_MIN:
        yield from (Piece(part, "") for part in _prose(before))
        before = ""
    parts = _pack([before + "".join(rows[:2]), *rows[2:]], (_LINE, _WORD))
    yield from (Piece(part, "", header=header if part.lstrip().startswith(header) else "") for part in islice(parts, 1))
    yield from (Piece(part, "", header=header) for part in parts)


def _code(text: str) -> Iterator[Piece]:
    """A chunk's heading names the definitions in it."""
    found, start = definitions.Definitions(text), 0
    for block in _pack(found.blocks(CHUNK_CHARS), (_PARAGRAPH, _LINE, _WORD)):
        yield Piece(block, "", found.names(start, start + len(block))[:_HEADING_CHARS_MAX])
        start += len(block)


def _joined_while_open(parts: Iterable[str], mark: str) -> Iterator[str]:
    held, is_open = "", False
    for part in parts:
        held, is_open = held + part, is_open != bool(part.count(mark) % 2)
        if not is_open or len(held) > CHUNK_CHARS:
            yield held
            held = ""
    yield held


def _packed(text: str, breaks: Sequence[str]) -> Iterator[str]:
    if not breaks:
        return (text[start : start + CHUNK_CHARS] for start in range(0, len(text), CHUNK_CHARS))
    return _pack(_split(text, breaks[0]), breaks[1:])


def _pack(given: Iterable[str], finer: Sequence[str]) -> Iterator[str]:
    """Too long a stretch is cut after the part with the lowest checksum, so an edit moves only the cuts beside it."""
    parts = list(filter(None, given))
    starts, ranks = [0, *accumulate(map(len, parts))], [zlib.crc32(part.strip().encode()) for part in parts]
    waiting = [(0, len(parts))]
    while waiting:
        first, end = waiting.pop()
        if starts[end] - starts[first] <= CHUNK_CHARS:
            yield "".join(parts[first:end])
            continue
        earliest = bisect_left(starts, starts[first] + _CHUNK_CHARS_MIN)
        cuts = range(earliest, bisect_right(starts, starts[end] - _CHUNK_CHARS_MIN))[:_CUTS_WEIGHED]
        if not cuts and max(map(len, parts[first:end])) > CHUNK_CHARS:
            yield from _packed("".join(parts[first:end]), finer)
            continue
        cuts = cuts or range(first + 1, end)
        cut = min((ranks[one - 1], abs(2 * one - cuts[0] - cuts[-1]), one) for one in cuts)[2]
        waiting += [(cut, end), (first, cut)]


def _split(text: str, pattern: str) -> Iterator[str]:
    ends = (found.end() for found in re.finditer(pattern, text))
    return (text[start:end] for start, end in pairwise([0, *ends, len(text)]))


def _tidied(parts: Iterable[Piece]) -> Iterator[Piece]:
    """White space between pieces becomes the gap of the one before; a first line keeps its indentation."""
    last, gap = None, list[str]()
    for part in parts:
        body = part.text.rstrip()
        start = body.rfind("\n", 0, len(body) - len(body.lstrip())) + 1
        if body:
            if last:
                yield last._replace(gap="".join(gap) + body[:start])
            last, gap = part._replace(text=body[start:]), []
        gap.append(part.text[len(body) :])
    if last:
        yield last._replace(gap="".join(gap))
