"""Python, MCP, the command line and hooks, against a server that has a store of its own."""

import asyncio
import inspect
import json
import os
import subprocess
import sys
from datetime import UTC, datetime
from http.client import HTTPConnection

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from support.repos import Repo
from support.rotulus import Cli, files_holding
from support.servers import Served, eventually

from rotulus import AsyncMemory, Memory, RotulusError, Turn

RULE = "Never edit the ledger tables by hand, because the importer overwrites them."


@pytest.fixture
def server(database, tmp_path, monkeypatch):
    served = Served(home=tmp_path / "server")
    monkeypatch.delenv("ROTULUS_DATABASE_URL", raising=False)
    with served:
        yield served


@pytest.fixture
def connected(server, ana, cli):
    cli.run("config", "set", "server.url", server.url, "--project", ".")
    cli.run("config", "set", "server.key", ana, "--project", ".")
    return cli


def tour(memory):
    old = memory.remember("CI is Jenkins", metadata={"team": ["blue"]})
    new = memory.remember("CI is now Buildkite")
    said = Turn(id="t1", speaker="Ana", text="I moved to Porto.", at=datetime(2026, 5, 8, 1, 2, 3, 4, tzinfo=UTC))
    told = [memory.add_conversation("call/7", iter([said])), memory.settle(), memory.why(old.id).successor == new.id]
    told += [(h.text, h.at, h.score, h.reasons) for h in memory.search("Where did Ana move?", explain=True)]
    told += [(f.text, f.state, f.metadata, type(f.evidence)) for f in memory.facts(all=True)]
    told += [[f.text for f in memory.facts(known_at=old.recorded_at)], memory.context(), memory.reject(new.id).state]
    memory.forget(old.id)
    for fault in (lambda: memory.why(old.id), lambda: memory.why("../me"), lambda: memory.remember("x" * 301)):
        with pytest.raises(RotulusError) as error:
            fault()
        told.append(error.value.code)
    return told


def test_a_connected_memory_answers_as_an_open_one_does(server, ana, tmp_path):
    with Memory.connect(server.url, ana) as remote, Memory.open(tmp_path / "own", workspace="shop") as local:
        assert tour(remote) == tour(local)


def test_the_async_memory_has_every_method(server, ana):
    public = {name for name, member in vars(Memory).items() if inspect.isfunction(member) and name[0] != "_"}
    assert all(inspect.iscoroutinefunction(getattr(AsyncMemory, name)) for name in public)

    async def use():
        async with AsyncMemory(Memory.connect(server.url, ana)) as memory:
            await asyncio.gather(*(memory.remember(f"Shelf {n} is full.") for n in range(8)))
            return await memory.facts()

    assert len(asyncio.run(use())) == 8


@pytest.mark.only_on("sqlite")
def test_connecting_names_what_is_wrong(server, ana):
    for url, key, workspace, code in (
        (server.url, "nonsense", None, "unauthenticated"),
        (server.url, ana, "yard", "not_found"),
        (server.url, server.key("bo", ["a", "b"]), None, "invalid_input"),
        ("localhost:7823", ana, None, "invalid_input"),
    ):
        with pytest.raises(RotulusError) as error:
            Memory.connect(url, key, workspace=workspace)
        assert error.value.code == code


def test_the_sdk_s_client_uses_the_tools_over_http(server, ana):
    async def talk():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {ana}"}) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == {"get_context", "query_knowledge", "remember", "flag_wrong", "recap", "why"}
            await client.call_tool("remember", {"text": RULE})
            return (await client.call_tool("query_knowledge", {"question": "ledger tables"})).content[0].text

    assert RULE in asyncio.run(talk())
    assert server.call(ana, "GET", "facts")["items"][0]["evidence"][0]["voice"] == "agent"


@pytest.mark.only_on("sqlite")
def test_the_stdio_tools_use_the_project_s_server(server, ana, connected):
    async def talk():
        command = ["-m", "rotulus", "mcp"]
        program = StdioServerParameters(
            command=sys.executable, args=command, cwd=connected.folder, env=dict(os.environ)
        )
        async with Client(program) as client:
            await client.call_tool("remember", {"text": RULE})

    asyncio.run(talk())
    assert [fact["text"] for fact in server.call(ana, "GET", "facts")["items"]] == [RULE]


