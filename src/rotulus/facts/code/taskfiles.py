"""The tasks that a project defines today: make's targets, npm's scripts, tox's environments and their like."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rotulus.core.text import structured
from rotulus.facts.code.parsed import ini_sections, json_table, strings, table, yaml_table
from rotulus.facts.code.paths import MISE_FOLDER, Format, folder_of, name_of
from rotulus.facts.code.python import as_pyproject, nox_commands, tox_commands

ANY = "*"  # as a task's name: the file may define tasks that reading it cannot show


class Task(NamedTuple):
    runner: str  # "npm" stands for every JavaScript package manager, and "script" for a file that is run itself
    name: str
    body: str = ""  # as shell; the tasks that it depends on are written as calls of the runner
    needle: str = ""  # the words that find its line in the file
    callable: bool = True  # false if it is private or needs arguments
    path: str = ""

    @property
    def folder(self) -> str:
        """Where it is run from."""
        folder = "" if re.match(MISE_FOLDER, self.path) else folder_of(self.path)
        return folder_of(folder) if self.runner == "script" or name_of(folder) == ".config" else folder


def read_tasks(path: str, file_format: Format, text: str) -> list[Task]:
    """Raises ValueError if the text is malformed."""
    reader = _READERS.get(file_format)
    try:
        return [task._replace(path=path) for task in reader(text, path)] if reader else []
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def defines_tasks(file_format: Format) -> bool:
    return file_format in _READERS


def _make(text: str, path: str) -> Iterator[Task]:
    text = re.sub(r"(?ms)^define\b.*?(?:^endef|\Z)", "", text.replace("\\\n", " "))
    variables = dict(re.findall(r"(?m)^(?:export +)?(\w+)[ \t]*[:?]?=[ \t]*([^#\n]*)", text))
    bodies: dict[str, list[str]] = {}
    targets: list[str] = []
    for line in text.split("\n"):
        if line.startswith(("\t", "  ")):
            for target in targets:
                bodies[target].append(_expanded(line.strip(), variables))
        elif re.match(r"-?include\s(?!.*\.env)", line):
            yield Task("make", ANY)
        elif rule := re.match(r"([^\s:=#][^:=#]*)::?(?![:=])([^#;]*)(?:;(.*))?", line):
            targets = [ANY if "$" in name or "%" in name else name for name in rule[1].split()]
            if re.search(r"%\.|\.%|/", rule[1]):  # a rule for files
                targets = [name for name in targets if name != ANY]
            needed = [] if "=" in rule[2] else [f"make {name}" for name in rule[2].split() if name != "|"]
            for target in targets:
                bodies.setdefault(target, []).extend([*needed, rule[3] or ""])
    for name, body in bodies.items():
        yield Task("make", name, "\n".join(body), f"{name}:", callable=name[0].isalpha())


def _expanded(line: str, variables: dict[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        text = variables.get(found[1], "$").strip()
        return found[0] if "$" in text else text

    return re.sub(r"\$[({](\w+)[)}]", value, line)


def _just(text: str, path: str) -> Iterator[Task]:
    if re.search(r"(?m)^(import|mod)\??\s", text):
        yield Task("just", ANY)
    for alias, name in re.findall(r"(?m)^alias\s+([\w-]+)\s*:=\s*([\w-]+)", text):
        yield Task("just", alias, f"just {name}", callable=False)
    recipe = (
        r"""(?m)^((?:\[.*\]\n){0,20})@?([\w-]++)((?:"[^"\n]*"|'[^'\n]*'|[^:\n'"])*+):(?!=)(.*)\n?((?:[ \t].*\n?|\n)*)"""
    )
    for attributes, name, parameters, needs, body in re.findall(recipe, text):
        bare = re.sub(r"""=("[^"]*"|'[^']*'|\S+)""", "=", parameters).split()
        needs_arguments = any(not word.startswith("*") and not word.endswith("=") for word in bare)
        needs = re.sub(r"\(([\w-]++)[^()]*\)", r"\1", needs.partition("#")[0])
        calls = "".join(f"just {needed}\n" for needed in re.findall(r"[\w-]+", needs))
        private = name.startswith("_") or "private" in attributes
        yield Task("just", name, calls + body, f"{name}{parameters}:", not (private or needs_arguments))


def _taskfile(text: str, path: str) -> Iterator[Task]:
    document = yaml_table(text)
    if "includes" in document:
        yield Task("task", ANY)
    for name, value in table(document, "tasks").items():
        task = table(value) or {"cmds": value}
        lines = [f"task {_step(needed).removeprefix('task ')}" for needed in _items(task.get("deps"))]
        lines += map(_step, _items(task.get("cmds") or task.get("cmd")))
        if task.get("watch") == "true":
            lines.append("watch")
        usable = task.get("internal") != "true" and "requires" not in task
        yield Task("task", ANY if "*" in name else name, "\n".join(lines), f"{name}:", usable)
        yield from (Task("task", alias, f"task {name}", callable=False) for alias in strings(task.get("aliases")))


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _step(step: object) -> str:
    if isinstance(step, dict):
        return f"task {next(strings(step['task']), '')}" if "task" in step else next(strings(step.get("cmd")), "")
    return step if isinstance(step, str) else ""


def _package_json(text: str, path: str) -> Iterator[Task]:
    for name, body in table(json_table(text), "scripts").items():
        yield Task("npm", name, " ".join(strings(body)), f'"{name}":')


