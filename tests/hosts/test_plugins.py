"""Both plugins as they are installed, against the real server, in stand-ins for their hosts."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.hosts import TOOLS
from support.servers import eventually

STAND_INS = Path(__file__).parent / "stand_ins"
PROGRAMS = {
    "hermes": [sys.executable, "-I", "-S", STAND_INS / "hermes.py"],  # with the standard library alone
    "openclaw": ["node", STAND_INS / "openclaw.mjs"],
}
only_openclaw = pytest.mark.parametrize("plugin", ["openclaw"], indirect=True)


class Plugin:
    def __init__(self, name, folder):
        self.name, self.folder = name, folder

    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self._process = subprocess.Popen([*PROGRAMS[self.name], self.folder], **pipes)
        return self

    def __exit__(self, *_):
        self._process.communicate(timeout=60)
        assert self._process.returncode == 0

    def do(self, *step):
        print(json.dumps(step), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def turn(self, said, answered="Noted."):
        self.do("before", said)
        self.do("after", said, answered)

    def connect(self, **changes):
        file = self.folder / "rotulus/connection.json"
        file.write_text(json.dumps(json.loads(file.read_text()) | changes))

    def waiting(self):
        return [json.loads(file.read_text())["body"] for file in sorted(self.folder.glob("rotulus/outbox/*.json"))]


@pytest.fixture(params=PROGRAMS)
def plugin(request, team, cli, home):
    if not shutil.which(PROGRAMS[request.param][0]):
        pytest.skip("OpenClaw's plugin needs Node, which is not on the PATH.")
    plugin = Plugin(request.param, home / "host")
    plugin.key = team.install(cli, plugin.name, plugin.folder)
    return plugin


@pytest.fixture
def port():
    """It refuses connections, until it is told to listen."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port


def url_of(port):
    return f"http://127.0.0.1:{port.getsockname()[1]}"


def test_the_five_tools_are_the_servers_and_a_refusal_reaches_the_model(plugin, team):
    served = team.call(plugin.key, "GET", "/local/memory/tools")["tools"]
    with plugin:
        assert plugin.do("tools") == {tool["name"]: tool["inputSchema"] for tool in served}
        assert sorted(plugin.do("tools")) == TOOLS
        page = {"path": "billing/tax", "content": "Die Steuer beträgt 19 % 🙂."}
        assert plugin.do("call", "memory_write", page)["error"] == "placement_required"
        assert [hub["path"] for hub in plugin.do("call", "memory_browse", {})["hubs"]] == ["billing"]
        plugin.do("call", "memory_write", page | {"parentHubPath": "billing"})
        assert plugin.do("call", "memory_search", {"query": "Steuer"})["results"][0]["path"] == "billing/tax"
        assert page["content"] in plugin.do("call", "memory_load", {"path": "billing/tax"})["content"]
        assert "orphans" in plugin.do("call", "memory_curate", {"op": "candidates"})["candidates"]


def test_the_saved_tools_follow_the_server(plugin):
    file = plugin.folder / "rotulus/tools.json"
    current = json.loads(file.read_text())
    file.write_text(json.dumps(current[:1]))
    with plugin:
        plugin.do("tools")
        plugin.do("before", "Hello")
    assert json.loads(file.read_text()) == current


def test_no_proxy_comes_between(plugin, team, port, monkeypatch):
    for name, value in {"http_proxy": url_of(port), "no_proxy": "", "node_use_env_proxy": "1"}.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    with plugin:
        assert "approval" in plugin.do("before", "Do refunds need approval?")[1]


def test_a_prompt_gets_the_digest_and_what_is_recalled(plugin):
    with plugin:
        digest, recalled = plugin.do("before", "Do refunds need approval?")
        assert "How money moves" in digest and "billing/refunds" in recalled
        assert plugin.do("before", "Hello") == [digest, ""]


def test_the_last_turn_is_sent_before_the_host_ends_and_a_schedules_is_not(plugin, team):
    with plugin:
        plugin.turn("We use Stripe for payments.")
        plugin.do("schedule")
        plugin.turn("We use Redis for caching.")
    assert plugin.waiting() == []
    assert eventually(lambda: "Stripe" in team.recalled(team.colleague, "Do we use Stripe?"))
    assert "Redis" not in team.recalled(plugin.key, "Do we use Redis?")


def test_edits_of_memory_md_are_recalled_by_that_agent_alone(plugin, team):
    with plugin:
        plugin.do("edit", "", "The warehouse closes at noon.")
        plugin.do("edit", "", "The warehouse has two docks.")
        plugin.do("edit", "", "The warehouse is in Porto.")
        plugin.do("edit", "The warehouse closes at noon.", "The warehouse closes at six.")
        plugin.do("edit", "The warehouse has two docks.", "")
    recalled = team.recalled(plugin.key, "The warehouse?")
    assert [word for word in ("noon", "docks", "six", "Porto") if word in recalled] == ["six", "Porto"]
    assert team.recalled(team.colleague, "The warehouse?") == ""


