"""How people write to each other, and what a score says."""

import pytest

from rotulus.search.ranking import STRONG


def speakers(memory, query):
    return [hit.speaker for hit in memory.search(query, kinds=["turn"])]


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("Theo", [("Ines", "morning")]),
        ("Theodorakis", [("Ines", "morning")]),
        ("Bear", [("Ines", "hey bear"), ("Theodor", "hi")]),
        ("Bear", [("Theodor", "everyone can call me Bear"), ("Ines", "ok")]),
    ],
)
def test_a_nickname_names_its_speaker(memory, say, name, opening):
    say(*opening)
    say(("Theodor", "i bought a bike"))
    say(("Ines", "i bought a used bike at the market near the old station"))
    assert speakers(memory, "Which bike did they buy?")[0] == "Ines"
    assert speakers(memory, f"Which bike did {name} buy?")[0] == "Theodor"


def test_someone_who_is_talked_about_is_not_taken_for_a_speaker(say, found):
    say(("Daniela", "i bought a bike"), ("Ines", "nice"))
    say(("Ines", "my cousin Dan bought a bike"), ("Daniela", "nice"))
    assert found("Which bike did Dan buy?", kinds=["turn"])[0] == "my cousin Dan bought a bike"


def test_every_message_of_a_burst_answers_the_question_before_it(memory, say):
    say(("Ines", "which instrument do you practise?"), ("Ines", "just curious"), ("Theo", "haha"), ("Theo", "cello"))
    hits = memory.search("Which instrument is practised?", kinds=["turn"], explain=True)
    answers = {hit.text for hit in hits if any(reason.signal == "answers" for reason in hit.reasons)}
    assert answers == {"haha", "cello"}


@pytest.mark.parametrize(
    ("query", "text"),
    [("where did I stop", "The bus does not stop here."), ("what should we try?", "He scored a try in the final.")],
)
def test_one_common_word_of_a_sentence_is_no_strong_match(memory, say, query, text):
    say(text)
    [hit] = memory.search(query, kinds=["turn"])
    assert hit.score < STRONG


def test_a_score_grows_with_what_the_query_pins_down(memory, say):
    say("The night bus does not stop at the harbour.")
    scores = [
        memory.search(query, kinds=["turn"])[0].score
        for query in ("where is the stop", "where is the harbour bus stop", "harbour")
    ]
    assert scores == sorted(set(scores))
