"""The main job: a project's history and transcripts become facts, and the facts its context files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rotulus.core import extensions, set_aside, views, workspaces
from rotulus.core.engine import Engine
from rotulus.core.io import git
from rotulus.core.values.records import BELIEVED, FACTS, Filter, Record, RecordKind, State
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.version import VERSION
from rotulus.core.workspaces import Project
from rotulus.facts import code, preferences, publishing
from rotulus.facts import service as facts
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.llm import user_quotes
from rotulus.facts.rechecks import recheck
from rotulus.facts.reconcile import CODE_STATE_KEY, Reconciler
from rotulus.project import branch_tips
from rotulus.project.context import publish
from rotulus.project.episodes import update as episodes
from rotulus.project.exclusions import Exclusions
from rotulus.project.llm_reading import reader
from rotulus.project.transcripts import ingest
from rotulus.search import embedding, usage

# Turns are found by their words at once. Their vectors are worth a moment of a run, not a wait.
TURN_EMBEDDING_SECONDS_MAX = 3.0
_HISTORY = Filter(kinds=(RecordKind.EPISODE, RecordKind.TURN))
_SURVEY_VERSION = 2  # code that another version surveyed is surveyed again
RULES_STATE_KEY = "rules version"


@dataclass(frozen=True, kw_only=True)
class Run:
    workspace: str
    dry_run: bool
    commits: int  # 0 when nothing that bears on the stack or the commands has changed
    transcripts_found: int
    transcripts_read: int
    turns: int  # new ones
    skipped: Mapping[str, int]  # input that was passed over, by reason
    learned: tuple[views.Fact, ...]  # believed now, and not before
    retired: tuple[views.Fact, ...]  # believed before and not now, or first met as history
    waiting: int  # candidates, disputes and quarantined facts
    files: tuple[publish.FileChange, ...]
    model: reader.ModelRun | None = None  # None if no model was used
    held: int = 0  # of those learned, how many are not published until a person accepts them
    offers: int = 0  # of those learned, the preferences that other projects have too


def run(
    engine: Engine,
    principal: Principal,
    project: Project,
    paths: Sequence[Path] = (),
    *,
    dry_run: bool = False,
    style: str | None = None,
    use_model: bool = True,
    reread: bool = False,
) -> Run:
    """`paths` are read as this project's transcripts, in place of those that would be found.

    With `reread`, the model is also given the episodes that a model has read before.
    """
    if dry_run:
        with engine.rehearsal() as rehearsal:
            return run(rehearsal, principal, project, paths, style=style, use_model=use_model, reread=reread)
    started, tally, checkout = engine.clock(), ingest.Tally(), branch_tips.checkout(engine, principal, project)
    with engine.gate.read(principal, project.workspace) as reading:
        first_change = reading.index.last_change()
    commits = catch_up(engine, principal, project, paths, checkout, tally)
    by_model = reader.read(engine, principal, project, checkout, reread=reread) if use_model else None
    if by_model and by_model.facts:
        recheck(engine, principal, project.workspace, checkout)
    usage.add_up(engine, principal, project.workspace)
    extensions.sync_with_server(engine, project, patient=True)
    records, learned, retired, waiting = _outcome(engine, principal, project, started, first_change)
    embedding.catch_up(engine, principal, project.workspace, FACTS)
    embedding.catch_up(engine, principal, project.workspace, _HISTORY, TURN_EMBEDDING_SECONDS_MAX)
    engine.gate.purge()
    return Run(
        workspace=project.workspace.name,
        dry_run=not engine.lasting,
        commits=commits,
        transcripts_found=tally.found,
        transcripts_read=tally.read,
        turns=tally.turns,
        skipped=dict(tally.skipped),
        learned=tuple(learned),
        retired=tuple(retired),
        waiting=waiting,
        files=tuple(publish.write(engine, principal, project, dry_run=not engine.lasting, style=style)),
        model=by_model,
        held=sum(map(publishing.awaits_approval, records)),
        offers=len(preferences.offers(engine, principal, project.workspace, records)),
    )


def catch_up(
    engine: Engine,
    principal: Principal,
    project: Project,
    paths: Sequence[Path],
    checkout: Checkout,
    tally: ingest.Tally,
) -> int:
    """Learn all that needs no model. Gives how many commits were read."""
    if project.root:
        git.require(project.root)
    found = ingest.find(engine, principal, project, paths, tally)
    _rejudge_once(engine, principal, project.workspace)
    commits = 0
    with set_aside.on_error("the survey of the stack and the commands"):
        commits = read_code(engine, principal, project, project.root) if project.root else 0
    ingest.read(engine, principal, project, found, checkout, tally)
    user_quotes.confirm(engine, principal, project.workspace)
    recheck(engine, principal, project.workspace, checkout)
    branch_tips.note(engine, principal, project, checkout)
    if commits:
        workspaces.note_main_tip(engine, principal, project)
    with set_aside.on_error("the update of the episodes"):
        episodes.update(engine, principal, project)
    return commits


def rejudge_earlier_releases(engine: Engine, principal: Principal) -> None:
    """Do for every workspace what its next run would, so that a server hides unshared facts from its first request."""
    for workspace in engine.gate.workspaces_with_state(principal, ingest.STATE_PREFIX, but_not=RULES_STATE_KEY):
        _rejudge_once(engine, principal, workspace)


def _rejudge_once(engine: Engine, principal: Principal, workspace: Workspace) -> None:
    """Apply today's rules to what an earlier release learned."""
    with engine.gate.read(principal, workspace) as reading:
        if reading.local_state(RULES_STATE_KEY):
            return
        has_run_before = bool(reading.local_state(ingest.STATE_PREFIX))
    with engine.gate.write(principal, workspace) as writing:
        if has_run_before:
            from rotulus.facts import upgrade

            upgrade.rejudge(writing)
        writing.put_local_state({RULES_STATE_KEY: "1"})


