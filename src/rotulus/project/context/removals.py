"""Facts whose line a commit took out of the block, although this store would have kept it.

Someone did that on purpose: a teammate rejected or rewrote the fact, or deleted the line. Writing it again would
undo their commit, so it stays out until a person states or accepts the fact again.
"""

import html
import io
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.io import git
from rotulus.core.io.text_files import to_text
from rotulus.core.text import gist
from rotulus.core.values.claims import FactKind, Stance
from rotulus.core.values.records import BELIEVED, FACTS, Record
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import SECOND, Instant
from rotulus.facts.publishing import publishable
from rotulus.project.context import block, selection, wrapping
from rotulus.project.context.block import Line

COMMITS_COMPARED_MAX = 100


class _Version(NamedTuple):
    """A context file as one commit left it."""

    commit: str
    at: Instant  # the end of the commit's second
    own_text: str
    block: str  # empty if the file has none, or only an import
    lines: list[Line]
    stack: list[str]

    def has(self, record: Record, line: Line) -> bool:
        if record.fact.kind is FactKind.STACK:
            return record.fact.object in self.stack
        if any(wrapping.key(other.text) == wrapping.key(line.text) for other in self.lines):
            return True
        said = gist.of(record.text)
        sentences = (gist.of(html.unescape(other.text)) for other in self.lines if not block.command_in(other))
        return any(gist.same(other, said) or gist.restates(other, said) for other in sentences)


class Removals:
    def __init__(self, reading: ReadTransaction, path: Path) -> None:
        self._reading, self._path = reading, path
        self._parsed: dict[str, _Version] = {}

    def among(self, lines_without: Callable[[frozenset[str]], Sequence[Line]]) -> dict[str, str]:
        """The ids of the facts to leave out, each with the commit that removed it.

        `lines_without` chooses a block without the given facts. Those that fill the freed room are judged in turn.
        """
        removed, judged = dict[str, str](), set[str]()
        while True:
            lines = lines_without(frozenset(removed))
            new = {fact_id: line for line in lines for fact_id in line.facts if fact_id not in judged}
            judged.update(new)
            found = {fact_id: commit for fact_id, line in new.items() if (commit := self._removal(fact_id, line))}
            if not found:
                return removed
            removed |= found

    def _removal(self, fact_id: str, line: Line) -> str:
        record = self._reading.records.get(fact_id, FACTS)
        if record is None or record.state not in BELIEVED:
            return ""
        affirmed_at, after = self._affirmed_at(record), None
        for version in self._versions():
            if version.has(record, line):
                return after.commit if after and self._was_on_purpose(record, line, after) else ""
            if version.at <= affirmed_at + SECOND:
                return ""
            after = version
        return ""

    def _affirmed_at(self, record: Record) -> Instant:
        """When a person last stated or accepted the fact, or when it last began to hold."""
        evidence = self._reading.records.evidence([record.id])[record.id].values()
        said = [item.at for item in evidence if item.voice is Voice.HUMAN and item.stance is not Stance.ENDS]
        returned = [period.start for period in record.periods[1:]]
        return max([*said, *returned, record.fact.verdict.at if record.fact.verdict else 0])

    def _was_on_purpose(self, record: Record, line: Line, version: _Version) -> bool:
        """It was not if the whole block went, or if a run of this store would have dropped the line too."""
        if not version.block or selection.OwnText(version.own_text).says(record):
            return False
        if not record.fact.pinned and not _has_room(version, record, line):
            return False
        known = self._reading.records.all(FACTS._replace(known_at=version.at))
        if all(other.id != record.id for other in known):
            return True
        shown = (other for other in selection.without_overruled(known) if other.state in BELIEVED)
        return any(other.id == record.id and publishable(other) for other in shown)

    @cached_property
    def _commits(self) -> list[list[str]]:
        options = "--first-parent", f"--max-count={COMMITS_COMPARED_MAX}", "--format=%h %at"
        return [line.split() for line in git.lines(self._path.parent, "log", *options, "--", self._path.name)]

    @cached_property
    def _contents(self) -> Iterator[bytes]:
        """The file's bytes at each of the commits, from one call of git."""
        names = "".join(f"{commit}:./{self._path.name}\n" for commit, _ in self._commits)
        printed = git.output(self._path.parent, "cat-file", "--batch", stdin=names.encode(errors="surrogateescape"))
        stream = io.BytesIO(printed or b"")
        sizes = (header.rpartition(b" ")[2].strip() for header in stream)
        return (stream.read(int(size) + 1) if size.isdigit() else b"" for size in sizes)

    def _versions(self) -> Iterator[_Version]:
        """Newest first. Each is parsed when it is first needed."""
        for commit, seconds in self._commits:
            if commit not in self._parsed:
                text = to_text(next(self._contents, b"\n")[:-1])
                self._parsed[commit] = _version(commit, (int(seconds) + 1) * SECOND, text)
            yield self._parsed[commit]


def _version(commit: str, at: Instant, text: str) -> _Version:
    before, begin, rest = text.rpartition(block.BEGIN)
    inside, end, after = rest.partition(block.END)
    if not (begin and end) or (inside.strip() and not block.holds_knowledge(inside)):
        return _Version(commit, at, text, "", [], [])
    lines, stack, _ = block.read(inside)
    return _Version(commit, at, before + after, begin + inside + end, lines, stack)


def _has_room(version: _Version, record: Record, line: Line) -> bool:
    full = block.is_full(version.block)
    if record.fact.kind is FactKind.STACK:
        return len(version.stack) < (block.FULL_STACK_NAMES_MAX if full else block.STACK_NAMES_MAX)
    if record.fact.kind is FactKind.COMMAND:
        return sum(other.section == block.COMMANDS for other in version.lines) < block.COMMAND_LINES_MAX
    heading = [] if any(other.section == line.section for other in version.lines) else [f"### {line.section}"]
    written = [text for _, text in wrapping.joined(enumerate(version.block.splitlines()))]
    # Blank lines give way to text, but for the one before the closing comments.
    return block.fits("\n".join([*written, "", *heading, f"- {line.text}"]), full=full)
