"""Finding transcripts and reading them, whichever agent wrote them."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from rotulus.core import plugin_loader
from rotulus.core.values.errors import RotulusError, SourceError
from rotulus.core.values.steps import Step
from rotulus.project.transcripts import files
from rotulus.project.transcripts.echoes import without_echoes
from rotulus.project.transcripts.reader import Reader, Skipped, Transcript

_log = logging.getLogger(__name__)


@cache
def readers() -> dict[str, Reader]:
    """Every installed reader, by its name."""
    made = {}
    for name, plugin in plugin_loader.load("rotulus.readers").items():
        try:
            reader = plugin()
            made[reader.name] = reader
        except Exception as error:  # a plugin can raise anything
            _log.warning("The reader %s could not be started and is left out: %r", name, error)
    return made


def discover(folders: Sequence[Path], skipped: Skipped) -> list[Transcript]:
    """Every agent's transcripts of work in these folders or below them."""
    found: list[Transcript] = []
    for reader in readers().values():
        try:
            found.extend(reader.discover(folders))
        except Exception as error:  # one agent's damaged files must not hide the others'
            _log.warning("The reader %s could not look for transcripts: %s", reader.name, error)
            skipped(f"{reader.name} transcripts that could not be listed")
    return _without_copies(found)


def in_paths(paths: Sequence[Path], skipped: Skipped) -> list[Transcript]:
    """The transcripts in these files, and at any depth in these folders, whatever folder they record."""
    order = list(readers().values())
    found: list[Transcript] = []
    for path in (path.resolve() for path in paths):
        if path.is_dir():
            for file in map(Path, files.walk(path)):
                found += _in_folder(file, order, skipped)
        else:
            found += _in_named_file(path, order, skipped)
    return _without_copies(found)


def read(
    transcript: Transcript, position: int, skipped: Skipped, withdraw: Callable[[str], None] = lambda step_id: None
) -> Iterator[Step]:
    """The steps from `position` on, without Rotulus's own output. Raises SourceError if the file cannot be read.

    `withdraw` is given the id of each step that does not stand, which may be one that was yielded before.
    """
    reader = readers().get(transcript.reader)
    if reader is None:
        raise SourceError(f"No reader is named {transcript.reader}.", hint="Install the plugin that provides it.")
    try:
        for step in without_echoes(reader.read(transcript, position, skipped), from_start=position == 0):
            if step.withdrawn:
                withdraw(step.id)
            else:
                yield _well_formed(step)
    except RotulusError:
        raise
    except OSError as error:
        raise _unreadable(transcript.path, error) from error
    except Exception as error:  # a plugin can raise anything
        raise SourceError(
            f"The reader {reader.name} failed on {transcript.path} with {type(error).__name__}.",
            hint="Report this to the reader's maintainers.",
        ) from error


def _in_folder(file: Path, order: list[Reader], skipped: Skipped) -> list[Transcript]:
    found = _detect(file, order)
    if not found:
        skipped("file in no known transcript format")
    return found


def _in_named_file(path: Path, order: list[Reader], skipped: Skipped) -> list[Transcript]:
    if not path.exists():
        raise SourceError(f"{path} does not exist.", hint="Name a transcript file, or a folder that holds some.")
    if not path.is_file():
        raise SourceError(f"{path} is not a regular file.", hint="Save the transcript to a file, and name that.")
    if found := _detect(path, order):
        return found
    try:
        path.open("rb").close()
    except OSError as error:
        raise _unreadable(path, error) from error
    if not files.head(path).strip():
        skipped("empty file")
        return []
    raise SourceError(
        f"{path} is not a transcript in a known format ({', '.join(sorted(readers()))}).",
        hint="Convert it to the plain JSONL format that docs/formats.md describes.",
    )


def _detect(path: Path, order: list[Reader]) -> list[Transcript]:
    """Neighbours are mostly of one format, so the reader that knows a file is asked first about the next."""
    for reader in order:
        try:
            found = reader.detect(path)
        except Exception as error:  # a plugin can raise anything
            _log.warning("The reader %s could not examine %s: %r", reader.name, path, error)
            continue
        if found:
            order.insert(0, order.pop(order.index(reader)))
            return found
    return []


def _without_copies(transcripts: Iterable[Transcript]) -> list[Transcript]:
    distinct = list({(t.path, t.part): t for t in transcripts}.values())
    best = {t.conversation: t for t in sorted(distinct, key=lambda t: (not t.copy, t.size))}
    return [t for t in distinct if not (t.copy and t.conversation) or best[t.conversation] is t]


def _unreadable(path: Path, error: OSError) -> SourceError:
    return SourceError(f"{path} cannot be read: {error.strerror}.", hint="Check that it is there and open to you.")


def _well_formed(step: Step) -> Step:
    """JSON can spell a NUL, or half of a surrogate pair where an agent has cut an emoji. Stores refuse both."""
    call = step.call
    rest = f"{step.conversation}{step.folder}{step.branch}"
    if call:
        rest = f"{rest}{call.tool}{call.command}{''.join(call.paths)}"
    if step.text.isascii() and rest.isascii() and "\0" not in step.text and "\0" not in rest:
        return step
    if call:
        call = call._replace(tool=_whole(call.tool), command=_whole(call.command), paths=tuple(map(_whole, call.paths)))
    where = _whole(step.folder), _whole(step.branch), step.resume
    said = step.voice, _whole(step.text), step.at, call, step.interrupts, step.subagent
    return Step(step.id, _whole(step.conversation), *said, *where)


def _whole(text: str) -> str:
    text = text.replace("\0", "")
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text
