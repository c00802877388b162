"""Cursor: its transcript files, the editor's database and the command line's databases."""

import os
import re
from collections.abc import Iterator, Sequence
from hashlib import md5
from pathlib import Path

from rotulus.core.values.steps import Step
from rotulus.project.transcripts import cursor_editor, databases, files, jsonl, prompts
from rotulus.project.transcripts.jsonl import Record
from rotulus.project.transcripts.locations import Project, agent_home, dashed
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import UNKNOWN, Recorder, content_text, string

_TEXT = re.compile(r"\s*user:[ \t]*\n\s*<")
_SPEAKER = re.compile(r"^(user|assistant|A):[ \t]*$", re.MULTILINE)
_ASIDE = re.compile(r"^\[(?:Thinking|Tool result|(Tool call))\] ?(.*)((?:\n(?:[ \t].*|(?=\n)))*)", re.MULTILINE)
_ARGUMENT = re.compile(r"^[ \t]+(\w+)(?:: |=)(.*)", re.MULTILINE)


class Cursor:
    name = "cursor"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        project, home = Project(folders), agent_home("CURSOR_CONFIG_DIR", ".cursor")
        for entry in files.entries(home / "projects"):
            if _is_named_after(entry, project):
                for path in files.walk(f"{entry.path}/agent-transcripts", (".jsonl", ".txt")):
                    yield from self.detect(Path(path))
        if (home / "chats").is_dir():
            for folder in project.with_subfolders():
                name = md5(os.fsencode(folder), usedforsecurity=False).hexdigest()
                for path in files.walk(f"{home}/chats/{name}", ("store.db",)):
                    yield self._store(Path(path))
        yield from cursor_editor.discover(self.name, project)

    def detect(self, path: Path) -> list[Transcript]:
        if databases.is_database(path):
            with databases.opened(path) as database:
                tables = databases.tables(database)
            if "cursorDiskKV" in tables:
                return cursor_editor.conversations(self.name, path, None)
            return [self._store(path)] if {"blobs", "meta"} <= tables else []
        is_ours = _TEXT.match(files.head(path)) or (
            files.json_head(path) and any(map(_is_message, jsonl.first(path, 2)))
        )
        # The databases hold the same conversations with times and results.
        return files.whole(self.name, path, path.stem, copy=True) if is_ours else []

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        path = transcript.path
        if transcript.part:
            return cursor_editor.read(transcript, skipped)
        chat = _Chat(transcript.conversation, files.modified(path), skipped)
        chat.subagent = path.parent.name == "subagents"
        chat.enter(chat.conversation)
        if databases.is_database(path):
            return chat.run(_stored(path, chat), chat.take)
        if _TEXT.match(files.head(path)):
            parts = _SPEAKER.split(files.text(path))
            return chat.run(zip(parts[1::2], parts[2::2], strict=True), chat.take_text)
        return chat.run((record for _, record in jsonl.records(path, 0, skipped)), chat.take)

    def _store(self, path: Path) -> Transcript:
        parts = files.whole(self.name, path) + files.whole(self.name, Path(f"{path}-wal"))
        stamp = "/".join(part.stamp for part in parts)
        return Transcript(self.name, path, stamp, sum(part.size for part in parts), conversation=path.parent.name)


def _is_message(record: Record) -> bool:
    return "role" in record and "type" not in record and isinstance(record.get("message"), dict)


def _is_named_after(entry: os.DirEntry[str], project: Project) -> bool:
    """`shop-api` may stand for `shop/api` or for a sibling: it counts only if the first exists and no second does."""
    name = dashed(entry.name)
    for folder in project.spellings:
        if f"{name}-".startswith(f"{dashed(folder)}-"):
            if recorded := files.field(files.head(f"{entry.path}/.workspace_trusted"), "workspacePath"):
                return recorded in project
            found = list(_folders_named(name, os.path.dirname(folder)))
            if name == dashed(folder) or (found and all(other in project for other in found)):
                return True
    return False


def _folders_named(name: str, parent: str) -> Iterator[str]:
    for entry in files.entries(parent):
        start = dashed(entry.path)
        if start == name:
            yield entry.path
        elif name.startswith(f"{start}-") and start != dashed(parent):
            yield from _folders_named(name, entry.path)


def _stored(path: Path, chat: Recorder) -> Iterator[Record]:
    """The messages among the blobs, in the order in which they were written."""
    with databases.opened(path) as database:
        for (value,) in database.execute("SELECT value FROM meta WHERE key = '0'"):
            if re.fullmatch(r"(?:[0-9a-f]{2})+", string(value)):
                chat.time = files.mapping(bytes.fromhex(value)).get("createdAt")
        for (data,) in database.execute("SELECT CAST(data AS BLOB) FROM blobs ORDER BY rowid"):
            if data and data.startswith(b"{") and "role" in (message := files.mapping(data)):
                yield message


def _query(text: str) -> str:
    query = prompts.inside(text, "user_query")
    if query is not None:
        return query
    return "" if text.lstrip().startswith(("<", "[Previous conversation summary]")) else text


class _Chat(Recorder):
    def take(self, record: Record) -> None:
        role, content = record.get("role"), (files.mapping(record.get("message")) or record).get("content")
        if role == "user":
            self.prompt(_query(content_text(content)))
        elif role in ("assistant", "tool"):
            for block in content if isinstance(content, list) else [{"type": "text", "text": content}]:
                self._block(block, role)
        elif role != "system" and record.get("type") != "turn_ended":
            self.skipped(UNKNOWN)

    def _block(self, block: Record, role: str) -> None:
        kind = block["type"]
        if kind == "text" and role == "assistant":
            self.agent(block["text"].removesuffix("[REDACTED]"))
        elif kind == "tool_use":
            self.tool(_tool_name(block["name"], block.get("input")), block.get("input"))
        elif kind == "tool-call":
            self.call(block["toolCallId"], _tool_name(block["toolName"], block.get("args")), block.get("args"))
        elif kind == "tool-result":
            self.choices(block["toolCallId"], block.get("result"))
            self.answer(block["toolCallId"], content_text(block.get("result")))

    def take_text(self, turn: tuple[str, str]) -> None:
        speaker, text = turn
        if speaker == "user":
            self.prompt(_query(text))
            return
        done = 0
        for aside in _ASIDE.finditer(text):
            self.agent(text[done : aside.start()])
            done = aside.end()
            if aside[1]:
                self.tool(aside[2].strip(), dict(_ARGUMENT.findall(aside[3])))
        self.agent(text[done:])


def _tool_name(name: str, arguments: object) -> str:
    if name != "CallMcpTool":
        return name
    call = files.mapping(arguments)
    return f"mcp__{call.get('server')}__{call.get('toolName')}"
