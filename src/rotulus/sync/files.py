"""Events in a file: a header, one event a line, and a last line with their count and checksum."""

import gzip
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import filterfalse
from pathlib import Path
from typing import IO, Any

from rotulus.core import leases, set_aside
from rotulus.core.access import egress, entries, rules
from rotulus.core.access.egress import Route, Surface
from rotulus.core.engine import ORDINARY_WRITE_SECONDS, OWNER, Engine
from rotulus.core.io import decompress, text_files
from rotulus.core.io.atomic_files import replacing
from rotulus.core.jobs import runner
from rotulus.core.values.entries import Form
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.events import Payload
from rotulus.core.values.records import TURNS, Filter, Record, RecordKind
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.people import document_context, profiles
from rotulus.project.context import publish
from rotulus.project.episodes import update as episodes
from rotulus.sync import page_history, team, views, wire
from rotulus.sync.exchange import BATCH_BYTES, BATCH_EVENTS_MAX, Batch, Exchange, Refusal, Transport
from rotulus.sync.merge.parts import canonical

FORMAT, VERSION = "rotulus-events", 1
VERSION_WITH_HISTORY = 2  # it may have earlier versions of pages, which a reader of version 1 would take for damage
LINE_CHARS_MAX = wire.EVENT_BYTES_MAX + (1 << 20)
_GZIP = b"\x1f\x8b"
_AGAIN = "Nothing was imported. Copy or export the file again."
_FROM_A_COPY = (
    "Another process is writing, so this was made from a copy of the store, which does not know what left. Export again"
    " later if deletions or edits are to follow these records to where they are imported."
)


@dataclass
class _Contents:
    records: set[str] = field(default_factory=set)
    events: int = 0
    versions: int = 0


def export(
    engine: Engine, principal: Principal, project: Project, path: Path, *, personal: bool = False, dry_run: bool = False
) -> views.Outcome:
    """Write the events to a file, atomically. A name that ends in .gz is compressed."""
    rules.require_operator(principal, "export a workspace")
    if dry_run:
        with engine.rehearsal() as rehearsal:
            exchange, contents = _leaving(rehearsal, project, personal), _Contents()
            going = [item for batch, _ in _batches_out(exchange, contents) for item in views.outgoing(exchange, batch)]
            notes = _notes(exchange, contents)
        return views.Outcome(way="export", where=str(path), outgoing=tuple(going), notes=notes)
    if _has_declassified(engine, project):  # its use must be stored before anything leaves, so this is a write
        return _export(engine, principal, project, path, personal)
    with engine.unless_busy(ORDINARY_WRITE_SECONDS):
        return _export(engine, principal, project, path, personal)
    with engine.rehearsal() as copy:
        outcome = _export(copy, principal, project, path, personal)
    return replace(outcome, notes=(*outcome.notes, _FROM_A_COPY))


def _export(engine: Engine, principal: Principal, project: Project, path: Path, personal: bool) -> views.Outcome:
    runner.learn_from_turns(engine, project.workspace)  # the file carries turns, and no jobs
    contents, summed = _Contents(), sha256()
    with _published(path) as file:
        exchange = _leaving(engine, project, personal)
        version = VERSION_WITH_HISTORY if _has_history(engine, project) else VERSION
        header = {"format": FORMAT, "version": version, "workspace": project.workspace.title, "personal": personal}
        file.write(_summed(summed, header | (settings_of(engine, principal, project.workspace) if personal else {})))
        for batch, versions in _batches_out(exchange, contents):
            file.writelines(_summed(summed, line) for line in (*versions, *batch.lines))
            engine.progress("Exporting", contents.events, 0)
        file.write(_summed(sha256(), {"events": contents.events + contents.versions, "sha256": summed.hexdigest()}))
    return views.Outcome(way="export", where=str(path), sent=contents.events, notes=_notes(exchange, contents))


def _batches_out(exchange: Exchange, contents: _Contents) -> Iterator[tuple[Batch, list[Payload]]]:
    """Each batch, with the earlier versions of the pages that it is the first to bring."""
    for batch in exchange.batches(0, echo=True):
        new = {event.record: event for event in batch.events if event.record not in contents.records}
        with exchange.engine.gate.read(OWNER, exchange.workspace) as reading:
            versions = [line for event in new.values() for line in page_history.lines(reading, event)]
        contents.records.update(new)
        contents.events += len(batch.lines)
        contents.versions += len(versions)
        yield batch, versions


