"""One input that cannot be handled is set aside and named, and the run goes on."""

import json
import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from support.machines import Machine

from rotulus import Memory
from rotulus.core import plugin_loader
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.records import Filter
from rotulus.documents import storage
from rotulus.facts.reconcile import Reconciler
from rotulus.search import embedding
from rotulus.sync.merge.assign import Assigner

needs_pipes = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes.")


def failing_on_poison(function):
    def failing(*arguments, **options):
        if "Cyanide" in repr((arguments, options)):
            raise RuntimeError
        return function(*arguments, **options)

    return failing


def write_bad_files(folder, suffix, line):
    (folder / f"bytes{suffix}").write_bytes(bytes(range(256)) * 20)
    (folder / f"surrogate{suffix}").write_text(line("Never deploy \ud83d on \0 Sundays."))
    (folder / f"huge{suffix}").write_text(line("x" * 300_000))
    (folder / f"deep{suffix}").write_text("[" * 100_000)
    (folder / f"closed{suffix}").write_text(line("Hello."))
    (folder / f"closed{suffix}").chmod(0)
    (folder / f"dangling{suffix}").symlink_to(folder / "nothing")
    os.mkfifo(folder / f"pipe{suffix}")


@needs_pipes
def test_crystallize_goes_past_bad_files_and_a_failing_extractor(history, cli, transcript, home, monkeypatch, caplog):
    [first, *_] = sorted(home.rglob("*.jsonl"))
    step = next(one for one in map(json.loads, first.read_text().splitlines()) if one.get("type") == "user")

    def line(text):
        own = {"uuid": os.urandom(8).hex(), "sessionId": os.urandom(8).hex()}
        return json.dumps(step | own | {"message": {"role": "user", "content": text}}) + "\n"

    write_bad_files(first.parent, ".jsonl", line)
    transcript(on="2025-06-05").human("Cyanide.").agent("Noted.").human("Never commit generated files.")
    load = plugin_loader.load

    def extractors(group):
        found = load(group)
        return {name: failing_on_poison(one) for name, one in found.items()} if group.endswith("extractors") else found

    monkeypatch.setattr(plugin_loader, "load", extractors)
    cli.run("crystallize")
    assert cli.fact("generated files") and cli.fact("Fridays")
    assert "Set aside the turns on which the extractor" in caplog.text


def test_a_transcript_that_cannot_be_stored_is_named(history, cli, transcript, monkeypatch, caplog):
    bad = transcript(on="2025-01-05").human("Never use Cyanide in the build.")
    monkeypatch.setattr(Reconciler, "absorb", failing_on_poison(Reconciler.absorb))
    assert cli.json("crystallize")["skipped"] == {"transcript that could not be read": 1}
    assert cli.fact("Fridays") and f"Set aside {bad.path}" in caplog.text


def test_embedding_goes_past_a_bad_text_and_a_damaged_row(memory, store_folder, monkeypatch, caplog):
    class Model:
        name, local, baseline = "test", True, 0.0
        embed = failing_on_poison(lambda self, texts, query=False: np.ones((len(texts), 64), np.float32) / 8)

    bad, damaged, _ = map(memory.remember, ("Cyanide is stored here.", "The sky is blue.", "The grass is green."))
    with closing(sqlite3.connect(store_folder / "rotulus.db")) as store, store:
        store.execute("UPDATE bodies SET body = '{' WHERE body LIKE ?", (f"%{damaged.text}%",))
    monkeypatch.setattr(embedding, "embedder", lambda engine, download=False: Model())
    with Engine.open() as engine:
        workspace = engine.gate.workspace(OWNER, "support", create=False)
        assert embedding.catch_up(engine, OWNER, workspace, Filter()) == 0
        with engine.gate.read(OWNER, workspace) as reading:
            assert len(reading.index.unembedded("test", Filter(), 0)) == 2
            assert not embedding.is_behind(reading, Model())
    assert bad.id in caplog.text and "damaged rows" in caplog.text


@needs_pipes
def test_documents_and_a_connector_go_past_bad_files(cli, tmp_path, monkeypatch):
    (folder := tmp_path / "notes").mkdir()
    write_bad_files(folder, ".txt", ascii)
    (folder / "a.txt").write_text("Cyanide.")
    (folder / "z.txt").write_text("The Quokka importer reads invoices.")
    monkeypatch.setattr(storage, "put", failing_on_poison(storage.put))
    files = sorted(file for file in folder.iterdir() if not file.is_fifo())  # a pipe that is named is read
    assert "a.txt: " in cli.run("document", "add", *files, code=1).output
    assert "Quokka" in cli.run("search", "quokka").output
    cli.run("connector", "add", "folder", f"path={folder}", "--workspace", "other", code=(0, 1))
    assert "a.txt" in cli.run("connector", "sync", "--workspace", "other", "--json", code=(0, 1)).output
    assert "Quokka" in cli.run("search", "quokka", "--workspace", "other").output


def test_an_event_that_cannot_be_merged_is_refused_alone(tmp_path, monkeypatch):
    ana, bo = Machine(tmp_path, "ana"), Machine(tmp_path, "bo")
    for text in ("The sky is blue.", "Cyanide is stored here.", "The grass is green."):
        ana.run("remember", text)
    ana.run("export", tmp_path / "export")
    monkeypatch.setattr(Assigner, "assign", failing_on_poison(Assigner.assign))
    assert "cannot be merged" in bo.run("import", tmp_path / "export", code=1).output
    assert sorted(bo.believed()) == ["The grass is green.", "The sky is blue."]


def test_rebuild_leaves_a_broken_workspace_as_it_is_and_mends_the_others(cli, store_folder):
    cli.run("remember", "The sky is blue.", "--workspace", "broken")
    cli.run("remember", "The grass is green.", "--workspace", "whole")
    with closing(sqlite3.connect(store_folder / "rotulus.db")) as store, store:
        store.execute("UPDATE payloads SET body = '{' WHERE body LIKE '%sky%'")
        store.execute("DELETE FROM bodies WHERE body LIKE '%grass%'")
    assert "broken: the payload of event" in cli.run("rebuild", code=1).output
    for name, word in (("broken", "sky"), ("whole", "grass")):
        with Memory.open(workspace=name) as memory:
            assert memory.search(word)
