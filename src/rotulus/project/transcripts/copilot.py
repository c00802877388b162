"""GitHub Copilot CLI: a JSONL log of events for each conversation. A rewind cuts the log, and is not logged itself."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rotulus.core.values.steps import Step
from rotulus.project.transcripts import files, jsonl
from rotulus.project.transcripts.jsonl import Record
from rotulus.project.transcripts.locations import Project, agent_home
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import UNKNOWN, Recorder, content_text, string

_SIGNATURE = re.compile(r'"type":\s*"(?:session\.start|user\.message|assistant\.message)"')
_PLACES = ("session.start", "session.resume", "session.context_changed")


class Copilot:
    name = "copilot"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        project = Project(folders)
        for entry in files.entries(agent_home("COPILOT_HOME", ".copilot") / "session-state"):
            path = entry.path if entry.name.endswith(".jsonl") else f"{entry.path}/events.jsonl"
            if files.field(files.head(path), "cwd") in project:
                yield from self.detect(Path(path))

    def detect(self, path: Path) -> list[Transcript]:
        head = files.json_head(path)
        if _SIGNATURE.search(head):
            found = files.whole(self.name, path, files.field(head, "sessionId"))
            return [transcript._replace(rewinds_in_place=True) for transcript in found]
        return []

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        path = transcript.path
        events = _Events(transcript.conversation or path.stem, files.modified(path), skipped)
        head = files.head(path)
        events.folder, events.branch = files.field(head, "cwd"), files.field(head, "branch")
        return events.run(jsonl.records(path, position, skipped), events.take)


class _Events(Recorder):
    def take(self, line: tuple[int, Record]) -> None:
        self.position, event = line
        kind, data = string(event.get("type")), files.mapping(event.get("data"))
        self.time = event.get("timestamp") or self.time
        self.subagent = bool(event.get("agentId") or data.get("parentToolCallId"))
        self.enter_record(event.get("id"))
        if kind == "user.message":
            if data.get("source") in (None, "", "user"):
                self.prompt(data["content"])
        elif kind == "assistant.message":
            self.agent(string(data.get("content")))
            for request in data.get("toolRequests") or ():
                arguments = request.get("arguments")
                self.call(request["toolCallId"], request["name"], files.mapping(arguments) or arguments)
        elif kind == "tool.execution_start":
            if not self.waiting(data["toolCallId"]):
                self.call(data["toolCallId"], data["toolName"], data.get("arguments"))
        elif kind == "tool.execution_complete":
            self._complete(data)
        elif kind in _PLACES:
            context = files.mapping(data.get("context")) or data
            self.folder, self.branch = context.get("cwd") or self.folder, context.get("branch") or self.branch
        elif kind == "abort":
            self.interrupted = True
        elif "." not in kind:
            self.skipped(UNKNOWN)

    def _complete(self, data: Record) -> None:
        result, error = data.get("result"), files.mapping(data.get("error"))
        output = content_text(result.get("content") if isinstance(result, dict) else result)
        self.answer(data["toolCallId"], output or string(error.get("message")), data.get("success") is False)
