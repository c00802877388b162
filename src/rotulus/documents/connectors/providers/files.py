"""Choosing which of a source's files become documents."""

from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from rotulus.core.values.documents import FILE_BYTES_MAX, Unreadable
from rotulus.documents.connectors.providers import Option, Source
from rotulus.documents.formats import detect

OPTIONS = {
    "include": Option("Patterns of the files to take, as in *.md,docs/. Default: every format that needs no model"),
    "exclude": Option("Patterns of the files to leave"),
}
_TEXT_ENDINGS = ("", ".txt", ".text", ".rst", ".adoc", ".org", ".tex")
_NOT_WRITTEN = ("node_modules", "__pycache__", "site-packages", "package-lock.json", "pnpm-lock.yaml")


class Choice:
    def __init__(self, source: Source) -> None:
        self._include, self._exclude = source.listed("include"), source.listed("exclude")

    def leaves(self, path: str) -> bool:
        """A folder too. Hidden ones, an editor's lock files and installed packages are always left."""
        parts = path.split("/")
        return any(p.startswith((".", "~$")) or p in _NOT_WRITTEN for p in parts) or _matches(path, self._exclude)

    def takes(self, path: str) -> bool:
        return not self.leaves(path) and (_matches(path, self._include) if self._include else is_readable(path))


def is_readable(name: str) -> bool:
    ending = PurePosixPath(name).suffix.lower()
    return ending in _TEXT_ENDINGS or ending[1:] in detect.ENDINGS


def require_size(size: int) -> None:
    if size > FILE_BYTES_MAX:
        raise Unreadable(f"It has more than {FILE_BYTES_MAX:,} bytes.", hint="Split it, or exclude it.")


def _matches(path: str, patterns: list[str]) -> bool:
    """A pattern stands for a path from the top, with all under it; or, with no slash inside, for any part of one."""
    for pattern in (one.removeprefix("./").rstrip("/") for one in patterns):
        if "/" not in pattern and any(fnmatchcase(part, pattern) for part in path.split("/")):
            return True
        forms = {pattern.lstrip("/"), pattern.lstrip("/").replace("**/", "")}
        if any(fnmatchcase(path, form) or fnmatchcase(path, f"{form}/*") for form in forms):
            return True
    return False
