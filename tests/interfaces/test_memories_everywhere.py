import asyncio
import json
from datetime import UTC, datetime

import pytest
from support.servers import Served

from rotulus import AsyncMemory, Memory, RotulusError, Turn


@pytest.fixture(params=["embedded", "server"])
def ana(request):
    if request.param == "embedded":
        with Memory.open(workspace="ana") as memory:
            yield memory
    else:
        with (
            Served() as server,
            Memory.connect(server.url, server.key("app", ("ana", "bo")), workspace="ana") as memory,
        ):
            yield memory


def test_memories_from_first_word_to_last(ana):
    ana.add_conversation("c", [Turn(id="1", speaker="user", text="I live in Lisbon and I have asthma.")])
    trip = ana.add_memory("User is away.", expires=datetime(2999, 1, 1, tzinfo=UTC), metadata={"app": "trips"})
    home = ana.update_memory(ana.memories(source="c")[0].id, "User lives in Porto.")
    assert ana.memory(home.id).version == 2 and [one.relation for one in ana.related_memories(home.id)] == ["updates"]
    assert "health" in ana.buckets({"health": "Medical matters"})
    profile = asyncio.run(AsyncMemory(ana).profile(buckets=["health"]))
    assert [line.text for line in (profile.static[0], *profile.buckets["health"])] == [home.text, "User has asthma."]
    assert [line.id for line in ana.profile(metadata={"app": "trips"}).dynamic] == [trip.id]

    bo = ana.in_workspace("bo")
    assert (bo.memories(), bo.profile().static, list(bo.buckets())) == ([], [], ["preferences"])
    with pytest.raises(RotulusError, match="no memory"):
        bo.memory(home.id)

    assert len(ana.forget_memories(text="User has asthma.")) == 1 and not ana.search("asthma", all=True)
    assert len(ana.memories()) == 2 and len(ana.memories(all=True)) == 3 and "Porto" not in ana.context()


def test_a_corrected_turn_takes_its_memories_with_it(memory):
    for text in ("I like tea. I play chess.", "I like tea. I play golf."):
        memory.add_conversation("c", [Turn(id="1", speaker="Ana", text=text)])
    assert [one.text for one in memory.memories(all=True)] == ["Ana likes tea.", "Ana plays golf."]
    assert len(memory.facts()) == 2


def test_a_manual_says_nothing_about_a_person(memory):
    memory.add_document("The user enters a password. The user opens the menu. Works for every browser. " * 20)
    assert memory.memories() == []


def test_the_commands(cli):
    def run(*arguments):
        return cli.run(*arguments, "--workspace", "ana")

    first = json.loads(run("memories", "add", "User lives in Lisbon.", "--json").stdout)
    assert "version 2" in run("memories", "update", first["id"][:8], "User lives in Porto.").stdout
    assert "child (updates)" in run("memories", "show", first["id"]).stdout
    assert "replaced" in run("memories", "list", "--all").stdout
    run("memories", "bucket", "places", "Home and travel")
    assert run("profile").stdout.count("User lives in Porto.") == 2
