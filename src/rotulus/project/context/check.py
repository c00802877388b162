"""Checking whether the context files are still true. It changes nothing, and needs no store."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rotulus.core import workspaces
from rotulus.core.engine import Engine
from rotulus.core.io.text_files import to_text
from rotulus.core.values.errors import ContextFileError, InvalidInput
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import rechecks
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.reconcile import CODE_STATE_KEY
from rotulus.project import crystallize
from rotulus.project.context import block, mentions, own_lines, publish
from rotulus.project.context.marked_file import MarkedFile
from rotulus.project.context.stale_lines import RUN, Code, Problem


@dataclass(frozen=True, kw_only=True)
class Report:
    ok: bool
    with_store: bool  # if not, the block was checked against the code alone
    files: tuple[str, ...]
    problems: tuple[Problem, ...]


def run(engine: Engine, principal: Principal, project: Project) -> Report:
    root = project.root
    if root is None:
        raise InvalidInput(f"The workspace {project.workspace.name} has no folder.", hint="Use --project DIR.")
    checkout, problems, files = Checkout(root), list[Problem](), dict[str, MarkedFile]()
    for name in own_lines.file_names(root, checkout):
        try:
            files[name] = MarkedFile(root / name)
        except ContextFileError as error:
            line = re.search(r"on line (\d+)", error.message)
            problems.append(
                Problem(file=name, line=int(line[1]) if line else 1, kind="file", name="", message=str(error))
            )
    with engine.gate.read(principal, project.workspace) as reading:
        with_store = bool(reading.local_state(CODE_STATE_KEY))
        for own, fact in own_lines.contradicted(reading, files.items()):
            message = f"Later work contradicts this line: {fact.text} `rotulus why {fact.id[:8]}` shows the source."
            problems.append(Problem(file=own.file, line=own.number, kind="contradicted", name=fact.id, message=message))
    if files:
        with engine.rehearsal() as copy:
            project = project if project.workspace.number else workspaces.in_folder(copy, principal, root, create=True)
            crystallize.read_code(copy, principal, project, root)
            rechecks.recheck(copy, principal, project.workspace, checkout)
            code = Code(copy, principal, project, root, checkout)
            problems += _outdated(copy, principal, project, root) if with_store else []
        for name, file in files.items():
            problems += code.gone(name, mentions.in_lines(file.numbered(in_block=False)))
            if not with_store and block.holds_knowledge(file.block):
                problems += code.against_block(name, file)
    problems.sort(key=lambda problem: (problem.file, problem.line))
    return Report(ok=not problems, with_store=with_store, files=tuple(files), problems=tuple(problems))


def _outdated(engine: Engine, principal: Principal, project: Project, root: Path) -> Iterator[Problem]:
    for edit in publish.plan_edits(engine, principal, project, root, create=False).edits:
        if edit.changes:
            diff = publish.diff(to_text(edit.file.data), to_text(edit.data), f"a/{edit.name}", f"b/{edit.name}")
            line, message = edit.file.numbered(in_block=True)[0][0], f"The block is out of date. {RUN}"
            yield Problem(file=edit.name, line=line, kind="block", name="", message=message, diff=diff)
