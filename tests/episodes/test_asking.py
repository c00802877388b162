"""`why` and `recap`."""

import pytest

pytestmark = pytest.mark.both_stores

FEES = "billing/fees.py"


def titles(history):
    return [episode["title"][:22] for episode in history["episodes"]]


@pytest.fixture
def history(fees, repo, cli):
    code = (repo.path / FEES).read_text() + "\n\ndef rebate():\n    return 0\n"
    message = "Add a rebate\n\nLoyal buyers left for rivals, so they must get something back each quarter."
    repo.commit(message, {FEES: code}, on="2025-07-01")
    cli.run("crystallize")


def test_a_path_gives_its_conversations_and_commits_in_order(history, cli):
    for subject in (FEES, "fees.py", f"./{FEES}"):
        assert titles(cli.json("why", subject)) == ["Add billing", "An overdue invoice nee", "Add a rebate"]


def test_a_line_gives_only_what_shaped_it(history, cli):
    assert titles(cli.json("why", f"{FEES}:3"))[-1] == "An overdue invoice nee"
    assert titles(cli.json("why", f"{FEES}:7")) == ["Add a rebate"]
    assert "line 90" in cli.run("why", f"{FEES}:90", code=1).stderr


def test_a_symbol_and_a_subject(history, cli):
    assert titles(cli.json("why", "late_fee"))[:2] == ["Add billing", "An overdue invoice nee"]
    [tried] = cli.json("why", "What did we try for the late fee cap?")["episodes"]
    assert "up to its cap" in tried["outcome"]
    assert "1500 cents" in cli.run("why", tried["id"][:8]).stdout
    assert "no fact or history" in cli.run("why", "gift wrapping", code=1).stderr


def test_recap_tells_the_last_request_what_fails_and_what_was_committed_since(fees, repo, transcript, cli):
    assert "No conversation is stored" in cli.run("recap").stdout
    talk = transcript(on="2025-07-01").human("Move the receipts to the new printer driver.")
    talk.shell("make receipts", "error: no driver", failed=True).agent("The driver is missing.").human("hm")
    repo.commit("Vendor the driver", {"driver.c": ""}, on="2025-07-02")
    cli.run("crystallize")
    recap = cli.json("recap")
    assert [stop["request"][:17] for stop in recap["stops"]] == ["Move the receipts", "Yes, cap the late"]
    assert (recap["stops"][0]["reply"], recap["stops"][0]["failing"]) == ("", ["`make receipts`"])
    assert recap["committed_since"][0].endswith("Vendor the driver")
