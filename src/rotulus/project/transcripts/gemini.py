"""Gemini CLI: a JSON document for each conversation, or in newer versions a JSONL log of changes to one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path

from rotulus.core.values.steps import Step
from rotulus.core.values.time import Instant
from rotulus.project.transcripts import files, jsonl
from rotulus.project.transcripts.jsonl import Record
from rotulus.project.transcripts.locations import Project, agent_home
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import UNKNOWN, Recorder, content_text, string, withdrawn

_SIGNATURE = re.compile(r'"projectHash"\s*:|"type":\s*"gemini"')
_NAME = re.compile(r"session-\d{4}-\d\d-\d\dT")
_NOTICES = ("info", "error", "warning")
_SHELL_REPORT = re.compile(
    r"\A(?:Command: .*\nDirectory: .*\n)?Output: |^(?:Process Group PGID|Background PIDs): .*|^\w+: \(none\)$", re.M
)


class Gemini:
    name = "gemini"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        home = agent_home("GEMINI_CLI_HOME") / ".gemini"
        listing = files.entries(home / "tmp")
        if not listing:
            return
        project = Project(folders)
        registry = files.mapping(files.settings(home / "projects.json").get("projects"))
        names = {str(name) for folder, name in registry.items() if folder in project}
        names |= {sha256(folder.encode(errors="replace")).hexdigest() for folder in project.with_subfolders()}
        for entry in listing:
            if entry.name in names or files.head(f"{entry.path}/.project_root").strip() in project:
                for path in files.walk(Path(entry.path, "chats"), (".json", ".jsonl")):
                    yield from self.detect(Path(path))

    def detect(self, path: Path) -> list[Transcript]:
        head = files.json_head(path)
        if _SIGNATURE.search(head) or (_NAME.match(path.name) and '"messages"' in head):
            return files.whole(self.name, path, files.field(head, "sessionId"))
        return []

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        path = transcript.path
        chat = _Chat(transcript.conversation or path.stem, files.modified(path), skipped)
        if any(files.mapping(line) for line in files.head(path).splitlines() if line.startswith("{")):
            return chat.replay(record for _, record in jsonl.records(path, 0, skipped))
        return chat.replay(filter(None, [files.mapping(files.document(path, skipped))]))


def _parts(content: object) -> list[object]:
    """One part may stand for a list of one."""
    return content if isinstance(content, list) else [content]


def _filled_in(message: Record, update: Record) -> Record:
    """The message, with the patch's content and results where it had none."""
    filled = dict(message)
    if update.get("content") and not message.get("content"):
        filled["content"] = update["content"]
    results = {call["id"]: call["result"] for call in update.get("toolCalls", ()) if call.get("result")}
    if results and message.get("toolCalls"):
        filled["toolCalls"] = [
            call | {"result": results[call["id"]]} if call.get("id") in results and not call.get("result") else call
            for call in message["toolCalls"]
        ]
    return filled


class _Chat(Recorder):
    def __init__(self, conversation: str, at: Instant, skipped: Skipped) -> None:
        super().__init__(conversation, at, skipped)
        self._records: dict[str, Record] = {}  # by the message's id
        self._standing: dict[str, list[Step]] = {}
        self._gone: list[Step] = []

    def replay(self, changes: Iterable[Record]) -> Iterator[Step]:
        """A message can be written again or taken back, so nothing is yielded before the end."""
        for change in changes:
            if "$rewindTo" in change:
                while string(change["$rewindTo"]) in self._standing:
                    self._take_back_last()
            elif "$patch" in change:
                yield from self.run([change["$patch"]], self._patch)
            else:
                for message in self._messages(change):
                    self._put(string(files.mapping(message).get("id")) or str(len(self._standing)), message)
        standing = [step for steps in self._standing.values() for step in steps]
        yield from standing
        yield from withdrawn(self._gone, standing)

    def _put(self, name: str, message: Record) -> None:
        self.enter("")
        self.enter(name if len(name) >= 32 else f"{self.conversation}:{name}")
        self._standing[name] = list(self.run([message], self._take))
        self._records[name] = message

    def _take_back_last(self) -> None:
        self._gone += self._standing.popitem()[1]

    def _patch(self, patch: Record) -> None:
        """A patch makes the log match what the model is sent, in which outputs are masked and history summarised.

        So it may fill in what a message lacked, but replaces nothing, and only a removal from the end is a rewind.
        """
        for update in (patch, *patch.get("updates", ())):
            if (name := update.get("id")) in self._standing:
                message = self._records[name]
                if (filled := _filled_in(message, update)) != message:
                    self._put(name, filled)
        removed = set(map(str, patch.get("removeIds", ())))
        while next(reversed(self._standing), None) in removed:
            self._take_back_last()

    def _messages(self, change: Record) -> list[Record]:
        if "type" in change:
            return [change]
        if "$set" not in change and "sessionId" not in change and "messages" not in change:
            self.skipped(UNKNOWN)
        meta = files.mapping(change.get("$set")) or change
        self.conversation = string(meta.get("sessionId")) or self.conversation
        self.subagent |= meta.get("kind") == "subagent"
        self.time = meta.get("startTime") or self.time
        return meta["messages"] if isinstance(meta.get("messages"), list) else []

    def _take(self, message: Record) -> None:
        self.time = message.get("timestamp") or self.time
        if message["type"] == "user":
            text = content_text(_parts(message.get("displayContent") or message["content"]))
            self.prompt(re.sub(r"\A/[\w:-]+(?:\s+|\Z)", "", text))
        elif message["type"] == "gemini":
            self.agent(content_text(_parts(message.get("content"))))
            for call in message.get("toolCalls") or ():
                self._tool(call)
        elif message["type"] in _NOTICES:
            self.interrupted |= content_text(message.get("content")).startswith("Request cancelled")
        else:
            self.skipped(UNKNOWN)

    def _tool(self, call: Record) -> None:
        name, arguments, status = call["name"], call.get("args"), call.get("status")
        if server := re.search(r"\(([^\s(]+) MCP Server\)", string(call.get("displayName"))):
            name = f"mcp__{server[1]}__{name}"
        results = (files.mapping(part).get("functionResponse", {}) for part in _parts(call.get("result")))
        responses = [result.get("response", {}) for result in results]
        output = "\n".join(string(response.get("output") or response.get("error")) for response in responses)
        output = output.removeprefix("<untrusted_context>\n").replace("\n</untrusted_context>", "", 1)
        if status == "cancelled":
            self.declined(name, arguments)
        elif status in ("success", "error", None):
            output = _SHELL_REPORT.sub("", output) if name == "run_shell_command" else output
            self.tool(name, arguments, output, status == "error")
