import json
import uuid

import pytest
import zstandard
from support.transcripts import outline, steps_for, steps_in, write_lines


def line(kind, payload, day=1):
    return {"timestamp": f"2026-03-0{day}T10:00:00Z", "type": kind, "payload": payload}


def say(role, *texts):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text} for text in texts]}


def tool(key, name, arguments, output):
    return [
        {"type": "function_call", "call_id": key, "name": name, "arguments": json.dumps(arguments)},
        {"type": "function_call_output", "call_id": key, "output": output},
    ]


def turn(number, *items, day=1):
    start = line("event_msg", {"type": "task_started", "turn_id": str(uuid.UUID(int=number))}, day)
    return [start, *(line("response_item", item, day) for item in items)]


def rollout(path, cwd, *lines, **meta):
    header = line("session_meta", {"id": path.stem, "cwd": str(cwd), "git": {"branch": "dev"}} | meta)
    return write_lines(path, header, *lines)


def test_a_turn(tmp_path):
    lines = turn(
        1,
        say("developer", "Never ask."),
        say("user", "# AGENTS.md instructions for /x\n\nUse uv.", "<environment_context>zsh</environment_context>"),
        say("user", "# Context from my IDE setup:\n## Open tabs:\n- a\n## My request for Codex:\nFix it."),
        {"type": "reasoning"},
        *tool("a", "shell_command", {"command": "make"}, "Exit code: 2\nWall time: 1 seconds\nOutput:\nno rule"),
        *tool("b", "exec_command", {"cmd": "tox"}, "Chunk ID: 1\nProcess running with session ID 7\nOutput:\nstart"),
        *tool("c", "write_stdin", {"session_id": 7}, "Chunk ID: 2\nProcess exited with code 1\nOutput:\nend"),
        {"type": "custom_tool_call", "call_id": "d", "name": "apply_patch", "input": "*** Update File: a.py\n"},
        {"type": "custom_tool_call_output", "call_id": "d", "output": '{"output":"ok","metadata":{"exit_code":0}}'},
        say("assistant", "Done."),
        say("user", "<turn_aborted>Stopped.</turn_aborted>"),
    )
    lines += [line("event_msg", {"type": "turn_aborted"}), line("compacted", {"message": ""})]
    assert outline(steps_in(rollout(tmp_path / "a.jsonl", "/x", *lines, *turn(2, say("user", "No."))))) == [
        "human: Fix it.",
        "shell failed: make -> no rule",
        "shell failed: tox -> start\nend",
        "edit: a.py",
        "agent: Done.",
        "human!: No.",
    ]


def test_a_fork_under_new_times_and_a_resumed_read_keep_ids(tmp_path):
    def turns(day):
        return [*turn(1, say("user", "go"), say("user", "go"), day=day), *turn(2, say("user", "go"), day=day)]

    original = steps_in(rollout(tmp_path / "a.jsonl", "/x", *turns(1)))
    fork = steps_in(rollout(tmp_path / "b.jsonl", "/x", *turns(2), forked_from_id="a"))
    assert [step.id for step in fork] == [step.id for step in original]
    assert len({step.id for step in fork}) == 3
    assert steps_in(tmp_path / "a.jsonl", position=original[-1].resume) == original[-1:]


def test_a_subagent_and_an_approved_plan(tmp_path):
    helper = rollout(tmp_path / "a.jsonl", "/x", *turn(1, say("user", "Look.")), source={"subagent": "review"})
    planned = turn(2, say("assistant", "<proposed_plan>Cache.</proposed_plan>"), say("user", "Implement the plan."))
    assert outline(steps_in(helper)) == ["agent: Look."]
    assert outline(steps_in(rollout(tmp_path / "b.jsonl", "/x", *planned)))[-1] == "plan: Cache."


@pytest.mark.parametrize("packed", [False, True])
def test_discovery_of_old_and_current_files(tmp_path, project, monkeypatch, packed):
    monkeypatch.setenv("CODEX_HOME", str(root := tmp_path / "codex"))
    rollout(root / "sessions/2026/03/01/rollout-a.jsonl", project / "api", *turn(1, say("user", "new")))
    rollout(root / "sessions/2026/03/01/rollout-b.jsonl", f"{project}2", *turn(2, say("user", "other")))
    write_lines(
        root / "archived_sessions/rollout-c.jsonl",
        {"id": "c", "timestamp": "2025-08-01T10:00:00Z", "instructions": None},
        {"record_type": "state"},
        say("user", f"<environment_context><cwd>{project}</cwd></environment_context>"),
        say("user", "<user_instructions>Use uv.</user_instructions>"),
        say("user", "old"),
        *tool("a", "shell", {"command": ["bash", "-lc", "make"]}, '{"output":"no","metadata":{"exit_code":2}}'),
    )
    for path in list(root.rglob("*.jsonl")) if packed else ():
        path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(path.read_bytes()))
        path.unlink()
    assert outline(steps_for(project)) == ["human: new", "human: old", "shell failed: make -> no"]
    assert len(steps_in(root)) == 4


def test_the_commands_and_edits_of_a_script_in_code_mode(tmp_path):
    def done(kind, id, **fields):
        return line("event_msg", {"type": "item_completed", "item": {"type": kind, "id": id} | fields})

    script = {"type": "custom_tool_call", "call_id": "a", "name": "exec", "input": "await tools.exec_command({cmd})"}
    ran = {"command": ["/bin/zsh", "-lc", "make"], "status": "failed", "exit_code": 2, "aggregated_output": "no rule"}
    direct = tool("b", "exec_command", {"cmd": "make"}, "Process exited with code 0\nOutput:\nok")
    lines = [*turn(1, say("user", "Build."), script), line("token_usage_record", {}), done("UserMessage", "u")]
    lines += [done("CommandExecution", "exec-1", **ran), done("FileChange", "exec-2", changes={"Makefile": {}})]
    lines += [done("CommandExecution", "exec-3", command=["rm", "a"], status="declined")]
    lines += [line("response_item", {"type": "custom_tool_call_output", "call_id": "a", "output": "no rule"})]
    lines += [line("response_item", direct[0]), done("CommandExecution", "b", **ran), line("response_item", direct[1])]
    assert outline(steps_in(rollout(tmp_path / "a.jsonl", "/x", *lines))) == [
        "human: Build.",
        "shell failed: make -> no rule",
        "edit: Makefile",
        "shell declined: rm a",
        "shell: make -> ok",
    ]
