from hashlib import sha256

from support.transcripts import outline, steps_for, steps_in, write_lines, write_text

META = {"sessionId": "s1", "projectHash": "0", "startTime": "2026-03-01T10:00:00Z"}


def user(name, text, **fields):
    return {"id": name, "type": "user", "content": [{"text": text}]} | fields


def shell(command, status, output):
    result = [{"functionResponse": {"response": {"output": output}}}]
    return {"name": "run_shell_command", "args": {"command": command}, "status": status, "result": result}


def test_a_document_and_a_log_give_the_same_steps(tmp_path):
    calls = [
        shell("make", "success", "Output: no rule\nExit Code: 2\nProcess Group PGID: 9"),
        shell("rm", "cancelled", ""),
    ]
    first = user("1", "Fix @a.md with its text", displayContent="Fix @a.md")
    reply = {"id": "2", "type": "gemini", "content": "On it.", "thoughts": [{"subject": "Hm"}]}
    rest = [reply | {"toolCalls": calls}, {"id": "3", "type": "info", "content": "Update!"}, user("4", "Keep it.")]
    document = steps_in(write_text(tmp_path / "a.json", META | {"messages": [first, *rest]}))
    changes = [first, reply, *rest, {"$set": {"lastUpdated": "x"}}, user("5", "Oops."), {"$rewindTo": "5"}]
    assert outline(document) == [
        "human: Fix @a.md",
        "agent: On it.",
        "shell failed: make -> no rule\nExit Code: 2",
        "shell declined: rm",
        "human!: Keep it.",
    ]
    assert steps_in(write_lines(tmp_path / "a.jsonl", META, *changes)) == document


def test_a_document_cut_short_is_reported(tmp_path):
    reasons = []
    assert steps_in(write_text(tmp_path / "a.json", '{"projectHash": "0", "messages": [{'), skipped=reasons) == []
    assert reasons == ["broken JSON file"]


def test_discovery_by_hash_registry_and_marker(home, project):
    root = home / ".gemini"
    write_text(root / "projects.json", {"projects": {str(project): "listed", "/elsewhere/shop": "other"}})
    write_text(root / "tmp/marked/.project_root", f"{project / 'api'}\n")
    for name in (hashed := sha256(str(project).encode()).hexdigest(), "listed", "marked", "other"):
        write_lines(root / "tmp" / name / "chats/session-1.jsonl", META, user("1", name))
    write_lines(root / "tmp/listed/chats/s1/2.jsonl", META | {"kind": "subagent"}, user("1", "Look."))
    assert set(outline(steps_for(project))) == {f"human: {hashed}", "human: listed", "human: marked", "agent: Look."}


def test_a_lone_part_and_a_wrapped_output(tmp_path):
    output = "<untrusted_context>\nOutput: no rule\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>"
    call = {"name": "run_shell_command", "args": {"command": "make"}, "status": "success"}
    call["result"] = {"functionResponse": {"response": {"output": output}}}
    messages = [
        {"id": "1", "type": "user", "content": {"text": "Build."}},
        {"id": "2", "type": "gemini", "toolCalls": [call]},
    ]
    path = write_text(tmp_path / "a.json", {"sessionId": "s", "projectHash": "p", "messages": messages})
    assert outline(steps_in(path)) == ["human: Build.", "shell failed: make -> no rule\nExit Code: 2"]


def test_a_patch_fills_in_and_rewinds_but_a_summary_or_a_mask_loses_nothing(tmp_path):
    def result(output):
        return {"id": "c", "result": shell("make", "success", output)["result"]}

    call = shell("make", "success", "") | {"id": "c", "result": None}
    changes = [
        user("1", "Build."),
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [call]},
        {"$patch": {"id": "2", "content": [{"text": "On it."}], "toolCalls": [result("Output: built")]}},
        {"$patch": {"updates": [{"id": "1", "content": "A summary."}, {"id": "2", "toolCalls": [result("Masked.")]}]}},
        user("3", "<state_snapshot>The user builds.</state_snapshot>"),
        {"$patch": {"removeIds": ["1", "2"], "orderIds": ["3"]}},
        user("4", "Oops."),
        {"$patch": {"updates": [{"id": "unknown", "content": "?"}], "removeIds": ["4"]}},
    ]
    reasons = []
    steps = steps_in(write_lines(tmp_path / "a.jsonl", META, *changes), skipped=reasons)
    assert (outline(steps), reasons) == (["human: Build.", "agent: On it.", "shell: make -> built"], [])
