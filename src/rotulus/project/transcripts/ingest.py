"""Reading a project's transcripts, each from where the last run stopped."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

from rotulus.core import places, set_aside, workspaces
from rotulus.core.engine import Engine
from rotulus.core.erase import retention
from rotulus.core.text import screen
from rotulus.core.text.secrets import REDACTED
from rotulus.core.values.records import TURNS, Record, RecordKind, personal
from rotulus.core.values.steps import Step, Voice
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts.code.checkout import Checkout
from rotulus.project import last_turns
from rotulus.project.exclusions import Exclusions
from rotulus.project.transcripts import discovery, rewinds
from rotulus.project.transcripts.own_steps import StepSource
from rotulus.project.transcripts.reader import Transcript

STATE_PREFIX = "transcript:"
WINDOW_STEPS_MAX = 3000
WINDOW_CHARS_MAX = 4_000_000
# An extractor needs what led up to a turn, so each window and each run starts with the last exchanges again.
_OVERLAP_EXCHANGES = 2
_OVERLAP_STEPS_MAX = 300
_OVERLAP_CHARS_MAX = WINDOW_CHARS_MAX // 4
_READING_VERSION = 2  # a transcript that another version read is read again from its start
_SPEAKERS = {Voice.HUMAN: "user", Voice.PLAN: "plan"}


@dataclass
class Tally:
    found: int = 0
    read: int = 0
    turns: int = 0
    skipped: Counter[str] = field(default_factory=Counter)

    def skip(self, reason: str) -> None:
        self.skipped[reason] += 1


def find(
    engine: Engine, principal: Principal, project: Project, paths: Sequence[Path], tally: Tally
) -> list[Transcript]:
    excluded = Exclusions(engine, project)
    if paths:
        return excluded.transcripts(discovery.in_paths(paths, tally.skip), tally.skip)
    folders = workspaces.folders(engine, principal, project.workspace, former_too=True)
    folders = [
        f for f in dict.fromkeys(filter(None, (project.root, *folders))) if not workspaces.is_excluded(engine, f)
    ]
    found = excluded.transcripts(discovery.discover(folders, tally.skip), tally.skip) if folders else []
    return _since_repository_began(engine, principal, project, found, tally)


def _since_repository_began(
    engine: Engine, principal: Principal, project: Project, found: list[Transcript], tally: Tally
) -> list[Transcript]:
    """Agents file transcripts by folder, so those from before this repository stood there may be another project's."""
    made = places.made_at(project.root) if project.root else 0
    older = [t for t in found if project.root and _saved_at(t) < made and not t.path.is_relative_to(project.root)]
    if not (older and project.root):
        return found
    with engine.gate.read(principal, project.workspace) as reading:
        replaced = workspaces.REPLACED_ANOTHER in reading.local_state(workspaces.REPLACED_ANOTHER)
        read_before = reading.local_state(STATE_PREFIX)
    older = [transcript for transcript in older if _state_key(transcript) not in read_before]
    began = made if replaced or not older else places.first_commit_at(project.root)
    doubtful = {transcript for transcript in older if _saved_at(transcript) < began}
    for _ in doubtful:
        tally.skip("transcript from before this repository was here (--transcripts reads it)")
    return [transcript for transcript in found if transcript not in doubtful]


def _saved_at(transcript: Transcript) -> float:
    try:
        return transcript.path.stat().st_mtime
    except OSError:
        return math.inf


def read(
    engine: Engine,
    principal: Principal,
    project: Project,
    found: Sequence[Transcript],
    checkout: Checkout,
    tally: Tally,
) -> None:
    positions = _read_positions(engine, principal, project)
    changed = _changed(found, positions)
    tally.found, done, total = len(found), 0, sum(transcript.size for transcript in changed)
    source = StepSource(engine, project)
    for transcript in changed:
        engine.progress("Reading transcripts", done, total)
        try:
            read_before = positions.get(_state_key(transcript))
            _read_one(engine, principal, project, source, transcript, read_before, checkout, tally)
        except Exception as error:
            if not set_aside.is_of_the_input(error):
                raise
            set_aside.tell(str(transcript.path), error)
            tally.skip("transcript that could not be read")
        done += transcript.size
    retention.expire(engine, principal, project.workspace)


def unread(engine: Engine, principal: Principal, project: Project, found: Sequence[Transcript]) -> list[Transcript]:
    """The transcripts that are new, or have changed since they were read."""
    return _changed(found, _read_positions(engine, principal, project))


def _changed(found: Sequence[Transcript], marks: dict[str, dict[str, Any]]) -> list[Transcript]:
    current = {name: mark["stamp"] for name, mark in marks.items() if mark.get("version") == _READING_VERSION}
    return [transcript for transcript in found if current.get(_state_key(transcript)) != transcript.stamp]


def _read_positions(engine: Engine, principal: Principal, project: Project) -> dict[str, dict[str, Any]]:
    with engine.gate.read(principal, project.workspace) as reading:
        return {name: json.loads(value) for name, value in reading.local_state(STATE_PREFIX).items()}


