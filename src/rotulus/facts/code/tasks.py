"""Which tasks a command line calls, and whether the project defines them today."""

import itertools
import posixpath
import re
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rotulus.facts.code.paths import Format, folder_of, join, name_of
from rotulus.facts.code.programs import identify
from rotulus.facts.code.shell import Invocation, invocations
from rotulus.facts.code.taskfiles import ANY, Task, defines_tasks, read_tasks
from rotulus.facts.code.worktree import WorkingTree

JS_MANAGERS = ("npm", "pnpm", "yarn", "bun")

_BUILT_IN = frozenset(
    """add audit bin cache ci config create dedupe deploy dlx dump-autoload env exec fetch global help i import info
    init install licenses link list login ls outdated pack patch pm prune publish rebuild remove require rm self-update
    set setup show store uninstall unlink up update upgrade validate version view why workspaces x""".split()  # noqa: SIM905
)
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
_ELSEWHERE = ("-f", "--file", "--justfile", "--taskfile", "-t", "--filter", "-F", "--workspace", "workspace")
_VALUED_OPTIONS = frozenset({*_FOLDER_OPTIONS, *_ELSEWHERE, "--output"})
_SELECTORS = {"tox": ("-e",), "nox": ("-s", "--session", "--sessions", "-e")}
_SUBCOMMANDS = {"deno": "task", "pdm": "run", "hatch": "run", "mise": "run", "taskipy": "run"}


class TaskCall(NamedTuple):
    runner: str
    name: str  # may be a pattern, as in `run-s build:*`
    folder: str = ""  # relative to where the line is run
    certain: bool = True  # false if the name may also be a program or a file, as in `pnpm vitest`
    elsewhere: bool = False  # it is run in other packages, or from another file


def task_calls(call: Invocation) -> list[TaskCall]:
    """The tasks that one invocation names."""
    program, args = call.program, list(call.args)
    if program in _SELECTORS:
        named = [value for option, value in itertools.pairwise(args) if option in _SELECTORS[program]]
        return [TaskCall(program, name) for value in named for name in value.split(",")]
    options = dict(itertools.pairwise(args))
    folder = next((options[option] for option in _FOLDER_OPTIONS if option in options), "")
    elsewhere = any(arg.partition("=")[0] in (*_ELSEWHERE, "-r", "--recursive", "--workspaces") for arg in args)
    valued = _VALUED_OPTIONS | ({"-w"} if program == "npm" else set())
    before = args[: args.index("--")] if "--" in args else args
    words = [
        word
        for previous, word in zip(["", *before], before, strict=False)
        if previous not in valued and word not in valued and not re.match(r"[-<>]|\d+($|>)|\w+=", word)
    ]
    return [
        found._replace(folder=folder, elsewhere=found.elsewhere or elsewhere) for found in _calls_of(program, words)
    ]


def _calls_of(program: str, words: list[str]) -> list[TaskCall]:
    if not words:
        return []
    if program in ("make", "gmake", "rake"):
        return [TaskCall(program.removeprefix("g"), word.partition("[")[0]) for word in words]
    if program in ("just", "task", "poe"):
        skips_run = program == "poe" and words[0] == "run" and len(words) > 1
        return [TaskCall(program, words[1] if skips_run else words[0])]
    if program in ("run-s", "run-p", "npm-run-all", "npm-run-all2", "nr"):
        return [TaskCall("npm", word.partition(" ")[0]) for word in words]
    if program in ("turbo", "lerna", "nx"):
        return [TaskCall("npm", word, certain=False, elsewhere=True) for word in words if word != "run"][:1]
    if program in _SUBCOMMANDS and words[0] == _SUBCOMMANDS[program]:
        return [TaskCall(program, word, certain=program == "deno") for word in words[1:2]]
    if program not in (*JS_MANAGERS, "composer"):
        return []
    return _package_script_calls(program, words)


def _package_script_calls(program: str, words: list[str]) -> list[TaskCall]:
    runner = "composer" if program == "composer" else "npm"
    if words[0] in ("run", "run-script"):
        return [TaskCall(runner, word, certain=program in ("npm", "pnpm", "composer")) for word in words[1:2]]
    if program == "npm":
        return [TaskCall(runner, words[0])] if words[0] in ("test", "start") else []
    if words[0] in _BUILT_IN or (program == "bun" and words[0] in ("test", "build")):
        return []
    return [TaskCall(runner, words[0], certain=False)]


