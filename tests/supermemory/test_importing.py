import gzip
import json
import zipfile

import pytest

from rotulus import Memory


def mem0(number, text, user, day, **rest):
    at = f"{day}T10:00:00.123456-07:00"
    return {
        "id": f"m{number}",
        "memory": text,
        "user_id": user,
        "hash": "0",
        "created_at": at,
        "updated_at": None,
    } | rest


MEM0 = [
    mem0(1, "Lives in Porto", "ana", "2025-03-01", metadata={"from": "chat"}, categories=["places"], agent_id="bot"),
    mem0(2, "Lives in Lisbon", "ana", "2021-03-01"),
    mem0(3, "Has a parking permit for lot nine", "ana", "2021-03-01", expiration_date="2021-04-01"),
    mem0(4, "Plays the theremin at the café", "bo", "2024-01-01"),
    mem0(5, "Told a story about a quokka. " * 12, "bo", "2024-01-01"),
]
SPELLINGS = {
    "page": lambda: json.dumps({"count": 5, "next": None, "results": MEM0}, indent=2).encode(),
    "list": lambda: json.dumps(MEM0, ensure_ascii=False, indent=1).replace("\n", "\r\n").encode("utf-16"),
    "lines": lambda: gzip.compress("\n".join(map(json.dumps, MEM0)).encode()),
}


def texts(store_folder, workspace):
    with Memory.open(store_folder, workspace=workspace) as memory:
        return sorted(fact.text.rstrip(".") for fact in memory.facts())


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_user_of_mem0_gets_a_workspace_and_a_second_import_adds_nothing(cli, tmp_path, store_folder, spelling):
    (file := tmp_path / "export").write_bytes(SPELLINGS[spelling]())
    told = cli.json("import", file)
    assert (told["system"], told["workspaces"], told["memories"], told["skipped"]) == ("mem0", ["ana", "bo"], 5, {})
    [home] = cli.json("facts", "--workspace", "ana")
    assert (home["text"], home["valid_from"][:10]) == ("Lives in Porto", "2025-03-01")
    assert home["metadata"] == {"from": "chat", "categories": ["places"], "agent_id": "bot"}
    assert "Plays the theremin at the café" in texts(store_folder, "bo")
    assert cli.json("search", "quokka", "--workspace", "bo") and not cli.json("search", "quokka", "--workspace", "ana")
    events = cli.json("verify")["events"]
    assert "5 memories from mem0" in cli.run("import", file).output and cli.json("verify")["events"] == events


def test_an_openmemory_backup_and_a_structured_export(cli, tmp_path, store_folder):
    row = {"id": "1", "user_id": "5b1f", "content": "Likes green tea", "state": "active", "category_ids": []}
    rows = [row, row | {"id": "2", "content": "Likes black coffee", "state": "deleted"}]
    with zipfile.ZipFile(file := tmp_path / "backup.zip", "w") as archive:
        archive.writestr("memories.json", json.dumps({"user": {"id": "5b1f", "user_id": "ana"}, "memories": rows}))
    assert cli.json("import", file)["skipped"] == {"forgotten or replaced there": 1}
    file.write_text(json.dumps({"memories": [{"id": "None", "content": "Plays the cello", "user_id": "None"}]}))
    assert "--workspace" in cli.run("import", file, code=1).output
    cli.run("import", file, "--workspace", "ana")
    assert texts(store_folder, "ana") == ["Likes green tea", "Plays the cello"]


def test_supermemorys_memories_rest_on_their_documents(cli, tmp_path, store_folder):
    document = {"status": "done", "createdAt": "2025-01-01T00:00:00.000Z", "containerTags": ["ana"], "metadata": None}
    documents = [
        document | {"id": "D1", "customId": "chat", "content": "user: I keep bees. I am allergic to walnuts."},
        document | {"id": "D2", "customId": None, "content": None, "summary": "Left out."},
    ]
    entry = {"isLatest": True, "isForgotten": False, "createdAt": "2025-01-01T00:00:01.000Z", "documentIds": ["D1"]}
    entries = [
        entry | {"id": "M1", "memory": "Ana keeps bees on her roof", "isStatic": True},
        entry | {"id": "M2", "memory": "Ana is allergic to walnuts", "isForgotten": True},
    ]
    (file := tmp_path / "pages.json").write_text(json.dumps([{"memories": documents}, {"memoryEntries": entries}]))
    told = cli.json("import", file)
    assert (told["system"], told["documents"], told["memories"], sum(told["skipped"].values())) == (
        "Supermemory",
        1,
        1,
        2,
    )
    with Memory.open(store_folder, workspace="ana") as memory:
        memory.add_document(ref="chat", metadata={"seen": True})
        assert texts(store_folder, "ana") == ["Ana keeps bees on her roof"]
        memory.delete_document("chat")
        assert memory.facts() == []


def test_what_would_mix_users_or_is_damaged_changes_nothing(cli, tmp_path):
    (file := tmp_path / "export.json").write_text(json.dumps({"results": MEM0}))
    assert "must not mix" in cli.run("import", file, "--workspace", "all", code=1).output
    file.write_text(json.dumps({"results": MEM0})[:-30])
    assert "Nothing was imported" in cli.run("import", file, code=1).output
    assert cli.json("workspace", "list") == []
