"""Telling a library's dotted name, such as `os.path`, from a host."""

import importlib
import re
import sys
import sysconfig
import warnings
from importlib.util import find_spec

_DOTTED = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z]\w*)+", re.A)
# Importing these prints, or opens a window or a browser.
_NEVER_IMPORTED = frozenset({"antigravity", "this", "idlelib", "turtledemo", "test"})
# The usual roots in JavaScript, Go, Java, C# and Ruby.
STANDARD_ROOTS = frozenset(
    {"console", "process", "window", "document", "navigator", "fs", "path", "util", "crypto", "JSON", "Math", "Object"}
    | {"Array", "Promise", "Date", "Number", "String", "Intl", "fmt", "errors", "context", "strings", "strconv", "os"}
    | {"time", "sync", "io", "ioutil", "log", "slog", "http", "filepath", "json", "reflect", "java", "javax", "System"}
    | {"Thread", "Optional", "Console", "DateTime", "Task", "Time", "File", "Kernel"}
)
# Beside these, any part of two letters may be a country's.
_HOST_PART = re.compile(
    r"[a-z]{2}|com|net|org|edu|gov|mil|int|info|biz|app|dev|cloud|site|online|tech|xyz|shop|store|team|tools|services"
    r"|systems|network|company|email|example|test|invalid|local|localhost|localdomain|internal|intranet|private|corp"
    r"|lan|home|office|svc|cluster|default|service|consul|prod|production|stage|staging|sandbox|primary|replica|host"
    r"|server",
    re.I,
)


def split(token: str) -> tuple[str, list[str]] | None:
    """The root and the members of a dotted name in which no member is usual in a host's name."""
    root, *members = token.split(".")
    if not _DOTTED.fullmatch(token) or any(map(_HOST_PART.fullmatch, members)):
        return None
    return root, members


def is_in_python(token: str) -> bool:
    """Whether Python's standard library has this very name."""
    root, *members = token.split(".")
    if not _DOTTED.fullmatch(token) or root not in sys.stdlib_module_names or root in _NEVER_IMPORTED:
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            origin = (spec.origin if (spec := find_spec(root)) else None) or ""
            if origin not in ("built-in", "frozen") and not origin.startswith(sysconfig.get_path("stdlib")):
                return False  # a file in the working folder has that name, and must not be run
            found = importlib.import_module(root)
            for member in members:
                if not hasattr(found, member) and hasattr(found, "__path__"):
                    importlib.import_module(f"{found.__name__}.{member}")
                found = getattr(found, member)
    except (ImportError, AttributeError, ValueError):
        return False
    return True


def import_of(root: str) -> str:
    """A pattern for a line of code that imports this library."""
    name = re.escape(root)
    return rf"^[ \t]*(?:from {name}[ .]|import (?:\* as |[\w.]+ as )?{name}\b|(?:const|let|var) {name} = require\()"
