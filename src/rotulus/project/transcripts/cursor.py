"""Cursor: its transcript files, the editor's database and the command line's databases."""

import os
import re
from collections.abc import Iterator, Sequence
from hashlib import md5
from itertools import takewhile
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
_MESSAGE_ID = re.compile(rb"\x0a\x20(.{32})", re.DOTALL)  # in Protocol Buffers, field 1 with a length of 32
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# "Friday, May 8, 2026, 4:16 PM (UTC+5:30)". `strptime` would read it by the locale.
_TIMESTAMP = re.compile(
    rf"(?P<month>{'|'.join(_MONTHS)})\w* (?P<day>\d\d?), (?P<year>\d{{4}}), (?P<hour>\d\d?):(?P<minute>\d\d)"
    r"\s(?P<half>[AP]M) \(UTC(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::(?P<minutes>\d\d))?)?\)"
)


class Cursor:
    name = "cursor"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        project, home = Project(folders), agent_home("CURSOR_CONFIG_DIR", ".cursor")
        data_homes = dict.fromkeys([agent_home("CURSOR_DATA_DIR", ".cursor"), home])
        for entry in (entry for data in data_homes for entry in files.entries(data / "projects")):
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
        size = sum(part.size for part in parts)
        return Transcript(self.name, path, stamp, size, conversation=path.parent.name, rewinds_in_place=True)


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
    """The messages among the blobs, less those that were rewound."""
    with databases.opened(path) as database:
        row = database.execute("SELECT value FROM meta WHERE key = '0'").fetchone()
        written = string(row and row[0])
        meta = files.mapping(bytes.fromhex(written)) if re.fullmatch(r"(?:[0-9a-f]{2})+", written) else {}
        chat.time, root, messages = meta.get("createdAt"), b"", dict[str, Record]()
        for name, data in database.execute("SELECT id, CAST(data AS BLOB) FROM blobs ORDER BY rowid"):
            if data and name == meta.get("latestRootBlobId"):
                root = data
            elif data and data.startswith(b"{") and "role" in (message := files.mapping(data)):
                messages[name] = message
    yield from (messages[name] for name in _standing(messages, root))


def _standing(messages: dict[str, Record], root: bytes) -> list[str]:
    """The ids of the conversation's messages. No blob is ever deleted: the root lists those that the model is sent.

    A message leaves that list when it is rewound, and also when a summary takes the place of the oldest ones.
    """
    listed = [name for found in _MESSAGE_ID.findall(root) if (name := found.hex()) in messages]
    said = [name for name in listed if messages[name]["role"] != "system"]
    if not any(messages[name]["role"] == "user" for name in said):
        return list(messages)  # the root has a layout that is not known
    if not any(_is_summary(messages[name]) for name in said):
        return listed
    since = {name for name in said if messages[name]["role"] != "user" or _query(_text(messages[name]))}
    summarised = takewhile(lambda name: name not in since, messages)
    return [*summarised, *(name for name in listed if name in since)]


def _is_summary(message: Record) -> bool:
    """Its wording changes between versions, so any mention counts in a message that the person did not type."""
    if "summary" in str(message.get("providerOptions")).lower():
        return True
    return message["role"] == "user" and not _query(_text(message)) and "summar" in _text(message).lower()


def _text(message: Record) -> str:
    return content_text(message.get("content"))


def _typed_at(text: str) -> str | None:
    """The time that Cursor puts before a prompt, in ISO 8601."""
    stamp = prompts.inside(text.partition("<user_query>")[0], "timestamp")
    if not (found := _TIMESTAMP.search(stamp or "")):
        return stamp
    month, hour = _MONTHS.index(found["month"]) + 1, int(found["hour"]) % 12 + 12 * (found["half"] == "PM")
    zone = f"{found['sign'] or '+'}{int(found['hours'] or 0):02}:{found['minutes'] or '00'}"
    return f"{found['year']}-{month:02}-{int(found['day']):02}T{hour:02}:{found['minute']}{zone}"


def _query(text: str) -> str:
    query = prompts.inside(text, "user_query")
    if query is not None:
        return query
    return "" if text.lstrip().startswith(("<", "[Previous conversation summary]")) else text


class _Chat(Recorder):
    def take(self, record: Record) -> None:
        role, content = record.get("role"), (files.mapping(record.get("message")) or record).get("content")
        if role == "user":
            self._user(content_text(content))
        elif role in ("assistant", "tool"):
            for block in content if isinstance(content, list) else [{"type": "text", "text": content}]:
                self._block(block, role)
        elif role != "system" and record.get("type") != "turn_ended":
            self.skipped(UNKNOWN)

    def _user(self, text: str) -> None:
        self.time = _typed_at(text) or self.time
        self.prompt(_query(text))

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
            self._user(text)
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
