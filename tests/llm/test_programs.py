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


def test_codex_gets_the_users_model_and_host_and_none_of_their_servers(cli, programs, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    (tmp_path / "config.toml").write_text(
        'model = "large"\nmodel_provider = "office"\n[mcp_servers.mail]\ncommand = "mail-server"\n'
        '[model_providers.office]\nbase_url = "https://llm.example/v1"\nexperimental_bearer_token = "hush"\n'
    )
    last_run = stand_in(programs, "codex", REPLY)
    cli.run("config", "set", "provider", "codex")
    cli.run("crystallize")
    arguments = last_run()["args"]
    assert {"--ignore-user-config", "features.apps=false", "features.plugins=false"} <= set(arguments)
    assert {'model="large"', 'model_providers.office.base_url="https://llm.example/v1"'} <= set(arguments)
    assert not [word for word in arguments if "mail" in word or "hush" in word]


def test_init_offers_what_it_finds_and_spends_only_on_a_typed_choice(cli, repo, programs):
    from click.testing import CliRunner

    from rotulus.interfaces.cli.app import app

    stand_in(programs, "codex", REPLY)
    stand_in(programs, "ollama", "NAME ID SIZE\nsmall:8b 1a 5 GB\nnomic-embed-text:latest 2b 1 GB")
    shown = cli.run("init", "--yes").stdout
    assert "1. codex: 1 episode so far, about" in shown and "2. ollama small:8b" in shown and "nomic" not in shown
    assert "200,000 tokens" in shown and "needs a model" not in shown
    init = ["init", "--project", str(repo.path)]
    for typed in ("", "\n"):
        assert "nothing was spent" in CliRunner().invoke(app, init, input=typed).output
    assert not (programs / "codex.json").exists()
    assert CliRunner().invoke(app, init, input="1\n").exit_code == 0
    assert cli.believed() == [LEARNED]


@pytest.mark.parametrize(
    "said", ["Почини оплату заказа, она падает на втором шаге", "Bitte den Export für alle Kunden neu schreiben"]
)
def test_init_and_doctor_say_that_another_language_needs_a_model(cli, transcript, said):
    transcript().human(said)
    assert "needs a model" in cli.run("init", "--yes").stdout
    assert "needs a model" in cli.run("doctor").stdout
