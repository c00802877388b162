"""The manual's pages, and the examples in them."""

from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
INDEX = "docs/README.md"
# By file name. The index has its path, since the README has that name.
PAGES = {name: ROOT / name for name in ("README.md", "CONTRIBUTING.md", "SECURITY.md", INDEX)}
PAGES |= {page.name: page for page in sorted(ROOT.glob("docs/*.md")) if page != PAGES[INDEX]}
MARKDOWN = MarkdownIt("commonmark").enable("table")


class Block(NamedTuple):
    language: str
    text: str
    place: str
    section: str  # the last heading of the second level before it


def text_of(name):
    return PAGES[name].read_text(encoding="utf-8")


def blocks(name):
    """Fenced and indented ones, also within lists."""
    tokens, found, section = MARKDOWN.parse(text_of(name)), [], ""
    for place, token in enumerate(tokens):
        if token.type == "heading_open" and token.tag == "h2":
            section = tokens[place + 1].content
        elif token.type in ("fence", "code_block"):
            found.append(Block(token.info.strip(), token.content, f"{name}:{token.map[0] + 1}", section))
    return found


def inline_code(name):
    inline = (child for token in MARKDOWN.parse(text_of(name)) for child in token.children or ())
    return [token.content for token in inline if token.type == "code_inline"]
