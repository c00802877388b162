import json
import socket
import stat

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from support.rotulus import files_holding
from support.servers import Served

from rotulus.interfaces.cli.app import app
from rotulus.project.install import json5

CONFIGS = {"hermes": ".hermes/config.yaml", "openclaw": ".openclaw/openclaw.json"}
both = pytest.mark.parametrize("name", CONFIGS)


def connection(home, name):
    return json.loads((home / f".{name}/rotulus/connection.json").read_text())


def written(home, name, data):
    file = home / CONFIGS[name]
    file.parent.mkdir()
    file.write_bytes(data if isinstance(data, bytes) else data.encode())
    return file


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@both
def test_it_makes_an_agents_key_for_the_project_and_keeps_it_private(cli, home, name):
    output = cli.run("host", "install", name).output
    kept = connection(home, name)
    assert "Keep `rotulus serve` running" in output and kept["key"] not in output
    [file] = files_holding(kept["key"], home.parent)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and stat.S_IMODE(file.parent.stat().st_mode) == 0o700
    with Served() as served:
        rights = served.call(kept["key"], "GET", "me")
    assert (rights["actor"], rights["workspaces"], rights["agent"]) == (name, ["shop"], True)
    cli.run("remember", "Refunds need approval.")
    assert [workspace["name"] for workspace in cli.json("workspace", "list")] == ["shop"]


@both
def test_a_dry_run_writes_nothing_and_a_second_run_changes_nothing(cli, home, store_folder, name):
    planned = cli.json("host", "install", name, "--workspace", "team", "--role", "orchestrator", "--dry-run")
    assert not snapshot(home) and not store_folder.exists()
    done = cli.json("host", "install", name, "--workspace", "team", "--role", "orchestrator")
    before = snapshot(home)
    assert done == planned | {"dry_run": False} and len(before) == len(done["changes"])
    assert cli.json("host", "install", name)["changes"] == []
    assert cli.json("host", "uninstall", name, "--dry-run")["changes"]
    assert snapshot(home) == before
    assert [(key["workspaces"], key["roles"], key["revoked"]) for key in cli.json("token", "list")] == [
        (["team"], ["orchestrator"], None)
    ]


def test_a_key_that_is_replaced_is_revoked_and_one_that_was_revoked_is_replaced(cli, home):
    cli.run("host", "install", "hermes", "--workspace", "team")
    waiting = home / ".hermes/rotulus/outbox/1.json"
    waiting.parent.mkdir()
    waiting.write_text("{}")
    cli.run("token", "revoke", connection(home, "hermes")["key_id"])
    assert cli.json("host", "install", "hermes")["new_key"] and waiting.exists()
    cli.run("host", "install", "hermes", "--workspace", "other")
    assert not waiting.exists()  # what was said in one workspace does not go to another
    assert [key["workspaces"] for key in cli.json("token", "list") if not key["revoked"]] == [["other"]]
    cli.run("host", "uninstall", "hermes")
    assert all(key["revoked"] for key in cli.json("token", "list"))
    assert not snapshot(home)
    assert "nothing of Rotulus's" in cli.run("host", "uninstall", "hermes").output


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "# mine\n",
        "model: big  # café 🙂\n",
        "memory:  # notes\n    # how much\n    memory_char_limit: 10\nmodel: big\n",
        "memory:\n  provider: honcho  # for now\n  memory_enabled: true\n",
        'memory:\n  provider: ""\n',
        "memory: {memory_enabled: true}\n",
        "{model: big}\n",
        "---\nprompt: |\n  memory:\n    provider: x\n...\n",
        "base: &base {memory_enabled: true}\nmemory:\n  <<: *base\n",
    ],
)
def test_hermess_settings_are_kept_and_come_back_byte_for_byte(cli, home, text, newline, encoding):
    data = text.replace("\n", newline).encode(encoding)
    file, before = written(home, "hermes", data), yaml.safe_load(text) or {}
    cli.run("host", "install", "hermes", "--workspace", "team")
    assert yaml.safe_load(file.read_bytes()) == before | {"memory": before.get("memory", {}) | {"provider": "rotulus"}}
    assert file.read_bytes().count(b"#") == data.count(b"#")
    cli.run("host", "install", "hermes")
    cli.run("host", "uninstall", "hermes")
    assert file.read_bytes() == data


