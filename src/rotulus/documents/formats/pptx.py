"""A PowerPoint file's slides, with their tables, charts, diagrams, notes and comments."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from rotulus.core.values.documents import Format
from rotulus.documents.formats import sections
from rotulus.documents.formats.archive import Archive, children, find, tag, value
from rotulus.documents.formats.docx import text_of
from rotulus.documents.formats.sections import Options, Section, Text

_MAIN = "ppt/presentation.xml"
_TITLES = ("title", "ctrTitle")


def read(data: bytes, options: Options) -> Text:
    archive = Archive(data)
    parts = archive.related(_MAIN)
    listed = [slide for order in children(archive.xml(_MAIN), "sldIdLst") for slide in order]
    found = []
    for number, entry in enumerate(listed, 1):
        link = next(given for key, given in entry.items() if key.endswith("}id"))
        found.append(_slide(archive, parts[link][1])._replace(slide=number))
        options.progress(number, len(listed))
    return Text(found, archive.title())


def _slide(archive: Archive, name: str) -> Section:
    slide = archive.xml(name)
    title = next((text_of(shape) for shape in find(slide, "sp") if _placeholder(shape) in _TITLES), "")
    blocks = list(_blocks(slide))
    for kind, part in archive.related(name).values():
        if kind == "chart":
            blocks += _chart(archive.optional_xml(part))
        elif kind == "diagramData":
            blocks += [text_of(paragraph).strip() for paragraph in find(archive.optional_xml(part), "p")]
        elif kind == "notesSlide" and (notes := sections.paragraphs(_blocks(archive.optional_xml(part)))):
            blocks.append(f"Notes: {notes}")
        elif kind == "comments":
            comments = archive.optional_xml(part).iter()
            blocks += [f"Comment: {one.text}" for one in comments if tag(one) in ("text", "t") and one.text]
    return Section(sections.paragraphs(blocks), Format.TEXT, heading=" ".join(title.split()))


def _blocks(parent: Element) -> Iterator[str]:
    for element in parent:
        if tag(element) == "sp":
            yield "" if _placeholder(element) == "sldNum" else text_of(element).strip()
        elif tag(element) == "tbl":
            yield sections.table(map(text_of, children(row, "tc")) for row in children(element, "tr"))
        elif tag(element) == "pic":
            yield from (value(about, "descr") for about in find(element, "cNvPr"))
        elif tag(element) != "Fallback":
            yield from _blocks(element)


def _placeholder(shape: Element) -> str:
    return next((value(one, "type") for one in find(shape, "ph")), "")


def _chart(chart: Element) -> list[str]:
    """Its titles, and its values as a table with a column for each series."""

    def points(series: Element, *names: str) -> dict[str, str]:
        found = (point for part in children(series, *names) for point in find(part, "pt"))
        return {value(point, "idx"): "".join(point.itertext()) for point in found}

    every = list(find(chart, "ser"))
    labels = points(every[0], "cat", "xVal") if every else {}
    columns = [points(series, "val", "yVal") for series in every]
    header = ["", *(" ".join(points(series, "tx").values()) for series in every)]
    indexes = dict.fromkeys(index for column in columns for index in column)
    rows = ([labels.get(index, ""), *(column.get(index, "") for column in columns)] for index in indexes)
    return [*(text_of(title).strip() for title in find(chart, "title")), sections.table([header, *rows])]
