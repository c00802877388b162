"""What a tool call is about to do: the programs that it runs, and the files that it changes or reads."""

import os

from rotulus.project.guards import shell
from rotulus.project.guards.invocations import Invocation, program_name

_NESTING_MAX = 8
_GUESSES_MAX = 12
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "!", "{")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell", "cmd")
# Programs that run the rest of their arguments, each with its options that take a value.
_WRAPPERS = {
    "sudo": ("-u", "-g"),
    "doas": ("-u",),
    "env": ("-u", "-C"),
    "timeout": ("-s", "-k"),
    "nice": ("-n",),
    "xargs": ("-n", "-I", "-P", "-L", "-d"),
    "watch": ("-n",),
    **dict.fromkeys(("command", "exec", "time", "nohup", "stdbuf", "setsid", "caffeinate"), ()),
}
# The same for those that run a program of the project's own environment.
_RUNNERS = (
    *("npx", "bunx", "uvx", "pnpx", "python -m", "bundle exec", "npm exec", "bun x"),
    *("uv run", "poetry run", "pipenv run", "pdm run", "hatch run", "pipx run"),
    *("pnpm exec", "pnpm dlx", "pnpm", "yarn exec", "yarn dlx", "yarn"),
)
_RUNNER_OPTIONS = ("--with", "--project", "--python", "--package", "-p", "--from", "--group", "--extra", "--filter")
_INTERPRETERS = ("python", "node", "ruby", "perl", "source", ".")
_CHANGE_ALL = (
    *("rm", "rmdir", "unlink", "mv", "touch", "truncate", "tee", "chmod", "chown", "shred", "patch"),
    *("git rm", "git mv", "git restore", "git checkout", "Remove-Item", "Set-Content", "Add-Content", "del"),
)
_CHANGE_LAST = ("cp", "install", "ln", "rsync")
_REMOVE = ("rm", "git rm", "mv", "git mv", "Remove-Item")
_READ_ALL = (
    *("cat", "head", "tail", "less", "more", "nl", "bat", "source", ".", "cp", "diff", "xxd", "base64", "sort"),
    *("cut", "strings", "type", "Get-Content"),
)
_READ_AFTER_SCRIPT = ("grep", "rg", "sed", "awk", "jq")
# Their words are text, files or subcommands of their own.
_RUN_NOTHING = (
    *("echo", "printf", "man", "which", "command", "ls", "ag", "ack", "git", "gh", "uv", "for", "Write-Host"),
    *(*_CHANGE_ALL, *_CHANGE_LAST, *_READ_ALL, *_READ_AFTER_SCRIPT),
)


