"""Cline: a JSON document for each conversation, or in older versions a folder for each task."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rotulus.core.values.steps import Step
from rotulus.project.transcripts import files, prompts
from rotulus.project.transcripts.jsonl import Record
from rotulus.project.transcripts.locations import Project, agent_home, app_settings
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import Recorder, content_text, instant, string

_SESSION_SUFFIX = ".messages.json"
_SHOWN, _SENT = "ui_messages.json", "api_conversation_history.json"
_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_WRAPPER = re.compile(r"</?(?:user_input|user_command)\b[^<>]{0,200}>")
# Anchored, for a tool's output is sent in the user's role too and can hold these tags.
_SAID = re.compile(
    r"(?:\[(?:ask_followup_question|attempt_completion|plan_mode_respond)[^\n]{0,2000}\] Result:\s*)?"
    r"(?:The user (?:denied|provided|has provided)[^<]{0,400})?<(task|feedback|answer|user_message)>"
)
_TOOL_MARKUP = re.compile(r"<(thinking|task_progress|\w+_files?|execute_command|use_mcp_tool|browser_action)>")
_EDITS = ("editedExistingFile", "newFileCreated", "fileDeleted")


class Cline:
    name = "cline"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        project = Project(folders)
        data = agent_home("CLINE_DATA_DIR", str(agent_home("CLINE_DIR", ".cline") / "data"))
        for entry in files.entries(agent_home("CLINE_SESSION_DATA_DIR", str(data / "sessions"))):
            if files.field(files.head(f"{entry.path}/{entry.name}.json"), "cwd") in project:
                for path in files.walk(entry.path, (_SESSION_SUFFIX,)):
                    yield from self.detect(Path(path))
        extension = Path("User", "globalStorage", "saoudrizwan.claude-dev")
        for root in (data, *(app_settings() / editor / extension for editor in _EDITORS)):
            history = root / "state" / "taskHistory.json"
            tasks = files.parsed(files.text(history)) if history.is_file() else None
            for task in map(files.mapping, tasks if isinstance(tasks, list) else ()):
                if task.get("cwdOnTaskInitialization") in project:
                    folder = root / "tasks" / Path(str(task.get("id"))).name
                    yield from self.detect(folder / _SHOWN) or self.detect(folder / _SENT)

    def detect(self, path: Path) -> list[Transcript]:
        if path.name in (_SHOWN, _SENT):
            return files.whole(
                self.name, path, path.parent.name, copy=path.name == _SENT, rewinds_in_place=path.name == _SHOWN
            )
        is_ours = path.name.lower().endswith(_SESSION_SUFFIX) and '"messages"' in files.head(path)
        return files.whole(self.name, path, path.name[: -len(_SESSION_SUFFIX)]) if is_ours else []

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        path, name = transcript.path, transcript.conversation
        started = instant(int(name)) if name.isdecimal() else None  # an older task is named after its time
        task = _Task(name, started or files.modified(path), skipped)
        task.enter(name)
        document = files.document(path, skipped)
        if isinstance(document, list) and path.name == _SHOWN:
            return task.run([*document, {"say": "end"}], task.take_shown)
        if isinstance(document, list):
            return task.run(document, task.take_sent)
        document = files.mapping(document)
        manifest = files.settings(path.with_name(f"{path.parent.name}.json"))
        task.folder, task.time = string(manifest.get("cwd")), manifest.get("started_at")
        task.subagent = document.get("agent", "lead") != "lead"
        return task.run(document.get("messages") or (), task.take)


def _is_typed(message: Record, text: str) -> bool:
    """Cline's own reminders start no run. Nor does a prompt that is typed in mid-run, but that is wrapped."""
    metadata = files.mapping(message.get("metadata"))
    if metadata.get("kind") or metadata.get("displayRole") in ("system", "status"):
        return False
    return metadata.get("userRunSpan") != 0 or bool(_WRAPPER.search(text))


class _Task(Recorder):
    _output = ""
    _begun = False

    def take(self, message: Record) -> None:
        self.time = message.get("ts") or self.time
        if message.get("id"):
            self.enter_record(message["id"])
        for block in message["content"]:
            if block["type"] == "tool_use":
                self.call(block["id"], block["name"], block.get("input"))
            elif block["type"] == "tool_result":
                self._result(block)
            elif block["type"] == "text" and message["role"] == "assistant":
                self.agent(block["text"])
            elif block["type"] == "text" and _is_typed(message, block["text"]):
                self.prompt(_WRAPPER.sub("", block["text"]))

    def _result(self, block: Record) -> None:
        content = block.get("content")
        parts = [p for p in content if isinstance(p, dict) and "success" in p] if isinstance(content, list) else []
        output = "\n".join(content_text(p.get("result")) or string(p.get("error")) for p in parts)
        failed = bool(block.get("is_error")) or not all(part["success"] for part in parts)
        self.answer(block["tool_use_id"], output or content_text(content), failed)

    def take_shown(self, message: Record) -> None:
        """A message as the editor showed it. A command's output follows it in pieces."""
        kind, text = message.get("say") or message.get("ask"), string(message.get("text"))
        if message.get("partial"):
            return
        if kind == "command_output":
            self._output += f"{text}\n"
            return
        if kind not in ("checkpoint_created", "task_progress"):
            self.answer("command", self._output)
            self._output = ""
        self.time = message.get("ts")
        if kind in ("task", "user_feedback") or (kind == "text" and not self._begun):
            self.prompt(text)
        elif kind in ("text", "completion_result"):
            self.agent(text.removesuffix("HAS_CHANGES"))
        elif kind in ("plan_mode_respond", "followup"):
            self.agent(string(files.mapping(text).get("response") or files.mapping(text).get("question")))
        elif kind == "command":
            self.call("command", "execute_command", text.removesuffix("REQ_APP"))
        elif kind == "tool":
            tool = files.mapping(text)
            self.tool("edit" if tool.get("tool") in _EDITS else string(tool.get("tool")), tool)
        self._begun = True

    def take_sent(self, message: Record) -> None:
        """A message as it went to the model: only the words of the two sides are taken."""
        self.time = message.get("ts")
        content = message["content"]
        for text in (content_text([block]) for block in (content if isinstance(content, list) else [content])):
            if message["role"] == "assistant":
                self.agent(prompts.inside(text, "result") or prompts.without_elements(text, _TOOL_MARKUP))
            elif said := _SAID.match(text.lstrip()):
                self.prompt(prompts.inside(text, said[1]) or "")
