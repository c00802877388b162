"""Preferences that follow the person into every project, and offering those that they have stated in several."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rotulus.core import views
from rotulus.core import workspaces as projects
from rotulus.core.access import rules
from rotulus.core.engine import PERSONAL_WORKSPACE, Engine
from rotulus.core.text import gist
from rotulus.core.values.claims import AnchorKind, FactKind
from rotulus.core.values.records import BELIEVED, FACTS, Record, State, personal
from rotulus.core.values.steps import Voice
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.facts import service as facts

WORKSPACE = PERSONAL_WORKSPACE
PROJECTS_MIN = 2
_DECLINED = "not-personal:"


class Offer(NamedTuple):
    record: Record
    projects: tuple[str, ...]  # the others in which it was stated


class _Statement(NamedTuple):
    record: Record
    refs: set[str]  # where the human said it
    is_declined: bool


def believed(engine: Engine, principal: Principal) -> list[Record]:
    """The principal's preferences for every project, oldest first."""
    return [record for record in _personal_facts(engine, principal) if record.state in BELIEVED]


def copies(engine: Engine, principal: Principal, record: Record) -> list[Record]:
    """The personal preferences that say what this fact does."""
    return [
        kept for kept in _personal_facts(engine, principal) if gist.restates(gist.of(kept.text), gist.of(record.text))
    ]


def offers(
    engine: Engine, principal: Principal, workspace: Workspace, among: Sequence[Record] | None = None
) -> list[Offer]:
    """What the human said here and in other projects, and has neither made personal nor declined to."""
    here = _stated(engine, principal, workspace, among) if workspace.name != WORKSPACE else {}
    if not here or not rules.reaches(principal, WORKSPACE):
        return []
    elsewhere, declined = _stated_elsewhere(engine, principal, workspace, here)
    settled = [gist.of(record.text) for record in _personal_facts(engine, principal)]
    return [
        Offer(here[fact_id].record, tuple(sorted(names)))
        for fact_id, names in elsewhere.items()
        if len(names) + 1 >= PROJECTS_MIN
        and fact_id not in declined
        and not any(gist.restates(one, gist.of(here[fact_id].record.text)) for one in settled)
    ]


def _stated_elsewhere(
    engine: Engine, principal: Principal, workspace: Workspace, here: dict[str, _Statement]
) -> tuple[dict[str, set[str]], set[str]]:
    """For each fact here, the other workspaces that have it too; and the facts that were declined in any."""
    by_word: defaultdict[str, list[Record]] = defaultdict(list)
    for statement in here.values():
        for word in gist.of(statement.record.text).words:
            by_word[word].append(statement.record)
    elsewhere: defaultdict[str, set[str]] = defaultdict(set)
    declined = {fact_id for fact_id, statement in here.items() if statement.is_declined}
    for other in engine.gate.workspaces(principal):
        if other.name in (workspace.name, WORKSPACE):
            continue
        for theirs, refs, is_declined in _stated(engine, principal, other).values():
            said = gist.of(theirs.text)
            for ours in {record.id: record for word in said.words for record in by_word[word]}.values():
                if gist.same(said, gist.of(ours.text)) and refs - here[ours.id].refs:  # not one transcript read twice
                    elsewhere[ours.id].add(other.name)
                    if is_declined:
                        declined.add(ours.id)
    return elsewhere, declined


def make_personal(engine: Engine, principal: Principal, project: Project, fact_id: str) -> views.Fact:
    """Copy the fact's sentence into the person's own workspace. It stays what it was in the project."""
    record = _mark_answered(engine, principal, project, fact_id)
    mine = projects.named(engine, principal, WORKSPACE, create=True)
    return facts.remember(engine, principal, mine, record.text, personal=True, override=True)


def decline(engine: Engine, principal: Principal, project: Project, fact_id: str) -> views.Fact:
    """Do not offer it again, here or in the other projects."""
    record = _mark_answered(engine, principal, project, fact_id)
    with engine.gate.read(principal, project.workspace) as reading:
        return facts.to_views(reading, [record])[0]


def _mark_answered(engine: Engine, principal: Principal, project: Project, fact_id: str) -> Record:
    rules.require_person(principal, "say what is personal")
    with engine.gate.read(principal, project.workspace) as reading:
        record = facts.find(reading, fact_id)
    with engine.gate.write(principal, project.workspace) as writing:
        writing.put_local_state({_DECLINED + record.id: ""})
    return record


def _personal_facts(engine: Engine, principal: Principal) -> list[Record]:
    found = engine.gate.workspace(principal, WORKSPACE, create=False) if rules.reaches(principal, WORKSPACE) else None
    if found is None:
        return []
    with engine.gate.read(principal, found) as reading:
        mine = ("workspace", personal(principal.actor).visibility)
        return [record for record in reading.records.all(FACTS) if record.label.visibility in mine]


def _stated(
    engine: Engine, principal: Principal, workspace: Workspace, among: Sequence[Record] | None = None
) -> dict[str, _Statement]:
    """The human's rules and preferences that refer to nothing in the code, by id."""
    with engine.gate.read(principal, workspace) as reading:
        among = reading.records.all(FACTS._replace(states=(*BELIEVED, State.CANDIDATE))) if among is None else among
        found = [
            record
            for record in among
            if record.fact.kind in (FactKind.RULE, FactKind.PREFERENCE)
            and record.author == principal.actor
            and record.fact.expires is None
            and not any(check.holds and check.anchor.kind is not AnchorKind.DEPENDENCY for check in record.fact.checks)
        ]
        evidence, declined = reading.records.evidence([record.id for record in found]), reading.local_state(_DECLINED)
    refs = {id: {item.ref for item in said.values() if item.voice is Voice.HUMAN} for id, said in evidence.items()}
    return {r.id: _Statement(r, refs[r.id], _DECLINED + r.id in declined) for r in found if refs[r.id]}
