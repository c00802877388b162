"""Windsurf: the JSONL files that Cascade writes while a `post_cascade_response_with_transcript` hook is set."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rotulus.core.values.steps import Step
from rotulus.project.transcripts import files, jsonl
from rotulus.project.transcripts.jsonl import Record
from rotulus.project.transcripts.locations import Project
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import UNKNOWN, Recorder, string

_SIGNATURE = re.compile(r'"(?:user_input|planner_response)"\s*:\s*\{')
_PATH = re.compile(r'"(?:cwd|path|file_path)"\s*:\s*("(?:/|file:|[A-Za-z]:)(?:[^"\\]++|\\.)*+")')
_SEARCHED_BYTES = 2**17


class Windsurf:
    name = "windsurf"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        """No folder is recorded, so a conversation belongs where the first path that it worked on is."""
        project = Project(folders)
        for path in files.walk(Path.home() / ".windsurf" / "transcripts", (".jsonl",)):
            first = _PATH.search(files.head(path, _SEARCHED_BYTES))
            if first and files.parsed(first[1]) in project:
                yield from self.detect(Path(path))

    def detect(self, path: Path) -> list[Transcript]:
        is_ours = _SIGNATURE.search(files.json_head(path))
        return files.whole(self.name, path, path.stem, rewinds_in_place=True) if is_ours else []

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        """The file is written anew after every response, so it is always read whole."""
        cascade = _Cascade(transcript.path.stem, files.modified(transcript.path), skipped)
        cascade.enter(cascade.conversation)
        return cascade.run((record for _, record in jsonl.records(transcript.path, 0, skipped)), cascade.take)


class _Cascade(Recorder):
    def take(self, record: Record) -> None:
        kind, status = string(record.get("type")), record.get("status")
        data = record.get(kind)
        self.time = record.get("timestamp")
        if not isinstance(data, dict):
            self.skipped(UNKNOWN)
        elif kind == "user_input":
            self.prompt(data["user_response"])
        elif status == "canceled":
            self.interrupted = True
        elif kind == "planner_response":
            self.agent(string(data.get("response")))
        elif kind in ("run_command", "code_action", "view_file") and status in ("done", "error", None):
            failed = True if status == "error" else data["exit_code"] != 0 if "exit_code" in data else None
            self.tool(kind, data, string(data.get("output")), failed)
