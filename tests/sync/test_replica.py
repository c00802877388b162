"""A replica of a real server: offline, under a lease, and with a key that may not do everything."""

import shutil
import time
from unittest import mock

import pytest
from support.locks import locked
from support.machines import Machine, bare_remote
from support.rotulus import files_holding
from support.servers import Served, eventually
from support.transcripts import ClaudeTranscript

from rotulus.core import workspaces
from rotulus.core.engine import OWNER, Engine
from rotulus.core.jobs import runner, worker
from rotulus.core.server_client import Server
from rotulus.core.values.errors import Unreachable
from rotulus.core.values.time import DAY
from rotulus.facts import service as facts
from rotulus.interfaces.api import credentials
from rotulus.interfaces.api.target import Local
from rotulus.sync import exchange
from rotulus.sync import server as served
from rotulus.sync.follower import Follower

RULE = "Never edit the ledger tables by hand, because the importer overwrites them."
pytestmark = pytest.mark.usefixtures("no_worker")


@pytest.fixture
def no_worker(monkeypatch):
    monkeypatch.setattr(worker, "start", lambda engine: None)


@pytest.fixture
def server(database, tmp_path):
    with Served(home=tmp_path / "server", works=False) as served:
        yield served


@pytest.fixture
def root(server):
    return server.key("root", (), operator=True)


@pytest.fixture
def ana(server, tmp_path):
    machine = Machine(tmp_path, "ana")
    machine.key = server.key("ana", roles=["ops"])
    return machine.connect(server.url, machine.key)


def on_server(server, root, **query):
    return {
        fact["text"]: fact["state"]
        for fact in server.call(root, "GET", "facts", workspace="shop", all=True, **query)["items"]
    }


def state(server, root, text, **options):
    return server.call(root, "POST", "facts", {"text": text, **options}, workspace="shop")["id"]


def later(days):
    return mock.patch("time.time_ns", lambda now=time.time_ns: now() + days * DAY * 1000)


@pytest.fixture
def away(ana):
    """Makes the server unreachable under the same name, and back."""

    def refused(self, *_):
        raise Unreachable(f"{self.url} does not answer.")

    return lambda: mock.patch.object(Server, "_exchange", refused)


def test_it_answers_offline_and_its_writes_wait_with_backoff(server, root, ana, away, caplog):
    state(server, root, RULE)
    assert ana.believed() == [RULE]
    with away():
        assert ana.json("search", "ledger")[0]["text"] == RULE and "does not answer" in caplog.text
        ana.run("remember", "CI is Buildkite")
        waits = []
        for _ in range(3):
            ana.run("sync", code=1)
            waits.append(ana.json("sync", "status")["retry_at"])
    status = ana.json("sync", "status")
    assert [one["text"] for one in status["pending"]] == ["CI is Buildkite"] and waits == sorted(set(waits))
    assert "CI is Buildkite" not in on_server(server, root)
    with later(1), Engine.open(ana.store, database="") as engine:
        assert runner.work(engine, OWNER, kinds=["sync"]) == 1
    assert "CI is Buildkite" in on_server(server, root) and ana.json("sync", "status")["pending"] == []


def test_recall_closes_when_the_lease_lapses_and_says_why(server, root, ana, away, caplog):
    state(server, root, RULE)
    ana.run("remember", "CI is Buildkite")
    with away(), later(4):
        assert (ana.believed(), ana.json("search", "ledger")) == (["CI is Buildkite"], [])
        assert RULE not in ana.run("context").stdout and "lease ended" in caplog.text
        assert "lease ended" in ana.run("sync", "status").stdout
        assert "lease ended" in ana.run("doctor", code=1).stdout
        assert ana.json("export", ana.store / "all.jsonl")["sent"] == 1
    with later(4):
        ana.run("sync")
        assert RULE in ana.believed()


@pytest.mark.both_stores
def test_it_holds_what_its_key_may_see_and_drops_the_rest(server, root, ana, caplog):
    for text, visibility in (
        ("The Wombat is ours.", "workspace"),
        ("The Quokka is for ops.", "role:ops"),
        ("The Emu is for pay.", "role:hr"),
    ):
        state(server, root, text, visibility=visibility)
    server.call(
        root,
        "POST",
        "turns",
        {"conversation": "c", "turns": [{"id": "1", "speaker": "user", "text": "A Dingo."}]},
        workspace="shop",
    )
    ana.run("remember", "CI is Buildkite")
    assert len(ana.believed()) == 3 and files_holding("emu is", ana.store) == files_holding("dingo", ana.store) == []
    ana.connect(server.url, key := server.key("ana"))
    assert len(ana.believed()) == 2 and files_holding("quokka", ana.store) == []
    credentials.revoke_key(Local(server.engine, OWNER, None, None), key.split("_")[1])
    assert ana.believed() == ["CI is Buildkite"] and "turns this replica away" in caplog.text
    assert files_holding("wombat", ana.store) == []
    ana.run("verify")


