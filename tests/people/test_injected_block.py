"""What a chat product's model is told of its user, with no model to read for memories."""

import json
from datetime import UTC, datetime, timedelta, timezone

import pytest
from support.rotulus import files_holding
from support.servers import Served

from rotulus import Memory, Turn
from rotulus.core.values.errors import InvalidInput
from rotulus.facts import review
from rotulus.interfaces.api.memories import get_injection
from rotulus.people import injection

ANA = "I'm Ana. I'm a nurse. I live in Porto."
HER_FACTS = {"User's name is Ana.", "User is a nurse.", "User lives in Porto."}


def chat(memory, day, *texts, at=None):
    """The user speaks first, and then the assistant and the user in turn."""
    start, speakers = at or datetime(2026, 5, day, 12, tzinfo=UTC), ("user", "assistant")
    turns = [
        Turn(id=str(n), speaker=speakers[n % 2], text=text, at=start + timedelta(seconds=n))
        for n, text in enumerate(texts)
    ]
    memory.add_conversation(f"day {day}", turns)


def block(memory, message, **options):
    return get_injection(memory._target, query=message, **options).block


def held(memory):
    return {one.text for one in memory.memories()}


def test_allergies_and_the_way_to_answer_are_told_whatever_is_asked_and_however_much_came_since(memory):
    chat(memory, 1, "Dinner ideas", "Is there an allergy that I should know of?", "kiwi, sadly", "Noted.")
    chat(memory, 2, "keep your replies brief")
    chat(memory, 3, *(f"I like colour{n}. My favourite item{n} is thing{n}." for n in range(200)))
    told = block(memory, "Which colour suits a hallway?")
    assert 'On 2026-05-01 the user, asked "Is there an allergy that I should know of?", said: "kiwi, sadly"' in told
    assert "keep your replies brief" in told and len(told.encode()) <= injection.BLOCK_BYTES
    assert len(block(memory, "Which colour?", max_bytes=6000)) > injection.BLOCK_BYTES


def test_what_the_assistant_recommended_is_quoted_as_its_own(memory):
    chat(memory, 1, "Which restaurant for Friday?", "Casa Verde is a good pick.")
    assert 'On 2026-05-01 you said: "Casa Verde is a good pick."' in block(memory, "what was that restaurant")


def test_a_turn_is_found_by_its_meaning(memory, embeddings):
    chat(memory, 1, "knees ache after every jog", "Sorry to hear it.", "the printer is out of toner")
    memory.settle()
    told = block(memory, "suggest a gentle sport")
    assert "knees ache" in told and ("toner" not in told or told.index("knees") < told.index("toner"))


@pytest.mark.parametrize(
    ("first", "later", "line"),
    [
        ("I work at Brightwell.", "First day at the observatory went well", "User works at Brightwell."),
        ("I have a cat named Miso.", "We picked up her ashes.", "User has a cat named Miso."),
        ("My boyfriend is Teo.", "Teo moved out on Sunday", "User's boyfriend is Teo."),
        ("I'm allergic to eggs.", "The test for eggs came back negative", "User is allergic to eggs."),
    ],
)
def test_a_line_that_later_words_may_have_undone_is_given_with_both_dates(memory, first, later, line):
    chat(memory, 1, first)
    chat(memory, 9, later)
    assert f'As of 2026-05-01: {line} It may have changed: on 2026-05-09 they said "{later}"' in block(memory, "Hello")
    assert line not in held(memory) and memory.profile().static[0].doubted
    chat(memory, 10, first)
    assert line in held(memory)


def test_a_doubt_goes_with_its_words(memory, store_folder):
    chat(memory, 1, "I work at Brightwell.")
    chat(memory, 9, "First day at Quokkalab")
    memory.forget(memory.search("Quokkalab", kinds=["turn"])[0].id)
    assert held(memory) == {"User works at Brightwell."} and not files_holding(store_folder, "Quokkalab")


def test_what_was_replaced_or_forgotten_returns_through_no_quote(memory):
    chat(memory, 1, "I live in Lisbon, and I'm coeliac too", "You could try the trams of Lisbon.", "Lisbon suits me.")
    chat(memory, 2, "I'm allergic to walnuts.", "I will leave out walnuts.")
    assert "Lisbon suits me" in block(memory, "Lisbon")
    chat(memory, 3, "I moved to Porto.")
    memory.forget_memories(text="User is allergic to walnuts.", erase=False)
    told = block(memory, "Do I live in Lisbon, and may I eat walnuts?")
    assert "Porto" in told and "coeliac" in told and "Lisbon" not in told and "walnuts" not in told


