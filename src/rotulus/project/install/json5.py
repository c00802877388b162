"""Editing JSON5. What it adds to JSON is swapped for marks while `jsonc` edits, so it comes back as it was spelled."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

from rotulus.project.install import jsonc
from rotulus.project.install.jsonc import Key

_TOKEN = re.compile(
    r"""//[^\r\n]*|/\*.*?(?:\*/|\Z)|(?P<string>"(?:[^"\\\r\n]|\\\r\n|\\.)*+"|'(?:[^'\\\r\n]|\\\r\n|\\.)*+')"""
    r"""|["'].*|(?P<word>[\w$.+\-]++)(?P<names>(?=(?:\s|//[^\r\n]*+|/\*.*?\*/)*+:))?""",
    re.S,
)
_NUMBER = re.compile(r"[+-]?(?:0[xX][\da-fA-F]+|Infinity|NaN|(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)")
_NAME = re.compile(r"(?!\d)[\w$]+")
_ESCAPE = re.compile(r"\\(u[\da-fA-F]{4}|x[\da-fA-F]{2}|\r\n|.)", re.S)
_ESCAPED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | dict.fromkeys(["\r\n", *"\r\n\u2028\u2029"], "")


def parse(text: str) -> Any:
    """Raises JSONDecodeError, whose line is right and whose column may not be."""
    masked = _Masked(text)
    return masked.meant(jsonc.parse(masked.text))


def put(text: str, path: Sequence[Key], value: Any) -> str:
    masked = _Masked(text)
    return masked.spelled(jsonc.put(masked.text, masked.path(path), value))


def remove(text: str, path: Sequence[Key]) -> str:
    masked = _Masked(text)
    return masked.spelled(jsonc.remove(masked.text, masked.path(path)))


class _Masked:
    def __init__(self, text: str) -> None:
        self._prefix = os.urandom(8).hex()
        self._tokens: dict[str, tuple[str, Any]] = {}  # by mark, the spelling and the value
        self.text = _TOKEN.sub(self._mark, text)

    def meant(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.meant(key): self.meant(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.meant(inner) for inner in value]
        return self._tokens[value][1] if value in self._tokens else value

    def path(self, path: Sequence[Key]) -> list[Key]:
        marked, level = [], jsonc.parse(self.text)
        for key in path:
            names = reversed(level) if isinstance(level, dict) else ()
            marked.append(next((name for name in names if self.meant(name) == key), key))
            level = level.get(marked[-1]) if isinstance(level, dict) else None
        return marked

    def spelled(self, text: str) -> str:
        return re.sub(rf'"({self._prefix}\d+)"', lambda mark: self._tokens[mark[1]][0], text)

    def _mark(self, token: re.Match[str]) -> str:
        word, value = token["word"], object()
        if token["string"]:
            value = _ESCAPE.sub(_unescaped, token[0][1:-1])
        elif word and token["names"] is not None and _NAME.fullmatch(word):
            value = word
        elif word and token["names"] is None and _NUMBER.fullmatch(word):
            value = int(word, 16) if "x" in word.lower() else float(word)
        else:
            return token[0]  # a comment, a word that JSON has too, or a mistake for `jsonc` to report
        mark = f"{self._prefix}{len(self._tokens)}"
        self._tokens[mark] = (token[0], value)
        return json.dumps(mark)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 2 else _ESCAPED.get(code, code)
