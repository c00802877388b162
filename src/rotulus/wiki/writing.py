"""Checking and writing a page."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from rotulus.core.access import rules
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.text import screen
from rotulus.core.values.errors import InvalidInput, Refused
from rotulus.core.values.pages import INDEX, PageRefused, PageType, Relation
from rotulus.core.values.records import PAGES, PROJECT, Record, State
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts import extract
from rotulus.wiki import fact_pages, merging, parts, reading, storage, views
from rotulus.wiki.formats import markdown, paths, pkf

MIRRORS, ASSETS = "mirror", "assets"
SOURCES_MAX = 50
OPS = ("replace", "append-section", "rewrite-section")
_RESERVED = (fact_pages.FOLDER, MIRRORS, ASSETS)
_HUBS_NAMED_MAX = 50


class Draft(NamedTuple):
    path: str
    content: str
    title: str = ""
    description: str = ""
    type: PageType | None = None
    hub: str = ""
    relation: Relation = Relation.CHILD_OF
    op: str = "replace"
    section: str = ""
    visibility: str = ""  # as it is, or `workspace` for a new page
    expected_version: int | None = None  # 0: there is no such page yet
    sources: Sequence[str] = ()
    asset: str = ""  # the id of the asset that it is distilled from
    asset_hash: str = ""
    resolves: str = ""  # the id of the writer's own conflicting write, which this one takes the place of


def write(engine: Engine, principal: Principal, workspace: Workspace, draft: Draft) -> views.Written:
    with engine.gate.write(principal, workspace) as writing:
        outcome = put(writing, draft, suspects=not principal.person)
    if isinstance(outcome, PageRefused):
        raise outcome
    return outcome


def put(writing: WriteTransaction, draft: Draft, *, suspects: bool) -> views.Written | PageRefused:
    """Write a page. A write that is held for review is an error for its writer, but must still be committed."""
    path = _checked_path(draft.path)
    held = storage.get_by_key(writing, path)
    draft = _with_source(writing, draft)
    if (twin := _distilled_before(writing, draft)) and (held is None or held.id != twin.id):
        return views.Written(page=storage.view_page(writing, twin), deduplicated=True)
    merged = _merged(writing, held, draft) if held else None
    record, placement = merged or _edited(writing, held or _new(writing, path), draft, is_new=held is None)
    if draft.asset and all(link.target != paths.ASSET + draft.asset for link in record.page.links):
        hint = f'Add <a rel="derived-from" href="prismer://asset/{draft.asset}">, or a Markdown link to that address.'
        raise PageRefused("deliverable_pointer_missing", "The page does not point to its asset.", hint)
    version = held.page.version if held else 0
    _discard_conflict(writing, draft.resolves)
    if draft.expected_version not in (None, version) and not merged and not (held and storage.is_same(held, record)):
        kept = storage.keep_aside(writing, record, State.CANDIDATE, f"it expected version {draft.expected_version}")
        hint = f"Your text is kept as a conflict. Load the page, merge the two, and write with resolves={kept.id}."
        return PageRefused("page_conflict", f"The page is at version {version}.", hint, conflict_id=kept.id)
    if suspects and extract.looks_injected(f"{draft.title}\n{draft.description}\n{draft.content}"):
        kept = storage.keep_aside(writing, record, State.QUARANTINED, "it looks like an injected instruction")
        message = "The text reads like an injected instruction, and is held."
        return PageRefused("page_held", message, "An orchestrator can accept it.", conflict_id=kept.id)
    saved = storage.save(writing, record, f"{draft.op}, merged with other edits" if merged else draft.op)
    if held and parts.link_in(held) and not parts.link_in(saved):
        for part in parts.later_parts(writing, held):
            storage.save(writing, parts.retired(part, saved), "its page was replaced by a shorter one")
    return views.Written(page=storage.view_page(writing, saved), link=placement, merged=bool(merged))


def apply_draft(writing: WriteTransaction, draft: Draft) -> Record:
    """The page as the draft would make it, neither placed nor saved."""
    path = _checked_path(draft.path)
    held = storage.get_by_key(writing, path)
    return _relabelled(writing, *_with_text(writing, held or _new(writing, path), draft, is_new=held is None))


def mirror_folder(actor: str) -> str:
    return f"{MIRRORS}/{paths.slug(actor)[:40]}-{sha256(actor.encode()).hexdigest()[:8]}"


def check_synced_page(record: Record) -> None:
    """Refuse a page from another device that a local write could not have produced."""
    page, (kind, _, reader) = record.page, record.label.visibility.partition(":")
    is_mirror = kind == "agent" and page.path.rpartition("/")[0] == mirror_folder(reader)
    key = paths.key(page.path)
    is_named = record.key.startswith(f"{key}#") and page.held_for == key if page.held_for else record.key == key
    if page.path != (paths.checked if is_mirror else _checked_path)(page.path) or not is_named:
        raise InvalidInput("The page is not named by its path.", hint="Write it again.")
    if key == INDEX and record.label != PROJECT:
        raise InvalidInput("INDEX is for the whole workspace.", hint="Leave the visibility out.")
    # PKF's Markdown can be longer than it is, and so can a page from which words were forgotten.
    if max(len(record.text), len(page.pkf)) > 2 * storage.PAGE_CHARS_MAX or len(page.links) > 2 * storage.LINKS_MAX:
        raise InvalidInput("The page is too long.", hint="Split it into pages under a hub.")


def _edited(
    writing: WriteTransaction, page: Record, draft: Draft, *, is_new: bool
) -> tuple[Record, views.Placement | None]:
    record, draft = _with_text(writing, page, draft, is_new=is_new)
    return _placed(writing, _relabelled(writing, record, draft), draft, is_new=is_new)


def _merged(writing: WriteTransaction, held: Record, draft: Draft) -> tuple[Record, views.Placement | None] | None:
    """The page with an edit of one of its earlier versions, if that merges with what has changed since."""
    if draft.expected_version in (None, held.page.version):
        return None
    versions = (one.record for one in writing.records.revisions(held.id))
    base = next((one for one in versions if one.page.version == draft.expected_version), None)
    if base is None or base.label != held.label:
        return None
    try:
        edited, placement = _edited(writing, base, draft, is_new=False)
    except PageRefused:  # as for a section that the earlier version lacks
        return None
    merged = merging.merge(base, held, edited)
    return (merged, placement) if merged else None


def _new(writing: WriteTransaction, path: str) -> Record:
    return storage.new_page(writing, path, PageType.LEAF, PROJECT.visibility)


def _checked_path(given: str) -> str:
    path = paths.checked(given)
    if paths.key(path).partition("/")[0] in _RESERVED or screen.text(path) != path:
        hint = f"Choose one outside {', '.join(_RESERVED)}, with no secret in it."
        raise InvalidInput("That path cannot be written.", hint=hint)
    return path


def _with_source(writing: WriteTransaction, draft: Draft) -> Draft:
    """An asset that was added here is known by its content, whatever hash the writer gives."""
    if len(draft.sources) > SOURCES_MAX:
        raise InvalidInput("The page has too many sources.", hint=f"Give up to {SOURCES_MAX}.")
    sources = [storage.line(source) for source in draft.sources]
    if draft.asset:
        known = reading.asset(writing, draft.asset)
        sources.append(storage.line(f"{paths.ASSET}{draft.asset}#{known.key if known else draft.asset_hash}"))
    return draft._replace(sources=sources)


def _distilled_before(writing: WriteTransaction, draft: Draft) -> Record | None:
    for source in draft.sources:
        for _, heading in writing.pages.linking_to(source, 1, ["source"]) if source.startswith(paths.ASSET) else ():
            return writing.records.get(heading.id)
    return None


def _relabelled(writing: WriteTransaction, record: Record, draft: Draft) -> Record:
    label = record.label._replace(visibility=draft.visibility or record.label.visibility)
    rules.check_label(writing.principal, label)
    if record.key == INDEX and label != PROJECT:
        raise InvalidInput("INDEX is for the whole workspace.", hint="Leave the visibility out.")
    is_anothers = record.page.version and record.author != writing.principal.actor
    if label != record.label and is_anothers and not rules.is_orchestrator(writing.principal):
        raise Refused("Only its author or an orchestrator changes who may read a page.", hint="Leave that out.")
    return record._replace(label=label)


def _check_draft(draft: Draft) -> None:
    if not draft.content.strip() or draft.op not in OPS or (draft.op != "replace" and not draft.section.strip()):
        hint = f"Give content, an op of {', '.join(OPS)}, and for the last two a section."
        raise InvalidInput("The write is not complete.", hint=hint)
    if draft.op == "replace" and draft.section.strip():
        hint = "Give the op rewrite-section or append-section, or leave the section out."
        raise InvalidInput("A section is named, and the whole page would be replaced.", hint=hint)


def _with_text(writing: WriteTransaction, record: Record, draft: Draft, *, is_new: bool) -> tuple[Record, Draft]:
    """The page with the draft's content, and the draft with the hub and visibility that its front matter gives."""
    text = storage.screened(writing, draft.content)
    fields: Mapping[str, object] = {}
    _check_draft(draft)
    if record.key == INDEX:
        text = reading.without_hub_list(text)
    if draft.op != "replace":
        if is_new:
            storage.find(writing, draft.path)
        sections, name = storage.sections(record), storage.line(draft.section)
        change = sections.appended if draft.op == "append-section" else sections.rewritten
        text, next_part = change(name, text), parts.link_in(record)
        record = storage.with_edit(writing, record, text if next_part in text else f"{text}\n\n{next_part}")
    elif pkf.is_pkf(text):
        record, fields = storage.with_content(writing, record, text, is_pkf=True), pkf.outline(text).fields
        if is_new and not (record.page.description or draft.description.strip()):
            hint = f'Begin with <script type="{pkf.FRONT_MATTER_TYPE}"> and JSON that has a title and a description.'
            raise PageRefused("description_required", "A new PKF page needs a description.", hint)
    else:
        fields, body = markdown.split(text)
        record = storage.with_content(writing, record, body, is_pkf=False)
        record = record.with_page(front=markdown.foreign_fields(text)) if fields else record
    return _with_fields(writing, record, draft, fields)


