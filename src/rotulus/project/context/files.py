"""Each agent's context file, and what goes into it: the block once, and an import of it wherever one works."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from rotulus.core.values.errors import ContextFileError
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.code.paths import folder_of, is_foreign
from rotulus.project.context import wrapping
from rotulus.project.context.block import BEGIN, END, Line, holds_knowledge, suits_formatters
from rotulus.project.context.marked_file import MarkedFile

CODEX_BYTES_MAX = 32 * 1024


class Target(NamedTuple):
    path: str
    imports: str = ""  # the line by which it loads AGENTS.md; with none, it holds a copy of the block
    preamble: str = ""
    where_it_exists: bool = False  # kept up to date even when the settings do not name it


_TITLE = "# Instructions for agents\n"  # markdownlint wants a file to begin with one
TARGETS = {
    "agents": Target("AGENTS.md", preamble=_TITLE),
    # Codex reads this in place of AGENTS.md, and follows no imports.
    "override": Target("AGENTS.override.md", where_it_exists=True),
    "claude": Target("CLAUDE.md", "@AGENTS.md", _TITLE),
    "cursor": Target(
        ".cursor/rules/rotulus.mdc",
        "@AGENTS.md",
        f"---\ndescription: Project knowledge\nalwaysApply: true\n---\n\n{_TITLE}",
    ),
    "cursorrules": Target(".cursorrules", where_it_exists=True),
    "gemini": Target("GEMINI.md", "@./AGENTS.md", _TITLE, where_it_exists=True),
    "copilot": Target(".github/copilot-instructions.md", preamble=_TITLE, where_it_exists=True),
}
_CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_IMPORTS_AGENTS = re.compile(r"(?<![\w`])@(?:\./)?AGENTS\.md\b")
_TEXT_SUFFIXES = (".md", ".mdc", ".markdown", ".txt")


class Edit(NamedTuple):
    name: str  # relative to the project
    file: MarkedFile
    data: bytes

    @property
    def changes(self) -> bool:
        return self.data != self.file.data


class Plan(NamedTuple):
    edits: list[Edit]
    errors: list[ContextFileError]  # one file in trouble does not hold back the others
    lines: Mapping[Path, Sequence[Line]] = MappingProxyType({})  # of the block that each file is to have


def plan(root: Path, wanted: Collection[str], block_beside: Callable[[MarkedFile], str], *, create: bool) -> Plan:
    """Plan the edits. `block_beside` gives the block for a file. Without `create`, only existing blocks change."""
    edits, errors, seen, shared = list[Edit](), list[ContextFileError](), set[str](), False
    for key, target in TARGETS.items():
        path, real = root / target.path, os.path.realpath(root / target.path)
        named = _is_wanted(key, path, wanted)
        if real in seen or not (named or path.is_file()):
            continue
        seen.add(real)
        try:
            file = MarkedFile(path)
            if not file.has_block and not (named and create):
                continue
            check_link(root, path, Path(real))
            block = _pointer(file, target) if _imports_agents_md(file, target, shared) else block_beside(file)
            if key != "agents" and "agents" in wanted and not shared and not file.has_block:
                continue  # there is nothing to say that AGENTS.md does not
            if key == "claude" and shared and _would_hide_nested_files(root):
                continue
            if _can_stay(file, block, create):
                edits.append(Edit(target.path, file, file.data))
            elif _should_write(file, block):
                edits.append(Edit(target.path, file, file.with_block(block, target.preamble)))
            shared = shared or (key == "agents" and bool(edits))
        except ContextFileError as error:
            shared = shared or key == "agents"
            errors += [error] if named else []
    return Plan(edits, errors)


def paths(root: Path, wanted: Collection[str]) -> list[str]:
    """The files that a run writes, once it has something to say."""
    keys = [key for key, target in TARGETS.items() if _is_wanted(key, root / target.path, wanted)]
    if "claude" in keys and "agents" in keys and _would_hide_nested_files(root):
        keys.remove("claude")
    return [TARGETS[key].path for key in keys]


def text_read_with(root: Path, file: MarkedFile, wanted: Collection[str]) -> str:
    """A file's hand-written text. For AGENTS.md, also that of each file which imports it, so nothing is said twice."""
    texts = [file.own_text]
    for key, target in TARGETS.items() if file.path == root / TARGETS["agents"].path else ():
        if target.imports and (root / target.path).is_file():
            with suppress(ContextFileError):
                other = MarkedFile(root / target.path)
                if _is_wanted(key, other.path, wanted) or _IMPORTS_AGENTS.search(other.text):
                    texts.append(other.own_text)
    return "\n\n".join(texts)


def existing_block(root: Path) -> str:
    """The first block that holds knowledge, and not only an import."""
    for target in TARGETS.values():
        with suppress(ContextFileError):
            if holds_knowledge(found := MarkedFile(root / target.path).block):
                return found
    return ""


def _pointer(file: MarkedFile, target: Target) -> str:
    return f"{BEGIN}\n{END}" if _IMPORTS_AGENTS.search(file.own_text) else f"{BEGIN}\n\n{target.imports}\n\n{END}"


def _can_stay(file: MarkedFile, block: str, create: bool) -> bool:
    """A block that differs only in its formatting stays. A full run also brings one of an older layout up to date."""
    is_older = create and suits_formatters(block) and not suits_formatters(file.block)
    return file.has_block and not is_older and wrapping.says_the_same(file.block, block)


def _would_hide_nested_files(root: Path) -> bool:
    """Claude Code loads the AGENTS.md of each folder by itself, but only in a project that has no CLAUDE.md."""
    if any(os.path.lexists(root / name) for name in _CLAUDE_FILES):
        return False
    folders = map(folder_of, Checkout(root).find("AGENTS.md"))
    return any(folder and not is_foreign(folder) for folder in folders)


def check_link(root: Path, path: Path, real: Path) -> None:
    """A cloned repository chooses where its links lead, and must not have us write to a shell's start-up file."""
    inside = real.is_relative_to(root.resolve()) and ".git" not in real.relative_to(root.resolve()).parts
    is_text = real.suffix.lower() in _TEXT_SUFFIXES or real.name == path.name or real.name.endswith("rules")
    if not (is_text and (inside or real.is_file())):
        raise ContextFileError(
            f"{path} leads to {real}, which is not a Markdown file that exists or is in the project.",
            hint="Point the link at a Markdown file.",
        )


def _is_link_as_text(file: MarkedFile) -> bool:
    """Where git cannot make links, it checks one out as a file that holds the target's name."""
    return bool(re.fullmatch(r"[\w./-]+\.md", file.text)) and (file.path.parent / file.text).is_file()


def _is_wanted(key: str, path: Path, wanted: Collection[str]) -> bool:
    return key in wanted or (bool(wanted) and TARGETS[key].where_it_exists and path.is_file())


def _imports_agents_md(file: MarkedFile, target: Target, agents_md_has_block: bool) -> bool:
    return bool(target.imports and (agents_md_has_block or _IMPORTS_AGENTS.search(file.own_text)))


def _should_write(file: MarkedFile, block: str) -> bool:
    """An existing block is always updated. A new one is added only if it says something."""
    return file.has_block or (block != f"{BEGIN}\n{END}" and not _is_link_as_text(file))
