"""Two real servers that replicate from each other."""

import pytest
from support.machines import Machine
from support.servers import Served, eventually

from rotulus.core.engine import OWNER
from rotulus.core.values.records import Filter, RecordKind
from rotulus.sync import peers

RULE = "Never edit the ledger tables by hand, because the importer overwrites them."


class Node(Machine):
    def run(self, *words, code=0):
        return super().run(*words, *(() if words[0] == "config" else ("--workspace", "shop")), code=code)

    def entry(self, kind, space, *options):
        self.run("entry", "write", kind, "text", "--space", space, *options)

    def kinds(self):
        return sorted(
            item["kind"] for item in self.entries() if item["form"] == "entry" and item["kind"] != "crisis-seed"
        )

    def entries(self):
        gate = self.server.engine.gate
        with gate.read(OWNER, gate.workspace(OWNER, "shop", create=False)) as reading:
            return [record.entry._asdict() for record in reading.records.all(Filter(kinds=(RecordKind.ENTRY,)))]


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    monkeypatch.setattr(peers, "EVERY_SECONDS", 0)
    north, south = Node(tmp_path, "north"), Node(tmp_path, "south")
    with Served(home=north.store) as north.server, Served(home=south.store) as south.server:
        for node in (north, south):
            node.key = node.server.key("peer", roles=["peer"], read_only=True)
        yield north, south


def test_community_and_public_replicate_both_ways_and_nothing_else_does(nodes):
    north, south = nodes
    for space in ("personal", "community", "public"):
        north.entry(space, space)
    north.entry("crisis", "crisis", "--tier", "community")
    north.page("Pay", "The Emu band.", "--visibility", "role:peer")
    south.run("remember", RULE)
    for one, other in (nodes, nodes[::-1]):
        one.run("sync", "peer", "add", other.server.url, "--key", other.key)
    assert (south.kinds(), north.believed(), south.json("search", "Emu")) == (["community", "public"], [RULE], [])
    north.run("reject", north.fact("ledger")["id"])
    eventually(lambda: south.states() == {RULE: "rejected"})
    told = eventually(lambda: [item["body"] for item in south.entries() if item["kind"] == peers.SUCCEEDED][1:])
    assert told[0] == {"peer": north.server.url, "events": 1, "refused": 0}

    north.run("config", "set", "spaces.crisis.replication", "on")
    eventually(lambda: any(item["body"].get("refused") for item in south.entries()))
    assert "crisis" not in south.kinds()
    south.run("config", "set", "spaces.crisis.replication", "on")
    eventually(lambda: "crisis" in south.kinds())


def test_a_peer_s_plain_entry_does_not_enter_a_sealed_space(nodes):
    north, south = nodes
    north.run("config", "set", "spaces.community.encryption", "optional")
    north.entry("note", "community", "--plain")
    assert "sealed envelopes" in south.run("sync", "peer", "add", north.server.url, "--key", north.key, code=1).stderr
    assert south.kinds() == []


def test_a_key_that_is_no_peer_s_gets_no_entries(nodes):
    north, south = nodes
    north.entry("note", "public")
    south.run("sync", "peer", "add", north.server.url, "--key", north.server.key("bo"))
    assert south.kinds() == []


def test_a_failure_is_a_fact_once_and_a_removed_peer_leaves_what_it_sent(nodes):
    north, south = nodes
    north.run("remember", RULE)
    south.run("sync", "peer", "add", north.server.url, "--key", "rtk_wrong", code=1)
    assert south.json("sync", "peer", "list") == []
    south.run("sync", "peer", "add", north.server.url, "--key", north.key)
    Machine.run(north, "token", "revoke", north.key.split("_")[1])
    [failure] = eventually(lambda: [item["body"] for item in south.entries() if item["kind"] == peers.FAILED])
    assert failure["code"] == "unauthenticated" and south.json("sync", "peer", "list")[0]["error"]
    south.run("sync", "peer", "remove", north.server.url)
    assert south.json("sync", "peer", "list") == [] and south.believed() == [RULE]
