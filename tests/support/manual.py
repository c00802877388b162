"""The manual's pages, and the examples in them."""

from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [*(ROOT / f"{name}.md" for name in ("README", "CONTRIBUTING", "SECURITY")), *sorted(ROOT.glob("docs/*.md"))]
MARKDOWN = MarkdownIt("commonmark").enable("table")


class Block(NamedTuple):
    language: str
    text: str
    place: str


def text_of(name):
    [page] = [page for page in PAGES if page.name == name]
    return page.read_text(encoding="utf-8")


def blocks(name):
    """Fenced and indented ones, also within lists."""
    tokens = MARKDOWN.parse(text_of(name))
    found = (token for token in tokens if token.type in ("fence", "code_block"))
    return [Block(token.info.strip(), token.content, f"{name}:{token.map[0] + 1}") for token in found]


def inline_code(name):
    inline = (child for token in MARKDOWN.parse(text_of(name)) for child in token.children or ())
    return [token.content for token in inline if token.type == "code_inline"]
