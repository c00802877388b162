import json
import sqlite3
from contextlib import closing

import pytest
from support.transcripts import outline, steps_for, steps_in, write_text

from rotulus.project.transcripts import discovery

REFUSAL = "The user rejected permission to use this specific tool call with the following feedback: Use pnpm."
RAN = {"status": "completed", "input": {"command": "make"}, "output": "no rule", "metadata": {"exit": 2}}
MESSAGES = [
    (
        {"id": "msg_1", "role": "user", "time": {"created": 1772359200001}},
        [{"type": "text", "text": "Build."}, {"type": "text", "text": "Called Read.", "synthetic": True}],
    ),
    (
        {"id": "msg_2", "role": "assistant", "time": {"created": 1772359200002}},
        [
            {"type": "reasoning", "text": "Hm."},
            {"type": "text", "text": "On it."},
            {"type": "tool", "tool": "bash", "state": RAN},
            {
                "type": "tool",
                "tool": "bash",
                "state": {"status": "error", "input": {"command": "npm i"}, "error": REFUSAL},
            },
        ],
    ),
]
EXPECTED = [
    "human: Build.",
    "agent: On it.",
    "shell failed: make -> no rule",
    "shell declined: npm i",
    "human!: Use pnpm.",
]
SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE session (id, parent_id, directory, time_updated, revert);
    CREATE TABLE message (id, session_id, time_created, time_updated, data);
    CREATE TABLE part (id, message_id, session_id, data);
"""


@pytest.fixture
def root(home):
    folder = home / ".local/share/opencode"
    folder.mkdir(parents=True)
    return folder


@pytest.fixture
def exported(tmp_path, project):
    info = {"id": "ses_1", "projectID": "p", "directory": str(project)}
    export = {"info": info, "messages": [{"info": info, "parts": parts} for info, parts in MESSAGES]}
    return steps_in(write_text(tmp_path / "export.json", export))


def fill(database, project):
    database.executescript(SCHEMA)
    database.executemany(
        "INSERT INTO session VALUES (?, NULL, ?, 1, NULL)", [("ses_1", str(project)), ("ses_2", "/other")]
    )
    for info, parts in MESSAGES:
        database.execute("INSERT INTO message VALUES (?, 'ses_1', 1, 1, ?)", (info["id"], json.dumps(info)))
        rows = [(number, info["id"], json.dumps(part)) for number, part in enumerate(parts)]
        database.executemany("INSERT INTO part VALUES (?, ?, 'ses_1', ?)", rows)
    database.commit()


def test_an_export(exported):
    assert outline(exported) == EXPECTED


def test_the_database_gives_the_same_steps_and_is_left_as_it_was(root, project, exported):
    with closing(sqlite3.connect(root / "opencode.db")) as database:
        fill(database, project)
    before = {path: path.read_bytes() for path in root.iterdir()}
    assert steps_for(project) == exported == steps_in(root / "opencode.db")
    assert {path: path.read_bytes() for path in root.iterdir()} == before


def test_a_database_in_use_shows_its_latest_changes(root, project):
    with closing(sqlite3.connect(root / "opencode.db")) as database:
        fill(database, project)
        [before] = discovery.discover([project], print)
        with database:
            database.execute("INSERT INTO part VALUES (9, 'msg_2', 'ses_1', ?)", ['{"type":"text","text":"More."}'])
        assert discovery.discover([project], print)[0].stamp != before.stamp
        assert steps_for(project)[-1].text == "More."


@pytest.mark.parametrize(
    ("revert", "standing"),
    [({"messageID": "msg_1"}, 0), ({"messageID": "msg_2"}, 1), ({"messageID": "msg_2", "partID": 2}, 2)],
)
def test_what_was_undone_is_left_out(root, project, revert, standing):
    with closing(sqlite3.connect(root / "opencode.db")) as database:
        fill(database, project)
        with database:
            database.execute("UPDATE session SET revert = ?", [json.dumps(revert)])
    assert outline(steps_for(project)) == EXPECTED[:standing]


def test_an_undone_rule_goes_comes_back_with_a_redo_and_goes_with_the_next_prompt(root, repo, cli):
    def after(*statements):
        with database:
            for statement in (*statements, "UPDATE session SET time_updated = time_updated + 1"):
                database.execute(statement)
        cli.run("crystallize")
        return any("vendor" in text for text in cli.believed())

    rule = json.dumps({"type": "text", "text": "Never edit the vendor folder by hand."})
    with closing(sqlite3.connect(root / "opencode.db")) as database:
        fill(database, repo.path)
        assert after(
            """INSERT INTO message VALUES ('msg_3', 'ses_1', 2, 2, '{"role": "user"}')""",
            f"INSERT INTO part VALUES (0, 'msg_3', 'ses_1', '{rule}')",
        )
        assert not after("""UPDATE session SET revert = '{"messageID": "msg_3"}'""")
        assert after("UPDATE session SET revert = NULL")
        assert not after("DELETE FROM message WHERE id = 'msg_3'")


def test_a_damaged_database_is_reported(root, project):
    (root / "opencode.db").write_bytes(b"SQLite format 3\0" + b"x" * 5000)
    reasons = []
    assert discovery.discover([project], reasons.append) == []
    assert reasons == ["opencode transcripts that could not be listed"]


def test_the_old_storage_gives_the_same_steps(root, project, exported):
    write_text(root / "storage/session/p/ses_1.json", {"id": "ses_1", "directory": str(project)})
    for info, parts in MESSAGES:
        write_text(root / f"storage/message/ses_1/{info['id']}.json", info)
        for number, part in enumerate(parts):
            write_text(root / f"storage/part/{info['id']}/prt_{number}.json", part)
    assert steps_for(project) == exported == steps_in(root, skipped=[])


@pytest.mark.parametrize("upgraded", [False, True])
def test_the_tables_of_version_2_give_the_same_steps(root, project, exported, upgraded):
    ran = RAN | {"output": None, "content": [{"type": "text", "text": "no rule"}]}
    refused = {"status": "error", "input": {"command": "npm i"}, "error": {"type": "permission", "message": REFUSAL}}
    tools = [{"type": "tool", "name": "bash", "state": state} for state in (ran, refused)]
    rows = [
        ("user", {"text": "Build."}),
        ("assistant", {"content": [{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": "On it."}, *tools]}),
        ("synthetic", {"text": "Called Read."}),
        ("shell", {"command": "ls", "status": "exited", "exit": 0, "output": {"output": "a"}}),
    ]
    with closing(sqlite3.connect(root / "opencode.db")) as database:
        if upgraded:
            fill(database, project)
        database.execute("CREATE TABLE session_v2 (id, parent_id, directory, time_updated)")
        database.execute("CREATE TABLE session_message (id, session_id, type, seq, time_updated, data)")
        database.execute("INSERT INTO session_v2 VALUES ('ses_1', NULL, ?, 2)", [str(project)])
        for seq, (kind, data) in reversed(list(enumerate(rows, 1))):
            data = json.dumps(data | {"time": {"created": 1772359200000 + seq}})
            database.execute(
                "INSERT INTO session_message VALUES (?, 'ses_1', ?, ?, 2, ?)", (f"m{seq}", kind, seq, data)
            )
        database.commit()
    *same, typed = steps_for(project)
    assert same == exported and outline([typed]) == ["shell: ls -> a"]
