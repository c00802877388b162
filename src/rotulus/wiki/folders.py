"""Exporting the wiki as Markdown files, and importing it. The caller reads and writes the files."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from rotulus.core.access import rules
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import eraser
from rotulus.core.values.documents import Format
from rotulus.core.values.errors import InvalidInput, RotulusError
from rotulus.core.values.pages import INDEX, PageLink, PageType, Relation
from rotulus.core.values.records import BELIEVED, PAGES, PROJECT, Record, State
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.documents import chunking
from rotulus.wiki import hub_summaries, parts, storage, writing
from rotulus.wiki.formats import markdown, paths
from rotulus.wiki.writing import Draft

_IMPORTED = "imported"
_EXTENSION = re.compile(r"(?i)(?<=[^/])\.(?:md|markdown|pkf|html?)$")
_UNFIT = re.compile(r'[<>:"|?*%]|[. ](?=/|$)')  # for a file's name on some system


@dataclass(frozen=True, kw_only=True)
class File:
    name: str  # relative, with slashes
    text: str


@dataclass(frozen=True, kw_only=True)
class Imported:
    written: int
    unchanged: int


def _with_file_links(record: Record, known: dict[str, str]) -> str:
    """The page's text, with its wiki links as relative paths. `known` gives the path for each page's key."""
    page, text = record.page, record.text
    for link in (link for link in page.links if link.href.startswith("prismer://") and link.target in known):
        path = known[link.target]  # if its file has another name, the link must still find the page on import
        name = path if _UNFIT.search(path) else _name(path)
        relative = posixpath.relpath(f"/{name}", f"/{posixpath.dirname(page.path)}")
        address = quote(relative) + (link.section and f"#{quote(link.section)}")
        text = re.sub(rf"(?<=\(){re.escape(link.href)}(?=[) ])", address.replace("\\", r"\\"), text)
    return text


def to_file(reading: ReadTransaction, record: Record) -> File:
    """A page as a file. Wiki links become file links, so that they work in an editor and in another workspace."""
    page = record.page
    there = reading.pages.with_keys([link.target for link in page.links])
    known = {key: heading.path for key, heading in there.items()} | {INDEX: "INDEX"}
    text = _with_file_links(record, known)
    beside = [link for link in page.links if not link.href and link.target in known]
    successor = reading.records.get(record.successor) if record.successor else None
    fields = {
        "path": page.path,
        "title": page.title,
        "description": page.description,
        "type": page.type.value,
        "visibility": record.label.visibility if record.label != PROJECT else "",
        "parent": next((known[link.target] for link in beside if link.relation is Relation.CHILD_OF), ""),
        "links": [f"{one.relation} {known[one.target]}" for one in beside if one.relation is not Relation.CHILD_OF],
        "sources": list(hub_summaries.own_sources(record)),
        "superseded": (successor.page.path if successor else "yes") if record.state is State.SUPERSEDED else "",
    }
    return File(name=_name(page.path), text=markdown.joined({k: v for k, v in fields.items() if v}, page.front, text))


def export(reading: ReadTransaction, after: str, limit: int) -> tuple[list[File], str | None]:
    """One page of files. Mirrored notes, facts and assets are not exported."""
    found = reading.records.all(PAGES._replace(states=(*BELIEVED, State.SUPERSEDED)))
    found = sorted(
        (r for r in found if r.id > after and not r.key.startswith(f"{writing.MIRRORS}/")), key=lambda r: r.id
    )
    return [to_file(reading, record) for record in found[:limit]], found[limit - 1].id if len(found) > limit else None


def import_files(engine: Engine, principal: Principal, workspace: Workspace, files: Sequence[File]) -> Imported:
    """Import all the files or none. A page with no hub goes under its folder's hub, created if needed."""
    rules.require_orchestrator(principal)
    with engine.gate.write(principal, workspace) as store:
        read: dict[str, tuple[Record, Mapping[str, object]]] = {}
        for file in (part for given in files for part in _parts(store, given)):
            try:
                record, fields = _page(store, file)
                if record.key in read:
                    raise InvalidInput("Another file is the same page.", hint="Rename one.")
            except RotulusError as error:
                error.message = f"{storage.line(file.name)}: {error.message} Nothing was imported."
                raise
            read[record.key] = record, fields
        pages, written = {key: record for key, (record, _) in read.items()}, 0
        for record, fields in read.values():
            pages[record.key] = _linked(store, pages[record.key], fields, pages)
        left_over = [(part, first) for first in pages.values() for part in _parts_left_over(store, first, pages)]
        for record in pages.values():
            written += storage.save(store, record, _IMPORTED).page.version != record.page.version
        for part, first in left_over:
            _remove_part(store, part, first)
    return Imported(written=written, unchanged=len(pages) - written)


def _parts_left_over(store: WriteTransaction, first: Record, pages: Mapping[str, Record]) -> list[Record]:
    """The parts that a page had, beyond the last one that it has now."""
    held = store.records.get(first.id) if first.page.version else None
    if held is None or not parts.link_in(held):
        return []
    last, number = first, 2
    while parts.link_in(last):
        if (following := pages.get(paths.key(parts.name(first.key, number)))) is None:
            return []  # its parts are files of their own, as in an export, and are not all among these
        last, number = following, number + 1
    return [part for part in parts.later_parts(store, held) if part.key not in pages]


