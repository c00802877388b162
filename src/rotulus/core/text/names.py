"""One name for each tool, framework, database or language, however it is spelled. The data is catalogue.txt."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

_NAME_WORDS_MAX = 3
_NAME_CHARS_MAX = 300
_SEPARATORS = re.compile(r"[\s._-]+")
_VERSION = re.compile(r"(?:\s+v?|[@:]v?|\s*[=<>~^]=?\s*)\d[\w.]*\+?$")
_WORD = re.compile(r"(?<![A-Za-z0-9_])\.?[A-Za-z][A-Za-z0-9]*(?:[-._:][A-Za-z0-9]+)*(?:\+\+|#)?")
_GO_HOST = re.compile(r"^(?:github\.com|gitlab\.com|bitbucket\.org|gopkg\.in)/|[/.]v\d+(?=/|$)")
# Around an ordinary word, these show that the tool is meant.
_CUE_BEFORE = re.compile(
    r"\b(?:use[sd]?|using|adopt(?:ed)?|(?:switch|migrat|mov|port)\w* (?:away |over )?(?:from|to|off)"
    r"|replac\w+|instead of|in favou?r of|(?:format|lint|test|buil[dt]|manag)\w* with) $",
    re.I,
)
_CUE_AFTER = re.compile(r"\s*(?:$|[.,;:!?)]|(?:and|or|with|to|for|instead|as|in|because|not|now|by|here|any ?more)\b)")
_CUE_CHARS = 30


class Entity(NamedTuple):
    name: str
    roles: tuple[str, ...]  # the main one first; empty for a dependency that the catalogue lacks
    common_word: bool = False  # its name is also an ordinary English word
    ecosystem: str = ""  # py, js, go, rs, jvm, rb, php or net, if it belongs to one


class Mention(NamedTuple):
    entity: Entity
    start: int
    end: int


class _Catalogue(NamedTuple):
    spellings: dict[str, Entity]
    aliases: dict[str, tuple[str, ...]]  # by usual name
    ordinary: set[str]  # the spellings that are also ordinary words
    phrases: set[str]  # the first words of names of several words
    packages: dict[str, list[tuple[Entity, bool]]]  # by "ecosystem:package": an entity, and whether it is only implied
    families: dict[str, list[tuple[str, Entity, bool]]]  # by ecosystem: the same for a prefix of package names


def lookup(name: str) -> Entity | None:
    """The catalogue's entry for any spelling of a name, with or without a version."""
    known, tidy = _catalogue().spellings, _tidy(name[:_NAME_CHARS_MAX])
    found = known.get(_fold(tidy)) or known.get(_fold(_VERSION.sub("", tidy)))
    if found is None and "/" in tidy:
        ecosystem = "js" if tidy.startswith("@") else "go"
        return next((entity for entity, implied in _entries(ecosystem, tidy) if not implied), None)
    return found


def usual_name(name: str) -> str:
    """The name that people know a thing by: PostgreSQL for "postgres". An unknown name is only tidied."""
    entity = lookup(name)
    return entity.name if entity else _tidy(name)


def spellings(entity: Entity) -> tuple[str, ...]:
    """The other names of a catalogued thing, such as "postgres". None of them is an ordinary word."""
    return _catalogue().aliases.get(entity.name, ())


def entity_key(name: str) -> str:
    """A key that is equal for every spelling of one thing, known or not."""
    return _fold(_GO_HOST.sub("", usual_name(name)))


@lru_cache(maxsize=1 << 14)
def package_entities(ecosystem: str, package: str) -> tuple[Entity, ...]:
    """What depending on a package means: the thing itself first, then what it implies, as a driver its database."""
    entries = _entries(ecosystem, package)
    itself = next((entity for entity, implied in entries if not implied), None)
    implied = [entity for entity, implied in entries if implied and entity != itself]
    if itself is None:
        name = _GO_HOST.sub("", package) if ecosystem == "go" else package
        namesake = lookup(name)
        if namesake in implied:
            return tuple(implied)
        # An unrelated package must not pass for its namesake: Python's `babel` is not JavaScript's Babel.
        itself = Entity(f"{name} ({ecosystem})" if namesake else name, (), ecosystem=ecosystem)
    return (itself, *implied)


def mentions(text: str) -> list[Mention]:
    """The catalogue's entities that prose names, in order. An ordinary word counts only where it reads as a name."""
    catalogue = _catalogue()
    words = list(_WORD.finditer(text))
    found: list[Mention] = []
    for index, word in enumerate(words):
        if found and word.start() < found[-1].end:
            continue
        length = _NAME_WORDS_MAX if word[0].lower() in catalogue.phrases else 1
        for last in reversed(words[index : index + length]):
            start, end = word.start(), last.end()
            key = _fold(text[start:end])
            entity = catalogue.spellings.get(key)
            if entity and not _in_path(text, start, end):
                if key not in catalogue.ordinary or _reads_as_name(text, start, end, found):
                    found.append(Mention(entity, start, end))
                break
    return found


