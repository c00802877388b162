"""Following episodes through later commits: which are their own, and which change, move or revert their code."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from rotulus.core.text import links
from rotulus.core.values.episodes import Change
from rotulus.core.values.records import Record
from rotulus.core.values.time import DAY, SECOND
from rotulus.project.episodes import quotes
from rotulus.project.episodes.history import Commit, Diff

LINES_SAMPLED = 32  # of each commit
CHANGES_KEPT = 3
COMMITS_MAX = 10
COMMIT_DELAY_MAX = DAY  # between the end of a conversation and the commit of its edits
_CLOCK_SLACK = 60 * SECOND
_REVERTED_COMMIT = re.compile(r"This reverts commit ([0-9a-f]{10})")
_ENTIRE_TRAILER = re.compile(r"(?m)^Entire-(?:Checkpoint|Session): *(\S+)")


def trailers(commit: Commit) -> list[str]:
    """The checkpoints and conversations that Entire noted in the message."""
    return _ENTIRE_TRAILER.findall(commit.message) if "Entire-" in commit.message else []


def reverted(commit: Commit) -> list[str]:
    return _REVERTED_COMMIT.findall(commit.message)


def _edited(path: str) -> str:
    """The link of a conversation's episode to a file, apart from those of the many commits."""
    return f"edited {path}"


