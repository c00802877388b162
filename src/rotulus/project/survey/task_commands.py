"""The project's own tasks as ways to test, lint and build. A task is judged by its name and by what it runs."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rotulus.facts.code.programs import ecosystem_of, identify, run_once_option, watches
from rotulus.facts.code.shell import Invocation, invocations
from rotulus.facts.code.taskfiles import Task
from rotulus.facts.code.tasks import JS_MANAGERS, TaskCall, Tasks, is_built_in, task_calls
from rotulus.project.survey.part import CommandOption, Part
from rotulus.project.survey.usage import key_of

TASKS_FOLLOWED_MAX = 200  # from one task, through those that it calls

# By purpose: the names that say it outright, best first, and those that say it if the task's commands agree.
_NAMES = {
    "install": ("", "install setup bootstrap deps installdeps installdev devinstall dependencies sync init develop"),
    "test": ("test tests spec runtests testunit unittest unittests", "unit testall testrun check testci citest"),
    "lint": ("lint linter linting lintcheck checklint", "lintall check style checkstyle cs cscheck precommit vet"),
    "format": (
        "format fmt formatfix fmtfix formatwrite reformat",
        "prettier fixformat fix csfix fixcs lintfix style autofix lint",
    ),
    "typecheck": ("typecheck checktypes typescheck typing testtypes linttypes", "types type tsc check analyse analyze"),
    "build": ("build", "compile buildall bundle package dist"),
    "run": ("dev start run serve server runserver startdev", ""),
}
_OUTRIGHT, _AGREED, _BY_COMMANDS = 100, 84, 72
# tox and nox build an environment first, so another runner's task of the same name comes before theirs.
_RUNNER_BONUS = {"just": 3, "task": 3, "mise": 3, "make": 2.5, "poe": 2, "script": -1, "tox": -8, "nox": -8}
_ECOSYSTEMS = {
    **dict.fromkeys(("tox", "nox", "poe", "pdm", "hatch", "taskipy"), "py"),
    "npm": "js",
    "deno": "js",
    "composer": "php",
    "rake": "rb",
}
_SPECIAL = re.compile(
    r"watch|cov|debug|update|snap|release|publish|deploy|doc|bench|clean|docker|example|demo|e2e|integration|fuzz|perf"
    r"|^(pre|post)(?!ttier|-?commit)|profil|smoke|storybook|playground|site|www|^(dev|start)$|build|compile|upgrade|baseline|generate|\bci\b|race|wasm"
)
_OUTWARD = re.compile(r"\b(?:(?:npm|pnpm|yarn|cargo|uv|poetry|lerna) publish|twine upload|(?:git|docker|gem) push)\b")
_SILENT = frozenset({"echo", "exit", "true", "false", "printf", ":", "set", "cd", "export"})
_HELPERS = _SILENT | {"rm", "mkdir", "session"}
_SETTING_UP = _HELPERS | {"cp", "ln", "chmod", "git", "pre-commit", "pip"}
_AREA = re.compile(r"^(py(thon)?|go|rust|rs|js|(back|front)end)|(py(thon)?|go|rust|rs|js|(back|front)end)$")
_END_TO_END = re.compile(r"(tests?)?(e2e|integration)(tests?)?")


class Effect(NamedTuple):
    """The programs that a task ends up running, and their purposes."""

    calls: list[Invocation]  # the programs at the end of every chain of tasks
    purposes: set[str]
    opaque: bool  # it also runs something that is not well known


def task_options(part: Part, tasks: Tasks, retired: set[str]) -> Iterator[CommandOption]:
    """`retired` has the keys of the tools that the project has dropped: a task that runs one is left over."""
    for task in tasks.by_folder.get(part.folder, ()):
        if not task.callable or not re.fullmatch(r"\w[\w:./-]*", task.name) or part.tree.kinds[task.path].aside:
            continue
        effect = _effect(task, part.folder, tasks)
        tools = [program.tool for call in effect.calls if (program := identify(call)) and program.tool]
        if all(call.program in _SILENT for call in effect.calls) or (tools and {*map(key_of, tools)} <= retired):
            continue
        if _OUTWARD.search(task.body):
            continue
        for purpose, score, variant in _purposes(task, effect):
            line = _ending_line(task, part, effect) if purpose != "run" else command_line(task, part)
            if line:
                score += _RUNNER_BONUS.get(task.runner, 0)
                yield CommandOption(
                    purpose, line, score, task.path, task.needle, _ecosystem(task, part, effect), variant
                )


def command_line(task: Task, part: Part) -> str:
    runner, name = task.runner, task.name
    if runner == "npm":
        manager = (part.manager("js") or "npm").lower()
        if manager == "deno":
            return f"deno task {name}"
        if manager not in ("pnpm", "yarn", "bun"):
            return f"npm {name}" if name in ("test", "start") else f"npm run {name}"
        return f"{manager} run {name}" if manager == "bun" or is_built_in(name) else f"{manager} {name}"
    if runner == "script":
        path = name.removeprefix(f"{part.folder}/")
        if not part.tree.stats[task.path].st_mode & 0o100:
            return f"bash {path}"
        return path if "/" in path else f"./{path}"
    if runner in ("tox", "nox", "poe", "taskipy"):
        option = {"tox": " -e", "nox": " -s"}.get(runner, "")
        return f"{part.python('task' if runner == 'taskipy' else runner)}{option} {name}"
    if runner == "composer":
        return f"composer run {name}" if is_built_in(name) else f"composer {name}"
    starts = {"deno": "deno task", "pdm": "pdm run", "hatch": "hatch run", "mise": "mise run"}
    prefix = "bundle exec " if runner == "rake" and part.has("Gemfile") else ""
    return f"{prefix}{starts.get(runner, runner)} {name}"


def _ecosystem(task: Task, part: Part, effect: Effect) -> str:
    """The one ecosystem that a task serves; empty if it may serve several."""
    if task.runner == "rake" and "swift" in part.manifests:  # Apple's projects keep their tooling in Ruby
        return "swift"
    served = {ecosystem_of(call) for call in effect.calls if call.program not in _HELPERS}
    return _ECOSYSTEMS.get(task.runner) or (served.pop() if len(served) == 1 else "")


def _ending_line(task: Task, part: Part, effect: Effect) -> str:
    """The command line, made to end by itself; empty if the task only watches."""
    if any(map(watches, effect.calls)):
        return ""
    line, own = command_line(task, part), invocations(task.body)
    option = run_once_option(own[-1]) if own and task.runner == "npm" else ""
    if option and any(map(run_once_option, own[:-1])):  # an option reaches only the last of a script's commands
        return ""
    return f"{line}{' --' if line.startswith('npm') else ''} {option}" if option else line


def _purpose_score(purpose: str, task: Task, name: str, word: str, effect: Effect) -> float | None:
    """How well the task serves this purpose; None if it does not. `word` is its name without punctuation."""
    outright, agreed = (names.split() for names in _NAMES[purpose])
    does = effect.purposes - {"install"} or effect.purposes
    if word in outright:
        if _contradicts_name(purpose, does, effect) or (purpose == "run" and task.runner in ("tox", "nox")):
            return None
        return _OUTRIGHT - outright.index(word)
    if word in agreed and purpose in does and _agrees(purpose, word, does, effect):
        return _AGREED - agreed.index(word) / 2 - 2 * (len(does) - 1)
    if _AREA.sub("", word) in outright and purpose in does and purpose not in ("run", "build"):
        return _AGREED - 4
    is_only_purpose = does == {purpose} and not effect.opaque and word not in _NAMES["format"][0].split()
    if is_only_purpose and _serves_in_general(purpose, name.lower(), effect):
        return _BY_COMMANDS - len(name) / 10
    return None


def _purposes(task: Task, effect: Effect) -> Iterator[tuple[str, float, str]]:
    name = task.name.rpartition("/")[2].removesuffix(".sh") if task.runner == "script" else task.name
    word = re.sub(r"[-_:.]", "", name.lower())
    if word == "compile" and task.runner == "npm":
        yield "build", _AGREED, ""
    does = effect.purposes - {"install"} or effect.purposes
    for purpose in _NAMES:
        if (score := _purpose_score(purpose, task, name, word, effect)) is not None:
            yield purpose, score, ""
    tool = re.sub(r"^(test|check|run)", "", word)  # `test:eslint`, through a wrapper that is not well known
    program = identify(Invocation(tool, ())) if tool in task.body else None
    if program and program.purpose in ("lint", "typecheck") and does <= {program.purpose}:
        yield program.purpose, _BY_COMMANDS - 2, ""
    if _END_TO_END.fullmatch(word):
        yield "test", 40, "the end-to-end tests" if "e2e" in word else "the integration tests"


def _serves_in_general(purpose: str, name: str, effect: Effect) -> bool:
    """For a task that does one thing, under a name of the project's own choosing."""
    if purpose in ("install", "run", "build") or _SPECIAL.search(name) or ("fix" in name and purpose != "format"):
        return False
    # Tests come in slices, so only a task that is named after the test runner is taken to run them all.
    return purpose != "test" or any(call.program in name for call in effect.calls)


