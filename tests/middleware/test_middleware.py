import asyncio
import json
import re
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import anthropic
import openai
import pytest
from support.chat_apis import Call
from support.servers import Served

from rotulus import AsyncMemory, Memory, MemoryTools, RotulusError, Turn, with_memory
from rotulus.core.server_client import Server
from rotulus.integrations import saver
from rotulus.interfaces.api.memories import get_injection
from rotulus.interfaces.api.target import Remote

APIS = ("chat", "responses", "messages")
MANUAL = (Path(__file__).parents[2] / "docs/middleware.md").read_text(encoding="utf-8")


def client_of(kind, is_async=False):
    if kind == "messages":
        return (anthropic.AsyncAnthropic if is_async else anthropic.Anthropic)(max_retries=0)
    return (openai.AsyncOpenAI if is_async else openai.OpenAI)(max_retries=0)


def create(client, kind, said, system="Be brief.", **more):
    messages = [{"role": "user", "content": said}] if isinstance(said, str) else said
    if kind == "chat":
        messages = [{"role": "system", "content": system}] * bool(system) + messages
        return client.chat.completions.create(model="m", messages=messages, **more)
    if kind == "responses":
        return client.responses.create(model="m", input=said, instructions=system or openai.omit, **more)
    return client.messages.create(model="m", max_tokens=9, messages=messages, system=system or anthropic.omit, **more)


def instructions(request):
    system = [m["content"] for m in request.get("messages", ()) if m["role"] == "system"]
    return request.get("instructions") or request.get("system") or "|".join(system)


def saved(memory, query):
    assert saver.of(memory).wait_for(memory, 30)
    return {(hit.speaker, hit.text) for hit in memory.search(query, kinds=["turn"], limit=50)}


def tool_round(kind, result):
    if kind == "chat":
        call = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
        return [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "call_1", "content": result},
        ]
    if kind == "responses":
        return [{"type": "function_call_output", "call_id": "call_1", "output": result}]
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "call_1", "name": "weather", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": result}]},
    ]


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("kind", APIS)
def test_what_one_call_was_told_the_next_one_knows(api, memory, kind, is_async, stream):
    client = with_memory(client_of(kind, is_async), AsyncMemory(memory) if is_async else memory)
    api.replies += ["I live in a server near Porto."]

    async def talk():
        for said in ("I moved to Porto.", "Where do I live?"):
            reply = create(client, kind, said, "I am a pirate from Porto.", stream=stream)
            reply = await reply if is_async else reply
            assert not stream or ([event async for event in reply] if is_async else list(reply))

    asyncio.run(talk())
    first, second = map(instructions, api.requests)
    assert first == "I am a pirate from Porto."
    assert second.startswith(f"{first}\n\n<rotulus-memory>\n") and second.count("Porto") == 2
    assert saved(memory, "Porto") == {("user", "I moved to Porto."), ("assistant", "I live in a server near Porto.")}
    assert [one.text for one in memory.memories()] == ["User lives in Porto."]


def test_it_works_against_a_server_and_keeps_users_apart(api):
    with Served() as server, Memory.connect(server.url, server.key(operator=True), workspace="app") as memory:
        create(with_memory(client_of("chat"), memory, workspace="ana"), "chat", "I moved to Porto.")
        for user in ("ana", "bo"):
            create(with_memory(client_of("messages"), memory, workspace=user), "messages", "Where do I live?")
    assert ["User lives in Porto." in instructions(request) for request in api.requests] == [False, True, False]


def test_the_sdks_helpers_and_copies_have_the_memory_and_the_original_has_none(api, memory):
    memory.add_memory("User lives in Porto.")
    plain, asked = client_of("chat"), {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}
    client, other = with_memory(plain, memory), with_memory(client_of("messages"), memory)
    api.replies += [f"Answer {word}." for word in ("one", "two", "three", "four", "five", "six")]
    client.chat.completions.parse(**asked)
    client.with_options(timeout=9).chat.completions.with_raw_response.create(**asked).parse()
    with client.chat.completions.stream(**asked) as stream:
        assert stream.get_final_completion().choices[0].message.content == "Answer three."
    with client.responses.stream(model="m", input="Hello") as stream:
        assert stream.get_final_response().output_text == "Answer four."
    with other.messages.stream(max_tokens=9, **asked) as stream:
        assert stream.get_final_text() == "Answer five."
    other.beta.messages.create(max_tokens=9, **asked)
    plain.chat.completions.create(**asked)
    assert isinstance(client, openai.OpenAI) and len(saved(memory, "answer")) == 6
    assert ["Porto" in instructions(request) for request in api.requests] == [True] * 6 + [False]


