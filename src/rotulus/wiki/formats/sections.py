"""Finding and changing one section of a page, in the form that the page has."""

import re
from html import escape
from itertools import chain

from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.pages import PageRefused
from rotulus.wiki.formats import markdown, pkf
from rotulus.wiki.formats.outline import Section
from rotulus.wiki.formats.paths import slug


class Sections:
    def __init__(self, content: str, *, is_pkf: bool) -> None:
        self._content, self._is_pkf = content, is_pkf
        self.all = (pkf.outline if is_pkf else markdown.outline)(content).sections

    def text(self, name: str) -> str:
        section = self._named(name)
        return self._content[section.start : section.end].strip()

    def overlap(self, one: str, other: str) -> bool:
        first, second = self._named(one), self._named(other)
        return first.start < second.end and second.start < first.end

    def rewritten(self, name: str, text: str) -> str:
        """Replace a section's text. The heading stays, unless the text starts with one of its level."""
        section, text = self._named(name), self._in_form(text)
        return self._spliced(section.start if _level(text) == section.level else section.body, section.end, text)

    def appended(self, name: str, text: str) -> str:
        """Append to that section, or add a new section at the end of the page."""
        text, section = self._in_form(text), self._find(name)
        if section is None and not _level(text):
            title = " ".join(name.split())
            text = f'<h2 id="{slug(name)}">{escape(title)}</h2>\n{text}' if self._is_pkf else f"## {title}\n\n{text}"
        end = section.end if section else len(self._content)
        return self._spliced(end, end, text)

    def without(self, name: str) -> str:
        """The content without that section, if it has one."""
        section = self._find(name)
        return self._spliced(section.start, section.end, "") if section else self._content

    def _find(self, name: str) -> Section | None:
        wanted = name.strip().lstrip("#").strip()
        by_anchor = (section for section in self.all if section.anchor == wanted)
        by_title = (section for section in self.all if section.title.casefold() == wanted.casefold())
        alike = (section for section in self.all if _words(section.title) == _words(wanted) != "")
        return next(chain(by_anchor, by_title, alike), None)

    def _named(self, name: str) -> Section:
        if section := self._find(name):
            return section
        there = ", ".join(section.anchor or slug(section.title) for section in self.all[:30]) or "none"
        raise PageRefused("section_not_found", "The page has no such section.", f"Its sections are: {there}.")

    def _in_form(self, text: str) -> str:
        text = text.strip()
        if self._is_pkf and not text.startswith("<"):
            from markdown_it import MarkdownIt

            return str(MarkdownIt("js-default").render(text)).strip()
        return pkf.outline(text).markdown if not self._is_pkf and pkf.is_pkf(text) else text

    def _spliced(self, start: int, end: int, text: str) -> str:
        rest = self._content[end:].lstrip("\n")
        spliced = ("\n" if self._is_pkf else "\n\n").join(filter(None, (self._content[:start].rstrip(), text, rest)))
        # Otherwise the sections below would become part of this one, and go when it is next rewritten.
        if rest and not self._is_pkf:
            starts = (section.start for section in markdown.outline(spliced).sections)
            if len(spliced) - len(rest) not in starts:
                raise InvalidInput("The text leaves a code block open.", hint="Close it.")
        return spliced


def _words(title: str) -> str:
    """Its slug, in which C, C# and C++ still differ."""
    return slug(title.replace("#", "sharp").replace("+", "plus"))


def _level(text: str) -> int:
    found = re.match(r"(#{1,6}) |<h([1-6])", text, re.I)
    return 0 if not found else len(found[1]) if found[1] else int(found[2])
