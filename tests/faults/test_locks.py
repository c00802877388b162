"""Reading never waits for writing, and writers that come together all succeed."""

from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import click
import pytest
from support.locks import locked
from support.servers import Served, eventually

from rotulus import Memory, Turn
from rotulus.core.engine import OWNER, Engine
from rotulus.core.jobs import runner
from rotulus.interfaces.api import wire
from rotulus.interfaces.api.table import operations
from rotulus.interfaces.cli.app import app

# Each reading command, with its arguments. A word in capitals stands for a value that the test makes.
READING = {
    **dict.fromkeys(("doctor", "config", "config list", "facts", "recap", "context", "diff", "stats", "check"), ""),
    **dict.fromkeys(("guard list", "document list", "connector list", "connector providers", "memories list"), ""),
    **dict.fromkeys(("profile", "wiki digest", "token list", "grant list", "audit", "space approvals"), ""),
    **dict.fromkeys(("space list", "entry list", "quarantine list", "passport list", "archive archivists"), ""),
    **dict.fromkeys(("archive list", "workspace list", "verify", "sync peer list", "sync devices", "sync status"), ""),
    **dict.fromkeys(("told", "wiki proposals"), ""),
    **dict.fromkeys(("search", "wiki search", "wiki browse"), "quokka"),
    **dict.fromkeys(("wiki load", "wiki versions"), "guide"),
    **dict.fromkeys(("export", "backup", "wiki export"), "PLACE"),
    "why": "FACT",
    "memories show": "MEMORY",
    "document show": "DOCUMENT",
    "entry show": "ENTRY",
    "review": "--list",
    "config get": "embeddings",
    "completion": "bash",
    "archive show": "ARCHIVE",
}
WRITING = (
    "init, crystallize, demo, config set, config unset, remember, guard add, guard remove, reject, forget, adopt,"
    " hook install, hook uninstall, host install, host uninstall, document add, document delete, connector add,"
    " connector change, connector remove, connector sync, memories add, memories bucket, memories update, wiki asset,"
    " wiki curate, wiki import, wiki write, dream, sync, sync discard, sync peer add, sync peer remove, sync retry,"
    " import, token create, token revoke, grant add, grant revoke, space approve, space crisis, space promote,"
    " space sweep, entry cache, entry observe, entry write, quarantine accept, quarantine reject, declassify,"
    " passport delegate, passport install, passport issue, passport revoke, archive accept, archive create,"
    " passport publish, passport template, archive withdraw, connector client, connector sign-in,"
    " archive handoff, archive retrieve, workspace delete, restore, encrypt, rebuild, move"
)
SERVING = "ui, mcp, serve, worker, hook run, host screen"  # other programs talk to these


def commands(command=app, path=()):
    if not isinstance(command, click.Group) or command.invoke_without_command:
        yield " ".join(path)
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, name), (*path, name))


@pytest.fixture
def values(learned, store_folder, tmp_path, monkeypatch, request):
    """A store with a little of everything, records with no vector, turns not yet learned from, and a purge to do."""
    (tmp_path / "note.txt").write_text("The Quokka importer reads invoices.")
    learned.run("wiki", "write", "guide", "# Guide\n\nAbout the Quokka importer.", "--page-type", "hub")
    learned.run("document", "add", tmp_path / "note.txt")
    learned.run("memories", "add", "I live in Lyon.")
    made = {"FACT": learned.fact("Fridays")["id"], "DOCUMENT": tmp_path / "note.txt"}
    made["ARCHIVE"] = learned.json("archive", "create", made["FACT"])["backup_id"]
    made["ENTRY"] = learned.json("entry", "write", "note", '{"text": "Quokka"}')["entry_id"]
    made["MEMORY"] = learned.fact("Lyon")["id"]
    with mock.patch.object(runner, "learn_from_turns"), Memory.open(project=learned.folder) as memory:
        memory.add_conversation("chat", [Turn(id="1", speaker="user", text="I have a cat named Pistache.")])
        doomed = memory.remember("The sky is green.")
        with mock.patch.object(Engine, "purge"), mock.patch("rotulus.core.access.gate.Gate.purge"):
            memory.forget(doomed.id)
    request.getfixturevalue("embeddings")
    for module in ("core.engine", "sync.files", "sync.server", "people.background_learning"):
        monkeypatch.setattr(f"rotulus.{module}.ORDINARY_WRITE_SECONDS", 0.01)
    monkeypatch.setattr("rotulus.core.jobs.launch.start", lambda home: None)
    return made


def test_every_command_is_classed():
    assert sorted(commands()) == sorted([*READING, *WRITING.split(", "), *SERVING.split(", ")])


@pytest.mark.both_stores
def test_every_read_answers_while_another_process_writes(values, cli, store_folder, tmp_path):
    with Served() as server:
        key = server.key("root", workspaces=(), operator=True)
    with locked(store_folder):
        for name, words in READING.items():
            given = values | {"PLACE": tmp_path / name.replace(" ", "-")}
            may_fail = name in ("sync status", "sync devices", "doctor")  # it has no remote, and jobs wait
            cli.run(*name.split(), *(given.get(word, word) for word in words.split()), code=(0, 1) if may_fail else 0)
        assert "Quokka" in (tmp_path / "export").read_text()
        with Memory.open(project=cli.folder) as memory:
            assert memory.search("quokka") and memory.facts() and memory.context() and memory.export()
        with Served() as server:
            for entry in (entry for entry in operations() if not entry.writes):
                record = values["MEMORY" if "memories" in entry.path else "FACT"]
                needed = [name for name, one in wire.parameters(entry).items() if one.default is one.empty]
                asked = {name: "guide" for name in needed if f"{{{name}}}" not in entry.path}
                asked |= {"path": "guide"} if entry.path in ("/wiki/page", "/wiki/versions") else {}
                body, query = (asked, {}) if entry.method == "POST" else (None, asked)
                path = entry.path[1:].format(id=record)
                reply = server.request(key, entry.method, path, body, workspace="shop", **query)
                assert reply.status_code in (200, 404), (path, reply.text)
            tools = server.mcp(key, "tools/list", {}, workspace="shop")["tools"]
            reading = [tool for tool in tools if tool["annotations"].get("readOnlyHint")]
            for tool in reading:
                asked = dict.fromkeys(tool["inputSchema"].get("required", ()), values["FACT"])
                assert server.tool(key, tool["name"], asked, workspace="shop")["content"]
            assert reading


def test_a_refusal_during_a_long_write_is_answered_and_logged_later(memory, store_folder):
    with Served() as server, Engine.open() as other:
        key = server.key(workspaces=("support",))
        with other.gate.write(OWNER, other.gate.workspace(OWNER, "support", create=False)):
            server.call(key, "GET", "facts/0123456789abcdef", status=404)
        root = server.key("root", workspaces=(), operator=True)
        assert eventually(lambda: server.call(root, "GET", "audit", refused=True)["items"])


@pytest.mark.both_stores
def test_eight_writers_that_create_a_store_together_all_succeed(store_folder):
    facts = [f"Service {name} is deployed on weekdays." for name in "ABCDEFGH"]

    def remember(text):
        with Memory.open(store_folder, workspace="shop") as memory:
            return memory.remember(text).id

    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(remember, facts))
    with Memory.open(store_folder, workspace="shop") as memory, Engine.open() as engine:
        assert {fact.id for fact in memory.facts(all=True)} == ids
        assert engine.gate.lost_writes(OWNER) == 0
