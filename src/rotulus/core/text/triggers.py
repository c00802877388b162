"""The paths and commands that a fact applies to. They are stored among its keywords, so the index finds them.

A tool hook imports this for every call, so it imports almost nothing.
"""

import re

from rotulus.core.text import links

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

TRIGGERS_MAX = 8  # of each sort
_PATH, _COMMAND = "atpath ", "atcommand "  # no text has these words, so they narrow a lookup to facts with triggers
_PATTERN_CHARS_MAX = 200
_PATH_WORDS_MAX = 16


def of(paths: "Iterable[str]", commands: "Iterable[str]") -> tuple[str, ...]:
    """`paths` are files, folders or globs within the project. Of a command, the program and subcommands are kept."""
    patterns = [_PATH + pattern for path in paths if (pattern := _pattern(path))]
    heads = [_COMMAND + " ".join(call.head) for line in commands for call in links.commands(line)[-1:]]
    return tuple(dict.fromkeys([*patterns[:TRIGGERS_MAX], *heads[:TRIGGERS_MAX]]))


def among(keywords: "Iterable[str]") -> tuple[str, ...]:
    return tuple(word for word in keywords if word.startswith((_PATH, _COMMAND)))


def paths(keywords: "Iterable[str]") -> list[str]:
    return [word.removeprefix(_PATH) for word in keywords if word.startswith(_PATH)]


def path_phrases(path: str) -> list[str]:
    """A fact that applies to the path has all the terms of one of these."""
    return [_PATH + word for word in dict.fromkeys(re.findall(r"[^\W_]+", path)[-_PATH_WORDS_MAX:])]


def command_phrases(command: links.Command) -> list[str]:
    return [_COMMAND + word.rpartition("/")[2] for word in command.head]


def match_path(keywords: "Iterable[str]", path: str) -> bool:
    """A pattern matches a file, or a folder above it, at any depth."""
    from fnmatch import fnmatchcase

    shapes = {shape for pattern in paths(keywords) for shape in (pattern, pattern.replace("**/", ""))}
    return any(fnmatchcase(f"/{path}/", f"*/{shape}/*") or f"/{shape}/" in f"/{path}/" for shape in shapes)


def match_command(keywords: "Iterable[str]", command: links.Command) -> bool:
    """`pytest` matches `uv run pytest` and `.venv/bin/pytest` too."""
    wanted = (word.removeprefix(_COMMAND).split() for word in keywords if word.startswith(_COMMAND))
    return any(_spelled(head) in _spelled(command.head) for head in wanted)


def _spelled(head: list[str]) -> str:
    return f" {' '.join(word.rpartition('/')[2] for word in head)} "


def _pattern(path: str) -> str:
    """Empty for a path outside the project, and for a glob that matches everything."""
    pattern = path.strip().replace("\\", "/").removeprefix("./").removesuffix("/**").rstrip("/")
    is_outside = pattern.startswith(("/", "~")) or ":" in pattern or ".." in pattern.split("/")
    return "" if is_outside or len(pattern) > _PATTERN_CHARS_MAX or not re.search(r"[^\W_]", pattern) else pattern