@pytest.mark.both_stores
def test_the_server_authorises_each_event_and_the_refused_are_dead_letters(server, root, ana):
    fact = state(server, root, RULE)
    ana.run("sync")
    ana.page("Pay", "The Emu band.", "--visibility", "role:hr")
    ana.page("Runbook", "Restart it.")
    ana.run("forget", fact, "--yes")
    dead = ana.json("sync", "status")["dead"]
    assert sorted(one["change"] for one in dead) == ["forgotten", "new"] and "approval" in str(dead)
    assert (
        RULE in on_server(server, root)
        and server.call(ana.key, "GET", "wiki/page", path="Runbook")["page"]["updated_by"] == "ana"
    )
    refusals = server.call(root, "GET", "audit", refused=True)["items"]
    assert {(one["actor"], one["action"]) for one in refusals} == {("ana", "push_events")}

    ana.connect(server.url, server.key("ana", roles=["approver"]))
    assert ana.said("sync", "retry", code=1)["sent"] == 1 and on_server(server, root) == {}
    assert ana.json("sync", "discard") == {"discarded": 1}
    assert ana.json("sync", "status")["dead"] == files_holding("emu band", ana.store) == []


def test_discarding_a_refused_decision_gives_the_server_s_word_back(server, root, ana):
    ids = [state(server, root, text) for text in (RULE, "CI is Buildkite")]
    ana.connect(server.url, server.key("ana", agent=True)).run("sync")
    ana.run("reject", ids[0])
    ana.run("forget", ids[1], "--yes")
    assert [("Only a person" in one["reason"]) for one in ana.json("sync", "status")["dead"]] == [True, True]
    ana.run("sync", "discard")
    assert ana.states() == on_server(server, root) == {RULE: "active", "CI is Buildkite": "active"}


def test_an_event_that_the_server_fails_on_ends_as_a_dead_letter(server, root, ana, away, monkeypatch):
    with away():
        for text in (RULE, "The Quokka is poison.", "CI is Buildkite"):
            ana.run("remember", text)
    push = served.push
    monkeypatch.setattr(served, "push", lambda *given: 1 / 0 if "Quokka" in str(given[-1]) else push(*given))
    for _ in range(5):
        ana.run("sync", code=1)
    assert set(on_server(server, root)) == {RULE, "CI is Buildkite"}
    assert [one["text"] for one in ana.json("sync", "status")["dead"]] == ["The Quokka is poison."]


def test_clones_in_folders_of_any_name_are_one_workspace(server, tmp_path):
    remote, key = bare_remote(tmp_path), server.key("ana", ["remote"])
    machines = [Machine(tmp_path, name, remote.path) for name in ("bo", "cy")]
    for machine in machines:
        machine.variables |= {"ROTULUS_URL": server.url, "ROTULUS_KEY": key}
        machine.run("remember", f"Shelf {machine.name} is full.")
    assert [len(machine.believed()) for machine in machines] == [2, 2]


def test_a_read_only_key_keeps_its_changes_in_the_outbox(server, root, ana):
    state(server, root, RULE)
    ana.connect(server.url, server.key("ana", read_only=True)).run("remember", "CI is Buildkite")
    assert "may only read" in ana.run("sync").stdout and len(ana.believed()) == 2
    assert len(ana.json("sync", "status")["pending"]) == 1 == len(on_server(server, root))


def test_a_pull_is_one_snapshot_and_then_increments(server, root, monkeypatch):
    monkeypatch.setattr(exchange, "BATCH_EVENTS_MAX", 2)
    for number in range(3):
        state(server, root, f"Shelf {number} is full.")

    def pull(page):
        asked = {"after": page["next"], "until": page["until"] if page["more"] else "", "access": page["access"]}
        return server.call(root, "POST", "sync/pull", asked, workspace="shop")

    first = pull({"next": "", "more": False, "access": ""})
    state(server, root, RULE)
    server.call(root, "GET", "sync/news", workspace="shop")
    pages = [first, second := pull(first), third := pull(second), pull(third)]
    assert [(len(page["events"]), page["more"]) for page in pages] == [(2, True), (1, False), (1, False), (0, False)]