def _contradicts_name(purpose: str, does: set[str], effect: Effect) -> bool:
    """Whether the task's commands show that it does not do what its name says."""
    if purpose == "run":
        aside = any(
            re.search(r"\b(docs?|website|sphinx|mkdocs|sandbox|examples?|playground)\b", " ".join((c.program, *c.args)))
            for c in effect.calls
        )
        builds_only = bool(does) and does <= {"build", "typecheck", "install"} and not effect.opaque
        return (
            aside
            or all(call.program in _SETTING_UP for call in effect.calls)
            or builds_only
            or bool(does & {"test", "lint"} and "run" not in does)
        )
    if purpose == "format":
        return "format check" in does and "format" not in does
    if purpose == "test":
        return bool(does) and "test" not in does and not effect.opaque
    return False


def _agrees(purpose: str, word: str, does: set[str], effect: Effect) -> bool:
    if purpose == "install":  # `make install` more often installs the product than what it needs
        return does == {"install"} and not any(call.program in ("go", "cargo") for call in effect.calls)
    return word != "check" or purpose == "test" or "test" not in does


def _as_program(call: Invocation, named: Sequence[TaskCall]) -> Invocation:
    """For a call that resolves to no task: `pnpm vitest` runs the program vitest."""
    if named and named[0].runner == "npm" and not named[0].certain and not named[0].elsewhere:
        return Invocation(named[0].name, call.args[call.args.index(named[0].name) + 1 :])
    return call


def _passed_options(call: Invocation) -> str:
    """What follows a script's name is passed on to it: `pnpm format --write`."""
    return " --write" if call.program in JS_MANAGERS and {"--write", "-w"} & {*call.args[1:]} else ""


def _effect(task: Task, folder: str, tasks: Tasks) -> Effect:
    calls: list[Invocation] = []
    waiting, seen = [(task, folder)], {task}
    while waiting:
        current, home = waiting.pop()
        for call in invocations(current.body):
            named = task_calls(call)
            called = [found for task_call in named for found in tasks.resolve(task_call, home) if found != current]
            if not called:
                call = _as_program(call, named)
                if not (call.program == "make" and current.runner == "make" and "-C" not in call.args):
                    calls.append(call)
            fresh = [found for found in called if found not in seen][: max(0, TASKS_FOLLOWED_MAX - len(seen))]
            seen.update(fresh)
            passed = _passed_options(call)
            waiting += [(found._replace(body=found.body + passed), found.folder) for found in fresh]
    programs = [identify(call) for call in calls if call.program not in _HELPERS]
    purposes = {program.purpose for program in programs if program and program.purpose}
    return Effect(calls, purposes, opaque=not all(program and program.purpose for program in programs))
