import re

import pytest

from rotulus.wiki import findings

ASKED = "I have a dentist's visit at Quokkaburg. Why did checkout go down last night?"
CAUSE = "The root cause was an expired TLS certificate on the payments gateway."
ANSWER = f"Let me read the logs.\n\n{CAUSE}\n\nYour dentist can wait.\n\nShall I write a report?"
LATER = "What caused the checkout outage?"


def turn(agent, asked=ASKED, answer=ANSWER, **extra):
    agent.hook("post_llm_call", 204, user_message=asked, assistant_response=answer, **extra)


def test_a_teammate_is_given_a_dated_quote_and_nothing_else_of_the_turn(ana, bo, server):
    turn(ana)
    turn(ana)
    turn(bo, LATER, CAUSE)  # it only repeats what it was told
    [line] = bo.recalled(LATER).splitlines()[1:]
    assert re.match(r"- On \d{4}-\d\d-\d\d", line) and "ana" in line and line.endswith(f'not checked): "{CAUSE}"')
    assert server.call(bo.key, "GET", "facts")["items"] == server.call(bo.key, "POST", "search", {"query": "dentist"})
    assert bo.recalled("How do I format dates in Python?") == ""


@pytest.mark.only_on("sqlite")
def test_it_reaches_only_the_turn_s_readers_even_when_it_is_repeated(ana, bo, agent):
    turn(ana, visibility="role:ops")
    turn(ana, LATER, "Checkout failed because the gateway's TLS certificate had expired.")
    assert CAUSE in agent("dee", roles=["ops"]).recalled(LATER) and bo.recalled(LATER) == ""


@pytest.mark.only_on("sqlite")
def test_it_outlasts_an_update_of_the_episodes_and_goes_with_its_turn(ana, bo, server, cli, tmp_path):
    turn(ana)
    cli.run("export", tmp_path / "all.jsonl", "--workspace", "shop")
    cli.run("import", tmp_path / "all.jsonl", "--workspace", "shop")
    assert CAUSE in bo.recalled(LATER)
    [said] = [hit for hit in cli.json("search", "dentist wait report", "--workspace", "shop") if CAUSE in hit["text"]]
    cli.run("forget", said["id"], "--yes", "--workspace", "shop")
    assert bo.recalled(LATER) == ""


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ("Why is my blood pressure high?", "Blood pressure rises because of salt, caffeine and poor sleep."),
        ("Between us: why was the merger stopped?", "The merger was stopped because the audit found hidden debts."),
        ("Why did the launch slip?", "This is confidential.\n\nThe launch slipped because a vendor contract ended."),
        ("Why did Sam leave?", "Sam left because his manager refused a raise."),
        ("Rename the helper.", "Renamed the helper and updated the imports in both modules."),
    ],
)
def test_what_is_personal_or_explains_nothing_is_not_shared(asked, answer):
    assert findings.choose(asked, answer) == []


@pytest.mark.only_on("sqlite")
def test_it_does_not_pass_on_a_fact_that_is_still_private(ana, bo):
    rule = "Always route Quokkaburg invoices through the Numbat ledger."
    ana.post("/v1/hooks/post_llm_call", 204, session_id="s0", extra={"user_message": rule, "assistant_response": "OK."})
    assert "Numbat" in ana.recalled("Quokkaburg invoices") and bo.recalled("Quokkaburg invoices") == ""
    turn(ana, "Why did billing fail?", "Billing failed because Quokkaburg invoices skipped the Numbat ledger.")
    assert bo.recalled("Why did billing fail?") == ""
