from datetime import UTC, datetime, timedelta

import pytest

from rotulus import Turn
from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import to_instant
from rotulus.people.extract import Listener, when
from rotulus.people.extract.rules import RULES

FRIDAY = to_instant(datetime(2026, 5, 8, 12, tzinfo=UTC))


def rules_that_read(sentence):
    said = Evidence(Source.TURN, "1", sentence, FRIDAY, Voice.HUMAN)
    return {claim.evidence[0].rule for claim in Listener("user").hear(said)}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_rule_reads_its_example_and_no_rule_its_counterexample(rule):
    assert rule.name in rules_that_read(rule.example)
    assert not rules_that_read(rule.counterexample)


def held_after(memory, *said):
    at = datetime(2036, 5, 8, 12, tzinfo=UTC)  # a Thursday
    for place, line in enumerate(said):
        speaker, text = line if isinstance(line, tuple) else ("user", line)
        turn = Turn(id=str(place), speaker=speaker, text=text, at=at + timedelta(minutes=place))
        memory.add_conversation("c", [turn])
    return {one.text for one in memory.memories()}


@pytest.mark.parametrize(
    ("said", "held"),
    [
        (["I'm a nurse at St Mary's"], {"User is a nurse.", "User works at St Mary's."}),
        (["My sister Lena lives in Rome"], {"User's sister is Lena.", "Lena lives in Rome."}),
        (["My father lives in Cork"], {"User's father lives in Cork."}),
        (["My father lives in Cork", "The funeral for my father was small"], set()),
        (["Night nurse here, any tips"], {"User is a night nurse."}),
        (["I broke my wrist three days ago"], {"User broke their wrist on 5 May 2036."}),
        (["honestly can't stand cilantro lol"], {"User cannot stand cilantro."}),
        (["I work at Acme", "I quit my job"], {"User quit their job."}),
        (["I drive a Tesla", "Sold the Tesla"], {"User sold the Tesla."}),
        (["My girlfriend is Rita", "We broke up"], {"User broke up."}),
        (["I have an iPhone. I use Vim.", "Switched to a Pixel"], {"User uses a Pixel.", "User uses Vim."}),
        (["I live in Porto", "Sorry, I meant Braga", "no I meant Faro"], {"User lives in Faro."}),
        (["I live in Porto", "Braga, not Porto"], {"User lives in Braga."}),
        (["My exam is on Monday", "Make that Tuesday"], {"User's exam is on 13 May 2036."}),
        (["I like tea", "make that shorter"], {"User likes tea."}),
        (["I'm Ana and I live in Faro", "Ana lives in Porto"], {"User's name is Ana.", "Ana lives in Porto."}),
        ([("assistant", "Any allergies?"), "yes, sesame"], {"User is allergic to sesame."}),
        ([("assistant", "Where do you live?"), "why do you ask"], set()),
        (["From now on, answer in French."], {'User asked: "From now on, answer in French."'}),
    ],
)
def test_what_is_held_after(memory, said, held):
    assert held_after(memory, *said) == held


@pytest.mark.parametrize(
    "said",
    [
        ["As a consequence, the page freezes"],
        ["Working as a pilot must be tiring"],
        ["Here's a draft bio. I'm Max. I'm a chef. I live in Lyon."],
        ["I'm a chef and I live in Lyon. Translate that into German."],
        ['My cousin texted "I live in Lyon now"'],
        ["Let's role-play.", ("assistant", "Gladly."), "Good evening.", ("assistant", "Welcome."), "I live in Lyon."],
        ["Can you proofread something?", ("assistant", "Of course."), "I'm a chef. I live in Lyon."],
        ["Auf Deutsch bitte: I live in Lyon"],
        ["If I moved to Lyon, what would rent cost"],
        ["I live in Lyon. Just kidding!"],
    ],
)
def test_words_that_are_not_about_the_speaker_change_nothing(memory, said):
    held = held_after(memory, "I'm Ana. I'm a nurse. I live in Porto.", *said)
    assert held == {"User's name is Ana.", "User is a nurse.", "User lives in Porto."}


@pytest.mark.parametrize(
    ("said", "past", "meant"),
    [
        ("the day after tomorrow", False, "on 10 May 2026"),
        ("tomorrow morning", False, "on the morning of 9 May 2026"),
        ("on Friday", False, "on 15 May 2026"),
        ("next Friday", False, "on 15 May 2026"),
        ("on Monday", True, "on 4 May 2026"),
        ("Tuesday next week", False, "on 12 May 2026"),
        ("last weekend", True, "on the weekend of 2 May 2026"),
        ("in March", False, "in March 2027"),
        ("in March", True, "in March 2026"),
        ("last May", True, "in May 2025"),
        ("since January", False, "since January 2026"),
        ("by the 3rd", False, "by 3 June 2026"),
        ("a couple of months ago", True, "in March 2026"),
        ("next winter", False, "in the winter of 2026"),
        ("in two weeks", True, "in two weeks"),
        ("on 31 June", False, "on 31 June"),
        ("with April on Mondays", False, "with April on Mondays"),
    ],
)
def test_words_of_time_become_dates(said, past, meant):
    assert when.resolve(said, FRIDAY, past=past).text == meant
