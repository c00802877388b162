"""The wiki for a browser: its tree, a page as safe HTML, and the writes that wait."""

import itertools
import re
from collections.abc import Callable, Iterator
from html import escape
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

from rotulus.core.access import versions
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.values.pages import INDEX, PageType, Relation
from rotulus.core.values.records import PAGES, Record, State
from rotulus.wiki import fact_pages, proposals, reading, storage, views
from rotulus.wiki.formats import paths

HUBS_MAX, CHILDREN_MAX, BACKLINKS_MAX = 60, 100, 50
Address = Callable[[str], str]  # of the page with this path
_WIKI_LINK = re.compile(r"\[\[([^\[\]|\n]{1,512})(?:\|([^\[\]\n]*))?\]\]")
_OUTSIDE = re.compile(r"(?i)https?://|mailto:")
_PARSER = MarkdownIt("js-default", {"maxNesting": 20})  # HTML in the text stays text


class RenderedPage(NamedTuple):
    page: views.Page
    source: str
    html: str
    above: list[views.Entry]  # its hubs, from the top down
    children: list[views.Entry]
    backlinks: list[tuple[str, views.Entry]]


class Branch(NamedTuple):
    hub: views.Entry
    children: list[views.Entry]


class PendingWrite(NamedTuple):
    id: str
    path: str
    by: str
    quarantined: bool
    text: str
    current: str
    versions: dict[str, str]  # by id: its own, and that of the page as it stands
    proposal: str  # what a model proposes with it, if it is a proposal
    stale: bool


def render_page(store: ReadTransaction, name: str, version: int | None, address: Address) -> RenderedPage:
    record = reading.get_record(store, name, version)
    keys = storage.ancestry(store, record.key) if record.page.version else [record.key, *storage.parents(record)]
    hubs = (storage.get_by_key(store, key) or _of_facts(store, key) for key in reversed(keys[1:]) if key != INDEX)
    others = [relation for relation in Relation if relation is not Relation.CHILD_OF]
    linking = store.pages.linking_to(record.key, BACKLINKS_MAX, others)
    if record.key == INDEX:
        children = [*reading.hubs(store, HUBS_MAX), *reading.children(store, INDEX, CHILDREN_MAX)]
    else:
        children = [] if fact_pages.is_hub(record.key) else reading.children(store, record.key, CHILDREN_MAX)
    return RenderedPage(
        storage.view_page(store, record),
        storage.content(record),
        _html(store.workspace.name, record, address),
        [reading.entry_of(hub) for hub in hubs if hub],
        list({child.path: child for child in children}.values()),
        [(relation, reading.entry(heading)) for relation, heading in linking],
    )


def tree(store: ReadTransaction, page: RenderedPage) -> list[Branch]:
    """The pages at the top, then the hubs, of which those on the way to this page are open."""
    way = {hub.path: hub for hub in page.above}
    hubs = {hub.path: hub for hub in reading.hubs(store, HUBS_MAX)} | way
    opened = {path for path in (*way, page.page.path) if not fact_pages.is_hub(path)}
    below = {path: reading.children(store, paths.key(path), CHILDREN_MAX) for path in opened & hubs.keys()}
    at_top = [page for page in reading.children(store, INDEX, CHILDREN_MAX) if page.page_type != PageType.HUB]
    return [Branch(page, []) for page in at_top] + [
        Branch(hub, [child for child in below.get(path, ()) if child.page_type != PageType.HUB])
        for path, hub in hubs.items()
    ]


def pending_writes(store: ReadTransaction, limit: int) -> list[PendingWrite]:
    """Proposals, and writes that lost a race or read like an injected instruction, each beside its page."""
    found = store.browsing.latest(PAGES._replace(states=(State.CANDIDATE, State.QUARANTINED)), limit)
    return [
        PendingWrite(
            one.id,
            one.page.path,
            one.page.by,
            one.state is State.QUARANTINED,
            _comparable(one),
            _comparable(page),
            {record.id: versions.of(record) for record in (one, page) if record},
            proposals.describe(store, one) if one.page.proposal else "",
            bool(one.page.proposal) and not proposals.current_pages(store, one),
        )
        for one in found
        for page in [storage.get_by_key(store, one.page.held_for)]
    ]


def _comparable(record: Record | None) -> str:
    return f"Title: {record.page.title}\nType: {record.page.type}\n\n{record.text}" if record else ""


def _of_facts(store: ReadTransaction, key: str) -> Record | None:
    return next((hub for hub in fact_pages.hubs(store) if hub.key == key), None) if fact_pages.is_hub(key) else None


def _html(workspace: str, record: Record, address: Address) -> str:
    """PKF is shown from its Markdown, so every tag here is the renderer's own. An image becomes a link to it."""

    def target(href: str) -> str:
        if _OUTSIDE.match(href) or href.startswith("#"):
            return href
        link = paths.link(href, None, workspace, record.page.path)
        path = link.target.replace(paths.ASSET, "assets/", 1) if link else ""
        return address(path) + (f"#{link.section}" if link.section else "") if link else "#"

    tokens = _PARSER.parse(record.text)
    if tokens[:1] and tokens[0].tag == "h1" and tokens[1].content == record.page.title:
        del tokens[:3]
    ids: set[str] = set()
    for place, token in enumerate(tokens):
        token.attrs.pop("style", None)
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h2" if token.tag == "h1" else token.tag
        if token.type == "heading_open":
            token.attrSet("id", _unused_id(paths.slug(tokens[place + 1].content) or "section", ids))
        if token.type in ("table_open", "fence", "code_block"):
            token.attrSet("tabindex", "0")  # it may scroll
        if token.children:
            token.children = list(_inline(token.children, target))
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _unused_id(slug: str, taken: set[str]) -> str:
    """A repeated heading is numbered, as on GitHub. The id is added to `taken`."""
    numbered = (f"{slug}-{number}" if number else slug for number in itertools.count())
    taken.add(found := next(one for one in numbered if one not in taken))
    return found


def _inline(tokens: list[Token], target: Callable[[str], str]) -> Iterator[Token]:
    def link(href: str, text: str) -> str:
        return escape(text) if in_link else f'<a href="{escape(target(href))}" rel="noreferrer">{escape(text)}</a>'

    in_link = False
    for token in tokens:
        if token.type == "image":
            html = link(str(token.attrs.get("src", "")), f"Image: {token.content or 'not loaded'}")
            token = Token("html_inline", "", 0, content=html)
        elif token.type == "text" and "[[" in token.content:
            parts = _WIKI_LINK.split(token.content)
            found = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
            html = "".join(link(f"/{name.strip()}", label or name) + escape(rest) for name, label, rest in found)
            token = Token("html_inline", "", 0, content=escape(parts[0]) + html)
        elif token.type in ("link_open", "link_close") and (in_link := token.type == "link_open"):
            token.attrs = {"href": target(str(token.attrs.get("href", ""))), "rel": "noreferrer"}
        yield token
