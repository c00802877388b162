"""The commands that are written for Windows, run by real PowerShell. TEST_PWSH names it, if it is not on PATH."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rotulus.project.install import entries, program

PWSH = os.environ.get("TEST_PWSH") or shutil.which("pwsh")
ODD = "Zoë's O’Neil $HOME `tools`"
pytestmark = pytest.mark.skipif(not PWSH or sys.platform == "win32", reason="It needs pwsh, and links.")


def written(monkeypatch, agent, event, field, started):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        return entries.hook(agent, event, started)[field]


def run(command, payload=""):
    """As Windsurf, Gemini CLI and Copilot CLI do."""
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    quiet["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
    words = [PWSH, "-NoProfile", "-NonInteractive", "-Command", command]
    return subprocess.run(words, input=payload, env=os.environ | quiet, capture_output=True, text=True, timeout=60)


def test_the_hook_starts_from_an_odd_path_and_gets_its_payload(cli, repo, tmp_path, store_folder, monkeypatch):
    repo.commit("Start", {"pyproject.toml": '[project]\nname = "shop"\n'})
    cli.run("remember", "Never edit the café's menu by hand.")
    (repo.path / "AGENTS.md").unlink(missing_ok=True)
    (folder := tmp_path / ODD).mkdir()
    (folder / "rotulus").symlink_to(Path(sys.executable).with_name("rotulus"))
    (folder / "store").symlink_to(store_folder)
    monkeypatch.delenv("ROTULUS_HOME")
    started = program.Program((str(folder / "rotulus"),), str(folder / "store"))
    command = written(monkeypatch, "gemini", "SessionStart", "command", started)
    assert program.can_start(command) and entries.our_command({"command": command})
    assert command == written(monkeypatch, "codex", "Stop", "commandWindows", started).replace("codex", "gemini")
    done = run(command, json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(repo.path)}))
    assert done.returncode == 0, done.stderr
    assert "the café's menu" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(
    ("agent", "event", "field", "path"),
    [("copilot", "preToolUse", "powershell", f"/{ODD}/rotulus"), ("cursor", "stop", "command", "/gone/rotulus")],
)
def test_a_missing_program_blocks_nothing(monkeypatch, agent, event, field, path):
    done = run(written(monkeypatch, agent, event, field, program.Program((path,))), "{}")
    assert (done.returncode, done.stdout) == (0, "") and "not recognized" in done.stderr
