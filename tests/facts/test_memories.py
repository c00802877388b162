from datetime import UTC, datetime

import pytest

from rotulus.core.engine import AGENT, OWNER, Engine
from rotulus.core.values.errors import InvalidInput, NotFound, Refused
from rotulus.core.values.records import FACTS
from rotulus.core.values.time import DAY, SECOND, to_instant
from rotulus.core.views import Turn
from rotulus.people import changes, conversations, learning, memories, profiles
from rotulus.people.learning import Passage
from rotulus.search import service as recall


class Person:
    """A workspace whose clock the test moves."""

    def __init__(self, home):
        self.now = to_instant(datetime(2026, 5, 8, 12, tzinfo=UTC))
        self.engine = Engine.open(home, clock=lambda: self.now)
        self.at = (self.engine, OWNER, self.engine.gate.workspace(OWNER, "ana", create=True))

    def learn(self, document, text, **options):
        self.now += SECOND
        engine, principal, workspace = self.at
        with engine.gate.write(principal, workspace) as writing:
            passages = learning.teaching_passages(
                writing, document, [Passage(text)], is_own=False, title="", visibility="workspace"
            )
            return learning.learn_in(writing, document, passages, **options)

    def delete(self, document):
        with self.engine.gate.write(*self.at[1:]) as writing:
            erased = learning.withdraw(writing, document)
        self.engine.gate.purge()
        return erased

    def known(self, **options):
        return {one.text: one for one in memories.list_memories(*self.at, limit=100, **options)[0]}

    def found(self, query):
        return [hit.text for hit in recall.search_in(self.engine, OWNER, [self.at[2]], query, recall.Options())]

    def related(self, memory):
        return {(one.place, one.relation, one.memory.text) for one in memories.related(*self.at, memory.id)}


@pytest.fixture
def ana(store_folder):
    person = Person(store_folder)
    yield person
    assert person.engine.gate.verify(OWNER)[2:] == ([], [])
    person.engine.close()


def test_a_move_is_a_new_version_and_deleting_its_document_undoes_it(ana, store_folder):
    [first] = ana.learn("a", "I live in Lisbon.")
    ana.learn("b", "I moved to Quokkaville.")
    [moved] = ana.known().values()
    assert (moved.text, moved.version, moved.parent, moved.root) == ("User lives in Quokkaville.", 2, first, first)
    assert not memories.get(*ana.at, first).latest
    assert ana.related(moved) == {("parent", "updates", "User lives in Lisbon.")}

    assert ana.delete("b") == 1
    assert list(ana.known(replaced_too=True)) == list(ana.known()) == ["User lives in Lisbon."]
    assert not [file for file in store_folder.glob("*") if file.is_file() and b"uokkavill" in file.read_bytes()]


def test_what_two_documents_state_outlives_one_of_them(ana):
    ana.learn("a", "I like tea. I play chess.")
    ana.learn("b", "I love tea.")
    assert ana.known()["User likes tea."].sources == ("a", "b")
    assert memories.counts(*ana.at, ["a", "b", "c", ""]) == {"a": 2, "b": 1, "c": 0, "": 2}
    ana.delete("a")
    assert [one.sources for one in ana.known().values()] == [("b",)]


def test_a_changed_document_keeps_what_it_still_says_as_it_was(ana):
    ana.learn("a", "My exam is tomorrow. I like tea.")
    exam = ana.known()["User's exam is on 9 May 2026."]
    ana.now += DAY
    ana.learn("a", "I play chess. My exam is tomorrow.")
    assert ana.known().keys() == {exam.text, "User plays chess."}
    assert ana.known()[exam.text] == exam


def test_a_plan_leaves_every_answer_when_its_day_is_over(ana):
    ana.learn("a", "My exam is tomorrow.")
    assert ana.found("exam") and profiles.read(*ana.at).dynamic
    ana.now += 3 * DAY
    for _ in ("before it is written", "and after"):
        assert (ana.found("exam"), profiles.read(*ana.at).dynamic, ana.known(source="a")) == ([], [], {})
        assert [one.expired for one in ana.known(source="a", expired_too=True).values()] == [True]
        ana.learn("b", "I like tea.")


def test_extensions_and_inferences_are_linked(ana):
    ana.learn("a", "I like coffee. I also like tea. I'm a vegetarian.")
    known = ana.known()
    assert ana.related(known["User likes tea."]) == {("parent", "extends", "User likes coffee.")}
    assert ana.related(known["User is vegetarian."]) == {("child", "derives", "User does not eat meat.")}
    assert [text for text, one in known.items() if one.inferred] == ["User does not eat meat."]
    ana.learn("b", "I'm no longer a vegetarian.")
    assert ana.known().keys() == {"User likes tea.", "User likes coffee."}


def test_only_the_people_in_a_transcript_are_heard(ana):
    ana.learn("a", "system: I am a pirate.\nuser: I live in Porto.\nassistant: I live in a server.\nI like jazz.")
    assert list(ana.known()) == ["User lives in Porto."]


def test_a_short_note_is_kept_whatever_it_is_about_and_a_long_text_is_not(ana):
    ana.learn("a", "Refunds take five days. Is that so?")
    ana.learn("b", "Parcels are weighed at the depot. " * 40)
    assert [(one.text, one.aspect) for one in ana.known().values()] == [("Refunds take five days.", "note")]


