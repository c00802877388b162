"""A Word file's headings, paragraphs, lists, tables and notes, as Markdown."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rotulus.core.io.text_files import to_text
from rotulus.core.values.documents import Unreadable

UNPACKED_BYTES_MAX = 64 << 20  # of one part
TAGS_MAX = 3_000_000  # of one part: each takes far more memory than its bytes
_DAMAGE = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, EOFError, RuntimeError, ValueError)
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSHOWN = ("pPr", "del", "moveFrom", "Fallback")


def read(data: bytes) -> tuple[str, str]:
    """Its text and its title."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            main = next((name for name in archive.namelist() if re.fullmatch(r"word/document\d*\.xml", name)), None)
            if main is None:
                raise Unreadable("The file is an archive, but no Word document.", hint="Send it as PDF, CSV or text.")
            styles = {_value(style, "styleId"): _setting(style, "name") for style in _part(archive, "word/styles.xml")}
            parts = (_part(archive, name) for name in (main, "word/footnotes.xml", "word/endnotes.xml"))
            text = "\n\n".join(block for part in parts for block in _blocks(part, styles) if block.strip())
            return text, next((e.text or "" for e in _part(archive, "docProps/core.xml") if _name(e) == "title"), "")
    except _DAMAGE as error:
        raise Unreadable("The Word file is damaged or encrypted.", hint="Save it again, with no password.") from error


def _part(archive: zipfile.ZipFile, name: str) -> Element:
    """The size that an archive states may be false, so no more is unpacked than is allowed."""
    if name not in archive.namelist():
        return Element("absent")
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("only these two are unpacked a piece at a time")
    with archive.open(name) as packed:
        xml = packed.read(UNPACKED_BYTES_MAX + 1)
    if len(xml) > UNPACKED_BYTES_MAX or xml.count(b"<") > TAGS_MAX:
        message = f"The Word file unpacks to more than {UNPACKED_BYTES_MAX >> 20} MiB or {TAGS_MAX:,} tags."
        raise Unreadable(message, hint="Split it.")
    if "<!DOCTYPE" in (text := to_text(xml)):
        raise ValueError("Word declares no entities, which can multiply without end")
    return ElementTree.fromstring(text)


def _blocks(parent: Element, styles: dict[str, str]) -> Iterator[str]:
    for element in parent:
        if _name(element) == "p":
            yield _paragraph(element, styles)
        elif _name(element) == "tbl":
            rows = ([cell for cell in row if _name(cell) == "tc"] for row in element if _name(row) == "tr")
            yield "\n".join(" | ".join(" ".join(_text(cell).split()) for cell in row) for row in rows)
        elif _name(element) not in _UNSHOWN:
            yield from _blocks(element, styles)


def _paragraph(element: Element, styles: dict[str, str]) -> str:
    """A style's id is in the writer's language, and its name in English."""
    text, named = _text(element).strip(), _setting(element, "pStyle")
    style = (styles.get(named) or named).lower()
    if text and (heading := re.fullmatch(r"heading ?([1-6])|title", style)):
        return f"{'#' * int(heading[1] or 1)} {' '.join(text.split())}"
    return f"- {text}" if text and (_setting(element, "numId") or style.startswith("list")) else text


def _text(element: Element) -> str:
    if (name := _name(element)) in _UNSHOWN:
        return ""
    inner = element.text or "" if name == "t" else _MARKS.get(name) or "".join(map(_text, element))
    return f"{inner}\n" if name == "p" else inner


def _setting(element: Element, name: str) -> str:
    return next((_value(inner, "val") for inner in element.iter() if _name(inner) == name), "")


def _value(element: Element, name: str) -> str:
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), "")


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
