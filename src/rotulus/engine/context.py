"""The block, and the context files that hold it."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rotulus.engine import projects, settings
from rotulus.engine.core import Engine
from rotulus.engine.projects import Project
from rotulus.model.records import BELIEVED, FACTS, Record, State
from rotulus.model.time import Instant
from rotulus.model.workspaces import Principal, Workspace
from rotulus.recall import block, context_files, marked_file
from rotulus.text.decoding import decode


@dataclass(frozen=True, kw_only=True)
class FileChange:
    path: str  # relative to the project
    change: str  # created, updated or unchanged
    diff: str


def text(engine: Engine, principal: Principal, workspace: Workspace, *, known_at: Instant | None = None) -> str:
    """The block, whole: as it would stand in a file that says nothing else."""
    return block.render(block.lines(_facts(engine, principal, workspace, known_at)))


def delimited(lines: Sequence[str]) -> str:
    """Remembered text for an agent, marked so that it is not taken for the user's words or learned again."""
    return "\n".join(["<rotulus-context>", *(f"- {block.escape(line)}" for line in lines), "</rotulus-context>"])


def write(engine: Engine, principal: Principal, project: Project, *, dry_run: bool = False) -> list[FileChange]:
    """Bring the project's context files up to date. A file in trouble is an error once the others are written."""
    if project.root is None:
        return []
    plan = _plan(engine, principal, project.workspace, project.root, create=True)
    for edit in plan.edits:
        if edit.changes and not dry_run:
            marked_file.replace(edit.file.path, edit.file.data, edit.data)
        if (
            edit.changes
            and edit.name == "AGENTS.md"
            and edit.data.find(block.END.encode()) > context_files.CODEX_BYTES_MAX
        ):
            engine.notice(
                "Codex reads only the first 32 KiB of AGENTS.md. Move the block, with its markers, higher up."
            )
    if plan.errors:
        raise plan.errors[0]
    return [_change(edit) for edit in plan.edits]


def refresh(engine: Engine, principal: Principal, project: Project, *, everywhere: bool = False) -> None:
    """Bring the blocks that already exist up to date, here or in every work tree of the workspace."""
    others = projects.folders(engine, principal, project.workspace) if everywhere else []
    for root in dict.fromkeys(filter(None, (project.root, *others))):
        plan = _plan(engine, principal, project.workspace, root, create=False)
        for edit in plan.edits:
            if edit.changes:
                marked_file.replace(edit.file.path, edit.file.data, edit.data)
        for error in plan.errors:
            engine.notice(str(error))


def _plan(
    engine: Engine, principal: Principal, workspace: Workspace, root: Path, *, create: bool
) -> context_files.Plan:
    wanted = settings.listed(engine.settings.get("context.files", workspace.name))
    facts: list[Record] = []

    def block_beside(own_text: str) -> str:
        facts[:] = facts or _facts(engine, principal, workspace, None)
        return block.render(block.lines(facts, own_text))

    return context_files.plan(root, wanted, block_beside, create=create)


def _facts(engine: Engine, principal: Principal, workspace: Workspace, known_at: Instant | None) -> Sequence[Record]:
    with engine.gate.read(principal, workspace) as reading:
        return reading.records.all(FACTS._replace(states=(*BELIEVED, State.SUPERSEDED), known_at=known_at))


def diff(before: str, after: str, old_name: str, new_name: str) -> str:
    return "\n".join(difflib.unified_diff(before.splitlines(), after.splitlines(), old_name, new_name, lineterm=""))


def _change(edit: context_files.Edit) -> FileChange:
    change = "unchanged" if not edit.changes else "updated" if edit.file.data else "created"
    shown = diff(decode(edit.file.data), decode(edit.data), f"a/{edit.name}", f"b/{edit.name}")
    return FileChange(path=edit.name, change=change, diff=shown)
