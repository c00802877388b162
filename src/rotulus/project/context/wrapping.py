"""Reading Markdown so that a formatter's wrapping, bullets, escapes and spacing make no difference."""

import html
import re
from collections.abc import Iterable

_BULLET = re.compile(r"^[-*+] ")
# These end on their own line: a heading, a comment, a table's row, a rule, or a marker of a merge conflict.
_SINGLE_LINE = re.compile(r"#{1,6} |<!--|\||[-=<>]{3,}(?: |$)")
_LIST_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) ")
_FENCE = re.compile(r"(`{3,}(?!.*`)|~{3,})(.*)")
_CODE_SPAN = re.compile(r"(?<!`)(`++)(.+?)(?<!`)\1(?!`)")


def unwrapped(lines: Iterable[tuple[int, str]]) -> list[list[tuple[int, str]]]:
    """Numbered lines in groups: one for each paragraph or list item, and one for each other line."""
    groups: list[list[tuple[int, str]]] = []
    fence, continues = "", False
    for number, line in lines:
        text = " ".join(line.split())
        marker = _FENCE.match(text)
        is_single = bool(fence or marker or not text or _SINGLE_LINE.match(text))
        if continues and not is_single and not _LIST_ITEM.match(text):
            groups[-1].append((number, text))
        elif text:
            groups.append([(number, text)])
        continues = not is_single
        if marker and not fence:
            fence = marker[1]
        elif marker and marker[1].startswith(fence) and not marker[2]:
            fence = ""
    return groups


def joined(lines: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    """Each paragraph or list item on one line, with the number of its first. Every bullet is a dash."""
    return [(group[0][0], _BULLET.sub("- ", " ".join(text for _, text in group))) for group in unwrapped(lines)]


def key(text: str) -> str:
    """A form of one line that is equal for all the ways in which formatters write it."""
    parts = _CODE_SPAN.split(html.unescape(text).replace("\\", ""))
    prose = ("".join(part.split()).replace("*", "_") for part in parts[::3])
    code = [*(" ".join(part.split()) for part in parts[2::3]), ""]
    return "`".join(part for pair in zip(prose, code, strict=True) for part in pair)


def says_the_same(one: str, other: str) -> bool:
    """Whether two texts differ in their formatting and comments alone."""
    return one == other or _keys(one) == _keys(other)


def _keys(text: str) -> list[str]:
    return [key(line) for _, line in joined(enumerate(text.splitlines())) if not line.startswith("<!--")]
