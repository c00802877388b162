"""Every example in the manual is run, or is listed here with the reason why it is not.

A page's `sh`, `console` and `python` blocks are typed in order in the demo's project, after the page's entry in
SCENES has put there what it speaks of. A section with an entry of its own starts again in a new copy of the project.
A block of any other language needs an entry in CHECKS.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
import yaml
from support import agents, files, services
from support.chat_apis import ChatServer
from support.manual import PAGES, ROOT, blocks, text_of
from support.models import ModelServer
from support.reader import Reader, forked_command
from support.servers import Served

from rotulus.core.settings.config import Settings
from rotulus.interfaces.cli import demo_story

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="The examples are written for a POSIX shell.")

FRAMEWORKS = ("agent_framework", "livekit", "pipecat", "agents", "pydantic_ai", "langgraph", "anthropic")
# Blocks that another test runs, by their page and first words.
ELSEWHERE = {
    **{("middleware.md", f"from {name}"): "tests/frameworks/conftest.py" for name in FRAMEWORKS},
    ("supermemory.md", "crawl = "): "tests/supermemory/test_published.py",
    ("learning.md", "from rotulus.plugins"): "tests/extract/test_plugin.py",
    ("hooks.md", "<rotulus-context>\nHistory"): "tests/episodes/test_example.py",
    ("middleware.md", "from openai"): "tests/middleware/test_middleware.py",
}
# Lines that no test can run, by their page and first words. The rest of their block is run.
NOT_RUN = {
    ("README.md", "pipx install ."): "It installs from the network, into the user's own folders",
    ("CONTRIBUTING.md", "scripts/test"): "It is what runs this test",
    ("CONTRIBUTING.md", "scripts/run"): "It builds an environment from the network",
    ("server.md", "docker compose"): "It needs Docker's daemon",
    ("server.md", "export POSTGRES_PASSWORD"): "It is for Docker",
    ("benchmarks.md", "python bench/"): "Each takes minutes, and most need a data set",
}
SCENES, CHECKS = {}, {}


def scene(page, section=""):
    return lambda function: SCENES.setdefault((page, section), function)


def check(page, start):
    return lambda function: CHECKS.setdefault((page, start), function)


def entry(table, page, text):
    return next((value for (name, start), value in table.items() if name == page and text.startswith(start)), None)


def to_run(page):
    for block in blocks(page):
        lines = [line for line in block.text.splitlines(keepends=True) if not entry(NOT_RUN, page, line)]
        if lines and not entry(ELSEWHERE, page, block.text):
            yield block._replace(text="".join(lines))


@cache
def by_scene():
    found = {}
    for page in PAGES:
        key = page, ""
        for block in to_run(page):
            key = (page, block.section) if (page, block.section) in SCENES else key
            found.setdefault(key, []).append(block)
    return found


def pytest_generate_tests(metafunc):
    if "section" in metafunc.fixturenames:
        metafunc.parametrize(("page", "section"), list(by_scene()))


@pytest.fixture(scope="module")
def forked():
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        command = forked_command(address := Path(folder, "forks"))
        with subprocess.Popen([sys.executable, "-P", command[2], "serve", address], stdout=subprocess.PIPE) as process:
            assert process.stdout.readline()
            yield command
            process.kill()


@pytest.fixture
def reader(forked, tmp_path, home, monkeypatch, request):
    """In the demo's project, after its three sessions with Claude Code."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT / "tests"), str(tmp_path / "site")]))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "support.keyrings.InFile")
    resolve = socket.getaddrinfo
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *a, **k: resolve(host, *a, **k) if host == "127.0.0.1" else pytest.fail(host),
    )
    with ExitStack() as made:
        reader = Reader(tmp_path, forked)
        reader.keep, reader.home, reader.store = made.enter_context, home, tmp_path / "store"
        reader.fixture = request.getfixturevalue
        transcripts = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(reader.project))
        transcripts.mkdir(parents=True)
        for session in demo_story.SESSIONS:
            demo_story.play(session, reader.project, transcripts)
        reader.sh(f"cd '{reader.project}'; rotulus crystallize")
        yield reader
        reader.close()


