"""The plain JSONL format, for any agent that has no reader. docs/formats.md describes it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rotulus.core.values.steps import Step
from rotulus.project.transcripts import files, jsonl
from rotulus.project.transcripts.jsonl import Record
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import UNKNOWN, Recorder, content_text, instant, string

_OPENING_RECORDS = 5
_BODIES = frozenset({"text", "content", "command", "paths"})


class Plain:
    name = "plain"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        for folder in folders:
            for path in files.walk(folder / ".rotulus" / "transcripts", (".jsonl",)):
                yield from self.detect(Path(path))

    def detect(self, path: Path) -> list[Transcript]:
        if not files.json_head(path):
            return []
        # A `type` marks another format's record, such as a message in an old Codex file.
        records = jsonl.first(path, _OPENING_RECORDS)
        is_ours = any("role" in r and "type" not in r and not _BODIES.isdisjoint(r) for r in records)
        return files.whole(self.name, path) if is_ours else []

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        log = _Log(transcript.path.stem, files.modified(transcript.path), skipped)
        return log.run(jsonl.records(transcript.path, position, skipped), log.take)


class _Log(Recorder):
    def __init__(self, conversation: str, at: int, skipped: Skipped) -> None:
        super().__init__(conversation, at, skipped)
        self._default = conversation

    def take(self, line: tuple[int, Record]) -> None:
        self.position, record = line
        get = record.get
        self.conversation = str(get("conversation") or self._default)
        self.time = get("time") or get("timestamp")
        if self.time and instant(self.time) is None:
            self.skipped("time that is neither ISO 8601 nor counted from 1970")
        self.folder, self.branch = string(get("folder")), string(get("branch"))
        self.subagent = get("subagent") is True
        self.enter(f"{self.conversation}:{get('id', f'@{self.position}')}")
        role, text = string(get("role")).strip().lower(), content_text(get("text") or get("content"))
        if role in ("user", "human"):
            self.prompt(text, queued=get("interrupts") is True)
        elif role in ("assistant", "agent"):
            self.agent(text)
        elif role == "plan":
            self.plan(text)
        elif role == "tool":
            self._tool(record, text)
        elif role not in ("system", "developer"):
            self.skipped(UNKNOWN)

    def _tool(self, record: Record, text: str) -> None:
        name = "shell" if record.get("command") else string(record.get("tool")) or "tool"
        failed = record.get("failed")
        self.call("", name, record)
        self.result("", text, failed if isinstance(failed, bool) else None, declined=record.get("declined") is True)
