"""Taking forgotten words out of every field of a record that stays."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

from rotulus.core.text.passages import GAP, Cleaner
from rotulus.core.values.entries import Form
from rotulus.core.values.kinds import KINDS
from rotulus.core.values.records import Record, RecordKind, Ruling

_REASONS = ("reason", "rationale")  # the fields of the store's own decisions that a person wrote
_FORGOTTEN_SEGMENT = "forgotten"


def cleaned(cleaner: Cleaner, record: Record) -> Record:
    """The record without the forgotten words. By default they leave its text, text fields and metadata."""
    return _BY_KIND.get(record.kind, _plain)(cleaner, record)


def mapped(value: Any, change: Callable[[str], str], *, names_too: bool = True) -> Any:
    """JSON with each of its strings changed."""
    if isinstance(value, Mapping):
        pairs = ((change(name) if names_too else name, inner) for name, inner in value.items())
        return {name: mapped(inner, change, names_too=names_too) for name, inner in pairs}
    if isinstance(value, list | tuple):
        items = [mapped(inner, change, names_too=names_too) for inner in value]
        return items if isinstance(value, list) else tuple(items)
    return change(value) if isinstance(value, str) else value


def cleaned_metadata(cleaner: Cleaner, metadata: Mapping[str, Any]) -> Any:
    return mapped(metadata, lambda text: cleaned_name(cleaner, text) if " " not in text else cleaner.text(text))


def cleaned_name(cleaner: Cleaner, name: str) -> str:
    return GAP if cleaner.is_in_name(name) else cleaner.text(name)


def _plain(cleaner: Cleaner, record: Record) -> Record:
    fields: dict[str, Any] = {
        name: cleaner.text(getattr(record.detail, name)) for name in KINDS[record.kind].text_fields
    }
    return record._replace(
        text=cleaner.text(record.text),
        detail=record.detail._replace(**fields),
        metadata=cleaned_metadata(cleaner, record.metadata),
    )


def _fact(cleaner: Cleaner, record: Record) -> Record:
    """Clean a fact's notes. A fact whose own text has the words is erased or shortened instead."""
    verdict, about = record.fact.verdict, record.fact.about
    if verdict and verdict.ruling is not Ruling.MERGED:
        verdict = verdict._replace(note=cleaner.text(verdict.note))
    if about:
        about = about._replace(reason=cleaner.text(about.reason))
    return record._replace(metadata=cleaned_metadata(cleaner, record.metadata)).with_fact(verdict=verdict, about=about)


def _document(cleaner: Cleaner, record: Record) -> Record:
    old, result = record.document, _plain(cleaner, record)
    ref, url = (name if cleaned_name(cleaner, name) == name else "" for name in (old.ref, old.url))
    name = cleaned_name(cleaner, old.name)
    title = name if old.title == old.name else result.document.title
    detail = result.document._replace(title=title, name=name, ref=ref, url=url)
    text = cleaned_name(cleaner, record.text) if record.text in (old.name, old.url) else result.text
    return result._replace(text=text, detail=detail, key=record.key if ref == old.ref else f"={record.id}")


def _chunk(cleaner: Cleaner, record: Record) -> Record:
    speaker = f"{record.chunk.speaker}: "
    text = cleaner.text(record.text)
    header = record.text[: record.chunk.header_chars]
    if not text.startswith(header):
        header = cleaner.text(header.rstrip("\n")) + "\n"
        text = header + cleaner.text(record.text[record.chunk.header_chars :])
    if record.text.startswith(speaker) and not text.startswith(speaker):
        text = speaker + text
    title, heading, sheet = (
        " > ".join(cleaned_name(cleaner, name) for name in names.split(" > "))
        for names in (record.chunk.title, record.chunk.heading, record.chunk.sheet)
    )
    detail = record.chunk._replace(title=title, heading=heading, sheet=sheet, header_chars=len(header))
    return record._replace(text=text, detail=detail, metadata=cleaned_metadata(cleaner, record.metadata))


def _entry(cleaner: Cleaner, record: Record) -> Record:
    entry = record.entry
    if entry.form is Form.POLICY:
        body = {
            name: mapped(value, cleaner.phrase) if name in _REASONS else value for name, value in entry.body.items()
        }
    else:
        body = mapped(entry.body, cleaner.phrase, names_too=False)
    tags = mapped(entry.tags, cleaner.phrase)
    metadata = record.metadata if tags == entry.tags else {**record.metadata, "tags": list(tags)}
    text = record.text if body == entry.body else cleaner.text(record.text)
    return record._replace(text=text, detail=entry._replace(body=body, tags=tags), metadata=metadata)


def _page(cleaner: Cleaner, record: Record) -> Record:
    """Clean a page. Markup can split a sentence, so a PKF page that loses words becomes Markdown."""
    old = record.page
    result = _plain(cleaner, record).with_page(
        title=cleaned_name(cleaner, old.title) if " " not in old.title else cleaner.text(old.title),
        front=old.front if cleaner.text(old.front) == old.front else "",  # a gap would break its YAML
        sources=tuple(source for source in old.sources if cleaned_name(cleaner, source) == source),
    )
    if result != record:
        text = unquote(result.text)
        result = result.with_page(
            pkf="", links=tuple(link for link in old.links if unquote(link.href).removeprefix("/") in text)
        )
    links = (link._replace(target=_path(cleaner, link.target)) for link in result.page.links)
    result = result.with_page(links=tuple(links))
    if (path := _path(cleaner, old.path)) == old.path:
        return result
    key = path.casefold()
    if old.held_for:
        return result._replace(key=f"{key}#{record.key.partition('#')[2]}").with_page(path=path, held_for=key)
    return result._replace(key=key).with_page(path=path)


def _path(cleaner: Cleaner, path: str) -> str:
    if not cleaner.is_in_name(path):
        return path
    *folders, _ = (_FORGOTTEN_SEGMENT if cleaner.is_in_segment(one, path) else one for one in path.split("/"))
    return "/".join([*folders, f"{_FORGOTTEN_SEGMENT}-{cleaner.alias(path)}"])


_BY_KIND: dict[str, Callable[[Cleaner, Record], Record]] = {
    RecordKind.FACT: _fact,
    RecordKind.DOCUMENT: _document,
    RecordKind.CHUNK: _chunk,
    RecordKind.ENTRY: _entry,
    RecordKind.PAGE: _page,
}
