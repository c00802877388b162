"""Markdown, with YAML front matter and [[wiki links]]."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

from rotulus.core.text import structured
from rotulus.core.values.pages import Relation
from rotulus.wiki.formats.outline import Outline, Section
from rotulus.wiki.formats.paths import slug

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_NESTING_MAX = 20  # as in CommonMark; an unclosed bracket is read this many times
_FIELD_START = re.compile(r"^(?=[^\s#-])", re.M)
_OWN_FIELDS = ("path", "title", "description", "type", "visibility", "parent", "links", "sources", "superseded")
_WIKI_LINK = re.compile(r"\[\[([^\[\]|\n]{1,512})(?:\|[^\[\]\n]*)?\]\]")


def split(content: str) -> tuple[Mapping[str, object], str]:
    """Split the front matter from the body. A block between two `---` lines that is not a mapping is body text."""
    if (found := _FRONT_MATTER.match(content)) and _bracket_depth(found[1]) <= _NESTING_MAX:
        import yaml

        try:
            structured.check_yaml(found[1])
            fields = yaml.load(found[1], yaml.BaseLoader)  # every value stays text, and nothing is constructed
        except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
            fields = None
        if isinstance(fields, dict):
            return fields, content[found.end() :].lstrip("\n")
    return {}, content


def foreign_fields(content: str) -> str:
    """The front matter's lines that are not the wiki's own, as they were written if they can stand alone."""
    fields, found = split(content)[0], _FRONT_MATTER.match(content)
    others = {name: value for name, value in fields.items() if name not in _OWN_FIELDS}
    if not (found and others):
        return ""
    kept = "".join(part for part in _FIELD_START.split(found[1]) if part.partition(":")[0] not in _OWN_FIELDS)
    return kept if split(f"---\n{kept}---")[0].keys() == others.keys() and kept[0] != "{" else _yaml(others)


def joined(fields: Mapping[str, object], foreign: str, text: str) -> str:
    return f"---\n{_yaml(fields)}{foreign}---\n\n{text}\n"


def _bracket_depth(text: str) -> int:
    """YAML's scanner looks at every open bracket for each token."""
    steps = (1 if bracket in "[{" else -1 for bracket in re.findall(r"[\[\]{}]", text))
    return max(accumulate(steps, lambda depth, step: max(depth + step, 0), initial=0))


def _yaml(fields: Mapping[str, object]) -> str:
    import yaml

    return yaml.safe_dump(dict(fields), allow_unicode=True, sort_keys=False, width=10_000)


def outline(text: str) -> Outline:
    """The outline of a text that has no front matter."""
    tokens = _parser().parse(text)
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    headings = [
        (int(token.tag[1]), tokens[place + 1].content, starts[token.map[0]], min(starts[token.map[1]], len(text)))
        for place, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    sections, ends, anchors = list[Section](), [len(text)] * 7, _anchors(title for _, title, _, _ in headings)
    for level, title, start, body in reversed(headings):
        sections.append(Section(anchors.pop(), title, level, start, body, ends[level]))
        ends[level:] = [start] * (7 - level)
    addresses = (address for token in tokens for address in _addresses(token.children or []))
    return Outline(text, {}, tuple(reversed(sections)), tuple(addresses))


def _anchors(titles: Iterable[str]) -> list[str]:
    """As on GitHub, a second `usage` is `usage-1`."""
    seen, anchors = Counter[str](), []
    for anchor in map(slug, titles):
        anchors.append(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
        seen[anchor] += 1
    return anchors


def _addresses(tokens: "list[Token]") -> Iterator[tuple[str, Relation | None]]:
    """A link's title may be its relation."""
    for token in tokens:
        if token.type in ("link_open", "image"):
            title, href = token.attrs.get("title"), str(token.attrs.get("href") or token.attrs.get("src") or "")
            if token.type == "link_open" or href.startswith("prismer:"):
                yield href, Relation(str(title)) if title in tuple(Relation) else None
        elif token.type == "text":
            yield from ((f"/{name.strip()}", None) for name in _WIKI_LINK.findall(token.content))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default", {"maxNesting": _NESTING_MAX})
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]  # so that it can be found in the text again
    return parser
