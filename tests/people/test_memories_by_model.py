import asyncio
import json
from datetime import UTC, datetime
from types import SimpleNamespace

import anthropic
import openai
import pytest
from support.chat_apis import ChatServer
from support.models import Failure, ModelServer
from support.rotulus import files_holding

from rotulus import AsyncMemory, Memory, Turn, with_memory
from rotulus.core.engine import OWNER
from rotulus.core.values.errors import InvalidInput, ModelUnavailable
from rotulus.interfaces.api.memories import get_injection
from rotulus.people import llm_reader


@pytest.fixture
def model(monkeypatch):
    server = ModelServer()
    for name, value in {"PROVIDER": "ollama", "MODEL": "small", "MODEL_URL": f"{server.url}/v1"}.items():
        monkeypatch.setenv(f"ROTULUS_{name}", value)
    yield server
    server.close()


def found(*memories):
    rest = {"action": "add", "replaces": [], "always": False, "inferred": False, "until": None, "categories": []}
    names = ("passage", "quote", "text", "aspect")
    items = [dict(zip(names, one[:4], strict=True)) | dict(*one[4:]) for one in memories]
    return json.dumps({"memories": [rest | {"id": f"n{n}"} | item for n, item in enumerate(items, 1)]})


def sent(request):
    return json.loads(request.body["messages"][1]["content"])


def say(memory, *said, day=8):
    at = datetime(2026, 5, day, tzinfo=UTC)
    turns = [Turn(id=f"{day}.{n}", speaker=who, text=text, at=at) for n, (who, text) in enumerate(said)]
    memory.add_conversation("c", turns)
    memory.settle()
    return {one.text: one for one in memory.memories()}


def test_a_model_adds_memories_only_where_it_quotes_a_person(memory, model):
    model.obeys = False  # so that the made-up aspect gets through
    model.replies.append(
        found(
            (0, "Mudei-me para o Porto", "User lives in Porto.", "attribute"),
            (0, "o meu exame é amanhã", "User has an exam on 9 May 2099.", "plan", {"until": "2099-05-09"}),
            (0, "o meu exame", "User is a student.", "attribute", {"inferred": True}),
            (0, "words that nobody said", "User is a pilot.", "attribute"),
            (1, "I love surfing", "User loves surfing.", "preference"),
            (7, "Porto", "User is a ghost.", "attribute"),
            (0, "Porto", "User is a fish.", "no such aspect"),
            (2, "I like tea", "User likes tea.", "preference"),
        )
    )
    said = ("user", "Mudei-me para o Porto e o meu exame é amanhã."), ("assistant", "I love surfing there.")
    known = say(memory, *said, ("user", "I like tea."))
    assert {text: (one.inferred, one.expires is not None) for text, one in known.items()} == {
        "User likes tea.": (False, False),
        "User lives in Porto.": (False, False),
        "User has an exam on 9 May 2099.": (False, True),
        "User is a student.": (True, False),
    }
    assert say(memory, ("user", "I moved to Oslo."), day=9).keys() == known.keys()  # the rules add nothing
    assert [one["text"] for one in sent(model.requests[1])["conversations"][0]["passages"] if "text" in one] == [
        "I moved to Oslo."
    ]
    assert memory.add_memory("User lives in Faro.").parent == known["User lives in Porto."].id


def test_a_model_may_retire_a_memory_until_its_document_is_deleted(memory, model):
    old = memory.add_memory("User has an iPhone.")
    model.replies.append(found((0, "swapped for a Pixel", "User has a Pixel.", "attribute", {"replaces": ["k1"]})))
    document = memory.add_document("That phone is gone, swapped for a Pixel?")
    memory.settle()
    assert [(one.text, one.parent) for one in memory.memories()] == [("User has a Pixel.", old.id)]
    memory.delete_document(document.id)
    assert [one.id for one in memory.memories()] == [old.id]


def test_a_failing_model_loses_nothing_and_sees_no_secret(memory, model):
    model.replies.append(Failure(401))
    token = "ghp_" + "a1B2" * 9
    assert not say(memory, ("user", f"I like tea. The token is {token}"))
    assert "I like tea" in model.requests[0].text and token not in model.requests[0].text
    assert "I like tea" in get_injection(memory._target, query="Which tea?").block
    model.replies.append(found((0, "I like tea", "User likes tea.", "preference")))
    run_job(memory)
    assert [one.text for one in memory.memories()] == ["User likes tea."]


def run_job(memory):
    engine, workspace = memory._target.engine, memory._target.workspace
    llm_reader.read(engine, OWNER, SimpleNamespace(workspace=workspace, key=""))


def test_a_message_that_the_model_always_fails_on_blocks_no_other(memory, model):
    model.replies += [Failure(413)] * llm_reader.FAILURES_MAX
    say(memory, ("user", "Poison"))
    for _ in range(llm_reader.FAILURES_MAX - 1):
        with pytest.raises(ModelUnavailable):
            run_job(memory)
    memory.add_conversation("c", [Turn(id="next", speaker="user", text="I like tea")])
    model.replies += [found((0, "I like tea", "User likes tea.", "preference")), Failure(413)]
    run_job(memory)
    asked = len(model.requests)
    run_job(memory)
    assert [one.text for one in memory.memories()] == ["User likes tea."] and len(model.requests) == asked


def test_a_long_message_is_read_whole_in_requests_of_bounded_size(memory, model):
    model.replies += [found()] * 20
    say(memory, ("user", "很长的消息。" * 1500 + "我住在成都"))
    assert "我住在成都" in model.requests[-1].text
    assert max(len(json.dumps(sent(one), ensure_ascii=False).encode()) for one in model.requests) < 10_000


