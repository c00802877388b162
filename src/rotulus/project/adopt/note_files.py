"""Notes that were written for an agent: hand-written context files, and the memory files that an agent keeps."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rotulus.core.io import git
from rotulus.core.io.text_files import printable_name, to_text
from rotulus.core.values.errors import SourceError
from rotulus.core.values.time import SECOND, Instant
from rotulus.project.transcripts import files
from rotulus.project.transcripts.locations import agent_home

NOTE_BYTES_MAX = 1 << 20
_PATTERNS_CHARS_MAX = 2000

_CONTEXT_FILES = (
    *("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "GEMINI.md"),
    *(".cursorrules", ".windsurfrules", ".clinerules", ".github/copilot-instructions.md"),
)
_RULE_FOLDERS = (".claude/rules", ".cursor/rules", ".windsurf/rules", ".clinerules", ".github/instructions")
_SUFFIXES = (".md", ".mdc")
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.S)
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) .*\n(?:[^\t].*\n)*?author-time (\d+)\n(?:[^\t].*\n)*\t(.*)", re.M)
_APPLIES_TO = re.compile(r"^(?:paths|globs|applyTo):(.*(?:\n\s*- .*)*)", re.M)


class Note(NamedTuple):
    name: str  # its path in the project, or the file's name alone
    text: str
    at: Instant
    written: Mapping[str, Instant]  # when each committed line was written, by its text
    by_agent: bool
    personal: bool  # it is not shared through the repository, so neither is what it says
    applies_to: str  # the files to which its front matter limits it


def discover(root: Path, folders: Sequence[Path]) -> list[Path]:
    """The project's context files, and Claude Code's memory of any of its folders."""
    found = [root / name for name in _CONTEXT_FILES]
    found += [Path(file) for folder in _RULE_FOLDERS for file in files.walk(root / folder, _SUFFIXES)]
    found = [path for path in found if path.resolve().is_relative_to(root)]  # a clone chooses where its links lead
    for folder in _memory_folders(root, folders):
        found += map(Path, files.walk(folder, _SUFFIXES))
    return list({path.resolve(): path for path in reversed(found) if path.is_file()}.values())[::-1]


def in_paths(paths: Sequence[Path]) -> list[Path]:
    return [Path(file) for path in paths for file in (files.walk(path, _SUFFIXES) if path.is_dir() else [path])]


def read(path: Path, root: Path | None) -> Note:
    try:
        if not path.is_file() or path.stat().st_size > NOTE_BYTES_MAX:
            raise SourceError(f"{path} is not a file of at most 1 MiB.", hint="Name a Markdown file of notes.")
        text, at = to_text(path.read_bytes()), files.modified(path)
    except OSError as error:
        raise SourceError(f"{path} cannot be read: {error.strerror}.", hint="Check its permissions.") from error
    if "\0" in text:
        raise SourceError(f"{path} is not text.", hint="Name a Markdown file of notes.")
    front = _FRONT_MATTER.match(text)
    limited = _APPLIES_TO.search(front[1]) if front and "alwaysApply: true" not in front[1] else None
    patterns = (
        re.findall(r"[^\s\"',\[\]{}]*\{[^{}]*\}|[^\s\"',\[\]]{2,}", limited[1][:_PATTERNS_CHARS_MAX]) if limited else []
    )
    path = path.parent.resolve() / path.name
    inside = root is not None and path.is_relative_to(root)
    return Note(
        name=printable_name(path.relative_to(root).as_posix() if root and inside else path.name),
        text=text[front.end() :] if front else text,
        at=at,
        written=_written(path.resolve(), root) if root and inside else {},
        by_agent=(path.parent / "MEMORY.md").is_file() and not inside,
        personal=not inside or ".local." in path.name,
        applies_to=", ".join(f"`{pattern}`" for pattern in patterns if pattern not in ("**", "**/*")),
    )


def _written(path: Path, root: Path) -> dict[str, Instant]:
    """A clone, or a new block, makes the whole file new. An old line must not outdate what has happened since."""
    try:
        blamed = to_text(git.output(root, "blame", "--line-porcelain", "--no-textconv", "--", str(path)) or b"")
    except SourceError:
        return {}
    return {line.strip(): int(at) * SECOND for commit, at, line in _BLAMED.findall(blamed) if commit.strip("0")}


def _memory_folders(root: Path, folders: Sequence[Path]) -> list[Path]:
    home = agent_home("CLAUDE_CONFIG_DIR", ".claude")
    found = [home / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(folder)) / "memory" for folder in (root, *folders)]
    for settings in (home / "settings.json", root / ".claude" / "settings.local.json"):
        if isinstance(moved := files.settings(settings).get("autoMemoryDirectory"), str) and moved:
            found.append(Path(os.path.expanduser(moved)))
    return found