@pytest.mark.parametrize("text", ["memory:", "memory: null  # none\nmodel: big", "memory:\n  provider:\n", "model: a"])
def test_empty_places_in_hermess_settings_are_filled(cli, home, text):
    file = written(home, "hermes", text)
    cli.run("host", "install", "hermes", "--workspace", "team")
    assert yaml.safe_load(file.read_text()) == yaml.safe_load(text) | {"memory": {"provider": "rotulus"}}


@pytest.mark.parametrize(
    "text",
    [
        "{}\n",
        '{"gateway": {"port": 18789}}',
        "// mine\n{\n  gateway: { port: 0x10, name: 'it\\'s // here', ratio: +.5 }, /* plugins: 1 */\n}\n",
        "{\r\n\t'plugins': {\r\n\t\tallow: ['voice'], // few\r\n\t\tslots: { memory: \"lancedb\" },\r\n\t},\r\n}\r\n",
        "{\n  plugins: {\n    allow: [],\n    entries: {\n      voice: { enabled: true } // loud\n    }\n  }\n}\n",
    ],
)
def test_openclaws_settings_are_kept_and_come_back_byte_for_byte(cli, home, text):
    file, before = written(home, "openclaw", text), json5.parse(text)
    cli.run("host", "install", "openclaw", "--workspace", "team")
    after, allowed = json5.parse(file.read_text()), before.get("plugins", {}).get("allow")
    plugins = after.pop("plugins")
    assert after == {key: value for key, value in before.items() if key != "plugins"}
    assert plugins["slots"]["memory"] == "rotulus" and plugins["entries"]["rotulus"]["hooks"]["allowConversationAccess"]
    assert plugins.get("allow") == (allowed and [*allowed, "rotulus"])
    cli.run("host", "uninstall", "openclaw")
    assert file.read_bytes() == text.encode()


def test_json5_is_read_as_its_grammar_says():
    text = "{a: 'x\\\ny\\x41\\t', $b /* : */ : -0xA, null: [.5, 5., Infinity, null, true], \"é\": '\"'}"
    assert json5.parse(text) == {"a": "xyA\t", "$b": -10, "null": [0.5, 5, float("inf"), None, True], "é": '"'}


@given(st.dictionaries(st.text(), st.text() | st.integers(-999, 999) | st.none() | st.lists(st.booleans())))
def test_json_is_json5(document):
    assert json5.parse(json.dumps(document, ensure_ascii=False)) == document


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("hermes", "model: big\napi_key: [sk-hidden\n", "not valid YAML at line 3"),
        ("hermes", "- a\n", "at its top"),
        ("hermes", "memory: yes\n", "at memory"),
        ("hermes", "a: &shared {x: 1}\nmemory: *shared\n", "without changing other settings"),
        ("openclaw", "{\n  token: 'sk-hidden' plugins: {}\n}", "not valid JSON5 at line 2"),
        ("openclaw", "{a: bare}", "not valid JSON5"),
        ("openclaw", "{plugins: {entries: []}}", "at plugins.entries"),
        ("openclaw", "{plugins: {slots: {memory: 3}}}", "at plugins.slots.memory"),
    ],
)
def test_settings_that_cannot_be_read_are_refused_and_nothing_changes(cli, home, store_folder, name, text, said):
    file = written(home, name, text)
    output = cli.run("host", "install", name, "--workspace", "team", code=1).output
    assert said in output and "sk-hidden" not in output
    assert snapshot(home) == {file: text.encode()} and not store_folder.exists()


