"""Generating the block and writing it to the context files."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from rotulus.core import workspaces
from rotulus.core.access.transactions import ReadTransaction, fact_groups
from rotulus.core.engine import Engine
from rotulus.core.io import git
from rotulus.core.io.text_files import to_text
from rotulus.core.settings import config as settings
from rotulus.core.settings.llm import STYLES
from rotulus.core.text import delimit, screen
from rotulus.core.values.errors import ContextFileError, InvalidInput
from rotulus.core.values.records import BELIEVED, FACTS, Record, State
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.facts import rechecks
from rotulus.facts.code.checkout import Checkout
from rotulus.project.context import block, files, marked_file, wrapping
from rotulus.project.overview.values import Overview
from rotulus.search import usage

# Of more facts than this, the block is chosen from the best of each sort, which are several times what fits in it.
FACTS_WEIGHED_MAX = 2000
_SHORTLIST = {fact_groups.STACK: 100, fact_groups.COMMANDS: 60, fact_groups.SAID: 240, fact_groups.REPLACED: 40}
WRITE_ATTEMPTS_MAX = 3
_BEARING = FACTS._replace(states=(*BELIEVED, State.SUPERSEDED))


@dataclass(frozen=True, kw_only=True)
class FileChange:
    path: str  # relative to the project
    change: str  # created, updated or unchanged
    diff: str


def text(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    *,
    known_at: Instant | None = None,
    overview: Overview | None = None,
) -> str:
    """The block, whole: as it would stand in a file that says nothing else. With an overview, in the full style."""
    root = next(iter(workspaces.folders(engine, principal, workspace)), None)
    facts, recalled = _facts(engine, principal, Project(workspace, root), known_at)
    return block.render(block.lines(facts, recalled=recalled, overview=overview), full=overview is not None)


def lines_with_fact_ids(engine: Engine, principal: Principal, project: Project) -> list[tuple[str, tuple[str, ...]]]:
    """Each line of `text`, in the project's style, with the ids of the facts that it rests on."""
    facts, recalled = _facts(engine, principal, project, None)
    chosen = block.lines(facts, recalled=recalled, overview=(overview := overview_for(engine, project)))
    ids = {f"- {line.text}" if line.section else line.text: line.facts for line in chosen}
    return [(line, ids.get(line, ())) for line in block.render(chosen, full=overview is not None).split("\n")]


def candidate_facts(reading: ReadTransaction, recalled: Mapping[str, int]) -> list[Record]:
    """The facts from which today's block is chosen."""
    if reading.index.total(_BEARING) <= FACTS_WEIGHED_MAX:
        return reading.records.all(_BEARING)
    found = {record.id: record for group, most in _SHORTLIST.items() for record in reading.browsing.best(group, most)}
    raised = sorted(filter(recalled.get, recalled), key=lambda id: -recalled[id])[: _SHORTLIST[fact_groups.SAID]]
    more = {*raised, *(record.successor for record in found.values())} - {"", *found}
    return [*found.values(), *filter(None, (reading.records.get(id, _BEARING) for id in sorted(more)))]


def overview_for(engine: Engine, project: Project, style: str | None = None) -> Overview | None:
    """What the full style adds, or None for the lean one: as asked, else as set, else as the block stands."""
    if style not in (None, *STYLES):
        raise InvalidInput(f"There is no style {style!r}.", hint=f"Choose {' or '.join(STYLES)}.")
    style = style or engine.settings.get("context.style", project.workspace.name)
    stands_full = style == "keep" and project.root and block.is_full(files.existing_block(project.root))
    if style != "full" and not stands_full:
        return None
    from rotulus.facts import extract
    from rotulus.project.exclusions import Exclusions
    from rotulus.project.overview import read as overview

    def screened(words: str) -> str:
        return words if screen.text(words) == words and not extract.looks_injected(words) else ""

    found = overview.read(Checkout(project.root), Exclusions(engine, project).holds)
    parts = tuple(part._replace(about=screened(part.about)) for part in found.parts if screened(part.path))
    return Overview(screened(found.description), tuple(filter(screened, found.entry_points)), parts)


def delimited(lines: Sequence[str]) -> str:
    """Remembered text for an agent, marked so that it is not taken for the user's words or learned again."""
    return delimit.sections([("", lines)])


def write(
    engine: Engine, principal: Principal, project: Project, *, dry_run: bool = False, style: str | None = None
) -> list[FileChange]:
    """Update the project's context files. If one fails, the others are still written before the error is raised."""
    if project.root is None:
        return []
    git.require(project.root)
    planner = partial(plan_edits, engine, principal, project, project.root, style, create=True, tell=engine.notice)
    plan, failures = (planner(), []) if dry_run else _apply(engine, planner)
    for edit in plan.edits:
        if edit.changes and edit.name == "AGENTS.md" and edit.data.find(block.END.encode()) > files.CODEX_BYTES_MAX:
            engine.notice(
                "Codex reads only the first 32 KiB of AGENTS.md. Move the block, with its markers, higher up."
            )
    if errors := [*failures, *plan.errors]:
        raise errors[0]
    return [_change(edit) for edit in plan.edits]


