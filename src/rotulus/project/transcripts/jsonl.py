"""JSON Lines by stream, in bounded memory, from where the last run stopped."""

import codecs
import io
import itertools
import json
import os
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

from rotulus.core.io import decompress, text_files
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
_WIDE = re.compile(rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|[^\0]\0|\0[^\0]|\0\0\0[^\0]\0")  # UTF-16 or UTF-32
_parse = json.JSONDecoder(strict=False).raw_decode


def records(path: Path, position: int, skipped: Skipped) -> Generator[tuple[int, Record], None, None]:
    """Each object with the position of its line. A position that is not the start of a line counts as 0."""
    with path.open("rb", buffering=_BUFFER_BYTES) as file:
        start = file.readline(STRING_BYTES_MAX) + file.read(4)
        file.seek(0)
        if start.startswith(ZSTD_MAGIC):
            yield from _unpacked(file, skipped)
        elif _WIDE.match(start) or _BARE_RETURN.search(start):
            yield from stream(
                io.BufferedReader(_AsUtf8(text_files.opened(file, text_files.sample_of(file)))), 0, skipped
            )
        else:
            file.seek(max(position - 1, 0))
            if position <= 0 or file.read(1) != b"\n":
                position = file.seek(0)
            yield from stream(file, position, skipped, cache(partial(_legacy_encoding, path)))


def _legacy_encoding(path: Path) -> str:
    """The encoding of the lines that are not in UTF-8. One line alone is often too short to tell."""
    sample = b""
    with path.open("rb") as file:
        while len(sample) < STRING_BYTES_MAX and (line := file.readline(STRING_BYTES_MAX)):
            if not text_files.is_utf8(line):
                sample += b" ".join(found[0] for found in _STRING.finditer(line) if not found[0].isascii()) + b"\n"
    return text_files.encoding_of(sample)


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


def stream(
    file: IO[bytes], position: int, skipped: Skipped, encoding: Callable[[], str] = lambda: "utf-8"
) -> Iterator[tuple[int, Record]]:
    """`encoding` is asked for only when a line is not in UTF-8."""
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
        except UnicodeDecodeError:
            record = _parse_untidy(line, encoding()) if ended or line.rstrip().endswith(b"}") else None
        except (ValueError, RecursionError):
            record = _parse_untidy(line, "utf-8-sig")
        if type(record) is dict:
            yield start, record
        elif ended and line.removeprefix(codecs.BOM_UTF8).strip():  # a last line with no end is still being written
            skipped("broken line")


def _parse_untidy(line: bytes, encoding: str) -> object:
    """A line that is not in UTF-8, is indented, or starts with a byte-order mark or the zeros of a crash."""
    try:
        return _parse(line.lstrip(b"\0").decode(encoding, "replace").strip())[0]
    except (ValueError, RecursionError):
        return None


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


class _AsUtf8(io.RawIOBase):
    """Text as a stream of UTF-8."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._text.read(len(buffer) // 4).encode()  # a character takes four bytes at most
        buffer[: len(data)] = data
        return len(data)
