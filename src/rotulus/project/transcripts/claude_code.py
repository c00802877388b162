"""Claude Code: one JSONL file for each conversation and each subagent."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rotulus.core.text.delimit import EXTRACTION_TAG
from rotulus.core.values.steps import Action, Step, Voice
from rotulus.project.transcripts import calls, files, jsonl, prompts
from rotulus.project.transcripts.jsonl import Record
from rotulus.project.transcripts.locations import Project, agent_home, dashed
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import UNKNOWN, Recorder, content_text, string, withdrawn

_OPENING_RECORDS = 50
_SIGNATURE = re.compile(r'"(?:parentUuid|leafUuid|isSidechain|trackedFileBackups)"\s*:|"type":\s*"queue-operation"')
_FIRST_RECORD_BYTES = 512  # most files name their folder this early
# Chat programs for people are built on the TypeScript SDK, so `sdk-ts` is not among these.
_SCRIPTS = ("sdk-cli", "sdk-py", "mcp", "claude-code-github-action")
_BOOKKEEPING = frozenset(
    {"system", "progress", "summary", "file-history-snapshot", "file-history-delta", "ai-title"}
    | {"custom-title", "last-prompt", "mode", "permission-mode", "pr-link", "agent-name", "agent-color", "tag"}
    | {"agent-setting", "attribution-snapshot", "content-replacement", "worktree-state", "bridge-session", "result"}
)


class ClaudeCode:
    name = "claude-code"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        project = Project(folders)
        names = tuple(dashed(spelling)[:150] for spelling in project.spellings)
        roots = [agent_home("CLAUDE_CONFIG_DIR", ".claude"), agent_home("XDG_CONFIG_HOME", ".config") / "claude"]
        for entry in (entry for root in dict.fromkeys(roots) for entry in files.entries(root / "projects")):
            name = dashed(entry.name)
            for path in files.walk(entry.path, (".jsonl",)):
                folder = _recorded_folder(path)
                if folder in project or project.had_work_tree(folder, partial(_recorded_branch, path)):
                    yield from files.whole(self.name, Path(path), Path(path).stem)
                elif (
                    folder
                    and not name.startswith(names)
                    and name == dashed(folder)
                    and not project.may_have_had(folder)
                ):
                    break  # named after another project, so one look is enough

    def detect(self, path: Path) -> list[Transcript]:
        head = files.json_head(path)
        if not head:
            return []
        if _SIGNATURE.search(head) or any(map(is_message, jsonl.first(path, _OPENING_RECORDS))):
            return files.whole(self.name, path, path.stem)
        return []

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        session = _Session(transcript.path.stem, files.modified(transcript.path), skipped)
        yield from session.run(jsonl.records(transcript.path, position, skipped), session.take)
        if session.may_have_rewound:
            yield from _rewound(transcript.path)


def _rewound(path: Path) -> Iterator[Step]:
    """Records form a tree. Of prompts with one parent the last stands, unless the conversation ends under another."""
    session = _Session(path.stem, files.modified(path), lambda reason: None)
    parents: dict[str, str] = {}
    steps: dict[str, list[Step]] = {}
    prompts_after: dict[tuple[str, str], list[str]] = {}
    for line in jsonl.records(path, 0, lambda reason: None):
        record, said = line[1], list(session.run([line], session.take))
        name = string(record.get("uuid"))
        if name and name not in parents and not record.get("isSidechain"):
            parents[name], steps[name] = string(record.get("parentUuid") or record.get("logicalParentUuid")), said
            if _is_prompt(record) and any(step.voice in (Voice.HUMAN, Voice.PLAN) for step in said):
                prompts_after.setdefault((session.conversation, parents[name]), []).append(name)
    gone = _abandoned(parents, list(prompts_after.values()))
    standing = (step for name in steps.keys() - gone for step in steps[name])
    return withdrawn((step for name in gone for step in steps[name]), standing)


def _abandoned(parents: dict[str, str], sibling_prompts: list[list[str]]) -> set[str]:
    """The ids of the prompts that a later sibling replaced, and of all records below them."""
    ending, name = set[str](), next(reversed(parents), "")
    while name in parents and name not in ending:
        ending.add(name)
        name = parents[name]
    gone = {name for siblings in sibling_prompts for name in siblings[:-1]} - ending
    # A prompt with no parent and no reply may be from a program that records no tree.
    gone -= {name for name in gone if not parents[name]}.difference(parents.values())
    for name, parent in parents.items():
        if parent in gone:
            gone.add(name)
    return gone


def _is_prompt(record: Record) -> bool:
    if record.get("type") != "user" or record.get("isSidechain"):
        return False
    content = files.mapping(record.get("message")).get("content")
    return not (
        isinstance(content, list) and any(files.mapping(block).get("type") == "tool_result" for block in content)
    )


def is_message(record: Record) -> bool:
    return record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict)


def _recorded_folder(path: str) -> str:
    if folder := files.field(files.head(path, _FIRST_RECORD_BYTES), "cwd") or files.field(files.head(path), "cwd"):
        return folder
    return next((string(r["cwd"]) for r in jsonl.first(Path(path), _OPENING_RECORDS) if "cwd" in r), "")


def _recorded_branch(path: str) -> str:
    return next((string(r["gitBranch"]) for r in jsonl.first(Path(path), _OPENING_RECORDS) if "gitBranch" in r), "")


class _Session(Recorder):
    def __init__(self, conversation: str, at: int, skipped: Skipped) -> None:
        super().__init__(conversation, at, skipped)
        self._proposed = ""  # the plan that awaits approval
        self.may_have_rewound = False
        self._seen: set[object] = set()  # the ids of the records that were read
        self._before_prompts: set[object] = set()  # and of those that a prompt followed
        self._queue: list[tuple[int, Record]] = []  # what was typed while the agent worked
        self._delivered: list[tuple[int, Record]] = []  # and has since been given to it

    def take(self, line: tuple[int, Record]) -> None:
        self.position, record = line
        kind = record.get("type")
        if kind == "user" and _is_prompt(record):
            parent = string(record.get("parentUuid"))
            self.may_have_rewound |= parent in self._before_prompts or bool(self._seen and parent not in self._seen)
            self._before_prompts.add(parent)
        if name := string(record.get("uuid")):
            self._seen.add(name)
        if kind == "assistant":
            if self._delivered:
                self._deliver()
            self._place(record)
            self._assistant(record)
        elif kind == "user":
            self._place(record)
            self._user(record)
        elif kind == "attachment":
            self._attachment(record)
        elif kind == "queue-operation":
            self._queue_operation(line)
        elif kind not in _BOOKKEEPING:
            self.skipped(UNKNOWN)

    def _queue_operation(self, line: tuple[int, Record]) -> None:
        """Some versions record a prompt typed in mid-turn only as entering the queue and being removed from it."""
        operation = line[1].get("operation")
        if operation == "enqueue":
            if not string(line[1].get("content")).startswith(("{", "<")):  # a task's notice can leave unrecorded
                self._queue.append(line)
        elif operation == "remove":
            content = line[1].get("content")
            for queued in [queued for queued in self._queue if content in (None, queued[1].get("content"))][:1]:
                self._queue.remove(queued)
                self._delivered.append(queued)
        elif operation == "dequeue":  # it follows as a message of its own
            del self._queue[:1]
        else:
            self._queue.clear()
        self._hold()

    def _deliver(self) -> None:
        delivered, self._delivered = self._delivered, []
        for _, record in delivered:
            text = string(record.get("content"))
            if not text.startswith(("/", "!")):
                self.time = record.get("timestamp")
                self.enter(f"queued:{self.time}")
                self.prompt(text, queued=True)
        self._hold()

    def _hold(self) -> None:
        self.held = min((position for position, _ in self._delivered + self._queue), default=None)

    def _place(self, record: Record) -> None:
        get = record.get
        self.conversation = get("sessionId") or self.conversation
        self.folder = get("cwd") or self.folder
        self.branch = get("gitBranch") or self.branch
        self.subagent = get("isSidechain") is True
        self.scripted = get("entrypoint") in _SCRIPTS
        self.time = get("timestamp") or self.time
        self.enter_record(get("uuid"))

    def _assistant(self, record: Record) -> None:
        message = record["message"]
        if message.get("model") == "<synthetic>" or record.get("isApiErrorMessage"):
            return
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            kind = block["type"]
            if kind == "text":
                self.agent(block["text"])
            elif kind == "tool_use":
                name, arguments = block["name"], files.mapping(block.get("input"))
                self.call(block["id"], name, arguments)
                if name == "ExitPlanMode":
                    self._proposed = string(arguments.get("plan"))

    def _user(self, record: Record) -> None:
        content = record["message"]["content"]
        if isinstance(content, list):
            for block in content:
                if block["type"] == "tool_result":
                    self._result(block, record.get("toolUseResult"))
        elif not isinstance(content, str):
            raise TypeError
        text = content_text(content)
        if not text:
            return
        if not _is_typed(record, self.subagent) and EXTRACTION_TAG not in text:
            return
        if text.startswith("<bash-input>"):
            self.call("!", "Bash", prompts.inside(text, "bash-input"))
        elif text.startswith("<bash-std"):
            self.result("!", "\n".join(prompts.inside(text, f"bash-std{s}") or "" for s in ("out", "err")), None)
        else:
            self.prompt(text)

    def _attachment(self, record: Record) -> None:
        attachment = record["attachment"]
        if attachment["type"] != "queued_command":
            return
        self._delivered.clear()  # this version records each of them, and says who wrote it
        self._hold()
        if attachment.get("commandMode", "prompt") == "prompt" and _is_typed(attachment, self.subagent):
            self._place(record)
            self.prompt(content_text(attachment["prompt"]), queued=True)

    def _result(self, block: Record, details: Any) -> None:
        key, output, failed = block["tool_use_id"], content_text(block.get("content")), block.get("is_error") is True
        call = self.waiting(key)
        if failed and (said := prompts.refusal(output)) is not None:
            self.result(key, "", None, declined=True)
            self.human(said, interrupts=True)
            return
        if call is None:
            return
        if call.tool == "ExitPlanMode" and not failed:
            self.plan(string(files.mapping(details).get("plan")) or self._proposed)
            output = ""
        elif "<system-reminder>" in output and (failed or call.action in (Action.SHELL, Action.OTHER)):
            output = prompts.without_reminders(output)
        self.choices(key, details)
        self.result(key, output, failed or (call.action is Action.SHELL and bool(calls.outcome(output)[1])))


def _is_typed(record: Record, subagent: bool) -> bool:
    if record.get("isMeta") or record.get("isCompactSummary") or record.get("isVisibleInTranscriptOnly"):
        return False
    return subagent or files.mapping(record.get("origin")).get("kind", "human") == "human"
