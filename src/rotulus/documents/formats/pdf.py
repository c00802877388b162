"""A PDF's pages. PDFium gives each character and where it stands; a page that is a picture is read by OCR."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pypdfium2
from pypdfium2 import raw

from rotulus.core.values.documents import Format, Unreadable
from rotulus.documents.formats import layout, ocr
from rotulus.documents.formats.layout import Run
from rotulus.documents.formats.sections import Options, Section, Text

# Gaps between characters, in line heights.
_WORD_GAP = 0.3
_WIDE_GAP = 0.4  # more than a space, so it may part cells
_STAMP_CHARS_MAX = 200  # a scan may carry this much real text, such as a page number
_PAGES_NAMED = 20
_LINE_END_HYPHENS = (0x02, 0xFFFE)  # how PDFium marks a word that is broken across lines


def read(data: bytes, options: Options) -> Text:
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("The file has a password.", hint="Save it again with none.") from None
        raise
    pages, found = layout.Pages(), list[Section]()
    scans, unsure, damaged = list[int](), list[int](), list[int]()
    for number in range(1, len(document) + 1):
        try:
            page = document[number - 1]
            directions = _runs(page)
            if _is_scan(page, sum(len(run.text) for runs in directions for run in runs)):
                if options.ocr and ocr.is_installed():
                    seen, is_whole = ocr.runs(page.render(scale=ocr.SIDE_PIXELS / max(page.get_size())).to_pil())
                    unsure += [] if is_whole else [number]
                    directions = [seen] if seen else directions
                else:
                    scans.append(number)
            text = "\n\n".join(filter(None, (pages.text(*directions), *_annotations(page))))
            found.append(Section(text, Format.TEXT, page=number))
            page.close()
        except pypdfium2.PdfiumError:
            damaged.append(number)
        options.progress(number, len(document))
    warnings = [f"Pages that are pictures were not read: {_listed(scans)}. {ocr.hint()}"] if scans else []
    warnings += [f"{ocr.UNSURE} See pages {_listed(unsure)}."] if unsure else []
    warnings += [f"Damaged pages were not read: {_listed(damaged)}."] if damaged else []
    return Text(found, _title(document), " ".join(warnings))


def _title(document: Any) -> str:
    try:
        return str(document.get_metadata_value("Title"))
    except UnicodeError:
        return ""


def _listed(numbers: list[int]) -> str:
    more = f" and {len(numbers) - _PAGES_NAMED} more" if len(numbers) > _PAGES_NAMED else ""
    return ", ".join(map(str, numbers[:_PAGES_NAMED])) + more


def _is_scan(page: Any, chars: int) -> bool:
    if not chars:
        return bool(raw.FPDFPage_CountObjects(page))
    if chars > _STAMP_CHARS_MAX:
        return False
    boxes = (image.get_bounds() for image in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
    return bool(sum((right - left) * (top - low) for left, low, right, top in boxes) > math.prod(page.get_size()) / 2)


def _annotations(page: Any) -> Iterator[str]:
    """Comments, and what was typed into a form."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(note)
        if kind == raw.FPDF_ANNOT_WIDGET and (filled := _string(note, b"V")) not in ("", "Off"):
            yield f"{_string(note, b'TU') or _string(note, b'T')}: {filled}"
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            yield _string(note, b"Contents")
        raw.FPDFPage_CloseAnnot(note)


def _string(note: Any, key: bytes) -> str:
    size = raw.FPDFAnnot_GetStringValue(note, key, None, 0)
    buffer = (raw.FPDF_WCHAR * (size // 2 + 1))()
    raw.FPDFAnnot_GetStringValue(note, key, buffer, size)
    return " ".join(bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").split())


def _runs(page: Any) -> list[list[Run]]:
    """The page's runs, for each direction in which text is written. The direction with the most comes first."""
    found = defaultdict[int, list[Run]](list)
    text, turns, spaced = "", 0, False
    left = top = right = bottom = 0.0
    for letter, letter_turns, x0, y0, x1, y1 in _characters(page):
        if letter.isspace():
            spaced = True
            continue
        height, gap = max(y1 - y0, bottom - top), max(x0 - right, left - x1)
        if text and letter_turns == turns and abs(y0 + y1 - top - bottom) < height and gap < _WIDE_GAP * height:
            text += f" {letter}" if spaced or gap > _WORD_GAP * height else letter
            left, right = min(left, x0), max(right, x1)
        else:
            if text:
                found[turns].append(Run(text, left, top, right, bottom))
            text, turns, left, top, right, bottom = letter, letter_turns, x0, y0, x1, max(y1, y0 + 1)
        spaced = False
    if text:
        found[turns].append(Run(text, left, top, right, bottom))
    return sorted((list(layout.joined(runs)) for runs in found.values()), key=len, reverse=True)


def _characters(page: Any) -> Iterator[tuple[str, int, float, float, float, float]]:
    """Each with its quarter turns, and its left, top, right and bottom once the page is turned to read it."""
    text_page, box = page.get_textpage(), raw.FS_RECTF()
    handle = text_page.raw
    for index in range(text_page.count_chars()):
        code = raw.FPDFText_GetUnicode(handle, index)
        letter = "\N{SOFT HYPHEN}" if code in _LINE_END_HYPHENS else chr(code) if 32 < code < 0x110000 else " "
        if letter == " ":
            yield letter, 0, 0, 0, 0, 0
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        turns = round(raw.FPDFText_GetCharAngle(handle, index) / (math.pi / 2)) % 4
        left, top, right, bottom = box.left, -box.top, box.right, -box.bottom
        for _ in range(turns):
            left, top, right, bottom = top, -right, bottom, -left
        yield letter, turns, left, top, right, bottom
    text_page.close()