def _notes(exchange: Exchange, contents: _Contents) -> tuple[str, ...]:
    """What went beside the events, and the entries of governed spaces that did not go."""
    with exchange.engine.gate.read(OWNER, exchange.workspace) as reading:
        held = reading.records.all(Filter(kinds=(RecordKind.ENTRY,)))
    left = [one.id for one in held if one.entry.form in (Form.ENTRY, Form.FACT) and one.id not in contents.records]
    notes = [f"Earlier versions of pages go too: {contents.versions:,}."] if contents.versions else []
    if left and exchange.transport.entries:
        notes.append(f"Entries that their labels or spaces keep here: {', '.join(left)}. A backup has them.")
    elif left:
        notes.append(f"Entries of governed spaces that stay out: {len(left):,}. --personal adds those that may leave.")
    return tuple(notes)


def _has_history(engine: Engine, project: Project) -> bool:
    with engine.gate.read(OWNER, project.workspace) as reading:
        return any(page.page.version > 1 for page in reading.records.all(Filter(kinds=(RecordKind.PAGE,))))


def _has_declassified(engine: Engine, project: Project) -> bool:
    with engine.gate.read(OWNER, project.workspace) as reading:
        return bool(entries.decisions(reading, (egress.DECLASSIFIED,)))


def check(engine: Engine, path: Path) -> int:
    """Read all of it, and count its events. It raises for any damage, so that such a file changes nothing."""
    count = 0
    for number, line, _ in _events(path):
        try:
            page_history.read(line) if page_history.is_version(line) else wire.signed(line)
        except InvalidInput as error:
            raise InvalidInput(f"Line {number} of {path} is damaged. {error.message}", hint=_AGAIN) from error
        count += 1
        engine.progress("Checking the file", count, 0)
    return count


def import_file(engine: Engine, principal: Principal, project: Project, path: Path, total: int) -> views.Outcome:
    """Import a file that `check` has counted. It is idempotent, so an interrupted import can be run again."""
    rules.require_operator(principal, "import a file")
    adopt_settings(engine, principal, project.workspace, next(_values(path))[1])
    exchange = Exchange(engine, project.workspace, _transport(False), team.own_name(engine, project))
    sender, taken, done, refused = team.owner_as_sender(engine, project.workspace.name), 0, 0, list[Refusal]()
    earlier = defaultdict[tuple[str, str], list[tuple[Record, str]]](list)
    for lines in _batches(path):
        for version, reason in map(page_history.read, filter(page_history.is_version, lines)):
            earlier[version.key, version.label.visibility].append((version, reason))
        intake = exchange.receive(list(filterfalse(page_history.is_version, lines)), sender, earlier=earlier)
        taken, done = taken + intake.taken, done + len(lines)
        refused += intake.refused
        engine.progress("Importing", done, total)
    with engine.gate.read(principal, project.workspace) as reading:
        has_turns = bool(reading.index.total(TURNS))
    if has_turns:
        with set_aside.on_error("the update of the episodes"):
            episodes.update(engine, principal, project)
    publish.refresh(engine, principal, project)
    conflicts = views.open_conflicts(engine, project.workspace)
    return views.Outcome(way="import", where=str(path), received=taken, refused=tuple(refused), conflicts=conflicts)


def settings_of(engine: Engine, principal: Principal, workspace: Workspace) -> dict[str, Any]:
    """The workspace's shared settings. They are not records, so they have no events."""
    with engine.gate.read(principal, workspace) as reading:
        found = {"buckets": reading.setting(profiles.SETTING), "context": document_context.of(reading)}
    return {name: value for name, value in found.items() if value}


def adopt_settings(engine: Engine, principal: Principal, workspace: Workspace, given: dict[str, Any]) -> None:
    """Take over another workspace's settings, except those that are already set here."""
    own = settings_of(engine, principal, workspace)
    if new := {name: text for name, text in given.get("buckets", {}).items() if name not in own.get("buckets", ())}:
        profiles.change_buckets(engine, principal, workspace, new)
    if given.get("context") and "context" not in own:
        document_context.put(engine, principal, workspace, given["context"])


def _transport(personal: bool) -> Transport:
    way = Transport("file", Route(Surface.EXPORT, personal=personal), relays_leased=True)
    return way._replace(visibilities=None, entries=True, own_only=True) if personal else way


