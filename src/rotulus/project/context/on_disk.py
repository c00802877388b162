"""AGENTS.md as it is on the disk, with the facts behind its lines."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rotulus.core.engine import Engine
from rotulus.core.io.text_files import to_text
from rotulus.core.values.errors import ContextFileError
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.project.context import block, files, marked_file, publish, wrapping

NAME = files.TARGETS["agents"].path


class AgentsFile(NamedTuple):
    data: bytes | None  # None if there is no file, or it cannot be read
    lines: Sequence[tuple[str, tuple[str, ...]]] = ()  # each with the ids of this store's facts that it states
    problem: str = ""  # why it does not say what the store believes; empty if it does

    @property
    def fact_ids(self) -> set[str]:
        return {fact_id for _, ids in self.lines for fact_id in ids}


def read(engine: Engine, principal: Principal, project: Project) -> AgentsFile | None:
    """None if the project has no folder here."""
    if (root := project.root) is None:
        return None
    path = root / NAME
    if not path.exists():
        return AgentsFile(None, problem=f"There is no {NAME} in {root}.")
    try:
        files.check_link(root, path, Path(os.path.realpath(path)))
        data = marked_file.read(path)
    except ContextFileError as error:
        return AgentsFile(None, problem=str(error))
    plan = publish.plan_edits(engine, principal, project, root, create=False)
    return AgentsFile(data, _with_ids(to_text(data), plan.lines.get(path, ())), _problem(path, plan))


def _problem(path: Path, plan: files.Plan) -> str:
    try:
        if not marked_file.MarkedFile(path).has_block:
            return f"{NAME} has no block of Rotulus's, so no fact reaches it."
    except ContextFileError as error:
        return str(error)
    is_current = any(edit.name == NAME and not edit.changes for edit in plan.edits)
    return "" if is_current else f"{NAME} is out of date: its block differs from what the store believes."


def _with_ids(text: str, planned: Sequence[block.Line]) -> list[tuple[str, tuple[str, ...]]]:
    """A formatter may have wrapped a line. Then its first part gets the ids."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
    by_key = {wrapping.key(f"- {line.text}" if line.section else line.text): line.facts for line in planned}
    ids = {number: by_key.get(wrapping.key(whole), ()) for number, whole in wrapping.joined(enumerate(lines))}
    return [(line, ids.get(number, ())) for number, line in enumerate(lines)]
