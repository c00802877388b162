"""Putting the text of a page in reading order, from where it stands: columns in turn, and tables row by row."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import NamedTuple

from rotulus.documents.formats import sections

_PROSE_CHARS_MIN = 28  # of a line in a column of running text
_COLUMN_LINES_MIN = 4
_HEADER_ROWS_MAX = 4
_PARAGRAPH_GAP = 0.7  # in line heights
_CELL_GAP = 0.85
_TABLE_GAP = 2.5
_NUMBER = re.compile(r"[^\w]*\d[\d\W]*")
_YEAR = re.compile(r"(19|20)\d\d")
_BULLET = re.compile(r"[^\w$€£]|\(?(\d{1,2}|[a-z])[.)]")


class Run(NamedTuple):
    """Words that stand close together on one line. `top` is less than `bottom`."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    parts: tuple["Run", ...] = ()  # if wide spaces part it; in a table these may be cells

    @property
    def height(self) -> float:
        return self.bottom - self.top


Line = list[Run]


def joined(parts: Sequence[Run]) -> Iterator[Run]:
    """Join neighbours that only a wide space parts, as in justified text. Two numbers are never joined."""
    held: list[Run] = []
    for part in parts:
        if held and not _goes_on(held[-1], part):
            yield _whole(held)
            held = []
        held.append(part)
    if held:
        yield _whole(held)


def _goes_on(last: Run, part: Run) -> bool:
    height, gap = max(last.height, part.height), max(part.left - last.right, last.left - part.right)
    are_numbers = last.text[-1].isdigit() and part.text[0].isdigit()
    return (
        not are_numbers and gap < _CELL_GAP * height and abs(part.top + part.bottom - last.top - last.bottom) < height
    )


def _whole(parts: list[Run]) -> Run:
    left, right = min(part.left for part in parts), max(part.right for part in parts)
    return parts[0]._replace(text=" ".join(part.text for part in parts), left=left, right=right, parts=tuple(parts))


def is_header(cells: Sequence[str]) -> bool:
    """Whether a row could name columns: it has no number but years."""
    return not any(_NUMBER.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in cells)


class Pages:
    """Lays out a file's pages in order. A table that runs on to the next page gets its header again."""

    def __init__(self) -> None:
        self._header: list[str] = []  # of the last table on the page before
        self._last_header: list[str] = []

    def text(self, *directions: Sequence[Run]) -> str:
        """Each argument has the runs that are written in one direction."""
        self._header, self._last_header = self._last_header, []
        columns = (column for runs in directions for column in _columns(_lines(runs)))
        return sections.paragraphs(block for column in columns for block in self._blocks(column))

    def _blocks(self, lines: list[Line]) -> Iterator[str]:
        for is_table, block in _tables_and_prose(lines):
            yield self._table(block) if is_table else _prose(block)

    def _table(self, lines: list[Line]) -> str:
        columns = _table_columns(lines)
        rows = [_cells(line, columns) for line in lines]
        depth = next((number for number, row in enumerate(rows) if not is_header(row)), 1)
        depth = depth if depth <= _HEADER_ROWS_MAX and _is_one_header(rows[:depth]) else 1
        header = [" ".join(cells) for cells in zip(*rows[:depth], strict=True)]
        header, body = _aligned(header, rows[depth:])
        if not header and len(self._header) == len(columns):
            header = self._header
        self._header, self._last_header = [], header or self._last_header
        return sections.table([header, *body])


def _is_one_header(rows: list[list[str]]) -> bool:
    """Whether the lines are column names that wrap, and not the labels and values of a form."""
    has_digits = any(re.search(r"\d", _YEAR.sub("", cell)) for row in rows for cell in row)
    return sum(bool(row[0]) for row in rows) <= (1 if has_digits else 2)


