"""The Cursor editor's database: every project's conversations in one table of keys and JSON values."""

import re
from collections.abc import Container, Iterator
from pathlib import Path

from rotulus.core.values.steps import Step
from rotulus.project.transcripts import databases, files
from rotulus.project.transcripts.jsonl import Record
from rotulus.project.transcripts.locations import Project, app_settings
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import Recorder, string

_HUMAN = 1
_BUBBLE_BYTES = 3000  # for a rough size
_NAMED = re.compile(r'"composerId":\s*"([\w-]+)"|aichat\.view\.([\w-]+)')
_LISTS = """
    SELECT CAST(value AS TEXT) FROM ItemTable
    WHERE key = 'composer.composerData' OR key GLOB 'workbench.panel.composerChatViewPane*'
"""
_CONVERSATIONS = """
    SELECT substr(key, 14), length(value),
        CASE WHEN json_valid(CAST(value AS TEXT)) THEN json_extract(CAST(value AS TEXT),
            '$.workspaceIdentifier.uri.fsPath', '$.lastUpdatedAt') END
    FROM cursorDiskKV WHERE key > 'composerData:' AND key < 'composerData;' AND value IS NOT NULL
"""
_BUBBLES = "SELECT count(*), max(rowid) FROM cursorDiskKV WHERE key > ? AND key < ?"


def discover(reader: str, project: Project) -> list[Transcript]:
    """The large database is opened only if the editor has had this project open."""
    user = app_settings() / "Cursor" / "User"
    workspaces = [
        Path(entry.path, "state.vscdb")
        for entry in files.entries(user / "workspaceStorage")
        if _opens(files.head(f"{entry.path}/workspace.json"), project)
    ]
    path = user / "globalStorage" / "state.vscdb"
    if not workspaces or not path.is_file():
        return []
    return conversations(reader, path, project, {name for one in workspaces if one.is_file() for name in _listed(one)})


def _opens(described: str, project: Project) -> bool:
    """A window is opened on a folder, or on a `.code-workspace` file."""
    return files.field(described, "folder") in project or files.field(described, "workspace") in project


def _listed(workspace: Path) -> Iterator[str]:
    with databases.opened(workspace) as database:
        for (value,) in database.execute(_LISTS):
            yield from (old or new for old, new in _NAMED.findall(string(value)))
            yield from map(str, files.mapping(value).get("selectedComposerIds") or ())


def conversations(reader: str, path: Path, project: Project | None, listed: Container[str] = ()) -> list[Transcript]:
    """The conversations that record one of the project's folders, or none but are listed. With no project, all."""
    found = []
    with databases.opened(path) as database:
        for name, size, details in database.execute(_CONVERSATIONS).fetchall():
            folder, updated = files.parsed(details) or (None, None)
            if project is None or (folder in project if folder else name in listed):
                count, last = database.execute(_BUBBLES, (f"bubbleId:{name}:", f"bubbleId:{name};")).fetchone()
                stamp = f"{size}:{updated}:{count}:{last}"
                found.append(
                    Transcript(reader, path, stamp, size + count * _BUBBLE_BYTES, name, name, rewinds_in_place=True)
                )
    return found


def read(transcript: Transcript, skipped: Skipped) -> Iterator[Step]:
    name = transcript.part
    with databases.opened(transcript.path) as database:

        def value(key: str) -> Record:
            row = database.execute("SELECT value FROM cursorDiskKV WHERE key = ?", (key,)).fetchone()
            return files.mapping(row and row[0])

        data = value(f"composerData:{name}")
        headers = map(files.mapping, data.get("fullConversationHeadersOnly") or ())
        bubbles = data.get("conversation") or (h | value(f"bubbleId:{name}:{h.get('bubbleId')}") for h in headers)
        composer = _Composer(name, files.modified(transcript.path), skipped)
        composer.time, composer.subagent = data.get("createdAt"), bool(data.get("subagentInfo"))
        composer.folder = string(files.mapping(files.mapping(data.get("workspaceIdentifier")).get("uri")).get("fsPath"))
        composer.older_calls = _older_calls(data)
        yield from composer.run(bubbles, composer.take)


def _older_calls(data: Record) -> Record:
    """The first version of the format keeps tool calls apart from the messages, by their ids."""
    kept = (
        files.mapping(files.mapping(one).get("data")).get("bubbleDataMap") for one in data.get("capabilities") or ()
    )
    return {name: call for calls in kept for name, call in files.mapping(calls).items()}


class _Composer(Recorder):
    older_calls: Record

    def take(self, bubble: Record) -> None:
        sent = files.mapping(bubble.get("timingInfo")).get("clientRpcSendTime")
        self.time = bubble.get("createdAt") or sent or bubble.get("timestamp") or self.time
        text = string(bubble.get("text") or bubble.get("rawText"))
        self.enter_record(bubble["bubbleId"])
        if bubble["type"] == _HUMAN:
            self.prompt(text)
            return
        if not bubble.get("isThought"):
            self.agent(text)
        tool = files.mapping(bubble.get("toolFormerData") or self.older_calls.get(bubble["bubbleId"]))
        if not tool.get("name"):
            return
        arguments = files.mapping(tool.get("params")) | files.mapping(tool.get("rawArgs"))
        result = files.mapping(tool.get("result"))
        if tool.get("userDecision") == "rejected" or result.get("rejected"):
            self.declined(tool["name"], arguments)
        elif tool.get("status") in ("completed", "error"):
            code = result.get("exitCodeV2", result.get("exitCode"))
            failed = True if tool["status"] == "error" else None if code is None else code != 0
            self.call("", tool["name"], arguments)
            self.choices("", result)
            self.answer("", string(result.get("output") or tool.get("error")), failed)
