"""Codex CLI: one JSONL file, perhaps compressed, for each conversation of any project."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from rotulus.core.values.steps import Action, Step
from rotulus.project.transcripts import calls, files, jsonl, prompts
from rotulus.project.transcripts.jsonl import Record
from rotulus.project.transcripts.locations import Project, agent_home
from rotulus.project.transcripts.reader import Skipped, Transcript
from rotulus.project.transcripts.recorder import UNKNOWN, Recorder, content_text, string, withdrawn

_OPENING_RECORDS = 8
_SIGNATURE = re.compile(r'"(?:type":\s*"(?:session_meta|response_item|turn_context)|record_type":\s*"state)"')
_KINDS = ("session_meta", "response_item", "turn_context", "event_msg")
_BOOKKEEPING = frozenset(
    {"compacted", "world_state", "inter_agent_communication", "inter_agent_communication_metadata"}
    | {"token_usage_record", "retained_context", "realtime_item", "security_risk_score"}
)
_QUIET_ITEMS = frozenset(
    {"reasoning", "web_search_call", "ghost_snapshot", "compaction", "compaction_summary", "context_compaction"}
    | {"image_generation_call", "tool_search_call", "tool_search_output", "agent_message", "other"}
)
_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)
_PROPOSED_PLAN = "proposed_plan"
_PLAN_APPROVAL = "Implement the plan."


class Codex:
    name = "codex"

    def discover(self, folders: Sequence[Path]) -> Iterator[Transcript]:
        project, home = Project(folders), agent_home("CODEX_HOME", ".codex")
        for folder in ("sessions", "archived_sessions"):
            for path in files.walk(home / folder, (".jsonl", ".jsonl.zst")):
                recorded = _recorded_folder(path)
                if recorded in project or project.had_work_tree(recorded, partial(_recorded_branch, path)):
                    yield from self._transcript(Path(path))

    def detect(self, path: Path) -> list[Transcript]:
        head = files.json_head(path)
        could_be = head or path.suffix.lower() == ".zst"
        if could_be and (_SIGNATURE.search(head) or any(map(_is_codex, jsonl.first(path, 2)))):
            return self._transcript(path)
        return []

    def read(self, transcript: Transcript, position: int, skipped: Skipped) -> Iterator[Step]:
        rollout = _opened(transcript, skipped)
        yield from rollout.run(jsonl.records(transcript.path, position, skipped), rollout.take)
        if rollout.rolled_back:
            yield from _rolled_back(transcript)

    def _transcript(self, path: Path) -> list[Transcript]:
        stem = path.name.partition(".")[0]
        return files.whole(self.name, path, stem[-36:] if stem.startswith("rollout-") else stem)


def _opened(transcript: Transcript, skipped: Skipped) -> "_Rollout":
    path = transcript.path
    rollout = _Rollout(transcript.conversation or path.stem, files.modified(path), skipped)
    rollout.open(next(iter(jsonl.first(path, 1)), {}))
    return rollout


def _rolled_back(transcript: Transcript) -> Iterator[Step]:
    """A rollback takes back the last few of the user's messages, with all that followed them."""
    rollout = _opened(transcript, lambda reason: None)
    exchanges: list[list[Step]] = [[]]
    gone: list[Step] = []
    for line in jsonl.records(transcript.path, 0, lambda reason: None):
        messages, rollout.rolled_back = rollout.user_messages, 0
        said = list(rollout.run([line], rollout.take))
        if rollout.user_messages > messages:
            exchanges.append([])
        exchanges[-1] += said
        for _ in range(min(rollout.rolled_back, len(exchanges) - 1)):
            gone += exchanges.pop()
    return withdrawn(gone, (step for exchange in exchanges for step in exchange))


def _is_scripted(meta: Record) -> bool:
    """`codex exec`, Codex as another agent's tool, and the threads that Codex runs to review approvals."""
    source = meta.get("source")
    if source in ("exec", "mcp") or meta.get("originator") == "codex_exec":
        return True
    origin = files.mapping(source)
    return (
        "internal" in origin
        or "guardian" in f"{files.mapping(origin.get('subagent')).get('other')}{meta.get('thread_source')}"
    )


def _is_codex(record: Record) -> bool:
    is_old_header = {"id", "timestamp", "instructions"} <= record.keys()
    return is_old_header or "record_type" in record or (record.get("type") in _KINDS and "payload" in record)


def _recorded_folder(path: str) -> str:
    head = files.head(path, 2048) if path.endswith("l") else jsonl.unpacked_head(path, 2048)
    if folder := files.field(head, "cwd"):
        return folder
    for record in jsonl.first(Path(path), _OPENING_RECORDS):
        item = files.mapping(record.get("payload")) or record
        if folder := string(item.get("cwd")) or _environment_folder(content_text(item.get("content"))):
            return folder
    return ""


def _recorded_branch(path: str) -> str:
    record = next(iter(jsonl.first(Path(path), 1)), {})
    return string(files.mapping((files.mapping(record.get("payload")) or record).get("git")).get("branch"))


def _environment_folder(text: str) -> str:
    context = prompts.inside(text, "environment_context") or ""
    return prompts.inside(context, "cwd") or context.partition("working directory: ")[2].partition("\n")[0]


