"""What a server does on a timer or for a list goes only to the workspaces that it concerns."""

import pytest

from rotulus import Memory
from rotulus.core import workspaces
from rotulus.core.access import gate
from rotulus.core.engine import AGENT, OWNER, Engine
from rotulus.core.erase import retention
from rotulus.core.values.records import RecordKind
from rotulus.core.values.workspaces import Principal
from rotulus.governance import crisis

NAMES = ["a", "b", "c", "d", "e"]


@pytest.fixture
def engine(database, store_folder, monkeypatch):
    monkeypatch.setattr(gate, "_PAGE_WORKSPACES", 2)
    with Engine.open(store_folder) as engine:
        for name in reversed(NAMES):
            workspaces.find(engine, OWNER, name, create=True)
        yield engine


def names(found):
    return [workspace.name for workspace in found]


@pytest.mark.both_stores
def test_workspaces_come_in_pages_by_name_and_by_what_they_hold(engine, store_folder):
    with Memory.open(store_folder, workspace="d") as memory:
        memory.remember("Refunds need approval.")
    member = Principal("ana", workspaces=frozenset(["e", "b", "gone"]), granted=frozenset(["c"]))
    assert names(workspaces.each(engine, AGENT)) == NAMES
    assert names(workspaces.each(engine, AGENT, RecordKind.FACT)) == ["d"]
    assert names(workspaces.readable(engine, OWNER, "b", 2)) == ["c", "d"]
    assert names(workspaces.readable(engine, member)) == ["b", "c", "e"]
    assert names(workspaces.readable(engine, member, "b", 1)) == ["c"]


def test_retention_visits_the_workspaces_with_a_limit_or_entries(engine):
    assert names(retention.to_visit(engine, AGENT)) == []
    crisis.seed(engine, workspaces.find(engine, OWNER, "e", create=False))
    engine.settings.set("turns.keep-days", "30", "b")
    engine.settings.set("spaces.community.keep-days", "30", "c")
    assert names(retention.to_visit(engine, AGENT)) == ["b", "c", "e"]
    engine.settings.set("turns.keep-days", "365")
    assert names(retention.to_visit(engine, AGENT)) == NAMES