class Timeline:
    """Holds episodes by their keys, and is given commits oldest first."""

    def __init__(self, conversations: Mapping[str, Collection[str]], screened: Callable[[str, str], str]) -> None:
        """`conversations` has those of each of Entire's checkpoints. `screened` gives what may be kept of a subject."""
        self.episodes: dict[str, Record] = {}
        self._conversations, self._screened = conversations, screened
        self._linked: dict[str | int, dict[str, None]] = {}  # keys, by link and by line
        self._deleted: set[str] = set()
        self._stored: set[str] = set()

    def add(self, episode: Record, *, stored: bool = False) -> None:
        """A stored episode has been through all but the new commits."""
        self.episodes[episode.key] = episode
        if stored:
            self._stored.add(episode.key)
        detail = episode.episode
        for link in (*map(links.file, detail.files), *map(links.commit, detail.commits)):
            self._link(link, episode.key)
        for line in detail.lines:
            self._link(line, episode.key)
        self._deleted.update(detail.deleted)
        if detail.conversation:
            for link in (
                links.conversation(detail.conversation),
                *map(_edited, detail.files),
                *map(links.symbol, detail.symbols),
            ):
                self._link(link, episode.key)

    def links_of(self, commit: Commit) -> list[str]:
        """The links of the episodes that this commit may belong to, change or revert."""
        files = map(links.file, (*commit.files, *commit.renamed))
        return [*files, *map(links.commit, reverted(commit)), *self._conversation_links(commit)]

    def apply(self, commit: Commit, diff: Diff, own: Record | None, *, is_new: bool) -> None:
        """`own` is the commit's episode, if that is to be added."""
        paths = (*commit.files, *commit.renamed)
        source = self._source(commit, self._find(map(_edited, paths), is_new), is_new)
        reverts = self._find(map(links.commit, reverted(commit)), is_new)
        removed = (line for lines in diff.removed.values() for line in self._linked.keys() & lines)
        changed = self._find([*removed, *map(links.symbol, diff.symbols)], is_new)
        moved = [*commit.renamed, *commit.deleted, *self._deleted.intersection(commit.files)]
        self._deleted.update(commit.deleted)
        for key in dict.fromkeys([*changed, *reverts, *self._find(map(links.file, moved), is_new)]):
            episode = self.episodes[key]
            if key == source or (episode.episode.conversation and episode.valid_from > commit.at):
                continue
            self._note_change(episode, commit, diff, reverts=key in reverts)
            self._follow_files(self.episodes[key], commit)
        if source:
            self._join(self.episodes[source], commit, diff)
            self._follow_files(self.episodes[source], commit)
        if own:
            self.add(own)
            self._join(own, commit, diff)

    def _conversation_links(self, commit: Commit) -> list[str]:
        names = (name for trailer in trailers(commit) for name in self._conversations.get(trailer, [trailer]))
        return [links.conversation(name) for name in names]

    def _source(self, commit: Commit, touched: list[str], is_new: bool) -> str:
        """The conversation's episode in which the commit was made: by Entire's trailer, or by its files and time."""
        named = self._find(self._conversation_links(commit), is_new)
        for keys, delay in (([k for k in named if k in touched], None), (named, None), (touched, COMMIT_DELAY_MAX)):
            found = [self.episodes[key] for key in keys if self.episodes[key].episode.conversation]
            begun = [one for one in found if one.valid_from < commit.at + SECOND]  # git counts whole seconds
            # Only a trailer outweighs the clock: the next request often follows a commit within seconds.
            found = begun if begun or delay else [one for one in found if one.valid_from <= commit.at + _CLOCK_SLACK]
            if delay:
                found = [one for one in found if one.episode.has_edits and commit.at <= one.episode.ended + delay]
                found = [one for one in found if not one.episode.commits or commit.at <= one.episode.ended]
            if found:
                return max(found, key=lambda one: one.valid_from).key
        return ""

    def _join(self, episode: Record, commit: Commit, diff: Diff) -> None:
        detail, sample = episode.episode, sorted(diff.added)[:LINES_SAMPLED]
        if len(detail.commits) >= COMMITS_MAX:
            return
        removed = set().union(*diff.removed.values())
        lines = (*(line for line in detail.lines if line not in removed), *sample)
        self._change(
            episode,
            commits=(*detail.commits, commit.id),
            lines=lines,
            lines_added=detail.lines_added + len(lines) - len(detail.lines),
            symbols=tuple(dict.fromkeys([*detail.symbols, *diff.symbols]))[: quotes.SYMBOLS_MAX],
        )
        self._link(links.commit(commit.id), episode.key)
        for line in sample:
            self._link(line, episode.key)

    def _note_change(self, episode: Record, commit: Commit, diff: Diff, *, reverts: bool) -> None:
        """Without lines of its own, an episode's code counts as changed when a definition that it names is."""
        detail = episode.episode
        gone = {
            line
            for path in detail.files
            if path in diff.removed
            for line in diff.removed[path].intersection(detail.lines)
        }
        names_it = (
            not detail.lines_added and commit.at > detail.ended and any(s in diff.symbols for s in detail.symbols)
        )
        names_it = names_it and not set(detail.files).isdisjoint(commit.files)
        if not (gone or names_it or reverts):
            return
        share = round(len(gone) / max(detail.lines_added, 1), 2)
        change = Change(commit.id, commit.at, self._screened(commit.id, commit.subject), share, reverts)
        largest = sorted((*detail.changes, change), key=lambda c: (c.reverts, c.share, c.at))[-CHANGES_KEPT:]
        lines = tuple(line for line in detail.lines if line not in gone)
        self._change(episode, lines=lines, changes=tuple(sorted(largest, key=lambda c: c.at)))

    def _follow_files(self, episode: Record, commit: Commit) -> None:
        detail = episode.episode
        if not (commit.renamed or commit.deleted or detail.deleted):
            return
        moved = [path for path in detail.files if path in commit.renamed]
        deleted = [path for path in detail.deleted if path not in commit.files]
        self._change(
            episode,
            files=tuple(dict.fromkeys(commit.renamed.get(path, path) for path in detail.files)),
            quotes=tuple(q._replace(file=commit.renamed[q.file]) if q.file in moved else q for q in detail.quotes),
            links=tuple(dict.fromkeys([*detail.links, *map(links.file, moved)])),
            deleted=(*deleted, *(path for path in detail.files if path in commit.deleted)),
        )
        for path in moved:
            self._link(links.file(commit.renamed[path]), episode.key)
            self._link(_edited(commit.renamed[path]), episode.key)

    def _change(self, episode: Record, **fields: Any) -> None:
        self.episodes[episode.key] = episode._replace(detail=episode.episode._replace(**fields))

    def _link(self, link: str | int, key: str) -> None:
        self._linked.setdefault(link, {})[key] = None

    def _find(self, wanted: Iterable[str | int], is_new: bool) -> list[str]:
        keys = dict.fromkeys(key for link in wanted for key in self._linked.get(link, ()))
        return [key for key in keys if is_new or key not in self._stored]
