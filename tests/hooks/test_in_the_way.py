"""Whatever is broken, a hook ends with 0, says nothing that blocks, and leaves nothing behind."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest
from support.agents import Agent, in_use, log_of, settle

from rotulus.core.jobs import spool
from rotulus.interfaces.hooks.process import DEADLINE_SECONDS

HOOK = [sys.executable, "-m", "rotulus", "hook", "run"]
RULE = "Never edit the generated client by hand."


def hook(*words, data=b""):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return subprocess.run([*HOOK, *words], input=data, capture_output=True, timeout=30)


def processes_of(store):
    listing = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True, check=True).stdout
    return [line for line in listing.splitlines() if str(store) in line]


@pytest.mark.parametrize(
    "event", ["SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "PreCompact", "SessionEnd"]
)
def test_a_corrupt_store_is_logged_and_left_as_it_is(event, repo, store_folder):
    store_folder.mkdir()
    (store_folder / "rotulus.db").write_bytes(b"not a database" * 500)
    fields = {"prompt": "run the tests", "tool_name": "Bash", "tool_input": {"command": "git push"}}
    done = hook("--agent", "codex", data={"hook_event_name": event, "cwd": str(repo.path), **fields})
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert "not a database" in log_of(store_folder) or "gave up" in log_of(store_folder)
    assert (store_folder / "rotulus.db").read_bytes() == b"not a database" * 500


@pytest.mark.parametrize(
    ("words", "data", "cause"),
    [
        (["--agent", "codex"], b"", "no JSON object"),
        (["--agent", "codex"], b'{"prompt": "zanzibar', "no JSON object"),
        (["--agent", "codex"], b"[" * 100_000, "no JSON object"),
        (["--agent=codex"], b"{}", "no hook_event_name"),
        (["--agent", "nobody"], b"", "unknown"),
        (["--nonsense"], b"", "unknown"),
    ],
    ids=["empty", "cut", "nested", "no event", "agent", "option"],
)
def test_bad_input_is_logged_without_its_text(words, data, cause, store_folder):
    store_folder.mkdir()
    done = hook(*words, data=data)
    assert (done.returncode, done.stdout) == (0, b"")
    assert cause in log_of(store_folder) and "zanzibar" not in log_of(store_folder)


def test_with_no_store_a_hook_creates_nothing(repo, store_folder):
    done = hook("--agent", "gemini", data={"hook_event_name": "AfterAgent", "cwd": str(repo.path)})
    assert (done.returncode, done.stdout, store_folder.exists()) == (0, b"{}\n", False)


def test_standard_input_left_open_ends_at_the_deadline(store_folder):
    store_folder.mkdir()
    with subprocess.Popen([*HOOK, "--agent", "codex"], stdin=subprocess.PIPE) as process:
        assert process.wait(timeout=30) == 0
    assert DEADLINE_SECONDS < 2 and "waiting for the event" in log_of(store_folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_whole_event_is_answered_though_standard_input_stays_open(encoding, cli, repo):
    cli.run("remember", "Invoices are numbered by the café service.")
    event = {"hook_event_name": "UserPromptSubmit", "cwd": str(repo.path), "prompt": "Who numbers café invoices?"}
    with subprocess.Popen([*HOOK, "--agent", "codex"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(f"{json.dumps(event, ensure_ascii=False)}\r\n".encode(encoding))
        process.stdin.flush()
        assert "café service" in json.load(process.stdout)["hookSpecificOutput"]["additionalContext"]


def test_compaction_is_never_blocked(agent, transcript, cli, store_folder):
    said = transcript().human(RULE)
    for _ in range(3):
        assert agent("claude-code").fire("PreCompact", trigger="auto", transcript_path=said.path) == {}
    settle(store_folder)
    assert len(cli.fact("generated client")["evidence"]) == 1


def test_work_is_not_lost_while_the_store_is_locked(agent, transcript, cli, store_folder):
    said = transcript().human(RULE)
    other = sqlite3.connect(store_folder / "rotulus.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    agent("claude-code").fire("Stop", transcript_path=said.path)
    assert len(spool.files(store_folder)) == 1
    other.close()
    settle(store_folder)
    assert RULE in cli.believed()


@pytest.mark.skipif(not shutil.which("ps"), reason="needs ps")
def test_no_process_is_left_after_50_hooks_and_an_mcp_server(agent, transcript, cli, repo, store_folder):
    claude, said = agent("claude-code"), transcript().human(RULE)
    event = json.dumps(claude.payload("Stop", transcript_path=str(said.path))).encode()
    for _ in range(2):
        hooks = [subprocess.Popen(claude.command("Stop"), shell=True, stdin=subprocess.PIPE) for _ in range(25)]
        for process in hooks:
            process.stdin.write(event)
            process.stdin.close()
        assert [process.wait(timeout=60) for process in hooks] == [0] * 25
    server = json.loads((claude.home / ".claude.json").read_text())["mcpServers"]["rotulus"]
    served = subprocess.run([server["command"], *server["args"]], cwd=repo.path, input=b"", timeout=60)
    assert served.returncode == 0
    settle(store_folder)
    deadline = time.monotonic() + 30
    while processes_of(store_folder) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert processes_of(store_folder) == []
    assert len(cli.fact("generated client")["evidence"]) == 1


def test_hooks_run_from_a_folder_with_an_awkward_name_and_a_bare_environment(home, repo, cli, tmp_path, monkeypatch):
    tools = tmp_path / "My Tools (é)" / "it's $HOME"
    tools.mkdir(parents=True)
    script = shutil.copy(Path(sysconfig.get_path("scripts"), "rotulus"), tools)
    in_use(home, "codex")
    for _ in range(2):
        subprocess.run([script, "init", "--yes"], cwd=repo.path, check=True, capture_output=True)
    cli.run("remember", "--personal", "I prefer short answers.")
    codex = Agent("codex", home, repo.path, tmp_path / "store")
    with monkeypatch.context() as desktop:
        desktop.setenv("PATH", os.pathsep.join([os.defpath, os.path.dirname(shutil.which("git"))]))
        desktop.delenv("ROTULUS_HOME")
        assert "My Tools (é)" in codex.command("SessionStart") and "short answers" in codex.start()
        repo.commit("Use uv", {"pyproject.toml": '[project]\nname = "shop"\n', "uv.lock": ""})
    settle(codex.store)
    assert "uv" in cli.stack()

    os.remove(script)
    assert subprocess.run(codex.command("Stop"), shell=True, input=b"{}", capture_output=True).returncode == 0
    assert "cannot be found" in cli.run("doctor", code=1).stdout
    cli.run("hook", "install")
    cli.run("doctor")


def test_the_prompt_hook_imports_nothing_heavy(cli, repo):
    cli.run("remember", "Invoices are numbered by the billing service.")
    event = {"hook_event_name": "UserPromptSubmit", "cwd": str(repo.path), "prompt": "Who numbers invoices?"}
    command = [sys.executable, "-X", "importtime", *HOOK[1:], "--agent", "codex"]
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "billing" in done.stdout and "sqlite3" in imported
    assert not imported & {"click", "numpy", "dataclasses", "subprocess", "logging", "re2", "inspect", "chardet"}


def test_a_tool_hook_with_nothing_to_say_does_not_open_the_store(cli, repo):
    cli.run("guard", "add", "Never edit `vendor/`.")
    call = {"tool_name": "Bash", "tool_input": {"command": "cargo build && cat src/lib.rs"}}
    event = {"hook_event_name": "PreToolUse", "cwd": str(repo.path), **call}
    command = [sys.executable, "-X", "importtime", *HOOK[1:], "--agent", "codex"]
    done = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == "" and "sqlite3" in imported and "rotulus.core.engine" not in imported
