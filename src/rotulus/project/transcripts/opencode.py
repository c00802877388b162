"""OpenCode: a SQLite database, the tree of JSON files that came before it, or an exported conversation."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rotulus.core.values.steps import Step
from rotulus.project.transcripts import databases, files
from rotulus.project.transcripts.jsonl import Record
from rotulus.project.transcripts.locations import Project, agent_home
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import Recorder, content_text, string, withdrawn

_EXPORT = re.compile(r'\s*(?:Exporting session: \S+?\s*)?(?=\{\s*"(?:info|messages)"\s*:)')
_SESSIONS = """
    SELECT id, directory, time_updated,
        (SELECT count(*) FROM part WHERE session_id = session.id),
        (SELECT max(time_updated) FROM message WHERE session_id = session.id)
    FROM session WHERE wanted(directory) ORDER BY id
"""
# Version 2 keeps a message's parts in its row, and leaves the tables of version 1 as they were.
_SESSIONS_2 = """
    SELECT session_v2.id, directory, session_v2.time_updated, count(*), max(session_message.time_updated)
    FROM session_v2 JOIN session_message ON session_id = session_v2.id
    WHERE wanted(directory) GROUP BY session_v2.id ORDER BY session_v2.id
"""
_TABLES = {_SESSIONS: {"session", "message", "part"}, _SESSIONS_2: {"session_v2", "session_message"}}
_PART_BYTES = 1000  # for a rough size

Message = tuple[Record, Iterable[Record]]


class OpenCode:
    name = "opencode"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        project, root = Project(folders), agent_home("XDG_DATA_HOME", ".local", "share") / "opencode"
        for path in files.walk(root / "storage" / "session", (".json",)):
            if files.field(files.head(path), "directory") in project:
                yield self._stored(Path(path))
        for entry in files.entries(root):
            if entry.name.startswith("opencode") and entry.name.endswith(".db"):
                yield from self._in_database(Path(entry.path), project)

    def detect(self, path: Path) -> list[Transcript]:
        if databases.is_database(path):
            return self._in_database(path, None)
        head = files.head(path)
        if _EXPORT.match(head) and re.search(r'"(?:projectID|sessionID)"\s*:|"ses_', head):
            return files.whole(self.name, path, files.field(head, "id"))
        return [self._stored(path)] if _is_stored(path) and '"directory"' in head else []

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        path = transcript.path
        session = _Session(transcript.conversation, files.modified(path), skipped)
        if transcript.part:
            yield from _from_database(path, transcript.part, session)
        elif _is_stored(path):
            yield from session.replay(files.settings(path), _stored_messages(path, skipped))
        else:
            text = files.text(path)
            export = files.mapping(text[text.find("{") :])
            if not isinstance(export.get("messages"), list):
                skipped("broken JSON file")
                return
            listed = map(files.mapping, export["messages"])
            messages = (
                (m.get("info", {}), m.get("parts", ())) if "type" not in m else _of_version_2(m) for m in listed
            )
            yield from session.replay(files.mapping(export.get("info")), messages)

    def _stored(self, path: Path) -> Transcript:
        messages = files.entries(path.parents[2] / "message" / path.stem)
        changed = max(files.modified(Path(file)) for file in [path, *messages[-2:]])
        stamp = f"{len(messages)}:{changed}"
        size = len(messages) * 4 * _PART_BYTES
        return Transcript(self.name, path, stamp, size, conversation=path.stem, rewinds_in_place=True)

    def _in_database(self, path: Path, project: Project | None) -> list[Transcript]:
        with databases.opened(path) as database:
            tables = databases.tables(database)
            database.create_function("wanted", 1, lambda folder: project is None or folder in project)
            found = {
                name: Transcript(self.name, path, f"{updated}:{parts}:{latest}", parts * _PART_BYTES, name, name)
                for query, needed in _TABLES.items()
                if needed <= tables
                for name, _, updated, parts, latest in database.execute(query)
            }
            return [transcript._replace(rewinds_in_place=True) for transcript in found.values()]


def _is_stored(path: Path) -> bool:
    return path.suffix == ".json" and path.parent.parent.name == "session"


def _stored_messages(path: Path, skipped: Skipped) -> Iterator[Message]:
    def objects(folder: Path) -> list[Record]:
        return [files.mapping(files.document(Path(file), skipped)) for file in files.walk(folder, (".json",))]

    storage = path.parents[2]
    for info in objects(storage / "message" / path.stem):
        if name := Path(string(info.get("id"))).name:
            yield info, objects(storage / "part" / name)


def _from_database(path: Path, name: str, session: "_Session") -> Iterator[Step]:
    with databases.opened(path) as database:

        def parts(message: str) -> Iterator[Record]:
            rows = database.execute("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", (message,))
            return (files.mapping(data) | {"id": part} for part, data in rows)

        newer = "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq"
        older = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        tables = databases.tables(database)
        if _TABLES[_SESSIONS_2] <= tables and (rows := database.execute(newer, (name,)).fetchall()):
            table = "session_v2"
            messages = (_of_version_2(files.mapping(data) | {"id": id, "type": kind}) for id, kind, data in rows)
        elif _TABLES[_SESSIONS] <= tables:
            table, rows = "session", database.execute(older, (name,)).fetchall()
            messages = ((files.mapping(data) | {"id": message}, parts(message)) for message, data in rows)
        else:
            return
        found = database.execute(f"SELECT * FROM {table} WHERE id = ?", (name,))  # its columns differ by version
        if row := found.fetchone():
            info = dict(zip((column[0] for column in found.description), row, strict=True))
            yield from session.replay(info | {"parentID": info.get("parent_id")}, messages)


def _of_version_2(message: Record) -> Message:
    """What is neither the human's, the agent's nor a command is a notice of the program's, and has no parts."""
    kind = message.get("type")
    if kind == "shell" and message.get("status") != "running":
        output = files.mapping(message.get("output")).get("output")
        state = {"status": "completed", "input": message, "metadata": message, "output": output}
        return message | {"role": kind}, [{"type": "tool", "tool": "shell", "state": state}]
    parts = message.get("content") if kind == "assistant" else None
    return message | {"role": kind}, [message | {"type": "text"}] if kind == "user" else parts or ()