def _with_fields(
    writing: WriteTransaction, record: Record, draft: Draft, fields: Mapping[str, object]
) -> tuple[Record, Draft]:
    """Each field comes from the draft, else from the front matter, else from the page as it was."""
    stated_type = PageType(str(fields["type"])) if fields.get("type") in tuple(PageType) else None
    record = record.with_page(
        title=storage.heading(writing, draft.title or fields.get("title")) or record.page.title,
        description=storage.heading(writing, draft.description or fields.get("description")) or record.page.description,
        type=PageType.HUB if record.key == INDEX else draft.type or stated_type or record.page.type,
        sources=tuple(dict.fromkeys([*record.page.sources, *draft.sources]))[-SOURCES_MAX:],
    )
    hub, visibility = (storage.line(fields.get(name)) for name in ("parent", "visibility"))
    return record, draft._replace(hub=draft.hub or hub, visibility=draft.visibility or visibility)


def _placed(
    writing: WriteTransaction, record: Record, draft: Draft, *, is_new: bool
) -> tuple[Record, views.Placement | None]:
    hub = storage.hub_path(writing, paths.key(draft.hub)) if draft.hub else None
    if hub:
        placement = views.Placement(target_path=hub, relation=draft.relation.value)
        return storage.with_link(writing, record, draft.relation, paths.key(hub)), placement
    if not draft.hub and (not is_new or record.page.type is PageType.HUB or _has_a_place(writing, record)):
        return record, None
    hubs = reading.hubs(writing, _HUBS_NAMED_MAX)
    message = "There is no such hub." if draft.hub else "A new page needs a place in the tree."
    named = ", ".join(["INDEX", *(hub.path for hub in hubs)])
    hint = f"Give parentHubPath: {named}. A page whose front matter has `type: hub` needs none."
    raise PageRefused("placement_required", message, hint, hubs=hubs)


def _has_a_place(writing: WriteTransaction, record: Record) -> bool:
    is_child = any(storage.hub_path(writing, parent) for parent in storage.parents(record))
    return is_child or bool(writing.pages.linking_to(record.key, 1))


def _discard_conflict(writing: WriteTransaction, conflict_id: str) -> None:
    """One that a curator has decided on meanwhile is passed over, and so is another writer's."""
    kept = writing.records.get(conflict_id, PAGES) if conflict_id.isalnum() else None
    if kept and kept.page.held_for and kept.state is State.CANDIDATE and kept.author == writing.principal.actor:
        writing.erase(kept.id, purge=False)