def _read_one(
    engine: Engine,
    principal: Principal,
    project: Project,
    source: StepSource,
    transcript: Transcript,
    read_before: dict[str, Any] | None,
    checkout: Checkout,
    tally: Tally,
) -> None:
    from rotulus.facts import turns  # a run with nothing new does not pay for the extractors
    from rotulus.project.episodes import work

    is_outdated = read_before is not None and read_before.get("version") != _READING_VERSION
    position = read_before["position"] if read_before and not (is_outdated or transcript.rewinds_in_place) else 0
    withdrawn = set[str]()
    with engine.gate.read(principal, project.workspace) as reading:
        stopped = last_turns.latest(reading)
        step_ids = rewinds.StepIds(reading, _state_key(transcript)) if transcript.rewinds_in_place else None
    steps = source.read(transcript, position, step_ids.noting(tally.skip) if step_ids else tally.skip, withdrawn)
    steps = step_ids.follow(steps, withdrawn) if step_ids else steps
    for steps_read, last in _windows(steps):
        window = [step for step in steps_read if step.id not in withdrawn]
        if last and withdrawn:
            _withdraw(engine, principal, project, withdrawn, [], was_read=read_before is not None)
        if is_outdated:
            _withdraw(engine, principal, project, set(), window)
        position = _overlap(window)[0].resume if window else position
        progress = {"stamp": transcript.stamp if last else "", "position": position, "size": transcript.size}
        mark = json.dumps(progress | {"version": _READING_VERSION if last or not is_outdated else 0})
        works = work.before_each_turn(window)
        said = [turns.IncomingTurn(s, s.id, _speaker(s), work=works.get(s.id)) for s in window]
        intake = turns.TurnBatch(said, personal(principal.actor), transcript.reader, adds_work=is_outdated)
        if not transcript.copy:  # a copy can come with a clone, and is no word on this user's last work
            own = [step for step in window if not step.author]
            stopped = last_turns.after(stopped, own, transcript.reader, engine.clock())
        local_state = {_state_key(transcript): mark} | last_turns.as_local_state(stopped)
        local_state |= step_ids.as_local_state() if step_ids and last else {}
        tally.turns += turns.ingest(engine, principal, project.workspace, intake, checkout, local_state)
    tally.read += 1


def _speaker(step: Step) -> str:
    if step.author and step.voice is Voice.HUMAN:
        return f"{step.author} (in a committed chat log)"
    return _SPEAKERS.get(step.voice, "agent")


def _withdraw(
    engine: Engine,
    principal: Principal,
    project: Project,
    ids: set[str],
    read_again: list[Step],
    *,
    was_read: bool = False,
) -> None:
    """Erase these steps' turns, and those that an earlier version stored with a secret or as the wrong person's."""
    from rotulus.facts import withdrawal

    mine = TURNS._replace(visibility=personal(principal.actor).visibility)
    with engine.gate.read(principal, project.workspace) as reading:

        def stored(keys: Iterable[str]) -> list[Record]:
            held = reading.records.keys_held(mine, list(keys))
            return list(filter(None, (reading.records.with_key(RecordKind.TURN, key, mine.visibility) for key in held)))

        speakers = {step.id: _speaker(step) for step in read_again if step.author or REDACTED in step.text}
        wrong = [t for t in stored(speakers) if t.turn.speaker != speakers[t.key] or screen.text(t.text) != t.text]
        turns = stored(ids) + wrong
    if turns or was_read:  # a fact can outlast its turn
        with engine.gate.write(principal, project.workspace) as writing:
            withdrawal.withdraw(writing, [turn for turn in turns if writing.records.get(turn.id)], ids)


def _windows(steps: Iterable[Step]) -> Iterator[tuple[list[Step], bool]]:
    """Runs of one conversation's steps, small enough to hold in memory, each with whether it is the last."""
    window, chars = list[Step](), 0
    for step in steps:
        moved_on = bool(window) and step.conversation != window[-1].conversation
        if moved_on or len(window) >= WINDOW_STEPS_MAX or chars >= WINDOW_CHARS_MAX:
            yield window, False
            window = [] if moved_on else _overlap(window)
            chars = sum(map(_size, window))
        window.append(step)
        chars += _size(step)
    yield window, True


def _overlap(window: list[Step]) -> list[Step]:
    start, exchanges, chars = len(window), 0, 0
    while start and exchanges < _OVERLAP_EXCHANGES:
        if len(window) - start >= _OVERLAP_STEPS_MAX or chars >= _OVERLAP_CHARS_MAX:
            break
        start -= 1
        exchanges += window[start].voice in (Voice.HUMAN, Voice.PLAN)
        chars += _size(window[start])
    return window[start:]


def _size(step: Step) -> int:
    return len(step.text) + (len(step.call.command) if step.call else 0)


def _state_key(transcript: Transcript) -> str:
    """The key of a transcript's saved position. It is a digest, since some agents name a file after its prompt."""
    return STATE_PREFIX + sha256(f"{transcript.path}\n{transcript.part}".encode(errors="replace")).hexdigest()[:32]
