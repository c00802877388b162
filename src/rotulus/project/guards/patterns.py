"""What a guard applies to, and whether an attempt matches that."""

import os
import sys

from rotulus.project.guards import shell
from rotulus.project.guards.attempts import Attempt
from rotulus.project.guards.invocations import Invocation

COMMAND, PATH, READ = "command", "path", "read"
DIRECTLY = "^"  # before a command: not when a runner such as `uv run` starts it
# Their operands are files, of which none is a subcommand.
_HAVE_NO_SUBCOMMAND = ("rm", "mv", "cp", "cat", "chmod", "chown", "kill", "killall", "pkill", "curl", "ssh", "psql")
_CHANGE_GUARDS = ("rotulus guard add", "rotulus guard remove")
_MAY_LIFT_GUARDS = (
    "rotulus reject",
    "rotulus forget",
    "rotulus review --reject",
    "rotulus review --edit",
    "rotulus review --merge",
    "rotulus hook uninstall",
    "rotulus config set exclude.projects",
    "rotulus workspace delete",
    "rotulus restore",
)


class Pattern:
    def __init__(self, kind: str, text: str) -> None:
        """A command; a path that is not to be changed; or a path that is not to be read or changed."""
        self.kind, self.text = kind, text

    def matches(self, attempt: Attempt, roots: list[str] | None) -> bool:
        """`roots` are the project's work trees. With None, a path may start from any folder."""
        if self.kind == COMMAND:
            return _runs(attempt, self.text)
        touched = attempt.changed + (attempt.read if self.kind == READ else [])
        if any(_is_within(path, self.text, roots) for path in _with_links_followed(touched)):
            return True
        return any(_holds(folder, self.text, roots) for folder in attempt.removed if os.path.isdir(folder))


def changes_guards(attempt: Attempt) -> bool:
    return any(_runs(attempt, command) for command in _CHANGE_GUARDS)


def may_lift_guards(attempt: Attempt) -> bool:
    """Whether it could end a guard by way of its rule, or of the hooks."""
    is_ours = any(invocation.program == "rotulus" for invocation in attempt.invocations + attempt.guesses)
    return is_ours and any(_runs(attempt, command) for command in _MAY_LIFT_GUARDS)


def _runs(attempt: Attempt, pattern: str) -> bool:
    [command] = shell.split(pattern.removeprefix(DIRECTLY))
    wanted, directly = Invocation(command.words), pattern.startswith(DIRECTLY)
    guesses = attempt.guesses if len(command.words) > 1 else []  # one word alone may be any argument
    return any(_is_like(one, wanted) for one in attempt.invocations + guesses if not (directly and one.through_runner))


def _is_like(invocation: Invocation, wanted: Invocation) -> bool:
    """It has the pattern's program, its options in any order, and its other words in the same order."""
    if not (_fits(invocation.program, wanted.program) and wanted.options <= invocation.options):
        return False
    if "--help" in invocation.options or (invocation.name == "git push" and "--dry-run" in invocation.options):
        return False
    if not wanted.operands:
        return True
    first = wanted.operands[0]
    is_subcommand = first.replace("-", "").isalpha() and wanted.first_operands == 1
    is_subcommand &= wanted.program not in _HAVE_NO_SUBCOMMAND
    if is_subcommand and first not in invocation.operands[: invocation.first_operands]:
        return False
    remaining = iter(invocation.operands)
    return invocation.to_every_branch or all(any(_fits(one, word) for one in remaining) for word in wanted.operands)


def _fits(word: str, pattern: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return word == pattern or (bool(word) and os.path.normpath(word) == os.path.normpath(pattern))
    from fnmatch import fnmatchcase

    return fnmatchcase(word, pattern)


def _with_links_followed(paths: list[str]) -> set[str]:
    return {*paths, *map(os.path.realpath, paths)}


def _is_within(path: str, pattern: str, roots: list[str] | None) -> bool:
    """As in .gitignore: a name alone is found at any depth, and a folder stands for all that is in it."""
    if pattern.startswith("~") or os.path.isabs(pattern):
        return _starts_with(_parts(path), _parts(os.path.expanduser(pattern)))
    parts, wanted = _parts(path), _parts(pattern)
    if roots is None:
        return _starts_with(parts, ["**", *wanted])
    if "/" not in pattern.rstrip("/"):
        wanted = ["**", *wanted]
    inside = (parts[len(root) :] for root in map(_parts, roots) if parts[: len(root)] == root)
    return any(_starts_with(relative, wanted) for relative in inside)


def _holds(folder: str, pattern: str, roots: list[str] | None) -> bool:
    """Whether the guarded path lies below this folder. A name that may be at any depth is not searched for."""
    if roots is None:
        return True
    fixed = os.path.expanduser(pattern).partition("*")[0]
    guarded = (os.path.join(root, fixed) for root in roots)
    above = _parts(os.path.realpath(folder))
    return any(_parts(path)[: len(above)] == above and os.path.exists(path) for path in guarded)


def _starts_with(parts: list[str], wanted: list[str]) -> bool:
    if not wanted:
        return True
    if wanted[0] == "**":
        return any(_starts_with(parts[start:], wanted[1:]) for start in range(len(parts)))
    return bool(parts) and _fits(parts[0], wanted[0]) and _starts_with(parts[1:], wanted[1:])


def _parts(path: str) -> list[str]:
    if sys.platform in ("win32", "darwin"):  # their file systems ignore case
        path = path.lower()
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
