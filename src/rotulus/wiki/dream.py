"""Consolidation: the repairs that lose nothing are made, and all else is left for a curator."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass

from rotulus.core.access import rules
from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.values.errors import Conflict, InvalidInput, NotFound
from rotulus.core.values.jobs import Job
from rotulus.core.values.pages import INDEX, PageType, Relation
from rotulus.core.values.records import BELIEVED, PAGES, Record, State
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.llm import client
from rotulus.wiki import candidates, curation, hub_summaries, llm_dream, storage, views

_UNDONE = -1
_SUCCESSORS_MAX = 20


@dataclass(frozen=True, kw_only=True)
class Repair:
    page_id: str
    path: str
    what: str


@dataclass(frozen=True, kw_only=True)
class Dream:
    repairs: tuple[Repair, ...]
    to_review: dict[str, views.Candidates]
    notes: tuple[str, ...] = ()  # why the model's part is not finished


class _Preview(Exception):
    """Raised to roll back a dry run."""


def run(engine: Engine, principal: Principal, workspace: Workspace, *, preview: bool, with_model: bool = True) -> Dream:
    """A preview does not ask the model, so it costs nothing."""
    rules.require_orchestrator(principal)
    with suppress(_Preview), engine.gate.write(principal, workspace) as writing:
        repairs, started = _Repairs(writing).make(), writing.now
        llm_dream.drop_stale(writing)
        if preview:
            dream = Dream(repairs=repairs, to_review=_to_review(writing, started))
            raise _Preview
    if preview:
        return dream
    outcome = llm_dream.Outcome([], [])
    if with_model and client.is_set(engine, workspace.name):
        outcome = llm_dream.run(engine, principal, workspace, started)
    what = "the summary of its pages was refreshed"
    repairs += tuple(Repair(page_id=hub.id, path=hub.page.path, what=what) for hub in outcome.refreshed)
    with engine.gate.read(principal, workspace) as reading:
        return Dream(repairs=repairs, to_review=_to_review(reading, started), notes=tuple(outcome.notes))


def _to_review(reading: ReadTransaction, now: int) -> dict[str, views.Candidates]:
    return candidates.list_candidates(reading, "all", candidates.LISTED_MAX, now)


def on_schedule(engine: Engine, principal: Principal, job: Job) -> None:
    run(engine, principal, job.workspace, preview=False)


def last_run(engine: Engine, principal: Principal, workspace: Workspace) -> int:
    """The time of the run that `undo` would take back; 0 if there is none."""
    with engine.gate.read(principal, workspace) as reading:
        return _last_run(reading.records.all(PAGES))


def _last_run(pages: list[Record]) -> int:
    return max([0, *(record.page.dream for record in pages)])


def undo(
    engine: Engine, principal: Principal, workspace: Workspace, *, expected_run: int | None = None
) -> tuple[Repair, ...]:
    """Undo the last run, on the pages that nobody has written since. Later runs leave those pages alone."""
    rules.require_orchestrator(principal)
    with engine.gate.write(principal, workspace) as writing:
        pages = writing.records.all(PAGES)
        last = _last_run(pages)
        if expected_run not in (None, last):
            raise Conflict("Repairs were made or taken back after you looked.", hint="Look at the suggestions again.")
        if not last:
            raise NotFound("There is no dream to undo.", hint="What was written after one stays as it is.")
        undone = []
        for record in (record for record in pages if record.page.dream == last):
            before = [one.record for one in writing.records.revisions(record.id) if one.record.page.dream != last][-1]
            storage.save(writing, before, "a dream was undone", dream=_UNDONE)
            undone.append(Repair(page_id=record.id, path=record.page.path, what="put back as it was"))
    return tuple(undone)


class _Repairs:
    def __init__(self, writing: WriteTransaction) -> None:
        self._writing, self._made = writing, list[Repair]()

    def make(self) -> tuple[Repair, ...]:
        structure = (self._retire_copies, self._follow_successors, self._place_orphans, self._hang_hubs)
        for repair in (*structure, self._drop_summaries):
            repair(candidates.Survey(self._writing, self._writing.now))
        return tuple(self._made)

    def _retire_copies(self, survey: candidates.Survey) -> None:
        for record, _, other in survey.duplicates():
            is_copy = other and (other.text, other.page.title) == (record.text, record.page.title)
            if other and is_copy and record.page.type is other.page.type is not PageType.HUB:
                self._save(curation.superseded(record, other), "superseded by a page with the same title and text")

    def _follow_successors(self, survey: candidates.Survey) -> None:
        by_id = {record.id: record for record in survey.every.values()}
        for record in survey.standing:
            changed = record
            for link in record.page.links:
                target = survey.every.get(link.target)
                for _ in range(_SUCCESSORS_MAX if target and target.state is State.SUPERSEDED else 0):
                    target = by_id.get(target.successor) if target and target.state is State.SUPERSEDED else target
                if not target or target.key in (link.target, record.key) or target.state not in BELIEVED:
                    continue
                # A link to a section, or one that supports or contradicts, may not be true of the successor.
                is_plain = not link.section and link.relation in (Relation.RELATED, Relation.REFERENCES)
                is_to_hub = link.relation is Relation.CHILD_OF and target.page.type is PageType.HUB
                if (is_plain or is_to_hub) and curation.may_name(record, target):
                    with suppress(InvalidInput):  # it would make a ring, or pass the page's size
                        changed = curation.rewired(self._writing, changed, link, target, "")
            if changed != record:
                self._save(changed, "its links now lead to the successors of superseded pages")

    def _place_orphans(self, survey: candidates.Survey) -> None:
        """Put each orphan under the hub that its path names. A page whose hub is hidden is left alone."""
        for record, _, _ in survey.orphans():
            folder = posixpath.dirname(record.key)
            hub = next(filter(None, (survey.hubs.get(key) for key in (folder, f"{folder}/{INDEX}"))), None)
            is_held_elsewhere = any(map(self._writing.pages.is_taken, set(storage.parents(record)) - {*survey.every}))
            if hub and curation.may_name(record, hub) and not is_held_elsewhere:
                with suppress(InvalidInput):
                    placed = storage.with_link(self._writing, record, Relation.CHILD_OF, hub.key)
                    self._save(placed, "hung under the hub that its path names")

    def _hang_hubs(self, survey: candidates.Survey) -> None:
        for hub in curation.top_hubs(self._writing, survey):
            self._save(hub, "hung under the INDEX")

    def _drop_summaries(self, survey: candidates.Survey) -> None:
        placed = {(key, record.id) for record in survey.standing for key in storage.parents(record)}
        for hub in survey.hubs.values():
            if any((hub.key, page_id) not in placed for page_id in hub_summaries.summarized_ids(hub)):
                self._save(hub_summaries.without_summary(self._writing, hub), "its summary told of a page that left it")

    def _save(self, record: Record, what: str) -> None:
        if record.page.dream != _UNDONE:
            storage.save(self._writing, record, f"dream: {what}", dream=self._writing.now)
            self._made.append(Repair(page_id=record.id, path=record.page.path, what=what))
