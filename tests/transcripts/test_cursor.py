import json
import shutil
import sqlite3
from contextlib import closing
from hashlib import md5

import pytest
from support.transcripts import outline, steps_for, steps_in, write_lines, write_text

from rotulus.project.transcripts.locations import app_settings, dashed
from rotulus.project.transcripts.recorder import instant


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


@pytest.mark.parametrize(
    ("stamp", "utc"),
    [
        ("Friday, May 8, 2026, 4:16 PM (UTC+5:30)", "2026-05-08T10:46Z"),
        ("Monday, Aug 3, 2026, 12:05\u202fAM (UTC-7)", "2026-08-03T07:05Z"),
        ("Monday, Aug 3, 2026, 12:05 PM (UTC)", "2026-08-03T12:05Z"),
    ],
)
def test_a_prompt_and_its_reply_have_the_prompts_time(tmp_path, project, monkeypatch, stamp, utc):
    monkeypatch.setenv("CURSOR_DATA_DIR", str(tmp_path / ".cursor"))
    asked = say("user", f"<timestamp>{stamp}</timestamp>\n<user_query>Build.</user_query>")
    saved(tmp_path, project, "c", asked, say("assistant", "On it."))
    assert [step.at for step in steps_for(project)] == [instant(utc)] * 2


def test_the_editors_first_format(tmp_path):
    call = {"name": "run_terminal_cmd", "rawArgs": '{"command":"make"}', "status": "completed"}
    bubbles = [{"bubbleId": "1", "type": 1, "rawText": "Build."}, {"bubbleId": "2", "type": 2}]
    data = {"conversation": bubbles, "capabilities": [{"type": 15, "data": {"bubbleDataMap": json.dumps({"2": call})}}]}
    database(tmp_path / "state.vscdb", cursorDiskKV={"composerData:c": data})
    assert outline(steps_in(tmp_path / "state.vscdb")) == ["human: Build.", "shell: make"]


@pytest.mark.parametrize(
    ("listed", "standing"),
    [("ABD", "ABD"), ("D", "D"), ("sD", "ABCD"), ("sBD", "ABD"), ("", "ABCD")],
    ids=["rewound", "rewound to the start", "summarised", "summarised and rewound", "unknown root"],
)
def test_the_command_lines_root_says_what_was_rewound(tmp_path, listed, standing):
    texts = {name: f"<user_query>{name}</user_query>" for name in "ABCD"} | {"s": "[Previous conversation summary]: x"}
    blobs = {(name.encode() * 32).hex(): {"role": "user", "content": text} for name, text in texts.items()}
    blobs["root"] = b"".join(b"\x0a\x20" + name.encode() * 32 for name in listed)
    database(tmp_path / "c/store.db", blobs=blobs, meta={"0": b'{"latestRootBlobId":"root"}'.hex()})
    assert "".join(step.text for step in steps_in(tmp_path / "c/store.db")) == standing


def in_the_editor(folder, prompts):
    bubbles = [{"bubbleId": text * 2, "type": 1, "text": text} for text in prompts]
    database(folder / "state.vscdb", cursorDiskKV={"composerData:c": {"conversation": bubbles}})


def in_cline(folder, prompts):
    write_text(folder / "1772359200000/ui_messages.json", [{"say": "user_feedback", "text": text} for text in prompts])


def in_windsurf(folder, prompts):
    write_lines(folder / "c.jsonl", *({"type": "user_input", "user_input": {"user_response": one}} for one in prompts))


@pytest.mark.parametrize("save", [in_the_editor, in_cline, in_windsurf])
def test_an_edited_prompt_is_taken_back(tmp_path, repo, cli, save):
    folder = tmp_path / "saved"
    for named in (["vendor", "legacy"], ["vendor", "generated"]):
        shutil.rmtree(folder, ignore_errors=True)
        save(folder, [f"Never edit the {one} folder." for one in named])
        cli.run("crystallize", "--transcripts", folder)
        assert [one for one in ("vendor", "legacy", "generated") if one in str(cli.believed())] == named


def test_a_half_written_file_is_no_rewind(tmp_path, repo, cli):
    in_cline(tmp_path / "saved", ["Never edit the vendor folder."])
    cli.run("crystallize", "--transcripts", tmp_path / "saved")
    (tmp_path / "saved/1772359200000/ui_messages.json").write_text('[{"say": "user_fee')
    cli.run("crystallize", "--transcripts", tmp_path / "saved")
    assert "vendor" in str(cli.believed())
