"""Three-way merge of two edits of one page, section by section. It is pure, so every device gets the same result."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from rotulus.core.values.pages import PageRefused
from rotulus.core.values.records import Record
from rotulus.wiki import storage
from rotulus.wiki.formats import markdown, pkf

_FIELDS = ("path", "type", "title", "description", "front", "held_for", "proposal")
_SECTION_TAG = re.compile(r"<section\b[^<>]*>\s*\Z", re.I)
_SECTION_TAG_CHARS_MAX = 300
_Value = TypeVar("_Value")
_Name = tuple[int, str, int]  # a heading's level and title, and how many of its siblings before it have the same


class _Conflict(Exception):
    """Both edits changed the same thing, in different ways."""


class _Node(NamedTuple):
    text: str  # the heading, and what follows it up to the first subsection
    children: dict[_Name, "_Node"]


def merge(base: Record, first: Record, second: Record) -> Record | None:
    """`first` with the changes that `second` made to `base`; None if the two conflict."""
    is_pkf = bool(base.page.pkf)
    if len({(one.label, one.state, one.successor, bool(one.page.pkf)) for one in (base, first, second)}) > 1:
        return None
    try:
        tree = _merged(*(_tree(storage.content(one), is_pkf) for one in (base, first, second)))
        content = _joined(tree, "\n" if is_pkf else "\n\n")
        fields = {name: _pick(*(getattr(one.page, name) for one in (base, first, second))) for name in _FIELDS}
        placed = _pick(*([link for link in one.page.links if not link.href] for one in (base, first, second)))
        # One edit's text can swallow the other's headings, as an unclosed code block does.
        if len(content) > storage.PAGE_CHARS_MAX or _depths(_tree(content, is_pkf)) != _depths(tree):
            return None
        outline = (pkf.outline if is_pkf else markdown.outline)(content)
    except (_Conflict, PageRefused):
        return None
    addresses = {href for href, _ in outline.addresses}
    written = (link for link in (*first.page.links, *second.page.links) if link.href in addresses)
    links = tuple(dict.fromkeys([*placed, *written]))
    if len(links) > storage.LINKS_MAX:
        return None
    sources = tuple(dict.fromkeys([*first.page.sources, *second.page.sources]))
    merged = first.with_page(**fields, pkf=content if is_pkf else "", links=links, sources=sources)
    return merged._replace(text=outline.markdown, metadata={"page_type": merged.page.type.value})


def _pick(base: _Value, first: _Value, second: _Value) -> _Value:
    if first == base:
        return second
    if second not in (base, first):
        raise _Conflict
    return first


def _tree(content: str, is_pkf: bool) -> _Node:
    sections = (pkf.outline if is_pkf else markdown.outline)(content).sections
    starts = [_with_wrapper(content, one.start) if is_pkf else one.start for one in sections] + [len(content)]
    root = _Node(content[: starts[0]], {})
    enclosing = [(0, root, Counter[str]())]
    for section, start, end in zip(sections, starts, starts[1:], strict=False):
        while enclosing[-1][0] >= section.level:
            enclosing.pop()
        _, parent, seen = enclosing[-1]
        title = "" if section.level == 1 else section.title  # the page's title may change, and its sections stay
        node = parent.children[section.level, title, seen[title]] = _Node(content[start:end], {})
        seen[title] += 1
        enclosing.append((section.level, node, Counter()))
    return root


def _with_wrapper(content: str, start: int) -> int:
    """Where the `<section>` tag before a PKF heading starts."""
    found = _SECTION_TAG.search(content, max(start - _SECTION_TAG_CHARS_MAX, 0), start)
    return found.start() if found else start


def _merged(base: _Node, first: _Node, second: _Node) -> _Node:
    plain = [_plain(one) for one in (base, first, second)]
    if plain[0] == plain[1]:
        return second
    if plain[2] in plain[:2]:
        return first
    _check_names(base, first, second)
    children = {}
    for name in _order(*(list(one.children) for one in (base, first, second))):
        old, ours, theirs = (one.children.get(name) for one in (base, first, second))
        if old and ours and theirs:
            children[name] = _merged(old, ours, theirs)
        elif _pick(*(one and _plain(one) for one in (old, ours, theirs))) and (added := ours or theirs):
            children[name] = added
    text = _pick(base.text.rstrip(), first.text.rstrip(), second.text.rstrip())
    return _Node(first.text if text == first.text.rstrip() else second.text, children)


def _check_names(base: _Node, first: _Node, second: _Node) -> None:
    """Refuse edits whose sections cannot be matched by their headings."""
    old, ours, theirs = (set(one.children) for one in (base, first, second))
    repeated = {title for _, title, earlier in old | ours | theirs if earlier}
    if any(title in repeated for _, title, _ in (old ^ ours) | (old ^ theirs)):
        raise _Conflict
    if old - ours - theirs and ours - old != theirs - old:  # both may have renamed one section
        raise _Conflict


def _order(base: Sequence[_Name], first: Sequence[_Name], second: Sequence[_Name]) -> list[_Name]:
    """Every name of either edit. One that only one of them has stays behind the section that it followed there."""
    common = set(base) & set(first) & set(second)
    orders = [[name for name in names if name in common] for names in (base, first, second)]
    following: dict[_Name | None, list[_Name]] = {name: [] for name in (None, *_pick(*orders))}
    for names in (first, second):
        last = None
        for name in names:
            last = name if name in common else last
            following[last].append(name)
    return list(dict.fromkeys(name for names in following.values() for name in names))


def _walk(node: _Node, depth: int = 0) -> Iterator[tuple[int, str]]:
    yield depth, node.text
    for child in node.children.values():
        yield from _walk(child, depth + 1)


def _plain(node: _Node) -> list[str]:
    return [text.rstrip() for _, text in _walk(node)]


def _depths(node: _Node) -> list[int]:
    return [depth for depth, _ in _walk(node)]


def _joined(node: _Node, separator: str) -> str:
    """The section that ended a page has no line break after it."""
    return "".join(text if text.endswith("\n") else text + separator for _, text in _walk(node) if text).rstrip()
