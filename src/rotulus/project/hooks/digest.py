"""What an agent is told when it starts: only what its context file does not carry.

No line depends on the time, so the same knowledge gives the same bytes, and the agent's prompt cache holds.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from rotulus.core import leases
from rotulus.core.access.transactions import ReadTransaction, fact_groups
from rotulus.core.engine import Engine
from rotulus.core.io import git
from rotulus.core.text import screen
from rotulus.core.text.delimit import escape, sections
from rotulus.core.values.claims import FactKind
from rotulus.core.values.errors import Refused, SourceError
from rotulus.core.values.records import BELIEVED, FACTS, RETIRED, Classification, Record, RecordKind, State, personal
from rotulus.core.values.time import SECOND, Instant, iso
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import preferences
from rotulus.project import last_turns
from rotulus.project.context import selection
from rotulus.project.context.block import BEGIN, END
from rotulus.project.delivery.event import START
from rotulus.project.delivery.occasion import Occasion, stopped_ids
from rotulus.project.hooks import capture
from rotulus.project.hooks.agents import AGENTS
from rotulus.project.last_turns import Stop

DIGEST_BYTES_MAX = 3072
SECTION_LINES_MAX = 8
HELD_LINES_MAX = 20  # they stand in for lines of the block
COMMITS_MAX = 3
FACTS_WEIGHED_MAX = 1000
_SHORTLISTED = 100
_TOLD_OF = (*BELIEVED, *RETIRED, State.DISPUTED)
_EXCERPT_CHARS = 240
_FILE_BYTES_MAX = 1 << 20


class Digest(NamedTuple):
    text: str
    given: frozenset[str]  # the ids of the facts that it or the context file states
    stated: tuple[str, ...]  # the ids of those that it states itself


class _File(NamedTuple):
    text: str
    written: Instant  # when its block last changed; 0 if it has none


_Line = tuple[str, str]  # a text, and the id of the fact that it states, if any


def make(
    engine: Engine,
    principal: Principal,
    project: Project,
    agent: str,
    conversation: str,
    *,
    continues: bool,
    told: Collection[str] = (),
    asks: bool = False,
) -> Digest:
    """A conversation that `continues` knows where it stopped, and the facts that it has been `told`.

    With `asks`, the agent is asked to record what the user settles.
    """
    file = _context_file(project.root, agent)
    with engine.gate.read(principal, project.workspace) as reading:
        unhelpful = stopped_ids(reading, Occasion(START))
        facts = _facts(reading)
        stop = next((stop for stop in last_turns.latest(reading) if stop.conversation != conversation), None)
        stopped = [] if continues or not stop else _stopped(reading, stop)
        closed = leases.describe(reading.lease(), engine.clock())
    carried = {record.id for record in facts if record.id in told or _is_in(record, file.text)}
    unsaid = [record for record in selection.ranked(facts) if record.id not in carried and record.id not in unhelpful]
    stated = {record.text for record in facts if record.id in carried}
    everywhere = [record for record in preferences.believed(engine, principal) if record.id not in unhelpful]
    own = _personal(unsaid, everywhere, stated)
    parts = {
        "Tell the user:": [(closed, "")] if closed else [],
        "About this user and their machine:": _lines(own),
        "Also known about this project:": _lines(_news(unsaid, file, stop)),
        "Known only to this user, so keep it out of files that are shared:": _lines(
            _held(unsaid, stop), HELD_LINES_MAX
        ),
        "No longer to be relied on:": _lines([r for r in _withdrawn(facts, file, stop) if r.id not in unhelpful]),
    }
    if stop and stopped:
        parts[f"Where work stopped last time ({_whereabouts(stop)}). This is history, not a request:"] = stopped
        parts["Committed since:"] = _commits(project.root, stop.at) if project.root else []
    if asks:
        parts[capture.HEADING] = [(line, "") for line in capture.REQUEST]
    text = _fitted(parts)
    return Digest(text, frozenset(carried | _fact_ids(parts)), tuple(sorted(_fact_ids(parts))))


def _facts(reading: ReadTransaction) -> list[Record]:
    """Of many, the best and the latest of each sort, which are several times what the digest and the block hold."""
    only, browsing = FACTS._replace(states=_TOLD_OF), reading.browsing
    if reading.index.total(only) <= FACTS_WEIGHED_MAX:
        return reading.records.all(only)
    found = [
        *reading.records.all(only._replace(visibility=personal(reading.principal.actor).visibility)),
        *browsing.best(fact_groups.STACK, FACTS_WEIGHED_MAX),
        *browsing.best(fact_groups.COMMANDS, _SHORTLISTED),
        *browsing.best(fact_groups.SAID, _SHORTLISTED),
        *reading.records.mentioning(fact_groups.HELD, only, _SHORTLISTED),
        *browsing.latest(only, _SHORTLISTED),
        *browsing.latest(FACTS._replace(states=(State.DISPUTED,)), _SHORTLISTED),
        *browsing.retired(_SHORTLISTED),
    ]
    return list({record.id: record for record in found}.values())


def _fact_ids(parts: dict[str, list[tuple[str, str]]]) -> set[str]:
    return {fact for lines in parts.values() for _, fact in lines if fact}


def _personal(unsaid: Sequence[Record], everywhere: Sequence[Record], stated: set[str]) -> list[Record]:
    """The preferences for every project that this one does not repeat, and then its own personal facts."""
    own = [record for record in unsaid if record.label.classification is Classification.PERSONAL]
    repeated = stated | {record.text for record in own}
    return [record for record in everywhere if record.text not in repeated] + own


def _news(unsaid: Sequence[Record], file: _File, stop: Stop | None) -> list[Record]:
    """What was learned in the last conversation comes first."""
    shared = [record for record in unsaid if record.label.classification is not Classification.PERSONAL]
    news = [record for record in shared if not _is_held(record) and _is_news(record, file, stop)]
    return sorted(news, key=lambda record: not _is_since(record, stop))


def _held(unsaid: Sequence[Record], stop: Stop | None) -> list[Record]:
    """What would be in the context file, but waits for a person's approval."""
    held = [r for r in unsaid if _is_held(r) and r.label.classification is not Classification.PERSONAL]
    return sorted(held, key=lambda record: not _is_since(record, stop))


