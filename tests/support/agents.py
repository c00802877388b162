"""Stand-ins for agents: they read their settings, and run the hooks found there as their makers document."""

import json
import subprocess
import time
from pathlib import Path

from rotulus.core.engine import OWNER, Engine
from rotulus.core.jobs import runner, spool, worker
from rotulus.project.install import jsonc

SETTINGS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/hooks.json",
    "windsurf": ".codeium/windsurf/hooks.json",
}
# A machine that is busy with other tests can make a hook miss its deadline, which it is right to keep.
ATTEMPTS = 5


def in_use(home, *names):
    for name in names:
        (home / SETTINGS[name]).parent.mkdir(parents=True, exist_ok=True)


def log_of(store):
    file = Path(store, "rotulus.log")
    return file.read_text() if file.exists() else ""


def settle(store):
    """Wait until the worker has done all and has gone."""
    deadline = time.monotonic() + 90
    while (store / "rotulus.db").exists():
        with Engine.open(store) as engine:
            waiting = [job for job in runner.list_jobs(engine, OWNER) if job.state != "failed"]
            if not waiting and not spool.files(store) and not worker.running(store):
                return
        assert time.monotonic() < deadline, (waiting, log_of(store))
        time.sleep(0.05)


class Agent:
    def __init__(self, name, home, folder, store, session="s1"):
        self.name, self.home, self.folder, self.store, self.session = name, home, folder, store, session

    def command(self, event):
        listed = jsonc.parse((self.home / SETTINGS[self.name]).read_text())["hooks"][event]
        [command] = [h["command"] for entry in listed for h in entry.get("hooks", [entry]) if "rotulus" in h["command"]]
        return command

    def payload(self, event, **fields):
        if self.name == "windsurf":
            return {"agent_action_name": event, "trajectory_id": self.session, "tool_info": fields}
        if self.name == "cursor":
            own = {"conversation_id": self.session, "cursor_version": "2.4.0", "workspace_roots": [str(self.folder)]}
        else:
            own = {"session_id": self.session, "cwd": str(self.folder)}
        return {"hook_event_name": event, "transcript_path": None} | own | fields

    def fire(self, event, **fields):
        """The hook's reply, which is empty or JSON."""
        cwd = self.home / ".cursor" if self.name == "cursor" else self.folder
        for _ in range(ATTEMPTS):
            late = log_of(self.store).count("gave up")
            data = json.dumps(self.payload(event, **fields), default=str)
            done = subprocess.run(self.command(event), shell=True, cwd=cwd, input=data, capture_output=True, text=True)
            if log_of(self.store).count("gave up") == late:
                break
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    def start(self, source="startup"):
        if self.name == "cursor":
            return self.fire("sessionStart").get("additional_context", "")
        return self._context("SessionStart", source=source)

    def prompt(self, text):
        if self.name == "cursor":
            reply = self.fire("beforeSubmitPrompt", prompt=text)
            assert reply["continue"] is True
            return reply.get("additional_context", "")
        return self._context("BeforeAgent" if self.name == "gemini" else "UserPromptSubmit", prompt=text)

    def _context(self, event, **fields):
        reply = self.fire(event, **fields)
        if not reply:
            return ""
        context = reply["hookSpecificOutput"]["additionalContext"]
        assert reply == {
            "hookSpecificOutput": {"hookEventName": event, "additionalContext": context}
        }  # Codex is strict
        return context
