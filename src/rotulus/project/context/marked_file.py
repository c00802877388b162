"""A file of the user's with our block in it. Only the block ever changes: every other byte stays."""

import os
import re
import stat
from pathlib import Path

from rotulus.core.io.atomic_files import replacing
from rotulus.core.io.text_files import EditableText
from rotulus.core.values.errors import ContextFileError
from rotulus.project.context.block import BEGIN, END

FILE_BYTES_MAX = 16 << 20

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})(.*)")


class EditedMeanwhile(ContextFileError):
    """The file changed between reading it and replacing it."""


class MarkedFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = read(path)
        try:
            self._file = EditableText(self.data)
        except UnicodeError:
            raise ContextFileError(f"{path} is not valid text.", hint="Save it again as UTF-8.") from None
        self.text = self._file.text
        self._span, self._open_fence = self._find_block()

    @property
    def has_block(self) -> bool:
        return self._span is not None

    @property
    def own_text(self) -> str:
        start, end = self._span or (0, 0)
        return re.sub(r"\r\n?", "\n", self.text[:start] + self.text[end:])

    @property
    def block(self) -> str:
        return re.sub(r"\r\n?", "\n", self.text[self._span[0] : self._span[1]]) if self._span else ""

    def numbered(self, *, in_block: bool) -> list[tuple[int, str]]:
        """The lines inside the block, or those outside it, each with its number."""
        start, end = self._span or (-1, -1)
        lines = enumerate(_LINE.finditer(self.text), 1)
        return [(n, line[0].rstrip()) for n, line in lines if (start < line.end() and line.start() < end) == in_block]

    def with_block(self, block: str, preamble: str = "") -> bytes:
        """The file's bytes with this block in place of the old one, or at the end. A new file gets the preamble."""
        newline = self._newline()
        block = block.encode(self._file.codec, "xmlcharrefreplace").decode(self._file.codec)
        block = block.replace("\n", newline)
        if self._span:
            text = self.text[: self._span[0]] + block + self.text[self._span[1] :]
        elif self._open_fence:
            message = f"{self.path} opens a code fence on line {self._open_fence} and never closes it."
            raise ContextFileError(message, hint="Close it, so that the block can follow.")
        else:
            head = self.text or preamble
            endings = len(re.findall(r"\r\n|\r|\n", head[len(head.rstrip("\r\n")) :]))
            text = head + newline * (max(0, 2 - endings) if head else 0) + block + newline
        try:
            return self._file.with_text(text)
        except UnicodeError:
            message = f"The block cannot be written to {self.path}, which is in {self._file.codec}."
            raise ContextFileError(message, hint="Save it again as UTF-8.") from None

    def _newline(self) -> str:
        text = self.text[self._span[0] : self._span[1]] if self._span else self.text
        crlf = text.count("\r\n")
        counts = {"\n": text.count("\n") - crlf, "\r\n": crlf, "\r": text.count("\r") - crlf}
        return max(counts, key=counts.__getitem__)

    def _find_block(self) -> tuple[tuple[int, int] | None, int]:
        """Where the block is, and the line of a code fence that is left open. Markers in code are only quoted."""
        markers: list[tuple[int, str, int]] = []
        fence, fence_line = "", 0
        for number, found in enumerate(_LINE.finditer(self.text), 1):
            line = found[0].rstrip()
            inside_block = len(markers) == 1 and markers[0][1] == BEGIN
            if (opened := _FENCE.match(line)) and not inside_block:
                if not fence:
                    fence, fence_line = opened[1], number
                elif opened[1].startswith(fence) and not opened[2]:
                    fence, fence_line = "", 0
            elif opened:
                markers.append((number, "a code fence", found.start()))
            elif not fence and line.lstrip(" ") in (BEGIN, END) and not line.startswith("    "):
                markers.append((number, line.lstrip(), found.start() + len(line) - len(line.lstrip())))
        if not markers:
            return None, fence_line
        if [marker for _, marker, _ in markers] != [BEGIN, END]:
            seen = ", ".join(f"{marker} on line {number}" for number, marker, _ in markers[:4])
            raise ContextFileError(
                f"{self.path} was left unchanged, as its block cannot be told from your own text: it has {seen}.",
                hint=f"Leave one {BEGIN} line and then one {END} line, with none of your text between, or remove both.",
            )
        return (markers[0][2], markers[1][2] + len(END)), fence_line


def replace(path: Path, expected: bytes, data: bytes) -> None:
    """Write the file whole or not at all. A link stays a link, and the file keeps its mode."""
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target, 0o666, keep_mode=True, sync=False) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # the wait for the disk comes before the last look
            if read(target) not in (expected, data):
                raise EditedMeanwhile(f"{path} was edited while its block was being made.", hint="Run this again.")
    except OSError as error:
        hint = "It is as it was. Check its folder's permissions and free space, then run `rotulus crystallize`."
        raise ContextFileError(f"{path} cannot be written: {error.strerror}.", hint=hint) from error


def read(path: Path) -> bytes:
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode) or found.st_size > FILE_BYTES_MAX:
            message = f"{path} is not a text file of at most {FILE_BYTES_MAX >> 20} MB."
            raise ContextFileError(message, hint="Move it aside.")
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise ContextFileError(f"{path} cannot be read: {error.strerror}.", hint="Check its permissions.") from error