def _aligned(header: list[str], body: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """A name that is centred over narrow values lands in a column of its own, and is moved to theirs."""
    names = [name.strip() for name in header]
    has_values = [any(row[n] for row in body) for n in range(len(names))]
    for n in range(len(names)):
        for beside in (n + 1, n - 1):
            if not has_values[n] and 0 <= beside < len(names) and has_values[beside] and not names[beside]:
                names[beside], names[n] = names[n], ""
    kept = [n for n, name in enumerate(names) if name or has_values[n]]
    return ([names[n] for n in kept], [[row[n] for n in kept] for row in body]) if names else ([], body)


def _lines(runs: Sequence[Run]) -> list[Line]:
    lines: list[Line] = []
    for run in sorted(runs, key=lambda run: run.top + run.bottom):
        first = lines[-1][0] if lines else None
        if first and abs(run.top + run.bottom - first.top - first.bottom) < min(run.height, first.height):
            lines[-1].append(run)
        else:
            lines.append([run])
    return [sorted(line, key=lambda run: run.left) for line in lines]


def _columns(lines: list[Line]) -> Iterator[list[Line]]:
    """Where running text stands on both sides of a gap, the left side is read first."""
    starts = Counter(round(run.left / run.height) * run.height for line in lines for run in line if _is_prose(run))
    long_runs = [run for line in lines for run in line if _is_prose(run)]
    for start, _ in starts.most_common(8):
        gap = min(run.left for run in long_runs if abs(run.left - start) <= run.height) - 1
        crossed = groupby(lines, lambda line: any(run.left < gap < run.right for run in line))  # noqa: B023
        bands = [(band, None if crosses else _sides(band, gap)) for crosses, group in crossed if (band := list(group))]
        if any(sides for _, sides in bands):
            yield from _columns_of_bands(bands)
            return
    yield lines


def _columns_of_bands(bands: list[tuple[list[Line], tuple[list[Run], list[Run]] | None]]) -> Iterator[list[Line]]:
    """Each band is some lines, with their two sides if the gap divides them."""
    for is_split, group in groupby(bands, lambda band: bool(band[1])):
        parts = list(group)
        if is_split:
            yield from (one for _, sides in parts for side in sides or () for one in _columns(_lines(side)))
        else:
            yield from _columns([line for band, _ in parts for line in band])


def _sides(band: list[Line], gap: float) -> tuple[list[Run], list[Run]] | None:
    runs = [run for line in band for run in line]
    sides = [run for run in runs if run.left < gap], [run for run in runs if run.left >= gap]
    counts = [sum(map(_is_prose, side)) for side in sides]
    are_columns = min(counts) >= _COLUMN_LINES_MIN and (
        any(count > 0.7 * len(side) for count, side in zip(counts, sides, strict=True)) or sum(counts) > len(runs) / 2
    )
    return sides if are_columns else None


def _is_prose(run: Run) -> bool:
    return len(run.text) >= _PROSE_CHARS_MIN or run.right - run.left > 14 * run.height


def _is_row(line: Line) -> bool:
    """A bullet before an item, or a wide space after a sentence, makes no cell."""
    if len(line) != 2:
        return len(line) > 2
    first, second = (run.text for run in line)
    return not (_BULLET.fullmatch(first) or (first.endswith(".") and second[0].isupper() and " " in second))


def _tables_and_prose(lines: list[Line]) -> Iterator[tuple[bool, list[Line]]]:
    """A table is two or more lines of several cells. Short lines among them are wrapped cells or subheadings."""
    start = 0
    prose: list[Line] = []
    while start < len(lines):
        end = start + 1
        if _is_row(lines[start]):
            width = lines[start][-1].right - lines[start][0].left
            for at in range(start + 1, len(lines)):
                run = lines[at][0]
                if run.top - lines[at - 1][0].bottom > _TABLE_GAP * run.height or at - end > _HEADER_ROWS_MAX:
                    break
                if _is_row(lines[at]):
                    end, width = at + 1, max(width, lines[at][-1].right - run.left)
                elif lines[at][-1].right - run.left > 0.6 * width:
                    break
        if end - start > 1:
            yield False, prose
            yield True, lines[start:end]
            prose = []
        else:
            prose.append(lines[start])
        start = end
    yield False, prose


def _prose(lines: list[Line]) -> str:
    gaps = [0.0, *(line[0].top - above[0].bottom for above, line in pairwise(lines))]
    usual, text = max(median(gaps), 0), ""
    for line, gap in zip(lines, gaps, strict=False):
        words = (sections.CELL_SEPARATOR if _is_row(line) else " ").join(run.text for run in line)
        if text.endswith("\N{SOFT HYPHEN}"):
            text = text[:-1] + words
        else:
            text += ("\n\n" if gap > usual + _PARAGRAPH_GAP * line[0].height else "\n") + words
    return text.strip()


def _table_columns(lines: list[Line]) -> list[tuple[float, float]]:
    """The left and right edge of each column. The fullest rows decide, and others add the columns that those lack."""
    columns: list[tuple[float, float]] = []
    for line in sorted(lines, key=len, reverse=True):
        for run in line:
            if not any(run.left < right and left < run.right for left, right in columns):
                columns.append((run.left, run.right))
            elif (
                len(met := [n for n, (left, right) in enumerate(columns) if run.left < right and left < run.right]) == 1
            ):
                left, right = columns[met[0]]
                columns[met[0]] = min(left, run.left), max(right, run.right)
    return sorted(columns)


def _cells(line: Line, columns: list[tuple[float, float]]) -> list[str]:
    cells = [""] * len(columns)
    spanning = {run for run in line if sum(run.left < right and left < run.right for left, right in columns) > 1}
    for run in (part for whole in line for part in (whole.parts if whole in spanning else ()) or (whole,)):
        overlaps = [min(right, run.right) - max(left, run.left) for left, right in columns]
        best = overlaps.index(max(overlaps))
        cells[best] = f"{cells[best]} {run.text}".strip()
    return cells
