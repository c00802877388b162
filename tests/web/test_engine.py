"""What the pages ask of the engine: undoing, reads of a fixed cost, and a chat's limits."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from support.models import ModelServer
from support.web import AGENT, Demo

from rotulus.backup import maintenance
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.errors import Conflict, Refused
from rotulus.core.values.time import parse_instant
from rotulus.facts import browse, decisions
from rotulus.facts import service as facts
from rotulus.people import playground
from rotulus.project.context import diff, publish


@pytest.fixture
def demo(tmp_path, database):
    (tmp_path / "linkbox").mkdir()
    with Engine.open() as engine:
        yield Demo(SimpleNamespace(engine=engine), tmp_path / "linkbox")


@pytest.mark.both_stores
def test_every_decision_is_undone_through_the_ledger(demo):
    engine, project = demo.server.engine, demo.project
    one, other = demo.suggest("Redirects answer with 308.", "A redirect has the status 308.")
    tool, side, _ = (demo.say(text, AGENT) for text in ("We use Redis.", "Always use npm.", "Never use npm."))

    def known():
        return facts.list_facts(*demo.at, every_state=True, limit=100)[0]

    before = known()
    made = [(name, one, "") for name in ("accept", "reject", "pin")] + [("accept", side, ""), ("both", side, "")]
    made += [("edit", one, "Never answer with 301."), ("edit", tool, "We use Memcached."), ("merge", one, other)]
    for decision, fact, detail in made:
        _, receipt = decisions.decide(engine, OWNER, project, decision, [fact], detail)
        assert known() != before
        decisions.undo(engine, OWNER, project, receipt)
        assert known() == before, decision
    assert "a person rejected it" in [change.reason for change in demo.fact(one).history]
    assert maintenance.verify(engine, OWNER).ok


def test_only_ones_own_last_word_is_undone(demo):
    engine, project, [fact] = demo.server.engine, demo.project, demo.suggest("Redirects answer with 308.")
    _, receipt = decisions.decide(engine, OWNER, project, "accept", [fact])
    with pytest.raises(Refused):
        decisions.undo(engine, AGENT, project, receipt)
    with pytest.raises(Conflict):
        decisions.undo(engine, AGENT._replace(person=True), project, receipt)
    decisions.decide(engine, OWNER, project, "reject", [fact])
    with pytest.raises(Conflict):
        decisions.undo(engine, OWNER, project, receipt)
    assert demo.fact(fact).state == "rejected"


@pytest.mark.both_stores
def test_the_shortlist_gives_the_block_and_the_diff_that_all_facts_do(tmp_path, database, monkeypatch):
    with Engine.open() as engine:
        demo = Demo(SimpleNamespace(engine=engine), tmp_path / "linkbox").learn()

        def read():
            return publish.text(*demo.at), diff.between(engine, OWNER, demo.project, diff.AfterRun(1), diff.AfterRun(3))

        whole = read()
        monkeypatch.setattr(publish, "FACTS_WEIGHED_MAX", 0)
        assert read() == whole and "PostgreSQL replaced SQLite" in whole[0]
        then = parse_instant("2026-03-10")
        listed = browse.list_records(*demo.at, browse.Wanted(kind="fact", as_of=then), 100)
        held, _ = facts.list_facts(*demo.at, every_state=True, as_of=then, limit=100)
        assert {row.id for row in listed} == {fact.id for fact in held} != set()


def test_a_chat_ends_at_its_limits(demo, monkeypatch):
    call, tools = json.dumps({"tool": "look"}), playground.Tools([], lambda name, arguments: "nothing")

    def using(tokens):
        return json.dumps(
            {"choices": [{"message": {"content": call}}], "usage": {"completion_tokens": tokens}}
        ).encode()

    with closing(ModelServer()) as model:
        for name, value in (("provider", "ollama"), ("model", "any"), ("base-url", model.url)):
            demo.server.engine.settings.set(name, value)
        model.replies = [using(1)] * 8 + [using(1024)] * 2
        assert playground.chat(*demo.at, [("user", "Hi")], tools=tools).stopped == "8 steps"
        assert playground.chat(*demo.at, [("user", "Hi")], tools=tools).stopped == "2,048 output tokens"
        assert [asked.body["max_tokens"] for asked in model.requests[7:]] == [2041, 2048, 1024]
        assert "response_format" not in model.requests[0].body
        monkeypatch.setattr(playground, "SECONDS_MAX", 0)
        assert playground.chat(*demo.at, [("user", "Hi")], tools=tools).stopped == "0 seconds"
