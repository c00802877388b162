"""Deriving the episodes that are missing, and following the stored ones through new commits. It writes nothing."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from rotulus.core import set_aside
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.io import git
from rotulus.core.settings import spaces
from rotulus.core.text import links
from rotulus.core.values.records import EPISODES, PROJECT, TURNS, Record
from rotulus.core.values.time import DAY, SECOND, Instant
from rotulus.core.workspaces import Project
from rotulus.project.episodes import commits, conversations, history, timeline
from rotulus.project.episodes.history import Commit
from rotulus.project.episodes.paths import Paths
from rotulus.project.episodes.screening import Screen, commit_key
from rotulus.project.transcripts import entire

EPISODES_FOLLOWED_PER_FILE_MAX = 200  # the latest
_OPEN_EPISODES = 2  # where the last ones of a conversation end can depend on turns that come later


class Derivation:
    def __init__(
        self,
        engine: Engine,
        reading: ReadTransaction,
        project: Project,
        outdated: Sequence[Record],
    ) -> None:
        self._engine, self._reading, self._root = engine, reading, project.root
        self._screen = Screen(engine, reading, project)
        self.obsolete = {episode.key: episode for episode in outdated}

    def run(self, names: Iterable[str], old_head: str, head: str, *, every_commit: bool) -> list[Record]:
        """The episodes to store. `names` are the conversations that may have turns with no episode."""
        runs = [turns for name in names for turns in self._turns_without_episode(name)]
        since = min((turns[0].valid_from for turns in runs), default=None)
        found, new = self._commits(old_head, head, since, every_commit)
        paths = Paths(self._allowed([*self._tracked, *(p for c in found for p in (*c.files, *c.renamed))]))
        line = timeline.Timeline(self._checkpoints(found), self._screen.commit_subject)
        stored = self._stored_episodes([commit for commit in found if commit.id in new], line)
        for episode in stored.values():
            line.add(episode, stored=True)
        for turns in runs:
            with set_aside.on_error(f"the episodes of the conversation {turns[0].parent}"):
                for episode in conversations.episodes(turns, paths):
                    line.add(episode)
        own = self._commit_episodes([c for c in found if every_commit or c.id in new], paths)
        needed = self._needed(found, new, own, since)
        for done, (commit, diff) in enumerate(history.diffs(self._root, needed) if self._root and needed else ()):
            self._engine.progress("Following episodes through git history", done, len(needed))
            with set_aside.on_error(f"the commit {commit.id[:12]}"):
                line.apply(commit, diff, own.get(commit.id), is_new=commit.id in new)
        return self._changed(line.episodes.values(), stored)

    def _turns_without_episode(self, conversation: str) -> list[list[Record]]:
        """For each group of readers, the transcript's turns from the first episode that must be made again."""
        by_readers: dict[str, list[Record]] = {}
        for turn in self._reading.records.all(TURNS._replace(parent=conversation)):
            if turn.turn.reader:
                by_readers.setdefault(turn.label.visibility, []).append(turn)
        found = []
        for visibility, turns in by_readers.items():
            turns.sort(key=lambda turn: (turn.valid_from, turn.position))
            only = EPISODES._replace(visibility=visibility)
            held = self._reading.records.mentioning(links.conversation(conversation), only, len(turns))
            by_first_turn = {e.episode.turns[0]: e for e in held if e.key not in self.obsolete}
            starts, covered = [0], 0
            while covered < len(turns) and (episode := by_first_turn.get(turns[covered].id)):
                sources = episode.episode.turns
                if sources != tuple(turn.id for turn in turns[covered : covered + len(sources)]):
                    break
                starts.append(covered)
                covered += len(sources)
            if covered < len(turns):
                rest = turns[starts[-_OPEN_EPISODES:][0] :]
                ids = {turn.id for turn in rest}
                self.obsolete |= {e.key: e for e in held if not ids.isdisjoint(e.episode.turns)}
                found.append(rest)
        return found

    def _commits(self, old_head: str, head: str, since: Instant | None, every: bool) -> tuple[list[Commit], set[str]]:
        """The commits to look at, oldest first, and the ids of those that no stored episode has been through."""
        if not self._root or not head:
            return [], set()
        listed = git.output(self._root, "rev-list", head, "--not", old_head, "--") if old_head else None
        if listed is None:
            found = history.commits(self._root, head)
            return found, {commit.id for commit in found}
        new = set(listed.decode().split())
        if every:
            return history.commits(self._root, head), new
        earlier = history.commits(self._root, old_head, f"--max-age={since // SECOND - 60}") if since else []
        return earlier + (history.commits(self._root, head, "--not", old_head) if new else []), new

    def _needed(
        self, found: Sequence[Commit], new: Collection[str], own: Collection[str], since: Instant | None
    ) -> Sequence[Commit]:
        """From the first commit that can matter to some episode."""
        is_first_run = len(new) == len(found) and not self._reading.index.total(EPISODES)
        for index, commit in enumerate(found):
            if commit.id in own or (since and commit.at >= since - DAY) or (commit.id in new and not is_first_run):
                return found[index:]
        return []

    def _stored_episodes(self, new: Sequence[Commit], line: timeline.Timeline) -> dict[str, Record]:
        """Those that the new commits may belong to, change or revert."""
        if not self._reading.index.total(EPISODES):
            return {}
        wanted = dict.fromkeys(link for commit in new for link in line.links_of(commit))
        found = (self._reading.records.mentioning(link, EPISODES, EPISODES_FOLLOWED_PER_FILE_MAX) for link in wanted)
        return {episode.key: episode for some in found for episode in some if episode.key not in self.obsolete}

    def _commit_episodes(self, found: Sequence[Commit], paths: Paths) -> dict[str, Record]:
        """By commit. A message that names an excluded path is not read, nor one of a commit to such paths alone."""
        held = (
            self._reading.records.keys_held(EPISODES, [commit_key(commit.id) for commit in found])
            - self.obsolete.keys()
        )
        days = spaces.policy(self._engine, self._reading.workspace.name, PROJECT.space).keep_days
        horizon = self._engine.clock() - days * DAY if days else 0
        made: dict[str, Record] = {}
        for commit in found:
            key, files = commit_key(commit.id), tuple(self._allowed(commit.files))
            if key in held or commit.at < horizon or (commit.files and not files):
                continue
            if self._screen.exclusions.is_named_in(commit.message) or self._screen.is_forgotten(commit.id):
                continue
            if episode := commits.episode(commit._replace(files=files), paths, self._screen.text):
                made[commit.id] = episode
        return made

    def _changed(self, episodes: Iterable[Record], stored: dict[str, Record]) -> list[Record]:
        """An episode that is made again keeps its id, and is left alone if it came out the same."""
        changed = []
        for episode in episodes:
            if old := stored.get(episode.key) or self.obsolete.pop(episode.key, None):
                episode = episode._replace(id=old.id, author=old.author, recorded_at=old.recorded_at)
            if episode != old:
                changed.append(episode)
        return sorted(changed, key=lambda episode: episode.valid_from)

    def _checkpoints(self, found: Sequence[Commit]) -> dict[str, set[str]]:
        named = {trailer for commit in found for trailer in timeline.trailers(commit)}
        return entire.conversations(self._root, named) if self._root and named else {}

    def _allowed(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if not self._screen.exclusions.holds(path)]

    @cached_property
    def _tracked(self) -> list[str]:
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        listed = git.output(self._root, *listing) if self._root else None
        return (listed or b"").decode(errors="replace").split("\0")[:-1]