def test_changes_are_pushed_both_ways_as_they_happen(server, root, ana):
    ana.run("sync")
    with Engine.open(ana.store, database="") as engine:
        project = workspaces.in_folder(engine, OWNER, ana.folder, create=False)

        def held():
            with engine.gate.read(OWNER, project.workspace) as reading:
                return reading.shared.last()

        with mock.patch("rotulus.sync.replica.WAIT_SECONDS", 1), Follower(engine, project):
            time.sleep(0.5)
            state(server, root, RULE)
            eventually(held, 10)
            facts.remember(engine, OWNER, project, "CI is Buildkite")
            eventually(lambda: "CI is Buildkite" in on_server(server, root), 10)


def test_a_person_carries_their_own_records_between_their_machines(server, root, ana, tmp_path):
    laptop, bo = (
        Machine(tmp_path, "laptop").connect(server.url, ana.key),
        Machine(tmp_path, "bo").connect(server.url, server.key("bo")),
    )
    ana.run("remember", "--personal", "I like Bilby jokes.")
    assert on_server(server, root) == {}
    for machine in (ana, laptop, bo):
        machine.run("sync", "--personal")
    assert (laptop.fact("Bilby")["visibility"], bo.believed()) == ("private:owner", [])
    assert server.call(ana.key, "GET", "facts")["items"][0]["visibility"] == "private:ana"
    laptop.run("forget", laptop.fact("Bilby")["id"], "--yes")
    for machine in (laptop, ana):
        machine.run("sync", "--personal")
    assert files_holding("bilby", ana.store, laptop.store, tmp_path / "server") == []


def test_a_server_that_was_restored_gets_back_what_it_had_acknowledged(server, root, ana, tmp_path):
    ana.run("remember", RULE)
    shutil.copytree(tmp_path / "server", tmp_path / "copy")
    ana.run("remember", "CI is Buildkite")
    ana.run("sync")
    with Served(home=tmp_path / "copy") as restored:
        there, exchange_with = Server(restored.url, ana.key, "shop"), Server._exchange
        with mock.patch.object(Server, "_exchange", lambda self, *asked: exchange_with(there, *asked)):
            ana.run("sync")
        assert set(on_server(restored, root)) == {RULE, "CI is Buildkite"}


def test_a_restored_server_gets_back_from_a_replica_what_others_wrote(server, root, ana, tmp_path):
    ana.run("remember", RULE)
    shutil.copytree(tmp_path / "server", tmp_path / "copy")
    state(server, root, "CI is Buildkite")
    ana.run("sync")
    with Served(home=tmp_path / "copy") as restored:
        there, exchange_with = Server(restored.url, ana.key, "shop"), Server._exchange
        with mock.patch.object(Server, "_exchange", lambda self, *asked: exchange_with(there, *asked)):
            ana.run("sync")
            assert ana.json("sync")["sent"] == 0
        assert set(on_server(restored, root)) == set(ana.believed()) == {RULE, "CI is Buildkite"}


def test_a_replica_answers_while_its_store_is_locked(server, ana):
    ana.run("remember", RULE)
    with locked(ana.store):
        assert ana.believed() == [RULE]


def test_a_deleted_workspace_is_not_filled_again_and_leaving_drops_the_copy(server, root, ana, tmp_path):
    state(server, root, "The Wombat is ours.")
    bo = Machine(tmp_path, "bo").connect(server.url, server.key("bo"))
    for machine in (ana, bo):
        machine.run("remember", RULE)
    bo.run("config", "unset", "server.url", "--project", ".")
    bo.run("sync", code=1)
    server.call(root, "DELETE", "workspaces", workspace="shop")
    for _ in range(2):
        ana.run("sync", code=1)
    assert server.call(root, "GET", "workspaces")["items"] == []
    assert ana.believed() == bo.believed() == [RULE] and files_holding("wombat", ana.store, bo.store) == []


def test_a_held_fact_reaches_the_server_only_once_accepted(server, ana, home, tmp_path):
    ClaudeTranscript.in_home(home, ana.folder).human("Never send invoices to Ingrid.")
    for words in (["crystallize"], ["sync"]):
        ana.run(*words)
    bo = Machine(tmp_path, "bo").connect(server.url, ana.key)
    bo.run("sync")
    assert bo.states() == {}
    ana.run("review", "--accept", ana.fact("Ingrid")["id"])
    for machine in (ana, bo):
        machine.run("sync")
    assert bo.believed() == ["Never send invoices to Ingrid."]