def test_it_says_which_of_openclaws_settings_are_in_the_way(cli, home):
    written(home, "openclaw", "{plugins: {enabled: false, deny: ['rotulus']}, tools: {allow: ['read']}}")
    steps = " ".join(cli.json("host", "install", "openclaw")["by_hand"])
    assert "plugins.enabled" in steps and "plugins.deny" in steps and "tools.allow" in steps


def test_a_later_choice_of_the_users_outlasts_uninstalling(cli, home):
    file = written(home, "hermes", "memory:\n  provider: honcho\n")
    assert "honcho is now off" in cli.run("host", "install", "hermes").output
    file.write_text("memory:\n  provider: mem0\n")
    cli.run("host", "uninstall", "hermes")
    assert snapshot(home) == {file: b"memory:\n  provider: mem0\n"}


def test_uninstalling_removes_only_its_own_files(cli, home):
    (home / "rotulus").mkdir()
    (home / "rotulus/notes.md").write_text("mine")
    cli.run("host", "install", "hermes", "--folder", home)
    cli.run("host", "uninstall", "hermes", "--folder", home)
    assert snapshot(home) == {home / "rotulus/notes.md": b"mine"}


def test_it_finds_the_folder_that_the_host_would_use(cli, home, monkeypatch):
    (home / ".hermes/profiles/coder").mkdir(parents=True)
    (home / ".hermes/active_profile").write_text("coder\n")
    cli.run("host", "install", "hermes")
    cli.run("host", "install", "hermes", "--folder", home / "named")
    monkeypatch.setenv("OPENCLAW_PROFILE", "work")
    cli.run("host", "install", "openclaw")
    found = {file.parent.parent.relative_to(home).as_posix() for file in home.rglob("connection.json")}
    assert found == {".hermes/profiles/coder", "named", ".openclaw-work"}


def test_a_given_key_is_checked_with_its_server(cli, home, store_folder, tmp_path):
    with Served(home=tmp_path / "far") as served:
        install = ("host", "install", "hermes", "--url", served.url, "--key")
        assert "unknown, expired or revoked" in cli.run(*install, "rot_wrong", code=1).output
        wide = served.key("ana", ("a", "b"))
        assert "reaches a, b" in cli.run(*install, wide, code=1).output
        assert "reaches a, b" in cli.run(*install, wide, "--workspace", "c", code=1).output
        assert not snapshot(home)
        assert "more rights" in cli.run(*install, wide, "--workspace", "b").output
        key = served.key("scout", ("team",), agent=True)
        assert key not in cli.run(*install, key, "--dry-run").output
        assert key not in CliRunner().invoke(app, [*install, "-", "--json"], input=f"{key}\r\n").output
    assert [connection(home, "hermes")[part] for part in ("key", "workspace", "actor")] == [key, "team", "scout"]
    assert cli.json("host", "install", "hermes")["changes"] == []
    assert "not made here" in cli.run("host", "install", "hermes", "--workspace", "other", code=1).output
    assert "Revoke its key" in cli.run("host", "uninstall", "hermes").output
    assert not store_folder.exists()


def test_a_server_that_is_down_does_not_stop_the_installation(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "does not answer" in cli.run("host", "install", "hermes", "--url", url, "--key", "rot_k").output


def test_this_stores_key_is_not_made_for_another_server(cli, home):
    assert "--key" in cli.run("host", "install", "hermes", "--url", "https://memory.example.com", code=1).output
    assert "--url" in cli.run("host", "install", "hermes", "--key", "rot_k", code=1).output
    assert not snapshot(home)


def test_a_failed_write_leaves_the_host_as_it_was_and_no_key_behind(cli, home):
    file = written(home, "hermes", "model: big\n")
    (home / ".hermes/plugins").write_text("a file")
    assert "cannot be written" in cli.run("host", "install", "hermes", code=1).output
    assert file.read_text() == "model: big\n"
    assert [bool(key["revoked"]) for key in cli.json("token", "list")] == [True]