def test_the_examples_of(page, section, reader):
    SCENES.get((page, section), id)(reader)
    for block in by_scene()[page, section]:
        run = entry(CHECKS, page, block.text)
        run = run or {"sh": Reader.sh, "console": Reader.console, "python": Reader.python}.get(block.language)
        assert run, f"Nothing runs {block.place}. Give it an entry in CHECKS."
        assert not re.search(r"^rotulus (serve|ui)\b.*\n.", block.text, re.M), f"{block.place} goes on after a server."
        run(reader, block.text)


def test_every_entry_is_of_an_example():
    assert SCENES.keys() <= by_scene().keys()
    for page, start in (*ELSEWHERE, *CHECKS):
        assert any(block.text.startswith(start) for block in blocks(page)), (page, start)
    for page, start in NOT_RUN:
        assert any(line.startswith(start) for block in blocks(page) for line in block.text.splitlines()), (page, start)
    for (page, _), test in ELSEWHERE.items():
        assert f"docs/{page}" in (ROOT / test).read_text(encoding="utf-8")


def test_each_frameworks_example_is_run_by_its_heading():
    suite = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("tests/frameworks/test_*.py"))
    headings = re.findall(r"^### (.+)\n+```python", text_of("middleware.md"), re.M)
    assert len(headings) == sum(block.section == "Agent frameworks" for block in blocks("middleware.md")) > 0
    assert [heading for heading in headings if f'run("{heading}"' not in suite] == []


def test_a_wrong_example_fails(reader):
    with pytest.raises(AssertionError, match="printed"):
        reader.console("$ rotulus config get provider\nollama\n")
    with pytest.raises(AssertionError):
        reader.python("print(1)  # 2\n")
    with pytest.raises(AssertionError, match="No such option"):
        reader.sh("rotulus facts --every\ntrue")


def install(reader, module, source, group, points):
    """As pip would, beside Rotulus."""
    (about := reader.folder / f"site/{module}-1.dist-info").mkdir(parents=True, exist_ok=True)
    (about.parent / f"{module}.py").write_text(source, encoding="utf-8")
    (about / "entry_points.txt").write_text("\n".join([f"[{group}]", *(f"{a} = {b}" for a, b in points.items()), ""]))


def site(reader, path, content, kind="text/html"):
    made = reader.keep(files.Site())
    made.pages[path] = 200, {"Content-Type": kind}, content
    reader.sh(f"rotulus config set documents.allow-hosts 127.0.0.1:{made.port}")
    return reader.may_reach(f"http://127.0.0.1:{made.port}")


@check("README.md", "Stack:")
@check("formats.md", "<!-- rotulus:begin")
def the_block(reader, text):
    written = (reader.project / "AGENTS.md").read_text(encoding="utf-8")
    assert re.search(".*".join(map(re.escape, text.split("...\n"))), written, re.S), written


@check("README.md", "> Click counts")
def what_the_agent_is_told(reader, text):
    prompt, shown = text.removeprefix("> ").split("\n\n")
    given = agents.Agent("claude-code", reader.home, reader.project, reader.store).prompt(prompt)
    agents.settle(reader.store)
    assert given.strip() == shown.strip()


@scene("backups.md", "Archives")
@scene("governance.md", "Observe rules")
@scene("governance.md", "Memarium host API")
def as_the_demo_left_it(reader):
    pass


@scene("README.md")
@scene("install.md")
def says_yes(reader):
    reader.typed = "y\n"


@check("CONTRIBUTING.md", '{"id"')
def the_agents_notes(reader, text):
    reader.write("agent.notes", text)


@check("CONTRIBUTING.md", "from rotulus.plugins")
def the_readers_module(reader, text):
    reader.source = text


@check("CONTRIBUTING.md", "[project.entry-points")
def the_readers_package(reader, text):
    [(group, points)] = tomllib.loads(text)["project"]["entry-points"].items()
    install(reader, "notes_reader", reader.source, group, points)


@scene("context-files.md", "Importing existing notes")
def notes_of_ones_own(reader):
    reader.write(".cursorrules", "Never log a visitor's address.\n")


@scene("context-files.md", "Checking in CI")
def a_script_that_is_gone(reader):
    reader.write("scripts/seed.sh", "true\n")
    reader.write("AGENTS.md", "# Notes\nRun `scripts/seed.sh` first.\n" + (reader.project / "AGENTS.md").read_text())
    reader.sh("git add -A; git commit -qm Seed; git rm -q scripts/seed.sh; git commit -qm 'Seed no more'")


