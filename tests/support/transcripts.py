"""Claude Code transcripts for tests, written line by line as the agent writes them."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta

from rotulus.project.transcripts import discovery

DECLINED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\n"
)


class ClaudeTranscript:
    """Each method appends to the file at once, ten seconds after the last record, and returns the transcript."""

    def __init__(self, path, cwd, *, on="2025-06-01", session=None, branch="main", subagent=False):
        self.path, self.cwd, self.branch, self.subagent = path, str(cwd), branch, subagent
        self.session = session or str(uuid.uuid4())
        self.parent = None
        self.on(on)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    @classmethod
    def in_home(cls, home, cwd, **options):
        """A transcript where Claude Code would keep it, so that discovery finds it."""
        session = options.setdefault("session", str(uuid.uuid4()))
        folder = home / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd))
        return cls(folder / f"{session}.jsonl", cwd, **options)

    def on(self, when):
        """Set the clock to an ISO time, or to nine in the morning of a date."""
        self.clock = datetime.fromisoformat(when if "T" in when else f"{when}T09:00:00").replace(tzinfo=UTC)
        return self

    def human(self, text, **fields):
        return self.record("user", message={"role": "user", "content": text}, **fields)

    def agent(self, text):
        return self._assistant({"type": "text", "text": text})

    def thinking(self, text):
        return self._assistant({"type": "thinking", "thinking": text, "signature": ""})

    def plan(self, text):
        """A plan that the human approved, handed to a fresh conversation."""
        return self.human(f"Implement the following plan:\n\n{text}", planContent=text)

    def interrupt(self, text):
        """The human stops the agent and says this."""
        return self.human([{"type": "text", "text": "[Request interrupted by user]"}]).human(text)

    def queued(self, text):
        """The human types this while the agent works."""
        return self.record("attachment", attachment={"type": "queued_command", "prompt": text, "commandMode": "prompt"})

    def shell(self, command, output="", *, failed=False):
        return self.tool("Bash", {"command": command}, f"Exit code 1\n{output}" if failed else output, failed=failed)

    def declined(self, command, correction):
        """The human refuses a command and says what to do instead."""
        return self.tool("Bash", {"command": command}, DECLINED + correction, failed=True)

    def edit(self, path):
        return self.tool("Edit", {"file_path": str(path), "old_string": "a", "new_string": "b"}, "Updated.")

    def read(self, path, content=""):
        return self.tool("Read", {"file_path": str(path)}, content)

    def tool(self, name, arguments, output="", *, failed=False, **fields):
        return self.call(name, arguments).result(output, failed=failed, **fields)

    def call(self, name, arguments):
        self.last_call = f"toolu_{uuid.uuid4().hex[:24]}"
        return self._assistant({"type": "tool_use", "id": self.last_call, "name": name, "input": arguments})

    def result(self, output, *, failed=False, call=None, **fields):
        block = {"type": "tool_result", "tool_use_id": call or self.last_call, "content": output, "is_error": failed}
        return self.human([block], **fields)

    def fork(self, path):
        """A new conversation that replays this one."""
        fork = ClaudeTranscript(path, self.cwd, branch=self.branch)
        path.write_bytes(self.path.read_bytes().replace(self.session.encode(), fork.session.encode()))
        fork.parent, fork.clock = self.parent, self.clock
        return fork

    def record(self, kind, **fields):
        self.clock += timedelta(seconds=10)
        record = {
            "parentUuid": self.parent,
            "isSidechain": self.subagent,
            "cwd": self.cwd,
            "sessionId": self.session,
            "version": "2.1.50",
            "gitBranch": self.branch,
            "type": kind,
            "uuid": str(uuid.uuid4()),
            "timestamp": self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        } | fields
        self.parent = record["uuid"]
        return self.raw(json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n")

    def raw(self, text):
        with self.path.open("ab") as file:
            file.write(text.encode(errors="backslashreplace"))
        return self

    def _assistant(self, block):
        return self.record("assistant", message={"role": "assistant", "model": "claude", "content": [block]})


def write_lines(path, *records):
    """A JSONL file of any agent's records."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


def write_text(path, content):
    """A file of text, or of indented JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, indent=2, ensure_ascii=False)
    path.write_text(text, encoding="utf-8")
    return path


def steps_in(*paths, position=0, skipped=None):
    """The steps of these files or folders. Nothing may be skipped, unless a list is given for the reasons."""
    reasons = [] if skipped is None else skipped
    found = discovery.in_paths(paths, reasons.append)
    steps = [step for transcript in found for step in discovery.read(transcript, position, reasons.append)]
    assert skipped is not None or reasons == []
    return steps


def steps_for(*folders):
    """The steps of the transcripts that discovery finds for these folders."""
    reasons = []
    found = discovery.discover(folders, reasons.append)
    steps = [step for transcript in found for step in discovery.read(transcript, 0, reasons.append)]
    assert reasons == []
    return steps


def outline(steps):
    """Each step in a line: `human: text`, `human!: text` for an interruption, or `shell failed: command -> output`."""
    lines = []
    for step in steps:
        if call := step.call:
            state = " declined" if call.declined else " failed" if call.failed else ""
            subject = call.command or " ".join(call.paths) or call.tool
            lines.append(f"{call.action}{state}: {subject}" + (f" -> {step.text}" if step.text else ""))
        else:
            lines.append(f"{step.voice}{'!' * step.interrupts}: {step.text}")
    return lines