def read_code(engine: Engine, principal: Principal, project: Project, root: Path) -> int:
    excluded = Exclusions(engine, project)
    fingerprint = f"{VERSION} {_SURVEY_VERSION} {code.fingerprint(root)} {excluded.stamp}"
    with engine.gate.read(principal, project.workspace) as reading:
        if reading.local_state(CODE_STATE_KEY).get(CODE_STATE_KEY) == fingerprint:
            return 0
    from rotulus.project.survey import survey  # its parsers are slow to import

    found = survey(root, partial(engine.progress, "Reading git history"), may_save=engine.lasting)
    for notice in found.notices:
        engine.notice(notice)
    with engine.gate.write(principal, project.workspace) as writing:
        reconciler = Reconciler(writing)
        reconciler.absorb_code(excluded.claims(found.claims))
        writing.put_local_state({CODE_STATE_KEY: fingerprint})
        reconciler.settle()
    return found.commits


def _outcome(
    engine: Engine, principal: Principal, project: Project, started: Instant, first_change: int
) -> tuple[list[Record], list[views.Fact], list[views.Fact], int]:
    """The facts that were learned, as records and as views; those that were retired; and how many wait."""
    with engine.gate.read(principal, project.workspace) as reading:
        changed = reading.records.facts_changed_since(started, after=first_change)
        before = {
            r.id: old.state for r in changed if (old := reading.records.get(r.id, FACTS._replace(known_at=started)))
        }
        changed.sort(key=lambda record: -record.fact.salience)
        learned = [r for r in changed if r.state in BELIEVED and before.get(r.id) not in BELIEVED]
        retired = [
            record
            for record in changed
            if record.state in (State.SUPERSEDED, State.STALE) and before.get(record.id, State.ACTIVE) in BELIEVED
        ]
        waiting = reading.index.total(FACTS._replace(states=(State.CANDIDATE, State.DISPUTED, State.QUARANTINED)))
        outcome = learned, facts.to_views(reading, learned), facts.to_views(reading, retired), waiting
    if changed:
        with engine.gate.write(principal, project.workspace) as writing:
            writing.finish_run(started)
    return outcome