class _Rollout(Recorder):
    """A fork replays its parent's turns under new times, so steps are named by their turn, and resumed at its start."""

    def __init__(self, conversation: str, at: int, skipped: Skipped) -> None:
        super().__init__(conversation, at, skipped)
        self.user_messages = 0
        self.rolled_back = 0  # how many of them were taken back
        self._turn = ""
        self._proposed = ""
        self._jobs: dict[str, str] = {}  # a running command's number, and the call that started it
        self._polls: dict[str, str] = {}  # a call that waits on such a command, and the same
        self._printed: dict[str, str] = {}
        self._script = ""  # in code mode, the call of the program that calls the tools

    def open(self, header: Record) -> None:
        meta = files.mapping(header.get("payload")) or header
        self.conversation = string(meta.get("id")) or self.conversation
        self.time = meta.get("timestamp")
        self.folder = string(meta.get("cwd"))
        self.branch = string(files.mapping(meta.get("git")).get("branch"))
        self.subagent = "subagent" in files.mapping(meta.get("source"))
        self.scripted = _is_scripted(meta)
        self.enter(string(meta.get("forked_from_id")) or self.conversation)

    def take(self, line: tuple[int, Record]) -> None:
        position, record = line
        kind = record.get("type")
        self.time = record.get("timestamp") or self.time
        if kind == "response_item":
            self._item(record["payload"])
        elif kind in ("event_msg", "turn_context"):
            payload = record["payload"]
            if kind == "turn_context" or payload.get("type") in ("task_started", "turn_started"):
                self._start_turn(payload, position)
            elif payload.get("type") == "item_completed":
                self._in_code_mode(payload["item"])
            elif payload.get("type") == "thread_rolled_back":
                self.rolled_back += int(payload["num_turns"])
            self.interrupted |= payload.get("type") == "turn_aborted"
        elif "payload" in record:
            if kind != "session_meta" and kind not in _BOOKKEEPING:
                self.skipped(UNKNOWN)
        elif kind:
            self._item(record)
        elif "record_type" not in record and "id" not in record:
            self.skipped(UNKNOWN)

    def _start_turn(self, payload: Record, position: int) -> None:
        self.folder = payload.get("cwd") or self.folder
        turn = string(payload.get("turn_id"))
        if turn and turn != self._turn:
            self._turn, self.position = turn, position
            self.enter(turn if len(turn) >= 32 else f"{self.conversation}:{turn}")

    def _item(self, item: Record) -> None:
        kind = item["type"]
        if kind == "message":
            self._message(item)
        elif kind == "function_call":
            self._function(item["call_id"], string(item.get("namespace")) + item["name"], item.get("arguments"))
        elif kind == "custom_tool_call":
            self.call(item["call_id"], item["name"], item.get("input"))
            self._script = item["call_id"] if item["name"] == "exec" else self._script
        elif kind == "local_shell_call":
            self.call(item.get("call_id") or item["id"], "local_shell", item["action"])
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._output(item["call_id"], item["output"])
        elif kind not in _QUIET_ITEMS:
            self.skipped(UNKNOWN)

    def _in_code_mode(self, item: Record) -> None:
        """What a program in code mode did. A call that the model made itself has a record of its own as well."""
        if not string(item.get("id")).startswith("exec-") or item["type"] not in ("CommandExecution", "FileChange"):
            return
        self._pending.pop(self._script, None)  # its output only repeats theirs
        if item["type"] == "FileChange":
            self.call("", "apply_patch", {"paths": list(item["changes"])})
        else:
            self.call("", "exec_command", item)
        output, status = string(item.get("aggregated_output") or item.get("stderr")), item.get("status")
        self.result("", output, status == "failed" or bool(item.get("exit_code")), declined=status == "declined")

    def _message(self, item: Record) -> None:
        if item["role"] == "assistant":
            text = content_text(item["content"])
            self._proposed = prompts.inside(text, _PROPOSED_PLAN) or self._proposed
            self.agent(text)
        elif item["role"] == "user":
            blocks = item["content"] if isinstance(item["content"], list) else [item["content"]]
            texts = [content_text([block]) for block in blocks]
            self.folder = self.folder or _environment_folder("\n".join(texts))
            text = "\n".join(text for text in texts if not text.startswith("# AGENTS.md instructions"))
            self.user_messages += bool(prompts.typed_text(text)) or any(
                files.mapping(block).get("type") == "input_image" for block in blocks
            )
            if text.strip() == _PLAN_APPROVAL and self._proposed:
                self.plan(self._proposed)
            else:
                self.prompt(text)

    def _function(self, key: str, name: str, written: object) -> None:
        arguments = files.mapping(written)
        job = self._jobs.get(str(arguments.get("session_id"))) if name == "write_stdin" else None
        if job:
            self._polls[key] = job
        else:
            self.call(key, name, arguments)

    def _output(self, key: str, written: object) -> None:
        key = self._polls.pop(key, key)
        call = self.waiting(key)
        if call is None:
            return
        output = content_text(written.get("content") if isinstance(written, dict) else written)
        if output.startswith('{"') and "metadata" in (wrapped := files.mapping(output)):
            code = files.mapping(wrapped["metadata"]).get("exit_code")
            self.result(key, string(wrapped.get("output")), None if code is None else code != 0)
        elif running := _RUNNING.search(output, 0, 400):
            self._jobs[running[1]] = key
            self._printed[key] = calls.trim_output(self._printed.get(key, "") + calls.outcome(output)[0]) + "\n"
        elif key in self._printed:
            output, failed = calls.outcome(output)
            self.result(key, self._printed.pop(key) + output, failed)
        elif prompts.refusal(output) is None and call.action is Action.EDIT:
            self.answer(key, output, "failed" in output[:40] or None)
        else:
            self.answer(key, output)
