"""The log file of the hooks and the worker, which have no terminal. It holds no remembered text."""

import os
import time

LOG_FILE = "rotulus.log"
LOG_BYTES_MAX = 1 << 20
OUT_OF_TIME = "It gave up"  # how the line of a hook that missed its deadline starts
_LINE_CHARS_MAX = 1000


def write(home: "str | os.PathLike[str]", who: str, message: str) -> bool:
    """Append a line, and return whether that worked. It never creates the home folder."""
    path = os.path.join(home, LOG_FILE)
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {who}: {' '.join(message.split())}"
    try:
        if os.path.isfile(path) and os.path.getsize(path) > LOG_BYTES_MAX:
            os.replace(path, f"{path}.1")
        with open(os.open(path, os.O_CREAT | os.O_APPEND | os.O_WRONLY, 0o600), "ab") as file:
            file.write(f"{line[:_LINE_CHARS_MAX]}\n".encode(errors="replace"))
    except OSError:
        return False
    return True


def lines(home: "os.PathLike[str]") -> list[str]:
    try:
        with open(os.path.join(home, LOG_FILE), encoding="utf-8", errors="replace") as file:
            return file.read().splitlines()
    except OSError:
        return []


def cause(error: BaseException) -> str:
    """Describe an error for the log.

    An unexpected one gives only its type and place: its message may hold user text.
    """
    from rotulus.core.values.errors import RotulusError

    if isinstance(error, RotulusError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}." if error.filename else f"{error.strerror}."
    trace, place = error.__traceback__, ""
    while trace:
        place = f" in {os.path.basename(trace.tb_frame.f_code.co_filename)}, line {trace.tb_lineno}"
        trace = trace.tb_next
    return f"{type(error).__name__}{place}."
