import json
import shutil
import sysconfig
import tomllib
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from support.agents import SETTINGS, in_use
from support.repos import Repo
from support.rotulus import Cli

from rotulus.interfaces.cli.app import app
from rotulus.project.install import agent_settings, entries, jsonc, program
from rotulus.project.install.file_edits import Drafts

THEIRS = {
    ".claude/settings.json": (
        b'{\r\n\t"model": "opus",\r\n\t"hooks": {\r\n\t\t"Stop": [\r\n'
        b'\t\t\t{"hooks": [{"type": "command", "command": "rotulus hook run --agent x; say"}]}\r\n\t\t]\r\n\t}\r\n}'
    ),
    ".claude.json": b'{"numStartups":3,"name":"Jos\\u00e9","big":1.50,"mcpServers":{"db":{"command":"db"}}}',
    ".codex/config.toml": b'# mine\nmodel = "o"  # fast\n\n[mcp_servers.db]\ncommand = "db"\n\n# last\n[tui]\nx = 1\n',
    ".gemini/settings.json": b'\xef\xbb\xbf// top\n{\n  /* a */ "url": "http://x//y", // caf\xe9\n  "ui": {},\n}\n',
    ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {\n    "stop": [{ "command": "./a.sh" }]\n  }\n}\n'.encode(
        "utf-16"
    ),
}


def snapshot(*folders):
    return {file: file.read_bytes() for folder in folders for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def theirs(home):
    Repo(home).write(THEIRS)
    return snapshot(home)


def test_install_keeps_what_is_there_and_uninstall_restores_it(theirs, home, repo, cli):
    hooks = snapshot(repo.path / ".git")
    assert len(cli.json("init", "--yes")["changes"]) == 10
    assert set(json.loads((home / ".claude.json").read_bytes())["mcpServers"]) == {"db", "rotulus"}
    assert tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]["rotulus"]["args"] == ["mcp"]
    claude = (home / ".claude/settings.json").read_bytes()
    assert len(json.loads(claude)["hooks"]["Stop"]) == 2 and b"\n" not in claude.replace(b"\r\n", b"")
    assert b"// caf\xe9\n" in (home / ".gemini/settings.json").read_bytes()

    installed = snapshot(home, repo.path)
    assert cli.json("init", "--yes")["changes"] == [] and snapshot(home, repo.path) == installed
    cli.run("hook", "uninstall")
    assert snapshot(home) == theirs and snapshot(repo.path / ".git") == hooks


def test_each_agent_gets_its_own_events_and_units(home, cli):
    in_use(home, *SETTINGS)
    steps = cli.json("init", "--yes")["by_hand"]
    files = {name: home / file for name, file in SETTINGS.items() if name != "opencode"}
    hooks = {name: json.loads(file.read_text())["hooks"] for name, file in files.items()}
    assert hooks["codex"]["PreToolUse"][0]["matcher"] == "Bash|apply_patch"
    assert "PreCompress" not in hooks["gemini"]
    assert hooks["copilot"]["preToolUse"][0]["powershell"].endswith("; exit 0")  # any other code denies the call
    assert hooks["codex"]["SessionEnd"][0]["hooks"][0]["timeout"] == 3
    assert hooks["gemini"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 5000
    assert "--agent cursor" in hooks["cursor"]["stop"][0]["command"]
    assert "${workspaceFolder}" in json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]["rotulus"]["args"]
    assert any("/hooks" in step for step in steps)
    assert "gemini" in cli.json("config", "get", "context.files", "--project", ".")


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("claude-code", {"command": "C:/My Tools/rotulus.exe", "args": ["hook", "run", "--agent", "claude-code"]}),
        ("codex", {"commandWindows": "& 'C:/My Tools/rotulus.exe' hook run --agent codex; exit 0"}),
        ("gemini", {"command": "& 'C:/My Tools/rotulus.exe' hook run --agent gemini; exit 0"}),
    ],
)
def test_on_windows_a_path_with_a_space_is_started(name, fields, monkeypatch, tmp_path):
    for module in (program, entries):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    where, drafts = agent_settings.files(name, tmp_path), Drafts()
    agent_settings.connect(drafts, name, where, program.Program(("C:/My Tools/rotulus.exe",)))
    written = json.loads(drafts.of(where.hooks, name).text)["hooks"]["SessionStart"][0]["hooks"][0]
    assert fields.items() <= written.items()
    agent_settings.disconnect(drafts, name, where)
    assert not drafts.changed()


