"""The things that a fact names: tools, services, files, and people or other proper names."""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from rotulus.core.text import names
from rotulus.core.text.terms import terms
from rotulus.core.values.claims import AnchorKind, FactKind
from rotulus.core.values.records import Record
from rotulus.facts import details

_SERVICE_ROLES = frozenset(
    {"service", "hosting", "CI", "database", "cache", "search engine", "vector store", "message broker", "object store"}
)
_PATH_WORD = re.compile(r"[\w./-]*\w")
_FILE = re.compile(r".*/.*\.[a-z]\w*|.*\w\.(?:md|txt|json|ya?ml|toml|lock|sql|css|html|py|[jt]sx?|go|rs|rb|java|sh)")
_HOST = re.compile(r"(?:[a-z\d-]+\.)+(?:com|org|net|io|dev|internal)")


class Sort(StrEnum):
    TOOL = "tool"
    SERVICE = "service"
    FILE = "file"
    NAME = "name"  # of a person or of anything else: the words alone do not tell which


class Thing(NamedTuple):
    name: str
    sort: Sort


def thing(name: str) -> Thing:
    """What a name stands for, under its usual spelling."""
    if entity := names.lookup(name):
        return Thing(entity.name, Sort.SERVICE if _SERVICE_ROLES.intersection(entity.roles[:1]) else Sort.TOOL)
    name = names.usual_name(name).removeprefix("./")
    if _HOST.fullmatch(name):
        return Thing(name, Sort.SERVICE)
    if name.startswith("@") and "/" in name and not _FILE.fullmatch(name):  # a package of npm
        return Thing(name, Sort.TOOL)
    if "/" in name or _FILE.fullmatch(name):
        return Thing(name.removeprefix("@"), Sort.FILE)
    return Thing(name.removeprefix("@"), Sort.NAME)


def named_in(record: Record) -> list[Thing]:
    found = list(_in_text(record.text))
    if record.fact.kind is FactKind.STACK and record.fact.object:
        own = thing(record.fact.object)
        found = [own if own.sort is Sort.SERVICE else own._replace(sort=Sort.TOOL), *found]
    found += [thing(check.anchor.name) for check in record.fact.checks if check.anchor.kind is not AnchorKind.SCRIPT]
    return list({names.entity_key(one.name): one for one in reversed(found) if one.name}.values())[::-1]


def joined(things: Iterable[Thing]) -> dict[Thing, Thing]:
    """The one thing that each stands for. A file's short name joins its path, if only one path ends in it."""
    usual: dict[str, Thing] = {}
    found = {one: usual.setdefault(names.entity_key(one.name), one) for one in things}
    paths = [one for one in usual.values() if one.sort is Sort.FILE]
    for one in found:
        longer = [path for path in paths if path.name.endswith(f"/{one.name}")] if one.sort is Sort.FILE else []
        if len(longer) == 1:
            found[one] = longer[0]
    return found


def search_terms(wanted: Thing) -> list[list[str]]:
    """A text that names the thing has all the terms of one of these groups."""
    entity = names.lookup(wanted.name)
    last_part = wanted.name.rstrip("/").rpartition("/")[2]
    return [group for name in (last_part, *(names.spellings(entity) if entity else ())) if (group := terms(name))]


def spellings_in(text: str, wanted: Thing) -> list[str]:
    """How the text spells the thing; empty if it does not name it."""
    entity = names.lookup(wanted.name)
    if entity and (found := [text[one.start : one.end] for one in names.mentions(text) if one.entity == entity]):
        return found
    if wanted.sort is Sort.FILE:
        return [word for word in _PATH_WORD.findall(text) if _is_same_path(word, wanted.name)]
    if entity and entity.common_word:  # where "go" or "make" does not read as a name, it counts only in code
        text = " ".join(text.split("`")[1::2])
    return re.findall(rf"(?<!\w)@?{re.escape(wanted.name)}(?!\w)", text, re.IGNORECASE)


def _is_same_path(word: str, path: str) -> bool:
    """One is the end of the other, or the word lies in the folder."""
    written, asked = (f"/{one.removeprefix('./').strip('/').casefold()}/" for one in (word, path))
    return asked in written or (asked.endswith(written) and "." in word)


@lru_cache(maxsize=1 << 12)
def _in_text(text: str) -> tuple[Thing, ...]:
    spelled = [mention.entity.name for mention in names.mentions(text)]
    spelled += [word for word in _PATH_WORD.findall(text) if _FILE.fullmatch(word) or _HOST.fullmatch(word)]
    unusual = details.details(text)
    spelled += [word for word in unusual if word.startswith("@") or (word.isalpha() and word.istitle())]
    return tuple(map(thing, spelled))