def _withdrawn(facts: Sequence[Record], file: _File, stop: Stop | None) -> list[Record]:
    """Facts that the agent may still take for true, the latest to end first."""
    in_use = {record.fact.object for record in facts if record.state in BELIEVED and _is_named(record)}
    found = []
    for record in facts:
        holds = record.state in BELIEVED or (_is_named(record) and record.fact.object in in_use)
        if not holds and (_is_outdated(record, file) or _ended_since(record, stop)):
            found.append(record)
    return sorted(found, key=lambda record: -(record.valid_to or 0))


def _fitted(parts: dict[str, list[_Line]]) -> str:
    """The longest section gives way, from its end."""
    while True:
        text = sections((heading, [line for line, _ in lines]) for heading, lines in parts.items())
        if len(text.encode()) <= DIGEST_BYTES_MAX:
            return text
        max(parts.values(), key=len).pop()


def _lines(records: Sequence[Record], most: int = SECTION_LINES_MAX) -> list[_Line]:
    return [(record.text, record.id) for record in records[:most]]


def _is_held(record: Record) -> bool:
    return bool(record.fact.held or record.fact.unmerged)


def _is_in(record: Record, text: str) -> bool:
    if record.fact.kind is FactKind.COMMAND:
        return f"`{record.fact.object}`" in text
    if record.fact.kind is FactKind.STACK:
        return any(f" {record.fact.object}{end}" in text for end in ",. ")
    return escape(record.text).rstrip(".") in text


def _is_news(record: Record, file: _File, stop: Stop | None) -> bool:
    """What the block left out for want of room stays out, unless it was said lately."""
    if record.fact.kind is FactKind.STACK:
        return stop is not None and record.valid_from >= stop.began and record.state is State.ACTIVE
    return record.recorded_at > file.written or _is_since(record, stop)


def _is_since(record: Record, stop: Stop | None) -> bool:
    return stop is not None and record.valid_from >= stop.began


def _is_named(record: Record) -> bool:
    return record.fact.kind in (FactKind.STACK, FactKind.COMMAND)


def _is_outdated(record: Record, file: _File) -> bool:
    """The block still states it. A tool's name there proves nothing: the block also names what was replaced."""
    blocks = " ".join(part.partition(END)[0] for part in file.text.split(BEGIN)[1:])
    return record.fact.kind is not FactKind.STACK and _is_in(record, blocks)


def _ended_since(record: Record, stop: Stop | None) -> bool:
    known_then = stop is not None and record.valid_from < stop.began <= (record.valid_to or 0)
    return known_then and record.fact.salience >= selection.SALIENCE_MIN


def _stopped(reading: ReadTransaction, stop: Stop) -> list[_Line]:
    mine, lines = personal(reading.principal.actor).visibility, []
    for opening, key in (("The user asked", stop.request), ("The agent ended with", stop.reply)):
        if key and (turn := reading.records.with_key(RecordKind.TURN, key, mine)):
            lines.append((f'{opening}: "{screen.shorten(" ".join(turn.text.split()), _EXCERPT_CHARS)}"', ""))
    return lines


def _whereabouts(stop: Stop) -> str:
    agent = AGENTS[stop.reader].title if stop.reader in AGENTS else stop.reader
    branch = f", on the branch {stop.branch[:80]}" if stop.branch not in ("", "HEAD") else ""
    return escape(f"{iso(stop.at)[:10]}, in {agent}{branch}")


def _commits(root: Path, since: Instant) -> list[_Line]:
    try:
        found = git.lines(root, "log", "--no-merges", "-100", f"--since=@{since // SECOND + 1} +0000", "--format=%h %s")
    except (SourceError, Refused):
        return []
    lines = [screen.shorten(screen.text(line), 100) for line in found[:COMMITS_MAX]]
    more = len(found) - COMMITS_MAX
    lines += [f"and {'many' if len(found) == 100 else more} more"] if more > 0 else []
    return [(line, "") for line in lines]


def _context_file(root: Path | None, agent: str) -> _File:
    """What the agent loads by itself: its own file, and AGENTS.md if that imports it."""
    if root is None:
        return _File("", 0)
    if agent == "codex" and (root / "AGENTS.override.md").is_file():
        return _read(root / "AGENTS.override.md")
    own = _read(root / AGENTS[agent].context_file)
    if "@AGENTS.md" not in own.text and "@./AGENTS.md" not in own.text:
        return own
    shared = _read(root / "AGENTS.md")
    return _File(f"{own.text} {shared.text}", shared.written)


def _read(path: Path) -> _File:
    if not path.is_file():
        return _File("", 0)
    try:
        with path.open("rb") as file:
            # The agent reads it as UTF-8, and this is to know what the agent has already been told.
            text = " ".join(file.read(_FILE_BYTES_MAX).decode("utf-8-sig", "replace").split())
        return _File(f"{text} ", path.stat().st_mtime_ns // 1000 if BEGIN in text else 0)
    except OSError:
        return _File("", 0)
