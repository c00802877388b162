"""Parsing TOML and YAML with limits. The libraries have none, so a small file could exhaust time or memory."""

import re
from typing import Any

NESTING_MAX = 200
ALIASED_CHARS_MAX = 10_000_000  # what a YAML file's aliases may add to it

_TOO_DEEP = "it is nested too deeply"
_ENDLESS_KEY = re.compile(rf"(?:^|[\[{{,])(?:[^.\n=\[{{,]++\.){{{NESTING_MAX}}}", re.M)


def toml(text: str) -> dict[str, Any]:
    """Raises ValueError."""
    import tomllib

    if _ENDLESS_KEY.search(text):
        raise ValueError(_TOO_DEEP)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None


def check_yaml(text: str) -> None:
    """The loader recurses in C, where too deep a file is a crash. Raises ValueError or YAMLError."""
    import yaml

    sizes: dict[str | None, int] = {}  # of each anchor's node, with its own aliases spelled out
    opened: list[tuple[str | None, int]] = []
    size = aliased = 0
    for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value)
            size += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size, aliased = size + sizes.get(event.anchor, 1), aliased + sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            size += 1
            sizes[anchor] = size - start
        if len(opened) > NESTING_MAX:
            raise ValueError(_TOO_DEEP)
        if aliased > ALIASED_CHARS_MAX:
            raise ValueError(f"its aliases stand for more than {ALIASED_CHARS_MAX:,} characters")