def test_what_one_clone_learns_reaches_another_and_its_turns_stay_home(server, connected, repo, transcript, tmp_path):
    code = {"Makefile": "test:\n\tpytest\n", "scripts/seed.sh": "true\n"}
    repo.commit("Start", code)
    talk = transcript().human(f"Look at the Quokka invoice. {RULE}")
    talk.human("Always run scripts/seed.sh first, because the tests need its rows.")
    assert RULE in connected.run("crystallize", "--dry-run").stdout and connected.believed() == []
    connected.run("crystallize")
    assert RULE in connected.block() and "seed.sh" in connected.block()
    assert connected.json("search", "Quokka") and not files_holding("quokka", tmp_path / "server")
    theirs = Repo.create(tmp_path / "theirs")
    theirs.commit("Copy the shop", code)  # a clone takes its stack and commands from its own code
    other = Cli(theirs.path)
    for name, value in (("url", server.url), ("key", server.key("bo")), ("workspace", "shop")):
        other.run("config", "set", f"server.{name}", value, "--project", ".")
    other.run("crystallize")
    assert other.block() == connected.block()

    repo.commit("Drop the seed", {"scripts/seed.sh": None})
    other.run("reject", other.fact("ledger tables")["id"])
    talk.on("2025-08-01").human(RULE)
    connected.run("crystallize")
    assert (connected.fact("seed.sh")["state"], connected.fact("ledger tables")["state"]) == ("stale", "rejected")
    assert "seed.sh" not in connected.block() and RULE not in connected.block() + other.block()


def test_forgetting_reaches_the_server_and_this_machine(connected, transcript, store_folder, tmp_path):
    transcript().human("Never mention Quokkaburg in commit messages, because it is a secret.")
    connected.run("crystallize")
    connected.run("forget", connected.fact("Quokkaburg")["id"], "--yes")
    assert files_holding("quokka", store_folder, tmp_path / "server", connected.folder) == []


def test_the_commands_work_by_variables_alone(server, operator, cli, monkeypatch, store_folder):
    monkeypatch.setenv("ROTULUS_URL", server.url)
    monkeypatch.setenv("ROTULUS_KEY", operator)
    fact = cli.json("remember", RULE, "--workspace", "yard")["id"]
    assert files_holding("importer", store_folder) == []
    for words in (["facts"], ["search", "ledger"], ["why", fact], ["context"], ["review", "--pin", fact], ["diff"]):
        assert RULE in cli.run(*words, "--workspace", "yard").stdout, words
    assert cli.json("stats", "--workspace", "yard")["believed"] == 1 and cli.json("verify")["ok"]
    assert server.call(cli.json("token", "create", "--actor", "bo", "--workspace", "yard")["key"], "GET", "facts")
    assert cli.json("audit", "--limit", "1")[0]["action"] == "key.created"


def test_a_project_with_another_name_on_the_server_is_told_the_setting(server, cli, repo, monkeypatch):
    repo.commit("Start", {"Makefile": "test:\n\tpytest\n"})
    monkeypatch.setenv("ROTULUS_URL", server.url)
    monkeypatch.setenv("ROTULUS_KEY", server.key("ana", ["yard"]))
    assert "server.workspace NAME" in cli.run("sync", code=1).stderr
    cli.run("config", "set", "server.workspace", "yard", "--project", ".")
    cli.run("crystallize")
    assert "make test" in cli.block()


def hook(cli, event, **fields):
    payload = json.dumps({"hook_event_name": event, "session_id": event, "cwd": str(cli.folder), **fields})
    command = [sys.executable, "-m", "rotulus", "hook", "run", "--agent", "claude-code"]
    return subprocess.run(command, input=payload, capture_output=True, text=True, check=True).stdout


@pytest.mark.only_on("sqlite")
def test_hooks_read_from_the_server_and_send_to_it(server, ana, connected, transcript):
    connected.run("crystallize")
    server.call(server.key("bo"), "POST", "facts", {"text": RULE})
    eventually(lambda: RULE in hook(connected, "SessionStart", source="startup"))
    assert RULE in hook(connected, "UserPromptSubmit", prompt="May I edit the ledger tables by hand?")
    talk = transcript().human("Always keep prices in cents, because floats lose money.")
    hook(connected, "Stop", transcript_path=str(talk.path))
    eventually(lambda: server.call(ana, "POST", "search", {"query": "prices in cents"}), 60)


@pytest.mark.only_on("sqlite")
def test_what_a_stopped_server_missed_is_sent_later(server, ana, connected, transcript):
    with Served() as stopped:
        pass
    connected.run("config", "set", "server.url", stopped.url, "--project", ".")
    transcript().human(RULE)
    connected.run("crystallize")
    assert RULE in connected.block() and "does not answer" in connected.run("sync", code=1).stderr
    assert hook(connected, "UserPromptSubmit", prompt="What about invoices?") == ""
    connected.run("config", "set", "server.url", server.url, "--project", ".")
    connected.run("crystallize")
    assert [fact["text"] for fact in server.call(ana, "GET", "facts")["items"]] == [RULE]


def test_a_governed_write_whose_reply_is_lost_is_carried_out_once(server, operator, monkeypatch):
    receive, lost = HTTPConnection.getresponse, []

    def lose_first(connection):
        response = receive(connection)
        if not lost:
            lost.append(response.read())
            raise ConnectionResetError
        return response

    with Memory.connect(server.url, operator, workspace="shop") as memory:
        memory.remember("Refunds need approval.")
        monkeypatch.setattr(HTTPConnection, "getresponse", lose_first)
        memory.govern("write_fact", {"space": "public", "fact_kind": "note"})
        found = memory.govern("query_facts", {"space": "public", "query": {"fact_kind": "note"}})
    assert lost and len(found["facts"]) == 1
