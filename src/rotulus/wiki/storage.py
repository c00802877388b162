"""Finding a page, changing its content and saving it."""

import posixpath
from hashlib import sha256

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.text import screen
from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.values.pages import INDEX, PageDetail, PageLink, PageRefused, PageType, Relation
from rotulus.core.values.records import BELIEVED, PAGES, PROJECT, Period, Record, RecordKind, State, new_id
from rotulus.core.values.time import Instant, to_datetime
from rotulus.facts import erasure
from rotulus.facts.identity import Blocklist
from rotulus.wiki import fact_pages, views
from rotulus.wiki.formats import markdown, paths, pkf
from rotulus.wiki.formats.sections import Sections

PAGE_CHARS_MAX = 64 * 1024
LINKS_MAX = 2000
LINE_CHARS_MAX = 300  # of a title or a description
_DEPTH_MAX = 100


def get_by_key(reading: ReadTransaction, path: str) -> Record | None:
    return next(iter(reading.records.keyed(PAGES, paths.key(path))), None)


def find(reading: ReadTransaction, page: str) -> Record:
    """Find a page by its id, path or URI."""
    named = paths.from_uri(page)
    found = reading.records.get(page, PAGES) or get_by_key(reading, named[1] if named else page)
    if found is None:
        raise NotFound("There is no such page.", hint="Search or browse for its path.")
    return found


def new_page(writing: WriteTransaction, path: str, type: PageType, visibility: str) -> Record:
    """A page that has not been saved yet."""
    if writing.pages.is_taken(paths.key(path)):
        raise Refused("That path belongs to a page that you may not read.", hint="Choose another.")
    label, detail = PROJECT._replace(visibility=visibility), PageDetail(path, type, "")
    return Record(
        new_id(), RecordKind.PAGE, paths.key(path), "", label, State.ACTIVE, "", (Period(writing.now),), 0, detail
    )


def content(record: Record) -> str:
    return record.page.pkf or record.text


def sections(record: Record) -> Sections:
    return Sections(content(record), is_pkf=bool(record.page.pkf))


def screened(reading: ReadTransaction, text: str) -> str:
    if len(text) > 2 * PAGE_CHARS_MAX:
        raise _too_long(len(text))
    clean = screen.document(text.replace("\r\n", "\n").replace("\r", "\n"))
    return erasure.without_forgotten(Blocklist(reading), clean).strip("\n").rstrip()


def line(text: object) -> str:
    return screen.shorten(" ".join(screen.text(text).split()), LINE_CHARS_MAX) if isinstance(text, str) else ""


def heading(reading: ReadTransaction, text: object) -> str:
    """A title or a description as it is stored: one line, without forgotten words."""
    return erasure.without_forgotten(Blocklist(reading), line(text))


def with_content(reading: ReadTransaction, record: Record, text: str, *, is_pkf: bool) -> Record:
    """The page with new content, which must be screened and have no YAML front matter. Explicit links stay."""
    if len(text) > PAGE_CHARS_MAX:
        raise _too_long(len(text))
    page, outline = record.page, (pkf.outline if is_pkf else markdown.outline)(text)
    if is_pkf and (clean := screened(reading, outline.markdown)) != outline.markdown:
        # Its markup hid words that may not be kept, so it goes on as Markdown.
        outline, is_pkf = markdown.outline(clean)._replace(fields=outline.fields), False
    found = (paths.link(href, relation, reading.workspace.name, page.path) for href, relation in outline.addresses)
    links = dict.fromkeys([*(link for link in page.links if not link.href), *filter(None, found)])
    if len(links) > LINKS_MAX:
        raise PageRefused("sharding_required", f"The page has more than {LINKS_MAX} links.", "Split it.")
    first = next((section.title for section in outline.sections[:1] if section.level == 1), "")
    title = heading(reading, outline.fields.get("title") or first) or page.title or posixpath.basename(page.path)
    description = heading(reading, outline.fields.get("description")) or page.description
    changed = page._replace(title=title, description=description, pkf=text * is_pkf, links=tuple(links))
    return record._replace(text=outline.markdown, detail=changed)


