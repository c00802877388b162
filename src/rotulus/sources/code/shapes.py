"""Forgiving access to parsed files, in which any value may have the wrong type."""

import json
import re
from collections.abc import Iterator
from typing import Any

YAML_NESTING_MAX = 200

_JSON_NOISE = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.S)
_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[}\]])')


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

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = 0
        for event in yaml.parse(text, loader):  # the loader recurses in C, where too deep a file is a crash
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > YAML_NESTING_MAX:
                raise ValueError("it is nested too deeply")
        return table(next(iter(yaml.load_all(text, loader)), None))
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


def ini_sections(text: str) -> dict[str, dict[str, str]]:
    """An INI file's values by section and key. Unlike configparser, it takes repeats and stray lines in its stride."""
    sections: dict[str, dict[str, str]] = {}
    section: dict[str, str] = {}
    key = ""
    for line in text.split("\n"):
        content = line.strip()
        if not content or content[0] in "#;":
            continue
        if line[0] == "[":
            section, key = sections.setdefault(content[1:].partition("]")[0].strip(), {}), ""
        elif line[0] in " \t" and key:
            section[key] += "\n" + content
        else:
            key, _, value = (part.strip() for part in content.partition("="))
            section[key] = value
    return sections