def _in_path(text: str, start: int, end: int) -> bool:
    """`src/redis/client.py` names a file, but "ruff/mypy" names two tools."""
    if text[start] == "." and text[start:end].lower() != ".net":
        return True
    if "/" not in (text[start - 1 : start], text[end : end + 1]):
        return False
    chunk = text[max(0, start - _CUE_CHARS) : start].rpartition(" ")[2] + text[start : end + _CUE_CHARS].split()[0]
    return not all(lookup(part.strip("(),.;:")) for part in chunk.split("/"))


def _reads_as_name(text: str, start: int, end: int, earlier: list[Mention]) -> bool:
    word, before = text[start:end], text[max(0, start - _CUE_CHARS) : start]
    if before.endswith("`") and text[end : end + 1] in ("`", " "):
        return True
    if "-" in word:
        return True
    opens_sentence = not before.rstrip(" \t\"'(") or before.rstrip(" \t\"'(")[-1] in ".!?:\n-*#>"
    if word[0].isupper() and not opens_sentence and not (word.isupper() and len(word) > len("AVA")):
        return True
    if not _CUE_AFTER.match(text, end):
        return False
    joined = bool(earlier) and text[earlier[-1].end : start].strip() in (",", "and", ", and", "or", "to", "with", "/")
    return joined or bool(_CUE_BEFORE.search(before))


def _tidy(name: str) -> str:
    return " ".join(name.split()).rstrip(".,;:!?").strip("`'\"“”‘’*").strip()


@lru_cache(maxsize=1 << 16)
def _fold(name: str) -> str:
    folded = name.casefold()
    return folded[:1] + _SEPARATORS.sub("", folded[1:])


def _package_key(ecosystem: str, package: str) -> str:
    package = package.lower()
    if ecosystem == "go":
        return _GO_HOST.sub("", package)
    return package.replace("_", "-").replace(".", "-") if ecosystem in ("py", "rs") else package


def _entries(ecosystem: str, package: str) -> list[tuple[Entity, bool]]:
    catalogue, key = _catalogue(), _package_key(ecosystem, package)
    entries = list(catalogue.packages.get(f"{ecosystem}:{key}", ()))
    entries += [(e, implied) for prefix, e, implied in catalogue.families.get(ecosystem, ()) if key.startswith(prefix)]
    named = catalogue.spellings.get(_fold(key))
    if named and named.ecosystem == ecosystem:
        entries.append((named, False))
    return entries


@cache
def _catalogue() -> _Catalogue:
    catalogue = _Catalogue({}, {}, set(), set(), {}, {})
    for roles, ecosystem, line in _rows():
        line, _, implying = line.partition(" > ")
        line, _, packages = line.partition(" | ")
        name, _, aliases = line.partition(" = ")
        entity = Entity(name.rstrip("*"), roles, name.endswith("*"), ecosystem)
        catalogue.aliases[entity.name] = tuple(alias for alias in aliases.split(", ") if alias[-1:] not in ("", "*"))
        for spelling in filter(None, (*aliases.split(", "), name)):
            key = _fold(spelling.rstrip("*"))
            catalogue.spellings[key] = entity
            if spelling.endswith("*"):
                catalogue.ordinary.add(key)
            if " " in spelling:
                catalogue.phrases.add(spelling.split()[0].lower())
        for listed, implied in ((packages, False), (implying, True)):
            for package in filter(None, listed.split(", ")):
                _add_package(catalogue, package, entity, implied)
    return catalogue


def _add_package(catalogue: _Catalogue, package: str, entity: Entity, implied: bool) -> None:
    ecosystem, _, name = package.partition(":")
    if ecosystem not in ("py", "js", "go", "rs", "jvm", "rb", "php", "net", "ex", "swift", "dart"):
        ecosystem, name = entity.ecosystem, package
    key = _package_key(ecosystem, name)
    if key.endswith("%"):
        catalogue.families.setdefault(ecosystem, []).append((key[:-1], entity, implied))
    else:
        catalogue.packages.setdefault(f"{ecosystem}:{key}", []).append((entity, implied))


def _rows() -> Iterator[tuple[tuple[str, ...], str, str]]:
    roles: tuple[str, ...] = ()
    ecosystem = ""
    for line in Path(__file__).with_name("catalogue.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            listed, _, ecosystem = line[1:-1].partition(" @ ")
            roles = tuple(listed.split(", "))
        elif line and not line.startswith("#"):
            yield roles, ecosystem, line
