from datetime import UTC, datetime

import pytest

from rotulus import RotulusError


def day(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def test_the_speaker_who_is_named_comes_first(say, found):
    say(("Ana", "I adopted a greyhound."), ("Bo", "Lovely news indeed."))
    say(("Bo", "I adopted a tortoise."), ("Ana", "Lovely news again."))
    assert found("What did Ana adopt?")[0] == "I adopted a greyhound."
    assert found("What did Bo adopt?")[0] == "I adopted a tortoise."


def test_an_answer_is_found_by_the_words_of_its_question(say, found):
    say(("Ana", "Where is the offsite this year?"), ("Bo", "Ghent."), ("Ana", "Thanks."))
    assert set(found("offsite")) == {"Where is the offsite this year?", "Ghent."}


def test_a_date_in_the_question_chooses_between_like_turns(say, found):
    say("The outage came from DNS.", on="2025-03-12")
    say("The outage came from a full disk.", on="2025-09-02")
    assert found("the outage in March 2025")[0] == "The outage came from DNS."
    assert found("the outage on 2 September")[0] == "The outage came from a full disk."
    assert found("the outage last March", as_of=day("2025-10-01"))[0] == "The outage came from DNS."


def test_an_event_in_the_question_dates_it(say, found):
    say("We use SQLite.", on="2025-01-10")
    say("We moved from SQLite to PostgreSQL.", "The migration is finished.", on="2025-06-10")
    assert "SQLite" in found("Which database did we use before the migration?", kinds=["fact"])[0]
    assert "PostgreSQL" not in found("Which database did we use before the migration?", kinds=["fact"])[0]
    assert "PostgreSQL" in found("Which database did we use after the migration?", kinds=["fact"])[0]


def test_a_current_fact_outranks_what_it_replaced(memory, found):
    memory.remember("CI is Jenkins")
    memory.remember("CI is now Buildkite")
    assert found("CI") == found("Jenkins") == ["CI is now Buildkite"]
    assert found("Jenkins", all=True) == ["CI is now Buildkite", "CI is Jenkins"]


def test_both_time_axes_can_be_asked(memory, say, found):
    say("CI is Jenkins.", on="2025-01-10")
    memory.settle()
    between = datetime.now(UTC)
    say("CI is now Buildkite.", on="2025-06-10")
    assert found("CI", kinds=["fact"], as_of=day("2025-03-01")) == ["CI is Jenkins."]
    assert found("CI", kinds=["fact"], as_of=day("2025-07-01")) == ["CI is now Buildkite."]
    assert found("CI", kinds=["fact"], known_at=between) == ["CI is Jenkins."]
    assert found("CI", as_of=day("2024-01-01")) == []


def test_near_duplicates_do_not_fill_the_list(say, found):
    say("The backup failed because the bucket's policy had expired over the weekend.")
    for n in range(300):
        say(f"The backup failed on attempt {n}.")
    assert "The backup failed because the bucket's policy had expired over the weekend." in found(
        "backup failed", limit=5
    )


def test_a_linked_fact_follows_the_direct_hits(memory):
    memory.remember("Sessions expire from Redis after an hour.")
    memory.remember("Never run FLUSHALL on Redis.")
    memory.remember("Refunds need approval.")
    direct, linked = memory.search("when do sessions expire", explain=True)
    assert (linked.text, linked.reasons[0].signal) == ("Never run FLUSHALL on Redis.", "linked_by_entity")
    assert linked.score < direct.score / 2


@pytest.mark.parametrize(
    "only",
    [
        {"metadata": {"team": "blue"}},
        {"metadata": {"team": ["blue", "green"], "owner.level": 3}},
        {"until": day("2025-02-01")},
        {"as_of": day("2025-02-01")},
    ],
)
def test_a_filter_applies_before_the_limit(say, found, only):
    wanted = "Some say that the quota may be raised at some point later."
    say(wanted, on="2025-01-01", metadata={"team": "blue", "owner": {"level": 3}})
    say(*(f"Quota {n}: quota reached." for n in range(1500)), metadata={"team": "red"})
    assert found("quota", limit=1, kinds=["turn"], **only) == [wanted]


def test_scores_fall_and_a_threshold_cuts_them(memory):
    memory.remember("Refunds need a manager's approval.")
    memory.remember("Refunds are paid within a week.")
    best, second = memory.search("refunds approval")
    assert 1 >= best.score > 0.8 > second.score > 0
    assert memory.search("refunds approval", min_score=0.8) == [best]


def test_explain_names_what_a_rank_rests_on(memory, say):
    say(("Ana", "I adopted a greyhound."))
    [hit] = memory.search("What did Ana adopt?", kinds=["turn"], explain=True)
    assert {"words", "speaker"} <= {reason.signal for reason in hit.reasons if reason.points > 0}
    assert memory.search("What did Ana adopt?")[0].reasons == ()


def test_several_queries_each_get_their_best_first(memory):
    for text in ("Refunds need approval.", "Refunds take a week.", "Invoices are monthly."):
        memory.remember(text)
    hits = memory.search(["refunds approval", "invoices"])
    assert [(hit.query, hit.text) for hit in hits[:2]] == [
        ("refunds approval", "Refunds need approval."),
        ("invoices", "Invoices are monthly."),
    ]


@pytest.mark.parametrize(("budget", "most"), [({"max_bytes": 300}, 300), ({"max_tokens": 100}, 300)])
def test_hits_fit_a_budget_with_the_passage_that_matched(memory, say, budget, most):
    say("Nothing much to report here. " * 200 + "The quokka escaped at noon. " + "Nor is there any more. " * 200)
    hits = memory.search("quokka", **budget)
    assert hits[0].excerpt and "quokka escaped" in hits[0].text
    assert sum(len(hit.text.encode()) for hit in hits) <= most


@pytest.mark.parametrize(
    "options", [{"limit": 0}, {"kinds": ["facts"]}, {"min_score": 2}, {"max_bytes": 0}, {"metadata": {"a": {"b": 1}}}]
)
def test_an_option_out_of_range_is_refused(memory, options):
    with pytest.raises(RotulusError):
        memory.search("refunds", **options)


def test_the_command_names_the_project_of_each_hit(cli):
    cli.run("remember", "A stuck lock is cleared with unwedge.", "--workspace", "billing")
    assert cli.json("search", "stuck lock") == []
    assert "[billing]" in cli.run("search", "stuck lock", "--all-projects").stdout
    assert "words +" in cli.run("search", "stuck lock", "--workspace", "billing", "--explain").stdout


def test_a_turn_gives_way_to_the_later_one_that_changed_it(say, found):
    say("Backups are taken every 24 hours.", on="2025-01-10")
    say("We lost too much in the crash, so backups are taken every 6 hours.", on="2025-06-10")
    assert "6 hours" in found("How often are backups taken?", kinds=["turn"])[0]
    assert "24 hours" in found("How often were backups taken in January 2025?", kinds=["turn"])[0]


def test_the_turn_behind_a_retired_fact_does_not_come_first(say, found):
    say("We use Celery to resize the thumbnails.", on="2025-01-10")
    say("We moved the thumbnails from Celery to Dramatiq.", on="2025-06-10")
    assert "Dramatiq" in found("What do we use for thumbnails?")[0]


def test_a_fact_is_not_crowded_out_by_turns_that_repeat_its_words(memory, say, found):
    memory.remember("Run the tests with `make check`.")
    for n in range(30):
        say(*[("assistant", f"Now {'again ' * k}let me run the tests of {'part ' * n}it.") for k in range(8)])
    assert found("How do I run the tests")[0] == "Run the tests with `make check`."


def test_naming_the_user_does_not_match_all_their_memories(say, found):
    say("I live in Porto. I like tea. I am a nurse. I have a dog named Rex.")
    for query in ("where does the user live", "user lives where", "the user's home city"):
        assert found(query, kinds=["fact"]) == ["User lives in Porto."]
    assert found("the user's favourite film") == []
    assert len(found("user", kinds=["fact"])) == 4


def test_user_is_a_subject_like_any_other_where_there_are_no_memories(memory, found):
    memory.remember("The user table is sharded.")
    memory.remember("The order table is sharded.")
    assert found("user table")[0] == "The user table is sharded."