@pytest.mark.parametrize("by", ["update", "review"])
@pytest.mark.parametrize("later", ["Faro", "Porto"])
def test_what_the_user_says_later_replaces_a_memory_that_was_edited_by_hand(memory, by, later):
    chat(memory, 1, "I live in Porto.")
    [old], words, here = memory.memories(), "Her home is a houseboat near Braga.", memory._target
    if by == "update":
        memory.update_memory(old.id, words)
    else:
        review.edit(here.engine, here.principal, here.project(False), old.id, words)
    assert held(memory) == {words}
    chat(memory, 2, f"I live in {later}.", at=datetime.now(UTC) + timedelta(seconds=1))
    assert held(memory) == {f"User lives in {later}."}


def test_days_are_the_speakers(memory):
    evening = datetime(2036, 5, 8, 19, tzinfo=timezone(timedelta(hours=-7)))
    chat(memory, 1, "My exam is tomorrow. The syllabus scares me.", at=evening)
    assert held(memory) == {"User's exam is on 9 May 2036."} and "On 2036-05-08" in block(memory, "syllabus")
    other = memory.in_workspace("other")
    other.configure(time_zone="America/Los_Angeles")
    chat(other, 1, "My exam is tomorrow", at=evening.astimezone(UTC))
    assert held(other) == {"User's exam is on 9 May 2036."}
    with pytest.raises(InvalidInput, match="no time zone"):
        other.configure(time_zone="../Mars")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("My name is Max Roth. I live in Lyon. I'm a chef.", ""),
        ("Max Roth\nI live in Lyon. I'm a chef.", ""),
        ("I live in Lyon. I'm a chef.", "max_cv.txt"),
        ("I live in Lyon. " + "Samples were weighed twice. " * 50, ""),
    ],
)
def test_a_document_teaches_only_if_it_is_said_to_be_the_users_own(memory, text, name):
    chat(memory, 1, ANA)
    memory.add_document(text, name=name, ref="upload")
    assert held(memory) == HER_FACTS and "may be someone else's" in block(memory, "Lyon")
    memory.add_document(text, name=name, ref="upload", learn=True)
    assert "User lives in Lyon." in held(memory)


def test_relearning_takes_back_what_a_source_does_not_support(memory, monkeypatch):
    chat(memory, 1, ANA)
    with monkeypatch.context() as earlier:  # as the rules of an earlier release read it
        earlier.setattr("rotulus.people.learning._speaks_as_another", lambda *_: False)
        memory.add_document("My name is Max. I live in Lyon.")
    kept = memory.add_memory("User keeps bees.")
    ids = {one.id for one in memory.memories() if "nurse" in one.text}
    assert "User lives in Lyon." in held(memory)
    memory.relearn()
    assert held(memory) == HER_FACTS | {kept.text} and ids <= {one.id for one in memory.memories()}


def test_a_granted_workspace_is_recalled_with_its_name_and_gets_nothing_back(memory):
    manual = memory.in_workspace("manual")
    manual.add_document("Descale the kettle monthly.", title="Care", learn=False)
    manual.add_document("The kettle costs us four euros.", learn=False, visibility="role:finance")
    chat(manual, 1, "My kettle exploded. I love kettles.")
    before = manual.export()
    assert not block(memory, "kettle")
    memory.recall_from("manual")
    chat(memory, 1, ANA)
    told = block(memory, "kettle")
    assert "From manual (Care): Descale the kettle monthly." in told
    assert told.count("kettle") == 1 and manual.export() == before
    memory.recall_from("manual", granted=False)
    assert "Descale" not in block(memory, "kettle")


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_user_can_be_exported_and_deleted(memory, store_folder, is_remote):
    def check(store):
        user = store.in_workspace("ana")
        chat(user, 1, "I live in Quokkaville.")
        user.add_document("A receipt", learn=False)
        user.write_page("trips", "# Trips\n\nOslo in May.")
        user.write_page("trips", "# Trips\n\nOslo in June.")
        assert "June" in user.page("trips").content and "Oslo" in str(user.search_pages("Oslo"))
        exported = user.export()
        assert {one["kind"] for one in exported} == {"settings", "turn", "fact", "document", "chunk", "page"}
        assert "Quokkaville" in json.dumps(exported)
        user.delete_workspace()
        assert len(store.in_workspace("ana").export()) == 1

    if is_remote:
        with Served() as server, Memory.connect(server.url, server.key(operator=True), workspace="app") as remote:
            check(remote)
    else:
        check(memory)
        assert not files_holding(store_folder, "Quokkaville")


@pytest.mark.parametrize(
    "text", ["I like " + "tea and " * 12_000, "ñ" * 99_000, "I'm \ud83d Ana\x00", '"' * 50_000], ids=range(4)
)
def test_no_message_stops_later_learning(memory, text):
    chat(memory, 1, text)
    chat(memory, 2, "I live in Porto.")
    assert "User lives in Porto." in block(memory, text)