def with_edit(reading: ReadTransaction, record: Record, text: str) -> Record:
    return with_content(reading, record, text, is_pkf=bool(record.page.pkf))


def with_link(reading: ReadTransaction, record: Record, relation: Relation, target: str) -> Record:
    """A page has one hub, beside any that its text names."""
    if relation is Relation.CHILD_OF and record.key in ancestry(reading, target):
        raise InvalidInput("A page cannot hang under itself.", hint="Choose a hub that is not below it.")
    if (link := PageLink(relation, target)) in record.page.links:
        return record
    kept = [one for one in record.page.links if one.href or not relation is one.relation is Relation.CHILD_OF]
    return record.with_page(links=(link, *kept))


def parents(record: Record) -> list[str]:
    return [link.target for link in record.page.links if link.relation is Relation.CHILD_OF]


def ancestry(reading: ReadTransaction, key: str) -> list[str]:
    """The key, and those of the hubs above it."""
    found = [key]
    for above in found:
        if len(found) < _DEPTH_MAX and (record := get_by_key(reading, above)):
            found += sorted(set(parents(record)).difference(found))
    return found


def hub_path(reading: ReadTransaction, key: str) -> str | None:
    """The path of the hub with this key, if this reader has one."""
    if key == INDEX or fact_pages.is_hub(key):
        return "INDEX" if key == INDEX else key
    found = reading.pages.with_keys([key]).get(key)
    return found.path if found and found.type == PageType.HUB and found.state in BELIEVED else None


def save(writing: WriteTransaction, record: Record, reason: str, *, dream: Instant = 0) -> Record:
    """Save the page as its next version, if it differs from the stored one."""
    held = writing.records.get(record.id) if record.page.version else None
    record = record._replace(metadata={"page_type": record.page.type.value})
    if held and is_same(held, record):
        return held
    if held and held.label != record.label:
        from rotulus.wiki.erasure import erase_model_text  # it imports this module

        erase_model_text(writing, held)
    version = (held.page.version if held else 0) + 1
    record = record.with_page(
        version=version, by=writing.principal.actor, device=writing.device, updated=writing.now, dream=dream
    )
    return writing.revise(record, reason) if held else writing.add(record, reason=reason)


def keep_aside(writing: WriteTransaction, record: Record, state: State, reason: str) -> Record:
    """Save it beside its page, as a write that waits for a decision."""
    own_id = new_id()
    copy = record._replace(id=own_id, key=f"{record.key}#{own_id}", state=state, successor="")
    return save(writing, copy.with_page(held_for=record.key, version=0), reason)


def view_page(reading: ReadTransaction, record: Record) -> views.Page:
    page, successor = record.page, reading.records.get(record.successor) if record.successor else None
    return views.Page(
        id=record.id,
        path=page.path,
        uri=paths.uri(reading.workspace.name, page.path),
        title=page.title,
        description=page.description,
        page_type=page.type.value,
        version=page.version,
        content_hash=sha256(content(record).encode()).hexdigest(),
        state=record.state.value,
        visibility=record.label.visibility,
        superseded_by=successor.page.path if successor else None,
        source_refs=page.sources,
        updated_at=to_datetime(page.updated) if page.version else None,
        updated_by=page.by,
    )


def is_same(one: Record, other: Record) -> bool:
    """Whether two versions of a page agree in everything: text, title, type, place, readers and state."""
    return all(getattr(one, name) == getattr(other, name) for name in ("state", "successor", "label", "text", "page"))


def _too_long(chars: int) -> PageRefused:
    message = f"The page has {chars} characters, and the most is {PAGE_CHARS_MAX}."
    return PageRefused("sharding_required", message, "Split it into pages under a hub, or add it as a raw asset.")
