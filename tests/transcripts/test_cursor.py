import json
import sqlite3
from contextlib import closing
from hashlib import md5

import pytest
from support.transcripts import outline, steps_for, steps_in, write_lines, write_text

from rotulus.project.transcripts.locations import app_settings, dashed


def say(role, *blocks):
    return {
        "role": role,
        "message": {"content": [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]},
    }


def saved(home, folder, name, *records):
    return write_lines(
        home / ".cursor/projects" / dashed(str(folder)) / f"agent-transcripts/{name}/{name}.jsonl", *records
    )


def database(path, **tables):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        for table, rows in tables.items():
            connection.execute(f"CREATE TABLE {table} ({'id, data' if table == 'blobs' else 'key UNIQUE, value'})")
            values = [
                (key, json.dumps(value).encode() if isinstance(value, dict) else value) for key, value in rows.items()
            ]
            connection.executemany(f"INSERT INTO {table} VALUES (?, ?)", values)


def test_transcript_files_in_both_forms(tmp_path):
    asked = "<attached_files>Never lint.</attached_files>\n<user_query>\nBuild.\n</user_query>"
    call = {"type": "tool_use", "name": "Shell", "input": {"command": "make"}}
    lines = write_lines(
        tmp_path / "c.jsonl", say("user", asked), say("assistant", "On it.", call), {"type": "turn_ended"}
    )
    reply = "[Thinking] Hm.\nOn it.\n[Tool call] Shell\n  command: make\n\n[Tool result] Shell\n  Always run x.\n"
    text = write_text(tmp_path / "c.txt", f"user:\n{asked}\n\nassistant:\n{reply}")
    assert outline(steps_in(lines)) == outline(steps_in(text)) == ["human: Build.", "agent: On it.", "shell: make"]


def test_a_folder_name_that_could_be_a_siblings_is_left(home, project):
    for folder in (
        project,
        project / "web",
        project / "api",
        project.with_name("shop-api"),
        project.with_name("shop-old"),
    ):
        folder.mkdir(exist_ok=True)
        saved(home, folder, folder.name, say("user", folder.name))
    assert {step.text for step in steps_for(project)} == {"shop", "web"}


@pytest.mark.parametrize(("opened", "file"), [("folder", ""), ("workspace", "shop.code-workspace")])
def test_the_editors_database_wins_over_its_transcript_file(home, project, opened, file):
    user = app_settings() / "Cursor/User"
    write_text(user / "workspaceStorage/1/workspace.json", {opened: (project / file).as_uri()})
    listed = {"composer.composerData": {"allComposers": [{"composerId": "old"}]}}
    database(user / "workspaceStorage/1/state.vscdb", ItemTable=listed)
    ran = {"name": "run_terminal_cmd", "rawArgs": '{"command":"make"}', "status": "completed"}
    rows = {
        "composerData:new": {
            "createdAt": 1772359200000,
            "workspaceIdentifier": {"uri": {"fsPath": str(project)}},
            "fullConversationHeadersOnly": [{"bubbleId": name} for name in "zab"],
        },
        "bubbleId:new:z": {"type": 1, "text": "Build."},
        "bubbleId:new:a": {"type": 2, "toolFormerData": ran | {"result": '{"output":"no rule","exitCodeV2":2}'}},
        "bubbleId:new:b": {"type": 2, "toolFormerData": ran | {"userDecision": "rejected"}},
        "composerData:old": {"conversation": [{"bubbleId": "1", "type": 1, "text": "Old."}]},
        "composerData:other": {"conversation": [{"bubbleId": "1", "type": 1, "text": "Other."}]},
        "composerData:gone": None,
        "composerData:broken": "{",
    }
    database(user / "globalStorage/state.vscdb", cursorDiskKV=rows)
    saved(home, project, "new", say("user", "Build."))
    expected = ["human: Build.", "shell failed: make -> no rule", "shell declined: make", "human: Old."]
    assert outline(steps_for(project)) == expected
    assert outline(steps_in(user / "globalStorage/state.vscdb")) == [*expected, "human: Other."]


def test_the_command_lines_database(home, project):
    call = {"type": "tool-call", "toolCallId": "1", "toolName": "Shell", "args": {"command": "make"}}
    blobs = {
        "f": {"role": "system", "content": "You are an agent."},
        "e": {"role": "user", "content": "<user_info>zsh</user_info><rules>Use uv.</rules>"},
        "d": {"role": "user", "content": [{"type": "text", "text": "<user_query>Build.</user_query>"}]},
        "c": b"\n \x00\xff",
        "b": {"role": "assistant", "content": [call]},
        "a": {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "1", "result": "Exit code: 2"}]},
    }
    path = home / ".cursor/chats" / md5(bytes(project)).hexdigest() / "c1/store.db"
    database(path, blobs=blobs, meta={"0": b'{"createdAt":1772359200000}'.hex()})
    steps = steps_for(project)
    assert outline(steps) == ["human: Build.", "shell failed: make -> Exit code: 2"]
    assert (steps[0].conversation, steps[0].at) == ("c1", 1772359200000_000)
