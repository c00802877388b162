import json
import uuid

import pytest
from support.transcripts import outline, steps_for, steps_in, write_lines, write_text

from rotulus.core.values.time import iso
from rotulus.project.transcripts.locations import app_settings

BUILD = ["human: Build.", "agent: On it.", "shell failed: make -> no rule"]


def event(kind, **data):
    return {"type": kind, "data": data, "id": str(uuid.uuid4()), "timestamp": "2026-03-01T10:00:00Z"}


def test_copilot(home, project):
    request = {"toolCallId": "1", "name": "bash", "arguments": {"command": "make"}}
    for name, folder in (("ours", project), ("other", "/elsewhere")):
        write_lines(
            home / f".copilot/session-state/{name}/events.jsonl",
            event("session.start", sessionId=name, context={"cwd": str(folder)}),
            event("system.message", content="You are an agent."),
            event("user.message", content="Build.", transformedContent="<reminder>Use uv.</reminder>Build."),
            event("user.message", content="Always lint.", source="skill-lint"),
            event("assistant.message", content="On it.", toolRequests=[request]),
            event("tool.execution_start", toolCallId="1", toolName="bash", arguments=request["arguments"]),
            event(
                "tool.execution_complete", toolCallId="1", success=True, result={"content": "<exited with exit code 2>"}
            ),
        )
    assert outline(steps_for(project)) == [*BUILD[:2], "shell failed: make -> <exited with exit code 2>"]


@pytest.mark.parametrize(
    ("left", "believed"),
    [(["vendor", "dist"], {"vendor", "dist"}), (["legacy", "dist"], {"vendor", "legacy", "dist"})],
    ids=["rewound", "trimmed at the start"],
)
def test_what_is_cut_from_the_end_of_copilots_log_is_taken_back(home, repo, cli, left, believed):
    def learned_from(folders):
        start = event("session.start", sessionId="s", context={"cwd": str(repo.path)})
        said = [event("user.message", content=f"Never edit the {one} folder.") | {"id": one * 9} for one in folders]
        (path := home / ".copilot/session-state/s/events.jsonl").unlink(missing_ok=True)
        write_lines(path, start, *said)
        cli.run("crystallize")
        return {one for one in ("vendor", "legacy", "dist") if one in str(cli.believed())}

    assert learned_from(["vendor", "legacy"]) == {"vendor", "legacy"}
    assert learned_from(left) == believed


def test_clines_own_reminders_are_no_prompts_and_its_calls_are_understood(tmp_path):
    def user(text, **metadata):
        return {"role": "user", "content": [{"type": "text", "text": text}], "metadata": metadata}

    inputs = {
        "run_commands": {"commands": ["make", {"command": "git", "args": ["commit", "-m", "a b"]}]},
        "read_files": {"files": [{"path": "/shop/a.py", "start_line": 1}]},
    }
    messages = [
        user("You must always call a completion tool.", userRunSpan=0),
        user("<user_input>Context from a hook.</user_input>", userRunSpan=0, displayRole="system"),
        user('<user_input mode="act">Use make.</user_input>', userRunSpan=0),
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": n, "name": n, "input": inputs[n]} for n in inputs],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": n, "content": ""} for n in inputs]},
    ]
    said, ran, read = steps_in(write_text(tmp_path / "s.messages.json", {"version": 1, "messages": messages}))
    assert (said.text, ran.call.command, read.call.paths) == ("Use make.", "make\ngit commit -m 'a b'", ("/shop/a.py",))


@pytest.mark.parametrize("end", ["  ", ""], ids=["as written", "trimmed"])
def test_aider(project, end):
    history = """
# aider chat started at 2026-03-01 10:00:00

> Aider v0.85.1$

#### /add a.py$

#### Fix it.$
#### $
#### Keep the API.$

Done.

#### What changed

a.py
<<<<<<< SEARCH
old
=======
new
>>>>>>> REPLACE

> Applied edit to a.py$
> Running make$

#### Add file to the chat? (Y)es/(N)o [Yes]: y$

# aider chat started at 2026-03-02 10:00:00

#### /ask Why?$
"""
    write_text(project / ".aider.chat.history.md", history.replace("$", end))
    steps = steps_for(project)
    assert outline(steps) == [
        "human: Fix it.\n\nKeep the API.",
        "agent: Done.\n\n#### What changed\n\na.py\n[...]",
        "edit: a.py",
        "shell: make",
        "human: Why?",
    ]
    assert (iso(steps[-1].at), len({step.conversation for step in steps})) == ("2026-03-02T10:00:00Z", 2)


