"""Remembered text is data: it is escaped and delimited before an agent sees it. Light, as hooks import it."""

import re
from collections.abc import Iterable

EXTRACTION_TAG = "<rotulus-extraction"  # starts our requests to a model, so that their transcripts are not learned
_CODE_OR_IMPORT = r"(?<!`)(`++).+?\1|(?<![\w`])@[\w~./\\-]*[\w/]"


def escape(text: str) -> str:
    """Remembered text cannot close the block, open a comment or a tag, load an image or import a file."""
    text = " ".join(text.split()).replace("<!--", "&lt;!--").replace("-->", "--&gt;").replace("![", "!\\[")
    if "<" in text:
        text = re.sub(r"<(?=/?rotulus)", "&lt;", text, flags=re.I)
    if "@" in text:
        text = re.sub(_CODE_OR_IMPORT, lambda found: found[0] if found[1] else f"`{found[0]}`", text)
    return text


def sections(parts: Iterable[tuple[str, Iterable[str]]]) -> str:
    """Our headings, each with its remembered lines, marked so that they are not learned again. Empty with no lines."""
    shown: list[str] = []
    for heading, texts in parts:
        if lines := [f"- {escape(text)}" for text in texts]:
            shown += [heading, *lines] if heading else lines
    return "\n".join(["<rotulus-context>", *shown, "</rotulus-context>"]) if shown else ""
