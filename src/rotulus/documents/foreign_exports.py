"""Reading Supermemory's and mem0's exports: JSON or JSON Lines, paged or joined, compressed or not."""

import gzip
import io
import itertools
import json
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from rotulus.core.io import decompress
from rotulus.core.io.text_files import to_text
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.time import Instant, is_instant, parse_instant

EXPORT_BYTES_MAX = 1 << 30  # unpacked
SUPERMEMORY, MEM0 = "Supermemory", "mem0"
_HEAD_BYTES = 1 << 16
_LISTS = ("documents", "memories", "memoryEntries", "results", "data")
_THEIRS = re.compile(
    r'"(?:memory|memories|memoryEntries|documents|results|containerTags|customId|user_id|created_at)"\s*:'
)
_SCOPES = ("user_id", "agent_id", "app_id", "run_id")
_SPACE = re.compile(r"\s*")


class Item(NamedTuple):
    system: str
    is_document: bool
    id: str
    text: str
    owners: tuple[str, ...]  # container tags, or the user
    at: Instant | None
    metadata: Mapping[str, Any]
    is_gone: bool = False  # forgotten, deleted or replaced there
    ref: str = ""
    title: str = ""
    url: str = ""
    static: bool | None = None
    expires: Instant | None = None
    sources: tuple[str, ...] = ()  # the ids of a memory's documents


def read(path: Path) -> list[Item] | None:
    """None if it is no such export."""
    try:
        with _opened(path) as file:
            head = to_text(file.read(_HEAD_BYTES)).lstrip()
    except InvalidInput:
        return None
    if (
        not head.startswith(("{", "["))
        or re.match(r'\{[^{\n]*"format"\s*:\s*"rotulus', head)
        or not _THEIRS.search(head)
    ):
        return None
    with _opened(path) as file:  # it is measured before any of it is kept
        pieces = itertools.accumulate(map(len, iter(lambda: file.read(_HEAD_BYTES), b"")))
        if any(size > EXPORT_BYTES_MAX for size in pieces):
            hint = "Import it a page at a time."
            raise InvalidInput(f"{path} has more than {EXPORT_BYTES_MAX >> 20} MiB.", hint=hint)
    with _opened(path) as file:
        text = to_text(file.read())
    try:
        return [item for value in _values(text) for item in _items(value, ())]
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{path} is not JSON: {error}.", hint="Nothing was imported. Export it again.") from None


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            mark, size = file.peek(4)[:4], path.stat().st_size
            if mark == b"PK\x03\x04":
                yield decompress.bounded(_memories_in(zipfile.ZipFile(file)), size)
            else:
                yield decompress.bounded(gzip.GzipFile(fileobj=file), size) if mark[:2] == b"\x1f\x8b" else file
    except decompress.TooLarge:
        raise InvalidInput(f"{path} unpacks to {decompress.BEYOND}.", hint=decompress.BY_HAND) from None
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise InvalidInput(f"{path} cannot be read: {error}.", hint="Nothing was imported. Export it again.") from None


def _memories_in(archive: zipfile.ZipFile) -> IO[bytes]:
    """Of OpenMemory's backup. Only these two methods are unpacked a piece at a time."""
    for member in archive.infolist():
        is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if member.filename.rpartition("/")[2] == "memories.json" and is_plain:
            return archive.open(member)
    return io.BytesIO()


def _values(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        yield value


def _items(value: Any, owners: tuple[str, ...], source: str = "") -> Iterator[Item]:
    if isinstance(value, list):
        yield from (item for one in value for item in _items(one, owners, source))
    if not isinstance(value, dict):
        return
    owners, lists = (
        _owners(value) or owners,
        [value[name] for name in _LISTS if isinstance(value.get(name), list | dict)],
    )
    is_memory = "memory" in value
    if not is_memory and value.keys() & {"customId", "containerTags", "status", "system", "title"} and "id" in value:
        source = _text(value, "id")
        yield _document(value, owners)
    elif is_memory or (isinstance(value.get("content"), str) and not lists):
        yield _memory(value, owners, source)
    yield from _items(lists, owners, source)


def _owners(value: dict[str, Any]) -> tuple[str, ...]:
    if isinstance(tags := value.get("containerTags"), list) and tags:
        return tuple(dict.fromkeys(map(str, tags)))
    named = _text(value, "containerTag", "spaceContainerTag", "namespace") or _text(_within(value, "user"), "user_id")
    # In OpenMemory's backup a memory's user_id is a row's key, and the user is named above it.
    named = named or ("" if "category_ids" in value else _text(value, *_SCOPES))
    return (named,) if named else ()


def _document(value: dict[str, Any], owners: tuple[str, ...]) -> Item:
    at = _time(value, "documentDate", "createdAt") or _time(_within(value, "system"), "createdAt")
    rest = (_text(value, "id"), _text(value, "content", "raw"), owners, at, _within(value, "metadata"))
    return Item(
        SUPERMEMORY, True, *rest, ref=_text(value, "customId"), title=_text(value, "title"), url=_text(value, "url")
    )


def _memory(value: dict[str, Any], owners: tuple[str, ...], source: str) -> Item:
    system = SUPERMEMORY if source or value.keys() & {"isLatest", "isForgotten", "createdAt", "containerTags"} else MEM0
    metadata = {name: _text(value, name) for name in _SCOPES[1:] if _text(value, name)} | _within(value, "metadata")
    if isinstance(categories := value.get("categories"), list) and categories:
        metadata = {"categories": categories} | metadata
    listed = value.get("documentIds")
    return Item(
        system,
        False,
        _text(value, "id"),
        _text(value, "memory", "content"),
        owners,
        _time(value, "updated_at", "created_at", "createdAt") or _time(_within(value, "system"), "createdAt"),
        metadata,
        is_gone=value.get("isForgotten") is True or value.get("isLatest") is False or value.get("state") == "deleted",
        static=static if isinstance(static := value.get("isStatic"), bool) else None,
        expires=_time(value, "forgetAfter", "expiration_date"),
        sources=(source,) if source else tuple(map(str, listed)) if isinstance(listed, list) else (),
    )


def _text(value: Mapping[str, Any], *names: str) -> str:
    """mem0's structured export writes a missing value as the word None."""
    given = (value.get(name) for name in names)
    return next((str(one) for one in given if isinstance(one, str | int) and one not in ("", "None")), "")


def _within(value: Mapping[str, Any], name: str) -> dict[str, Any]:
    return inner if isinstance(inner := value.get(name), dict) else {}


def _time(value: Mapping[str, Any], *names: str) -> Instant | None:
    with suppress(InvalidInput):
        if is_instant(at := parse_instant(_text(value, *names))):
            return at
    return None