def _remove_part(store: WriteTransaction, part: Record, first: Record) -> None:
    """One that someone has edited is only superseded, so that the edit is not lost."""
    if all(one.reason == _IMPORTED or one.record.page.dream for one in store.records.revisions(part.id)):
        eraser.erase_in(store, part, eraser.Erasure(eraser.Cause.UNDONE))
    else:
        storage.save(store, parts.retired(part, first), "its file is shorter now")


def _name(path: str) -> str:
    stem = _EXTENSION.sub("", path)
    return _UNFIT.sub(lambda found: f"%{ord(found[0]):02X}", stem) + ".md"


def _parts(store: WriteTransaction, file: File) -> list[File]:
    """Split a file that is too long for a page into several, with the same readers and hub."""
    whole = file.text.replace("\r\n", "\n").replace("\r", "\n")
    fields, body = markdown.split(whole)
    if len(body.strip()) <= storage.PAGE_CHARS_MAX:
        return [file]
    texts, most, heading = [""], storage.PAGE_CHARS_MAX // 2, ""
    for piece in chunking.pieces(body.encode(errors="replace").decode(), Format.MARKDOWN):
        if len(texts[-1]) > (most // 2 if piece.heading != heading else most - chunking.CHUNK_CHARS):
            texts.append("")
        texts[-1], heading = texts[-1] + piece.text + piece.gap[:100], piece.heading
    stem = _EXTENSION.sub("", path if isinstance(path := fields.get("path"), str) else file.name)
    names = [file.name, *(parts.name(stem, number) for number in range(2, len(texts) + 1))]
    shared = {name: fields[name] for name in ("visibility", "parent", "superseded") if name in fields}
    if (held := storage.get_by_key(store, stem)) and held.label.visibility != PROJECT.visibility:
        shared.setdefault("visibility", held.label.visibility)
    fronts = [whole.removesuffix(body), *[markdown.joined(shared, "", "") if shared else ""] * len(texts)]
    links = [f"\n\n{parts.link_to(name)}" for name in names[1:]]
    pieces = zip(names, fronts, texts, [*links, ""], strict=False)
    return [File(name=name, text=front + text.rstrip() + link) for name, front, text, link in pieces]


def _page(store: WriteTransaction, file: File) -> tuple[Record, Mapping[str, object]]:
    fields, _ = markdown.split(file.text.replace("\r\n", "\n").replace("\r", "\n"))
    path = value if isinstance(value := fields.get("path"), str) else ""
    if (held := storage.get_by_key(store, path or file.name)) and to_file(store, held).text == file.text:
        return held, {"path": path}
    draft = Draft(path or file.name, file.text.strip() or f"# {file.name}", sources=_listed(fields, "sources"))
    return writing.apply_draft(store, draft), fields


def _linked(store: WriteTransaction, record: Record, fields: Mapping[str, object], pages: dict[str, Record]) -> Record:
    told = [(relation, path) for one in _listed(fields, "links") for relation, _, path in [one.partition(" ")]]
    for path in _listed(fields, "parent"):  # in another program's files, it may be a title
        if "path" in fields or paths.key(path) in pages or storage.hub_path(store, paths.key(path)):
            told.append((Relation.CHILD_OF, path))
    links = [PageLink(Relation(relation), paths.key(path)) for relation, path in told if relation in tuple(Relation)]
    kept = [link for link in record.page.links if link.href or not links]
    record = record.with_page(links=tuple(dict.fromkeys([*links, *kept])))
    if "path" not in fields and record.key != INDEX and not storage.parents(record):
        under = PageLink(Relation.CHILD_OF, _folder_hub(store, record, pages))
        record = record.with_page(links=(under, *record.page.links))
    if parts.is_later_part(record) and "path" not in fields:  # its file has grown again
        record = record._replace(state=State.ACTIVE, successor="")
    for path in _listed(fields, "superseded"):
        successor = pages.get(paths.key(path)) or storage.get_by_key(store, path)
        record = record._replace(state=State.SUPERSEDED, successor=successor.id if successor else "")
    return record


def _folder_hub(store: WriteTransaction, record: Record, pages: dict[str, Record]) -> str:
    """A page of the folder's own name becomes its hub."""
    folder = posixpath.dirname(record.page.path)
    if not folder or record.label != PROJECT:
        return INDEX
    key = paths.key(folder)
    if key not in pages:
        hub = storage.get_by_key(store, folder) or storage.new_page(store, folder, PageType.HUB, PROJECT.visibility)
        pages[key] = hub.with_page(title=hub.page.title or posixpath.basename(folder))
        pages[key] = _linked(store, pages[key], {}, pages)
    pages[key] = pages[key].with_page(type=PageType.HUB)
    return key


def _listed(fields: Mapping[str, object], name: str) -> list[str]:
    value = fields.get(name)
    return [storage.line(item) for item in (value if isinstance(value, list) else [value]) if storage.line(item)]
