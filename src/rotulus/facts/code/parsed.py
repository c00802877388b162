"""Forgiving access to parsed files, in which any value may have the wrong type."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rotulus.core.text import structured

_STRING = r'("(?:\\.|[^"\\])*+"?)'
_JSON_NOISE = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")
_INI_SETTING = re.compile(r"([^=:]*)[=:]?(.*)")
_INI_COMMENT = re.compile(r"\s[#;].*")
_QUOTED = re.compile(r"""(["'])((?:(?!\1).)*)\1""")


def table(value: object, *keys: str) -> dict[str, Any]:
    """The mapping under these keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object, seen: set[int] | None = None) -> Iterator[str]:
    """Every string among a value's items, however nested. What YAML repeats by alias is given once."""
    seen = set() if seen is None else seen
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and id(value) not in seen:
        seen.add(id(value))
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item, seen)


def json_table(text: str) -> dict[str, Any]:
    """A JSON object, with comments and trailing commas allowed. Raises ValueError."""
    try:
        return table(json.loads(text))
    except ValueError:
        return table(json.loads(_TRAILING_COMMA.sub(r"\1", _JSON_NOISE.sub(r"\1", text))))


def yaml_table(text: str) -> dict[str, Any]:
    """A YAML mapping in which every scalar is a string and no tag has an effect. Raises ValueError."""
    import yaml

    try:
        structured.check_yaml(text)
        return table(next(iter(yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))), None))
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


def ini_sections(text: str) -> dict[str, dict[str, str]]:
    """An INI file's values by section and key, with keys in one spelling and no quotes around a line of a value.

    Unlike configparser, it takes repeats and stray lines in its stride.
    """
    sections: dict[str, dict[str, list[str]]] = {}
    section: dict[str, list[str]] = {}
    value: list[str] | None = None
    margin = 0
    for line in text.split("\n"):
        content, indent = _INI_COMMENT.sub("", line.strip()).strip(), len(line) - len(line.lstrip())
        if not content or content[0] in "#;":
            continue
        if value is not None and indent > margin:
            value.append(content)
        elif content[0] == "[":
            kind, colon, name = content[1:].partition("]")[0].strip().partition(":")
            section, value = sections.setdefault(kind.lower() + colon + name, {}), None
        elif setting := _INI_SETTING.match(content):
            value = section[setting[1].strip().lower().replace("-", "_")] = [setting[2].strip()]
            margin = indent
    return {name: {key: "\n".join(map(_unquoted, one[key])) for key in one} for name, one in sections.items()}


def _unquoted(line: str) -> str:
    return quoted[2] if (quoted := _QUOTED.fullmatch(line)) else line
