"""Finding the lines of a command's output that tell what went wrong."""

import re

ERROR_LINES_MAX = 2  # are stored
COMPARED_LINES_MAX = 3  # of a new error
ERROR_LINE_CHARS_MAX = 160
_OUTPUT_CHARS_READ = 20_000
# Output that shows a failure when the exit code cannot, because the command's output was piped into another.
_SHOWS_FAILURE = (
    r"(?im)^\W{0,3}(?:\S+: )?(?:error|fatal|panic)\b ?[:\[]|^FAIL|command not found|^npm (?:ERR!|error)|^Traceback"
    r"|\b[1-9]\d* (?:errors?|failed|fail)\b|No module named|\*\*\* .*Error|ELIFECYCLE"
)
_NAMES_A_CAUSE = (
    r"(?i)(?:error|exception|fatal|panic)\b[^:\n]{0,24}:\s*\S|not found|no such|cannot |can't |unable to|denied"
    r"|not permitted|unrecognized|unknown |invalid|missing|refused|timed out|required|\bSIG[A-Z]{3,4}\b|^[×✖✗⨯] "
)
_SAYS_IT_FAILED = r"(?i)\b(?:errors?|fail\w*|abort\w*)\b"
# These lines come with every failure, whatever its cause.
_GENERIC = (
    r"(?i)^\W*(?:exit (?:code|status):? *\d|\[\.\.\.\]|\$ |> |traceback|at \S|ok\b)"
    r"|\(pass\)|✓|✔|\bPASS(?:ED)?\b|ELIFECYCLE"
    r"|script \S+ exited with|command failed with exit|^\W*(?:found )?\d+ (?:errors?|fail)|\b\d+ +[|│]"
    r"|^(?:\S+ ){0,5}exited (?:with code )?\(?\d|\bwarn(?:ing)?\b|expect\(received\)|expected values to be"
)


def shows_failure(output: str) -> bool:
    return bool(re.search(_SHOWS_FAILURE, output))


def telling_lines(output: str, limit: int = ERROR_LINES_MAX) -> list[str]:
    """Lines that name a cause, or else lines that say that something failed, or else the last line."""
    half = _OUTPUT_CHARS_READ // 2
    output = output if len(output) <= _OUTPUT_CHARS_READ else f"{output[:half]}\n{output[-half:]}"
    lines = dict.fromkeys(" ".join(line[: 2 * ERROR_LINE_CHARS_MAX].split()) for line in output.splitlines())
    specific = [line for line in lines if len(line) > 8 and not re.search(_GENERIC, line)]
    found = [line for line in specific if re.search(_NAMES_A_CAUSE, line)]
    found = found or [line for line in specific if re.search(_SAYS_IT_FAILED, line)] or specific[-1:]
    return [_shortened(line) for line in found[:limit]]


def _shortened(line: str) -> str:
    return line if len(line) <= ERROR_LINE_CHARS_MAX else line[:ERROR_LINE_CHARS_MAX].rpartition(" ")[0] + "…"