def _split_at_undo(messages: Iterable[Message], revert: Record) -> tuple[list[Message], list[Message]]:
    """The messages that stand, and those that were undone. An undo starts at a message, or at one of its parts."""
    listed = list(messages)
    for place, (info, parts) in enumerate(listed):
        if files.mapping(info).get("id") == revert.get("messageID"):
            held = list(parts) if isinstance(parts, Iterable) else []
            ids = [files.mapping(part).get("id") for part in held]
            cut = ids.index(revert["partID"]) if revert.get("partID") and revert["partID"] in ids else 0
            return [*listed[:place], (info, held[:cut])], [(info, held[cut:]), *listed[place + 1 :]]
    return listed, []


class _Session(Recorder):
    def replay(self, info: Record, messages: Iterable[Message]) -> Iterator[Step]:
        """An undo is only noted in the session, until the next prompt deletes its messages or a redo clears it."""
        self.conversation = string(info.get("id")) or self.conversation
        self.folder = string(info.get("directory") or files.mapping(info.get("location")).get("directory"))
        self.subagent = bool(info.get("parentID"))
        if revert := files.mapping(info.get("revert")):
            kept, undone = _split_at_undo(messages, revert)
            standing = list(self.run(kept, self._take))
            yield from standing
            yield from withdrawn(self.run(undone, self._take), standing)
        else:
            yield from self.run(messages, self._take)

    def _take(self, message: Message) -> None:
        info, parts = message
        self.time = info.get("time", {}).get("created")
        # A fork gives each message a new id, but keeps its time to the millisecond.
        self.enter(f"opencode:{self.time or info['id']}")
        if info["role"] == "user":
            self.prompt("\n".join(part["text"] for part in parts if _is_said(part)))
            return
        for part in () if info.get("summary") is True else parts:
            if _is_said(part):
                self.agent(part["text"])
            elif part.get("type") == "tool":
                self._tool(part.get("tool") or part["name"], part["state"])
        error = files.mapping(info.get("error"))
        self.interrupted |= error.get("name") == "MessageAbortedError" or error.get("type") == "aborted"

    def _tool(self, name: str, state: Record) -> None:
        if state["status"] == "error":
            error = state.get("error")
            self.tool(
                name, state.get("input"), string(error.get("message") if isinstance(error, dict) else error), True
            )
        elif state["status"] == "completed":
            code = files.mapping(state.get("metadata") or state.get("structured")).get("exit")
            self.call("", name, state.get("input"))
            self.result("", content_text(state.get("output") or state.get("content")), bool(code))


def _is_said(part: Record) -> bool:
    return part.get("type") == "text" and not part.get("synthetic") and not part.get("ignored")
