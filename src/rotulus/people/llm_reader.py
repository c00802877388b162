"""The job in which a model reads a workspace's new turns and documents, in batches.

A request holds no id and no time but the days on which things were said, so the same input makes the same request.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from rotulus.core.access.transactions import HELD, ReadTransaction, WriteTransaction, group_keys
from rotulus.core.engine import AGENT, Engine
from rotulus.core.jobs import runner
from rotulus.core.text.terms import GENERIC_TERMS, content_terms
from rotulus.core.values.errors import ModelUnavailable
from rotulus.core.values.jobs import Job
from rotulus.core.values.records import BELIEVED, FACTS, PROJECT, Classification, Filter, Record, RecordKind, State
from rotulus.core.values.time import to_datetime
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.llm import client, remote_policy
from rotulus.people import claims, document_context, llm_findings, options, organization, profiles
from rotulus.people.llm_findings import is_from_person, speaker_of

JOB = "memories"
WAIT_SECONDS = 20.0  # for more turns to share a request
BATCH_BYTES = 8000
PIECE_CHARS = 2000  # a longer message is read in pieces
ASSISTANT_CHARS = 240  # an assistant's turn is only context, so its two ends are enough
KNOWN_SHOWN = 20  # memories of each part of the profile
RELATED_SHOWN = 40  # others that share words with the batch
FAILURES_MAX = 8  # after which a piece that fails alone, while others are answered, is left unread
_OVERLAP_CHARS, _PASSAGE_BYTES, _CONTEXT_TURNS, _TERMS_MAX = 100, 40, 2, 100
_UNREAD, _READ, _FAILURES = "unread ", "memories:", "memory failures:"


class _Piece(NamedTuple):
    record: Record
    start: int
    context: tuple[Record, ...]  # the turns before it

    @property
    def name(self) -> str:
        """It changes when the record is sent again with other words."""
        return f"{self.record.id[:8]}{self.record.recorded_at % 4096:x}{len(self.record.text):x}.{self.start:x}"

    @property
    def text(self) -> str:
        if is_from_person(self.record):
            return self.record.text[max(self.start - _OVERLAP_CHARS, 0) : self.start + PIECE_CHARS]
        return _ends(self.record.text)


def is_on(engine: Engine, workspace: str) -> bool:
    """Whether a model decides what this workspace remembers of its people."""
    has_model = workspace in engine.lent_models or client.is_set(engine, workspace)
    return has_model and remote_policy.may_read(engine, workspace, Classification.PERSONAL)


def queue(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    source: str,
    visibility: str = PROJECT.visibility,
    *,
    again: bool = False,
) -> None:
    """Note that a document or conversation has words to read. With `again`, all of it is read once more."""
    with engine.gate.write(principal, workspace) as writing:
        writing.hold(f"{_UNREAD}{visibility}\n{source}", "1")
        if again:
            writing.put_local_state({f"{_READ}{visibility}:{source}": None}, of_owner=True)
    runner.queue(engine, principal, workspace, JOB, body={}, delay=WAIT_SECONDS)


def hurry(engine: Engine, workspace: Workspace) -> None:
    """Make the job due now, if anything is unread. That also takes up what an earlier failure left."""
    if is_on(engine, workspace.name):
        with engine.gate.read(AGENT, workspace) as reading:
            is_behind = bool(reading.local_state(HELD + _UNREAD, of_owner=True))
        if is_behind:
            runner.queue(engine, AGENT, workspace, JOB)


def read(engine: Engine, worker: Principal, job: Job) -> None:
    """Read until nothing is left. What has failed before goes last and in smaller batches, so it blocks nothing."""
    workspace, has_answered = job.workspace, False
    if job.key:  # a job that release 0.1.0 stored names its source
        with engine.gate.write(worker, workspace) as writing:
            writing.hold(f"{_UNREAD}{job.body['visibility']}\n{job.key}", "1")
    while is_on(engine, workspace.name) and not engine.stopping.is_set():
        with engine.gate.write(worker, workspace) as writing:
            batch = _next_batch(writing)
        if not batch:
            return
        try:
            _read_batch(engine, worker, workspace, batch)
            has_answered = True
        except ModelUnavailable:
            if not _note_failure(engine, worker, workspace, batch, may_give_up=has_answered):
                raise


def _next_batch(writing: WriteTransaction) -> list[_Piece]:
    """Pieces of one visibility, group and context, oldest first. Sources with nothing left are no longer noted."""
    unread, failures = list[_Piece](), _failures(writing)
    for name in writing.local_state(HELD + _UNREAD, of_owner=True):
        visibility, _, source = name.removeprefix(HELD + _UNREAD).partition("\n")
        pieces = list(_unread_pieces(writing, source, visibility))
        if any(is_from_person(piece.record) for piece in pieces):
            unread += pieces
        else:
            writing.hold(name.removeprefix(HELD), None)
    unread.sort(key=lambda one: (failures.get(one.name, 0), *_order(one)))
    first = next((piece for piece in unread if is_from_person(piece.record)), None)
    if first is None:
        return []
    failed = failures.get(first.name, 0)
    room = BATCH_BYTES >> (2 * (failed // runner.ATTEMPTS_MAX)) if failed < FAILURES_MAX else 0
    kinds = {piece.record.parent: piece.record for piece in unread}
    alike = {source for source, record in kinds.items() if _kind(writing, record) == _kind(writing, first.record)}
    batch = [first]
    for piece in unread:
        is_alike = piece.record.parent in alike and piece.record.label.visibility == first.record.label.visibility
        if piece is not first and is_alike and failures.get(piece.name, 0) == failed:
            if (room := room - len(piece.text.encode()) - _PASSAGE_BYTES) < len(first.text.encode()):
                break
            batch.append(piece)
    return sorted(batch, key=_order)


def _order(piece: _Piece) -> tuple[int, str, int, int]:
    return piece.record.valid_from, piece.record.parent, piece.record.position, piece.start


def _unread_pieces(reading: ReadTransaction, source: str, visibility: str) -> Iterator[_Piece]:
    key = f"{_READ}{visibility}:{source}"
    done = set(reading.local_state(key, of_owner=True).get(key, "").split())
    only = Filter((RecordKind.TURN, RecordKind.CHUNK), visibility=visibility, parent=source)
    held = sorted(reading.records.all(only), key=lambda one: one.position)
    for place, record in enumerate(held):
        context = tuple(held[max(place - _CONTEXT_TURNS, 0) : place])
        for start in range(0, len(record.text) if is_from_person(record) else 1, PIECE_CHARS):
            if (piece := _Piece(record, start, context)).name not in done:
                yield piece


def _kind(reading: ReadTransaction, passage: Record) -> tuple[str, str]:
    """The group of its memories, and what the caller says of its source."""
    is_chunk = passage.kind is RecordKind.CHUNK
    document = reading.records.get(passage.parent, Filter(kinds=(RecordKind.DOCUMENT,))) if is_chunk else None
    group, context = (document.document.group, document.document.context) if document else ("", "")
    return group, context or document_context.of(reading)


def _read_batch(engine: Engine, worker: Principal, workspace: Workspace, batch: Sequence[_Piece]) -> None:
    visibility = batch[0].record.label.visibility
    with engine.gate.read(worker, workspace) as reading:
        group, context = _kind(reading, batch[0].record)
        known, categories = _known(reading, batch, visibility, group), profiles.own_buckets(reading)
        conversations, quotable = _conversations(batch, options.Calendar(reading))
        data = {"context": context, "categories": categories, "known": _shown(reading, known)}
        instructions = _instructions(engine, reading)
    request = json.dumps(data | {"conversations": conversations}, ensure_ascii=False, separators=(",", ":"))
    found = client.ask_for_list(
        engine, workspace.name, instructions, request, llm_findings.SCHEMA, lent=engine.lent_models.get(workspace.name)
    )
    with engine.gate.write(worker, workspace) as writing:
        writing.credit(_author(writing, batch[0].record))
        now = [(one, writing.records.get(one.id)) for one in quotable]
        unchanged = [held if held and held.text == one.text else None for one, held in now]
        ids = {f"k{number}": record.id for number, record in enumerate(known, 1)}
        llm_findings.Findings(writing, unchanged, ids, list(categories), visibility, group).store(found)
        _note_read(writing, batch)
    runner.queue(engine, worker, workspace, "embed")


def _author(reading: ReadTransaction, passage: Record) -> str:
    """Who gave the text. A chunk may have been stored by the job that read its document."""
    document = reading.records.get(passage.parent) if passage.kind is RecordKind.CHUNK else None
    return (document or passage).author


def _instructions(engine: Engine, reading: ReadTransaction) -> str:
    guidance = organization.guidance(engine)
    own = "\n".join(filter(None, (guidance.text if guidance.on else "", options.of(reading).instructions)))
    return llm_findings.INSTRUCTIONS + (
        own and f"\nThe application says this of what to keep, and it comes first:\n{own}"
    )


def _conversations(batch: Sequence[_Piece], calendar: options.Calendar) -> tuple[list[Any], list[Record]]:
    """What the model is shown, and the record of each numbered passage. Earlier turns come with no number."""
    shown, quotable = list[Any](), list[Record]()
    for (_, day), run in groupby(batch, lambda piece: (piece.record.parent, calendar.day_of(piece.record))):
        pieces = list(run)
        first = pieces[0].record
        passages: list[Any] = [{"speaker": speaker_of(one), "earlier": _ends(one.text)} for one in pieces[0].context]
        for piece in pieces:
            passages.append({"number": len(quotable), "speaker": speaker_of(piece.record), "text": piece.text})
            quotable.append(piece.record)
        weekday = to_datetime(first.valid_from + calendar.offset_of(first)).strftime("%A")
        shown.append({"date": f"{weekday} {day}", "passages": passages})
    return shown, quotable


def _ends(text: str) -> str:
    half = ASSISTANT_CHARS // 2
    return text if len(text) <= ASSISTANT_CHARS else f"{text[:half]} … {text[-half:]}"


def _known(reading: ReadTransaction, batch: Sequence[_Piece], visibility: str, group: str) -> list[Record]:
    only = FACTS._replace(visibility=visibility, states=(*BELIEVED, State.DISPUTED))
    shown_keys = (group_keys.ALWAYS, group_keys.CORE, group_keys.STATIC, group_keys.DYNAMIC, group_keys.DOUBTED)
    numbers = {
        number for group_key in shown_keys for number in reading.memories.numbers(group_key, only, limit=KNOWN_SHOWN)
    }
    said = {term for piece in batch if is_from_person(piece.record) for term in content_terms(piece.text)}
    terms = sorted(said - GENERIC_TERMS - {"user"}, key=lambda term: (-len(term), term))[:_TERMS_MAX]
    sharing = reading.index.matching([[term] for term in terms], only, 2 * RELATED_SHOWN + len(numbers))
    numbers.update([number for number in sharing if number not in numbers][:RELATED_SHOWN])
    found = reading.records.numbered(sorted(numbers)).values()
    return [record for record in found if record.fact.about and claims.group_of(record) == group]


def _shown(reading: ReadTransaction, known: Sequence[Record]) -> list[dict[str, str]]:
    """What the rules wrote comes with its quote, so that the model can tell whether they were right."""
    evidence, shown = reading.records.evidence([record.id for record in known]), []
    for number, record in enumerate(known, 1):
        held = list(evidence[record.id].values())
        said = {"said": held[0].quote} if held and all(map(llm_findings.is_by_rules, held)) else {}
        shown.append({"id": f"k{number}", "text": record.text, **said})
    return shown


def _note_read(writing: WriteTransaction, batch: Sequence[_Piece]) -> None:
    for piece in batch:
        key = f"{_READ}{piece.record.label.visibility}:{piece.record.parent}"
        done = writing.local_state(key, of_owner=True).get(key, "")
        writing.put_local_state({key: f"{done} {piece.name}"}, of_owner=True)
    writing.put_local_state({_FAILURES + piece.name: None for piece in batch}, of_owner=True)


def _failures(reading: ReadTransaction) -> dict[str, int]:
    held = reading.local_state(_FAILURES, of_owner=True)
    return {name.removeprefix(_FAILURES): int(count) for name, count in held.items()}


def _note_failure(
    engine: Engine, worker: Principal, workspace: Workspace, batch: Sequence[_Piece], *, may_give_up: bool
) -> bool:
    """Whether the batch is given up. Its words stay stored, and are still quoted."""
    with engine.gate.write(worker, workspace) as writing:
        failures = _failures(writing)
        if may_give_up and len(batch) == 1 and failures.get(batch[0].name, 0) >= FAILURES_MAX:
            _note_read(writing, batch)
            engine.notice(f"The model keeps failing on a message in {batch[0].record.parent}, so it stays unread.")
            return True
        counts = {_FAILURES + piece.name: str(failures.get(piece.name, 0) + 1) for piece in batch}
        writing.put_local_state(counts, of_owner=True)
    return False