def test_conversations_share_a_request_which_is_the_same_for_the_same_input(memory, model):
    model.replies += [found()] * 2
    for user in map(memory.in_workspace, ("one", "two")):
        user.add_memory("User likes tea.")
        for day in (1, 2):
            user.add_conversation(
                f"c{day}", [Turn(id="1", speaker="user", text="Hm", at=datetime(2026, 5, day, tzinfo=UTC))]
            )
        user.settle()
    first, second = model.requests
    assert first.body == second.body and len(sent(first)["conversations"]) == 2


def test_what_one_batch_replaces_is_not_quoted_again(memory, model):
    model.replies.append(
        found(
            (0, "wohne in Graz", "User lives in Graz.", "attribute"),
            (1, "jetzt in Linz", "User lives in Linz.", "attribute", {"replaces": ["n1"]}),
        )
    )
    assert list(say(memory, ("user", "Ich wohne in Graz"), ("user", "Ich bin jetzt in Linz"))) == [
        "User lives in Linz."
    ]
    assert "Graz" not in get_injection(memory._target, query="Wo wohne ich?").block


def test_a_model_merges_retires_and_takes_back_what_the_rules_wrote(memory, request):
    say(memory, ("user", "I live in Porto."), ("user", "I live in Narnia. I play chess."))
    stated = [memory.add_memory(text).id for text in ("User keeps bees.", "User has hives.")]
    model = request.getfixturevalue("model")
    model.replies.append(
        found(
            (0, "", "", "attribute", {"action": "retract", "replaces": ["k1"]}),
            (0, "no more chess", "", "attribute", {"action": "retire", "replaces": ["k2"]}),
            (0, "three hives", "User keeps three hives of bees.", "attribute", {"replaces": ["k3", "k4"]}),
        )
    )
    memory.add_conversation("d", [Turn(id="1", speaker="user", text="no more chess, my three hives take all day")])
    memory.settle()
    assert [one.get("said") for one in sent(model.requests[0])["known"]][::2] == ["I live in Narnia.", None]
    assert {one.text for one in memory.memories()} == {"User lives in Porto.", "User keeps three hives of bees."}
    assert not any(memory.memory(one).latest for one in stated)


def test_the_application_gives_instructions_and_categories(memory, model):
    memory.configure(instructions="Keep only what bears on travel.", everywhere=True)
    memory.buckets({"seating": "Where they sit"})
    model.replies.append(found((0, "aisle", "User wants the aisle.", "preference", {"categories": ["seating"]})))
    say(memory, ("user", "aisle please"))
    assert "bears on travel" in model.requests[0].text and "seating" in sent(model.requests[0])["categories"]
    assert [line.text for line in memory.profile(buckets=["seating"]).buckets["seating"]] == ["User wants the aisle."]


def test_reflect_answers_only_with_citations(memory, request):
    home = memory.add_memory("User lives in Porto.")
    with pytest.raises(InvalidInput, match="needs a model"):
        memory.reflect("Where do they live?")
    model = request.getfixturevalue("model")
    statements = [{"text": "In Porto.", "notes": [0]}, {"text": "With a cat.", "notes": [9]}]
    model.replies += [json.dumps({"statements": statements}), json.dumps({"statements": [statements[1]]})]
    answer = memory.reflect("Where do they live?")
    assert (answer.answer, [one.id for one in answer.citations]) == ("In Porto.", [home.id])
    assert memory.reflect("Have they a pet?").answer == "not known"


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
def test_with_memory_can_learn_with_the_client_that_it_wraps(memory, vendor, is_async):
    async def talk(api):
        if vendor == "openai":
            plain = (openai.AsyncOpenAI if is_async else openai.OpenAI)(base_url=f"{api.url}/v1", api_key="none")
            create = with_memory(plain, memory, learn=True).chat.completions.create
        else:
            plain = (anthropic.AsyncAnthropic if is_async else anthropic.Anthropic)(base_url=api.url, api_key="none")
            create = with_memory(plain, memory, learn=True).messages.create
        reply = create(model="chosen", max_tokens=9, messages=[{"role": "user", "content": "Moro em Braga"}])
        assert await reply if is_async else reply
        assert len(api.requests) == 1  # the reply did not wait for learning
        await AsyncMemory(memory).settle()

    with ChatServer() as api:
        api.replies += ["Boa.", found((0, "Moro em Braga", "User lives in Braga.", "attribute"))]
        asyncio.run(talk(api))
    assert [one.text for one in memory.memories()] == ["User lives in Braga."]
    assert [one["model"] for one in api.requests] == ["chosen", "chosen"]


def test_closing_has_the_model_read_what_waits(store_folder, model):
    model.replies.append(found((0, "Moro em Braga", "User lives in Braga.", "attribute")))
    with Memory.open(store_folder, workspace="ana") as memory:
        memory.add_conversation("c", [Turn(id="1", speaker="user", text="Moro em Braga")])
    with Memory.open(store_folder, workspace="ana") as memory:
        assert [one.text for one in memory.memories()] == ["User lives in Braga."]


def test_forgetting_a_turn_erases_what_the_model_drew_from_it(memory, model, store_folder):
    model.replies.append(found((0, "Moro em Quokkaville", "User lives in Quokkaville.", "attribute")))
    assert say(memory, ("user", "Moro em Quokkaville"))
    memory.forget(memory.search("Quokkaville", kinds=["turn"])[0].id)
    assert not memory.memories(all=True) and not files_holding(store_folder, "Quokkaville")
