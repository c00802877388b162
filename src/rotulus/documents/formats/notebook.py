"""A Jupyter notebook's cells and what they printed, as Markdown."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rotulus.core.io.text_files import to_text
from rotulus.documents.formats import html, sections
from rotulus.documents.formats.sections import Options, Section, Text

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def read(data: bytes, options: Options) -> Text:
    notebook = json.loads(to_text(data))
    sheets = notebook.get("worksheets") or [notebook]  # version 3 had worksheets
    blocks = (block for sheet in sheets for cell in sheet["cells"] for block in _blocks(cell))
    return Text([Section(sections.paragraphs(blocks))], str(notebook.get("metadata", {}).get("title", "")))


def _blocks(cell: dict[str, Any]) -> Iterator[str]:
    source = "".join(cell.get("source") or cell.get("input") or "")
    if cell["cell_type"] == "heading":
        yield sections.heading(source, cell.get("level", 1))
    else:
        yield source if cell["cell_type"] == "markdown" else _fenced(source)
    for output in cell.get("outputs", ()):
        shown = output.get("data", {})
        if "evalue" in output:
            yield _fenced(f"{output.get('ename')}: {output['evalue']}")
        elif page := html.read("".join(shown.get("text/html", "")))[0]:
            yield page
        else:
            yield _fenced("".join(output.get("text") or shown.get("text/markdown") or shown.get("text/plain") or ""))


def _fenced(text: str) -> str:
    fence = "````" if "```" in text else "```"
    return f"{fence}\n{_COLOUR.sub('', text).rstrip()}\n{fence}" if text.strip() else ""