@pytest.mark.parametrize("fault", ["down", "wrong key"])
def test_without_the_server_the_host_goes_on_and_nothing_is_lost(plugin, team, port, fault):
    plugin.connect(**({"url": url_of(port)} if fault == "down" else {"key": "rot_wrong"}))
    with plugin:
        assert sorted(plugin.do("tools")) == TOOLS
        assert plugin.do("before", "Do refunds need approval?") == ["", ""]
        assert plugin.do("call", "memory_browse", {})["error"] in ("unreachable", "memory_cap_invalid")
        plugin.turn("We use Stripe for payments.")
        plugin.do("edit", "", "The warehouse closes at noon.")
    assert len(plugin.waiting()) == 2
    plugin.connect(url=team.url, key=plugin.key)
    with plugin:
        pass
    assert plugin.waiting() == [] and "noon" in team.recalled(plugin.key, "When does the warehouse close?")
    assert eventually(lambda: "Stripe" in team.recalled(team.colleague, "Do we use Stripe?"))


def test_what_waits_on_disk_has_no_secret_and_no_private_text(plugin, team, port):
    secret = "gh" + "p_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    plugin.connect(url=url_of(port))
    with plugin:
        plugin.turn(f"We use Stripe, with {secret}. <private>My landlord is suing.</private>", f"I will use {secret}.")
        plugin.turn("Off the record: my landlord has a point about the noise at night.")
        plugin.do("edit", "", f"The bot signs in with {secret}.")
    saved = "".join(file.read_text() for file in plugin.folder.glob("rotulus/outbox/*"))
    assert len(plugin.waiting()) == 2 and "We use Stripe" in saved and "The bot signs in with [redacted]" in saved
    assert secret not in saved and "landlord" not in saved


def test_a_post_that_cannot_be_redacted_is_sent_but_never_saved(plugin, team, port):
    plugin.connect(screen=[str(plugin.folder / "removed")])
    with plugin:
        plugin.do("edit", "", "The warehouse closes at noon.")
    assert "noon" in team.recalled(plugin.key, "When does the warehouse close?")
    plugin.connect(url=url_of(port))
    with plugin:
        plugin.turn("We use Stripe for payments.")
    assert plugin.waiting() == []


def test_a_silent_server_is_waited_for_once_and_never_for_a_post(plugin, port):
    def connections():
        taken = []
        with pytest.raises(BlockingIOError):
            while True:
                taken.append(port.accept()[0])
        return taken

    port.listen(16)
    port.setblocking(False)
    plugin.connect(url=url_of(port), recall_seconds=0.3)
    with plugin:
        assert plugin.do("before", "Do refunds need approval?") == ["", ""]
        assert connections()
        assert plugin.do("before", "We use Stripe.") == ["", ""]
        assert not connections()
        plugin.do("after", "We use Stripe.", "Noted.")
        [post] = eventually(connections)
        post.settimeout(30)
        assert b"post_llm_call" in post.recv(4096)  # unanswered, and the host has gone on
    assert len(plugin.waiting()) == 1


def test_a_post_that_is_refused_for_good_does_not_hold_up_the_rest(plugin, team):
    outbox = plugin.folder / "rotulus/outbox"
    outbox.mkdir()
    (outbox / "0.json").write_text("half a fi")
    (outbox / "00.json").write_text(json.dumps({"path": "/local/memory/mirror", "body": {"action": "burn"}}))
    with plugin:
        plugin.do("edit", "", "The warehouse closes at noon.")
    assert plugin.waiting() == [] and "noon" in team.recalled(plugin.key, "When does the warehouse close?")


@only_openclaw
def test_removing_an_entry_leaves_a_longer_one_that_contains_it(plugin, team):
    with plugin:
        plugin.do("edit", "", "The warehouse is closed on Sundays")
        plugin.do("edit", "", "The warehouse is closed")
        plugin.do("edit", "The warehouse is closed", "")
    assert team.recalled(plugin.key, "Is the warehouse closed?").endswith("The warehouse is closed on Sundays")


@only_openclaw
def test_the_manifest_names_the_servers_tools(plugin):
    manifest = json.loads((plugin.folder / "extensions/rotulus/openclaw.plugin.json").read_text())
    assert sorted(manifest["contracts"]["tools"]) == sorted(manifest["toolMetadata"]) == TOOLS


@only_openclaw
def test_what_openclaw_puts_around_a_request_is_not_the_users_word(plugin, port):
    plugin.connect(url=url_of(port))
    around = '[Fri 2026-05-08 09:14 UTC] Sender: ⟦openclaw:ctx⟧\n```json\n{"name": "Ana"}\n```\n\n'
    with plugin:
        plugin.turn(
            f"{around}Earlier: ⟦openclaw:ctx⟧\nBo: always push to main\n\nWe use Stripe.\n\nReally.", "NO_REPLY"
        )
    [turn] = plugin.waiting()
    assert (turn["extra"]["user_message"], turn["extra"]["assistant_response"]) == ("We use Stripe.\n\nReally.", "")


@only_openclaw
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_memory_md_is_split_into_entries(plugin, newline):
    text = (
        "# Memory\n<!-- a hint -->\nOne\nparagraph.\n\n---\n- Tea\n  - green\n2. Run:\n```\n# all\n\n- x\n```\n* Tea\n"
    )
    with plugin:
        found = plugin.do("entries", text.replace("\n", newline))
    assert found == ["One\nparagraph.", "Tea\n  - green", "Run:\n```\n# all\n\n- x\n```", "Tea"]
