"""Bringing a project's episodes up to date with its stored turns and its commits.

Episodes are derived. One whose source was erased is gone, and the next update makes it again from what is left.
"""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.io import git
from rotulus.core.text import links
from rotulus.core.values.episodes import HOST_CONVERSATION
from rotulus.core.values.records import EPISODES, Record
from rotulus.core.values.shared import Fate
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.project.episodes import history
from rotulus.project.exclusions import Exclusions

VERSION = 2  # episodes that another version derived are all made again
_STATE = "episodes"
_WRITTEN_AT_ONCE = 500


class State(NamedTuple):
    """How far the episodes have come."""

    rules: str = ""  # the version, the settings that they were derived under, and where a shallow clone was cut
    change: int = 0  # the store's last change at the time
    head: str = ""
    total: int = 0  # if the store holds fewer, some were erased


def update(engine: Engine, principal: Principal, project: Project) -> int:
    """Count the episodes that were added or changed."""
    exclusions = Exclusions(engine, project)
    head = next(iter(git.lines(project.root, "rev-parse", "-q", "--verify", "HEAD")), "") if project.root else ""
    cut = sorted(history.shallow_commits(project.root)) if project.root else []
    rules = " ".join([f"{VERSION} {exclusions.stamp}", *cut])
    with engine.gate.read(principal, project.workspace) as reading:
        held = State(*json.loads(reading.local_state(_STATE).get(_STATE, "[]")))
        now = State(rules, reading.index.last_change(), head, reading.index.total(EPISODES))
        changed = reading.records.conversations_changed(held.change)
        if not changed and held._replace(change=now.change) == now:
            return 0
        from rotulus.project.episodes.derive import Derivation  # a run with nothing new does not pay for it

        # Those of a host's turns are made as the turns arrive, and could not be made again here.
        outdated = [e for e in _outdated(reading, project.root, held, now) if not e.key.startswith(HOST_CONVERSATION)]
        is_complete = not outdated and (held.rules, held.total) == (now.rules, now.total)
        derivation = Derivation(engine, reading, project, outdated)
        conversations = changed if is_complete else reading.records.conversations_changed(0)
        episodes = derivation.run(conversations, held.head, head, every_commit=not is_complete)
        sequence = reading.sequence
    _write(engine, principal, project, derivation.obsolete.values(), episodes, now, sequence)
    return len(episodes)


def restore(engine: Engine, principal: Principal, project: Project) -> None:
    """After an erasure, if this principal has episodes here. Without the project's folder, the next run does it."""
    with engine.gate.read(principal, project.workspace) as reading:
        has_episodes = bool(reading.local_state(_STATE))
    if has_episodes and project.root:
        update(engine, principal, project)


def _outdated(reading: ReadTransaction, root: Path | None, held: State, now: State) -> list[Record]:
    """Those made by other rules, or that name a commit which is no longer in the history."""
    if held.rules != now.rules:
        return reading.records.all(EPISODES)
    if not root or held.head in ("", now.head):
        return []
    dropped = git.output(root, "rev-list", held.head, *(["--not", now.head] if now.head else []), "--")
    if dropped is None:
        return reading.records.all(EPISODES)
    linked = map(
        partial(reading.records.mentioning, only=EPISODES, limit=1 << 30), map(links.commit, dropped.decode().split())
    )
    return list({episode.id: episode for found in linked for episode in found}.values())


def _write(
    engine: Engine,
    principal: Principal,
    project: Project,
    erased: Iterable[Record],
    episodes: Sequence[Record],
    state: State,
    sequence: int,
) -> None:
    """An episode is replaced and not revised, so that the ledger does not keep each of its versions.

    If a run ends half-way, the total no longer agrees with the state, and the next run looks at everything.
    """
    for start in range(0, len(episodes) or 1, _WRITTEN_AT_ONCE):
        with engine.gate.write(principal, project.workspace, flush=False) as writing:
            if writing.erasures_after(sequence):
                return  # these may quote what was just forgotten
            for old in erased if start == 0 else ():
                if writing.records.get(old.id):
                    writing.erase(old.id, purge=False, fate=Fate.DROPPED)
            for episode in episodes[start : start + _WRITTEN_AT_ONCE]:
                if old_one := writing.records.with_key(episode.kind, episode.key, episode.label.visibility):
                    writing.erase(old_one.id, purge=False, fate=Fate.DROPPED)
                writing.add(episode)
            is_last = start + _WRITTEN_AT_ONCE >= len(episodes)
            total = writing.index.total(EPISODES) if is_last else -1
            writing.put_local_state({_STATE: json.dumps(state._replace(total=total))})
            sequence = writing.sequence