@check("context-files.md", "repos:")
def the_pre_commit_hook(reader, text):
    [shown] = yaml.safe_load(text)["repos"][0]["hooks"]
    [offered] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text(encoding="utf-8"))
    assert {name for name in shown if shown[name] != offered[name]} == {"name", "language"}
    assert "is gone" in reader.sh(f"! {shown['entry']}")


@check("hooks.md", "<rotulus-context>\nAbout")
def the_digest(reader, text):
    reader.sh("rotulus remember --personal 'I prefer short answers without emojis.'; rotulus hook install")
    given = agents.Agent("claude-code", reader.home, reader.project, reader.store).start()
    agents.settle(reader.store)
    assert re.sub(r"\b[0-9a-f]{7}\b", "", given.strip()) == re.sub(r"\b[0-9a-f]{7}\b", "", text.strip()), given


@check("mcp.md", '{"mcpServers"')
def the_clients_settings(reader, text):
    reader.instead["/path/to/project"] = str(reader.project)
    reader.names["server"] = json.loads(reader.as_here(text))["mcpServers"]["rotulus"]
    reader.names["scripts"] = os.path.dirname(sys.executable)
    reader.python(
        "import os, shutil, mcp\n"
        "server |= {'command': shutil.which(server['command'], path=scripts), 'env': dict(os.environ), 'cwd': '/'}\n"
        "async with mcp.Client(mcp.StdioServerParameters(**server)) as client:\n"
        "    block = (await client.call_tool('get_context')).content[0].text\n"
    )
    assert "make test" in reader.names["block"]


@check("settings.md", "provider =")
def the_settings_file(reader, text):
    (reader.store / "config.toml").write_text(text, encoding="utf-8")
    settings = Settings(reader.store)
    assert settings.unknown() == []
    assert (settings.get("provider"), settings.get("exclude.paths")) == ("ollama", "secrets/,*.env")
    assert (settings.get("provider", "support"), settings.get("turns.keep-days", "support")) == ("none", "30")


@check("formats.md", '{"role"')
def a_plain_transcript(reader, text):
    reader.write("plain.jsonl", text)
    other = reader.folder / "other"
    run = json.loads(
        reader.sh(f"mkdir {other}; rotulus crystallize --project {other} --transcripts plain.jsonl --json")
    )
    assert run["turns"] == 2 and not run["skipped"]


@check("privacy.md", "Deploy it")
def private_text(reader, text):
    reader.write(".rotulus/transcripts/one.jsonl", json.dumps({"role": "user", "text": text}) + "\n")
    found = reader.sh("rotulus crystallize; rotulus search deploy it with the usual script Northwind")
    assert "usual script" in found and "Northwind" not in found


@scene("models.md")
def a_provider(reader):
    reader.export(ROTULUS_MODEL_URL=reader.may_reach((server := ModelServer()).url))
    reader.keep(ExitStack()).callback(server.close)
    reader.typed = "made-up-key\n"


@check("middleware.md", "<rotulus-memory>")
def the_injected_block(reader, text):
    api = reader.keep(ChatServer())
    reader.names["url"] = api.url
    reader.python(
        "import openai, rotulus\n"
        "with rotulus.Memory.open(workspace='ana') as memory:\n"
        "    memory.add_memory('User lives in Porto.')\n"
        '    memory.add_memory("User\'s exam is on 9 May 2099.")\n'
        "    memory.remember('Refunds take five days.')\n"
        "    memory.add_conversation('c', [rotulus.Turn(id='1', speaker='user', text='keep your replies brief')])\n"
        "    client = rotulus.with_memory(openai.OpenAI(base_url=url, api_key='none'), memory)\n"
        "    client.responses.create(model='m', input='How long do refunds take?')\n"
    )
    today = time.strftime("%Y-%m-%d", time.gmtime())
    assert api.requests[0]["instructions"] == text.strip().replace("2026-05-08", today).replace("May 2026", "May 2099")


@scene("documents.md")
def some_documents(reader):
    (reader.project / "handbook.pdf").write_bytes(files.pdf("The refund window is thirty days."))
    (reader.project / "terms.docx").write_bytes(files.word_file())
    reader.write("notes/monday.md", "# Monday\n\nThe queue was short.\n")
    reader.instead["https://example.com"] = site(reader, "/pricing", b"<title>Pricing</title><p>It is free.</p>")


