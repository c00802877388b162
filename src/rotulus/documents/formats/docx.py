"""A Word file's headings, paragraphs, lists, tables, notes, comments, headers and footers, as Markdown."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from rotulus.documents.formats import sections
from rotulus.documents.formats.archive import Archive, children, find, tag, value
from rotulus.documents.formats.sections import Options, Section, Text

_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSHOWN = ("pPr", "del", "moveFrom", "Fallback")
_OTHER_PARTS = {
    "Footnotes": r"word/footnotes\.xml",
    "Endnotes": r"word/endnotes\.xml",
    "Comments": r"word/comments\.xml",
    "Headers and footers": r"word/(header|footer)\d*\.xml",
}
_COLUMNS_MAX = 63  # Word's own limit


def read(data: bytes, options: Options) -> Text:
    archive = Archive(data)
    styles = {value(style, "styleId"): _setting(style, "name") for style in archive.optional_xml("word/styles.xml")}

    def blocks(pattern: str) -> list[str]:
        parts = (archive.xml(name) for name in archive.names if re.fullmatch(pattern, name))
        return [block for part in parts for block in _blocks(part, styles)]

    found = [Section(sections.paragraphs(blocks(r"word/document\d*\.xml")))]
    for heading, pattern in _OTHER_PARTS.items():
        found.append(Section(sections.paragraphs(dict.fromkeys(blocks(pattern))), heading=heading))
    return Text([section for section in found if section.text], archive.title())


def text_of(element: Element) -> str:
    """The text of a Word or PowerPoint element, with a line for each paragraph."""
    if (name := tag(element)) in _UNSHOWN:
        return ""
    inner = element.text or "" if name == "t" else _MARKS.get(name) or "".join(map(text_of, element))
    return f"{inner}\n" if name == "p" else inner


def _blocks(parent: Element, styles: dict[str, str]) -> Iterator[str]:
    for element in parent:
        if tag(element) == "p":
            yield _paragraph(element, styles)
        elif tag(element) == "tbl":
            yield sections.table(_rows(element))
        elif tag(element) not in _UNSHOWN:
            yield from _blocks(element, styles)


def _rows(table: Element) -> Iterator[list[str]]:
    """A cell that is merged downwards is repeated in each of its rows."""
    above: list[str] = []
    for row in _within(table, "tr"):
        cells: list[str] = []
        for cell in _within(row, "tc"):
            settings = {tag(one): value(one, "val") for part in children(cell, "tcPr") for one in part}
            continues = settings.get("vMerge") in ("", "continue") and len(cells) < len(above)
            cells.append(above[len(cells)] if continues else text_of(cell))
            cells += [""] * (min(int(settings.get("gridSpan") or 1), _COLUMNS_MAX) - 1)
        yield (above := cells)


def _within(parent: Element, name: str) -> Iterator[Element]:
    """Rows and cells may be wrapped in a content control."""
    for element in parent:
        if tag(element) == name:
            yield element
        elif tag(element) not in _UNSHOWN:
            yield from _within(element, name)


def _paragraph(element: Element, styles: dict[str, str]) -> str:
    """A style's id is in the writer's language, and its name in English."""
    text, named = text_of(element).strip(), _setting(element, "pStyle")
    style = (styles.get(named) or named).lower()
    if heading := re.fullmatch(r"heading ?([1-9])|title", style):
        return sections.heading(text, int(heading[1] or 1))
    return f"- {text}" if text and (_setting(element, "numId") or style.startswith("list")) else text


def _setting(element: Element, name: str) -> str:
    return next((value(inner, "val") for inner in find(element, name)), "")
