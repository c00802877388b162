"""Importing, on request, the notes that were written for an agent before Rotulus was installed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rotulus.core import views, workspaces
from rotulus.core.engine import Engine
from rotulus.core.values.records import FACTS
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import rechecks
from rotulus.facts import service as facts
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.reconcile import Reconciler
from rotulus.project.adopt import claims as note_claims
from rotulus.project.adopt import note_files
from rotulus.project.context import publish
from rotulus.project.exclusions import Exclusions
from rotulus.search import embedding


@dataclass(frozen=True, kw_only=True)
class Adopted:
    path: str
    personal: bool  # what it says is given to the user's agents, and never written to a context file
    facts: tuple[views.Fact, ...]  # new ones
    known: int  # sentences that were known, rejected or forgotten before
    passed_over: int  # sentences that cannot stand alone


def adopt(engine: Engine, principal: Principal, project: Project, paths: Sequence[Path]) -> list[Adopted]:
    """With no paths, the project's context files and Claude Code's memory of it. The files' own text never changes."""
    excluded = Exclusions(engine, project)
    found = _note_paths(engine, principal, project, paths)
    read = [(path, note_files.read(path, project.root)) for path in found if not excluded.holds(str(path.absolute()))]
    taken = []
    with engine.gate.write(principal, project.workspace) as writing:
        reconciler, known = Reconciler(writing), {record.id for record in writing.records.all(FACTS)}
        for path, note in read:
            passages = [excluded.claims(claims) for claims in note_claims.claims(note)]
            stated = [[reconciler.absorb(claim) for claim in claims] for claims in passages if claims]
            new, old = _new_and_known(stated, known)
            known.update(new)
            taken += [(path, note.personal, new, old, len(passages) - len(stated))] if passages or paths else []
        reconciler.settle()
    rechecks.recheck(engine, principal, project.workspace, Checkout(project.root))
    if engine.lasting:
        embedding.catch_up(engine, principal, project.workspace, FACTS)
        publish.refresh(engine, principal, project)
    with engine.gate.read(principal, project.workspace) as reading:
        return [
            Adopted(
                path=str(path),
                personal=personal,
                facts=tuple(facts.to_views(reading, [facts.find(reading, fact) for fact in new])),
                known=old,
                passed_over=passed,
            )
            for path, personal, new, old, passed in taken
        ]


def _note_paths(engine: Engine, principal: Principal, project: Project, paths: Sequence[Path]) -> list[Path]:
    if not paths and project.root:
        folders = workspaces.folders(engine, principal, project.workspace, former_too=True)
        return note_files.discover(project.root, folders)
    return note_files.in_paths(paths)


def _new_and_known(stated: Sequence[Sequence[str | None]], known: set[str]) -> tuple[list[str], int]:
    """Given each passage's fact ids: the new facts, and how many passages said nothing new."""
    new = list(dict.fromkeys(fact for ids in stated for fact in ids if fact and fact not in known))
    return new, sum(all(fact is None or fact in known for fact in ids) for ids in stated)
