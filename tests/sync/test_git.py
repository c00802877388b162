"""Syncing through a real bare repository."""

import shutil

import pytest
from support.machines import Machine, bare_remote, everything_in
from support.transcripts import ClaudeTranscript

RULE = "Never edit the ledger tables by hand, because the importer overwrites them."
REF = "refs/rotulus/memory"


@pytest.fixture
def remote(tmp_path):
    return bare_remote(tmp_path, {"Makefile": "test:\n\tpytest\n"})


@pytest.fixture
def ana(tmp_path, remote):
    return Machine(tmp_path, "ana", remote.path)


@pytest.fixture
def bo(tmp_path, remote):
    return Machine(tmp_path, "bo", remote.path)


def test_a_new_teammate_clones_runs_init_and_has_the_team_s_memory(ana, remote, tmp_path, home):
    ClaudeTranscript.in_home(home, ana.folder).human(f"My Wombat is ill. {RULE}")
    ana.run("crystallize")
    ana.repo.write({"draft.txt": "mine"})
    ana.repo.git("add", "draft.txt")

    def own_work():
        asked = (("status", "--porcelain"), ("for-each-ref", "refs/heads", "refs/remotes", "refs/tags"), ("reflog",))
        return [ana.repo.git(*words) for words in asked], remote.git("for-each-ref", "refs/heads")

    before, shown = own_work(), ana.run("sync", "--dry-run").stdout
    assert RULE in shown and "Everyone who can read" in shown and REF not in remote.git("for-each-ref")
    pending = len(ana.json("sync", "status")["pending"])
    assert f"sent {pending} events" in (said := ana.run("sync").stdout) and "Everyone who can read" in said
    assert own_work() == before and "wombat" not in everything_in(remote)
    assert ana.json("sync", "status")["pending"] == [] and "Up to date" in ana.run("sync").stdout

    bo, commit = Machine(tmp_path, "bo", remote.path), remote.git("rev-parse", REF)
    assert "the team's memory" in bo.run("init", "--yes").stdout
    assert RULE in bo.block() and bo.run("context").stdout == ana.run("context").stdout
    assert bo.json("sync")["sent"] == 0 and remote.git("rev-parse", REF) == commit


def test_forgetting_rewrites_the_ref_and_a_late_device_does_not_bring_it_back(ana, bo, remote):
    ana.run("remember", "Never mention Quokkaburg in commit messages.")
    ana.run("remember", RULE)
    for machine in (ana, bo):
        machine.run("sync")
    old = remote.git("rev-parse", REF)
    bo.run("remember", "Do not mention Quokkaburg in commit messages.")
    bo.page("Style", "Be brief. Never mention Quokkaburg in commit messages.")
    assert "quokkaburg" in everything_in(remote)
    ana.run("forget", ana.fact("Quokkaburg")["id"], "--yes")
    for machine in (ana, bo, ana):
        machine.run("sync")
        assert "quokkaburg" not in everything_in(remote) and machine.believed() == [RULE]
    assert ana.text_of("Style") == "Be brief. [forgotten]"
    remote.git("update-ref", REF, old)
    bo.run("sync")
    assert "quokkaburg" not in everything_in(remote) and "be brief" in everything_in(remote) and bo.believed() == [RULE]


def test_an_emptied_remote_removes_nothing_and_is_filled_again(ana, bo, remote, tmp_path):
    ana.run("remember", RULE)
    for machine in (ana, bo):
        machine.run("sync")
    remote.git("update-ref", "-d", REF)
    assert bo.json("sync")["sent"] == 1 and bo.believed() == [RULE]
    assert ana.json("sync")["sent"] == 0


def test_a_damaged_file_on_the_remote_holds_up_nothing_else(ana, bo, remote, tmp_path):
    for text in (RULE, "CI is Buildkite"):
        ana.run("remember", text)
        ana.run("sync")
    vandal = Machine(tmp_path, "cy", remote.path).repo
    vandal.git("fetch", "origin", REF)
    vandal.git("checkout", "-q", "FETCH_HEAD")
    [file] = [path for path in vandal.path.rglob("*.jsonl") if "Buildkite" in path.read_text()]
    vandal.commit("Edit", {file: file.read_text().replace("Buildkite", "Jenkins")})
    vandal.git("push", "-q", "origin", f"HEAD:{REF}")
    assert "signature" in bo.run("sync", code=1).stderr and bo.believed() == [RULE]


def test_personal_records_go_only_to_a_remote_that_is_named(ana, bo, remote, tmp_path):
    ana.run("remember", "--personal", "I like Bilby jokes.")
    assert "--remote" in ana.run("sync", "--personal", code=1).stderr
    own = bare_remote(tmp_path / "own")
    for machine in (ana, bo):
        machine.run("sync", "--personal", "--remote", own.path)
        machine.run("sync")
    assert bo.fact("Bilby")["space"] == "personal" and "bilby" not in everything_in(remote)


def test_a_workspace_with_no_folder_syncs_through_a_url(ana, bo, remote):
    ana.run("remember", RULE, "--workspace", "support")
    for machine in (ana, bo):
        machine.run("sync", "--workspace", "support", "--remote", remote.path)
    assert [fact["text"] for fact in bo.json("facts", "--workspace", "support")] == [RULE] and bo.json("sync")[
        "received"
    ] == 0


def test_a_remote_that_is_missing_or_refuses_is_named_and_nothing_is_lost(ana, remote, tmp_path):
    assert "no git remote" in Machine(tmp_path, "cy").run("sync", code=1).stderr
    ana.run("remember", RULE)
    (hook := remote.path / "hooks" / "pre-receive").write_text("#!/bin/sh\necho Ask an admin. >&2\nexit 1\n")
    hook.chmod(0o755)
    assert "Ask an admin" in ana.run("sync", code=1).stderr
    hook.unlink()
    shutil.move(remote.path, away := tmp_path / "away")
    assert "cannot be read" in ana.run("sync", code=1).stderr
    shutil.move(away, remote.path)
    assert ana.json("sync")["sent"] == 1


def test_sync_and_its_status_name_the_edits_that_did_not_merge(ana, bo):
    ana.page("Runbook", "Restart it.")
    bo.page("Runbook", "Call the vendor.")
    ana.run("sync")
    assert "could not be merged" in bo.run("sync").stdout
    [conflict] = bo.json("sync", "status")["conflicts"]
    bo.run("wiki", "curate", "decline", "--page-id", conflict["id"])
    assert conflict["path"] == "Runbook" and bo.json("sync")["conflicts"] == ana.json("sync")["conflicts"] == []
