"""Setting or removing one `section.name` in YAML, so that all but the edit stays byte for byte."""

import json
import re
from contextlib import suppress
from typing import Any

import yaml
from yaml import MappingNode, Node

from rotulus.core.text import structured


class UnsupportedYaml(Exception):
    """The edit would change something else too, as where an alias shares the value."""


def parse(text: str) -> Any:
    """Raises YAMLError or ValueError."""
    structured.check_yaml(text)
    return yaml.safe_load(text)


def put(text: str, section: str, name: str, value: str) -> str:
    document = parse(text) or {}
    if (document.get(section) or {}).get(name) == value:
        return text
    wanted = document | {section: (document.get(section) or {}) | {name: value}}
    spelled = value if re.fullmatch(r"[a-z][\w-]*", value) and parse(value) == value else json.dumps(value)
    return _checked(_put(text, section, name, spelled), wanted)


def remove(text: str, section: str, name: str) -> str:
    """It must be there. A section goes with its last name."""
    document, root = parse(text), _composed(text)
    rest = {key: value for key, value in document[section].items() if key != name}
    wanted = {key: value for key, value in document.items() if key != section} | ({section: rest} if rest else {})
    outer = _member(root, section)
    inner = outer and _member(outer[1], name)
    if not outer or not inner:
        raise UnsupportedYaml
    holder, (key, value) = (outer[1], inner) if rest else (root, outer)
    if holder.flow_style:
        return _checked(text[: _start(key)] + re.sub(r"^\s*, ?", "", text[_end(value) :]), wanted)
    if not rest and not outer[1].flow_style:  # line by line, to keep the comments between the two
        text, value = _without_lines(text, *inner), key
    return _checked(_without_lines(text, key, value), wanted)


def _put(text: str, section: str, name: str, spelled: str) -> str:
    newline, root = "\r\n" if "\r\n" in text else "\n", _composed(text)
    outer = _member(root, section)
    if not outer and isinstance(root, MappingNode) and root.flow_style:
        return _first_in(text, root, f"{section}: {{{name}: {spelled}}}")
    if not outer:
        margin = " " * (root.value[0][0].start_mark.column if isinstance(root, MappingNode) else 0)
        lines = f"{margin}{section}:{newline}{margin}  {name}: {spelled}{newline}"
        at = end.start() if (end := re.search(r"^\.\.\.\s*$", text, re.M)) else len(text)
        return text[:at] + (newline if text[:at] and text[at - 1] != "\n" else "") + lines + text[at:]
    key, holder = outer
    if inner := _member(holder, name):
        start, end_of_value = _start(inner[1]), _end(inner[1])
        return text[:start] + (" " if start == end_of_value else "") + spelled + text[end_of_value:]
    if not isinstance(holder, MappingNode):  # it is null
        if root.flow_style:
            return f"{text[: _start(holder)]}{{{name}: {spelled}}}{text[_end(holder) :]}"
        text = text[: _start(holder)].rstrip(" ") + text[_end(holder) :]
    elif holder.flow_style:
        return _first_in(text, holder, f"{name}: {spelled}")
    column = holder.value[0][0].start_mark.column if isinstance(holder, MappingNode) else key.start_mark.column + 2
    at = _end(key) + len(re.split(r"[\r\n]", text[_end(key) :], maxsplit=1)[0])
    return f"{text[:at]}{newline}{' ' * column}{name}: {spelled}{text[at:]}"


def _first_in(text: str, mapping: MappingNode, entry: str) -> str:
    at = text.index("{", _start(mapping)) + 1
    return text[:at] + entry + (", " if mapping.value else "") + text[at:]


def _without_lines(text: str, key: Node, value: Node) -> str:
    """A comment at the end of the line stays."""
    start, after = text.rfind("\n", 0, _start(key)) + 1, text[_end(value) :]
    rest = re.sub(r"^[ \t]*:?[ \t]*", "", after)
    return text[: _start(key)] + rest if rest.startswith("#") else text[:start] + re.sub(r"^\r?\n", "", rest)


def _composed(text: str) -> Any:
    return yaml.compose(text, yaml.SafeLoader)


def _member(mapping: Node | None, name: str) -> tuple[Node, Any] | None:
    members = mapping.value if isinstance(mapping, MappingNode) else []
    return next(((key, value) for key, value in reversed(members) if key.value == name), None)  # the last one counts


def _start(node: Node) -> int:
    return int(node.start_mark.index)


def _end(node: Node) -> int:
    return int(node.end_mark.index)


def _checked(text: str, wanted: dict[Any, Any]) -> str:
    with suppress(yaml.YAMLError):
        if (parse(text) or {}) == wanted:
            return text
    raise UnsupportedYaml