def test_updating_makes_a_chain_of_versions(ana):
    first = changes.add(*ana.at, "The plan is Basic", static=True, metadata={"from": "billing"})
    second = changes.update(*ana.at, "The plan is Plus", memory_id=first.id)
    third = changes.update(*ana.at, "The plan is Max", text="the plan is plus.")
    assert (third.version, third.parent, third.root, third.static) == (3, second.id, first.id, True)
    assert third.metadata == {"from": "billing"} and list(ana.known()) == ["The plan is Max"]
    with pytest.raises(InvalidInput, match=second.id):
        changes.update(*ana.at, "The plan is Free", memory_id=first.id)


def test_a_stated_sentence_with_two_parts_loses_only_the_one_that_is_replaced(ana):
    assert changes.add(*ana.at, "User likes jazz and lives in Oslo.").text.endswith("jazz and lives in Oslo.")
    ana.learn("a", "I moved to Rome.")
    assert ana.known().keys() == {"User likes jazz.", "User lives in Rome."}


def test_forgetting_takes_ids_or_the_exact_words(ana):
    [tea, _] = ana.learn("a", "I like tea. I am allergic to walnuts.")
    with pytest.raises(NotFound):
        changes.forget(*ana.at, text="walnuts", erase=False)
    changes.forget(*ana.at, text="I am allergic to walnuts", erase=False, reason="asked")
    ana.learn("a", "I like tea. I am allergic to walnuts.")
    assert ana.known(expired_too=True)["User is allergic to walnuts."].reason == "asked"
    assert list(ana.known()) == ["User likes tea."] and not ana.found("walnuts")

    with pytest.raises(Refused):
        changes.forget(ana.engine, AGENT, ana.at[2], ids=[tea], erase=True)
    assert changes.forget(*ana.at, ids=[tea, "feedbeef"], erase=True).missing == ("feedbeef",)
    ana.learn("c", "I like tea. I am allergic to walnuts.")
    assert list(ana.known()) == ["User is allergic to walnuts."]


def test_a_profile_has_lasting_and_passing_memories_and_buckets(ana):
    ana.learn("a", "My name is Ana. I have asthma. I love jazz.", metadata={"app": "chat"})
    ana.learn("b", "I'm flying to Oslo on Monday.", metadata={"app": "trips"})
    profiles.change_buckets(*ana.at, {"health": "Medical conditions of the user", "spare": "Nothing"})
    assert list(profiles.change_buckets(*ana.at, {"spare": None})) == ["preferences", "health"]

    profile = profiles.read(*ana.at, buckets=None)
    texts = {name: [line.text for line in lines] for name, lines in profile.buckets.items()}
    assert texts == {"preferences": ["User loves jazz."], "health": ["User has asthma."]}
    assert [line.text for line in profile.static] == ["User's name is Ana.", "User loves jazz.", "User has asthma."]
    assert [line.text for line in profile.dynamic] == ["User is flying to Oslo on 11 May 2026."]
    narrowed = profiles.read(*ana.at, buckets=None, only=FACTS._replace(metadata=(("app", ("trips",)),)))
    assert (narrowed.static, narrowed.dynamic, narrowed.buckets["health"]) == ([], profile.dynamic, [])
    with pytest.raises(InvalidInput, match="no bucket"):
        profiles.read(*ana.at, buckets=["spare"])


def test_an_ending_that_names_nothing_goes_with_its_document_and_keeps_no_words_of_another(ana):
    ana.learn("job", "I work at Brightwell.")
    ana.learn("news", "I quit my job.")
    ana.learn("news", "I quit my job. I like tea.")
    assert "User works at Brightwell." not in ana.known()
    ana.delete("news")
    assert list(ana.known()) == ["User works at Brightwell."]
    ana.learn("news", "I quit my job.")
    ana.delete("job")
    assert list(ana.known(replaced_too=True, expired_too=True)) == ["User quit their job."]


def test_an_ending_that_could_mean_either_of_two_puts_both_in_doubt(ana):
    ana.learn("pets", "I have a dog named Rex. I have a dog named Bo.")
    ana.learn("news", "My dog died.")
    assert sum(line.doubted for line in profiles.read(*ana.at).static) == 2
    ana.learn("more", "My dog Bo died.")
    assert not any("named Bo" in line.text for line in profiles.read(*ana.at).static)
    assert any("named Rex" in line.text for line in profiles.read(*ana.at).static)


def test_what_is_said_of_oneself_is_no_fact_of_a_project(ana):
    said = ["Call me Mar.", "honestly can't stand cilantro lol", "I live in Lisbon with our two kids", "Never use npm."]
    conversations.add(*ana.at, "c", [Turn(id=text, speaker="user", text=text) for text in said], "workspace")
    with ana.engine.gate.read(*ana.at[1:]) as reading:
        assert [one.text for one in reading.records.all(FACTS) if not one.fact.about] == ["Never use npm."]


def test_the_rows_of_a_table_are_no_notes(ana):
    ana.learn("policy", "Staff get 27 days of holiday.\n\nGrade | Bonus\nSenior | 4000")
    assert list(ana.known()) == ["Staff get 27 days of holiday."]


def test_a_correction_in_a_conversation_that_comes_as_a_document(memory):
    said = "user: I live in Porto\nassistant: A fine city.\nuser: sorry I meant Braga"
    for text in (said, said + "\nassistant: Noted."):
        memory.add_document(text, ref="chat")
        assert [one.text for one in memory.memories()] == ["User lives in Braga."]
    memory.add_document("user: I live in Porto\nassistant: A fine city.", ref="chat")
    assert [one.text for one in memory.memories()] == ["User lives in Porto."]
