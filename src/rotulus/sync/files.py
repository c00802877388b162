"""Events in a file: a header, one event a line, and a last line with their count and checksum."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

from rotulus.core import leases
from rotulus.core.access import rules
from rotulus.core.access.egress import Route, Surface
from rotulus.core.engine import Engine
from rotulus.core.io import decompress, text_files
from rotulus.core.io.atomic_files import replacing
from rotulus.core.jobs import runner
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.people import document_context, profiles
from rotulus.project.context import publish
from rotulus.sync import team, views, wire
from rotulus.sync.exchange import BATCH_BYTES, BATCH_EVENTS_MAX, Exchange, Refusal, Transport
from rotulus.sync.merge.parts import canonical

FORMAT, VERSION = "rotulus-events", 1
LINE_CHARS_MAX = wire.EVENT_BYTES_MAX + (1 << 20)
_GZIP = b"\x1f\x8b"
_AGAIN = "Nothing was imported. Copy or export the file again."


def export(
    engine: Engine, principal: Principal, project: Project, path: Path, *, personal: bool = False, dry_run: bool = False
) -> views.Outcome:
    """Write the events to a file, atomically. A name that ends in .gz is compressed."""
    rules.require_operator(principal, "export a workspace")
    if dry_run:
        with engine.rehearsal() as rehearsal:
            exchange = _leaving(rehearsal, project, personal)
            going = [item for batch in exchange.batches(0, echo=True) for item in views.outgoing(exchange, batch)]
        return views.Outcome(way="export", where=str(path), outgoing=tuple(going))
    runner.learn_from_turns(engine, project.workspace)  # the file carries turns, and no jobs
    count, summed = 0, sha256()
    with _published(path) as file:
        exchange = _leaving(engine, project, personal)
        header = {"format": FORMAT, "version": VERSION, "workspace": project.workspace.title, "personal": personal}
        file.write(_summed(summed, header | (_settings(engine, principal, project) if personal else {})))
        for batch in exchange.batches(0, echo=True):
            file.writelines(_summed(summed, line) for line in batch.lines)
            count += len(batch.lines)
            engine.progress("Exporting", count, 0)
        file.write(_summed(sha256(), {"events": count, "sha256": summed.hexdigest()}))
    return views.Outcome(way="export", where=str(path), sent=count)


def check(engine: Engine, path: Path) -> int:
    """Read all of it, and count its events. It raises for any damage, so that such a file changes nothing."""
    count = 0
    for number, line, _ in _events(path):
        try:
            wire.signed(line)
        except InvalidInput as error:
            raise InvalidInput(f"Line {number} of {path} is damaged. {error.message}", hint=_AGAIN) from error
        count += 1
        engine.progress("Checking the file", count, 0)
    return count


def import_file(engine: Engine, principal: Principal, project: Project, path: Path, total: int) -> views.Outcome:
    """Import a file that `check` has counted. It is idempotent, so an interrupted import can be run again."""
    rules.require_operator(principal, "import a file")
    _adopt_settings(engine, principal, project, next(_values(path))[1])
    exchange = Exchange(engine, project.workspace, _transport(False), team.own_name(engine, project))
    sender, taken, done, refused = team.owner_as_sender(engine, project.workspace.name), 0, 0, list[Refusal]()
    for lines in _batches(path):
        intake = exchange.receive(lines, sender)
        taken, done = taken + intake.taken, done + len(lines)
        refused += intake.refused
        engine.progress("Importing", done, total)
    publish.refresh(engine, principal, project)
    return views.Outcome(way="import", where=str(path), received=taken, refused=tuple(refused))


def _settings(engine: Engine, principal: Principal, project: Project) -> dict[str, Any]:
    """The workspace's shared settings. They are not records, so they have no events."""
    with engine.gate.read(principal, project.workspace) as reading:
        found = {"buckets": reading.setting(profiles.SETTING), "context": document_context.of(reading)}
    return {name: value for name, value in found.items() if value}


def _adopt_settings(engine: Engine, principal: Principal, project: Project, header: dict[str, Any]) -> None:
    """Take over the file's settings, except those that are already set here."""
    own = _settings(engine, principal, project)
    if new := {name: text for name, text in header.get("buckets", {}).items() if name not in own.get("buckets", ())}:
        profiles.change_buckets(engine, principal, project.workspace, new)
    if header.get("context") and "context" not in own:
        document_context.put(engine, principal, project.workspace, header["context"])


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
    if header.get("version") != VERSION:
        message = f"{path} has format {str(header.get('version'))[:20]}, and this Rotulus reads {VERSION}."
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
