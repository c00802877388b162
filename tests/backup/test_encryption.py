"""`rotulus encrypt`, on real SQLCipher."""

import json
import os
import subprocess
import sys

import keyring.backends.fail
import keyring.core
import pytest
from support.rotulus import files_holding

from rotulus import Memory, RotulusError, Turn

FACT = "The Quokka importer runs at night."
PASSPHRASE = "correct horse é"


@pytest.fixture
def filled(cli):
    cli.run("remember", FACT)
    cli.run("wiki", "write", "Wombat", "The Wombat page.", "--page-type", "hub")
    return cli


def test_no_file_of_an_encrypted_store_holds_a_known_word(filled, store_folder, embeddings, tmp_path):
    assert files_holding("quokka", store_folder)
    assert filled.json("encrypt")["kept_by"] == "keyring"
    with Memory.open(store_folder, project=filled.folder) as memory:
        memory.add_conversation("c", [Turn(id="1", speaker="Dingo", text="I am allergic to walnuts.")])
        memory.settle()
        assert "walnuts" in memory.search("allergy to nuts")[0].text
        for words in (["crystallize", "--dry-run"], ["verify"], ["archive", "create"], ["backup", tmp_path / "kept"]):
            filled.run(*words)
        assert (store_folder / "rotulus.db-wal").stat().st_size
        for word in ("quokka", "wombat", "dingo", "walnut", "SQLite format"):
            assert files_holding(word, store_folder, tmp_path / "kept") == [], word
    filled.run("forget", filled.fact("Quokka")["id"], "--yes")
    assert filled.json("search", "Wombat")[0]["ref"] == "Wombat" and "in the keyring" in filled.run("doctor").stdout


def test_rotation_retires_the_old_key_and_older_backups_still_restore(
    filled, ring, monkeypatch, tmp_path, store_folder
):
    first = filled.json("encrypt")["recovery_key"]
    assert (
        not filled.json("encrypt")["changed"] and filled.run("encrypt", "--show-recovery-key").stdout.strip() == first
    )
    filled.run("backup", tmp_path / "kept")
    archive = filled.json("archive", "create")["backup_id"]
    monkeypatch.setenv("ROTULUS_NEW_PASSPHRASE", PASSPHRASE)
    assert filled.json("encrypt", "--rotate", "--passphrase")["recovery_key"] != first and ring.held() == {}
    assert "ROTULUS_PASSPHRASE" in filled.run("facts", code=1).stderr
    for wrong in (first, "incorrect horse"):
        monkeypatch.setenv("ROTULUS_PASSPHRASE", wrong)
        assert "not its passphrase" in filled.run("facts", code=1).stderr
    monkeypatch.setenv("ROTULUS_PASSPHRASE", PASSPHRASE.replace("é", "e\u0301"))
    filled.run("archive", "handoff", archive, tmp_path / "vault")
    filled.run("restore", tmp_path / "kept", "--yes")
    assert filled.believed() == [FACT] and files_holding("quokka", store_folder) == []
    assert files_holding("quokka", tmp_path / "vault")
    filled.run("encrypt", "--off")
    monkeypatch.delenv("ROTULUS_PASSPHRASE")
    assert filled.believed() == [FACT] and not (store_folder / "rotulus.keys").exists()


def test_the_recovery_key_opens_it_when_all_else_is_lost(filled, store_folder, home, monkeypatch, tmp_path):
    recovery = filled.json("encrypt")["recovery_key"]
    filled.run("backup", tmp_path / "kept")
    (home / "keyring.json").unlink()
    assert "recovery key" in filled.run("facts", code=1).stderr
    (store_folder / "rotulus.keys").unlink()
    assert "--recover" in filled.run("facts", code=1).stderr
    monkeypatch.setenv("ROTULUS_PASSPHRASE", recovery[:-1] + ("A" if recovery[-1] != "A" else "B"))
    assert "typing error" in filled.run("encrypt", "--recover", code=1).stderr
    monkeypatch.setenv("ROTULUS_PASSPHRASE", recovery.lower().replace("-", " "))
    filled.run("encrypt", "--recover")
    (home / "keyring.json").rename(home / "elsewhere.json")
    monkeypatch.setenv("ROTULUS_HOME", str(tmp_path / "new"))
    filled.run("restore", tmp_path / "kept")
    monkeypatch.delenv("ROTULUS_PASSPHRASE")
    for folder in (store_folder, tmp_path / "new"):
        monkeypatch.setenv("ROTULUS_HOME", str(folder))
        assert filled.believed() == [FACT] and files_holding("quokka", folder) == []


def test_it_changes_nothing_without_a_place_for_the_key_or_while_the_store_is_open(filled, store_folder, monkeypatch):
    with Memory.open(store_folder, workspace="other"):
        assert "Another process" in filled.run("encrypt", code=1).stderr
    monkeypatch.setattr(keyring.core, "_keyring_backend", keyring.backends.fail.Keyring())
    assert "--passphrase" in filled.run("encrypt", code=1).stderr
    monkeypatch.setenv("ROTULUS_PASSPHRASE", "short")
    assert "too short" in filled.run("encrypt", "--passphrase", code=1).stderr
    assert filled.believed() == [FACT] and "is not encrypted" in filled.run("doctor").stdout


def test_a_locked_store_does_not_hold_up_a_hook(filled, monkeypatch):
    monkeypatch.setenv("ROTULUS_PASSPHRASE", PASSPHRASE)
    filled.run("encrypt", "--passphrase")
    event = json.dumps(
        {
            "hook_event_name": "UserPromptSubmit",
            "cwd": str(filled.folder),
            "prompt": "When does the Quokka importer run?",
        }
    )
    command = [sys.executable, "-m", "rotulus", "hook", "run", "--agent", "claude-code"]
    told = [
        subprocess.run(
            command,
            input=event,
            env=os.environ | {"ROTULUS_PASSPHRASE": given},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for given in ("", PASSPHRASE)
    ]
    assert told[0] == "" and FACT in told[1]
    monkeypatch.delenv("ROTULUS_PASSPHRASE")
    with pytest.raises(RotulusError, match="encrypted"):
        Memory.open(workspace="shop")


@pytest.mark.both_stores
@pytest.mark.only_on("postgres")
def test_on_postgresql_it_says_what_is_not_encrypted(filled):
    assert "does not encrypt" in filled.run("encrypt", code=1).stderr
    assert "does not encrypt PostgreSQL" in filled.run("doctor").stdout
