"""The hand-written lines of a project's context files, and those that a model found later work to contradict."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.io import git
from rotulus.core.text import screen
from rotulus.core.values.errors import ContextFileError
from rotulus.core.values.records import BELIEVED, Record
from rotulus.core.values.time import SECOND, Instant
from rotulus.core.workspaces import Project
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.code.paths import folder_of, is_foreign
from rotulus.facts.llm.material import OwnLine
from rotulus.project.context import files as context_files
from rotulus.project.context.marked_file import MarkedFile
from rotulus.project.exclusions import Exclusions

__all__ = ["OwnLine", "committed_at", "contradicted", "file_names", "for_a_model", "note_contradiction"]

_CONTRADICTED = "contradicted:"  # local state: by a line's digest, the id of the fact that says otherwise
_IGNORE = "rotulus-ignore"
_WORDS_MIN = 3
_NESTED = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "GEMINI.md")
_OTHERS = (
    *(".claude/CLAUDE.md", ".claude/rules/**/*.md", ".cursor/rules/**/*.md*", ".github/instructions/**/*.md"),
    *(".windsurfrules", ".windsurf/rules/*.md", ".clinerules", ".clinerules/*.md"),
)


def file_names(root: Path, checkout: Checkout) -> list[str]:
    found = [target.path for target in context_files.TARGETS.values()]
    found += [path for name in _NESTED for path in checkout.find(name) if not is_foreign(folder_of(path))]
    found += [path.relative_to(root).as_posix() for pattern in _OTHERS for path in sorted(root.glob(pattern))]
    real = {(root / name).resolve(): name for name in reversed(found) if (root / name).is_file()}
    return sorted(name for path, name in real.items() if path.is_relative_to(root.resolve()))


def for_a_model(project: Project, excluded: Exclusions) -> list[OwnLine]:
    if project.root is None:
        return []
    found: list[OwnLine] = []
    for name in file_names(project.root, Checkout(project.root)):
        with suppress(ContextFileError):  # `check` reports it
            found += [] if excluded.holds(name) else _lines(name, MarkedFile(project.root / name))
    return [line for line in found if not excluded.is_named_in(line.text)]


def committed_at(project: Project, line: OwnLine) -> Instant:
    """When the line entered its file; 0 if git cannot tell."""
    log = ("log", "-1", "--format=%at", "--no-textconv", f"-S{line.text}", "--", line.file)
    found = git.lines(project.root, *log) if project.root else []
    return int(found[0]) * SECOND if found else 0


def note_contradiction(writing: WriteTransaction, line: OwnLine, fact_id: str) -> None:
    writing.put_local_state({_key(line): fact_id})


def contradicted(reading: ReadTransaction, files: Iterable[tuple[str, MarkedFile]]) -> Iterator[tuple[OwnLine, Record]]:
    """Each line that is unchanged since, with the fact that contradicts it, while that is believed."""
    noted = reading.local_state(_CONTRADICTED)
    for name, file in files if noted else ():
        for line in _lines(name, file):
            record = reading.records.get(noted[_key(line)]) if _key(line) in noted else None
            if record and record.state in BELIEVED:
                yield line, record


def _lines(name: str, file: MarkedFile) -> Iterator[OwnLine]:
    """Redacted, and without headings and the lines that are excused from checks."""
    before = ""
    for number, line in file.numbered(in_block=False):
        text = line.strip()
        is_excused = _IGNORE in text or (_IGNORE in before and before.startswith("<!--"))
        is_sentence = len(text.split()) >= _WORDS_MIN or not text.isascii()
        if is_sentence and not is_excused and not text.startswith("#"):
            yield OwnLine(name, number, screen.text(text))
        before = text


def _key(line: OwnLine) -> str:
    return _CONTRADICTED + sha256(f"{line.file}\n{line.text}".encode(errors="replace")).hexdigest()[:32]
