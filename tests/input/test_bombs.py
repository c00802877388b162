"""A small file that stands for gigabytes is refused with its cause, in little memory."""

import gzip
import io
import json
import tracemalloc
import zipfile
import zlib
from contextlib import contextmanager

import pytest
import zstandard
from support import files, samples
from support.parsers import parsed
from support.servers import Served
from support.transcripts import outline, steps_in

from rotulus.backup import locations
from rotulus.wiki.formats import markdown

MIB = 1 << 20
LAUGHS = "a0: &a0 [ha]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30))


@contextmanager
def within(mebibytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < mebibytes * MIB
    finally:
        tracemalloc.stop()


def endless(compress, start, unit):
    """Both formats allow one stream after another. This is 2 GiB."""
    return compress(start.encode()) + compress(unit * (8 * MIB // len(unit))) * 256


def zipped(name, data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return packed.getvalue()


@pytest.mark.parametrize("unit", [b" ", b" " * 999 + b"\n"], ids=["one line", "blank lines"])
def test_a_transcript_is_read_up_to_its_bomb(tmp_path, unit):
    (path := tmp_path / "a.jsonl.zst").write_bytes(
        endless(zstandard.compress, samples.TRANSCRIPTS["codex.jsonl"], unit)
    )
    reasons = []
    with within(150):
        assert outline(steps_in(path, skipped=reasons))[0] == f"human: {samples.RULE}"
    assert reasons[-1] == "compressed data over the size limit"


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ('{"format": "rotulus-events", "version": 1}\n', "longer than any event"),
        ('{"results": [', "200 times its size"),
    ],
    ids=["ours", "another's"],
)
def test_an_export(cli, tmp_path, start, cause):
    (path := tmp_path / "a.gz").write_bytes(endless(gzip.compress, start, b"{},"))
    cli.run("remember", "The shop opens at nine.")
    with within(64):
        assert cause in cli.run("import", path, code=1).stderr


def test_an_export_in_a_zip_file(cli, tmp_path):
    (path := tmp_path / "a.zip").write_bytes(zipped("memories.json", b'{"memories": [' + b"{}," * 8 * MIB))
    with within(32):
        assert "200 times its size" in cli.run("import", path, code=1).stderr


@pytest.mark.parametrize("xml", [b" " * 65, b"<a/>" * 4], ids=["bytes", "tags"])
def test_a_word_file(memory, xml):
    data = zipped("word/document.xml", b"<a>" + xml * MIB + b"</a>")
    with within(200):
        assert "unpacks to more than" in memory.add_document(data).error


def test_a_pdf(memory, monkeypatch):
    monkeypatch.setattr("rotulus.documents.formats.readers.MEMORY_BYTES_MAX", 150 * MIB)
    packer = zlib.compressobj()
    block = (packer.compress(bytes(8 * MIB)) + packer.flush(zlib.Z_FULL_FLUSH))[2:]
    assert "too much" in memory.add_document(files.pdf("x", stream=b"\x78\x9c" + block * 512)).error


def test_a_backup(cli, tmp_path):
    (folder := tmp_path / "bundle").mkdir()
    with (folder / "manifest.json").open("wb") as file:
        file.truncate(locations.FILE_BYTES_MAX + 1)
    with within(32):
        assert "larger than any file of a bundle" in cli.run("restore", folder, code=1).stderr


def test_a_request():
    with Served() as server:
        body, headers = endless(gzip.compress, json.dumps({"text": "a"}), b" "), {"Content-Encoding": "gzip"}
        told = server.call(server.key(), "POST", "facts", content=body, headers=headers, status=422)
    assert told["error"]["message"] == "The body is compressed."


@pytest.mark.parametrize("name", ["Taskfile.yml", "hermes.yaml"])
def test_aliases_in_yaml(tmp_path, name):
    assert "aliases stand for more than" in str(parsed(name, LAUGHS.encode(), tmp_path))


def test_aliases_in_front_matter_stay_text():
    assert markdown.split(page := f"---\n{LAUGHS}---\nText.") == ({}, page)


@pytest.mark.parametrize("name", ["pyproject.toml", "config.toml", "observe.toml"])
def test_an_endless_key_in_toml(tmp_path, name):
    assert "nested too deeply" in str(parsed(name, b"a." * 500_000 + b"a = 1", tmp_path))


def test_names_that_double_each_other_in_setup_py(tmp_path):
    doubling = "".join(f"a{n + 1} = a{n} + a{n}\n" for n in range(100))
    found, _ = parsed("setup.py", f'a0 = ["flask"]\n{doubling}setup(install_requires=a100)'.encode(), tmp_path)
    assert ("Flask", True) in found
