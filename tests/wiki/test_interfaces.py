"""The command line, MCP, and folders of Markdown."""

import asyncio
import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from rotulus import Memory

TOOLS = {"memory_search", "memory_load", "memory_browse", "memory_write", "memory_curate"}


def tree(folder):
    return {str(file.relative_to(folder)): file.read_text(encoding="utf-8") for file in folder.rglob("*.md")}


def test_the_five_tools_on_the_command_line(cli):
    assert "INDEX" in cli.run("wiki", "write", "runbook", "Text.", code=1).stderr
    cli.run("wiki", "write", "ops", "Running things.", "--page-type", "hub")
    for text in ("Drain the canary.", "Drain the canary twice."):
        cli.run("wiki", "write", "Runbook", text, "--parent-hub-path", "ops")
    assert (
        "Runbook" in cli.run("wiki", "search", "canary").stdout
        and "ops (1)" in cli.run("wiki", "search", "zebra").stdout
    )
    assert cli.json("wiki", "load", "runbook", "--version", "1")["content"] == "Drain the canary."
    assert "Runbook: Drain" in cli.run("wiki", "browse").stdout and len(cli.json("wiki", "versions", "runbook")) == 2
    assert "Nothing needs" in cli.run("wiki", "curate", "candidates").stdout
    assert "superseded" in cli.run("wiki", "curate", "supersede", "--page-id", "ops").stdout
    with Memory.open(project=cli.folder) as memory:
        assert [(hit.kind, hit.ref) for hit in memory.search("canary")] == [("page", "Runbook")]


@pytest.mark.only_on("sqlite")
def test_the_tool_set_is_turned_on_and_has_one_schema(server, ana, cli):
    async def talk():
        words = ["-m", "rotulus", "mcp", "--wiki", "--workspace", "shop"]
        async with Client(StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))) as client:
            refused = await client.call_tool("memory_write", {"path": "a", "content": "Drain the canary."})
            assert refused.is_error and "parentHubPath" in refused.content[0].text
            await client.call_tool(
                "memory_write", {"path": "a", "content": "Drain the canary.", "parentHubPath": "INDEX"}
            )
            return {tool.name: tool.input_schema for tool in (await client.list_tools()).tools if tool.name in TOOLS}

    for_hosts = {tool["name"]: tool["inputSchema"] for tool in ana.get("tools")["tools"]}
    assert asyncio.run(talk()) == for_hosts and for_hosts.keys() == TOOLS
    assert not TOOLS & {tool["name"] for tool in server.mcp(ana.key, "tools/list", {})["tools"]}
    over_mcp = server.tool(ana.key, "memory_search", {"query": "canary"}, at="/mcp/wiki")["content"][0]["text"]
    assert json.loads(over_mcp) == ana.post("tools/memory_search", query="canary", limit=None)


def test_a_wiki_goes_to_a_folder_and_back(ana, curator, cli, tmp_path):
    ana.hub("ops", "# Ops\n\nRunning things.", description="Day to day")
    ana.write(
        "ops/what: why?", "See [old](prismer://workspace/shop/memory/old#a).", parentHubPath="ops", pageType="decision"
    )
    ana.write("old", "## A\n\n日本語", visibility="role:ops", parentHubPath="ops", relation="related")
    ana.write("marked.pkf", '<h2 id="a">A</h2><ul><li>One<li>Two</ul>', description="Marked up")
    cli.run("wiki", "curate", "supersede", "--page-id", "old", "--superseded-by-page-id", "ops", "--workspace", "shop")
    cli.run("wiki", "export", tmp_path / "one", "--workspace", "shop")
    files = tree(tmp_path / "one")
    assert "(../old.md#a)" in files["ops/what%3A why%3F.md"] and files["marked.md"].endswith("## A\n\n- One\n- Two\n")
    assert cli.json("wiki", "import", tmp_path / "one", "--workspace", "shop") == {"written": 0, "unchanged": 4}
    cli.run("wiki", "import", tmp_path / "one", "--workspace", "copy")
    cli.run("wiki", "export", tmp_path / "two", "--workspace", "copy")
    assert tree(tmp_path / "two") == files
    assert "not empty" in cli.run("wiki", "export", tmp_path / "two", "--workspace", "copy", code=1).stderr


def test_a_plain_folder_is_imported_under_hubs_whole_or_not_at_all(cli, tmp_path):
    folder = tmp_path / "notes"
    (folder / "ops/db").mkdir(parents=True)
    (folder / "ops/db/restore.md").write_bytes("# Café restore\r\n\r\nSee [top](../../README.md).\r\n".encode("utf-16"))
    (folder / "README.md").write_bytes("Café rules.".encode("cp1252"))
    (folder / "empty.md").touch()
    (folder / "C#.md").write_text("A path has no such sign.")
    assert "C#.md" in cli.run("wiki", "import", folder, code=1).stderr and cli.json("wiki", "browse")["hubs"] == []
    (folder / "C#.md").unlink()
    assert cli.json("wiki", "import", folder)["written"] == 5
    hubs = {hub["path"]: [child["title"] for child in hub["children"]] for hub in cli.json("wiki", "browse")["hubs"]}
    assert hubs == {"ops": ["db"], "ops/db": ["Café restore"]}
    assert len(cli.json("wiki", "load", "readme")["links"]["backlinks"]) == 1
    assert cli.json("wiki", "import", folder)["written"] == 0