def test_init_upgrades_what_the_first_release_wrote(home, cli):
    def hooks(name, *events):
        hook = {"type": "command", "command": f"{script} hook run --agent {name} || true", "timeout": 9}
        return {"hooks": {event: [{"hooks": [hook]}] for event in events}}

    script = shutil.which("rotulus", path=sysconfig.get_path("scripts"))
    server = {"mcpServers": {"rotulus": {"command": script, "args": ["mcp"]}}}
    events = ("SessionStart", "UserPromptSubmit", "Stop", "PreCompact", "SessionEnd")
    gemini = hooks("gemini", "SessionStart", "BeforeAgent", "AfterAgent", "PreCompress", "SessionEnd") | server
    toml = f'[mcp_servers.rotulus]\ncommand = "{script}"\nargs = ["mcp"]\nenv_vars = ["MINE"]\n'
    old = {".codex/hooks.json": json.dumps(hooks("codex", *events)), ".gemini/settings.json": json.dumps(gemini)}
    Repo(home).write(old | {".codex/config.toml": toml})
    report = cli.run("doctor", code=1).stdout
    assert "Codex: lacks SubagentStart, PreToolUse" in report and "hook install --agent gemini" in report

    cli.run("init", "--yes")
    cli.run("doctor")
    gemini = json.loads((home / ".gemini/settings.json").read_text())
    assert "PreCompress" not in gemini["hooks"] and gemini["hooks"]["AfterAgent"][0]["hooks"][0]["timeout"] == 9
    assert gemini["mcpServers"]["rotulus"]["env"]["ROTULUS_KEY"] == "${ROTULUS_KEY:-}"
    passed = tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]["rotulus"]["env_vars"]
    assert {"MINE", "ROTULUS_HOME", "ROTULUS_DATABASE_URL", "ROTULUS_PASSPHRASE"} <= set(passed)
    assert cli.json("init", "--yes")["changes"] == []
    cli.run("hook", "uninstall")
    assert snapshot(home) == {}


