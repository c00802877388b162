"""What was learned, retired and changed between two runs or dates, and what that did to the block."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from rotulus.core import views
from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import BELIEVED, FACTS, RETIRED, Period, Record, State
from rotulus.core.values.time import Instant, is_instant, to_datetime
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import service as facts
from rotulus.project.context import block, publish
from rotulus.search import usage

_COMPARED = ("text", "kind", "state", "pinned")


class AfterRun(NamedTuple):
    """The end of a run of `crystallize` that changed something. They count from 1; 0 is before the first."""

    number: int


@dataclass(frozen=True, kw_only=True)
class Changed(views.Fact):
    was: dict[str, object]  # the fields that changed, as they were


@dataclass(frozen=True, kw_only=True)
class Difference:
    since: datetime | None  # None: from the beginning
    until: datetime | None  # None: now
    basis: str  # `recorded`: what the store said then; `valid`: what held then, for a time before the store knew it
    runs: int
    added: tuple[views.Fact, ...]
    retired: tuple[views.Fact, ...]
    changed: tuple[Changed, ...]
    block: str  # a unified diff


def between(
    engine: Engine,
    principal: Principal,
    project: Project,
    since: Instant | AfterRun | None = None,
    until: Instant | AfterRun | None = None,
) -> Difference:
    """With no `since`, from the start of the last run that changed something."""
    with engine.gate.read(principal, project.workspace) as reading:
        runs = reading.records.runs()
        start, end = _period(runs, since, until)
        steps = usage.steps(reading, start), usage.steps(reading, end)
        dated = [at for at in (since, until) if isinstance(at, int)]
        first = next((record.recorded_at for record in reading.records.window(FACTS, 1)), 0) if dated else 0
        basis = "valid" if any(at < first for at in dated) else "recorded"
        if basis == "valid":
            today = reading.records.all(FACTS)
            before, after = (_at(reading, today, at, first) for at in (start, end))
        else:
            revised = reading.browsing.revised_since(start)
            kept_as_is = {record.id: record for record in publish.candidate_facts(reading, steps[1])}
            for record in revised:
                kept_as_is.pop(record.id, None)
            before, after = (kept_as_is | _rewound(reading, revised, at) for at in (start, end))
        added, retired, changed = _compare(reading, before, after)
    overview = publish.overview_for(engine, project)
    old_block, new_block = (
        block.render(block.lines(list(known.values()), recalled=recalled, overview=overview), full=overview is not None)
        for known, recalled in zip((before, after), steps, strict=True)
    )
    return Difference(
        since=to_datetime(start) if start else None,
        until=None if end is None else to_datetime(end),
        basis=basis,
        runs=len(runs),
        added=added,
        retired=retired,
        changed=changed,
        block=publish.diff(old_block, new_block, "block, before", "block, after"),
    )


def _instant(point: Instant | AfterRun, runs: list[tuple[Instant, Instant]]) -> Instant:
    if not isinstance(point, AfterRun):
        if not is_instant(point):
            raise InvalidInput("That time is out of range.", hint="Give a year from 2 to 9998.")
        return point
    if not 0 <= point.number <= len(runs):
        hint = f"Give a date, or a number from 0 to {len(runs)}: only runs that changed something are counted."
        raise InvalidInput(f"There is no run {point.number}.", hint=hint)
    return runs[point.number - 1][1] if point.number else runs[0][0] if runs else 0


def _at(reading: ReadTransaction, today: list[Record], at: Instant | None, known_from: Instant) -> dict[str, Record]:
    if at is None:
        return {record.id: record for record in today}
    if at >= known_from:
        return {record.id: record for record in reading.records.all(FACTS._replace(known_at=at))}
    found = (_as_of(record, at) for record in today if record.state in (*BELIEVED, *RETIRED))
    return {record.id: record for record in found if record.periods}


def _rewound(reading: ReadTransaction, records: list[Record], at: Instant | None) -> dict[str, Record]:
    found = (r if at is None else reading.records.get(r.id, FACTS._replace(known_at=at)) for r in records)
    return {record.id: record for record in found if record}


def _as_of(record: Record, at: Instant) -> Record:
    """The fact as it would have stood then."""
    periods = tuple(period for period in record.periods if period.start <= at)
    if periods and (periods[-1].end or at + 1) > at:
        state = record.state if record.state in BELIEVED else State.ACTIVE
        return record._replace(state=state, periods=(*periods[:-1], Period(periods[-1].start)), successor="")
    return record._replace(state=record.state if record.state in RETIRED else State.STALE, periods=periods)


def _believed(record: Record | None) -> bool:
    return record is not None and record.state in BELIEVED


def _changed(reading: ReadTransaction, old: Record, new: Record) -> Changed | None:
    before, [after] = views.fact(old, ()), facts.to_views(reading, [new])
    was = {name: getattr(before, name) for name in _COMPARED if getattr(before, name) != getattr(after, name)}
    return Changed(**vars(after), was=was) if was else None


def _compare(
    reading: ReadTransaction, before: dict[str, Record], after: dict[str, Record]
) -> tuple[tuple[views.Fact, ...], tuple[views.Fact, ...], tuple[Changed, ...]]:
    """The facts that were added, retired and changed."""
    added = [r for r in after.values() if r.state in BELIEVED and not _believed(before.get(r.id))]
    retired = [
        after[id] for id, r in before.items() if r.state in BELIEVED and id in after and not _believed(after[id])
    ]
    kept = [(r, after[id]) for id, r in before.items() if r.state in BELIEVED and _believed(after.get(id))]
    return (
        tuple(facts.to_views(reading, sorted(added, key=lambda record: -record.fact.salience))),
        tuple(facts.to_views(reading, retired)),
        tuple(found for old, new in kept if old != new and (found := _changed(reading, old, new))),
    )


def _period(
    runs: list[tuple[Instant, Instant]], since: Instant | AfterRun | None, until: Instant | AfterRun | None
) -> tuple[Instant, Instant | None]:
    end = None if until is None else _instant(until, runs)
    latest = max((started for started, at in runs if end is None or at <= end), default=0)
    start = latest if since is None else _instant(since, runs)
    if end is not None and start > end:
        raise InvalidInput("The start comes after the end.", hint="Swap them.")
    return start, end