def _deno(text: str, path: str) -> Iterator[Task]:
    for name, body in table(json_table(text), "tasks").items():
        yield Task("deno", name, " ".join(strings(table(body).get("command", body))), f'"{name}":')


def _composer(text: str, path: str) -> Iterator[Task]:
    for name, body in table(json_table(text), "scripts").items():
        lines = (re.sub(r"^@(?!php |composer |putenv )", "composer run ", line) for line in strings(body))
        yield Task("composer", name, "\n".join(lines), f'"{name}":', not name.startswith(("pre-", "post-")))


def _pyproject(text: str, path: str) -> Iterator[Task]:
    tools = table(as_pyproject(text, path), "tool")
    for runner, *keys in (("poe", "poe", "tasks"), ("pdm", "pdm", "scripts"), ("taskipy", "taskipy", "tasks")):
        tasks = table(tools, *keys)
        for name, value in tasks.items():
            parts = {key: part for key, part in table(value).items() if key not in ("help", "env", "args")} or value
            lines = (f"{runner} run {line}" if line in tasks and line != name else line for line in strings(parts))
            yield Task(runner, name, "\n".join(lines), name, not name.startswith("_"))
    for environment in table(tools, "hatch", "envs"):
        for name, value in table(tools, "hatch", "envs", environment, "scripts").items():
            full_name = name if environment == "default" else f"{environment}:{name}"
            yield Task("hatch", full_name, "\n".join(strings(value)), f"{name} =")
    tox = table(tools, "tox")
    yield from _tox_ini("".join(strings(tox.get("legacy_tox_ini"))), path)
    yield from _tox_table(tox)


def _tox_toml(text: str, path: str) -> Iterator[Task]:
    return _tox_table(structured.toml(text))


def _tox_table(settings: dict[str, object]) -> Iterator[Task]:
    if settings:
        yield Task("tox", ANY)
    for name in table(settings, "env"):
        yield Task("tox", name, tox_commands(table(settings, "env", name)), f"env.{name}]")


def _tox_ini(text: str, path: str) -> Iterator[Task]:
    for name, section in ini_sections(text).items():
        if name in ("tox", "testenv"):
            yield Task("tox", ANY)  # environments are also made up from factors
        elif name.startswith("testenv:"):
            yield Task("tox", name.removeprefix("testenv:"), section.get("commands", ""), f"[{name}]")


def _nox(text: str, path: str) -> Iterator[Task]:
    for session in re.split(r"(?m)^@(?:nox\.)?session\b", text)[1:]:
        if function := re.search(r"(?m)^def (\w+)", session):
            named = re.search(r"""\bname\s*=\s*['"](.+?)['"]""", session[: function.start()])
            body = re.sub(r"(?m)^pip install.*", "", nox_commands(session)) + "\nsession"
            yield Task("nox", named[1] if named else function[1], body, function[0])


def _rake(text: str, path: str) -> Iterator[Task]:
    yield Task("rake", ANY)  # libraries add tasks of their own
    text = re.sub(r"(?ms)^namespace\b.*?(?:^end|\Z)", "", text)
    makers = {"TestTask": ("test", "rails test"), "RSpec::Core::RakeTask": ("spec", "rspec")}
    for maker, (default, body) in (makers | {"RuboCop::RakeTask": ("rubocop", "rubocop")}).items():
        for name in re.findall(rf"""(?m)^[^#\n]*{maker}\.(?:new|create)[ (]*(?:[:'"]+([\w:]+))?""", text):
            yield Task("rake", name or default, body, maker)
    for line, name in re.findall(r"""(?m)^(task[ (]+[:'"]?(\w+))""", text):
        yield Task("rake", name, "ruby", line)


def _mise(text: str, path: str) -> Iterator[Task]:
    for name, value in table(structured.toml(text), "tasks").items():
        needs = [f"mise run {needed}" for needed in strings(table(value).get("depends"))]
        yield Task(
            "mise", name, "\n".join([*needs, *strings(table(value).get("run", "") if table(value) else value)]), name
        )


def _mise_file(text: str, path: str) -> Iterator[Task]:
    """Its path is its name, and `_default` stands for its folder."""
    name = re.sub(rf"^{MISE_FOLDER}|\.\w+$", "", path).removesuffix("/_default").replace("/", ":")
    listed = " ".join(re.findall(r"(?im)^# ?\[?mise\]? +depends *=(.*)", text))
    needs = [f"mise run {needed}" for needed in re.findall(r"[\"']([^\"']+)[\"']", listed)]
    yield Task("mise", name, "\n".join([*needs, text]))


def _script(text: str, path: str) -> Iterator[Task]:
    yield Task("script", path, text)


_READERS: dict[Format, Callable[[str, str], Iterator[Task]]] = {
    Format.MAKE: _make,
    Format.JUST: _just,
    Format.TASKFILE: _taskfile,
    Format.PACKAGE_JSON: _package_json,
    Format.DENO: _deno,
    Format.COMPOSER: _composer,
    Format.PYPROJECT: _pyproject,
    Format.HATCH: _pyproject,
    Format.PYTHON_INI: _tox_ini,
    Format.TOX_TOML: _tox_toml,
    Format.NOX: _nox,
    Format.RAKE: _rake,
    Format.MISE: _mise,
    Format.MISE_FILE: _mise_file,
    Format.SCRIPT: _script,
}
