"""Stand-ins for agents: they read their settings, and run the hooks found there as their makers document."""

import json
import re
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
    "copilot": ".copilot/hooks/rotulus.json",
    "opencode": ".config/opencode/plugins/rotulus.js",
    "windsurf": ".codeium/windsurf/hooks.json",
}
# Each agent's tools that run, read and edit, and its name for a file.
TOOLS = {
    "claude-code": ("Bash", "Read", "Edit", "file_path"),
    "gemini": ("run_shell_command", "read_file", "replace", "file_path"),
    "cursor": ("Shell", "Read", "Write", "file_path"),
    "copilot": ("bash", "view", "edit", "path"),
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

    def command(self, event, tool=None):
        """None if no hook of ours is to fire for the tool."""
        listed = jsonc.parse((self.home / SETTINGS[self.name]).read_text())["hooks"][event]
        listed = [entry for entry in listed if not tool or re.fullmatch(entry.get("matcher", ".*"), tool)]
        commands = [hook.get("command") or hook["bash"] for entry in listed for hook in entry.get("hooks", [entry])]
        [command] = [command for command in commands if "rotulus" in command] or [None]
        return command

    def payload(self, event, **fields):
        if self.name == "windsurf":
            return {"agent_action_name": event, "trajectory_id": self.session, "tool_info": fields}
        if self.name == "copilot":
            return {"sessionId": self.session, "timestamp": 1, "cwd": str(self.folder)} | fields
        if self.name == "cursor":
            own = {"conversation_id": self.session, "cursor_version": "2.4.0", "workspace_roots": [str(self.folder)]}
        else:
            own = {"session_id": self.session, "cwd": str(self.folder)}
        return {"hook_event_name": event, "transcript_path": None} | own | fields

    def fire(self, event, **fields):
        """The hook's reply, which is empty or JSON."""
        cwd = self.home / ".cursor" if self.name == "cursor" else self.folder
        command = self.command(event, fields.get("tool_name") or fields.get("toolName"))
        if command is None:
            return {}
        for _ in range(ATTEMPTS):
            late = log_of(self.store).count("gave up")
            data = json.dumps(self.payload(event, **fields), default=str)
            done = subprocess.run(command, shell=True, cwd=cwd, input=data, capture_output=True, text=True)
            if log_of(self.store).count("gave up") == late:
                break
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    def start(self, source="startup"):
        if self.name == "cursor":
            return self.fire("sessionStart").get("additional_context", "")
        if self.name == "copilot":
            return self.fire("sessionStart", source=source).get("additionalContext", "")
        return self._context("SessionStart", source=source)

    def prompt(self, text):
        if self.name == "cursor":
            reply = self.fire("beforeSubmitPrompt", prompt=text)
            assert reply["continue"] is True
            return reply.get("additional_context", "")
        if self.name == "copilot":
            reply = self.fire("userPromptTransformed", prompt=text, transformedPrompt=f"<time/>{text}")
            changed = reply.get("modifiedTransformedPrompt", f"<time/>{text}")
            assert changed.startswith(f"<time/>{text}")
            return changed.removeprefix(f"<time/>{text}")
        return self._context("BeforeAgent" if self.name == "gemini" else "UserPromptSubmit", prompt=text)

    def runs(self, command):
        """A call, as this agent makes it: its tool and its arguments."""
        return TOOLS.get(self.name, ["Bash"])[0], {"command": command}

    def reads(self, path):
        if self.name == "codex":
            return self.runs(f"sed -n 1,80p {path}")
        return TOOLS[self.name][1], {TOOLS[self.name][3]: str(self.folder / path)}

    def edits(self, path):
        if self.name == "codex":
            return "apply_patch", {"command": f"*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch"}
        return TOOLS[self.name][2], {TOOLS[self.name][3]: str(self.folder / path)}

    def before(self, call, **fields):
        """The decision on a call, if any, and its reason or the context."""
        tool, arguments = call
        if self.name == "copilot":
            reply = self.fire("preToolUse", toolName=tool, toolArgs=json.dumps(arguments))
        elif self.name == "cursor" and tool == "Shell":
            reply = self.fire("beforeShellExecution", cwd="", **arguments)
        else:
            event = {"gemini": "BeforeTool", "cursor": "preToolUse"}.get(self.name, "PreToolUse")
            reply = self.fire(event, tool_name=tool, tool_input=arguments, **fields)
        names = {"gemini": ("decision", "reason"), "cursor": ("permission", "agent_message")}
        decision, reason = names.get(self.name, ("permissionDecision", "permissionDecisionReason"))
        reply = reply if self.name in ("gemini", "cursor", "copilot") else reply.get("hookSpecificOutput", {})
        return reply.get(decision, ""), reply.get(reason) or reply.get("additionalContext", "")

    def after(self, call, output="", code=0):
        tool, arguments = call
        if self.name == "copilot":
            result = {"resultType": "success", "textResultForLlm": f"{output}\n<exited with exit code {code}>"}
            reply = self.fire("postToolUse", toolName=tool, toolArgs=arguments, toolResult=result)
            return reply.get("additionalContext", "")
        made = {"tool_name": tool, "tool_input": arguments}
        if self.name == "cursor":
            result = json.dumps({"output": output, "exitCode": code})
            return self.fire("postToolUse", **made, tool_output=result).get("additional_context", "")
        if self.name == "gemini":
            content = f"Output: {output}" + (f"\nExit Code: {code}" if code else "")
            return self._context("AfterTool", **made, tool_response={"llmContent": content})
        if self.name == "codex":
            return self._context("PostToolUse", **made, tool_response=output)
        if code:
            return self._context("PostToolUseFailure", **made, error=f"Exit code {code}\n{output}")
        return self._context("PostToolUse", **made, tool_response={"stdout": output, "stderr": ""})

    def told(self, call):
        """All the context that a call that goes well is given."""
        decision, context = self.before(call)
        assert not decision
        return context + self.after(call)

    def _context(self, event, **fields):
        reply = self.fire(event, **fields)
        if not reply:
            return ""
        context = reply["hookSpecificOutput"]["additionalContext"]
        assert reply == {
            "hookSpecificOutput": {"hookEventName": event, "additionalContext": context}
        }  # Codex is strict
        return context
