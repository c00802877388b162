"""The sheets of an Excel or OpenDocument workbook, as tables."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from itertools import groupby
from xml.parsers import expat

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetTypeEnum

from rotulus.core.values.documents import Format, Unreadable
from rotulus.documents.formats import layout, sections
from rotulus.documents.formats.sections import Options, Section, Text

Row = list[str]
Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first and last cell
_PROGRESS_ROWS = 5000
_HEADER_ROWS_MAX = 3
_TITLE_LINES_MAX = 4
_ROWS_SAMPLED = 30


def read(data: bytes, options: Options) -> Text:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise Unreadable("The file has a password.", hint="Save it again with none.") from None
    merges = _opendocument_merges(data) if b"opendocument" in data[:200] else None
    found: list[Section] = []
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            try:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges is None)
            except CalamineError as error:
                raise Unreadable(
                    f"A sheet is damaged or too large: {error}.", hint="Save it again, or split it."
                ) from None
            merged = sheet.merged_cell_ranges or [] if merges is None else merges[about.name]
            found += (one._replace(sheet=about.name) for one in _sections(_rows(sheet, merged, options)))
    return Text(found)


def _rows(sheet: CalamineSheet, merges: Sequence[Merge], options: Options) -> list[Row]:
    """Each cell of a merged range has its value."""
    if sheet.start is None:
        return []
    rows, left = list[Row](), sheet.start[1]
    for cells in sheet.iter_rows(preserve_errors=True):  # from the first row, and from the first column in use
        rows.append([_shown(cell) for cell in cells])
        if len(rows) % _PROGRESS_ROWS == 0:
            options.progress(len(rows), sheet.total_height + 1)
    for (top, first), (bottom, last) in merges:
        if top < len(rows) and 0 <= first - left < len(rows[top]):
            text = rows[top][first - left]
            for row in rows[top : bottom + 1]:
                row[first - left : last - left + 1] = [one or text for one in row[first - left : last - left + 1]]
    return rows


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # the digits that a spreadsheet keeps
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(getattr(cell, "value", cell)).strip()


def _sections(rows: list[Row]) -> Iterator[Section]:
    """Empty rows part tables, unless the same table goes on. The lines above a table's header are its title."""
    above: list[str] = []
    table: list[Row] = []
    for block in _blocks(rows):
        start = _header_start(block)
        if table and _continues(table, block, start):
            table += block
            continue
        if table:
            yield _section(above, table)
            above = []
        above += (" ".join(" ".join(dict.fromkeys(row)).split()) for row in block[:start])
        table = block[start:]
    if above or table:
        yield _section(above, table)


def _blocks(rows: list[Row]) -> list[list[Row]]:
    """The runs of rows that are not empty. Values that an empty row parts from their header are joined to it."""
    blocks: list[list[Row]] = []
    for block in (list(group) for is_filled, group in groupby(rows, any) if is_filled):
        above = blocks[-1][-1] if blocks else []
        if len(set(above) - {""}) > 1 and layout.is_header(above) and not layout.is_header(block[0]):
            blocks[-1] += block
        else:
            blocks.append(block)
    return blocks


def _header_start(block: list[Row]) -> int:
    """The number of rows above the header. They have one value, or far fewer than the table has columns."""
    counts = [sum(map(bool, row)) if len(set(row) - {""}) > 1 else 1 for row in block[:_ROWS_SAMPLED]]
    least = max(2, max(counts) // 2)
    return next((number for number, count in enumerate(counts) if count >= least), len(block))


def _continues(table: list[Row], block: list[Row], start: int) -> bool:
    if start == len(block):
        return False
    same_columns = all(any(row[n] for row in table[:_ROWS_SAMPLED]) for n, cell in enumerate(block[start]) if cell)
    looks_new = layout.is_header(block[start]) and not all(map(layout.is_header, block[start:][:_ROWS_SAMPLED]))
    return same_columns and not looks_new


def _section(above: list[str], table: list[Row]) -> Section:
    used = [n for n in range(len(table[0]) if table else 0) if any(row[n] for row in table)]
    depth = 1
    while depth < min(_HEADER_ROWS_MAX, len(table) - 1) and _has_subheader(table[depth - 1], table[depth]):
        depth += 1
    header = [" ".join(dict.fromkeys(row[n] for row in table[:depth])) for n in used]
    lines = sections.table([header]), sections.table([row[n] for n in used] for row in table[depth:])
    above = [line for line, _ in groupby(above)]  # a title may be merged across rows
    text = sections.paragraphs(("\n".join(above), "\n".join(lines).strip()))
    return Section(text, Format.TEXT, heading="; ".join(above[-_TITLE_LINES_MAX:]) if table else "")


def _has_subheader(row: Row, below: Row) -> bool:
    """Whether a cell of the row spans columns that the row below names."""
    spans = any(row[n] and row[n] == row[n + 1] and below[n] != below[n + 1] for n in range(len(row) - 1))
    return spans and layout.is_header(below)


def _opendocument_merges(data: bytes) -> dict[str, list[Merge]]:
    """By sheet. The library gives merged ranges only for Excel's formats."""
    merges = defaultdict[str, list[Merge]](list)
    sheet, row, next_row, column = "", 0, 0, 0

    def start(name: str, given: dict[str, str]) -> None:
        nonlocal sheet, row, next_row, column
        if name == "table:table":
            sheet, next_row = given.get("table:name", ""), 0
        elif name == "table:table-row":
            row, next_row, column = next_row, next_row + int(given.get("table:number-rows-repeated", 1)), 0
        elif name in ("table:table-cell", "table:covered-table-cell"):
            height, width = (int(given.get(f"table:number-{way}-spanned", 1)) for way in ("rows", "columns"))
            if height * width > 1:
                merges[sheet].append(((row, column), (row + height - 1, column + width - 1)))
            column += int(given.get("table:number-columns-repeated", 1))

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    with zipfile.ZipFile(io.BytesIO(data)) as archive, archive.open("content.xml") as content:
        parser.ParseFile(content)
    return merges
