"""Describing every agent's tool calls in one form, and trimming their output."""

import re
import shlex
from typing import Any

from rotulus.core.values.steps import Action, Call

OUTPUT_CHARS_MAX = 2000
COMMAND_CHARS_MAX = 10_000

_HEAD_CHARS = 600
_ERROR_CHARS = 500
_ERROR_LINE_CHARS = 250
_GAP = "[...]"
_ERROR_WORDS = ("error", "fail", "fatal", "panic", "exception", "not found", "denied", "cannot", "no such")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")

_NAMES = {
    Action.SHELL: "bash shell powershell execcommand shellcommand localshell containerexec runshellcommand "
    "runterminalcmd runterminalcommand runterminalcommandv2 executecommand runcommand runcommands runinterminal",
    Action.EDIT: "edit multiedit write notebookedit applypatch patch replace writefile editfile editfilev2 create "
    "strreplace searchreplace strreplaceeditor writetofile replaceinfile editor delete deletefile codeaction",
    Action.READ: "read readfile readfilev2 readfiles readmanyfiles view viewfile viewimage grep rg glob ls list "
    "listdir listdirectory listfiles searchfiles searchfilecontent grepsearch codebasesearch searchcodebase "
    "semanticsearch filesearch globfilesearch ripgreprawsearch notebookread",
}
_ACTIONS = {name: action for action, names in _NAMES.items() for name in names.split()}
_COMMAND_KEYS = ("command", "cmd", "commands", "command_line")
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file", "relativeWorkspacePath")
_PATH_LIST_KEYS = ("paths", "files", "file_paths")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_REPORT = re.compile(
    r"(?:(?:Chunk ID|Command|Wall time|Exit code|Process \w+ with|Original token count|Total output lines)\b.*\n)+"
    r"Output:\n?"
)
_EXIT_CODE = re.compile(r"(?:Exit code:?|Process exited with code) (-?\d+)")
_LAST_EXIT_CODE = re.compile(r"(?:^Exit Code:|<exited with exit code|completed with exit code) (-?\d+)", re.MULTILINE)
_SHELL_FLAGS = ("-c", "-lc", "-Command", "/c")


def describe(tool: str, arguments: Any) -> Call:
    """A call, from its tool's name and its arguments: an object, or the text of a patch."""
    action = _ACTIONS.get(tool.lower().replace("_", "").replace(".", ""), Action.OTHER)
    if not isinstance(arguments, dict):
        arguments = {"command" if action is Action.SHELL else "input": arguments}
    if action is Action.SHELL:
        command = next((_command_line(key, arguments[key]) for key in _COMMAND_KEYS if arguments.get(key)), "")
        if command.startswith("apply_patch"):
            return Call(Action.EDIT, tool, paths=_patched(command))
        return Call(action, tool, _start(command.strip(), COMMAND_CHARS_MAX))
    if action is Action.OTHER:
        return Call(action, tool)
    for key in _PATH_LIST_KEYS:
        if isinstance(listed := arguments.get(key), list):
            paths = (one.get("path") if isinstance(one, dict) else one for one in listed)
            return Call(action, tool, "", tuple(path for path in paths if isinstance(path, str)))
    for key in _PATH_KEYS:
        if (path := arguments.get(key)) and isinstance(path, str):
            return Call(action, tool, "", (path,))
    patch = arguments.get("input") or arguments.get("patchText") or arguments.get("patch")
    return Call(action, tool, paths=_patched(patch) if isinstance(patch, str) else ())


def _patched(patch: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path.strip() for path in _PATCHED.findall(patch)))


def _command_line(key: str, value: object) -> str:
    if isinstance(value, dict):  # a program and its arguments
        return f"{value.get('command', '')} {shlex.join(map(str, value.get('args') or ()))}".strip()
    if not isinstance(value, list):
        return value if isinstance(value, str) else ""
    if key == "commands":
        return "\n".join(_command_line("command", command) for command in value)
    words = [str(word) for word in value]
    return words[-1] if len(words) >= 3 and words[-2] in _SHELL_FLAGS else shlex.join(words)


def outcome(output: str) -> tuple[str, bool | None]:
    """A command's output without the report that agents put around it, and whether that reports a failure."""
    report = _REPORT.match(output)
    if report:
        code = _EXIT_CODE.search(report[0])
        return output[report.end() :], code[1] != "0" if code else None
    code = _EXIT_CODE.match(output) or _LAST_EXIT_CODE.search(output[-300:])
    return output, code[1] != "0" if code else None


def trim_output(output: str) -> str:
    """The start and end of an output, and error lines from between them. No word is cut, so no secret is."""
    if "\x1b" in output:
        output = _COLOUR.sub("", output)
    if "\r" in output:
        output = output.replace("\r\n", "\n").replace("\r", "\n")
    output = output.strip()
    if len(output) <= OUTPUT_CHARS_MAX:
        return output
    head = _start(output, _HEAD_CHARS)
    tail = _end(output, OUTPUT_CHARS_MAX - _HEAD_CHARS - _ERROR_CHARS - 2 * len(_GAP) - 4)
    errors = _error_lines(output[len(head) : len(output) - len(tail)])
    return "\n".join(filter(None, (head, _GAP, errors, errors and _GAP, tail)))


def _start(text: str, size: int) -> str:
    """Whole lines if one fits, or else whole words."""
    if len(text) <= size:
        return text
    cut = text.rfind("\n", 0, size)
    return text[: cut if cut > 0 else max(text.rfind(" ", 0, size), 0)]


def _end(text: str, size: int) -> str:
    """Whole lines only: the end of a line could be a secret without the name that gives it away."""
    cut = text.find("\n", len(text) - size)
    if cut >= 0:
        return text[cut + 1 :]
    cut = text.rfind("\n")
    return _start(text[cut + 1 :], size) if cut > _HEAD_CHARS else ""


def _error_lines(text: str) -> str:
    lower = text.encode("ascii", "replace").lower()  # one byte a character, so that positions agree
    lines: dict[int, str] = {}
    room = _ERROR_CHARS
    for word in _ERROR_WORDS:
        found = lower.find(word.encode())
        while found >= 0:
            start, end = text.rfind("\n", 0, found) + 1, text.find("\n", found)
            end = len(text) if end < 0 else end
            if start and start not in lines:
                line = _start(text[start:end], _ERROR_LINE_CHARS)
                if len(line) >= room:
                    break
                lines[start] = line
                room -= len(line) + 1
            found = lower.find(word.encode(), end)
    return "\n".join(lines[start] for start in sorted(lines))
