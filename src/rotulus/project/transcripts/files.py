"""Quick file helpers for the readers, which look at thousands of files on every run and read few."""

import json
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from rotulus.core.io.text_files import to_text
from rotulus.core.values.errors import SourceError
from rotulus.core.values.time import Instant
from rotulus.project.transcripts.reader import Skipped, Transcript

HEAD_BYTES = 8192
DOCUMENT_BYTES_MAX = 512 * 2**20  # a file that can only be parsed whole


def whole(
    reader: str, path: Path, conversation: str = "", *, copy: bool = False, rewinds_in_place: bool = False
) -> list[Transcript]:
    """The file as one transcript; none if the agent has deleted it meanwhile."""
    try:
        status = path.stat()
    except OSError:
        return []
    stamp = f"{status.st_size}:{status.st_mtime_ns}"
    return [Transcript(reader, path, stamp, status.st_size, "", conversation, copy, rewinds_in_place)]


def modified(path: Path) -> Instant:
    return path.stat().st_mtime_ns // 1000


def head(path: Path | str, size: int = HEAD_BYTES) -> str:
    """The start of a file, good for recognising its format; empty if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            data = file.read(size)
    except OSError:
        return ""
    return to_text(data)


def json_head(path: Path) -> str:
    """The start of a file of JSON objects, whose first line may be damaged; empty for any other file."""
    start = head(path)
    return start if start.lstrip().startswith("{") or path.suffix.lower() == ".jsonl" else ""


def field(text: str, name: str) -> str:
    """The first string of this name in some JSON, which may be cut off."""
    found = re.search(rf'"{name}"\s*:\s*("(?:[^"\\]++|\\.)*+")', text)
    return _string(found[1]) if found else ""


@lru_cache(maxsize=1024)
def _string(literal: str) -> str:
    return str(parsed(literal) or "")


def text(path: Path) -> str:
    if path.stat().st_size > DOCUMENT_BYTES_MAX:
        raise SourceError(
            f"{path} is larger than {DOCUMENT_BYTES_MAX // 2**20} MiB, the limit for its format.",
            hint="Split it, or convert it to the plain JSONL format, which has no such limit.",
        )
    return to_text(path.read_bytes())


def document(path: Path, skipped: Skipped) -> Any:
    """The value of a JSON file, or None if it is broken or the agent is still writing it."""
    value = parsed(text(path))
    if value is None:
        skipped("broken JSON file")
    return value


def parsed(source: object) -> Any:
    """The value that some JSON holds, or None."""
    try:
        return json.loads(source, strict=False) if isinstance(source, str | bytes) else None
    except (ValueError, RecursionError):
        return None


def mapping(value: object) -> dict[str, Any]:
    """An object, or JSON that holds one; empty for anything else."""
    value = parsed(value) if isinstance(value, str | bytes) else value
    return value if isinstance(value, dict) else {}


def settings(path: Path) -> dict[str, Any]:
    """A small JSON object beside a transcript; empty if it is missing or broken."""
    try:
        return mapping(text(path))
    except (OSError, SourceError):
        return {}


def entries(folder: Path | str) -> list[os.DirEntry[str]]:
    """What a folder holds, by name; nothing if it cannot be listed."""
    try:
        with os.scandir(folder) as listing:
            return sorted(listing, key=lambda entry: entry.name)
    except OSError:
        return []


def walk(folder: Path | str, suffixes: tuple[str, ...] = ("",), seen: set[str] | None = None) -> Iterator[str]:
    """The regular files at any depth. A linked folder is followed once, so that a loop of links ends."""
    seen = set() if seen is None else seen
    for entry in entries(folder):
        try:
            is_file, is_folder = entry.is_file(), entry.is_dir()
        except OSError:
            continue
        if is_file and entry.name.lower().endswith(suffixes):
            yield entry.path
        elif is_folder and entry.name != ".git":
            if entry.is_symlink():
                target = os.path.realpath(entry.path)
                if target in seen or Path(os.path.realpath(folder)).is_relative_to(target):
                    continue
                seen.add(target)
            yield from walk(entry.path, suffixes, seen)
