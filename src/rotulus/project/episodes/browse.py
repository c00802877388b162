"""Looking through a project's history: the latest episodes, one episode with its turns, and one commit."""

import re
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.text import links
from rotulus.core.values.errors import NotFound
from rotulus.core.values.records import EPISODES, Record
from rotulus.core.values.time import to_datetime
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import browse
from rotulus.project.episodes import brief, history, views, why
from rotulus.project.episodes.screening import Screen, commit_key

_EPISODES_COUNTED, _FILES_SHOWN = 100, 15
_COMMIT_ID = re.compile(r"[0-9a-f]{40,64}")


class Commit(NamedTuple):
    id: str
    at: datetime | None = None  # None if only its id is known
    author: str = ""
    message: str = ""
    files: tuple[str, ...] = ()


class Opened(NamedTuple):
    episode: views.Episode
    turns: list[browse.Row]
    commits: list[Commit]


def latest(engine: Engine, principal: Principal, project: Project, limit: int, offset: int = 0) -> list[views.Episode]:
    with engine.gate.read(principal, project.workspace) as reading:
        return [why.in_short(record, (), "") for record in reading.browsing.latest(EPISODES, limit, offset)]


def busiest_files(engine: Engine, principal: Principal, project: Project) -> list[str]:
    """The files that most of the latest episodes touched."""
    with engine.gate.read(principal, project.workspace) as reading:
        details = [record.episode for record in reading.browsing.latest(EPISODES, _EPISODES_COUNTED)]
    counts = Counter(path for detail in details for path in detail.files if path not in detail.deleted)
    return [path for path, _ in counts.most_common(_FILES_SHOWN)]


def open_episode(engine: Engine, principal: Principal, project: Project, episode_id: str) -> Opened:
    with engine.gate.read(principal, project.workspace) as reading:
        record = reading.records.get(episode_id, EPISODES) if episode_id.isalnum() else None
        if record is None:
            raise NotFound("There is no such episode here.", hint="It may have been forgotten, or derived anew.")
        episode, screen = brief.Episode(record), Screen(engine, reading, project)
        turns = [browse.row(turn) for turn in map(reading.records.get, record.episode.turns) if turn]
        commits = [_commit(reading, screen, project, one) for one in record.episode.commits]
    return Opened(views.episode(episode, episode.lines), turns, commits)


def open_commit(
    engine: Engine, principal: Principal, project: Project, commit_id: str
) -> tuple[Commit, list[views.Episode]]:
    """The commit, and the episodes that it belongs to."""
    if _COMMIT_ID.fullmatch(commit_id):
        with engine.gate.read(principal, project.workspace) as reading:
            commit = _commit(reading, Screen(engine, reading, project), project, commit_id)
            own = _episodes_of(reading, commit_id)
        if commit.at or own:
            return commit, [why.in_short(record, (), "") for record in own]
    raise NotFound("There is no such commit here.", hint="Open it from a file's history.")


def _episodes_of(reading: ReadTransaction, commit_id: str) -> list[Record]:
    linked = reading.records.mentioning(links.commit(commit_id), EPISODES, why.EPISODES_MAX)
    return [record for record in linked if commit_id in record.episode.commits]


def _commit(reading: ReadTransaction, screen: Screen, project: Project, commit_id: str) -> Commit:
    """Git shows whatever the repository holds, so other readers than an operator get only what is stored."""
    if screen.is_forgotten(commit_id):
        return Commit(commit_id)
    root = project.root if reading.principal.operator else None
    for found in history.commits(root, "--no-walk", commit_id) if root else ():
        files = tuple(path for path in found.files if not screen.exclusions.holds(path))
        return Commit(commit_id, to_datetime(found.at), screen.text(found.author), screen.text(found.message), files)
    for record in reading.records.keyed(EPISODES, commit_key(commit_id)):
        detail = record.episode
        return Commit(commit_id, to_datetime(record.valid_from), detail.author, record.text, detail.files)
    return Commit(commit_id)