def refresh(engine: Engine, principal: Principal, project: Project, *, everywhere: bool = False) -> None:
    """Bring the blocks that already exist up to date, here or in every work tree of the workspace."""
    others = workspaces.folders(engine, principal, project.workspace) if everywhere else []
    failures: list[ContextFileError] = []
    for root in dict.fromkeys(filter(None, (project.root, *others))):
        planner = partial(plan_edits, engine, principal, project, root, create=False, tell=engine.notice)
        plan, failed = _apply(engine, planner)
        failures += failed
        for trouble in plan.errors:
            engine.notice(str(trouble))
    if failures:
        raise ContextFileError(f"The store has the change, but {failures[0].message}", hint=failures[0].hint)


def _apply(engine: Engine, planner: Callable[[], files.Plan]) -> tuple[files.Plan, list[ContextFileError]]:
    """Plan the edits and write them. Returns the plan, and the errors of the files that could not be written.

    Writers take turns, and each reads the facts in its turn, so the last block written has the facts of all. If
    another program saves a file meanwhile, the edits are planned again.
    """
    from filelock import FileLock

    with FileLock(engine.home / "context.lock", mode=0o600):
        for _ in range(WRITE_ATTEMPTS_MAX):
            plan, failures = planner(), list[ContextFileError]()
            for edit in (edit for edit in plan.edits if edit.changes):
                try:
                    marked_file.replace(edit.file.path, edit.file.data, edit.data)
                except ContextFileError as error:
                    failures.append(error)
            if not any(isinstance(error, marked_file.EditedMeanwhile) for error in failures):
                break
    return plan, failures


def plan_edits(
    engine: Engine,
    principal: Principal,
    project: Project,
    root: Path,
    style: str | None = None,
    *,
    create: bool,
    tell: Callable[[str], None] | None = None,
) -> files.Plan:
    """The edits that would update one work tree's context files. `tell` is told why lines are removed."""
    wanted = settings.split_list(engine.settings.get("context.files", project.workspace.name))
    lines: dict[Path, list[block.Line]] = {}

    @cache
    def known() -> tuple[Sequence[Record], dict[str, int], Overview | None]:
        overview = overview_for(engine, project._replace(root=root), style)
        return *_facts(engine, principal, project._replace(root=root), None), overview

    def block_beside(file: marked_file.MarkedFile) -> str:
        facts, recalled, overview = known()
        own_text = files.text_read_with(root, file, wanted)
        lines_with = partial(block.lines, facts, own_text, recalled=recalled, overview=overview)
        chosen = lines_with()
        if file.has_block and not wrapping.says_the_same(file.block, block.render(chosen, full=overview is not None)):
            from rotulus.project.context import teammates

            chosen, losses, removed = teammates.merged(engine, principal, project, root, file, lines_with)
            name = file.path.relative_to(root).as_posix()
            if tell and losses:
                tell("\n".join(f"{name} loses {loss}" for loss in losses))
            if tell:
                _tell_of_removed(engine, project, name, removed)
        lines[file.path] = chosen
        return block.render(chosen, full=overview is not None)

    return files.plan(root, wanted, block_beside, create=create)._replace(lines=lines)


def _tell_of_removed(engine: Engine, project: Project, name: str, removed: Mapping[str, str]) -> None:
    """The notice is kept in a file so that it is said once. It has ids alone, as `forget` does not reach that file."""
    notices = (
        f"Commit {commit} removed the fact {fact_id[:8]} from {name}, so it stays out."
        f" `rotulus reject {fact_id[:8]}` agrees, and `rotulus review --accept {fact_id[:8]}` puts it back."
        for fact_id, commit in removed.items()
    )
    engine.notice_once(f"removed-{project.workspace.number}-{Path(name).name}", "\n".join(notices))


def _facts(
    engine: Engine, principal: Principal, project: Project, known_at: Instant | None
) -> tuple[Sequence[Record], dict[str, int]]:
    """The facts and their recall counts.

    The publishing test runs here too, since a fact from an earlier release or a teammate has not had it.
    """
    with engine.gate.read(principal, project.workspace) as reading:
        # Recalls are counted on each machine, and a team's block must be the same on all.
        recalled = {} if reading.is_synced() else usage.steps(reading, known_at)
        if known_at is None:
            facts = candidate_facts(reading, recalled)
            return rechecks.with_publishing_test(reading, facts, Checkout(project.root)), recalled
        return reading.records.all(_BEARING._replace(known_at=known_at)), recalled


def diff(before: str, after: str, old_name: str, new_name: str) -> str:
    return "\n".join(difflib.unified_diff(before.splitlines(), after.splitlines(), old_name, new_name, lineterm=""))


def _change(edit: files.Edit) -> FileChange:
    change = "unchanged" if not edit.changes else "updated" if edit.file.data else "created"
    shown = diff(to_text(edit.file.data), to_text(edit.data), f"a/{edit.name}", f"b/{edit.name}")
    return FileChange(path=edit.name, change=change, diff=shown)
