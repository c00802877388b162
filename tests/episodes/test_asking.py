"""`why` and `recap`."""

from datetime import timedelta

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


def test_a_path_is_relative_to_the_current_folder(history, repo, cli):
    repo.commit("Add the web shop's fees", {"web/fees.py": "SHOWN = True\n"})
    cli.folder = repo.path / "web"
    assert titles(cli.json("why", "fees.py:1")) == ["Add the web shop's fee"]
    assert titles(cli.json("why", f"../{FEES}:7")) == ["Add a rebate"]


def test_a_file_that_is_gone_is_not_taken_for_a_symbol(history, repo, cli):
    repo.commit("Add a ledger", {"ledger.py": "ROWS = []\n"})
    repo.commit("Drop it", {"ledger.py": None, "README.md": "Happy shop\n"})
    cli.run("remember", "Run setup.py with care.")
    found = cli.json("why", "ledger.py")
    assert (titles(found), found["facts"]) == (["Add a ledger", "Drop it"], [])
    assert "no fact or history" in cli.run("why", "wombat.py", code=1).stderr


@pytest.mark.parametrize("subject", ["caf\udce9.py", "a\0b.py", "wombat " * 60])
def test_a_subject_that_cannot_be_a_file_is_not_found(subject, history, cli):
    assert "no fact or history" in cli.run("why", subject, code=1).stderr


def test_a_shallow_clone_credits_no_commit_with_every_file(history, repo, cli, tmp_path):
    repo.commit("Rename the shop\n\nBuyers confused its old name with that of a rival.", {"README.md": "Store\n"})
    cli.folder = tmp_path / "clone"
    repo.git("clone", "-q", "--depth", "1", repo.path.as_uri(), cli.folder)
    cli.run("crystallize")
    assert "Rename the shop" not in cli.run("why", FEES, code=(0, 1)).stdout
    assert "--unshallow" in cli.run("why", f"{FEES}:7", code=1).stderr
    repo.git("-C", cli.folder, "fetch", "-q", "--unshallow")
    cli.run("crystallize")
    assert "Loyal buyers" in cli.run("why", FEES).stdout


def test_a_commit_just_before_a_request_is_not_its_outcome(repo, transcript, cli):
    repo.commit("Add billing", {FEES: "FEE = 1\n"}, on="2025-06-01")
    talk = transcript()
    talk.clock = repo.clock + timedelta(seconds=10)
    talk.human("The fee must be 40 cents, because the regulator forbids more.").edit(repo.path / FEES).agent("Done.")
    own = repo.commit("Raise the fee", {FEES: "FEE = 40\n"}, on="2025-06-02")
    cli.run("crystallize")
    assert cli.json("recap")["stops"][0]["commits"] == [own]