@scene("documents.md", "Connectors")
def a_folder_and_notion(reader):
    (reader.home / "handbook").mkdir()
    (reader.home / "handbook/refunds.md").write_text("A refund takes five days.\n")
    notion = reader.keep(services.Notion())
    notion.put("page", "Holidays", notion.block("paragraph", "The office is closed in August."))
    reader.sh(f"rotulus config set documents.allow-hosts {notion.host}")
    reader.instead["token=-"], reader.typed = f"token=- api-url={reader.may_reach(notion.url)}", services.TOKEN + "\n"


@check("documents.md", "import json")
def a_provider_of_tickets(reader, text):
    install(reader, "tickets", text, "rotulus.connectors", {"tickets": "tickets:Tickets"})
    tickets = [{"id": one, "updated": "1", "title": one, "text": f"The {one} is broken."} for one in ("lift", "door")]
    url = site(reader, "/", json.dumps(tickets).encode(), "application/json")
    assert "2 added" in reader.sh(f"rotulus connector add tickets url={url}/")
    assert "The lift is broken." in reader.sh("rotulus search lift")


@scene("supermemory.md")
def an_export_of_mem0(reader):
    memory = {"id": "1", "memory": "Lives in Porto", "user_id": "ana", "created_at": "2025-03-01T10:00:00Z"}
    reader.write("export.json", json.dumps({"results": [memory]}))


@scene("supermemory.md", "MCP tools")
def an_upload_token(reader):
    server = reader.keep(Served())
    call = {"name": "prepare-file-upload", "arguments": {}}
    prepared = server.mcp(server.key(), "tools/call", call, "/mcp/supermemory")["structuredContent"]
    reader.export(uploadUrl=prepared["uploadUrl"], uploadToken=prepared["uploadToken"], PORT=server.url.split(":")[2])
    (reader.project / "notes.pdf").write_bytes(files.pdf("I like tea."))


@scene("server.md")
def the_server_is_here(reader):
    reader.instead['"https://memory.example.com"'] = f'"{reader.url}"'


@scene("sync.md")
def a_remote_and_a_server(reader):
    server = reader.keep(Served(home=reader.folder / "server"))
    reader.instead |= dict.fromkeys(("https://memory.example.com", "https://south.example.com"), server.url)
    reader.instead["$(rotulus token"] = f"$(ROTULUS_HOME='{reader.folder}/server' rotulus token"
    reader.may_reach(server.url)
    reader.export(KEY=server.key())
    reader.sh("git init -q --bare ../remote; git remote add origin ../remote")


@scene("server.md", "Deployment")
def a_database(reader):
    reader.instead["postgresql://rotulus@db.example.com/rotulus"] = f"'{reader.fixture('postgres')}'"
    reader.instead["0.0.0.0"] = "127.0.0.1"


@scene("wiki.md")
def a_page(reader):
    reader.write("rollback.md", "# Rolling back\n\nDeploy the last tag again.\n")


@scene("privacy.md", "Encryption")
def a_passphrase(reader):
    reader.export(ROTULUS_NEW_PASSPHRASE="correct horse battery staple")


@scene("governance.md")
def a_fact(reader):
    reader.export(FACT_ID=json.loads(reader.sh("rotulus facts --json"))[0]["id"])


@scene("governance.md", "Passports")
def a_proxy(reader):
    proxy = f"ROTULUS_HOME='{reader.folder}/proxy' rotulus"
    listed = reader.sh(f"{proxy} token create --actor a --workspace default; {proxy} passport list")
    did = re.search(r"did:key:\w+", listed)[0]
    reader.export(PROXY_DID=did, ISSUER_DID=did)
    reader.instead["rotulus passport issue bot"] = f"{proxy} passport issue bot"


@check("governance.md", '[{"profile"')
def a_list_of_profiles(reader, text):
    reader.write("profiles.json", text)
    reader.sh("rotulus passport issue choir-bot --profiles profiles.json")


@check("governance.md", "# Record why")
def the_observe_rules(reader, text):
    (reader.store / "observe.toml").write_text(text, encoding="utf-8")
