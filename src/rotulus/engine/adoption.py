"""Taking in, on request, what was written for an agent before Rotulus came."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rotulus.distill import notes as reading_notes
from rotulus.distill.reconcile import Reconciler
from rotulus.engine import crystallize, embedding, facts, projects, views
from rotulus.engine.core import Engine
from rotulus.engine.exclusions import Exclusions
from rotulus.engine.projects import Project
from rotulus.engine.publishing import context
from rotulus.model.records import FACTS
from rotulus.model.workspaces import Principal
from rotulus.sources import notes
from rotulus.sources.checkout import Checkout


@dataclass(frozen=True, kw_only=True)
class Adopted:
    path: str
    personal: bool  # what it says is given to the user's agents, and never written to a context file
    facts: tuple[views.Fact, ...]  # new ones
    known: int  # sentences that were known, rejected or forgotten before
    passed_over: int  # sentences that cannot stand alone


def adopt(engine: Engine, principal: Principal, project: Project, paths: Sequence[Path]) -> list[Adopted]:
    """With no paths, the project's context files and Claude Code's memory of it. The files' own text never changes."""
    found, excluded = notes.in_paths(paths), Exclusions(engine, project)
    if not paths and project.root:
        found = notes.discover(project.root, projects.folders(engine, principal, project.workspace))
    read = [(path, notes.read(path, project.root)) for path in found if not excluded.holds(str(path.absolute()))]
    taken = []
    with engine.gate.write(principal, project.workspace) as writing:
        reconciler, known = Reconciler(writing), {record.id for record in writing.records.all(FACTS)}
        for path, note in read:
            passages = [excluded.claims(claims) for claims in reading_notes.claims(note)]
            stated = [[reconciler.absorb(claim) for claim in claims] for claims in passages if claims]
            new = list(dict.fromkeys(fact for ids in stated for fact in ids if fact and fact not in known))
            old = sum(all(fact is None or fact in known for fact in ids) for ids in stated)
            known.update(new)
            taken += [(path, note.personal, new, old, len(passages) - len(stated))] if passages or paths else []
        reconciler.settle()
    crystallize.recheck(engine, principal, project, Checkout(project.root))
    if engine.lasting:
        embedding.catch_up(engine, principal, project.workspace, FACTS)
        context.refresh(engine, principal, project)
    with engine.gate.read(principal, project.workspace) as reading:
        return [
            Adopted(
                path=str(path),
                personal=personal,
                facts=tuple(facts.viewed(reading, [facts.find(reading, fact) for fact in new])),
                known=old,
                passed_over=passed,
            )
            for path, personal, new, old, passed in taken
        ]
