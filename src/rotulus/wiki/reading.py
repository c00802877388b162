"""Loading and listing pages, and the digest. Each shows only what its reader may see."""

import re
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256

from rotulus.core.access.transactions import Heading, ReadTransaction
from rotulus.core.text import screen
from rotulus.core.text.delimit import escape, sections
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.pages import INDEX, PageDetail, PageLink, PageType, Relation
from rotulus.core.values.records import PROJECT, Filter, Period, Record, RecordKind, State
from rotulus.core.values.time import to_datetime
from rotulus.wiki import fact_pages, storage, views
from rotulus.wiki.formats import paths

DIGEST_BYTES, DIGEST_BYTES_MIN = 8192, 512
HUBS_SHOWN_MAX = 200
LINKS_SHOWN_MAX = 500
_HUBS_READ_AT_ONCE = 32
_MORE = "There are more hubs: use memory_browse."
_HUB_LIST = re.compile(r"^## Hubs$((?:\n(?:- \[.*)?$)*)", re.M)


def load(reading: ReadTransaction, name: str, section: str = "", version: int | None = None) -> views.Loaded:
    """Load a page by id, path or URI. The INDEX ends with the hubs that this reader may see."""
    if named := paths.from_uri(name):
        if named[0] != reading.workspace.name:
            raise NotFound("That URI is of another workspace.", hint="Name that one as the source.")
        name, section = named[1], section or named[2]
    key, record = paths.key(name), get_record(reading, name, version)
    parts, text = storage.sections(record), storage.content(record)
    if key == INDEX and version is None:
        listed = (f"- [{hub.title}](/{hub.path}): {hub.snippet}" for hub in hubs(reading, HUBS_SHOWN_MAX))
        text = "\n".join([record.text, "", "## Hubs", "", *listed]).strip()
    return views.Loaded(
        page=storage.view_page(reading, record),
        content=parts.text(section) if section else text,
        section=section or None,
        sections=tuple(one.anchor or paths.slug(one.title) for one in parts.all),
        links=views.Links(outbound=tuple(_outbound(reading, record)), backlinks=tuple(_backlinks(reading, record))),
    )


def get_record(reading: ReadTransaction, name: str, version: int | None = None) -> Record:
    """The page with this id or path, whether it was written or is made from facts or an asset."""
    key = paths.key(name)
    record = index(reading) if key == INDEX else fact_pages.page(reading, key) or _asset_page(reading, key)
    record = record or storage.find(reading, name)
    if version is None:
        return record
    earlier = (one.record for one in reading.records.revisions(record.id) if record.page.version)
    if (found := next((one for one in earlier if one.page.version == version), None)) is None:
        raise NotFound(f"The page has no version {version}.", hint="List its versions.")
    return found


def without_hub_list(text: str) -> str:
    """The INDEX less the list that `load` made for one reader, which may name hubs that others cannot see."""

    def rest(found: re.Match[str]) -> str:
        written = [line for line in found[1].split("\n") if line and not ("](/" in line and "):" in line)]
        return "\n".join(["## Hubs", "", *written, ""]) if written else ""

    return _HUB_LIST.sub(rest, text).strip()


def versions(reading: ReadTransaction, name: str) -> list[views.Version]:
    return [
        views.Version(version=page.version, at=to_datetime(page.updated), actor=page.by, device=page.device, reason=why)
        for _, _, record, why in reading.records.revisions(storage.find(reading, name).id)
        for page in [record.page]
    ]


def index(reading: ReadTransaction) -> Record:
    """The INDEX page, which is empty until someone writes it."""
    unwritten = PageDetail("INDEX", PageType.HUB, "INDEX")
    blank = Record(INDEX, RecordKind.PAGE, INDEX, "", PROJECT, State.ACTIVE, "", (Period(0),), 0, unwritten)
    return storage.get_by_key(reading, INDEX) or blank


def hubs(reading: ReadTransaction, limit: int) -> list[views.Entry]:
    """The written hubs, then those generated from facts."""
    written = [entry(heading) for heading in reading.pages.of_type(PageType.HUB, limit + 1) if heading.key != INDEX]
    return [*written, *map(entry_of, fact_pages.hubs(reading))][:limit]


def children(reading: ReadTransaction, key: str, limit: int) -> list[views.Entry]:
    found = [entry(heading) for _, heading in reading.pages.linking_to(key, limit, [Relation.CHILD_OF])]
    facts = fact_pages.facts(reading, key, limit) if fact_pages.is_hub(key) else []
    return [*sorted(found, key=lambda one: one.path), *map(entry_of, facts)][:limit]


def list_pages(
    reading: ReadTransaction, types: list[PageType], after: str, limit: int
) -> tuple[list[views.Entry], str | None]:
    """The pages in path order, after the one with the id `after`; and the id to continue from."""
    last = reading.records.get(after) if after else None
    if after and last is None:
        raise InvalidInput("The page that the cursor names is gone.", hint="Start the list again.")
    start = last.key if last else ""
    found = [one for type in types for one in reading.pages.of_type(type, limit + 1, start, superseded_too=True)]
    found.sort(key=lambda heading: heading.key)
    return [entry(heading) for heading in found[:limit]], found[limit - 1].id if len(found) > limit else None


