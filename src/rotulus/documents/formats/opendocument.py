"""An OpenDocument text or presentation, as Markdown."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from rotulus.documents.formats import sections
from rotulus.documents.formats.archive import Archive, children, find, tag, value
from rotulus.documents.formats.sections import Options, Section, Text

_MARKS = {"s": " ", "tab": "\t", "line-break": "\n"}
_UNSHOWN = ("tracked-changes", "note-citation", "binary-data", "date-string", "table-of-content-source")
_REPEATS_MAX = 64


def read(data: bytes, options: Options) -> Text:
    archive = Archive(data)
    [body] = children(archive.xml("content.xml"), "body")
    slides = [page for show in children(body, "presentation") for page in children(show, "page")]
    found = [Section(sections.paragraphs(_blocks(page)), slide=number) for number, page in enumerate(slides, 1)]
    if not slides:
        margins = (block for page in find(archive.optional_xml("styles.xml"), "master-page") for block in _blocks(page))
        found.append(Section(sections.paragraphs(_blocks(body))))
        found.append(Section(sections.paragraphs(dict.fromkeys(margins)), heading="Headers and footers"))
    return Text([section for section in found if section.text], archive.title("meta.xml"))


def _blocks(parent: Element) -> Iterator[str]:
    for element in parent:
        name = tag(element)
        if name == "h" or value(element, "class") == "title":
            yield sections.heading(_text(element), int(value(element, "outline-level") or 1))
        elif name == "p":
            text = _text(element).strip()
            yield f"- {text}" if text and tag(parent) == "list-item" else text
        elif name == "table":
            yield sections.table(_rows(element))
        elif name not in _UNSHOWN:
            yield from _blocks(element)


def _rows(parent: Element) -> Iterator[list[str]]:
    for element in parent:
        if tag(element) != "table-row":
            yield from _rows(element)
            continue
        cells = children(element, "table-cell", "covered-table-cell")
        repeats = (min(int(value(cell, "number-columns-repeated") or 1), _REPEATS_MAX) for cell in cells)
        yield [_text(cell) for cell, count in zip(cells, repeats, strict=True) for _ in range(count)]


def _text(element: Element) -> str:
    name = tag(element)
    if name in _UNSHOWN:
        return ""
    inner = _MARKS.get(name) or (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)
    if name in ("note", "annotation"):
        return f" [{' '.join(inner.split())}]"
    return f"{inner}\n" if name in ("p", "h", "creator", "date") else inner
