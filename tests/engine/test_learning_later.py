"""`add_conversation` returns once the turns are stored, and the caller's next call finds what they teach."""

import subprocess
import sys
import time

import pytest

from rotulus import Memory, Turn
from rotulus.engine import conversations, jobs
from rotulus.engine.core import OWNER, Engine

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
    conversations.add(other._desk.engine, OWNER, other._desk.workspace, "c", turns(*SAID), "workspace")
    assert len(believed(memory)) >= 3
    assert believed(memory) == believed(other)
    assert jobs.listed(memory._desk.engine, OWNER) == []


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
        assert len(jobs.listed(engine, OWNER)) == left
    with Memory.open(store_folder, workspace="support") as memory:
        assert [one.text for one in memory.memories()] == ["User lives in Lisbon."]
