"""Reading and editing text files in whatever encoding they were saved in."""

import codecs
import io
import os
from typing import IO

UNICODE = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_SAMPLE_BYTES = 1 << 18
_CUT_BYTES_MIN = 512  # shorter data is a whole file or name, not the start of one

# Python's codecs for these encodings drop the byte-order mark, and write it back in this machine's order.
_CODEC_KEEPING_BOM = {
    ("utf-8-sig", b"\xef"): "utf-8",
    ("utf-16", b"\xff"): "utf-16-le",
    ("utf-16", b"\xfe"): "utf-16-be",
    ("utf-32", b"\xff"): "utf-32-le",
    ("utf-32", b"\x00"): "utf-32-be",
}


def is_utf8(data: bytes) -> bool:
    """Whether it is text in UTF-8, of which the last character may be cut off. UTF-16 shows by its zero bytes."""
    try:
        complete = codecs.utf_8_decode(data, "strict", False)[1]
    except UnicodeDecodeError:
        return False
    return b"\0" not in data[:4] and b"\x1b$" not in data and (complete == len(data) or len(data) >= _CUT_BYTES_MIN)


def encoding_of(data: bytes, among: tuple[str, ...] | None = None) -> str:
    """The name of the codec that reads the data. ASCII, binary data and data that fits no codec count as UTF-8."""
    if among is None and is_utf8(data):
        return "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet  # too slow to import for a hook that reads no such file

    name = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        include_encodings=among,
        max_bytes=len(data) + 1,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    return "utf-8" if name is None or name == "ascii" else name


def to_text(data: bytes) -> str:
    """The text, with no byte-order mark and with every line ending in LF."""
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.decode(encoding_of(data), "replace").replace("\r\n", "\n").replace("\r", "\n")


def opened(file: IO[bytes], sample: bytes) -> io.TextIOWrapper:
    """A file that is too large to hold, as text with lines that end in LF. `sample` shows its encoding."""
    codec = encoding_of(sample)
    return io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec, "replace")


def sample_of(file: IO[bytes]) -> bytes:
    """What shows a file's encoding: its start if that is UTF-16 or 32, else lines that are not ASCII.

    The file is left at its start.
    """
    sample = file.read(_SAMPLE_BYTES)
    if b"\0" not in sample[:4] and sample[:2] not in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        file.seek(0)
        sample = b""
        while len(sample) < _SAMPLE_BYTES and (line := file.readline(_SAMPLE_BYTES)):
            sample += b"" if line.isascii() else line
    file.seek(0)
    return sample


def printable_name(name: str) -> str:
    """A file name or command-line argument, with any bytes that Python could not decode turned into text."""
    return to_text(os.fsencode(name)) if any("\udc80" <= letter <= "\udcff" for letter in name) else name


def on_disk(path: str) -> str:
    """A path that git or a text gave in UTF-8, as Python opens it under a locale of another encoding."""
    return path if path.isascii() else os.fsdecode(path.encode(errors="surrogateescape"))


class EditableText:
    """A file's text, to be written back in the same encoding. Raises UnicodeError if that cannot be done."""

    def __init__(self, data: bytes, among: tuple[str, ...] | None = None) -> None:
        name = encoding_of(data, among)
        self.codec = _CODEC_KEEPING_BOM.get((name, data[:1]), name)
        self._errors = "surrogatepass" if self.codec.startswith(("utf-16", "utf-32")) else "surrogateescape"
        whole = data.decode(self.codec, self._errors)
        self.text = whole.removeprefix("\ufeff")
        self._data, self._bom = data, whole[: len(whole) - len(self.text)]

    def with_text(self, text: str) -> bytes:
        """The file's bytes after an edit.

        The bytes before and after the change are copied, because Shift JIS and Big5 have two spellings of some
        characters, and encoding the text again could swap them.
        """
        old, new = self._bom + self.text, self._bom + text
        head = _common_start(old, new)
        tail = _common_start(old[len(head) :][::-1], new[len(head) :][::-1])[::-1]
        changed = self._encode(new[len(head) : len(new) - len(tail)])
        tail_start = len(self._data) - len(self._encode(tail))
        data = self._data[: len(self._encode(head))] + changed + self._data[tail_start:]
        if data.decode(self.codec, self._errors) != new:
            raise UnicodeError(f"The edit cannot be made in {self.codec}.")
        return data

    def _encode(self, text: str) -> bytes:
        return text.encode(self.codec, self._errors)


def _common_start(first: str, second: str) -> str:
    return os.path.commonprefix([first, second])  # noqa: RUF071 (comparing by character is the point)
