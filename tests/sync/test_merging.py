"""What two people get when their memories meet."""

import time
from unittest import mock

from support.machines import Machine, bare_remote
from support.rotulus import files_holding
from support.transcripts import ClaudeTranscript

from rotulus.core.values.time import DAY

RULE = "Never edit the ledger tables by hand, because the importer overwrites them."
SECRET = "Never mention Quokkaburg in commit messages."


def test_the_same_fact_from_two_people_is_one_with_both_sources(ana, bo, swap):
    own = ana.json("remember", "Never deploy on Fridays.")["id"]
    bo.run("remember", "Do not ship on Fridays")
    swap(ana, bo)
    [[here], [there]] = ana.json("facts"), bo.json("facts")
    assert (here["id"], here["text"]) == (own, there["text"])
    assert [item["by"] for item in here["evidence"]] == [None, "bo"]
    assert [item["by"] for item in there["evidence"]] == ["ana", None]
    assert "bo" in ana.run("why", own).stdout


def test_rivals_go_by_when_they_happened_or_become_a_dispute(ana, bo, swap, home):
    for machine, said in ((ana, "Always use tabs for indentation."), (bo, "Never use tabs for indentation.")):
        ClaudeTranscript.in_home(home, machine.folder).human(said)
        machine.run("crystallize")
    ana.run("remember", "CI is Jenkins")
    bo.run("remember", "CI is now Buildkite")
    swap(bo, ana)
    assert ana.states() == bo.states()
    assert (ana.fact("Jenkins")["state"], ana.fact("Buildkite")["state"]) == ("superseded", "active")
    assert sorted(state for text, state in ana.states().items() if "tabs" in text) == ["disputed"] * 2


def test_a_word_follows_what_its_speaker_had_seen_whatever_the_clocks_say(ana, bo, swap):
    with mock.patch("time.time_ns", lambda now=time.time_ns: now() + 400 * DAY * 1000):
        ana.run("remember", "CI is Jenkins")
    swap(ana, bo)
    for tool in ("Buildkite", "CircleCI"):
        bo.run("remember", f"CI is now {tool}")
    swap(ana, bo)
    assert ana.believed() == bo.believed() == ["CI is now CircleCI"]


def test_concurrent_edits_of_a_page_keep_both_texts_until_someone_decides(ana, bo, swap):
    ana.page("Runbook", "Restart it.")
    swap(ana, bo)
    ana.page("Runbook", "Restart it twice.")
    bo.page("Runbook", "Call the vendor.")
    swap(ana, bo)

    def conflicts(machine):
        return machine.json("wiki", "curate", "candidates", "--kind", "conflicts")["candidates"]["conflicts"]["items"]

    [lost] = conflicts(ana)
    assert [one["page_id"] for one in conflicts(bo)] == [lost["page_id"]]
    assert (bo.text_of("Runbook"), bo.text_of(lost["page_id"])) == ("Call the vendor.", "Restart it twice.")
    bo.page("Runbook", "Call the vendor first.")
    swap(ana, bo)
    assert (ana.text_of("Runbook"), len(conflicts(ana))) == ("Call the vendor first.", 1)
    ana.run("wiki", "curate", "accept", "--page-id", lost["page_id"])
    swap(ana, bo)
    assert (bo.text_of("Runbook"), conflicts(ana), conflicts(bo)) == ("Restart it twice.", [], [])


def test_a_deletion_travels_and_an_edit_that_did_not_know_of_it_stays(ana, bo, swap):
    ana.page("Runbook", "Restart the Quokka.")
    ana.page("Notes", "One.")
    swap(ana, bo)
    for path in ("Runbook", "Notes"):
        ana.run("wiki", "curate", "delete", "--page-id", path)
    bo.page("Notes", "Two.")
    swap(ana, bo)
    assert ana.text_of("Notes") == bo.text_of("Notes") == "Two."
    assert files_holding("quokka", ana.store, bo.store) == []


def test_a_page_that_becomes_private_leaves_the_others(ana, bo, swap):
    ana.page("Salaries", "The Quokka band.")
    swap(ana, bo)
    ana.page("Salaries", "The Quokka band.", "--visibility", "private:owner")
    swap(ana, bo)
    assert ana.text_of("Salaries") and files_holding("quokka", bo.store) == []


def test_rejecting_and_forgetting_travel_and_an_old_copy_undoes_neither(ana, bo, swap, tmp_path, home):
    ClaudeTranscript.in_home(home, bo.folder).human(SECRET)
    bo.run("crystallize")
    bo.run("review", "--accept", bo.fact("Quokkaburg")["id"])
    bo.page("Style", f"Write short subjects. {SECRET}")
    ana.run("remember", RULE)
    swap(ana, bo)
    bo.run("export", old := tmp_path / "old.jsonl")
    ana.run("reject", ana.fact("ledger")["id"])
    ana.run("forget", ana.fact("Quokkaburg")["id"], "--yes")
    bo.run("review", "--accept", bo.fact("ledger")["id"])
    swap(ana, bo)
    cy = Machine(tmp_path, "cy")
    swap(ana, cy)
    for machine in (ana, bo, cy):
        machine.run("import", old)
        machine.run("crystallize")
        assert machine.states() == {RULE: "rejected"}
        assert machine.text_of("Style") == "Write short subjects. [forgotten]"
        assert files_holding("quokka", machine.store, machine.folder) == []
        machine.run("verify")
    for machine in (ana, bo):
        machine.run("remember", "Do not mention Quokkaburg in commit messages.", code=1)
    cy.run("remember", "Do not mention Quokkaburg in commit messages.")  # who never had it cannot test a guess
    for _ in range(2):
        swap(ana, cy)
    assert files_holding("quokka", ana.store, cy.store) == []


