"""What every reader gives: a file's text, in sections that each have one place in the file."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from rotulus.core.values.documents import Format

CELL_SEPARATOR = " | "


class Section(NamedTuple):
    text: str
    format: Format = Format.MARKDOWN  # how it is cut into chunks
    page: int = 0
    slide: int = 0
    sheet: str = ""
    heading: str = ""  # stands above any headings in its text


class Text(NamedTuple):
    sections: Sequence[Section] = ()
    title: str = ""
    warning: str = ""  # names what could not be read, in none of the file's own words

    @property
    def text(self) -> str:
        return "\n\n".join(section.text for section in self.sections)


class Options(NamedTuple):
    progress: Callable[[int, int], None] = lambda done, total: None
    ocr: bool = True
    depth: int = 0  # how many messages this file is attached inside


def table(rows: Iterable[Iterable[str]]) -> str:
    """A line for each row that has text. Chunking takes the first line for the header."""
    cleaned = ([" ".join(cell.split()) for cell in row] for row in rows)
    return "\n".join(CELL_SEPARATOR.join(row).strip() for row in cleaned if any(row))


def heading(text: str, level: int) -> str:
    return f"{'#' * min(max(level, 1), 6)} {' '.join(text.split())}" if text.strip() else ""


def paragraphs(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block.strip())
