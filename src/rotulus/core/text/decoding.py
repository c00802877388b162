"""Bytes to text, in the encodings that people's editors save."""

import codecs
import io
import os
from collections.abc import Iterator
from typing import IO, NamedTuple

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_STRAY_BYTES = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


class Encoding(NamedTuple):
    codec: str
    bom: bytes


def sniff(head: bytes) -> Encoding:
    """The encoding that a file's first bytes show. UTF-8 stands for every encoding that extends ASCII."""
    for bom, codec in _BOMS:
        if head.startswith(bom):
            return Encoding(codec, bom)
    if len(head) >= 4 and head[0] and head[2] and not head[1] and not head[3]:
        return Encoding("utf-16-le", b"")
    if len(head) >= 4 and head[1] and head[3] and not head[0] and not head[2]:
        return Encoding("utf-16-be", b"")
    return Encoding("utf-8", b"")


def decode(data: bytes) -> str:
    """Text with no byte-order mark, and with every line ending in LF.

    Each byte that is not UTF-8 is read as Windows-1252, so a line that another editor added spoils no other.
    """
    codec, bom = sniff(data)
    body = data[len(bom) :]
    try:
        text = body.decode(codec)
    except UnicodeDecodeError:
        text = mended(body.decode(codec, _errors(codec)))
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def mended(given: str) -> str:
    """With the bytes that are not UTF-8, which a file's name or an argument can hold, read as Windows-1252."""
    return given if given.isascii() else given.translate(_STRAY_BYTES)


def on_disk(path: str) -> str:
    """A path that git or a text gave in UTF-8, as Python opens it under a locale of another encoding."""
    return path if path.isascii() else os.fsdecode(path.encode(errors="surrogateescape"))


def lines(file: IO[bytes], chars_max: int) -> Iterator[str]:
    """As `decode` reads it, by stream. The file must be buffered. A longer line comes in pieces of `chars_max`."""
    codec, bom = sniff(file.peek(4))  # type: ignore[attr-defined]
    file.read(len(bom))
    with io.TextIOWrapper(file, codec, _errors(codec)) as text:
        while line := text.readline(chars_max):
            yield mended(line)


def _errors(codec: str) -> str:
    return "surrogateescape" if codec == "utf-8" else "replace"
