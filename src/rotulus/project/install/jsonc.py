"""Editing JSON that may have comments and trailing commas, so that all but the edit stays byte for byte."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Key = str | int

_GAP = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*+", re.S)
_plain = json.JSONDecoder().raw_decode


class _Item(NamedTuple):
    key: Key
    value: Any
    start: int
    value_start: int
    end: int
    comma: int  # where the comma after it is; 0 if it has none


def parse(text: str) -> Any:
    """Raises JSONDecodeError."""
    try:
        value, end = _value(text, _past_gap(text, 0))
    except RecursionError:
        raise json.JSONDecodeError("Nested too deeply", text, 0) from None
    if _past_gap(text, end) < len(text):
        raise json.JSONDecodeError("Extra data", text, _past_gap(text, end))
    return value


def put(text: str, path: Sequence[Key], value: Any) -> str:
    """Set the value at the path, with any objects that lead to it. An index past an array's end appends."""
    opening = _past_gap(text, 0)
    for depth, key in enumerate(path):
        items, closing = _items(text, opening)
        item = _named(items, key)
        if item is None:
            for inner in reversed(path[depth + 1 :]):
                value = {inner: value} if isinstance(inner, str) else [value]
            return _added(text, opening, items, closing, key, value)
        opening = item.value_start
    end = _value(text, opening)[1]
    return text[:opening] + _spelled(text, value, _margin(text, opening), inline="\n" not in text.strip()) + text[end:]


def remove(text: str, path: Sequence[Key]) -> str:
    """Remove what is at the path, which must exist. It undoes `put`."""
    opening = _past_gap(text, 0)
    for key in path[:-1]:
        opening = _existing(_items(text, opening)[0], key).value_start
    items, closing = _items(text, opening)
    item = _existing(items, path[-1])
    start = len(text[: item.start].rstrip())
    end = item.comma + 1 if item.comma else item.end
    if len(items) == 1 and start == opening + 1 and not text[end:closing].strip():
        return text[:start] + text[closing:]
    if "\n" in text[start : item.start] and text[end:closing].split("\n")[0].strip():
        start = item.start  # what follows on its line must not move up into a comment
    kept = text[item.end : item.comma] if item.comma else ""
    text = text[:start] + kept + text[end:]
    if not item.comma and len(items) > 1:
        text = text[: items[-2].comma] + text[items[-2].comma + 1 :]
    return text


def _added(text: str, opening: int, items: list[_Item], closing: int, key: Key, value: Any) -> str:
    newline = _newline(text)
    name = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
    at = len(text[:closing].rstrip())
    if not items:
        outer = _margin(text, opening)
        inner = outer + _unit(text)
        return f"{text[:at]}{newline}{inner}{name}{_spelled(text, value, inner)}{newline}{outer}{text[closing:]}"
    last, inline = items[-1], "\n" not in text[items[-1].end : closing]
    margin = _margin(text, last.start)
    entry = f"{' ' if inline else newline + margin}{name}{_spelled(text, value, margin, inline=inline)}"
    if last.comma:
        return f"{text[:at]}{entry},{text[at:]}"
    return f"{text[: last.end]},{text[last.end : at]}{entry}{text[at:]}"


def _spelled(text: str, value: Any, margin: str, *, inline: bool = False) -> str:
    spelled = json.dumps(value, indent=None if inline else _unit(text), ensure_ascii=False)
    return spelled.replace("\n", _newline(text) + margin)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _unit(text: str) -> str:
    found = re.search(r'^([ \t]+)"', text, re.M)
    return found[1] if found else "  "


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _named(items: list[_Item], key: Key) -> _Item | None:
    return next((item for item in reversed(items) if item.key == key), None)  # of two, parsers take the last


def _existing(items: list[_Item], key: Key) -> _Item:
    if item := _named(items, key):
        return item
    raise KeyError(key)


def _past_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _value(text: str, position: int) -> tuple[Any, int]:
    try:
        return _plain(text, position)
    except json.JSONDecodeError:
        if text[position : position + 1] not in ("{", "["):
            raise
    items, closing = _items(text, position)
    whole = [item.value for item in items] if text[position] == "[" else {item.key: item.value for item in items}
    return whole, closing + 1


def _items(text: str, opening: int) -> tuple[list[_Item], int]:
    """The members of the object or array that opens there, and where it closes."""
    closer, items = "}" if text[opening] == "{" else "]", list[_Item]()
    position = _past_gap(text, opening + 1)
    while not text.startswith(closer, position):
        if items and not items[-1].comma:
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, position)
        start, key = position, len(items)
        if closer == "}":
            if not text.startswith('"', position):
                raise json.JSONDecodeError("Expecting a name in double quotes", text, position)
            key, position = _plain(text, position)
            position = _past_gap(text, position)
            if not text.startswith(":", position):
                raise json.JSONDecodeError("Expecting ':'", text, position)
            position = _past_gap(text, position + 1)
        value, end = _value(text, position)
        after = _past_gap(text, end)
        comma = after if text.startswith(",", after) else 0
        items.append(_Item(key, value, start, position, end, comma))
        position = _past_gap(text, after + 1) if comma else after
    return items, position
