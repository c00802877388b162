"""What was erased stays erased, and what names a person stays at home, where sync meets the other features."""

import re
from pathlib import Path

import pytest
from support.machines import Machine, bare_remote, everything_in
from support.rotulus import files_holding

from rotulus import Memory, Turn
from rotulus.core.engine import OWNER, Engine
from rotulus.core.text import home_paths
from rotulus.documents import storage
from rotulus.documents.intake import Draft

SECRET = "Never mention Quokkaburg in commit messages."


def test_forgetting_and_deleting_elsewhere_take_the_copies_here(ana, bo, swap):
    ana.run("remember", SECRET)
    ana.page("Runbook", "Restart the Wombat.")
    swap(ana, bo)
    for record in (bo.fact("Quokkaburg")["id"], bo.json("wiki", "load", "Runbook")["page"]["id"]):
        bo.run("space", "promote", record, "public", "--reason", "For all.")
    bo.run("entry", "observe", "relay.failed", f'{{"error": "{SECRET}"}}')
    ana.run("forget", ana.fact("Quokkaburg")["id"], "--yes")
    ana.run("wiki", "curate", "delete", "--page-id", "Runbook")
    swap(ana, bo)
    assert files_holding("quokkaburg", bo.store) == files_holding("wombat", bo.store) == []
    bo.run("verify")


def test_a_forgotten_turn_comes_back_neither_by_sync_nor_by_a_restore(ana, bo, swap, tmp_path):
    with Memory.open(ana.store, project=ana.folder) as memory:
        memory.add_conversation("c", [Turn(id="1", speaker="user", text=f"Any Bilby jokes? {SECRET}")])
    swap(ana, bo)
    ana.run("backup", tmp_path / "kept")
    ana.run("forget", ana.json("search", "Bilby")[0]["id"], "--yes")
    ana.run("restore", tmp_path / "kept", "--yes")
    swap(ana, bo)
    assert files_holding("bilby", ana.store, bo.store) == files_holding("quokkaburg", ana.store, bo.store) == []
    for machine in (ana, bo):
        machine.run("verify")


@pytest.mark.parametrize("in_backup", [False, True])
def test_a_restore_does_not_let_others_bring_a_deleted_page_back(ana, bo, swap, tmp_path, in_backup):
    ana.run("remember", "CI is Buildkite")
    if in_backup:
        ana.page("Runbook", "Restart it.")
        swap(ana, bo)
    ana.run("backup", tmp_path / "kept")
    ana.page("Runbook", "Restart the Wombat.")
    ana.page("Newer", "It is only newer.")
    swap(ana, bo)
    ana.run("wiki", "curate", "delete", "--page-id", "Runbook")
    ana.run("restore", tmp_path / "kept", "--yes")
    swap(ana, bo)
    assert files_holding("wombat", ana.store, bo.store) == [] and "only newer" in ana.text_of("Newer")
    ana.run("verify")


@pytest.mark.parametrize(
    "path",
    [
        "/mnt/c/Users/dingo/shop",
        "/c/Users/dingo/shop",
        "/var/home/dingo/shop",
        r"c:\users\dingo\shop",
        r"\\wsl$\Ubuntu\home\dingo\shop",
        "~/.claude/projects/-Users-dingo-shop/memory",
    ],
)
def test_a_home_folder_in_any_spelling_stays(ana, tmp_path, path):
    ana.run("remember", f"Always keep the fixtures in {path} up to date.")
    ana.run("export", tmp_path / "out")
    assert "dingo" not in (tmp_path / "out").read_text() + ana.run("context").stdout + home_paths.without(path)


def test_a_reader_of_the_remote_can_test_no_guess(tmp_path):
    remote = bare_remote(tmp_path)
    ana, bo, cy = (Machine(tmp_path, name, remote.path) for name in ("ana", "bo", "cy"))
    ana.run("remember", SECRET)
    ana.page("Style", f"Be brief. {SECRET}")
    for machine in (ana, bo):
        machine.run("sync")
    ana.run("forget", ana.fact("Quokkaburg")["id"], "--yes")
    for machine in (ana, bo, cy):
        machine.run("sync")
    published = everything_in(remote)
    assert '"forget"' in published and not re.search('quokka|"under"|"secret"|"gist"', published)
    assert files_holding("quokka", bo.store) == [] and cy.text_of("Style") == "Be brief. [forgotten]"
    bo.run("remember", SECRET, code=1)
    cy.run("remember", SECRET)
    for machine in (cy, ana, cy):
        machine.run("sync")
    assert cy.states() == ana.states() == {} and "quokka" not in everything_in(remote)


def test_a_page_that_was_synced_loses_a_fact_that_never_was(ana, bo, swap):
    ana.page("Style", f"Be brief. {SECRET}")
    ana.page("notes/never-mention-quokkaburg-in-commit-messages", "As agreed.")
    swap(ana, bo)
    ana.run("remember", SECRET)
    ana.run("forget", ana.fact("Quokkaburg")["id"], "--yes")
    swap(ana, bo)
    assert files_holding("quokka", ana.store, bo.store) == [] and files_holding("As agreed", bo.store)
    assert bo.text_of("Style") == "Be brief. [forgotten]"


def test_a_tombstone_that_the_first_release_exported_still_works(bo):
    released = Path(__file__).parent / "released"
    bo.run("import", released / "before.jsonl")
    bo.page("Style", f"Be brief. {SECRET}")
    for name in ("forgotten.jsonl", "before.jsonl"):
        bo.run("import", released / name)
    assert files_holding("quokka", bo.store) == []
    bo.run("remember", "Do not mention Quokkaburg in commit messages.", code=1)


def test_a_deleted_document_goes_though_this_store_has_finished_reading_it(ana, bo, tmp_path):
    with Memory.open(ana.store, workspace="w") as memory:
        memory.remember("CI is Buildkite.")
    with Engine.open(ana.store) as engine:  # with no job runner, so that it is exported unfinished
        workspace = engine.gate.workspace(OWNER, "w", create=False)
        document = storage.put(engine, OWNER, workspace, Draft("It is late.", title="Quokkaburg"))
    ana.run("export", tmp_path / "before", "--personal", "--workspace", "w")
    bo.run("import", tmp_path / "before", "--workspace", "w")
    with Memory.open(bo.store, workspace="w") as memory:
        memory.settle()
    ana.run("document", "delete", document.id, "--yes", "--workspace", "w")
    ana.run("export", tmp_path / "after", "--personal", "--workspace", "w")
    bo.run("import", tmp_path / "after", "--workspace", "w")
    assert bo.json("document", "list", "--workspace", "w") == []
