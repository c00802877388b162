"""The tool set, through the MCP SDK's own client."""

import asyncio
import os
import sys

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from support.rotulus import files_holding
from support.servers import Served

from rotulus.core.values.time import SECOND

AT = "/mcp/supermemory"


def talk(server, key, conversation, at=AT):
    async def connect():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}) as http,
            Client(streamable_http_client(server.url + at, http_client=http)) as client,
        ):

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert bool(result.is_error) == fails, result
                server.finish_documents()
                return result.content[0].text if fails else result.structured_content

            await conversation(client, call)

    asyncio.run(connect())


def test_saving_finding_listing_and_forgetting(server):
    async def conversation(client, call):
        saved = await call("add_memory", content="I am allergic to walnuts.")
        assert (saved["action"], saved["success"], saved["namespace"]) == ("save", True, "ana")
        for text in ("I live in Porto.", "I play the cello."):
            await call("add_memory", content=text, containerTag="ana")
        found = await call("search_memory", query="allergy to walnuts")
        assert "walnuts" in found["results"][0]["text"] and len(found["profile"]["static"]) == 3
        assert "profile" not in await call("search_memory", query="cello", includeProfile=False)
        for name, older in (("list_documents", "listDocuments"), ("list_memories", "listMemories")):
            page = await call(name, limit=2, page=2)
            assert page == await call(older, limit=2, page=2) and page["pagination"]["totalItems"] == 3
        assert (await call("getDocument", documentId=saved["id"]))["document"]["content"] == "I am allergic to walnuts."
        assert (await call("whoAmI"))["activeSpace"] == "ana" and (await call("listSpaces"))["count"] == 1
        close = await call("forget_memory", content="walnuts")
        assert not close["success"] and len((await call("list_memories"))["memoryEntries"]) == 3
        gone = await call("forget_memory", ids=[close["candidates"][0]["id"], "absent"])
        assert (len(gone["forgotten"]), [one["id"] for one in gone["errors"]]) == (1, ["absent"])
        assert (await call("add_memory", content="I live in Porto", action="forget"))["success"]
        [left] = (await call("get_profile"))["profile"]["static"]
        assert "cello" in left and left in (await client.read_resource("supermemory://profile")).contents[0].text
        assert "ids" in await call("forget_memory", fails=True, ids=[str(n) for n in range(101)])
        assert "no such option" in await call("get_profile", fails=True, space="ana")
        assert "does not reach" in await call("get_profile", fails=True, namespace="bo")

    talk(server, server.key("ana", ["ana"]), conversation)


def test_the_prompt_has_eight_and_eight_facts_and_three_other_spaces():
    with Served(works=False, tools="supermemory") as server:
        key = server.key("ana", (), operator=True)
        stated = [{"content": f"Note {n} is about {n * 7}.", "isStatic": n < 10} for n in range(20)]
        for tag in ("sm_project_default", "s1", "s2", "s3", "s4", "s1"):
            memories = stated if tag.startswith("sm") else [{"content": f"Note {os.urandom(2).hex()} is here."}]
            server.call(key, "POST", "/v4/memories", {"containerTag": tag, "memories": memories})

        async def conversation(client, call):
            assert [one.name for one in (await client.list_prompts()).prompts] == ["context"]
            [message] = (await client.get_prompt("context")).messages
            parts = [part.partition("</")[0].strip() for part in message.content.text.split("<rotulus-context>")[1:]]
            assert message.role == "user" and [len(part.splitlines()) for part in parts] == [8, 8, 3]
            assert [line[2:4] for line in parts[2].splitlines()] == ["s1", "s4", "s3"]
            assert "s2" in (await client.read_resource("supermemory://spaces")).contents[0].text

        talk(server, key, conversation, "/mcp")
        assert "remember" in {tool["name"] for tool in server.mcp(key, "tools/list", {}, "/mcp/project")["tools"]}


@pytest.mark.both_stores
def test_the_active_space_lasts_per_actor_and_is_checked_on_every_call(server):
    wide, narrow, other = server.key("ana", ["a", "b"]), server.key("ana", ["a"]), server.key("bo", ["a", "b"])

    def active(key):
        return server.tool(key, "who_am_i", {}, at=AT)["structuredContent"]["activeSpace"]

    assert server.tool(narrow, "set-active-tag", {"containerTag": "b"}, at=AT)["isError"]
    server.tool(wide, "set-active-tag", {"containerTag": "b"}, at=AT)
    with Served(works=False) as second:
        assert second.tool(wide, "add_memory", {"content": "Oak."}, at=AT)["structuredContent"]["namespace"] == "b"
    assert (active(wide), active(narrow), active(other)) == ("b", None, None)

    async def conversation(client, call):
        assert "active space" in await call("add_memory", fails=True, content="Elm.")
        with pytest.raises(MCPError, match="active space"):
            await client.get_prompt("context")
        assert (await call("list_documents", namespace="a"))["documents"] == []

    talk(server, narrow, conversation)


@pytest.mark.both_stores
def test_an_upload_token_is_hashed_single_use_and_short(server, store_folder, monkeypatch):
    key = server.key("ana", ["a", "b"])

    def prepared(key=key):
        return server.tool(key, "prepare-file-upload", {"namespace": "b"}, at=AT).get("structuredContent")

    def upload(given, url=None, **form):
        headers = {"Authorization": f"Bearer {given['uploadToken']}"}
        return httpx2.post(url or given["uploadUrl"], headers=headers, data=form, files={"file": ("a.txt", b"Oak.")})

    first = prepared()
    assert files_holding(first["uploadToken"][-48:], store_folder) == []
    assert upload(first, f"{server.url}/v3/documents/file").status_code == 401
    assert server.call(key, "GET", f"/ns/b/document/{upload(first).json()['id']}")["content"] == "Oak."
    assert upload(first).status_code == 401 and upload(prepared(), containerTag="a").status_code == 400
    assert prepared(server.key("ro", ["b"], read_only=True)) is None
    late, notes, now = prepared(), server.engine.gate.notes, server.engine.clock()
    assert 115 < late["expiresAt"] / 1000 - now / SECOND <= 120
    with monkeypatch.context() as patched:
        patched.setattr(notes, "_clock", lambda: now + 120 * SECOND)
        assert upload(late).status_code == 401
    last = prepared()
    server.call(server.key("boss", (), operator=True), "DELETE", f"keys/{key.split('_')[1]}")
    assert upload(last).status_code == 401


def test_over_a_pipe():
    async def connect():
        words = ["-m", "rotulus", "mcp", "--supermemory", "--workspace", "me"]
        async with Client(StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))) as client:
            saved = await client.call_tool("add_memory", {"content": "I live in Porto."})
            assert (saved.structured_content["status"], saved.structured_content["namespace"]) == ("done", "me")
            assert "Porto" in (await client.get_prompt("context")).messages[0].content.text

    asyncio.run(connect())
