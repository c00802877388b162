"""When each tool or package was added and removed. The history is replayed, with the work tree as its last step."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rotulus.core.io.text_files import to_text
from rotulus.core.text.names import Entity
from rotulus.core.values.time import Instant
from rotulus.facts.code.file_versions import FileVersions, is_opened, quote
from rotulus.facts.code.history import Change, Commit, History
from rotulus.facts.code.paths import classify, folder_of
from rotulus.facts.code.signs import Sign
from rotulus.facts.code.worktree import WorkingTree
from rotulus.project.survey.usage import FileSign, Usage, key_of

Progress = Callable[[int, int], None]
Steps = list[tuple[Commit, list[Change]]]
SAVED_EVERY_STEPS = 150
_STEPS_NOT_SAVED = 50  # so that what was saved still serves after an amend, a rebase or a change of branch
_PROGRESS_STEPS = 200


class Event(NamedTuple):
    step: int
    at: Instant
    commit: Commit | None  # None for a change that is not committed
    path: str
    line: str  # the line of the file that came or went; empty if the file's name is the sign


@dataclass
class Span:
    """One unbroken time in which a thing was in use."""

    entity: Entity
    start: Event
    file_signs: list[FileSign]  # today's, the best first; if it has ended, its last ones and then its first
    end: Event | None = None


@dataclass
class Replay:
    """All that is known from the mainline up to one of its commits."""

    head: str = ""
    commits: int = 0  # how many `head` has, merged ones included
    times: list[Instant] = field(default_factory=list)  # of each step's commit
    usage: Usage = field(default_factory=Usage)
    spans: dict[str, list[Span]] = field(default_factory=dict)
    packages: set[str] = field(default_factory=set)  # the names of those that the project itself defines or defined
    blobs: dict[str, str] = field(default_factory=dict)  # each file's version


class Timeline:
    def __init__(self, tree: WorkingTree, history: History | None, start: Replay) -> None:
        self._tree, self._history, self._replay = tree, history, start
        self.usage, self.spans, self.packages, self.times = start.usage, start.spans, start.packages, start.times
        self._blobs = start.blobs
        self.commits = start.commits + (len(history.commits) if history else 0)
        self._readings = FileVersions()
        self._signs: dict[tuple[str, str], frozenset[Sign] | None] = {}
        self._texts: dict[str, str] = {}

    def replay(self, steps: Steps, progress: Progress, save: Callable[[Replay], None] | None) -> None:
        """Go on from the start. `save` is given the state a little before the end, if the steps are many."""
        saved_at = len(steps) - _STEPS_NOT_SAVED if save and len(steps) >= SAVED_EVERY_STEPS else -1
        credited = len(self.times)
        for done, (commit, changes) in enumerate(steps):
            if done % _PROGRESS_STEPS == 0:
                progress(done, len(steps))
            if changes:
                self._commit(len(self.times), commit, changes)
            self.times.append(commit.at)
            if done == saved_at and save and self._history:
                self._credit_merged_commits(credited)
                credited = len(self.times)
                save(replace(self._replay, head=commit.id, commits=self.commits - self._history.count_after(commit)))
        self._credit_merged_commits(credited)
        self._work_tree(len(self.times))
        for key in self.usage.since:
            self.spans[key][-1].file_signs = self.usage.file_signs(key)
        if steps:
            progress(len(steps), len(steps))

    def added_at(self, path: str) -> Instant:
        """When one of today's files was added."""
        step = self.usage.added.get(path, len(self.times))
        return self.times[step] if step < len(self.times) else self._tree.modified(path)

    def _commit(self, step: int, commit: Commit, changes: list[Change]) -> None:
        files: dict[str, frozenset[Sign] | None] = {}
        for path, _, blob in changes:
            if not blob:
                files[path] = None
            elif (signs := self._read_blob(path, blob)) is not None:  # a broken version changes nothing
                files[path] = signs
        after = {change.path: change.new for change in changes if change.path in files}

        def event(file_sign: FileSign, came: bool) -> Event:
            blob = (came and after.get(file_sign.path)) or self._blobs.get(file_sign.path, "")
            line = quote(self._text(blob), file_sign.sign.needle) if file_sign.sign.needle else ""
            return Event(step, commit.at, commit, file_sign.path, line)

        self._step(step, files, event)
        self._blobs.update(after)
        self._texts.clear()

    def _work_tree(self, step: int) -> None:
        tree = self._tree
        files: dict[str, frozenset[Sign] | None] = {
            path: None for path in self.usage.added if path not in tree.kinds and path not in tree.withheld
        }
        for path, kind in tree.kinds.items():
            text = tree.text(path) if is_opened(kind) else None
            signs = self._read(path, text) if text is not None else None
            if signs is None and text is not None:
                tree.set_aside(path, self._text(self._blobs.get(path, "")))
            if signs is None and path not in self.usage.added:
                signs = self._readings.by_name(path, kind).signs
            if signs is not None and (path not in self.usage.added or signs != self.usage.signs_of(path)):
                files[path] = signs

        def event(file_sign: FileSign, came: bool) -> Event:
            path, needle = file_sign.path, file_sign.sign.needle
            blob = self._blobs.get(path, "") if needle else ""
            text = (tree.text(path) or "") if came and needle else self._text(blob)
            at = tree.modified(path) or tree.modified_folder(folder_of(path))
            return Event(step, max(at, self.times[-1] + 1 if self.times else 1), None, path, quote(text, needle))

        self._step(step, files, event)

    def _step(
        self, step: int, files: dict[str, frozenset[Sign] | None], event: Callable[[FileSign, bool], Event]
    ) -> None:
        came, went = self.usage.apply(step, files)
        for key in came:
            best = self.usage.best[key]
            self.spans.setdefault(key, []).append(Span(best.sign.entity, event(best, True), [best]))
        for key in went:
            span = self.spans[key][-1]
            span.file_signs = [*self.usage.before[key], *span.file_signs]
            span.end = event(span.file_signs[0], False)

    def _credit_merged_commits(self, first_step: int) -> None:
        """A change that came with a merge belongs to the merged commit that made it."""
        spans = [span for spans in self.spans.values() for span in spans]
        events = [
            event for span in spans for event in (span.start, span.end) if event and event.step >= max(first_step, 1)
        ]
        merges = {e.commit.id: e.commit for e in events if e.commit and len(e.commit.parents) > 1}
        merged = self._history.merged_by(list(merges.values())) if self._history else {}
        for span in spans:
            span.start = self._credited(span.start, key_of(span.entity), True, merged)
            span.end = span.end and self._credited(span.end, key_of(span.entity), False, merged)

    def _credited(self, event: Event, key: str, came: bool, merged: dict[str, Steps]) -> Event:
        def strength(blob: str) -> int:
            signs = self._read_blob(event.path, blob) if blob else None
            return max((sign.strength for sign in signs or () if key_of(sign.entity) == key), default=-1)

        for commit, changes in merged.get(event.commit.id, ()) if event.commit else ():
            for path, old, new in changes:
                if path == event.path and (strength(new) > strength(old) if came else strength(new) < strength(old)):
                    return event._replace(at=commit.at, commit=commit)
        return event

    def _read_blob(self, path: str, blob: str) -> frozenset[Sign] | None:
        kind = classify(path)
        if kind is None:
            return None
        identity = path, blob * is_opened(kind)
        if identity not in self._signs:
            data = self._history.blob(blob) if self._history and is_opened(kind) else None
            if data is not None:
                self._texts[blob] = to_text(data)
                self._signs[identity] = self._read(path, self._texts[blob])
            else:
                unknown = is_opened(kind) and path in self.usage.added
                self._signs[identity] = None if unknown else self._readings.by_name(path, kind).signs
        return self._signs[identity]

    def _read(self, path: str, text: str) -> frozenset[Sign] | None:
        """None if the text is malformed."""
        kind = classify(path)
        with suppress(ValueError):
            if kind:
                reading = self._readings.read(path, kind, text)
                self.packages.add(reading.package)
                return reading.signs
        return None

    def _text(self, blob: str) -> str:
        if blob not in self._texts:
            self._texts[blob] = to_text((self._history.blob(blob) if blob and self._history else None) or b"")
        return self._texts[blob]
