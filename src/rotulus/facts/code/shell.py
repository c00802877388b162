"""Which programs a line of shell runs. Nothing is ever executed."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

LINE_CHARS_MAX = 4000
_SHELLS_IN_SHELLS_MAX = 5

_EXPANSION = r"\$?\{\{.{0,300}?\}\}|\$\{[^{}]*\}|\$\([\w.-]+\)"
_TOKEN = re.compile(rf"""(?:"[^"]*"|'[^']*'|{_EXPANSION}|\d?>&\d|[^\s;&|()`])+|[;&|()`]""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_VARIABLE = re.compile(r"\$?[{(]*\s*(?:env)?\.?(\w+?)(?:_?(?:BIN|CMD|EXE|PATH))?\s*[})]*")
_PREFIX = re.compile(rf"^(?:{_EXPANSION})(?=\w)")
_PYTHON = re.compile(r"(python|pypy|py)[\d.]*")
_KEYWORDS = frozenset({"if", "then", "else", "elif", "do", "while", "until", "!", "{", "}"})
# Each of these runs the command that follows it.
_LAUNCHERS = frozenset(
    {
        *("sudo", "time", "env", "exec", "xargs", "xvfb-run", "cross-env", "dotenv", "npx", "pnpx", "bunx", "uvx"),
        *("c8", "nyc", "php", "corepack", "uv run", "uv tool", "poetry run", "pipenv run", "rye run", "pipx run"),
        *("pnpm exec", "pnpm dlx", "npm exec", "yarn exec", "yarn dlx", "bun x", "bundle exec", "composer exec"),
        *("coverage run", "go tool", "mise exec", "conda run"),
    }
)
_VALUED_OPTIONS = frozenset(
    {
        *(
            "--with",
            "--group",
            "--only-group",
            "--extra",
            "--python",
            "--from",
            "--package",
            "--project",
            "--directory",
        ),
        *(
            "--env-file",
            "--source",
            "--rcfile",
            "--with-requirements",
            "--resolution",
            "-p",
            "-e",
            "-n",
            "-d",
            "-W",
            "-X",
        ),
    }
)
_SHELLS = frozenset({"sh", "bash", "zsh", "concurrently"})


class Invocation(NamedTuple):
    program: str  # its bare name, in lower case
    args: tuple[str, ...]
    path: str = ""  # the program as written
    launchers: tuple[str, ...] = ()  # what started it: ("uv",) for `uv run pytest`

    @property
    def operands(self) -> list[str]:
        return [arg for arg in self.args if not arg.startswith(("-", "+"))]


def invocations(script: str) -> list[Invocation]:
    """Every program that a script runs, in order, from under `uv run`, `npx` and their like."""
    return [found for line in script.replace("\\\n", " ").split("\n") for found in _line(line.strip())]


@lru_cache(maxsize=1 << 15)
def _line(line: str, depth: int = 0) -> tuple[Invocation, ...]:
    found: list[Invocation] = []
    words: list[str] = []
    for token in _TOKEN.findall(line[:LINE_CHARS_MAX].lstrip("@+-")):
        if token.startswith("#"):
            break
        if token in ";&|()`":
            found += _unwrapped(words, depth)
            words = []
        else:
            words.append(token[1:-1] if token[0] in "\"'" and token[-1] == token[0] else token)
    return (*found, *_unwrapped(words, depth))


def _unwrapped(words: list[str], depth: int) -> Iterator[Invocation]:
    launchers: list[str] = []
    while words := _without_preamble(words):
        program = _program(words[0])
        if " ".join([program, *words[1:2]]) in _LAUNCHERS and len(words) > 2:
            words = _after_options(words[3:] if words[1:3] == ["tool", "run"] else words[2:])
        elif program in _LAUNCHERS or (program == "python" and "-m" in words[1:5]):
            words = _after_options(words[1:])
        elif program == "go" and words[1:2] == ["run"] and re.match(r"[\w-]+\.\w+/", "".join(words[2:3])):
            words = words[2:]
        elif program in _SHELLS and words[1:] and depth < _SHELLS_IN_SHELLS_MAX:
            scripts = [word for word in words[1:] if not word.startswith("-")]
            for script in scripts if program == "concurrently" else [" ".join(scripts)]:
                yield from _line(re.sub(r"^(npm|pnpm|yarn|bun):", r"\1 run ", script), depth + 1)
            return
        else:
            yield Invocation(program, tuple(words[1:]), words[0], tuple(launchers))
            return
        launchers.append(program)


def _without_preamble(words: list[str]) -> list[str]:
    start = 0
    while start < len(words) and (words[start] in _KEYWORDS or _ASSIGNMENT.match(words[start])):
        start += 1
    return words[start:]


def _after_options(words: list[str]) -> list[str]:
    start = 0
    while start < len(words) and words[start].startswith("-"):
        start += 2 if words[start] in _VALUED_OPTIONS else 1
    return words[start:]


def _program(word: str) -> str:
    """`$(VENV)/bin/pytest`, `${PREFIX}pytest` and `$(PYTEST)` all stand for pytest."""
    word = re.sub(r"(?<=\w)@[^/]*$", "", word.replace("\\", "/"))
    name = _PREFIX.sub("", re.sub(r"/v\d+$", "", word).rpartition("/")[2])
    if name[:1] in ("$", "{") and (variable := _VARIABLE.fullmatch(name)):
        name = variable[1].replace("_", "-")
    name = re.sub(r"\.(exe|cmd|bat|phar)$", "", name.lower())
    return "python" if _PYTHON.fullmatch(name) else name
