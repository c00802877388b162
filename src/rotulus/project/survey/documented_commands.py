"""The commands that CI and the contributor's guide run, as evidence of how a project is really worked on."""

import re
from collections.abc import Iterator

from rotulus.facts.code.ci import CiLine, ci_lines
from rotulus.facts.code.paths import Format, join, name_of
from rotulus.facts.code.programs import ecosystem_of, identify, run_once_option, watches
from rotulus.facts.code.shell import Invocation, invocations
from rotulus.facts.code.tasks import Tasks, task_calls
from rotulus.facts.code.worktree import WorkingTree
from rotulus.project.survey.default_commands import USUAL
from rotulus.project.survey.part import CommandOption, Part

COMMAND_CHARS_MAX = 100

_PLAIN_LINE = re.compile(rf"[a-z.][\w ./=:,-]{{0,{COMMAND_CHARS_MAX - 1}}}", re.ASCII)
# Options that widen a run or make it stricter. Any other may tie the line to CI, or to a slice of the project.
_WIDENING = frozenset(
    """--workspace --all --all-features --all-targets --tests --all-extras --all-groups --all-packages --dev -- -D
    --strict --all-files -race --noEmit""".split()  # noqa: SIM905
)
_NOISE = re.compile(r" (?:-v+|--verbose|-q|--quiet|--locked|--frozen|--no-sync|--no-fail-fast|--no-interaction)(?= |$)")
_WHOLE = re.compile(r"\.|\./\.\.\.|(\./)?(tests?|spec)/?|test|run|nextest|sync|install|discover|warnings|manage\.py")
# A Rust project's own tasks are code, so only CI and guides show them.
_XTASKS = {"test": "test", "lint": "lint", "clippy": "lint", "fmt": "format", "format": "format", "build": "build"}
_CODE = re.compile(r"(?m)`([^`\n]+)`|^[ \t]*(?:[$>] )?([a-z.][^\n`#]*)")


class DocumentedCommands:
    def __init__(self, tree: WorkingTree) -> None:
        self._in_ci = ci_lines(tree)
        self._in_guides = [
            CiLine(path, "", (inline or line).strip())
            for path, kind in tree.kinds.items()
            if kind.format == Format.GUIDE
            for inline, line in _CODE.findall(tree.text(path) or "")
        ]
        self._by_gist: dict[tuple[str, tuple[str, ...]], dict[bool, CiLine]] = {}
        for in_ci, lines in ((True, self._in_ci), (False, self._in_guides)):
            for seen in lines:
                for gist in _gists(seen.line):
                    self._by_gist.setdefault((seen.folder, gist), {}).setdefault(in_ci, seen)

    def of(self, folder: str, line: str) -> list[CiLine]:
        """One line of CI and one of a guide, if they run the same task or program."""
        return list(self._by_gist.get((folder, next(_gists(line), ())), {}).values())

    def folders_in_ci(self, program: str) -> set[str]:
        """The folders in which CI runs a program."""
        return {seen.folder for seen in self._in_ci if any(call.program == program for call in invocations(seen.line))}

    def offers(self, part: Part, tasks: Tasks) -> Iterator[CommandOption]:
        """The lines that a developer could type as they stand, and that cover the whole part."""
        guides = (seen for seen in self._in_guides if not name_of(seen.path).lower().startswith("readme"))
        # What a type checker is pointed at is often written down only inside a task that lints as well.
        in_tasks = (
            CiLine(task.path, part.folder, line.strip())
            for task in tasks.by_folder.get(part.folder, ())
            for line in task.body.split("\n")
            if re.search(r"\b(mypy|pyright)\b", line)
        )
        for seen in (*self._in_ci, *guides, *in_tasks):
            line = _NOISE.sub("", seen.line)
            if seen.folder != part.folder or not _PLAIN_LINE.fullmatch(line):
                continue
            if (xtask := line.removeprefix("cargo xtask ")) != line and xtask in _XTASKS:
                yield CommandOption(_XTASKS[xtask], line, USUAL + 10, seen.path, seen.line, "rs")
            calls = invocations(line)
            program = identify(calls[0]) if len(calls) == 1 else None
            if program is None or program.purpose not in ("test", "lint", "typecheck", "install"):
                continue
            ecosystem = ecosystem_of(calls[0])
            if ecosystem in part.manifests and (line := _as_typed(line, calls[0], program.purpose, part)):
                widened = sum(arg in _WIDENING for arg in calls[0].args)
                yield CommandOption(program.purpose, line, USUAL + 1 + widened / 10, seen.path, seen.line, ecosystem)


def _as_typed(line: str, call: Invocation, purpose: str, part: Part) -> str:
    """The line as a developer would type it; empty if it is no general way to serve its purpose."""
    options = {word for word in line.split() if word.startswith(("-", "+"))} - {"-m"}
    if not options <= _WIDENING or watches(call) or run_once_option(call) or "coverage" in call.launchers:
        return ""
    if purpose in ("test", "install") and not all(map(_WHOLE.fullmatch, call.operands)):
        return ""
    if purpose == "install":
        return line if call.program == part.manager("py").lower() != "pip" else ""
    return _tool_line(line, call, purpose, part)


def _tool_line(line: str, call: Invocation, purpose: str, part: Part) -> str:
    """Empty unless the line runs a tool that the part uses, on paths that exist."""
    program = identify(call)
    tool = program.tool if program else None
    if not call.args or (tool and not part.uses(tool.name)) or (call.program == "go" and purpose == "lint"):
        return ""
    if not all(_WHOLE.fullmatch(word) or part.tree.exists(join(part.folder, word)) for word in call.operands[1:]):
        return ""
    if tool and tool.ecosystem == "py" and tool.name != "unittest":
        return " ".join([part.python(call.program), *call.args])
    return line if call.program in ("cargo", "go", "python", "unittest") else ""


def _gists(line: str) -> Iterator[tuple[str, ...]]:
    for call in invocations(line):
        if called := task_calls(call):
            yield from ((task.runner, task.name) for task in called)
        elif program := identify(call):
            yield call.program, program.purpose
        else:
            yield (call.program,)