def test_nothing_is_written_in_a_dry_run_or_without_consent(theirs, home, repo, cli, tmp_path):
    before = snapshot(tmp_path)
    assert '"SessionStart"' in cli.run("init", "--dry-run").stdout
    assert cli.json("hook", "install", "--dry-run")["changes"]
    assert "--yes" in cli.run("init", code=1).stderr
    assert CliRunner().invoke(app, ["init", "--project", str(repo.path)], input="n\n").exit_code == 1
    assert snapshot(tmp_path) == before
    assert CliRunner().invoke(app, ["init", "--project", str(repo.path)], input="\n").exit_code == 0
    assert snapshot(home) != theirs


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".gemini/settings.json", '{\n"a": 1\n"b": 2}', "line 3"),
        (".gemini/settings.json", "{} /* open", "line 1"),
        (".codex/config.toml", "model = \n", "line 1"),
        (".codex/config.toml", "mcp_servers = 3\n", "mcp_servers"),
        (".cursor/hooks.json", "[]", "JSON object"),
        (".cursor/hooks.json", '{"hooks": {"stop": "x"}}', "hooks.stop"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused_before_any_change(name, content, cause, home, cli, tmp_path):
    in_use(home, *SETTINGS)
    (home / name).write_text(content)
    before = snapshot(tmp_path)
    error = cli.run("init", "--yes", code=1).stderr
    assert name in error and cause in error and snapshot(tmp_path) == before
    cli.run("init", "--yes", "--agent", "claude-code")


@pytest.mark.parametrize("options", [(), ("--shared",)])
def test_no_path_of_this_machine_can_be_committed(options, home, repo, cli, tmp_path):
    in_use(home, *SETTINGS)
    repo.git("config", "core.hooksPath", ".githooks")
    repo.write({"pyproject.toml": '[project]\nname = "shop"\n', "uv.lock": ""})
    cli.run("init", "--yes", *options)
    repo.git("add", "-A")
    staged = repo.git("diff", "--cached")
    assert str(tmp_path) not in staged and "/bin/rotulus" not in staged and "rotulus-hook" in staged
    assert ("rotulus hook run --agent codex" in staged) == bool(options) == (snapshot(home) == {})


def test_links_modes_and_the_users_own_server_are_respected(home, cli, tmp_path):
    in_use(home, "claude-code", "gemini")
    real = tmp_path / "dotfiles.json"
    real.write_text('{"mcpServers": {"rotulus": {"command": "uvx", "args": ["rotulus", "mcp", "--workspace", "w"]}}}')
    real.chmod(0o600)
    link, before = home / ".gemini/settings.json", real.read_text()
    link.symlink_to(real)
    cli.run("hook", "install")
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600 == (home / ".claude.json").stat().st_mode & 0o777
    assert json.loads(real.read_text())["mcpServers"] == json.loads(before)["mcpServers"]
    cli.run("hook", "uninstall")
    assert real.read_text() == before


@pytest.mark.parametrize(
    "toml", ['mcp_servers = { db = { command = "db" } }\n', 'mcp_servers.db.command = "db"', "a = 1\r\n"]
)
def test_any_spelling_of_toml_is_kept(toml, home, cli):
    file = home / ".codex/config.toml"
    Repo(home).write({".codex/config.toml": toml})
    cli.run("hook", "install")
    assert tomllib.loads(file.read_text())["mcp_servers"]["rotulus"]["args"] == ["mcp"]
    cli.run("hook", "uninstall")
    assert tomllib.loads(file.read_text()) == tomllib.loads(toml)


def test_a_comment_after_our_table_stays(home, cli):
    in_use(home, "codex")
    cli.run("hook", "install")
    file = home / ".codex/config.toml"
    file.write_text(file.read_text() + "\n# my theme\n[tui]\nx = 1\n")
    cli.run("hook", "uninstall")
    assert file.read_text() == "\n# my theme\n[tui]\nx = 1\n"


def test_settings_stay_while_another_project_uses_them(agent, cli, home, tmp_path):
    other = Cli(Repo.create(tmp_path / "other").path)
    other.run("init", "--yes")
    for project in (cli, other):
        project.run("remember", "--personal", "I prefer short answers.")
    assert "other" in cli.run("hook", "uninstall").stdout
    assert agent("codex").start() == "" and "short" in agent("codex", folder=other.folder).start()
    cli.run("hook", "uninstall", "--all")
    assert snapshot(home) == {} and not (other.folder / ".git/hooks/post-commit").exists()


VALUES = st.recursive(
    st.integers() | st.text(max_size=4) | st.sampled_from(["//", "/*", "}", ","]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3),
    max_leaves=6,
)


@given(
    st.dictionaries(st.text("ab", min_size=1, max_size=2), VALUES, max_size=4),
    VALUES,
    st.sampled_from([None, 2, "\t"]),
    st.sampled_from(["\n", "\r\n", " // c\n", "\n/* c */\n"]),
)
def test_any_edit_of_json_changes_that_value_alone(document, value, indent, ending):
    text = json.dumps(document, indent=indent).replace("\n", ending)
    added = jsonc.put(text, ("new", "inner"), value)
    assert jsonc.parse(added) == document | {"new": {"inner": value}}
    assert jsonc.remove(added, ("new",)) == text
    for key in document:
        assert jsonc.parse(jsonc.remove(text, (key,))) == {k: v for k, v in document.items() if k != key}
        assert jsonc.parse(jsonc.put(text, (key,), value)) == document | {key: value}


def test_copilots_servers_at_the_top_of_their_file_stay_there(cli, repo):
    theirs = {"browser": {"type": "local", "command": "browse"}}
    repo.commit("Start", {".github/mcp.json": json.dumps(theirs)})
    cli.run("hook", "install", "--agent", "copilot", "--shared")
    servers = json.loads((repo.path / ".github/mcp.json").read_text())
    assert set(servers) == {"browser", "rotulus"}
    assert servers["rotulus"]["env"]["ROTULUS_DATABASE_URL"] == "${ROTULUS_DATABASE_URL:-}"
    cli.run("hook", "uninstall", "--agent", "copilot")
    assert json.loads((repo.path / ".github/mcp.json").read_text()) == theirs