def test_cline(home, project):
    def text(words):
        return {"type": "text", "text": words}

    result = {"type": "tool_result", "tool_use_id": "1", "content": [{"result": "no rule", "success": False}]}
    call = {"type": "tool_use", "id": "1", "name": "run_commands", "input": {"commands": ["make"]}}
    messages = [
        {
            "id": "a",
            "role": "user",
            "content": [text('<user_input mode="act"><mode_notice>x</mode_notice>Build.</user_input>')],
        },
        {"id": "b", "role": "assistant", "content": [text("On it."), call], "ts": 1772359200000},
        {"id": "c", "role": "user", "content": [result]},
    ]
    for name, folder in (("ours", project), ("other", "/elsewhere")):
        write_text(home / f".cline/data/sessions/{name}/{name}.json", {"cwd": str(folder)})
        write_text(home / f".cline/data/sessions/{name}/{name}.messages.json", {"agent": "lead", "messages": messages})
    assert outline(steps_for(project)) == BUILD


def test_older_cline_tasks(project):
    root = app_settings() / "Code/User/globalStorage/saoudrizwan.claude-dev"
    write_text(root / "state/taskHistory.json", [{"id": "1772359200000", "cwdOnTaskInitialization": str(project)}])
    sent = [
        {"role": "user", "content": "<task>\nBuild.\n</task><environment_details>zsh</environment_details>"},
        {"role": "assistant", "content": "<thinking>Hm.</thinking>On it.<read_file><path>a</path></read_file>"},
        {"role": "user", "content": "[read_file for 'a'] Result:\n<feedback>Always run x.sh.</feedback>"},
        {"role": "user", "content": "The user denied this operation and said:\n<feedback>Use just.</feedback>"},
    ]
    write_text(root / "tasks/1772359200000/api_conversation_history.json", sent)
    assert outline(steps_for(project)) == [*BUILD[:2], "human: Use just."]

    edit = json.dumps({"tool": "newFileCreated", "path": "a"})
    said = [("task", "Build."), ("api_req_started", "{}"), ("text", "On it."), ("tool", edit), ("command", "make")]
    said += [("command_output", "no rule"), ("user_feedback", "Use just.")]
    write_text(root / "tasks/1772359200000/ui_messages.json", [{"say": kind, "text": text} for kind, text in said])
    expected = [*BUILD[:2], "edit: a", "shell: make -> no rule", "human: Use just."]
    assert outline(steps_for(project)) == outline(steps_in(root / "tasks")) == expected


def test_windsurf(home, project):
    def step(kind, **data):
        return {"status": "done", "type": kind, kind: data}

    for name, folder in (("ours", project), ("other", "/elsewhere")):
        write_lines(
            home / f".windsurf/transcripts/{name}.jsonl",
            step("user_input", user_response="Build.", rules_applied={"always_on": ["rules.md"]}),
            step("planner_response", response="On it."),
            step("code_action", path=f"{folder}/a.py", new_content="x"),
        )
    assert outline(steps_for(project)) == [*BUILD[:2], f"edit: {project}/a.py"]


def test_plain_jsonl(project):
    path = write_lines(
        project / ".rotulus/transcripts/log.jsonl",
        {"role": "system", "content": "You are an agent."},
        {"role": "user", "text": "Build.", "time": "2026-03-01T10:00:00Z"},
        {"role": "assistant", "content": [{"type": "text", "text": "On it."}]},
        {"role": "tool", "command": "make", "text": "no rule", "failed": True},
        {"role": "tool", "tool": "edit", "paths": ["a", "b"]},
        {"role": "plan", "text": "Cache."},
        {"role": "user", "text": "Build.", "interrupts": True, "conversation": "c2"},
    )
    steps = steps_for(project)
    assert outline(steps) == [*BUILD, "edit: a b", "plan: Cache.", "human!: Build."]
    assert {iso(step.at) for step in steps} == {"2026-03-01T10:00:00Z"}
    assert [(s.id, s.conversation) for s in steps_in(path, position=steps[-1].resume)] == [(steps[-1].id, "c2")]
