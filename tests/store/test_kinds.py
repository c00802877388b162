"""The descriptions of the kinds of record, and what the store does for a derived kind."""

import pytest

from rotulus.core.engine import OWNER
from rotulus.core.values import kinds
from rotulus.core.values.pages import PageDetail, PageType
from rotulus.core.values.records import PROJECT, Period, Record, RecordKind, State, TurnDetail, new_id, personal
from rotulus.core.values.shared import Fate
from rotulus.core.values.steps import Voice

pytestmark = pytest.mark.both_stores


def test_every_kind_is_described_and_has_its_own_letter():
    letters = {kind: kinds.KINDS[kind].letter for kind in RecordKind}
    assert len(set(letters.values())) == len(letters)
    assert all(letters[kind] == kind[0] for kind in ("fact", "page", "document", "chunk", "turn", "entry"))


def record(kind, text, detail, label=PROJECT):
    own = new_id()
    return Record(own, kind, own, text, label, State.ACTIVE, "", (Period(1),), 0, detail)


CHANGES = {
    "erased": lambda writing, turn: writing.erase(turn.id),
    "expired": lambda writing, turn: writing.erase(turn.id, fate=Fate.EXPIRED),
    "reworded": lambda writing, turn: writing.reword(turn._replace(text="Less.")),
    "rewritten": lambda writing, turn: writing.rewrite_versions(turn.id, lambda one: one._replace(text="Less.")),
    "revised": lambda writing, turn: writing.revise(turn._replace(text="Other words."), ""),
    "relabelled": lambda writing, turn: writing.revise(turn._replace(label=personal("ana")), ""),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_derived_record_goes_when_a_source_changes(change, memory, monkeypatch):
    monkeypatch.setitem(kinds.KINDS, "page", kinds.KINDS["page"]._replace(sources_field="sources"))
    gate = memory._target.engine.gate
    workspace = gate.workspace(OWNER, "derived", create=True)
    with gate.write(OWNER, workspace) as writing:
        said, other = (writing.add(record(RecordKind.TURN, "Hi.", TurnDetail(n, "", Voice.HUMAN))) for n in "12")
        sources = {"both": (said.id, other.id), "one": (other.id,)}
        both, one = (
            writing.add(
                record(RecordKind.PAGE, "Hi.", PageDetail(path, PageType.LEAF, "", sources=ids, version=1, updated=1))
            )
            for path, ids in sources.items()
        )
        writing.revise(other._replace(position=3), "its words stay")
        assert writing.records.derived_from(said.id) == [both]
        CHANGES[change](writing, said)
        assert writing.records.get(both.id) is None
        assert writing.records.derived_from(other.id) == [one]
    checked = gate.verify(OWNER)
    assert checked.ledger_faults + checked.projection_faults == []
