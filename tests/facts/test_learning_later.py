"""`add_conversation` returns once the turns are stored, and the caller's next call finds what they teach."""

import subprocess
import sys
import time

import pytest
from support.rotulus import files_holding

from rotulus import Memory, Turn
from rotulus.core.engine import OWNER, Engine
from rotulus.core.jobs import runner
from rotulus.people import conversations

SAID = ["I live in Lisbon.", "We use PostgreSQL for the orders.", "My sister is Inês.", "She works at a bakery."]
WRITER = """
import os, sys
from rotulus import Memory, Turn
Memory.open(workspace="support").add_conversation("c", [Turn(id="1", speaker="user", text="I live in Lisbon.")])
"""


def turns(*texts, start=0):
    return [Turn(id=str(number), speaker="user", text=text) for number, text in enumerate(texts, start)]


def believed(memory):
    return sorted(fact.text for fact in memory.facts())


def test_it_learns_what_learning_at_once_does(memory):
    memory.add_conversation("c", turns(*SAID))
    other = memory.in_workspace("at once")
    conversations.add(other._target.engine, OWNER, other._target.workspace, "c", turns(*SAID), "workspace")
    assert len(believed(memory)) >= 3
    assert believed(memory) == believed(other)
    assert runner.list_jobs(memory._target.engine, OWNER) == []


def test_a_turn_corrected_before_it_is_read_teaches_only_its_new_words(memory):
    memory.add_conversation("c", turns("I live in Lisbon."))
    memory.add_conversation("c", turns("I live in Porto."))
    assert [one.text for one in memory.memories(all=True)] == ["User lives in Porto."]


def test_another_reader_sees_it_with_no_further_call(memory, store_folder):
    with Memory.open(store_folder, workspace="support") as reader:
        memory.add_conversation("c", turns(SAID[0]))
        deadline = time.monotonic() + 60
        while not reader.memories() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert [one.text for one in reader.memories()] == ["User lives in Lisbon."]


@pytest.mark.parametrize(("ending", "left"), [("", 0), ("os._exit(0)", 1)])
def test_a_writer_that_ends_without_closing_loses_nothing(store_folder, ending, left):
    subprocess.run([sys.executable, "-c", WRITER + ending], check=True)
    with Engine.open(store_folder) as engine:
        assert len(runner.list_jobs(engine, OWNER)) == left
    with Memory.open(store_folder, workspace="support") as memory:
        assert [one.text for one in memory.memories()] == ["User lives in Lisbon."]


@pytest.fixture
def unattended(memory):
    """Its thread never gets to learn."""
    memory._target = memory._here = memory._target._replace(embed_soon=lambda *_: None)
    return memory


def test_a_forgotten_turn_that_is_sent_again_costs_no_other_its_lesson(unattended):
    unattended.add_conversation("c", turns("I like quokkas."))
    unattended.forget(unattended.search("quokkas", kinds=["turn"])[0].id)
    assert unattended.add_conversation("c", turns(SAID[0], start=1)) == 1
    assert unattended.add_conversation("c", turns("I like quokkas.")) == 0
    assert believed(unattended) == ["User lives in Lisbon."]


@pytest.mark.both_stores
def test_the_writer_reads_what_another_worker_has_claimed_and_it_is_learned_once(unattended):
    engine, workspace = unattended._target.engine, unattended._target.workspace
    unattended.add_conversation("c", turns(SAID[0]))
    claimed = engine.gate.jobs(OWNER).claim((runner.TURNS,), workspace, 10**9, runner.ATTEMPTS_MAX)
    assert believed(unattended) == ["User lives in Lisbon."]
    assert runner.list_jobs(engine, OWNER) == []
    unattended.add_conversation("c", turns("I like tea.", start=1))  # its job may get the same number
    conversations.learn(engine, OWNER, claimed)
    engine.gate.jobs(OWNER).finish(claimed)
    assert believed(unattended) == ["User likes tea.", "User lives in Lisbon."]


def test_a_job_that_failed_is_tried_again_by_a_later_call(unattended, monkeypatch):
    monkeypatch.setattr(runner, "RETRY_SECONDS", (1, 1, 1))
    unattended.add_conversation("c", turns(SAID[0]))
    with monkeypatch.context() as broken:
        broken.setattr(conversations.turns, "learn", lambda *_, **__: 1 / 0)
        assert believed(unattended) == []
    time.sleep(1.1)
    assert believed(unattended) == ["User lives in Lisbon."]


def test_an_export_by_another_process_has_what_waits_to_be_learned(unattended, cli, tmp_path):
    unattended.add_conversation("c", turns(SAID[0]))
    cli.run("export", tmp_path / "all.jsonl", "--personal", "--workspace", "support")
    assert "User lives in Lisbon." in (tmp_path / "all.jsonl").read_text()


def test_forgetting_a_turn_in_another_process_leaves_nothing_to_learn_from_it(unattended, cli, store_folder):
    unattended.add_conversation("c", turns("I live in Quokkaburg."))
    [turn] = cli.json("search", "Quokkaburg", "--kind", "turn", "--workspace", "support")
    assert len(cli.json("forget", turn["id"], "--yes", "--workspace", "support")["facts"]) == 1
    assert believed(unattended) == [] and files_holding("quokkaburg", store_folder) == []
