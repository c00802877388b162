"""An RTF file's text."""

import re

from striprtf.striprtf import rtf_to_text

from rotulus.core.io.text_files import to_text
from rotulus.core.values.documents import Format
from rotulus.documents.formats import sections
from rotulus.documents.formats.sections import Options, Section, Text

_NOTE = re.compile(
    r"\{(?:\\\*)?\\(?:footnote|annotation|(?:head|foot)er[lrf]?)\b ?"
)  # the library would leave these groups out


def read(data: bytes, options: Options) -> Text:
    source = _NOTE.sub("{ ", to_text(data))
    text: str = rtf_to_text(source, errors="replace")  # type: ignore[no-untyped-call]
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF writes an emoji as two halves
    warning = "Its text boxes were not read. Save it as DOCX." if "\\shptxt" in source else ""
    lines = (
        sections.table([line[:-1].split("|")]) if line.endswith("|") else f"\n{line}\n" for line in text.split("\n")
    )
    return Text([Section(re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip(), Format.TEXT)], warning=warning)
