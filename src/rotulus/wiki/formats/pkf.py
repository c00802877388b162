"""PKF 1.1: an HTML fragment with JSON front matter. It is checked, and put into Markdown for search and export."""

import json
import re
from html.parser import HTMLParser
from itertools import accumulate

from rotulus.core.values.pages import PageRefused, Relation
from rotulus.wiki.formats.outline import Outline, Section

FRONT_MATTER_TYPE = "application/prismer+json"
NESTING_MAX = 100
_OPENING = re.compile(r"<(?:script|section|article|h[2-6]|h1 id|p>)", re.I)
_ACTIVE = frozenset({"style", "iframe", "frame", "object", "embed", "link", "meta", "base", "form", "svg", "math"})
_VOID = frozenset(
    {"br", "hr", "img", "col", "input", "source", "track", "wbr", "area", "link", "meta", "base", "embed"}
)
_BLOCKS = frozenset({"p", "div", "section", "article", "ul", "ol", "table", "blockquote", "figure", "dl", "details"})
_MARKS = {"strong": "**", "b": "**", "em": "*", "i": "*", "code": "`", "del": "~~"}
_ADDRESSES = ("href", "src", "srcset", "action", "formaction", "poster", "xlink:href")
_SECTION_ID = re.compile(r"sec_[0-9a-hjkmnp-tv-z]{26}")


def is_pkf(content: str) -> bool:
    content = content.strip()
    has_front_matter = content.startswith("<") and FRONT_MATTER_TYPE in content[:200]
    return has_front_matter or (bool(_OPENING.match(content)) and content.endswith(">"))


def outline(content: str) -> Outline:
    reader = _Reader(content)
    try:
        reader.feed(content)
        if "<" in reader.rawdata:  # closing would read on to the end from each `<` that is left
            reader.faults.append("a tag or comment that is never closed")
        else:
            reader.close()
    except (AssertionError, ValueError):  # the parser's answers to a broken declaration and to an endless number
        reader.faults.append("markup that cannot be read")
    if reader.faults:
        faults = list(dict.fromkeys(reader.faults))[:10]
        raise PageRefused("pkf_invalid", f"The PKF has {'; '.join(faults)}.", "Mend that, or write Markdown.")
    text = re.sub(r"\n[ \t]*\n\s*\n", "\n\n", "".join(reader.parts)).strip()
    return Outline(text, reader.fields, tuple(reader.sections), tuple(reader.addresses))


