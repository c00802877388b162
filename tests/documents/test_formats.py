import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import files
from support.models import CutOff, ModelServer
from support.rotulus import files_holding

from rotulus.core.settings.config import Settings
from rotulus.core.values.documents import Format
from rotulus.documents import chunking

PARTS = [
    "# Title\n",
    "## Part\n",
    "```\n",
    "user: ",
    '"',
    "\n",
    "\n\n",
    "    ",
    "Word. ",
    "x" * 700,
    "語。",
    "a b " * 90,
]


@settings(max_examples=120, deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=40).map("".join), st.sampled_from(list(Format)))
def test_the_pieces_are_the_text_again_and_none_is_too_long(text, format):
    pieces = chunking.pieces(text, format)
    assert "".join(piece.text + piece.gap for piece in pieces).lstrip() == text.lstrip()
    assert all(0 < len(piece.text.strip()) <= len(piece.text) <= chunking.CHUNK_CHARS for piece in pieces)


def test_each_format_is_cut_by_its_own_structure():
    sections = chunking.pieces("# A\n## B\nOne.\n```\n# no heading\n```\n## C\nTwo.", Format.MARKDOWN)
    assert [piece.heading for piece in sections] == ["A > B", "A > C"]
    code = "".join(f"def f{n}():\n    a = {n}\n\n    return a\n\n\n" for n in range(200))
    assert {piece.text[:4] for piece in chunking.pieces(code, Format.CODE)} == {"def "}
    rows = chunking.pieces("city,note\n" + "".join(f'c{n},"two\nlines"\n' for n in range(300)), Format.CSV)
    assert len(rows) > 3 and {(piece.text[0], piece.text[-1], piece.header) for piece in rows} == {
        ("c", '"', "city,note")
    }


def test_a_page_gives_what_it_shows(memory):
    page = (
        "<!doctype html><meta charset=koi8-r><title>Цены</title><nav>Home</nav><script>x = '<p>no'</script>"
        "<h1>Plans</h1><p>Tea &amp; <b>cake</b>.<p hidden>Unseen<p>Seen<ul><li>One<li><p>Two</ul>"
        "<private>Mine</private><table><tr><td>a<td>b<tr><td><p>c</p><td><div>d</div></table><pre>if x:\n  y</pre>"
    )
    found = memory.document(memory.add_document(page.encode("koi8-r")).id)
    assert (found.format, found.title) == ("html", "Цены")
    assert found.content == "# Plans\n\nTea & cake.\n\nSeen\n\n- One\n\n- Two\n\na | b\nc | d\n\n```\nif x:\n  y\n```"


def test_word_and_pdf_files_are_told_by_their_bytes(memory):
    word = memory.document(memory.add_document(files.word_file()).id)
    assert (word.format, word.title, word.chunks) == ("docx", "Handbook", 2)
    assert word.content == "# Leave\n\nEveryone has thirty days.\n\n- Ask first\n\n# Travel\n\nLisbon | train"
    paper = memory.add_document(files.pdf("First page.", "The quokka sleeps."), name="paper.txt")
    assert (paper.format, paper.status) == ("pdf", "done")
    assert [hit.document for hit in memory.search("quokka", kinds=["chunk"])] == [paper.id]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_another_encoding_and_line_ending_is_the_same_document(memory, encoding):
    text = "# Café\n\nCrème brûlée.\n"
    assert memory.add_document(text.replace("\n", "\r\n").encode(encoding)).id == memory.add_document(text).id


def archive(name, content):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as made:
        made.writestr(name, content)
    return data.getvalue()


def test_what_cannot_be_read_fails_with_its_reason(memory):
    cases = [
        (files.PNG, "damaged"),
        (files.WAV, "Audio needs a model"),
        (files.pdf(""), "no text"),
        (b"%PDF-1.4 and no more", "damaged"),
        (files.word_file()[:2000], "damaged"),
        (archive("sheet.xml", "<a/>"), "Unpack an archive"),
        (archive("word/document.xml", " " * (65 << 20)), "unpacks to more than"),
        (archive("word/document.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'), "damaged"),
        (b"\x7fELF" + bytes(100), "cannot be read"),
        (b"<html><script>only()</script></html>", "no text"),
    ]
    for data, reason in cases:
        found = memory.add_document(data, name="sent")
        assert (found.status, found.chunks) == ("failed", 0) and reason in found.error, reason
        assert found.error.startswith("sent: ")


@pytest.mark.parametrize(
    "provider, data, part",
    [
        ("openai", files.PNG, "image_url"),
        ("openai", files.WAV, "input_audio"),
        ("openai", files.pdf(""), "file_data"),
        ("anthropic", files.PNG, "image/png"),
    ],
    ids=["image", "audio", "scan", "library"],
)
def test_a_model_reads_pictures_and_sound(memory, store_folder, provider, data, part):
    model = ModelServer()
    model.replies = ["A receipt from Quokka Cafe."]
    given = {"provider": provider, "base-url": model.url, "model": "words", "documents.media-model": "eyes"}
    for name, value in given.items():
        Settings(store_folder).set(name, value)
    try:
        found = memory.add_document(data, learn=False)
    finally:
        model.close()
    [request] = model.requests
    assert request.body["model"] == "eyes" and part in request.text and "response_format" not in request.body
    assert found.status == "done" and [hit.document for hit in memory.search("receipt")] == [found.id]
    memory.delete_document(found.id)
    assert files_holding("Quokka", store_folder) == []


def test_a_file_whose_text_is_cut_off_is_not_taken_as_read(memory, store_folder):
    model = ModelServer()
    model.replies = [CutOff("The first of many pages")]
    given = {"provider": "openai", "base-url": model.url, "model": "words", "documents.media-model": "eyes"}
    for name, value in given.items():
        Settings(store_folder).set(name, value)
    try:
        found = memory.add_document(files.PNG, learn=False)
    finally:
        model.close()
    assert found.status == "failed" and "Split the file" in found.error
