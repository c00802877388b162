"""`review` by flags."""

import pytest
from support.repos import Repo
from support.rotulus import Cli, files_holding
from support.transcripts import ClaudeTranscript

from rotulus.core import workspaces
from rotulus.core.engine import AGENT, OWNER, Engine
from rotulus.core.values.errors import Refused
from rotulus.facts import preferences, review

GUESS = "Invoices are numbered per country."
TABS, NO_TABS = "Always indent templates with tabs.", "Never indent templates with tabs."


def waiting(cli):
    return {item["text"]: item["question"] for item in cli.json("review")}


def test_nothing_waits_and_no_store_is_made(cli, store_folder):
    assert "Nothing waits" in cli.run("review").stdout and not store_folder.exists()


def test_a_candidate_is_listed_with_its_evidence_and_accepted(cli, propose):
    fact_id = propose(GUESS)
    assert f"> I think {GUESS}" in cli.run("review").stdout and waiting(cli) == {GUESS: "candidate"}
    assert cli.json("review", "--accept", fact_id[:6])[0]["state"] == "verified"
    assert GUESS in cli.block() and waiting(cli) == {}
    cli.run("crystallize")
    cli.run("rebuild")
    assert GUESS in cli.believed()


def test_an_instruction_is_offered_before_a_passing_wish(cli, transcript):
    transcript().human("Do not update the seed data.")
    transcript().human("The export should have a header").agent("Done.").edit("export.py")
    cli.run("crystallize")
    first, second = waiting(cli)
    assert "seed" in first and "export" in second


def test_an_edit_keeps_the_id_and_outlasts_its_source(cli, transcript):
    said = "Never keep uploads for more than 30 days, because storage is billed."
    transcript().human(said)
    cli.run("crystallize")
    fact_id = cli.fact("uploads")["id"]
    [edited] = cli.json("review", "--edit", fact_id, "Never keep uploads for more than 60 days.")
    assert (edited["id"], [item["source"] for item in edited["evidence"]]) == (fact_id, ["turn", "direct"])
    transcript(on="2025-07-01").human(said)
    cli.run("crystallize")
    assert cli.believed() == [edited["text"]] and "60 days" in cli.block() and "30 days" not in cli.block()
    assert "300 characters" in cli.run("review", "--edit", fact_id, "word " * 100, code=1).stderr


def test_an_edit_to_another_command_replaces_the_one_in_the_code(cli, repo):
    repo.commit("Start", {"Makefile": "test:\n\tpytest\n"})
    cli.run("crystallize")
    cli.run("review", "--edit", cli.fact("make test")["id"], "Run the tests with `./ci.sh fast`.")
    repo.commit("More", {"Makefile": "test:\n\tpytest -q\n"})
    cli.run("crystallize")
    assert "`./ci.sh fast`" in cli.block() and "make test" not in cli.block()


def test_an_edit_cannot_bring_back_what_was_rejected_or_store_a_secret(cli, propose, store_folder):
    cli.run("reject", cli.json("remember", "We deploy on Fridays.")["id"])
    fact_id, token = propose(GUESS), "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    assert "rejected" in cli.run("review", "--edit", fact_id, "We deploy on Fridays.", code=1).stderr
    cli.run("review", "--edit", fact_id, f"Invoices are fetched with {token}.")
    assert files_holding(token, store_folder) == []


def test_a_merge_gathers_the_evidence_now_and_later(cli, propose):
    kept, other = propose("Each country has a sequence of invoices."), propose(GUESS)
    assert [link["id"] for item in cli.json("review") if item["id"] == other for link in item["similar"]] == [kept]
    [merged] = cli.json("review", "--merge", other, kept)
    assert (merged["id"], merged["state"], len(merged["evidence"])) == (kept, "verified", 2)
    assert propose(GUESS) == kept and waiting(cli) == {}
    assert (cli.fact(GUESS)["state"], cli.fact(GUESS)["successor"]) == ("superseded", kept)
    assert "superseded" in cli.run("review", "--merge", kept, other, code=1).stderr
    assert "same fact" in cli.run("review", "--merge", kept, kept, code=1).stderr
    mine = cli.json("remember", "--personal", "Invoices bore me.")["id"]
    assert "personal" in cli.run("review", "--merge", mine, kept, code=1).stderr


@pytest.mark.parametrize(
    ("option", "believed"), [("--accept", {TABS}), ("--reject", {NO_TABS}), ("--both", {TABS, NO_TABS})]
)
def test_one_word_settles_both_sides_of_a_dispute(cli, transcript, option, believed):
    transcript().human(TABS)
    transcript(on="2025-06-02").human(NO_TABS)
    cli.run("crystallize")
    [item] = [item for item in cli.json("review") if item["text"] == TABS]
    assert (item["question"], [rival["text"] for rival in item["rivals"]]) == ("dispute", [NO_TABS])
    cli.run("review", option, item["id"])
    assert set(cli.believed()) == believed and waiting(cli) == {}


def test_a_pinned_fact_leads_a_full_block(cli, propose):
    for number in range(45):
        cli.run("remember", f"Never call the endpoint /v{number}/orders directly.")
    fact_id = propose(GUESS)
    cli.run("review", "--accept", fact_id)
    assert GUESS not in cli.block()
    cli.run("review", "--pin", fact_id)
    assert GUESS in cli.block()
    cli.run("review", "--unpin", fact_id)
    assert GUESS not in cli.block()


def test_a_mistyped_id_stops_every_decision(cli, propose):
    assert "no fact" in cli.run("review", "--accept", propose(GUESS), "--reject", "ffffffff", code=1).stderr
    assert waiting(cli) == {GUESS: "candidate"}


def test_an_agent_may_not_review(repo, propose):
    fact_id = propose(GUESS)
    with Engine.open() as engine, pytest.raises(Refused):
        review.accept(engine, AGENT, workspaces.in_folder(engine, AGENT, repo.path, create=False), fact_id)


@pytest.mark.parametrize("option", ["--personal", "--not-personal"])
def test_a_preference_of_several_projects_is_offered_once(cli, repo, transcript, home, tmp_path, caplog, option):
    liking = "I prefer short commit messages."
    transcript().human(liking).human("Never commit generated files, because they bloat the reviews.")
    cli.run("crystallize")
    assert waiting(cli) == {}
    other = Cli(Repo.create(tmp_path / "blog").path)
    ClaudeTranscript.in_home(home, other.folder).human("I really prefer short commit messages.")
    assert "1 preference in other projects" in other.run("crystallize").stdout
    [offer] = cli.json("review")
    assert (offer["text"], offer["question"], offer["projects"]) == (liking, "personal", ["blog"])
    cli.run("review", option, offer["id"])
    assert waiting(cli) == waiting(other) == {} and liking not in cli.block()
    with Engine.open() as engine:
        assert [record.text for record in preferences.believed(engine, OWNER)] == [liking] * (option == "--personal")
    cli.run("forget", offer["id"], "--yes")
    assert ("--workspace @personal" in caplog.text) == (option == "--personal")
