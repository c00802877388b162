"""Putting and deleting documents. Every source of documents ends here."""

import base64
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rotulus.core.access import rules
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.erase import eraser, policy
from rotulus.core.text import screen
from rotulus.core.values.documents import EXTRACT, FINISH, DocumentDetail, Format, Status
from rotulus.core.values.errors import Conflict, InvalidInput, Refused
from rotulus.core.values.records import Period, Record, RecordKind, State, new_id
from rotulus.core.values.time import Instant, is_instant
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.documents import chunks, intake, queries
from rotulus.documents.intake import Body, Draft
from rotulus.documents.queries import Document
from rotulus.facts import erasure
from rotulus.facts import service as facts
from rotulus.facts.identity import Blocklist
from rotulus.people import document_context

REF_CHARS_MAX = 1000


def put(engine: Engine, principal: Principal, workspace: Workspace, draft: Draft) -> Document:
    """Add a document, or change the one with this `id` or `ref`. With neither, the same content is the same document.

    A text is found by its words on return, and a job does the rest. What cannot be read is kept as failed.
    """
    rules.require_writer(principal)
    rules.check_label(principal, draft.label)
    draft = _checked(draft)
    body = intake.read(engine, workspace, draft)
    with engine.gate.write(principal, workspace) as writing:
        key = _key(writing, draft, body)
        held = writing.records.get(draft.id, queries.DOCUMENTS) if draft.id else None
        held = held or writing.records.with_key(RecordKind.DOCUMENT, key, draft.label.visibility)
        if held:
            _check_change(writing, held, draft, body)
        elif body is None and not draft.url:
            if draft.id or draft.ref:
                raise queries.not_found_error(draft.id or draft.ref)
            raise InvalidInput("The document has no content.", hint="Give its text, its file or its URL.")
        if held and held.document.waits_for:  # asking again revives a job that was given up
            writing.queue(held.document.waits_for, held.id, {})
        is_repeat = held and body and not (draft.id or draft.ref) and held.document.status is not Status.FAILED
        return queries.view(writing, held if held and is_repeat else _keep(writing, held, key, draft, body))


def _check_change(writing: WriteTransaction, held: Record, draft: Draft, body: Body | None) -> None:
    detail = held.document
    if detail.waits_for == EXTRACT and draft.append and (body or draft.url != detail.url):
        raise Conflict("The document's last content is still being read.", hint="Append to it when it is done.")
    is_new_content = _digest(writing, body, False) != detail.digest if body else bool(draft.url)
    is_named = bool(draft.id or draft.ref)
    if is_named and ((is_new_content and not draft.append) or (detail.learn and draft.learn is False)):
        policy.require_own_document(writing.principal, held, "replace")


def delete(
    engine: Engine, principal: Principal, workspace: Workspace, ids: Sequence[str], *, purge: bool = True
) -> dict[str, str]:
    """Erase documents, by their own or their caller's ids, with what rested on them alone. Gives each id's record id.

    An unknown id is passed over. One who deletes in several calls may leave `purge` to the last.
    """
    with engine.gate.write(principal, workspace) as writing:
        gone = delete_in(writing, ids)
    if purge:
        purge_deleted(engine)
    return gone


def delete_in(writing: WriteTransaction, ids: Sequence[str]) -> dict[str, str]:
    gone = {}
    for asked in ids:
        if record := queries.named(writing, asked):
            eraser.erase_in(writing, record, eraser.Erasure())
            gone[asked] = record.id
    return gone


def purge_deleted(engine: Engine) -> None:
    eraser.purge(engine, may_wait=True)


def revision(engine: Engine, principal: Principal, workspace: Workspace, asked: str) -> int:
    """0 for a document that is not there."""
    with engine.gate.read(principal, workspace) as store:
        return record.document.revision if (record := queries.named(store, asked)) else 0


@contextmanager
def document_dependants(
    writing: WriteTransaction, document: Record, _: eraser.Erasure, is_approved: bool
) -> Iterator[None]:
    """The memories that rested on it alone go, and so does content that waited to be read."""
    _withdraw_memories(writing, document.id)
    writing.hold(document.id, None)
    yield


def take_body(writing: WriteTransaction, record: Record, body: Body, at: Instant, *, append: bool) -> Record:
    """Give a document this text; or note why it has none, and leave it what it had. Its job is queued."""
    detail = record.document
    status, job = (Status.FAILED, "") if body.error else (Status.QUEUED, EXTRACT if body.media else FINISH)
    grows = append and bool(detail.digest)
    if not grows and not (body.error and detail.digest):
        title = erasure.without_forgotten(Blocklist(writing), body.title)
        detail = detail._replace(format=body.format, title=detail.title if detail.titled else title)
    if body.pieces:
        detail = detail._replace(warning=body.warning or (detail.warning if grows else ""))
    digest = _digest(writing, body, append) if body.digest else detail.digest
    detail = detail._replace(status=status, error=body.error, digest=digest, waits_for=job, appends=append)
    record = save(writing, record._replace(detail=detail))
    chunks.put(writing, record, chunks.Change(body.pieces, at, append) if body.pieces else None)
    writing.hold(record.id, base64.b64encode(body.media).decode() or None)
    if job:
        writing.queue(job, record.id, {})
    return record


def save(writing: WriteTransaction, record: Record) -> Record:
    """An earlier title is erased, since `forget` would no longer find it."""
    detail, held = record.document._replace(updated=writing.now), writing.records.get(record.id)
    record = record._replace(text=detail.title or detail.name or detail.url or detail.format.value, detail=detail)
    if held is None:
        return writing.add(record)
    if any(old not in ("", new) for old, new in zip(_words(held), _words(record), strict=True)):
        writing.rewrite_versions(record.id, lambda earlier: record._replace(recorded_at=earlier.recorded_at))
    return writing.revise(record, f"it is {detail.status}")