def test_a_person_can_bring_back_what_was_forgotten(ana, bo, swap):
    ana.run("remember", SECRET)
    swap(ana, bo)
    ana.run("forget", ana.fact("Quokkaburg")["id"], "--yes")
    swap(ana, bo)
    bo.run("remember", "--override", SECRET)
    swap(ana, bo)
    assert ana.believed() == bo.believed() == [SECRET]
    assert len(ana.json("remember", SECRET)["evidence"]) == 2


def test_what_one_store_lets_expire_stays_in_the_others(ana, bo, swap):
    ana.run("remember", RULE)
    swap(ana, bo)
    bo.run("config", "set", "spaces.community.keep-days", "1")
    with mock.patch("time.time_ns", lambda now=time.time_ns: now() + 3 * DAY * 1000):
        bo.run("crystallize")
    swap(ana, bo)
    assert (ana.believed(), bo.believed()) == ([RULE], [])


def test_each_clone_goes_by_its_own_code(tmp_path, swap):
    files = {"requirements.txt": "redis\n", "scripts/seed.sh": "true\n", "app.py": "import redis\n"}
    remote = bare_remote(tmp_path, files)
    ana, bo = (Machine(tmp_path, name, remote.path) for name in ("ana", "bo"))
    bo.run("remember", "Always run scripts/seed.sh first.")
    for machine in (ana, bo):
        machine.run("crystallize")
    swap(ana, bo)
    ana.run("crystallize")
    assert len(ana.fact("Redis")["evidence"]) == len(bo.fact("Redis")["evidence"]) == 2
    changes = {"requirements.txt": "flask\n", "scripts/seed.sh": None, "app.py": "import flask\n"}
    ana.repo.commit("Move on", changes, on="2025-06-01")
    ana.run("crystallize")
    swap(ana, bo)
    bo.repo.commit("Without pulling", {"requirements.txt": "redis\nrich\n"}, on="2025-06-02")
    for _ in range(2):
        for machine in (bo, ana):
            machine.run("crystallize")
        swap(ana, bo)
    assert [ana.fact(word)["state"] for word in ("Redis", "seed.sh", "Flask")] == ["stale", "stale", "verified"]
    assert [bo.fact(word)["state"] for word in ("Redis", "seed.sh", "Flask")] == ["verified", "active", "candidate"]
    ana.repo.commit("Seed again", {"scripts/seed.sh": "true\n"})
    ana.run("crystallize")
    swap(ana, bo)
    assert ana.fact("seed.sh")["state"] == bo.fact("seed.sh")["state"] == "active"


def sections(start="Go.", check="Look.", stop="Halt."):
    return f"## Start\n\n{start}\n\n## Check\n\n{check}\n\n## Stop\n\n{stop}"


def test_edits_of_different_sections_merge_again_and_again(ana, bo, swap):
    ana.page("Runbook", sections())
    swap(ana, bo)
    ana.page("Runbook", sections(start="Run."))
    bo.page("Runbook", sections(stop="Quit."))
    swap(ana, bo)
    assert ana.text_of("Runbook") == bo.text_of("Runbook") == sections("Run.", stop="Quit.")
    ana.page("Runbook", sections("Run.", stop="Halt."))  # both start from the merge, which no event holds
    bo.page("Runbook", sections("Walk.", stop="Quit."))
    swap(ana, bo)
    assert ana.text_of("Runbook") == bo.text_of("Runbook") == sections("Walk.")


def test_an_edit_beside_an_open_conflict_does_not_undo_the_loser_s_earlier_edit(ana, bo, swap, tmp_path):
    ana.page("Runbook", sections())
    swap(ana, bo)
    for text in (sections("Run."), sections("Run.", stop="Quit.")):
        ana.page("Runbook", text)
        ana.run("export", tmp_path / "ana.jsonl")
    for stop in ("End.", "End it.", "End it now."):
        bo.page("Runbook", sections(stop=stop))
    assert "1 edit of the wiki could not be merged" in bo.run("import", tmp_path / "ana.jsonl").stdout
    bo.page("Runbook", sections(stop="Quit."))
    swap(ana, bo)
    assert ana.text_of("Runbook") == bo.text_of("Runbook") == sections("Run.", stop="Quit.")
    assert bo.json("import", tmp_path / "ana.jsonl")["conflicts"] == []
