"""Finding the definitions in source code of any language, by their keywords and their indentation."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

_LINE_CHARS_MAX = 300
_KEYWORDS = "def|defp|defmodule|class|function|func|fn|fun|struct|enum|interface|trait|impl|module|object|type"
_MODIFIERS = "export|default|public|private|protected|internal|static|final|abstract|async|unsafe|override|open|data"
# `def load(`, `pub fn load<T>(`, `func (s *Store) Load(`
_BY_KEYWORD = re.compile(rf"(?:(?:{_MODIFIERS}|pub\S*) )*(?:{_KEYWORDS})\*? (?:\([^)]*\) )?([\w$.]+)(?! [a-z]+ [a-z])")
# `const load = async (path) =>`
_ASSIGNED = re.compile(r"(?:export )?(?:const|let|var) ([\w$]+) = (?:async )?(?:function\b|\(.*=>)")
# `static int load(char *path) {`, but not `} else if (ready) {`
_TYPED = re.compile(r"(?!(?:if|else|for|while|switch|catch|return|new)\b)(?:[\w<>\[\],*&:]+ +)*[*&]*([\w:]+)\([^;]*\{$")
_LEADS = ("#", "//", "/*", "*", "@", "--")  # comments and decorators belong to the definition under them


class Definition(NamedTuple):
    start: int
    end: int
    depth: int
    name: str  # with those of the definitions around it


class Definitions:
    def __init__(self, text: str) -> None:
        self._text, self._found = text, _found_in(text)
        self._starts = [one.start for one in self._found]

    def blocks(self, chars: int, start: int = 0, end: int | None = None, depth: int = 0) -> Iterator[str]:
        """The text, cut around each definition. One of more than `chars` is cut around those inside it."""
        end = len(self._text) if end is None else end
        inside = self._found[bisect_left(self._starts, start) : bisect_left(self._starts, end)]
        cuts = {at for one in inside if one.depth == depth for at in (one.start, one.end)}
        for first, last in pairwise(sorted({start, end, *cuts})):
            if cuts and last - first > chars:
                yield from self.blocks(chars, first, last, depth + 1)
            else:
                yield self._text[first:last]

    def names(self, start: int, end: int) -> str:
        """The outermost definitions that begin in this stretch, or else the one that it lies in."""
        first = bisect_left(self._starts, start)
        if begun := self._found[first : bisect_left(self._starts, end)]:
            return ", ".join(one.name for one in begun if one.depth <= begun[0].depth)
        before = self._found[max(first - _LINE_CHARS_MAX, 0) : bisect_right(self._starts, start)]
        return next((one.name for one in reversed(before) if one.end >= end), "")


def _found_in(text: str) -> list[Definition]:
    found: list[Definition] = []
    unclosed: list[tuple[int, int]] = []  # the indentation of each, and its index in `found`
    lead = None
    for line in re.finditer(r"(?m)^([ \t]*)(\S.*)", text):
        indent, code = len(line[1]), line[2][:_LINE_CHARS_MAX].rstrip()
        if code.startswith(_LEADS):
            lead = line.start() if lead is None else lead
            continue
        start, lead = line.start() if lead is None else lead, None
        while unclosed and indent <= unclosed[-1][0] and code[0] not in "{})]" and code != "end":
            index = unclosed.pop()[1]
            found[index] = found[index]._replace(end=start)
        if named := _BY_KEYWORD.match(code) or _ASSIGNED.match(code) or _TYPED.match(code):
            name = f"{found[unclosed[-1][1]].name[:_LINE_CHARS_MAX]}.{named[1]}" if unclosed else named[1]
            found.append(Definition(start, len(text), len(unclosed), name))
            unclosed.append((indent, len(found) - 1))
    return found
