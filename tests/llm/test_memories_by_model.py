import json
from datetime import UTC, datetime

import pytest
from support.models import Failure, ModelServer

from rotulus import Turn


@pytest.fixture
def model(monkeypatch):
    server = ModelServer()
    for name, value in {"PROVIDER": "ollama", "MODEL": "small", "MODEL_URL": f"{server.url}/v1"}.items():
        monkeypatch.setenv(f"ROTULUS_{name}", value)
    yield server
    server.close()


def found(*memories):
    names = ("passage", "quote", "text", "aspect")
    return json.dumps({"memories": [dict(zip(names, one[:4], strict=True)) | dict(*one[4:]) for one in memories]})


def say(memory, *said, day=8):
    at = datetime(2026, 5, day, tzinfo=UTC)
    turns = [Turn(id=f"{day}.{n}", speaker=who, text=text, at=at) for n, (who, text) in enumerate(said)]
    memory.add_conversation("c", turns)
    memory.settle()
    return {one.text: one for one in memory.memories()}


def test_a_model_adds_what_rules_miss_where_it_quotes_a_person(memory, model):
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
    assert say(memory, ("user", "I moved to Oslo."), day=9)["User lives in Oslo."].version == 2
    assert "Mudei-me" not in model.requests[1].text


def test_a_model_may_retire_a_memory_until_its_document_is_deleted(memory, model):
    memory.add_document("I have an iPhone.")
    memory.settle()
    [old] = memory.memories()
    model.replies.append(found((0, "swapped for a Pixel", "User has a Pixel.", "attribute", {"replaces": old.id})))
    document = memory.add_document("That phone is gone, swapped for a Pixel?")
    memory.settle()
    assert [(one.text, one.parent) for one in memory.memories()] == [("User has a Pixel.", old.id)]
    memory.delete_document(document.id)
    assert [one.id for one in memory.memories()] == [old.id]


def test_a_failing_model_loses_nothing_and_sees_no_secret(memory, model):
    model.replies.append(Failure(401))
    token = "ghp_" + "a1B2" * 9
    assert list(say(memory, ("user", f"I like tea. The token is {token}"))) == ["User likes tea."]
    assert "I like tea" in model.requests[0].text and token not in model.requests[0].text
