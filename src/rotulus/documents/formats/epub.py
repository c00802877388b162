"""An EPUB's chapters, in reading order."""

from rotulus.core.values.documents import Unreadable
from rotulus.documents.formats import html
from rotulus.documents.formats.archive import Archive, find, resolve, value
from rotulus.documents.formats.sections import Options, Section, Text


def read(data: bytes, options: Options) -> Text:
    archive = Archive(data)
    main = value(next(find(archive.xml("META-INF/container.xml"), "rootfile")), "full-path")
    package = archive.xml(main)
    files = {value(item, "id"): resolve(main, value(item, "href")) for item in find(package, "item")}
    chapters = [files.get(value(item, "idref"), "") for item in find(package, "itemref")]
    locked = find(archive.optional_xml("META-INF/encryption.xml"), "CipherReference")
    if {resolve("", value(one, "URI")) for one in locked}.intersection(chapters):
        raise Unreadable("The book is locked with DRM.", hint="Send a copy that has none.")
    found = []
    for number, name in enumerate(chapters, 1):
        if name in archive.names:
            found.append(Section(html.read(archive.text(name))[0]))
        options.progress(number, len(chapters))
    missing = len(chapters) - len(found)
    return Text(found, archive.title(main), f"The file lacks {missing} of the book's chapters." if missing else "")
