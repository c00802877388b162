"""The user's agent program, run headless. Stand-ins print what each program's reference says it does."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from support.models import fact, facts, stand_in

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The stand-ins are scripts with a #! line.")

SAID = "the @warehouse people get cross when order exports land outside their night window"
LEARNED = "Order exports land in the warehouse's night window."
REPLY = facts(fact(SAID, LEARNED))
USAGE = {"input_tokens": 10, "cache_read_input_tokens": 900, "output_tokens": 90}
CLAUDE = {"type": "result", "is_error": False, "result": REPLY, "total_cost_usd": 0.02, "usage": USAGE}
PROGRAMS = {
    "claude-code": ("claude", json.dumps(CLAUDE), {"--print", "--no-session-persistence", "--tools", ""}),
    "codex": ("codex", REPLY, {"exec", "--ephemeral", "read-only", "-"}),
    "gemini-cli": ("gemini", "Loaded cached credentials.\n" + json.dumps({"response": REPLY}, indent=2), {"json"}),
    "command": ("my agent", REPLY, {"--quiet", "two words"}),
}


@pytest.fixture(autouse=True)
def programs(cli, tmp_path, monkeypatch, transcript):
    """The only folder on PATH, so that no real agent can be started."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    transcript().human(SAID)
    cli.run("config", "set", "agent-command", "'my agent' --quiet \"two words\"")
    return folder


@pytest.mark.parametrize("provider", PROGRAMS)
def test_a_program_runs_only_by_opt_in_and_away_from_the_project(cli, repo, programs, provider):
    name, printed, arguments = PROGRAMS[provider]
    last_run = stand_in(programs, name, printed)
    cli.run("crystallize")
    assert not (programs / f"{name}.json").exists()
    cli.run("config", "set", "provider", provider)
    used = cli.json("crystallize")["model"]
    run = last_run()
    assert cli.believed() == [LEARNED] and arguments <= set(run["args"])
    assert (run["hooks"], run["files"], Path(run["cwd"]).exists()) == ("off", [], False)
    assert "night window" in run["prompt"] and "@" not in run["prompt"]
    assert (used["tokens"] == 1000 and used["dollars"] == 0.02) == (provider == "claude-code")


def test_its_runs_are_never_read_back(cli, programs, transcript):
    last_run = stand_in(programs, "codex", REPLY)
    cli.run("config", "set", "provider", "codex")
    cli.run("crystallize")
    before = cli.json("facts", "--all")
    for _ in range(3):
        transcript().human(last_run()["prompt"]).agent(f"{REPLY}\nExports must never be late, because CI breaks.")
    run = cli.json("crystallize")
    assert (run["turns"], run["model"]["tokens"], cli.json("facts", "--all")) == (0, 0, before)


def test_a_program_that_is_missing_or_fails_is_named(cli, programs):
    cli.run("config", "set", "provider", "claude-code")
    assert "claude is not on PATH" in cli.run("crystallize").stderr
    stand_in(programs, "claude", json.dumps({"is_error": True, "result": "Not logged in"}), code=1)
    assert "claude failed: Not logged in." in cli.run("crystallize").stderr
    stand_in(programs, "claude", json.dumps([{"type": "system"}, CLAUDE]))
    cli.run("crystallize")
    assert cli.believed() == [LEARNED]


def test_a_program_that_hangs_is_ended_with_what_it_started(cli, programs, tmp_path, monkeypatch):
    monkeypatch.setattr("rotulus.core.io.retry.ATTEMPTS_MAX", 1)
    beat = tmp_path / "beat"
    hang = f"import time\nos.fork()\nwhile True:\n    open({str(beat)!r}, 'a').write('.')\n    time.sleep(0.01)"
    stand_in(programs, "codex", "", then=hang)
    cli.run("config", "set", "provider", "codex")
    cli.run("config", "set", "model-timeout", "1")
    assert "no answer" in cli.run("crystallize").stderr
    time.sleep(0.1)
    size = os.path.getsize(beat)
    time.sleep(0.1)
    assert os.path.getsize(beat) == size