def digest(reading: ReadTransaction, most: int) -> str:
    """A summary for a system prompt. It has no dates or counts, so it changes only when a hub's line does."""
    if most < DIGEST_BYTES_MIN:
        raise InvalidInput("That budget holds nothing.", hint=f"Allow {DIGEST_BYTES_MIN} bytes or more.")
    whole = " ".join(index(reading).text.split())
    opening = screen.shorten(whole, len(whole.encode()[: most // 8].decode(errors="ignore")))
    lines = [f"INDEX: {opening}"] if opening else []
    lines += [f"{hub.key}: {hub.page.description}" for hub in fact_pages.hubs(reading)][: most // DIGEST_BYTES_MIN * 3]
    heading = "The team's wiki. Read a hub or page with memory_load, and find one with memory_search:"
    room = most - len(sections([(heading, [*lines, _MORE])]).encode())
    for hub in _every_hub(reading):
        line = f"{hub.path}: {hub.summary or hub.title}"
        room -= len(escape(line).encode()) + len("- \n")
        lines.append(line if room >= 0 else _MORE)
        if room < 0:
            break
    return sections([(heading, lines)])


def asset(reading: ReadTransaction, asset_id: str) -> Record | None:
    return reading.records.get(asset_id, Filter(kinds=(RecordKind.DOCUMENT,)))


def link_id(source_id: str, relation: str, target: str) -> str:
    return f"{source_id}-{sha256(f'{relation} {target}'.encode()).hexdigest()[:8]}"


def entry(heading: Heading) -> views.Entry:
    return views.Entry(
        page_id=heading.id, path=heading.path, title=heading.title, page_type=heading.type, snippet=heading.summary,
        state=heading.state, updated_at=to_datetime(heading.updated),
    )  # fmt: skip


def entry_of(record: Record) -> views.Entry:
    """The list entry for a page, a fact or an asset's chunk."""
    plain = views.Entry(page_id=record.id, path="", title="", page_type="", snippet="", state=record.state.value)
    if isinstance(page := record.detail, PageDetail):
        at = to_datetime(page.updated) if page.version else None
        return replace(
            plain, path=page.path, title=page.title, page_type=page.type.value, snippet=page.description, updated_at=at
        )
    if record.kind is RecordKind.CHUNK:
        path = f"assets/{record.parent}/{record.position}"
        return replace(plain, path=path, title=record.chunk.title, page_type="asset")
    return replace(
        plain, path=fact_pages.path_of(record), title=record.fact.kind.value, page_type="fact", snippet=record.text
    )


def _every_hub(reading: ReadTransaction) -> Iterator[Heading]:
    after = ""
    while found := reading.pages.of_type(PageType.HUB, _HUBS_READ_AT_ONCE, after):
        yield from (heading for heading in found if heading.key != INDEX)
        if len(found) < _HUBS_READ_AT_ONCE:
            return
        after = found[-1].key


def _asset_page(reading: ReadTransaction, key: str) -> Record | None:
    """`assets/ID/N` is a chunk, and `assets/ID` the first."""
    folder, asset_id, place = (*key.split("/"), "0", "0")[:3]
    if folder != "assets" or not asset_id or not (place.isascii() and place.isdigit() and len(place) < 9):
        return None
    for chunk in reading.records.children(asset_id, int(place), int(place)):
        shown = entry_of(chunk)
        return chunk._replace(
            kind=RecordKind.PAGE, key=shown.path, detail=PageDetail(shown.path, PageType.ARCHIVE, shown.title)
        )
    return None


def _outbound(reading: ReadTransaction, record: Record) -> Iterator[views.Link]:
    """A link to a page that this reader may not see is left out, as one to no page is."""
    workspace, there = reading.workspace.name, reading.pages.with_keys([link.target for link in record.page.links])
    for link in {link[:3]: link for link in record.page.links}.values():
        path = there[link.target].path if link.target in there else _built_in(link)
        if path or link.target.startswith(paths.ASSET):
            yield views.Link(
                id=link_id(record.id, link.relation, link.target),
                source_uri=paths.uri(workspace, record.page.path),
                target_uri=paths.uri(workspace, path, link.section) if path else link.href,
                relation=link.relation.value,
                updated_at=to_datetime(record.page.updated) if record.page.version else None,
            )


def _built_in(link: PageLink) -> str:
    return "INDEX" if link.target == INDEX else link.target if fact_pages.is_hub(link.target) else ""


def _backlinks(reading: ReadTransaction, record: Record) -> Iterator[views.Link]:
    for relation, source in reading.pages.linking_to(record.key, LINKS_SHOWN_MAX):
        yield views.Link(
            id=link_id(source.id, relation, record.key),
            source_uri=paths.uri(reading.workspace.name, source.path),
            target_uri=paths.uri(reading.workspace.name, record.page.path),
            relation=relation,
            updated_at=to_datetime(source.updated),
        )