def _digest(writing: WriteTransaction, body: Body, append: bool) -> str:
    return chunks.keyed(writing.digest_key(), f"{body.format} {append} {body.digest} {body.error}")


def _words(record: Record) -> tuple[str, str]:
    return record.document.title, record.document.context


def _keep(writing: WriteTransaction, held: Record | None, key: str, draft: Draft, body: Body | None) -> Record:
    record = _described(writing, held, key, draft)
    is_fetched = body is None and bool(draft.url)
    is_same = body is None or _digest(writing, body, draft.append) == record.document.digest
    if held and record == held and not is_fetched and is_same and held.document.status is not Status.FAILED:
        return held
    if held:
        is_only_appended = record == held and draft.append
        record = _changed_from(writing, held, record, key)
        if not is_only_appended:
            record = record._replace(detail=record.document._replace(learned_chunk=""))
    at, detail = writing.now if draft.at is None else draft.at, record.document
    detail = detail._replace(revision=detail.revision + bool(held))
    if body:
        return take_body(writing, record._replace(detail=detail), body, at, append=draft.append)
    if is_fetched:
        writing.hold(record.id, None)
        detail = detail._replace(appends=draft.append)
    if is_fetched or detail.status is not Status.FAILED:
        job = EXTRACT if is_fetched or detail.waits_for == EXTRACT else FINISH
        writing.queue(job, record.id, {})
        detail = detail._replace(status=Status.QUEUED, error="", waits_for=job)
    record = save(writing, record._replace(detail=detail))
    chunks.put(writing, record, None, redated=None if is_fetched else draft.at)
    return record


def _changed_from(writing: WriteTransaction, held: Record, record: Record, key: str) -> Record:
    old, new = held.document, record.document
    if old.ref != new.ref:
        _require_free(writing, record)
    if old.learn and (not new.learn or old.group != new.group):
        _withdraw_memories(writing, held.id)
    if not new.ref and key != held.key:  # its key no longer tells its content
        return record._replace(key=f"={held.id}")
    return record


def _described(writing: WriteTransaction, held: Record | None, key: str, draft: Draft) -> Record:
    """The document with all that the draft says of it, but its content."""
    if held is None:
        is_fetched = draft.content is None  # a page on the web does not speak for whoever saved it
        detail = DocumentDetail(Format.HTML if is_fetched else Format.TEXT, Status.QUEUED, 0, learn=not is_fetched)
        detail = detail._replace(context=document_context.of(writing))
        rest = (draft.label, State.ACTIVE, "", (Period(writing.now),), 0, detail)
        held = Record(draft.id or new_id(), RecordKind.DOCUMENT, key, "", *rest)
    blocklist, detail = Blocklist(writing), held.document
    name = erasure.name_without_forgotten(blocklist, draft.name)
    detail = detail._replace(
        ref=draft.ref or detail.ref,
        title=erasure.without_forgotten(blocklist, draft.title) or detail.title,
        titled=bool(draft.title) or detail.titled,
        name=detail.name if draft.append and detail.name else name or detail.name,
        url=screen.text(draft.url) or detail.url,
        learn=detail.learn if draft.learn is None else draft.learn,
        own=detail.own if draft.learn is None else draft.learn,
        context=detail.context if draft.context is None else erasure.without_forgotten(blocklist, draft.context),
        group=detail.group if draft.group is None else _group(writing, draft),
    )
    return held._replace(
        key=key if draft.ref else held.key,
        detail=detail,
        metadata=held.metadata
        if draft.metadata is None
        else erasure.metadata_without_forgotten(blocklist, draft.metadata),
        periods=held.periods if draft.at is None else (Period(draft.at),),
    )


def _group(writing: WriteTransaction, draft: Draft) -> str:
    values = {name: sorted(one) if isinstance(one, list) else one for name, one in (draft.group or {}).items()}
    return chunks.keyed(writing.digest_key(), json.dumps(values, sort_keys=True))[:16] if values else ""


def _require_free(writing: WriteTransaction, record: Record) -> None:
    if writing.records.with_key(RecordKind.DOCUMENT, record.key, record.label.visibility):
        raise Refused(f"Another document has the id {record.document.ref!r}.", hint="Delete it, or choose another.")


def _key(writing: WriteTransaction, draft: Draft, body: Body | None) -> str:
    if draft.ref:
        return queries.REF + draft.ref
    same = draft.url if draft.content is None else (body and body.digest) or new_id()
    alike = [same, draft.metadata or {}, draft.at, _group(writing, draft)]
    return "#" + chunks.keyed(writing.digest_key(), json.dumps(alike, sort_keys=True))


def _checked(draft: Draft) -> Draft:
    if len(draft.ref) > REF_CHARS_MAX or not draft.ref.isprintable() or screen.text(draft.ref) != draft.ref:
        hint = f"Use up to {REF_CHARS_MAX} printable characters, and no secret."
        raise InvalidInput("That cannot be a document's id.", hint=hint)
    if draft.at is not None and not is_instant(draft.at):
        raise InvalidInput("The document's date cannot be kept.", hint="Give a year from 2 to 9998.")
    return draft._replace(
        title=intake.line(draft.title),
        name=intake.line(draft.name),
        metadata=None if draft.metadata is None else facts.checked_metadata(draft.metadata),
        context=draft.context and document_context.checked(draft.context),
    )


def _withdraw_memories(writing: WriteTransaction, document: str) -> None:
    from rotulus.people import learning  # its grammar is slow to import, and readers have no use for it

    learning.withdraw(writing, document)
