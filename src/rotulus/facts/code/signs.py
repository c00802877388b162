"""A sign is evidence, in one version of one file, that the project uses a tool or package."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from rotulus.core.text.names import Entity, lookup, package_entities
from rotulus.facts.code.programs import identify
from rotulus.facts.code.shell import Invocation, invocations

PACKAGE_NAME_CHARS_MAX = 120

_PACKAGE_NAME = re.compile(rf"[\w@][\w@./:-]{{0,{PACKAGE_NAME_CHARS_MAX - 1}}}", re.ASCII)
_STUBS = re.compile(r"@types/.*|types-.*|.*-stubs|ext-.*|php|python|pip|wheel")
_INSTALLERS = frozenset({"pip", "pip3", "pipx", "uv"})
_RUN_BY_NAME = frozenset({"pnpm", "yarn", "bun", "pdm", "hatch", "pixi"})  # `yarn jest` runs a program, or a script

# The roles of what a project is made with, as against what it is made of.
TOOL_ROLES = frozenset(
    {
        *("package manager", "build tool", "build backend", "task runner", "monorepo tool", "test runner", "linter"),
        *("formatter", "type checker", "bundler", "compiler", "CI", "hook manager", "browser testing", "file linter"),
        *("style linter", "security scanner", "coverage tool", "documentation tool", "release tool", "test library"),
        *("dependency updater", "version manager"),
    }
)


class Strength(IntEnum):
    DEFAULT = 0  # what one would use if nothing else is named: npm for a package.json
    CONFIGURED = 1  # settings, which often outlive their tool
    SCRIPTED = 2  # a task runs it, though nobody may run the task
    LOCKED = 3  # its lock file is there
    DECLARED = 4  # a direct dependency, a hook, a service, or a step in CI
    PINNED = 5  # the manifest names it as the one package manager


class Sign(NamedTuple):
    entity: Entity
    strength: Strength
    needle: str = ""  # the words that find its line in the file; empty if the file's name is the sign
    shipped: bool = True  # false for what only development, tests or an extra need


class FileSigns(NamedTuple):
    signs: frozenset[Sign]
    package: str = ""  # the name of the package that the file defines


def tool(name: str, strength: Strength, needle: str = "") -> list[Sign]:
    entity = lookup(name)
    return [Sign(entity, strength, needle)] if entity else []


def packages(ecosystem: str, names: Iterable[str], *, shipped: bool = True) -> list[Sign]:
    """The signs of direct dependencies."""
    return [sign for name in names for sign in _package(ecosystem, name, shipped)]


@lru_cache(maxsize=1 << 14)
def _package(ecosystem: str, name: str, shipped: bool) -> tuple[Sign, ...]:
    if not _PACKAGE_NAME.fullmatch(name):
        return ()
    spelling = name.lower().replace("_", "-") if ecosystem == "py" else name
    entities = package_entities(ecosystem, spelling)
    if _STUBS.fullmatch(spelling):
        entities = entities[1:]
    # A package manager among the dependencies is a library that the project calls, or a stray.
    return tuple(Sign(e, Strength.DECLARED, name, shipped) for e in entities if "package manager" not in e.roles)


def commands(script: str, strength: Strength) -> list[Sign]:
    """The tools that a script runs."""
    return [sign for line in script.split("\n") for sign in _command(line, strength)]


@lru_cache(maxsize=1 << 15)
def _command(line: str, strength: Strength) -> tuple[Sign, ...]:
    found: list[Entity | None] = []
    for call in invocations(line):
        program = identify(call)
        if call.program in _RUN_BY_NAME and (words := [word for word in call.args if word != "run"]):
            inner = identify(Invocation(words[0], tuple(words[1:])))
            found.append(inner.tool if inner else None)
        if call.program in _INSTALLERS and "install" in call.args:
            named = (package_entities("py", re.split(r"[^\w.-]", word)[0] or "-")[0] for word in call.operands[1:])
            found += (e for e in named if e.roles and e.roles[0] in ("linter", "formatter", "test runner"))
        found.append(lookup("pip") if call.program in ("pip", "pip3") else program.tool if program else None)
        found += (lookup(name) for name in call.launchers if name in ("uv", "poetry", "pipenv", "rye"))
    return tuple(Sign(entity, strength, line.strip(), shipped=False) for entity in found if entity)
