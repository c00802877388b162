import asyncio

import pytest
from support.chat_apis import Call, ChatServer

from rotulus.interfaces.api.memories import get_injection


def test_langgraphs_example(manual):
    from langchain_core.language_models import GenericFakeChatModel

    heard = []

    class Scripted(GenericFakeChatModel):
        def _generate(self, messages, *args, **kwargs):
            heard.append(messages[0].text)
            return super()._generate(messages, *args, **kwargs)

    manual.run("LangGraph", model=Scripted(messages=iter(["In Porto."])))
    assert heard == ["Be brief.\nUser lives in Porto."]
    assert get_injection(manual.memory._target, query="Porto").block.count("Porto") == 1


def test_the_store_answers_as_langgraphs_own_does(manual):
    from langgraph.store.memory import InMemoryStore

    from rotulus.integrations.langgraph import RotulusStore

    def answers(store):
        store.put(("users", "ana"), "a", {"text": "gone soon"})
        store.put(("users", "ana"), "a", {"text": "Likes  green\ntea", "n": 1, "deep": {"é": [1.5, None]}})
        store.put(("users", "ana", "work"), "b/c", {"text": "Likes black tea", "n": 5}, index=False)
        store.put(("users", "anabel"), "a", {"text": "Likes mint tea " * 500, "n": 3})
        store.put(("teams",), "x", {})
        asyncio.run(store.aput(("users", "ana"), "gone", {"text": "tea", "n": 0}))
        store.delete(("users", "ana"), "gone")
        store.delete(("users", "ana"), "never there")
        filters = (None, {"n": 5}, {"n": {"$gte": 3}}, {"n": {"$ne": 1, "$lt": 5}}, {"deep": {"é": [1.5, None]}})
        return (
            [(item := store.get(*place)) and item.value for place in ((("users", "ana"), "a"), (("teams",), "a"))],
            [store.get(("teams",), "x").value, store.get(("users", "anabel"), "a").value],
            [
                sorted((item.namespace, item.key) for item in store.search(prefix, filter=wanted))
                for prefix in (("users",), ("users", "ana"))
                for wanted in filters
            ],
            len(store.search(("users",), limit=5, offset=1)),
            [
                store.list_namespaces(**how)
                for how in ({}, {"max_depth": 1}, {"prefix": ("*", "ana")}, {"suffix": ("work",)})
            ],
        )

    store = RotulusStore(manual.memory)
    assert answers(store) == answers(InMemoryStore())
    [found] = store.search(("users", "ana"), query="tea")
    assert (found.key, found.value["n"]) == ("a", 1) and found.score > 0


def test_anthropics_example(manual, monkeypatch):
    note = {"command": "create", "path": "/memories/user.md", "file_text": "Moved to Porto.\n"}
    with ChatServer() as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
        api.replies += [Call("memory", note), Call("memory", note | {"path": "/memories/../x"}, "call_2")]
        manual.run("Anthropic's memory tool")
    results = [request["messages"][-1]["content"][0] for request in api.requests[1:]]
    assert api.requests[0]["tools"][0]["type"] == "memory_20250818"
    assert [bool(result.get("is_error")) for result in results] == [False, True]
    assert manual.memory.search("Porto")[0].text == "Moved to Porto." and manual.memory.memories() == []


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_each_command_of_the_memory_tool(manual, is_async):
    from anthropic.lib.tools import ToolError

    from rotulus.integrations.anthropic import AsyncRotulusMemoryTool, RotulusMemoryTool

    tool = (AsyncRotulusMemoryTool if is_async else RotulusMemoryTool)(manual.memory)

    def do(command, **arguments):
        result = tool.call({"command": command, **arguments})
        return asyncio.run(result) if is_async else result

    assert "empty" in do("view", path="/memories")
    do("create", path="/memories/a/one.md", file_text="  tea\n\ncoffee\n")
    do("create", path="/memories/ab.md", file_text="")
    do("str_replace", path="/memories/a/one.md", old_str="coffee", new_str="milk")
    do("insert", path="/memories/a/one.md", insert_line=3, insert_text="juice\n")
    do("rename", old_path="/memories/a", new_path="/memories/b")
    assert do("view", path="/memories/").splitlines()[1:] == ["/memories/ab.md", "/memories/b/one.md"]
    lines = [line.partition("\t")[2] for line in do("view", path="/memories/b/one.md").splitlines()[1:]]
    assert lines == ["  tea", "", "milk", "juice"]
    assert do("view", path="/memories/b/one.md", view_range=[3, 3]).endswith(":\n     3\tmilk")
    for command, arguments in (
        ("view", {"path": "/etc/hosts"}),
        ("view", {"path": "/memories/a"}),
        ("str_replace", {"path": "/memories/b/one.md", "old_str": "i", "new_str": ""}),
        ("insert", {"path": "/memories/ab.md", "insert_line": 2, "insert_text": "x"}),
        ("rename", {"old_path": "/memories/ab.md", "new_path": "/memories/b/one.md"}),
        ("create", {"path": "/memories/b", "file_text": "x"}),
        ("delete", {"path": "/memories"}),
    ):
        with pytest.raises(ToolError):
            do(command, **arguments)
    do("delete", path="/memories/b")
    assert [document.ref for document in manual.memory.documents()] == ["/memories/ab.md"]
