"""What a model is shown of episodes, and the changes that it can make to held facts and context lines."""

import json

import pytest
from support.models import fact, facts

FIRST = "the warehouse people get cross when order exports land outside their night window"
NIGHT = "Order exports land in the warehouse's night window."
LATER = "the warehouse dropped its night window, order exports can land at any hour"
ANY_HOUR = "Order exports can land at any hour."


def read(cli, server, *found):
    server.replies = [facts(*found)]
    return cli.json("crystallize")["model"]["dropped"]


def entries(request):
    return [json.loads(line) for line in request.body["messages"][1]["content"].splitlines()[1:-1]]


def held(cli, server):
    """The ids that the model is shown, by text. The episodes are left unread."""
    server.replies, server.obeys = ["No."], False
    cli.run("crystallize")
    server.obeys = True
    return {entry["text"]: entry["held"] for entry in entries(server.requests[-1]) if "held" in entry}


@pytest.fixture
def night(cli, server, transcript):
    transcript(on="2025-06-01").human(FIRST)
    read(cli, server, fact(FIRST, NIGHT))


def test_episodes_come_dated_and_in_order_with_failures_and_without_logs(cli, server, transcript):
    log = "\n".join(f"compiled unit {number}" for number in range(400))
    later = transcript(on="2025-06-09").human("run the checks for the exporter")
    later.shell("pytest", "error: no module named yaml", failed=True).shell("uv run pytest", "3 passed")
    later.agent(f"They pass.\n\n```\n{log}\n```")
    transcript(on="2025-06-02").human(FIRST)
    cli.run("crystallize")
    shown = entries(server.requests[0])
    assert [entry["episode"][:10] for entry in shown if "episode" in entry] == ["2025-06-02", "2025-06-09"]
    ran = ["pytest -> failed: error: no module named yaml", "uv run pytest -> worked"]
    assert [entry["ran"] for entry in shown if "ran" in entry] == ran
    assert "They pass." in server.heard and "unit 200" not in server.heard


def test_a_failure_of_a_command_that_was_run_is_believed(cli, server, transcript):
    conversation = transcript().human("build the site").shell("hugo", "error: theme folder is empty", failed=True)
    conversation.agent("It stops there.")
    text = '`hugo` fails with "theme folder is empty".'
    read(cli, server, fact("error: theme folder is empty", text, "pitfall"))
    assert text in cli.believed()


def test_later_words_retire_a_fact_and_earlier_ones_do_not(cli, server, transcript, night):
    transcript(on="2025-05-01").human("order exports to the warehouse have no fixed window")
    transcript(on="2025-07-01").human(LATER)
    ids = [held(cli, server)[NIGHT]]
    early = fact("exports to the warehouse have no fixed window", "", action="retire", ids=ids)
    dropped = read(cli, server, early, fact(LATER, "", action="retire", ids=ids), fact(LATER, ANY_HOUR))
    assert (dropped, cli.believed()) == ({"its quote is not later than the fact": 1}, [ANY_HOUR])
    assert cli.fact("night window")["state"] == "superseded"


@pytest.mark.parametrize("action", ["retire", "reword"])
def test_an_agents_words_cannot_change_the_users(cli, server, transcript, night, action):
    transcript(on="2025-07-01").human("look at the exports").agent(LATER)
    dropped = read(cli, server, fact(LATER, ANY_HOUR, "note", action=action, ids=[held(cli, server)[NIGHT]]))
    assert (dropped, cli.believed()) == ({"only the user's own words can change what the user said": 1}, [NIGHT])


def test_what_a_person_stated_is_not_a_models_to_change(cli, server, transcript):
    cli.run("remember", NIGHT)
    transcript(on="2099-01-01").human(LATER)
    assert read(cli, server, fact(LATER, ANY_HOUR, action="reword", ids=[held(cli, server)[NIGHT]]))
    assert cli.believed() == [NIGHT]


def test_facts_are_merged_under_a_new_wording(cli, server, transcript, night):
    second, other = "shipping files reach the warehouse after dark", "Shipping files reach the warehouse after dark."
    transcript(on="2025-06-02").human(second)
    read(cli, server, fact(second, other))
    said, both = (
        "order exports are the shipping files, they reach the warehouse at night",
        "Order exports, the shipping files, reach the warehouse at night.",
    )
    transcript(on="2025-06-03").human(said)
    ids, first = held(cli, server), cli.fact("night window")["id"]
    read(cli, server, fact(said, both, action="merge", ids=[ids[NIGHT], ids[other]]))
    kept = cli.fact("at night")
    assert (cli.believed(), kept["id"], len(kept["evidence"])) == ([both], first, 3)


def test_the_model_is_told_why_a_fact_was_dropped_and_can_mend_it(cli, server, transcript):
    transcript().human(FIRST)
    server.replies = [facts(fact("exports are made at night, as agreed", NIGHT)), facts(fact(FIRST, NIGHT))]
    cli.run("crystallize")
    again = entries(server.requests[1])
    assert again[-1]["because"] == "its quote is not in the episodes" and {"user": FIRST} in again
    assert (cli.believed(), len(server.requests)) == ([NIGHT], 2)


def test_check_reports_a_line_that_later_work_contradicts_until_it_is_changed(cli, server, repo, transcript):
    notes = repo.path / "CLAUDE.md"
    notes.write_text(f"# Notes\n\n{NIGHT}\n")
    transcript().human(LATER)
    assert not read(cli, server, fact(LATER, ANY_HOUR, action="contradicts", ids=["CLAUDE.md:3"]))
    assert f"CLAUDE.md:3: Later work contradicts this line: {ANY_HOUR}" in cli.run("check", code=1).stdout
    notes.write_text(notes.read_text().replace(NIGHT, "Exports have no window."))
    cli.run("check")
