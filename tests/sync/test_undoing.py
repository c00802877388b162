"""A decision that is taken back after it has travelled is taken back everywhere."""

import pytest

from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.errors import Conflict
from rotulus.facts import decisions


def test_an_undone_decision_travels(ana, bo, swap):
    texts = "Never edit the ledger by hand.", "Always tag a release."
    one, other = (ana.json("remember", text)["id"] for text in texts)
    swap(ana, bo)
    before = ana.states()
    with Engine.open(ana.store, database="") as engine:
        at = engine, OWNER, workspaces.in_folder(engine, OWNER, ana.folder, create=False)
        for decision, detail in (("reject", ""), ("pin", ""), ("edit", "Never edit a migration.")):
            _, receipt = decisions.decide(*at, decision, [one], detail)
            swap(ana, bo)
            assert bo.states() == ana.states() != before
            decisions.undo(*at, receipt)
            swap(ana, bo)
            assert bo.states() == ana.states() == before, decision
        decisions.undo(*at, decisions.decide(*at, "merge", [one], other)[1])
        swap(ana, bo)
        assert bo.states() == ana.states() == before
        _, receipt = decisions.decide(*at, "merge", [one], other)
        swap(ana, bo)
        with pytest.raises(Conflict, match="synced"):
            decisions.undo(*at, receipt)
