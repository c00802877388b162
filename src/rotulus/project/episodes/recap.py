"""Where the latest conversations stopped."""

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.io import git
from rotulus.core.values.records import TURNS, Record
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import SECOND, to_datetime, to_instant
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts.extract import looks_injected
from rotulus.project.episodes import brief, views
from rotulus.project.episodes.screening import Screen

CONVERSATIONS_MAX = 20
_TURNS_SEARCHED = 3000
_REQUEST_CHARS_MIN = 25  # "yes" and "commit it" do not tell what the work was
_EXCERPT_CHARS = 400
_FILES_MAX, _COMMITS_MAX, _LAST_RUNS = 8, 5, 3


def recap(engine: Engine, principal: Principal, project: Project, limit: int) -> views.Recap:
    with engine.gate.read(principal, project.workspace) as reading:
        stops = [_stop(reading, episode) for episode in _last_episodes(reading, min(limit, CONVERSATIONS_MAX))]
        screen, since = Screen(engine, reading, project), []
        if stops and project.root and principal.operator:
            after = f"--max-age={to_instant(stops[0].at) // SECOND}"
            logged = (line.partition(" ") for line in git.lines(project.root, "log", after, "--format=%H %s"))
            since = [f"{commit[:7]} {screen.commit_subject(commit, subject)}" for commit, _, subject in logged]
    more = [f"and {len(since) - _COMMITS_MAX} more"] if len(since) > _COMMITS_MAX else []
    return views.Recap(stops=tuple(stops), committed_since=(*since[:_COMMITS_MAX], *more))


def _last_episodes(reading: ReadTransaction, limit: int) -> list[Record]:
    """The last of each of the latest conversations."""
    numbers = [number for _, number, _ in reading.index.newest(TURNS, _TURNS_SEARCHED)]
    turns, found = reading.records.numbered(numbers), dict[str, Record]()
    for turn in (turns[number] for number in numbers):
        if len(found) < limit and turn.turn.reader and turn.parent not in found:
            for episode in reading.records.derived_from(turn.id):
                found[turn.parent] = episode
    return list(found.values())


def _stop(reading: ReadTransaction, episode: Record) -> views.Stop:
    detail = episode.episode
    every = [turn for turn in map(reading.records.get, detail.turns) if turn]
    turns = [turn for turn in every if not turn.turn.subagent] or every
    asked = [turn for turn in turns if turn.turn.voice is not Voice.AGENT]
    request = next(
        (turn for turn in reversed(asked) if len(turn.text) >= _REQUEST_CHARS_MIN), asked[-1] if asked else None
    )
    runs = [run for turn in every if turn.turn.work for run in turn.turn.work.runs][-_LAST_RUNS:]
    failing = [f"`{command}`" for command, error in {run.command: run.error for run in runs}.items() if error]
    return views.Stop(
        at=to_datetime(detail.ended),
        agent=turns[-1].turn.reader,
        conversation=detail.conversation,
        subject=brief.Episode(episode).title,
        request=_excerpt(request),
        reply=_excerpt(turns[-1] if turns[-1].turn.voice is Voice.AGENT else None),
        files=detail.files[:_FILES_MAX] if detail.has_edits else (),
        commits=detail.commits,
        failing=tuple(failing),
    )


def _excerpt(turn: Record | None) -> str:
    text = brief.shortened(" ".join(turn.text.split()), _EXCERPT_CHARS) if turn else ""
    return "" if looks_injected(text) else text