def is_built_in(name: str) -> bool:
    """Whether a package manager would take this for a command of its own, and so needs `run` before it."""
    return name in _BUILT_IN


class Tasks:
    """The project's tasks. The files are read once, on first use."""

    def __init__(self, root: Path | WorkingTree) -> None:
        self._root = root
        self.malformed: list[str] = []  # the paths of task files that could not be read

    @cached_property
    def _tree(self) -> WorkingTree:
        return self._root if isinstance(self._root, WorkingTree) else WorkingTree(self._root)

    @cached_property
    def by_folder(self) -> dict[str, list[Task]]:
        found: dict[str, list[Task]] = {}
        for path, kind in self._tree.kinds.items():
            if defines_tasks(kind.format) and (text := self._tree.text(path)) is not None:
                try:
                    tasks = read_tasks(path, kind.format, text)
                except (ValueError, RecursionError):
                    self.malformed.append(path)
                    continue
                for task in tasks:
                    found.setdefault(self._home(task), []).append(task)
        return found

    def _home(self, task: Task) -> str:
        """An included makefile's targets are run from the folder of the makefile above it."""
        folder = task.folder
        while task.path.endswith(".mk") and folder and join(folder, "Makefile") not in self._tree.kinds:
            folder = folder_of(folder)
        return folder

    def resolve(self, call: TaskCall, folder: str) -> list[Task]:
        """The tasks that a call runs, when it is made in `folder`."""
        home = posixpath.normpath(join(folder, call.folder) or ".").removeprefix(".")
        folders = [other for other in self.by_folder if other != folder] if call.elsewhere else [home]
        name = call.name
        if len(name) > 2 and name[0] == name[-1] == "/":  # pnpm's /^test:.*/
            name = name[1:-1].strip("^$").replace(".*", "*")
        tasks = (task for home in folders for task in self.by_folder.get(home, ()) if task.runner == call.runner)
        return [task for task in tasks if task.name != ANY and (task.name == name or fnmatchcase(task.name, name))]

    def defines(self, command: str) -> bool | None:
        """Whether the tasks that a command line calls exist today, in any part of the project.

        None if the line calls no task, or if the project's files cannot tell.
        """
        calls = invocations(command)
        moves = [operand for call in calls if call.program == "cd" for operand in call.operands[:1]]
        verdicts = [self._verdict(task_call, moves) for call in calls for task_call in task_calls(call)]
        return False if False in verdicts else True if True in verdicts else None

    def has_runner_of(self, command: str) -> bool:
        """Whether the project defines any task for the runner that the command line starts."""
        return any(task.runner in self._names for call in invocations(command) for task in task_calls(call))

    def _verdict(self, call: TaskCall, moves: list[str]) -> bool | None:
        names = self._names.get(call.runner, set())
        if call.name in names or (call.runner == "task" and call.name in self._names.get("taskipy", ())):
            return True
        if ANY in names or self.malformed or not re.fullmatch(r"\w[\w:-]*", call.name):
            return None
        named_folders = [posixpath.normpath(folder) for folder in (*moves, call.folder) if folder]
        if any(folder not in self.by_folder and (self._tree.root / folder).is_dir() for folder in named_folders):
            return None  # a folder that is not read, such as an example's
        return False if call.certain or not self._may_be_program(call) else None

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        names: dict[str, set[str]] = {}
        for task in (task for tasks in self.by_folder.values() for task in tasks):
            names.setdefault(task.runner, set()).add(task.name)
        return names

    def _may_be_program(self, call: TaskCall) -> bool:
        if call.runner != "npm" or call.elsewhere or identify(Invocation(call.name, ())):
            return True
        manifests = (path for path, kind in self._tree.kinds.items() if kind.format == Format.PACKAGE_JSON)
        return any(
            re.search(rf'["/@]{re.escape(call.name)}(s?/cli|-cli|-kit)?"\s*:', self._tree.text(path) or "")
            or (self._tree.root / folder_of(path) / "node_modules" / ".bin" / name_of(call.name)).exists()
            for path in manifests
        )