def _leaving(engine: Engine, project: Project, personal: bool) -> Exchange:
    closed = leases.why_closed(engine, project.workspace)
    if closed:
        engine.notice(closed)
    way = _transport(personal)._replace(relays_leased=not closed)
    exchange = Exchange(engine, project.workspace, way, team.own_name(engine, project))
    if project.workspace.number:
        exchange.record_changes()
    return exchange


def _summed(summed: Any, value: object) -> bytes:
    line = canonical(value).encode() + b"\n"
    summed.update(line)
    return line


@contextmanager
def _published(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    path = Path(os.path.realpath(path))
    try:
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path} is not a file.", hint="Name a file to write.")
        with replacing(path) as raw:
            if path.suffix == ".gz":
                with gzip.GzipFile("", "wb", 6, raw) as compressed:
                    yield compressed
            else:
                yield raw
    except OSError as error:
        raise InvalidInput(
            f"{path} cannot be written: {error.strerror}.", hint="Make space, or choose another place."
        ) from error


@contextmanager
def _opened(path: Path) -> Iterator[Iterator[str]]:
    try:
        with path.open("rb") as raw:
            is_packed, size = raw.peek(2).startswith(_GZIP), os.fstat(raw.fileno()).st_size
            data = decompress.bounded(gzip.GzipFile(fileobj=raw), size) if is_packed else raw
            sample = text_files.sample_of(raw) if raw.seekable() and not is_packed else data.peek(4)  # type: ignore[attr-defined]
            with text_files.opened(data, sample) as text:
                yield iter(lambda: text.readline(LINE_CHARS_MAX + 1), "")
    except decompress.TooLarge:
        raise InvalidInput(f"{path} unpacks to {decompress.BEYOND}.", hint=decompress.BY_HAND) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InvalidInput(f"{path} is cut short or damaged.", hint=_AGAIN) from error
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.", hint="Check its name.") from error


def _values(path: Path) -> Iterator[tuple[int, Any, bytes]]:
    """Each line's number and value, and the value in the one spelling that is summed."""
    with _opened(path) as file:
        for number, text in enumerate(file, 1):
            if len(text) > LINE_CHARS_MAX:
                raise InvalidInput(f"Line {number} of {path} is longer than any event.", hint=_AGAIN)
            if text.strip():
                try:
                    value = json.loads(text)
                    spelled = canonical(value).encode() + b"\n"
                except (ValueError, RecursionError) as error:
                    raise InvalidInput(f"Line {number} of {path} is not JSON.", hint=_AGAIN) from error
                yield number, value, spelled


def _events(path: Path) -> Iterator[tuple[int, Any, int]]:
    """Each event, with its line number and size."""
    values = _values(path)
    _, header, spelled = next(values, (0, None, b""))
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InvalidInput(f"{path} is not an export.", hint="`rotulus export FILE` writes one.")
    if header.get("version") not in (VERSION, VERSION_WITH_HISTORY):
        found = str(header.get("version"))[:20]
        message = f"{path} has format {found}, and this Rotulus reads up to {VERSION_WITH_HISTORY}."
        raise InvalidInput(message, hint="Upgrade Rotulus. Nothing was imported.")
    buckets = header.get("buckets", {})
    if not isinstance(buckets, dict) or any(type(t) is not str for t in (header.get("context", ""), *buckets.values())):
        raise InvalidInput(f"The first line of {path} is damaged.", hint=_AGAIN)
    summed = sha256(spelled)
    for count, (number, value, spelled) in enumerate(values):
        if isinstance(value, dict) and "sha256" in value:
            if value != {"events": count, "sha256": summed.hexdigest()} or next(values, None):
                raise InvalidInput(f"{path} is damaged: its lines are not those that were written.", hint=_AGAIN)
            return
        summed.update(spelled)
        yield number, value, len(spelled)
    raise InvalidInput(f"{path} is cut short: its last line is missing.", hint=_AGAIN)


def _batches(path: Path) -> Iterator[list[Any]]:
    lines, size = list[Any](), 0
    for _, line, length in _events(path):
        lines.append(line)
        size += length
        if len(lines) >= BATCH_EVENTS_MAX or size > BATCH_BYTES:
            yield lines
            lines, size = [], 0
    yield lines