class Attempt:
    def __init__(self, folder: str, command: str, changed: tuple[str, ...] = (), read: tuple[str, ...] = ()) -> None:
        self._folder, self._branch = folder, ""  # as the command line leaves them, so far
        self._variables = {"HOME": os.path.expanduser("~")}
        self.invocations: list[Invocation] = []
        self.guesses: list[Invocation] = []  # what a program that is not known may be about to run
        self.changed = [self._absolute(path) for path in changed]
        self.read = [self._absolute(path) for path in read]
        self.removed: list[str] = []  # with all that is below them
        self._add_line(command, 0)

    def _add_line(self, line: str, depth: int) -> None:
        for command in shell.split(line):
            self.changed += self._files(command.written)
            self.read += self._files(command.read)
            self._add([self._expanded(word) for word in command.words], command.input, depth, False)

    def _add(self, words: list[str], given: str, depth: int, through_runner: bool) -> None:
        """`given` is its standard input, where the line spells that out."""
        while words and (words[0] in (*_KEYWORDS, "export") or _is_assignment(words[0])):
            name, equals, value = words[0].partition("=")
            self._variables |= {name: value} if equals else {}
            words = words[1:]
        if not words or depth > _NESTING_MAX:
            return
        invocation = Invocation(words, through_runner=through_runner)
        self.invocations.append(invocation)
        self._follow(invocation)
        self._add_files(invocation)
        if script := _script(invocation.program, words, given):
            self._add_line(script, depth + 1)
        elif inner := _wrapped(invocation.program, words):
            self._add(inner, given, depth + 1, through_runner)
        elif inner := _run_by_runner(invocation.program, words):
            self._add(inner, given, depth + 1, True)
        elif invocation.program not in _RUN_NOTHING:
            self._add_guesses(words)

    def _add_guesses(self, words: list[str]) -> None:
        """Any other program may run the rest of its words, as `direnv exec . git push` does."""
        for start in range(1, min(len(words) - 1, _GUESSES_MAX)):
            if not words[start].startswith("-"):
                guess = Invocation(words[start:], through_runner=True)
                self.guesses.append(guess)
                if guess.program == "git":
                    self._follow(guess)

    def _follow(self, invocation: Invocation) -> None:
        """Keep track of the folder and the branch."""
        name, operands = invocation.name, invocation.operands
        if name in ("cd", "pushd", "Set-Location") and operands:
            self._folder = self._absolute(operands[0])
        elif name in ("git checkout", "git switch") and len(operands) > 1:
            is_new = bool(invocation.options & {"-b", "-B", "-c", "-C"})
            if is_new or name == "git switch" or not os.path.exists(self._absolute(operands[-1])):
                self._branch = operands[1]
        elif name in ("git push", "git commit"):
            invocation.name_branches(self._branch or _current_branch(self._absolute(invocation.folder_change)))

    def _add_files(self, invocation: Invocation) -> None:
        name, options = invocation.name, invocation.options
        operands = invocation.operands[invocation.program == "git" :]
        operands = [os.path.join(invocation.folder_change, operand) for operand in operands]
        if name in _CHANGE_ALL:
            self.changed += self._files(operands)
        if name in (*_CHANGE_LAST, "mv") and len(operands) > 1:
            into = [os.path.join(operands[-1], os.path.basename(source)) for source in operands[:-1]]
            self.changed += self._files(into if os.path.isdir(self._absolute(operands[-1])) else operands[-1:])
        if name in _REMOVE:
            self.removed += self._files(operands[:-1] if name.endswith("mv") else operands)
        if name in ("sed", "perl") and options & {"-i", "--in-place"}:
            self.changed += self._files(operands[1:])
        if name == "dd":
            self.changed += self._files([word[3:] for word in operands if word.startswith("of=")])
        if name in _READ_ALL or name in _READ_AFTER_SCRIPT:
            self.read += self._files(operands[:-1] if name == "cp" else operands[name in _READ_AFTER_SCRIPT :])

    def _files(self, words: list[str]) -> list[str]:
        paths = [self._absolute(self._expanded(word)) for word in words if word]
        for path in [path for path in paths if "*" in path or "?" in path]:
            from glob import glob

            paths += glob(path)
        return paths

    def _absolute(self, path: str) -> str:
        return os.path.abspath(os.path.join(self._folder, os.path.expanduser(path.replace("\\", "/"))))

    def _expanded(self, word: str) -> str:
        if "$" not in word:
            return word
        known = self._variables | {"PWD": self._folder}
        for name in sorted(known, key=len, reverse=True):
            word = word.replace(f"${{{name}}}", known[name]).replace(f"${name}", known[name])
        return word


def _is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].isidentifier()


def _script(program: str, words: list[str], given: str) -> str:
    """The command line that a shell is given to run."""
    if program == "eval":
        return " ".join(words[1:])
    if program not in _SHELLS:
        return ""
    for place, word in enumerate(words[1:-1], 1):
        if word.lower() in ("-command", "/c"):
            return " ".join(words[place + 1 :])
        if word.startswith("-") and word[1:].isalpha() and word[1:].islower() and "c" in word:
            return words[place + 1]
    return given


def _wrapped(program: str, words: list[str]) -> list[str]:
    """The command that this one runs as it is: after `sudo`, `find -exec`, or as an interpreter's script."""
    if program == "find":
        return next((words[place + 1 :] for place, word in enumerate(words) if word in ("-exec", "-execdir")), [])
    if program == "command" and words[1:2] in (["-v"], ["-V"]):
        return []
    if program in _WRAPPERS:
        return _after_options(words[1:], _WRAPPERS[program])[program == "timeout" :]
    if program in (*_SHELLS, *_INTERPRETERS) and not {"-m", "-c", "-e", "-n"}.intersection(words[1:2]):
        return _after_options(words[1:], ())
    return []


def _run_by_runner(program: str, words: list[str]) -> list[str]:
    for runner in map(str.split, _RUNNERS):
        if [program, *words[1 : len(runner)]] == runner:
            inner = _after_options(words[len(runner) :], _RUNNER_OPTIONS)
            return inner if inner and program_name(inner[0]) not in _CHANGE_ALL + _CHANGE_LAST else []
    return []


def _after_options(words: list[str], with_value: tuple[str, ...]) -> list[str]:
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in with_value else 1 :]
    return words


def _current_branch(folder: str) -> str:
    """From git's files, because starting git is too slow for a hook."""
    while not os.path.exists(git := os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return ""
        folder = os.path.dirname(folder)
    if os.path.isfile(git):
        git = os.path.join(folder, _first_line(git).removeprefix("gitdir: "))
    branch = _first_line(os.path.join(git, "HEAD")).removeprefix("ref: refs/heads/")
    if branch != ".invalid":  # what HEAD says where the references are in a reftable
        return branch
    from pathlib import Path

    from rotulus.core.io import git as git_program

    return "".join(git_program.lines(Path(folder), "branch", "--show-current"))


def _first_line(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline()).strip()
    except OSError:
        return ""
