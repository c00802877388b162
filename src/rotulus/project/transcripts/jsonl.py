"""JSON Lines by stream, in bounded memory, from where the last run stopped."""

import codecs
import io
import itertools
import json
import os
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

from rotulus.core.io import decompress
from rotulus.project.transcripts.reader import Skipped

LINE_BYTES_MAX = 64 * 2**20
STRING_BYTES_MAX = 2**20  # of a longer string, such as an image or a huge output, the two ends are parsed
UNPACKED_BYTES_MAX = 4 * 2**30

Record = dict[str, Any]

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_BROKEN_OPENING_LINES = 10
_BUFFER_BYTES = 2**18
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
# Ends where no escape and no UTF-8 character is cut.
_SAFE_CUT = re.compile(rb"[^\\](?=\\)|[^\\]{6}(?![\x80-\xbf])")
_BARE_RETURN = re.compile(rb"\}\r[\r \t]*\{")
_parse = json.JSONDecoder(strict=False).raw_decode


def records(path: Path, position: int, skipped: Skipped) -> Generator[tuple[int, Record], None, None]:
    """Each object with the position of its line. A position that is not the start of a line counts as 0."""
    with path.open("rb", buffering=_BUFFER_BYTES) as file:
        start = file.readline(STRING_BYTES_MAX) + file.read(4)
        file.seek(0)
        if start.startswith(ZSTD_MAGIC):
            yield from _unpacked(file, skipped)
        elif _BARE_RETURN.search(start):
            yield from stream(io.BufferedReader(_ReturnsAsNewlines(file)), 0, skipped)
        else:
            file.seek(max(position - 1, 0))
            if position <= 0 or file.read(1) != b"\n":
                position = file.seek(0)
            yield from stream(file, position, skipped)


def first(path: Path, count: int) -> list[Record]:
    """The opening records, for telling what a file is; none if it cannot be read."""
    found: list[Record] = []
    broken = itertools.count(1)

    def give_up(reason: str) -> None:
        if next(broken) > _BROKEN_OPENING_LINES:
            raise EOFError

    try:
        with closing(records(path, 0, give_up)) as lines:
            for _, record in lines:
                found.append(record)
                if len(found) == count:
                    break
    except (OSError, EOFError):
        pass
    return found


def unpacked_head(path: str, size: int) -> str:
    """The start of a compressed file; empty if it cannot be read."""
    import zstandard

    try:
        with open(path, "rb") as file:
            return zstandard.ZstdDecompressor().stream_reader(file).read(size).decode("utf-8-sig", "replace")
    except (OSError, zstandard.ZstdError):
        return ""


def stream(file: IO[bytes], position: int, skipped: Skipped) -> Iterator[tuple[int, Record]]:
    readline = file.readline
    while line := readline(LINE_BYTES_MAX + 1):
        start, size, ended = position, len(line), line[-1] == 10
        position += size
        if size <= 2 and line.isspace():
            continue
        if size > STRING_BYTES_MAX:
            if size > LINE_BYTES_MAX and not ended:
                while (line := readline(_BUFFER_BYTES)) and line[-1] != 10:
                    position += len(line)
                position += len(line)
                skipped("line over the size limit")
                continue
            line = _shortened(line)
        try:
            record = _parse(line.decode())[0]
        except (ValueError, RecursionError):
            record = _parse_untidy(line)
        if type(record) is dict:
            yield start, record
        elif ended and line.removeprefix(codecs.BOM_UTF8).strip():  # a last line with no end is still being written
            skipped(_fault(line))


def _parse_untidy(line: bytes) -> object:
    """A line that is indented, or starts with a byte-order mark or with the zeros that a crash leaves."""
    try:
        return _parse(line.lstrip(b"\0").decode("utf-8-sig").strip())[0]
    except (ValueError, RecursionError):
        return None


def _fault(line: bytes) -> str:
    """Why a line could not be parsed, in words for the user."""
    try:
        line.decode()
    except UnicodeDecodeError:
        return "line that is not in UTF-8 (save the file as UTF-8)"
    return "broken line"


def _shortened(line: bytes) -> bytes:
    """The line without the middle of its huge strings, which as Python text could take eight times their size."""
    kept, done = [], 0
    for string in _STRING.finditer(line):
        start, end = string.span()
        if end - start > STRING_BYTES_MAX:
            left = _SAFE_CUT.search(line, start + STRING_BYTES_MAX // 4, end - 1)
            right = _SAFE_CUT.search(line, end - STRING_BYTES_MAX // 4, end - 1)
            if left and right:
                kept += [line[done : left.end()], b" ... "]
                done = right.end()
    return b"".join([*kept, line[done:]])


def _unpacked(file: IO[bytes], skipped: Skipped) -> Iterator[tuple[int, Record]]:
    import zstandard

    unpacker = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    try:
        yield from stream(decompress.bounded(unpacker, os.fstat(file.fileno()).st_size, UNPACKED_BYTES_MAX), 0, skipped)
    except zstandard.ZstdError:
        skipped("broken compressed data")
    except decompress.TooLarge:
        skipped("compressed data over the size limit")


class _ReturnsAsNewlines(io.RawIOBase):
    """A file whose lines end in CR, read as if they ended in LF."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer)).replace(b"\r", b"\n")
        buffer[: len(data)] = data
        return len(data)
