"""The ZIP archives of XML that Office, OpenDocument and EPUB files are."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rotulus.core.io.text_files import to_text
from rotulus.core.values.documents import Unreadable

UNPACKED_BYTES_MAX = 64 << 20  # of one part
TAGS_MAX = 3_000_000  # of one part: each takes far more memory than its bytes


class Archive:
    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self.names = dict.fromkeys(self._zip.namelist())

    def text(self, name: str) -> str:
        """The size that an archive states may be false, so no more is unpacked than is allowed."""
        with self._zip.open(name) as packed:
            data = packed.read(UNPACKED_BYTES_MAX + 1)
        if len(data) > UNPACKED_BYTES_MAX or data.count(b"<") > TAGS_MAX:
            message = f"The file unpacks to more than {UNPACKED_BYTES_MAX >> 20} MiB or {TAGS_MAX:,} tags."
            raise Unreadable(message, hint="Split it.")
        return to_text(data)

    def xml(self, name: str) -> Element:
        text = self.text(name)
        if "<!ENTITY" in text:
            raise ValueError("these formats declare no entities, which can multiply without end")
        return ElementTree.fromstring(text)

    def optional_xml(self, name: str) -> Element:
        return self.xml(name) if name in self.names else Element("absent")

    def title(self, part: str = "docProps/core.xml") -> str:
        return next((element.text or "" for element in find(self.optional_xml(part), "title")), "")

    def related(self, part: str) -> dict[str, tuple[str, str]]:
        """The parts that an Office part refers to: by id, the kind and the name of each."""
        folder, name = posixpath.split(part)
        return {
            value(link, "Id"): (value(link, "Type").rpartition("/")[2], resolve(part, value(link, "Target")))
            for link in self.optional_xml(f"{folder}/_rels/{name}.rels")
        }


def resolve(part: str, target: str) -> str:
    """The name in the archive of what a part links to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), unquote(target))).lstrip("/")


def tag(element: Element) -> str:
    """Its name without the namespace, which differs between versions of a format."""
    return element.tag.rpartition("}")[2]


def value(element: Element, name: str) -> str:
    return next((given for key, given in element.items() if key.rpartition("}")[2] == name), "")


def find(element: Element, name: str) -> Iterator[Element]:
    return (inner for inner in element.iter() if tag(inner) == name)


def children(element: Element, *names: str) -> list[Element]:
    return [inner for inner in element if tag(inner) in names]
