"""What each agent is told around its tool calls, through the commands that `init` registered."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.agents import SETTINGS

AGENTS = ["claude-code", "codex", "gemini", "cursor", "copilot"]
FILE_RULE = "Keep the columns of `billing/export.py` in alphabetical order."
COMMAND_RULE = "Always sign off a commit with the ticket number."
ERROR = "error: linker zigcc not found in the toolchain"


@pytest.fixture
def taught(agent, cli, repo, transcript):
    repo.git("config", "core.hooksPath", "/dev/null")
    repo.commit("Add the export", {"billing/export.py": "COLUMNS = []\n", "billing/other.py": ""})
    said = transcript().human("Please build the release binary for the kiosk.")
    said.shell("cargo build --release", ERROR, failed=True)
    said.agent("The build failed because the linker zigcc is only in the nix shell, so I will build in that.")
    said.shell("nix develop -c cargo build --release", "Finished").agent("It builds now.")
    cli.run("crystallize")
    for rule in (FILE_RULE, COMMAND_RULE):
        cli.run("remember", rule)
    return said


def test_each_agent_is_told_once_about_a_file_a_command_and_an_error(agent, taught, cli):
    for name in AGENTS:
        one = agent(name, name)
        assert one.told(one.reads("billing/other.py")) == "", name
        assert FILE_RULE in one.told(one.reads("billing/export.py")), name
        assert one.told(one.edits("billing/export.py")) == "", name
        assert COMMAND_RULE in one.told(one.runs("git add -A && git commit -m 'Export'")), name
        assert "nix" in one.after(one.runs("make kiosk"), ERROR, code=2), name
    delivery = cli.json("stats")["delivery"]
    assert delivery["replies"] == {"start": 0, "prompt": 0, "file": 5, "command": 5, "error": 5}
    assert "15: 5 file, 5 command, 5 error" in cli.run("stats").stdout


def test_a_failure_that_a_pipe_hid_counts_and_a_search_for_it_does_not(agent, taught):
    claude = agent("claude-code")
    assert claude.after(claude.runs("grep zigcc build.log | tail"), ERROR) == ""
    assert claude.after(claude.runs("make kiosk"), ERROR) == ""
    assert "nix" in claude.after(claude.runs("make kiosk 2>&1 | tail -5"), ERROR)


def test_a_conversation_is_not_told_its_own_history(agent, taught):
    for name in AGENTS:
        own = agent(name, taught.session)
        assert own.after(own.runs("make kiosk"), ERROR, code=2) == "", name


def test_a_subagent_gets_the_digest_and_what_its_parent_was_told(agent, taught, cli):
    claude = agent("claude-code")
    assert FILE_RULE in claude.told(claude.reads("billing/export.py"))
    assert FILE_RULE in claude.before(claude.reads("billing/export.py"), agent_id="a1")[1]
    cli.run("remember", "--personal", "I prefer short answers.")
    assert "short answers" in str(claude.fire("SubagentStart", agent_id="a2", agent_type="Explore"))
    assert "short answers" in str(agent("copilot").fire("subagentStart", agentName="explore"))
    assert claude.told(claude.reads("billing/export.py")) == ""


def test_only_a_persons_prompt_to_the_agent_itself_is_answered(agent, cli):
    cli.run("remember", "Refund webhooks must be verified with the signing key.")
    claude, question = agent("claude-code"), "How are refund webhooks verified?"
    assert claude.fire("UserPromptSubmit", prompt=question, source="system") == {}
    by_copilot = {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "timestamp": "2026-01-01T00:00:00Z"}
    event = json.dumps(by_copilot | {"cwd": str(claude.folder), "prompt": question}).encode()
    assert (
        subprocess.run(claude.command("UserPromptSubmit"), shell=True, input=event, capture_output=True).stdout == b""
    )
    assert "signing key" in claude.prompt(question)
    assert "signing key" in agent("copilot", "s2").prompt(question)


def test_stats_count_the_hooks_that_ran_out_of_time(agent, cli):
    with subprocess.Popen(agent("codex").command("Stop"), shell=True, stdin=subprocess.PIPE) as waiting:
        waiting.wait(timeout=30)
    assert cli.json("stats")["delivery"]["timeouts"] == 1


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_the_plugin_for_opencode(taught, cli, home, repo, tmp_path):
    def session():
        script = Path(__file__).with_name("opencode_session.mjs")
        done = subprocess.run(["node", script, plugin, repo.path], capture_output=True, check=True, timeout=120)
        return json.loads(done.stdout)

    cli.run("remember", "--personal", "I prefer short answers.")
    cli.run("guard", "add", "Never push to main.")
    for name in ("AGENTS.md", "CLAUDE.md"):
        (repo.path / name).unlink()
    plugin = Path(shutil.copy(home / SETTINGS["opencode"], tmp_path / "plugin.mjs"))
    seen = session()
    assert seen["config"]["mcp"]["rotulus"]["command"][1:] == ["mcp"]
    typed, added = seen["first"]
    assert added["synthetic"] and added["id"] > typed["id"] and "short answers" in added["text"]
    assert len(seen["second"]) == 1 and "short answers" in seen["subagent"][1]["text"]
    assert seen["failed"].startswith(ERROR) and "nix" in seen["failed"]
    assert "Never push to main." in seen["pushed"] and seen["listed"] == "a b"

    plugin.write_text(plugin.read_text().replace('"hook": ["', '"hook": ["/gone'))
    seen = session()
    assert (len(seen["first"]), seen["failed"], seen["pushed"]) == (1, ERROR, "pushed")


def test_doctor_notices_a_plugin_of_another_version(agent, cli, home):
    plugin = home / SETTINGS["opencode"]
    plugin.write_text(plugin.read_text().replace("session.idle", "session.rest"))
    assert "OpenCode: its settings are from another version" in cli.run("doctor", code=1).stdout
    cli.run("init", "--yes")
    cli.run("doctor")


def test_the_command_line_stops_a_brief_and_takes_that_back(agent, taught, cli):
    def told(session):
        claude = agent("claude-code", session)
        return claude.told(claude.reads("billing/export.py"))

    assert FILE_RULE in told("one")
    [brief] = [one for one in cli.json("told") if one["text"] == FILE_RULE]
    assert "at the file `billing/export.py`" in cli.run("told").stdout
    assert "no longer told" in cli.run("told", "--not-helpful", brief["key"]).stdout
    assert FILE_RULE not in told("two") and brief["key"] in cli.run("told", "--stopped").stdout
    cli.run("told", "--undo", brief["key"])
    assert FILE_RULE in told("three")