class _Reader(HTMLParser):
    def __init__(self, content: str) -> None:
        super().__init__()
        self.parts, self.faults, self.sections = list[str](), list[str](), list[Section]()
        self.fields: dict[str, object] = {}
        self.addresses: list[tuple[str, Relation | None]] = []
        self._content, self._lines = content, [0, *accumulate(len(line) + 1 for line in content.split("\n"))]
        self._open: list[tuple[str, str]] = []  # each element, with the Markdown that closes it
        self._unended: list[tuple[int, int]] = []  # each section's place in the list, and its heading's depth
        self._ids, self._heading_from, self._cells = set[str](), 0, 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        self._check(tag, [(name, value or "") for name, value in attrs], given)
        if len(self._open) >= NESTING_MAX:
            self.faults.append(f"elements nested more than {NESTING_MAX} deep")
            return
        if tag in ("li", "p", "tr", "td", "th") and self._open and self._open[-1][0] == tag:
            self.handle_endtag(tag)
        opening, closing = self._markdown(tag, given)
        self.parts.append(opening)
        if re.fullmatch(r"h[1-6]", tag):
            self._end_sections(level=int(tag[1]))
            self._unended.append((len(self.sections), len(self._open)))
            self.sections.append(Section(given.get("id", ""), "", int(tag[1]), self._place(), 0, len(self._content)))
            self._heading_from = len(self.parts)
        if tag not in _VOID:
            self._open.append((tag, closing))

    def handle_endtag(self, tag: str) -> None:
        if all(name != tag for name, _ in self._open):
            return
        if re.fullmatch(r"h[1-6]", tag):
            title, body = "".join(self.parts[self._heading_from :]).strip(), self._content.find(">", self._place()) + 1
            self.sections[-1] = self.sections[-1]._replace(title=title, body=body)
        name = ""
        while name != tag:
            name, closing = self._open.pop()
            self.parts.append(closing)
        if tag == "tr" and self._cells:
            self.parts.append("\n|" + " --- |" * self._cells)
            self._cells = 0
        self._end_sections(depth=len(self._open))

    def handle_data(self, data: str) -> None:
        inside = {name for name, _ in self._open}
        if "script" in inside:
            self._front_matter(data)
        elif "pre" in inside:
            self.parts.append(data)
        elif data.strip() or (self.parts and self.parts[-1][-1:] not in ("", "\n", " ", "|")):
            self.parts.append(re.sub(r"\s+", " ", data))

    def close(self) -> None:
        super().close()
        self.faults += [f"an unclosed <{name}>" for name, _ in self._open if re.fullmatch(r"script|h[1-6]", name)]

    def _check(self, tag: str, attributes: list[tuple[str, str]], given: dict[str, str]) -> None:
        is_first = not self._content[: self._place()].strip() if tag == "script" else False
        if tag in _ACTIVE or (tag == "script" and not (is_first and attributes == [("type", FRONT_MATTER_TYPE)])):
            self.faults.append(f"a <{tag}> element")
        for name, value in attributes:
            if name.startswith("on") or name == "style":
                self.faults.append(f"the attribute {name[:30]}")
            elif name in _ADDRESSES and re.match(r"(?i)(?:java|vb)script:|data:", re.sub(r"[\s\x00-\x20]", "", value)):
                self.faults.append("a script or data URL")
        if (anchor := given.get("id")) is not None:
            if anchor in self._ids:
                self.faults.append(f"the anchor {anchor[:40]!r} twice")
            self._ids.add(anchor)
        if "data-sid" in given and not _SECTION_ID.fullmatch(given["data-sid"]):
            self.faults.append("a data-sid that is not sec_ and 26 characters of base 32")
        if tag == "a" and given.get("rel", Relation.RELATED) not in tuple(Relation):
            self.faults.append(f"a rel that is none of {', '.join(Relation)}")

    def _link(self, tag: str, address: str, given: dict[str, str]) -> tuple[str, str]:
        relation = given.get("rel", "")
        if tag == "a" or address.startswith("prismer:"):
            self.addresses.append((address, Relation(relation) if relation in tuple(Relation) else None))
        target = address.replace(" ", "%20") + (relation and f' "{relation}"')
        return ("[", f"]({target})") if tag == "a" else (f"[{given.get('alt') or 'image'}]({target})", "")

    def _markdown(self, tag: str, given: dict[str, str]) -> tuple[str, str]:
        address = given.get("href" if tag == "a" else "src", "")
        if tag in ("a", "img") and address:
            return self._link(tag, address, given)
        if tag in _MARKS and all(name != "pre" for name, _ in self._open):
            return _MARKS[tag], _MARKS[tag]
        if re.fullmatch(r"h[1-6]", tag):
            return f"\n\n{'#' * int(tag[1])} ", "\n\n"
        if tag == "li":
            lists = [name for name, _ in self._open if name in ("ul", "ol")]
            return f"\n{'   ' * (len(lists) - 1)}{'1.' if lists[-1:] == ['ol'] else '-'} ", ""
        self._cells += tag == "th"
        is_in_line = any(name in ("li", "td", "th") for name, _ in self._open)
        others = {"pre": ("\n\n```\n", "\n```\n\n"), "tr": ("\n|", ""), "td": (" ", " |"), "th": (" ", " |")}
        others |= dict.fromkeys(("br", "hr", "dt", "dd", "figcaption", "summary"), ("\n", ""))
        return others.get(tag) or (("\n\n", "\n\n") if tag in _BLOCKS and not is_in_line else ("", ""))

    def _front_matter(self, data: str) -> None:
        try:
            fields = json.loads(data)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            self.faults.append("front matter that is no JSON object")
        elif not all(isinstance(fields.get(name, ""), str) for name in ("type", "title", "description", "pkfVersion")):
            self.faults.append("front matter whose type, title, description or pkfVersion is not a string")
        elif not fields.get("pkfVersion", "1.1").startswith("1."):
            self.faults.append("a pkfVersion that is not 1.x")
        else:
            self.fields = fields

    def _end_sections(self, *, level: int = 7, depth: int = NESTING_MAX) -> None:
        """A section ends at a heading of its level, or with the element that holds its own heading."""
        while self._unended and (self.sections[self._unended[-1][0]].level >= level or self._unended[-1][1] > depth):
            place, _ = self._unended.pop()
            self.sections[place] = self.sections[place]._replace(end=self._place())

    def _place(self) -> int:
        line, column = self.getpos()
        return self._lines[line - 1] + column
