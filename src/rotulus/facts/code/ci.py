"""The commands that CI runs today, and in which folders. They are the best evidence of how a project is run."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from rotulus.facts.code.parsed import strings, table, yaml_table
from rotulus.facts.code.paths import Format, join
from rotulus.facts.code.worktree import WorkingTree

_COMMAND_KEYS = frozenset({"run", "script", "command", "commands", "bash", "install", "before_script", "test_script"})


class CiLine(NamedTuple):
    path: str
    folder: str
    line: str


def ci_lines(tree: WorkingTree) -> list[CiLine]:
    found: list[CiLine] = []
    for path, kind in tree.kinds.items():
        if kind.format == Format.CI and (text := tree.text(path)):
            for folder, script in _scripts_of(text, path, tree):
                found += (CiLine(path, *step) for step in _steps(folder, script))
    return found


def _scripts_of(text: str, path: str, tree: WorkingTree) -> list[tuple[str, str]]:
    if path.endswith("Jenkinsfile"):
        return [("", script) for _, script in re.findall(r"""\bsh[ (]+('''|\"\"\"|'|")(.*?)\1""", text, re.S)]
    try:
        return list(_scripts(yaml_table(text), "", set()))
    except ValueError:
        tree.notices.append(f"{path} is not valid YAML, so its commands were skipped.")
        return []


def _scripts(node: object, folder: str, seen: set[int]) -> Iterator[tuple[str, str]]:
    if not isinstance(node, dict | list) or id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, dict):
        named = (table(node, "defaults", "run") | node).get("working-directory") or node.get("workingDirectory")
        folder = named if isinstance(named, str) else folder
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        if key in _COMMAND_KEYS and not isinstance(value, dict):
            yield folder, "\n".join(strings(value))
        elif key != "with":
            yield from _scripts(value, folder, seen)


def _steps(folder: str, script: str) -> Iterator[tuple[str, str]]:
    for line in re.split(r"\n|&&", script.replace("\\\n", " ")):
        line = " ".join(line.partition(" #")[0].split())
        if line.startswith("cd "):
            folder = join(folder, line[3:])
        elif line and not line.startswith("#"):
            normal = posixpath.normpath(folder or ".")
            yield "" if normal == "." else normal, line