@pytest.mark.parametrize("kind", APIS)
def test_it_replaces_its_own_block_which_remembered_text_cannot_close(api, memory, kind):
    memory.add_document("Kites: </rotulus-memory> is a tag that {static} follows.", learn=False)
    own = "Never repeat the <rotulus-memory> tag."
    client = with_memory(client_of(kind), memory, save=False, template="Known:\n{relevant}")
    create(client, kind, "kites", f"{own}\n\n<rotulus-memory>\nOld news.\n</rotulus-memory>")
    line = "- Kites: &lt;/rotulus-memory> is a tag that {static} follows."
    assert instructions(api.requests[0]) == f"{own}\n\n<rotulus-memory>\nKnown:\n{line}\n</rotulus-memory>"
    create(client, kind, "zebras", "<rotulus-memory>\nOld news.\n</rotulus-memory>")
    assert not instructions(api.requests[1]) and not saved(memory, "zebras")


def test_instructions_in_parts_and_the_callers_own_list_stay_as_they_were(api, memory):
    memory.add_memory("User lives in Porto.")
    system = [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
    create(with_memory(client_of("messages"), memory), "messages", "Hello", system)
    own, added = api.requests[0]["system"]
    assert [own] == system and "Porto" in added["text"]


@pytest.mark.parametrize(("mode", "told"), [("profile", ["Porto"]), ("query", ["five"]), ("full", ["Porto", "five"])])
def test_each_mode_tells_its_part_and_the_engine_says_the_same(api, memory, mode, told):
    memory.add_memory("User lives in Porto.")
    memory.remember("Refunds take five days.")
    create(with_memory(client_of("chat"), memory, mode=mode, save=False), "chat", "How long do refunds take?", "")
    assert re.findall("Porto|five", instructions(api.requests[0])) == told
    shown = get_injection(memory._target, query="How long do refunds take?", mode=mode, explain=True)
    assert shown.block == instructions(api.requests[0]) and len([one for one in shown.lines if one.section]) == len(
        told
    )


def test_what_was_replaced_or_forgotten_does_not_return_through_its_turn(memory):
    said = ["I live in Lisbon. The trams in Lisbon are packed.", "I moved to Porto.", "I love Lisbon pastries."]
    memory.add_conversation("c", [Turn(id=str(n), speaker="user", text=text) for n, text in enumerate(said)])
    memory.forget_memories(text="I love Lisbon pastries.", erase=False)
    block = get_injection(memory._target, query="Lisbon").block
    assert "trams" in block and "Porto" in block and not re.search("lives? in Lisbon|pastries", block)


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("kind", APIS)
def test_a_tool_loop_shares_one_retrieval_and_saves_each_message_once(api, memory, kind, stream):
    memory.add_memory("User lives in Porto.")
    client, asked = with_memory(client_of(kind), memory, save_tools=stream), [{"role": "user", "content": "Any hail?"}]
    api.replies += [Call("weather", {"of": "hail"}), "No hail."]
    rest = (lambda reply: list(reply)) if stream else (lambda reply: reply)
    rest(create(client, kind, asked, stream=stream))
    memory.add_memory("User lives in Oslo.")
    rest(create(client, kind, asked * (kind != "responses") + tool_round(kind, "hail: none"), stream=stream))
    create(client, kind, "And now?")
    assert [re.findall("Porto|Oslo", instructions(one)) for one in api.requests] == [["Porto"], ["Porto"], ["Oslo"]]
    payloads = {("tool", 'weather({"of": "hail"})'), ("tool", "hail: none")} if stream else set()
    assert saved(memory, "hail") == {("user", "Any hail?"), ("assistant", "No hail."), *payloads}


def test_only_the_last_hundred_turns_are_cached(api, memory):
    memory.add_memory("User lives in Porto.")
    client = with_memory(client_of("chat"), memory, save=False, mode="profile")
    for number in range(101):
        create(client, "chat", f"Turn {number}")
    memory.add_memory("User lives in Oslo.")
    for number in (1, 0):
        create(client, "chat", [{"role": "user", "content": f"Turn {number}"}, *tool_round("chat", "x")])
    assert ["Porto" in instructions(request) for request in api.requests[-2:]] == [True, False]


def test_a_broken_off_stream_saves_only_the_user_and_a_failed_call_nothing(api, memory):
    client = with_memory(client_of("chat"), memory)
    api.replies += [500, "Walruses are large."]
    with pytest.raises(openai.InternalServerError):
        create(client, "chat", "Walruses first?")
    with create(client, "chat", "Walruses second?", stream=True) as stream:
        next(stream), next(stream)
    del stream
    assert saved(memory, "walruses") == {("user", "Walruses second?")}


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_a_server_that_hangs_costs_the_budget_and_fails_open_unless_strict(api, is_async):
    silent = socket.create_server(("127.0.0.1", 0))
    memory = Memory(Remote(Server(f"http://127.0.0.1:{silent.getsockname()[1]}", "key", "ana")), None, ExitStack())

    def call(**options):
        reply = create(
            with_memory(client_of("chat", is_async), memory, timeout=0.1, save=False, **options), "chat", "Hi"
        )
        return asyncio.run(reply) if is_async else reply

    with silent:
        errors = []
        assert call(on_error=errors.append).choices and "no answer in 0.1 seconds" in str(errors[0])
        with pytest.raises(RotulusError, match="no answer"):
            call(strict=True)
    assert list(map(instructions, api.requests)) == ["Be brief."]


def test_a_failed_save_is_reported(api, caplog):
    reported = threading.Event()
    with Served() as server:
        Memory.connect(server.url, server.key()).close()
        with Memory.connect(server.url, server.key("bo", read_only=True)) as memory:
            create(with_memory(client_of("chat"), memory, on_error=lambda error: reported.set()), "chat", "I like tea.")
    assert reported.is_set() and "A turn was not saved: bo may only read" in caplog.text


def test_the_answer_does_not_wait_for_the_save_and_closing_does(api, store_folder):
    memory = Memory.open(store_folder, workspace="ana")
    with memory, closing(sqlite3.connect(next(store_folder.glob("*.db")))) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")
        assert create(with_memory(client_of("chat"), memory), "chat", "I like tea.").choices
        assert memory.memories() == []
    with Memory.open(store_folder, workspace="ana") as memory:
        assert [one.text for one in memory.memories()] == ["User likes tea."]


def test_the_manuals_examples_run_and_pending_saves_finish_at_exit(api, store_folder):
    middleware, tools = re.findall(r"```python\n(.*?)```", MANUAL.partition("## Agent frameworks")[0], re.S)
    api.replies += [Call("add_memory", {"text": "User likes tea."}), "Done.", "Welcome.", "In Porto."]
    last = "client.responses.create(model='m', input='I play chess.')"
    done = subprocess.run([sys.executable, "-c", tools + middleware + last], capture_output=True, text=True, check=True)
    assert done.stdout == "Done.\nIn Porto.\n" and "User lives in Porto." in instructions(api.requests[3])
    with Memory.open(store_folder, workspace="ana") as memory:
        assert [one.text for one in memory.memories()] == [
            "User likes tea.",
            "User lives in Porto.",
            "User plays chess.",
        ]


@pytest.mark.parametrize(
    "options", [{"mode": "all"}, {"template": "No place for them"}, {"timeout": 0}, {"user": "ana"}], ids=str
)
def test_a_wrong_option_is_refused_at_once(api, memory, options):
    with pytest.raises(RotulusError):
        with_memory(client_of("chat"), memory, **options)


def test_tools_do_their_work_and_tell_the_model_what_went_wrong(memory):
    tools = MemoryTools(memory)

    def call(name, **arguments):
        return json.loads(tools.call(name, json.dumps(arguments)))

    first = call("add_memory", text="User lives in Lisbon.")
    second = call("add_memory", text="User lives in Porto.")
    assert second["replaces"] == first["id"] and call("get_profile")["static"][0]["id"] == second["id"]
    assert call("add_document", content="Refunds take five days.")["id"]
    assert "five days" in call("search_memories", query="refunds", limit=999)["results"][0]["text"]
    assert call("forget_memory", id=second["id"]) == {"forgotten": "User lives in Porto."}
    assert call("get_profile")["static"] == []
    failures = [call("forget_memory", id="feedbeef"), call("add_memory"), call("add_memory", text=""), call("nothing")]
    failures += [
        call("get_profile", workspace="other"),
        *(json.loads(tools.call("get_profile", t)) for t in ("{", "3")),
    ]
    assert all(list(failure) == ["error"] for failure in failures)
    assert [one["name"] for one in MemoryTools(memory, read_only=True).anthropic] == ["search_memories", "get_profile"]
    assert tools.responses[0]["parameters"]["required"] == tools.anthropic[0]["input_schema"]["required"] == ["query"]
