"""What a web page shows, as Markdown."""

import re
from html.parser import HTMLParser
from itertools import pairwise

from rotulus.documents.formats import sections

_UNSHOWN = {"script", "style", "noscript", "template", "svg", "nav", "iframe", "select", "title", "private"}
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_BLOCKS = {"p", "div", "section", "article", "main", "aside", "header", "footer", "blockquote", "figure", "hr"}
_BLOCKS |= {"ul", "ol", "dl", "table", "form", "details", "address"}
_HEADINGS = {f"h{level}": "#" * level for level in range(1, 7)}
_HIDING = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_UNPARSED = re.compile(r"<!\[(?!CDATA\[)|&#\d{10,}+;?")
_ROW_CHARS_MAX = 2000  # a longer row lays out a page, and holds no data
_LOOKED_BACK = 200  # elements among which an end tag finds its start


def read(source: str) -> tuple[str, str]:
    """Its text and its title."""
    page = _Page()
    feed(page, source)
    page.end_row()
    return "".join(page.parts).strip(), " ".join("".join(page.title).split())


def feed(parser: HTMLParser, source: str) -> None:
    """Feed a page to the parser, minus constructs that crash it. As in a browser, an unclosed tag hides the rest."""
    parser.feed(_UNPARSED.sub(lambda found: "<!-" if found[0] == "<![" else "\ufffd", source))
    if not parser.rawdata.startswith("<"):  # closing would read on to the end from each `<` that is left
        parser.close()


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.title: list[str] = []
        self._open: list[str] = []
        self._hidden_from: int | None = None  # the depth of the element that hides what is being read
        self._due, self._lead = "", ""  # the white space and the mark that go before the next word
        self._verbatim = 0
        self._cells: list[int] = []  # where in `parts` each cell of the open row starts
        self._row_gap = ""  # the white space before that row

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        if tag in ("p", "li", "td", "th", "tr", "dt", "dd") and self._open[-1:] == [tag]:
            self.handle_endtag(tag)
        if tag not in _VOID:
            hides = tag in _UNSHOWN or "hidden" in given or _HIDING.search(given.get("style") or "")
            if hides and self._hidden_from is None:
                self._hidden_from = len(self._open)
            self._open.append(tag)
        if self._hidden_from is None:
            self._start_element(tag, given)

    def _start_element(self, tag: str, given: dict[str, str | None]) -> None:
        if tag in _HEADINGS or tag in ("table", "pre"):
            self._cells = []  # the row around it lays out the page
        if tag in _HEADINGS:
            self._due, self._lead = "\n\n", f"{_HEADINGS[tag]} "
        elif tag == "pre":
            self._due, self._verbatim = "\n\n", self._verbatim + 1
            self._write("```\n")
        elif tag in ("td", "th"):
            span = given.get("colspan") or ""
            self._cells += [len(self.parts)] * (int(span) if re.fullmatch(r"[1-9]\d?", span) else 1)
            self._due = self._due or " "
        elif tag in ("li", "tr", "br", "dt", "dd"):
            if tag == "tr":
                self.end_row()
            self._due = "\n\n" if self._due == "\n\n" else "\n"
            self._lead = "- " if tag == "li" else self._lead
            self._row_gap = self._due if tag == "tr" else self._row_gap
        elif tag in _BLOCKS:
            self._due = "\n\n"
        elif tag == "img" and given.get("alt"):
            self.handle_data(f" {given['alt']} ")

    def handle_endtag(self, tag: str) -> None:
        if tag not in self._open[-_LOOKED_BACK:]:
            return
        while self._open.pop() != tag:
            pass
        if self._hidden_from is not None:
            self._hidden_from = self._hidden_from if len(self._open) > self._hidden_from else None
        elif tag == "pre" and self._verbatim:
            self.parts.append("```" if self.parts[-1].endswith("\n") else "\n```")
            self._due, self._verbatim = "\n\n", self._verbatim - 1
        elif tag == "tr":
            self.end_row()
        elif tag in _BLOCKS or tag in _HEADINGS:
            if tag == "table":
                self.end_row()
            self._due, self._lead = "\n\n", ""

    def end_row(self) -> None:
        """Put the open row on one line, whatever paragraphs its cells have."""
        starts, self._cells = self._cells, []
        cells = ["".join(self.parts[start:end]) for start, end in pairwise([*starts, len(self.parts)])]
        if len(cells) > 1 and 0 < sum(map(len, cells)) <= _ROW_CHARS_MAX:
            self.parts[starts[0] :] = [(self._row_gap or "\n") + sections.table([cells])]
            self._due = "\n"

    def handle_data(self, data: str) -> None:
        if self._open[-1:] == ["title"] and "svg" not in self._open[-_LOOKED_BACK:]:
            self.title.append(data)
        if self._hidden_from is not None:
            return
        if self._verbatim:
            self._write(data)
            return
        if data[:1].isspace():
            self._due = self._due or " "
        if words := data.split():
            self._write(" ".join(words))
            self._due = " " if data[-1].isspace() else ""

    def _write(self, text: str) -> None:
        self.parts.append(self._due + self._lead + text)
        self._due = self._lead = ""
