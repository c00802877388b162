import pytest
from support.rotulus import files_holding

from rotulus import Memory
from rotulus.backup import maintenance
from rotulus.core.engine import AGENT, OWNER, Engine
from rotulus.core.jobs import runner
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.interfaces.api import documents

PARAGRAPHS = [f"Paragraph {n} is about topic{n}, and goes on for some words more than it needs to." for n in range(150)]


def chunk_ids(memory, ref):
    return [chunk.id for chunk in documents.list_chunks(memory._target, ref)]


@pytest.mark.both_stores
def test_an_update_redoes_only_what_changed(memory, store_folder):
    first = memory.add_document("\n\n".join(PARAGRAPHS), ref="guide/1", metadata={"team": "a"})
    before = chunk_ids(memory, "guide/1")
    assert memory.add_document("\n\n".join(PARAGRAPHS), ref="guide/1") == first and len(before) > 12
    text = "\n\n".join(["A new opening.", *PARAGRAPHS[:70], "The quokka replaces one.", *PARAGRAPHS[71:]])
    second = memory.add_document(text, ref="guide/1")
    assert (second.id, second.revision, second.metadata) == (first.id, 2, {"team": "a"})
    assert memory.document(first.id).content == text and len(set(chunk_ids(memory, "guide/1")) - set(before)) <= 4
    assert memory.search("topic70") == [] and memory.search("quokka", metadata={"team": "a"})[0].document == first.id
    memory.add_document(ref="guide/1", metadata={"team": "b"})
    assert memory.search("quokka", metadata={"team": "a"}) == [] and memory.search("quokka", metadata={"team": "b"})
    with Engine.open(store_folder) as engine:
        assert maintenance.verify(engine, OWNER).ok


def test_an_unchanged_chunk_keeps_its_vector(embeddings, memory, store_folder, monkeypatch):
    memory.add_document("\n\n".join(PARAGRAPHS[:40]), ref="guide", learn=False)
    [model] = memory._target.engine.embedders.values()
    embedded, embed = [], model.embed
    monkeypatch.setattr(model, "embed", lambda texts, **options: embedded.extend(texts) or embed(texts, **options))
    assert memory.add_document("\n\n".join(["An opening.", *PARAGRAPHS[:40]]), ref="guide").status == "done"
    assert 1 <= len(embedded) <= 2 and not any("topic39" in text for text in embedded)


def test_appending_adds_nothing_twice(memory):
    a, b, c, d, e = "user: One.", "assistant: Two.", "user: Three.", "assistant: Four.", "assistant: Four, again."
    for sent in ([a], [a, b], [b, c], [d], [d], [a, b], [a, b, c, e], [a, b, c, e, "user: Five."], [a, b, c, e]):
        memory.add_document("\n".join(sent), ref="chat", append=True)
    assert memory.document("chat").content.splitlines() == [a, b, c, d, e, "user: Five."]
    for sent in ("First note.", "Second note.", "Second note.", "First note.\n\nSecond note. And more."):
        memory.add_document(sent, ref="notes", append=True)
    assert memory.document("notes").content == "First note.\n\nSecond note. And more."


def test_secrets_forgotten_words_and_deleted_documents_are_in_no_file(memory, store_folder):
    token, said = "ghp_" + "a1B2c3D4e5F6" * 3, "The vault host is called Zanzibar."
    text = f"# {said}\n\nIt hums. {said} The key is {token}.\n\n## Care\n\nDust the wombat."
    kept = memory.add_document(text, ref="vault", metadata={"note": token})
    assert files_holding(token, store_folder) == [] and files_holding("Zanzibar", store_folder)
    memory.forget(memory.remember(said).id)
    memory.add_document(f"{text} Weekly.", ref="vault")
    assert files_holding("Zanzibar", store_folder) == [] and "It hums." in memory.document("vault").content
    memory.delete_document(kept.id)
    assert files_holding("wombat", store_folder) == [] and memory.documents() == []
    with pytest.raises(NotFound):
        memory.delete_document("vault")


def test_workspaces_share_no_document(memory, store_folder):
    mine = memory.add_document("The quokka sleeps.", ref="a")
    with Memory.open(store_folder, workspace="other") as other:
        assert other.search("quokka") == [] and other.add_document("The wombat digs.", ref="a").id != mine.id
        with pytest.raises(NotFound):
            other.document(mine.id)


def test_a_job_outlives_its_process_and_one_that_kills_its_workers_shows_as_failed(store_folder):
    with Memory.open(store_folder, workspace="w") as memory:
        poison, sound = (memory.add_document(text, wait=False) for text in ("One.", "Two."))
    with Engine.open(store_folder) as engine:
        queue = engine.gate.jobs(AGENT)
        queue.fail(queue.claim(["document"], None, 0, runner.ATTEMPTS_MAX), "Its worker stopped.", None)
        runner.work(engine, AGENT)
    with Memory.open(store_folder, workspace="w") as memory:
        assert [(one.id, one.status) for one in memory.documents()] == [(poison.id, "failed"), (sound.id, "done")]
        assert memory.add_document("One.").status == "done"


@pytest.mark.parametrize(
    "given", [{}, {"content": " \n"}, {"content": "a", "ref": "a\nb"}, {"content": "a", "format": "xls"}]
)
def test_bad_input_is_refused(memory, given):
    with pytest.raises(InvalidInput):
        memory.add_document(**given)
    assert memory.documents() == []


def test_the_command_adds_a_file_once(cli, repo):
    (repo.path / "notes.md").write_text("# Refunds\n\nThey take five days.\n")
    [first] = cli.json("document", "add", "notes.md")
    (repo.path / "notes.md").write_text("# Refunds\n\nThey take six days.\n")
    assert f"{first['id']}  done        Refunds (1 chunk)" in cli.run("document", "add", "notes.md").output
    assert "six days" in cli.run("document", "show", "notes.md").output and len(cli.json("document", "list")) == 1
    assert "cannot be read" in cli.run("document", "add", "absent.md", code=1).output
    cli.run("document", "delete", "notes.md", "--yes")
    assert cli.json("search", "refunds") == []
